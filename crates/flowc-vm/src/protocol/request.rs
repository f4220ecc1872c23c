//! What a run asks of its host.

use std::fmt;
use std::str::FromStr;

use crate::error::Site;
use crate::run::FiberId;
use crate::wire::{wire_enum, wire_struct};
use crate::{Place, Value};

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
