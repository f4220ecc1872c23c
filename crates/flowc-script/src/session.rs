//! Tracks what a script reads from the session and writes to it.
//!
//! Parallel branches share the session, and a script works on a copy of it. So the answer lists the keys that the
//! script read, and the VM runs the script again if one of them has changed in the meantime. The answer also holds
//! every key that the script set or deleted, even if that left the copy as it was: another branch may have changed the
//! key since, and the script's write must still take effect.
//!
//! `system/session.js` is a script's only way to the session, and it records each access here.

use std::collections::HashSet;

use flowc_vm::Value;
use flowc_vm::protocol::SessionReads;
use rquickjs::{Ctx, Object, Result};

use super::from_js::Edits;

/// The record that `system/session.js` keeps. Its objects have no prototype, so any text can be a key.
pub(super) struct SessionAccess<'js> {
    /// `{read, written, readAll}`.
    pub record: Object<'js>,
}

impl<'js> SessionAccess<'js> {
    pub(super) fn new(ctx: &Ctx<'js>) -> Result<Self> {
        let record = Object::new_proto(ctx.clone(), None)?;
        record.set("read", Object::new_proto(ctx.clone(), None)?)?;
        record.set("written", Object::new_proto(ctx.clone(), None)?)?;
        record.set("readAll", false)?;
        Ok(SessionAccess { record })
    }

    /// The part of the session that the script has read.
    pub(super) fn reads(&self) -> Result<SessionReads> {
        if self.record.get("readAll")? {
            return Ok(SessionReads::All);
        }
        Ok(SessionReads::Keys(self.entries("read")?.into_iter().map(|(key, _)| key).collect()))
    }

    /// Adds the writes and deletions that made no difference to `original`, the session as the script was given it.
    pub(super) fn add_repeated_writes(&self, edits: &mut Edits, original: &Value) -> Result<()> {
        let listed: HashSet<&String> = edits.writes.iter().map(|(key, _)| key).chain(&edits.deletes).collect();
        let mut repeated = self.entries("written")?;
        repeated.retain(|(key, _)| !listed.contains(key));
        for (key, is_set) in repeated {
            match original.get(&key).filter(|_| is_set) {
                Some(value) => edits.writes.push((key, value.clone())),
                None => edits.deletes.push(key),
            }
        }
        Ok(())
    }

    /// The entries of `read` or `written`. A key that is not Unicode text is left out, since no session can hold it.
    fn entries(&self, name: &str) -> Result<Vec<(String, bool)>> {
        let mut entries = Vec::new();
        for entry in self.record.get::<_, Object<'js>>(name)?.props::<rquickjs::String<'js>, bool>() {
            let (key, flag) = entry?;
            match key.to_string() {
                Ok(key) => entries.push((key, flag)),
                Err(rquickjs::Error::Utf8(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(entries)
    }
}
