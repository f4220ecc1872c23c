//! Starts a conversation's next run at the entry to which an agent has handed the conversation.
//!
//! The conversation's state keeps the latest handoff as `{entry, args}`. A host asks [`Program::handoff_entry`] for that
//! entry if its user has named none. A run that starts there gets the same arguments as the handoff gave.
//!
//! A run that starts at any other entry discards the handoff. If that entry is itself one that agents hand off to, the
//! conversation stays with it instead. Among agents that hand off to each other, only the first message then needs to
//! name an entry.

use super::conversation::HANDOFF;
use super::{RunIo, RunState};
use crate::interpret::checked_arguments;
use crate::limits::{Limits, Meter};
use crate::protocol::key::ARGS;
use crate::{Object, Program, Value};

const ENTRY: &str = "entry";

impl Program {
    /// Whether any agent can hand a conversation off.
    #[inline]
    pub fn has_handoffs(&self) -> bool {
        !self.0.handoff_targets.is_empty()
    }

    /// The entry to which this [conversation](crate::Outcome::conversation) was last handed, if the program's agents
    /// still hand off to it and it still takes the handoff's arguments. Start the next run there, unless the user names an entry.
    pub fn handoff_entry(&self, conversation: &Value) -> Option<&str> {
        let (handoff, image) = (conversation.get(HANDOFF)?, &self.0.image);
        let entry =
            self.0.find_entry(handoff.get(ENTRY)?.as_str()?).filter(|it| self.0.handoff_targets.contains(it))?;
        let args = handoff.get(ARGS).unwrap_or(&Value::NULL);
        checked_arguments(image, entry, args, &mut Meter::new(Limits::default(), 0)).ok()?;
        Some(&image.entries[entry as usize].name)
    }
}

impl RunIo {
    pub fn set_handoff(&mut self, entry: &str, args: Value) {
        *self.handoff = Value::record([(ENTRY, entry.into()), (ARGS, args)]);
    }
}

impl RunState {
    /// Applies the conversation's latest handoff to a run that has not begun.
    pub(super) fn resume_handoff(&mut self, handoff: Option<&Value>) {
        let (program, root) = (&self.program.0, &mut self.fibers[0]);
        if !program.handoff_targets.contains(&root.frame.entry) {
            return;
        }
        let entry = &program.image.entries[root.frame.entry as usize];
        let handoff = handoff.filter(|handoff| handoff.get(ENTRY).and_then(Value::as_str) == Some(&entry.name));
        let args = handoff.and_then(|handoff| handoff.get(ARGS)).cloned().unwrap_or_else(|| Object::new().into());
        let names = &program.image.unit_of(root.frame.entry).locals;
        for slot in entry.parameters.iter().map(|slot| slot.0 as usize) {
            root.stack[slot] = args.find(&names[slot]).cloned().unwrap_or_default();
        }
        self.io.set_handoff(&entry.name, args);
    }
}
