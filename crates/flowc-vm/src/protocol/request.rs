//! A request: its id, the node and branch that made it, and its payload.
//!
//! This file has what all requests share, and the changed copies that hosts make of them. The typed views of the
//! payload are in `body.rs` and `model.rs`.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

use super::body::{AskRequest, RequestBody, ScriptRequest, TimerRequest, ToolRequest};
use super::http::HttpRequest;
use super::key;
use super::model::{ModelRequest, ToolDefinition};
use crate::error::Site;
use crate::run::FiberId;
use crate::wire::{wire_enum, wire_struct};
use crate::{Place, Program, Value};

/// Identifies a request within its run. Later requests have greater ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RequestId(pub(crate) u64);
wire_struct!(RequestId { 0 });

impl From<u64> for RequestId {
    fn from(number: u64) -> Self {
        RequestId(number)
    }
}

impl From<RequestId> for u64 {
    fn from(id: RequestId) -> Self {
        id.0
    }
}

impl fmt::Display for RequestId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl FromStr for RequestId {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(RequestId)
    }
}

/// The kind of a request: which variant of [`RequestBody`] it has, without the data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RequestKind {
    /// A call of a language model.
    Model,
    /// A call of a script.
    Script,
    /// A call of one of the host's functions.
    Tool,
    /// An HTTP request.
    Http,
    /// A question for a person.
    Ask,
    /// A delay: a timeout, or the wait before a retry.
    Timer,
}
wire_enum!(RequestKind { 0 Model, 1 Script, 2 Tool, 3 Http, 4 Ask, 5 Timer });

impl RequestKind {
    const ALL: [RequestKind; 6] = [Self::Model, Self::Script, Self::Tool, Self::Http, Self::Ask, Self::Timer];

    /// Its name in JSON, such as `tool`.
    pub fn name(self) -> &'static str {
        match self {
            RequestKind::Model => "model",
            RequestKind::Script => "script",
            RequestKind::Tool => "tool",
            RequestKind::Http => "http",
            RequestKind::Ask => "ask",
            RequestKind::Timer => "timer",
        }
    }
}

/// Something that a run needs from its host. Cloning it is cheap, because the payload is shared.
#[derive(Clone, Debug)]
pub struct Request {
    pub(crate) id: RequestId,
    pub(crate) kind: RequestKind,
    pub(crate) place: Place,
    pub(crate) fiber: FiberId,
    pub(crate) branch: u64,
    pub(crate) attempt: u32,
    pub(crate) key: Value,
    pub(crate) payload: Value,
    /// For a timer, the request whose timeout it is. A snapshot does not store this, because the waiting fiber has it.
    pub(crate) guarded: Option<RequestId>,
}

/// Why [`Request::from_value`] could not read a value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidRequest {
    /// The field with this name is missing or malformed.
    #[error("the `{0}` of the request is missing or invalid")]
    Field(&'static str),
    /// The program does not have the request's node.
    #[error("the program has no node {node:?} in the flow {flow:?}")]
    UnknownNode {
        /// The name of the entry.
        flow: String,
        /// The id of the node.
        node: String,
    },
    /// The request is a timer, whose JSON form does not say what it is for.
    #[error("a timer can only be served by the process that drives its run")]
    Timer,
}

impl Request {
    /// The id to pass to [`Run::answer`](crate::Run::answer).
    pub fn id(&self) -> RequestId {
        self.id
    }

    /// Its kind.
    pub fn kind(&self) -> RequestKind {
        self.kind
    }

