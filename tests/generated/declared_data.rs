//! Checks that the compiler's analysis of types, null and missing keys is sound for declared data.
//!
//! If a flow has no findings, no run of it may raise `NameError`, `KeyError` or `TypeError`, whatever valid input it
//! gets. The test generates flows that use inputs, properties, parameters and extracted variables, each of which is
//! required, optional or has a default. Some uses are guarded, some are guarded wrongly, and a few have the wrong type.

use flowc_compiler::{Severity, Sources, compile};
use flowc_vm::{Answer, ErrorKind, Event, Limits, Program, Start, Status, Value};

use crate::random::{self, Random};

const RUNS_PER_FLOW: usize = 12;

#[test]
fn a_flow_with_no_findings_raises_no_error_on_declared_data() {
    let mut random = Random::new();
    let (mut clean, mut true_warnings) = (0, 0);
    let flows = random::flow_count(800);
    for _ in 0..flows {
        let (text, required) = Generator::flow(&mut random);
        let mut sources = Sources::new();
        sources.add_flow("t.flow.yaml", &text);
        let compiled = match compile(&sources) {
            Ok(compiled) => compiled,
            Err(error) => {
                let is_expected = |code| matches!(code, "type-mismatch" | "unset-variable");
                let errors = error.diagnostics().iter().filter(|each| each.severity() == Severity::Error);
                assert!(errors.map(|each| each.code()).all(is_expected), "{error}\n{text}");
                continue;
            }
        };
        let failure = (0..RUNS_PER_FLOW).find_map(|_| run(&compiled.program, &required, &mut random));
        if compiled.diagnostics.is_empty() {
            assert!(failure.is_none(), "{}\n{text}", failure.unwrap_or_default());
            clean += 1;
        } else {
            true_warnings += usize::from(failure.is_some());
        }
    }
    assert!(clean > flows / 10, "only {clean} flows had no findings");
    assert!(true_warnings > flows / 10, "only {true_warnings} flows showed that an error would be noticed");
}

/// A value that an expression can read. It is `key` inside `holder`, or a local if there is no holder.
#[derive(Clone, Copy)]
struct Place {
    holder: Option<&'static str>,
    key: &'static str,
    is_text: bool,
}

const PLACES: [Place; 9] = [
    Place { holder: Some("dictionary"), key: "count", is_text: false },
    Place { holder: Some("dictionary"), key: "title", is_text: true },
    Place { holder: Some("dictionary.guest"), key: "age", is_text: false },
    Place { holder: Some("dictionary.guest"), key: "name", is_text: true },
    Place { holder: Some("row"), key: "price", is_text: false },
    Place { holder: None, key: "floor", is_text: false },
    Place { holder: None, key: "wing", is_text: true },
    Place { holder: None, key: "copy", is_text: false },
    Place { holder: Some("dictionary"), key: "kept", is_text: false },
];

impl Place {
    fn read(self) -> String {
        self.holder.map_or(self.key.to_owned(), |holder| format!("{holder}.{}", self.key))
    }

    /// A read that gives null if the key is missing.
    fn get(self) -> String {
        self.holder.map_or(self.key.to_owned(), |holder| format!("{holder}.get('{}')", self.key))
    }

    fn default(self) -> &'static str {
        if self.is_text { "'x'" } else { "1" }
    }
}

struct Generator<'r> {
    random: &'r mut Random,
    /// The names that are declared with `isRequired`.
    required: Vec<&'static str>,
    /// The place that most expressions use, so that guards and uses often meet.
    favourite: Place,
}

