//! Runs per second through a Temporal server on this machine, and what they cost the workers. It needs Linux.
//!
//! `.ci/temporal bench` runs it. Tools are mocked, so all of the time is Temporal's and flowc's.

use std::cell::Cell;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use serde_json::{Value, json};
use temporalio_client::errors::WorkflowUpdateError;
use temporalio_client::{Client, ClientOptions, Connection, UntypedUpdate, UntypedWorkflow, WorkflowStartOptions};
use temporalio_common::data_converters::{PayloadConverter, RawValue};
use uuid::Uuid;

const WORKERS: usize = 2;
const RUNS_AT_ONCE: usize = 32;
const WARM_UP: Duration = Duration::from_secs(3);
const MEASURED: Duration = Duration::from_secs(20);

struct Workload {
    entry: &'static str,
    asks: bool,
    result: i64,
}

const WORKLOADS: [Workload; 4] = [
    Workload { entry: "NoRequest", asks: false, result: 0 },
    Workload { entry: "OneCall", asks: false, result: 1 },
    Workload { entry: "TenCalls", asks: false, result: 10 },
    Workload { entry: "ClonesAndAsk", asks: true, result: 4 },
];

struct Worker(Child);

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

struct Bench {
    client: Client,
    queue: String,
    program: String,
    workers: Vec<Worker>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    env::var("TEMPORAL_ADDRESS").context("TEMPORAL_ADDRESS is not set; run this with `.ci/temporal bench`")?;
    let (folder, queue) = (tempfile::tempdir()?, Uuid::new_v4().to_string());
    let project = flowc_host::Project::load(&[concat!(env!("CARGO_MANIFEST_DIR"), "/benches/throughput.flow.yaml")])?;
    let program = flowc_compiler::compile(project.sources())?.program;
    fs::write(folder.path().join("bench.flowb"), program.to_bytes())?;
    fs::write(folder.path().join("mocks.json"), r#"{"call": {"result": 1}, "again": {"result": 1}}"#)?;
    let mut worker = Command::new(env!("CARGO_BIN_EXE_flowc-temporal"));
    worker.current_dir(&folder).stderr(Stdio::null());
    worker.args(["worker", "bench.flowb", "--mock", "mocks.json", "--task-queue", &queue]);
    let workers = (0..WORKERS).map(|_| worker.spawn().map(Worker)).collect::<Result<_, _>>()?;
    let (connection, options) =
        ClientOptions::load_from_config(Default::default()).map_err(|error| anyhow::anyhow!("{error}"))?;
    let client = Client::new(Connection::connect(connection).await?, options)?;
    let bench = Bench { client, queue, program: format!("{:032x}", program.hash()), workers };

    println!("| Flow | Runs a second | Workers' CPU a run | The machine's CPU a run |\n|---|--:|--:|--:|");
    for workload in &WORKLOADS {
        bench.repeat(workload, WARM_UP).await?;
        let (began, before) = (Instant::now(), bench.cpu_ms()?);
        let runs = f64::from(bench.repeat(workload, MEASURED).await?);
        let (rate, after) = (runs / began.elapsed().as_secs_f64(), bench.cpu_ms()?);
        let [workers, machine] = [0, 1].map(|part| (after[part] - before[part]) / runs);
        println!("| {} | {rate:.1} | {workers:.1} ms | {machine:.0} ms |", workload.entry);
    }
    Ok(())
}

impl Bench {
    /// Begins runs for that long, and gives their number once all have finished.
    async fn repeat(&self, workload: &Workload, time: Duration) -> Result<u32> {
        let (began, runs) = (Instant::now(), Cell::new(0));
        let series = || async {
            while began.elapsed() < time {
                self.run(workload).await?;
                runs.set(runs.get() + 1);
            }
            anyhow::Ok(())
        };
        try_join_all((0..RUNS_AT_ONCE).map(|_| series())).await?;
        Ok(runs.get())
    }

    async fn run(&self, workload: &Workload) -> Result<()> {
        let converter = PayloadConverter::default();
        let raw = |value: Value| RawValue::from_value(&value, &converter);
        let input = raw(json!({"program": self.program, "entry": format!("Bench-{}", workload.entry)}));
        let options = WorkflowStartOptions::new(&self.queue, Uuid::new_v4().to_string()).build();
        let run = self.client.start_workflow(UntypedWorkflow::new("flowc.run"), input, options).await?;
        if workload.asks {
            let answer = || run.execute_update(UntypedUpdate::new("answer"), raw(json!("yes")), Default::default());
            // It is refused until the question has been asked.
            while let Err(error) = answer().await {
                ensure!(matches!(error, WorkflowUpdateError::Failed(_)), error);
                tokio::time::sleep(Duration::from_millis(500)).await;
            }
        }
        let outcome: Value = run.get_result(Default::default()).await?.to_value(&converter);
        ensure!(outcome["result"] == workload.result, "{} gave {outcome}", workload.entry);
        Ok(())
    }

    /// Used so far by the workers, and by the whole machine. Linux counts in hundredths of a second.
    fn cpu_ms(&self) -> Result<[f64; 2]> {
        let sum = |path: &str, fields: &[usize]| -> Result<f64> {
            let words = Vec::from_iter(fs::read_to_string(path)?.split_whitespace().map(str::to_owned));
            fields.iter().map(|&field| Ok(words[field].parse::<f64>()? * 10.0)).sum()
        };
        let workers = self.workers.iter().map(|worker| sum(&format!("/proc/{}/stat", worker.0.id()), &[13, 14]));
        Ok([workers.sum::<Result<_>>()?, sum("/proc/stat", &[1, 2, 3, 6, 7])?])
    }
}
