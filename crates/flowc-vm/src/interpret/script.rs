//! The `script` node: what a script is given, and how its changes are applied.
//!
//! Parallel branches share the session, and a script works on a copy of it, so another branch may change a key while
//! the script runs. Applying the script's writes would then lose that change. The node uses optimistic concurrency
//! control to prevent this: the answer lists the keys that the script read, and if one of them has changed, the answer
//! is discarded and the script runs again. That is safe because a script has no side effects of its own.
//!
//! Scripts that must run again wait in a queue and run one at a time. Otherwise each would make all the others start
//! over.

use super::Interpreter;
use super::data::check_session_value;
use crate::bytecode::SystemValue;
use crate::error::Fallible;
use crate::protocol::{Message, RequestKind, ScriptChanges, ScriptRequest, ScriptState, SessionReads};
use crate::python;
use crate::run::{NodeState, State};
use crate::value::{Probe, Value};

impl Interpreter<'_> {
    /// Adds the current stores to the node's payload, sends it, and suspends the fiber.
    pub(super) fn request_script(&mut self, mut payload: Value, is_rerun: bool) {
        // The stores are shared rather than copied, and the sandbox converts only the parts that the script touches.
        let state = ScriptState {
            run_id: self.io.context.run_id().into(),
            session_id: self.system_value(SystemValue::SessionId),
            parent_session_id: self.system_value(SystemValue::ParentSessionId),
            request_id: self.system_value(SystemValue::RequestId),
            flow_id: self.data.image.entries[self.data.fiber.frame.entry as usize].name.as_str().into(),
            message: self.system_value(SystemValue::Query),
            now: self.io.context.now,
            transcript: self.transcript_without_tools(),
            dictionary: self.data.fiber.dictionary.clone(),
            session: self.data.session_mut().clone(),
        };
        state.write_to(&mut payload);
        self.data.fiber.frame.node_state = Some(Box::new(NodeState::Script { request: payload.clone(), is_rerun }));
        self.send_and_wait(RequestKind::Script, payload);
    }

    /// What the user and the assistant said. Tool calls and their results are only for the model.
    fn transcript_without_tools(&mut self) -> Value {
        let whole = self.io.transcripts.find(&self.own_transcript_key());
        let messages = whole.and_then(Value::as_array).unwrap_or_default();
        self.meter.fuel -= messages.len() as i64;
        let is_text = |message: &Value| !Message::new(message).involves_tools();
        match whole {
            Some(whole) if messages.iter().all(is_text) => whole.clone(),
            _ => messages.iter().filter(|message| is_text(message)).cloned().collect(),
        }
    }

    /// Sends the script request again, for a fiber that has reached the front of the queue.
    pub fn rerun_script(&mut self) {
        let payload = match self.data.fiber.frame.node_state.take().map(|state| *state) {
            Some(NodeState::Script { request, .. }) => request,
            _ => Value::NULL,
        };
        self.request_script(payload, true);
    }

    /// Applies a script's changes and pushes its result, or queues the script to run again after a conflict.
    pub(super) fn finish_script(&mut self, result: &Value, changes: &ScriptChanges) -> Fallible<()> {
        if self.has_session_conflict(changes)?
            && let Some(NodeState::Script { is_rerun, .. }) = self.data.fiber.frame.node_state.as_deref_mut()
        {
            let is_first_conflict = !std::mem::replace(is_rerun, true);
            self.io.script_queue.extend(is_first_conflict.then_some(self.id));
            self.data.fiber.state = State::Queued;
            return Ok(());
        }
        // Dropping the request releases its references to the stores, so that they can be written in place.
        self.data.fiber.frame.node_state = None;
        self.apply_changes(changes)?;
        self.data.fiber.stack.push(result.clone());
        Ok(())
    }

    /// Whether the script changes the session, and has read something there that has changed since it started.
    fn has_session_conflict(&mut self, changes: &ScriptChanges) -> Fallible<bool> {
        let before = match self.data.fiber.frame.node_state.as_deref() {
            Some(NodeState::Script { request, .. }) if !changes.session.is_empty() => {
                ScriptRequest(request).session().clone()
            }
            _ => return Ok(false),
        };
        let now = self.data.session_mut().clone();
        Ok(match &changes.session_reads {
            SessionReads::All => !python::equal(&before, &now, self.meter)?,
            SessionReads::Keys(keys) => keys.iter().any(|key| before.get(key) != now.get(key)),
        })
    }

    /// Applies all of a script's changes, or none.
    fn apply_changes(&mut self, changes: &ScriptChanges) -> Fallible<()> {
        changes.session.writes.entries().try_for_each(|(key, value)| check_session_value(key, value))?;

        let mut allocated = 0;
        let session = &mut self.data.stores.sessions[self.data.fiber.branch.store as usize];
        for (store, changes) in [(&mut self.data.fiber.dictionary, &changes.dictionary), (session, &changes.session)] {
            let store = store.object_mut();
            for key in &changes.deletes {
                self.meter.fuel -= store.len() as i64 / 4;
                store.take(Probe::new(key), &mut allocated);
            }
            changes.writes.entries().for_each(|(key, value)| store.put(key, value.clone(), &mut allocated));
        }
        self.meter.record_allocation(allocated);
        for message in changes.messages.iter().map(|message| message.as_message()) {
            self.append_to_own_transcript(message.role(), message.content().clone());
        }
        Ok(())
    }
}
