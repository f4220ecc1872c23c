//! Passes tool calls and events from the VM to Python, and the answers back.
//!
//! The run is driven without the GIL, so it cannot call Python itself. It leaves messages here, and the Python package
//! takes them between steps and calls the user's functions.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use flowc_host::{Activity, Call, Host};
use flowc_vm::{Answer, RequestKind, Value};
use futures_channel::oneshot;

use crate::mutex::lock;

/// A message for Python: its kind (`tool`, `model`, `describe`, `cancel` or `event`), the id of the request, and its data.
///
/// The data of a tool is `[name, args, whether a model has called it]`. That of a model is the request's payload, which the
/// user's function takes whole. That of `describe` is a tool's name or a wildcard.
pub type Message = (&'static str, String, Value);

/// Its locks are never held while anything is woken, since that may wait for the GIL.
#[derive(Default)]
pub struct CallQueue {
    messages: Mutex<Vec<Message>>,
    open: Mutex<BTreeMap<String, Arc<Call>>>,
    /// Where the answer to each `describe` message goes.
    descriptions: Mutex<BTreeMap<String, oneshot::Sender<Answer>>>,
    description_count: AtomicU64,
    /// The errors that models were told of, for the log.
    tool_errors: Mutex<Vec<String>>,
}

impl CallQueue {
    pub fn serve(self: &Arc<Self>, host: Host, kind: RequestKind) -> Host {
        let queue = Arc::clone(self);
        host.serve(kind, move |call| queue.add_call(call))
    }

    pub fn serve_tools(self: &Arc<Self>, host: Host, names: Vec<String>) -> Host {
        let queue = Arc::clone(self);
        host.serve_tools(names, move |call| queue.add_call(call))
    }

    /// Leaves a call for Python. The future never ends, because the answer comes through [`reply`](Self::reply).
    fn add_call(self: &Arc<Self>, call: Call) -> impl Future<Output = Answer> + use<> {
        let id = call.request().id().to_string();
        // Python may have other calls to make first.
        call.queued();
        let data = match call.request().as_tool() {
            Some(tool) => vec![tool.name().into(), tool.args().clone(), call.request().is_from_agent().into()].into(),
            None => call.request().payload().clone(),
        };
        lock(&self.messages).push((call.request().kind().name(), id.clone(), data));
        lock(&self.open).insert(id.clone(), Arc::new(call));
        let guard = CancelOnDrop(Arc::clone(self), id);
        async move {
            let _guard = guard;
            std::future::pending().await
        }
    }

    /// Asks Python for the definitions of the functions that a pattern stands for.
    pub fn describe(&self, pattern: &str) -> impl Future<Output = Answer> + use<> {
        let id = format!("description {}", self.description_count.fetch_add(1, Relaxed));
        let (sender, receiver) = oneshot::channel();
        lock(&self.descriptions).insert(id.clone(), sender);
        lock(&self.messages).push(("describe", id, pattern.into()));
        async move { receiver.await.unwrap_or_else(|_| Answer::error("the run is over")) }
    }

    pub fn observe(self: &Arc<Self>, host: Host) -> Host {
        let queue = Arc::clone(self);
        host.observer(move |observation| lock(&queue.messages).push(("event", String::new(), observation.to_value())))
    }

    pub fn collect_tool_errors(self: &Arc<Self>, host: Host) -> Host {
        let queue = Arc::clone(self);
        host.observer(move |observation| {
            if let Activity::ToolError(call) = observation.activity() {
                lock(&queue.tool_errors).push(call.to_string());
            }
        })
    }

    pub fn take_tool_errors(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.tool_errors))
    }

    pub fn has_messages(&self) -> bool {
        !lock(&self.messages).is_empty()
    }

    /// Drops the `request` events that loading a run has repeated.
    pub fn discard_request_events(&self) {
        let is_request = |event: &Value| event.get("event").and_then(Value::as_str) == Some("request");
        lock(&self.messages).retain(|(kind, _, data)| !(*kind == "event" && is_request(data)));
    }

    pub fn take_messages(&self) -> Vec<Message> {
        std::mem::take(&mut lock(&self.messages))
    }

    /// Answers a call. The answer is dropped if the call has been cancelled.
    pub fn reply(&self, id: &str, answer: Answer) {
        let (open, description) = (lock(&self.open).remove(id), lock(&self.descriptions).remove(id));
        if let Some(call) = open {
            call.finish(answer);
        } else if let Some(sender) = description {
            drop(sender.send(answer));
        }
    }

    pub fn started(&self, id: &str) {
        let call = lock(&self.open).get(id).cloned();
        call.into_iter().for_each(|call| call.started());
    }

    pub fn stream(&self, id: &str, text: &str) {
        let call = lock(&self.open).get(id).cloned();
        call.into_iter().for_each(|call| call.stream(text));
    }
}

/// Lives for as long as the run wants the answer to a call. If it is dropped unanswered, Python is told to cancel the call.
struct CancelOnDrop(Arc<CallQueue>, String);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        let unanswered = lock(&self.0.open).remove(&self.1);
        if unanswered.is_some() {
            lock(&self.0.messages).push(("cancel", std::mem::take(&mut self.1), Value::NULL));
        }
    }
}
