//! Reads a stored run: to go on with it, for which this process takes its lock, or only to look at its history.

use flowc_runtime::journal::{Record, Replay, ReplayError, RestoredRun};
use flowc_vm::Value;
use rusqlite::Connection;

use crate::checkpointer::RunCheckpointer;
use crate::conversation;
use crate::database::Store;
use crate::error::{Cause, StoreError};
use crate::files::FileReader;
use crate::journal::{self, Extent};
use crate::lock::Lock;
use crate::row::{Row, Status};

/// A run as a store has it.
pub enum StoredRun {
    /// It is over. This is the object that `flowc run` printed.
    Finished(Value),
    /// It can go on.
    Open(Box<OpenRun>),
}

/// A stored run that this process may continue.
pub struct OpenRun {
    /// Its latest state. For a run that has failed, this is its state before the failure.
    pub restored: RestoredRun,
    /// Whether it has failed.
    pub has_failed: bool,
    /// Saves its further progress, and holds its lock until dropped.
    pub checkpointer: RunCheckpointer,
}

/// Everything that a store has about one run.
pub struct History {
    /// The run's element of [`Store::runs`].
    pub summary: Value,
    /// The entry that the run began at.
    pub entry: String,
    /// The object that `flowc run` printed, if the run has finished.
    pub outcome: Option<Value>,
    /// The run's journal. It is empty if the run finished under the first release, which kept none.
    pub records: Vec<Record>,
}

/// What one transaction reads of a run. It is replayed afterwards, so that other threads can use the connection.
enum Found {
    Finished(Status, Value),
    /// The records from the latest snapshot on, and the length of the whole journal.
    Open(Vec<Record>, u32, Row),
}

impl Store {
    /// Loads a run by its id. This fails if another process is driving it.
    pub fn load(&self, run: &str) -> Result<StoredRun, StoreError> {
        self.open(run, false)
    }

    /// As [`load`](Self::load), but a run that has failed is opened too, so that it can be retried.
    pub fn load_for_retry(&self, run: &str) -> Result<StoredRun, StoreError> {
        self.open(run, true)
    }

    fn open(&self, run: &str, opens_failed: bool) -> Result<StoredRun, StoreError> {
        let is_over = |row: &Row| row.status == Status::Done || row.status == Status::Failed && !opens_failed;
        let row = self.read_run(run, |_, row| Ok(row))?;
        let lock = (!is_over(&row)).then(|| self.lock(row.number, run)).transpose()?;
        // The run is read again, since it may have changed before the lock was taken.
        let found = self.read_run(run, |database, row| {
            if is_over(&row) {
                return Ok(Found::Finished(row.status, outcome(database, &row)?.unwrap_or_default()));
            }
            let length = journal::length(database, row.number)?;
            if row.status == Status::Failed {
                check_retry(database, &row, length)?;
            }
            Ok(Found::Open(journal::read(database, row.number, Extent::FromLatestSnapshot)?, length, row))
        })?;
        match found {
            Found::Open(records, length, row) => {
                let lock = lock.ok_or_else(|| self.error(Cause::RunTaken(run.to_owned())))?;
                let restored = Replay::restore(&records).map_err(|cause| self.replay_error(run, cause))?;
                let has_failed = row.status == Status::Failed;
                let checkpointer = RunCheckpointer::resumed(self, row, length, lock);
                Ok(StoredRun::Open(Box::new(OpenRun { restored, has_failed, checkpointer })))
            }
            Found::Finished(status, outcome) => {
                lock.filter(|_| status == Status::Done).into_iter().for_each(Lock::remove);
                Ok(StoredRun::Finished(outcome))
            }
        }
    }

    /// Reads a run's whole history. It takes no lock, so it also works on a run that is being driven.
    pub fn history(&self, run: &str) -> Result<History, StoreError> {
        self.read_run(run, |database, row| {
            let (summary, outcome) = (self.describe(database, &row)?, outcome(database, &row)?);
            Ok(History {
                summary,
                outcome,
                records: journal::read(database, row.number, Extent::Whole)?,
                entry: row.entry,
            })
        })
    }

    /// The error for a run of this store whose journal cannot be replayed as was asked.
    pub fn replay_error(&self, run: &str, cause: ReplayError) -> StoreError {
        self.error(Cause::Replay { run: run.to_owned(), cause })
    }

    pub(super) fn read_run<T>(
        &self,
        run: &str,
        work: impl FnOnce(&Connection, Row) -> Result<T, Cause>,
    ) -> Result<T, StoreError> {
        let found = self.read(|database| Row::find(database, run)?.map(|row| work(database, row)).transpose())?;
        found.flatten().ok_or_else(|| self.error(Cause::UnknownRun(run.to_owned())))
    }
}

fn check_retry(database: &Connection, row: &Row, journal_length: u32) -> Result<(), Cause> {
    if journal_length == 0 {
        return Err(Cause::Replay { run: row.id.clone(), cause: ReplayError::NoJournal });
    }
    match &row.membership {
        Some(member)
            if !member.is_latest(database)? || conversation::unfinished_run(database, &member.id)?.is_some() =>
        {
            Err(Cause::ConversationMovedOn { conversation: member.id.clone(), run: row.id.clone() })
        }
        _ => Ok(()),
    }
}

/// The outcome of a finished run. That of a failed run has the run's id, with which it can be retried.
pub(super) fn outcome(database: &Connection, row: &Row) -> Result<Option<Value>, Cause> {
    let query = "SELECT outcome FROM runs WHERE number = ?1";
    let Some(json) = database.query_one(query, [row.number], |row| row.get::<_, Option<String>>(0))? else {
        return Ok(None);
    };
    let mut fields =
        FileReader::new(database).resolve(Value::from_wrapped_json(&json)?)?.into_object().unwrap_or_default();
    if row.status == Status::Failed {
        fields.insert("run", row.id.as_str().into());
    }
    Ok(Some(fields.into()))
}
