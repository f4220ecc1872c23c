//! The `batch` benchmark: 10,000 rows that each wait a second for a model, 1,000 at a time.
//!
//! The ideal time is therefore 10 s, and whatever an engine adds to that is its own cost. Every job must give each row the
//! answer to its own ticket, in order, and call the model once for each.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use flowc_system::open_files::allow_open_files;
use serde_json::{Value as Json, json};

use super::model::{Model, answer_to};
use super::process::{self, Usage};
use super::{Benchmark, FLOW, Folder, Plan, Report, STORE};
use crate::implementation::{FLOWC, LANGGRAPH};
use crate::random::Random;
use crate::report::{bytes, duration, ratio, table};
use crate::setup;
use crate::targets::Verdict;

pub const BENCHMARK: Benchmark = Benchmark { name: "batch", run };

pub const FLOW_TEXT: &str = include_str!("../../flows/batch.flow.yaml");

const ROWS: usize = 10_000;
const CONCURRENCY: usize = 1000;
const LATENCY_MS: usize = 1000;
const TICKET_BYTES: usize = 500;

// The targets.
const MAX_TIME_OVER_IDEAL: f64 = 1.3;
const MAX_BYTES: f64 = 300e6;

const INPUT: &str = "tickets.jsonl";
const OUTPUT: &str = "results.jsonl";

/// One way to do the job.
#[derive(Clone, Copy)]
enum Job<'a> {
    Flowc {
        flags: &'a [&'a str],
    },
    /// `client` is the first argument of `peers/langgraph/batch.py`.
    LangGraph {
        python: &'a Path,
        client: &'static str,
    },
}

struct Batch {
    tickets: Vec<String>,
    concurrency: usize,
    latency: Duration,
}

fn run(plan: &Plan) -> Result<Report> {
    let python = plan.engines.then(setup::langgraph_python).and_then(|python| setup::or_skip(LANGGRAPH, python));
    let mut jobs =
        vec![(FLOWC, Job::Flowc { flags: &[] }), ("flowc, stored", Job::Flowc { flags: &["--store", STORE] })];
    if let Some(python) = &python {
        jobs.push(("LangGraph, ChatOpenAI", Job::LangGraph { python, client: "openai" }));
        jobs.push(("LangGraph, aiohttp", Job::LangGraph { python, client: "aiohttp" }));
    }
    let mut random = Random::new();
    let batch = Batch {
        tickets: (0..plan.scale.of(ROWS)).map(|_| random.letters(TICKET_BYTES)).collect(),
        concurrency: plan.scale.of(CONCURRENCY),
        latency: Duration::from_millis(plan.scale.of(LATENCY_MS).min(LATENCY_MS) as u64),
    };
    let ideal = batch.tickets.len().div_ceil(batch.concurrency) as f64 * batch.latency.as_secs_f64();
    // The model and LangGraph have a file open for each connection.
    allow_open_files(4 * batch.concurrency as u64);

    let mut costs = vec![None::<Usage>; jobs.len()];
    for _ in 0..plan.rounds {
        for (&(name, job), best) in jobs.iter().zip(&mut costs) {
            let cost = job.measure(plan, &batch).with_context(|| format!("{name} failed"))?;
            *best = Some(best.map_or(cost, |earlier| earlier.merge(cost)));
        }
    }

    let costs = Vec::from_iter(costs.into_iter().flatten());
    let rows = jobs.iter().zip(&costs).map(|((name, _), cost)| {
        let wall_time = format!("{} ({})", duration(cost.seconds), ratio(cost.seconds / ideal));
        let [cpu_time, peak] =
            [cost.cpu_seconds.map(duration), cost.peak_bytes.map(bytes)].map(Option::unwrap_or_default);
        vec![(*name).to_owned(), wall_time, cpu_time, peak]
    });
    let table = table(&["batch", "Wall time (÷ the ideal)", "CPU time", "Peak memory"], 1, rows);
    Ok(Report { table, verdicts: judge(costs[0], ideal) })
}

impl Job<'_> {
    fn measure(self, plan: &Plan, batch: &Batch) -> Result<Usage> {
        let (folder, model) = (Folder::with_flow(FLOW_TEXT)?, Model::start(batch.latency)?);
        let lines = batch.tickets.iter().map(|ticket| format!("{}\n", json!({"ticket": ticket})));
        fs::write(folder.join(INPUT), String::from_iter(lines))?;
        let concurrency = batch.concurrency.to_string();
        let mut command;
        match self {
            Job::Flowc { flags } => {
                command = folder.command(&plan.flowc);
                command
                    .args(["run", FLOW, "--each", INPUT, "--output", OUTPUT, "--concurrency", &concurrency])
                    .args(flags);
            }
            Job::LangGraph { python, client } => {
                command = folder.command(python);
                command.arg(setup::langgraph_folder().join("batch.py")).args([client, INPUT, OUTPUT, &concurrency]);
            }
        }
        command.env("OPENAI_BASE_URL", model.base_url()).env("OPENAI_API_KEY", "none").env_remove("OPENAI_API");
        let (mut usage, printed) = process::watch(&mut command)?;
        if matches!(self, Job::LangGraph { .. }) {
            let [seconds, cpu_seconds]: [f64; 2] =
                serde_json::from_str(&printed).context("it did not print its times")?;
            usage = Usage { seconds, cpu_seconds: Some(cpu_seconds), ..usage };
        }
        check(&batch.tickets, &fs::read_to_string(folder.join(OUTPUT))?)?;
        ensure!(model.requests() == batch.tickets.len(), "the model got {} requests", model.requests());
        Ok(usage)
    }
}

/// Checks that the `result` of each line is the model's answer to the ticket of that row.
fn check(tickets: &[String], output: &str) -> Result<()> {
    ensure!(output.lines().count() == tickets.len(), "there are {} results", output.lines().count());
    for (row, (ticket, line)) in (1..).zip(tickets.iter().zip(output.lines())) {
        ensure!(
            serde_json::from_str::<Json>(line)?["result"] == answer_to(ticket),
            "row {row} has the result {line:.300}"
        );
    }
    Ok(())
}

fn judge(flowc: Usage, ideal: f64) -> Vec<Verdict> {
    let verdict = |target, figure| Verdict { workload: BENCHMARK.name, target, figure };
    let factor = flowc.seconds / ideal;
    vec![
        verdict(
            format!("within {MAX_TIME_OVER_IDEAL}× of the ideal {}", duration(ideal)),
            Some((format!("{} the time", ratio(factor)), factor <= MAX_TIME_OVER_IDEAL)),
        ),
        verdict(format!("under {}", bytes(MAX_BYTES)), flowc.peak_bytes.map(|peak| (bytes(peak), peak < MAX_BYTES))),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_must_have_its_own_answer() {
        let tickets = ["a", "b"].map(str::to_owned);
        check(&tickets, "{\"result\": \"a\"}\n{\"result\": \"b\"}\n").unwrap();
        check(&tickets, "{\"result\": \"b\"}\n{\"result\": \"a\"}\n").unwrap_err();
        check(&tickets, "{\"result\": \"a\"}\n").unwrap_err();
    }

    #[test]
    fn the_time_and_the_memory_are_each_met_or_missed() {
        let met = |seconds, peak_bytes| -> Vec<_> {
            let verdicts = judge(Usage { seconds, cpu_seconds: None, peak_bytes }, 10.0);
            verdicts.into_iter().map(|verdict| Some(verdict.figure?.1)).collect()
        };
        assert_eq!(met(12.9, Some(301e6)), [Some(true), Some(false)]);
        assert_eq!(met(13.1, None), [Some(false), None]);
    }
}
