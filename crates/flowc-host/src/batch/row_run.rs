//! The start and the end of one row: from its text to a run, and from the run's end to a result.
//!
//! A row that cannot be run still gets a result, so the output has as many results as the input has rows.

use std::fmt::Write;
use std::time::{Duration, Instant};

use flowc_compiler::{RenderOptions, render_failure};
use flowc_runtime::Driver;
use flowc_system::clock::StartTime;
use flowc_table::{Row, RowError};
use flowc_vm::{ErrorKind, Outcome, Program, Start, Value};

use super::Batch;
use super::output::{RowStatus, refusal};
use super::queue::{Place, RowKey};
use super::results::Results;
use super::saving::Found;
use super::stop_rules::Suspect;
use super::summary::EachSummary;
use crate::error::RunError;
use crate::host::Host;

/// The run of one row.
pub(super) struct RowRun {
    /// A driver is large, and would otherwise be copied several times for each row.
    pub(super) driver: Box<Driver<RunError>>,
    pub(super) place: Place,
    /// It is present if the run is timed.
    began: Option<Instant>,
}

/// How a run has stopped: with its outcome, with `None` to wait for a person, or on an error of the host.
pub(super) type RunEnd = Result<Option<Outcome>, RunError>;

/// Starts and ends the rows of one worker, and collects their results.
pub(super) struct RowRunner<'a> {
    batch: &'a Batch,
    /// The worker has its own copies of these, because threads that share reference counts slow each other down.
    program: Program,
    start: Start,
    pub(super) results: Results,
    /// The id of the latest row's run. Its beginning stays the same.
    run_id: String,
    first_failures: FirstFailures,
}

/// Draws a failure only if it may be the batch's first, since drawing is slow.
struct FirstFailures {
    earliest_line: u64,
}

impl FirstFailures {
    fn note(&mut self, line: u64, summary: &mut EachSummary, draw: impl FnOnce() -> String) -> RowStatus {
        if line < self.earliest_line {
            self.earliest_line = line;
            summary.first_failure = Some((line, draw()));
        }
        RowStatus::Failed
    }
}

impl<'a> RowRunner<'a> {
    pub(super) fn new(batch: &'a Batch) -> Self {
        RowRunner {
            batch,
            program: batch.program.unshared(),
            start: batch.start.clone(),
            results: Results::new(batch.needs_details),
            run_id: batch.saving.id().to_owned(),
            first_failures: FirstFailures { earliest_line: u64::MAX },
        }
    }

    pub(super) fn now(&self) -> StartTime {
        StartTime::now_for(&self.program)
    }

    /// Returns the row's run, or else adds the row's result.
    #[inline]
    pub(super) fn start(&mut self, place: Place, row: Row<'_>, now: StartTime) -> Option<RowRun> {
        let Batch { host, saving, rules, queue, .. } = self.batch;
        self.name_run(place);
        let found = match if row.error.is_some() { Ok(Found::Nothing) } else { saving.find(&self.run_id) } {
            Ok(found) => found,
            Err(error) => {
                self.stop_on(error, place, row.text);
                return None;
            }
        };
        let should_run = match &found {
            Found::Waiting => true,
            Found::Finished { is_retried: false, .. } => false,
            _ => rules.may_start_row(),
        };
        let started = match found {
            Found::Finished { outcome, time, is_outdated, .. } if !should_run => {
                self.add_stored(place, row.text, &outcome, time, is_outdated);
                return None;
            }
            _ if !should_run => {
                // A stored batch reads on, because later rows may have results from an earlier command.
                if !saving.has_unseen_runs() {
                    queue.close();
                }
                self.results.add_interrupted(place, row.text);
                return None;
            }
            Found::Nothing => self.start_new(host, place, row, now),
            found => match saving.resume(host, &self.program, &self.run_id, &found) {
                Ok(driver) => Ok(RowRun { driver: Box::new(driver), place, began: None }),
                Err(cause) => Err(RowError::new(ErrorKind::Value, cause)),
            },
        };
        started.map_err(|error| self.refuse(place, row.text, &error)).ok()
    }

    #[inline]
    fn name_run(&mut self, place: Place) {
        self.run_id.truncate(self.batch.saving.id().len());
        let _ = match place.key {
            None => return self.run_id.extend(["-", itoa::Buffer::new().format(place.line)]),
            Some(RowKey { hash, occurrence: 1 }) => write!(self.run_id, "-{hash:016x}"),
            Some(RowKey { hash, occurrence }) => write!(self.run_id, "-{hash:016x}-{occurrence}"),
        };
    }

