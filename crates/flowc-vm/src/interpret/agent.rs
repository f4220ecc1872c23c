//! The `agent` node: builds the messages, runs the tools that the model asks for, and delivers its answer.
//!
//! A tool runs as an ordinary call on the same fiber, so it may wait, fork and be saved like any other. The frame of
//! the agent keeps a [`Dialog`], and when a call returns or fails into that frame, the dialog goes on. A retry keeps
//! the dialog's tool turns, so that a failed request never makes a tool run twice.

use super::Interpreter;
use super::reply::json_object_in;
use crate::bytecode::{Agent, Fact, Op, Role, Source};
use crate::error::{Fallible, fault};
use crate::json::preview;
use crate::run::{Answer, Dialog, ROOT_TRANSCRIPT, RequestKind};
use crate::value::{Key, Value};
use crate::{Object, text};

impl<'a> Interpreter<'a> {
    pub(super) fn begin_dialog(&mut self, agent: &Agent) -> Fallible<()> {
        let inputs: Vec<Value> = self.data.pop_many(agent.inputs()).collect();
        let mut inputs = inputs.iter();
        let session_id =
            self.id_from(agent.own_ids.0.then(|| inputs.next()).flatten(), "sessionId", Fact::SessionId)?;
        let request_id =
            self.id_from(agent.own_ids.1.then(|| inputs.next()).flatten(), "requestId", Fact::RequestId)?;
        let key = self.exchange.context.transcript_key(&session_id);

        let transcript = if agent.reads_history { self.exchange.transcript(&key) } else { &[] };
        let mut messages = Vec::with_capacity(agent.roles.len() + transcript.len());
        for (role, content) in agent.roles.iter().zip(inputs) {
            messages
                .push(Value::record([("role", role.name().into()), ("content", text::printed(content, self.meter)?)]));
        }
        let history_at = agent.history_at as usize;
        messages.splice(history_at..history_at, transcript.iter().cloned());
        self.meter.allocated(size_of_val(&messages[..]) + 128 * agent.roles.len());

        let is_for_user = agent.say && !agent.wants_json && key.as_bytes() == ROOT_TRANSCRIPT.as_bytes();
        let own = [
            ("sessionId", session_id),
            ("requestId", request_id),
            ("messages", messages.into()),
            ("say", (is_for_user && !self.is_called_as_tool()).into()),
        ];
        let settings = agent.settings.iter().map(|(name, value)| (name, value.clone()));
        let dialog = self.dialog();
        dialog.request = Object::from_iter(settings.chain(own)).into();
        dialog.prompts = agent.roles.len() as u32 - agent.history_at;
        self.ask_model()
    }

    fn id_from(&mut self, given: Option<&Value>, field: &str, own: Fact) -> Fallible<Value> {
        let Some(given) = given else { return Ok(self.fact(own)) };
        let id = text::printed(given, self.meter)?;
        if id.as_str().is_none_or(|id| id.trim().is_empty()) {
            return Err(fault!(Value, "{field} resolved to empty; leave the field out to use the run's own"));
        }
        Ok(id)
    }

    fn dialog(&mut self) -> &mut Dialog {
        self.data.fiber.frame.dialog.get_or_insert_default()
    }

    fn is_called_as_tool(&self) -> bool {
        self.data.fiber.dictionary.get("__callContext").and_then(Value::as_str) == Some("tool")
    }

