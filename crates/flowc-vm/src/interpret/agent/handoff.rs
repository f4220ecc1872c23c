//! Passes the conversation to another entry, for the items `{handoff: ENTRY}` of an agent's `tools`.
//!
//! The model sees a handoff as a tool. Its call gets a result like any other, and the rest of the round still runs, so the
//! transcript stays complete. The `HandOff` instruction, which follows the node's `Agent`, then jumps to the entry as
//! `jumpFlow` does. The conversation remembers the entry for its next run; see `run/handoff.rs`.

use super::Interpreter;
use super::entry_tools::checked_arguments;
use crate::error::{Fallible, fault};
use crate::protocol::ToolCall;
use crate::run::ROOT_TRANSCRIPT;
use crate::{Object, Value};

/// Agents that hand off to each other could go on for ever, since each one has its own `maxToolRounds`.
const MAX_HANDOFFS_IN_A_ROW: u8 = 10;

impl Interpreter<'_> {
    /// Notes the handoff that the round's current call asks for. The first of a round is the one that happens.
    pub(super) fn choose_handoff(&mut self, entry: u32, call: ToolCall<'_>) -> Fallible<()> {
        if self.data.fiber.frame.handoffs >= MAX_HANDOFFS_IN_A_ROW {
            return Err(fault!(
                Model,
                "the conversation has been handed on {MAX_HANDOFFS_IN_A_ROW} times in a row, so answer the user yourself"
            ));
        }
        checked_arguments(self.data.image, entry, call.args, self.meter)?;
        let (position, state) = (self.current_call(), self.agent_state());
        let result = if state.handoff.is_null() {
            state.handoff = ToolCall { id: None, echo: None, ..call }.to_value();
            format!("The conversation has been handed to {}, which answers the user from now on.", call.name)
        } else {
            format!("Ignored: the conversation has already been handed to {}.", ToolCall::read(&state.handoff).name)
        };
        self.set_own_result(position, result);
        Ok(())
    }

    /// Executes `Op::HandOff`.
    pub(crate) fn hand_off(&mut self) -> Fallible<()> {
        let chosen = self.data.fiber.frame.agent_state_mut().map(|state| std::mem::take(&mut state.handoff));
        let Some(chosen) = chosen.filter(|chosen| !chosen.is_null()) else { return Ok(()) };
        let ToolCall { name, args, .. } = ToolCall::read(&chosen);
        let entry = self.program.0.find_entry(name).ok_or_else(|| fault!(Name, "there is no entry named {name:?}"))?;
        let arguments = checked_arguments(self.data.image, entry, args, self.meter)?;
        // An agent in a branch, in another agent's tool call or with its own transcript does not hold the user's conversation.
        let (branch, key) = (self.data.fiber.branch, self.agent_transcript_key());
        if branch.parent.is_none() && branch.open_tool_calls == 0 && key.as_bytes() == ROOT_TRANSCRIPT.as_bytes() {
            let names = &self.data.image.unit_of(entry).locals;
            let slots = self.data.image.entries[entry as usize].parameters.iter();
            let named = slots.map(|slot| names[slot.0 as usize].as_str()).zip(arguments.iter().cloned());
            self.io.set_handoff(name, Value::from(Object::from_iter(named)));
        }
        self.data.fiber.stack.extend(arguments);
        let handoffs = self.data.fiber.frame.handoffs.saturating_add(1);
        self.tail_call(entry)?;
        self.data.fiber.frame.handoffs = handoffs;
        Ok(())
    }
}
