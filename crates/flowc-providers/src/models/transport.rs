//! Sends one request to a model, and feeds the events of the response to the protocol's decoder.
//!
//! The response is usually a stream of server-sent events, but a server may send plain JSON instead. An answer succeeds
//! only if its stream is complete. Every byte that is read counts towards the size limit on an answer, whether or not
//! it completes an event, and every wait is bounded by the idle timeout.

use std::collections::VecDeque;
use std::pin::pin;
use std::time::Duration;

use flowc_vm::{Answer, Value};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use reqwest::header::HeaderMap;
use reqwest::{RequestBuilder, Response};
use sse_stream::SseByteStream;

use super::codec;
use super::completion::{Decoder, Progress};
use super::endpoint::Endpoint;
use super::error::{ModelError, Reason};
use super::json::{Fields, object};
use super::prompt::Prompt;
use crate::network::root_cause;

/// How much of an error page is read.
const MAX_ERROR_PAGE: usize = 256 << 10;
/// How much of the end of a stream is searched for an `error:` line.
const TAIL_LENGTH: usize = 4096;
/// How long to wait for the end of a body whose answer is complete.
const END_OF_BODY_WAIT: Duration = Duration::from_millis(50);

/// The limits on each response.
#[derive(Clone, Copy)]
pub(super) struct ResponseLimits {
    pub(super) idle_timeout: Duration,
    pub(super) max_bytes: usize,
}

/// One request and its response.
pub(super) struct Attempt<'a> {
    pub(super) prompt: &'a Prompt<'a>,
    pub(super) endpoint: &'a Endpoint,
    pub(super) limits: ResponseLimits,
}

/// Why the body of a response could not be read.
#[derive(Debug, thiserror::Error)]
enum BodyError {
    #[error("the connection broke: {}", root_cause(.0))]
    Broken(reqwest::Error),
    #[error("the answer exceeded its limit of {0} bytes")]
    TooLarge(usize),
}

impl From<&BodyError> for ModelError {
    fn from(error: &BodyError) -> ModelError {
        match error {
            BodyError::Broken(_) => ModelError::interrupted(error.to_string()),
            BodyError::TooLarge(_) => ModelError::new(Reason::Limit, error.to_string()),
        }
    }
}

