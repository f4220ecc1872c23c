//! Runs the tools that a model asks for.
//!
//! A tool is an entry, and runs as an ordinary call on the agent's fiber, so it may wait, fork and be saved like any
//! other. When that call returns or fails into the agent's frame, the next one begins, and after the last the model is
//! asked again.
//!
//! The calls of one answer are a *round*. A round enters the transcript as soon as it is over, whatever happens to the
//! agent afterwards, so the model knows in a later turn what it has already done. If the round is cut short, each call
//! that is left gets a result that says so.

use foldhash::HashSet;

use super::Interpreter;
use crate::bytecode::{Agent, Op};
use crate::error::{Fallible, Fault, Site, fault};
use crate::free_text::{Author, parse_if_json};
use crate::json::preview;
use crate::run::{Event, FailedToolCall, Rules};
use crate::{Object, Value, text, transcript};

const INTERRUPTED: &str = "Cancelled: the call was stopped before it finished, and may or may not have taken effect.";
const NOT_STARTED: &str = "Cancelled: the call was never started.";
const LONGEST_REPORTED_RESULT: usize = 1024;

impl<'a> Interpreter<'a> {
    /// If control has just come back from a model's tool call, counts that call as over and gives its agent.
    #[inline]
    pub(super) fn end_tool_call(&mut self) -> Option<&'a Agent> {
        let fiber = &mut *self.data.fiber;
        let agent = fiber.frame.agent(self.data.image)?;
        fiber.branch.open_tool_calls = fiber.branch.open_tool_calls.saturating_sub(1);
        Some(agent)
    }

    pub(super) fn begin_round(&mut self, agent: &Agent, content: &Value, calls: &[Value]) -> Fallible<()> {
        let content = text::to_text(content, self.meter)?;
        let dialog = self.dialog();
        if dialog.rounds >= agent.max_tool_rounds {
            return Err(fault!(Model, "the model still asks for tools after {} rounds (maxToolRounds)", dialog.rounds));
        }
        dialog.rounds += 1;
        dialog.correction.clear();
        let mut calls = calls.to_vec();
        self.assign_ids(&mut calls)?;
        for call in &mut calls {
            let arguments = call.get("args").unwrap_or(&Value::NULL);
            let decoded = match arguments.as_str().filter(|_| self.exchange.rules == Rules::Current) {
                Some(text) => parse_if_json(text, self.meter)?.filter(|decoded| decoded.as_object().is_some()),
                None => arguments.is_null().then(|| Object::new().into()),
            };
            if let Some(decoded) = decoded {
                self.meter.check_nesting(&decoded, 2)?;
                call.object_mut().insert("args", decoded);
            }
        }
        let turn = [("role", "assistant".into()), ("content", content), ("toolCalls", calls.clone().into())];
        let dialog = self.dialog();
        dialog.tool_turns.push(Value::record(turn));
        calls.reverse();
        dialog.calls = calls;
        self.next_tool_call(agent)
    }

    /// Gives a new id to each call whose own is missing, blank or already in the conversation.
    fn assign_ids(&mut self, calls: &mut [Value]) -> Fallible<()> {
        let key = self.dialog_transcript();
        let Some(dialog) = self.data.fiber.frame.dialog.as_deref() else { return Ok(()) };
        let transcript = self.exchange.transcript(&key);
        self.meter.charge(transcript.len() + dialog.tool_turns.len() + calls.len())?;
        let earlier = transcript.iter().chain(&dialog.tool_turns).filter_map(|turn| turn.get("toolCallId")?.as_str());
        let mut used: HashSet<String> = earlier.map(str::to_owned).collect();
        for (position, call) in (1..).zip(calls) {
            let own = call.get("id").and_then(Value::as_str).filter(|id| !id.trim().is_empty());
            if own.is_some_and(|id| used.insert(id.to_owned())) {
                continue;
            }
            let plain = format!("call_{}_{position}", dialog.rounds);
            let numbered = (used.len()..).map(|number| format!("{plain}_{number}"));
            let id = [plain.clone()].into_iter().chain(numbered).find(|id| used.insert(id.clone()));
            call.object_mut().insert("id", id.unwrap_or_default().into());
        }
        Ok(())
    }

    /// Calls the next tool of the round, or asks the model again when there is none.
    fn next_tool_call(&mut self, agent: &Agent) -> Fallible<()> {
        let image = self.data.image;
        while let Some(call) = self.dialog().calls.last().cloned() {
            let name = call.get("name").and_then(Value::as_str).unwrap_or_default();
            let tool = agent.tools.iter().find(|tool| image.entries[tool.0 as usize].name == name);
            if let Err(limit) = self.meter.charge(1 + agent.tools.len()) {
                self.cancel_round(agent, NOT_STARTED);
                return Err(limit);
            }
            let mut refusal = match (tool, call.get("args").and_then(Value::as_object)) {
                (Some(tool), Some(arguments)) => {
                    return self.call_tool(tool.0, arguments).inspect_err(|_| self.cancel_round(agent, NOT_STARTED));
                }
                (Some(_), None) => fault!(Validation, "the arguments must be a JSON object"),
                (None, _) => fault!(Name, "there is no tool named {name:?}"),
            };
            let frame = &self.data.fiber.frame;
            refusal.0.trace.push(Site { entry: frame.entry, address: frame.next - 1, path: None });
            self.record_tool_error(&refusal, "");
        }
        self.remember_round(agent);
        self.ask_model(agent)
    }

    fn remember_round(&mut self, agent: &Agent) {
        self.remember_dialog(agent.writes_history && self.exchange.rules == Rules::Current);
    }

    /// Adds a line to `report` for each call that the current frame's private agent has made.
    ///
    /// Such calls are in no transcript. If that agent fails, the model that called it must still learn of them, or it
    /// would have them made again.
    pub(super) fn report_private_calls(&mut self, report: &mut String) {
        let is_reported = self.data.fiber.branch.open_tool_calls > 0 && self.exchange.rules == Rules::Current;
        let dialog = self.data.fiber.frame.dialog.as_deref().filter(|dialog| is_reported && dialog.remembered == 0);
        let turns = dialog.map_or(&[][..], |dialog| &dialog.tool_turns);
        let calls = turns.iter().flat_map(|turn| turn.get("toolCalls").and_then(Value::as_array).unwrap_or_default());
        let before = report.len();
        for (call, result) in calls.zip(turns.iter().filter(|turn| transcript::has_role(turn, "tool"))) {
            let [name, arguments] = ["name", "args"].map(|part| preview(call.get(part).unwrap_or(&Value::NULL)));
            let result = transcript::content(result);
            let result = &result[..result.floor_char_boundary(LONGEST_REPORTED_RESULT)];
            *report += &format!("\nBefore that, the tool {name} was called with {arguments}, and gave: {result}");
        }
        self.meter.record_allocation(report.len() - before);
    }

    fn call_tool(&mut self, entry: u32, arguments: &Object) -> Fallible<()> {
        let image = self.data.image;
        let (names, tool) = (&image.unit_of(entry).locals, &image.entries[entry as usize]);
        // An entry begins by checking those of its parameters that declare anything, in their order.
        let opening = image.code[tool.start.0 as usize..]
            .iter()
            .skip_while(|op| matches!(op, Op::Visit {}))
            .take(tool.parameters.len());
        let mut checks = opening
            .map_while(|op| if let Op::Parameter { variable, slot } = op { Some((variable, slot.0)) } else { None })
            .filter(|_| self.exchange.rules == Rules::Current)
            .peekable();
        for slot in &tool.parameters {
            let given = arguments.find(names[slot.0 as usize].probe()).unwrap_or(&Value::NULL);
            self.data.fiber.stack.push(match checks.next_if(|(_, checked)| *checked == slot.0) {
                Some((variable, _)) => variable.coerce_free_text(given, Author::Model, self.meter)?,
                None => given.clone(),
            });
        }
        self.call(entry)?;
        self.data.fiber.branch.open_tool_calls += 1;
        Ok(())
    }

    pub(super) fn answer_tool_call(&mut self, agent: &Agent, value: &Value) -> Fallible<()> {
        let content = if value.is_null() { Ok("null".into()) } else { text::to_text(value, self.meter) };
        let content = content.inspect_err(|_| self.cancel_round(agent, INTERRUPTED))?;
        self.record_tool_answer(content);
        self.next_tool_call(agent)
    }

    pub(super) fn fail_tool_call(&mut self, agent: &Agent, error: &Fault, private_calls: &str) -> Fallible<()> {
        self.record_tool_error(error, private_calls);
        self.next_tool_call(agent)
    }

    /// Tells the model of the error, and the host too, since the model may never mention it.
    fn record_tool_error(&mut self, error: &Fault, private_calls: &str) {
        let tool = self.dialog().calls.last().and_then(|call| call.get("name")).cloned().unwrap_or_default();
        let failed = FailedToolCall::new(self.program, self.data.fiber, tool, error);
        self.meter.record_allocation(size_of::<Event>() + error.0.message.len() + 32 * error.0.trace.len());
        self.exchange.events.push(Event::ToolError(failed));
        self.record_tool_answer(format!("{}: {}{private_calls}", error.0.kind, error.0.message).into());
    }

    fn record_tool_answer(&mut self, content: Value) {
        self.meter.record_allocation(256 + content.text_bytes().map_or(0, <[u8]>::len));
        let dialog = self.dialog();
        let call = dialog.calls.pop().unwrap_or_default();
        let part = |name| call.get(name).cloned().unwrap_or_default();
        let turn = [("role", "tool".into()), ("toolCallId", part("id")), ("name", part("name")), ("content", content)];
        dialog.tool_turns.push(Value::record(turn));
    }

    /// Ends the round early. Its next call gets the result `first`, and the others were never started.
    fn cancel_round(&mut self, agent: &Agent, first: &str) {
        let mut result = first;
        while !self.dialog().calls.is_empty() {
            self.record_tool_answer(std::mem::replace(&mut result, NOT_STARTED).into());
        }
        self.remember_round(agent);
    }

    /// Ends the round of a tool call that was stopped halfway.
    pub(super) fn cancel_tool_call(&mut self, agent: &Agent, private_calls: &str) {
        self.cancel_round(agent, &[INTERRUPTED, private_calls].concat());
    }

    /// Leaves every call of a fiber that will not go on, and cancels the tool calls among them.
    #[cold]
    pub fn abandon_calls(&mut self) {
        let mut private_calls = String::new();
        loop {
            self.report_private_calls(&mut private_calls);
            if !self.data.fiber.leave_frame() {
                return;
            }
            if let Some(agent) = self.end_tool_call() {
                self.cancel_tool_call(agent, &std::mem::take(&mut private_calls));
            }
        }
    }
}
