//! The vertices and edges of the control-flow graph, and the effects that a run has as it follows an edge.

use std::ops::Range;

use super::usage::{Store, VariableId};
use crate::ir::{Branch, Call, Collection, Output, Purpose, Script};
use crate::syntax::{Condition, Field, Reference};

/// A position within a node.
pub(crate) type Point = u32;

/// How a call ends. The first points of the graph represent these exits, and all entries share them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Exit {
    Returns,
    /// The call fails with an error that the `start` node's handler can still catch.
    Fails,
    /// The call fails after a `jumpFlow`, so the `start` node's handler no longer applies.
    Escapes,
    /// A global node has finished, and the interrupted question is asked again.
    Resumes,
}

impl Exit {
    pub const ALL: [Exit; 4] = [Exit::Returns, Exit::Fails, Exit::Escapes, Exit::Resumes];

    pub fn point(self) -> Point {
        self as Point
    }
}

/// The point that represents the host. A step leads from it to each entry at which a run can start.
pub(crate) const HOST: Point = Exit::ALL.len() as Point;

/// The narrowest store that a callee shares with its caller, if any. It shares all wider stores too.
pub(crate) type Shared = Option<Store>;

pub(crate) fn shares(shared: Shared, store: Store) -> bool {
    Some(store) <= shared
}

/// How a step relates to calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StepKind {
    /// An ordinary step within one call.
    Normal,
    /// An edge that no run takes, such as the `onError` of a node that cannot fail. It counts only for the structure of
    /// the graph.
    Impossible,
    /// Leads from an entry to its `start` node, if that node has a handler that catches the failures of the call.
    EntersProtected,
    /// Enters a callee. `inherits` is true for a branch that receives its parent's whole dictionary.
    Enters { shared: Shared, inherits: bool },
    /// Has the effect of everything that happens between `from` and an exit.
    Summary { from: Point, exit: Exit, shared: Shared },
}

/// How a step leaves its node. A finding shows this label when it prints a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StepLabel {
    /// The step stays within the node.
    Within,
    Output(Output),
    /// The `next` of a `switch`, taken when no case holds.
    NoCase,
    /// The `next` of a loop whose collection is empty.
    NoIterations,
    Error,
    /// The node's `extract` has rejected the answer, and the node makes another attempt.
    Retry,
    /// A global node takes over from a question.
    Interrupted,
}

/// Something that a run does, or that is known to hold, when it takes a step.
#[derive(Clone, Copy)]
pub(crate) enum Effect<'a> {
    /// Sets a variable. The number is an index into `Usage::writes`.
    Sets(u32),
    /// Changes a part of a variable. The number is an index into `Usage::writes`.
    Changes(u32),
    /// Applies the declaration of a parameter to its argument. The number is the index of the parameter's write.
    Validates(u32),
    /// A test has shown that the variable is set.
    Present(VariableId),
    /// The step may set any variable of the store.
    SetsAnything(Store),
    /// An invalid condition or call may have shown that any variable of the store is set.
    AnythingPresent(Store),
    Evaluates(&'a Field, Purpose),
    Tests(&'a Condition),
    /// The condition has had this outcome. `facts` is an index into `Cfg::facts`.
    Assumes {
        condition: &'a Condition,
        outcome: bool,
        facts: u32,
    },
    /// Takes the array of the loop with this number.
    BeginsLoop(u32, Collection<'a>),
    /// The array of the loop with this number is empty.
    SkipsLoop(u32),
    /// Waits for the host, while other branches may run.
    Waits,
    /// A script reads what it needs, and may change the values that it has read.
    RunsScript(&'a Script),
    /// Computes the value with which the call returns.
    Returns(&'a Field),
    /// Prepares the variables with which a callee starts.
    Passes(Entrance<'a>),
    Nothing,
}

impl Effect<'_> {
    /// Whether later reads can depend on the effect.
    pub fn affects_variables(self) -> bool {
        use Effect::*;
        match self {
            Sets(_) | Changes(_) | Validates(_) | Present(_) | SetsAnything(_) | AnythingPresent(_) | Nothing => true,
            Assumes { .. } | BeginsLoop(..) | SkipsLoop(_) | Waits | RunsScript(_) | Passes(_) => true,
            Evaluates(..) | Tests(_) | Returns(_) => false,
        }
    }
}

/// The way in which an entry is entered.
#[derive(Clone, Copy)]
pub(crate) enum Entrance<'a> {
    Host,
    Call(&'a Call),
    /// A model calls the entry as a tool, or hands the conversation to it.
    Model,
    /// The entry is the branch at this position of a `parallel` node.
    Branch(u32, &'a Branch),
    Clone(&'a Call, Option<&'a Reference>),
}

/// An edge of the graph. Its effects are a range of the graph's `effects`.
pub(crate) struct Step {
    pub from: Point,
    pub to: Point,
    pub kind: StepKind,
    pub label: StepLabel,
    pub effects: Range<u32>,
}

impl Step {
    /// Whether the step is taken because its node has failed.
    pub fn is_failure(&self) -> bool {
        matches!(self.label, StepLabel::Error | StepLabel::Retry)
    }

    pub fn is_possible(&self) -> bool {
        self.kind != StepKind::Impossible
    }

    pub fn enters(&self) -> bool {
        matches!(self.kind, StepKind::Enters { .. })
    }

    /// Whether the step enters a call in which this store is new and empty.
    pub fn resets(&self, store: Store) -> bool {
        matches!(self.kind, StepKind::Enters { shared, .. } if !shares(shared, store))
    }

    /// If this is a summary step whose callee shares the store, returns the callee's first point and its exit.
    pub fn summarises(&self, store: Store) -> Option<(Point, Exit)> {
        match self.kind {
            StepKind::Summary { from, exit, shared } if shares(shared, store) => Some((from, exit)),
            _ => None,
        }
    }
}
