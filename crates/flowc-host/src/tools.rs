//! Tools that an embedder gives as closures.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use flowc_vm::{Answer, Request, RequestKind, Value};

use crate::drive::{Provider, Reply, Work};
use crate::pool::Pool;

/// A call that has timed out runs on, so without a bound a flow could pile up threads.
const MOST_CALLS: usize = 1024;

pub(crate) struct ClosureTool<F> {
    name: String,
    function: Arc<F>,
    pool: Arc<Pool>,
}

impl<F> ClosureTool<F> {
    pub(crate) fn new(name: &str, function: F) -> Self {
        ClosureTool { name: name.to_owned(), function: Arc::new(function), pool: Pool::new("flowc-tool", MOST_CALLS) }
    }
}

impl<F: Fn(&Value) -> Answer + Send + Sync + 'static> Provider for ClosureTool<F> {
    fn serves(&self, request: &Request) -> bool {
        request.kind() == RequestKind::Tool && request.payload().get("name").and_then(Value::as_str) == Some(&self.name)
    }

    /// Each call has a thread of its own, so that the calls of parallel branches overlap and a timeout can fire.
    fn begin(&self, request: &Request, reply: Reply) -> Work {
        let function = Arc::clone(&self.function);
        let args = request.payload().get("args").cloned().unwrap_or(Value::NULL);
        let call = move || {
            catch_unwind(AssertUnwindSafe(|| function(&args))).unwrap_or_else(|panic| {
                let words = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
                Answer::error(&format!("the tool panicked: {}", words.unwrap_or("it gave no message")))
            })
        };
        self.pool.submit(reply, move |reply| reply.send(call()))
    }
}
