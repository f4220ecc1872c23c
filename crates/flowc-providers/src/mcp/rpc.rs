//! A JSON-RPC client for one connection, independent of the transport.
//!
//! [`RpcClient::request`] puts a message in a queue and waits. The transport takes it from the queue, and passes
//! whatever the server sends to [`RpcClient::receive`], which gives each response to the request that waits for it.
//!
//! Every wait ends, because the timeouts are here and not in the transports. A transport that knows of a failure
//! reports it with [`RpcClient::fail`] or [`RpcClient::close`], which only ends the wait sooner.
//!
//! A server that cannot parse a request answers with an error that has no id. The client attributes such an error to a
//! request by elimination, once the other requests that were waiting have had their responses.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use flowc_vm::{Object, Value};
use reqwest::header::HeaderMap;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, timeout};

use super::error::{Error, METHOD_NOT_FOUND, Malformed, RpcError};
use super::message::{Incoming, encode, object};

pub(super) const INITIALIZE: &str = "initialize";
pub(super) const INITIALIZED: &str = "notifications/initialized";
pub(super) const CANCELLED: &str = "notifications/cancelled";

/// How long a request still waits after an error without an id is attributed to it, in case the attribution is wrong.
const ATTRIBUTION_DELAY: Duration = Duration::from_secs(1);

/// How long a request may wait for its answer.
#[derive(Clone, Copy)]
pub(super) struct Timeouts {
    /// The longest time since the request was made, or since its latest progress notification.
    pub idle: Duration,
    /// The longest time in all, whatever progress is reported.
    pub total: Duration,
}

/// A message for the transport to send.
pub(super) struct Outgoing {
    /// Empty for an answer to the server's request.
    pub method: &'static str,
    pub json: String,
    /// Only HTTP sends these.
    pub headers: HeaderMap,
    /// Present if the message is a request.
    pub handle: Option<RequestHandle>,
}

/// Tells a transport whether a request still waits for its answer.
pub(super) struct RequestHandle {
    pub id: i64,
    status: watch::Sender<Status>,
}

impl RequestHandle {
    /// Whether the request has its answer, has timed out or was cancelled.
    pub fn is_done(&self) -> bool {
        self.status.is_closed()
    }

    pub async fn done(&self) {
        self.status.closed().await;
    }
}

#[derive(Clone)]
enum Status {
    /// Set again by each progress notification.
    Working,
    /// An error without an id can only have been about this request.
    Attributed(Error),
    Done(Result<Value, Error>),
}

pub(super) struct RpcClient {
    queue: mpsc::Sender<Outgoing>,
    last_id: AtomicI64,
    pending: Mutex<Pending>,
    /// Why the connection has ended, once it has.
    closed: watch::Sender<Option<Error>>,
    is_draining: AtomicBool,
    has_answered: AtomicBool,
    has_cancelled: AtomicBool,
    /// The protocol version that `initialize` agreed on. It stays unset for a server that has no `initialize`.
    pub session_version: OnceLock<String>,
    /// When the server last said that its list of tools had changed.
    pub tools_changed_at: watch::Sender<Option<tokio::time::Instant>>,
}

#[derive(Default)]
struct Pending {
    requests: BTreeMap<i64, watch::Sender<Status>>,
    /// Errors that came without an id, oldest first. Each has the id of the latest request at that time.
    errors_without_id: Vec<(i64, Error)>,
}

impl Pending {
    /// Removes a request that has stopped waiting. Returns false if it has had its response.
    fn abandon(&mut self, id: i64) -> bool {
        let Some(status) = self.requests.remove(&id) else { return false };
        // An error without an id may have been this request's, so it must not be attributed to another.
        let own = self.errors_without_id.iter().position(|(latest, _)| id <= *latest);
        if let (Some(own), Status::Working) = (own, &*status.borrow()) {
            self.errors_without_id.remove(own);
        }
        self.attribute_errors();
        true
    }

    /// An error without an id belongs to one of the requests that were waiting when it came. The others will get
    /// answers of their own. So once no more of those requests are left than there are errors, the ones that are left
    /// have failed.
    fn attribute_errors(&mut self) {
        let is_decided =
            |(index, (latest, _)): (usize, &(i64, Error))| self.requests.range(..=latest).count() <= index + 1;
        if let Some(last) = self.errors_without_id.iter().enumerate().rposition(is_decided) {
            let latest = self.errors_without_id[last].0;
            for ((_, status), (_, error)) in self.requests.range(..=latest).zip(self.errors_without_id.drain(..=last)) {
                status.send_replace(Status::Attributed(error));
            }
        }
    }
}

impl RpcClient {
    /// A client, and the queue of messages for its transport.
    pub fn new() -> (Arc<RpcClient>, mpsc::Receiver<Outgoing>) {
        let (queue, outgoing) = mpsc::channel(1024);
        let rpc = RpcClient {
            queue,
            last_id: AtomicI64::new(0),
            pending: Mutex::default(),
            closed: watch::Sender::new(None),
            is_draining: AtomicBool::new(false),
            has_answered: AtomicBool::new(false),
            has_cancelled: AtomicBool::new(false),
            session_version: OnceLock::new(),
            tools_changed_at: watch::Sender::new(None),
        };
        (Arc::new(rpc), outgoing)
    }

