//! Trace events and the view of a run, by example. `generated/events.rs` checks their structure on random flows.

use flowc_compiler::{Sources, compile};
use flowc_vm::{Answer, BranchState, Event, Limits, Object, Program, RequestKind, Run, Start, Status, Value};

fn program(nodes: &str) -> Program {
    let mut sources = Sources::new();
    sources.add_flow("t.flow.yaml", format!("nodes:\n  main: {{type: start, label: Main, next: a}}\n  {nodes}"));
    compile(&sources).unwrap_or_else(|error| panic!("{error}")).program
}

fn traced(nodes: &str) -> Run {
    program(nodes).start("t-Main", Start::new().trace(true)).unwrap()
}

fn json(text: &str) -> Value {
    Value::from_json(text).unwrap()
}

/// Runs until the flow ends or the answers are used up, and returns the events as JSON. Each answer goes to the oldest
/// open request, or to the newest if it is `timeout`.
fn events(run: &mut Run, answers: &[&str]) -> Vec<Value> {
    let (mut events, mut answers) = (Vec::new(), answers.iter());
    loop {
        let status = run.advance();
        events.extend(run.events().map(|event| event.to_value()));
        if matches!(status, Status::Paused) {
            continue;
        }
        let (request, answer) = match answers.next() {
            Some(&"timeout") => (run.pending().last(), Answer::result(Value::NULL)),
            Some(answer) => (run.pending().next(), Answer::from_value(&json(answer)).unwrap()),
            None => return events,
        };
        run.answer(request.expect("the run waits").id(), answer).unwrap();
    }
}

/// One line for each event, with its most telling fields.
fn summary(events: &[Value]) -> Vec<String> {
    let line = |event: &Value| {
        let fields = ["event", "node", "kind", "case", "to", "status", "result"].map(|name| event.get(name));
        let error = event.get("error").and_then(|error| error.get("type"));
        let words = fields.into_iter().chain([error]).flatten();
        let words: Vec<_> = words.map(|word| word.as_str().map_or(word.to_json().unwrap(), str::to_owned)).collect();
        let branch = event.get("branch").and_then(Value::as_i64).filter(|&branch| branch != 0);
        format!("{}{}", branch.map(|branch| format!("{branch}: ")).unwrap_or_default(), words.join(" "))
    };
    events.iter().map(line).collect()
}

fn named<'a>(events: &'a [Value], name: &'a str) -> impl Iterator<Item = &'a Value> {
    events.iter().filter(move |event| event.get("event").and_then(Value::as_str) == Some(name))
}

/// The content of each code block of this language in the page about events.
fn blocks_in_manual(language: &str) -> Vec<String> {
    let page = include_str!("../spec/reference/events.md").replace("\r\n", "\n");
    let opening = format!("```{language}\n");
    page.split(&opening).skip(1).map(|rest| rest.split("```").next().unwrap().to_owned()).collect()
}

