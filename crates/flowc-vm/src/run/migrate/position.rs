//! Finds where each call of a run has stopped, and describes that by names instead of addresses and slots.
//!
//! Two programs have different instructions for the same node, so only a few addresses in a node have a counterpart in
//! the other program. Each of those is a [`Stage`]. No operand or temporary is in use at any of them, so a call's state
//! there consists of its named locals, the cursors of its loops, and the records of interrupted questions.

use std::collections::BTreeMap;
use std::ops::Range;

use super::error::{NodeName, RelocationError};
use crate::bytecode::{Address, Image, Node, Op, Slot};
use crate::protocol::{AnswerBody, Message};
use crate::run::{Fiber, FiberId, Frame, Join, Run, RunState, State};
use crate::{Object, Value};

/// How far a call has got in its current node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    /// The call is about to enter the node.
    Before,
    /// The node is a loop that has taken an element, and is about to take the next.
    NextIteration,
    /// The node has its `command.key`, and is about to make an attempt. It has no open request.
    Attempt,
    /// The node waits for an answer, a call or its branches.
    Waiting,
}

/// The root flow or one branch that is under way.
#[derive(Debug)]
pub struct BranchPosition {
    /// The index of the parent in the list that [`positions`] returns, and this branch's index in the parent's node.
    pub parent: Option<(usize, usize)>,
    /// The calls that are under way, outermost first. There is at least one.
    pub calls: Vec<CallPosition>,
    /// The branch's dictionary.
    pub dictionary: Value,
    /// The session store, unless the branch shares that of its parent.
    pub session: Option<Value>,
    /// Whether the request of the innermost call has a result, which the run has yet to apply.
    pub has_result: bool,
    /// The progress of the parallel node at which the innermost call waits, if it waits at one.
    pub join: Option<JoinPosition>,
}

/// The progress of a `parallel` or `parallelContext` node.
#[derive(Debug, Default)]
pub struct JoinPosition {
    /// The branches that are under way, as indexes into the list that [`positions`] returns.
    pub running: Vec<usize>,
    /// The index and the dictionary of each branch that has ended.
    pub finished: Vec<(usize, Value)>,
    /// The indexes of the branches that have not started.
    pub unstarted: Range<usize>,
}

/// One call that is under way.
#[derive(Debug)]
pub struct CallPosition {
    /// The name of the entry.
    pub entry: String,
    /// The id of the current node.
    pub node: String,
    /// How far the call has got in that node.
    pub stage: Stage,
    /// The node's `command.attempt`, if it has begun.
    pub attempt: u32,
    /// Whether the node is an `agent` that will evaluate its prompts again before its next request.
    pub rebuilds_request: bool,
    /// The locals that are set.
    pub locals: Object,
    /// The id of each loop that has begun, with the elements that it has yet to take.
    pub loops: Vec<(String, Vec<Value>)>,
    /// The ids of the questions that the call will return to, the most recent first.
    pub interrupted: Vec<String>,
    /// The tools that have returned to the model, if the node is an `agent`.
    pub finished_tools: Vec<String>,
    /// Whether the `onError` of the entry's `start` node has been taken.
    pub has_used_entry_handler: bool,
}

/// Describes the branches of an unfinished run. The root flow is first, and every branch comes after its parent.
pub fn positions(run: &Run) -> Result<Vec<BranchPosition>, RelocationError> {
    let state: &RunState = &run.0;
    if state.result.is_some() {
        return Err(RelocationError::Finished);
    }
    let results = queued_results(state);
    let (mut order, mut branches) = (vec![(0, None)], Vec::new());
    while let Some(&(id, parent)) = order.get(branches.len()) {
        let fiber = &state.fibers[id];
        let calls = (0..=fiber.callers.len()).map(|depth| Call::of(&state.program.0.image, fiber, depth));
        let calls = calls.map(|call| call.map(|call| call.describe())).collect::<Result<_, _>>()?;
        let mut position = None;
        if let State::Joining(join) = &fiber.state {
            let mut children = Vec::from_iter(join.children.iter().map(|&id| (state.fibers[id].branch.index, id)));
            children.sort_unstable();
            let first = order.len();
            order.extend(children.iter().map(|&(index, id)| (id, Some((branches.len(), index as usize)))));
            position = Some(describe_join(join, first..order.len()));
        }
        let session = state.stores.sessions.get(id as usize).filter(|_| fiber.branch.store == id).cloned();
        let (dictionary, has_result) = (fiber.dictionary.clone(), results.contains_key(&id));
        branches.push(BranchPosition { parent, calls, dictionary, session, has_result, join: position });
    }
    Ok(branches)
}

