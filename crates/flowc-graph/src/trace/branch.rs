//! The calls under way in one branch, and how it got from one node to the next.
//!
//! Of the explanations that fit, one without an error is preferred, and then the one in the innermost call.

use flowc_compiler::outline::{Node, Output};

use super::Tally;
use crate::wiring::{Kind, Wiring, is_loop};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place {
    /// The start node of the call's entry.
    pub start: usize,
    pub node: usize,
}

/// What the host last said to a node.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    NotAsked,
    Asked,
    Answered,
    Failed,
}

pub struct Branch {
    /// The innermost is last. Never empty.
    frames: Vec<Frame>,
    /// It may have callers that are not in `frames`.
    is_partial: bool,
}

#[derive(Clone, Copy)]
struct Frame {
    place: Place,
    wait: Wait,
    /// The start node's handler serves once in a call.
    has_recovered: bool,
}

/// One explanation: the frame that goes on, and by which wires.
struct Move {
    depth: usize,
    wires: Vec<usize>,
}

impl Branch {
    pub fn new(place: Place, is_partial: bool) -> Branch {
        Branch { frames: vec![Frame::new(place)], is_partial }
    }

    /// Fails with the node from which nothing leads to `place`.
    pub fn go_to(&mut self, place: Place, wiring: &Wiring<'_>, tally: &mut Tally) -> Result<(), usize> {
        let Some(Move { depth, wires }) =
            self.by_success(place, wiring).or_else(|| self.by_failure(place, wiring, tally))
        else {
            // A start node may begin another run of the same id, in traces that were joined.
            if !self.is_partial && place.node != place.start {
                return Err(self.top().place.node);
            }
            self.frames = vec![Frame::new(place)];
            return Ok(());
        };
        // In a recursion the trace may fit an inner call as well, which would then still be under way.
        self.is_partial |= self.frames[depth + 1..].iter().any(|frame| frame.place.start == place.start);
        self.frames.truncate(depth + 1);
        for (index, &wire) in wires.iter().enumerate() {
            tally.wires[wire] += 1;
            let wire = &wiring.wires[wire];
            let is_hub = wiring.node(wire.from).is_none();
            let is_unseen_loop = index > 0 && wire.kind == Kind::Error;
            tally.vertices[wire.from].entered += u64::from(is_hub || is_unseen_loop);
            tally.vertices[wire.from].failed += u64::from(is_unseen_loop);
        }
        let frame = &mut self.frames[depth];
        match wires.first().map(|&wire| &wiring.wires[wire]) {
            Some(wire) if wire.kind == Kind::Call => self.frames.push(Frame::new(place)),
            Some(wire) if wire.kind == Kind::Jump => *frame = Frame::new(place),
            wire => {
                let recovers = wire.is_some_and(|wire| wire.kind == Kind::Error && wire.from == place.start);
                *frame = Frame { has_recovered: frame.has_recovered || recovers, ..Frame::new(place) };
            }
        }
        Ok(())
    }

    fn by_success(&self, to: Place, wiring: &Wiring<'_>) -> Option<Move> {
        for (depth, frame) in self.frames.iter().enumerate().rev() {
            if frame.has_failed(wiring) {
                return None;
            }
            let is_top = depth + 1 == self.frames.len();
            let wires = frame.call(to, is_top, wiring).map(|wire| vec![wire]).or_else(|| frame.step(to, wiring));
            // A runFlow at the top has yet to call, and so cannot go on.
            let must_call = is_top && frame.node(wiring).kind == "runFlow";
            match wires {
                Some(wires) if !must_call || to.node == to.start => return Some(Move { depth, wires }),
                _ if must_call || !frame.can_return(wiring) => return None,
                _ => {}
            }
        }
        None
    }

    /// Also blames the nodes that the error passed through.
    fn by_failure(&self, to: Place, wiring: &Wiring<'_>, tally: &mut Tally) -> Option<Move> {
        let found = self.frames.iter().enumerate().rev().find_map(|(depth, frame)| {
            // A tool's error goes to the model, whose next tool may already be due.
            let next_tool = frame.call(to, false, wiring).map(|wire| vec![wire]);
            Some(Move { depth, wires: next_tool.or_else(|| frame.handler(to, wiring))? })
        })?;
        let wire = &wiring.wires[found.wires[0]];
        blame(&self.frames[found.depth + 1..], wiring, tally);
        match wire.kind {
            Kind::Error if wire.from == self.frames[found.depth].place.node => tally.vertices[wire.from].failed += 1,
            Kind::Error if found.depth + 1 < self.frames.len() => {
                tally.vertices[self.frames[found.depth].place.node].failed += 1
            }
            Kind::Error => blame(&self.frames[found.depth..], wiring, tally),
            _ => {}
        }
        Some(found)
    }

    /// A request from an agent further out shows that its tools have ended.
    pub fn wait_at(&mut self, place: Place, wiring: &Wiring<'_>, tally: &mut Tally) {
        match self.frames.iter().rposition(|frame| frame.place == place) {
            Some(depth) => {
                let ended = self.frames.split_off(depth + 1);
                if !ended.iter().all(|frame| frame.can_return(wiring) && !frame.has_failed(wiring)) {
                    blame(&ended, wiring, tally);
                }
            }
            None => {
                tally.vertices[place.node].entered += 1;
                *self = Branch::new(place, true);
            }
        }
        self.hear(Wait::Asked);
    }

