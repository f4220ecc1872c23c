//! The result of an evaluation, as plain data.
//!
//! These types are also the JSON of `flowc eval --format json`, field for field. A baseline is an earlier report that
//! is read back into them, so the table and the page show it just as they show a variant.
//!
//! A *variant* is one way to run the flow: with its own models, or with one that replaces them. Each variant has one
//! [`RowScores`] for each [`Row`], and that has one [`Run`] for each repeat.

use std::collections::BTreeMap;
use std::io::{self, Write};

use flowc_vm::Object;
use serde::{Deserialize, Serialize};

use crate::baseline::Comparison;
use crate::excerpt::Excerpt;
use crate::scores::number;

/// Everything that an evaluation has found.
#[derive(Debug, Deserialize, Serialize)]
pub struct Report {
    /// The entry that was evaluated.
    pub entry: String,
    /// The column of expected results.
    pub expect: Option<String>,
    /// The entry that scored the runs.
    pub scorer: Option<String>,
    /// How often each variant ran each row.
    pub repeat: usize,
    /// The variants, in the order in which they were given.
    pub variants: Vec<Variant>,
    /// The rows of the data.
    pub rows: Vec<Row>,
}

impl Report {
    /// Writes the report as one line of JSON.
    pub fn write_json(&self, mut output: impl Write) -> io::Result<()> {
        serde_json::to_writer(&mut output, self)?;
        output.write_all(b"\n")
    }
}

/// One row of the data.
#[derive(Debug, Deserialize, Serialize)]
pub struct Row {
    /// Identifies the row by its content, so that it can be found in another report wherever it has moved.
    pub key: String,
    /// Where the row is in its file.
    pub line: u64,
    /// Its fields, without the expected result.
    pub input: Excerpt,
    /// The expected result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<Excerpt>,
}

/// The results of one variant. The counts from `failed` on are counts of runs.
#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Variant {
    /// The model that replaced the flow's own, if one did.
    pub model: Option<String>,
    /// That model, or else the entry.
    pub name: String,
    /// The number of rows in the data.
    pub rows: usize,
    /// The number of rows times the number of repeats.
    pub runs: usize,
    /// The runs that failed.
    pub failed: usize,
    /// The runs that wait for a person.
    pub waiting: usize,
    /// The runs that had not ended when the evaluation stopped.
    pub not_run: usize,
    /// The runs that succeeded, but that the scorer had not scored when the evaluation stopped.
    pub not_scored: usize,
    /// The runs for which the scorer failed, or returned something that is not a score.
    pub scorer_errors: usize,
    /// The summary of each score.
    pub scores: BTreeMap<String, Score>,
    /// How long the runs that succeeded took.
    pub latency_ms: Option<Latency>,
    /// The tokens that the flow used.
    pub usage: Usage,
    /// The tokens that the scorer used.
    pub scorer_usage: Usage,
    /// How the variant differs from the baseline.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Comparison>,
    /// The results, in the order of [`Report::rows`].
    pub results: Vec<RowScores>,
}

/// One score of one variant, over all rows.
#[derive(Debug, Deserialize, Serialize)]
pub struct Score {
    /// The mean of the rows' scores. There is none if no row has been scored.
    pub mean: Option<f64>,
    /// The lower end of the mean's 95% confidence interval.
    pub low: Option<f64>,
    /// The upper end of that interval.
    pub high: Option<f64>,
    /// The kind of its values, which decides the kind of the interval.
    pub kind: ScoreKind,
    /// The mean of each repeat by itself.
    pub repeats: Vec<Option<f64>>,
    /// The number of runs for which the scorer returned other scores, but not this one.
    pub missing: usize,
}

/// The kind of a score's values.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum ScoreKind {
    /// Every value is true or false.
    Boolean,
    /// Some value is a number.
    Number,
}

/// Percentiles of the time that one run takes, in milliseconds.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Latency {
    /// The median.
    pub p50: u64,
    /// The time within which 95% of the runs ended.
    pub p95: u64,
}

/// The tokens of many runs, in the form of a single run's `usage`.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Usage {
    /// The sum over all models.
    #[serde(flatten)]
    pub total: Tokens,
    /// The tokens of each model.
    #[serde(default)]
    pub models: BTreeMap<String, Tokens>,
}

impl Usage {
    pub(crate) fn add(&mut self, other: Usage) {
        self.total.add(other.total);
        other.models.into_iter().for_each(|(model, tokens)| self.models.entry(model).or_default().add(tokens));
    }
}

/// Counts of tokens.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Tokens {
    /// The tokens of the requests, including the cached ones.
    pub input_tokens: u64,
    /// The tokens of the answers.
    pub output_tokens: u64,
    /// The input tokens that a provider read from its cache.
    pub cached_tokens: u64,
}

impl Tokens {
    /// The input tokens plus the output tokens.
    pub fn sum(self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    fn add(&mut self, other: Tokens) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(other.cached_tokens);
    }
}

/// What one variant made of one row.
#[derive(Debug, Deserialize, Serialize)]
pub struct RowScores {
    /// Where the row is in its file.
    pub line: u64,
    /// Each score as a number: its mean over the repeats.
    pub scores: Object,
    /// One run for each repeat.
    pub runs: Vec<Run>,
}

impl RowScores {
    pub(crate) fn score(&self, name: &str) -> Option<f64> {
        self.scores.get(name).and_then(number)
    }
}

/// One run of the flow, and its scores.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    /// How far the run got.
    pub status: Status,
    /// What the flow returned. If that is null, this is what the flow said to the user, if anything.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Excerpt>,
    /// The type and the message of the error with which it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Box<str>>,
    /// The numbers and booleans that it was given. A run without a result is given none, and counts as 0.
    pub scores: Object,
    /// The scorer's explanation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Box<str>>,
    /// What the scorer did instead of returning scores.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scorer_error: Option<Box<str>>,
    /// How long the run took, if that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ms: Option<u64>,
    /// Whether the evaluation stopped before the scorer had come as far as this run.
    #[serde(skip)]
    pub(crate) is_beyond_scorer: bool,
}

/// How far a run got.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Status {
    /// It succeeded.
    Done,
    /// It failed.
    Failed,
    /// It waits for a person.
    Waiting,
    /// It had not ended when the evaluation stopped.
    #[default]
    NotRun,
}