/// The fibers whose request has been answered with the node's result, as opposed to an error, a model's tool calls, a
/// summary or an approval.
pub(super) fn queued_results(state: &RunState) -> BTreeMap<FiberId, &Value> {
    let results = state.answers.iter().filter_map(|((id, answered), answer)| {
        let fiber = state.fibers.get(*id)?;
        let State::Awaiting { request, .. } = fiber.state else { return None };
        if fiber.frame.agent_state().is_some_and(|agent| agent.summarizing.is_some() || !agent.pending_calls.is_empty())
        {
            return None;
        }
        let AnswerBody::Result(result) = answer.body() else { return None };
        (request == *answered).then_some((*id, result))
    });
    results.collect()
}

fn describe_join(join: &Join, running: Range<usize>) -> JoinPosition {
    JoinPosition {
        running: running.collect(),
        finished: join.results.iter().cloned().enumerate().filter(|(_, result)| !result.is_null()).collect(),
        unstarted: join.started as usize..join.results.len(),
    }
}

/// A call that has stopped at a [`Stage`].
pub(super) struct Call<'a> {
    pub image: &'a Image,
    pub frame: &'a Frame,
    pub node: &'a Node,
    /// The instruction that the call waits at, or is about to run.
    pub address: u32,
    pub stage: Stage,
    pub locals: &'a [Value],
}

