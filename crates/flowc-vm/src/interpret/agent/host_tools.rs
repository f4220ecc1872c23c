//! Calls the host's tools for a model, for the items `{tool: NAME}` of an agent's `tools`.
//!
//! The VM knows these tools only by name. The host describes them to the model, and each tool checks its own arguments. A
//! call is an ordinary `tool` request with its own idempotency key, and with its own timeout if the node has a `timeoutMs`.
//!
//! Such a call touches none of the run's data, so those of a round are sent together. The fiber then waits in
//! [`State::AwaitingTools`] until each has its result, in whatever order they come. No call is sent ahead of one that needs
//! an approval, because it may assume that the earlier call has run.

use super::Interpreter;
use super::tool_calls::Tool;
use crate::Value;
use crate::bytecode::Agent;
use crate::error::{Fallible, Recovery, fault};
use crate::protocol::{Answer, AnswerBody, RequestId, RequestKind, ToolCall, ToolRequest};
use crate::run::{CallStatus, State};

/// The fields of a [`CallStatus::Sent`], and the call's position among the pending calls.
struct SentCall {
    position: usize,
    request: RequestId,
    timeout: Option<RequestId>,
    visit: u64,
}

impl Interpreter<'_> {
    /// Sends the round's current call, and the later calls of the host's tools up to the next approval.
    pub(super) fn send_host_calls(&mut self, agent: &Agent) -> Fallible<()> {
        let (calls, mut payloads) = (self.agent_state().pending_calls.clone(), Vec::new());
        self.meter.charge(calls.len().saturating_mul(Tool::lookup_cost(agent)))?;
        for (position, pending) in calls.iter().enumerate().rev() {
            let ToolCall { name, args, .. } = ToolCall::read(&pending.call);
            let is_current = position + 1 == calls.len();
            if !is_current && agent.features.approval_of(name).is_some() {
                break;
            }
            let is_ready = is_current
                || matches!(pending.status, CallStatus::NotStarted)
                    && args.as_object().is_some()
                    && matches!(Tool::find(name, agent, self.data.image), Some(Tool::Host));
            if is_ready {
                let payload = ToolRequest::payload(name, args.clone());
                self.check_payload_size(&payload)?;
                payloads.push((position, payload));
            }
        }
        for (position, payload) in payloads {
            let visit = self.next_visit();
            self.send_host_call(position, payload, visit);
        }
        self.data.fiber.state = State::AwaitingTools;
        Ok(())
    }

    fn send_host_call(&mut self, position: usize, payload: Value, visit: u64) {
        let request = self.emit_request(RequestKind::Tool, payload, None, visit, 1);
        let timeout = self.start_timeout(request);
        self.agent_state().pending_calls[position].status = CallStatus::Sent { request, timeout, visit };
    }

    /// Finds the call that waits for this request or timer.
    fn find_sent_call(&mut self, id: RequestId) -> Option<SentCall> {
        self.agent_state().pending_calls.iter().enumerate().find_map(|(position, pending)| match pending.status {
            CallStatus::Sent { request, timeout, visit } if request == id || timeout == Some(id) => {
                Some(SentCall { position, request, timeout, visit })
            }
            _ => None,
        })
    }

    /// Sends a call again with the same key, in place of the request whose answer has been discarded.
    pub(crate) fn resend_host_call(&mut self, discarded: RequestId) {
        let Some(SentCall { position, timeout, visit, .. }) = self.find_sent_call(discarded) else { return };
        timeout.into_iter().for_each(|timer| self.io.cancel(timer));
        let ToolCall { name, args, .. } = ToolCall::read(&self.agent_state().pending_calls[position].call);
        let payload = ToolRequest::payload(name, args.clone());
        self.send_host_call(position, payload, visit);
    }

    /// Applies the answer to one of the calls, or its timeout. After the last one, the round goes on.
    pub(crate) fn resume_host_tool(&mut self, answered: RequestId, answer: &Answer) -> Fallible<()> {
        let applied = self.apply_host_answer(answered, answer);
        let mut awaited = self.data.fiber.awaited().peekable();
        if applied.is_ok() && awaited.peek().is_some() {
            return Ok(());
        }
        awaited.for_each(|request| self.io.cancel(request));
        self.data.fiber.state = State::Running;
        applied?;
        self.data.fiber.frame.agent(self.data.image).map_or(Ok(()), |agent| self.next_tool_call(agent))
    }

    /// Gives a call its result. An error is returned only if it must end the run.
    fn apply_host_answer(&mut self, answered: RequestId, answer: &Answer) -> Fallible<()> {
        let cost = self.agent_state().pending_calls.len();
        self.meter.charge(cost)?;
        let Some(SentCall { position, request, timeout, .. }) = self.find_sent_call(answered) else { return Ok(()) };
        [request].into_iter().chain(timeout).for_each(|other| self.io.cancel(other));
        self.charge_for_answer(answer)?;
        let error = match answer.body() {
            _ if answered != request => {
                let mut timeout = self.timeout_error();
                timeout.0.message += "; the call may or may not have taken effect";
                timeout
            }
            AnswerBody::Result(result) => return self.finish_call(position, result),
            AnswerBody::Script(script) => return self.finish_call(position, &script.result),
            AnswerBody::ToolCalls(_) => fault!(Tool, "only a model can answer with tool calls"),
            AnswerBody::Error(error) => {
                let mut fault = self.fault_from(RequestKind::Tool, error);
                // The model cannot fix the host's setup, and would only apologise to the user.
                if error.is_missing_setup() {
                    fault.0.recovery = Recovery::None;
                }
                fault
            }
        };
        if !error.is_catchable() {
            return Err(error);
        }
        self.fail_call(position, error);
        Ok(())
    }
}
