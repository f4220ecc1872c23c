//! The tables of a store, and the migration of a store that the first release wrote.
//!
//! An application id and a version in the file's header keep flowc from writing to another program's database, or to a
//! store of a later format.

use std::collections::BTreeMap;

use flowc_runtime::journal::{Entry, Record, SnapshotReason};
use flowc_vm::Value;
use rusqlite::Connection;

use crate::error::Cause;
use crate::{journal, questions};

/// "flwc".
const APPLICATION_ID: i64 = 0x666c_7763;
const VERSION: i64 = 2;

const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS programs (hash TEXT PRIMARY KEY, bytes BLOB NOT NULL) STRICT;
    CREATE TABLE runs (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        entry TEXT NOT NULL,
        conversation TEXT,
        -- The revision of the conversation that the journal starts from, if it needs one.
        first_revision INTEGER,
        -- The revision of the conversation that the run last read or wrote.
        last_revision INTEGER NOT NULL,
        status TEXT NOT NULL CHECK (status IN ('running', 'waiting', 'done', 'failed')),
        started_ms INTEGER NOT NULL,
        -- When this row last changed. The journal may have later records.
        updated_ms INTEGER NOT NULL,
        outcome TEXT
    ) STRICT;
    CREATE INDEX runs_by_conversation ON runs (conversation) WHERE conversation IS NOT NULL;
    CREATE UNIQUE INDEX one_unfinished_run ON runs (conversation) WHERE conversation IS NOT NULL AND outcome IS NULL;
    CREATE TABLE journal (
        -- The run's number times 2^32, plus the position of the record from 0.
        key INTEGER PRIMARY KEY,
        program TEXT REFERENCES programs,
        written_ms INTEGER NOT NULL,
        at_ms INTEGER NOT NULL,
        entry TEXT NOT NULL,
        -- The ids of the files that the data refers to, as a JSON list.
        files TEXT,
        data BLOB NOT NULL
    ) STRICT;
    CREATE INDEX journal_by_program ON journal (program) WHERE program IS NOT NULL;
    CREATE TABLE questions (
        run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE, id INTEGER NOT NULL, question TEXT NOT NULL,
        UNIQUE (run, id)
    ) STRICT;
    CREATE TABLE revisions (
        conversation TEXT NOT NULL, revision INTEGER NOT NULL, is_whole INTEGER NOT NULL, state TEXT NOT NULL,
        UNIQUE (conversation, revision)
    ) STRICT;
    CREATE TABLE files (id INTEGER PRIMARY KEY, hash INTEGER NOT NULL, content ANY NOT NULL) STRICT;
    CREATE INDEX files_by_hash ON files (hash);
    CREATE TABLE file_uses (
        file INTEGER NOT NULL REFERENCES files, run INTEGER REFERENCES runs ON DELETE CASCADE, conversation TEXT,
        UNIQUE (run, file), UNIQUE (conversation, file)
    ) STRICT;
    CREATE INDEX file_uses_by_file ON file_uses (file);
    CREATE TABLE batches (
        label TEXT NOT NULL, input_name TEXT NOT NULL, id TEXT NOT NULL,
        -- These three are hashes.
        input TEXT, program TEXT NOT NULL, options TEXT NOT NULL,
        UNIQUE (label, input_name)
    ) STRICT;
    CREATE TABLE batch_rows (
        run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE, time_us INTEGER, is_setup_failure INTEGER NOT NULL,
        -- A hash of the program and the options with which the run ended.
        version INTEGER NOT NULL
    ) STRICT;
";

/// What a file holds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Contents {
    Empty,
    FirstRelease,
    Current,
}

/// It is an error if the file holds anything but a store that this version reads.
pub(super) fn contents(database: &Connection) -> Result<Contents, Cause> {
    let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
                 FROM pragma_application_id, pragma_user_version";
    match database.query_one(query, [], |row| <(i64, i64, i64)>::try_from(row))? {
        (0, 0, 0) => Ok(Contents::Empty),
        (APPLICATION_ID, 1, _) => Ok(Contents::FirstRelease),
        (APPLICATION_ID, VERSION, _) => Ok(Contents::Current),
        (APPLICATION_ID, version, _) => Err(Cause::Version(version)),
        _ => Err(Cause::Foreign),
    }
}

/// Brings the file to the current format, unless another process has done so. The caller holds a write transaction.
pub(super) fn upgrade(database: &Connection) -> Result<(), Cause> {
    match contents(database)? {
        Contents::Current => return Ok(()),
        Contents::Empty => database.execute_batch(TABLES)?,
        Contents::FirstRelease => migrate_first_release(database)?,
    }
    database.pragma_update(None, "application_id", APPLICATION_ID)?;
    Ok(database.pragma_update(None, "user_version", VERSION)?)
}

/// The first release kept one snapshot in the row of each unfinished run, and one state for each conversation. Each
/// becomes the first record of a journal. No snapshot is decoded, so a damaged one does not hold up the other runs.
fn migrate_first_release(database: &Connection) -> Result<(), Cause> {
    database.execute_batch("DROP INDEX one_unfinished_run; ALTER TABLE runs RENAME TO old_runs;")?;
    database.execute_batch(TABLES)?;
    database.execute_batch(
        "INSERT INTO runs (number, id, entry, conversation, last_revision, status, started_ms, updated_ms, outcome)
         SELECT number, id, entry, conversation, conversation_revision, status, started_ms, updated_ms, outcome
         FROM old_runs;
         -- A run's number names its lock file, so the number of a deleted run must not be used again.
         DELETE FROM sqlite_sequence WHERE name = 'runs';
         UPDATE sqlite_sequence SET name = 'runs' WHERE name = 'old_runs';
         INSERT INTO revisions (conversation, revision, is_whole, state) SELECT id, revision, 1, state FROM conversations;",
    )?;

    let mut unfinished = database
        .prepare("SELECT number, updated_ms, pending, timers, program, snapshot FROM old_runs WHERE outcome IS NULL")?;
    for row in unfinished.query_map([], |row| <(i64, i64, String, String, String, Vec<u8>)>::try_from(row))? {
        let (number, updated_ms, pending, timers, program, snapshot) = row?;
        let entry = Entry::Snapshot { reason: SnapshotReason::Checkpoint, has_unrecorded_text: false };
        let snapshot = Record { data: snapshot, ..Record::new(updated_ms, entry) };
        journal::insert(database, (number, 0), updated_ms, &snapshot, Some(&program))?;
        for (position, (id, due_ms)) in (1..).zip(serde_json::from_str::<BTreeMap<u64, i64>>(&timers)?) {
            let timer = Record::new(updated_ms, Entry::Timer { id, due_ms });
            journal::insert(database, (number, position), updated_ms, &timer, None)?;
        }
        questions::replace(database, number, &Value::from_wrapped_json(&pending)?)?;
    }
    drop(unfinished);
    Ok(database.execute_batch("DROP TABLE old_runs; DROP TABLE conversations;")?)
}
