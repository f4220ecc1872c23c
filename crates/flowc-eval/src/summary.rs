//! Turns the runs of a variant into means and intervals.
//!
//! `counted_score` decides what goes into a mean: whatever went wrong counts as 0, and only what the
//! evaluation never got to is left out. A row's repeats are averaged first, so each row is one sample however often it
//! ran.

use flowc_vm::{Object, Value};

use crate::report::{Latency, Row, RowScores, Run, Score, ScoreKind, Status, Usage, Variant};
use crate::scores::{MATCH, number};
use crate::statistics::{mean, percentile, t_interval, wilson_interval};

/// The runs of one variant, as they are collected.
pub struct VariantRuns {
    pub model: Option<String>,
    /// For each row, one run for each repeat.
    pub runs: Vec<Vec<Run>>,
    pub usage: Usage,
    pub scorer_usage: Usage,
}

/// The scores of an evaluation.
pub struct ScoreNames {
    pub has_match: bool,
    /// There is at least one if there is a scorer.
    pub of_scorer: Vec<String>,
}

impl ScoreNames {
    fn all(&self) -> impl Iterator<Item = &str> {
        self.has_match.then_some(MATCH).into_iter().chain(self.of_scorer.iter().map(String::as_str))
    }

    fn is_judged(&self, run: &Run) -> bool {
        run.scores.len() > usize::from(self.has_match)
    }

    fn awaits_scorer(&self, run: &Run) -> bool {
        run.status == Status::Done && !self.of_scorer.is_empty() && !self.is_judged(run) && run.scorer_error.is_none()
    }

    /// If the scorer has stopped early, leaves out the failed runs after the last that it has scored. The successes
    /// among those are left out too, so counting the failures alone would pull the means towards 0.
    pub fn mark_unscored_part(&self, variant: &mut VariantRuns, repeat: usize) {
        let runs = variant.runs.iter_mut().rev().map(|runs| &mut runs[repeat]);
        let unscored = Vec::from_iter(runs.take_while(|run| !self.is_judged(run) && run.scorer_error.is_none()));
        if unscored.iter().any(|run| self.awaits_scorer(run)) {
            unscored.into_iter().for_each(|run| run.is_beyond_scorer = true);
        }
    }

    /// What a run adds to the mean of a score. `None` leaves it out.
    fn counted_score(&self, run: &Run, name: &str) -> Option<f64> {
        let is_match = self.has_match && name == MATCH;
        let is_pending = run.status == Status::NotRun || self.awaits_scorer(run) || (run.is_beyond_scorer && !is_match);
        run.scores.get(name).and_then(number).or((!is_pending).then_some(0.0))
    }

    /// Each score's mean over these runs.
    pub fn means(&self, runs: &[Run]) -> Object {
        let mean = |name| Some((name, Value::from_f64(self.mean_of(runs.iter(), name)?)?));
        self.all().filter_map(mean).collect()
    }

    fn mean_of<'a>(&self, runs: impl Iterator<Item = &'a Run>, name: &str) -> Option<f64> {
        mean(&Vec::from_iter(runs.filter_map(|run| self.counted_score(run, name))))
    }
}

impl VariantRuns {
    pub fn new(model: Option<String>, rows: usize, repeat: usize) -> VariantRuns {
        let runs = vec![vec![Run::default(); repeat]; rows];
        VariantRuns { model, runs, usage: Usage::default(), scorer_usage: Usage::default() }
    }

    pub fn summarize(self, entry: &str, rows: &[Row], names: &ScoreNames) -> Variant {
        let row_scores = |(row, runs): (&Row, Vec<Run>)| RowScores { line: row.line, scores: names.means(&runs), runs };
        let results = Vec::from_iter(rows.iter().zip(self.runs).map(row_scores));
        let runs = || results.iter().flat_map(|row| &row.runs);
        let with_status = |status| runs().filter(move |run| run.status == status);
        let mut times = Vec::from_iter(with_status(Status::Done).filter_map(|run| run.ms));
        times.sort_unstable();
        Variant {
            name: self.model.clone().unwrap_or_else(|| entry.to_owned()),
            model: self.model,
            rows: rows.len(),
            runs: runs().count(),
            failed: with_status(Status::Failed).count(),
            waiting: with_status(Status::Waiting).count(),
            not_run: with_status(Status::NotRun).count(),
            not_scored: runs().filter(|run| names.awaits_scorer(run)).count(),
            scorer_errors: runs().filter(|run| run.scorer_error.is_some()).count(),
            scores: names.all().map(|name| (name.to_owned(), summarize_score(&results, names, name))).collect(),
            latency_ms: percentile(&times, 50).zip(percentile(&times, 95)).map(|(p50, p95)| Latency { p50, p95 }),
            usage: self.usage,
            scorer_usage: self.scorer_usage,
            baseline: None,
            results,
        }
    }
}

fn summarize_score(results: &[RowScores], names: &ScoreNames, name: &str) -> Score {
    let runs = || results.iter().flat_map(|row| &row.runs);
    let samples = Vec::from_iter(results.iter().filter_map(|row| row.score(name)));
    let (kind, interval) = match runs().filter_map(|run| run.scores.get(name)).all(|score| score.as_bool().is_some()) {
        true => (ScoreKind::Boolean, wilson_interval(&samples)),
        false => (ScoreKind::Number, t_interval(&samples)),
    };
    let (low, high) = interval.unzip();
    let repeats = 0..results.first().map_or(0, |row| row.runs.len());
    let repeats = repeats.map(|repeat| names.mean_of(results.iter().map(|row| &row.runs[repeat]), name)).collect();
    let missing = runs().filter(|run| names.is_judged(run) && run.scores.get(name).is_none()).count();
    Score { mean: mean(&samples), low, high, kind, repeats, missing }
}