#[test]
fn the_manual_shows_a_real_trace_and_a_real_view() {
    let mut sources = Sources::new();
    sources.add_flow("Shop.flow.yaml", &blocks_in_manual("yaml")[0]);
    let mut run = compile(&sources).unwrap().program.start("Shop-Main", Start::new().trace(true)).unwrap();
    let mut actual = events(&mut run, &[]);
    assert_eq!(run.inspect().to_value(), json(&blocks_in_manual("json")[0]));

    actual.extend(events(&mut run, &[r#"{"result": 12}"#]));
    // The host adds the `answer` events.
    let shown = blocks_in_manual("jsonl").remove(0);
    let shown: Vec<_> = shown.lines().filter(|line| !line.starts_with(r#"{"event":"answer""#)).map(json).collect();
    assert_eq!(actual, shown);
}

#[test]
fn a_timeout_is_retried_and_then_handled() {
    let mut run = traced(
        "a: {type: tool, name: f, timeoutMs: 5, retry: {attempts: 2, backoffMs: 30}, onError: z}
  z: {type: end, return: late}",
    );
    let events = events(&mut run, &["timeout", "timeout", "timeout"]);
    let expected = [
        "node a",
        "request a tool",
        "request a timer",
        "cancel",
        "retry a TimeoutError",
        "request a timer",
        "request a tool",
        "request a timer",
        "cancel",
        "visitEnd a failed TimeoutError",
        "edge a error z",
        "node z",
        "visitEnd z done late",
        "callEnd done late",
        "runEnd done late",
    ];
    assert_eq!(summary(&events)[5..], expected);
    let retry = named(&events, "retry").next().unwrap();
    assert_eq!((retry.get("attempt"), retry.get("delayMs")), (Some(&2.into()), Some(&30.into())));
}

#[test]
fn a_models_tool_calls_nest_in_the_visit_to_its_agent() {
    let mut run = traced(
        "a: {type: agent, prompts: [{role: user, content: Go}], tools: [t-Half], say: false}
  half: {type: start, label: Half, description: d, params: [{name: n}], next: z}
  z: {type: end, return: '{ 8 // n }'}",
    );
    let calls = r#"{"toolCalls": [{"id": "x", "name": "t-Half", "args": {"n": 0}},
        {"id": "y", "name": "t-Half", "args": {"n": 2}}]}"#;
    let events = events(&mut run, &[calls, r#"{"result": "four"}"#]);
    let lines: Vec<_> = summary(&events).into_iter().filter(|line| !line.contains("half")).collect();
    let expected = [
        "node a",
        "request a model",
        "callStart tool",
        "node z",
        "visitEnd z failed ZeroDivisionError",
        "callEnd failed ZeroDivisionError",
        "toolError a ZeroDivisionError",
        "callStart tool",
        "node z",
        "visitEnd z done 4",
        "callEnd done 4",
        "request a model",
        "visitEnd a done four",
        "edge a next null",
        "callEnd done null",
        "runEnd done null",
    ];
    assert_eq!(lines[5..], expected);
    let second = r#"{"event": "callStart", "flow": "t-Half", "branch": 0, "depth": 1, "kind": "tool",
        "caller": {"flow": "t-Main", "node": "a"}, "toolCallId": "y", "args": {"n": 2}}"#;
    assert_eq!(named(&events, "callStart").last(), Some(&json(second)));
}

/// Two branches. The first waits for a tool, and the second goes on to the node `last`.
fn two_branches(last: &str) -> Run {
    traced(&format!(
        "a: {{type: parallel, branches: [{{flowName: t-Slow}}, {{flowName: t-Fast, session: fresh}}]}}
  slow: {{type: start, label: Slow, next: work}}
  work: {{type: tool, name: f, retry: {{backoffMs: 5}}}}
  fast: {{type: start, label: Fast, next: last}}
  last: {{{last}}}"
    ))
}

#[test]
fn a_failed_branch_cancels_the_others() {
    let lines = summary(&events(&mut two_branches("type: fail, message: no"), &[]));
    let expected = [
        "2: visitEnd last failed Failure",
        "2: callEnd failed Failure",
        "2: branchEnd failed Failure",
        "cancel",
        "1: visitEnd work cancelled",
        "1: callEnd cancelled",
        "1: branchEnd cancelled",
        "visitEnd a failed Failure",
        "callEnd failed Failure",
        "runEnd failed Failure",
    ];
    assert_eq!(lines[lines.len() - expected.len()..], expected);
}

#[test]
fn terminate_cancels_everything_but_its_own_call() {
    let lines = summary(&events(&mut two_branches("type: end, return: 7, terminate: true"), &[]));
    let expected = [
        "2: visitEnd last done 7",
        "2: callEnd done 7",
        "cancel",
        "1: visitEnd work cancelled",
        "1: callEnd cancelled",
        "1: branchEnd cancelled",
        "2: branchEnd cancelled",
        "visitEnd a cancelled",
        "callEnd cancelled",
        "runEnd done 7",
    ];
    assert_eq!(lines[lines.len() - expected.len()..], expected);
}

#[test]
fn the_view_shows_what_each_branch_waits_for() {
    let mut run = two_branches("type: ask, prompt: Well, timeoutMs: 9");
    assert_eq!(run.inspect().branches().map(|branch| branch.state()).collect::<Vec<_>>(), [BranchState::Ready]);
    events(&mut run, &[r#"{"error": "busy"}"#]);
    let expected = r#"{"branches": [
        {"branch": 0, "parent": null, "index": null, "state": "joining",
         "waitsFor": {"branches": [1, 2], "started": 2, "total": 2},
         "frames": [{"flow": "t-Main", "node": "a", "type": "parallel", "locals": {}}], "dictionary": {}},
        {"branch": 1, "parent": 0, "index": 0, "state": "backoff", "waitsFor": {"timer": "4"},
         "frames": [{"flow": "t-Slow", "node": "work", "type": "tool", "locals": {}}], "dictionary": {}},
        {"branch": 2, "parent": 0, "index": 1, "state": "waiting", "waitsFor": {"request": "2", "timeout": "3"},
         "frames": [{"flow": "t-Fast", "node": "last", "type": "ask", "locals": {}}], "dictionary": {}, "session": {}}
    ], "session": {}, "agent": {}, "conv": {}}"#;
    assert_eq!(run.inspect().to_value(), json(expected));
    assert_eq!(Run::restore(run.program(), &run.snapshot()).unwrap().inspect().to_value(), json(expected));

    run.stop("enough");
    let states: Vec<_> = run.inspect().branches().map(|branch| (branch.state(), branch.frames().len())).collect();
    assert_eq!(states, [(BranchState::Finished, 0)]);
}

#[test]
fn the_view_shows_stores_and_only_the_locals_that_a_flow_can_name() {
    let mut run = traced(
        "a: {type: var, set: {xs: '{ [n for n in [4, 5]] }', dictionary.d: 1, session.s: 2, agent.a: 3, conv.c: 4}, next: l}
  l: {type: for, each: x, in: '{ xs }', body: q}
  q: {type: ask, prompt: Well, next: l.continue}",
    );
    events(&mut run, &[]);
    let view = run.inspect();
    let frame = view.branches().next().unwrap().frames().next().unwrap();
    assert_eq!(frame.to_value().get("locals"), Some(&json(r#"{"xs": [4, 5], "x": 4}"#)));
    let stores = [view.dictionary(), view.session(), view.agent_variables(), view.conversation_variables()];
    let stores: Value = stores.into_iter().cloned().map(Value::from).collect();
    assert_eq!(stores, json(r#"[{"d": 1}, {"s": 2}, {"t": {"a": 3}}, {"c": 4}]"#));
}

#[test]
fn a_script_that_must_run_again_is_shown_as_queued() {
    let mut run = traced(
        "a: {type: parallel, branches: [{flowName: t-Add}, {flowName: t-Add}, {flowName: t-Add}]}
  add: {type: start, label: Add, next: s}
  s: {type: script, code: 'export function exec() {}'}",
    );
    events(&mut run, &[]);
    let scripts: Vec<_> = run.pending().map(|request| request.id()).collect();
    for id in scripts {
        let answer = json(r#"{"result": null, "sessionReads": ["n"], "sessionWrites": {"n": 1}}"#);
        run.answer(id, Answer::from_value(&answer).unwrap()).unwrap();
    }
    events(&mut run, &[]);
    assert_eq!(run.inspect().branches().last().unwrap().state(), BranchState::Queued);
    assert_eq!(run.pending().map(|request| request.kind()).collect::<Vec<_>>(), [RequestKind::Script]);
}

#[test]
fn large_values_and_errors_are_shortened() {
    let mut run = traced(
        "a: {type: tool, name: f, next: b}
  b: {type: tool, name: f}",
    );
    let long = "x".repeat(100_000);
    let answers = [
        format!(r#"{{"result": ["{long}"]}}"#),
        format!(r#"{{"error": "{long}", "details": {{"body": "{long}", "status": 500}}}}"#),
    ];
    let events = events(&mut run, &[&answers[0], &answers[1]]);
    assert!(events.iter().all(|event| event.to_json().unwrap().len() < 5000));
    let ends: Vec<_> = named(&events, "visitEnd").collect();
    assert!(ends[1].get("result").is_none() && ends[1].get("resultPreview").is_some());
    assert_eq!(ends[2].get("error").unwrap().get("details"), Some(&json(r#"{"status": 500}"#)));
}

#[test]
fn events_that_the_host_keeps_do_not_make_the_run_copy_its_values() {
    let program = program(
        "a: {type: for, each: n, in: '{ range(50) }', body: b}
  b: {type: runFlow, flowName: t-Grow, next: a.continue}
  grow: {type: start, label: Grow, next: c}
  c: {type: var, set: {dictionary.xs: '{ dictionary.xs + [1] }'}, next: z}
  z: {type: end, return: '{ dictionary.xs if len(dictionary.xs) % 2 else 0 }'}",
    );
    let steps = |trace| {
        let input = Object::from([("xs", (0..200).map(Value::from).collect())]);
        let mut run = program.start("t-Main", Start::new().dictionary(input).trace(trace)).unwrap();
        assert_eq!(events(&mut run, &[]).is_empty(), !trace);
        run.steps_used()
    };
    assert_eq!(steps(true), steps(false));
}

#[test]
fn trace_events_that_are_never_taken_are_dropped_and_use_none_of_the_memory_limit() {
    let program = program(
        "a: {type: say, text: Hello, next: l}
  l: {type: for, each: n, in: '{ range(100000) }', body: l.continue}",
    );
    let mut run = program.start("t-Main", Start::new().trace(true).limits(Limits::default().memory(4 << 20))).unwrap();
    let mut pauses = 0;
    let outcome = loop {
        match run.advance() {
            Status::Finished(outcome) => break outcome,
            _ => pauses += 1,
        }
    };
    assert!(outcome.result().is_ok() && pauses > 50, "{pauses} pauses, {outcome:?}");
    let events: Vec<_> = run.events().collect();
    let [Event::Output { .. }, Event::Gap { dropped, .. }, rest @ .., Event::RunEnd(_)] = &events[..] else {
        panic!("{:?}", &events[..3]);
    };
    // Each visit has three events. The run's start, and the start and end of its call, are the others.
    assert_eq!(dropped + rest.len() as u64, 3 * (2 + 100_001) + 3);
}

#[test]
fn a_run_that_fails_before_its_first_step_has_a_whole_trace() {
    let mut run = traced("a: {type: end, return: '{ plan }'}\nvariables: [{name: plan, isRequired: true}]");
    let expected = [
        "runStart",
        "callStart run",
        "visitEnd main failed ValidationError",
        "callEnd failed ValidationError",
        "runEnd failed ValidationError",
    ];
    assert_eq!(summary(&events(&mut run, &[])), expected);
    assert!(events(&mut run, &[]).is_empty());
    run.stop("enough");
    assert_eq!(summary(&events(&mut run, &[])), ["runEnd failed LimitError"]);
}

#[test]
fn a_loaded_program_says_unknown_where_two_sources_give_the_same_code() {
    let edge_of = |program: &Program| {
        let mut run = program.start("t-Main", Start::new().trace(true)).unwrap();
        summary(&events(&mut run, &[r#"{"result": 1}"#])).into_iter().find(|line| line.starts_with("edge c")).unwrap()
    };
    let [equal, unequal] = ["== 1 }}', onTrue: z, onFalse: a", "!= 1 }}', onTrue: a, onFalse: z"].map(|rest| {
        let condition = format!("c: {{type: condition, expression: '{{{{ result {rest}}}");
        program(&format!("a: {{type: tool, name: f, next: c}}\n  {condition}\n  z: {{type: end}}"))
    });
    assert_eq!(equal.hash(), unequal.hash());
    assert_eq!([edge_of(&equal), edge_of(&unequal)], ["edge c true z", "edge c false z"]);
    assert_eq!(edge_of(&Program::from_bytes(&equal.to_bytes()).unwrap()), "edge c unknown z");
}

#[test]
fn a_run_that_is_given_a_message_reports_its_start() {
    let start = Start::new().message(&"Hello ".repeat(100));
    let mut traced_from_start = program("a: {type: end}").start("t-Main", start.clone().trace(true)).unwrap();
    let mut traced_later = program("a: {type: end}").start("t-Main", start).unwrap();
    traced_later.set_trace(true);
    for run in [&mut traced_from_start, &mut traced_later] {
        assert_eq!(summary(&events(run, &[]))[..2], ["runStart", "callStart run"]);
    }
}

#[test]
fn a_run_whose_outcome_is_too_large_ends_as_failed() {
    let start = Start::new().limits(Limits::default().output(40)).trace(true);
    let nodes = "a: {type: end, return: The result alone is within the limit}";
    let mut run = program(nodes).start("t-Main", start).unwrap();
    assert_eq!(summary(&events(&mut run, &[])).last().unwrap(), "runEnd failed LimitError");
}
