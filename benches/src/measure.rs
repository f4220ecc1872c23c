//! Measures flowc's side of a workload.
//!
//! Every side does as [`as_side`] does: it reads the input as JSON from stdin and prepares it, warms up for half of the
//! given CPU time, repeats the pass for all of it, and prints a [`Measurement`] as JSON.

use std::io;

use anyhow::Result;
use cpu_time::ProcessTime;
use serde::{Deserialize, Serialize};

use crate::workloads::{Prepared, Workload};

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Measurement {
    pub seconds_per_pass: f64,
    /// The most memory that the process had resident before it made `output`. Only Linux tells.
    pub peak_kibibytes: Option<u64>,
    pub output: serde_json::Value,
}

pub fn as_side(workload: &Workload, seconds: f64) -> Result<()> {
    let input = flowc_vm::Value::from_json(&io::read_to_string(io::stdin())?)?;
    let mut prepared = (workload.prepare)(input)?;
    time_per_pass(&mut *prepared, seconds / 2.0)?;
    let seconds_per_pass = time_per_pass(&mut *prepared, seconds)?;
    let measurement = Measurement { seconds_per_pass, peak_kibibytes: peak_kibibytes(), output: prepared.output()? };
    println!("{}", serde_json::to_string(&measurement)?);
    Ok(())
}

/// Does the same work whatever the speed of the machine, and gives the seconds per unit.
pub fn fixed_passes(workload: &Workload, scale: usize, passes: u32) -> Result<f64> {
    let input = (workload.input)(scale);
    let mut prepared = (workload.prepare)(flowc_vm::Value::from_json(&input.data.to_string())?)?;
    let start = ProcessTime::now();
    for _ in 0..passes {
        timed_pass(&mut *prepared)?;
    }
    Ok(start.elapsed().as_secs_f64() / f64::from(passes) / input.units as f64)
}

fn time_per_pass(prepared: &mut dyn Prepared, budget: f64) -> Result<f64> {
    let (start, mut passes) = (ProcessTime::now(), 0.0);
    loop {
        timed_pass(prepared)?;
        passes += 1.0;
        let elapsed = start.elapsed().as_secs_f64();
        if elapsed >= budget {
            return Ok(elapsed / passes);
        }
    }
}

/// A symbol for callgrind's `--toggle-collect`, so that a profile can leave the preparation out.
#[inline(never)]
fn timed_pass(prepared: &mut dyn Prepared) -> Result<()> {
    prepared.pass()
}

fn peak_kibibytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
}
