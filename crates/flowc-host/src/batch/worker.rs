//! Runs the lines of a batch on one thread, and writes a line of JSON for each.
//!
//! A line that cannot be run still gets a result, so the output always has as many lines as the input has objects.

use std::fmt::Write;
use std::mem;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, SendError};
use std::time::{Duration, Instant};

use flowc_compiler::{RenderOptions, render_failure};
use flowc_project::{InputError, parse_input};
use flowc_system::clock::StartTime;
use flowc_system::files::{BYTE_ORDER_MARK, SIZE_LIMIT};
use flowc_vm::{ErrorKind, JsonError, Object, Program, Start, Value};

use super::reader::Batch;
use super::results::Results;
use crate::error::RunError;
use crate::executor::drive_blocking;
use crate::host::Host;

/// Why a line has no outcome of its own.
#[derive(Debug, thiserror::Error)]
enum LineError {
    #[error("longer than the limit of {} MiB", SIZE_LIMIT >> 20)]
    TooLong,
    #[error("not UTF-8")]
    NotUtf8,
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Run(#[from] RunError),
    #[error(transparent)]
    Unwritable(#[from] JsonError),
}

impl LineError {
    fn kind(&self) -> ErrorKind {
        match self {
            LineError::TooLong | LineError::Unwritable(_) => ErrorKind::Limit,
            LineError::NotUtf8 | LineError::Input(_) => ErrorKind::Value,
            LineError::Run(_) => ErrorKind::Validation,
        }
    }
}

/// Batches are sized to take this long: enough to make handing them over cheap, while slow runs spread over all threads.
const BATCH_TIME: Duration = Duration::from_millis(4);

/// Results are handed on once they are this large, or have been held this long.
const PART_SIZE: usize = 512 << 10;
const PART_MS: i64 = 100;

pub(super) struct Worker {
    host: Host,
    program: Program,
    entry: String,
    start: Start,
    /// The current run's id, whose first `id_prefix_length` bytes stay the same.
    run_id: String,
    id_prefix_length: usize,
    /// A worker meets its lines in order, so only its first failure can be the first of all.
    has_failed: bool,
}

impl Worker {
    pub(super) fn new(host: &Host, program: &Program, entry: &str, start: &Start, id_prefix: &str) -> Self {
        Self {
            host: host.clone(),
            program: program.unshared(),
            entry: entry.to_owned(),
            start: start.clone(),
            run_id: id_prefix.to_owned(),
            id_prefix_length: id_prefix.len(),
            has_failed: false,
        }
    }

    /// Works until there are no more batches or nobody takes the results.
    pub(super) fn work(mut self, batches: &Mutex<Receiver<Batch>>, batch_lines: &AtomicUsize) {
        let next_batch = || batches.lock().ok()?.recv().ok();
        while let Some(batch) = next_batch() {
            let began = Instant::now();
            if self.run_batch(&batch).is_err() {
                return;
            }
            let lines = batch.lines().len();
            let fitting = lines as f64 * BATCH_TIME.div_duration_f64(began.elapsed());
            // Growth is gradual, since one quick line says little about those after it.
            batch_lines.store((fitting as usize).clamp(1, lines * 4), Ordering::Relaxed);
        }
    }

    fn run_batch(&mut self, batch: &Batch) -> Result<(), SendError<()>> {
        let send = |results| batch.results.send(results).map_err(|_| SendError(()));
        let mut results = Results::default();
        let mut held_since = StartTime::now_for(&self.program);
        for (number, (length, line)) in (batch.first_line..).zip(batch.lines()) {
            let now = StartTime::now_for(&self.program);
            if results.lines.len() >= PART_SIZE || now.unix_ms() - held_since.unix_ms() >= PART_MS {
                send(mem::take(&mut results))?;
                held_since = now;
            }
            results.summary.input_bytes += length;
            if let Err(error) = self.run_line(number, line, now, &mut results) {
                self.refuse_line(number, &error, &mut results);
            }
        }
        send(results)
    }

    fn run_line(
        &mut self,
        number: u64,
        line: Option<&[u8]>,
        now: StartTime,
        results: &mut Results,
    ) -> Result<(), LineError> {
        let text = str::from_utf8(line.ok_or(LineError::TooLong)?).map_err(|_| LineError::NotUtf8)?;
        let text = text.trim_start_matches(BYTE_ORDER_MARK).trim_ascii_end();
        if text.is_empty() {
            return Ok(());
        }
        self.run_id.truncate(self.id_prefix_length);
        let _ = write!(self.run_id, "-{number}");
        let start = self.start.clone().dictionary(parse_input(text)?).run_id(&self.run_id);
        let now = self.host.start_time.unwrap_or(now);
        let mut driver = self.host.new_driver(&self.program, &self.entry, start, now).map_err(RunError::from)?;

        match &drive_blocking(&mut driver, &self.host.environment)? {
            None => {
                results.lines.extend(driver.active().waiting_status(&self.run_id).to_json()?.as_bytes());
                results.summary.waiting += 1;
            }
            Some(outcome) => match outcome.write_json(&mut results.lines).as_ref().and(outcome.result()) {
                Ok(_) => results.summary.done += 1,
                Err(failure) => self.count_failure(number, results, |program| {
                    render_failure(failure, program, &RenderOptions::new().color(false))
                }),
            },
        }
        results.lines.push(b'\n');
        Ok(())
    }

    fn refuse_line(&mut self, number: u64, cause: &LineError, results: &mut Results) {
        let kind = cause.kind();
        let error = Object::from([
            ("type", kind.name().into()),
            ("message", format!("line {number}: {cause}").into()),
            ("flow", Value::NULL),
            ("node", Value::NULL),
            ("line", number.into()),
        ]);
        let result = Object::from([
            ("status", "failed".into()),
            ("error", error.into()),
            ("dictionary", Object::new().into()),
            ("session", Object::new().into()),
            ("output", Vec::new().into()),
        ]);
        Value::from(result).write_json(&mut results.lines).expect("a short message is within the limits on writing");
        results.lines.push(b'\n');
        self.count_failure(number, results, |_| format!("{}: {cause}\n", kind.name()));
    }

    fn count_failure(&mut self, number: u64, results: &mut Results, render: impl FnOnce(&Program) -> String) {
        results.summary.failed += 1;
        if !mem::replace(&mut self.has_failed, true) {
            results.summary.first_failure = Some((number, render(&self.program)));
        }
    }
}