    #[inline]
    fn start_new(&mut self, host: &Host, place: Place, row: Row<'_>, now: StartTime) -> Result<RowRun, RowError> {
        let (start, fields) = (self.start.clone().run_id(&self.run_id), self.batch.parser.parse(row)?);
        let start = if self.batch.is_scorer { start.params(fields) } else { start.dictionary(fields) };
        let driver = host.new_driver(&self.program, &self.batch.entry, start, host.start_time.unwrap_or(now));
        let mut driver = driver.map(Box::new).map_err(|error| RowError::new(ErrorKind::Validation, error))?;
        self.batch.saving.begin(&mut driver);
        Ok(RowRun { driver, place, began: self.batch.needs_details.then(Instant::now) })
    }

    /// Adds the result of a run that has stopped. `row` is the text of its row.
    #[inline]
    pub(super) fn finish(&mut self, run: &mut RowRun, row: &[u8], end: RunEnd) {
        match end {
            Ok(Some(outcome)) => self.add_outcome(run, row, &outcome),
            Ok(None) => self.add_waiting(run, row),
            Err(RunError::NotSetUp { cause, .. }) => {
                self.batch.rules.note_failure(run.place.index, Suspect::Setup, &cause);
                self.refuse(run.place, row, &RowError::new(ErrorKind::Value, cause));
            }
            Err(error) => self.stop_on(error, run.place, row),
        }
    }

    #[inline]
    fn add_outcome(&mut self, run: &RowRun, row: &[u8], outcome: &Outcome) {
        let Batch { saving, rules, .. } = self.batch;
        let (id, time) = (run.driver.active().run().id(), run.began.map(|began| began.elapsed()));
        self.results.add(run.place, row, time, |json, summary| {
            // An outcome that exceeds the run's output limit is written as that failure instead.
            let written = outcome.write_json(json);
            let Err(failure) = written.as_ref().and(outcome.result()) else { return RowStatus::Done };
            if saving.is_resumable() {
                // The object's closing brace makes way for one more field.
                json.pop();
                json.extend(format!(r#","run":"{id}"}}"#).bytes());
            }
            let draw = || render_failure(failure, &self.program, &RenderOptions::new().color(false));
            self.first_failures.note(run.place.line, summary, draw)
        });
        let mut suspect = None;
        if let Err(failure) = outcome.result() {
            suspect = Suspect::of(failure, &self.program, run.driver.has_lacked_setup());
            suspect.inspect(|&suspect| rules.note_failure(run.place.index, suspect, failure.message()));
        }
        if let Err(error) = saving.note_end(id, time, suspect == Some(Suspect::Setup)) {
            self.note_error(error);
        }
    }

    fn add_waiting(&mut self, run: &mut RowRun, row: &[u8]) {
        let is_saved = match self.batch.saving.keep_waiting(&mut run.driver) {
            Ok(is_saved) => is_saved,
            Err(error) => return self.stop_on(error, run.place, row),
        };
        let active = run.driver.active();
        let mut status = active.waiting_status(active.run().id()).into_object().unwrap_or_default();
        if !is_saved {
            status.insert("run", Value::NULL);
        }
        self.add_value(run.place, row, None, &status.into(), |_, _| RowStatus::Waiting);
    }

    fn add_stored(&mut self, place: Place, row: &[u8], outcome: &Value, time: Option<Duration>, is_outdated: bool) {
        self.add_value(place, row, time, outcome, |first_failures, summary| {
            summary.reused += 1;
            summary.outdated += u64::from(is_outdated);
            let Some(error) = outcome.get("error") else { return RowStatus::Done };
            let text = |name| error.get(name).and_then(Value::as_str).unwrap_or_default();
            first_failures.note(place.line, summary, || format!("{}: {}\n", text("type"), text("message")))
        });
    }

    /// Adds the result of a row that has no outcome of its own.
    fn refuse(&mut self, place: Place, row: &[u8], cause: &RowError) {
        self.results.add(place, row, None, |json, summary| {
            refusal(place.line, cause).write_json(json).expect("a short message is within the limits on writing");
            self.first_failures.note(place.line, summary, || format!("{}: {cause}\n", cause.kind.name()))
        });
    }

    fn add_value(
        &mut self,
        place: Place,
        row: &[u8],
        time: Option<Duration>,
        value: &Value,
        count: impl FnOnce(&mut FirstFailures, &mut EachSummary) -> RowStatus,
    ) {
        match value.to_json() {
            Ok(text) => self.results.add(place, row, time, |json, summary| {
                json.extend(text.as_bytes());
                count(&mut self.first_failures, summary)
            }),
            Err(error) => self.refuse(place, row, &RowError::new(ErrorKind::Limit, error)),
        }
    }

    /// Leaves a row unfinished because the store has failed.
    fn stop_on(&mut self, error: RunError, place: Place, row: &[u8]) {
        self.note_error(error);
        self.results.add_interrupted(place, row);
    }

    /// No further row is started, since its answers could not be saved either.
    fn note_error(&self, error: RunError) {
        self.batch.rules.note_error(error);
        self.batch.queue.close();
    }
}
