//! Translates the calls of one fiber to another program.
//!
//! Each call gets the address of the same [`Stage`] in the node with the same id, and a new array of locals. Named
//! locals are copied by name. The compiler's own slots have no names, so each is found through the instruction that
//! uses it: a loop's cursor through the loop's `Begin`, and the record of an interrupted question through the global
//! node's `JumpBack`.
//!
//! A node that waits must still be able to use what it waits for. So it must have the same type, and call the same
//! entries. A node that has no request or call under way may change freely.

use foldhash::HashMap;

use super::error::RelocationError;
use super::position::{Call, Stage, attempt_address, cursor, jump_back, node_code, unit_nodes};
use super::{Guidance, conform, start_code};
use crate::Value;
use crate::bytecode::{Agent, Branch, Entry, EntryIndex, ForkKind, Image, Inherit, Node, Op, Slot, find_host_tool};
use crate::program::Linked;
use crate::protocol::{ModelRequest, ToolCall};
use crate::run::{AgentState, Fiber, Frame, Join, NodeState, State};

type Relocated<T> = Result<T, RelocationError>;

/// `has_result` says whether the request that the fiber waits for has a result in the queue of answers.
pub(super) fn relocate_calls(
    fiber: &mut Fiber,
    has_result: bool,
    old: &Image,
    program: &Linked,
    guidance: &Guidance,
) -> Relocated<()> {
    let (mut frames, mut stack) = (Vec::new(), Vec::new());
    let mut arguments = None;
    for depth in 0..=fiber.callers.len() {
        let translation = Translation::of(Call::of(old, fiber, depth)?, program, guidance)?;
        frames.push(Frame {
            entry: translation.entry,
            next: translation.next_address()?,
            base: stack.len() as u32,
            node_state: translation.node_state(has_result && depth == fiber.callers.len())?.map(Box::new),
            ..*translation.old.frame
        });
        stack.extend(translation.locals()?);
        if let (State::Joining(join), true) = (&fiber.state, depth == fiber.callers.len()) {
            arguments = translation.clone_arguments(join)?;
        }
    }
    if let Some(arguments) = arguments {
        fiber.join_mut().arguments = arguments;
    }
    fiber.frame = frames.pop().expect("a fiber has a call");
    (*fiber.callers, *fiber.stack) = (frames, stack);
    Ok(())
}

/// A call of the old program, and its entry and node in the new one.
struct Translation<'a> {
    old: Call<'a>,
    image: &'a Image,
    entry: u32,
    node: &'a Node,
    has_edited_prompts: bool,
}

impl<'a> Translation<'a> {
    fn of(old: Call<'a>, program: &'a Linked, guidance: &Guidance) -> Relocated<Self> {
        let (image, old_entry) = (&program.image, &old.image.entries[old.frame.entry as usize]);
        let Some(entry) = program.find_entry(&old_entry.name) else {
            return Err(RelocationError::EntryGone { node: old.name(), entry: old_entry.name.clone() });
        };
        let place = (old_entry.name.clone(), old.node.id.as_str().to_owned());
        let node = if old.stage == Stage::Before && old.address == old_entry.start.0 {
            image.node_at(image.entries[entry as usize].start.0)
        } else {
            let id = guidance.redirections.get(&place).filter(|_| old.stage == Stage::Before).unwrap_or(&place.1);
            let node = unit_nodes(image, entry).iter().find(|node| node.id.as_str() == id);
            node.ok_or_else(|| RelocationError::NodeGone { node: old.name(), entry: old_entry.name.clone() })?
        };
        if program.heights.at(node.visit.0).is_none() {
            return Err(RelocationError::Unreachable { node: old.name(), entry: place.0 });
        }
        Ok(Translation { old, image, entry, node, has_edited_prompts: guidance.edited_prompts.contains(&place) })
    }

