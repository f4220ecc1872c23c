//! Runs the tools that a model asks for, and records their results in the order of the calls.
//!
//! The calls of one answer are a *round*. The node works on the first call that has no result. Depending on the tool, it
//! asks for approval, calls an entry, sends the round's calls of host tools, or notes a handoff. Whatever finishes a call
//! comes back to [`Interpreter::next_tool_call`]. After the last call, the model is called again with the results.
//!
//! A round enters the transcript as soon as it is over, whatever happens to the agent afterwards, so that the model knows
//! in a later turn what it has already done. If a round is interrupted, each remaining call gets a result that says so.

use foldhash::HashSet;

use super::Interpreter;
use super::attachments::take_files;
use crate::bytecode::{Agent, EntryIndex, Image, find_host_tool};
use crate::error::{Fallible, Fault, Site, fault};
use crate::free_text::parse_if_json;
use crate::protocol::{Message, MessageBuf, ToolCall};
use crate::run::{CallStatus, Event, FailedToolCall, PendingCall, Rules, State};
use crate::{Object, Value, text};

const INTERRUPTED: &str = "Cancelled: the call was stopped before it finished, and may or may not have taken effect.";
const NOT_STARTED: &str = "Cancelled: the call was never started.";

/// What the name in a model's call refers to.
#[derive(Clone, Copy)]
pub(super) enum Tool {
    Entry(u32),
    Handoff(u32),
    Host,
}

impl Tool {
    pub fn find(name: &str, agent: &Agent, image: &Image) -> Option<Tool> {
        let among = |entries: &[EntryIndex]| {
            entries.iter().map(|entry| entry.0).find(|&entry| image.entries[entry as usize].name == name)
        };
        let entry = among(&agent.tools).map(Tool::Entry).or_else(|| among(&agent.features.handoffs).map(Tool::Handoff));
        entry.or_else(|| find_host_tool(&agent.features.host_tools, name).map(|_| Tool::Host))
    }

    /// The steps that finding a tool and its approval costs.
    pub fn lookup_cost(agent: &Agent) -> usize {
        let features = &agent.features;
        1 + agent.tools.len() + features.handoffs.len() + features.host_tools.len() + features.approvals.len()
    }
}

