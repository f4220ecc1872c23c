//! Benchmarks that time flowc beside the same work written for other runtimes.
//!
//! A *workload* (`workloads/`) is a task with a generated input, such as routing 1,000 customers. An *implementation*
//! (`implementation.rs`) is a program that does it: flowc, plain Rust, or a *peer* such as Lua or Node, whose code is
//! in `peers/`. A *pass* is one execution of a workload over its whole input.
//!
//! For each workload, `compare.rs` starts each implementation as a process of its own, gives all of them the same
//! input, and checks that their outputs agree. `measure.rs` is what such a process does. `report.rs` and `chart.rs`
//! present the times, and `targets.rs` checks them against flowc's goals. `spec/internals/performance.md` describes the
//! method.

mod chart;
mod compare;
mod flow;
mod implementation;
mod measure;
mod random;
mod report;
mod rust_baseline;
mod setup;
mod targets;
mod workloads;

use std::fs;
use std::num::NonZeroU32;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Parser;

use crate::compare::Plan;
use crate::implementation::FlowcCommand;
use crate::measure::Variant;
use crate::workloads::{Method, Scale, Workload};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Times flowc beside the same work written by hand for other runtimes.
#[derive(Parser)]
struct Arguments {
    /// The workloads to run [default: all]
    #[arg(value_name = "WORKLOAD", value_parser = workloads::find)]
    workloads: Vec<&'static Workload>,
    /// Adds dataflow-rs, LangGraph and flowc's Python package, which are installed in the target folder
    #[arg(long)]
    engines: bool,
    /// Also measures flowc at ten times each workload's size
    #[arg(long)]
    growth: bool,
    /// Writes the times as an SVG picture
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// The flowc command, for cold and each [default: builds it for release]
    #[arg(long, value_name = "FILE")]
    flowc: Option<PathBuf>,
    /// How many times each implementation is measured; its best round counts
    #[arg(long, default_value = "5")]
    rounds: NonZeroU32,
    /// The time for which one implementation is measured in one round
    #[arg(long, default_value_t = 0.2)]
    seconds: f64,
    /// Multiplies the size of each input
    #[arg(long, default_value = "1")]
    scale: NonZeroU32,
    /// Runs one implementation alone, in this process, for exactly this many passes: for a profiler
    #[arg(long, conflicts_with_all = ["engines", "growth", "chart", "flowc", "rounds", "seconds"])]
    #[arg(group = "alone")]
    passes: Option<NonZeroU32>,
    /// The implementation that --passes runs
    #[arg(long = "part", value_name = "PART", default_value = "flowc", requires = "alone")]
    variant: Variant,
    /// Times nothing: runs each implementation once on a tiny input, and checks that the outputs agree
    #[arg(long, conflicts_with_all = ["growth", "chart", "rounds", "seconds", "scale", "passes"])]
    check: bool,
    /// Acts as the child process of one measurement
    #[arg(long, hide = true, requires = "workloads", group = "alone")]
    child: bool,
}

fn main() -> Result<()> {
    let Arguments {
        mut workloads,
        engines,
        growth,
        chart,
        flowc,
        rounds,
        seconds,
        scale,
        passes,
        variant,
        check,
        child,
    } = Arguments::parse();
    if child {
        return measure::run_child(workloads[0], variant, seconds);
    }
    ensure!((0.1..=600.0).contains(&seconds), "--seconds must be 0.1 to 600; in less, Node's JIT does not warm up");
    if cfg!(debug_assertions) && !check {
        eprintln!("warning: this is a debug build, so flowc's times mean nothing; add --release");
    }
    let is_command = |workload: &Workload| matches!(workload.method, Method::Cold | Method::Each);
    if workloads.is_empty() {
        let can_run = |workload: &&Workload| passes.is_none() || (variant.supports(workload) && !is_command(workload));
        workloads.extend(workloads::ALL.iter().filter(can_run));
    }
    let scale = Scale::STANDARD.times(scale.get() as usize);

    if let Some(passes) = passes {
        let (_, verdict) = try_each(&workloads, |workload| {
            let time = measure::fixed_passes(workload, variant, scale, passes.get())?;
            println!("{}: {} per {}", workload.name, report::duration(time), workload.unit);
            Ok(())
        });
        return verdict;
    }

    let needs_command = workloads.iter().copied().any(is_command);
    let flowc = needs_command.then(|| FlowcCommand::new(flowc.map_or_else(setup::flowc, Ok)?)).transpose()?;
    let (scale, rounds, seconds) = if check { (Scale::TINY, 1, 0.0) } else { (scale, rounds.get(), seconds) };
    let plan = Plan { implementations: setup::implementations(engines), flowc, scale, rounds, seconds, growth };
    let (rows, verdict) = try_each(&workloads, |workload| compare::compare(workload, &plan));
    if check {
        return verdict;
    }
    print!(
        "{}",
        report::tables(&Vec::from_iter(plan.implementations.iter().map(|implementation| implementation.name)), &rows)
    );
    if let Some(path) = chart {
        fs::write(&path, chart::svg(&rows)).with_context(|| format!("cannot write {}", path.display()))?;
    }
    verdict
}

/// Runs every workload, even after one has failed. Returns the results of those that succeeded, and an error that
/// names the others.
fn try_each<T>(
    workloads: &[&'static Workload],
    mut run: impl FnMut(&'static Workload) -> Result<T>,
) -> (Vec<T>, Result<()>) {
    let (mut results, mut failed) = (Vec::new(), Vec::new());
    for &workload in workloads {
        match run(workload) {
            Ok(result) => results.push(result),
            Err(error) => {
                eprintln!("error: {}: {error:#}", workload.name);
                failed.push(workload.name);
            }
        }
    }
    (results, if failed.is_empty() { Ok(()) } else { Err(anyhow!("these workloads failed: {}", failed.join(", "))) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_workload_is_named_and_the_others_keep_their_results() {
        let workloads = ["route", "compile", "park"].map(|name| workloads::find(name).unwrap());
        let (results, verdict) = try_each(&workloads, |workload| {
            ensure!(workload.name != "compile", "it is broken");
            Ok(workload.name)
        });
        assert_eq!(results, ["route", "park"]);
        assert_eq!(verdict.unwrap_err().to_string(), "these workloads failed: compile");
    }
}
