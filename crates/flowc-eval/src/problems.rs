//! Decides whether an evaluation has passed, and says in words what is wrong with it.
//!
//! Rows that fail are an ordinary finding, and only lower the means. But if rows were not run or not scored, the means
//! are not those of the data, so such an evaluation never passes, however high they are.

use std::str::FromStr;

use crate::report::{Report, Run, Variant};
use crate::scores::MATCH;
use crate::statistics::is_below;
use crate::text::{counted, decimal};

/// The lowest mean that passes, parsed from `MEAN` or `SCORE=MEAN`.
#[derive(Clone, Debug)]
pub struct Minimum {
    /// The score that it applies to. Without one, it applies to each score that has no minimum of its own.
    pub score: Option<String>,
    /// The lowest mean.
    pub mean: f64,
}

/// The text is not a minimum.
#[derive(Debug, thiserror::Error)]
#[error("expected a number such as 0.9, or a score and a number such as match=0.9")]
pub struct InvalidMinimum;

impl FromStr for Minimum {
    type Err = InvalidMinimum;

    fn from_str(text: &str) -> Result<Minimum, InvalidMinimum> {
        let (score, mean) = text.rsplit_once('=').map_or((None, text), |(score, mean)| (Some(score.to_owned()), mean));
        let mean = mean.trim().parse().ok().filter(|mean: &f64| mean.is_finite() && score.as_deref() != Some(""));
        Ok(Minimum { score, mean: mean.ok_or(InvalidMinimum)? })
    }
}

/// Something that a reader of the means must know.
#[derive(Debug)]
pub struct Problem {
    /// What it means for the evaluation as a whole.
    pub severity: Severity,
    /// One or two sentences.
    pub message: String,
}

/// What a problem means for the evaluation, from the least serious to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// The evaluation can still pass.
    Note,
    /// It is not complete until a person answers.
    Waiting,
    /// It has failed.
    Failure,
}

impl Report {
    /// The problems of each variant, including the means that are below `minimums`.
    pub fn problems(&self, minimums: &[Minimum]) -> Vec<Problem> {
        let mut problems = Vec::new();
        for variant in &self.variants {
            let mut add = |severity, message| {
                problems.push(Problem { severity, message: format!("{}: {message}", variant.name) })
            };
            check_runs(variant, !minimums.is_empty(), &mut add);
            check_minimums(variant, minimums, &mut add);
            self.expect.iter().for_each(|column| check_fields(variant, column, &mut add));
            if let Some(count @ 1..) = variant.baseline.as_ref().map(|comparison| comparison.relabelled) {
                let rows = counted(count, "row");
                add(Severity::Note, format!("the comparison leaves out {rows} whose expected result has changed."));
            }
            match &variant.baseline {
                Some(comparison) if comparison.matched == 0 => {
                    add(
                        Severity::Note,
                        "no row is in the baseline. Rows are paired by all of their columns, except the expected one."
                            .into(),
                    );
                }
                Some(comparison) if comparison.scores.is_empty() => {
                    add(Severity::Note, "the baseline has none of its scores.".into());
                }
                _ => {}
            }
        }
        problems
    }
}

fn check_runs(variant: &Variant, has_minimum: bool, add: &mut impl FnMut(Severity, String)) {
    let share = |count: usize| format!("{count} of {}", counted(variant.runs, "run"));
    let first = |message: fn(&Run) -> Option<&str>| {
        variant.results.iter().find_map(|row| Some((row.line, row.runs.iter().find_map(message)?)))
    };
    if let Some((line, error)) = first(|run| run.error.as_deref()) {
        let severity = if variant.failed == variant.runs { Severity::Failure } else { Severity::Note };
        add(severity, format!("{} failed and scored 0. The first is on line {line}: {error}", share(variant.failed)));
    }
    if let Some((line, error)) = first(|run| run.scorer_error.as_deref()) {
        let runs = share(variant.scorer_errors);
        add(Severity::Failure, format!("{runs} could not be scored, and got 0. On line {line}, the scorer {error}"));
    }
    for (name, score) in variant.scores.iter().filter(|(_, score)| score.missing > 0) {
        add(Severity::Note, format!("the scorer returned no `{name}` for {}, which got 0.", share(score.missing)));
    }
    if variant.waiting > 0 {
        let severity = if has_minimum { Severity::Failure } else { Severity::Waiting };
        add(severity, format!("{} stopped to wait for a person, and scored 0.", share(variant.waiting)));
    }
    for (count, verb) in [(variant.not_run, "run"), (variant.not_scored, "scored")] {
        if count > 0 {
            add(
                Severity::Failure,
                format!("the means leave out {}, which had not been {verb} when the evaluation stopped.", share(count)),
            );
        }
    }
}

/// If nothing has matched, the cause may be that the results are objects and the column is not named after their field.
fn check_fields(variant: &Variant, column: &str, add: &mut impl FnMut(Severity, String)) {
    let first = variant.results.iter().flat_map(|row| &row.runs).find_map(|run| run.result.as_ref());
    let Some(fields) = first.and_then(|result| result.value().into_object()) else { return };
    let names = Vec::from_iter(fields.iter().map(|(name, _)| name));
    let has_matched = variant.scores.get(MATCH).is_some_and(|score| score.mean != Some(0.0));
    if !has_matched && !names.iter().any(|name| name.eq_ignore_ascii_case(column)) {
        let names = names.join(", ");
        let advice = "To compare one field, give the column its name.";
        add(
            Severity::Note,
            format!("nothing matched, and the results have no field `{column}`, only: {names}. {advice}"),
        );
    }
}

fn check_minimums(variant: &Variant, minimums: &[Minimum], add: &mut impl FnMut(Severity, String)) {
    let minimum_for = |name: Option<&str>| minimums.iter().rfind(|minimum| minimum.score.as_deref() == name);
    for (name, score) in &variant.scores {
        let Some((minimum, mean)) = minimum_for(Some(name)).or(minimum_for(None)).zip(score.mean) else { continue };
        if is_below(mean, minimum.mean) {
            // A mean that was rounded up to the minimum would make the message look wrong.
            let shown = if decimal(mean) == decimal(minimum.mean) { mean.to_string() } else { decimal(mean) };
            add(Severity::Failure, format!("the mean of `{name}` is {shown}, below the minimum of {}.", minimum.mean));
        }
    }
    for name in minimums.iter().filter_map(|minimum| minimum.score.as_ref()) {
        if !variant.scores.contains_key(name) {
            let names = Vec::from_iter(variant.scores.keys().map(String::as_str)).join(", ");
            add(Severity::Failure, format!("there is a minimum for `{name}`, but the scores are: {names}."));
        }
    }
}
