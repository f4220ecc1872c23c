//! Turns an embedder's functions into providers.
//!
//! A *tool* is a typed function that serves the calls of one name, from `tool` nodes and from models. It either blocks,
//! and runs on a thread pool, or returns a future, which is polled together with the run. A *service* is a function that answers every request of one
//! kind. A panic in any of them fails the node, and not the process.

use std::any::Any;
use std::collections::BTreeMap;
use std::error::Error;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use flowc_runtime::context_overflow;
use flowc_runtime::host_tools::{Tool, ToolListing, ToolQuery, ready_listing};
use flowc_runtime::provider::{Provider, Reply, Reporter, Work, describe_error};
use flowc_system::thread_pool::ThreadPool;
use flowc_vm::{Answer, Request, RequestKind, Value};
use futures_util::FutureExt;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A call that has timed out keeps its thread, so without a bound a flow could use up all threads.
const MAX_THREADS_PER_TOOL: usize = 1024;

/// Why a tool failed, which the flow sees as a `ToolError`. Text and any error that is `Send` and `Sync` convert
/// to it, so `?` works in a tool.
#[derive(Debug)]
pub struct ToolError {
    message: String,
    is_permanent: bool,
}

impl ToolError {
    /// With this message.
    pub fn new(message: impl fmt::Display) -> Self {
        ToolError { message: message.to_string(), is_permanent: false }
    }

    /// Says that trying again cannot help, so that only a `retry` that names `ToolError` does.
    #[must_use]
    pub fn permanent(self) -> Self {
        ToolError { is_permanent: true, ..self }
    }
}

impl<E: Into<Box<dyn Error + Send + Sync>>> From<E> for ToolError {
    fn from(error: E) -> Self {
        ToolError::new(describe_error(&*error.into()))
    }
}

impl fmt::Display for ToolError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

pub(crate) fn blocking_tool<A: DeserializeOwned, R: Serialize>(
    tool: Tool,
    function: impl Fn(A) -> Result<R, ToolError> + Send + Sync + 'static,
) -> Arc<dyn Provider> {
    let (function, pool) = (Arc::new(function), ThreadPool::new("flowc-tool", MAX_THREADS_PER_TOOL, true));
    let begin = move |args: Value, reply| {
        let function = Arc::clone(&function);
        let call = AssertUnwindSafe(move || to_answer(read_arguments(&args).and_then(&*function)));
        pool.submit(reply, move |reply| reply.send(catch_unwind(call).unwrap_or_else(|panic| panic_answer(&*panic))))
    };
    Arc::new(NamedTool { tool, begin })
}

