//! Times flowc beside the same work written by hand for other runtimes, and prints the ratios.
//!
//! Every measurement is a process of its own that is given the same input, and no time is printed unless all the
//! outputs agree. `spec/internals/performance.md` has the method.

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

use anyhow::{Context, Result, ensure};
use clap::Parser;

use crate::compare::Plan;
use crate::measure::Part;
use crate::side::FlowcCommand;
use crate::workloads::{Method, Workload};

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
    let scale = scale.get() as usize;

    if let Some(passes) = passes {
        for workload in workloads {
            let time = measure::fixed_passes(workload, part, scale, passes.get())?;
            println!("{}: {} per {}", workload.name, report::duration(time), workload.unit);
        }
        return Ok(());
    }

    let needs_command = workloads.iter().copied().any(is_command);
    let flowc = needs_command.then(|| FlowcCommand::new(flowc.map_or_else(setup::flowc, Ok)?)).transpose()?;
    let plan = Plan { sides: setup::sides(engines), flowc, scale, rounds: rounds.get(), seconds, growth };
    let rows = workloads.into_iter().map(|workload| compare::compare(workload, &plan)).collect::<Result<Vec<_>>>()?;
    print!("{}", report::tables(&Vec::from_iter(plan.sides.iter().map(|side| side.name)), &rows));
    if let Some(path) = chart {
        fs::write(&path, chart::svg(&rows)).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
