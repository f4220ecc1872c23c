//! Names the output by which control left a node.
//!
//! Bytecode has no edges, only jumps. The code of a node is one range of addresses, and an *exit* is an instruction
//! that jumps out of that range, returns, or runs past its end into the following node. The exit always tells where
//! control went. This module finds out which output it implements:
//!
//! - Most nodes have the one output `next`.
//! - A loop has taken `body` if its cursor still holds the array, and `done` otherwise.
//! - A `condition`, a `switch`, and an `ask` that global nodes can interrupt have conditional outputs, followed by a
//!   default one. The compiler notes where the code of each conditional output ends, as a [`Choice`].
//!
//! A `.flowb` file does not store the choices, so for a loaded program they are deduced from the shape of the code.
//! That is not always possible. For example, `a != b` with two edges can compile to the same instructions as `a == b`
//! with those edges swapped. The kind is then [`EdgeKind::Unknown`]. It is never a guess.

use std::ops::Range;

use crate::bytecode::{Choice, Image, Node, Op, Part, Sink};
use crate::program::Linked;
use crate::run::Fiber;

/// The name of the hidden local in which a global node with `resume` records the question that it interrupted.
const INTERRUPTED_LOCAL: &str = "#(interrupted)";

/// The output by which control left a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EdgeKind {
    /// `next`. For a `switch`, this means that no case held.
    Next,
    /// `onTrue` of a `condition`.
    True,
    /// `onFalse` of a `condition`.
    False,
    /// The case of a `switch` with this number, from 1.
    Case(u32),
    /// `body` of a loop.
    Body,
    /// `next` of a loop, when no element is left.
    Done,
    /// The node's own `onError`.
    Error,
    /// The `onError` of the `start` node through which the call began.
    EntryError,
    /// From an `ask` to the global node whose condition the reply met.
    Global,
    /// From a global node with `resume` back to the `ask` that it interrupted.
    Resume,
    /// An output of a `condition`, `switch` or `ask` that the program cannot tell from another of its outputs.
    ///
    /// That happens when both lead to the same node. In a program loaded from bytes it also happens when two different
    /// sources would have compiled to the same code. The destination of the edge is exact in either case.
    Unknown,
}

impl EdgeKind {
    /// The name in JSON, such as `true` or `case`.
    pub fn name(self) -> &'static str {
        match self {
            EdgeKind::Next => "next",
            EdgeKind::True => "true",
            EdgeKind::False => "false",
            EdgeKind::Case(_) => "case",
            EdgeKind::Body => "body",
            EdgeKind::Done => "done",
            EdgeKind::Error => "error",
            EdgeKind::EntryError => "entryError",
            EdgeKind::Global => "global",
            EdgeKind::Resume => "resume",
            EdgeKind::Unknown => "unknown",
        }
    }
}

/// An instruction that leaves its node.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Exit {
    pub address: u32,
    /// Where control goes, or `None` if the instruction returns from the call.
    pub target: Option<u32>,
}

/// A node together with its code.
pub(super) struct NodeCode<'a> {
    program: &'a Linked,
    pub node: &'a Node,
    /// The address after its last instruction, at which the following node starts.
    end: u32,
}

impl<'a> NodeCode<'a> {
    /// The node that holds the instruction at `address`.
    pub fn at(program: &'a Linked, address: u32) -> Self {
        NodeCode { program, node: program.image.node_at(address), end: program.image.rest_of_node(address).end }
    }