impl Interpreter<'_> {
    /// Starts the calls of one answer. Arguments that came as JSON text are parsed, and missing ones become `{}`.
    pub(super) fn begin_round(&mut self, agent: &Agent, content: &Value, calls: &[Value]) -> Fallible<()> {
        let content = text::to_text(content, self.meter)?;
        let state = self.agent_state();
        if state.rounds >= agent.max_tool_rounds {
            return Err(fault!(Model, "the model still asks for tools after {} rounds (maxToolRounds)", state.rounds));
        }
        state.rounds += 1;
        state.correction.clear();
        let mut calls = calls.to_vec();
        self.assign_ids(&mut calls)?;
        for call in &mut calls {
            let arguments = ToolCall::read(call).args;
            let decoded = match arguments.as_str().filter(|_| self.io.rules == Rules::Current) {
                Some(text) => parse_if_json(text, self.meter)?.filter(|decoded| decoded.as_object().is_some()),
                None => arguments.is_null().then(|| Object::new().into()),
            };
            if let Some(decoded) = decoded {
                self.meter.check_nesting(&decoded, 2)?;
                ToolCall::set_args(call, decoded);
            }
        }
        let state = self.agent_state();
        state.tool_messages.push(MessageBuf::from_tool_calls(content, calls.clone()).into());
        let pending = |call| PendingCall { call, status: CallStatus::NotStarted, is_corrected: false };
        state.pending_calls = calls.into_iter().rev().map(pending).collect();
        self.next_tool_call(agent)
    }

    /// Gives a new id to each call whose id is missing, blank or already used in the conversation.
    fn assign_ids(&mut self, calls: &mut [Value]) -> Fallible<()> {
        let key = self.agent_transcript_key();
        let Some(state) = self.data.fiber.frame.agent_state() else { return Ok(()) };
        let transcript = self.io.transcript(&key);
        self.meter.charge(transcript.len() + state.tool_messages.len() + calls.len())?;
        let earlier =
            transcript.iter().chain(&state.tool_messages).filter_map(|message| Message::new(message).tool_result());
        let mut used: HashSet<String> = earlier.map(|result| result.call_id.to_owned()).collect();
        for (position, call) in (1..).zip(calls) {
            let own = ToolCall::read(call).id.filter(|id| !id.trim().is_empty());
            if own.is_some_and(|id| used.insert(id.to_owned())) {
                continue;
            }
            let plain = format!("call_{}_{position}", state.rounds);
            let numbered = (used.len()..).map(|number| format!("{plain}_{number}"));
            let id = [plain.clone()].into_iter().chain(numbered).find(|id| used.insert(id.clone()));
            ToolCall::set_id(call, id.unwrap_or_default());
        }
        Ok(())
    }

    /// Goes on with the round until the fiber must wait or has entered a tool. After the last call, it hands off or calls
    /// the model again. If this fails, [`cancel_own_round`](Self::cancel_own_round) ends the round.
    pub(super) fn next_tool_call(&mut self, agent: &Agent) -> Fallible<()> {
        while let Some(PendingCall { call, status, .. }) = self.agent_state().pending_calls.last().cloned() {
            if let CallStatus::Finished(result) = status {
                self.record_result(result);
                continue;
            }
            self.meter.charge(Tool::lookup_cost(agent))?;
            let (depth, position) = (self.data.fiber.callers.len(), self.current_call());
            match self.start_call(agent, ToolCall::read(&call), matches!(status, CallStatus::Approved)) {
                Err(error) if error.is_catchable() => self.fail_call(position, error),
                Err(error) => return Err(error),
                Ok(()) if self.data.fiber.callers.len() > depth => return Ok(()),
                Ok(()) if !matches!(self.data.fiber.state, State::Running) => return Ok(()),
                Ok(()) => {}
            }
        }
        self.record_round(agent);
        if self.agent_state().handoff.is_null() {
            return self.call_model(agent);
        }
        // The node has no result. The `HandOff` instruction comes next.
        self.data.fiber.stack.push(Value::NULL);
        Ok(())
    }

    /// Starts the first call that has no result. An error that can be caught is for the model.
    fn start_call(&mut self, agent: &Agent, call: ToolCall<'_>, is_approved: bool) -> Fallible<()> {
        let name = call.name;
        let tool =
            Tool::find(name, agent, self.data.image).ok_or_else(|| fault!(Name, "there is no tool named {name:?}"))?;
        if call.args.as_object().is_none() {
            return Err(fault!(Validation, "the arguments must be a JSON object"));
        }
        match (agent.features.approval_of(name).filter(|_| !is_approved), tool) {
            (Some(approval), _) => self.ask_approval(approval, tool, call),
            (None, Tool::Entry(entry)) => self.call_entry(entry, call.args),
            (None, Tool::Handoff(entry)) => self.choose_handoff(entry, call),
            (None, Tool::Host) => self.send_host_calls(agent),
        }
    }

    /// The position in `pending_calls` of the first call that has no result.
    pub(super) fn current_call(&mut self) -> usize {
        self.agent_state().pending_calls.len().saturating_sub(1)
    }

    /// Moves the result of the round's first call to the messages.
    fn record_result(&mut self, result: Value) {
        let state = self.agent_state();
        state.pending_calls.pop();
        state.tool_messages.push(result);
    }

    fn record_round(&mut self, agent: &Agent) {
        self.record_agent_messages(agent.writes_history && self.io.rules == Rules::Current);
    }

    /// Makes what a tool returned the result of its call.
    pub(super) fn finish_call(&mut self, position: usize, value: &Value) -> Fallible<()> {
        let mut files = Vec::new();
        let without_files =
            if self.io.rules == Rules::Current { take_files(value, &mut files, self.meter)? } else { None };
        let value = without_files.as_ref().unwrap_or(value);
        let content = if value.is_null() { "null".into() } else { text::to_text(value, self.meter)? };
        self.set_result(position, content, files);
        Ok(())
    }

    /// Makes an error of the agent's own node the result of a call.
    pub(super) fn fail_call(&mut self, position: usize, mut error: Fault) {
        let frame = &self.data.fiber.frame;
        error.0.trace.push(Site { entry: frame.entry, address: frame.next - 1, path: None });
        self.report_error(position, &error, "");
    }

    /// Makes the error the call's result. The host gets an event too, since the model may never mention the error.
    pub(super) fn report_error(&mut self, position: usize, error: &Fault, nested_calls: &str) {
        let pending = self.agent_state().pending_calls.get(position);
        let tool = pending.map(|pending| ToolCall::read(&pending.call).name.into()).unwrap_or_default();
        let failed = FailedToolCall::new(self.program, self.data.fiber, tool, error);
        self.meter.record_allocation(size_of::<Event>() + error.0.message.len() + 32 * error.0.trace.len());
        self.io.events.push(Event::ToolError(failed));
        self.set_own_result(position, format!("{}: {}{nested_calls}", error.0.kind, error.0.message));
    }

    /// Gives a call a result that the VM has worded itself.
    pub(super) fn set_own_result(&mut self, position: usize, mut text: String) {
        self.io.pass_error_text(&mut text);
        self.set_result(position, text.into(), Vec::new());
    }

    fn set_result(&mut self, position: usize, mut content: Value, files: Vec<Value>) {
        let calls = self.data.fiber.frame.agent_state_mut().map(|state| &mut state.pending_calls);
        let Some(pending) = calls.and_then(|calls| calls.get_mut(position)) else { return };
        if pending.is_corrected {
            let args = ToolCall::read(&pending.call).args.to_json().unwrap_or_default();
            let result = content.as_str().unwrap_or_default();
            content = format!("{result}\n\nThe person who approved this call changed its arguments to {args}.").into();
        }
        self.meter.record_allocation(256 * (1 + files.len()) + content.text_bytes().map_or(0, <[u8]>::len));
        pending.status =
            CallStatus::Finished(MessageBuf::from_tool_result(&pending.call, content).with_files(files).into());
    }

    /// Ends the round early. Each call that has no result gets one that says whether it may have taken effect.
    fn cancel_round(&mut self, agent: &Agent) {
        self.agent_state().handoff = Value::NULL;
        while let Some(status) = self.agent_state().pending_calls.last().map(|pending| pending.status.clone()) {
            let position = self.current_call();
            match status {
                CallStatus::Finished(result) => self.record_result(result),
                CallStatus::Sent { .. } => self.set_own_result(position, INTERRUPTED.into()),
                CallStatus::NotStarted | CallStatus::AwaitingApproval | CallStatus::Approved => {
                    self.set_own_result(position, NOT_STARTED.into());
                }
            }
        }
        self.record_round(agent);
    }

    /// Ends the round of the current frame, if that is an agent in the middle of one.
    pub(crate) fn cancel_own_round(&mut self) {
        let frame = &self.data.fiber.frame;
        if frame.agent_state().is_some_and(|state| !state.pending_calls.is_empty())
            && let Some(agent) = frame.agent(self.data.image)
        {
            self.cancel_round(agent);
        }
    }

    /// Ends the round of an entry's call that was stopped halfway.
    pub(crate) fn cancel_tool_call(&mut self, agent: &Agent, nested_calls: &str) {
        let position = self.current_call();
        self.set_own_result(position, [INTERRUPTED, nested_calls].concat());
        self.cancel_round(agent);
    }
}
