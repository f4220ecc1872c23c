//! The [`Host`]: a builder for what answers requests, and the calls that run a flow with it.
//!
//! A host is a thin layer over the runtime's [`Environment`]. It orders the providers, and supplies what the runtime
//! cannot: the system's clock, unique ids and threads.

use std::fmt;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use flowc_runtime::host_tools::Tool;
use flowc_runtime::provider::Provider;
use flowc_runtime::{Driver, Environment, ModelOverride, Observation};
use flowc_system::clock::{StartTime, SystemClock};
use flowc_vm::{Answer, LoadError, Program, RequestKind, Run, Start, StartError};
use serde::Serialize;
use serde::de::DeserializeOwned;
use uuid::Uuid;

use crate::error::RunError;
use crate::executor::{drive_async, drive_blocking};
use crate::functions::{self, Call, ToolError};
use crate::mocks::Mocks;
use crate::progress::{Progress, WaitingRun};

/// Runs flows and answers their requests. One host serves any number of runs, from any thread.
#[derive(Clone)]
pub struct Host {
    /// Its providers are in order of rising precedence: the script sandbox, those for whole kinds, and single tools.
    pub(crate) environment: Environment,
    /// How many providers at the end of that list are single tools.
    tool_count: usize,
    #[cfg(feature = "scripts")]
    scripts: flowc_script::Scripts,
    pub(crate) start_time: Option<StartTime>,
    threads: Option<NonZeroUsize>,
}

impl Default for Host {
    fn default() -> Self {
        let host = Host {
            environment: Environment::new(&SystemClock),
            tool_count: 0,
            #[cfg(feature = "scripts")]
            scripts: flowc_script::Scripts::default(),
            start_time: None,
            threads: None,
        };
        #[cfg(feature = "scripts")]
        let host = host.with_provider(Arc::new(flowc_script::Scripts::default()));
        host
    }
}

/// What answers requests.
impl Host {
    /// A host that serves only scripts (with the feature `scripts`) and timers, in real time.
    pub fn new() -> Self {
        Self::default()
    }

    /// Serves one tool, for `tool` nodes and for agents that list it. The arguments and the result convert through serde;
    /// take a [`Value`](flowc_vm::Value) to accept any.
    ///
    /// `tool` is a name, or a [`Tool`] that also tells a model what the function does and which arguments it takes. If a
    /// model's arguments do not convert, the model is told why, and the function is not called.
    ///
    /// ```
    /// use flowc_host::{Host, Tool};
    /// use flowc_vm::Value;
    ///
    /// #[derive(serde::Deserialize)]
    /// struct Order { id: String }
    ///
    /// let schema = Value::from_json(r#"{"properties": {"id": {"type": "string"}}, "required": ["id"]}"#)?;
    /// let find_order = Tool::new("find_order").description("Finds an order by its id.").parameters(schema);
    /// let host = Host::new().tool(find_order, |order: Order| Ok(format!("{} has been shipped", order.id)));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// The function runs on a thread of its own, and may block. If the call times out or is cancelled, it runs on and its
    /// result is dropped. At most 1,024 calls of one tool run at once, and others wait. A panic fails the node.
    #[must_use]
    pub fn tool<A: DeserializeOwned, R: Serialize>(
        self,
        tool: impl Into<Tool>,
        function: impl Fn(A) -> Result<R, ToolError> + Send + Sync + 'static,
    ) -> Self {
        self.with_tool(functions::blocking_tool(tool.into(), function))
    }

