//! The `park` and `snapshot` workloads, which measure runs that wait for a model.
//!
//! `park` starts many such runs and keeps them in memory. `snapshot` saves each of them as bytes and restores it.

use anyhow::{Context, Result};
use flowc_vm::{Answer, Run, Value};
use serde_json::{Value as Json, json};

use super::{Input, Method, Prepared, Scale, Size, Workload};
use crate::flow::{self, Flow};
use crate::rust_baseline;

pub const PARK: Workload = Workload {
    name: "park",
    unit: "run",
    sizes: &[Size::of("runs", input)],
    method: Method::Passes {
        prepare: |input| Ok(Box::new(Park::new(&input)?)),
        rust_baseline: Some(rust_baseline::park),
    },
};

pub const SNAPSHOT: Workload = Workload {
    name: "snapshot",
    method: Method::Passes { prepare: Snapshot::prepare, rust_baseline: Some(rust_baseline::snapshot) },
    ..PARK
};

/// Each implementation puts a run's number for `#`, so that no runtime can share the longer texts between runs.
fn input(scale: Scale) -> Input {
    let turn = |role, text: &str| json!({"role": role, "text": text});
    let item = |sku, count, cents| json!({"sku": sku, "count": count, "cents": cents});
    let state = json!({
        "id": "ticket-#",
        "subject": "order #, which has not come",
        "priority": 2,
        "escalated": false,
        "customer": {"name": "Customer #", "email": "customer#@example.com", "tier": "gold", "country": "DE", "age": 41},
        "items": [item("desk-#", 1, 24_900), item("lamp-#", 2, 3950), item("cable-#", 4, 799)],
        "tags": ["delivery", "late", "second contact"],
        "turns": [
            turn("user", "I placed order # two weeks ago and was told that it would take three working days. The \
                tracking page has said the same thing since last Tuesday, and nobody answers the carrier's phone."),
            turn("assistant", "I am sorry about the wait. Order # left our warehouse on time and is held at the \
                carrier's depot. I have asked them to look for it, and they usually answer within one day."),
            turn("user", "That was three days ago. I need the desk from order # by Monday, when a new colleague \
                starts, so please send another one today or give me my money back."),
        ],
    });
    let units = scale.of(10_000);
    Input { data: json!({"state": state.to_string(), "runs": units}), units }
}

struct Park {
    flow: Flow,
    state: String,
    count: i64,
    runs: Vec<Run>,
}

impl Park {
    fn new(input: &Value) -> Result<Park> {
        Ok(Park {
            flow: Flow::compile("park.flow.yaml", include_str!("../../flows/park.flow.yaml"))?,
            state: input.get("state").and_then(Value::as_str).context("the input has no state")?.to_owned(),
            count: input.get("runs").and_then(Value::as_i64).context("the input has no count of runs")?,
            runs: Vec::new(),
        })
    }

    fn copy(&self, run: &Run) -> Result<Run> {
        Ok(Run::restore(self.flow.program(), &run.snapshot())?)
    }

    /// The final dictionary, if the model repeats its prompt.
    fn finish(&self, run: Option<&Run>) -> Result<Value> {
        let mut run = self.copy(run.context("no run waits")?)?;
        let request = run.pending().next().context("the run has no request")?.clone();
        let prompt = || request.payload().get("messages")?.as_array()?.first()?.get("content").cloned();
        run.answer(request.id(), Answer::result(prompt().context("the request has no prompt")?))?;
        Ok(flow::finish(&mut run)?.dictionary().clone().into())
    }
}

impl Prepared for Park {
    fn pass(&mut self) -> Result<()> {
        self.runs.clear();
        for number in 1..=self.count {
            let text = self.state.replace('#', &number.to_string());
            let state = Value::from_json(&text)?.into_object().context("the state is not an object")?;
            self.runs.push(self.flow.run_to_request(state)?.0);
        }
        Ok(())
    }

    fn output(&self) -> Result<Json> {
        Ok(json!([self.finish(self.runs.first())?, self.finish(self.runs.last())?]))
    }
}

struct Snapshot(Park);

impl Snapshot {
    fn prepare(input: Value) -> Result<Box<dyn Prepared>> {
        let mut park = Park::new(&input)?;
        park.pass()?;
        Ok(Box::new(Snapshot(park)))
    }
}

impl Prepared for Snapshot {
    fn pass(&mut self) -> Result<()> {
        for index in 0..self.0.runs.len() {
            self.0.runs[index] = self.0.copy(&self.0.runs[index])?;
        }
        Ok(())
    }

    fn output(&self) -> Result<Json> {
        self.0.output()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_waiting_run_keeps_its_own_kilobyte_of_state() {
        let state = input(Scale::STANDARD).data["state"].take();
        let size = state.as_str().unwrap().replace('#', "5000").len();
        assert!((950..1050).contains(&size), "{size} bytes");
        for workload in [PARK, SNAPSHOT] {
            let output = workload.output_for(&json!({"state": state, "runs": 3}));
            assert_eq!(output[0]["items"][1]["sku"], "lamp-1");
            assert_eq!(output[1]["answer"], "Answer Customer 3 about order 3, which has not come.");
        }
    }
}
