//! The `route-json` workload: the runs of `route`, with JSON text as their input and output.

use anyhow::{Context, Result};
use flowc_vm::Value;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::{Input, Method, Prepared, Scale, Size, Workload, route};
use crate::flow::Flow;
use crate::rust_baseline;

pub const WORKLOAD: Workload = Workload {
    name: "route-json",
    unit: "run",
    sizes: &[Size::of("runs", input)],
    method: Method::Passes { prepare, rust_baseline: Some(rust_baseline::route_json) },
};

pub fn lines(scale: Scale) -> impl Iterator<Item = String> {
    let line = |(name, tier, age, score, country)| {
        json!({"user": {"name": name, "tier": tier, "age": age}, "score": score, "country": country}).to_string()
    };
    route::customers(scale).map(line)
}

fn input(scale: Scale) -> Input {
    let lines: Vec<_> = lines(scale).collect();
    Input { units: lines.len(), data: lines.into() }
}

struct RouteJson {
    flow: Flow,
    lines: Vec<String>,
    results: Vec<String>,
}

fn prepare(input: Value) -> Result<Box<dyn Prepared>> {
    let lines = Vec::deserialize(serde_json::to_value(input)?)?;
    Ok(Box::new(RouteJson { flow: route::flow()?, results: vec![String::new(); lines.len()], lines }))
}

impl Prepared for RouteJson {
    fn pass(&mut self) -> Result<()> {
        for (line, result) in self.lines.iter().zip(&mut self.results) {
            let dictionary = Value::from_json(line)?.into_object().context("a line is not an object")?;
            *result = Value::from(self.flow.run(dictionary)?).to_json()?;
        }
        Ok(())
    }

    fn output(&self) -> Result<Json> {
        Ok(self.results.iter().map(|text| serde_json::from_str::<Json>(text)).collect::<Result<_, _>>()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_gives_what_values_give() {
        let from_values = route::WORKLOAD.output_for(&route::WORKLOAD.input(Scale::STANDARD).data);
        assert_eq!(WORKLOAD.output_for(&input(Scale::STANDARD).data), from_values);
    }
}