pub(crate) fn async_tool<A, R, F>(tool: Tool, function: impl Fn(A) -> F + Send + Sync + 'static) -> Arc<dyn Provider>
where
    A: DeserializeOwned,
    R: Serialize,
    F: Future<Output = Result<R, ToolError>> + Send + 'static,
{
    let function = Arc::new(function);
    let begin = move |args: Value, reply| {
        let function = Arc::clone(&function);
        answer_when_ready(reply, async move {
            let call = read_arguments(&args).map(&*function);
            match call {
                Ok(call) => to_answer(call.await),
                Err(error) => to_answer::<R>(Err(error)),
            }
        })
    };
    Arc::new(NamedTool { tool, begin })
}

fn read_arguments<A: DeserializeOwned>(args: &Value) -> Result<A, ToolError> {
    args.to_serde().map_err(|error| ToolError::from(format!("the `args` do not fit the tool: {error}")).permanent())
}

fn to_answer<R: Serialize>(returned: Result<R, ToolError>) -> Answer {
    match returned.map(|result| Value::from_serde(&result)) {
        Ok(Ok(result)) => Answer::result(result),
        Ok(Err(error)) => Answer::error(&format!("the tool's result is not JSON: {error}")).permanent(),
        Err(ToolError { message, is_permanent: true }) => Answer::error(&message).permanent(),
        Err(ToolError { message, .. }) => Answer::error(&message),
    }
}

struct NamedTool<F> {
    tool: Tool,
    begin: F,
}

impl<F: Fn(Value, Reply) -> Work + Send + Sync> Provider for NamedTool<F> {
    fn serves(&self, request: &Request) -> bool {
        request.as_tool().is_some_and(|tool| tool.name() == self.tool.name())
    }

    fn describe_tools(&self, query: ToolQuery<'_>) -> Option<ToolListing> {
        ready_listing(query.pattern.matches(self.tool.name()).then(|| self.tool.clone()))
    }

    fn begin(&self, request: &Request, reply: Reply) -> Work {
        (self.begin)(request.as_tool().map_or(Value::NULL, |tool| tool.args().clone()), reply)
    }
}

/// A request that [`Host::serve`](crate::Host::serve) hands to a function.
pub struct Call {
    request: Request,
    reporter: Reporter,
}

impl Call {
    /// What is asked.
    pub fn request(&self) -> &Request {
        &self.request
    }

    /// Tells observers of a piece of the answer, as [`Activity::Text`](crate::Activity::Text).
    pub fn stream(&self, text: &str) {
        self.reporter.text(text.to_owned());
    }

    /// Says that the call has to wait for its turn. Its timeout does not run until it is [started](Self::started).
    pub fn queued(&self) {
        self.reporter.queued();
    }

    /// Says that a [queued](Self::queued) call begins now.
    pub fn started(&self) {
        self.reporter.started();
    }

    /// Answers the request now, from any thread, and has the function's future dropped.
    ///
    /// The answer counts from this moment, however late the run is next polled.
    pub fn finish(&self, answer: Answer) {
        self.reporter.finish(Ok(context_overflow::classify(&self.request, answer)));
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Call").field(&self.request).finish()
    }
}

/// With `tools`, it serves only those tools.
pub(crate) fn service<F>(
    kind: RequestKind,
    tools: Option<Vec<Tool>>,
    function: impl Fn(Call) -> F + Send + Sync + 'static,
) -> Arc<dyn Provider>
where
    F: Future<Output = Answer> + Send + 'static,
{
    let tools = tools.map(|tools| tools.into_iter().map(|tool| (tool.name().to_owned(), tool)).collect());
    Arc::new(Service { kind, tools, function: Arc::new(function) })
}

struct Service<G> {
    kind: RequestKind,
    tools: Option<BTreeMap<String, Tool>>,
    function: Arc<G>,
}

impl<G, F> Provider for Service<G>
where
    G: Fn(Call) -> F + Send + Sync + 'static,
    F: Future<Output = Answer> + Send + 'static,
{
    fn serves(&self, request: &Request) -> bool {
        let is_named =
            |tools: &BTreeMap<String, Tool>| request.as_tool().is_some_and(|tool| tools.contains_key(tool.name()));
        request.kind() == self.kind && self.tools.as_ref().is_none_or(is_named)
    }

    fn describe_tools(&self, query: ToolQuery<'_>) -> Option<ToolListing> {
        let pattern = query.pattern;
        match &self.tools {
            Some(tools) => ready_listing(tools.values().filter(|tool| pattern.matches(tool.name())).cloned()),
            // A function that serves every tool cannot list a group.
            None => ready_listing(
                (self.kind == RequestKind::Tool && pattern.prefix().is_none()).then(|| Tool::new(pattern.0)),
            ),
        }
    }

    fn begin(&self, request: &Request, reply: Reply) -> Work {
        let (function, call) =
            (Arc::clone(&self.function), Call { request: request.clone(), reporter: reply.reporter() });
        let request = request.clone();
        answer_when_ready(reply, async move { context_overflow::classify(&request, function(call).await) })
    }
}

fn answer_when_ready(reply: Reply, answer: impl Future<Output = Answer> + Send + 'static) -> Work {
    let caught = AssertUnwindSafe(answer).catch_unwind();
    Work::polled(caught.map(|answer| reply.send(answer.unwrap_or_else(|panic| panic_answer(&*panic)))))
}

fn panic_answer(panic: &dyn Any) -> Answer {
    let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
    Answer::error(&format!("the function panicked: {}", message.unwrap_or("it gave no message")))
}
