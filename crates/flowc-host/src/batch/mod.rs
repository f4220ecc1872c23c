//! Runs a flow once for each line of a stream, as `flowc run --each` does. See [`Host::run_each`].
//!
//! The runs are spread over several threads, and their results are written in the order of the lines. A reader thread
//! cuts the input into batches, and gives each batch a channel for its results. Worker threads take the batches as they
//! come, and the caller's thread empties the channels in order. Every queue is bounded, so memory use is too.

mod reader;
mod results;
mod worker;

use std::io::{self, Read, Write};
use std::num::NonZeroUsize;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex, mpsc};
use std::{panic, thread};

use flowc_vm::{Program, Start, StartError};

pub use self::results::EachSummary;
use self::worker::Worker;
use crate::host::Host;

/// How many batches may be under way for each worker. More lets the others go on past one slow batch.
const BATCHES_PER_WORKER: usize = 8;

/// The settings of [`Host::run_each`].
#[derive(Default)]
pub struct EachOptions<'a> {
    jobs: Option<NonZeroUsize>,
    progress: Option<&'a dyn Fn(&EachSummary)>,
}

impl<'a> EachOptions<'a> {
    /// One thread for each core, and no report of progress.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the number of runs under way at once.
    #[must_use]
    pub fn jobs(mut self, jobs: NonZeroUsize) -> Self {
        self.jobs = Some(jobs);
        self
    }

    /// Calls `progress` with the totals so far whenever results have been written.
    #[must_use]
    pub fn progress(mut self, progress: &'a dyn Fn(&EachSummary)) -> Self {
        self.progress = Some(progress);
        self
    }
}

/// What stops [`Host::run_each`] before the end of its input. A bad line does not.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum EachError {
    /// No line could run, because of the entry or a variable.
    #[error(transparent)]
    Start(#[from] StartError),
    /// The input could not be read to its end. The results of the lines before that were written.
    #[error("cannot read the input: {0}")]
    Read(io::Error),
    /// The output could not be written.
    #[error("cannot write the results: {cause}")]
    Write {
        /// The error of the output.
        cause: io::Error,
        /// The totals so far, with the results that were being written.
        summary: EachSummary,
    },
    /// The system refused a thread.
    #[error("cannot start a thread: {0}")]
    Thread(io::Error),
}

impl Host {
    /// Runs `entry` once for each non-blank line of `input`, a JSON object that becomes the first dictionary, and
    /// writes one line of result for each, in the same order. A line that cannot be read gives a `failed` result.
    ///
    /// The runs' ids share a unique beginning and end in the line's number.
    pub fn run_each(
        &self,
        program: &Program,
        entry: &str,
        start: Start,
        input: impl Read + Send + 'static,
        mut output: impl Write,
        options: &EachOptions<'_>,
    ) -> Result<EachSummary, EachError> {
        program.start(entry, start.clone())?;
        let jobs = options.jobs.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        let batch_lines = Arc::new(AtomicUsize::new(1));
        let (batch_sender, batches) = mpsc::channel();
        let batches = Arc::new(Mutex::new(batches));

        // The threads are not scoped: once the output has closed, nothing must wait for input that may never come.
        let id_prefix = uuid::Uuid::new_v4().to_string();
        let spawn_worker = |_| {
            let worker = Worker::new(self, program, entry, &start, &id_prefix);
            let (batches, batch_lines) = (Arc::clone(&batches), Arc::clone(&batch_lines));
            thread::Builder::new().spawn(move || worker.work(&batches, &batch_lines))
        };
        let workers = (0..jobs).map(spawn_worker).collect::<io::Result<Vec<_>>>().map_err(EachError::Thread)?;
        drop(batches);
        let (order_sender, in_order) = mpsc::sync_channel(jobs * BATCHES_PER_WORKER);
        let reader = thread::Builder::new()
            .spawn(move || reader::read_batches(input, &batch_lines, &batch_sender, &order_sender))
            .map_err(EachError::Thread)?;

        let mut summary = EachSummary::default();
        for results in in_order.into_iter().flatten() {
            summary.add(results.summary);
            if let Err(cause) = output.write_all(&results.lines).and_then(|()| output.flush()) {
                return Err(EachError::Write { cause, summary });
            }
            if let Some(progress) = options.progress {
                progress(&summary);
            }
        }
        for worker in workers {
            worker.join().unwrap_or_else(|cause| panic::resume_unwind(cause));
        }
        reader.join().unwrap_or_else(|cause| panic::resume_unwind(cause)).map_err(EachError::Read)?;
        Ok(summary)
    }
}
