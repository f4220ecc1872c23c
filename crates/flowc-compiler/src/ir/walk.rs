//! Traversals of the IR: a node's outputs, the entries that it calls, and the fields and expressions that it evaluates.
//!
//! They are derived from the node's [operations](super::operation), so they know no node types.

use smallvec::SmallVec;

use super::{Call, Collection, Edge, EntryName, Node, Operation, Output, Place, Service};
use crate::syntax::{Condition, Expression, Field};

/// Something that a node evaluates.
#[derive(Clone, Copy)]
pub(crate) enum Part<'a> {
    Field(&'a Field),
    Condition(&'a Condition),
    /// A subscript in the target of a `var`.
    Expression(&'a Expression),
}

impl Node {
    /// Returns the first value that `select` gives for one of the node's operations.
    fn find_operation<'a, T>(&'a self, select: impl Fn(Operation<'a>) -> Option<T>) -> Option<T> {
        let mut found = None;
        self.each_operation(&mut |operation| found = found.take().or_else(|| select(operation)));
        found
    }

    /// Returns each output that this node has, with its edge if it is connected. `onError` is not included.
    pub fn outputs(&self) -> impl DoubleEndedIterator<Item = (Output, Option<&Edge>)> {
        use Operation::*;
        let mut outputs = SmallVec::<[_; 2]>::new();
        self.each_operation(&mut |operation| match operation {
            LeaveIf(_, output, edge) | Leave(output, edge) => outputs.push((output, edge)),
            Iterate { body, next, .. } => outputs.extend([(Output::Body, body), (Output::Next, next)]),
            Validate { .. } | Evaluate(..) | Assign(..) | Request(_) | Call(_) | Fork(..) | Clone(..) | Extract(_) => {}
            StoreResult(_) | StoreToolAnswer | Jump(_) | Return(_) | Terminate | Fail => {}
        });
        outputs.into_iter()
    }

    /// Returns every edge that leaves the node, with `onError` last.
    pub fn edges(&self) -> impl DoubleEndedIterator<Item = &Edge> {
        self.outputs().filter_map(|(_, edge)| edge).chain(&self.on_error)
    }

    /// Visits everything that the node evaluates, in execution order: a global node's `when` first, and the static
    /// variables last.
    pub fn each_part<'a>(&'a self, visit: &mut impl FnMut(Part<'a>)) {
        if let Some(global) = &self.global {
            visit(Part::Condition(&global.when));
        }
        self.each_operation(&mut |operation| operation.each_part(visit));
        self.static_variables.iter().for_each(|each| visit(Part::Field(&each.value)));
    }

    pub fn is_loop(&self) -> bool {
        self.find_operation(|operation| matches!(operation, Operation::Iterate { .. }).then_some(())).is_some()
    }

    /// Whether the node waits for the user. The file's global nodes are tested after each such reply.
    pub fn asks_user(&self) -> bool {
        matches!(self.service(), Some(Service::Person { is_user: true, .. }))
    }

    /// Whether the node sets `result`, which it does by waiting for the host or by running other flows.
    pub fn has_result(&self) -> bool {
        use Operation::*;
        let sets_result = |operation| matches!(operation, Request(_) | Call(_) | Fork(..) | Clone(..)).then_some(());
        self.find_operation(sets_result).is_some()
    }

    /// Whether the node runs branches or clones.
    pub fn forks(&self) -> bool {
        self.find_operation(|it| matches!(it, Operation::Fork(..) | Operation::Clone(..)).then_some(())).is_some()
    }

    /// Returns the node's call, if it is a node that passes `args` to an entry.
    pub fn call(&self) -> Option<&Call> {
        self.find_operation(Operation::call)
    }

    /// Returns the entries that the node may run, whether by a call, as branches, as tools or by a handoff.
    pub fn entry_names(&self) -> Vec<&EntryName> {
        use Operation::*;
        let mut names = Vec::new();
        self.each_operation(&mut |operation| match operation {
            Fork(branches, _) => names.extend(branches.iter().map(|branch| &branch.flow)),
            Request(Service::Model(agent)) => names.extend(agent.entry_tools().chain(agent.handoffs())),
            Call(call) | Clone(call, ..) | Jump(call) => names.push(&call.flow),
            Request(Service::Script(_) | Service::Tool(..) | Service::Http { .. } | Service::Person { .. }) => {}
            Validate { .. }
            | Evaluate(..)
            | Assign(..)
            | Extract(_)
            | StoreResult(_)
            | StoreToolAnswer
            | LeaveIf(..) => {}
            Leave(..) | Iterate { .. } | Return(_) | Terminate | Fail => {}
        });
        names
    }

    /// Returns those of its entries to which the node may hand the conversation.
    pub fn handoffs(&self) -> impl Iterator<Item = &EntryName> {
        let agent = if let Some(Service::Model(agent)) = self.service() { Some(agent) } else { None };
        agent.into_iter().flat_map(|agent| agent.handoffs())
    }
}

impl<'a> Operation<'a> {
    fn call(self) -> Option<&'a Call> {
        use Operation::*;
        match self {
            Call(call) | Clone(call, ..) | Jump(call) => Some(call),
            Validate { .. } | Evaluate(..) | Assign(..) | Request(_) | Fork(..) | Extract(_) | StoreResult(_) => None,
            StoreToolAnswer | LeaveIf(..) | Leave(..) | Iterate { .. } | Return(_) | Terminate | Fail => None,
        }
    }

    /// Visits what the operation evaluates, apart from references.
    pub fn each_part(self, visit: &mut impl FnMut(Part<'a>)) {
        use Operation::*;
        match self {
            Evaluate(field, _) | Return(Some(field)) | Iterate { collection: Some(Collection::Field(field)), .. } => {
                visit(Part::Field(field));
            }
            Assign(place, value) => {
                visit(Part::Field(value));
                if let Place::Target(target) = place {
                    target.path.iter().for_each(|step| visit(Part::Expression(step)));
                }
            }
            Call(call) | Clone(call, ..) | Jump(call) => call.args.iter().for_each(|(_, arg)| visit(Part::Field(arg))),
            LeaveIf(condition, ..) => visit(Part::Condition(condition)),
            Validate { .. } | Request(_) | Fork(..) | Extract(_) | StoreResult(_) | StoreToolAnswer | Leave(..) => {}
            Iterate { .. } | Return(None) | Terminate | Fail => {}
        }
    }
}

impl<'a> Part<'a> {
    /// Visits each top-level expression in this part.
    pub fn each_expression(self, visit: &mut dyn FnMut(&'a Expression)) {
        match self {
            Part::Field(field) => field.each_expression(&mut |expression| visit(expression)),
            Part::Condition(condition) => condition.each_operand(&mut |operand| operand.each_expression(visit)),
            Part::Expression(expression) => visit(expression),
        }
    }
}
