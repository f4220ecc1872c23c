//! The stored formats: bytecode and snapshots are faithful, and no change to their bytes causes a panic.

use std::panic::{AssertUnwindSafe, catch_unwind};

use flowc_compiler::{Sources, compile};
use flowc_vm::{Answer, Limits, Outcome, Program, Request, RequestKind, Run, Start, Status, Value};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

const FILES: [(&str, &str); 3] = [
    ("shop.flow.yaml", include_str!("shop.flow.yaml")),
    ("parts/stock.flow.yaml", include_str!("stock.flow.yaml")),
    ("desk.flow.yaml", include_str!("desk.flow.yaml")),
];
const ENTRY: &str = "shop-Main";

/// The magic number, the version and the checksum.
const HEADER: usize = 16;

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
    let expected = finish(start(&program)).unwrap();
    assert_eq!(expected.result().unwrap(), &json(r#"[{"a": 11, "b": -2.5}, true, true]"#));

    let mut run = start(&program);
    let outcome = loop {
        run = Run::restore(&program, &run.snapshot()).unwrap();
        if let Some(outcome) = step(&mut run, 1) {
            break outcome;
        }
    };
    assert_eq!(outcome.to_value(), expected.to_value());
    assert_eq!(outcome.conversation(), expected.conversation());
}

#[test]
fn altered_bytecode_is_refused_or_runs_without_a_panic() {
    let bytes = program().to_bytes();
    // The text of the sources comes after the code, and changing it proves little.
    let first_source = bytes.windows(14).rposition(|window| window == b"desk.flow.yaml").unwrap();
    let accepted = count_accepted(3000, |seed| {
        let Ok(program) = Program::from_bytes(&altered(&bytes, first_source, seed)) else { return false };
        if seed % 8 == 0 {
            program.disassemble();
        }
        program.start(ENTRY, Start::new().limits(small_limits())).map(finish).is_ok()
    });
    assert!(accepted > 300, "only {accepted} altered programs ran");
}

#[test]
fn an_altered_snapshot_is_refused_or_runs_without_a_panic() {
    let program = program();
    let mut run = start(&program);
    let mut snapshots = vec![run.snapshot()];
    while step(&mut run, 5).is_none() {
        snapshots.push(run.snapshot());
    }
    snapshots.push(run.snapshot());
    let accepted = count_accepted(3000, |seed| {
        let bytes = &snapshots[seed as usize % snapshots.len()];
        let Ok(mut run) = Run::restore(&program, &altered(bytes, bytes.len(), seed)) else { return false };
        run.set_limits(small_limits());
        finish(run);
        true
    });
    assert!(accepted > 300, "only {accepted} altered snapshots ran");
}

fn compiled(order: [usize; 3]) -> Program {
    let mut sources = Sources::new();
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

fn start(program: &Program) -> Run {
    program.start(ENTRY, Start::new().message("hello").limits(small_limits())).unwrap()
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

/// None if the run is left waiting for nothing, as an altered one may be.
fn finish(mut run: Run) -> Option<Outcome> {
    let outcome = (0..2000).find_map(|_| step(&mut run, 1000))?;
    let _ = outcome.write_json(&mut Vec::new());
    for place in outcome.result().err().into_iter().flat_map(|failure| failure.trace()) {
        assert!(place.span().start <= place.span().end, "{place:?} in {}", place.file());
    }
    Some(outcome)
}

fn answer(request: &Request) -> Answer {
    let turns = request.payload().get("messages").and_then(Value::as_array).unwrap_or_default();
    let answer = match request.kind() {
        RequestKind::Tool if request.attempt() == 1 => r#"{"error": "busy"}"#,
        RequestKind::Tool => r#"{"result": {"count": "4"}}"#,
        RequestKind::Model if turns.len() <= 2 => r#"{"toolCalls": [{"name": "desk-Fetch", "args": {"page": "a b"}}]}"#,
        RequestKind::Script => r#"{"result": 1, "writes": {"done": true}, "sessionDeletes": ["count"]}"#,
        _ => r#"{"result": "yes"}"#,
    };
    Answer::from_value(&json(answer)).unwrap()
}

/// A copy with up to three changes before `end`, under a checksum that fits.
fn altered(bytes: &[u8], end: usize, seed: u64) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for change in 0..=(seed % 3) as u8 {
        let random = xxh3_64_with_seed(&[change], seed);
        let at = HEADER + (random >> 32) as usize % (end - HEADER);
        // Most bytes are small numbers, and a near miss is what gets past a verifier.
        bytes[at] = match random % 5 {
            0 => bytes[at].wrapping_add(1),
            1 => bytes[at].wrapping_sub(1),
            2 => (random >> 8) as u8 % 8,
            3 => bytes[at] ^ 1 << ((random >> 8) % 8),
            _ => (random >> 8) as u8,
        };
    }
    let checksum = xxh3_64(&bytes[HEADER..]);
    bytes[8..HEADER].copy_from_slice(&checksum.to_le_bytes());
    bytes
}

fn count_accepted(seeds: u64, attempt: impl Fn(u64) -> bool) -> usize {
    let accepts = |&seed: &u64| {
        catch_unwind(AssertUnwindSafe(|| attempt(seed))).unwrap_or_else(|_| panic!("the seed {seed} caused a panic"))
    };
    (0..seeds).filter(accepts).count()
}
