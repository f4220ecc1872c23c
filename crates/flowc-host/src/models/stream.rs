//! Reads a stream to its end, and decides whether what came is a whole answer.

use std::future::poll_fn;
use std::task::Poll;

use futures_util::StreamExt;
use genai::chat::{ChatStream, ChatStreamEvent, StopReason, StreamEnd};
use tokio::time::timeout;

use super::endpoint::Endpoint;
use super::fault::Fault;
use super::frames::Frames;
use super::{ModelProvider, Models};
use crate::drive::Reporter;

pub(super) async fn read(
    mut events: ChatStream,
    frames: &Frames,
    limits: &Models,
    endpoint: &Endpoint,
    reporter: &Reporter,
) -> Result<StreamEnd, Fault> {
    let is_gemini = endpoint.provider == ModelProvider::Gemini;
    let end = loop {
        match next(&mut events, frames, limits).await? {
            Some(Ok(ChatStreamEvent::Chunk(chunk))) if !chunk.content.is_empty() => reporter.text(chunk.content),
            // Gemini's terminator is its reason for stopping, and `genai` makes up an end where that is missing.
            Some(Ok(ChatStreamEvent::End(end))) => {
                break Some(end).filter(|end| !is_gemini || end.captured_stop_reason.is_some());
            }
            Some(Ok(_)) => {}
            // An event with no candidate, which holds only usage or the cause of a block. `Frames` has read it.
            Some(Err(genai::Error::ChatResponse { body, .. })) if is_gemini && body.get("error").is_none() => {}
            Some(Err(error)) => return Err(Fault::from_client(error, endpoint)),
            None => break None,
        }
    };
    let seen = frames.seen();
    match end {
        _ if !seen.refusal.is_empty() => Err(Fault::new("refused", format!("the model refused: {}", seen.refusal))),
        Some(end) => check_stop(&end).map(|()| end),
        None if seen.bytes == 0 => {
            let (origin, variable) = (endpoint.origin(), endpoint.provider.address_variable());
            Err(Fault::new("broken", format!("{origin} answered with no stream of events; check {variable}")))
        }
        None => Err(Fault::new("broken", "the stream ended before the answer was complete".into())),
    }
}

/// Limits go by raw events, of which any number may pass without `genai` reporting one.
async fn next(
    events: &mut ChatStream,
    frames: &Frames,
    limits: &Models,
) -> Result<Option<genai::Result<ChatStreamEvent>>, Fault> {
    let patience = || limits.idle_timeout.saturating_sub(frames.seen().latest.elapsed());
    loop {
        let event = poll_fn(|context| {
            let polled = events.poll_next_unpin(context);
            if frames.seen().bytes > limits.answer_limit {
                return Poll::Ready(Err(Fault::too_large(limits.answer_limit)));
            }
            polled.map(Ok)
        });
        match timeout(patience(), event).await {
            Ok(event) => return event,
            Err(_) if patience().is_zero() => {
                let seconds = limits.idle_timeout.as_secs_f64();
                return Err(Fault::new("stalled", format!("the stream stalled: nothing came for {seconds} s")));
            }
            Err(_) => {}
        }
    }
}

fn check_stop(end: &StreamEnd) -> Result<(), Fault> {
    let (reason, message) = match &end.captured_stop_reason {
        Some(StopReason::MaxTokens(cause)) => {
            ("cutOff", format!("the answer was cut off ({cause}); raise maxTokens, or shorten the prompts"))
        }
        Some(StopReason::ContentFilter(cause)) => {
            ("refused", format!("the model refused, or a filter blocked its answer ({cause})"))
        }
        Some(StopReason::ToolCall(_)) if end.captured_tool_calls().is_none_or(|calls| calls.is_empty()) => {
            ("broken", "the model stopped to call a tool, but no call came".to_owned())
        }
        // Some compatible servers have words of their own for an ordinary end.
        Some(StopReason::Other(cause)) if !matches!(cause.as_str(), "" | "eos" | "eos_token") => {
            ("broken", format!("the model stopped before its answer was complete ({cause})"))
        }
        _ => return Ok(()),
    };
    Err(Fault::new(reason, message))
}