    fn next_address(&self) -> Relocated<u32> {
        let Translation { old, image, node, .. } = self;
        Ok(match (old.stage, cursor(image, node).is_some()) {
            (Stage::Waiting, _) => self.waiting_address()? + 1,
            (Stage::NextIteration, true) => node.visit.0,
            (_, true) => node.start.0,
            (Stage::Attempt, false) => attempt_address(image, node),
            // The instructions before `visit` erase a global node's record of the question that it interrupted.
            (Stage::Before, false) if old.address != old.node.visit.0 || old.node.id != node.id => node.start.0,
            (Stage::Before | Stage::NextIteration, false) => node.visit.0,
        })
    }

    /// Finds the instruction at which the new node waits, and checks that it waits for the same things.
    fn waiting_address(&self) -> Relocated<u32> {
        let Translation { old, image, node, .. } = self;
        let old_op = &old.image.code[old.address as usize];
        let found = (node.start.0..).zip(node_code(image, node)).find(|(_, op)| op.name() == old_op.name());
        let Some((address, op)) = found.filter(|_| node.kind == old.node.kind) else {
            let (node, old, new) = (old.name(), old.node.kind.as_str().into(), node.kind.as_str().into());
            return Err(RelocationError::TypeChanged { node, old, new });
        };
        match (old_op, op) {
            (Op::Call { entry: old_entry, .. }, Op::Call { entry, .. }) => self.check_callee(*old_entry, *entry)?,
            (Op::Fork { fork: old_fork }, Op::Fork { fork }) => match (&old_fork.kind, &fork.kind) {
                (ForkKind::Clones { entry: old_entry, .. }, ForkKind::Clones { entry, .. }) => {
                    self.check_callee(*old_entry, *entry)?;
                }
                (ForkKind::Branches(old_branches), ForkKind::Branches(branches))
                    if old_branches.len() == branches.len()
                        && old_branches.iter().zip(branches).all(|(old, new)| self.is_same_branch(old, new)) => {}
                _ => return Err(RelocationError::BranchesChanged(old.name())),
            },
            _ => {}
        }
        Ok(address)
    }

    fn check_callee(&self, old: EntryIndex, new: EntryIndex) -> Relocated<()> {
        let (old, new) = (&self.old.image.entries[old.0 as usize].name, &self.image.entries[new.0 as usize].name);
        if old == new {
            return Ok(());
        }
        Err(RelocationError::CalleeChanged { node: self.old.name(), old: old.clone(), new: new.clone() })
    }

    fn is_same_branch(&self, old: &Branch, new: &Branch) -> bool {
        let inherits_alike = match (&old.inherit, &new.inherit) {
            (Inherit::Nothing, Inherit::Nothing) | (Inherit::Whole, Inherit::Whole) => true,
            (Inherit::Key(old), Inherit::Key(new)) => old == new,
            _ => false,
        };
        inherits_alike && old.fresh_session == new.fresh_session && self.check_callee(old.entry, new.entry).is_ok()
    }

    fn locals(&self) -> Relocated<Vec<Value>> {
        let Translation { old, image, entry, .. } = self;
        let named: HashMap<_, _> = old.named_locals().collect();
        let names = image.unit_of(*entry).locals.iter();
        let mut locals =
            Vec::from_iter(names.map(|name| named.get(name.as_str()).map_or(Value::UNSET, |&it| it.clone())));
        for &slot in &image.entries[*entry as usize].parameters {
            if locals[slot.0 as usize].is_unset() {
                locals[slot.0 as usize] = conform_argument(image, *entry, slot, &Value::NULL)?;
            }
        }
        for (node, slots) in old.loops() {
            if let Some(first) = find_node(image, *entry, node).and_then(|node| cursor(image, node)) {
                locals[first..first + 2].clone_from_slice(slots);
            }
        }
        self.relocate_interruptions(&mut locals)?;
        Ok(locals)
    }

