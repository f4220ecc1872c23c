//! The typed views of a request's payload, one for each kind of request.
//!
//! The views of model and HTTP requests are larger, and are in `model.rs` and `http.rs`. Where the VM builds part of a payload at run time, the
//! function that writes it stands beside the view that reads it.

use super::http::HttpRequest;
use super::key::{self, items_at, text_at, value_at};
use super::model::ModelRequest;
use super::request::RequestId;
use crate::Value;
use crate::clock::ZonedTime;

/// What a [`Request`](super::Request) asks for.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum RequestBody<'a> {
    /// An `agent` node calls a language model.
    Model(ModelRequest<'a>),
    /// A `tool` node, or a model through an `agent` node, calls one of the host's functions.
    Tool(ToolRequest<'a>),
    /// An `http` node sends an HTTP request.
    Http(HttpRequest<'a>),
    /// A `script` node runs a JavaScript module.
    Script(ScriptRequest<'a>),
    /// An `ask` node waits for a person's reply, or an `agent` node for the approval of a tool call.
    Ask(AskRequest<'a>),
    /// The run waits for some time to pass.
    Timer(TimerRequest),
}

/// A call of one of the host's functions.
#[derive(Clone, Copy, Debug)]
pub struct ToolRequest<'a>(pub(super) &'a Value);

impl<'a> ToolRequest<'a> {
    /// The name of the tool.
    pub fn name(self) -> &'a str {
        text_at(self.0, key::NAME)
    }

    /// The node's `args`, evaluated. It is an empty object if the node has none.
    pub fn args(self) -> &'a Value {
        value_at(self.0, key::ARGS)
    }

    pub(crate) fn payload(name: &str, args: Value) -> Value {
        Value::record([(key::NAME, name.into()), (key::ARGS, args)])
    }
}

/// A call of a script's `exec` function, with the run's data that the script may read.
#[derive(Clone, Copy, Debug)]
pub struct ScriptRequest<'a>(pub(crate) &'a Value);

impl<'a> ScriptRequest<'a> {
    /// The name of the module, whose source is in [`Program::script`](crate::Program::script).
    pub fn module(self) -> &'a str {
        text_at(self.0, key::MODULE)
    }

    /// The argument of `exec`.
    pub fn props(self) -> &'a Value {
        value_at(self.0, key::PROPS)
    }

    /// The dictionary of the branch, as it was when the request was made.
    pub fn dictionary(self) -> &'a Value {
        value_at(self.0, key::DICTIONARY)
    }

    /// The session store, as it was when the request was made.
    pub fn session(self) -> &'a Value {
        value_at(self.0, key::SESSION)
    }

    /// The list of [messages](super::Message) so far, without tool calls and their results.
    pub fn transcript(self) -> &'a Value {
        value_at(self.0, key::TRANSCRIPT)
    }

    /// The object that the script sees as `flowContext`: the run's ids and the user's message.
    pub fn flow_context(self) -> &'a Value {
        value_at(self.0, key::FLOW_CONTEXT)
    }

    /// The run's current time, in Unix milliseconds. A request that flowc 0.1 saved has none.
    pub fn unix_ms(self) -> Option<i64> {
        value_at(value_at(self.0, key::NOW), key::UNIX_MS).as_i64()
    }

    /// The run's current offset from UTC, if the request has a time.
    pub fn utc_offset_minutes(self) -> Option<i16> {
        let minutes = value_at(value_at(self.0, key::NOW), key::UTC_OFFSET_MINUTES).as_i64();
        minutes.and_then(|minutes| minutes.try_into().ok())
    }

    /// The name of the run's time zone, if the host has [added one](super::Request::with_time_zone).
    pub fn time_zone(self) -> Option<&'a str> {
        value_at(self.0, key::TIME_ZONE).as_str()
    }
}

