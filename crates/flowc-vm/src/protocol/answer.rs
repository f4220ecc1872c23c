//! What a host gives back for a request.

use crate::value::View;
use crate::wire::{Decoded, Decoder, Encoder, Malformed, Wire};
use crate::{Object, Value};

/// The answer to a [`Request`](crate::Request).
///
/// It has one JSON form, which every binding and the mock file share: `{result}`, `{error}` or `{toolCalls}`.
///
/// ```
/// use flowc_vm::{Answer, Value};
///
/// let busy = Answer::error("busy").retry_after_ms(500);
/// assert_eq!(busy, Answer::from_value(&Value::from_json(r#"{"error": "busy", "retryAfterMs": 500}"#)?)?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Answer(Object);

/// A value that is not the JSON form of an [`Answer`].
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidAnswer(String);

impl Answer {
    /// A model or HTTP server that asks for a longer wait than this is not tried again, as in the providers' own SDKs.
    pub const LONGEST_RETRY_AFTER_MS: u64 = 120_000;

    /// Success, with this value.
    pub fn result(value: Value) -> Answer {
        Answer(Object::from_iter([("result", value)]))
    }

    /// Failure. The error takes the type of the node that asked, such as `ToolError`.
    pub fn error(message: &str) -> Answer {
        Answer(Object::from_iter([("error", message.into())]))
    }

    /// The request exceeded one of the host's own limits, which ends the run with a `LimitError`.
    pub fn limit(message: &str) -> Answer {
        Answer::error(message).with("limit", true.into())
    }

    /// Sets an error's `exc.details`. An HTTP `status` there decides whether it is retried by default.
    pub fn details(self, details: Object) -> Answer {
        self.with("details", details.into())
    }

    /// Says that trying again cannot help, so that only a `retry` that names the error's type does.
    pub fn permanent(self) -> Answer {
        self.with("permanent", true.into())
    }

    /// Says that the host lacks something, such as a key or a tool. Inside a model's tool call that ends the run.
    pub fn missing_setup(self) -> Answer {
        self.permanent().with("missingSetup", true.into())
    }

    /// Says when the answer came, in Unix milliseconds. The run's system variables then show that time.
    pub fn at(self, unix_ms: i64) -> Answer {
        self.with("nowMs", unix_ms.into())
    }

    /// With [`at`](Self::at), changes the run's offset from UTC, as daylight saving time does.
    pub fn utc_offset(self, minutes: i16) -> Answer {
        self.with("utcOffsetMinutes", i64::from(minutes).into())
    }

    /// Says how long to wait before an error is retried.
    pub fn retry_after_ms(self, delay: u64) -> Answer {
        self.with("retryAfterMs", Value::count(delay))
    }

    /// Records the tokens that a model used.
    pub fn usage(self, input_tokens: u64, output_tokens: u64) -> Answer {
        let counts = [("inputTokens", Value::count(input_tokens)), ("outputTokens", Value::count(output_tokens))];
        self.with("usage", Value::record(counts))
    }

    /// Reads the JSON form.
    pub fn from_value(value: &Value) -> Result<Answer, InvalidAnswer> {
        let refuse = |message: String| Err(InvalidAnswer(message));
        let Some(parts) = value.as_object() else {
            return refuse(format!(
                "an answer is an object with result, error or toolCalls, not {}",
                value.description()
            ));
        };
        for (name, part) in parts.iter() {
            match expectation(name, part) {
                Some((true, _)) => {}
                Some((false, wanted)) => return refuse(format!("the {name} of an answer must be {wanted}")),
                None => return refuse(format!("an answer has no field {name:?}")),
            }
        }
        let has = |name| parts.get(name).is_some();
        // With tool calls, `result` is the text that came with them.
        if has("error") == (has("result") || has("toolCalls")) {
            return refuse("an answer needs either error, or result, toolCalls or both".to_owned());
        }
        Ok(Answer(parts.clone()))
    }

    /// The JSON form.
    pub fn to_value(&self) -> Value {
        self.0.clone().into()
    }

    fn with(mut self, name: &str, part: Value) -> Answer {
        self.0.insert(name, part);
        self
    }

    /// That part of the JSON form, or null.
    pub(crate) fn part(&self, name: &str) -> &Value {
        self.0.get(name).unwrap_or(&Value::NULL)
    }
}

/// Whether a part is as it should be, and how that is; none for an unknown part.
fn expectation(name: &str, part: &Value) -> Option<(bool, &'static str)> {
    let is_count = |value: &Value| value.as_i64().is_some_and(|count| count >= 0);
    let all = |fits: fn(&Value) -> bool| part.as_array().is_some_and(|items| items.iter().all(fits));
    Some(match name {
        "result" => (true, "any value"),
        "error" => (part.is_text(), "text"),
        "limit" | "permanent" | "missingSetup" => (part.as_bool().is_some(), "true or false"),
        "details" | "writes" | "sessionWrites" => (part.as_object().is_some(), "an object"),
        "retryAfterMs" => (is_count(part), "a whole number of milliseconds"),
        "nowMs" => (part.as_i64().is_some(), "a time in Unix milliseconds"),
        "utcOffsetMinutes" => (part.as_i64().is_some(), "a whole number of minutes"),
        "deletes" | "sessionDeletes" => (all(Value::is_text), "a list of keys"),
        "sessionReads" => (all(Value::is_text) || part.as_bool() == Some(true), "a list of keys, or true for all"),
        "turns" => (all(is_turn), "a list of {role, content}, with the role system, user or assistant"),
        "toolCalls" => (all(is_tool_call), "a list of {name, args}"),
        "usage" => (
            ["inputTokens", "outputTokens"].iter().all(|count| part.get(count).is_some_and(is_count)),
            "{inputTokens, outputTokens}",
        ),
        _ => return None,
    })
}

fn is_turn(turn: &Value) -> bool {
    matches!(turn.get("role").and_then(Value::as_str), Some("system" | "user" | "assistant"))
        && turn.get("content").is_some_and(Value::is_text)
}

fn is_tool_call(call: &Value) -> bool {
    call.get("name").is_some_and(Value::is_text)
        && matches!(call.get("id").map(Value::view), None | Some(View::Text(_) | View::Null))
}

impl Wire for Answer {
    fn encode(&self, encoder: &mut Encoder) {
        self.0.encode(encoder);
    }

    fn decode(decoder: &mut Decoder<'_>) -> Decoded<Self> {
        Answer::from_value(&decoder.read()?).map_err(|_| Malformed("an answer is misshapen"))
    }
}
