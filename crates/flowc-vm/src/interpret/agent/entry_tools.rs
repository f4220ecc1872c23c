//! Runs an entry of the program as a model's tool.
//!
//! The entry runs as an ordinary call on the agent's fiber, so it may wait, fork and be saved in a snapshot like any
//! other call. Such calls share the dictionary, so they run in turn. When one returns to the agent's frame, or fails into
//! it, the round goes on.

use super::Interpreter;
use crate::Value;
use crate::bytecode::{Agent, Image, Op, Variable};
use crate::error::{Fallible, Fault};
use crate::free_text::Author;
use crate::json::preview;
use crate::limits::Meter;
use crate::protocol::Message;
use crate::run::Rules;

const LONGEST_REPORTED_RESULT: usize = 1024;

/// The value that a call gives to each parameter of an entry, with the parameter's declaration if it has one.
fn parameters<'a>(
    image: &'a Image,
    entry: u32,
    args: &'a Value,
) -> impl Iterator<Item = (&'a Value, Option<&'a Variable>)> {
    let (names, tool) = (&image.unit_of(entry).locals, &image.entries[entry as usize]);
    // The entry's code begins with one `Parameter` instruction for each parameter that has a declaration, in order.
    let opening = image.code[tool.start.0 as usize..]
        .iter()
        .skip_while(|op| matches!(op, Op::Visit {}))
        .take(tool.parameters.len());
    let mut checks = opening
        .map_while(|op| if let Op::Parameter { variable, slot } = op { Some((&**variable, slot.0)) } else { None })
        .peekable();
    tool.parameters.iter().map(move |slot| {
        let given = args.find(&names[slot.0 as usize]).unwrap_or(&Value::NULL);
        (given, checks.next_if(|(_, checked)| *checked == slot.0).map(|(variable, _)| variable))
    })
}

/// Converts and validates the arguments as a call of the entry would, without calling it.
pub(crate) fn checked_arguments(image: &Image, entry: u32, args: &Value, meter: &mut Meter) -> Fallible<Vec<Value>> {
    let check = |(given, declaration): (&Value, Option<&Variable>)| match declaration {
        Some(variable) => variable.conform(&variable.coerce_free_text(given, Author::Model, meter)?, meter),
        None => Ok(given.clone()),
    };
    parameters(image, entry, args).map(check).collect()
}

impl<'a> Interpreter<'a> {
    /// Calls a tool's entry. Each argument is first converted to its parameter's type, as `"3"` is to `3`.
    pub(super) fn call_entry(&mut self, entry: u32, args: &Value) -> Fallible<()> {
        let convert = |(given, declaration): (&Value, Option<&Variable>)| match declaration {
            Some(variable) if self.io.rules == Rules::Current => {
                variable.coerce_free_text(given, Author::Model, self.meter)
            }
            _ => Ok(given.clone()),
        };
        let arguments: Vec<Value> = parameters(self.data.image, entry, args).map(convert).collect::<Fallible<_>>()?;
        self.data.fiber.stack.extend(arguments);
        self.call(entry)?;
        self.data.fiber.branch.open_tool_calls += 1;
        Ok(())
    }

    /// If control has just come back from a model's tool call, counts that call as finished and returns its agent.
    #[inline]
    pub(crate) fn end_tool_call(&mut self) -> Option<&'a Agent> {
        let fiber = &mut *self.data.fiber;
        let agent = fiber.frame.agent(self.data.image)?;
        fiber.branch.open_tool_calls = fiber.branch.open_tool_calls.saturating_sub(1);
        Some(agent)
    }

    /// Adds a line to `report` for each call that the current frame's nested agent has made.
    ///
    /// Such calls are in no transcript. If that agent fails, the model that called it must still learn of them, or it
    /// would repeat them.
    pub(crate) fn report_nested_calls(&mut self, report: &mut String) {
        let is_reported = self.data.fiber.branch.open_tool_calls > 0 && self.io.rules == Rules::Current;
        let state = self.data.fiber.frame.agent_state().filter(|state| is_reported && state.recorded_messages == 0);
        let messages = state.map_or(&[][..], |state| &state.tool_messages).iter().map(Message::new);
        let before = report.len();
        for (call, result) in
            messages.clone().flat_map(Message::tool_calls).zip(messages.filter_map(Message::tool_result))
        {
            let (name, arguments) = (preview(&call.name.into()), preview(call.args));
            let result = &result.content[..result.content.floor_char_boundary(LONGEST_REPORTED_RESULT)];
            *report += &format!("\nBefore that, the tool {name} was called with {arguments}, and gave: {result}");
        }
        self.meter.record_allocation(report.len() - before);
    }

    /// Records what an entry returned, and continues the round.
    pub(crate) fn answer_tool_call(&mut self, agent: &Agent, value: &Value) -> Fallible<()> {
        let position = self.current_call();
        self.finish_call(position, value).inspect_err(|_| self.cancel_tool_call(agent, ""))?;
        self.next_tool_call(agent)
    }

    /// Records the error that an entry raised, and continues the round.
    pub(crate) fn fail_tool_call(&mut self, agent: &Agent, error: &Fault, nested_calls: &str) -> Fallible<()> {
        let position = self.current_call();
        self.report_error(position, error, nested_calls);
        self.next_tool_call(agent).inspect_err(|_| self.cancel_own_round())
    }

    /// Unwinds every frame of a fiber that has been cancelled, and cancels the tool calls among them.
    #[cold]
    pub fn abandon_calls(&mut self) {
        self.cancel_own_round();
        let mut nested_calls = String::new();
        while self.data.fiber.branch.open_tool_calls > 0 {
            self.report_nested_calls(&mut nested_calls);
            if !self.data.fiber.leave_frame() {
                return;
            }
            if let Some(agent) = self.end_tool_call() {
                self.cancel_tool_call(agent, &std::mem::take(&mut nested_calls));
            }
        }
    }
}
