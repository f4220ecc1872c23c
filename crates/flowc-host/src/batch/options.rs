//! The settings of a batch.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use flowc_runtime::Rate;
use flowc_vm::Program;

use super::summary::EachSummary;
#[cfg(feature = "store")]
use crate::store::Store;

const DEFAULT_CONCURRENCY: usize = 64;

/// The settings of [`Host::run_batch`](crate::Host::run_batch).
#[derive(Clone, Default)]
pub struct EachOptions<'a> {
    jobs: Option<NonZeroUsize>,
    concurrency: Option<NonZeroUsize>,
    pub(super) rate: Option<Rate>,
    pub(super) budget_tokens: Option<u64>,
    pub(super) keeps_going: bool,
    pub(super) is_scorer: bool,
    pub(super) interrupt: Interrupt,
    pub(super) progress: Option<&'a dyn Fn(&EachSummary)>,
    #[cfg(feature = "store")]
    pub(super) store: super::stored::StoreOptions,
}

/// Lets another thread stop a batch, as Ctrl-C does. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// An interrupt that has not been raised.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes the batch drop the runs that are under way, write every finished result, and return.
    pub fn raise(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether it has been raised.
    pub fn is_raised(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

impl<'a> EachOptions<'a> {
    /// 64 runs at once on one thread for each core, with no limit and no store.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the number of threads. It is also the [concurrency](Self::concurrency), unless that is set too.
    #[must_use]
    pub fn jobs(mut self, jobs: NonZeroUsize) -> Self {
        self.jobs = Some(jobs);
        self
    }

    /// Sets the number of runs under way at once.
    #[must_use]
    pub fn concurrency(mut self, runs: NonZeroUsize) -> Self {
        self.concurrency = Some(runs);
        self
    }

    /// Limits the calls of models, over all rows. Without it, the batch slows down only when a server asks for that.
    #[must_use]
    pub fn rate(mut self, rate: Rate) -> Self {
        self.rate = Some(rate);
        self
    }

    /// Starts no more rows once the batch has used this many input and output tokens. Rows that are under way finish.
    #[must_use]
    pub fn budget_tokens(mut self, tokens: u64) -> Self {
        self.budget_tokens = Some(tokens);
        self
    }

    /// With `true`, the batch does not [stop](super::Stop::Setup) when row after row fails because of the set-up.
    #[must_use]
    pub fn keep_going(mut self, keeps_going: bool) -> Self {
        self.keeps_going = keeps_going;
        self
    }

    /// Makes this the batch of an evaluation's scorer. Each row gives the [params](flowc_vm::Start::params) of its run.
    /// In a store, a change to the program or the options begins a new batch, so an old scorer's scores are never used.
    ///
    /// It serves `flowc-eval`, and is not part of the stable API.
    #[doc(hidden)]
    #[must_use]
    pub fn of_scorer(mut self) -> Self {
        self.is_scorer = true;
        self
    }

    /// Stops the batch when `interrupt` is raised.
    #[must_use]
    pub fn interrupt(mut self, interrupt: &Interrupt) -> Self {
        self.interrupt = interrupt.clone();
        self
    }

    /// Calls `progress` with the totals so far, whenever rows have finished and at least every 50 ms.
    #[must_use]
    pub fn progress(mut self, progress: &'a dyn Fn(&EachSummary)) -> Self {
        self.progress = Some(progress);
        self
    }

    /// Divides the concurrency among the threads, and returns the share of each.
    pub(super) fn shares(&self, program: &Program) -> Vec<usize> {
        let jobs = self.jobs.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        let concurrency = match self.concurrency.or(self.jobs) {
            Some(concurrency) => concurrency.get(),
            // A flow that only computes has no server to spare, and may use every core.
            None if program.requesting_nodes().next().is_none() => DEFAULT_CONCURRENCY.max(jobs),
            None => DEFAULT_CONCURRENCY,
        };
        let threads = jobs.min(concurrency);
        (0..threads).map(|thread| concurrency / threads + usize::from(thread < concurrency % threads)).collect()
    }
}

/// Stores.
#[cfg(feature = "store")]
impl EachOptions<'_> {
    /// Saves every row as a run in `store`. The same batch then goes on where it stopped, and repeats no answered request.
    ///
    /// A row is recognised by its content. The batch is refused if its file, its program or its options have changed.
    #[must_use]
    pub fn store(mut self, store: &Store) -> Self {
        self.store.all_rows = Some(store.clone());
        self
    }

    /// Without a [`store`](Self::store), saves in this one the rows that wait for a person, so that they can be resumed.
    /// With neither, such a row cannot be resumed, and the `run` of its result is null.
    #[must_use]
    pub fn store_waiting(mut self, store: &Store) -> Self {
        self.store.waiting_rows = Some(store.clone());
        self
    }

    /// With `true`, the rows that the store has as failed go on from just before their failure.
    #[must_use]
    pub fn retry_failed(mut self, retries: bool) -> Self {
        self.store.retries_failed = retries;
        self
    }

    /// With `true`, a stored batch goes on although it has changed. The rows that are the same keep their results.
    #[must_use]
    pub fn allow_changes(mut self, allows: bool) -> Self {
        self.store.allows_changes = allows;
        self
    }

    /// Keeps this batch apart from others in the store that have the same entry and input.
    #[must_use]
    pub fn label(mut self, label: &str) -> Self {
        self.store.label = label.to_owned();
        self
    }
}
