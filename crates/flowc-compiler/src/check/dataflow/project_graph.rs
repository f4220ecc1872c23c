//! The control-flow graph of a whole project, as the dataflow analysis sees it.
//!
//! Its vertices are *points*, which are positions within nodes. Its edges are *steps*, and each step has a list of
//! [`Effect`]s, such as "sets this variable". They are called steps because an "edge" is a connection in the flow file.
//!
//! A call is not modelled as a jump to the callee and a jump back, because a path could then return to the wrong
//! caller. Instead, one step *enters* the callee and carries the caller's variables into it. A separate *summary* step
//! stays in the caller, and sets whatever the callee sets on its way to an exit.

use std::ops::Range;

use super::usage::{Site, Store, VariableId};
use crate::graph::{Adjacency, connected_components};
use crate::ir::Output;

pub(super) type Point = u32;

/// How a call ends. The first points of the graph represent these exits, and all entries share them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exit {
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
pub(super) const HOST: Point = Exit::ALL.len() as Point;

/// The narrowest store that a callee shares with its caller, if any. It shares all wider stores too.
pub(super) type Shared = Option<Store>;

pub(super) fn shares(shared: Shared, store: Store) -> bool {
    Some(store) <= shared
}

/// How a step relates to calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum StepKind {
    /// An ordinary step within one call.
    Normal,
    /// Leads from an entry to its `start` node, if that node has a handler that catches the failures of the call.
    EntersProtected,
    /// Enters a callee. `inherits` is true for a branch that receives its parent's whole dictionary.
    Enters { shared: Shared, inherits: bool },
    /// Has the effect of everything that happens between `from` and an exit.
    Summary { from: Point, exit: Exit, shared: Shared },
}

/// How a step leaves its node. A finding shows this label when it prints a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum StepLabel {
    /// The step stays within the node.
    Within,
    Output(Output),
    /// The `next` of a `switch`, taken when no case holds.
    NoCase,
    /// The `next` of a loop whose collection is empty.
    NoIterations,
    Error,
    /// A global node takes over from a question.
    Interrupted,
}

/// What a step does to the variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effect {
    /// Sets a variable. The number is an index into `Usage::writes`.
    Sets(u32),
    /// Changes a part of a variable. The number is an index into `Usage::writes`.
    Changes(u32),
    /// A test has shown that the variable is set.
    Present(VariableId),
    /// The step may set any variable of the store.
    SetsAnything(Store),
    /// An invalid condition or call may have shown that any variable of the store is set.
    AnythingPresent(Store),
    Nothing,
}

/// An edge of the graph. Its effects are a range of the graph's `effects`.
pub(super) struct Step {
    pub from: Point,
    pub to: Point,
    pub kind: StepKind,
    pub label: StepLabel,
    pub effects: Range<u32>,
}

#[derive(Default)]
pub(super) struct ProjectGraph {
    /// The node that each point belongs to. The exits and the host have none.
    pub sites: Vec<Option<Site>>,
    pub steps: Vec<Step>,
    pub effects: Vec<Effect>,
    /// The points of the entries, in `EntryId` order. Each comes before the entry's `start` node.
    pub entries: Range<Point>,
    /// The outgoing steps of each point, as indexes into `steps`.
    pub outgoing: Adjacency,
    pub incoming: Adjacency,
}

impl ProjectGraph {
    pub fn len(&self) -> u32 {
        self.sites.len() as u32
    }

    pub fn step(&self, index: u32) -> &Step {
        &self.steps[index as usize]
    }

    pub fn effects(&self, step: &Step) -> &[Effect] {
        &self.effects[step.effects.start as usize..step.effects.end as usize]
    }

    pub fn index_steps(&mut self) {
        let steps = || self.steps.iter().enumerate().map(|(index, step)| (step, index as u32));
        self.outgoing = Adjacency::of(self.len(), steps().map(|(step, index)| (step.from, index)));
        self.incoming = Adjacency::of(self.len(), steps().map(|(step, index)| (step.to, index)));
    }

    /// Returns a label for each point. Points that may work on the same dictionary have the same label.
    pub fn dictionary_groups(&self) -> Vec<Point> {
        let steps = self.steps.iter().filter(|step| step.from > HOST && step.to > HOST);
        let steps = steps.filter(|step| !step.resets(Store::Dictionary));
        connected_components(self.len(), steps.map(|step| (step.from, step.to)))
    }
}

impl Step {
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
