//! Checks that the compiler's analysis of unset variables is sound.
//!
//! If a flow compiles without a `maybe-unset` warning, no run of it may raise `NameError` on a local variable. The test
//! generates flows with loops, calls, branches and error handlers, and runs each several times with random answers.

use flowc_compiler::{Sources, compile};
use flowc_vm::{Answer, ErrorKind, Event, Limits, Program, RequestKind, Start, Status, Value};

use crate::random::{self, Random};

const RUNS_PER_FLOW: usize = 8;

#[test]
fn a_flow_with_no_findings_never_reads_an_unset_local() {
    let mut random = Random::new();
    let (mut clean_and_reading, mut true_warnings) = (0, 0);
    let flows = random::flow_count(1000);
    for _ in 0..flows {
        let text = random.flow();
        let mut sources = Sources::new();
        sources.add_flow("t.flow.yaml", &text);
        let compiled = match compile(&sources) {
            Ok(compiled) => compiled,
            Err(error) => {
                let is_malformed = |code| {
                    matches!(code, "syntax" | "unknown-field" | "missing-field" | "unknown-node" | "invalid-value")
                };
                assert!(!error.diagnostics().iter().any(|each| is_malformed(each.code())), "{error}\n{text}");
                continue;
            }
        };
        let runs: Vec<_> = (0..RUNS_PER_FLOW).map(|_| random.run(&compiled.program)).collect();
        let raised = runs.iter().any(|run| run.raised_name_error);
        // Only this warning permits a `NameError`. Others, such as one about an unreachable node, do not.
        if compiled.diagnostics.iter().any(|each| each.code() == "maybe-unset") {
            true_warnings += usize::from(raised);
        } else {
            assert!(!raised, "this flow raised a NameError:\n{text}");
            clean_and_reading += usize::from(runs.iter().any(|run| run.read_a_local));
        }
    }
    assert!(clean_and_reading > flows / 20, "only {clean_and_reading} flows without the warning read a local");
    assert!(true_warnings > flows / 100, "only {true_warnings} flows showed that a NameError would be noticed");
}

#[derive(Default)]
struct Observed {
    read_a_local: bool,
    raised_name_error: bool,
}

