//! Runs the sides of one workload in turn, and checks that they agree.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};
use serde_json::Value as Json;

use crate::side::Side;
use crate::workloads::Workload;

pub struct Row {
    pub workload: &'static Workload,
    /// One for each side, in their order; none for a side that has no code for the workload.
    pub figures: Vec<Option<Figures>>,
}

/// The least time and the most memory of any round.
#[derive(Clone, Copy)]
pub struct Figures {
    pub seconds_per_unit: f64,
    pub peak_kibibytes: Option<u64>,
}

pub fn compare(workload: &'static Workload, sides: &[Side], scale: usize, rounds: u32, seconds: f64) -> Result<Row> {
    let name = workload.name;
    eprintln!("measuring {name}");
    let input = (workload.input)(scale);
    let text = input.data.to_string();
    let mut figures: Vec<Option<Figures>> = vec![None; sides.len()];
    let mut expected = None;
    // Each round visits every side, so that a slow spell of the machine does not fall on one of them.
    for _ in 0..rounds {
        for (side, figures) in sides.iter().zip(&mut figures) {
            let measured = side.measure(workload, &text, seconds);
            let Some(measured) = measured.with_context(|| format!("{} failed on {name}", side.name()))? else {
                continue;
            };
            let expected = expected.get_or_insert_with(|| measured.output.clone());
            if let Some(difference) = difference(expected, &measured.output) {
                bail!("{} and {} disagree on {name}, at output{difference}", sides[0].name(), side.name());
            }
            let seconds_per_unit = measured.seconds_per_pass / input.units as f64;
            let best = figures.get_or_insert(Figures { seconds_per_unit, peak_kibibytes: None });
            best.seconds_per_unit = best.seconds_per_unit.min(seconds_per_unit);
            best.peak_kibibytes = best.peak_kibibytes.max(measured.peak_kibibytes);
        }
    }
    Ok(Row { workload, figures })
}

/// The path to the first place where two outputs differ, and what each has there. Lua keeps no order of keys.
fn difference(left: &Json, right: &Json) -> Option<String> {
    match (left, right) {
        _ if left == right => None,
        (Json::Array(left), Json::Array(right)) if left.len() != right.len() => {
            Some(format!(": {} elements against {}", left.len(), right.len()))
        }
        (Json::Array(left), Json::Array(right)) => (left.iter().zip(right).enumerate())
            .find_map(|(index, (left, right))| Some(format!("[{index}]{}", difference(left, right)?))),
        (Json::Object(left), Json::Object(right)) => {
            let keys: BTreeSet<_> = left.keys().chain(right.keys()).collect();
            keys.into_iter().find_map(|key| match (left.get(key), right.get(key)) {
                (Some(left), Some(right)) => Some(format!(".{key}{}", difference(left, right)?)),
                _ => Some(format!(".{key}: only one has it")),
            })
        }
        _ => Some(format!(": {left} against {right}")),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::difference;

    #[test]
    fn a_disagreement_is_named_by_its_path() {
        let output = json!([{"a": 1}, {"a": 2, "b": [3]}]);
        let against = |other| difference(&output, &other);
        assert_eq!(against(json!([{"a": 1}, {"b": [3], "a": 2}])), None);
        assert_eq!(against(json!([{"a": 1}, {"a": 2, "b": ["3"]}])).unwrap(), r#"[1].b[0]: 3 against "3""#);
        assert_eq!(against(json!([{"a": 1, "c": null}, {}])).unwrap(), "[0].c: only one has it");
        assert_eq!(against(json!([{"a": 1}])).unwrap(), ": 2 elements against 1");
    }
}
