//! The `agent` node: builds the messages, asks the model, and delivers its answer.
//!
//! The frame of the agent keeps a [`Dialog`]. While the model asks for tools, `tool_calls.rs` runs them and comes back
//! here to ask again. A retry keeps the dialog's tool turns, so a failed request never makes a tool run twice.
//!
//! An agent that runs inside another agent's tool call is *private*: its answer goes to the calling model alone, unless
//! the flow itself wrote `say: true` or `history: true`.

use super::Interpreter;
use super::reply::{NOT_AN_OBJECT, only_object, whole_or_fenced_object};
use crate::bytecode::{Agent, Role, Source, SystemValue};
use crate::error::{Fallible, Fault, fault};
use crate::json::preview;
use crate::protocol::{Answer, RequestKind};
use crate::run::{Dialog, ROOT_TRANSCRIPT, Rules};
use crate::thinking::without_thinking;
use crate::value::{Key, Value};
use crate::{Object, text, transcript};

/// No model stops at fewer tokens than this unless `maxTokens` says so, or its context is full.
const LOWEST_OUTPUT_CAP: i64 = 1024;

impl Interpreter<'_> {
    pub(super) fn begin_dialog(&mut self, agent: &Agent) -> Fallible<()> {
        let inputs: Vec<Value> = self.data.pop_many(agent.inputs()).collect();
        let mut inputs = inputs.iter();
        let session_id =
            self.id_from(agent.own_ids.0.then(|| inputs.next()).flatten(), "sessionId", SystemValue::SessionId)?;
        let request_id =
            self.id_from(agent.own_ids.1.then(|| inputs.next()).flatten(), "requestId", SystemValue::RequestId)?;
        let key = self.exchange.context.transcript_key(&session_id);

        let mut messages = Vec::with_capacity(agent.roles.len());
        for (role, content) in agent.roles.iter().zip(inputs) {
            messages.push(transcript::message(role.name(), text::to_text(content, self.meter)?));
        }
        let history = match self.data.fiber.frame.dialog.as_deref() {
            // By now the transcript may hold this dialog's own turns, which a retry must not send twice.
            Some(dialog) if !dialog.request.is_null() => dialog.history(agent),
            _ if agent.reads_history => self.exchange.transcript(&key),
            _ => &[],
        };
        let history_at = agent.history_at as usize;
        messages.splice(history_at..history_at, history.iter().cloned());
        self.meter.record_allocation(size_of_val(&messages[..]) + 128 * agent.roles.len());

        let is_for_user = agent.say && !agent.wants_json && key.as_bytes() == ROOT_TRANSCRIPT.as_bytes();
        let own = [
            ("sessionId", session_id),
            ("requestId", request_id),
            ("messages", messages.into()),
            ("say", (is_for_user && self.may_share(|dialog| dialog.always_says)).into()),
        ];
        let settings = agent.settings.iter().map(|(name, value)| (name, value.clone()));
        let dialog = self.dialog();
        dialog.request = Object::from_iter(settings.chain(own)).into();
        dialog.prompts = agent.roles.len() as u32 - agent.history_at;
        self.ask_model(agent)
    }

    fn id_from(&mut self, given: Option<&Value>, field: &str, own: SystemValue) -> Fallible<Value> {
        let Some(given) = given else { return Ok(self.system_value(own)) };
        let id = text::to_text(given, self.meter)?;
        if id.as_str().is_none_or(|id| id.trim().is_empty()) {
            return Err(fault!(Value, "{field} resolved to empty; leave the field out to use the run's own"));
        }
        Ok(id)
    }

    pub(super) fn dialog(&mut self) -> &mut Dialog {
        self.data.fiber.frame.dialog.get_or_insert_default()
    }

    /// Whether the flow is a clone, or has marked itself as one. Its answers then go to `dictionary.result`.
    fn is_called_as_tool(&self) -> bool {
        self.data.fiber.dictionary.get("__callContext").and_then(Value::as_str) == Some("tool")
    }

    /// Whether the agent may reach the user or the transcript. A private one may only if `is_explicit`.
    fn may_share(&mut self, is_explicit: fn(&Dialog) -> bool) -> bool {
        !self.is_called_as_tool() && (self.data.fiber.branch.open_tool_calls == 0 || is_explicit(self.dialog()))
    }

    /// The key of the transcript that the dialog reads and extends.
    pub(super) fn dialog_transcript(&mut self) -> Key {
        let session_id = self.dialog().request.get("sessionId").cloned().unwrap_or_default();
        self.exchange.context.transcript_key(&session_id)
    }

    pub(super) fn ask_model(&mut self, agent: &Agent) -> Fallible<()> {
        let limit = self.meter.limits.model_calls;
        if self.exchange.counts.model_calls >= limit {
            return Err(fault!(Limit, "the run exceeded its limit of {limit} model calls"));
        }
        self.exchange.counts.model_calls += 1;
        self.send_dialog(agent)
    }

    fn send_dialog(&mut self, agent: &Agent) -> Fallible<()> {
        loop {
            let dialog = self.dialog();
            let mut payload = dialog.request.clone();
            if !(dialog.tool_turns.is_empty() && dialog.correction.is_empty()) {
                let messages = [dialog.messages(), &dialog.tool_turns, &dialog.correction].concat();
                payload.object_mut().insert("messages", messages.into());
            }
            match self.check_payload(&payload) {
                Ok(()) => break self.wait_for(RequestKind::Model, payload),
                Err(_) if self.meter.steps_left() > 0 && self.leave_out_old_turns(agent)? => {}
                Err(too_large) => {
                    self.reject_if_too_large();
                    return Err(too_large);
                }
            }
        }
        Ok(())
    }

    /// Handles a model's error. If the context was full, it asks again with less, which counts as the same call.
    pub(super) fn take_model_error(&mut self, agent: &Agent, answer: &Answer, mut error: Fault) -> Fallible<()> {
        let written = answer.part("usage").get("outputTokens").and_then(Value::as_i64);
        let has_filled_context = match (written, agent.settings.get("maxTokens").and_then(Value::as_i64)) {
            (Some(written), Some(most)) => written < LOWEST_OUTPUT_CAP.min(most / 2),
            (Some(written), None) => written < LOWEST_OUTPUT_CAP,
            (None, most) => most.is_none(),
        };
        match error.0.details.get("reason").and_then(Value::as_str) {
            _ if self.exchange.rules == Rules::FirstRelease => {}
            Some("context") if self.leave_out_old_turns(agent)? => return self.send_dialog(agent),
            Some("cutOff") if has_filled_context && self.leave_out_old_turns(agent)? => return self.send_dialog(agent),
            Some("context") => {
                self.reject_if_too_large();
                error.0.transient = false;
            }
            Some("refused") => self.reject_users_message(|_, _| true),
            _ => {}
        }
        Err(error)
    }

    /// After a request that nothing more can be left out of, rejects the latest turn if that is what made it too large.
    fn reject_if_too_large(&mut self) {
        if self.dialog().remembered > 0 {
            // The model took the request until the results of this dialog's own tools were added.
            let key = self.dialog_transcript();
            return self.exchange.judge_latest_turn(&key, false);
        }
        // Beside much longer prompts, the message is not the cause.
        self.reject_users_message(|message, request| 4 * message >= request);
    }

    /// Rejects the user's latest message if the request held it, no model has accepted it, and it `is_cause`, which gets
    /// the lengths of the message and of the whole request.
    fn reject_users_message(&mut self, is_cause: fn(usize, usize) -> bool) {
        let key = self.dialog_transcript();
        let Some(dialog) = self.data.fiber.frame.dialog.as_deref() else { return };
        let history = self.exchange.transcript(&key);
        let latest =
            history.get(transcript::last_turn_start(history)).filter(|latest| transcript::has_role(latest, "user"));
        let Some(message) = latest.map(transcript::content) else { return };
        let texts = || dialog.messages().iter().chain(&dialog.tool_turns).map(transcript::content);
        let is_rejected = self.exchange.is_latest_turn_accepted(&key).is_none()
            && dialog.tool_turns.is_empty()
            && is_cause(message.len(), texts().map(str::len).sum())
            && texts().any(|text| text.contains(message));
        if is_rejected {
            self.exchange.judge_latest_turn(&key, false);
        }
    }

    /// Takes the older half of the earlier turns out of the request. False if there is none.
    fn leave_out_old_turns(&mut self, agent: &Agent) -> Fallible<bool> {
        let has_message = !self.exchange.context.message.is_null();
        let dialog = self.dialog();
        let history = dialog.history(agent);
        let mut starts = transcript::turn_starts(history);
        // The latest turn is the one to answer, unless it is over and the node's own prompts begin another.
        let begins_turn = dialog.later_prompts().iter().any(|prompt| transcript::has_role(prompt, "user"));
        let is_unanswered = history.last().is_some_and(|last| transcript::has_role(last, "user"));
        if begins_turn && !has_message && !is_unanswered {
            starts.push(history.len());
        }
        let earlier_turns = starts.len().saturating_sub(1);
        if earlier_turns == 0 {
            return Ok(false);
        }
        let (mut messages, history_at) = (dialog.messages().to_vec(), agent.history_at as usize);
        messages.drain(history_at..history_at + starts[earlier_turns.div_ceil(2)]);
        let size = size_of_val(&messages[..]);
        dialog.request.object_mut().insert("messages", messages.into());
        self.meter.reserve(size).map(|()| true)
    }

    pub(super) fn take_model_answer(&mut self, agent: &Agent, answer: &Answer) -> Fallible<()> {
        let is_current = self.exchange.rules == Rules::Current;
        if agent.reads_history {
            let key = self.dialog_transcript();
            self.exchange.judge_latest_turn(&key, true);
        }
        let mut given = answer.part("result").clone();
        if let Some(text) = given.as_str().filter(|_| is_current) {
            self.meter.reserve(2 * text.len())?;
            given = without_thinking(text).into();
        }
        if let Some(calls) = answer.part("toolCalls").as_array().filter(|calls| !calls.is_empty()) {
            return self.begin_round(agent, &given, calls);
        }
        if is_current && is_blank(&given) {
            // After a tool has done the work, a model may have nothing to add.
            if agent.wants_json || self.dialog().tool_turns.is_empty() {
                let mut blank = fault!(Model, "the model's answer is blank, or holds nothing but thinking").transient();
                blank.0.details.insert("reason", "blank".into());
                return Err(blank);
            }
            given = "".into();
        }
        self.dialog().answer = given.clone();
        let result = match given.as_str().filter(|_| agent.wants_json) {
            Some(text) if is_current => {
                only_object(text, agent.settings.get("schema").unwrap_or(&Value::NULL), self.meter)?
            }
            Some(text) => whole_or_fenced_object(text, self.meter)?.ok_or(NOT_AN_OBJECT),
            None if agent.wants_json && given.as_object().is_none() => Err(NOT_AN_OBJECT),
            None => Ok(given.clone()),
        };
        let result = result.map_err(|cause| fault!(Model, "the answer {cause}: {}", preview(&given)).transient())?;
        self.data.fiber.stack.push(result);
        Ok(())
    }

    /// Before a retry: if the error is about the model's answer, the next request shows that answer and the error.
    pub(super) fn prepare_correction(&mut self, error: &Fault) {
        let Some(dialog) = self.data.fiber.frame.dialog.as_deref_mut() else { return };
        let answer = std::mem::take(&mut dialog.answer);
        if let Some(answer) = Some(answer).filter(|answer| !answer.is_null() && self.exchange.rules == Rules::Current)
            && let Ok(answer) = text::to_text(&answer, self.meter)
        {
            let request =
                format!("That answer cannot be used: {}. Answer again with one JSON object.", error.0.message);
            dialog.correction =
                vec![transcript::message("assistant", answer), transcript::message("user", request.into())];
        }
    }

    /// Adds the prompts that follow the transcript, and the finished rounds of tool calls, unless they are there already.
    /// Tells whether this agent extends the transcript at all.
    pub(super) fn remember_dialog(&mut self, writes_history: bool) -> bool {
        // The sizes of a history's requests decide what Temporal does, so a replay must keep the transcript that it had.
        let is_current = self.exchange.rules == Rules::Current;
        let is_explicit: fn(&Dialog) -> bool = if is_current { |dialog| dialog.always_remembers } else { |_| true };
        if !(writes_history && self.may_share(is_explicit)) {
            return false;
        }
        let (key, dialog) = (self.dialog_transcript(), self.dialog());
        let turns = dialog
            .later_prompts()
            .iter()
            .chain(dialog.tool_turns.iter().filter(|_| is_current))
            .skip(dialog.remembered as usize);
        let turns = Vec::from_iter(turns.cloned());
        dialog.remembered = dialog.remembered.saturating_add(turns.len() as u32);
        turns.into_iter().for_each(|turn| self.exchange.remember_turn(&key, turn, self.meter));
        self.exchange.judge_latest_turn(&key, true);
        true
    }

    pub(super) fn deliver(&mut self, answer: Source, remember: bool, say: bool) -> Fallible<()> {
        let answer = self.data.take(answer)?;
        let (remember, say) = (self.remember_dialog(remember), say && self.may_share(|dialog| dialog.always_says));
        let key = self.dialog_transcript();
        let dialog = self.data.fiber.frame.dialog.take().unwrap_or_default();
        if self.is_called_as_tool() {
            return self.data.write_key(&Key::new("result"), answer, self.meter);
        }
        if is_blank(&dialog.answer) {
            return Ok(());
        }
        if remember {
            let content = text::to_text(&dialog.answer, self.meter)?;
            self.exchange.remember(&key, "assistant", content, self.meter);
        }
        if say && answer.is_text() && key.as_bytes() == ROOT_TRANSCRIPT.as_bytes() {
            self.exchange.say(answer, self.meter);
        }
        Ok(())
    }
}

fn is_blank(answer: &Value) -> bool {
    answer.is_null() || answer.as_str().is_some_and(|text| text.trim().is_empty())
}

impl Dialog {
    /// The messages of the request: the prompts, with the transcript among them.
    pub(super) fn messages(&self) -> &[Value] {
        self.request.get("messages").and_then(Value::as_array).unwrap_or_default()
    }

    /// The part of the transcript that the request holds.
    fn history(&self, agent: &Agent) -> &[Value] {
        let messages = self.messages();
        messages.get(agent.history_at as usize..messages.len() - self.later_prompts().len()).unwrap_or_default()
    }

    /// The prompts that follow the transcript.
    fn later_prompts(&self) -> &[Value] {
        let messages = self.messages();
        &messages[messages.len().saturating_sub(self.prompts as usize)..]
    }
}

impl Role {
    fn name(self) -> &'static str {
        match self {
            Role::System => "system",
            Role::User => "user",
            Role::Assistant => "assistant",
        }
    }
}