    /// Translates the records of interrupted questions. A record that the call will never return to may be dropped.
    fn relocate_interruptions(&self, locals: &mut [Value]) -> Relocated<()> {
        let Translation { old, image, entry, .. } = self;
        if jump_back(image, self.node).is_some() && jump_back(old.image, old.node).is_none() {
            return Err(RelocationError::NowResumes(old.name()));
        }
        let record_of = |global: &Node| jump_back(image, find_node(image, *entry, global)?);
        let index_of = |global: &Node, question: &Node| {
            record_of(global)?.1.iter().position(|target| image.node_at(target.0).id == question.id)
        };
        for (global, question) in old.interruptions() {
            if index_of(global, question).is_none() {
                return Err(RelocationError::QuestionGone { node: old.name(), question: question.id.as_str().into() });
            }
        }
        for global in unit_nodes(old.image, old.frame.entry) {
            let indexes = old.interrupted_by(global).into_iter().filter_map(|question| index_of(global, question));
            let indexes = Vec::from_iter(indexes.map(|index| Value::from(index as u32)));
            if let Some(last) = indexes.last().cloned()
                && let Some((slot, _)) = record_of(global)
            {
                let mut code = unit_nodes(image, *entry).iter().flat_map(|node| node_code(image, node));
                let is_stack = code.any(|op| matches!(op, Op::Push { slot: pushed, .. } if *pushed == slot));
                locals[slot.0 as usize] = if is_stack { indexes.into() } else { last };
            }
        }
        Ok(())
    }

    /// The arguments of a `parallelContext` node, in the order of the new entry's parameters.
    fn clone_arguments(&self, join: &Join) -> Relocated<Option<Vec<Value>>> {
        let cloned_entry = |image: &Image, node: &Node| {
            node_code(image, node).iter().find_map(|op| match op {
                Op::Fork { fork } if let ForkKind::Clones { entry, .. } = fork.kind => Some(entry.0),
                _ => None,
            })
        };
        let (old_image, image) = (self.old.image, self.image);
        let Some((old_entry, entry)) = cloned_entry(old_image, self.old.node).zip(cloned_entry(image, self.node))
        else {
            return Ok(None);
        };
        if join.started as usize == join.results.len() {
            return Ok(Some(Vec::new()));
        }
        let given: HashMap<_, _> =
            parameters(old_image, old_entry).map(|(_, name)| name).zip(&join.arguments).collect();
        let argument = |(slot, name)| conform_argument(image, entry, slot, given.get(name).unwrap_or(&&Value::NULL));
        parameters(image, entry).map(argument).collect::<Relocated<_>>().map(Some)
    }

    fn node_state(&self, has_result: bool) -> Relocated<Option<NodeState>> {
        let Translation { old, image, node, .. } = self;
        let agents = agent_of(old.image, old.node).zip(agent_of(image, node));
        Ok(match (old.frame.node_state.as_deref(), old.stage, agents) {
            (Some(NodeState::Agent(state)), Stage::Waiting, Some((old_agent, agent))) if has_result => {
                Some(NodeState::Agent(for_next_attempt(state, old_agent, agent)))
            }
            (Some(NodeState::Agent(state)), Stage::Waiting, Some((old_agent, agent))) => {
                self.check_tools(state, agent)?;
                self.check_approver(state, old_agent, agent)?;
                // The prompts of an unchanged agent keep their values, although its tools may have changed the data.
                Some(NodeState::Agent(match self.has_edited_prompts || !has_same_settings(old_agent, agent) {
                    true => AgentState { is_request_outdated: true, ..for_next_attempt(state, old_agent, agent) },
                    false => state.clone(),
                }))
            }
            (Some(NodeState::Agent(state)), Stage::Attempt, Some((old_agent, agent))) => {
                // Without a state, the agent reads the transcript anew.
                let starts_over = old_agent.reads_history != agent.reads_history && state.tool_messages.is_empty();
                (!starts_over).then(|| NodeState::Agent(for_next_attempt(state, old_agent, agent)))
            }
            (state, Stage::Waiting, _) => state.cloned(),
            // The node makes its state when it makes its request.
            _ => None,
        })
    }

