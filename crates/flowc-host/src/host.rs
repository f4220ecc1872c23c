//! The host: what answers requests, and the one call that runs a flow with it.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use flowc_vm::{Answer, LoadError, Program, Request, Run, Start, StartError, Value};
use uuid::Uuid;

use crate::drive::{Driver, Progress, Provider, WaitingRun, wants_nodes};
use crate::tools::ClosureTool;
use crate::{Mocks, Observation, StartTime};

type Observer = dyn Fn(&Observation<'_>) + Send + Sync;

/// Runs flows and answers their requests. One host serves any number of runs, from any thread.
#[derive(Clone, Default)]
pub struct Host {
    pub(crate) mocks: Option<Arc<Mocks>>,
    /// Later ones take precedence.
    pub(crate) providers: Vec<Arc<dyn Provider>>,
    pub(crate) observers: Vec<Arc<Observer>>,
    #[cfg(feature = "scripts")]
    pub(crate) scripts: crate::scripts::Scripts,
    pub(crate) start_time: Option<StartTime>,
    observes_nodes: bool,
    threads: Option<NonZeroUsize>,
    pub(crate) max_time: Option<Duration>,
    pub(crate) max_open_requests: Option<NonZeroUsize>,
}

impl Host {
    /// A host that serves only scripts (with the feature `scripts`) and timers, in real time.
    pub fn new() -> Self {
        Self::default()
    }

    /// Answers from `mocks` before anything else, and puts runs on the virtual clock.
    #[must_use]
    pub fn mocks(mut self, mocks: Mocks) -> Self {
        self.mocks = Some(Arc::new(mocks));
        self
    }

    /// Serves the `tool` nodes of this name. The function gets the node's `args`, on a thread of its own, and may block.
    /// If the call times out or is cancelled, the function runs on and its answer is dropped. At most 1,024 calls of
    /// one tool run at once, and others wait.
    #[must_use]
    pub fn tool(mut self, name: &str, function: impl Fn(&Value) -> Answer + Send + Sync + 'static) -> Self {
        self.providers.push(Arc::new(ClosureTool::new(name, function)));
        self
    }

    /// Tells `observer` of all that happens, in order within each run, on the thread that drives the run.
    /// A host may have several.
    #[must_use]
    pub fn observer(mut self, observer: impl Fn(&Observation<'_>) + Send + Sync + 'static) -> Self {
        self.observers.push(Arc::new(observer));
        self
    }

    /// Tells observers of every visit to a node too, which makes runs several times slower.
    #[must_use]
    pub fn observe_nodes(mut self) -> Self {
        self.observes_nodes = true;
        self
    }

    /// Starts every run at this time instead of the local present.
    #[must_use]
    pub fn start_time(mut self, time: StartTime) -> Self {
        self.start_time = Some(time);
        self
    }

    /// How many threads one run may use for branches that only compute. The default is one for each core.
    #[must_use]
    pub fn threads(mut self, threads: NonZeroUsize) -> Self {
        self.threads = Some(threads);
        self
    }

    /// Limits the real time of one call of [`run`](Self::run) or [`resume`](Self::resume), waits for answers included.
    /// The run then fails with a `LimitError`. By default there is no such limit.
    #[must_use]
    pub fn max_time(mut self, time: Duration) -> Self {
        self.max_time = Some(time);
        self
    }

    /// Limits the calls of models, tools, servers and scripts that one run has under way. Others wait their turn, while
    /// their timeouts run. The default is 256.
    #[must_use]
    pub fn max_open_requests(mut self, count: NonZeroUsize) -> Self {
        self.max_open_requests = Some(count);
        self
    }

    /// Runs an entry until it has finished or can only wait for a person.
    ///
    /// The host gives the run a unique id and its start time, in place of any that `start` holds.
    pub fn run(&self, program: &Program, entry: &str, start: Start) -> Result<Progress, RunError> {
        self.resume(self.prepare(program, entry, start)?)
    }

    /// Goes on with a waiting run: first with the timeouts that have passed, then with the answers it was given.
    pub fn resume(&self, mut waiting: WaitingRun) -> Result<Progress, RunError> {
        if self.threads != Some(NonZeroUsize::MIN) {
            let threads = self.threads;
            waiting.run.use_threads(move |job| share_out(job, threads));
        }
        Ok(match waiting.driver.drive(self, &mut waiting.run)? {
            Some(outcome) => Progress::Finished(outcome),
            None => Progress::Waiting(waiting),
        })
    }

    /// A run that has not begun.
    pub(crate) fn prepare(&self, program: &Program, entry: &str, start: Start) -> Result<WaitingRun, StartError> {
        let time = self.start_time.unwrap_or_else(StartTime::now);
        let run = self.start(program, entry, start, &new_run_id(), time)?;
        Ok(WaitingRun { run, driver: Box::new(Driver::new(self, time)) })
    }

    fn start(
        &self,
        program: &Program,
        entry: &str,
        start: Start,
        id: &str,
        time: StartTime,
    ) -> Result<Run, StartError> {
        let start = if self.traces_nodes() { start.trace(true) } else { start };
        program.start(entry, time.apply(start.run_id(id)))
    }

    pub(crate) fn traces_nodes(&self) -> bool {
        self.observes_nodes || wants_nodes()
    }

    pub(crate) fn provider_of(&self, request: &Request) -> Option<&dyn Provider> {
        let providers = self.providers.iter().rev().map(Arc::as_ref);
        #[cfg(feature = "scripts")]
        let providers = providers.chain([&self.scripts as &dyn Provider]);
        providers
            .into_iter()
            .find(|provider| !(self.mocks.is_some() && provider.is_remote()) && provider.serves(request))
    }

    pub(crate) fn run_as(
        &self,
        program: &Program,
        entry: &str,
        start: Start,
        id: &str,
        time: StartTime,
    ) -> Result<Progress, RunError> {
        let mut run = self.start(program, entry, start, id, time)?;
        let mut driver = Driver::new(self, time);
        Ok(match driver.drive(self, &mut run)? {
            Some(outcome) => Progress::Finished(outcome),
            None => Progress::Waiting(WaitingRun { run, driver: Box::new(driver) }),
        })
    }
}

/// Runs `job` on this thread and on others at once. A thread that the system refuses is done without.
fn share_out(job: &(dyn Fn() + Sync), threads: Option<NonZeroUsize>) {
    /// `Run::use_threads` allows no more.
    const MOST: usize = 16;
    let threads = threads.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    thread::scope(|scope| {
        (1..threads.min(MOST)).for_each(|_| drop(thread::Builder::new().spawn_scoped(scope, job)));
        job();
    });
}

/// Why the host could not take a run further. A flow that fails is no such error, but a finished run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// The run could not begin.
    #[error(transparent)]
    Start(#[from] StartError),
    /// A snapshot of the run could not be restored.
    #[error(transparent)]
    Snapshot(#[from] LoadError),
    /// A run from a store needs a key, a secret or a tool that this host lacks. It is saved, with every answer that it got,
    /// and can be loaded again.
    #[error(
        "`{node}` cannot run: {cause}\nthe run {run} is saved, with any answer that it was given; resume it with that set up"
    )]
    #[non_exhaustive]
    NotSetUp {
        /// The run's id.
        run: String,
        /// The first node that could not be served.
        node: String,
        /// What is missing.
        cause: String,
    },
    /// The run could not be saved. It stands in the store as it was last committed.
    #[cfg(feature = "store")]
    #[error(transparent)]
    Store(#[from] crate::StoreError),
}

pub(crate) fn new_run_id() -> String {
    Uuid::new_v4().to_string()
}
