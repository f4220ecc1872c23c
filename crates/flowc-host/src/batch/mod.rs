//! Runs a flow once for each row of a file or a stream, as `flowc run --each` does. See [`Host::run_batch`].
//!
//! A reader thread puts the rows into a queue. A few worker threads take rows from it, and each drives many runs at once
//! in an event loop, so a run that waits for a model holds no thread. The caller's thread puts the results back into the
//! order of the input, and writes them. Memory use is bounded: the queue is short, and results that must wait for an
//! earlier row go to a temporary file.
//!
//! | Module | Job |
//! |---|---|
//! | `rows`, `options`, `output`, `summary` | What a caller gives and gets |
//! | `queue` | The rows that have been read and not started |
//! | `worker`, `row_run` | One thread's event loop, and the start and end of one row |
//! | `results`, `reorder` | Results on their way to the output |
//! | `stop_rules`, `budget` | When to start no more rows |
//! | `saving`, `stored` | How rows are kept in a store |

mod budget;
mod options;
mod output;
mod queue;
mod reorder;
mod results;
mod row_run;
mod rows;
mod saving;
mod stop_rules;
#[cfg(feature = "store")]
mod stored;
mod summary;
mod worker;

use std::io::{self, Read, Write};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;
use std::{panic, thread};

use flowc_vm::{Program, Start, StartError};

pub use self::options::{EachOptions, Interrupt};
pub use self::output::{JsonLines, Output, OutputFile, RowResult, RowStatus};
use self::queue::Queue;
use self::reorder::Reorder;
use self::results::{Part, Results};
pub use self::rows::Rows;
use self::saving::Saving;
use self::stop_rules::StopRules;
pub use self::summary::{EachSummary, Stop};
use self::worker::Worker;
use crate::error::RunError;
use crate::host::Host;
use crate::low_level::with_throttle;

/// How often progress is reported and an interrupt is looked for, while no result arrives.
const TICK: Duration = Duration::from_millis(50);

/// How many messages of results may wait for the output, for each worker, before the workers have to.
const MESSAGES_PER_WORKER: usize = 4;

/// What keeps a batch from starting, or from going on. A bad row does not.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum EachError {
    /// No row could run, because of the entry or a variable.
    #[error(transparent)]
    Start(#[from] StartError),
    /// The input could not be read to its end. The results of the rows before that were written.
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
    /// The store could not be used, or holds this batch with another input, program or options. Every result that was
    /// finished has been written.
    #[error(transparent)]
    Store(RunError),
    /// The system refused a thread.
    #[error("cannot start a thread: {0}")]
    Thread(io::Error),
}

/// What the threads of one batch share.
struct Batch {
    host: Host,
    program: Program,
    entry: String,
    start: Start,
    parser: flowc_table::RowParser,
    is_scorer: bool,
    /// Whether results must carry their rows and times.
    needs_details: bool,
    queue: Queue,
    rules: StopRules,
    saving: Box<dyn Saving>,
}

impl Host {
    /// As [`run_batch`](Self::run_batch), from JSON Lines to JSON Lines.
    pub fn run_each(
        &self,
        program: &Program,
        entry: &str,
        start: Start,
        input: impl Read + Send + 'static,
        output: impl Write,
        options: &EachOptions<'_>,
    ) -> Result<EachSummary, EachError> {
        self.run_batch(program, entry, start, Rows::from_json_lines(input), &mut JsonLines::new(output), options)
    }

