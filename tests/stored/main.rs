//! Tests of the stored formats: bytecode, snapshots and the run store.
//!
//! This file checks that compiling is deterministic and that a snapshot loses nothing. `fixtures.rs` checks that files
//! written by earlier versions still load. Both use the small host at the end of this file, which gives canned answers.

mod fixtures;

use flowc_compiler::{Sources, compile};
use flowc_vm::{Answer, Limits, Outcome, Program, Request, RequestKind, Run, Start, Status, Value};

const FILES: [(&str, &str); 3] = [
    ("shop.flow.yaml", include_str!("../fixtures/flows/shop.flow.yaml")),
    ("parts/stock.flow.yaml", include_str!("../fixtures/flows/stock.flow.yaml")),
    ("desk.flow.yaml", include_str!("../fixtures/flows/desk.flow.yaml")),
];
const ENTRY: &str = "shop-Main";

#[test]
fn the_order_of_files_changes_no_byte() {
    let expected = program().to_bytes();
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        assert!(compiled(order).to_bytes() == expected, "in the order {order:?}");
    }
    assert!(Program::from_bytes(&expected).unwrap().to_bytes() == expected);
}

#[test]
fn a_restore_after_every_step_changes_nothing() {
    let program = program();
    let expected = finish(start(&program, ENTRY));
    assert_eq!(expected.result().unwrap(), &json(r#"[{"a": 11, "b": -2.5}, true, true]"#));

    let mut run = start(&program, ENTRY);
    let outcome = loop {
        run = Run::restore(&program, &run.snapshot()).unwrap();
        if let Some(outcome) = step(&mut run, 1) {
            break outcome;
        }
    };
    assert_eq!(outcome.to_value(), expected.to_value());
    assert_eq!(outcome.conversation(), expected.conversation());
}

fn compiled(order: [usize; 3]) -> Program {
    let mut sources = Sources::new();
    sources.add_prompt("report.md", include_str!("../fixtures/flows/report.md"));
    for (name, text) in order.map(|index| FILES[index]) {
        sources.add_flow(name, text);
    }
    compile(&sources).unwrap_or_else(|error| panic!("{error}")).program
}

fn program() -> Program {
    compiled([0, 1, 2])
}

fn small_limits() -> Limits {
    Limits::default().steps(10_000).memory(1 << 20).output(1 << 16).depth(20).branches(50).model_calls(10)
}

fn start(program: &Program, entry: &str) -> Run {
    program.start(entry, Start::new().message("hello").limits(small_limits())).unwrap()
}

fn json(text: &str) -> Value {
    Value::from_json(text).unwrap()
}

/// Advances a run, and answers its oldest request if it waits.
fn step(run: &mut Run, steps: u64) -> Option<Outcome> {
    match run.advance_by(steps) {
        Status::Finished(outcome) => return Some(outcome),
        Status::Waiting => {
            let (id, answer) = run.pending().next().map(|request| (request.id(), answer(request)))?;
            run.answer(id, answer).unwrap();
        }
        _ => {}
    }
    None
}

fn finish(mut run: Run) -> Outcome {
    (0..2000).find_map(|_| step(&mut run, 1000)).expect("it ends")
}

fn answer(request: &Request) -> Answer {
    let turns = request.payload().get("messages").and_then(Value::as_array).unwrap_or_default();
    let answer = match request.kind() {
        RequestKind::Model if request.node() == "lead" => match request.as_model().unwrap() {
            model if model.is_summary() => r#"{"result": "A summary."}"#,
            model if !model.is_fallback() => r#"{"error": "down"}"#,
            _ => {
                r#"{"toolCalls": [{"name": "team-Other", "args": {"topic": "tea"}},
                    {"name": "kb/a"}, {"name": "pay"}, {"name": "kb/b"}]}"#
            }
        },
        RequestKind::Tool if request.attempt() == 1 => r#"{"error": "busy"}"#,
        RequestKind::Tool => r#"{"result": {"count": "4"}}"#,
        RequestKind::Model if turns.len() <= 2 && request.payload().get("tools").is_some() => {
            r#"{"toolCalls": [{"name": "desk-Fetch", "args": {"page": "a b"}}]}"#
        }
        RequestKind::Script => r#"{"result": 1, "writes": {"done": true}, "sessionDeletes": ["count"]}"#,
        _ => r#"{"result": "yes"}"#,
    };
    Answer::from_value(&json(answer)).unwrap()
}
