//! Times flowc beside the same work written by hand for other runtimes, and prints the ratios.
//!
//! Every measurement is a process of its own that is given the same input, and a workload's times are printed only
//! if all its outputs agree. `spec/internals/performance.md` has the method.

mod by_hand;
mod chart;
mod compare;
mod flow;
mod measure;
mod random;
mod report;
mod setup;
mod side;
mod targets;
mod workloads;

use std::fs;
use std::num::NonZeroU32;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Parser;

use crate::compare::Plan;
use crate::measure::Part;
use crate::side::FlowcCommand;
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
    /// How many times each side is measured; its best round counts
    #[arg(long, default_value = "5")]
    rounds: NonZeroU32,
    /// The time for which one side is measured in one round
    #[arg(long, default_value_t = 0.2, value_parser = seconds)]
    seconds: f64,
    /// Multiplies the size of each input
    #[arg(long, default_value = "1")]
    scale: NonZeroU32,
    /// Runs one side alone, in this process, for exactly this many passes: for a profiler
    #[arg(long, conflicts_with_all = ["engines", "growth", "chart", "flowc", "rounds", "seconds"])]
    #[arg(group = "alone")]
    passes: Option<NonZeroU32>,
    /// The side that --passes runs
    #[arg(long, default_value = "flowc", requires = "alone")]
    part: Part,
    /// Acts as one side of one measurement
    #[arg(long, hide = true, requires = "workloads", group = "alone")]
    as_side: bool,
}

fn seconds(text: &str) -> Result<f64> {
    let seconds = text.parse()?;
    ensure!((0.1..=600.0).contains(&seconds), "expected 0.1 to 600; in less, Node's JIT does not warm up");
    Ok(seconds)
}

fn main() -> Result<()> {
    let Arguments { mut workloads, engines, growth, chart, flowc, rounds, seconds, scale, passes, part, as_side } =
        Arguments::parse();
    if as_side {
        return measure::as_side(workloads[0], part, seconds);
    }
    if cfg!(debug_assertions) {
        eprintln!("warning: this is a debug build, so flowc's times mean nothing; add --release");
    }
    let is_command = |workload: &Workload| matches!(workload.method, Method::Cold | Method::Each);
    if workloads.is_empty() {
        let can_run = |workload: &&Workload| passes.is_none() || (part.takes(workload) && !is_command(workload));
        workloads.extend(workloads::ALL.iter().filter(can_run));
    }
    let scale = Scale::STANDARD.times(scale.get() as usize);

    if let Some(passes) = passes {
        let (_, verdict) = try_each(&workloads, |workload| {
            let time = measure::fixed_passes(workload, part, scale, passes.get())?;
            println!("{}: {} per {}", workload.name, report::duration(time), workload.unit);
            Ok(())
        });
        return verdict;
    }

    let needs_command = workloads.iter().copied().any(is_command);
    let flowc = needs_command.then(|| FlowcCommand::new(flowc.map_or_else(setup::flowc, Ok)?)).transpose()?;
    let plan = Plan { sides: setup::sides(engines), flowc, scale, rounds: rounds.get(), seconds, growth };
    let (rows, verdict) = try_each(&workloads, |workload| compare::compare(workload, &plan));
    print!("{}", report::tables(&Vec::from_iter(plan.sides.iter().map(|side| side.name)), &rows));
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
