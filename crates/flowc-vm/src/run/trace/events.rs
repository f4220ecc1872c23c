//! The contents of the events that only a traced run reports, and their JSON fields.
//!
//! A trace is a tree. A run contains calls, a call contains visits to nodes, and a visit contains the calls and the
//! branches that the node starts. Each of these has one event for its start and one for its end, and every end says how
//! it came about with a [`Completion`]. An [`Edge`] joins one visit to the next within a call.

use std::sync::Arc;

use super::capture::Captured;
use super::edges::EdgeKind;
use crate::{Failure, Object, Place, Value};

/// How a visit, a call, a branch or a run ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Completion {
    /// It succeeded. There is no result for a branch, or for a node of a type that produces none.
    Done(Option<Captured>),
    /// It raised an error, or passed on the error of something that it contains.
    ///
    /// The failure is a bounded copy. Its trace holds only the place where the error arose, its message is cut after
    /// 4 KiB, and large details are left out.
    Failed(Arc<Failure>),
    /// It was abandoned, because another branch failed or a node terminated the run.
    Cancelled,
    /// A `jumpFlow` node replaced the call with a new one. Only a call ends in this way.
    Jumped,
}

/// The start of a visit to a node. A loop is visited once for each element, and once more when none is left.
#[derive(Clone, Debug)]
pub struct NodeVisit {
    pub(super) place: Place,
    pub(super) branch: u64,
}

/// The end of a visit to a node.
///
/// A node can fail before its visit is reported: a loop whose array cannot be read, or any node at which a limit is
/// exceeded on arrival. This event then comes without a [`NodeVisit`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct VisitEnd {
    /// The node.
    pub place: Place,
    /// The number of the branch. The root flow's is 0.
    pub branch: u64,
    /// The node's result or error. The result of an `end` node is the value that it returns.
    pub completion: Completion,
}

/// The edge by which control left a node. It follows the node's [`VisitEnd`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Edge {
    /// The node that control left.
    pub from: Place,
    /// The node that comes next, or `None` if the output is not connected, which ends the call.
    pub to: Option<Place>,
    /// The number of the branch.
    pub branch: u64,
    /// Which of the node's outputs was taken.
    pub kind: EdgeKind,
    /// Whether the edge leads to a loop's next element, as `<id>.continue` does.
    pub continues: bool,
}

/// A failed attempt that the node's `retry` will repeat. The visit goes on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Retry {
    /// The node.
    pub place: Place,
    /// The number of the branch.
    pub branch: u64,
    /// The number of the attempt that comes next, from 2.
    pub attempt: u32,
    /// The wait before that attempt, in milliseconds.
    pub delay_ms: u64,
    /// Why the previous attempt failed. It is a bounded copy, as in [`Completion::Failed`].
    pub error: Arc<Failure>,
}

/// What started a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CallKind {
    /// The host, when it started the run.
    Run,
    /// A `parallel` or `parallelContext` node. This is the first call of a branch.
    Branch,
    /// A `runFlow` node.
    Call,
    /// A `jumpFlow` node. The call takes the place of the one that jumped.
    Jump,
    /// The model of an `agent` node, which called the entry as a tool.
    Tool,
}

/// The start of a call of an entry.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CallStart {
    /// The entry's `start` node.
    pub entry: Place,
    /// The number of the branch.
    pub branch: u64,
    /// How many calls of the same branch enclose this one.
    pub depth: usize,
    /// What started the call.
    pub kind: CallKind,
    /// The node that started the call. The first call of a run has none.
    pub caller: Option<Place>,
    /// An object with the value of each parameter, before the entry has checked it.
    pub arguments: Captured,
    /// For a tool call, its id in the model's messages.
    pub tool_call_id: Option<String>,
}

/// The end of a call of an entry.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CallEnd {
    /// The entry's `start` node.
    pub entry: Place,
    /// The number of the branch.
    pub branch: u64,
    /// How many calls of the same branch enclose this one.
    pub depth: usize,
    /// The returned value or the error.
    pub completion: Completion,
}

/// The start of a branch. The [`CallStart`] of its entry follows.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BranchStart {
    /// The `parallel` or `parallelContext` node that started the branch.
    pub place: Place,
    /// The number of the new branch, which is unique in the run.
    pub branch: u64,
    /// The number of the branch that the node runs in.
    pub parent: u64,
    /// The position of the branch in the node's result, from 0.
    pub index: u32,
}

