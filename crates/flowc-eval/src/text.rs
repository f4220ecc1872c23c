//! A report as tables for a terminal, and the way in which numbers are written there and on the page.
//!
//! The text contains parts of users' data, so whoever prints it must escape control characters.

use crate::excerpt::{Excerpt, as_text};
use crate::report::{Latency, Report, Run, Score, Status, Variant};

/// The terminal lists this many rows that got worse. The JSON and the page have all of them.
const MAX_LISTED: usize = 20;
/// The characters that are shown of an input or an answer.
const MAX_CELL_WIDTH: usize = 40;
/// Stands for a number that does not exist.
pub(crate) const NO_NUMBER: &str = "-";

impl Report {
    /// The table of means, and then each variant's comparison with the baseline.
    pub fn to_text(&self) -> String {
        let comparisons = self.variants.iter().map(|variant| self.comparison(variant));
        [self.means()].into_iter().chain(comparisons).collect()
    }

    fn means(&self) -> String {
        let headings =
            ["VARIANT", "SCORE", "MEAN", "95% INTERVAL", "REPEATS", "ROWS", "FAILED", "TOKENS", "LATENCY P50/P95"];
        let mut lines = vec![headings.map(str::to_owned).to_vec()];
        for variant in &self.variants {
            for (index, (name, score)) in variant.scores.iter().enumerate() {
                let variant_name = if index == 0 { variant.name.clone() } else { String::new() };
                let mean = score.mean.map_or(NO_NUMBER.into(), decimal);
                let mut line =
                    vec![variant_name, name.clone(), mean, range(score.low.zip(score.high), decimal), spread(score)];
                if index == 0 {
                    let tokens = variant.usage.total.sum();
                    line.extend([
                        variant.rows.to_string(),
                        failures(variant),
                        tokens.to_string(),
                        latency(variant.latency_ms),
                    ]);
                }
                lines.push(line);
            }
        }
        if self.repeat == 1 {
            lines.iter_mut().for_each(|line| drop(line.remove(4)));
        }
        match self.scorer_tokens() {
            0 => table(&lines),
            tokens => format!("{}\nThe scorer used another {tokens} tokens.\n", table(&lines)),
        }
    }

    pub(crate) fn scorer_tokens(&self) -> u64 {
        self.variants.iter().map(|variant| variant.scorer_usage.total.sum()).fold(0, u64::saturating_add)
    }

    fn comparison(&self, variant: &Variant) -> String {
        let Some(comparison) = variant.baseline.as_ref().filter(|comparison| !comparison.scores.is_empty()) else {
            return String::new();
        };
        let mut lines =
            vec![["SCORE", "BEFORE", "AFTER", "CHANGE", "95% INTERVAL", "BETTER", "WORSE"].map(str::to_owned).to_vec()];
        lines.extend(comparison.scores.iter().map(|(name, change)| {
            let numbers = [decimal(change.before), decimal(change.after), signed(change.change)];
            let rest =
                [range(change.low.zip(change.high), signed), change.better.to_string(), change.worse.to_string()];
            [name.clone()].into_iter().chain(numbers).chain(rest).collect()
        }));
        let text = format!("\n{}:\n{}", comparison.describe(&variant.name), table(&lines));
        if comparison.worse.is_empty() {
            return text + "\nNo row got worse.\n";
        }
        let mut lines = vec![["LINE", "SCORE", "BEFORE", "AFTER", "INPUT", "RESULT"].map(str::to_owned).to_vec()];
        lines.extend(comparison.worse.iter().take(MAX_LISTED).map(|worse| {
            let (input, runs) = (&self.rows[worse.row].input, &variant.results[worse.row].runs);
            let score = |run: &&Run| run.scores.get(&worse.score).and_then(crate::scores::number).unwrap_or(0.0);
            let ran = runs.iter().filter(|run| run.status != Status::NotRun);
            let answer = ran.min_by(|one, other| score(one).total_cmp(&score(other))).map(answer).unwrap_or_default();
            let scores = [worse.line.to_string(), worse.score.clone(), decimal(worse.before), decimal(worse.after)];
            scores.into_iter().chain([one_line(&values(input)), one_line(&answer)]).collect()
        }));
        let rest = match comparison.worse.len().saturating_sub(MAX_LISTED) {
            0 => String::new(),
            count => format!("… and {count} more, which --format json and --report list.\n"),
        };
        format!("{text}\nRows that got worse:\n{}{rest}", table(&lines))
    }
}

