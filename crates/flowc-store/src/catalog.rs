//! Lists and deletes what a store holds.

use std::time::{Duration, SystemTime};

use flowc_vm::{Object, Value};
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row};

use crate::conversation;
use crate::database::{Store, drop_unused_programs};
use crate::error::{Cause, StoreError};
use crate::lock::Lock;

impl Store {
    /// Every run, oldest first, as `{run, status, entry, conversation, started, updated, pending}`.
    ///
    /// The status is `running`, `interrupted` (its process died), `waiting`, `done` or `failed`.
    pub fn runs(&self) -> Result<Vec<Value>, StoreError> {
        let listed = self.read(|database| {
            let query = "SELECT number, id, status, entry, conversation, started_ms, updated_ms, pending
                         FROM runs ORDER BY number";
            database.prepare(query)?.query_and_then([], |row| self.describe(row))?.collect()
        });
        listed.map(Option::unwrap_or_default)
    }

    fn describe(&self, row: &Row<'_>) -> Result<Value, Cause> {
        let text = |name| row.get::<_, Option<String>>(name).map(|text| text.map(Value::from).unwrap_or_default());
        let time =
            |name| row.get(name).map(|ms| Timestamp::from_millisecond(ms).unwrap_or_default().to_string().into());
        let is_interrupted = row.get::<_, String>("status")? == "running" && !self.is_locked(row.get("number")?);
        Ok(Value::from(Object::from([
            ("run", text("id")?),
            ("status", if is_interrupted { "interrupted".into() } else { text("status")? }),
            ("entry", text("entry")?),
            ("conversation", text("conversation")?),
            ("started", time("started_ms")?),
            ("updated", time("updated_ms")?),
            ("pending", Value::from_wrapped_json(&row.get::<_, String>("pending")?)?),
        ])))
    }

    /// The id of a conversation's run that waits, runs or was interrupted.
    pub fn unfinished_run(&self, conversation: &str) -> Result<Option<String>, StoreError> {
        self.read(|database| conversation::unfinished_run(database, conversation)).map(Option::flatten)
    }

    /// Whether a run has been saved since `time`.
    ///
    /// If so, an answer that was given at that time and does not name its question by id may have been meant for an
    /// earlier question. Ask this after [`load`](Self::load), when no other process can change the run.
    pub fn has_changed_since(&self, run: &str, time: SystemTime) -> Result<bool, StoreError> {
        let query = "SELECT number, updated_ms FROM runs WHERE id = ?1";
        let row = self
            .read(|database| Ok(database.query_one(query, [run], |row| <(i64, i64)>::try_from(row)).optional()?))?;
        let Some((number, updated_ms)) = row.flatten() else { return Ok(false) };
        let updated = self
            .latest_commit(number)
            .max(SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(updated_ms.unsigned_abs())));
        // A time in the future was written by a clock that differs from this one, and tells nothing.
        Ok(updated.is_some_and(|updated| time < updated && updated <= SystemTime::now()))
    }

    /// Deletes a run. An unfinished one needs `abandon`, and one that a process is running is never deleted.
    ///
    /// If an abandoned run's model had called tools, its conversation keeps what it would of a run that failed there.
    pub fn delete_run(&self, run: &str, abandon: bool) -> Result<(), StoreError> {
        match self
            .delete("id = ?1", run, abandon, |database| conversation::keep_tool_calls(database, run).map(|()| 0))?
        {
            0 => Err(self.error(Cause::UnknownRun(run.to_owned()))),
            _ => Ok(()),
        }
    }

    /// Deletes a conversation with its runs, of which an unfinished one needs `abandon`.
    pub fn delete_conversation(&self, conversation: &str, abandon: bool) -> Result<(), StoreError> {
        let state =
            |database: &Connection| Ok(database.execute("DELETE FROM conversations WHERE id = ?1", [conversation])?);
        match self.delete("conversation = ?1", conversation, abandon, state)? {
            0 => Err(self.error(Cause::UnknownConversation(conversation.to_owned()))),
            _ => Ok(()),
        }
    }

    /// Deletes every run that is done or has failed, and returns how many. Conversations stay.
    pub fn delete_finished_runs(&self) -> Result<usize, StoreError> {
        if !self.exists() {
            return Ok(0);
        }
        self.write(|database| Ok(database.execute("DELETE FROM runs WHERE outcome IS NOT NULL", [])?))
    }

    /// Deletes the runs that `filter` picks and whatever `delete_more` deletes, and returns the number of rows.
    fn delete(
        &self,
        filter: &'static str,
        id: &str,
        abandon: bool,
        delete_more: impl FnOnce(&Connection) -> Result<usize, Cause>,
    ) -> Result<usize, StoreError> {
        if !self.exists() {
            return Ok(0);
        }
        let (count, lock) = self.write(|database| {
            let query = format!("SELECT number, id FROM runs WHERE {filter} AND outcome IS NULL");
            let lock = match database.query_one(&query, [id], |row| <(i64, String)>::try_from(row)).optional()? {
                Some((number, run)) if abandon => Some(self.try_lock(number, &run)?),
                Some((_, run)) => return Err(Cause::Unfinished(run)),
                None => None,
            };
            let count = delete_more(database)? + database.execute(&format!("DELETE FROM runs WHERE {filter}"), [id])?;
            drop_unused_programs(database).map(|()| (count, lock))
        })?;
        lock.into_iter().for_each(Lock::remove);
        Ok(count)
    }
}
