//! What a host can learn about the `agent` node behind a model request, beyond the request's payload.

use super::key::MODEL_IDENTITY;
use super::request::Request;
use crate::bytecode::{Agent, Op};

/// How many of a model request's messages are the prompts of its node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PromptCounts {
    /// The prompts that come before the transcript.
    pub before_transcript: usize,
    /// The prompts that come after it. Only the tool calls and corrections of this visit follow them.
    pub after_transcript: usize,
}

impl Request {
    /// Whether the run will try a `fallback` model if this model is unavailable. A host should then give up soon.
    pub fn has_fallback(&self) -> bool {
        let Some(last) = self.agent().and_then(|agent| agent.features.fallbacks.last()) else { return false };
        let is_fallback = self.as_model().is_some_and(|model| model.is_fallback());
        !is_fallback || MODEL_IDENTITY.iter().any(|name| last.get(name) != self.payload.get(name))
    }

    /// The number of its node's prompts, if it asks a model for the node's answer. Otherwise both counts are zero.
    pub fn prompt_counts(&self) -> PromptCounts {
        let is_summary = self.as_model().is_some_and(|model| model.is_summary());
        self.agent().filter(|_| !is_summary).map_or_else(PromptCounts::default, |agent| {
            let before_transcript = agent.history_at as usize;
            PromptCounts { before_transcript, after_transcript: agent.roles.len().saturating_sub(before_transcript) }
        })
    }

    fn agent(&self) -> Option<&Agent> {
        self.as_model()?;
        // A request that was read from JSON points to the start of its node, and not to the instruction itself.
        let code = self.place.program.0.image.code.get(self.place.site.address as usize..)?;
        code.iter().find_map(|op| if let Op::Agent { agent } = op { Some(&**agent) } else { None })
    }
}
