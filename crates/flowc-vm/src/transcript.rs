//! Splits a transcript into turns, and shortens a turn that a model rejected.
//!
//! A transcript is a list of [messages](Message) in their JSON form. A *turn* is a user's message with everything that
//! answers it: tool calls, their results and the assistant's text. Providers refuse a tool call without its result, so
//! a transcript is only ever shortened by whole turns.

use crate::Value;
use crate::protocol::{Message, MessageBuf, Role};

/// A tool's result of up to this many bytes is kept whole, even in a turn that was too large for the model.
const LONGEST_KEPT_RESULT: usize = 512;

/// The running summary of the start of a transcript. The transcript itself keeps those messages.
pub(crate) struct Summary {
    pub text: Value,
    /// How many of the transcript's first messages it stands for.
    pub messages: usize,
}

impl Summary {
    /// Reads the JSON form, which is `{text, messages}`.
    pub fn read(summary: &Value) -> Option<Summary> {
        let text = summary.get("text").filter(|text| text.is_text())?.clone();
        Some(Summary { text, messages: summary.get("messages")?.as_i64()?.try_into().ok()? })
    }

    pub fn to_value(&self) -> Value {
        Value::record([("text", self.text.clone()), ("messages", Value::count(self.messages as u64))])
    }
}

pub(crate) fn is_from_user(message: &Value) -> bool {
    Message::new(message).role() == Role::User
}

/// The position at which each turn starts. Any messages before the user's first one also count as a turn.
pub(crate) fn turn_starts(messages: &[Value]) -> Vec<usize> {
    (0..messages.len()).filter(|&position| position == 0 || is_from_user(&messages[position])).collect()
}

/// The position at which the latest turn starts.
pub(crate) fn last_turn_start(messages: &[Value]) -> usize {
    messages.iter().rposition(is_from_user).unwrap_or(0)
}

/// The transcript without what a model rejected in its latest turn.
///
/// If tools were called in that turn, the model had accepted the user's message, and the results were too large. The
/// calls then stay, so that the model knows what it has done, and long results are truncated and lose their files. Otherwise the user's
/// message is removed.
pub(crate) fn without_rejected_message(messages: &[Value]) -> Value {
    let (earlier, turn) = messages.split_at(last_turn_start(messages));
    let turn = turn.iter().map(Message::new);
    let has_tools = turn.clone().any(Message::involves_tools);
    let kept = turn.filter(|message| has_tools || message.role() != Role::User);
    earlier.iter().cloned().chain(kept.map(|message| truncate_result(message).into())).collect()
}

fn truncate_result(message: Message<'_>) -> MessageBuf {
    let file_bytes: usize = message.files().map(|file| file.size()).sum();
    match message.tool_result().map(|result| result.content) {
        Some(result) if result.len() > LONGEST_KEPT_RESULT || file_bytes > 0 => {
            let start = &result[..result.floor_char_boundary(LONGEST_KEPT_RESULT / 2)];
            let length = result.len() + file_bytes;
            let note = format!("{start}… [The rest of this result of {length} bytes did not fit in the context.]");
            MessageBuf::from(message).with_text(note).with_files(Vec::new())
        }
        _ => message.into(),
    }
}
