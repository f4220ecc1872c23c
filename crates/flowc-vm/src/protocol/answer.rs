//! An answer: the result or error that a host gives back for a request.
//!
//! An [`Answer`] is an [`AnswerBody`], which says what happened, together with the token usage and the time, which any
//! answer may carry. This file has the types and their builders. `answer_json.rs` reads and writes the JSON form.

use std::fmt;

use super::answer_json::{Field, FieldOrder};
use super::key::value_at;
use super::message::{MessageBuf, ToolCall};
use super::usage::Usage;
use crate::{InvalidAnswer, Object, Value};

/// The keys of an error's `details` that the VM reads.
pub(super) const STATUS: &str = "status";
const REASON: &str = "reason";

/// The answer to a [`Request`](crate::Request).
///
/// It has one JSON form, which every binding and the mock file share: `{result}`, `{error}` or `{toolCalls}`.
///
/// ```
/// use flowc_vm::{Answer, AnswerBody, Value};
///
/// let busy = Answer::error("busy").retry_after_ms(500);
/// assert_eq!(busy, Answer::from_value(&Value::from_json(r#"{"error": "busy", "retryAfterMs": 500}"#)?)?);
/// assert!(matches!(busy.body(), AnswerBody::Error(error) if error.retry_after_ms() == Some(500)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Answer {
    pub(super) body: AnswerBody,
    pub(super) usage: Option<Usage>,
    pub(super) unix_ms: Option<i64>,
    pub(super) utc_offset_minutes: Option<i16>,
    /// Which fields the JSON form has, and in what order.
    pub(super) order: FieldOrder,
    /// Fields that the JSON form keeps although the typed fields cannot hold them exactly, such as `details` on a
    /// result, or a `usage` with more than its two required counts. It is usually empty.
    pub(super) verbatim: Object,
}

/// What an [`Answer`] says. The rarer variants are boxed to keep an answer small.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum AnswerBody {
    /// The request succeeded with this value.
    Result(Value),
    /// A model asks for tools to be called.
    ToolCalls(Box<ToolCallsAnswer>),
    /// The request failed.
    Error(Box<ErrorAnswer>),
    /// A script succeeded, and has used the run's stores or transcript.
    Script(Box<ScriptAnswer>),
}

/// A model's tool calls, and the text that came with them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolCallsAnswer {
    pub(super) text: Value,
    /// A list of calls in the JSON form, which may have fields that flowc does not know.
    pub(super) calls: Value,
}

impl ToolCallsAnswer {
    /// The text that came with the calls, or null.
    pub fn text(&self) -> &Value {
        &self.text
    }

    /// The calls. If there are none, the VM takes the text as the model's final answer.
    pub fn calls(&self) -> impl ExactSizeIterator<Item = ToolCall<'_>> {
        self.call_values().iter().map(ToolCall::read)
    }

    pub(crate) fn call_values(&self) -> &[Value] {
        self.calls.as_array().unwrap_or_default()
    }
}

/// The failure of a request. The builders of [`Answer`] explain each field.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ErrorAnswer {
    /// Always text.
    pub(super) message: Value,
    /// An object, or null if there are no details.
    pub(super) details: Value,
    pub(super) is_limit: bool,
    pub(super) is_permanent: bool,
    pub(super) is_missing_setup: bool,
    pub(super) took_effect: bool,
    pub(super) retry_after_ms: Option<u64>,
}

impl ErrorAnswer {
    /// What went wrong.
    pub fn message(&self) -> &str {
        self.message.as_str().unwrap_or_default()
    }

    /// The object that the flow sees as `exc.details`.
    pub fn details(&self) -> &Object {
        static EMPTY: Object = Object::new();
        self.details.as_object().unwrap_or(&EMPTY)
    }

    /// The HTTP status in the details.
    pub fn status(&self) -> Option<i64> {
        value_at(&self.details, STATUS).as_i64()
    }

    /// The reason in the details, if it is one that the VM knows.
    pub fn reason(&self) -> Option<ErrorReason> {
        let name = value_at(&self.details, REASON).as_str()?;
        ErrorReason::ALL.into_iter().find(|reason| reason.name() == name)
    }

    /// Whether the details give any reason, known or not.
    pub fn has_reason(&self) -> bool {
        !value_at(&self.details, REASON).is_null()
    }

    /// Whether the request exceeded one of the host's limits. See [`Answer::limit`].
    pub fn is_limit(&self) -> bool {
        self.is_limit
    }

    /// Whether a retry cannot help. See [`Answer::permanent`].
    pub fn is_permanent(&self) -> bool {
        self.is_permanent
    }

    /// Whether the host lacks a key or a tool. See [`Answer::missing_setup`].
    pub fn is_missing_setup(&self) -> bool {
        self.is_missing_setup
    }

    /// Whether the server carried out the request. See [`Answer::took_effect`].
    pub fn took_effect(&self) -> bool {
        self.took_effect
    }

    /// How long to wait before a retry.
    pub fn retry_after_ms(&self) -> Option<u64> {
        self.retry_after_ms
    }

