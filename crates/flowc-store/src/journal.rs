//! The table `journal`, which holds the records of every run, and the table of the programs that its snapshots need.
//!
//! A row's key is its run's number and its position in one integer. So the table needs no second index, and a commit
//! usually writes a single page. The next free position also serves as the run's revision: a process can append only if
//! nobody else has since it last read or wrote.
//!
//! One kind of record is stored without its data. The state with which a run joined its conversation is already in the
//! table `revisions`, and is filled in when the record is read.

use std::collections::HashMap;

use flowc_runtime::journal::{Entry, Record};
use flowc_vm::Program;
use rusqlite::{Connection, OptionalExtension, params};

use crate::conversation;
use crate::error::Cause;
use crate::files::{self, FileReader, Owner};

/// An SQL expression for when a row of `runs` or its journal was last written.
pub(super) const UPDATED_MS: &str = "max(runs.updated_ms, coalesce((
    SELECT written_ms FROM journal WHERE key BETWEEN runs.number << 32 AND (runs.number << 32) + 0xffffffff
    ORDER BY key DESC LIMIT 1), 0))";

fn key(run: i64, position: u32) -> i64 {
    (run << 32) + i64::from(position)
}

/// The number of records in a run's journal.
pub(super) fn length(database: &Connection, run: i64) -> Result<u32, Cause> {
    let query = "SELECT key FROM journal WHERE key BETWEEN ?1 AND ?2 ORDER BY key DESC LIMIT 1";
    let last = database.prepare_cached(query)?.query_one([key(run, 0), key(run, u32::MAX)], |row| row.get::<_, i64>(0));
    Ok(last.optional()?.map_or(0, |last| (last as u32).saturating_add(1)))
}

/// Appends records to a journal that has `length` of them, and returns its new length.
pub(super) fn append<'a>(
    database: &Connection,
    (run, mut length): (i64, u32),
    written_ms: i64,
    records: impl Iterator<Item = &'a Record>,
    is_in_conversation: bool,
) -> Result<u32, Cause> {
    for record in records {
        let hash = record.program.as_ref().map(|program| insert_program(database, program)).transpose()?;
        let without_data = Record::new(record.at_ms, Entry::Conversation);
        let record = if is_in_conversation && record.entry == Entry::Conversation { &without_data } else { record };
        insert(database, (run, length), written_ms, record, hash.as_deref())?;
        length = length.checked_add(1).ok_or(Cause::JournalFull)?;
    }
    Ok(length)
}

pub(super) fn insert(
    database: &Connection,
    (run, position): (i64, u32),
    written_ms: i64,
    record: &Record,
    program_hash: Option<&str>,
) -> Result<(), Cause> {
    let statement =
        "INSERT INTO journal (key, program, written_ms, at_ms, entry, files, data) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)";
    let ids = record.files.iter().map(|content| files::insert(database, Owner::Run(run), content));
    let ids = ids.collect::<Result<Vec<_>, _>>()?;
    let ids = (!ids.is_empty()).then(|| serde_json::to_string(&ids)).transpose()?;
    let entry = serde_json::to_string(&record.entry)?;
    let values = params![key(run, position), program_hash, written_ms, record.at_ms, entry, ids, record.data];
    database.prepare_cached(statement)?.execute(values)?;
    Ok(())
}

fn insert_program(database: &Connection, program: &Program) -> Result<String, Cause> {
    let hash = format!("{:032x}", program.hash());
    if !database.prepare_cached("SELECT 1 FROM programs WHERE hash = ?1")?.exists([&hash])? {
        database.execute("INSERT INTO programs (hash, bytes) VALUES (?1, ?2)", params![hash, program.to_bytes()])?;
    }
    Ok(hash)
}

/// Which records to read.
#[derive(Clone, Copy)]
pub(super) enum Extent {
    /// The latest snapshot and what follows it, which is enough to go on with the run.
    FromLatestSnapshot,
    /// The whole history.
    Whole,
}

pub(super) fn read(database: &Connection, run: i64, extent: Extent) -> Result<Vec<Record>, Cause> {
    let (mut first, last) = (key(run, 0), key(run, u32::MAX));
    if let Extent::FromLatestSnapshot = extent {
        let query = "SELECT key FROM journal NOT INDEXED WHERE key BETWEEN ?1 AND ?2 AND program IS NOT NULL
                     ORDER BY key DESC LIMIT 1";
        first = database.query_one(query, [first, last], |row| row.get(0)).optional()?.unwrap_or(first);
    }
    let mut programs: HashMap<String, Program> = HashMap::new();
    let mut reader = FileReader::new(database);
    let query = "SELECT at_ms, entry, data, files, program FROM journal WHERE key BETWEEN ?1 AND ?2 ORDER BY key";
    let mut statement = database.prepare(query)?;
    let records = statement.query_and_then([first, last], |row| {
        let (at_ms, entry, mut data, ids, hash) =
            <(i64, String, Vec<u8>, Option<String>, Option<String>)>::try_from(row)?;
        let entry = serde_json::from_str(&entry)?;
        let ids: Vec<i64> = ids.as_deref().map(serde_json::from_str).transpose()?.unwrap_or_default();
        let mut files = ids.into_iter().map(|id| reader.content(id)).collect::<Result<_, _>>()?;
        if entry == Entry::Conversation && data.is_empty() {
            let state = reader.resolve(conversation::first_state_of_run(database, run)?)?;
            (data, files) = state.to_bytes_and_files().unwrap_or_default();
        }
        if let Some(hash) = hash.as_ref().filter(|hash| !programs.contains_key(*hash)) {
            let query = "SELECT bytes FROM programs WHERE hash = ?1";
            let bytes: Vec<u8> = database.query_one(query, [hash], |row| row.get(0))?;
            programs.insert(hash.clone(), Program::from_bytes(&bytes)?);
        }
        Ok(Record { at_ms, entry, data, files, program: hash.map(|hash| programs[&hash].clone()) })
    })?;
    records.collect()
}

/// Deletes a run's journal, and returns how many records it had.
pub(super) fn delete(database: &Connection, run: i64) -> Result<usize, Cause> {
    let statement = "DELETE FROM journal WHERE key BETWEEN ?1 AND ?2";
    Ok(database.prepare_cached(statement)?.execute([key(run, 0), key(run, u32::MAX)])?)
}

pub(super) fn delete_unused_programs(database: &Connection) -> Result<(), Cause> {
    database.execute("DELETE FROM programs WHERE NOT EXISTS (SELECT 1 FROM journal WHERE program = hash)", [])?;
    Ok(())
}
