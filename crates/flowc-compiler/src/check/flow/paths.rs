//! The paths through a whole project: points within nodes, and steps between them that set variables.
//!
//! A call is not a pair of jumps, which would let a path return to the wrong caller. One step *enters* the callee, and
//! another *runs* it: that one stays in the caller, and sets whatever the callee does on its way to an exit.

use std::ops::Range;

use super::usage::{Site, Store, VariableId};
use crate::check::graph::Adjacency;
use crate::ir::Output;

pub(super) type Point = u32;

/// Where a path through a call ends. The first points of the graph are these, shared by all entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exit {
    Returns,
    /// With an error that the `start` node's handler may still take.
    Fails,
    /// With an error after a jump, which has left that handler behind.
    Escapes,
    /// From a global node, back to the question.
    Resumes,
}

impl Exit {
    pub const ALL: [Exit; 4] = [Exit::Returns, Exit::Fails, Exit::Escapes, Exit::Resumes];

    pub fn point(self) -> Point {
        self as Point
    }
}

/// The host, from which a step enters each root entry.
pub(super) const HOST: Point = Exit::ALL.len() as Point;

/// The narrowest store that two pieces of a flow have in common. They share all the wider ones too.
pub(super) type Shared = Option<Store>;

pub(super) fn shares(shared: Shared, store: Store) -> bool {
    Some(store) <= shared
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Link {
    Plain,
    /// From an entry into nodes whose failures its handler takes.
    Protects,
    /// Into an entry. `inherits` says that a branch is given the whole of its parent's dictionary.
    Enters {
        shared: Shared,
        inherits: bool,
    },
    /// Does all that is done between `from` and an exit.
    Runs {
        from: Point,
        exit: Exit,
        shared: Shared,
    },
}

/// How a step leaves its node, as a path is shown to the author.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Way {
    /// It does not.
    Within,
    Output(Output),
    /// The `next` of a switch.
    NoCase,
    /// The `next` of a loop over nothing.
    NoPasses,
    Error,
    /// A global node takes over from a question.
    Interrupted,
}

/// What a step does to the variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mark {
    /// An index into `Usage::writes`.
    Sets(u32),
    /// The same for a write of one part of it.
    Changes(u32),
    /// A test has shown that it has a value.
    Present(VariableId),
    /// It may set any variable of the store.
    SetsAnything(Store),
    /// What cannot be read may have been a test of anything.
    AnythingPresent(Store),
    Nothing,
}

pub(super) struct Step {
    pub from: Point,
    pub to: Point,
    pub link: Link,
    pub way: Way,
    pub marks: Range<u32>,
}

#[derive(Default)]
pub(super) struct Paths {
    /// The node of each point, other than the exits and the host.
    pub sites: Vec<Option<Site>>,
    pub steps: Vec<Step>,
    pub marks: Vec<Mark>,
    /// By `EntryId`, the point before the `start` node.
    pub entries: Range<Point>,
    /// By point, indexes into `steps`.
    pub leaving: Adjacency,
    pub arriving: Adjacency,
}

impl Paths {
    pub fn len(&self) -> u32 {
        self.sites.len() as u32
    }

    pub fn step(&self, index: u32) -> &Step {
        &self.steps[index as usize]
    }

    pub fn marks(&self, step: &Step) -> &[Mark] {
        &self.marks[step.marks.start as usize..step.marks.end as usize]
    }

    pub fn index_steps(&mut self) {
        let steps = || self.steps.iter().enumerate().map(|(index, step)| (step, index as u32));
        self.leaving = Adjacency::of(self.len(), steps().map(|(step, index)| (step.from, index)));
        self.arriving = Adjacency::of(self.len(), steps().map(|(step, index)| (step.to, index)));
    }

    /// A label for each point, shared by those that may work on one and the same dictionary.
    pub fn dictionary_groups(&self) -> Vec<Point> {
        let mut groups = vec![HOST; self.sites.len()];
        let mut waiting = Vec::new();
        for first in HOST + 1..self.len() {
            waiting.push(first);
            while let Some(point) = waiting.pop() {
                if point <= HOST || groups[point as usize] != HOST {
                    continue;
                }
                groups[point as usize] = first;
                let steps = self.leaving.get(point).iter().chain(self.arriving.get(point)).map(|&step| self.step(step));
                let steps = steps.filter(|step| !step.starts_afresh(Store::Dictionary));
                waiting.extend(steps.map(|step| if step.from == point { step.to } else { step.from }));
            }
        }
        groups
    }
}

impl Step {
    pub fn enters(&self) -> bool {
        matches!(self.link, Link::Enters { .. })
    }

    /// Whether it leads to a new, empty store of this kind.
    pub fn starts_afresh(&self, store: Store) -> bool {
        matches!(self.link, Link::Enters { shared, .. } if !shares(shared, store))
    }

    /// The stretch of the flow that it runs on the same store.
    pub fn runs(&self, store: Store) -> Option<(Point, Exit)> {
        match self.link {
            Link::Runs { from, exit, shared } if shares(shared, store) => Some((from, exit)),
            _ => None,
        }
    }
}
