//! The `clones` workload: a `parallelContext` whose clones only compute, and so can run on several threads.

use std::thread;

use anyhow::{Context, Result};
use flowc_vm::{Object, Value};
use serde_json::{Value as Json, json};

use super::{Input, Method, Prepared, Scale, Size, Workload};
use crate::flow::{self, Flow};
use crate::random::Random;

pub const WORKLOAD: Workload = Workload {
    name: "clones",
    unit: "clone",
    sizes: &[Size::of("clones", input)],
    method: Method::Threads { two: |input| prepare(&input, true), one: |input| prepare(&input, false) },
};

fn input(scale: Scale) -> Input {
    let (mut random, units) = (Random::new(), scale.of(500));
    let mut order = |_| json!({"amount": random.below(1000), "status": random.pick(&["paid", "paid", "open"])});
    let accounts: Json =
        (0..units).map(|id| json!({"id": id, "orders": Json::from_iter((0..200).map(&mut order))})).collect();
    Input { data: json!({"accounts": accounts}), units }
}

struct Clones {
    flow: Flow,
    dictionary: Object,
    has_threads: bool,
    verdicts: Value,
}

fn prepare(input: &Value, has_threads: bool) -> Result<Box<dyn Prepared>> {
    let flow = Flow::compile("clones.flow.yaml", include_str!("../../flows/clones.flow.yaml"))?;
    let dictionary = input.as_object().context("the input is not an object")?.clone();
    Ok(Box::new(Clones { flow, dictionary, has_threads, verdicts: Value::NULL }))
}

impl Prepared for Clones {
    fn pass(&mut self) -> Result<()> {
        let mut run = self.flow.start(self.dictionary.clone())?;
        if self.has_threads {
            run.use_threads(|job| {
                thread::scope(|scope| {
                    scope.spawn(job);
                    job();
                });
            });
        }
        self.verdicts = flow::finish(&mut run)?.result().map_err(Clone::clone)?.clone();
        Ok(())
    }

    fn output(&self) -> Result<Json> {
        Ok(serde_json::to_value(&self.verdicts)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_paid_orders_earn_points() {
        let order = |amount, status| json!({"amount": amount, "status": status});
        let orders = [order(259, "paid"), order(100, "paid"), order(900, "open"), order(101, "paid")];
        let accounts = json!({"accounts": [{"id": 1, "orders": orders}, {"id": 2, "orders": []}]});
        assert_eq!(WORKLOAD.output_for(&accounts), json!(["Account 1 has 35 points", "Account 2 has 0 points"]));
    }
}