    /// Whether a `retry` without an `on` list repeats the request. It does unless the error is permanent, or has a 4xx
    /// status other than 408 and 429.
    pub fn is_transient(&self) -> bool {
        let is_client_error = |status| (400..500).contains(&status) && !matches!(status, 408 | 429);
        !self.is_permanent && !self.status().is_some_and(is_client_error)
    }
}

/// The values of `exc.details.reason` that the VM acts on or reports itself. Providers may report others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorReason {
    /// The request does not fit in the model's context. The VM calls the model again without the oldest turns.
    ContextFull,
    /// The answer reached a token limit. If it was very short, the VM treats this as a full context.
    CutOff,
    /// The model or a filter refused. The VM drops the user's message unless another model accepts it.
    Refused,
    /// The answer had no text apart from the model's thinking.
    Blank,
    /// The account has used up its quota or credit. The VM tries the node's next `fallback` model.
    Quota,
    /// The model was not called, because the server of one of its tools is down. A `fallback` model would not help.
    Tools,
}

impl ErrorReason {
    const ALL: [ErrorReason; 6] =
        [Self::ContextFull, Self::CutOff, Self::Refused, Self::Blank, Self::Quota, Self::Tools];

    /// Its name in JSON, such as `context`.
    pub const fn name(self) -> &'static str {
        match self {
            ErrorReason::ContextFull => "context",
            ErrorReason::CutOff => "cutOff",
            ErrorReason::Refused => "refused",
            ErrorReason::Blank => "blank",
            ErrorReason::Quota => "quota",
            ErrorReason::Tools => "tools",
        }
    }

    pub(crate) fn write_to(self, details: &mut Object) {
        details.insert(REASON, self.name().into());
    }
}

/// A script's result, and its changes to the run.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ScriptAnswer {
    /// What `exec` returned.
    pub result: Value,
    /// What the script changed.
    pub changes: ScriptChanges,
}

/// What a script changed. The VM applies all of it, or none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ScriptChanges {
    /// The changes to the dictionary.
    pub dictionary: StoreChanges,
    /// The changes to the session store.
    pub session: StoreChanges,
    /// What the script read from the session. If it also changed the session, and another branch has changed one of
    /// these keys in the meantime, the VM discards the answer and runs the script again.
    pub session_reads: SessionReads,
    /// Messages to add to the transcript. They must be text from the system, the user or the assistant.
    pub messages: Vec<MessageBuf>,
}

/// The changes to one store. The VM applies the deletions first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StoreChanges {
    /// The keys that were set, with their new values.
    pub writes: Object,
    /// The keys that were deleted.
    pub deletes: Vec<String>,
}

impl StoreChanges {
    /// Whether nothing was changed.
    pub fn is_empty(&self) -> bool {
        self.writes.is_empty() && self.deletes.is_empty()
    }
}

/// The part of the session that a script's answer depends on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SessionReads {
    /// The script read these keys.
    Keys(Vec<String>),
    /// The script depended on the whole session, for example by listing its keys.
    All,
}

impl Default for SessionReads {
    fn default() -> Self {
        SessionReads::Keys(Vec::new())
    }
}

impl Answer {
    /// If a model or HTTP server asks for a longer wait than this, the request is not retried. The providers' own SDKs
    /// do the same.
    pub const LONGEST_RETRY_AFTER_MS: u64 = 120_000;

    #[inline]
    pub(super) fn new(body: AnswerBody, fields: &[Field]) -> Answer {
        let order = FieldOrder::of(fields);
        Answer { body, usage: None, unix_ms: None, utc_offset_minutes: None, order, verbatim: Object::new() }
    }

    /// A success with this value.
    #[inline]
    pub fn result(value: Value) -> Answer {
        Answer::new(AnswerBody::Result(value), &[Field::Result])
    }

