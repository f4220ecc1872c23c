//! flowc's side of each workload, with the input that all sides get.

mod calls;
mod each_input;
mod expressions;
mod fan_out;
mod orders;
mod prompts;
mod route;
mod route_json;

use anyhow::{Context, Result};
use flowc_vm::Value;
use serde_json::Value as Json;

pub const ALL: &[Workload] = &[
    route::WORKLOAD,
    route_json::WORKLOAD,
    orders::WORKLOAD,
    fan_out::WORKLOAD,
    expressions::WORKLOAD,
    calls::WORKLOAD,
    prompts::WORKLOAD,
];

pub struct Workload {
    /// Also the name of each peer's file.
    pub name: &'static str,
    /// What a time is given for.
    pub unit: &'static str,
    /// Makes the input, at a multiple of its usual size.
    pub input: fn(scale: usize) -> Input,
    /// Does all that is not timed.
    pub prepare: fn(input: Value) -> Result<Box<dyn Prepared>>,
}

pub struct Input {
    pub data: Json,
    /// How many units one pass does.
    pub units: usize,
}

pub trait Prepared {
    /// The work that is timed.
    fn pass(&mut self) -> Result<()>;

    /// What the latest pass gave, in the form on which all sides must agree.
    fn output(&self) -> Result<Json>;
}

pub fn find(name: &str) -> Result<&'static Workload> {
    let names: Vec<_> = ALL.iter().map(|workload| workload.name).collect();
    ALL.iter().find(|workload| workload.name == name).with_context(|| format!("expected one of {}", names.join(", ")))
}

#[cfg(test)]
impl Workload {
    /// The output of a second pass, which shows anything that the first left behind.
    fn output_for(&self, input: &Json) -> Json {
        let mut prepared = (self.prepare)(Value::from_json(&input.to_string()).unwrap()).unwrap();
        prepared.pass().unwrap();
        prepared.pass().unwrap();
        prepared.output().unwrap()
    }
}
