//! Batches, whose rows are stored as ordinary runs.
//!
//! The table `batches` gives a batch an id, with which the ids of its runs begin. It also has hashes of the input, the
//! program and the options, so that results from different versions of those are not mixed by accident. The table
//! `batch_rows` adds to a finished run what its outcome does not say.

use std::time::Duration;

use flowc_vm::Value;
use rusqlite::{Connection, OptionalExtension, params};

use crate::database::Store;
use crate::error::{Cause, StoreError};
use crate::load;
use crate::lock::Lock;
use crate::row::{Row, Status};

/// An SQL condition for the runs of the batch whose id is `?1`. A full stop is the character after the hyphen.
const IS_IN_BATCH: &str = "runs.id > ?1 || '-' AND runs.id < ?1 || '.'";

/// What tells one batch from another, and one version of it from another.
pub struct BatchDescription<'a> {
    /// Batches with different labels have nothing to do with each other.
    pub label: &'a str,
    /// Of the batches with one label, this is the one that has the same hash of its input, or else the same name.
    pub input_name: &'a str,
    /// A hash of the rows, if they could be read beforehand.
    pub input: Option<u128>,
    /// The program's hash.
    pub program: u128,
    /// A hash of everything else that each run starts from.
    pub options: u128,
    /// Whether a run that is cut short may already have changed something outside.
    pub has_effects: bool,
}

/// A batch that this process is running. It holds the batch's lock until it is dropped.
pub struct OpenBatch {
    store: Store,
    id: String,
    tokens: u64,
    _lock: Lock,
}

/// The run of one row, as the store has it.
#[derive(Debug)]
pub enum StoredRow {
    /// The run was interrupted.
    Interrupted,
    /// The run waits for a person.
    Waiting,
    /// The run is done or has failed.
    Finished {
        /// The object that `flowc run` prints.
        outcome: Value,
        /// How long it took, if it ran without a break.
        time: Option<Duration>,
        /// Whether it failed because of the host's set-up, and not because of its row.
        is_setup_failure: bool,
    },
}

/// A row of the table `batches`.
struct Found {
    number: i64,
    id: String,
    input: Option<String>,
    program: String,
    options: String,
}

impl Store {
    /// Finds a batch or adds it. `new_id` is its id if it has no runs to go on with.
    ///
    /// This fails if another process is running the batch, or if the batch has changed and `allows_changes` is false.
    pub fn open_batch(
        &self,
        batch: &BatchDescription<'_>,
        new_id: &str,
        allows_changes: bool,
    ) -> Result<OpenBatch, StoreError> {
        let hex = |hash: u128| format!("{hash:032x}");
        let (input, program, options) = (batch.input.map(hex), hex(batch.program), hex(batch.options));
        self.write(|database| {
            let found = find(database, batch, input.as_deref())?;
            let mut id = new_id;
            if let Some(found) = &found {
                let (runs, results) = count_runs(database, &found.id)?;
                let change = [
                    (found.input != input, "the input has"),
                    (found.program != program, "the flows have"),
                    (found.options != options, "the model, mocks, variables or message have"),
                ];
                match change.into_iter().find_map(|(has_changed, subject)| has_changed.then_some(subject)) {
                    _ if runs == 0 => {}
                    // There is nothing to keep, as after a first try with a misspelt model.
                    Some(_) if results == 0 && !batch.has_effects => {}
                    Some(subject) if !allows_changes => return Err(Cause::BatchChanged { subject, runs }),
                    _ => id = &found.id,
                }
            }
            let number = database.query_one(
                "REPLACE INTO batches (number, id, label, input_name, input, program, options)
                 VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) RETURNING number",
                params![
                    found.as_ref().map(|found| found.number),
                    id,
                    batch.label,
                    batch.input_name,
                    input,
                    program,
                    options
                ],
                |row| row.get(0),
            )?;
            let _lock = self.lock_batch(number)?;
            Ok(OpenBatch { store: self.clone(), id: id.to_owned(), tokens: count_tokens(database, id)?, _lock })
        })
    }
}

fn find(database: &Connection, batch: &BatchDescription<'_>, input: Option<&str>) -> Result<Option<Found>, Cause> {
    let query = "SELECT number, id, input, program, options FROM batches
                 WHERE label = ?1 AND (input_name = ?2 OR input = ?3) ORDER BY input IS ?3 DESC, number DESC LIMIT 1";
    let found = database.query_one(query, params![batch.label, batch.input_name, input], |row| {
        let (number, id, input, program, options) = row.try_into()?;
        Ok(Found { number, id, input, program, options })
    });
    Ok(found.optional()?)
}

/// Returns the number of a batch's runs, and of those that have a result which would be used again.
fn count_runs(database: &Connection, id: &str) -> Result<(i64, i64), Cause> {
    let query = format!(
        "SELECT count(*), count(*) FILTER (WHERE status != 'running' AND NOT (status = 'failed' AND is_setup_failure IS 1))
         FROM runs LEFT JOIN batch_rows ON run = number WHERE {IS_IN_BATCH}"
    );
    Ok(database.query_one(&query, [id], |row| row.try_into())?)
}

fn count_tokens(database: &Connection, id: &str) -> Result<u64, Cause> {
    let query = format!(
        "SELECT total((outcome ->> '$.usage.inputTokens') + (outcome ->> '$.usage.outputTokens'))
         FROM runs WHERE {IS_IN_BATCH}"
    );
    Ok(database.query_one(&query, [id], |row| row.get::<_, f64>(0))? as u64)
}

impl OpenBatch {
    /// The id of each of the batch's runs is this, a hyphen, and a name for the row.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The tokens that the batch's finished runs had used when it was opened.
    pub fn earlier_tokens(&self) -> u64 {
        self.tokens
    }

    /// Returns what the store has of a run, without replaying it.
    pub fn row(&self, run: &str) -> Result<Option<StoredRow>, StoreError> {
        let read = |database: &Connection, row: Row| -> Result<StoredRow, Cause> {
            let Some(outcome) = load::outcome(database, &row)? else {
                return Ok(if row.status == Status::Waiting { StoredRow::Waiting } else { StoredRow::Interrupted });
            };
            let mut query =
                database.prepare_cached("SELECT time_us, is_setup_failure FROM batch_rows WHERE run = ?1")?;
            let noted = query.query_one([row.number], |row| <(Option<i64>, bool)>::try_from(row)).optional()?;
            let (time_us, is_setup_failure) = noted.unwrap_or_default();
            let time = time_us.map(|time| Duration::from_micros(time.unsigned_abs()));
            Ok(StoredRow::Finished { outcome, time, is_setup_failure })
        };
        let found = self.store.read(|database| Row::find(database, run)?.map(|row| read(database, row)).transpose());
        found.map(Option::flatten)
    }

    /// Notes how a run has ended. A crash may lose this, which loses no result.
    pub fn note_end(&self, run: &str, time: Option<Duration>, is_setup_failure: bool) -> Result<(), StoreError> {
        let time_us = time.and_then(|time| i64::try_from(time.as_micros()).ok());
        self.store.without_sync().write(|database| {
            let statement = "REPLACE INTO batch_rows SELECT number, ?2, ?3 FROM runs WHERE id = ?1";
            Ok(database.prepare_cached(statement)?.execute(params![run, time_us, is_setup_failure]).map(drop)?)
        })
    }
}
