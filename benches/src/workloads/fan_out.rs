//! The `fan-out` workload: many branches that each inherit a large dictionary and write to it.

use anyhow::{Context, Result};
use flowc_vm::{Object, Value};
use serde_json::{Value as Json, json};

use super::{Input, Method, Prepared, Scale, Size, Workload};
use crate::flow::Flow;
use crate::rust_baseline;

pub const WORKLOAD: Workload = Workload {
    name: "fan-out",
    unit: "branch",
    sizes: &[Size { has_target: true, ..Size::of("keys in the parent", input) }, Size::of("branches", wider)],
    method: Method::Passes { prepare, rust_baseline: Some(rust_baseline::fan_out) },
};

const BRANCHES: usize = 1000;
const BRANCH_LINE: &str = "      - {flowName: FanOut-Branch, useParentDictionary: true}";

/// The parent grows with `scale`, since a branch's cost should not. It is 100 bytes of JSON for each key.
fn input(scale: Scale) -> Input {
    let mut parent = json!({"visits": 10, "status": "new", "settings": {"retries": 3, "timeout": 30}});
    for index in 3..scale.of(10_000) {
        parent[format!("document{index}")] = format!("{index:.<82}").into();
    }
    Input { data: json!({"parent": parent, "branches": BRANCHES}), units: BRANCHES }
}

fn wider(scale: Scale) -> Input {
    let mut data = input(Scale::STANDARD).data;
    data["branches"] = scale.of(BRANCHES).into();
    Input { data, units: scale.of(BRANCHES) }
}

struct FanOut {
    flow: Flow,
    parent: Object,
    /// What [`read`] gives for all branches together, and for the parent after them.
    totals: (i64, i64),
}

fn prepare(input: Value) -> Result<Box<dyn Prepared>> {
    let parent = input.get("parent").and_then(Value::as_object).context("the input has no parent")?.clone();
    let branches = input.get("branches").and_then(Value::as_i64).context("the input has no count of branches")?;
    let lines = vec![BRANCH_LINE; branches.try_into()?].join("\n");
    let text = include_str!("../../flows/fan-out.flow.yaml").replace(BRANCH_LINE, &lines);
    Ok(Box::new(FanOut { flow: Flow::compile("fan-out.flow.yaml", &text)?, parent, totals: (0, 0) }))
}

/// Adds up the three keys that a branch writes and two that it does not.
fn read(dictionary: &Object) -> Option<i64> {
    let length = |key| Some(dictionary.get(key)?.as_str()?.len() as i64);
    let settings = dictionary.get("settings")?;
    let numbers = dictionary.get("visits")?.as_i64()? + settings.get("retries")?.as_i64()?;
    Some(numbers + settings.get("timeout")?.as_i64()? + length("status")? + length("document7")?)
}

impl Prepared for FanOut {
    fn pass(&mut self) -> Result<()> {
        let dictionary = self.flow.run(self.parent.clone())?;
        let results = dictionary.get("results").and_then(Value::as_array).context("the flow left no results")?;
        let total: Option<i64> = results.iter().map(|result| read(result.get("inheritDictionary")?.as_object()?)).sum();
        self.totals = total.zip(read(&dictionary)).context("a dictionary has lost a key")?;
        Ok(())
    }

    fn output(&self) -> Result<Json> {
        Ok(json!({"branches": self.totals.0, "parent": self.totals.1}))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_branch_sees_only_its_own_writes() {
        let input = input(Scale::STANDARD).data;
        assert_eq!(input["parent"].as_object().unwrap().len(), 10_000);
        assert!((990_000..1_010_000).contains(&input["parent"].to_string().len()));

        let unwritten = 30 + 82;
        let (branch, parent) = (11 + "reviewed".len() + 5 + unwritten, 10 + "new".len() + 3 + unwritten);
        let input = json!({"parent": input["parent"], "branches": 3});
        assert_eq!(WORKLOAD.output_for(&input), json!({"branches": 3 * branch, "parent": parent}));
    }
}
