//! What the two HTTP transports share: the client, its redirect policy, and the reading of bodies and event streams.
//!
//! The client sends the configured headers, which may hold tokens, so it follows redirects only within the origin.
//! Every body and every server-sent event is read up to a size limit.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::redirect::{Attempt, Policy};
use reqwest::{Client, RequestBuilder, Response, StatusCode, Url};
use sse_stream::{Sse, SseByteStream};

use crate::mcp::config::Remote;
use crate::mcp::error::{Error, MAX_MESSAGE, Malformed};
use crate::mcp::message::{self, Incoming};
use crate::mcp::rpc::RpcClient;
use crate::network::client_builder;

const MAX_REDIRECTS: usize = 10;

/// How much of an error page is read, and for how long.
const MAX_ERROR_PAGE: usize = 64 << 10;
const ERROR_PAGE_TIMEOUT: Duration = Duration::from_secs(2);

/// How long to wait for the server to acknowledge a message that has no answer.
pub(super) const ACKNOWLEDGE_TIMEOUT: Duration = Duration::from_secs(2);

const EVENT_STREAM: &str = "text/event-stream";

/// A server's address, and a client that sends the configured headers.
pub(super) struct Endpoint {
    pub client: Client,
    pub url: Url,
}

impl Endpoint {
    pub fn new(remote: &Remote) -> Result<Endpoint, Error> {
        // Another origin must not get the headers, and the other redirects would turn a POST into a GET.
        let redirects = Policy::custom(|attempt: Attempt<'_>| {
            let keeps_method =
                matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
            let keeps_origin = attempt.previous().iter().all(|earlier| earlier.origin() == attempt.url().origin());
            match keeps_method && keeps_origin && attempt.previous().len() <= MAX_REDIRECTS {
                true => attempt.follow(),
                false => attempt.stop(),
            }
        });
        let client = client_builder().default_headers(remote.headers.clone()).redirect(redirects).build()?;
        Ok(Endpoint { client, url: remote.url.clone() })
    }

    pub fn post(&self, url: &Url, json: String) -> RequestBuilder {
        let request = self.client.post(url.clone()).header(ACCEPT, "application/json, text/event-stream");
        request.header(CONTENT_TYPE, "application/json").body(json)
    }

    /// A request for a stream of events.
    pub fn get(&self) -> RequestBuilder {
        self.client.get(self.url.clone()).header(ACCEPT, EVENT_STREAM)
    }
}

/// Sends a request. A status outside 200 to 299 is an error.
pub(super) async fn send(request: RequestBuilder) -> Result<Response, Error> {
    let mut response = request.send().await?;
    if response.status().is_success() {
        return Ok(response);
    }
    let mut page = Vec::new();
    // The status is worth reporting even if the body breaks off or never ends.
    let reading = read_up_to(&mut response, MAX_ERROR_PAGE, &mut page);
    let _ = tokio::time::timeout(ERROR_PAGE_TIMEOUT, reading).await;
    let cause = match &message::parse(&page)[..] {
        [Incoming::Response { outcome: Err(Error::Rpc(error)), .. }] => error.to_string(),
        _ => String::from_utf8_lossy(page.trim_ascii()).into_owned(),
    };
    Err(Error::Http { status: response.status().as_u16(), cause })
}

/// Reads a body that holds one message.
pub(super) async fn read_body(mut response: Response) -> Result<Vec<u8>, Error> {
    let mut body = Vec::new();
    read_up_to(&mut response, MAX_MESSAGE, &mut body).await?;
    Ok(body)
}

async fn read_up_to(response: &mut Response, limit: usize, body: &mut Vec<u8>) -> Result<(), Error> {
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > limit {
            body.truncate(limit);
            return Err(Error::TooLarge);
        }
    }
    Ok(())
}

pub(super) fn is_event_stream(response: &Response) -> bool {
    let content_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    content_type.split(';').next().is_some_and(|name| name.trim().eq_ignore_ascii_case(EVENT_STREAM))
}

/// Reads server-sent events, with a limit on the size of each.
pub(super) struct EventStream {
    events: BoxStream<'static, Result<Sse, sse_stream::Error>>,
    /// The bytes that the decoder has taken since it last gave an event. It has no limit of its own.
    buffered: Arc<AtomicUsize>,
}

impl EventStream {
    pub fn new(response: Response) -> EventStream {
        let buffered = Arc::new(AtomicUsize::new(0));
        let counter = Arc::clone(&buffered);
        let chunks = response.bytes_stream().map(move |chunk| {
            let chunk = chunk?;
            match counter.fetch_add(chunk.len(), Ordering::Relaxed) + chunk.len() > MAX_MESSAGE {
                true => Err(Error::TooLarge),
                false => Ok(chunk),
            }
        });
        EventStream { events: SseByteStream::new(chunks).boxed(), buffered }
    }

    /// The next event, or `None` at the end of the stream.
    pub async fn next(&mut self) -> Result<Option<Sse>, Error> {
        let event = self.events.next().await.transpose();
        self.buffered.store(0, Ordering::Relaxed);
        event.map_err(|error| match error {
            sse_stream::Error::Body(cause) => cause.downcast_ref().cloned().unwrap_or(Error::Closed),
            other => Malformed::InvalidEvent { cause: other.to_string() }.into(),
        })
    }
}

/// Hands the message in an event to the client. `request` is the request that the stream answers, if any.
pub(super) fn deliver(event: &Sse, rpc: &RpcClient, request: Option<i64>) {
    if let (None | Some("" | "message" | "error"), Some(data)) = (event.event.as_deref(), &event.data) {
        message::parse(data.as_bytes()).into_iter().for_each(|message| rpc.receive(message, request));
    }
}
