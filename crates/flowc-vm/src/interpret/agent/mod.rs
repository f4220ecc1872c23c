//! The `agent` node: builds the messages, calls the model, and delivers its answer.
//!
//! The node's frame keeps an [`AgentState`] for the whole visit. While the model asks for tools, the node runs them and
//! then calls the model again. A retry keeps the tool calls and their results, so a failed request never makes a tool
//! run twice.
//!
//! | File | Job |
//! |---|---|
//! | `model_call.rs` | Sends a request, and sends it again with fewer turns or to a fallback model |
//! | `history.rs`, `summary.rs` | Choose the turns that a request includes, and condense the older ones |
//! | `attachments.rs` | Finds the files in a prompt's `attach` and in a tool's result |
//! | `tool_calls.rs` | Runs the calls of one answer, and records their results in order |
//! | `entry_tools.rs`, `host_tools.rs`, `handoff.rs` | The three kinds of tool |
//! | `approval.rs` | Asks a person before a call |
//! | `reply.rs` | Finds the JSON object in an answer |
//!
//! An agent that runs inside another agent's tool call is *nested*. Its answer goes only to the calling model, and not
//! to the user or the transcript, unless the node has an explicit `say: true` or `history: true`.

mod approval;
mod attachments;
mod entry_tools;
mod handoff;
mod history;
mod host_tools;
mod model_call;
mod reply;
mod summary;
mod tool_calls;

pub(crate) use self::approval::Decision;
pub(crate) use self::entry_tools::checked_arguments;
use self::reply::{ReplyError, only_object, whole_or_fenced_object};
use super::Interpreter;
use crate::bytecode::{Agent, Source, SystemValue};
use crate::error::{Fallible, Fault, fault};
use crate::json::preview;
use crate::protocol::{ErrorReason, MessageBuf, ModelRequest, Role, ToolChoice};
use crate::run::{AgentState, NodeState, ROOT_TRANSCRIPT, Rules, TurnStatus};
use crate::text;
use crate::thinking::without_thinking;
use crate::value::{Key, Value};

