//! Sends an agent's request to a model, and decides what to do when that fails.
//!
//! Two kinds of failure lead to another request within the same attempt. If the request does not fit in the model's
//! context, it is sent again with fewer turns. If the model is down or over its quota, it is sent to the node's next
//! `fallback` model, which then serves the rest of the attempt. Any other failure is the node's error, unless the
//! request was only for a summary.

use super::Interpreter;
use crate::Value;
use crate::bytecode::Agent;
use crate::error::{Fallible, Fault, fault};
use crate::protocol::{Answer, AnswerBody, ErrorAnswer, ErrorReason, ModelRequest, RequestKind, ToolChoice};
use crate::run::{AgentState, Rules};

/// No model stops at fewer tokens than this, unless `maxTokens` says so or its context is full.
const LOWEST_OUTPUT_LIMIT: u64 = 1024;

impl Interpreter<'_> {
    /// Sends the request, and counts it against the limit on model calls.
    pub(super) fn call_model(&mut self, agent: &Agent) -> Fallible<()> {
        let limit = self.meter.limits.model_calls;
        if self.io.counts.model_calls >= limit {
            return Err(fault!(Limit, "the run exceeded its limit of {limit} model calls"));
        }
        self.io.counts.check_token_limit(self.meter.limits)?;
        self.io.counts.model_calls += 1;
        self.send_model_request(agent)
    }

    /// Sends the request with this visit's tool messages. If it exceeds the size limit, old turns are dropped first. If
    /// a migration has made it outdated, the node builds it again first.
    fn send_model_request(&mut self, agent: &Agent) -> Fallible<()> {
        if self.agent_state().is_request_outdated
            && let Some(attempt) = self.start_of_attempt()
        {
            // The node evaluates its edited prompts as a retry does, and counts the call when it comes back here.
            self.io.counts.model_calls = self.io.counts.model_calls.saturating_sub(1);
            self.go_to(attempt);
            return Ok(());
        }
        loop {
            let mut payload = match self.summary_request(agent)? {
                Some(payload) => payload,
                None => self.agent_state().answer_request(),
            };
            self.agent_state().apply_fallback(agent, &mut payload);
            match self.check_payload_size(&payload) {
                Ok(()) => break self.send_and_wait(RequestKind::Model, payload),
                Err(_) if self.meter.steps_left() > 0 && self.shorten_request(agent)? => {}
                Err(_) if self.agent_state().summarizing.is_some() => return self.skip_summary(agent),
                Err(too_large) => {
                    self.reject_turn_if_too_large();
                    return Err(too_large);
                }
            }
        }
        Ok(())
    }

    /// Applies the answer to the request that the node waits for, which went to a model or to an approver.
    pub(crate) fn resume_agent(&mut self, agent: &Agent, answer: &Answer) -> Fallible<()> {
        if self.agent_state().call_awaiting_approval().is_some() {
            return self.resume_approval(agent, answer);
        }
        let is_summary = self.agent_state().summarizing.is_some();
        match answer.body() {
            AnswerBody::Error(error) => {
                self.handle_model_error(agent, error, answer.token_usage().map(|usage| usage.output_tokens))
            }
            AnswerBody::Result(text) if is_summary => self.finish_summary(agent, text),
            _ if is_summary => self.postpone_summary(agent),
            AnswerBody::ToolCalls(calls) => self.handle_model_answer(agent, calls.text(), calls.call_values()),
            AnswerBody::Result(result) => self.handle_model_answer(agent, result, &[]),
            AnswerBody::Script(script) => self.handle_model_answer(agent, &script.result, &[]),
        }
    }

    /// Raises a model's error. If the context was full, the request is instead sent again with fewer turns, which does
    /// not count as another model call.
    fn handle_model_error(&mut self, agent: &Agent, error: &ErrorAnswer, output_tokens: Option<u64>) -> Fallible<()> {
        let mut fault = self.fault_from(RequestKind::Model, error);
        if self.io.rules == Rules::FirstRelease || error.is_limit() {
            return Err(fault);
        }
        // An answer that was cut off long before any output limit must have run out of context.
        let has_filled_context = match (output_tokens, self.output_limit(agent)) {
            (Some(written), Some(limit)) => written < LOWEST_OUTPUT_LIMIT.min(limit / 2),
            (Some(written), None) => written < LOWEST_OUTPUT_LIMIT,
            (None, limit) => limit.is_none(),
        };
        let state = self.agent_state();
        let (is_summary, is_fallback) = (state.summarizing.is_some(), state.unavailable_models > 0);
        match error.reason() {
            Some(ErrorReason::Quota) => return self.fall_back(agent, fault),
            None if is_fallback && !error.is_transient() => {
                // This fallback is of no use, but the node's own model was only unavailable, so a retry may succeed.
                fault.0.message.insert_str(0, "the node's model is unavailable, and its fallback failed too: ");
                return self.fall_back(agent, fault.transient());
            }
            None if error.is_transient() && fault.is_catchable() => return self.fall_back(agent, fault),
            Some(ErrorReason::ContextFull) if self.shorten_request(agent)? => return self.send_model_request(agent),
            Some(ErrorReason::ContextFull | ErrorReason::Refused) if is_summary => return self.skip_summary(agent),
            Some(ErrorReason::CutOff) if has_filled_context && self.shorten_request(agent)? => {
                return self.send_model_request(agent);
            }
            _ if is_summary && !error.is_missing_setup() => return self.postpone_summary(agent),
            Some(ErrorReason::ContextFull) => {
                self.reject_turn_if_too_large();
                fault.0.transient = false;
            }
            Some(ErrorReason::Refused) => self.reject_user_message(0),
            _ if is_invalid_request(error) => self.reject_user_files(),
            _ => {}
        }
        Err(fault)
    }

    /// The `maxTokens` of the request that the node has sent.
    fn output_limit(&mut self, agent: &Agent) -> Option<u64> {
        let state = self.agent_state();
        let summarizer = agent.features.history_limit.summarizer.as_ref().filter(|_| state.summarizing.is_some());
        let mut settings = summarizer.map_or_else(|| state.request.clone(), |it| it.settings.clone().into());
        state.apply_fallback(agent, &mut settings);
        ModelRequest(&settings).max_tokens()
    }

    /// Sends the request to the next fallback model. If there is none, raises the error of the one that was unavailable.
    pub(crate) fn fall_back(&mut self, agent: &Agent, error: Fault) -> Fallible<()> {
        let state = self.agent_state();
        if state.unavailable_models as usize >= agent.features.fallbacks.len() {
            return if state.summarizing.is_some() { self.postpone_summary(agent) } else { Err(error) };
        }
        state.unavailable_models += 1;
        self.call_model(agent)
    }

    /// Takes turns out of a request that is too large. Returns false if it has none to spare.
    fn shorten_request(&mut self, agent: &Agent) -> Fallible<bool> {
        match self.agent_state().summarizing {
            Some(_) => Ok(self.summarize_fewer_turns()),
            None => self.drop_oldest_turns(agent),
        }
    }
}