/// The end of a branch.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BranchEnd {
    /// The number of the branch.
    pub branch: u64,
    /// How it ended. Its dictionary is reported later, in the result of the node that started it.
    pub completion: Completion,
}

impl Completion {
    /// The `status` in JSON: `done`, `failed`, `cancelled` or `jumped`.
    pub fn status(&self) -> &'static str {
        match self {
            Completion::Done(_) => "done",
            Completion::Failed(_) => "failed",
            Completion::Cancelled => "cancelled",
            Completion::Jumped => "jumped",
        }
    }

    /// Adds `status`, and `result` or `error`, to the other fields of an event.
    pub(crate) fn added_to(&self, mut fields: Object) -> Object {
        fields.insert("status", self.status().into());
        match self {
            Completion::Done(Some(result)) => result.add_to(&mut fields, "result"),
            Completion::Failed(error) => fields.insert("error", error.to_value()),
            _ => {}
        }
        fields
    }
}

impl CallKind {
    /// The name in JSON, such as `tool`.
    pub fn name(self) -> &'static str {
        match self {
            CallKind::Run => "run",
            CallKind::Branch => "branch",
            CallKind::Call => "call",
            CallKind::Jump => "jump",
            CallKind::Tool => "tool",
        }
    }
}

impl NodeVisit {
    /// The entry whose call reached the node.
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

    /// The node, with its position in the source.
    pub fn place(&self) -> &Place {
        &self.place
    }

    /// The number of the branch. The root flow's is 0.
    pub fn branch(&self) -> u64 {
        self.branch
    }

    pub(crate) fn fields(&self) -> Object {
        Object::from([
            ("flow", self.flow().into()),
            ("node", self.node().into()),
            ("type", self.node_type().into()),
            ("branch", Value::count(self.branch)),
        ])
    }
}

impl VisitEnd {
    pub(crate) fn fields(&self) -> Object {
        self.completion.added_to(node_fields(&self.place, self.branch))
    }
}

impl Edge {
    pub(crate) fn fields(&self) -> Object {
        let mut fields = node_fields(&self.from, self.branch);
        fields.insert("kind", self.kind.name().into());
        if let EdgeKind::Case(number) = self.kind {
            fields.insert("case", number.into());
        }
        fields.insert("to", self.to.as_ref().map(|to| to.node().into()).unwrap_or_default());
        if self.continues {
            fields.insert("continues", true.into());
        }
        fields
    }
}

impl Retry {
    pub(crate) fn fields(&self) -> Object {
        let mut fields = node_fields(&self.place, self.branch);
        fields.insert("attempt", self.attempt.into());
        fields.insert("delayMs", Value::count(self.delay_ms));
        fields.insert("error", self.error.to_value());
        fields
    }
}

impl CallStart {
    pub(crate) fn fields(&self) -> Object {
        let mut fields = call_fields(&self.entry, self.branch, self.depth);
        fields.insert("kind", self.kind.name().into());
        if let Some(caller) = &self.caller {
            fields.insert("caller", Value::record([("flow", caller.flow().into()), ("node", caller.node().into())]));
        }
        if let Some(id) = &self.tool_call_id {
            fields.insert("toolCallId", id.as_str().into());
        }
        self.arguments.add_to(&mut fields, "args");
        fields
    }
}

impl CallEnd {
    pub(crate) fn fields(&self) -> Object {
        self.completion.added_to(call_fields(&self.entry, self.branch, self.depth))
    }
}

impl BranchStart {
    pub(crate) fn fields(&self) -> Object {
        let mut fields = node_fields(&self.place, self.branch);
        fields.insert("parent", Value::count(self.parent));
        fields.insert("index", self.index.into());
        fields
    }
}

impl BranchEnd {
    pub(crate) fn fields(&self) -> Object {
        self.completion.added_to(Object::from([("branch", Value::count(self.branch))]))
    }
}

pub(crate) fn node_fields(place: &Place, branch: u64) -> Object {
    Object::from([("flow", place.flow().into()), ("node", place.node().into()), ("branch", Value::count(branch))])
}

fn call_fields(entry: &Place, branch: u64, depth: usize) -> Object {
    Object::from([
        ("flow", entry.flow().into()),
        ("branch", Value::count(branch)),
        ("depth", Value::count(depth as u64)),
    ])
}
