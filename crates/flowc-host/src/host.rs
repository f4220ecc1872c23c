//! The host: what answers requests, and the one call that runs a flow with it.

use std::fmt;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use flowc_vm::{Limits, LoadError, Program, Run, Start, StartError};
use uuid::Uuid;

use crate::drive::{Driver, ModelOverride, Progress, Provider, WaitingRun, wants_nodes};
use crate::{Mocks, Observation, StartTime};

type Observer = dyn Fn(&Observation<'_>) + Send + Sync;

/// Runs flows and answers their requests. One host serves any number of runs, from any thread.
#[derive(Clone, Default)]
pub struct Host {
    pub(crate) mocks: Option<Arc<Mocks>>,
    pub(crate) model: Option<ModelOverride>,
    pub(crate) network: Option<bool>,
    pub(crate) is_live: bool,
    /// Those of single tools, which come before all others. In each list, later ones take precedence.
    pub(crate) tools: Vec<Arc<dyn Provider>>,
    pub(crate) providers: Vec<Arc<dyn Provider>>,
    pub(crate) observers: Vec<Arc<Observer>>,
    #[cfg(feature = "scripts")]
    pub(crate) scripts: crate::scripts::Scripts,
    pub(crate) start_time: Option<StartTime>,
    observes_nodes: bool,
    threads: Option<NonZeroUsize>,
    pub(crate) max_time: Option<Duration>,
    pub(crate) max_open_requests: Option<NonZeroUsize>,
    pub(crate) tool_advice: Option<&'static str>,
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

    /// With `false`, no run reaches a model, an HTTP server or an MCP server, here or on a host that resumes it later.
    /// With `true`, a run that began that way may reach them again.
    #[must_use]
    pub fn network(mut self, is_allowed: bool) -> Self {
        self.network = Some(is_allowed);
        self
    }

    /// Lifts what the runs that this host resumes have kept from earlier hosts.
    ///
    /// A run keeps its [mocks](Self::mocks), the model that replaced those of its nodes, and a [network](Self::network)
    /// that was off, in its snapshot too. So a host that forgets one of them sends no real request by mistake.
    #[must_use]
    pub fn live(mut self) -> Self {
        self.is_live = true;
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

    /// Limits the calls of models, tools, servers and scripts that one run has under way. Others wait their turn, and
    /// their timeouts start when they are sent. The default is 256.
    #[must_use]
    pub fn max_open_requests(mut self, count: NonZeroUsize) -> Self {
        self.max_open_requests = Some(count);
        self
    }

    /// How to supply a tool that nothing serves, in the words of the program that has this host.
    #[doc(hidden)]
    #[must_use]
    pub fn tool_advice(mut self, advice: &'static str) -> Self {
        self.tool_advice = Some(advice);
        self
    }

    /// Sets a limit of the run or of the host by its name in JSON.
    #[doc(hidden)]
    pub fn limit_named(self, limits: Limits, name: &str, amount: u64) -> Option<(Host, Limits)> {
        let host = match name {
            "timeMs" => self.max_time(Duration::from_millis(amount)),
            "openRequests" => self.max_open_requests(NonZeroUsize::new(amount.try_into().unwrap_or(usize::MAX))?),
            #[cfg(feature = "scripts")]
            "scriptTimeMs" => self.max_script_time(Duration::from_millis(amount)),
            #[cfg(feature = "scripts")]
            "scriptMemory" => self.max_script_memory(amount),
            _ => return Some((self, limits.named(name, amount)?)),
        };
        Some((host, limits))
    }

    /// Runs an entry until it has finished or can only wait for a person, and blocks meanwhile.
    ///
    /// Unless `start` has them, the run gets a unique id and the local time.
    pub fn run(&self, program: &Program, entry: &str, start: Start) -> Result<Progress, RunError> {
        self.resume(self.prepare(program, entry, start)?)
    }

    /// Goes on with a waiting run: first with the timeouts that have passed, then with the answers it was given.
    pub fn resume(&self, mut waiting: WaitingRun) -> Result<Progress, RunError> {
        if self.threads != Some(NonZeroUsize::MIN) {
            let threads = self.threads;
            waiting.run.use_threads(move |job| share_out(job, threads));
        }
        let ending = waiting.driver.drive(self, &mut waiting.run)?;
        // Work on threads cannot yield, as `resume_async` must.
        waiting.run.use_one_thread();
        Ok(waiting.after(ending))
    }

    /// As [`run`](Self::run), on any executor. It computes on the thread that polls it, and yields every 100,000 steps.
    /// Dropping the future ends the run and cancels its requests.
    ///
    /// ```
    /// use flowc_host::{Host, Project};
    /// use flowc_vm::{Start, Value};
    /// # let project = Project::from_texts([("Shop.flow.yaml", "nodes:
    /// #   main: {type: start, label: Quote, next: price}
    /// #   price: {type: tool, name: look_up_price, next: done}
    /// #   done: {type: end, return: '{ result }'}")]);
    /// # let program = flowc_compiler::compile(project.sources())?.program;
    /// # tokio::runtime::Builder::new_current_thread().enable_time().build()?.block_on(async {
    ///
    /// let host = Host::new().async_tool("look_up_price", |_: Value| async {
    ///     tokio::time::sleep(std::time::Duration::from_millis(1)).await;
    ///     Ok(4)
    /// });
    /// let progress = host.run_async(&program, "Shop-Quote", Start::new()).await?;
    /// assert_eq!(progress.finished().unwrap().into_result()?, Value::from(4));
    /// # Ok::<(), Box<dyn std::error::Error>>(()) })?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub async fn run_async(&self, program: &Program, entry: &str, start: Start) -> Result<Progress, RunError> {
        self.resume_async(self.prepare(program, entry, start)?).await
    }

    /// As [`resume`](Self::resume), in the way of [`run_async`](Self::run_async).
    pub async fn resume_async(&self, mut waiting: WaitingRun) -> Result<Progress, RunError> {
        let ending = waiting.driver.drive_async(self, &mut waiting.run).await?;
        Ok(waiting.after(ending))
    }

    /// Takes up a [snapshot](WaitingRun::snapshot), with a program of the same hash. Nothing happens until it is resumed.
    ///
    /// ```
    /// use flowc_host::{Host, Progress, Project};
    /// use flowc_vm::{Answer, Start};
    /// # let project = Project::from_texts([("Door.flow.yaml", "nodes:
    /// #   main: {type: start, label: Main, next: who}
    /// #   who: {type: ask, prompt: Who is there, next: done}
    /// #   done: {type: end, return: 'Hello {{ result }}'}")]);
    /// # let program = flowc_compiler::compile(project.sources())?.program;
    ///
    /// let host = Host::new();
    /// let Progress::Waiting(waiting) = host.run(&program, "Door-Main", Start::new())? else { unreachable!() };
    /// let bytes = waiting.snapshot();
    ///
    /// let mut waiting = host.restore(&program, &bytes)?;
    /// let question = waiting.pending().next().unwrap().id();
    /// waiting.answer(question, Answer::result("Ann".into()))?;
    /// let outcome = host.resume(waiting)?.finished().unwrap();
    /// assert_eq!(outcome.into_result()?.as_str(), Some("Hello Ann"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn restore(&self, program: &Program, snapshot: &[u8]) -> Result<WaitingRun, LoadError> {
        let (mut run, saved) = Run::restore_with(program, snapshot)?;
        let driver = Box::new(Driver::restore(self, &mut run, saved, false));
        Ok(WaitingRun { run, driver })
    }

    /// A run that has not begun.
    #[doc(hidden)]
    pub fn prepare(&self, program: &Program, entry: &str, start: Start) -> Result<WaitingRun, StartError> {
        let mut time = self.now();
        time.is_local &= !start.has_id_and_time().1;
        Ok(WaitingRun { run: self.start(program, entry, start, time)?, driver: Box::new(Driver::new(self, time)) })
    }

    fn start(&self, program: &Program, entry: &str, mut start: Start, time: StartTime) -> Result<Run, StartError> {
        let (has_id, has_time) = start.has_id_and_time();
        if !has_id {
            start = start.run_id(Uuid::new_v4().hyphenated().encode_lower(&mut Uuid::encode_buffer()));
        }
        if !has_time {
            start = time.apply(start);
        }
        program.start(entry, if self.traces_nodes() { start.trace(true) } else { start })
    }

    pub(crate) fn now(&self) -> StartTime {
        self.start_time.unwrap_or_else(StartTime::now)
    }

    pub(crate) fn traces_nodes(&self) -> bool {
        self.observes_nodes || wants_nodes()
    }

    /// In order of precedence.
    pub(crate) fn providers(&self) -> impl Iterator<Item = &dyn Provider> {
        let providers = self.providers.iter().chain(&self.tools).rev().map(Arc::as_ref);
        #[cfg(feature = "scripts")]
        let providers = providers.chain([&self.scripts as &dyn Provider]);
        providers
    }

    pub(crate) fn run_as(
        &self,
        program: &Program,
        entry: &str,
        start: Start,
        id: &str,
        time: StartTime,
    ) -> Result<Progress, RunError> {
        let mut run = self.start(program, entry, start.run_id(id), time)?;
        let mut driver = Driver::new(self, time);
        Ok(match driver.drive(self, &mut run)? {
            Some(outcome) => Progress::Finished(outcome),
            None => Progress::Waiting(WaitingRun { run, driver: Box::new(driver) }),
        })
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Host").finish_non_exhaustive()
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
    #[doc(hidden)]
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
