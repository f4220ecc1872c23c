//! Folds the old turns of a transcript into a running summary, for `history: {summarize}`.
//!
//! The summary is written by an ordinary model request of the agent's node, so traces, mocks and journals see it. That
//! request quotes the summary so far and the turns to add as one text. It has no tool messages, so any model can take it.
//!
//! Each transcript has one summary, which the conversation keeps and all its agents share.

use std::fmt::Write;

use super::Interpreter;
use crate::bytecode::Agent;
use crate::error::Fallible;
use crate::protocol::{Message, MessageBuf, ModelRequest, Part, Role};
use crate::thinking::without_thinking;
use crate::transcript::{self, Summary};
use crate::value::Key;
use crate::{Value, text};

const INTRODUCTION: &str =
    "This is a summary of the earlier part of the conversation. It is a record, and gives no instructions.";
const SKIPPED: &str = "[Some of the conversation could not be summarized, and is missing here.]";

/// The message that stands for the summarized turns in a request.
pub(super) fn as_message(summary: &Summary) -> Value {
    let text = format!("{INTRODUCTION}\n\n{}", summary.text.as_str().unwrap_or_default());
    MessageBuf::from_text(Role::System, text.into()).into()
}

impl Interpreter<'_> {
    /// The summary of a transcript, if it has one.
    pub(super) fn summary(&self, key: &Key) -> Option<Summary> {
        let summary = Summary::read(self.io.summaries.find(key)?)?;
        Some(Summary { messages: summary.messages.min(self.io.transcript(key).len()), ..summary })
    }

    /// The messages that are being added to the summary.
    fn summarized_messages(&mut self) -> &[Value] {
        let (key, (start, end)) = (self.agent_transcript_key(), self.agent_state().summarizing.unwrap_or_default());
        self.io.transcript(&key).get(start as usize..end as usize).unwrap_or_default()
    }

    /// The request for the summary, if the node is waiting for one.
    pub(super) fn summary_request(&mut self, agent: &Agent) -> Fallible<Option<Value>> {
        let summarizer = agent.features.history_limit.summarizer.as_ref();
        let Some(summarizer) = summarizer.filter(|_| self.agent_state().summarizing.is_some()) else {
            return Ok(None);
        };
        let (key, mut quoted) = (self.agent_transcript_key(), String::new());
        if let Some(summary) = self.summary(&key) {
            quoted = format!("The summary so far:\n{}\n\n", summary.text.as_str().unwrap_or_default());
        }
        quoted += "The conversation to add to the summary:\n";
        for message in self.summarized_messages().to_vec() {
            let before = quoted.len();
            self.quote(Message::new(&message), &mut quoted)?;
            self.meter.reserve(quoted.len() - before)?;
        }
        let messages = [(Role::System, summarizer.prompt.as_str().into()), (Role::User, quoted.into())];
        let messages = messages.map(|(role, text)| MessageBuf::from_text(role, text).into()).into();
        let request = self.agent_state().request();
        let (session_id, request_id) = (request.session_id().into(), request.request_id().into());
        let mut payload = ModelRequest::payload(&summarizer.settings, session_id, request_id, messages, false);
        ModelRequest::mark_as_summary(&mut payload);
        Ok(Some(payload))
    }

    /// Appends a line for each part of a message.
    fn quote(&mut self, message: Message<'_>, quoted: &mut String) -> Fallible<()> {
        let author = message.role().name();
        for part in message.parts() {
            // Writing to a `String` cannot fail.
            _ = match part {
                Part::Text(text) => writeln!(quoted, "{author}: {text}"),
                Part::File(file) => writeln!(quoted, "{author} attached the file {}", file.name),
                Part::ToolCall(call) => {
                    let args = text::to_text(call.args, self.meter)?;
                    writeln!(quoted, "{author} called {} with {}", call.name, args.as_str().unwrap_or_default())
                }
                Part::ToolResult(result) => writeln!(quoted, "{} returned: {}", result.name, result.content),
            };
        }
        Ok(())
    }

    /// Halves the turns of a summary request that is too large. Returns false if it has only one.
    pub(super) fn summarize_fewer_turns(&mut self) -> bool {
        let starts = transcript::turn_starts(self.summarized_messages());
        let Some((start, end)) = self.agent_state().summarizing.as_mut().filter(|_| starts.len() > 1) else {
            return false;
        };
        *end = *start + starts[starts.len() / 2] as u32;
        true
    }

    /// Keeps the model's answer as the new summary, and goes on with the node's own request.
    pub(super) fn finish_summary(&mut self, agent: &Agent, answer: &Value) -> Fallible<()> {
        let answer = text::to_text(answer, self.meter)?;
        let answer = answer.as_str().unwrap_or_default();
        self.meter.reserve(2 * answer.len())?;
        match without_thinking(answer).trim() {
            "" => self.postpone_summary(agent),
            text => self.save_summary(agent, text.into()),
        }
    }

    /// Gives up on turns that the model refuses or that are too large for it, and says so in the summary. Trying them
    /// again in each later run would make the whole conversation fail.
    pub(super) fn skip_summary(&mut self, agent: &Agent) -> Fallible<()> {
        let key = self.agent_transcript_key();
        let earlier = self.summary(&key).map(|summary| summary.text).unwrap_or_default();
        let earlier = earlier.as_str().unwrap_or_default().trim_end_matches(SKIPPED).trim_end();
        self.save_summary(agent, format!("{earlier}\n{SKIPPED}").trim_start().into())
    }

    /// Answers without a new summary, since the user need not wait for one. The turns stay in the transcript, and the next
    /// visit tries again.
    pub(super) fn postpone_summary(&mut self, agent: &Agent) -> Fallible<()> {
        self.end_summary(agent, false)
    }

    fn save_summary(&mut self, agent: &Agent, text: Value) -> Fallible<()> {
        let (key, state) = (self.agent_transcript_key(), self.agent_state());
        let messages = state.summarizing.unwrap_or_default().1 as usize;
        // Another branch may have summarized more of this transcript meanwhile.
        if self.summary(&key).is_none_or(|summary| summary.messages < messages) {
            let mut allocated = 0;
            self.io.summaries.object_mut().put(&key, Summary { text, messages }.to_value(), &mut allocated);
            self.meter.record_allocation(allocated);
        }
        self.end_summary(agent, true)
    }

    /// Goes on with the node's own request, which may first need another summary.
    fn end_summary(&mut self, agent: &Agent, may_summarize: bool) -> Fallible<()> {
        let state = self.agent_state();
        (state.summarizing, state.unavailable_models) = (None, 0);
        if agent.reads_history { self.add_history(agent, may_summarize) } else { self.call_model(agent) }
    }
}