    /// Checks that an open approval is still one that the person who was asked may give.
    fn check_approver(&self, state: &AgentState, old: &Agent, new: &Agent) -> Relocated<()> {
        let Some(tool) = state.call_awaiting_approval().map(|call| ToolCall::read(call).name) else { return Ok(()) };
        match old.features.approval_of(tool).zip(new.features.approval_of(tool)) {
            Some((old, new)) if old.approver != new.approver => {
                Err(RelocationError::ApproverChanged { node: self.old.name(), tool: tool.into() })
            }
            _ => Ok(()),
        }
    }

    /// Checks that an agent still has the tools that its model may have asked for.
    fn check_tools(&self, state: &AgentState, new: &Agent) -> Relocated<()> {
        let entries = || new.tools.iter().chain(&new.features.handoffs);
        let is_kept = |name: &str| entries().any(|tool| self.image.entries[tool.0 as usize].name == name);
        let has_host_tool = |name: &str| find_host_tool(&new.features.host_tools, name).is_some();
        let (request, handoff) = (state.request(), ToolCall::read(&state.handoff).name);
        let entries = request.tools().map(|tool| tool.name).chain(Some(handoff).filter(|name| !name.is_empty()));
        let mut gone =
            entries.filter(|name| !is_kept(name)).chain(request.host_tools().filter(|name| !has_host_tool(name)));
        if let Some(tool) = gone.next() {
            return Err(RelocationError::ToolGone { node: self.old.name(), tool: tool.into() });
        }
        Ok(())
    }
}

/// Whether two agents build the same request from the same prompts.
fn has_same_settings(old: &Agent, new: &Agent) -> bool {
    (&old.settings, &old.roles, old.history_at, old.reads_history, old.say)
        == (&new.settings, &new.roles, new.history_at, new.reads_history, new.say)
        && (&old.features.history_limit, &old.features.attachments)
            == (&new.features.history_limit, &new.features.attachments)
}

/// Adapts the state of an agent that will not send its old request again. Another attempt builds a request from the new
/// prompts. It takes only the transcript from the old one, and finds that by the number of prompts before it.
fn for_next_attempt(state: &AgentState, old: &Agent, new: &Agent) -> AgentState {
    let mut state = state.clone();
    if !new.wants_json {
        state.correction.clear();
    }
    if !state.request.is_null() {
        let history = if new.reads_history { state.history(old) } else { &[] };
        let messages = state.request().message_values();
        let trailing = &messages[messages.len().saturating_sub(state.trailing_prompts as usize)..];
        let mut leading = Vec::from_iter(messages.iter().take(old.history_at as usize).cloned());
        leading.resize(new.history_at as usize, Value::NULL);
        let messages = [&leading, history, trailing].concat();
        ModelRequest::set_messages(&mut state.request, messages);
    }
    state
}

fn agent_of<'a>(image: &'a Image, node: &Node) -> Option<&'a Agent> {
    node_code(image, node).iter().find_map(|op| if let Op::Agent { agent } = op { Some(&**agent) } else { None })
}

/// Finds the node that has the id of `old`, among those that share their locals with an entry.
fn find_node<'a>(image: &'a Image, entry: u32, old: &Node) -> Option<&'a Node> {
    unit_nodes(image, entry).iter().find(|node| node.id == old.id)
}

fn parameters(image: &Image, entry: u32) -> impl Iterator<Item = (Slot, &str)> {
    let Entry { parameters, unit, .. } = &image.entries[entry as usize];
    parameters.iter().map(|&slot| (slot, image.units[*unit as usize].locals[slot.0 as usize].as_str()))
}

/// Conforms a value to the declaration of the parameter in this slot, as the entry's `start` node does.
fn conform_argument(image: &Image, entry: u32, slot: Slot, value: &Value) -> Relocated<Value> {
    let declaration = start_code(image, entry).iter().find_map(|op| match op {
        Op::Parameter { variable, slot: checked } if *checked == slot => Some(variable),
        _ => None,
    });
    let Some(variable) = declaration else { return Ok(value.clone()) };
    conform(variable, value).map_err(|cause| RelocationError::Parameter {
        flow: image.entries[entry as usize].name.clone(),
        name: variable.name.as_str().into(),
        cause,
    })
}
