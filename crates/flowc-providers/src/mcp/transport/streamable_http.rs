//! The Streamable HTTP transport.
//!
//! Each message is a POST of its own. A request's answer comes in the response, either as JSON or in a stream of
//! events. A stream that breaks is resumed with a GET, which asks only for the events that were missed. The POST is
//! never repeated.
//!
//! Before protocol 2026-07-28 a server may also keep a session, which it names in a header. Such a server can send
//! requests of its own on a separate stream, and may wait for their answers, so that stream is kept open.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderValue};
use reqwest::{RequestBuilder, Response};
use tokio::sync::mpsc::Receiver;
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::http::{self, ACKNOWLEDGE_TIMEOUT, Endpoint, EventStream, deliver};
use crate::mcp::error::{Error, Malformed};
use crate::mcp::headers::PROTOCOL_VERSION;
use crate::mcp::message::{self, Incoming};
use crate::mcp::rpc::{CANCELLED, INITIALIZE, INITIALIZED, Outgoing, RpcClient};
use crate::mcp::shutdown::Shutdown;

const SESSION_ID: &str = "mcp-session-id";

/// The wait before reconnecting to a stream whose server has named none, and the longest that it may name.
const RECONNECT_DELAY: Duration = Duration::from_secs(1);
const MAX_RECONNECT_DELAY: Duration = Duration::from_secs(60);

/// A stream is given up after this many reconnections in a row that bring no new event.
const MAX_RECONNECTIONS: u32 = 2;

/// How long calls wait for the session's own stream to open. Some servers send no headers until its first event.
const LISTEN_TIMEOUT: Duration = Duration::from_millis(250);

struct Session {
    endpoint: Endpoint,
    rpc: Arc<RpcClient>,
    id: OnceLock<HeaderValue>,
}

pub(super) async fn run(
    endpoint: Endpoint,
    rpc: Arc<RpcClient>,
    mut queue: Receiver<Outgoing>,
    mut shutdown: Shutdown,
) {
    let session = Arc::new(Session { endpoint, rpc, id: OnceLock::new() });
    let (mut streams, mut notifications) = (JoinSet::new(), JoinSet::new());
    let transport = async {
        while let Some(message) = queue.recv().await {
            while streams.try_join_next().or_else(|| notifications.try_join_next()).is_some() {}
            let session = Arc::clone(&session);
            match message.method {
                _ if message.handle.is_some() => _ = streams.spawn(session.request(message)),
                // This must arrive before any request.
                INITIALIZED => {
                    Arc::clone(&session).notify(message).await;
                    if session.id.get().is_some() {
                        let (opened, is_open) = oneshot::channel();
                        streams.spawn(session.listen(opened));
                        let _ = timeout(LISTEN_TIMEOUT, is_open).await;
                    }
                }
                // From protocol 2026-07-28 on, closing the response is what cancels a request.
                CANCELLED if session.rpc.session_version.get().is_none() => {}
                _ => _ = notifications.spawn(session.notify(message)),
            }
        }
        Error::Closed
    };
    shutdown.supervise(&session.rpc, transport).await;

    drop(streams);
    let finish = async {
        while notifications.join_next().await.is_some() {}
        if session.id.get().is_some() {
            let Endpoint { client, url } = &session.endpoint;
            let _ = session.with_session(client.delete(url.clone())).send().await;
        }
    };
    let _ = timeout(ACKNOWLEDGE_TIMEOUT, finish).await;
}

impl Session {
    fn with_session(&self, request: RequestBuilder) -> RequestBuilder {
        let version = self.rpc.session_version.get().and_then(|version| HeaderValue::from_str(version).ok());
        let mut headers = HeaderMap::new();
        for (name, value) in [(SESSION_ID, self.id.get().cloned()), (PROTOCOL_VERSION, version)] {
            if let Some(value) = value {
                headers.insert(name, value);
            }
        }
        request.headers(headers)
    }

    fn post(&self, json: String) -> RequestBuilder {
        self.with_session(self.endpoint.post(&self.endpoint.url, json))
    }

    /// Sends a message that has no answer. If it fails, the next request finds out why.
    async fn notify(self: Arc<Self>, message: Outgoing) {
        let _ = timeout(ACKNOWLEDGE_TIMEOUT, self.post(message.json).send()).await;
    }

