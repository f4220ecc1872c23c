//! Decides when a batch starts no more rows: its budget is used, its set-up is broken, or it is interrupted.
//!
//! One failure does not show that the set-up is broken, since only some rows may need what is missing. Nor do many
//! failures in quick succession, since failures come back sooner than answers. The sign is a series of failed rows that
//! are adjacent in the input.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use flowc_vm::{ErrorKind, Failure, Program, Value};

use super::budget::Budget;
use super::options::{EachOptions, Interrupt};
use super::summary::Stop;
use crate::error::RunError;

/// This many adjacent rows must fail because of the set-up.
const ADJACENT_FAILURES: usize = 10;

/// Only the latest failures are remembered, which bounds memory.
const REMEMBERED_FAILURES: usize = 1 << 16;

pub(super) struct StopRules {
    pub(super) budget: Budget,
    /// The indexes of the rows that failed because of the set-up. It is `None` if those never stop the batch.
    setup_failures: Option<Mutex<BTreeSet<u64>>>,
    cause: OnceLock<Stop>,
    /// Whether a row has been refused. A budget that the last row uses up stops nothing.
    has_refused: AtomicBool,
    interrupt: Interrupt,
    is_abandoned: AtomicBool,
    error: Mutex<Option<RunError>>,
}

impl StopRules {
    pub(super) fn new(options: &EachOptions<'_>, earlier_tokens: u64, has_mocks: bool) -> StopRules {
        StopRules {
            budget: Budget::new(options.budget_tokens, earlier_tokens),
            setup_failures: (!options.keeps_going && !has_mocks).then(Mutex::default),
            cause: OnceLock::new(),
            has_refused: AtomicBool::new(false),
            interrupt: options.interrupt.clone(),
            is_abandoned: AtomicBool::new(false),
            error: Mutex::new(None),
        }
    }

    /// Asks whether a row may start. If not, the batch counts as stopped.
    #[inline]
    pub(super) fn may_start_row(&self) -> bool {
        if self.budget.is_used_up() {
            self.cause.get_or_init(|| Stop::Budget);
        }
        let may_start = self.cause.get().is_none();
        if !may_start {
            self.has_refused.store(true, Ordering::Relaxed);
        }
        may_start
    }

    pub(super) fn note_setup_failure(&self, index: u64, message: &str) {
        let Some(failures) = &self.setup_failures else { return };
        let mut failures = failures.lock().unwrap_or_else(PoisonError::into_inner);
        failures.insert(index);
        let has_failed = |index: &u64| failures.contains(index);
        let before = (0..index).rev().take(ADJACENT_FAILURES).take_while(has_failed).count();
        let from_here = (index..).take(ADJACENT_FAILURES).take_while(has_failed).count();
        if before + from_here >= ADJACENT_FAILURES {
            self.cause.get_or_init(|| Stop::Setup(message.to_owned()));
        }
        if failures.len() > REMEMBERED_FAILURES {
            failures.pop_first();
        }
    }

    /// Records that the store has failed. The batch ends with the first such error.
    pub(super) fn note_error(&self, error: RunError) {
        self.error.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(error);
    }

    pub(super) fn take_error(&self) -> Option<RunError> {
        self.error.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    /// Stops the batch as an interrupt does, because nobody takes its results any more.
    pub(super) fn abandon(&self) {
        self.is_abandoned.store(true, Ordering::Relaxed);
    }

    /// Whether the runs that are under way must be dropped too.
    pub(super) fn is_interrupted(&self) -> bool {
        self.interrupt.is_raised() || self.is_abandoned.load(Ordering::Relaxed)
    }

    pub(super) fn stop(&self) -> Option<Stop> {
        match self.interrupt.is_raised() {
            true => Some(Stop::Interrupted),
            false => self.cause.get().filter(|_| self.has_refused.load(Ordering::Relaxed)).cloned(),
        }
    }
}

/// Whether a failure comes from the host's keys, account or connection, and has nothing to do with the row.
///
/// `has_lacked_setup` says whether the run needed a key, a secret or a tool that the host does not have.
pub(super) fn is_setup_failure(failure: &Failure, program: &Program, has_lacked_setup: bool) -> bool {
    let reason = failure.details().get("reason").and_then(Value::as_str);
    let status = failure.details().get("status").and_then(Value::as_i64);
    match failure.kind() {
        ErrorKind::Model | ErrorKind::Tool | ErrorKind::Http if has_lacked_setup && status.is_none() => true,
        ErrorKind::Model => {
            matches!(reason, Some("key" | "quota" | "unreachable" | "rateLimit"))
                || matches!(status, Some(401 | 403 | 404))
        }
        // Without a secret, the address may come from the row, and the next row's may be open to all.
        ErrorKind::Http => status == Some(401) && !program.secret_names().is_empty(),
        _ => false,
    }
}