    pub fn hear(&mut self, wait: Wait) {
        self.frames.last_mut().into_iter().for_each(|frame| frame.wait = wait);
    }

    pub fn can_end(&self, wiring: &Wiring<'_>) -> bool {
        self.top().node(wiring).terminates || self.frames.iter().all(|frame| frame.can_return(wiring))
    }

    /// Marks where the branch was left. `is_live` if it waits, or was the last to do anything.
    pub fn finish(&self, is_live: bool, wiring: &Wiring<'_>, tally: &mut Tally) {
        let top = self.top();
        let is_cut_off = !self.can_end(wiring) || top.wait == Wait::Asked;
        // Only waiting for the host or for branches, or ending, lets another branch have its turn.
        let may_be_cancelled =
            top.wait != Wait::NotAsked || matches!(top.node(wiring).kind, "parallel" | "parallelContext");
        if top.has_failed(wiring) || (is_cut_off && !is_live && !may_be_cancelled) {
            blame(&self.frames, wiring, tally);
        } else if is_cut_off && is_live {
            tally.vertices[top.place.node].stopped += 1;
        }
    }

    fn top(&self) -> &Frame {
        &self.frames[self.frames.len() - 1]
    }
}

/// Counts an error that arose in the last of `frames` and left them all.
fn blame(frames: &[Frame], wiring: &Wiring<'_>, tally: &mut Tally) {
    let Some((origin, callers)) = frames.split_last() else { return };
    // A loop that is given no array fails before it is traced, so the node before it may be innocent.
    let precedes_loop = wiring.leaving(origin.place.node).any(|(wire, _)| begins_loop(wire, wiring));
    let origin = Some(origin).filter(|origin| origin.has_failed(wiring) || !precedes_loop);
    callers.iter().chain(origin).for_each(|frame| tally.vertices[frame.place.node].failed += 1);
}

fn begins_loop(wire: usize, wiring: &Wiring<'_>) -> bool {
    let wire = &wiring.wires[wire];
    !wire.continues && wiring.node(wire.to).is_some_and(is_loop)
}

/// `wire` if it leads to `to`, or it and the handlers of loops that failed on the way before they were traced.
fn through_loops(wire: usize, to: usize, wiring: &Wiring<'_>) -> Option<Vec<usize>> {
    let mut wires = vec![wire];
    let mut last = wire;
    while wiring.wires[last].to != to {
        let handler = wiring.leaving(wiring.wires[last].to).find(|(_, wire)| wire.kind == Kind::Error);
        last = handler.filter(|(next, _)| begins_loop(last, wiring) && !wires.contains(next))?.0;
        wires.push(last);
    }
    Some(wires)
}

impl Frame {
    fn new(place: Place) -> Frame {
        Frame { place, wait: Wait::NotAsked, has_recovered: false }
    }

    fn node<'a>(&self, wiring: &Wiring<'a>) -> &'a Node {
        &wiring.outline.nodes[self.place.node]
    }

    fn has_failed(&self, wiring: &Wiring<'_>) -> bool {
        self.wait == Wait::Failed || self.node(wiring).kind == "fail"
    }

    fn can_return(&self, wiring: &Wiring<'_>) -> bool {
        let node = self.node(wiring);
        node.kind == "end" || node.edges.iter().any(|edge| edge.output != Output::Error && edge.target.is_none())
    }

    /// Only an agent calls again when its callee has ended.
    fn call(&self, to: Place, is_top: bool, wiring: &Wiring<'_>) -> Option<usize> {
        let may_call = to.node == to.start && (is_top || self.node(wiring).kind == "agent");
        let wire = |kind| wiring.between(self.place.node, to.node, kind);
        may_call.then(|| wire(Kind::Call).or_else(|| wire(Kind::Jump)))?
    }

    fn step(&self, to: Place, wiring: &Wiring<'_>) -> Option<Vec<usize>> {
        if to.start != self.place.start {
            return None;
        }
        let from = self.place.node;
        let interruption =
            || wiring.between(wiring.hub_after(from)?, to.node, Kind::Global).filter(|_| from != to.node);
        let resumption = || wiring.between(from, wiring.hub_after(to.node)?, Kind::Global);
        wiring.between(from, to.node, Kind::Step).or_else(interruption).or_else(resumption).map(|wire| vec![wire])
    }

    fn handler(&self, to: Place, wiring: &Wiring<'_>) -> Option<Vec<usize>> {
        if to.start != self.place.start {
            return None;
        }
        let Place { start, node } = self.place;
        let by = |from, kind| {
            let mut wires = wiring.leaving(from).filter(|(_, wire)| wire.kind == kind);
            wires.find_map(|(wire, _)| through_loops(wire, to.node, wiring))
        };
        // A direct step is no handler: it was ruled out when the node could not have succeeded.
        let past_loop = |wires: &Vec<usize>| wires.len() > 1;
        by(node, Kind::Error)
            .or_else(|| by(node, Kind::Step).filter(past_loop))
            .or_else(|| by(wiring.hub_after(node)?, Kind::Global).filter(past_loop))
            .or_else(|| by(start, Kind::Error).filter(|_| !self.has_recovered))
    }
}