    /// A model's tool calls, with the text that came before them, which may be empty.
    pub fn tool_calls<'a>(text: &str, calls: impl IntoIterator<Item = ToolCall<'a>>) -> Answer {
        let calls = calls.into_iter().map(|call| call.to_value()).collect();
        let body = AnswerBody::ToolCalls(Box::new(ToolCallsAnswer { text: text.into(), calls }));
        Answer::new(body, &[Field::Result, Field::ToolCalls])
    }

    /// A script's result and changes. It fails if one of the messages is not of a kind that a script may add.
    pub fn script(result: Value, changes: ScriptChanges) -> Result<Answer, InvalidAnswer> {
        if !changes.messages.iter().all(|message| message.as_message().is_plain_text()) {
            return Err(Field::Turns.wrong_type());
        }
        if changes == ScriptChanges::default() {
            return Ok(Answer::result(result));
        }
        let mut order = FieldOrder::of(&[Field::Result]);
        let fields = [
            (Field::Writes, changes.dictionary.writes.is_empty()),
            (Field::Deletes, changes.dictionary.deletes.is_empty()),
            (Field::SessionWrites, changes.session.writes.is_empty()),
            (Field::SessionDeletes, changes.session.deletes.is_empty()),
            (Field::SessionReads, changes.session_reads == SessionReads::default()),
            (Field::Turns, changes.messages.is_empty()),
        ];
        fields.into_iter().filter(|(_, is_empty)| !is_empty).for_each(|(field, _)| order.add(field));
        Ok(Answer { order, ..Answer::new(AnswerBody::Script(Box::new(ScriptAnswer { result, changes })), &[]) })
    }

    /// A failure. The error takes the type of the node that made the request, such as `ToolError`.
    pub fn error(message: &str) -> Answer {
        let error = ErrorAnswer { message: message.into(), ..ErrorAnswer::default() };
        Answer::new(AnswerBody::Error(Box::new(error)), &[Field::Error])
    }

    /// The error for an [approved call](crate::Run::is_approved_call) whose real answer has been lost.
    pub fn interrupted() -> Self {
        Self::error("the call was interrupted, and may or may not have taken effect; it has not been sent again")
            .permanent()
    }

    /// A failure because the request exceeded one of the host's own limits. It ends the run with a `LimitError`.
    pub fn limit(message: &str) -> Answer {
        Answer::error(message).with(Field::Limit, true.into())
    }

    /// Sets an error's `exc.details`. An HTTP `status` there decides whether the error is retried by default.
    pub fn details(self, details: Object) -> Answer {
        self.with(Field::Details, details.into())
    }

    /// Sets the `reason` in an error's details, and keeps the other details.
    pub fn reason(self, reason: ErrorReason) -> Answer {
        let mut details = self.as_error().map(|error| error.details().clone()).unwrap_or_default();
        reason.write_to(&mut details);
        self.details(details)
    }

    /// Marks an error that a retry cannot fix. Only a `retry` that names the error's type then repeats the request.
    pub fn permanent(self) -> Answer {
        self.with(Field::Permanent, true.into())
    }

    /// Marks an error that is caused by something the host lacks, such as a key or a tool. The error is permanent, and
    /// inside a model's tool call it ends the run.
    pub fn missing_setup(self) -> Answer {
        self.permanent().with(Field::MissingSetup, true.into())
    }

    /// Marks an error that came after an HTTP server had carried out the request, such as an unreadable body. Retrying a
    /// failed run then sends the request again only if its method is idempotent.
    pub fn took_effect(self) -> Answer {
        self.with(Field::TookEffect, true.into())
    }

    /// Sets how long to wait before an error is retried.
    pub fn retry_after_ms(self, delay: u64) -> Answer {
        self.with(Field::RetryAfterMs, Value::count(delay))
    }

    /// Sets when the answer arrived, in Unix milliseconds. The run's system variables then show that time.
    #[inline]
    pub fn at(mut self, unix_ms: i64) -> Answer {
        self.unix_ms = Some(unix_ms);
        self.mark_typed(Field::NowMs);
        self
    }

    /// Together with [`at`](Self::at), changes the run's offset from UTC, as daylight saving time does.
    #[inline]
    pub fn utc_offset(mut self, minutes: i16) -> Answer {
        self.utc_offset_minutes = Some(minutes);
        self.mark_typed(Field::UtcOffsetMinutes);
        self
    }

    /// Sets the tokens that a model used.
    pub fn usage(mut self, input_tokens: u64, output_tokens: u64) -> Answer {
        // The JSON form holds no larger integer.
        let [input_tokens, output_tokens] = [input_tokens, output_tokens].map(|count| count.min(i64::MAX as u64));
        self.usage = Some(Usage { input_tokens, output_tokens, cached_tokens: 0 });
        self.mark_typed(Field::Usage);
        self
    }

    /// What it says.
    #[inline]
    pub fn body(&self) -> &AnswerBody {
        &self.body
    }

    /// The result of a success, which for tool calls is the text that came with them. `None` for an error.
    #[inline]
    pub fn as_result(&self) -> Option<&Value> {
        match &self.body {
            AnswerBody::Result(result) => Some(result),
            AnswerBody::ToolCalls(calls) => Some(&calls.text),
            AnswerBody::Script(script) => Some(&script.result),
            AnswerBody::Error(_) => None,
        }
    }

    /// The error, if it is a failure.
    #[inline]
    pub fn as_error(&self) -> Option<&ErrorAnswer> {
        if let AnswerBody::Error(error) = &self.body { Some(error) } else { None }
    }

    /// The tokens that were set with [`usage`](Self::usage).
    pub fn token_usage(&self) -> Option<Usage> {
        self.usage
    }

    /// The time that was set with [`at`](Self::at).
    pub fn unix_ms(&self) -> Option<i64> {
        self.unix_ms
    }

    /// The offset that was set with [`utc_offset`](Self::utc_offset).
    pub fn utc_offset_minutes(&self) -> Option<i16> {
        self.utc_offset_minutes
    }
}

/// Two answers are equal if their JSON forms are, whatever the order of the fields.
impl PartialEq for Answer {
    fn eq(&self, other: &Self) -> bool {
        self.to_value() == other.to_value()
    }
}

impl fmt::Debug for Answer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Answer").field(&self.to_value()).finish()
    }
}