impl Generator<'_> {
    fn flow(random: &mut Random) -> (String, Vec<&'static str>) {
        let favourite = random.pick(&PLACES);
        let mut generator = Generator { random, required: Vec::new(), favourite };
        (generator.nodes().join("\n"), generator.required)
    }

    fn nodes(&mut self) -> Vec<String> {
        let [count, title, age, name, price, floor, wing] =
            [0, 1, 2, 3, 4, 5, 6].map(|at| self.declare(PLACES[at].key, PLACES[at].is_text));
        let guest = format!("{{name: guest, dataType: object, isRequired: true, properties: [{age}, {name}]}}");
        let row = format!("{{dataType: object, isRequired: true, properties: [{price}]}}");
        let rows = format!("{{name: rows, dataType: array, isRequired: true, minItems: 1, item: {row}}}");
        let (amount, (first, second)) = (self.declare("amount", false), (self.number(7), self.number(7)));
        let mut lines = vec![
            "nodes:".to_owned(),
            format!("  main: {{type: start, label: Main, input: [{count}, {title}, {guest}, {rows}], next: look}}"),
            format!("  look: {{type: tool, name: look, extract: [{floor}, {wing}], next: each}}"),
            "  each: {type: for, each: row, in: \"{ dictionary.rows }\", body: keep}".to_owned(),
            format!(
                "  keep: {{type: var, set: {{copy: \"{{ {first} }}\", dictionary.kept: \"{{ {second} }}\"}}, next: n0}}"
            ),
            format!("  sub: {{type: start, label: Sub, params: [{amount}], next: back}}"),
            format!(
                "  back: {{type: end, return: \"{{ {} }}\"}}",
                self.random.pick(&["amount", "(amount or 0) + 1", "amount + 1"])
            ),
        ];
        let count = 1 + self.random.below(4);
        lines.extend((0..count).map(|at| self.node(at, count)));
        lines
            .push(format!("  n{count}: {{type: say, text: \"{{{{ {} }}}}\", next: each.continue}}", self.expression()));
        lines
    }

    fn declare(&mut self, name: &'static str, is_text: bool) -> String {
        let (data_type, default) = if is_text { ("string", "x") } else { ("number", "1") };
        let rest = match self.random.below(4) {
            0 => {
                self.required.push(name);
                ", isRequired: true".to_owned()
            }
            1 => format!(", defaultValue: {default}"),
            _ => String::new(),
        };
        format!("{{name: {name}, dataType: {data_type}{rest}}}")
    }

    fn node(&mut self, at: usize, count: usize) -> String {
        let (next, later) = (at + 1, at + 1 + self.random.below(count - at));
        let place = self.place();
        let fields = match self.random.below(8) {
            0 => format!("condition, expression: \"{}\", onTrue: n{next}, onFalse: n{later}", self.condition(place)),
            1 => format!("condition, expression: \"{}\", onTrue: n{later}, onFalse: n{next}", self.condition(place)),
            2 => format!("switch, cases: [{{when: \"{}\", next: n{later}}}], next: n{next}", self.condition(place)),
            3 => {
                let (target, value) = (self.random.pick(&["copy", "dictionary.kept", "floor"]), self.number(9));
                format!("var, set: {{{target}: \"{{ {value} }}\"}}, next: n{next}")
            }
            4 => {
                let call = format!("runFlow, flowName: t-Sub, args: {{amount: \"{{ {} }}\"}}", self.number(9));
                format!("{call}, next: r{at}}}\n  r{at}: {{type: var, set: {{copy: \"{{ result }}\"}}, next: n{next}")
            }
            5 => {
                let each = format!("for, each: other, in: \"{{ dictionary.rows }}\", body: b{at}, next: n{next}");
                let value =
                    self.random.pick(&["other.price", "other.get('price')", "other.get('price') or 0", "copy + 1"]);
                format!("{each}}}\n  b{at}: {{type: var, set: {{copy: \"{{ {value} }}\"}}, next: n{at}.continue")
            }
            _ => format!("say, text: \"{{{{ {} }}}}\", next: n{next}", self.expression()),
        };
        format!("  n{at}: {{type: {fields}}}")
    }

    fn place(&mut self) -> Place {
        if self.random.below(4) > 0 { self.favourite } else { self.random.pick(&PLACES) }
    }

    /// Returns an expression for a number, or for null, from one of the first `count` places.
    fn number(&mut self, count: usize) -> String {
        let place = self.random.pick(&PLACES[..count]);
        match self.random.below(6) {
            _ if place.is_text => "2".to_owned(),
            0 => place.read(),
            1 | 2 => place.get(),
            _ => format!("{} or 0", place.get()),
        }
    }

    /// Returns a test that holds if the place has a value or, sometimes, if it has none.
    fn test(&mut self, place: Place) -> String {
        let (get, key) = (place.get(), place.key);
        match (self.random.below(7), place.holder) {
            (0, Some(holder)) => format!("'{key}' in {holder}"),
            (1, _) => format!("{get} is None"),
            (2, _) => format!("not {get}"),
            (3, _) => format!("{get} == {}", place.default()),
            (4, _) => format!("{get} is not None"),
            _ => get,
        }
    }

    fn condition(&mut self, place: Place) -> String {
        let is_path = place.holder.is_some_and(|holder| holder.starts_with("dictionary"));
        match self.random.below(6) {
            0 if is_path => format!("$<{}>", place.read()),
            1 if is_path => format!("!$<{}>", place.read()),
            2 => {
                let (other, operator) = (self.place(), self.random.pick(&["and", "or"]));
                format!("{{{{ {} {operator} {} }}}}", self.test(place), self.test(other))
            }
            _ => format!("{{{{ {} }}}}", self.test(place)),
        }
    }

    fn expression(&mut self) -> String {
        let place = self.place();
        let uses = match place.is_text != (self.random.below(30) == 0) {
            true => ["@.upper()", "@ + 'x'", "len(@)", "@[:1]", "'x' in @"],
            false => ["@ + 1", "-@", "@ > 0", "round(@)", "max(@, 1)"],
        };
        let (operation, default) = (self.random.pick(&uses), place.default());
        let (strict, test) = (operation.replace('@', &place.read()), self.test(place));
        match (self.random.below(9), place.holder) {
            (0, _) => operation.replace('@', &place.get()),
            (1, Some(holder)) => operation.replace('@', &format!("{holder}.get('{}', {default})", place.key)),
            (1 | 2, _) => operation.replace('@', &format!("({} or {default})", place.get())),
            (3, _) => format!("{strict} if {test} else 0"),
            (4, _) => format!("0 if {test} else {strict}"),
            (5, _) => format!("({test}) and {strict}"),
            (6, _) => format!("({test}) or {strict}"),
            _ => strict,
        }
    }
}

