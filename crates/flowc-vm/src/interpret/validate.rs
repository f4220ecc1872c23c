//! The instructions that validate data as it enters a flow: an entry's parameters, its declared input, and the
//! variables that a node extracts from a result.
//!
//! `variable.rs` holds the rules of validation. This file decides which values to validate and where to store them.
//! Values from a person or a model are first coerced by `free_text.rs`.

use smallvec::SmallVec;

use super::Interpreter;
use crate::bytecode::{Extraction, Slot, Source, Variable};
use crate::error::Fallible;
use crate::free_text::{Author, parse_if_json};
use crate::run::NodeState;
use crate::run::Rules;
use crate::{Value, json_path};

impl Interpreter<'_> {
    /// Executes `Op::Parameter`.
    pub(super) fn check_parameter(&mut self, variable: &Variable, slot: Slot) -> Fallible<()> {
        // The slot is unset if control reached this `start` node along an edge, instead of by a call.
        if self.data.local(slot).is_unset() {
            *self.data.local_mut(slot) = Value::NULL;
        }
        if let Some(adjusted) = variable.conform_if_needed(self.data.local(slot), self.meter)? {
            *self.data.local_mut(slot) = adjusted;
        }
        Ok(())
    }

    /// Executes `Op::Input`.
    pub(super) fn check_input(&mut self, variables: &[Variable]) -> Fallible<()> {
        self.meter.charge(variables.len() / 2)?;
        for variable in variables {
            let given = self.data.fiber.dictionary.find(&variable.name).unwrap_or(&Value::NULL);
            if let Some(adjusted) = variable.conform_if_needed(given, self.meter)? {
                self.data.write_key(&variable.name, adjusted, self.meter)?;
            }
        }
        Ok(())
    }

    /// Executes `Op::Extract`. All values are validated before any is stored, so a failure sets no variable.
    pub(super) fn extract(&mut self, from: Source, is_reply: bool, extractions: &[Extraction]) -> Fallible<()> {
        let result = self.data.take(from)?;
        self.meter.charge(extractions.len())?;
        let frame = &self.data.fiber.frame;
        let is_from_model = frame.agent_state().is_some_and(|state| !state.answer.is_null());
        let may_repeat = !matches!(frame.node_state.as_deref(), Some(NodeState::NonIdempotentHttp));
        // A client that can send only text, such as the command line, sends the reply to a form as JSON text.
        let form = match result.as_str().filter(|_| is_reply && self.io.rules == Rules::Current) {
            Some(text) => parse_if_json(text, self.meter)?.filter(|form| form.as_object().is_some()),
            None => None,
        };
        let mut values = SmallVec::<[Value; 4]>::new();
        for Extraction { variable, query, .. } in extractions {
            let mut found = json_path::evaluate(query, &result, self.meter)?;
            if let Some(form) = form.as_ref().filter(|_| found != result) {
                found = json_path::evaluate(query, form, self.meter)?;
            }
            let read = match self.io.rules {
                Rules::Current if is_reply => variable.coerce_free_text(&found, Author::Person, self.meter)?,
                Rules::Current if is_from_model => variable.coerce_free_text(&found, Author::Model, self.meter)?,
                Rules::FirstRelease if is_reply => variable.coerce_by_first_release_rules(&found, self.meter)?,
                _ => found,
            };
            values.push(variable.conform(&read, self.meter).map_err(|mut fault| {
                if !is_reply && read.is_null() && result.is_text() {
                    fault.0.message += "; the result is text, which `json.loads(result)` can read if it holds JSON";
                }
                fault.0.transient = may_repeat;
                fault
            })?);
        }
        for (extraction, value) in extractions.iter().zip(values) {
            *self.data.local_mut(extraction.slot) = value;
        }
        Ok(())
    }
}
