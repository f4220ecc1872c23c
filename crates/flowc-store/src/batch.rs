//! Batches, whose rows are stored as ordinary runs.
//!
//! The table `batches` gives a batch an id, with which the ids of its runs begin. It also has hashes of the input, the
//! program and the options, so that results from different versions of those are not mixed by accident. The table
//! `batch_rows` adds to a finished run what its outcome does not say.

use std::time::Duration;

use flowc_vm::Value;
use rusqlite::{Connection, OptionalExtension, params};
use xxhash_rust::xxh3::xxh3_64;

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
    /// Stands for the program and the options.
    version: i64,
    runs: u64,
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
        /// Whether it ran with another program or other options than the batch has now.
        is_outdated: bool,
    },
}

/// A row of the table `batches`. A batch has one for each name that its input has had.
struct Found {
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
        let version = xxh3_64(format!("{program}{options}").as_bytes()).cast_signed();
        self.write(|database| {
            let found = find(database, batch, input.as_deref())?;
            let (mut id, mut earlier_runs) = (new_id, 0);
            // A batch that has no runs yet may be running all the same.
            let found_lock = found.as_ref().map(|found| self.lock_batch(&found.id)).transpose()?;
            if let Some(found) = &found {
                let (runs, results, outdated) = count_runs(database, &found.id, version)?;
                let change = [
                    (found.input != input, "the input has"),
                    (found.program != program, "the flows have"),
                    (found.options != options, "the model, mocks, variables, message or start time have"),
                    (outdated > 0, "the flows or their options have"),
                ];
                match change.into_iter().find_map(|(has_changed, subject)| has_changed.then_some(subject)) {
                    _ if runs == 0 => {}
                    // There is nothing to keep, as after a first try with a misspelt model.
                    Some(_) if results == 0 && !batch.has_effects => {}
                    Some(subject) if !allows_changes => return Err(Cause::BatchChanged { subject, runs }),
                    _ => (id, earlier_runs) = (&found.id, runs.unsigned_abs()),
                }
            }
            database.execute(
                "REPLACE INTO batches (label, input_name, id, input, program, options) VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
                params![batch.label, batch.input_name, id, input, program, options],
            )?;
            database
                .execute("UPDATE batches SET program = ?2, options = ?3 WHERE id = ?1", [id, &program, &options])?;
            let _lock = match found_lock {
                Some(lock) if id != new_id => lock,
                _ => self.lock_batch(id)?,
            };
            Ok(OpenBatch {
                store: self.clone(),
                id: id.to_owned(),
                version,
                runs: earlier_runs,
                tokens: count_tokens(database, id)?,
                _lock,
            })
        })
    }
}

fn find(database: &Connection, batch: &BatchDescription<'_>, input: Option<&str>) -> Result<Option<Found>, Cause> {
    let query = "SELECT id, input, program, options FROM batches
                 WHERE label = ?1 AND (input_name = ?2 OR input = ?3) ORDER BY input IS ?3 DESC, input_name = ?2 DESC LIMIT 1";
    let found = database.query_one(query, params![batch.label, batch.input_name, input], |row| {
        let (id, input, program, options) = row.try_into()?;
        Ok(Found { id, input, program, options })
    });
    Ok(found.optional()?)
}

/// Returns the number of a batch's runs, of those that have a result which would be used again, and of the results
/// that come from another version.
fn count_runs(database: &Connection, id: &str, version: i64) -> Result<(i64, i64, i64), Cause> {
    let query = format!(
        "SELECT count(*), count(*) FILTER (WHERE status != 'running' AND NOT (status = 'failed' AND is_setup_failure IS 1)),
                count(*) FILTER (WHERE version != ?2 AND NOT is_setup_failure)
         FROM runs LEFT JOIN batch_rows ON run = number WHERE {IS_IN_BATCH}"
    );
    Ok(database.query_one(&query, params![id, version], |row| row.try_into())?)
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

    /// The number of runs that the batch had when it was opened.
    pub fn earlier_runs(&self) -> u64 {
        self.runs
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
            let mut query = database
                .prepare_cached("SELECT time_us, is_setup_failure, version != ?2 FROM batch_rows WHERE run = ?1")?;
            let noted = query
                .query_one([row.number, self.version], |row| <(Option<i64>, bool, bool)>::try_from(row))
                .optional()?;
            let (time_us, is_setup_failure, is_outdated) = noted.unwrap_or_default();
            let time = time_us.map(|time| Duration::from_micros(time.unsigned_abs()));
            Ok(StoredRow::Finished { outcome, time, is_setup_failure, is_outdated })
        };
        let found = self.store.read(|database| Row::find(database, run)?.map(|row| read(database, row)).transpose());
        found.map(Option::flatten)
    }

    /// Notes how a run has ended. A crash may lose this, which loses no result.
    pub fn note_end(&self, run: &str, time: Option<Duration>, is_setup_failure: bool) -> Result<(), StoreError> {
        let time_us = time.and_then(|time| i64::try_from(time.as_micros()).ok());
        self.store.without_sync().write(|database| {
            let statement = "REPLACE INTO batch_rows SELECT number, ?2, ?3, ?4 FROM runs WHERE id = ?1";
            Ok(database
                .prepare_cached(statement)?
                .execute(params![run, time_us, is_setup_failure, self.version])
                .map(drop)?)
        })
    }
}
