//! Compares a report with an earlier one.
//!
//! Rows are paired by their keys, which depend only on their content, so rows may be reordered, added or removed in
//! between. The comparison uses only the pairs. Its interval is that of the mean of their differences, which is far
//! narrower than the intervals of the two means, because a row that is hard is hard for both.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;

use flowc_vm::Object;
use serde::Serialize;

use crate::excerpt::as_text;
use crate::report::{Report, Row, RowScores, ScoreKind, Variant};
use crate::statistics::{bonett_price_interval, is_below, mean, t_interval};
use crate::text::counted;

/// Gives each row of a data set its key.
#[derive(Default)]
pub struct RowKeys {
    /// How many rows had each hash.
    seen: HashMap<u64, u32>,
}

impl RowKeys {
    /// Hashes the fields that have a value. Equal rows are numbered from the second on.
    pub fn next(&mut self, fields: &Object) -> String {
        let hash = flowc_table::hash_fields(fields.iter().filter(|(_, value)| !value.is_null()));
        match *self.seen.entry(hash).and_modify(|count| *count += 1).or_insert(1) {
            1 => format!("{hash:016x}"),
            count => format!("{hash:016x}-{count}"),
        }
    }
}

/// An earlier report.
pub struct Baseline {
    report: Report,
    /// The position of each row, by its key.
    positions: HashMap<String, usize>,
}

/// A file is not a report.
#[derive(Debug, thiserror::Error)]
#[error("this is not a report of `flowc eval --format json`: {0}")]
pub struct InvalidBaseline(String);

/// How a variant differs from one of the baseline's.
#[derive(Debug, Serialize)]
pub struct Comparison {
    /// The name of the baseline's variant.
    pub name: String,
    /// The number of rows that both have.
    pub matched: usize,
    /// The number of rows that the baseline does not have.
    pub added: usize,
    /// The number of rows that only the baseline has.
    pub removed: usize,
    /// The number of rows that both have, but with different expected results. They are not compared.
    pub relabelled: usize,
    /// The change in each score that both have.
    pub scores: BTreeMap<String, Change>,
    /// Each score of each row that is lower than it was, in the order of the rows.
    pub worse: Vec<Regression>,
}

impl Comparison {
    /// Says what was compared, for a heading.
    pub(crate) fn describe(&self, variant: &str) -> String {
        let others = match (self.added, self.removed) {
            (0, 0) => String::new(),
            (added, removed) => format!(" ({added} added and {removed} removed since)"),
        };
        format!("{variant} against the baseline {}, on {}{others}", self.name, counted(self.matched, "row"))
    }
}

/// The change in one score, over the rows that have it in both reports.
#[derive(Debug, Serialize)]
pub struct Change {
    /// The mean in the baseline.
    pub before: f64,
    /// The mean now.
    pub after: f64,
    /// The mean of the differences.
    pub change: f64,
    /// The lower end of that mean's 95% confidence interval.
    pub low: Option<f64>,
    /// The upper end of that interval.
    pub high: Option<f64>,
    /// The number of rows whose score rose.
    pub better: usize,
    /// The number of rows whose score fell.
    pub worse: usize,
}

/// One score of one row has fallen.
#[derive(Debug, Serialize)]
pub struct Regression {
    /// The row's position in [`Report::rows`].
    pub row: usize,
    /// Where the row is in its file.
    pub line: u64,
    /// The score's name.
    pub score: String,
    /// The score in the baseline.
    pub before: f64,
    /// The score now.
    pub after: f64,
}

impl Baseline {
    /// Reads what [`Report::write_json`] wrote.
    pub fn read(input: impl Read) -> Result<Baseline, InvalidBaseline> {
        let report: Report = serde_json::from_reader(input).map_err(|error| InvalidBaseline(error.to_string()))?;
        if report.variants.is_empty()
            || report.variants.iter().any(|variant| variant.results.len() != report.rows.len())
        {
            return Err(InvalidBaseline("it lacks the results of some rows".to_owned()));
        }
        let positions = report.rows.iter().enumerate().map(|(position, row)| (row.key.clone(), position)).collect();
        Ok(Baseline { report, positions })
    }

