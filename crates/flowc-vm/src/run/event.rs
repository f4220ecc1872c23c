//! What a run reports to its host.

use std::fmt;
use std::str::FromStr;

use super::{Failure, Fiber, FiberId};
use crate::error::{Fault, Site};
use crate::wire::{wire_enum, wire_struct};
use crate::{Object, Place, Value};

/// Something that happened during [`Run::advance`](crate::Run::advance).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// The run needs an answer.
    Request(Request),
    /// It no longer wants the answer to this request.
    Cancel(RequestId),
    /// Text for the user.
    #[non_exhaustive]
    Output {
        /// What to show.
        text: Value,
    },
    /// Control reached a node. Reported only when tracing.
    Node(NodeVisit),
    /// A tool that a model called has failed. The model is told, and the run goes on.
    ToolError(FailedToolCall),
}

impl Event {
    /// `{event, …}`, as in a line of `flowc run --trace`.
    pub fn to_value(&self) -> Value {
        let (event, fields) = match self {
            Event::Request(request) => ("request", request.to_value()),
            Event::Cancel(id) => ("cancel", Value::record([("id", id.to_string().into())])),
            Event::Output { text } => ("output", Value::record([("text", text.clone())])),
            Event::ToolError(call) => (
                "toolError",
                Value::record([
                    ("flow", call.agent.flow().into()),
                    ("node", call.agent.node().into()),
                    ("branch", Value::count(call.branch)),
                    ("tool", call.tool.clone()),
                    ("error", call.failure.to_value()),
                ]),
            ),
            Event::Node(visit) => (
                "node",
                Value::record([
                    ("flow", visit.flow().into()),
                    ("node", visit.node().into()),
                    ("type", visit.node_type().into()),
                    ("branch", Value::count(visit.branch)),
                ]),
            ),
        };
        let fields = fields.as_object().into_iter().flat_map(Object::iter).map(|(key, value)| (key, value.clone()));
        Object::from_iter([("event", event.into())].into_iter().chain(fields)).into()
    }
}

/// Names a request within its run. Later requests have greater ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RequestId(pub(crate) u64);
wire_struct!(RequestId { 0 });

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

/// What a request asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RequestKind {
    /// A language model's answer.
    Model,
    /// The running of a script.
    Script,
    /// A call of one of the host's functions.
    Tool,
    /// An HTTP exchange.
    Http,
    /// A person's reply.
    Ask,
    /// The passing of `delayMs`: a timeout, or the wait before a retry.
    Timer,
}
wire_enum!(RequestKind { 0 Model, 1 Script, 2 Tool, 3 Http, 4 Ask, 5 Timer });

impl RequestKind {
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

/// Something that a run waits for.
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
    pub(crate) guarded: Option<RequestId>,
}

impl Request {
    /// What to pass to [`Run::answer`](crate::Run::answer).
    pub fn id(&self) -> RequestId {
        self.id
    }

    /// What it asks for.
    pub fn kind(&self) -> RequestKind {
        self.kind
    }

    /// The entry whose call made it.
    pub fn flow(&self) -> &str {
        self.place.flow()
    }

    /// The controller of its node.
    #[doc(hidden)]
    pub fn controller(&self) -> &str {
        self.place.controller()
    }

    /// The name of its node's file.
    #[doc(hidden)]
    pub fn file(&self) -> &str {
        self.place.file()
    }

    /// The id of its node.
    pub fn node(&self) -> &str {
        self.place.node()
    }

    /// The program of its run, which holds the modules of a script.
    pub fn program(&self) -> &crate::Program {
        &self.place.program
    }

    /// The number of its branch; the root flow's is 0.
    pub fn branch(&self) -> u64 {
        self.branch
    }

    /// `command.attempt`, from 1.
    pub fn attempt(&self) -> u32 {
        self.attempt
    }

    /// The `backoffMs` of its node's `retry`, which is 0 if that names none. `None` if the node has no `retry`.
    pub fn retry_backoff_ms(&self) -> Option<u64> {
        self.place.program.0.image.node_at(self.place.site.address).retry.as_ref().map(|retry| retry.backoff_ms)
    }

    /// The `timeoutMs` of its node. The run enforces it, so a host needs it only to keep its own timeouts longer.
    pub fn timeout_ms(&self) -> Option<u64> {
        self.place.program.0.image.node_at(self.place.site.address).timeout_ms
    }