    /// As [`tool`](Self::tool), for a function that does not block. Its future is dropped if the call times out or is
    /// cancelled.
    ///
    /// Whatever drives the run polls the future. So one that needs a runtime, such as Tokio, goes with
    /// [`run_async`](Self::run_async) on that runtime.
    #[must_use]
    pub fn async_tool<A, R, F>(self, tool: impl Into<Tool>, function: impl Fn(A) -> F + Send + Sync + 'static) -> Self
    where
        A: DeserializeOwned,
        R: Serialize,
        F: Future<Output = Result<R, ToolError>> + Send + 'static,
    {
        self.with_tool(functions::async_tool(tool.into(), function))
    }

    /// Answers every request of one kind with `function`: your own model, say, or tools whose names are not known yet.
    ///
    /// It replaces what served that kind before, apart from mocks, single tools and timers. Its future is treated as that
    /// of an [`async_tool`](Self::async_tool).
    ///
    /// If a model's error has no `reason` in its details, and its words say that the context is full, it gets the reason
    /// `context`. The run then leaves out old turns and calls again.
    ///
    /// ```
    /// use flowc_host::{Host, Project};
    /// use flowc_vm::{Answer, RequestKind, Start};
    /// # let project = Project::from_texts([("Chat.flow.yaml", "nodes:
    /// #   main: {type: start, label: Main, next: reply}
    /// #   reply: {type: agent, prompts: [{role: user, content: Hi}], next: done}
    /// #   done: {type: end, return: '{ result }'}")]);
    /// # let program = flowc_compiler::compile(project.sources())?.program;
    ///
    /// let host = Host::new().serve(RequestKind::Model, |call| async move {
    ///     let model = call.request().as_model().unwrap();
    ///     assert_eq!(model.messages().next().unwrap().text(), "Hi");
    ///     call.stream("Hello");
    ///     Answer::result("Hello".into()).usage(12, 1)
    /// });
    /// let outcome = host.run(&program, "Chat-Main", Start::new())?.finished().unwrap();
    /// assert_eq!(outcome.into_result()?.as_str(), Some("Hello"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn serve<F>(mut self, kind: RequestKind, function: impl Fn(Call) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Answer> + Send + 'static,
    {
        if kind == RequestKind::Model {
            self.environment.model = Some(ModelOverride::Function);
        }
        self.with_provider(functions::service(kind, None, function))
    }

    /// As [`serve`](Self::serve), for the tools of these names only. Others go on to the MCP servers.
    #[must_use]
    pub fn serve_tools<F>(
        self,
        names: impl IntoIterator<Item = String>,
        function: impl Fn(Call) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Answer> + Send + 'static,
    {
        self.serve_described_tools(names.into_iter().map(Tool::new), function)
    }

    /// As [`serve_tools`](Self::serve_tools), with what a model is told about each tool.
    #[must_use]
    pub fn serve_described_tools<F>(
        self,
        tools: impl IntoIterator<Item = Tool>,
        function: impl Fn(Call) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Answer> + Send + 'static,
    {
        self.with_tool(functions::service(RequestKind::Tool, Some(tools.into_iter().collect()), function))
    }

    /// Serves `agent` nodes. Nothing is set up until the first of them runs.
    #[cfg(feature = "models")]
    #[must_use]
    pub fn models(mut self, models: flowc_providers::Models) -> Self {
        self.environment.model = models.model_override();
        self.with_provider(models.into_provider())
    }

    /// Decides whether `agent` nodes may name their own `baseUrl`, with which a flow can reach every address that this
    /// process can. By default they may only if the host serves [`http`](Self::http) nodes, which can do so too.
    #[must_use]
    pub fn base_urls(mut self, is_allowed: bool) -> Self {
        self.environment.allows_base_urls = Some(is_allowed);
        self
    }

    /// Sets the function that looks up each `{secret: NAME}`, for the `apiKey` of `agent` nodes and for `http` nodes.
    /// It replaces the one from `Http::secrets`. A flow can send the value to any address that it may reach.
    #[cfg(any(feature = "http", feature = "models"))]
    #[must_use]
    pub fn secrets(self, lookup: impl Fn(&str) -> Option<String> + Send + Sync + 'static) -> Self {
        // It goes among the tools, because they take precedence over whatever is added later.
        self.with_tool(Arc::new(flowc_providers::SecretSource::new(Arc::new(lookup))))
    }

    /// Serves `http` nodes. Flows can then reach every address that this process can.
    #[cfg(feature = "http")]
    #[must_use]
    pub fn http(mut self, settings: flowc_providers::Http) -> Self {
        self.environment.allows_base_urls.get_or_insert(true);
        self.with_provider(settings.into_provider())
    }

    /// Serves and describes the tools that no function of [`Host::tool`] does.
    #[cfg(feature = "mcp")]
    #[must_use]
    pub fn mcp(self, servers: flowc_providers::McpServers) -> Self {
        self.with_provider(Arc::new(servers))
    }

    fn with_provider(mut self, provider: Arc<dyn Provider>) -> Self {
        self.environment.providers.insert(self.environment.providers.len() - self.tool_count, provider);
        self
    }

    pub(crate) fn with_tool(mut self, tool: Arc<dyn Provider>) -> Self {
        self.environment.providers.push(tool);
        self.tool_count += 1;
        self
    }

    /// Sets what the error for a missing tool tells users to do, such as "name its server with --mcp".
    #[must_use]
    pub fn missing_tool_hint(mut self, hint: &'static str) -> Self {
        self.environment.missing_tool_hint = hint;
        self
    }

    /// Answers from `mocks` before anything else, and puts runs on the virtual clock.
    #[must_use]
    pub fn mocks(mut self, mocks: Mocks) -> Self {
        self.environment.mocks = Some(Arc::new(mocks.0));
        self
    }

    /// With `false`, no run reaches a model, an HTTP server or an MCP server, here or on a host that resumes it later.
    /// With `true`, a run that began that way may reach them again.
    #[must_use]
    pub fn network(mut self, is_allowed: bool) -> Self {
        self.environment.network = Some(is_allowed);
        self
    }

    /// Makes the runs that this host resumes drop the settings that they have kept from earlier hosts.
    ///
    /// A run and its snapshots keep three settings: its [mocks](Self::mocks), the model that replaced those of its nodes,
    /// and a [network](Self::network) that was off. So a host that forgets one of them sends no real request by mistake.
    #[must_use]
    pub fn live(mut self) -> Self {
        self.environment.is_live = true;
        self
    }
}

/// Observers, time and limits.
impl Host {
    /// Tells `observer` of all that happens, in order within each run, on the thread that drives the run.
    /// A host may have several.
    #[must_use]
    pub fn observer(mut self, observer: impl Fn(&Observation<'_>) + Send + Sync + 'static) -> Self {
        self.environment.observers.push(Arc::new(observer));
        self
    }

    /// Tells observers of every visit to a node too, which makes runs several times slower.
    #[must_use]
    pub fn observe_nodes(mut self) -> Self {
        self.environment.observes_nodes = true;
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
        self.environment.max_time = Some(time);
        self
    }

    /// Limits the calls of models, tools, servers and scripts that one run has under way. Others wait their turn, and
    /// their timeouts start when they are sent. The default is 256.
    #[must_use]
    pub fn max_open_requests(mut self, count: NonZeroUsize) -> Self {
        self.environment.max_open_requests = count;
        self
    }

    /// Limits the real time that one call of a script may take. The default is 30 s.
    #[cfg(feature = "scripts")]
    #[must_use]
    pub fn max_script_time(self, time: Duration) -> Self {
        self.with_scripts(|scripts| scripts.max_time(time))
    }

    /// Limits the bytes that one call of a script may hold, and likewise write back and log. The default is 512 MiB.
    #[cfg(feature = "scripts")]
    #[must_use]
    pub fn max_script_memory(self, bytes: u64) -> Self {
        self.with_scripts(|scripts| scripts.max_memory(bytes))
    }

    #[cfg(feature = "scripts")]
    fn with_scripts(mut self, change: impl FnOnce(flowc_script::Scripts) -> flowc_script::Scripts) -> Self {
        self.scripts = change(self.scripts);
        self.environment.providers[0] = Arc::new(self.scripts);
        self
    }
}

/// Running flows.
impl Host {
    /// Runs an entry until it has finished or can only wait for a person, and blocks meanwhile.
    ///
    /// Unless `start` has them, the run gets a unique id and the local time.
    pub fn run(&self, program: &Program, entry: &str, start: Start) -> Result<Progress, RunError> {
        self.resume(self.prepare(program, entry, start)?)
    }

    /// Continues a waiting run. It first takes the timeouts that have passed, and then the answers that it was given.
    pub fn resume(&self, mut waiting: WaitingRun) -> Result<Progress, RunError> {
        if self.threads != Some(NonZeroUsize::MIN) {
            let threads = self.threads;
            waiting.driver.run_mut().use_threads(move |job| run_on_threads(job, threads));
        }
        let outcome = drive_blocking(&mut waiting.driver, &self.environment)?;
        // The run may next be given to `resume_async`, which must yield. Work on threads cannot.
        waiting.driver.run_mut().use_one_thread();
        Ok(waiting.into_progress(outcome))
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
        let outcome = drive_async(&mut waiting.driver, &self.environment).await?;
        Ok(waiting.into_progress(outcome))
    }

    /// Restores a [snapshot](WaitingRun::snapshot), with a program of the same hash. Nothing happens until it is resumed.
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
        let saved = Run::restore_with(program, snapshot)?;
        Ok(WaitingRun { driver: Box::new(Driver::restore(saved, &self.environment, self.now(program).unix_ms())) })
    }

    /// Creates a run without running it. Pass it to [`resume`](Self::resume).
    pub fn prepare(&self, program: &Program, entry: &str, start: Start) -> Result<WaitingRun, StartError> {
        Ok(WaitingRun { driver: Box::new(self.new_driver(program, entry, start, self.now(program))?) })
    }

    /// The time that a run of `program` takes as the present.
    pub(crate) fn now(&self, program: &Program) -> StartTime {
        self.start_time.unwrap_or_else(|| StartTime::now_for(program))
    }

    #[inline]
    pub(crate) fn new_driver(
        &self,
        program: &Program,
        entry: &str,
        mut start: Start,
        now: StartTime,
    ) -> Result<Driver<RunError>, StartError> {
        let (has_id, has_time) = start.has_id_and_time();
        if !has_id {
            start = start.run_id(Uuid::new_v4().hyphenated().encode_lower(&mut Uuid::encode_buffer()));
        }
        if !has_time {
            start = start.now(now.unix_ms(), now.utc_offset_minutes());
        }
        let run = program.start(entry, if self.environment.needs_trace() { start.trace(true) } else { start })?;
        Ok(Driver::new(run, &self.environment, now.unix_ms(), now.zone().filter(|_| !has_time)))
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Host").finish_non_exhaustive()
    }
}

/// Runs `job` on this thread and on others at once. If the system refuses a thread, the others do its share.
fn run_on_threads(job: &(dyn Fn() + Sync), threads: Option<NonZeroUsize>) {
    /// `Run::use_threads` allows no more.
    const MAX_THREADS: usize = 16;
    let threads = threads.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    thread::scope(|scope| {
        (1..threads.min(MAX_THREADS)).for_each(|_| drop(thread::Builder::new().spawn_scoped(scope, job)));
        job();
    });
}
