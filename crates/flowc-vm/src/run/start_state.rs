//! Reads back what a run was started with, so that a host can start the same run again from its first snapshot.

use super::conversation::{HANDOFF, SUMMARIES};
use super::{ROOT_TRANSCRIPT, Run};
use crate::limits::Meter;
use crate::{Limits, Object, Value};

impl Run {
    /// What a run that has not been advanced yet was [started](crate::Start) with, apart from its ids and limits:
    /// `{input, vars, message, attachments, conversation, nowMs, utcOffsetMinutes}`. A part that is empty is left out.
    pub fn start_state(&self) -> Object {
        let context = &self.0.io.context;
        let parts = [
            ("input", self.inspect().dictionary().clone().into()),
            ("vars", self.given_variables().into()),
            ("message", context.message.clone()),
            ("attachments", context.files.clone()),
            ("conversation", self.inherited_conversation().into()),
            ("nowMs", context.now.unix_ms.into()),
            ("utcOffsetMinutes", i64::from(context.now.offset_minutes).into()),
        ];
        parts.into_iter().filter(|(_, part)| !is_empty(part)).collect()
    }

    /// The root flow's `sys.sessionId`.
    pub fn session_id(&self) -> Value {
        self.0.io.context.session_id(0)
    }

    /// The value of `sys.requestId`.
    pub fn request_id(&self) -> Value {
        self.0.io.context.request_id()
    }

    /// The custom variables that do not have their defaults.
    fn given_variables(&self) -> Object {
        let mut given = Object::new();
        let values = self.0.stores.variables.as_array().unwrap_or_default();
        for (declared, value) in self.0.program.0.image.variables.iter().zip(values) {
            let default = declared.variable.conform(&Value::NULL, &mut Meter::new(Limits::default(), 0));
            let name = declared.variable.name.as_str();
            // Two files may declare one name with different types. Text converts to the others, but not the reverse.
            if !value.is_null() && default.ok().as_ref() != Some(value) && !given.get(name).is_some_and(Value::is_text)
            {
                given.insert(name, value.clone());
            }
        }
        given
    }

    /// The state of the conversation, without the message that this run has added to it.
    fn inherited_conversation(&self) -> Object {
        let mut others = self.0.io.transcripts.as_object().cloned().unwrap_or_default();
        let root = others.remove(ROOT_TRANSCRIPT).unwrap_or_default();
        let messages = root.as_array().unwrap_or_default();
        let inherited = messages.len().saturating_sub(usize::from(!self.0.io.context.message.is_null()));
        let parts = [
            ("agent", self.inspect().agent_variables().clone().into()),
            ("conv", self.inspect().conversation_variables().clone().into()),
            ("transcript", messages[..inherited].to_vec().into()),
            ("transcripts", others.into()),
            (SUMMARIES, Value::clone(&self.0.io.summaries)),
            (HANDOFF, Value::clone(&self.0.io.handoff)),
        ];
        parts.into_iter().filter(|(_, part)| !is_empty(part)).collect()
    }
}

fn is_empty(value: &Value) -> bool {
    value.is_null() || value.as_object().is_some_and(Object::is_empty) || value.as_array().is_some_and(<[_]>::is_empty)
}
