//! Measures a side that lives in this executable.
//!
//! Every side does as [`as_side`] does: it reads the input as JSON from stdin and prepares it, warms up for half of the
//! given time, repeats the pass for all of it, and prints a [`Measurement`] as JSON.

use std::io;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use clap::ValueEnum;
use cpu_time::ProcessTime;
use flowc_vm::Value;
use serde::{Deserialize, Serialize};

use crate::by_hand;
use crate::workloads::{Method, Prepared, Scale, Workload};

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Measurement {
    pub seconds_per_pass: f64,
    /// The most memory that the process had resident before it made `output`. Only Linux tells.
    pub peak_kibibytes: Option<f64>,
    /// How much more memory was in use after the first pass than before it.
    pub held_kibibytes: Option<f64>,
    pub output: serde_json::Value,
}

/// The sides that this executable can play.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Part {
    Flowc,
    OneThread,
    ByHand,
}

impl Part {
    pub fn takes(self, workload: &Workload) -> bool {
        match self {
            Part::Flowc => true,
            Part::OneThread => matches!(workload.method, Method::Threads { .. } | Method::Each),
            Part::ByHand => matches!(workload.method, Method::Passes { by_hand: Some(_), .. } | Method::Cold),
        }
    }
}

pub fn prepare(workload: &Workload, part: Part, input: &str) -> Result<Box<dyn Prepared>> {
    match (workload.method, part) {
        (Method::Passes { prepare, .. } | Method::Threads { two: prepare, .. }, Part::Flowc)
        | (Method::Threads { one: prepare, .. }, Part::OneThread) => prepare(Value::from_json(input)?),
        (Method::Passes { by_hand: Some(prepare), .. }, Part::ByHand) => prepare(serde_json::from_str(input)?),
        _ => bail!("{} has no pass that this part can run in this process", workload.name),
    }
}

pub fn as_side(workload: &Workload, part: Part, seconds: f64) -> Result<()> {
    let input = io::read_to_string(io::stdin())?;
    if let Method::Cold = workload.method {
        println!("{}", by_hand::route_text(&input)?);
        return Ok(());
    }
    let mut prepared = prepare(workload, part, &input)?;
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

/// Does the same work whatever the speed of the machine, and gives the seconds per unit.
pub fn fixed_passes(workload: &Workload, part: Part, scale: Scale, passes: u32) -> Result<f64> {
    let input = workload.input(scale);
    let mut prepared = prepare(workload, part, &input.data.to_string())?;
    let time = time_per_pass(workload, 0.0, || (0..passes).try_for_each(|_| timed_pass(&mut *prepared)))?;
    Ok(time / f64::from(passes) / input.units as f64)
}

/// Repeats a pass until the budget is spent, by the workload's own clock.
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
