//! Checks parameters, input and extracted values against their variables.

use smallvec::SmallVec;

use super::Interpreter;
use crate::bytecode::{Extraction, Slot, Source, Variable};
use crate::error::Fallible;
use crate::{Value, json_path};

impl Interpreter<'_> {
    pub(super) fn check_parameter(&mut self, variable: &Variable, slot: Slot) -> Fallible<()> {
        // An edge from another entry reaches a start node with no arguments.
        if self.data.local(slot).is_unset() {
            *self.data.local_mut(slot) = Value::NULL;
        }
        if let Some(adjusted) = variable.adjustment(self.data.local(slot), self.meter)? {
            *self.data.local_mut(slot) = adjusted;
        }
        Ok(())
    }

    pub(super) fn check_input(&mut self, variables: &[Variable]) -> Fallible<()> {
        self.meter.work(variables.len() / 2)?;
        for variable in variables {
            let given = self.data.fiber.dictionary.find(&variable.name).unwrap_or(&Value::NULL);
            if let Some(adjusted) = variable.adjustment(given, self.meter)? {
                self.data.write_key(&variable.name, adjusted, self.meter)?;
            }
        }
        Ok(())
    }

    pub(super) fn extract(&mut self, from: Source, is_reply: bool, extractions: &[Extraction]) -> Fallible<()> {
        let result = self.data.take(from)?;
        self.meter.work(extractions.len())?;
        let mut values = SmallVec::<[Value; 4]>::new();
        for Extraction { variable, query, .. } in extractions {
            let found = &json_path::evaluate(query, &result, self.meter)?;
            let value =
                if is_reply { variable.conform_reply(found, self.meter) } else { variable.conform(found, self.meter) };
            values.push(value.map_err(|mut fault| {
                if !is_reply && found.is_null() && result.is_text() {
                    fault.0.message += "; the result is text, which `json.loads(result)` can read if it holds JSON";
                }
                fault.transient()
            })?);
        }
        for (extraction, value) in extractions.iter().zip(values) {
            *self.data.local_mut(extraction.slot) = value;
        }
        Ok(())
    }
}
