//! The request to a language model: its settings, its messages and the tools that it may call.
//!
//! The compiler stores the settings, the tools and the schema in the program as a constant object. At run time the VM
//! copies that object and adds the ids and the messages.

use std::fmt;

use super::key::{self, count_at, items_at, text_at, value_at};
use super::message::Message;
use crate::{Object, Value};

/// A call of a language model.
#[derive(Clone, Copy, Debug)]
pub struct ModelRequest<'a>(pub(crate) &'a Value);

impl<'a> ModelRequest<'a> {
    /// The node's `provider`.
    pub fn provider(self) -> Option<&'a str> {
        value_at(self.0, key::PROVIDER).as_str()
    }

    /// The node's `model`.
    pub fn model(self) -> Option<&'a str> {
        value_at(self.0, key::MODEL).as_str()
    }

    /// The provider that the request is for, in lower case. If the node names none, the model's name decides: `claude-…`
    /// means `anthropic`, `gemini-…` means `gemini`, and any other means `openai`. `google` is another name for `gemini`.
    pub fn resolved_provider(self) -> String {
        super::resolve_provider(self.provider(), self.model())
    }

    /// The model as `PROVIDER/MODEL`, if the node names one.
    pub fn qualified_model(self) -> Option<String> {
        let model = self.model().map(str::trim).filter(|model| !model.is_empty())?;
        Some(format!("{}/{model}", self.resolved_provider()))
    }

    /// The node's `temperature`.
    pub fn temperature(self) -> Option<f64> {
        value_at(self.0, key::TEMPERATURE).as_f64()
    }

    /// The node's `topP`.
    pub fn top_p(self) -> Option<f64> {
        value_at(self.0, key::TOP_P).as_f64()
    }

    /// The node's `maxTokens`.
    pub fn max_tokens(self) -> Option<u64> {
        count_at(self.0, key::MAX_TOKENS)
    }

    /// The node's `effort`.
    pub fn effort(self) -> Option<Effort<'a>> {
        value_at(self.0, key::EFFORT).as_str().map(Effort::parse)
    }

    /// The node's `seed`.
    pub fn seed(self) -> Option<i64> {
        value_at(self.0, key::SEED).as_i64()
    }

    /// The node's `stop`: the texts at which the model stops writing.
    pub fn stop(self) -> impl Iterator<Item = &'a str> + Clone {
        items_at(self.0, key::STOP).iter().filter_map(Value::as_str)
    }

    /// The node's `baseUrl`. A host must not send its own key for the provider to this address.
    pub fn base_url(self) -> Option<&'a str> {
        value_at(self.0, key::BASE_URL).as_str()
    }

    /// The name of the secret that the node's `apiKey` gives.
    pub fn api_key_secret(self) -> Option<&'a str> {
        value_at(value_at(self.0, key::API_KEY), key::SECRET).as_str()
    }

    /// The node's `options`: further fields for the body of the provider's request.
    pub fn options(self) -> Option<&'a Object> {
        value_at(self.0, key::OPTIONS).as_object()
    }

    /// Whether the model must call a tool in this answer.
    pub fn tool_choice(self) -> ToolChoice<'a> {
        ToolChoice::read(value_at(self.0, key::TOOL_CHOICE))
    }

    /// Whether the request goes to one of the node's `fallback` models, because an earlier model was unavailable.
    pub fn is_fallback(self) -> bool {
        value_at(self.0, key::FALLBACK).as_bool() == Some(true)
    }

    /// Whether the request asks for a summary of old turns, and not for the node's answer.
    pub fn is_summary(self) -> bool {
        value_at(self.0, key::SUMMARY).as_bool() == Some(true)
    }

    /// The id of the session whose transcript the node uses.
    pub fn session_id(self) -> &'a str {
        text_at(self.0, key::SESSION_ID)
    }

    /// The node's `requestId`, or else the run's. It is unrelated to [`RequestId`](super::RequestId).
    pub fn request_id(self) -> &'a str {
        text_at(self.0, key::REQUEST_ID)
    }

    /// The node's prompts with the transcript among them, and then the tool calls and results of this visit.
    ///
    /// Tool calls stay in the transcript, so the messages may call tools that [`tools`](Self::tools) does not list.
    pub fn messages(self) -> impl DoubleEndedIterator<Item = Message<'a>> + ExactSizeIterator + Clone {
        self.message_values().iter().map(Message::new)
    }

    /// The host's tools that the model may call, each as `NAME`, `SERVER/NAME` or `SERVER/*`.
    ///
    /// Only the host knows their descriptions and schemas. It adds those to [`tools`](Self::tools) with
    /// [`Request::with_host_tools`](super::Request::with_host_tools) before it calls the model.
    pub fn host_tools(self) -> impl Iterator<Item = &'a str> + Clone {
        items_at(self.0, key::HOST_TOOLS).iter().filter_map(Value::as_str)
    }

    /// The tools that the model may call.
    pub fn tools(self) -> impl ExactSizeIterator<Item = ToolDefinition<'a>> + Clone {
        items_at(self.0, key::TOOLS).iter().map(ToolDefinition::read)
    }

    /// The JSON Schema that the answer must match, if the node has an `extract`.
    pub fn schema(self) -> Option<&'a Value> {
        self.0.get(key::SCHEMA)
    }

    /// Whether the answer will be shown to the user, so that the host may stream it.
    pub fn say(self) -> bool {
        value_at(self.0, key::SAY).as_bool() == Some(true)
    }

    pub(crate) fn session_id_value(self) -> &'a Value {
        value_at(self.0, key::SESSION_ID)
    }

    pub(crate) fn message_values(self) -> &'a [Value] {
        items_at(self.0, key::MESSAGES)
    }

    /// Builds a payload from the node's constant `settings` and the values that are known only at run time.
    pub(crate) fn payload(
        settings: &Object,
        session_id: Value,
        request_id: Value,
        messages: Vec<Value>,
        say: bool,
    ) -> Value {
        let run_time = [
            (key::SESSION_ID, session_id),
            (key::REQUEST_ID, request_id),
            (key::MESSAGES, messages.into()),
            (key::SAY, say.into()),
        ];
        Object::from_iter(settings.iter().map(|(name, value)| (name, value.clone())).chain(run_time)).into()
    }

    /// Marks a payload as the request for a summary.
    pub(crate) fn mark_as_summary(payload: &mut Value) {
        payload.object_mut().insert(key::SUMMARY, true.into());
    }

    /// Addresses a payload to a fallback model. Only `settings` say where it goes: if the model is at the node's own
    /// server, the compiler has copied that address and key into them.
    pub(crate) fn set_fallback(payload: &mut Value, settings: &Object) {
        let fields = payload.object_mut();
        key::MODEL_IDENTITY.iter().for_each(|name| drop(fields.remove(name)));
        settings.iter().for_each(|(name, value)| fields.insert(name, value.clone()));
        fields.insert(key::FALLBACK, true.into());
    }

    pub(crate) fn remove_tool_choice(payload: &mut Value) {
        payload.object_mut().remove(key::TOOL_CHOICE);
    }

    pub(super) fn define_host_tools(payload: &mut Value, definitions: impl Iterator<Item = Value>) {
        let tools = items_at(payload, key::TOOLS).iter().cloned().chain(definitions).collect();
        payload.object_mut().insert(key::TOOLS, tools);
        payload.object_mut().remove(key::HOST_TOOLS);
    }

    pub(crate) fn set_session_id(payload: &mut Value, id: Value) {
        payload.object_mut().insert(key::SESSION_ID, id);
    }

    pub(crate) fn set_messages(payload: &mut Value, messages: Vec<Value>) {
        payload.object_mut().insert(key::MESSAGES, messages.into());
    }
}

