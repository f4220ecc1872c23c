//! The result of one case: each difference from what it expected, and the expectations that would have passed.

use std::error::Error;
use std::fmt;

use flowc_runtime::with_file_digests;
use flowc_runtime::yaml::Yaml;
use flowc_vm::{Object, Value};
use similar::TextDiff;

use super::case::Turn;
use super::compare::{Comparison, EXPECTATIONS};

/// Whether a case passed. It displays as what went wrong.
pub struct Verdict {
    pub(super) case: usize,
    messages: Vec<String>,
    /// Whether something is wrong that new expectations would only hide.
    pub(super) has_error: bool,
    /// For each turn that differed, the `expect` that it would have passed.
    pub(super) revisions: Vec<(Option<usize>, Object)>,
}

impl Verdict {
    pub(super) fn new(case: usize) -> Self {
        Self { case, messages: Vec::new(), has_error: false, revisions: Vec::new() }
    }

    /// Whether all went as expected.
    pub fn passed(&self) -> bool {
        self.messages.is_empty()
    }

    /// Whether the case failed, and [`TestFile::update`](crate::TestFile::update) would make it pass.
    pub fn can_be_updated(&self) -> bool {
        !self.has_error && !self.revisions.is_empty()
    }

    pub(super) fn add_error(&mut self, error: &dyn Error) {
        self.has_error = true;
        self.messages.push(error.to_string());
    }

    /// Compares a turn's expectations with the actual `results` of the same names. Returns the keys that need new values.
    pub(super) fn check(&mut self, turn: &Turn, results: &Object, comparison: Comparison) -> Vec<&'static str> {
        let mut differing = Vec::new();
        let Some(expect) = &turn.expect else { return differing };
        let mut revised = expect.clone();
        if expect.is_empty() {
            differing.push("expect");
            self.messages.push(format!("{}`expect` is blank; `flowc test --update` fills it in", turn.label()));
        }
        for &(name, shape) in EXPECTATIONS {
            let actual = results.get(name).unwrap_or(&Value::NULL);
            match expect.get(name) {
                Some(expected) if !comparison.matches(expected, actual, shape) => {
                    let matching = comparison.revise(expected, actual, shape);
                    let difference = difference(name, expected, &matching);
                    self.messages
                        .push(format!("{}`{name}` differs (- expected, + actual)\n{difference}", turn.label()));
                    revised.insert(name, matching);
                    differing.push(name);
                }
                None if expect.is_empty() && is_worth_expecting(name, actual) => {
                    revised.insert(name, comparison.revise(&Value::NULL, actual, shape));
                }
                _ => {}
            }
        }
        if !differing.is_empty() {
            self.revisions.push((turn.index, revised));
        }
        differing
    }
}

impl Turn {
    /// What to put before a message about this turn.
    pub(super) fn label(&self) -> String {
        self.index.map(|index| format!("turn {}: ", index + 1)).unwrap_or_default()
    }
}

fn is_worth_expecting(name: &str, actual: &Value) -> bool {
    let is_empty = actual.is_null()
        || actual.as_array().is_some_and(<[Value]>::is_empty)
        || actual.as_object().is_some_and(Object::is_empty);
    !is_empty && !matches!(name, "requests" | "nodes" | "usage" | "rendered" | "renderedError")
}

fn difference(name: &str, expected: &Value, actual: &Value) -> String {
    let write = |value: &Value| format!("{name}:{}\n", Yaml::PLAIN.after_key(&with_file_digests(value, |_, _| {}), 0));
    let [expected, actual] = [expected, actual].map(write);
    let difference = TextDiff::from_lines(&expected, &actual).unified_diff().to_string();
    let lines = difference.lines().skip(1).map(|line| if line.starts_with("@@") { " …" } else { line });
    lines.collect::<Vec<_>>().join("\n")
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.messages.iter().try_for_each(|message| writeln!(formatter, "{}", message.trim_end()))
    }
}
