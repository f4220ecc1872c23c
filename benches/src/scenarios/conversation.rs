//! The `conversation` benchmark: many turns of one conversation, each in a process of its own.
//!
//! Each turn adds 1 kB to the transcript, as a message and a mocked model's reply. The target compares the bytes that
//! the last turn writes with those of an early one. A store could meet it and still rewrite everything in some other
//! turn, so the table also has the largest turn and the mean.

use std::fs;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::process::{self, Finished};
use super::{Benchmark, FLOW, Folder, Plan, Report, STORE};
use crate::random::Random;
use crate::report::{bytes, duration, ratio, table};
use crate::targets::Verdict;

pub const BENCHMARK: Benchmark = Benchmark { name: "conversation", run };

pub const FLOW_TEXT: &str = include_str!("../../flows/conversation.flow.yaml");

const TURNS: usize = 1000;
const EARLY_TURN: usize = 10;
const MESSAGE_BYTES: usize = 200;
const REPLY_BYTES: usize = 800;

/// The target: the last turn writes at most this multiple of the early turn's bytes.
const MAX_BYTES_GROWTH: f64 = 2.0;

fn run(plan: &Plan) -> Result<Report> {
    let (early, last) = (plan.scale.of(EARLY_TURN), plan.scale.of(TURNS));
    let folder = Folder::with_flow(FLOW_TEXT)?;
    let turns = converse(plan, &folder, last)?;

    let written = |number: usize| turns[number - 1].written;
    let largest = (1..=last).max_by_key(|&number| written(number).map(|bytes| bytes as u64)).unwrap_or(last);
    let row = |heading: String, written: Option<f64>, seconds| {
        vec![heading, written.map(bytes).unwrap_or_default(), duration(seconds)]
    };
    let turn_row = |heading, number: usize| row(heading, written(number), turns[number - 1].seconds);
    let total_written: Option<f64> = turns.iter().map(|turn| turn.written).sum();
    let total_seconds: f64 = turns.iter().map(|turn| turn.seconds).sum();
    let rows = [
        turn_row(format!("Turn {early}"), early),
        turn_row(format!("Turn {last}"), last),
        turn_row(format!("The turn that writes the most ({largest})"), largest),
        row(
            "The mean of all turns".to_owned(),
            total_written.map(|all| all / last as f64),
            total_seconds / last as f64,
        ),
        row(format!("All turns, which leave a store of {}", bytes(folder.store_size())), total_written, total_seconds),
    ];
    let growth = written(last).zip(written(early)).map(|(last, early)| last / early);
    let verdict = Verdict {
        workload: BENCHMARK.name,
        target: format!("turn {last} writes at most {MAX_BYTES_GROWTH}× the bytes of turn {early}"),
        figure: growth.map(|factor| (format!("{} the bytes", ratio(factor)), factor <= MAX_BYTES_GROWTH)),
    };
    Ok(Report { table: table(&["conversation", "Bytes written", "Wall time"], 1, rows), verdicts: vec![verdict] })
}

/// Takes this many turns, and returns the measurement of each.
fn converse(plan: &Plan, folder: &Folder, count: usize) -> Result<Vec<Finished>> {
    const MOCKS: &str = "mocks.json";
    let mut random = Random::new();
    let messages: Vec<_> = (0..count).map(|_| random.letters(MESSAGE_BYTES)).collect();
    let take_turn = |index: usize| {
        // The mock answers only a request that contains a much earlier message, so a store that forgets will fail.
        let reply = random.letters(REPLY_BYTES);
        fs::write(folder.join(MOCKS), json!({"reply": {"match": messages[index / 2], "result": reply}}).to_string())?;
        let mut command = folder.command(&plan.flowc);
        command.args(["run", FLOW, "--store", STORE, "--conversation", "benchmark", "--mock", MOCKS]);
        let finished = process::run(command.args(["--message", &messages[index]]));
        let finished = finished.with_context(|| format!("turn {} failed", index + 1))?;
        ensure!(finished.printed["result"] == reply, "turn {} did not return the model's reply", index + 1);
        Ok(finished)
    };
    (0..count).map(take_turn).collect()
}
