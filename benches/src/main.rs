//! Times flowc beside the same work written by hand for other runtimes, and prints the ratios.
//!
//! Every measurement is a process of its own that is given the same input, and no time is printed unless all the
//! outputs agree. `spec/performance.md` has the method.

mod compare;
mod flow;
mod measure;
mod random;
mod report;
mod side;
mod workloads;

use std::num::NonZeroU32;

use anyhow::Result;
use clap::Parser;

use crate::workloads::Workload;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Times flowc beside the same work written by hand for other runtimes.
#[derive(Parser)]
struct Arguments {
    /// The workloads to run [default: all]
    #[arg(value_name = "WORKLOAD", value_parser = workloads::find)]
    workloads: Vec<&'static Workload>,
    /// How many times each side is measured; its best round counts
    #[arg(long, default_value = "7")]
    rounds: NonZeroU32,
    /// The CPU time for which one side is measured in one round
    #[arg(long, default_value_t = 0.3)]
    seconds: f64,
    /// Multiplies the size of each input
    #[arg(long, default_value = "1")]
    scale: NonZeroU32,
    /// Runs flowc alone, in this process, for exactly this many passes: for a profiler
    #[arg(long)]
    passes: Option<NonZeroU32>,
    /// Acts as flowc's side of one measurement
    #[arg(long, hide = true, value_parser = workloads::find)]
    side: Option<&'static Workload>,
}

fn main() -> Result<()> {
    let Arguments { mut workloads, rounds, seconds, scale, passes, side } = Arguments::parse();
    if let Some(workload) = side {
        return measure::as_side(workload, seconds);
    }
    if cfg!(debug_assertions) {
        eprintln!("warning: this is a debug build, so flowc's times mean nothing; add --release");
    }
    if workloads.is_empty() {
        workloads.extend(workloads::ALL);
    }
    let scale = scale.get() as usize;

    if let Some(passes) = passes {
        for workload in workloads {
            let time = measure::fixed_passes(workload, scale, passes.get())?;
            println!("{}: {} per {}", workload.name, report::duration(time), workload.unit);
        }
        return Ok(());
    }

    let sides = side::installed()?;
    let compare = |workload| compare::compare(workload, &sides, scale, rounds.get(), seconds);
    let rows = workloads.into_iter().map(compare).collect::<Result<Vec<_>>>()?;
    print!("{}", report::tables(&sides, &rows));
    Ok(())
}
