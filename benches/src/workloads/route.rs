//! The `route` workload: many short runs, each on a dictionary that the host builds from five values.

use anyhow::Result;
use flowc_vm::{Object, Value};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::{Input, Method, Prepared, Scale, Size, Workload};
use crate::flow::Flow;
use crate::random::Random;
use crate::rust_baseline;

pub const WORKLOAD: Workload = Workload {
    name: "route",
    unit: "run",
    sizes: &[Size::of("runs", input)],
    method: Method::Passes { prepare, rust_baseline: Some(rust_baseline::route) },
};

/// A name, tier, age, score and country for each run.
pub fn customers(scale: Scale) -> impl Iterator<Item = (String, &'static str, usize, usize, &'static str)> {
    let mut random = Random::new();
    (0..scale.of(1000)).map(move |_| {
        let first = random.pick(&["Ann", "Bartholomew", "Chloé", "Dmitri", "Eun-ji", "Fatima", "Gus", "Hiroshi"]);
        let last = random.pick(&["Li", "Okafor", "Müller", "Fernández", "Smith", "Venkataraman", "Novak"]);
        let tier = random.pick(&["free", "silver", "gold"]);
        let country = random.pick(&["DE", "FR", "US", "JP", "BR"]);
        (format!("{first} {last}"), tier, 10 + random.below(50), random.below(100), country)
    })
}

pub fn flow() -> Result<Flow> {
    Flow::compile("route.flow.yaml", include_str!("../../flows/route.flow.yaml"))
}

fn input(scale: Scale) -> Input {
    let rows: Vec<_> = customers(scale).collect();
    Input { units: rows.len(), data: json!(rows) }
}

struct Route {
    flow: Flow,
    rows: Vec<[Value; 5]>,
    results: Vec<Object>,
}

fn prepare(input: Value) -> Result<Box<dyn Prepared>> {
    let rows = Vec::deserialize(serde_json::to_value(input)?)?;
    Ok(Box::new(Route { flow: flow()?, results: vec![Object::new(); rows.len()], rows }))
}

impl Prepared for Route {
    fn pass(&mut self) -> Result<()> {
        for (row, result) in self.rows.iter().zip(&mut self.results) {
            let [name, tier, age, score, country] = row.clone();
            let user = Object::from([("name", name), ("tier", tier), ("age", age)]);
            let dictionary = Object::from([("user", user.into()), ("score", score), ("country", country)]);
            *result = self.flow.run(dictionary)?;
        }
        Ok(())
    }

    fn output(&self) -> Result<Json> {
        Ok(serde_json::to_value(self.results.iter().cloned().map(Value::from).collect::<Value>())?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_rule_sets_its_key() {
        let rows = json!([["Ann", "gold", 30, 50, "FR"], ["Gus", "free", 17, 49, "US"]]);
        let expected = json!([
            {
                "user": {"name": "Ann", "tier": "gold", "age": 30}, "score": 50, "country": "FR",
                "discount": 20, "region": "europe",
                "greeting": "Well done Ann, you have 50 points", "offer": "A gold offer for FR",
            },
            {"user": {"name": "Gus", "tier": "free", "age": 17}, "score": 49, "country": "US", "review": true},
        ]);
        assert_eq!(WORKLOAD.output_for(&rows), expected);
    }

    #[test]
    fn the_input_takes_both_arms_of_each_condition() {
        let output = WORKLOAD.output_for(&input(Scale::STANDARD).data);
        for key in ["discount", "review", "region", "greeting", "offer"] {
            let count = output.as_array().unwrap().iter().filter(|result| result.get(key).is_some()).count();
            assert!((100..900).contains(&count), "{key} is set in {count} runs of 1,000");
        }
    }
}