/// The part of a [`ScriptRequest`] that comes from the run's state rather than from the node.
pub(crate) struct ScriptState {
    pub dictionary: Value,
    pub session: Value,
    pub transcript: Value,
    pub run_id: Value,
    pub session_id: Value,
    pub parent_session_id: Value,
    pub request_id: Value,
    pub flow_id: Value,
    pub message: Value,
    pub now: ZonedTime,
}

impl ScriptState {
    /// Writes the state into a script's payload, replacing any earlier state.
    pub fn write_to(self, payload: &mut Value) {
        let flow_context = Value::record([
            ("runId", self.run_id),
            (key::SESSION_ID, self.session_id),
            ("parentSessionId", self.parent_session_id),
            (key::REQUEST_ID, self.request_id),
            ("flowId", self.flow_id),
            ("message", self.message),
        ]);
        let now = Value::record([
            (key::UNIX_MS, self.now.unix_ms.into()),
            (key::UTC_OFFSET_MINUTES, i64::from(self.now.offset_minutes).into()),
        ]);
        let fields = payload.object_mut();
        fields.insert(key::DICTIONARY, self.dictionary);
        fields.insert(key::SESSION, self.session);
        fields.insert(key::TRANSCRIPT, self.transcript);
        fields.insert(key::FLOW_CONTEXT, flow_context);
        fields.insert(key::NOW, now);
    }
}

/// A question for a person.
#[derive(Clone, Copy, Debug)]
pub struct AskRequest<'a>(pub(crate) &'a Value);

impl<'a> AskRequest<'a> {
    /// The text of the question.
    pub fn prompt(self) -> &'a str {
        text_at(self.0, key::PROMPT)
    }

    /// The prompt as a value, which the transcript can share.
    pub(crate) fn prompt_value(self) -> &'a Value {
        value_at(self.0, key::PROMPT)
    }

    /// Whom to ask, such as an approver. `None` means the user of the conversation.
    pub fn to(self) -> Option<&'a str> {
        value_at(self.0, key::TO).as_str()
    }

    /// Whether the question is for the user of the conversation. Only such a question is answered by the user's next message.
    pub fn is_for_user(self) -> bool {
        value_at(self.0, key::TO).is_null()
    }

    /// The data to show with the question, or null.
    pub fn data(self) -> &'a Value {
        value_at(self.0, key::DATA)
    }

    /// The variables that the node extracts from the reply, each declared as in a flow file. A host can build a form
    /// from them.
    pub fn expects(self) -> &'a [Value] {
        items_at(self.0, key::EXPECTS)
    }

    pub(crate) fn payload(prompt: String, to: Option<&str>, data: Value, expects: Value) -> Value {
        let to = to.map(Value::from).unwrap_or_default();
        Value::record([(key::PROMPT, prompt.into()), (key::TO, to), (key::DATA, data), (key::EXPECTS, expects)])
    }
}

/// A delay. Answer it with `Answer::result(Value::NULL)` once the time has passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TimerRequest {
    /// How long to wait.
    pub delay_ms: u64,
    /// Why the run waits.
    pub purpose: TimerPurpose,
}

impl TimerRequest {
    pub(super) fn read(payload: &Value, timeout_of: Option<RequestId>) -> Self {
        // A host that replaces the payload may write the delay as a float.
        let delay_ms = key::count_at(payload, key::DELAY_MS)
            .unwrap_or_else(|| value_at(payload, key::DELAY_MS).as_f64().unwrap_or_default() as u64);
        TimerRequest { delay_ms, purpose: timeout_of.map_or(TimerPurpose::RetryBackoff, TimerPurpose::Timeout) }
    }

    pub(crate) fn payload(delay_ms: u64) -> Value {
        Value::record([(key::DELAY_MS, Value::count(delay_ms))])
    }
}

/// What a timer is for. A restored run reports the same purpose as the run that was saved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimerPurpose {
    /// The timer is the `timeoutMs` of this request, which the run emitted just before it. Start the timer when you
    /// send that request. Whichever of the two is answered first cancels the other.
    Timeout(RequestId),
    /// The timer is the wait before a failed node is retried.
    RetryBackoff,
}