    /// Sends a request and reads its response, for as long as the request waits.
    async fn request(self: Arc<Self>, Outgoing { method, json, headers, handle }: Outgoing) {
        let Some(handle) = handle else { return };
        let exchange = async {
            let response =
                http::send(self.post(json).headers(headers)).await.map_err(|error| self.check_session(error))?;
            if let (INITIALIZE, Some(id)) = (method, response.headers().get(SESSION_ID)) {
                let _ = self.id.set(id.clone());
            }
            match http::is_event_stream(&response) && response.status() != 202 {
                true => self.read_stream(response, handle.id).await,
                false => self.read_json(response, handle.id).await,
            }
        };
        tokio::select! {
            biased;
            () = handle.done() => {}
            outcome = exchange => {
                if let Err(error) = outcome {
                    self.rpc.fail(handle.id, error);
                }
            }
        }
    }

    /// Stops new calls from using the connection if the server has rejected its session.
    fn check_session(&self, error: Error) -> Error {
        match &error {
            _ if self.id.get().is_none() => error,
            Error::Http { status: 404, .. } => {
                self.rpc.start_draining();
                Error::SessionExpired
            }
            // Many servers report an expired session in this way. The protocol does not define it, so the call is not
            // sent again.
            Error::Http { status: 400, cause } if cause.to_lowercase().contains("session") => {
                self.rpc.start_draining();
                error
            }
            _ => error,
        }
    }

    async fn read_json(&self, response: Response, request: i64) -> Result<(), Error> {
        let status = response.status().as_u16();
        let body = http::read_body(response).await?;
        let messages = message::parse(&body);
        if messages == [Incoming::NotRpc] && status != 202 && !body.trim_ascii().is_empty() {
            return Err(Malformed::NotRpc.into());
        }
        messages.into_iter().for_each(|message| self.rpc.receive(message, Some(request)));
        if self.rpc.is_waiting_for(request) { Err(Error::NoAnswer(status)) } else { Ok(()) }
    }

    /// Reads events until the request has its answer, and resumes the stream if it ends before that.
    async fn read_stream(&self, response: Response, request: i64) -> Result<(), Error> {
        let mut position = Position::default();
        let (mut response, mut reconnections) = (Some(response), 0);
        loop {
            let before = position.last_event_id.clone();
            let ending = match response {
                Some(response) => self.read_events(response, &mut position, Some(request)).await,
                None => Ok(()),
            };
            match ending {
                _ if !self.rpc.is_waiting_for(request) => return Ok(()),
                Ok(()) | Err(Error::Network { .. }) if position.last_event_id.is_some() => {}
                Ok(()) => return Err(Error::Closed),
                Err(error) => return Err(error),
            }
            reconnections = if position.last_event_id == before { reconnections + 1 } else { 1 };
            if reconnections > MAX_RECONNECTIONS || position.delay() > MAX_RECONNECT_DELAY {
                return Err(Error::NotResumed);
            }
            sleep(position.delay()).await;
            response = self.open_stream(&position).await;
        }
    }

    /// Keeps the session's own stream open, unless the server offers none.
    async fn listen(self: Arc<Self>, opened: oneshot::Sender<()>) {
        let mut position = Position::default();
        let mut response = self.open_stream(&position).await;
        drop(opened);
        let mut backoff = RECONNECT_DELAY;
        while let Some(stream) = response {
            let _ = self.read_events(stream, &mut position, None).await;
            sleep(backoff.max(position.delay())).await;
            backoff = MAX_RECONNECT_DELAY.min(backoff * 2);
            response = self.open_stream(&position).await;
        }
    }

    async fn open_stream(&self, position: &Position) -> Option<Response> {
        let mut request = self.with_session(self.endpoint.get());
        if let Some(id) = &position.last_event_id {
            request = request.header("last-event-id", id);
        }
        request.send().await.ok().filter(|response| response.status().is_success() && http::is_event_stream(response))
    }

    async fn read_events(
        &self,
        response: Response,
        position: &mut Position,
        request: Option<i64>,
    ) -> Result<(), Error> {
        let mut events = EventStream::new(response);
        while let Some(event) = events.next().await? {
            deliver(&event, &self.rpc, request);
            position.retry_ms = event.retry.or(position.retry_ms);
            position.last_event_id = event.id.or(position.last_event_id.take()).filter(|id| !id.is_empty());
        }
        Ok(())
    }
}

/// How far a stream has been read, and how long its server asks to wait before it is resumed.
#[derive(Default)]
struct Position {
    last_event_id: Option<String>,
    retry_ms: Option<u64>,
}

impl Position {
    fn delay(&self) -> Duration {
        self.retry_ms.map_or(RECONNECT_DELAY, Duration::from_millis)
    }
}
