//! Loads a stored run, and takes its lock so that this process may continue it.

use flowc_vm::{HostState, Program, Run, Value};
use rusqlite::OptionalExtension;

use crate::checkpointer::{RunCheckpointer, read_timers};
use crate::conversation::Membership;
use crate::database::{Store, run_number};
use crate::error::{Cause, StoreError};

/// A run as a store has it.
pub enum StoredRun {
    /// It is over. This is the object that `flowc run` printed.
    Finished(Value),
    /// It waits for a person, or was interrupted.
    Unfinished(UnfinishedRun),
}

/// A stored run that can go on.
pub struct UnfinishedRun {
    /// The VM's state, with the program that it began with.
    pub run: Run,
    /// Its timers and settings.
    pub host_state: HostState,
    /// Saves its further progress, and holds its lock until dropped.
    pub checkpointer: RunCheckpointer,
}

impl Store {
    /// Loads a run by its id. This fails if another process is driving it.
    pub fn load(&self, run: &str) -> Result<StoredRun, StoreError> {
        let unknown = || self.error(Cause::UnknownRun(run.to_owned()));
        let number = self.read(|database| run_number(database, run))?.flatten().ok_or_else(unknown)?;
        let lock = self.lock(number, run)?;
        let row = self.read(|database| Ok(database.query_one(SELECT_RUN, [run], Row::read).optional()?))?;
        let Row { entry, revision, membership, timers, state } = row.flatten().ok_or_else(unknown)?;
        let stored = || match state {
            State::Finished { outcome } => {
                lock.remove();
                Ok(StoredRun::Finished(Value::from_wrapped_json(&outcome)?))
            }
            State::Unfinished { program, snapshot } => {
                let (run, saved) = Run::restore_with(&Program::from_bytes(&program)?, &snapshot)?;
                let host_state = HostState { timers: read_timers(&timers)?, ..saved };
                let checkpointer = RunCheckpointer::resumed(self, &entry, membership, revision, lock);
                Ok(StoredRun::Unfinished(UnfinishedRun { run, host_state, checkpointer }))
            }
        };
        stored().map_err(|cause| self.error(cause))
    }
}

const SELECT_RUN: &str = "
    SELECT entry, revision, conversation, conversation_revision, timers, programs.bytes, snapshot, outcome
    FROM runs LEFT JOIN programs ON programs.hash = runs.program WHERE id = ?1";

struct Row {
    entry: String,
    revision: i64,
    membership: Option<Membership>,
    timers: String,
    state: State,
}

enum State {
    Finished { outcome: String },
    Unfinished { program: Vec<u8>, snapshot: Vec<u8> },
}

impl Row {
    fn read(row: &rusqlite::Row<'_>) -> rusqlite::Result<Row> {
        let revision = row.get("conversation_revision")?;
        Ok(Row {
            entry: row.get("entry")?,
            revision: row.get("revision")?,
            membership: row.get::<_, Option<String>>("conversation")?.map(|id| Membership { id, revision }),
            timers: row.get("timers")?,
            state: match row.get("outcome")? {
                Some(outcome) => State::Finished { outcome },
                None => State::Unfinished { program: row.get("bytes")?, snapshot: row.get("snapshot")? },
            },
        })
    }
}
