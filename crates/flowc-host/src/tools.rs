//! Tools that an embedder gives as closures.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;

use flowc_vm::{Answer, Request, RequestKind, Value};

use crate::drive::{Provider, Reply, Work};

pub(crate) struct ClosureTool<F> {
    pub(crate) name: String,
    pub(crate) function: Arc<F>,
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
        // If no thread can be made, `reply` is dropped, which fails the request.
        let _ = thread::Builder::new().name("flowc-tool".into()).spawn(move || reply.send(call()));
        Work::default()
    }
}