    /// The agent that the frame is on, when control has just come back to it from a call.
    #[inline]
    pub(super) fn agent_under_way(&self) -> Option<&'a Agent> {
        let frame = &self.data.fiber.frame;
        frame.dialog.as_ref()?;
        if let Op::Agent { agent } = &self.data.image.code[frame.next as usize - 1] { Some(agent) } else { None }
    }

    fn ask_model(&mut self) -> Fallible<()> {
        let limit = self.meter.limits.model_calls;
        if self.exchange.counts.model_calls >= limit {
            return Err(fault!(Limit, "the run passed its limit of {limit} model calls"));
        }
        self.exchange.counts.model_calls += 1;
        let dialog = self.dialog();
        let mut payload = dialog.request.clone();
        if !dialog.tool_turns.is_empty() {
            let messages = [messages_of(&payload), &dialog.tool_turns].concat();
            payload.object_mut().insert("messages", messages.into());
        }
        self.check_payload(&payload)?;
        self.wait_for(RequestKind::Model, payload);
        Ok(())
    }

    pub(super) fn take_model_answer(&mut self, agent: &Agent, answer: &Answer) -> Fallible<()> {
        let given = answer.part("result");
        if let Some(calls) = answer.part("toolCalls").as_array().filter(|calls| !calls.is_empty()) {
            return self.begin_round(agent, given, calls);
        }
        let result = match given.as_str() {
            Some(text) if agent.wants_json => json_object_in(text, self.meter)?,
            _ => Some(given.clone()).filter(|given| !agent.wants_json || given.as_object().is_some()),
        };
        let result =
            result.ok_or_else(|| fault!(Model, "the answer is not a JSON object: {}", preview(given)).transient())?;
        self.dialog().answer = given.clone();
        self.data.fiber.stack.push(result);
        Ok(())
    }

    fn begin_round(&mut self, agent: &Agent, content: &Value, calls: &[Value]) -> Fallible<()> {
        let content = text::printed(content, self.meter)?;
        let dialog = self.dialog();
        if dialog.rounds >= agent.max_tool_rounds {
            return Err(fault!(Model, "the model still asks for tools after {} rounds (maxToolRounds)", dialog.rounds));
        }
        dialog.rounds += 1;
        let mut calls = calls.to_vec();
        for (position, call) in calls.iter_mut().enumerate() {
            if call.get("id").is_none_or(Value::is_null) {
                call.object_mut().insert("id", format!("call_{}_{}", dialog.rounds, position + 1).into());
            }
            if call.get("args").is_none_or(Value::is_null) {
                call.object_mut().insert("args", Object::new().into());
            }
        }
        let turn = [("role", "assistant".into()), ("content", content), ("toolCalls", calls.clone().into())];
        dialog.tool_turns.push(Value::record(turn));
        calls.reverse();
        dialog.calls = calls;
        self.next_tool_call(agent)
    }

    /// Calls the next tool of the round, or asks the model again when there is none.
    fn next_tool_call(&mut self, agent: &Agent) -> Fallible<()> {
        let image = self.data.image;
        while let Some(call) = self.dialog().calls.last().cloned() {
            self.meter.work(1 + agent.tools.len())?;
            let name = call.get("name").and_then(Value::as_str).unwrap_or_default();
            let tool = agent.tools.iter().find(|tool| image.entries[tool.0 as usize].name == name);
            let refusal = match (tool, call.get("args").and_then(Value::as_object)) {
                (Some(tool), Some(arguments)) => {
                    let names = &image.unit_of(tool.0).locals;
                    for slot in &image.entries[tool.0 as usize].parameters {
                        let argument = arguments.find(names[slot.0 as usize].probe());
                        self.data.fiber.stack.push(argument.cloned().unwrap_or_default());
                    }
                    return self.call(tool.0);
                }
                (Some(_), None) => "ValidationError: the arguments must be a JSON object".to_owned(),
                (None, _) => format!("NameError: there is no tool named {name:?}"),
            };
            self.record_tool_answer(refusal.into());
        }
        self.ask_model()
    }

    pub(super) fn answer_tool_call(&mut self, agent: &Agent, value: &Value) -> Fallible<()> {
        let content = if value.is_null() { "null".into() } else { text::printed(value, self.meter)? };
        self.record_tool_answer(content);
        self.next_tool_call(agent)
    }

    fn record_tool_answer(&mut self, content: Value) {
        self.meter.allocated(256 + content.text_bytes().map_or(0, <[u8]>::len));
        let dialog = self.dialog();
        let call = dialog.calls.pop().unwrap_or_default();
        let part = |name| call.get(name).cloned().unwrap_or_default();
        let turn = [("role", "tool".into()), ("toolCallId", part("id")), ("name", part("name")), ("content", content)];
        dialog.tool_turns.push(Value::record(turn));
    }

    pub(super) fn deliver(&mut self, answer: Source, remember: bool, say: bool) -> Fallible<()> {
        let answer = self.data.take(answer)?;
        let dialog = self.data.fiber.frame.dialog.take().unwrap_or_default();
        if self.is_called_as_tool() {
            return self.data.write_key(&Key::new("result"), answer, self.meter);
        }
        let key = self.exchange.context.transcript_key(dialog.request.get("sessionId").unwrap_or(&Value::NULL));
        if remember {
            let messages = messages_of(&dialog.request);
            for turn in &messages[messages.len().saturating_sub(dialog.prompts as usize)..] {
                self.exchange.remember_turn(&key, turn.clone(), self.meter);
            }
            let content = text::printed(&dialog.answer, self.meter)?;
            self.exchange.remember(&key, "assistant", content, self.meter);
        }
        if say && answer.is_text() && key.as_bytes() == ROOT_TRANSCRIPT.as_bytes() {
            self.exchange.say(answer, self.meter);
        }
        Ok(())
    }
}

fn messages_of(request: &Value) -> &[Value] {
    request.get("messages").and_then(Value::as_array).unwrap_or_default()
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
