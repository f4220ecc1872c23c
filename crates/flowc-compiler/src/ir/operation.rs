//! The one description of what each node type reads, writes and can do next.
//!
//! [`Node::each_operation`] spells a node out as a short list of [`Operation`]s, in the order in which a run performs
//! them. For example, a `tool` node evaluates its `args`, sends a request, extracts variables from the result, and
//! leaves by `next`.
//!
//! The control-flow graph is built from the operations, and so are the traversals in [`walk`](super::walk). A new node
//! type that combines existing operations therefore needs only its arms here. If it needs a new operation, the Rust
//! compiler points out each match that must handle it. A check looks at a node's type only for a rule or a message that
//! is about that one type.
//!
//! The order must be that of the bytecode which `lower` generates. If a write stood before a failure that really comes
//! first, the checker would wrongly assume that the variable is set in the error handler.

use super::{Agent, Branch, Call, Concurrency, Edge, Node, NodeKind, Script, Variable};
use crate::span::{Name, Span};
use crate::syntax::{Condition, Field, Reference, Scope, Slot, Target};

/// One thing that a node does.
#[derive(Clone, Copy)]
pub(crate) enum Operation<'a> {
    /// Validates the `params` and the `input` of an entry.
    Validate {
        params: &'a [Variable],
        input: &'a [Variable],
    },
    /// Evaluates a field whose value the node does not store.
    Evaluate(&'a Field, Purpose),
    Assign(Place<'a>, &'a Field),
    /// Sends a request to the host, waits, and sets `result` to the answer.
    Request(Service<'a>),
    /// Calls an entry, and sets `result` to what it returns.
    Call(&'a Call),
    /// Runs parallel branches, and sets `result` to their dictionaries.
    Fork(&'a [Branch], Concurrency),
    /// Runs a clone for each element of a collection, and sets both the collection and `result` to their dictionaries.
    Clone(&'a Call, Option<&'a Reference>, Concurrency),
    /// Sets locals to parts of `result`.
    Extract(&'a [Variable]),
    /// Copies `result` to a place.
    StoreResult(&'a Reference),
    /// Copies a model's answer to `dictionary.result`, if the dictionary says that the flow runs as a tool.
    StoreToolAnswer,
    /// Leaves by an output if the condition holds, and otherwise goes on.
    LeaveIf(&'a Condition, Output, Option<&'a Edge>),

    // Each of the remaining operations is the last of its node.
    /// Leaves by an output.
    Leave(Output, Option<&'a Edge>),
    /// Leaves by `body` for each element of a collection, and then by `next`. A part is `None` if it is invalid.
    Iterate {
        collection: Option<Collection<'a>>,
        element: Option<Place<'a>>,
        body: Option<&'a Edge>,
        next: Option<&'a Edge>,
    },
    /// Replaces the current call with a call of an entry.
    Jump(&'a Call),
    /// Ends the current call.
    Return(Option<&'a Field>),
    /// Ends the whole run.
    Terminate,
    /// Raises an error.
    Fail,
}

/// An output through which a node continues when it succeeds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Output {
    Next,
    OnTrue,
    OnFalse,
    Body,
    /// A case of a `switch`, by index.
    Case(usize),
}

/// What a node does with a field that it evaluates.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    /// The value is converted to text.
    Text,
    /// The value is converted to the text of a model's prompt.
    Prompt,
    /// The value keeps its type, and may have any.
    Data,
    /// The value must be a file, a list of files or null.
    Attachment,
    /// The value must be a file.
    File,
}

/// Who answers a request.
#[derive(Clone, Copy)]
pub(crate) enum Service<'a> {
    Model(&'a Agent),
    Script(&'a Script),
    /// A tool of the host, with its arguments.
    Tool(&'a Name, Option<&'a Field>),
    Http {
        is_full_response: bool,
    },
    /// The user, or another person whom the node names.
    Person {
        is_user: bool,
        has_data: bool,
    },
}

/// Where a node stores a value.
#[derive(Clone, Copy)]
pub(crate) enum Place<'a> {
    Variable(Scope, &'a Name),
    /// A variable, or an element of a value that must exist already.
    Target(&'a Target),
    /// A key of a store. The objects on the way to it are created.
    Reference(&'a Reference),
}

impl<'a> Place<'a> {
    /// Returns the variable that holds the place.
    pub fn variable(self) -> (Scope, &'a Name) {
        match self {
            Place::Variable(scope, name) => (scope, name),
            Place::Target(target) => (target.scope, &target.name),
            Place::Reference(Reference { slot: Slot::Dictionary(keys), .. }) => (Scope::Dictionary, &keys[0]),
            Place::Reference(Reference { slot: Slot::Session(key), .. }) => (Scope::Session, key),
        }
    }

    pub fn span(self) -> Span {
        match self {
            Place::Variable(_, name) => name.span,
            Place::Target(target) => target.span,
            Place::Reference(reference) => reference.span,
        }
    }
}

/// The array over which a loop iterates.
#[derive(Clone, Copy)]
pub(crate) enum Collection<'a> {
    Field(&'a Field),
    Reference(&'a Reference),
}

impl Node {
    /// Returns who answers the node's request, if it sends one to the host and waits.
    pub fn service(&self) -> Option<Service<'_>> {
        use NodeKind::*;
        match &self.kind {
            Agent(agent) => Some(Service::Model(agent)),
            Script(script) => Some(Service::Script(script)),
            Tool { name, args } => Some(Service::Tool(name, args.as_ref())),
            Http(http) => Some(Service::Http { is_full_response: http.full_response }),
            Ask { to, data, .. } => Some(Service::Person { is_user: to.is_none(), has_data: data.is_some() }),
            Start { .. } | End { .. } | Assignment { .. } | Var { .. } | Condition { .. } | Switch { .. } => None,
            Loop { .. } | For { .. } | RunFlow(_) | JumpFlow(_) | Parallel { .. } | ParallelContext { .. } => None,
            Say { .. } | Fail { .. } | Invalid => None,
        }
    }

    /// Visits the node's operations in order.
    ///
    /// They leave out the fields that act alike on every type: `global`, `static`, `retry` and `onError`.
    pub fn each_operation<'a>(&'a self, visit: &mut impl FnMut(Operation<'a>)) {
        use Operation::*;
        let (extract, next) = (Extract(&self.extract), self.next.as_ref());
        let request = self.service().map(Request).into_iter().chain([extract]);
        match &self.kind {
            NodeKind::Start { input, params, .. } => visit(Validate { params, input }),
            NodeKind::End { value, terminate: false } => return visit(Return(value.as_ref())),
            NodeKind::End { value, terminate: true } => {
                value.iter().for_each(|value| visit(Evaluate(value, Purpose::Data)));
                return visit(Terminate);
            }
            NodeKind::Assignment { pairs } => {
                pairs.iter().for_each(|(key, value)| visit(Assign(Place::Variable(Scope::Dictionary, key), value)));
            }
            NodeKind::Var { set } => set.iter().for_each(|(target, value)| visit(Assign(Place::Target(target), value))),
            NodeKind::Condition { condition, on_true, on_false } => {
                visit(LeaveIf(condition, Output::OnTrue, on_true.as_ref()));
                return visit(Leave(Output::OnFalse, on_false.as_ref()));
            }
            NodeKind::Switch { cases } => {
                for (index, case) in cases.iter().enumerate() {
                    visit(LeaveIf(&case.when, Output::Case(index), case.next.as_ref()));
                }
            }
            NodeKind::Loop { read_from, set_to, body } => {
                let collection = read_from.as_ref().map(Collection::Reference);
                let element = set_to.as_ref().map(Place::Reference);
                return visit(Iterate { collection, element, body: body.as_ref(), next });
            }
            NodeKind::For { each, source, body } => {
                let (collection, element) = (Collection::Field(source), Place::Variable(Scope::Local, each));
                return visit(Iterate {
                    collection: Some(collection),
                    element: Some(element),
                    body: body.as_ref(),
                    next,
                });
            }
            NodeKind::RunFlow(call) => [Call(call), extract].into_iter().for_each(&mut *visit),
            NodeKind::JumpFlow(call) => return visit(Jump(call)),
            NodeKind::Parallel { branches, assign_to, concurrency } => {
                visit(Fork(branches, *concurrency));
                assign_to.iter().for_each(|place| visit(StoreResult(place)));
                visit(extract);
            }
            NodeKind::ParallelContext { call, collection, concurrency } => {
                [Clone(call, collection.as_ref(), *concurrency), extract].into_iter().for_each(&mut *visit);
            }
            NodeKind::Agent(agent) => {
                agent.session_id.iter().chain(&agent.request_id).for_each(|id| visit(Evaluate(id, Purpose::Text)));
                agent.prompt_contents().for_each(|content| visit(Evaluate(content, Purpose::Prompt)));
                agent.attachments().for_each(|attach| visit(Evaluate(attach, Purpose::Attachment)));
                request.for_each(&mut *visit);
                agent.assign_to.iter().for_each(|place| visit(StoreResult(place)));
                visit(StoreToolAnswer);
            }
            NodeKind::Script(script) => {
                script.pairs.iter().for_each(|(_, value)| visit(Evaluate(value, Purpose::Data)));
                request.for_each(&mut *visit);
            }
            NodeKind::Tool { args, .. } => {
                args.iter().for_each(|args| visit(Evaluate(args, Purpose::Data)));
                request.for_each(&mut *visit);
            }
            NodeKind::Http(http) => {
                for field in http.fields() {
                    visit(Evaluate(field, if http.sends_as_file(field) { Purpose::File } else { Purpose::Data }));
                }
                request.for_each(&mut *visit);
            }
            NodeKind::Ask { prompt, data, .. } => {
                [prompt].into_iter().chain(data.as_deref()).for_each(|field| visit(Evaluate(field, Purpose::Text)));
                request.for_each(&mut *visit);
            }
            NodeKind::Say { text } => visit(Evaluate(text, Purpose::Text)),
            NodeKind::Fail { message } => return [Evaluate(message, Purpose::Text), Fail].into_iter().for_each(visit),
            NodeKind::Invalid => return,
        }
        visit(Leave(Output::Next, next));
    }
}