/// Returns the members of an object that has these places. One that is not required may be left out.
///
/// Only a tool's answer has null. The checker takes `get` with a default to be safe, and so ignores null in an input.
fn members(places: &[Place], required: &[&str], random: &mut Random) -> Vec<String> {
    let member = |place: &Place| {
        let values = if place.is_text { [r#""x""#, r#""""#, "", "null"] } else { ["1", "0", "", "null"] };
        let optional = if place.holder.is_some() { 3 } else { 4 };
        let value = random.pick(&values[..if required.contains(&place.key) { 2 } else { optional }]);
        (!value.is_empty()).then(|| format!(r#""{}": {value}"#, place.key))
    };
    places.iter().filter_map(member).collect()
}

/// Runs a flow on random valid data. Describes the run if it raises one of the three errors.
fn run(program: &Program, required: &[&str], random: &mut Random) -> Option<String> {
    let mut object = |places| format!("{{{}}}", members(places, required, random).join(", "));
    let (guest, rows, answer) =
        (object(&PLACES[2..4]), [object(&PLACES[4..5]), object(&PLACES[4..5])].join(", "), object(&PLACES[5..7]));
    let mut input = members(&PLACES[..2], required, random);
    input.push(format!(r#""guest": {guest}, "rows": [{rows}]"#));
    let input = format!("{{{}}}", input.join(", "));
    let dictionary = Value::from_json(&input).expect("it is JSON").as_object().expect("it is an object").clone();
    let start = Start::new().limits(Limits::default().steps(2000)).dictionary(dictionary);
    let mut run = program.start("t-Main", start).expect("the entry exists");
    loop {
        if let Status::Finished(outcome) = run.advance() {
            let failure = outcome.result().err()?;
            let is_checked = matches!(failure.kind(), ErrorKind::Name | ErrorKind::Key | ErrorKind::Type);
            return is_checked.then(|| format!("{failure}\nwith the input {input} and the answer {answer}"));
        }
        let request = run.events().find_map(|event| if let Event::Request(it) = event { Some(it.id()) } else { None });
        let answer = Answer::result(Value::from_json(&answer).expect("it is JSON"));
        run.answer(request.expect("the run waits for its tool"), answer).expect("the request is open");
    }
}
