//! A run's settings by their names in JSON, which the bindings and test cases share. It is not part of the API.

use crate::{Limits, Start, Value};

impl Start {
    /// Sets one option. The error is what should follow the option's name, as in "must be text".
    #[doc(hidden)]
    pub fn option(self, name: &str, value: &Value) -> Result<Start, String> {
        let misfit = |wanted| format!("must be {wanted}, not {}", value.description());
        let text = || value.as_str().ok_or_else(|| misfit("text"));
        let object = || value.as_object().ok_or_else(|| misfit("an object"));
        Ok(match name {
            "input" => self.dictionary(object()?.clone()),
            "vars" => object()?.iter().fold(self, |start, (name, value)| start.variable(name, value.clone())),
            "message" => self.message(text()?),
            "conversation" => self.conversation(value.clone()),
            "runId" => self.run_id(text()?),
            "sessionId" => self.session_id(text()?),
            "requestId" => self.request_id(text()?),
            "trace" => self.trace(value.as_bool().ok_or_else(|| misfit("true or false"))?),
            "limits" => self.limits(Limits::default().changed_by(value)?),
            _ => return Err("is no option".to_owned()),
        })
    }
}

impl Limits {
    #[doc(hidden)]
    pub const NAMES: [&str; 6] = ["steps", "depth", "memory", "branches", "output", "modelCalls"];

    /// Sets those that an object names. The error is as that of [`Start::option`].
    #[doc(hidden)]
    pub fn changed_by(self, changes: &Value) -> Result<Limits, String> {
        let changes = changes.as_object().ok_or_else(|| format!("must be an object, not {}", changes.description()))?;
        changes.iter().try_fold(self, |limits, (name, amount)| {
            let amount = amount.as_i64().and_then(|amount| u64::try_from(amount).ok());
            let amount = amount.ok_or_else(|| format!("needs a whole number from 0 up for `{name}`"))?;
            let unknown = || format!("has no `{name}`; the limits are {}", Limits::NAMES.join(", "));
            limits.named(name, amount).ok_or_else(unknown)
        })
    }

    /// Sets the limit with one of the [`NAMES`](Self::NAMES).
    #[doc(hidden)]
    pub fn named(self, name: &str, amount: u64) -> Option<Limits> {
        let small = u32::try_from(amount).unwrap_or(u32::MAX);
        Some(match name {
            "steps" => self.steps(amount),
            "depth" => self.depth(small),
            "memory" => self.memory(amount),
            "branches" => self.branches(small),
            "output" => self.output(amount),
            "modelCalls" => self.model_calls(small),
            _ => return None,
        })
    }
}