    /// What it asks for.
    #[inline]
    pub fn body(&self) -> RequestBody<'_> {
        let payload = &self.payload;
        match self.kind {
            RequestKind::Model => RequestBody::Model(ModelRequest(payload)),
            RequestKind::Script => RequestBody::Script(ScriptRequest(payload)),
            RequestKind::Tool => RequestBody::Tool(ToolRequest(payload)),
            RequestKind::Http => RequestBody::Http(HttpRequest(payload)),
            RequestKind::Ask => RequestBody::Ask(AskRequest(payload)),
            RequestKind::Timer => RequestBody::Timer(TimerRequest::read(payload, self.guarded)),
        }
    }

    /// Its body, if it is a call of a model.
    pub fn as_model(&self) -> Option<ModelRequest<'_>> {
        (self.kind == RequestKind::Model).then_some(ModelRequest(&self.payload))
    }

    /// Its body, if it is a call of a script.
    pub fn as_script(&self) -> Option<ScriptRequest<'_>> {
        (self.kind == RequestKind::Script).then_some(ScriptRequest(&self.payload))
    }

    /// Its body, if it is a call of a tool.
    pub fn as_tool(&self) -> Option<ToolRequest<'_>> {
        (self.kind == RequestKind::Tool).then_some(ToolRequest(&self.payload))
    }

    /// Its body, if it is an HTTP request.
    pub fn as_http(&self) -> Option<HttpRequest<'_>> {
        (self.kind == RequestKind::Http).then_some(HttpRequest(&self.payload))
    }

    /// Its body, if it is a question.
    pub fn as_ask(&self) -> Option<AskRequest<'_>> {
        (self.kind == RequestKind::Ask).then_some(AskRequest(&self.payload))
    }

    /// Its body, if it is a timer.
    pub fn as_timer(&self) -> Option<TimerRequest> {
        (self.kind == RequestKind::Timer).then(|| TimerRequest::read(&self.payload, self.guarded))
    }

    /// The name of the entry that was running when it was made.
    pub fn flow(&self) -> &str {
        self.place.flow()
    }

    /// The controller that holds its node, such as `Shop` for a node in `Shop.flow.yaml`. A node's id is unique only
    /// within its controller.
    pub fn controller(&self) -> &str {
        self.place.controller()
    }

    /// The name of the source file that holds its node.
    pub fn file(&self) -> &str {
        self.place.flow_file()
    }

    /// The id of its node.
    pub fn node(&self) -> &str {
        self.place.node()
    }

    /// Whether its node is an `agent`. A tool request is then a call that the model has made, and a question asks for the
    /// approval of one.
    pub fn is_from_agent(&self) -> bool {
        self.place.node_type() == "agent"
    }

    /// The program of its run, which holds the modules of a script.
    pub fn program(&self) -> &Program {
        &self.place.program
    }

    /// The number of its branch. The root flow is branch 0.
    pub fn branch(&self) -> u64 {
        self.branch
    }

    /// The value of `command.attempt`, which counts from 1.
    pub fn attempt(&self) -> u32 {
        self.attempt
    }

    /// The `backoffMs` of its node's `retry`, which defaults to 0. `None` if the node has no `retry`.
    pub fn retry_backoff_ms(&self) -> Option<u64> {
        self.place.program.0.image.node_at(self.place.site.address).retry.as_ref().map(|retry| retry.backoff_ms)
    }

    /// The `timeoutMs` of its node. The run enforces it, so a host needs it only to keep its own timeouts longer.
    pub fn timeout_ms(&self) -> Option<u64> {
        self.place.program.0.image.node_at(self.place.site.address).timeout_ms
    }

    /// The value of `command.key`, an idempotency key. It is the same for every attempt of this visit to the node, and
    /// after a restore.
    pub fn key(&self) -> &str {
        self.key.as_str().unwrap_or_default()
    }

    /// The JSON form of its [`body`](Self::body): an object whose shape depends on the kind.
    pub fn payload(&self) -> &Value {
        &self.payload
    }

    /// Whether it is a question for the user, rather than for someone whom its `to` names.
    pub fn is_for_user(&self) -> bool {
        self.as_ask().is_some_and(AskRequest::is_for_user)
    }

    /// If it is a [timeout](super::TimerPurpose::Timeout), the request that it limits. Start such a timer when you send
    /// that request.
    pub fn guarded_request(&self) -> Option<RequestId> {
        self.guarded
    }

    /// The same request with another payload, for a host that changes what it passes on.
    #[must_use]
    pub fn with_payload(self, payload: Value) -> Request {
        Request { payload, ..self }
    }

    /// Overrides the provider and model of a model request. If the node names another provider, its `baseUrl`, `apiKey` and
    /// `options` are removed, since they were meant for the other one.
    ///
    /// A request to a [fallback](ModelRequest::is_fallback) keeps its model, because the overriding one has just
    /// failed. A request of another kind is returned unchanged too.
    #[must_use]
    pub fn with_model(self, provider: &str, model: &str) -> Request {
        let Some(before) = self.as_model().filter(|body| !body.is_fallback()) else { return self };
        let (own_provider, has_address) = (before.resolved_provider(), before.base_url().is_some());
        let names_none = before.provider().is_none() && before.model().is_none();
        let changed = self.with_fields(RequestKind::Model, &[(key::PROVIDER, provider), (key::MODEL, model)]);
        let removed: &[&str] = match ModelRequest(&changed.payload).resolved_provider() == own_provider {
            true => &[],
            // A node that names no model was written for the override. Only a key without an address is in doubt.
            false if names_none && has_address => &[],
            false if names_none => &[key::API_KEY],
            false => &[key::BASE_URL, key::API_KEY, key::OPTIONS],
        };
        changed.without_fields(RequestKind::Model, removed)
    }

    /// Replaces the [names of the host's tools](ModelRequest::host_tools) in a model request with their definitions.
    /// Name each tool of `SERVER/*` as `SERVER/NAME`. A request of another kind is returned unchanged.
    #[must_use]
    pub fn with_host_tools<'a>(mut self, definitions: impl IntoIterator<Item = ToolDefinition<'a>>) -> Request {
        if self.kind == RequestKind::Model {
            ModelRequest::define_host_tools(&mut self.payload, definitions.into_iter().map(|tool| tool.to_value()));
        }
        self
    }

    /// Gives a script request the name of the run's time zone, such as `Europe/Paris`. The VM itself knows only the
    /// current offset from UTC. A request of another kind is returned unchanged.
    #[must_use]
    pub fn with_time_zone(self, name: &str) -> Request {
        self.with_fields(RequestKind::Script, &[(key::TIME_ZONE, name)])
    }

    /// Removes the dictionary, the session and the transcript from a script request, so that a trace does not repeat
    /// them for every call. A request of another kind is returned unchanged.
    #[must_use]
    pub fn without_stores(self) -> Request {
        self.without_fields(RequestKind::Script, &[key::DICTIONARY, key::SESSION, key::TRANSCRIPT])
    }

    /// Removes the current time from a script request, so that it can be compared with the same request in another
    /// run. A request of another kind is returned unchanged.
    #[must_use]
    pub fn without_clock(self) -> Request {
        self.without_fields(RequestKind::Script, &[key::NOW])
    }

    fn with_fields(mut self, kind: RequestKind, fields: &[(&str, &str)]) -> Request {
        if self.kind == kind {
            fields.iter().for_each(|&(key, text)| self.payload.object_mut().insert(key, text.into()));
        }
        self
    }

    fn without_fields(mut self, kind: RequestKind, keys: &[&str]) -> Request {
        if self.kind == kind {
            keys.iter().for_each(|key| drop(self.payload.object_mut().remove(key)));
        }
        self
    }

    /// The JSON form: `{id, kind, flow, node, branch, attempt, key, payload}`.
    pub fn to_value(&self) -> Value {
        Value::record([
            ("id", self.id.to_string().into()),
            ("kind", self.kind.name().into()),
            ("flow", self.flow().into()),
            ("node", self.node().into()),
            ("branch", Value::count(self.branch)),
            ("attempt", self.attempt.into()),
            ("key", self.key.clone()),
            ("payload", self.payload.clone()),
        ])
    }

    /// Reads the [JSON form](Self::to_value), so that a worker process that has the program but not the run can serve
    /// the request. Timers cannot be passed on in this way.
    pub fn from_value(program: &Program, value: &Value) -> Result<Request, InvalidRequest> {
        use InvalidRequest::Field;
        let text = |name| key::value_at(value, name).as_str().ok_or(Field(name));
        let count = |name| key::count_at(value, name).ok_or(Field(name));
        let (kind, flow, node) = (text("kind")?, text("flow")?, text("node")?);
        let kind = RequestKind::ALL.into_iter().find(|known| known.name() == kind).ok_or(Field("kind"))?;
        if kind == RequestKind::Timer {
            return Err(InvalidRequest::Timer);
        }
        let site = find_node(program, flow, node)
            .ok_or_else(|| InvalidRequest::UnknownNode { flow: flow.to_owned(), node: node.to_owned() })?;
        Ok(Request {
            id: text("id")?.parse().map_err(|_| Field("id"))?,
            kind,
            place: Place::new(program, site),
            fiber: 0,
            branch: count("branch")?,
            attempt: count("attempt")?.try_into().map_err(|_| Field("attempt"))?,
            key: text("key")?.into(),
            payload: value.get("payload").ok_or(Field("payload"))?.clone(),
            guarded: None,
        })
    }
}

impl Serialize for Request {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_value().serialize(serializer)
    }
}

/// The first instruction of the node with this id, in the code of the entry `flow`.
fn find_node(program: &Program, flow: &str, node: &str) -> Option<Site> {
    let (image, entry) = (&program.0.image, program.0.find_entry(flow)?);
    let unit = image.addresses(image.entries[entry as usize].unit as usize);
    let from_unit = &image.nodes[image.nodes.partition_point(|node| node.start.0 < unit.start)..];
    let address = from_unit.iter().find(|each| each.id.as_str() == node)?.start.0;
    Some(Site { entry, address, path: None })
}