    fn pending(&self) -> MutexGuard<'_, Pending> {
        self.pending.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Sends a request once, and waits for its result. Dropping the future tells the server to cancel the request.
    pub async fn request(
        &self,
        method: &'static str,
        mut params: Object,
        headers: HeaderMap,
        timeouts: Timeouts,
    ) -> Result<Value, Error> {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        if let Some(mut meta) = params.get("_meta").and_then(Value::as_object).cloned() {
            meta.insert("progressToken", id.into());
            params.insert("_meta", meta.into());
        }
        let json = encode([("id", id.into()), ("method", method.into()), ("params", params.into())])?;
        let (status, mut updates) = watch::channel(Status::Working);
        self.pending().requests.insert(id, status.clone());
        let _registration = Registration { rpc: self, id, method };

        let send = async {
            let _ =
                self.queue.send(Outgoing { method, json, headers, handle: Some(RequestHandle { id, status }) }).await;
            self.closed().await
        };
        // An answer that came just before the connection closed still counts.
        let outcome = tokio::select! {
            biased;
            outcome = wait(&mut updates, timeouts) => return outcome,
            error = send => Err(error),
        };
        match &*updates.borrow() {
            Status::Working => outcome,
            Status::Attributed(error) => Err(error.clone()),
            Status::Done(outcome) => outcome.clone(),
        }
    }

    pub fn notify(&self, method: &'static str, params: Option<Value>) {
        self.send_one_way(
            method,
            [("method", method.into())].into_iter().chain(params.map(|params| ("params", params))),
        );
    }

    /// The message is dropped if the queue is full, as it is when the server has stopped reading.
    fn send_one_way<'a>(&self, method: &'static str, fields: impl IntoIterator<Item = (&'a str, Value)>) {
        if let Ok(json) = encode(fields) {
            let _ = self.queue.try_send(Outgoing { method, json, headers: HeaderMap::new(), handle: None });
        }
    }

    /// Acts on a message from the server. `request` is the request in whose HTTP response it came, if any.
    pub fn receive(&self, message: Incoming, request: Option<i64>) {
        match message {
            Incoming::Response { id: Some(id), outcome }
                if (1..=self.last_id.load(Ordering::Relaxed)).contains(&id) =>
            {
                self.finish(id, outcome);
            }
            Incoming::Response { outcome, .. } => self.receive_without_id(outcome, request),
            Incoming::Request { id, method } if method == "ping" => {
                self.send_one_way("", [("id", id), ("result", object([]))]);
            }
            // flowc declares no capabilities, so it refuses sampling, elicitation and roots.
            Incoming::Request { id, method } => {
                let message = format!("flowc does not support {method}");
                let error = object([("code", METHOD_NOT_FOUND.into()), ("message", message.into())]);
                self.send_one_way("", [("id", id), ("error", error)]);
            }
            Incoming::Progress(id) => {
                if let Some(status) = self.pending().requests.get(&id) {
                    status.send_replace(Status::Working);
                }
            }
            Incoming::ToolsChanged => _ = self.tools_changed_at.send_replace(Some(tokio::time::Instant::now())),
            Incoming::Notification | Incoming::NotRpc => {}
        }
    }

    /// Acts on a response whose id is missing or belongs to no request. Its result, if it has one, is never used.
    fn receive_without_id(&self, outcome: Result<Value, Error>, request: Option<i64>) {
        match (outcome, request) {
            (Err(error), Some(request)) => self.fail(request, error),
            // The transport reports it if no proper answer follows.
            (Ok(_), Some(_)) => {}
            // Simple servers reject a notification that they do not know as if it were a request.
            (Err(Error::Rpc(RpcError { code: Some(METHOD_NOT_FOUND), .. })), None)
                if self.has_cancelled.load(Ordering::Relaxed) => {}
            (outcome, None) => {
                let error = outcome.err().unwrap_or(Malformed::WrongId.into());
                let mut pending = self.pending();
                pending.errors_without_id.push((self.last_id.load(Ordering::Relaxed), error));
                pending.attribute_errors();
            }
        }
    }

    fn finish(&self, id: i64, outcome: Result<Value, Error>) {
        self.has_answered.store(true, Ordering::Relaxed);
        let mut pending = self.pending();
        if let Some(status) = pending.requests.remove(&id) {
            status.send_replace(Status::Done(outcome));
            pending.attribute_errors();
        }
    }

    /// Fails one request, unless it has been answered.
    pub fn fail(&self, id: i64, error: Error) {
        self.finish(id, Err(error));
    }

    pub fn is_waiting_for(&self, id: i64) -> bool {
        self.pending().requests.contains_key(&id)
    }

    pub fn is_idle(&self) -> bool {
        self.pending().requests.is_empty()
    }

    /// Whether any request has finished, which shows that the server has started.
    pub fn has_answered(&self) -> bool {
        self.has_answered.load(Ordering::Relaxed)
    }

