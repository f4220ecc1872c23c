//! The turns of a transcript.
//!
//! A transcript is a list of messages. A *turn* is a user's message with everything that answers it: tool calls, their
//! results and the assistant's text. Providers refuse a call without its result, so a transcript is only ever shortened
//! by whole turns.

use crate::Value;

/// A tool's result of up to this many bytes is kept even in a turn that was too large for the model.
const LONGEST_KEPT_RESULT: usize = 512;

pub(crate) fn message(role: &str, content: Value) -> Value {
    Value::record([("role", role.into()), ("content", content)])
}

pub(crate) fn has_role(message: &Value, role: &str) -> bool {
    message.get("role").and_then(Value::as_str) == Some(role)
}

/// The text of a message.
pub(crate) fn content(message: &Value) -> &str {
    message.get("content").and_then(Value::as_str).unwrap_or_default()
}

/// Whether it is a model's call of tools, or the result of one.
pub(crate) fn is_tool_message(message: &Value) -> bool {
    has_role(message, "tool") || message.get("toolCalls").is_some()
}

/// The position at which each turn starts. Messages before the user's first are a turn too.
pub(crate) fn turn_starts(messages: &[Value]) -> Vec<usize> {
    (0..messages.len()).filter(|&position| position == 0 || has_role(&messages[position], "user")).collect()
}

/// The position at which the latest turn starts.
pub(crate) fn last_turn_start(messages: &[Value]) -> usize {
    messages.iter().rposition(|message| has_role(message, "user")).unwrap_or(0)
}

/// The transcript without what a model rejected in its latest turn.
///
/// If tools were called in that turn, the model had accepted the user's message. The calls then stay, so that it knows
/// what it has done, and their long results are cut. Otherwise the user's message goes.
pub(crate) fn without_rejected_message(messages: &[Value]) -> Value {
    let (earlier, turn) = messages.split_at(last_turn_start(messages));
    let has_tools = turn.iter().any(is_tool_message);
    let kept = turn.iter().filter(|message| has_tools || !has_role(message, "user"));
    earlier.iter().cloned().chain(kept.map(with_short_result)).collect()
}

fn with_short_result(message: &Value) -> Value {
    let mut shortened = message.clone();
    let result = message.get("content").and_then(Value::as_str).filter(|_| has_role(message, "tool"));
    if let Some(result) = result.filter(|result| result.len() > LONGEST_KEPT_RESULT) {
        let start = &result[..result.floor_char_boundary(LONGEST_KEPT_RESULT / 2)];
        let note = format!("{start}… [The rest of this result of {} bytes did not fit in the context.]", result.len());
        shortened.object_mut().insert("content", note.into());
    }
    shortened
}
