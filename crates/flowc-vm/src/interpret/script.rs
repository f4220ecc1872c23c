//! The `script` node: what a script is given, and how its writes are applied.
//!
//! A script works on a copy of the session, which parallel branches share, so another branch may change a key while the
//! script runs. Applying its writes would then lose that change. So the answer lists the keys that the script read, and
//! if one has changed, the answer is dropped and the script runs again: optimistic concurrency control. A script has no
//! effects of its own, so this is safe. Scripts that must run again do so one at a time, or each would make all the
//! others start over.

use super::Interpreter;
use super::data::check_session_value;
use crate::bytecode::SystemValue;
use crate::error::Fallible;
use crate::protocol::{Answer, RequestKind};
use crate::run::State;
use crate::value::{Probe, Value};
use crate::{python, transcript};

impl Interpreter<'_> {
    /// Sends `{module, props}`, with the stores as they are now, and leaves the fiber waiting.
    pub(super) fn request_script(&mut self, mut payload: Value) {
        let flow = self.data.image.entries[self.data.fiber.frame.entry as usize].name.as_str().into();
        let ids = Value::record([
            ("runId", self.exchange.context.run_id().into()),
            ("sessionId", self.system_value(SystemValue::SessionId)),
            ("parentSessionId", self.system_value(SystemValue::ParentSessionId)),
            ("requestId", self.system_value(SystemValue::RequestId)),
            ("flowId", flow),
            ("message", self.system_value(SystemValue::Query)),
        ]);
        let now = self.exchange.context.now;
        let now = [("unixMs", now.unix_ms.into()), ("utcOffsetMinutes", i64::from(now.offset_minutes).into())];
        let transcript = self.spoken_transcript();
        // The stores are shared, not copied, and the script converts only what it touches.
        let fields = payload.object_mut();
        fields.insert("dictionary", self.data.fiber.dictionary.clone());
        fields.insert("session", self.data.session_mut().clone());
        fields.insert("transcript", transcript);
        fields.insert("flowContext", ids);
        fields.insert("now", Value::record(now));
        self.dialog().request = payload.clone();
        self.wait_for(RequestKind::Script, payload);
    }

    /// What the user and the assistant said. Tool calls and their results are for the model alone.
    fn spoken_transcript(&mut self) -> Value {
        let whole = self.exchange.transcripts.find(&self.own_transcript());
        let messages = whole.and_then(Value::as_array).unwrap_or_default();
        self.meter.fuel -= messages.len() as i64;
        match whole {
            Some(whole) if !messages.iter().any(transcript::is_tool_message) => whole.clone(),
            _ => messages.iter().filter(|message| !transcript::is_tool_message(message)).cloned().collect(),
        }
    }

    /// Runs the script of a fiber whose turn in the queue has come.
    pub fn rerun_script(&mut self) {
        let payload = std::mem::take(&mut self.dialog().request);
        self.request_script(payload);
    }

    pub(super) fn take_script_answer(&mut self, answer: &Answer) -> Fallible<()> {
        if self.would_lose_update(answer)? {
            let is_first_conflict = !std::mem::replace(&mut self.dialog().is_rerun, true);
            self.exchange.script_queue.extend(is_first_conflict.then_some(self.id));
            self.data.fiber.state = State::Queued;
            return Ok(());
        }
        // This lets go of the stores, so that they are written in place.
        self.data.fiber.frame.dialog = None;
        self.apply_writes(answer)?;
        self.data.fiber.stack.push(answer.part("result").clone());
        Ok(())
    }

    /// Whether the script writes to the session, and has read something there that has changed since.
    fn would_lose_update(&mut self, answer: &Answer) -> Fallible<bool> {
        let writes = answer.part("sessionWrites").as_object().is_some_and(|writes| !writes.is_empty())
            || answer.part("sessionDeletes").as_array().is_some_and(|deletes| !deletes.is_empty());
        let Some(then) = self.dialog().request.get("session").filter(|_| writes).cloned() else { return Ok(false) };
        let (now, reads) = (self.data.session_mut().clone(), answer.part("sessionReads"));
        if reads.as_bool() == Some(true) {
            return Ok(!python::equal(&then, &now, self.meter)?);
        }
        let mut keys = reads.as_array().unwrap_or_default().iter().filter_map(Value::as_str);
        Ok(keys.any(|key| then.get(key) != now.get(key)))
    }

    /// Applies all of a script's changes, or none.
    fn apply_writes(&mut self, answer: &Answer) -> Fallible<()> {
        let entries = |name| answer.part(name).as_object().into_iter().flat_map(|object| object.entries());
        let items = |name| answer.part(name).as_array().unwrap_or_default().iter();
        entries("sessionWrites").try_for_each(|(key, value)| check_session_value(key, value))?;

        let mut allocated = 0;
        let session = &mut self.data.stores.sessions[self.data.fiber.branch.store as usize];
        let stores =
            [(&mut self.data.fiber.dictionary, "deletes", "writes"), (session, "sessionDeletes", "sessionWrites")];
        for (store, deletes, writes) in stores {
            let store = store.object_mut();
            for key in items(deletes).filter_map(Probe::of) {
                self.meter.fuel -= store.len() as i64 / 4;
                store.take(key, &mut allocated);
            }
            entries(writes).for_each(|(key, value)| store.put(key, value.clone(), &mut allocated));
        }
        self.meter.record_allocation(allocated);
        for turn in items("turns") {
            let part = |name| turn.get(name).cloned().unwrap_or_default();
            self.remember(part("role").as_str().unwrap_or_default(), part("content"));
        }
        Ok(())
    }
}