impl Random {
    /// `a` is a parameter of both entries, so that a good share of the flows are correct.
    fn local(&mut self) -> &'static str {
        self.pick(&["a", "a", "a", "b", "b", "b", "b", "c", "c", "d"])
    }

    /// Two entries over one pool of nodes. Each handler first says the error's type, so that none goes unseen.
    fn flow(&mut self) -> String {
        let count = 3 + self.below(6);
        let kinds: Vec<_> = (0..count).map(|_| self.below(26)).collect();
        let custom = self.pick(&["", "", "variables: [{name: limit, dataType: number, isRequired: true}]"]);
        let mut lines = vec![custom.to_owned(), "nodes:".to_owned()];
        let edge = |random: &mut Random, from: usize| {
            let to = if random.below(5) == 0 { random.below(count) } else { from + random.below(2) };
            match kinds.get(to) {
                // Sometimes the loop is not running, or the edge starts over at either entry.
                Some(0..=2) if to < from || random.below(6) == 0 => format!("n{to}.continue"),
                Some(_) if random.below(16) == 0 => random.pick(&["main", "sub"]).to_owned(),
                Some(_) => format!("n{to}"),
                None => "done".to_owned(),
            }
        };
        let handler = |random: &mut Random, lines: &mut Vec<String>, from: usize| {
            if random.below(3) > 0 {
                return String::new();
            }
            let id = format!("h{}", lines.len());
            let next = if random.below(2) == 0 { "done".to_owned() } else { edge(random, from) };
            lines.push(format!("  {id}: {{type: say, text: '{{{{ exc.type }}}}', next: {next}}}"));
            format!(", onError: {id}")
        };
        for (id, label, next) in [("main", "Main", "first".to_owned()), ("sub", "Sub", edge(self, count / 2))] {
            let on_error = handler(self, &mut lines, count / 2);
            let own = if id == "sub" { self.pick(&["", ", {name: d}", ", {name: d, defaultValue: 1}"]) } else { "" };
            let input =
                self.pick(&["{name: k}", "{name: k}", "{name: k, dataType: number}", "{name: k, defaultValue: 1}"]);
            lines.push(format!(
                "  {id}: {{type: start, label: {label}, params: [{{name: a}}{own}], input: [{input}], next: {next}{on_error}}}"
            ));
        }
        let first = self.pick(&["1", "1", "'{{ dictionary.k }}'"]);
        lines.push(format!("  first: {{type: var, set: {{b: {first}}}, next: n0}}"));
        for (at, kind) in kinds.iter().enumerate() {
            let (x, y, next, other) = (self.local(), self.local(), edge(self, at + 1), edge(self, at + 1));
            let (test, extract) = (self.test(), format!("extract: [{{name: {x}, dataType: number}}]"));
            let retry = self.pick(&["", ", retry: {attempts: 2, backoffMs: 0}"]);
            let timeout = self.pick(&["", "", ", timeoutMs: 5"]);
            let fields = match kind {
                0 => {
                    format!("for, each: {x}, in: \"{{ [] if command.key[-1] in '02468' else [1, 0] }}\", body: {other}")
                }
                1 => format!("for, each: {x}, in: [1, 0], body: {other}"),
                2 => format!("loop, readFrom: dictionary.k, setTo: dictionary.item, body: {other}"),
                3 => format!("condition, expression: \"{test}\", onTrue: {other}"),
                4 => format!("switch, cases: [{{when: \"{test}\", next: {other}}}]"),
                5 | 6 => format!("var, set: {{{x}: {}}}", self.below(2)),
                7 => format!("var, set: {{dictionary.n: \"{{ 1 / {y} }}\", {x}: 0}}"),
                8 => format!("var, set: {{{x}: '{{{{ dictionary.k }}}}'}}"),
                9 => format!("var, set: {{session.s: '{{{{ {y} }}}}', {x}: [0]}}"),
                10 => format!("var, set: {{'{y}[0]': 1, {x}: \"{{ [e for e in [{y}]] }}\"}}"),
                11 => format!("tool, name: work, {extract}{retry}"),
                12 => format!("ask, prompt: Well, {extract}{retry}{timeout}"),
                13 => {
                    format!("ask, prompt: '{{{{ result if command.attempt > 1 else 0 }}}}', {extract}{retry}{timeout}")
                }
                14 => format!("agent, prompts: [{{role: user, content: Go}}], {extract}{retry}"),
                15 => format!("runFlow, flowName: t-Sub, args: {{a: '{{{{ {y} }}}}'}}"),
                16 => format!("runFlow, flowName: t-Sub, {extract}"),
                17 => format!(
                    "parallel, branches: [{{flowName: t-Sub}}], onBranchError: {}",
                    self.pick(&["fail", "collect"])
                ),
                18 => "parallelContext, flowName: t-Sub, contextCollection: dictionary.k".to_owned(),
                19 => "tool, name: work".to_owned(),
                20 => format!("say, text: \"read {{{{ {x} if sys.exists('local', '{y}') else 0 }}}}\""),
                21 => "say, text: 'read {{ result }}'".to_owned(),
                _ => format!("say, text: 'read {{{{ {x} }}}}'"),
            };
            let statics = match self.below(10) {
                0 => format!(", static: [{{name: {x}, value: 1}}]"),
                1 => format!(
                    ", static: [{{name: c, value: '{{{{ d }}}}'}}, {{name: d, dataType: number, value: '{{{{ {y} }}}}'}}]"
                ),
                _ => String::new(),
            };
            let (output, on_error) = (if *kind == 3 { "onFalse" } else { "next" }, handler(self, &mut lines, at + 1));
            lines.push(format!("  n{at}: {{type: {fields}{statics}, {output}: {next}{on_error}}}"));
        }
        lines.push(match self.below(4) {
            0 => "  done: {type: jumpFlow, flowName: t-Sub}".to_owned(),
            1 => "  done: {type: end}".to_owned(),
            _ => format!("  done: {{type: say, text: 'read {{{{ {} }}}}'}}", self.local()),
        });
        let when = "when: \"{{ result == 'help' }}\"";
        match self.below(5) {
            2 => {
                let on_error = handler(self, &mut lines, count / 2);
                lines.push(format!("  help: {{type: tool, name: work, global: {{{when}, resume: true}}{on_error}}}"));
            }
            0 => lines.push(format!("  help: {{type: say, text: Help, global: {{{when}, resume: true}}}}")),
            1 => lines.push(format!(
                "  help: {{type: say, text: Help, global: {{{when}}}, next: {}}}",
                edge(self, count / 2)
            )),
            _ => {}
        }
        lines.join("\n")
    }

    fn test(&mut self) -> String {
        let (x, y) = (self.local(), self.local());
        let [has_x, has_y] = [x, y].map(|name| format!("sys.exists('local', '{name}')"));
        match self.below(7) {
            0 => format!("{{{{ {has_x} }}}}"),
            1 => format!("{{{{ not {has_x} or {y} }}}}"),
            2 => format!("{{{{ {has_x} and not {has_y} }}}}"),
            3 => format!("{{{{ {has_x} }}}} === false || {{{{ {has_y} }}}}"),
            4 => format!("{{{{ {has_x} }}}} ? {{{{ {x} }}}} : !{{{{ {has_y} }}}}"),
            5 => format!("{{{{ {x} }}}}"),
            _ => "{{ command.key[-1] in '02468' }}".to_owned(),
        }
    }

    fn run(&mut self, program: &Program) -> Observed {
        let start = Start::new().limits(Limits::default().steps(600).depth(6)).run_id(&self.below(1000).to_string());
        let input = self.pick(&["{}", r#"{"k": 1}"#, r#"{"k": [1, 2]}"#]);
        let input = Value::from_json(input).expect("it is JSON").as_object().expect("it is an object").clone();
        let mut start = start.dictionary(input);
        if program.variables().next().is_some() && self.below(4) > 0 {
            start = start.variable("limit", 1.into());
        }
        let mut run = program.start("t-Main", start).expect("the entry exists");
        let mut observed = Observed::default();
        loop {
            let status = run.advance();
            let mut requests = Vec::new();
            for event in run.events() {
                match event {
                    Event::Output { text, .. } => {
                        observed.read_a_local |= text.as_str().is_some_and(|text| text.starts_with("read"));
                        observed.raised_name_error |= text.as_str() == Some("NameError");
                    }
                    Event::Request(request) => requests.push((request.id(), request.kind())),
                    _ => {}
                }
            }
            if let Status::Finished(outcome) = status {
                observed.raised_name_error |= outcome.result().is_err_and(|failure| failure.kind() == ErrorKind::Name);
                return observed;
            }
            // A question and its timer race, and the loser's answer is refused.
            if self.below(3) == 0 {
                requests.reverse();
            }
            let accepted = requests.into_iter().filter(|&(id, kind)| run.answer(id, self.answer(kind)).is_ok()).count();
            assert!(accepted > 0, "the run waits for nothing");
        }
    }

    fn answer(&mut self, kind: RequestKind) -> Answer {
        match (kind, self.below(4)) {
            (RequestKind::Ask, choice) => Answer::result(["help", "no number", "0", "1"][choice].into()),
            (RequestKind::Timer, _) => Answer::result(Value::NULL),
            (_, 0) => Answer::error("busy"),
            (RequestKind::Model, choice) => Answer::result(["No", r#"{"a": "x", "c": "x"}"#, "{}"][choice - 1].into()),
            (_, 1) => Answer::result(Value::from_json(r#"{"a": "x", "b": "x", "c": "x"}"#).expect("it is JSON")),
            _ => Answer::result(Value::from_json(r#"{"a": 0, "b": 1}"#).expect("it is JSON")),
        }
    }
}
