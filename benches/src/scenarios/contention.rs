//! The `contention` benchmark: many processes at once, each of which stores a short run in the same new file.
//!
//! Every process is started first, and waits for its input on stdin. They are then released together, so they also
//! race to create the store. A process that fails misses the target. A process that reports success with a wrong
//! result, or whose run is not in the store afterwards, fails the benchmark.

use std::fs::{self, File};
use std::io::Write;
use std::process::Stdio;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::server::Server;
use super::{Benchmark, FLOW, Folder, Plan, Report, STORE, process, stored};
use crate::report::{duration, table};
use crate::targets::Verdict;

pub const BENCHMARK: Benchmark = Benchmark { name: "contention", run };

const PROCESSES: usize = 300;
const REQUESTS: usize = 5;

fn run(plan: &Plan) -> Result<Report> {
    let count = plan.scale.of(PROCESSES);
    let (folder, server) = (Folder::with_flow(stored::FLOW_TEXT)?, Server::start(REQUESTS)?);
    // The processes print to files, because two more pipes for each could exceed the limit on open files.
    let log = |index: usize, stream: &str| folder.join(&format!("{index}.{stream}"));

    let start = Instant::now();
    let spawn = |index| {
        let mut command = folder.command(&plan.flowc);
        command.args(["run", FLOW, "--store", STORE, "--input", "-"]).stdin(Stdio::piped());
        command.stdout(File::create(log(index, "stdout"))?).stderr(File::create(log(index, "stderr"))?).spawn()
    };
    let mut children = (0..count).map(spawn).collect::<Result<Vec<_>, _>>().context("cannot start flowc")?;
    let input = server.input(REQUESTS);
    for mut stdin in children.iter_mut().filter_map(|child| child.stdin.take()) {
        // A write fails only if the process has already ended, and then its status shows the failure.
        drop(stdin.write_all(input.as_bytes()));
    }
    let statuses = children.iter_mut().map(|child| child.wait()).collect::<Result<Vec<_>, _>>()?;
    let seconds = start.elapsed().as_secs_f64();

    let (succeeded, failed): (Vec<_>, Vec<_>) = (0..count).partition(|&index| statuses[index].success());
    if let Some(&index) = failed.first() {
        let message = fs::read_to_string(log(index, "stderr"))? + &fs::read_to_string(log(index, "stdout"))?;
        eprintln!("{} processes failed; the first printed: {}", failed.len(), message.trim_end());
    }
    ensure!(!succeeded.is_empty(), "every process failed");
    for &index in &succeeded {
        server.check(REQUESTS, &serde_json::from_slice(&fs::read(log(index, "stdout"))?)?)?;
    }
    let (succeeded, done) = (succeeded.len(), count_done_runs(plan, &folder)?);
    ensure!(done >= succeeded, "{succeeded} processes succeeded, but only {done} runs in the store are done");

    let row = vec![format!("{count} processes"), succeeded.to_string(), duration(seconds)];
    let verdict = Verdict {
        workload: BENCHMARK.name,
        target: format!("all of {count} processes succeed"),
        figure: Some((format!("{succeeded} succeeded"), failed.is_empty())),
    };
    Ok(Report { table: table(&["contention", "Succeeded", "Wall time"], 1, [row]), verdicts: vec![verdict] })
}

fn count_done_runs(plan: &Plan, folder: &Folder) -> Result<usize> {
    let listed = process::run(folder.command(&plan.flowc).args(["runs", "--store", STORE, "--format", "json"]))?;
    let runs = listed.printed.as_array().context("flowc runs did not print an array")?;
    Ok(runs.iter().filter(|run| run["status"] == "done").count())
}