    /// Makes later calls use a new connection, while those under way finish on this one.
    pub fn start_draining(&self) {
        self.is_draining.store(true, Ordering::Relaxed);
    }

    /// Whether a new call may use this connection.
    pub fn is_open(&self) -> bool {
        !self.is_draining.load(Ordering::Relaxed) && self.closed.borrow().is_none()
    }

    /// Fails every request, and makes the transport shut down. Only the first cause is reported.
    pub fn close(&self, cause: Error) {
        self.closed.send_modify(|closed| _ = closed.get_or_insert(cause));
    }

    /// Waits for [`close`](Self::close), and returns its cause.
    pub async fn closed(&self) -> Error {
        let mut closed = self.closed.subscribe();
        closed.wait_for(Option::is_some).await.ok().and_then(|cause| cause.clone()).unwrap_or(Error::Closed)
    }
}

async fn wait(updates: &mut watch::Receiver<Status>, timeouts: Timeouts) -> Result<Value, Error> {
    let began = Instant::now();
    loop {
        let (delay, error) = match updates.borrow_and_update().clone() {
            Status::Working => (timeouts.idle, Error::IdleTimeout(timeouts.idle)),
            Status::Attributed(error) => (ATTRIBUTION_DELAY, error),
            Status::Done(outcome) => return outcome,
        };
        let (delay, error) = match timeouts.total.checked_sub(began.elapsed()) {
            Some(left) if left >= delay => (delay, error),
            Some(left) => (left, Error::TotalTimeout(timeouts.total)),
            None => return Err(Error::TotalTimeout(timeouts.total)),
        };
        if !matches!(timeout(delay, updates.changed()).await, Ok(Ok(()))) {
            return Err(error);
        }
    }
}

/// Takes a request off the list when its future ends or is dropped, and cancels it if it has no answer by then.
struct Registration<'a> {
    rpc: &'a RpcClient,
    id: i64,
    method: &'static str,
}

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        // The protocol forbids cancelling `initialize`.
        if self.rpc.pending().abandon(self.id) && self.method != INITIALIZE {
            self.rpc.has_cancelled.store(true, Ordering::Relaxed);
            self.rpc.notify(CANCELLED, Some(object([("requestId", self.id.into())])));
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::{join, join_all, join3};

    use super::*;

    const SHORT: Duration = Duration::from_millis(20);
    const LONG: Duration = Duration::from_secs(600);

    /// On one thread, so that the order of events does not depend on the machine's load.
    fn run<T>(work: impl Future<Output = T>) -> T {
        tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(work)
    }

    async fn call(rpc: &RpcClient, idle: Duration, total: Duration) -> Result<Value, Error> {
        rpc.request("tools/call", Object::default(), HeaderMap::new(), Timeouts { idle, total }).await
    }

    #[test]
    fn a_request_to_a_silent_server_fails_and_is_cancelled() {
        let (rpc, mut queue) = RpcClient::new();
        assert_eq!(run(call(&rpc, SHORT, LONG)), Err(Error::IdleTimeout(SHORT)));
        assert!(queue.try_recv().unwrap().handle.unwrap().is_done());
        let cancellation = r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}"#;
        assert_eq!(queue.try_recv().unwrap().json, cancellation);
    }

    #[test]
    fn progress_extends_the_idle_timeout_but_not_the_total() {
        let (rpc, _queue) = RpcClient::new();
        let report = async {
            loop {
                rpc.receive(Incoming::Progress(1), None);
                tokio::task::yield_now().await;
            }
        };
        let outcome = run(async {
            tokio::select! {
                biased;
                () = report => unreachable!(),
                outcome = call(&rpc, SHORT, SHORT * 5) => outcome,
            }
        });
        assert_eq!(outcome, Err(Error::TotalTimeout(SHORT * 5)));
    }

    #[test]
    fn the_error_of_a_request_that_gave_up_is_not_attributed_to_another() {
        let (rpc, _queue) = RpcClient::new();
        let impatient = async {
            assert_eq!(call(&rpc, SHORT, LONG).await, Err(Error::IdleTimeout(SHORT)));
            assert!(matches!(*rpc.pending().requests[&2].borrow(), Status::Working));
            rpc.receive(Incoming::Response { id: Some(2), outcome: Ok(true.into()) }, None);
        };
        let server = async { rpc.receive(Incoming::Response { id: None, outcome: Err(Error::TooLarge) }, None) };
        assert_eq!(run(join3(impatient, call(&rpc, LONG, LONG * 2), server)).1, Ok(true.into()));
    }

    #[test]
    fn errors_without_an_id_fail_only_the_requests_that_get_no_answer() {
        let (rpc, _queue) = RpcClient::new();
        let server = async {
            for id in [None, Some(3), None, Some(1)] {
                let outcome = id.map(Value::from).ok_or(Error::TooLarge);
                rpc.receive(Incoming::Response { id, outcome }, None);
            }
        };
        let (outcomes, ()) = run(join(join_all([(); 4].map(|()| call(&rpc, LONG, LONG * 2))), server));
        assert_eq!(outcomes, [Ok(1.into()), Err(Error::TooLarge), Ok(3.into()), Err(Error::TooLarge)]);
    }
}
