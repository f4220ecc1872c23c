//! A minimal host that can run any program to its end.
//!
//! A fuzzed program can loop for ever or request anything. So runs get small limits, and requests get canned answers
//! that rotate through results, errors and tool calls.

use flowc_compiler::render_failure;
use flowc_vm::{Answer, Limits, Object, Outcome, Program, Request, RequestKind, Run, Start, Status, Value};

const INPUT: &str = r#"{"a": 7, "b": -2.5, "n": 9223372036854775807, "s": "é a,B😀", "t": "12", "ok": true, "none": null,
    "list": [3, 1, 2], "items": [{"name": "x", "price": 1}, {"name": "y", "price": 2.5, "tags": ["p", []]}],
    "user": {"name": "Ada", "age": 36, "home": {"city": ""}}}"#;

/// A flow may ask for ever, and each request costs it few steps.
const MAX_ANSWERS: usize = 40;

pub fn limits() -> Limits {
    Limits::default().steps(10_000).memory(1 << 20).output(1 << 16).depth(20).branches(50).model_calls(10)
}

pub fn start(program: &Program, entry: &str) -> Option<Run> {
    let input: Object = json(INPUT).into_object()?;
    program.start(entry, Start::new().dictionary(input).message("hello").limits(limits())).ok()
}

/// Runs to the end, `slice` steps at a time, and returns the outcome as JSON. Returns `None` if the run still waits
/// after [`MAX_ANSWERS`] answers. `at_each_stop` may replace the run, for example with a restored snapshot.
pub fn finish(program: &Program, mut run: Run, slice: u64, mut at_each_stop: impl FnMut(Run) -> Run) -> Option<String> {
    let mut answers = 0;
    loop {
        match run.advance_by(slice) {
            Status::Finished(outcome) => return Some(render_outcome(&outcome, program)),
            Status::Waiting if answers == MAX_ANSWERS => return None,
            Status::Waiting => {
                run = at_each_stop(run);
                answers += 1;
                let request = run.pending().nth(answers % 3).or(run.pending().next())?;
                let (id, answer) = (request.id(), answer(request, answers));
                // The result does not matter. The call must only not panic.
                let _ = run.check_reply(id, &"yes".into());
                run.answer(id, answer).expect("the request is open");
            }
            _ => run = at_each_stop(run),
        }
        drop(run.events());
    }
}

pub fn restored(program: &Program, run: &Run) -> Run {
    Run::restore(program, &run.snapshot()).expect("a snapshot that the VM took can be restored")
}

fn render_outcome(outcome: &Outcome, program: &Program) -> String {
    if let Err(failure) = outcome.result() {
        render_failure(failure, program, &Default::default());
    }
    let mut line = Vec::new();
    let _ = outcome.write_json(&mut line);
    let line = String::from_utf8(line).expect("an outcome is UTF-8");
    assert!(line.starts_with(r#"{"status":""#) && line.ends_with('}'), "{line}");
    line
}

fn answer(request: &Request, number: usize) -> Answer {
    let _ = (request.flow(), request.node(), request.payload().to_json());
    let tool = request.payload().get("tools").and_then(|tools| tools.as_array()?.first()?.get("name")?.to_json().ok());
    let answer = match (request.kind(), number % 4, tool) {
        (RequestKind::Timer, ..) => r#"{"result": null}"#.to_owned(),
        (RequestKind::Model, 1 | 2, Some(name)) => {
            format!(r#"{{"toolCalls": [{{"name": {name}, "args": {{"page": "a"}}}}, {{"name": {name}}}]}}"#)
        }
        (RequestKind::Script, 1, _) => r#"{"result": 1, "writes": {"ok": 2}, "sessionDeletes": ["a"]}"#.to_owned(),
        (RequestKind::Model, 1, _) => r#"{"result": "```json\n{\"name\": \"x\", \"count\": 2}\n```"}"#.to_owned(),
        (RequestKind::Ask, ..) | (_, 0, _) => r#"{"result": "yes"}"#.to_owned(),
        (_, 2, _) => r#"{"error": "busy", "retryAfterMs": 5}"#.to_owned(),
        _ => format!(r#"{{"result": {INPUT}}}"#),
    };
    Answer::from_value(&json(&answer)).expect("the answers above are well formed")
}

fn json(text: &str) -> Value {
    Value::from_json(text).expect("the texts above are JSON")
}