impl<'a> Call<'a> {
    /// Returns one of a fiber's calls. The outermost call has depth 0.
    pub fn of(image: &'a Image, fiber: &'a Fiber, depth: usize) -> Result<Call<'a>, RelocationError> {
        let frame = fiber.callers.get(depth).unwrap_or(&fiber.frame);
        let address = fiber.site(depth).address;
        let node = image.node_at(address);
        let locals = &fiber.stack[frame.base as usize..][..image.unit_of(frame.entry).locals.len()];
        let stage = if address != frame.next {
            Stage::Waiting
        } else if address == node.start.0 {
            Stage::Before
        } else if address == node.visit.0 || address == attempt_address(image, node) {
            match cursor(image, node) {
                // A loop's first visit comes after it has evaluated its source, which has no effect and can be repeated.
                Some(slot) if locals[slot + 1].as_i64() == Some(0) => Stage::Before,
                Some(_) => Stage::NextIteration,
                None if address == node.visit.0 => Stage::Before,
                None => Stage::Attempt,
            }
        } else {
            return Err(RelocationError::InsideNode(NodeName::at(image, frame.entry, address)));
        };
        Ok(Call { image, frame, node, address, stage, locals })
    }

    pub fn name(&self) -> NodeName {
        NodeName::at(self.image, self.frame.entry, self.address)
    }

    /// The locals that are set and that the flow can name.
    pub fn named_locals(&self) -> impl Iterator<Item = (&'a str, &'a Value)> + use<'a> {
        let names = self.image.unit_of(self.frame.entry).locals.iter().map(|name| name.as_str());
        names.zip(self.locals).filter(|(name, value)| !name.starts_with('#') && !value.is_unset())
    }

    /// Each loop that has begun, with the two slots of its cursor.
    pub fn loops(&self) -> impl Iterator<Item = (&'a Node, &'a [Value])> {
        let cursors = unit_nodes(self.image, self.frame.entry).iter();
        let cursors = cursors.filter_map(|node| Some((node, &self.locals[cursor(self.image, node)?..][..2])));
        cursors.filter(|(_, cursor)| !cursor[1].is_unset())
    }

    /// The questions that a global node has interrupted and not returned to, the most recent last.
    pub fn interrupted_by(&self, global: &Node) -> Vec<&'a Node> {
        let Some((slot, targets)) = jump_back(self.image, global) else { return Vec::new() };
        let record = &self.locals[slot.0 as usize];
        let indexes = record.as_array().unwrap_or(std::slice::from_ref(record)).iter().filter_map(Value::as_i64);
        indexes.filter_map(|index| Some(self.image.node_at(targets.get(index as usize)?.0))).collect()
    }

    /// The global nodes that are under way, the most recent first, each with the question that it interrupted.
    pub fn interruptions(&self) -> Vec<(&'a Node, &'a Node)> {
        let (mut global, mut found) = (self.node, Vec::<(&Node, &Node)>::new());
        loop {
            let taken = found.iter().filter(|(earlier, _)| earlier.start == global.start).count();
            let Some(&question) = self.interrupted_by(global).iter().rev().nth(taken) else { return found };
            found.push((global, question));
            global = question;
        }
    }

    fn describe(&self) -> CallPosition {
        let remaining = |cursor: &[Value]| {
            let taken = cursor[1].as_i64().unwrap_or_default() as usize;
            cursor[0].as_array().and_then(|elements| elements.get(taken..)).unwrap_or_default().to_vec()
        };
        let messages = self.frame.agent_state().map_or(&[][..], |state| &state.tool_messages).iter().map(Message::new);
        // The results come in the order of the calls.
        let finished = messages.clone().flat_map(Message::tool_calls).zip(messages.filter_map(Message::tool_result));
        CallPosition {
            entry: self.image.entries[self.frame.entry as usize].name.clone(),
            node: self.node.id.as_str().into(),
            stage: self.stage,
            attempt: self.frame.attempt,
            rebuilds_request: self.frame.agent_state().is_some_and(|state| state.is_request_outdated),
            locals: self.named_locals().map(|(name, value)| (name, value.clone())).collect(),
            loops: self.loops().map(|(node, cursor)| (node.id.as_str().into(), remaining(cursor))).collect(),
            interrupted: self.interruptions().iter().map(|(_, question)| question.id.as_str().into()).collect(),
            finished_tools: finished.map(|(call, _)| call.name.into()).collect(),
            has_used_entry_handler: self.frame.has_used_entry_handler,
        }
    }
}

/// The nodes that share their locals with an entry.
pub(super) fn unit_nodes(image: &Image, entry: u32) -> &[Node] {
    let addresses = image.addresses(image.entries[entry as usize].unit as usize);
    let before = |address| image.nodes.partition_point(|node| node.start.0 < address);
    &image.nodes[before(addresses.start)..before(addresses.end)]
}

pub(super) fn node_code<'a>(image: &'a Image, node: &Node) -> &'a [Op] {
    &image.code[node.start.0 as usize..image.rest_of_node(node.start.0).end as usize]
}

/// The address at which a node goes on once it has its `command.key`, if it takes one.
pub(super) fn attempt_address(image: &Image, node: &Node) -> u32 {
    node.visit.0 + u32::from(matches!(image.code[node.visit.0 as usize], Op::Visit {}))
}

/// The first slot of the node's cursor, if the node is a loop.
pub(super) fn cursor(image: &Image, node: &Node) -> Option<usize> {
    node_code(image, node).iter().find_map(|op| match op {
        Op::Begin { python: false, cursor, .. } => Some(cursor.0 as usize),
        _ => None,
    })
}

/// The slot in which a global node with `resume` records the questions that it interrupted, and the addresses of the
/// questions that the record indexes.
pub(super) fn jump_back<'a>(image: &'a Image, node: &Node) -> Option<(Slot, &'a [Address])> {
    node_code(image, node).iter().find_map(|op| match op {
        Op::JumpBack { slot, targets } => Some((*slot, &targets[..])),
        _ => None,
    })
}
