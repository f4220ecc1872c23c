//! Runs and conversations in SQLite, so that they outlive the process.
//!
//! A run is committed before each request goes out and after each answer, so a crash repeats only unanswered requests.
//! Whoever drives a run holds a lock file, which the system releases if the process dies: that is how a crashed run is
//! told from a live one. Every commit also checks a revision, so even without working locks a race has one winner.

mod catalog;
mod conversation;
mod database;
mod error;
mod lock;
mod record;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use flowc_vm::{HostState, Program, Run, Start, Value};
use rusqlite::{Connection, OptionalExtension};

use self::conversation::Membership;
use self::error::Cause;
pub use self::error::StoreError;
use self::record::Record;
use crate::drive::Driver;
use crate::{Host, Progress, RunError, WaitingRun};

/// A file of stored runs and conversations. It is made and opened only when first needed. Clones share a connection.
///
/// ```
/// use flowc_host::{Host, Project, Store};
/// use flowc_vm::Start;
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("store.db");
/// # let project = Project::from_texts([("Chat.flow.yaml", "nodes:
/// #   main: {type: start, label: Main, next: echo}
/// #   echo: {type: say, text: '{{ sys.query }}'}")]);
/// # let program = flowc_compiler::compile(project.sources())?.program;
///
/// let store = Store::at(path);
/// let progress = store.run(&Host::new(), &program, "Chat-Main", Start::new().message("Hello"), Some("ann"))?;
/// assert_eq!(progress.finished().unwrap().output(), ["Hello".into()]);
/// assert_eq!(store.runs()?.len(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Store(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    path: PathBuf,
    connection: Mutex<Option<Connection>>,
}

/// A run as a store has it.
#[derive(Debug)]
#[non_exhaustive]
pub enum Stored {
    /// It is over. This is the object that `flowc run` printed.
    Finished(Value),
    /// It waits for a person or was interrupted. It is this process's until dropped; pass it to [`Host::resume`].
    Unfinished(WaitingRun),
}

impl Store {
    /// The store in this file.
    pub fn at(path: impl AsRef<Path>) -> Store {
        Store(Arc::new(Inner { path: path.as_ref().to_owned(), connection: Mutex::new(None) }))
    }

    /// As [`Host::run`], saving the run as it goes.
    ///
    /// With a conversation, the run starts from its `agent.`, `conv.` and transcript, and leaves its own there when it
    /// ends. A conversation has one unfinished run at a time.
    pub fn run(
        &self,
        host: &Host,
        program: &Program,
        entry: &str,
        mut start: Start,
        conversation: Option<&str>,
    ) -> Result<Progress, RunError> {
        let mut membership = None;
        if let Some(id) = conversation {
            let (revision, state) = self.read(|database| conversation::load(database, id))?.unwrap_or_default();
            start = start.conversation(state).session_id(id);
            membership = Some(Membership { id: id.to_owned(), revision });
        }
        let mut waiting = host.prepare(program, entry, start)?;
        waiting.driver.keep_with(Box::new(Record::new(self, entry, membership)));
        host.resume(waiting)
    }

    /// Saves a run of `entry` that was started without a store, now and from here on.
    #[doc(hidden)]
    pub fn keep(&self, waiting: &mut WaitingRun, entry: &str) -> Result<(), RunError> {
        waiting.driver.keep_with(Box::new(Record::new(self, entry, None)));
        waiting.driver.commit(&mut waiting.run, true)
    }

    /// Takes up a stored run, on the program that it began with. Fails if another process has it.
    pub fn load(&self, host: &Host, run: &str) -> Result<Stored, StoreError> {
        let unknown = || self.error(Cause::UnknownRun(run.to_owned()));
        let number = self.read(|database| catalog::number_of(database, run))?.flatten().ok_or_else(unknown)?;
        let lock = self.lock(number, run)?;
        let row = self.read(|database| Ok(database.query_one(LOAD, [run], Row::read).optional()?))?;
        let Row { entry, revision, membership, timers, state } = row.flatten().ok_or_else(unknown)?;
        let (program, snapshot) = match state {
            Ok(unfinished) => unfinished,
            Err(outcome) => {
                lock.remove();
                return Value::from_wrapped_json(&outcome)
                    .map(Stored::Finished)
                    .map_err(|error| self.error(error.into()));
            }
        };
        let restore = || {
            let (run, saved) = Run::restore_with(&Program::from_bytes(&program)?, &snapshot)?;
            Ok((run, HostState { timers: record::read_timers(&timers)?, ..saved }))
        };
        let (mut restored, saved) = restore().map_err(|cause| self.error(cause))?;
        let mut driver = Driver::restore(host, &mut restored, saved, true);
        driver.keep_with(Box::new(Record::resumed(self, &entry, membership, revision, lock)));
        Ok(Stored::Unfinished(WaitingRun { run: restored, driver: Box::new(driver) }))
    }

    fn error(&self, cause: Cause) -> StoreError {
        StoreError::new(&self.0.path, cause)
    }
}

const LOAD: &str = "
    SELECT entry, revision, conversation, conversation_revision, timers, programs.bytes, snapshot, outcome
    FROM runs LEFT JOIN programs ON programs.hash = runs.program WHERE id = ?1";

struct Row {
    entry: String,
    revision: i64,
    membership: Option<Membership>,
    timers: String,
    /// The program and snapshot, or else the outcome.
    state: Result<(Vec<u8>, Vec<u8>), String>,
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
                Some(outcome) => Err(outcome),
                None => Ok((row.get("bytes")?, row.get("snapshot")?)),
            },
        })
    }
}