fn answer(run: &Run) -> String {
    match (&run.error, &run.result) {
        (Some(error), _) => error.to_string(),
        (None, Some(result)) => values(result),
        (None, None) if run.status == Status::Waiting => "(waiting)".to_owned(),
        (None, None) => "null".to_owned(),
    }
}

/// An object's values without their names, for which a line has no room.
fn values(excerpt: &Excerpt) -> String {
    let value = excerpt.value();
    match value.as_object() {
        Some(fields) => Vec::from_iter(fields.iter().map(|(_, value)| as_text(value))).join(", "),
        None => as_text(&value),
    }
}

fn one_line(text: &str) -> String {
    let line = Vec::from_iter(text.split_whitespace()).join(" ");
    match line.chars().count() > MAX_CELL_WIDTH {
        true => line.chars().take(MAX_CELL_WIDTH - 1).chain(['…']).collect(),
        false => line,
    }
}

/// Aligns cells in columns. The first line is the longest.
fn table(lines: &[Vec<String>]) -> String {
    let width =
        |column: usize| lines.iter().filter_map(|line| Some(line.get(column)?.chars().count())).max().unwrap_or(0);
    let widths = Vec::from_iter((0..lines[0].len()).map(width));
    let align = |line: &Vec<String>| {
        let cells = line.iter().zip(&widths).map(|(cell, &width)| {
            format!("{}{}", cell.replace(['\n', '\t'], " "), " ".repeat(width + 2 - cell.chars().count()))
        });
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    lines.iter().map(align).collect()
}

/// Three decimals, or more digits if those would hide a small number such as a price.
pub(crate) fn decimal(number: f64) -> String {
    match number.abs() {
        size if size < 1e-12 => "0.000".to_owned(),
        size if size < 0.001 => format!("{number:.*}", (1.0 - size.log10().floor()) as usize),
        size if size < 1e15 => format!("{number:.3}"),
        _ => format!("{number:.3e}"),
    }
}

pub(crate) fn signed(number: f64) -> String {
    if number >= 1e-12 { format!("+{}", decimal(number)) } else { decimal(number) }
}

pub(crate) fn range(ends: Option<(f64, f64)>, write: fn(f64) -> String) -> String {
    ends.map_or(NO_NUMBER.into(), |(low, high)| format!("{} to {}", write(low), write(high)))
}

/// The lowest and the highest mean of a single repeat.
pub(crate) fn spread(score: &Score) -> String {
    let means = || score.repeats.iter().flatten().copied();
    range(means().reduce(f64::min).zip(means().reduce(f64::max)), decimal)
}

/// With repeats, the count is one of runs, so it could otherwise exceed the number of rows beside it.
pub(crate) fn failures(variant: &Variant) -> String {
    if variant.runs == variant.rows {
        variant.failed.to_string()
    } else {
        format!("{}/{}", variant.failed, variant.runs)
    }
}

pub(crate) fn latency(latency: Option<Latency>) -> String {
    latency.map_or(NO_NUMBER.into(), |Latency { p50, p95 }| format!("{}/{}", duration(p50), duration(p95)))
}

pub(crate) fn duration(ms: u64) -> String {
    if ms < 1000 { format!("{ms}ms") } else { format!("{:.1}s", ms as f64 / 1000.0) }
}

pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_their_significant_digits() {
        let written = [0.0, -1e-17, 2.0 / 3.0, 0.000_123, -0.000_02, 1234.5, 2e20].map(decimal);
        assert_eq!(written, ["0.000", "0.000", "0.667", "0.00012", "-0.000020", "1234.500", "2.000e20"]);
        assert_eq!([0.25, 0.0, -0.25].map(signed), ["+0.250", "0.000", "-0.250"]);
    }
}
