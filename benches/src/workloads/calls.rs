//! The `calls` workload: `runFlow` with parameters, recursing over a tree.

use anyhow::Result;
use flowc_vm::Value;
use serde_json::{Value as Json, json};

use super::{Input, Method, Prepared, Scale, Size, Workload, each_input};
use crate::flow::Flow;
use crate::random::Random;

pub const WORKLOAD: Workload = Workload {
    name: "calls",
    unit: "call",
    sizes: &[Size::of("runs", input)],
    method: Method::Passes { prepare, rust_baseline: None },
};

const TEAMS: usize = 1000;

/// Each team costs two calls.
fn input(scale: Scale) -> Input {
    let (mut random, runs) = (Random::new(), scale.of(10));
    Input { data: (0..runs).map(|_| json!({"company": team(TEAMS, &mut random)})).collect(), units: runs * TEAMS * 2 }
}

/// An uneven tree of exactly `size` teams.
fn team(size: usize, random: &mut Random) -> Json {
    let (mut left, mut teams) = (size - 1, Vec::new());
    while left > 0 {
        let part = (1 + random.below(size.div_ceil(2))).min(left);
        teams.push(team(part, random));
        left -= part;
    }
    json!({"people": 1 + random.below(12), "teams": teams})
}

fn prepare(input: Value) -> Result<Box<dyn Prepared>> {
    each_input::prepare(Flow::compile("calls.flow.yaml", include_str!("../../flows/calls.flow.yaml"))?, &input)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_team_is_counted_at_its_depth() {
        let team = |people, teams: &[Json]| json!({"people": people, "teams": teams});
        let company = team(1, &[team(8, &[team(9, &[])]), team(2, &[])]);
        assert_eq!(WORKLOAD.output_for(&json!([{"company": company}])), json!([20 * 90 + 500 - 20]));
    }

    #[test]
    fn the_input_has_the_calls_that_it_claims() {
        let Input { data, units } = input(Scale::STANDARD);
        assert_eq!(data.to_string().matches("people").count() * 2, units);
    }
}
