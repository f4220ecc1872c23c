//! Turns the results of a batch into the [`Run`]s of a report.
//!
//! A batch gives its results in the order of its rows, so the nth result belongs to the nth row. A run that never gets
//! a result keeps its first status, which is "not run".

use std::io;

use flowc_host::batch::{Output, OutputFile, RowResult, RowStatus};
use flowc_table::DecimalMark;
use flowc_vm::Value;

use crate::excerpt::{Excerpt, as_text, shorten};
use crate::matching::matches;
use crate::report::{Row, Run, Status, Usage};
use crate::scores::{Judgement, MATCH, ScoreReader};
use crate::spool::SpoolWriter;
use crate::summary::VariantRuns;

/// The output file. It is emptied when the first batch has passed its checks, and is left alone if that is refused.
pub struct ResultsFile {
    pub file: Option<OutputFile>,
    pub has_begun: bool,
}

impl ResultsFile {
    fn begin(&mut self) -> io::Result<()> {
        let is_first = !std::mem::replace(&mut self.has_begun, true);
        self.file.iter_mut().filter(|_| is_first).try_for_each(Output::begin)
    }

    pub fn finish(&mut self) -> io::Result<()> {
        self.file.iter_mut().filter(|_| self.has_begun).try_for_each(Output::finish)
    }
}

/// Takes the results of the flow in one pass.
pub struct Collector<'a> {
    pub rows: &'a [Row],
    /// The column of expected results, and how it writes numbers.
    pub expect: Option<(&'a str, DecimalMark)>,
    pub variant: &'a mut VariantRuns,
    pub repeat: usize,
    /// How many results it has taken.
    pub count: usize,
    pub batch_id: String,
    pub spool: Option<SpoolWriter>,
    pub output: &'a mut ResultsFile,
}

impl Output for Collector<'_> {
    fn set_batch_id(&mut self, id: &str) {
        id.clone_into(&mut self.batch_id);
    }

    fn begin(&mut self) -> io::Result<()> {
        self.output.begin()
    }

    fn write(&mut self, result: &RowResult<'_>) -> io::Result<()> {
        if self.rows.get(self.count).is_none_or(|row| row.line != result.line()) {
            return Err(io::Error::other("the data was edited during the evaluation"));
        }
        let (fields, outcome) = (result.fields(), result.outcome());
        let mut run = Run { ms: result.time().map(|time| time.as_millis() as u64), ..Run::default() };
        match (result.status(), outcome.get("result")) {
            (RowStatus::Done, Some(value)) => {
                run.status = Status::Done;
                run.result = shown_result(value, &outcome);
                if let Some((column, mark)) = self.expect {
                    let expected = fields.get(column).unwrap_or(&Value::NULL);
                    run.scores.insert(MATCH, matches(value, column, expected, mark).into());
                }
            }
            (RowStatus::Done | RowStatus::Failed, _) => {
                (run.status, run.error) = (Status::Failed, Some(shorten(&error_of(&outcome))))
            }
            (RowStatus::Waiting, _) => run.status = Status::Waiting,
            _ => {}
        }
        self.variant.usage.add(usage_of(&outcome));
        self.variant.runs[self.count][self.repeat] = run;
        self.count += 1;
        self.spool.iter_mut().try_for_each(|spool| spool.push(&fields, result.json()))
    }
}

/// Adds to a run what its scorer has returned, or else what went wrong.
pub fn add_judgement(run: &mut Run, status: RowStatus, outcome: &Value, reader: &mut ScoreReader) {
    let judgement = match (status, outcome.get("result")) {
        (RowStatus::Done, Some(result)) => reader.read(result),
        (RowStatus::Done | RowStatus::Failed, _) => Err(format!("failed with {}", error_of(outcome))),
        (RowStatus::Waiting, _) => Err("stopped to wait for a person".to_owned()),
        _ => return,
    };
    match judgement {
        Ok(Judgement { scores, reason }) => {
            scores.iter().for_each(|(name, score)| run.scores.insert(name, score.clone()));
            run.reason = reason.as_deref().map(shorten);
        }
        Err(error) => run.scorer_error = Some(shorten(&error)),
    }
}

/// A flow that only talks returns null, and what it said is then the more useful thing to show.
fn shown_result(result: &Value, outcome: &Value) -> Option<Excerpt> {
    match outcome.get("output").and_then(Value::as_array).unwrap_or_default() {
        _ if !result.is_null() => Some(Excerpt::of(result)),
        [] => None,
        said => Some(Excerpt::of(&Vec::from_iter(said.iter().map(as_text)).join("\n").into())),
    }
}

fn error_of(outcome: &Value) -> String {
    let error = outcome.get("error").unwrap_or(&Value::NULL);
    ["type", "message"].map(|name| error.get(name).and_then(Value::as_str).unwrap_or_default()).join(": ")
}

pub fn usage_of(outcome: &Value) -> Usage {
    outcome.get("usage").and_then(|usage| usage.to_serde().ok()).unwrap_or_default()
}
