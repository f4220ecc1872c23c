//! Runs the sides of one workload in turn, and checks that they agree.

use std::collections::BTreeSet;
use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde_json::Value as Json;
use tempfile::NamedTempFile;

use crate::side::{FlowcCommand, Side};
use crate::workloads::{Input, Method, Scale, Workload};

/// How much larger a grown input is.
pub const GROWTH: usize = 10;

/// A side that has taken this long for each round that is asked for gets no more rounds.
const PATIENCE_PER_ROUND: Duration = Duration::from_millis(1500);

pub struct Plan {
    /// flowc is the first.
    pub sides: Vec<Side>,
    pub flowc: Option<FlowcCommand>,
    pub scale: Scale,
    pub rounds: u32,
    pub seconds: f64,
    /// Whether to grow every size, or only those with a target.
    pub growth: bool,
}

pub struct Row {
    pub workload: &'static Workload,
    /// Each side that took part, by name. flowc is the first.
    pub sides: Vec<(&'static str, Figures)>,
    /// flowc on each grown input, by what grew.
    pub grown: Vec<(&'static str, Figures)>,
}

/// The least time and the most memory of any round. Memory is in bytes.
#[derive(Clone, Copy, Default)]
pub struct Figures {
    pub seconds_per_pass: f64,
    pub units: f64,
    pub peak: Option<f64>,
    pub held: Option<f64>,
}

impl Figures {
    pub fn seconds_per_unit(&self) -> f64 {
        self.seconds_per_pass / self.units
    }
}

impl Row {
    pub fn flowc(&self) -> &Figures {
        &self.sides[0].1
    }

    pub fn side(&self, name: &str) -> Option<&Figures> {
        self.sides.iter().find(|side| side.0 == name).map(|side| &side.1)
    }
}

/// An input as a file, and the output that every side must give for it.
struct Task {
    file: NamedTempFile,
    units: usize,
    expected: Option<Json>,
}

impl Task {
    fn new(Input { data, units }: Input) -> Result<Task> {
        let file = NamedTempFile::new()?;
        fs::write(&file, if let Json::String(text) = data { text } else { data.to_string() })?;
        Ok(Task { file, units, expected: None })
    }
}

/// One side on one task.
struct Entrant<'a> {
    label: &'static str,
    side: &'a Side,
    task: usize,
    figures: Figures,
    spent: Duration,
}

pub fn compare(workload: &'static Workload, plan: &Plan) -> Result<Row> {
    let name = workload.name;
    eprintln!("measuring {name}");
    let figures = Figures { seconds_per_pass: f64::INFINITY, ..Figures::default() };
    let entrant = |label, side, task| Entrant { label, side, task, figures, spent: Duration::ZERO };
    let mut tasks = vec![Task::new(workload.input(plan.scale))?];
    let mut entrants: Vec<_> =
        plan.sides.iter().filter(|side| side.takes(workload)).map(|side| entrant(side.name, side, 0)).collect();
    let can_grow = !matches!(workload.method, Method::Cold);
    for size in workload.sizes.iter().filter(|size| can_grow && (plan.growth || size.has_target)) {
        entrants.push(entrant(size.of, &plan.sides[0], tasks.len()));
        tasks.push(Task::new((size.input)(plan.scale.times(GROWTH)))?);
    }

    // Each round visits every side, so that a slow spell of the machine does not fall on one of them.
    for _ in 0..plan.rounds {
        for entrant in entrants.iter_mut().filter(|entrant| entrant.spent < PATIENCE_PER_ROUND * plan.rounds) {
            let (start, side, task) = (Instant::now(), entrant.side, &mut tasks[entrant.task]);
            let measured = side.measure(workload, task.file.path(), plan.seconds, plan.flowc.as_ref());
            let measured = measured.with_context(|| format!("{} failed on {name}", side.name))?;
            entrant.spent += start.elapsed();
            let expected = task.expected.get_or_insert_with(|| measured.output.clone());
            if let Some(difference) = difference(expected, &measured.output) {
                bail!("flowc and {} disagree on {name}, at output{difference}", side.name);
            }
            let most =
                |bytes: Option<f64>, kibibytes: Option<f64>| Some((kibibytes? * 1024.0).max(bytes.unwrap_or(0.0)));
            entrant.figures = Figures {
                seconds_per_pass: entrant.figures.seconds_per_pass.min(measured.seconds_per_pass),
                units: task.units as f64,
                peak: most(entrant.figures.peak, measured.peak_kibibytes),
                held: most(entrant.figures.held, measured.held_kibibytes),
            };
        }
    }
    let (sides, grown): (Vec<_>, Vec<_>) = entrants.iter().partition(|entrant| entrant.task == 0);
    let named = |entrants: Vec<&Entrant>| entrants.iter().map(|entrant| (entrant.label, entrant.figures)).collect();
    Ok(Row { workload, sides: named(sides), grown: named(grown) })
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
