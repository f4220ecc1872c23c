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

/// Only the latest failures are remembered, which bounds memory.
const REMEMBERED_FAILURES: usize = 1 << 16;

pub(super) struct StopRules {
    pub(super) budget: Budget,
    /// For each [`Suspect`], the indexes of the rows that have failed. It is `None` if failures never stop the batch.
    failures: Option<[Mutex<BTreeSet<u64>>; 2]>,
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
            failures: (!options.keeps_going && !has_mocks).then(Default::default),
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
        let may_start = self.cause.get().is_none() && !self.is_interrupted();
        if !may_start {
            self.has_refused.store(true, Ordering::Relaxed);
        }
        may_start
    }

    /// Whether new rows must wait until those under way have shown what they cost.
    pub(super) fn must_wait_for_budget(&self) -> bool {
        self.budget.is_reserved() && !self.is_interrupted()
    }

    /// Notes a row that has failed for a cause that may not be its own.
    pub(super) fn note_failure(&self, index: u64, suspect: Suspect, message: &str) {
        let Some(failures) = &self.failures else { return };
        let mut failures = failures[suspect as usize].lock().unwrap_or_else(PoisonError::into_inner);
        let needed = suspect.adjacent_failures_to_stop();
        failures.insert(index);
        let has_failed = |index: &u64| failures.contains(index);
        let before = (0..index).rev().take(needed).take_while(has_failed).count();
        let from_here = (index..).take(needed).take_while(has_failed).count();
        if before + from_here >= needed {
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

/// What may have caused a failure, other than its row.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Suspect {
    /// The host's keys, account or connection, which have nothing to do with the row.
    Setup,
    /// A model's server has rejected the request or has failed. One row can cause that, and so can a wrong option.
    Server,
}

impl Suspect {
    /// `has_lacked_setup` says whether the run needed a key, a secret or a tool that the host does not have.
    pub(super) fn of(failure: &Failure, program: &Program, has_lacked_setup: bool) -> Option<Suspect> {
        let reason = failure.details().get("reason").and_then(Value::as_str);
        let status = failure.details().get("status").and_then(Value::as_i64);
        match (failure.kind(), reason, status) {
            (ErrorKind::Model | ErrorKind::Tool | ErrorKind::Http, _, None) if has_lacked_setup => Some(Suspect::Setup),
            (ErrorKind::Model, Some("key" | "quota" | "unreachable" | "rateLimit"), _)
            | (ErrorKind::Model, _, Some(401 | 403 | 404)) => Some(Suspect::Setup),
            (ErrorKind::Model, Some("request" | "server" | "stalled"), _) => Some(Suspect::Server),
            // Without a secret, the address may come from the row, and the next row's may be open to all.
            (ErrorKind::Http, _, Some(401)) if !program.secret_names().is_empty() => Some(Suspect::Setup),
            _ => None,
        }
    }

    fn adjacent_failures_to_stop(self) -> usize {
        match self {
            Suspect::Setup => 10,
            Suspect::Server => 100,
        }
    }
}
