//! Times flowc or the Rust baseline inside this process.
//!
//! [`run_child`] is also the model for each peer's driver. It reads the input as JSON from stdin and prepares it, warms
//! up for half of the given time, repeats the pass for all of that time, and prints a [`Measurement`] as JSON.

use std::io;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use clap::ValueEnum;
use cpu_time::ProcessTime;
use flowc_vm::Value;
use serde::{Deserialize, Serialize};

use crate::rust_baseline;
use crate::workloads::{Method, Prepared, Scale, Workload};

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Measurement {
    pub seconds_per_pass: f64,
    /// The most memory that the process had resident before it made `output`. It is only known on Linux.
    pub peak_kibibytes: Option<f64>,
    /// How much more memory was in use after the first pass than before it.
    pub held_kibibytes: Option<f64>,
    pub output: serde_json::Value,
}

/// The implementations that are built into this executable.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Variant {
    Flowc,
    OneThread,
    ByHand,
}

impl Variant {
    pub fn supports(self, workload: &Workload) -> bool {
        match self {
            Variant::Flowc => true,
            Variant::OneThread => matches!(workload.method, Method::Threads { .. } | Method::Each),
            Variant::ByHand => matches!(workload.method, Method::Passes { rust_baseline: Some(_), .. } | Method::Cold),
        }
    }
}

pub fn prepare(workload: &Workload, variant: Variant, input: &str) -> Result<Box<dyn Prepared>> {
    match (workload.method, variant) {
        (Method::Passes { prepare, .. } | Method::Threads { two: prepare, .. }, Variant::Flowc)
        | (Method::Threads { one: prepare, .. }, Variant::OneThread) => prepare(Value::from_json(input)?),
        (Method::Passes { rust_baseline: Some(prepare), .. }, Variant::ByHand) => prepare(serde_json::from_str(input)?),
        _ => bail!("{} has no pass that this variant can run in this process", workload.name),
    }
}

pub fn run_child(workload: &Workload, variant: Variant, seconds: f64) -> Result<()> {
    let input = io::read_to_string(io::stdin())?;
    if let Method::Cold = workload.method {
        println!("{}", rust_baseline::route_text(&input)?);
        return Ok(());
    }
    let mut prepared = prepare(workload, variant, &input)?;
    drop(input);

    let before = memory("self", "VmRSS:");
    let first = time_per_pass(workload, 0.0, || prepared.pass())?;
    let held_kibibytes = memory("self", "VmRSS:").zip(before).map(|(after, before)| after - before);
    if first < seconds / 2.0 {
        time_per_pass(workload, seconds / 2.0 - first, || prepared.pass())?;
    }
    let seconds_per_pass = time_per_pass(workload, seconds, || timed_pass(&mut *prepared))?;
    let peak_kibibytes = peak_kibibytes("self");
    let measurement = Measurement { seconds_per_pass, peak_kibibytes, held_kibibytes, output: prepared.output()? };
    println!("{}", serde_json::to_string(&measurement)?);
    Ok(())
}

/// Runs a fixed number of passes, for a profiler, and returns the seconds per unit.
pub fn fixed_passes(workload: &Workload, variant: Variant, scale: Scale, passes: u32) -> Result<f64> {
    let input = workload.input(scale);
    let mut prepared = prepare(workload, variant, &input.data.to_string())?;
    let time = time_per_pass(workload, 0.0, || (0..passes).try_for_each(|_| timed_pass(&mut *prepared)))?;
    Ok(time / f64::from(passes) / input.units as f64)
}

/// Repeats a pass until `budget` seconds are spent, and returns the mean. The workload decides between wall and CPU
/// time.
pub fn time_per_pass(workload: &Workload, budget: f64, mut pass: impl FnMut() -> Result<()>) -> Result<f64> {
    let (wall, cpu, mut passes) = (Instant::now(), ProcessTime::now(), 0.0);
    loop {
        pass()?;
        passes += 1.0;
        let elapsed: Duration = if workload.is_wall_time() { wall.elapsed() } else { cpu.elapsed() };
        if elapsed.as_secs_f64() >= budget {
            return Ok(elapsed.as_secs_f64() / passes);
        }
    }
}

/// A symbol for callgrind's `--toggle-collect`, so that a profile can leave the preparation out.
#[inline(never)]
fn timed_pass(prepared: &mut dyn Prepared) -> Result<()> {
    prepared.pass()
}

pub fn peak_kibibytes(process: &str) -> Option<f64> {
    memory(process, "VmHWM:")
}

fn memory(process: &str, field: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status.split_once(field)?.1.split_whitespace().next()?.parse().ok()
}