impl Interpreter<'_> {
    /// Builds the node's request from the values on the stack, and sends it. A retry starts here too.
    pub(super) fn begin_agent(&mut self, agent: &Agent) -> Fallible<()> {
        let inputs: Vec<Value> = self.data.pop_many(agent.inputs()).collect();
        let mut inputs = inputs.iter();
        let session_id =
            self.resolve_id(agent.own_ids.0.then(|| inputs.next()).flatten(), "sessionId", SystemValue::SessionId)?;
        let request_id =
            self.resolve_id(agent.own_ids.1.then(|| inputs.next()).flatten(), "requestId", SystemValue::RequestId)?;
        let key = self.io.context.transcript_key(&session_id);

        let mut messages: Vec<Value> = Vec::with_capacity(agent.roles.len());
        for (&role, content) in agent.roles.iter().zip(&mut inputs) {
            messages.push(MessageBuf::from_text(role.into(), text::to_text(content, self.meter)?).into());
        }
        for (&position, attach) in agent.features.attachments.iter().zip(inputs) {
            self.attach(&mut messages[position as usize], attach, agent.reads_history.then_some(&key))?;
        }
        // In a retry, the transcript may by now hold this visit's own messages, which must not be sent twice.
        let earlier = self.data.fiber.frame.agent_state();
        let earlier = earlier.filter(|state| !state.request.is_null() && state.summarizing.is_none());
        let (is_first_request, history_at) = (earlier.is_none(), agent.history_at as usize);
        messages.splice(history_at..history_at, earlier.map_or(&[][..], |state| state.history(agent)).iter().cloned());
        self.meter.record_allocation(size_of_val(&messages[..]) + 128 * agent.roles.len());

        let is_for_user = agent.say && !agent.wants_json && key.as_bytes() == ROOT_TRANSCRIPT.as_bytes();
        let has_explicit_say = self.agent_state().has_explicit_say;
        let say = is_for_user && self.may_publish(has_explicit_say);
        let state = self.agent_state();
        state.request = ModelRequest::payload(&agent.settings, session_id, request_id, messages, say);
        let trailing_prompts = agent.roles.len() as u32 - agent.history_at;
        if state.recorded_messages > 0 {
            // The count includes the prompts of an earlier attempt, whose number differs if the run has been migrated.
            let recorded_tool_messages = state.recorded_messages.saturating_sub(state.trailing_prompts);
            state.recorded_messages = recorded_tool_messages.saturating_add(trailing_prompts);
        }
        state.trailing_prompts = trailing_prompts;
        (state.is_request_outdated, state.unavailable_models, state.summarizing) = (false, 0, None);
        if is_first_request && agent.reads_history { self.add_history(agent, true) } else { self.call_model(agent) }
    }

    /// The id that the node's `field` gives, or else the run's own.
    fn resolve_id(&mut self, given: Option<&Value>, field: &str, default: SystemValue) -> Fallible<Value> {
        let Some(given) = given else { return Ok(self.system_value(default)) };
        let id = text::to_text(given, self.meter)?;
        if id.as_str().is_none_or(|id| id.trim().is_empty()) {
            return Err(fault!(Value, "{field} resolved to empty; leave the field out to use the run's own"));
        }
        Ok(id)
    }

    /// The state of the agent that the current frame is on. It is created on first use.
    pub(super) fn agent_state(&mut self) -> &mut AgentState {
        let frame = &mut self.data.fiber.frame;
        if frame.agent_state().is_none() {
            frame.node_state = Some(Box::new(NodeState::Agent(AgentState::default())));
        }
        match frame.node_state.as_deref_mut() {
            Some(NodeState::Agent(state)) => state,
            _ => unreachable!("the state has just been created"),
        }
    }

    /// Whether the dictionary marks this flow as a tool, as it does in the clones that `parallelContext` starts. An
    /// agent's answer then goes to `dictionary.result`.
    fn is_called_as_tool(&self) -> bool {
        self.data.fiber.dictionary.get("__callContext").and_then(Value::as_str) == Some("tool")
    }

    /// Whether the agent may write to the user or the transcript. A nested agent may only if its node says so
    /// explicitly.
    fn may_publish(&self, is_explicit: bool) -> bool {
        !self.is_called_as_tool() && (self.data.fiber.branch.open_tool_calls == 0 || is_explicit)
    }

    /// The key of the transcript that the agent reads and extends.
    fn agent_transcript_key(&mut self) -> Key {
        let session_id = self.agent_state().request().session_id_value().clone();
        self.io.context.transcript_key(&session_id)
    }

    /// Starts the tool calls if there are any, and otherwise pushes the node's result.
    fn handle_model_answer(&mut self, agent: &Agent, answer: &Value, tool_calls: &[Value]) -> Fallible<()> {
        let has_current_rules = self.io.rules == Rules::Current;
        if agent.reads_history {
            let key = self.agent_transcript_key();
            self.io.set_turn_status(&key, TurnStatus::Accepted);
        }
        let mut answer = answer.clone();
        if let Some(text) = answer.as_str().filter(|_| has_current_rules) {
            self.meter.reserve(2 * text.len())?;
            answer = without_thinking(text).into();
        }
        if !tool_calls.is_empty() {
            if matches!(self.agent_state().request().tool_choice(), ToolChoice::None) {
                return Err(fault!(Model, "the model called a tool, although `toolChoice` is `none`").transient());
            }
            return self.begin_round(agent, &answer, tool_calls);
        }
        if has_current_rules && is_blank(&answer) {
            // After a tool has done the work, a model may have nothing to add. Otherwise a blank answer is an error.
            if agent.wants_json || self.agent_state().tool_messages.is_empty() {
                let mut blank = fault!(Model, "the model's answer is blank, or holds nothing but thinking").transient();
                ErrorReason::Blank.write_to(&mut blank.0.details);
                return Err(blank);
            }
            answer = "".into();
        }
        self.agent_state().answer = answer.clone();
        let result = match answer.as_str().filter(|_| agent.wants_json) {
            Some(text) if has_current_rules => {
                let schema = self.agent_state().request().schema().cloned().unwrap_or_default();
                only_object(text, &schema, self.meter)?
            }
            Some(text) => whole_or_fenced_object(text, self.meter)?.ok_or(ReplyError::NotAnObject),
            None if agent.wants_json && answer.as_object().is_none() => Err(ReplyError::NotAnObject),
            None => Ok(answer.clone()),
        };
        let result = result.map_err(|error| fault!(Model, "{error}: {}", preview(&answer)).transient())?;
        self.data.fiber.stack.push(result);
        Ok(())
    }

    /// Called before a retry. If the error is about the model's answer, the next request shows that answer and the
    /// error.
    pub(super) fn prepare_correction(&mut self, error: &Fault) {
        let Some(state) = self.data.fiber.frame.agent_state_mut() else { return };
        let answer = std::mem::take(&mut state.answer);
        if !answer.is_null()
            && self.io.rules == Rules::Current
            && let Ok(answer) = text::to_text(&answer, self.meter)
        {
            let mut complaint =
                format!("That answer cannot be used: {}. Answer again with one JSON object.", error.0.message);
            self.io.pass_error_text(&mut complaint);
            state.correction = vec![
                MessageBuf::from_text(Role::Assistant, answer).into(),
                MessageBuf::from_text(Role::User, complaint.into()).into(),
            ];
        }
    }

    /// Adds the trailing prompts and the finished rounds of tool calls to the transcript, unless they are there
    /// already. Returns whether this agent writes to the transcript at all.
    fn record_agent_messages(&mut self, writes_history: bool) -> bool {
        // The first release recorded nested agents and left out tool messages. A Temporal replay must build the same
        // transcript, because the sizes of the requests decide what the workflow does.
        let has_current_rules = self.io.rules == Rules::Current;
        let is_explicit = !has_current_rules || self.agent_state().has_explicit_history;
        if !(writes_history && self.may_publish(is_explicit)) {
            return false;
        }
        let (key, state) = (self.agent_transcript_key(), self.agent_state());
        let messages = state
            .trailing_prompts()
            .iter()
            .chain(state.tool_messages.iter().filter(|_| has_current_rules))
            .skip(state.recorded_messages as usize);
        let messages = Vec::from_iter(messages.cloned());
        state.recorded_messages = state.recorded_messages.saturating_add(messages.len() as u32);
        messages.into_iter().for_each(|message| self.io.append_message(&key, message, self.meter));
        self.io.set_turn_status(&key, TurnStatus::Accepted);
        true
    }

    /// Ends the node: adds its answer to the transcript and sends it to the user, as far as the node allows.
    pub(super) fn deliver(&mut self, answer: Source, writes_history: bool, say: bool) -> Fallible<()> {
        let answer = self.data.take(answer)?;
        let writes_history = self.record_agent_messages(writes_history);
        let key = self.agent_transcript_key();
        let state = std::mem::take(self.agent_state());
        self.data.fiber.frame.node_state = None;
        if self.is_called_as_tool() {
            return self.data.write_key(&Key::new("result"), answer, self.meter);
        }
        if is_blank(&state.answer) {
            return Ok(());
        }
        if writes_history {
            let text = text::to_text(&state.answer, self.meter)?;
            self.io.append_text(&key, Role::Assistant, text, self.meter);
        }
        let is_for_user = answer.is_text() && key.as_bytes() == ROOT_TRANSCRIPT.as_bytes();
        if say && is_for_user && self.may_publish(state.has_explicit_say) {
            self.io.say(answer, self.meter);
        }
        Ok(())
    }
}

fn is_blank(answer: &Value) -> bool {
    answer.is_null() || answer.as_str().is_some_and(|text| text.trim().is_empty())
}

/// A request's messages are the leading prompts, then a part of the transcript, and then the trailing prompts.
impl AgentState {
    fn messages(&self) -> &[Value] {
        self.request().message_values()
    }

    pub(crate) fn history(&self, agent: &Agent) -> &[Value] {
        let messages = self.messages();
        messages.get(agent.history_at as usize..messages.len() - self.trailing_prompts().len()).unwrap_or_default()
    }

    fn trailing_prompts(&self) -> &[Value] {
        let messages = self.messages();
        &messages[messages.len().saturating_sub(self.trailing_prompts as usize)..]
    }
}
