//! Deletes runs and conversations.
//!
//! A run goes together with its journal, and with any program, file and revision of its conversation that only it needed.
//! SQLite overwrites what is deleted and shrinks the file. The write-ahead log is emptied too.

use std::collections::BTreeSet;
use std::time::Duration;

use flowc_runtime::journal::Replay;
use flowc_vm::Outcome;
use jiff::Timestamp;
use rusqlite::Connection;

use crate::database::Store;
use crate::error::{Cause, StoreError};
use crate::journal::{self, Extent};
use crate::lock::Lock;
use crate::row::Row;
use crate::{conversation, files};

/// Many runs are deleted in transactions of about this many records, so that other processes get their turn to write.
const RECORDS_PER_TRANSACTION: usize = 20_000;

impl Store {
    /// Deletes a run. An unfinished one needs `abandon`, and one that a process is running is never deleted.
    ///
    /// If an abandoned run's model had called tools, its conversation keeps what it would of a run that failed there.
    pub fn delete_run(&self, run: &str, abandon: bool) -> Result<(), StoreError> {
        let row = self.read_run(run, |_, row| Ok(row))?;
        // The lock is held to the end, so the run does not change after it has been replayed.
        let lock = self.lock_for_deletion(&row, abandon).map_err(|cause| self.error(cause))?;
        let abandoned = row.membership.as_ref().filter(|_| lock.is_some()).and_then(|_| self.outcome_if_stopped(&row));
        self.delete_or(Cause::UnknownRun(run.to_owned()), |database| {
            let Some(row) = Row::find(database, run)? else { return Ok(None) };
            if lock.is_none() && !row.status.is_finished() {
                return Err(Cause::RunTaken(row.id));
            }
            if let Some((member, outcome)) =
                row.membership.as_ref().zip(abandoned.filter(|_| !row.status.is_finished()))
            {
                conversation::keep_tool_calls(database, &member.id, &outcome)?;
            }
            delete_runs(database, vec![row], usize::MAX).map(Some)
        })
    }

    /// The outcome of an unfinished run if it ends here. It is `None` for a run that cannot be read, which can still be deleted.
    fn outcome_if_stopped(&self, row: &Row) -> Option<Outcome> {
        let records = self.read(|database| journal::read(database, row.number, Extent::FromLatestSnapshot)).ok()??;
        let mut run = Replay::restore(&records).ok()?.into_run();
        // The run may have answers that it has not applied yet. Nobody sends the requests that it makes by going on.
        run.advance_by(1_000_000);
        Some(run.stop("the run was abandoned"))
    }

    /// Deletes a conversation with its runs, of which an unfinished one needs `abandon`.
    pub fn delete_conversation(&self, conversation: &str, abandon: bool) -> Result<(), StoreError> {
        self.delete_or(Cause::UnknownConversation(conversation.to_owned()), |database| {
            let rows = Row::select(database, "conversation = ?1", [conversation])?;
            rows.iter().try_for_each(|row| self.lock_for_deletion(row, abandon).map(drop))?;
            let revisions = database.execute("DELETE FROM revisions WHERE conversation = ?1", [conversation])?;
            files::release_unused(database, conversation)?;
            let deleted = delete_runs(database, rows, usize::MAX)?;
            Ok((revisions + deleted.len() > 0).then_some(deleted))
        })
    }

    /// Deletes every run that is done or has failed and has not changed for `age`, and returns how many. Conversations stay.
    pub fn delete_finished_runs(&self, age: Duration) -> Result<usize, StoreError> {
        if !self.exists() {
            return Ok(0);
        }
        let age_ms = i64::try_from(age.as_millis()).unwrap_or(i64::MAX);
        // Without an age, a run counts even if a clock that was set wrongly has dated it in the future.
        let newest_ms = if age.is_zero() { i64::MAX } else { Timestamp::now().as_millisecond().saturating_sub(age_ms) };
        let mut count = 0;
        loop {
            let deleted = self.write(|database| {
                let condition = "number IN (
                    SELECT number FROM runs WHERE status IN ('done', 'failed') AND updated_ms <= ?1 LIMIT 1000)";
                delete_runs(database, Row::select(database, condition, [newest_ms])?, RECORDS_PER_TRANSACTION)
            })?;
            if deleted.is_empty() {
                return self.empty_log().map(|()| count);
            }
            count += deleted.len();
            deleted.into_iter().for_each(|number| self.remove_lock(number));
        }
    }

    /// `delete` returns the numbers of the runs that it has deleted, or `None` if it found nothing.
    fn delete_or(
        &self,
        not_found: Cause,
        delete: impl FnOnce(&Connection) -> Result<Option<Vec<i64>>, Cause>,
    ) -> Result<(), StoreError> {
        let deleted = if self.exists() { self.write(delete)? } else { None };
        deleted.ok_or_else(|| self.error(not_found))?.into_iter().for_each(|number| self.remove_lock(number));
        self.empty_log()
    }

    /// Takes the lock of an unfinished run. A process that takes it after the deletion finds the journal gone, and cannot commit.
    fn lock_for_deletion(&self, row: &Row, abandon: bool) -> Result<Option<Lock>, Cause> {
        match (row.status.is_finished(), abandon) {
            (true, _) => Ok(None),
            (false, true) => self.try_lock(row.number, &row.id).map(Some),
            (false, false) => Err(Cause::Unfinished(row.id.clone())),
        }
    }
}

/// Deletes runs until none is left or `max_records` of their records are gone, and returns their numbers.
fn delete_runs(database: &Connection, rows: Vec<Row>, max_records: usize) -> Result<Vec<i64>, Cause> {
    let (mut numbers, mut conversations, mut records) = (Vec::new(), BTreeSet::new(), 0);
    for row in rows {
        if records >= max_records {
            break;
        }
        records += journal::delete(database, row.number)?;
        database.prepare_cached("DELETE FROM runs WHERE number = ?1")?.execute([row.number])?;
        numbers.push(row.number);
        conversations.extend(row.membership.map(|member| member.id));
    }
    for id in &conversations {
        conversation::merge_unused_revisions(database, id)?;
        files::release_unused(database, id)?;
    }
    files::delete_unused(database)?;
    journal::delete_unused_programs(database)?;
    Ok(numbers)
}