/// Whether the error is about what the request contains, and not about the server, the key or the name of the model.
fn is_invalid_request(error: &ErrorAnswer) -> bool {
    !error.is_transient() && !error.is_missing_setup() && matches!(error.status(), None | Some(400 | 413 | 415 | 422))
}

impl AgentState {
    /// Addresses a request to the fallback model that serves this attempt, if there is one.
    fn apply_fallback(&self, agent: &Agent, payload: &mut Value) {
        let index = (self.unavailable_models as usize).checked_sub(1);
        if let Some(fallback) = index.and_then(|index| agent.features.fallbacks.get(index)) {
            ModelRequest::set_fallback(payload, fallback);
        }
    }

    /// The request for the node's answer, with the tool calls of this visit and any correction.
    fn answer_request(&self) -> Value {
        let mut payload = self.request.clone();
        if !(self.tool_messages.is_empty() && self.correction.is_empty()) {
            ModelRequest::set_messages(&mut payload, [self.messages(), &self.tool_messages, &self.correction].concat());
        }
        // A model that had to call a tool in every round could never give its answer.
        if self.rounds > 0 && matches!(self.request().tool_choice(), ToolChoice::Required | ToolChoice::Tool(_)) {
            ModelRequest::remove_tool_choice(&mut payload);
        }
        payload
    }
}