    /// Runs `entry` once for each row, which becomes the first dictionary, and gives the results to `output` in the
    /// same order. A row that cannot be read gives a `failed` result.
    ///
    /// A batch that [stops early](EachSummary::stop) writes every finished result. An unfinished row that comes before
    /// one of those gets the status `interrupted`, so the nth result always belongs to the nth row.
    ///
    /// ```
    /// use flowc_host::batch::{EachOptions, RowResult, Rows};
    /// use flowc_host::{Host, Project};
    /// use flowc_vm::{Object, Start};
    /// # let project = Project::from_texts([("Math.flow.yaml", "nodes:
    /// #   main: {type: start, label: Double, input: [{name: n}], next: done}
    /// #   done: {type: end, return: '{ dictionary.n * 2 }'}")]);
    /// # let program = flowc_compiler::compile(project.sources())?.program;
    ///
    /// let rows = Rows::from_objects((1..=3).map(|n| Object::from([("n", n.into())])));
    /// let mut doubled = Vec::new();
    /// let mut output = |row: &RowResult<'_>| Ok(doubled.extend(row.outcome().get("result").cloned()));
    /// Host::new().run_batch(&program, "Math-Double", Start::new(), rows, &mut output, &EachOptions::new())?;
    /// assert_eq!(doubled, [2.into(), 4.into(), 6.into()]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn run_batch(
        &self,
        program: &Program,
        entry: &str,
        start: Start,
        rows: Rows,
        output: &mut dyn Output,
        options: &EachOptions<'_>,
    ) -> Result<EachSummary, EachError> {
        program.start(entry, start.clone())?;
        #[cfg(feature = "store")]
        let mut rows = rows;
        #[cfg(feature = "store")]
        let saving = stored::open(self, program, entry, &start, &mut rows, options)?;
        #[cfg(not(feature = "store"))]
        let saving: Box<dyn Saving> = Box::new(saving::NotSaved::new());
        let rules = StopRules::new(options, saving.earlier_tokens(), self.environment.mocks.is_some());
        let shares = options.shares(program);
        let batch = Arc::new(Batch {
            host: rules.budget.observe(with_throttle(self.clone(), options.rate)),
            program: program.clone(),
            entry: entry.to_owned(),
            start,
            parser: rows.0.parser(),
            is_scorer: options.is_scorer,
            needs_details: output.needs_details() || saving.is_resumable(),
            queue: Queue::new(shares.len()),
            rules,
            saving,
        });
        let blocks = rows.0.into_blocks().map_err(EachError::Read)?;
        let unwritable = |cause| EachError::Write { cause, summary: EachSummary::default() };
        output.set_batch_id(batch.saving.id());
        output.begin().map_err(unwritable)?;

        // The reader is not a scoped thread: once the batch has stopped, nothing must wait for input that may never come.
        let feeder = batch.queue.feeder(batch.saving.is_resumable().then(|| batch.parser.clone()));
        thread::Builder::new().spawn(move || feeder.feed(blocks)).map_err(EachError::Thread)?;
        let ended = batch.run_workers(&shares, output, options);
        let finished = output.finish();
        let summary = ended?;
        match (finished, batch.rules.take_error(), batch.queue.take_error()) {
            (Err(cause), ..) => Err(EachError::Write { cause, summary }),
            (_, Some(error), _) => Err(EachError::Store(error)),
            (_, _, Some(error)) => Err(EachError::Read(error)),
            (Ok(()), None, None) => Ok(summary),
        }
    }
}

impl Batch {
    /// `shares` has the number of runs that each worker may have under way.
    fn run_workers(
        &self,
        shares: &[usize],
        output: &mut dyn Output,
        options: &EachOptions<'_>,
    ) -> Result<EachSummary, EachError> {
        thread::scope(|scope| {
            let (sender, receiver) = mpsc::sync_channel(shares.len() * MESSAGES_PER_WORKER);
            let spawn = |(number, &share): (usize, &usize)| {
                let sender = sender.clone();
                thread::Builder::new().spawn_scoped(scope, move || Worker::new(self, number, share, sender).work())
            };
            let workers = shares.iter().enumerate().map(spawn).collect::<io::Result<Vec<_>>>();
            drop(sender);
            let workers = workers.inspect_err(|_| self.abandon()).map_err(EachError::Thread)?;
            let mut summary = EachSummary::default();
            let written = self.collect(receiver, output, options, &mut summary);
            for worker in workers {
                worker.join().unwrap_or_else(|cause| panic::resume_unwind(cause));
            }
            match written {
                Ok(()) => Ok(summary),
                Err(cause) => Err(EachError::Write { cause, summary }),
            }
        })
    }

    /// Writes results until every worker has ended.
    fn collect(
        &self,
        receiver: Receiver<Vec<Part>>,
        output: &mut dyn Output,
        options: &EachOptions<'_>,
        summary: &mut EachSummary,
    ) -> io::Result<()> {
        // If the output fails or panics, the workers must not go on.
        let _guard = AbandonOnDrop(self);
        let mut reorder = Reorder::default();
        loop {
            let received = receiver.recv_timeout(TICK);
            let is_over = matches!(received, Err(RecvTimeoutError::Disconnected));
            let parts = if is_over { self.unstarted_rows() } else { received.unwrap_or_default() };
            if self.rules.is_interrupted() {
                self.queue.wake_all();
            }
            parts.iter().for_each(|part| summary.add(&part.summary));
            (summary.tokens, summary.stop) = (self.rules.budget.tokens(), self.rules.stop());
            if !parts.is_empty() {
                parts.into_iter().try_for_each(|part| reorder.add(part, output))?;
                output.flush()?;
            }
            options.progress.iter().for_each(|progress| progress(summary));
            if is_over {
                return Ok(());
            }
        }
    }

    /// Results for the rows that were read but not started. Only those before a finished row will be written.
    fn unstarted_rows(&self) -> Vec<Part> {
        let mut results = Results::new(self.needs_details);
        for chunk in self.queue.take_rest() {
            chunk.rows().for_each(|(place, row)| results.add_interrupted(place, row.text));
        }
        results.take()
    }

    /// Makes the workers drop their runs and end.
    fn abandon(&self) {
        self.rules.abandon();
        self.queue.close();
    }
}

struct AbandonOnDrop<'a>(&'a Batch);

impl Drop for AbandonOnDrop<'_> {
    fn drop(&mut self) {
        self.0.abandon();
    }
}
