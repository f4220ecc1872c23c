//! What a run reports to its host.

use std::fmt;

use super::{Failure, Fiber};
use crate::error::{Fault, Site};
use crate::{Object, Place, Request, RequestId, Value};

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
