//! The `expressions` workload: comprehensions, arithmetic, text methods and f-strings over the lines of an invoice.

use anyhow::Result;
use flowc_vm::Value;
use serde_json::{Value as Json, json};

use super::{Input, Method, Prepared, Scale, Size, Workload, each_input};
use crate::flow::Flow;
use crate::random::Random;

pub const WORKLOAD: Workload = Workload {
    name: "expressions",
    unit: "run",
    sizes: &[Size::of("runs", input)],
    method: Method::Passes { prepare, rust_baseline: None },
};

fn input(scale: Scale) -> Input {
    let (mut random, units) = (Random::new(), scale.of(200));
    Input { data: (0..units).map(|_| invoice(&mut random)).collect(), units }
}

fn invoice(random: &mut Random) -> Json {
    let line = |index| {
        let sku = if index == 0 { "desk" } else { random.pick(&["desk", "lamp", "gift", "cable"]) };
        let name = random.pick(&["Oak desk", "Reading lamp", "Gift card", "Braided cable, 2 m", "Monitor arm"]);
        // Every invoice has a line in bulk, since Lua cannot write an empty array as JSON.
        let count = if index == 0 { 5 } else { 1 + random.below(6) };
        json!({"sku": format!("{sku}-{}", random.below(500)), "name": name, "cents": 99 + random.below(9900), "count": count})
    };
    let lines: Vec<_> = (0..8).map(line).collect();
    let tags: Vec<_> = (0..4).map(|_| random.pick(&["rush", " new customer", "export ", " paid by card"])).collect();
    let name = random.pick(&["Ann Li", "Bartholomew Okafor", "Chloé Müller"]);
    let email = format!("billing@{}", random.pick(&["Example.com", "shop.example.org", "staging.test"]));
    json!({"customer": {"name": name, "email": email}, "lines": lines, "tags": tags.join(",")})
}

fn prepare(input: Value) -> Result<Box<dyn Prepared>> {
    let flow = Flow::compile("expressions.flow.yaml", include_str!("../../flows/expressions.flow.yaml"))?;
    each_input::prepare(flow, &input)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_invoice_is_worked_out() {
        let lines = json!([
            {"sku": "desk-1", "name": "Desk", "cents": 9000, "count": 10},
            {"sku": "gift-2", "name": "Card", "cents": 2001, "count": 5},
        ]);
        let invoice = json!({"customer": {"name": "Ann", "email": "a@B.test"}, "lines": lines, "tags": "z, by card "});
        let expected = json!({
            "total": 101_155, "largest": 90_000, "bulk": ["DESK-1"], "counts": {"desk-1": 10, "gift-2": 5},
            "tags": ["by-card", "z"], "review": true,
            "subject": "Invoice for Ann (b.test): 1011.55 EUR", "text": "10 x Desk: 900.00; 5 x Card: 100.05",
        });
        assert_eq!(WORKLOAD.output_for(&json!([invoice])), json!([expected]));
    }
}
