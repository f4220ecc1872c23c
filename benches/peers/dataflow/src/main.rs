//! Times one workload. It mirrors the harness's `measure.rs`, which describes the exchange.

use std::{env, fs, io};

use anyhow::{Context, Result, bail};
use cpu_time::ProcessTime;
use dataflow_rs::datavalue::OwnedDataValue as Data;
use dataflow_rs::{Engine, Message, Workflow};
use serde_json::{Value as Json, json};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<()> {
    let engine = Engine::builder().with_workflow(Workflow::from_json(include_str!("route.json"))?).build()?;
    let input = io::read_to_string(io::stdin())?;
    let workload = env::args().nth(1).context("no workload is named")?;
    println!("{}", tokio::runtime::Builder::new_current_thread().build()?.block_on(run(&engine, &workload, &input))?);
    Ok(())
}

async fn run(engine: &Engine, workload: &str, input: &str) -> Result<String> {
    match workload {
        "cold" => route_json(engine, input).await,
        "route" => {
            let rows: Vec<[Json; 5]> = serde_json::from_str(input)?;
            let rows: Vec<_> = rows.iter().map(|row| row.each_ref().map(Data::from)).collect();
            let run = async |row: &[Data; 5]| {
                let [name, tier, age, score, country] = row.clone();
                let user = object([("name", name), ("tier", tier), ("age", age)]);
                route(engine, object([("user", user), ("score", score), ("country", country)])).await
            };
            measure(&rows, run, |message| serde_json::to_value(message.data())).await
        }
        "route-json" => {
            let lines: Vec<String> = serde_json::from_str(input)?;
            measure(&lines, async |line| route_json(engine, line).await, |text| serde_json::from_str(text)).await
        }
        _ => bail!("there is no workload {workload}"),
    }
}

fn object(entries: [(&str, Data); 3]) -> Data {
    Data::Object(entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
}

/// Takes the engine's documented fast path: no id to generate, no parsing task, and no record of changes.
async fn route(engine: &Engine, data: Data) -> Result<Message> {
    let mut message = Message::builder().id("run").data(data).capture_changes(false).build();
    engine.process_message(&mut message).await?;
    Ok(message)
}

async fn route_json(engine: &Engine, text: &str) -> Result<String> {
    Ok(serde_json::to_string(route(engine, serde_json::from_str(text)?).await?.data())?)
}

async fn measure<Input, Output>(
    inputs: &[Input],
    run: impl AsyncFn(&Input) -> Result<Output>,
    to_json: impl Fn(&Output) -> serde_json::Result<Json>,
) -> Result<String> {
    let seconds: f64 = env::args().nth(2).context("no time is given")?.parse()?;
    let mut results: Vec<_> = inputs.iter().map(|_| None).collect();
    let mut seconds_per_pass = 0.0;
    for budget in [seconds / 2.0, seconds] {
        let start = ProcessTime::now();
        for passes in 1.. {
            for (input, result) in inputs.iter().zip(&mut results) {
                *result = Some(run(input).await?);
            }
            let elapsed = start.elapsed().as_secs_f64();
            seconds_per_pass = elapsed / f64::from(passes);
            if elapsed >= budget {
                break;
            }
        }
    }
    let peak = peak_kibibytes();
    let output = results.iter().flatten().map(to_json).collect::<Result<Json, _>>()?;
    Ok(json!({"secondsPerPass": seconds_per_pass, "peakKibibytes": peak, "output": output}).to_string())
}

fn peak_kibibytes() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
}
