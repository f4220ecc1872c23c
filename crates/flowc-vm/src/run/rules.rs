//! Lets a run take its answers exactly as the first release did.
//!
//! A Temporal worker takes over a run by replaying its history, and fails if the flow then takes another path than the
//! recorded one. An answer that the first release refused, such as `Yes.` for a boolean, must therefore be refused again
//! in a history that it recorded. Only rules that can change the path are switched, and snapshots need none of this.

use super::Run;
use crate::Value;
use crate::bytecode::{DataType, Variable};
use crate::error::Fallible;
use crate::limits::Meter;
use crate::variable::parse_scalar;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Rules {
    Current,
    FirstRelease,
}

impl Run {
    /// Makes the run take its answers as the first release did. A snapshot does not keep this setting.
    #[doc(hidden)]
    pub fn use_first_release_rules(&mut self) {
        self.0.exchange.rules = Rules::FirstRelease;
    }
}

impl Variable {
    /// The few spellings of a person's reply that the first release understood.
    pub(crate) fn read_as_first_release(&self, reply: &Value, meter: &mut Meter) -> Fallible<Value> {
        let Some(text) = reply.as_str().map(str::trim) else { return Ok(reply.clone()) };
        meter.reserve(2 * text.len())?;
        let folded = text.to_lowercase();
        meter.charge(4 * self.choices.len())?;
        let spells = |choice: Option<&str>| choice.is_some_and(|choice| choice.to_lowercase() == folded);
        let choices = || self.choices.iter();
        let chosen = choices()
            .find(|(value, _)| value.as_str() == Some(text))
            .or_else(|| choices().find(|(value, _)| spells(value.as_str())))
            .or_else(|| choices().find(|(_, label)| spells(label.as_deref())))
            .or_else(|| {
                let spelled = parse_scalar(&folded)?;
                choices().find(|(value, _)| *value == spelled)
            });
        Ok(match (chosen, self.data_type, folded.as_str()) {
            (Some((value, _)), _, _) => value.clone(),
            // Saying nothing is giving no value.
            (_, _, "") => Value::NULL,
            (_, Some(DataType::Boolean), "yes" | "true") => true.into(),
            (_, Some(DataType::Boolean), "no" | "false") => false.into(),
            _ => text.into(),
        })
    }
}
