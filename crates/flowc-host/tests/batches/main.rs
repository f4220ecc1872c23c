//! Batches as an embedder runs them.

mod reading;
mod scheduling;
mod stopping;
#[cfg(feature = "store")]
mod stored;
mod writing;

use std::num::NonZeroUsize;

use flowc_compiler::{Sources, compile};
use flowc_host::Host;
use flowc_host::batch::{EachError, EachOptions, EachSummary, RowResult, Rows};
use flowc_vm::{Object, Program, Start, Value};

const ENTRY: &str = "Main-Go";

/// Asks a model about the row's `n`, and returns the answer.
const ASK_MODEL: &str =
    "a: {type: agent, prompts: [{role: user, content: '{{ dictionary.n }}'}], timeoutMs: 120000, next: done}
  done: {type: end, return: '{ result }'}";

/// A program whose entry declares `input`, and leads to the node `a`.
fn program(input: &str, nodes: &str) -> Program {
    let mut sources = Sources::new();
    sources.add_flow(
        "Main.flow.yaml",
        format!("nodes:\n  go: {{type: start, label: Go, input: [{input}], next: a}}\n  {nodes}"),
    );
    compile(&sources).unwrap().program
}

/// The rows `{n: 0}`, `{n: 1}` and so on.
fn numbers(count: i64) -> Rows {
    Rows::from_objects((0..count).map(|n| Object::from([("n", n.into())])))
}

/// The `n` that a request of `ASK_MODEL` is about.
fn asked(call: &flowc_host::Call) -> i64 {
    call.request().as_model().unwrap().messages().next().unwrap().text().parse().unwrap()
}

fn at_once<'a>(runs: usize) -> EachOptions<'a> {
    EachOptions::new().concurrency(NonZeroUsize::new(runs).unwrap())
}

struct Ended {
    outcomes: Vec<Value>,
    summary: EachSummary,
}

impl Ended {
    /// For each row, its result as JSON, or else its error's message, or else its status.
    fn described(&self) -> Vec<String> {
        let describe = |outcome: &Value| match (outcome.get("result"), outcome.get("error")) {
            (Some(result), _) => result.to_json().unwrap(),
            (_, Some(error)) => error.get("message").unwrap().as_str().unwrap().to_owned(),
            _ => outcome.get("status").unwrap().as_str().unwrap().to_owned(),
        };
        self.outcomes.iter().map(describe).collect()
    }
}

fn try_run(host: &Host, program: &Program, rows: Rows, options: &EachOptions<'_>) -> Result<Ended, EachError> {
    let mut outcomes = Vec::new();
    let mut output = |row: &RowResult<'_>| {
        outcomes.push(row.outcome());
        Ok(())
    };
    let summary = host.run_batch(program, ENTRY, Start::new(), rows, &mut output, options)?;
    Ok(Ended { outcomes, summary })
}

fn run(host: &Host, program: &Program, rows: Rows, options: &EachOptions<'_>) -> Ended {
    try_run(host, program, rows, options).unwrap()
}

/// The texts `0`, `1` and so on, as `described` gives the results of rows that return their `n`.
fn counting(count: i64) -> Vec<String> {
    (0..count).map(|n| n.to_string()).collect()
}
