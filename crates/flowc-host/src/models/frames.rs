//! Watches the raw events of a stream for what `genai` drops: refusals, usage before a failure, size and silence.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use genai::chat::{ChatFrameSink, FrameCtx, RawFrameRef};
use serde_json::Value as Json;

use super::dialog::text;

pub(super) struct Frames(Mutex<Seen>);

pub(super) struct Seen {
    pub(super) bytes: usize,
    pub(super) latest: Instant,
    /// Input and output tokens. Cached input and thinking count.
    pub(super) usage: Option<(u64, u64)>,
    /// The words with which the model declined, or the provider's cause for blocking the prompt.
    pub(super) refusal: String,
}

impl Frames {
    pub(super) fn new() -> Self {
        Frames(Mutex::new(Seen { bytes: 0, latest: Instant::now(), usage: None, refusal: String::new() }))
    }

    pub(super) fn seen(&self) -> MutexGuard<'_, Seen> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ChatFrameSink for Frames {
    fn on_frame(&self, _: &FrameCtx, frame: RawFrameRef<'_>) {
        let event = frame.json().unwrap_or_default();
        let mut seen = self.seen();
        seen.bytes = seen.bytes.saturating_add(frame.data.len());
        seen.latest = Instant::now();
        seen.refusal.push_str(text(&event["choices"][0]["delta"]["refusal"]));
        if let Some(cause) = event["promptFeedback"]["blockReason"].as_str() {
            seen.refusal = format!("the prompt was blocked ({cause})");
        }
        for usage in [&event["usage"], &event["message"]["usage"], &event["usageMetadata"]] {
            seen.count(usage);
        }
    }
}

impl Seen {
    /// The three protocols share no name for a count, and each reports running totals.
    fn count(&mut self, usage: &Json) {
        let sum = |names: &[&str]| names.iter().filter_map(|name| usage[name].as_u64()).reduce(u64::saturating_add);
        let input = sum(&["prompt_tokens"])
            .or_else(|| sum(&["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"]))
            .or_else(|| sum(&["promptTokenCount", "toolUsePromptTokenCount"]));
        let output = sum(&["completion_tokens"])
            .or_else(|| sum(&["output_tokens"]))
            .or_else(|| sum(&["candidatesTokenCount", "thoughtsTokenCount"]));
        if input.or(output).is_some() {
            let before = self.usage.unwrap_or_default();
            self.usage = Some((before.0.max(input.unwrap_or(0)), before.1.max(output.unwrap_or(0))));
        }
    }
}
