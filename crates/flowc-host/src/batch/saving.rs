//! The interface through which a batch keeps its rows in a store. `stored.rs` has the two implementations that use one.

use std::time::Duration;

use flowc_runtime::Driver;
use flowc_vm::{Program, Value};

use crate::error::RunError;
use crate::host::Host;

/// What a store has of a row, and so what the batch does with it.
#[cfg_attr(not(feature = "store"), expect(dead_code))]
pub(super) enum Found {
    /// The row is started.
    Nothing,
    /// The row's run is resumed, if the batch still starts rows.
    Unfinished,
    /// The row's run is resumed in any case, which shows its questions and lets their deadlines pass.
    Waiting,
    /// The row has this result. With `is_retried`, its run is resumed instead, if the batch still starts rows.
    Finished { outcome: Value, time: Option<Duration>, is_retried: bool, is_outdated: bool },
}

/// Each method's default is for a batch that saves nothing.
pub(super) trait Saving: Send + Sync {
    /// The ids of the batch's runs begin with this.
    fn id(&self) -> &str;

    /// Whether every row is saved.
    fn is_resumable(&self) -> bool {
        false
    }

    /// The tokens of the results that were saved before.
    fn earlier_tokens(&self) -> u64 {
        0
    }

    /// Whether the store has runs of this batch that have not been [found](Self::find) yet.
    fn has_unseen_runs(&self) -> bool {
        false
    }

    fn find(&self, _run: &str) -> Result<Found, RunError> {
        Ok(Found::Nothing)
    }

    /// Loads a run that was [found](Self::find). An error concerns this row alone.
    fn resume(&self, _host: &Host, _program: &Program, run: &str, _found: &Found) -> Result<Driver<RunError>, String> {
        Err(format!("the run {run} is not saved"))
    }

    /// Is told of a new run before its first step.
    fn begin(&self, _driver: &mut Driver<RunError>) {}

    /// Is told of a run that has stopped to wait for a person. Returns whether the run is saved.
    fn keep_waiting(&self, _driver: &mut Driver<RunError>) -> Result<bool, RunError> {
        Ok(false)
    }

    /// Is told of a run that is done or has failed.
    fn note_end(&self, _run: &str, _time: Option<Duration>, _is_setup_failure: bool) -> Result<(), RunError> {
        Ok(())
    }
}

pub(super) struct NotSaved {
    id: String,
}

impl NotSaved {
    pub(super) fn new() -> NotSaved {
        NotSaved { id: uuid::Uuid::new_v4().to_string() }
    }
}

impl Saving for NotSaved {
    fn id(&self) -> &str {
        &self.id
    }
}