/// Whether a model must call a tool in its next answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ToolChoice<'a> {
    /// The model decides. This is the default.
    Auto,
    /// The model must not call a tool.
    None,
    /// The model must call at least one tool.
    Required,
    /// The model must call the tool that has this name.
    Tool(&'a str),
}

impl<'a> ToolChoice<'a> {
    fn read(value: &'a Value) -> Self {
        match (value.as_str(), value_at(value, key::NAME).as_str()) {
            (Some("none"), _) => ToolChoice::None,
            (Some("required"), _) => ToolChoice::Required,
            (_, Some(name)) => ToolChoice::Tool(name),
            _ => ToolChoice::Auto,
        }
    }

    /// The JSON form: `"auto"`, `"none"`, `"required"` or `{name}`.
    pub fn to_value(self) -> Value {
        match self {
            ToolChoice::Auto => "auto".into(),
            ToolChoice::None => "none".into(),
            ToolChoice::Required => "required".into(),
            ToolChoice::Tool(name) => Value::record([(key::NAME, name.into())]),
        }
    }
}

/// A tool that a model may call: an entry of the program, a handoff, or one of the host's tools.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ToolDefinition<'a> {
    /// The name by which the model calls it.
    pub name: &'a str,
    /// What the tool does. It may be empty.
    pub description: &'a str,
    /// The JSON Schema of its arguments.
    pub parameters: &'a Value,
}

impl<'a> ToolDefinition<'a> {
    /// Describes a tool whose arguments match the JSON Schema `parameters`.
    pub fn new(name: &'a str, description: &'a str, parameters: &'a Value) -> Self {
        ToolDefinition { name, description, parameters }
    }

    fn read(tool: &'a Value) -> Self {
        ToolDefinition {
            name: text_at(tool, key::NAME),
            description: text_at(tool, key::DESCRIPTION),
            parameters: value_at(tool, key::PARAMETERS),
        }
    }

    /// The JSON form: `{name, description, parameters}`.
    pub fn to_value(&self) -> Value {
        Value::record([
            (key::NAME, self.name.into()),
            (key::DESCRIPTION, self.description.into()),
            (key::PARAMETERS, self.parameters.clone()),
        ])
    }
}

/// How much a model should reason before it answers. It displays as a flow file spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort<'a> {
    /// `none`.
    None,
    /// `minimal`.
    Minimal,
    /// `low`.
    Low,
    /// `medium`.
    Medium,
    /// `high`.
    High,
    /// `xhigh`.
    ExtraHigh,
    /// `max`.
    Max,
    /// A budget of reasoning tokens.
    Tokens(u64),
    /// Any other word. The compiler accepts it, because a provider may have levels that flowc does not know.
    Other(&'a str),
}

impl<'a> Effort<'a> {
    fn parse(text: &'a str) -> Self {
        match text {
            "none" => Effort::None,
            "minimal" => Effort::Minimal,
            "low" => Effort::Low,
            "medium" => Effort::Medium,
            "high" => Effort::High,
            "xhigh" => Effort::ExtraHigh,
            "max" => Effort::Max,
            _ => text.parse().map_or(Effort::Other(text), Effort::Tokens),
        }
    }
}

impl fmt::Display for Effort<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Effort::None => "none",
            Effort::Minimal => "minimal",
            Effort::Low => "low",
            Effort::Medium => "medium",
            Effort::High => "high",
            Effort::ExtraHigh => "xhigh",
            Effort::Max => "max",
            Effort::Tokens(tokens) => return tokens.fmt(formatter),
            Effort::Other(word) => word,
        })
    }
}
