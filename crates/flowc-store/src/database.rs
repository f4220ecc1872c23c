//! The SQLite file: its tables, its connection and its transactions.
//!
//! The file is created and opened only when first needed, and only its owner can read it. An application id and a version
//! in its header keep flowc from writing to another program's database, or to a store of a later format.

use std::fs::{self, OpenOptions};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use flowc_system::files::open_private;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior};

use crate::error::{Cause, StoreError};

/// "flwc", so that another program's database is never written to.
const APPLICATION_ID: i64 = 0x666c_7763;
const VERSION: i64 = 1;
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

const TABLES: &str = "
    CREATE TABLE programs (hash TEXT PRIMARY KEY, bytes BLOB NOT NULL) STRICT;
    CREATE TABLE conversations (
        id TEXT PRIMARY KEY, revision INTEGER NOT NULL, state TEXT NOT NULL
    ) STRICT;
    CREATE TABLE runs (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        entry TEXT NOT NULL,
        conversation TEXT,
        conversation_revision INTEGER NOT NULL,
        revision INTEGER NOT NULL,
        status TEXT NOT NULL CHECK (status IN ('running', 'waiting', 'done', 'failed')),
        started_ms INTEGER NOT NULL,
        updated_ms INTEGER NOT NULL,
        pending TEXT NOT NULL DEFAULT '[]',
        timers TEXT NOT NULL DEFAULT '{}',
        program TEXT REFERENCES programs,
        snapshot BLOB,
        outcome TEXT
    ) STRICT;
    CREATE INDEX runs_by_program ON runs (program) WHERE program IS NOT NULL;
    CREATE UNIQUE INDEX one_unfinished_run ON runs (conversation) WHERE outcome IS NULL;
";

/// A file of stored runs and conversations. Clones share one connection.
#[derive(Clone, Debug)]
pub struct Store(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    path: PathBuf,
    connection: Mutex<Option<Connection>>,
}

impl Store {
    /// The store in this file, which need not exist yet.
    pub fn at(path: &Path) -> Store {
        Store(Arc::new(Shared { path: path.to_owned(), connection: Mutex::new(None) }))
    }

    pub(super) fn path(&self) -> &Path {
        &self.0.path
    }

    pub(super) fn error(&self, cause: Cause) -> StoreError {
        StoreError::new(self.path(), cause)
    }

    /// Reads in one transaction. If there is no store yet, it returns `None` and creates none.
    pub(super) fn read<T>(&self, work: impl FnOnce(&Connection) -> Result<T, Cause>) -> Result<Option<T>, StoreError> {
        self.exists().then(|| self.transact(TransactionBehavior::Deferred, work)).transpose()
    }

    /// Writes in one transaction, so that all of `work` is saved or none of it.
    pub(super) fn write<T>(&self, work: impl FnOnce(&Connection) -> Result<T, Cause>) -> Result<T, StoreError> {
        self.transact(TransactionBehavior::Immediate, work)
    }

    pub(super) fn exists(&self) -> bool {
        // If the check itself fails, opening the file will report why.
        self.0.path.try_exists().unwrap_or(true)
    }

    fn transact<T>(
        &self,
        behavior: TransactionBehavior,
        work: impl FnOnce(&Connection) -> Result<T, Cause>,
    ) -> Result<T, StoreError> {
        let mut connection = self.0.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let attempt = || {
            let connection = match &mut *connection {
                Some(connection) => connection,
                closed => closed.insert(open(&self.0.path)?),
            };
            let transaction = connection.transaction_with_behavior(behavior)?;
            let result = work(&transaction)?;
            transaction.commit()?;
            Ok(result)
        };
        attempt().map_err(|cause| self.error(cause))
    }
}

fn open(path: &Path) -> Result<Connection, Cause> {
    if !path.try_exists()? {
        create(path)?;
    }
    // An absolute path is never taken for `:memory:` or a URI.
    let mut connection = Connection::open(std::path::absolute(path)?)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    // Deleting the rollback journal is what commits. Only `EXTRA` syncs that, so that a power cut cannot undo it.
    // What users delete is often what people told an agent, so it is overwritten too.
    connection.execute_batch("PRAGMA synchronous = EXTRA; PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON;")?;
    if is_empty(&connection)? {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if is_empty(&transaction)? {
            transaction.execute_batch(TABLES)?;
            transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
            transaction.pragma_update(None, "user_version", VERSION)?;
        }
        transaction.commit()?;
    }
    Ok(connection)
}

/// Makes an empty file that only its owner can read.
fn create(path: &Path) -> std::io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    open_private(path, OpenOptions::new().create(true).append(true)).map(drop)
}

/// Whether the database is still empty. It is an error if it holds anything but a store that this version reads.
fn is_empty(connection: &Connection) -> Result<bool, Cause> {
    let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
                 FROM pragma_application_id, pragma_user_version";
    match connection.query_one(query, [], |row| <(i64, i64, i64)>::try_from(row))? {
        (0, 0, 0) => Ok(true),
        (APPLICATION_ID, VERSION, _) => Ok(false),
        (APPLICATION_ID, version, _) => Err(Cause::Version(version)),
        _ => Err(Cause::Foreign),
    }
}

/// The row number of a run, which also names its lock file.
pub(super) fn run_number(database: &Connection, run: &str) -> Result<Option<i64>, Cause> {
    Ok(database.query_one("SELECT number FROM runs WHERE id = ?1", [run], |row| row.get(0)).optional()?)
}

pub(super) fn drop_unused_programs(database: &Connection) -> Result<(), Cause> {
    database.execute("DELETE FROM programs WHERE NOT EXISTS (SELECT 1 FROM runs WHERE program = hash)", [])?;
    Ok(())
}
