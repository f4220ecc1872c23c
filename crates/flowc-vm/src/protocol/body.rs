//! The typed views of a request's payload, one for each kind of request.
//!
//! The view of a model request is larger, and is in `model.rs`. Where the VM builds part of a payload at run time, the
//! function that writes it stands beside the view that reads it.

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

/// An HTTP request. Its method and URL come from the flow's data, so the host must validate them.
#[derive(Clone, Copy, Debug)]
pub struct HttpRequest<'a>(pub(crate) &'a Value);

impl<'a> HttpRequest<'a> {
    /// The method as the flow wrote it, which may be in lower case or have spaces around it.
    pub fn method(self) -> &'a str {
        text_at(self.0, key::METHOD)
    }

    /// The URL. The VM has percent-encoded the values that were inserted into it.
    pub fn url(self) -> &'a str {
        text_at(self.0, key::URL)
    }

    /// The parameters to add to the URL's query. A list repeats its parameter, and null leaves it out.
    pub fn query(self) -> impl Iterator<Item = (&'a str, &'a Value)> {
        entries_at(self.0, key::QUERY)
    }

    /// The name and value of each header.
    pub fn headers(self) -> impl Iterator<Item = (&'a str, HeaderValue<'a>)> {
        entries_at(self.0, key::HEADERS).map(|(name, value)| (name, HeaderValue::read(value)))
    }

    /// The value to send as a JSON body, if there is a body.
    pub fn json(self) -> Option<&'a Value> {
        self.0.get(key::JSON)
    }

    /// Whether sending the request twice has the same effect as sending it once (RFC 9110, section 9.2.2).
    pub fn is_idempotent(self) -> bool {
        let method = self.method().trim();
        ["GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE"].iter().any(|known| known.eq_ignore_ascii_case(method))
    }
}

fn entries_at<'a>(payload: &'a Value, key: &str) -> impl Iterator<Item = (&'a str, &'a Value)> + use<'a> {
    value_at(payload, key).as_object().into_iter().flat_map(|object| object.iter())
}

/// The value of a header in an [`HttpRequest`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HeaderValue<'a> {
    /// Text to send as it is.
    Text(&'a str),
    /// A secret that the host fills in. The VM never sees its value.
    Secret(SecretHeader<'a>),
}

impl<'a> HeaderValue<'a> {
    /// The VM converts every ordinary header to text, so a flow's data cannot pose as a secret.
    fn read(value: &'a Value) -> Self {
        match value_at(value, key::SECRET).as_str() {
            Some(name) => HeaderValue::Secret(SecretHeader {
                name,
                prefix: text_at(value, key::PREFIX),
                origins: value_at(value, key::ORIGINS).as_array(),
            }),
            None => HeaderValue::Text(value.as_str().unwrap_or_default()),
        }
    }
}

/// A header whose value is a prefix followed by one of the host's secrets.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SecretHeader<'a> {
    /// The name of the secret.
    pub name: &'a str,
    /// The text before the secret, such as `Bearer `.
    pub prefix: &'a str,
    /// The only origins that may receive the secret, if the node lists any. An entry may come from a custom variable,
    /// so it is null if that variable is not set, and the host must check that every other entry is a valid origin.
    pub origins: Option<&'a [Value]>,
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