    /// `command.key`: the same for every attempt of this visit to the node, and after a restore.
    pub fn key(&self) -> &str {
        self.key.as_str().unwrap_or_default()
    }

    /// What is asked: an object whose shape depends on the kind.
    pub fn payload(&self) -> &Value {
        &self.payload
    }

    /// Whether it is a question for the user, and not for someone whom its `to` names.
    pub fn is_for_user(&self) -> bool {
        self.kind == RequestKind::Ask && is_for_user(&self.payload)
    }

    /// For the timer of a `timeoutMs`, the request that it guards. Start such a timer when you send that request.
    pub fn guarded_request(&self) -> Option<RequestId> {
        self.guarded
    }

    /// The same request with another payload, for a host that changes what it passes on.
    #[must_use]
    pub fn with_payload(self, payload: Value) -> Request {
        Request { payload, ..self }
    }

    /// `{id, kind, flow, node, branch, attempt, key, payload}`.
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

    /// Reads [`to_value`](Self::to_value), so that a process that has the program but not the run can serve it.
    #[doc(hidden)]
    pub fn from_value(program: &crate::Program, value: &Value) -> Option<Request> {
        let text = |name| value.get(name)?.as_str();
        let number = |name| u64::try_from(value.get(name)?.as_i64()?).ok();
        let (image, entry, node) = (&program.0.image, program.0.find_entry(text("flow")?)?, text("node")?);
        let unit = image.addresses(image.entries[entry as usize].unit as usize);
        let from_unit = &image.nodes[image.nodes.partition_point(|node| node.start.0 < unit.start)..];
        let address = from_unit.iter().find(|each| each.id.as_str() == node)?.start.0;
        use RequestKind::{Ask, Http, Model, Script, Timer, Tool};
        Some(Request {
            id: text("id")?.parse().ok()?,
            kind: [Model, Script, Tool, Http, Ask, Timer].into_iter().find(|kind| text("kind") == Some(kind.name()))?,
            place: Place::new(program, Site { entry, address, path: None }),
            fiber: 0,
            branch: number("branch")?,
            attempt: number("attempt")?.try_into().ok()?,
            key: text("key")?.into(),
            payload: value.get("payload")?.clone(),
            guarded: None,
        })
    }
}

/// Of the payload of an `ask`.
pub(crate) fn is_for_user(ask: &Value) -> bool {
    ask.get("to").is_none_or(Value::is_null)
}

/// One visit to a node.
#[derive(Clone, Debug)]
pub struct NodeVisit {
    place: Place,
    branch: u64,
}

impl NodeVisit {
    pub(crate) fn new(program: &crate::Program, site: Site, branch: u64) -> Self {
        NodeVisit { place: Place::new(program, site), branch }
    }

    /// The entry whose call reached it.
    pub fn flow(&self) -> &str {
        self.place.flow()
    }

    /// The node's id.
    pub fn node(&self) -> &str {
        self.place.node()
    }

    /// The node's `type`.
    pub fn node_type(&self) -> &str {
        self.place.node_type()
    }

    /// The number of its branch; the root flow's is 0.
    pub fn branch(&self) -> u64 {
        self.branch
    }
}

/// A model's call of a tool that ended in an error.
#[derive(Clone, Debug)]
pub struct FailedToolCall {
    agent: Place,
    branch: u64,
    tool: Value,
    failure: Failure,
}

impl FailedToolCall {
    /// `fiber` is on the `agent` node whose model made the call.
    pub(crate) fn new(program: &crate::Program, fiber: &Fiber, tool: Value, error: &Fault) -> Self {
        let agent = Place::new(program, Site { entry: fiber.frame.entry, address: fiber.frame.next - 1, path: None });
        FailedToolCall { agent, branch: fiber.branch.number, tool, failure: Failure::new(program, error) }
    }

    /// The `agent` node whose model made the call.
    pub fn agent(&self) -> &Place {
        &self.agent
    }

    /// The name of the tool, as the model gave it.
    pub fn tool(&self) -> &str {
        self.tool.as_str().unwrap_or_default()
    }

    /// The error.
    pub fn failure(&self) -> &Failure {
        &self.failure
    }
}

impl fmt::Display for FailedToolCall {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "the tool `{}` failed, and the model was told: {}", self.tool(), self.failure)
    }
}