    pub fn kind(&self) -> &'a str {
        self.node.kind.as_str()
    }

    pub fn is_loop(&self) -> bool {
        matches!(self.kind(), "loop" | "for")
    }

    /// Whether control ends the visit when it goes from the instruction at `address` to `target`. An edge from a node
    /// to itself jumps back to the start of the visit or before it, which no jump within an expression does.
    pub fn ends_visit(&self, address: u32, target: u32) -> bool {
        let visit = self.node.visit.0;
        !(self.node.start.0..self.end).contains(&target) || (target <= visit && visit <= address)
    }

    /// The kind of an exit, unless the node has conditional outputs. Those need [`choice_kind`](Self::choice_kind).
    pub fn simple_kind(&self, exit: Exit, fiber: &Fiber) -> Option<EdgeKind> {
        match self.kind() {
            _ if matches!(self.op(exit.address), Op::JumpBack { .. }) => Some(EdgeKind::Resume),
            "condition" | "switch" | "ask" => None,
            _ if self.is_loop() => Some(if self.is_iterating(fiber) { EdgeKind::Body } else { EdgeKind::Done }),
            _ => Some(EdgeKind::Next),
        }
    }

    /// The kind of an exit from a node with conditional outputs. This may read all of the node's code.
    pub fn choice_kind(&self, exit: Exit, entry: u32) -> EdgeKind {
        match (&self.program.source_map.choices, self.kind()) {
            (Some(choices), _) => self.recorded_kind(exit, choices),
            (None, "condition") => self.deduced_condition_kind(exit),
            (None, "switch") => self.deduced_switch_kind(exit),
            (None, _) => self.deduced_ask_kind(exit, entry),
        }
    }

    fn is_iterating(&self, fiber: &Fiber) -> bool {
        // The visit to a loop starts with its `Next` instruction, or with a `Visit` just before that.
        let opening = self.image().code.iter().skip(self.node.visit.0 as usize).take(2);
        let mut cursors = opening.filter_map(|op| if let Op::Next { cursor, .. } = op { Some(cursor) } else { None });
        let array = cursors.next().and_then(|cursor| fiber.stack.get(fiber.frame.base as usize + cursor.0 as usize));
        array.is_some_and(|array| !array.is_unset())
    }

    fn recorded_kind(&self, exit: Exit, choices: &[Choice]) -> EdgeKind {
        let ending_by = |address| choices.partition_point(|choice| choice.end.0 <= address);
        let own = &choices[ending_by(self.node.start.0)..ending_by(self.end)];
        let default = match own.first().map(|choice| choice.kind) {
            Some(EdgeKind::True) => EdgeKind::False,
            Some(EdgeKind::False) => EdgeKind::True,
            _ => EdgeKind::Next,
        };
        let (earlier, rest) = own.split_at(own.partition_point(|choice| choice.end.0 <= exit.address));
        let Some(choice) = rest.first() else { return default };
        if exit.target != Some(self.end) || choice.end.0 < self.end {
            return choice.kind;
        }
        // The default output has no code, so a failed test of the last choice leads straight to the following node.
        let start = earlier.last().map_or(self.node.start, |previous| previous.end).0;
        let leads_elsewhere = self.exits(start..self.end).any(|other| other.target != Some(self.end));
        if leads_elsewhere { default } else { EdgeKind::Unknown }
    }

    /// Deduces which output of a `condition` an exit implements. The compiler tests for `onTrue` and makes `onFalse`
    /// the default, unless `onTrue` leads to the following node. It also places the target of `onTrue` directly after
    /// the condition, unless that node has been placed before.
    fn deduced_condition_kind(&self, exit: Exit) -> EdgeKind {
        let (last, following) = (self.end - 1, Some(self.end));
        let targets = || self.exits(self.node.start.0..self.end).filter_map(|exit| exit.target);
        let is_after_following = |target: u32| target >= self.end && target >= self.image().rest_of_node(self.end).end;
        let is_true = if !self.op(last).falls_through() && targets().all(|target| target != self.end) {
            exit.address != last
        } else if targets().any(is_after_following) {
            exit.target == following
        } else {
            return EdgeKind::Unknown;
        };
        if is_true { EdgeKind::True } else { EdgeKind::False }
    }

    /// Deduces which output of a `switch` an exit implements. Cases are counted by their exits. Two conditional jumps
    /// to one target may be two cases or one test with `or`, and a jump to the following node may be a case or the
    /// default.
    fn deduced_switch_kind(&self, exit: Exit) -> EdgeKind {
        let is_last = exit.address == self.end - 1;
        let exits: Vec<_> = self.exits(self.node.start.0..exit.address + 1).collect();
        if exits.last() != Some(&exit) || (is_last && matches!(self.op(exit.address), Op::Jump { .. })) {
            return EdgeKind::Next;
        }
        let may_be_one_case =
            |pair: &[Exit]| pair[0].target == pair[1].target && self.op(pair[0].address).falls_through();
        if exits.iter().any(|exit| exit.target == Some(self.end)) {
            EdgeKind::Unknown
        } else if is_last && exit.target.is_none() {
            EdgeKind::Next
        } else if exits.windows(2).any(may_be_one_case) {
            EdgeKind::Unknown
        } else {
            EdgeKind::Case(exits.len() as u32)
        }
    }

    /// Deduces which output of an `ask` an exit implements. In the code, the tests of global nodes come first. The
    /// node's `extract`, its `static` and its `next` follow.
    fn deduced_ask_kind(&self, exit: Exit, entry: u32) -> EdgeKind {
        let last = self.end - 1;
        let is_interruption = |address| self.is_jump_to_resuming_global(address, entry);
        let rest = exit.address + 1..self.end;
        if is_interruption(exit.address) {
            EdgeKind::Global
        } else if !self.op(exit.address).falls_through() || self.exit_at(exit.address) != Some(exit) {
            EdgeKind::Next
        } else if exit.target != Some(self.end)
            || (!self.op(last).falls_through() && !is_interruption(last))
            || rest.clone().any(|address| matches!(self.op(address), Op::Extract { .. }))
        {
            EdgeKind::Global
        } else if is_interruption(last) && self.exits(rest).count() == 1 {
            // The test of the last global node failed, and skipped the jump to it.
            EdgeKind::Next
        } else {
            EdgeKind::Unknown
        }
    }

    /// Whether the instruction jumps to a global node that has `resume`. Such a jump comes just after the instruction
    /// that records the interrupted question.
    fn is_jump_to_resuming_global(&self, address: u32, entry: u32) -> bool {
        let mut records_question = false;
        if address > self.node.start.0 && matches!(self.op(address), Op::Jump { .. }) {
            let locals = &self.image().unit_of(entry).locals;
            self.op(address - 1).parts(&mut |_, part| {
                if let Part::Slot(slot) | Part::Sink(Sink::Local(slot)) = part {
                    records_question |=
                        locals.get(slot.0 as usize).is_some_and(|name| name.as_str() == INTERRUPTED_LOCAL);
                }
            });
        }
        records_question
    }

    /// The instructions in a range that return or can jump out of the node.
    fn exits(&self, addresses: Range<u32>) -> impl Iterator<Item = Exit> {
        addresses.filter_map(|address| self.exit_at(address))
    }

    fn exit_at(&self, address: u32) -> Option<Exit> {
        let mut target = None;
        match self.op(address) {
            Op::Return { .. } => return Some(Exit { address, target }),
            // `JumpBack` resumes an interrupted question instead of running the `Return` after it, so it is not a
            // separate output.
            Op::JumpBack { .. } => {}
            op => op.parts(&mut |_, part| {
                if let Part::Address(address) = part {
                    target = Some(address.0);
                }
            }),
        }
        target.is_some_and(|target| self.ends_visit(address, target)).then_some(Exit { address, target })
    }

    fn image(&self) -> &'a Image {
        &self.program.image
    }

    fn op(&self, address: u32) -> &'a Op {
        &self.image().code[address as usize]
    }
}
