//! Reads server-sent events, with a limit on the size of each.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use reqwest::Response;
use sse_stream::{Sse, SseByteStream};

use crate::mcp::error::Error;
use crate::mcp::message::{self, MAX_MESSAGE};
use crate::mcp::peer::Peer;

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
            other => Error::Unreadable(format!("it is not UTF-8 text: {other}")),
        })
    }
}

/// Hands the message in an event to the peer. `request` is the request that the stream answers, if any.
pub(super) fn deliver(event: &Sse, peer: &Peer, request: Option<i64>) {
    if let (None | Some("" | "message" | "error"), Some(data)) = (event.event.as_deref(), &event.data) {
        message::parse(data.as_bytes()).into_iter().for_each(|message| peer.receive(message, request));
    }
}