    /// Fills in the `baseline` of each of the report's variants.
    pub fn compare(&self, report: &mut Report) {
        let mut positions = Vec::from_iter(report.rows.iter().map(|row| self.positions.get(&row.key).copied()));
        // A score that fell because its expected result was corrected says nothing about the flow.
        let expected = |row: &Row| row.expected.as_ref().map(|expected| as_text(&expected.value()).trim().to_owned());
        let mut relabelled = 0;
        if report.expect.is_some() && self.report.expect.is_some() {
            for (row, position) in report.rows.iter().zip(&mut positions) {
                let differs = |earlier: &mut usize| expected(&self.report.rows[*earlier]) != expected(row);
                relabelled += usize::from(position.take_if(differs).is_some());
            }
        }
        for variant in &mut report.variants {
            variant.baseline = Some(compare(self.variant_for(variant), variant, &positions, relabelled));
        }
    }

    /// The variant to compare with: the one with the same model, or else the first.
    pub(crate) fn variant_for(&self, variant: &Variant) -> &Variant {
        let variants = &self.report.variants;
        variants.iter().find(|earlier| earlier.model == variant.model).unwrap_or(&variants[0])
    }

    /// What one of the baseline's variants made of the row with this key.
    pub(crate) fn result<'a>(&self, variant: &'a Variant, key: &str) -> Option<&'a RowScores> {
        variant.results.get(*self.positions.get(key)?)
    }
}

/// `positions` says where each row is in the baseline.
fn compare(earlier: &Variant, variant: &Variant, positions: &[Option<usize>], relabelled: usize) -> Comparison {
    let (mut scores, mut worse) = (BTreeMap::new(), Vec::new());
    for (name, score) in &variant.scores {
        let (mut befores, mut afters, mut better, worse_so_far) = (Vec::new(), Vec::new(), 0, worse.len());
        for (row, (result, position)) in variant.results.iter().zip(positions).enumerate() {
            let before = position.and_then(|position| earlier.results[position].score(name));
            let Some((before, after)) = before.zip(result.score(name)) else { continue };
            befores.push(before);
            afters.push(after);
            better += usize::from(is_below(before, after));
            if is_below(after, before) {
                worse.push(Regression { row, line: result.line, score: name.clone(), before, after });
            }
        }
        let Some((before, after)) = mean(&befores).zip(mean(&afters)) else { continue };
        let differences = Vec::from_iter(afters.iter().zip(&befores).map(|(after, before)| after - before));
        let are_booleans =
            [Some(score), earlier.scores.get(name)].iter().flatten().all(|score| score.kind == ScoreKind::Boolean);
        let interval = if are_booleans { bonett_price_interval(&differences) } else { t_interval(&differences) };
        let ((low, high), worse) = (interval.unzip(), worse.len() - worse_so_far);
        scores.insert(name.clone(), Change { before, after, change: after - before, low, high, better, worse });
    }
    worse.sort_by_key(|regression| regression.row);
    let matched = positions.iter().flatten().count();
    let (added, removed) =
        (positions.len() - matched - relabelled, earlier.results.len().saturating_sub(matched + relabelled));
    Comparison { name: earlier.name.clone(), matched, added, removed, relabelled, scores, worse }
}

#[cfg(test)]
mod tests {
    use flowc_vm::Value;

    use super::*;

    #[test]
    fn a_key_depends_only_on_the_content_and_tells_equal_rows_apart() {
        let key = |keys: &mut RowKeys, row: &str| keys.next(&Value::from_json(row).unwrap().into_object().unwrap());
        let keys = &mut RowKeys::default();
        let first = key(keys, r#"{"a": "1", "b": "2"}"#);
        // Stored reports depend on this value.
        assert_eq!(first, "dd518e79e4ea51b1");
        assert_eq!(key(keys, r#"{"b": "2", "c": null, "a": "1"}"#), format!("{first}-2"));
        assert!(!key(keys, r#"{"a": "2", "b": "1"}"#).starts_with(&first));
    }
}
