//! The `loop` workload: one long run that loops over an array of orders.

use anyhow::{Context, Result};
use flowc_vm::{Object, Value};
use serde_json::{Value as Json, json};

use super::{Input, Method, Prepared, Scale, Size, Workload};
use crate::flow::Flow;
use crate::random::Random;
use crate::rust_baseline;

pub const WORKLOAD: Workload = Workload {
    name: "loop",
    unit: "element",
    sizes: &[Size::of("orders", input)],
    method: Method::Passes { prepare, rust_baseline: Some(rust_baseline::orders) },
};

/// Two orders in five are large and two in five are gold, so 16% match.
fn input(scale: Scale) -> Input {
    let (mut random, units) = (Random::new(), scale.of(100_000));
    let order = |id| {
        let tier = random.pick(&["free", "free", "silver", "gold", "gold"]);
        json!({"id": id, "amount": 1 + random.below(1000), "customer": {"tier": tier}})
    };
    Input { data: (0..units).map(order).collect(), units }
}

struct Orders {
    flow: Flow,
    orders: Value,
    result: Object,
}

fn prepare(orders: Value) -> Result<Box<dyn Prepared>> {
    let flow = Flow::compile("loop.flow.yaml", include_str!("../../flows/loop.flow.yaml"))?;
    Ok(Box::new(Orders { flow, orders, result: Object::new() }))
}

impl Orders {
    fn run(&self, orders: Value) -> Result<Object> {
        self.flow.run(Object::from_iter([("orders", orders)]))
    }
}

impl Prepared for Orders {
    fn pass(&mut self) -> Result<()> {
        self.result = self.run(self.orders.clone())?;
        Ok(())
    }

    /// Only the last note outlives a pass, so the first orders are also run one by one to show which match.
    fn output(&self) -> Result<Json> {
        let note = |order: &Value| Ok(self.run(vec![order.clone()].into())?.remove("note").unwrap_or(false.into()));
        let orders = self.orders.as_array().context("the orders are not an array")?;
        let alone = orders.iter().take(1000).map(note).collect::<Result<Value>>()?;
        Ok(json!({"current": self.result.get("current"), "note": self.result.get("note"), "alone": alone}))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_gold_orders_are_noted() {
        let order = |id, amount, tier| json!({"id": id, "amount": amount, "customer": {"tier": tier}});
        let orders =
            json!([order(1, 601, "gold"), order(2, 600, "gold"), order(3, 900, "gold"), order(4, 900, "free")]);
        let expected = json!({
            "current": orders[3],
            "note": "Order 3 is worth 900",
            "alone": ["Order 1 is worth 601", false, "Order 3 is worth 900", false],
        });
        assert_eq!(WORKLOAD.output_for(&orders), expected);
    }

    #[test]
    fn sixteen_percent_of_the_input_matches() {
        let matches = |order: &&Json| order["amount"].as_u64() > Some(600) && order["customer"]["tier"] == "gold";
        let count = input(Scale::STANDARD).data.as_array().unwrap().iter().filter(matches).count();
        assert!((15_500..16_500).contains(&count), "{count} of 100,000 match");
    }
}
