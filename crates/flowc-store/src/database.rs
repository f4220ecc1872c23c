//! The SQLite file: its connection and its transactions.
//!
//! The file is created and opened only when first needed, and only its owner can read it. It uses a write-ahead log
//! (WAL), so a commit is one append and one sync, and readers never wait for a writer.

use std::fs::{self, OpenOptions};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use flowc_system::files::open_private;
use rusqlite::{Connection, ErrorCode, Transaction, TransactionBehavior};

use crate::error::{Cause, StoreError};
use crate::schema::{self, Contents};

/// Where the command keeps runs unless it is told otherwise.
pub const DEFAULT_PATH: &str = ".flowc/store.db";

/// How long to wait for a lock while no other process commits anything.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

/// A file of stored runs and conversations. Clones share one connection.
#[derive(Clone, Debug)]
pub struct Store {
    shared: Arc<Shared>,
    /// Whether its commits wait for the disk.
    syncs: bool,
}

#[derive(Debug)]
struct Shared {
    path: PathBuf,
    connection: Mutex<Option<Connection>>,
}

impl Store {
    /// The store in this file, which need not exist yet.
    pub fn at(path: &Path) -> Store {
        Store { shared: Arc::new(Shared { path: path.to_owned(), connection: Mutex::new(None) }), syncs: true }
    }

    /// Returns a clone whose commits do not wait for the disk. They survive the death of the process. A power cut may
    /// undo the latest of them, and leaves the store intact.
    pub fn without_sync(&self) -> Store {
        Store { syncs: false, ..self.clone() }
    }

    pub(super) fn path(&self) -> &Path {
        &self.shared.path
    }

    pub(super) fn error(&self, cause: Cause) -> StoreError {
        StoreError::new(self.path(), cause)
    }

    /// Reads in one transaction. If there is no store yet, it returns `None` and creates none.
    pub(super) fn read<T>(&self, work: impl FnOnce(&Connection) -> Result<T, Cause>) -> Result<Option<T>, StoreError> {
        let read = || self.with_connection(|connection| work(&*connection.unchecked_transaction()?));
        self.exists().then(read).transpose()
    }

    /// Writes in one transaction, so that all of `work` is saved or none of it.
    pub(super) fn write<T>(&self, work: impl FnOnce(&Connection) -> Result<T, Cause>) -> Result<T, StoreError> {
        self.with_connection(|connection| {
            if self.syncs {
                return write(connection, work);
            }
            connection.execute_batch("PRAGMA synchronous = NORMAL")?;
            let written = write(connection, work);
            connection.execute_batch("PRAGMA synchronous = EXTRA")?;
            written
        })
    }

    /// Empties the write-ahead log, which still holds what has just been deleted from the file.
    pub(super) fn empty_log(&self) -> Result<(), StoreError> {
        // If a reader keeps the log in use, this does what it can. The last process to close the store removes the log.
        self.with_connection(|connection| {
            Ok(connection.query_one("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?)
        })
    }

    pub(super) fn exists(&self) -> bool {
        // If the check itself fails, opening the file will report why.
        self.shared.path.try_exists().unwrap_or(true)
    }

    fn with_connection<T>(&self, work: impl FnOnce(&Connection) -> Result<T, Cause>) -> Result<T, StoreError> {
        let mut connection = self.shared.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let attempt = || match &mut *connection {
            Some(connection) => work(connection),
            closed => work(closed.insert(open(&self.shared.path)?)),
        };
        attempt().map_err(|cause| self.error(cause))
    }
}

/// SQLite does not queue writers, so among hundreds of them one may lose for longer than any fixed timeout. A writer
/// therefore gives up only if nobody else has committed meanwhile, which means that the store is stuck and not just busy.
fn write<T>(connection: &Connection, work: impl FnOnce(&Connection) -> Result<T, Cause>) -> Result<T, Cause> {
    let data_version = || connection.prepare_cached("PRAGMA data_version")?.query_one([], |row| row.get::<_, i64>(0));
    let transaction = loop {
        let before = data_version()?;
        match Transaction::new_unchecked(connection, TransactionBehavior::Immediate) {
            Err(error) if is_busy(&error) && data_version()? != before => {}
            begun => break begun?,
        }
    };
    let result = work(&transaction)?;
    transaction.commit()?;
    Ok(result)
}

fn is_busy(error: &rusqlite::Error) -> bool {
    error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
}

fn open(path: &Path) -> Result<Connection, Cause> {
    if !path.try_exists()? {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        open_private(path, OpenOptions::new().create(true).append(true))?;
    }
    // An absolute path is never taken for `:memory:` or a URI.
    let path = std::path::absolute(path)?;
    let connection = Connection::open(&path)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    // Each commit is synced, so that a power cut cannot undo it.
    // What users delete is often what people told an agent, so it is overwritten too.
    connection.execute_batch("PRAGMA synchronous = EXTRA; PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON;")?;
    let contents = schema::contents(&connection)?;
    if contents != Contents::Current {
        prepare_file(&connection)?;
        write(&connection, schema::upgrade)?;
    }
    if contents == Contents::FirstRelease {
        // Only this applies `auto_vacuum` to a file that has tables. If it fails, freed space is reused instead.
        let _ = connection.execute_batch("VACUUM");
    }
    keep_out_of_git(&path);
    Ok(connection)
}

/// Applies the settings that the file itself keeps. With `auto_vacuum`, the file shrinks when runs are deleted.
fn prepare_file(connection: &Connection) -> Result<(), Cause> {
    let began = Instant::now();
    // SQLite changes the journal mode only if no other process is reading, and does not wait for that by itself.
    while schema::contents(connection)? != Contents::Current {
        match connection.execute_batch("PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL;") {
            Err(error) if is_busy(&error) && began.elapsed() < BUSY_TIMEOUT => thread::sleep(Duration::from_millis(5)),
            Err(error) if is_busy(&error) && schema::contents(connection)? == Contents::Current => break,
            applied => return Ok(applied?),
        }
    }
    Ok(())
}

/// A store holds what people have told an agent, so the default folder makes git ignore it.
fn keep_out_of_git(store: &Path) {
    let default_folder = Path::new(DEFAULT_PATH).parent().and_then(Path::file_name);
    if let Some(folder) = store.parent().filter(|folder| folder.file_name() == default_folder)
        && !folder.join(".gitignore").exists()
    {
        // The folder may be read-only, and the store can then still be read.
        let _ = fs::write(folder.join(".gitignore"), "*\n");
    }
}
