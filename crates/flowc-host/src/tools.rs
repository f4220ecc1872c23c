//! Tools that an embedder gives as typed closures.

use std::error::Error;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use flowc_vm::{Answer, Request, RequestKind, Value};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Host;
use crate::drive::{Provider, Reply, Work};
use crate::pool::Pool;
use crate::service::{answer_later, panicked};

/// A call that has timed out runs on, so without a bound a flow could pile up threads.
const MOST_CALLS: usize = 1024;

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
        ToolError::new(crate::explain(&*error.into()))
    }
}

impl fmt::Display for ToolError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl Host {
    /// Serves the `tool` nodes of this name. Their `args` and the result convert through serde; take a [`Value`] to accept any.
    ///
    /// The function runs on a thread of its own, and may block. If the call times out or is cancelled, it runs on and its
    /// result is dropped. At most 1,024 calls of one tool run at once, and others wait. A panic fails the node.
    #[must_use]
    pub fn tool<A: DeserializeOwned, R: Serialize>(
        self,
        name: &str,
        function: impl Fn(A) -> Result<R, ToolError> + Send + Sync + 'static,
    ) -> Self {
        let (function, pool) = (Arc::new(function), Pool::new("flowc-tool", MOST_CALLS, true));
        self.named_tool(name, move |args, reply| {
            let function = Arc::clone(&function);
            let call = AssertUnwindSafe(move || answer(arguments(&args).and_then(&*function)));
            pool.submit(reply, move |reply| reply.send(catch_unwind(call).unwrap_or_else(|panic| panicked(&*panic))))
        })
    }

    /// As [`tool`](Self::tool), for a function that does not block. Its future is dropped if the call times out or is
    /// cancelled.
    ///
    /// Whatever drives the run polls the future. So one that needs a runtime, such as Tokio, goes with
    /// [`run_async`](Self::run_async) on that runtime.
    #[must_use]
    pub fn async_tool<A, R, F>(self, name: &str, function: impl Fn(A) -> F + Send + Sync + 'static) -> Self
    where
        A: DeserializeOwned,
        R: Serialize,
        F: Future<Output = Result<R, ToolError>> + Send + 'static,
    {
        let function = Arc::new(function);
        self.named_tool(name, move |args, reply| {
            let function = Arc::clone(&function);
            answer_later(reply, async move {
                let call = arguments(&args).map(&*function);
                match call {
                    Ok(call) => answer(call.await),
                    Err(misfit) => answer::<R>(Err(misfit)),
                }
            })
        })
    }

    fn named_tool(mut self, name: &str, begin: impl Fn(Value, Reply) -> Work + Send + Sync + 'static) -> Self {
        self.tools.push(Arc::new(NamedTool { name: name.to_owned(), begin }));
        self
    }
}

fn arguments<A: DeserializeOwned>(args: &Value) -> Result<A, ToolError> {
    args.to_serde().map_err(|error| ToolError::from(format!("the `args` do not fit the tool: {error}")).permanent())
}

fn answer<R: Serialize>(returned: Result<R, ToolError>) -> Answer {
    match returned.map(|result| Value::from_serde(&result)) {
        Ok(Ok(result)) => Answer::result(result),
        Ok(Err(error)) => Answer::error(&format!("the tool's result is not JSON: {error}")).permanent(),
        Err(ToolError { message, is_permanent: true }) => Answer::error(&message).permanent(),
        Err(ToolError { message, .. }) => Answer::error(&message),
    }
}

struct NamedTool<F> {
    name: String,
    begin: F,
}

impl<F: Fn(Value, Reply) -> Work + Send + Sync> Provider for NamedTool<F> {
    fn serves(&self, request: &Request) -> bool {
        request.kind() == RequestKind::Tool && request.payload().get("name").and_then(Value::as_str) == Some(&self.name)
    }

    fn begin(&self, request: &Request, reply: Reply) -> Work {
        (self.begin)(request.payload().get("args").cloned().unwrap_or(Value::NULL), reply)
    }
}
