//! Passes tool calls and events from the VM to Python, and the answers back.
//!
//! The run is driven without the GIL, so it cannot call Python itself. It leaves messages here, and the Python package
//! takes them between steps and calls the user's functions. The runs of a batch share one queue, and add to it from several
//! threads while Python waits on it.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use flowc_host::{Activity, Call, Host};
use flowc_runtime::Throttle;
use flowc_vm::{Answer, RequestKind, Value};
use futures_channel::oneshot;
use pyo3::prelude::*;

use crate::mutex::lock;

/// A message for Python: its kind (`tool`, `model`, `describe`, `cancel` or `event`), the id of the call, and its data.
///
/// The data of a tool is `[name, args, whether a model has called it]`. That of a model is the request's payload, which the
/// user's function takes whole. That of `describe` is a tool's name or a wildcard.
pub type Message = (&'static str, String, Value);

/// How many messages a bounded queue holds before an event has to wait.
const MAX_BACKLOG: usize = 4096;

/// Its locks are never held while anything is woken, since that may wait for the GIL.
#[derive(Default)]
pub struct CallQueue {
    messages: Mutex<Vec<Message>>,
    /// Is notified when the first message arrives, when a full queue is emptied, and when either flag below changes.
    has_changed: Condvar,
    /// The flags are changed only while `messages` is locked.
    is_closed: AtomicBool,
    is_bounded: AtomicBool,
    ignores_replies: AtomicBool,
    /// Numbers the calls and descriptions. The id of a request would not do, since it is unique only within its run.
    next_id: AtomicU64,
    open: Mutex<BTreeMap<String, Arc<Call>>>,
    /// Where the answer to each `describe` message goes.
    descriptions: Mutex<BTreeMap<String, oneshot::Sender<Answer>>>,
    /// Lines for Python's log, such as the errors that models were told of.
    warnings: Mutex<Vec<String>>,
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
        let id = self.new_id();
        // Python may have other calls to make first.
        call.queued();
        let data = match call.request().as_tool() {
            Some(tool) => vec![tool.name().into(), tool.args().clone(), call.request().is_from_agent().into()].into(),
            None => call.request().payload().clone(),
        };
        let kind = call.request().kind().name();
        // Python may answer as soon as it has the message, so the call must be open by then.
        lock(&self.open).insert(id.clone(), Arc::new(call));
        self.push((kind, id.clone(), data));
        let guard = CancelOnDrop(Arc::clone(self), id);
        async move {
            let _guard = guard;
            std::future::pending().await
        }
    }

    /// Asks Python for the definitions of the functions that a pattern stands for.
    pub fn describe(&self, pattern: &str) -> impl Future<Output = Answer> + use<> {
        let id = self.new_id();
        let (sender, receiver) = oneshot::channel();
        lock(&self.descriptions).insert(id.clone(), sender);
        self.push(("describe", id, pattern.into()));
        async move { receiver.await.unwrap_or_else(|_| Answer::error("the run is over")) }
    }

    pub fn observe(self: &Arc<Self>, host: Host) -> Host {
        let queue = Arc::clone(self);
        host.observer(move |observation| {
            queue.wait_for_room();
            queue.push(("event", String::new(), observation.to_value()));
        })
    }

    pub fn collect_warnings(self: &Arc<Self>, host: Host) -> Host {
        let queue = Arc::clone(self);
        host.observer(move |observation| match observation.activity() {
            Activity::ToolError(call) => queue.warn(call.to_string()),
            Activity::Log { request, line, .. } if Throttle::is_warning(request, line) => queue.warn(line.to_owned()),
            _ => {}
        })
    }

    pub fn warn(&self, line: String) {
        lock(&self.warnings).push(line);
    }

    /// Passes the warnings to the logger `flowc`.
    pub fn log_warnings(&self, py: Python<'_>) -> PyResult<()> {
        let warnings = std::mem::take(&mut *lock(&self.warnings));
        for line in warnings {
            py.import("logging")?.call_method1("getLogger", ("flowc",))?.call_method1("warning", ("%s", line))?;
        }
        Ok(())
    }

    fn new_id(&self) -> String {
        self.next_id.fetch_add(1, Relaxed).to_string()
    }

    fn push(&self, message: Message) {
        let mut messages = lock(&self.messages);
        messages.push(message);
        if messages.len() == 1 {
            self.has_changed.notify_all();
        }
    }

    /// With `true`, a run waits while Python is far behind with the events. Another thread must then be taking them.
    pub fn set_bounded(&self, is_bounded: bool) {
        let _messages = lock(&self.messages);
        self.is_bounded.store(is_bounded, Relaxed);
        self.has_changed.notify_all();
    }

    fn wait_for_room(&self) {
        let is_full = |messages: &mut Vec<Message>| messages.len() >= MAX_BACKLOG && self.is_bounded.load(Relaxed);
        drop(self.has_changed.wait_while(lock(&self.messages), is_full));
    }

    /// Waits until there are messages, or the queue is closed, or a second has passed. Returns whether it is still open.
    pub fn wait_for_messages(&self) -> bool {
        let is_idle = |messages: &mut Vec<Message>| messages.is_empty() && !self.is_closed.load(Relaxed);
        // Warnings wake nobody, so the wait is bounded.
        let waited = self.has_changed.wait_timeout_while(lock(&self.messages), Duration::from_secs(1), is_idle);
        let _messages = waited.unwrap_or_else(PoisonError::into_inner);
        !self.is_closed.load(Relaxed)
    }

    /// Says that no more messages will come.
    pub fn close(&self) {
        let _messages = lock(&self.messages);
        self.is_closed.store(true, Relaxed);
        self.has_changed.notify_all();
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
        let messages = std::mem::take(&mut *lock(&self.messages));
        if messages.len() >= MAX_BACKLOG {
            self.has_changed.notify_all();
        }
        messages
    }

    /// Drops every later reply. Once a batch is interrupted, its calls fail because they are cancelled, and a store must
    /// not keep those failures.
    pub fn ignore_replies(&self) {
        self.ignores_replies.store(true, Relaxed);
    }

    /// Answers a call. The answer is dropped if the call has been cancelled.
    pub fn reply(&self, id: &str, answer: Answer) {
        if self.ignores_replies.load(Relaxed) {
            return;
        }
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
            self.0.push(("cancel", std::mem::take(&mut self.1), Value::NULL));
        }
    }
}
