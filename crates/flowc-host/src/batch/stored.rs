//! Keeps the rows of a batch in a store: all of them, so that the batch can be resumed, or only those that wait.
//!
//! Each row is an ordinary stored run, whose id is the batch's id and a hash of the row. So `flowc show` and
//! `flowc resume` work on it, and running the batch again finds it whatever has happened to it meanwhile.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use flowc_runtime::Driver;
use flowc_store::{BatchDescription, OpenBatch, RunCheckpointer, StoredRow};
use flowc_vm::{Limits, Program, Start};
use xxhash_rust::xxh3::xxh3_128;

use super::EachError;
use super::options::EachOptions;
use super::rows::Rows;
use super::saving::{Found, NotSaved, Saving};
use crate::error::RunError;
use crate::host::Host;
use crate::store::{Store, Stored};

#[derive(Clone, Default)]
pub(super) struct StoreOptions {
    pub(super) all_rows: Option<Store>,
    pub(super) waiting_rows: Option<Store>,
    pub(super) retries_failed: bool,
    pub(super) allows_changes: bool,
    pub(super) label: String,
}

/// Returns the kind of saving that the options ask for.
pub(super) fn open(
    host: &Host,
    program: &Program,
    entry: &str,
    start: &Start,
    rows: &mut Rows,
    EachOptions { store: options, is_scorer, .. }: &EachOptions<'_>,
) -> Result<Box<dyn Saving>, EachError> {
    let (unsaved, entry) = (NotSaved::new(), entry.to_owned());
    let Some(store) = &options.all_rows else {
        return Ok(match options.waiting_rows.clone() {
            Some(store) => Box::new(WaitingRows { unsaved, store, entry }),
            None => Box::new(unsaved),
        });
    };
    let input = rows.0.hash().map_err(EachError::Read)?;
    let path = rows.0.path().map(|path| path.canonicalize().unwrap_or_else(|_| path.to_owned()));
    // Results from mocks must never pass for real ones, even where changes are allowed.
    let mocked = if host.environment.mocks.is_some() { "mocked" } else { "real" };
    let options_hash = hash_options(host, program, &entry, start)?;
    let version = if *is_scorer { format!(" {:x} {options_hash:x}", program.hash()) } else { String::new() };
    let description = BatchDescription {
        label: &format!("{entry} {mocked} {}{version}", options.label),
        input_name: &path.map_or(if input.is_some() { "-" } else { "" }.into(), |path| path.display().to_string()),
        input,
        program: program.hash(),
        options: options_hash,
        has_effects: program.may_have_effects(),
    };
    // This keeps the id of a row's run about as long as that of any other run.
    let new_id = &uuid::Uuid::new_v4().simple().to_string()[..20];
    let opened = store.0.open_batch(&description, new_id, options.allows_changes);
    Ok(Box::new(AllRows {
        batch: opened.map_err(|error| EachError::Store(error.into()))?,
        // Waiting for the disk at every commit would set the pace of the batch. Without effects, the most that a power
        // cut can then cost is the latest few answers of a model.
        store: if description.has_effects { store.clone() } else { Store(store.0.without_sync()) },
        limits: program.start(&entry, start.clone())?.limits(),
        entry,
        retries_failed: options.retries_failed,
        seen_runs: AtomicU64::new(0),
    }))
}

/// Hashes what every row starts from, apart from the present and the limits. A run's first snapshot holds all of that.
fn hash_options(host: &Host, program: &Program, entry: &str, start: &Start) -> Result<u128, EachError> {
    let mut start = start.clone().run_id("").limits(Limits::default()).trace(false);
    if let Some(time) = host.start_time.filter(|_| !start.has_id_and_time().1) {
        start = start.now(time.unix_ms(), time.utc_offset_minutes());
    }
    let run = program.start(entry, start)?;
    Ok(xxh3_128(&Driver::<RunError>::new(run, &host.environment, 0, None).snapshot()))
}

struct WaitingRows {
    unsaved: NotSaved,
    store: Store,
    entry: String,
}

impl Saving for WaitingRows {
    fn id(&self) -> &str {
        self.unsaved.id()
    }

    fn keep_waiting(&self, driver: &mut Driver<RunError>) -> Result<bool, RunError> {
        let checkpointer = RunCheckpointer::new(&self.store.0, driver.active().run().id(), &self.entry, None);
        driver.save_from_now(Box::new(checkpointer)).map(|()| true)
    }
}

struct AllRows {
    batch: OpenBatch,
    store: Store,
    entry: String,
    limits: Limits,
    retries_failed: bool,
    seen_runs: AtomicU64,
}

impl Saving for AllRows {
    fn id(&self) -> &str {
        self.batch.id()
    }

    fn is_resumable(&self) -> bool {
        true
    }

    fn earlier_tokens(&self) -> u64 {
        self.batch.earlier_tokens()
    }

    fn has_unseen_runs(&self) -> bool {
        self.seen_runs.load(Ordering::Relaxed) < self.batch.earlier_runs()
    }

    fn find(&self, run: &str) -> Result<Found, RunError> {
        let row = self.batch.row(run)?;
        self.seen_runs.fetch_add(row.is_some().into(), Ordering::Relaxed);
        Ok(match row {
            None => Found::Nothing,
            Some(StoredRow::Interrupted) => Found::Unfinished,
            Some(StoredRow::Waiting) => Found::Waiting,
            Some(StoredRow::Finished { outcome, time, is_setup_failure, is_outdated }) => {
                let is_retried = outcome.get("error").is_some() && (self.retries_failed || is_setup_failure);
                Found::Finished { outcome, time, is_retried, is_outdated }
            }
        })
    }

    fn resume(&self, host: &Host, program: &Program, run: &str, found: &Found) -> Result<Driver<RunError>, String> {
        // A run keeps the model that it began with, but every row that runs now must use this batch's.
        let host = &host.clone().live();
        let loaded = match found {
            Found::Waiting => self.store.load(host, run).map_err(|error| error.to_string()),
            _ => self.store.retry(host, run, Some(program)).map_err(|error| error.to_string()),
        };
        match loaded.map_err(|cause| format!("its run {run} cannot go on: {cause}"))? {
            Stored::Unfinished(mut waiting) => {
                waiting.set_limits(self.limits);
                Ok(*waiting.driver)
            }
            Stored::Finished(_) => Err(format!("another process has just finished its run {run}")),
        }
    }

    fn begin(&self, driver: &mut Driver<RunError>) {
        let checkpointer = RunCheckpointer::new(&self.store.0, driver.active().run().id(), &self.entry, None);
        driver.save_from_start(Box::new(checkpointer));
    }

    fn keep_waiting(&self, _: &mut Driver<RunError>) -> Result<bool, RunError> {
        Ok(true)
    }

    fn note_end(&self, run: &str, time: Option<Duration>, is_setup_failure: bool) -> Result<(), RunError> {
        Ok(self.batch.note_end(run, time, is_setup_failure)?)
    }
}