impl Attempt<'_> {
    /// Sends the request, and returns the response if its status is a success.
    pub(super) async fn send(&self, request: RequestBuilder) -> Result<Response, ModelError> {
        let mut response = self.with_idle_timeout(request.send()).await?.map_err(|error| match error.is_connect() {
            true => ModelError::new(
                Reason::Unreachable,
                format!("could not reach {}: {}", self.endpoint.origin(), root_cause(&error)),
            ),
            false => ModelError::from(&BodyError::Broken(error)),
        })?;
        if response.status().is_success() {
            return Ok(response);
        }
        let mut page = Vec::new();
        let read_page = async {
            while page.len() < MAX_ERROR_PAGE
                && let Ok(Some(chunk)) = response.chunk().await
            {
                page.extend_from_slice(&chunk);
            }
        };
        // The status says what went wrong, even if the page is never finished.
        let _ = self.with_idle_timeout(read_page).await;
        Err(self.server_error(Some(response.status().as_u16()), &escape_invalid_utf8(&page), response.headers()))
    }

    pub(super) async fn read(&self, response: Response, progress: &mut Progress<'_>) -> Result<Answer, ModelError> {
        let (limit, mut total) = (self.limits.max_bytes, 0_usize);
        let mut body = pin!(response.bytes_stream().map(move |chunk| {
            let chunk = chunk.map_err(BodyError::Broken)?;
            total = total.saturating_add(chunk.len());
            if total > limit { Err(BodyError::TooLarge(limit)) } else { Ok(Vec::from(chunk)) }
        }));

        // A server may ignore `stream` and send plain JSON. Content types are often wrong, so the first character
        // decides.
        let first_chunk = async {
            loop {
                match body.try_next().await? {
                    Some(chunk) if chunk.trim_ascii().is_empty() => {}
                    chunk => return Ok::<_, BodyError>(chunk.unwrap_or_default()),
                }
            }
        };
        let first = self.with_idle_timeout(first_chunk).await?.map_err(|error| ModelError::from(&error))?;
        let is_json = matches!(first.trim_ascii_start().first(), Some(b'{' | b'['));
        let body = stream::iter([Ok(first)]).chain(body);

        let mut decoder = codec::decoder(self.prompt);
        match is_json {
            true => self.read_json(body, &mut *decoder, progress).await?,
            false => self.read_events(body, &mut *decoder, progress).await?,
        }
        progress.check_refusal()?;
        let incomplete = || ModelError::interrupted("the stream ended before the answer was complete");
        let completion = decoder.finish().ok_or_else(incomplete)?;
        progress.flush_text();
        completion.into_answer(progress, self.prompt)
    }

    async fn read_json(
        &self,
        body: impl Stream<Item = Result<Vec<u8>, BodyError>>,
        decoder: &mut (dyn Decoder + '_),
        progress: &mut Progress<'_>,
    ) -> Result<(), ModelError> {
        let bytes = self.with_idle_timeout(body.try_concat()).await?.map_err(|error| ModelError::from(&error))?;
        let whole = parse(str::from_utf8(&bytes).map_err(not_utf8)?)?;
        // Without `alt=sse`, which a gateway may drop, Gemini sends its events as one array.
        for event in whole.as_array().unwrap_or(std::slice::from_ref(&whole)) {
            self.read_event(event, decoder, progress)?;
        }
        decoder.read_done();
        Ok(())
    }

    async fn read_events(
        &self,
        body: impl Stream<Item = Result<Vec<u8>, BodyError>>,
        decoder: &mut (dyn Decoder + '_),
        progress: &mut Progress<'_>,
    ) -> Result<(), ModelError> {
        let (mut tail, mut has_event) = (VecDeque::<u8>::new(), false);
        {
            let body = body.inspect_ok(|chunk| {
                tail.extend(chunk);
                tail.drain(..tail.len().saturating_sub(TAIL_LENGTH));
            });
            // Some servers leave out the blank line after their last event.
            let body = body.chain(stream::iter([Ok(b"\n\n".to_vec())])).map_ok(std::io::Cursor::new);
            let mut events = pin!(SseByteStream::new(body));
            while !decoder.has_ended()
                && let Some(event) = self.with_idle_timeout(events.next()).await?
            {
                let event = event.map_err(unreadable_stream)?;
                let data = event.data.as_deref().unwrap_or_default().trim();
                has_event |= !data.is_empty();
                match data {
                    "" => {}
                    "[DONE]" => decoder.read_done(),
                    _ if event.event.as_deref() == Some("error") => return Err(self.stream_error(data)),
                    _ => self.read_event(&parse(data)?, decoder, progress)?,
                }
            }
            // The connection can serve another call only if this body has been read to its end, which often comes in a
            // packet of its own.
            if decoder.has_ended() {
                let _ = tokio::time::timeout(END_OF_BODY_WAIT, events.next()).await;
            }
        }
        // Older releases of llama.cpp report an error in a field `error`, which is not part of the SSE standard.
        if let Some(error) =
            escape_invalid_utf8(tail.make_contiguous()).lines().find_map(|line| line.strip_prefix("error: {"))
        {
            return Err(self.stream_error(&format!("{{{error}")));
        }
        if !has_event {
            let (origin, setting) = (self.endpoint.origin(), self.endpoint.address_setting());
            let message = format!("{origin} answered with no stream of events; check {setting}");
            return Err(ModelError::new(Reason::Broken, message));
        }
        Ok(())
    }

    fn read_event(
        &self,
        event: &Value,
        decoder: &mut (dyn Decoder + '_),
        progress: &mut Progress<'_>,
    ) -> Result<(), ModelError> {
        // An event that reports an error may also report usage.
        decoder.read(event, progress);
        match error_in(event) {
            Some(error) => Err(self.stream_error(&error.to_json()?)),
            None => Ok(()),
        }
    }

    async fn with_idle_timeout<T>(&self, work: impl Future<Output = T>) -> Result<T, ModelError> {
        tokio::time::timeout(self.limits.idle_timeout, work).await.map_err(|_| {
            let seconds = self.limits.idle_timeout.as_secs_f64();
            ModelError::new(Reason::Stalled, format!("the stream stalled: nothing came for {seconds} s"))
        })
    }

    fn server_error(&self, status: Option<u16>, body: &str, headers: &HeaderMap) -> ModelError {
        ModelError::from_server(status, body, headers, self.endpoint, self.prompt.request.max_tokens())
    }

    fn stream_error(&self, body: &str) -> ModelError {
        self.server_error(None, body, &HeaderMap::new())
    }
}

/// The error that an event reports, in the form that an error page would have.
fn error_in(event: &Value) -> Option<Value> {
    let is_error = |error: &&Value| error.as_object().is_some() || error.as_str().is_some_and(|text| !text.is_empty());
    if is_error(&event.at("error")) || event.text_at("type") == "error" || event.text_at("object") == "error" {
        return Some(event.clone());
    }
    let nested =
        [event.at("response").at("error"), event.first_at("choices").at("error")].into_iter().find(is_error)?;
    Some(object! {"error" => nested.clone()}.into())
}

fn parse(text: &str) -> Result<Value, ModelError> {
    // Only the first parser keeps integers beyond 64 bits, and only the second allows a key to be repeated.
    let value = Value::from_json(text).or_else(|error| serde_json::from_str(text).map_err(|_| error));
    value.map_err(|error| {
        ModelError::new(Reason::Broken, format!("the stream holds an event that is not JSON: {error}"))
    })
}

fn unreadable_stream(error: sse_stream::Error) -> ModelError {
    match error {
        sse_stream::Error::Utf8Parse(error) => not_utf8(error),
        sse_stream::Error::Body(error) => error
            .downcast_ref::<BodyError>()
            .map_or_else(|| ModelError::interrupted(error.to_string()), ModelError::from),
        other => ModelError::new(Reason::Broken, format!("the stream does not follow the protocol: {other}")),
    }
}

fn not_utf8(error: std::str::Utf8Error) -> ModelError {
    ModelError::new(Reason::Broken, format!("the answer is not UTF-8: {error}"))
}

/// The text of an error, with each byte that is not UTF-8 shown as an escape such as `\xe9`.
fn escape_invalid_utf8(bytes: &[u8]) -> String {
    bytes.utf8_chunks().map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect()
}
