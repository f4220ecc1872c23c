//! Counts the tokens of a batch, and keeps the batch from starting far more rows than its budget allows.
//!
//! Tokens are known only once a model has answered. If 64 rows started at once, a budget for 10 would be exceeded six times
//! over. So each row that is under way is expected to use as much as the average row so far, and new rows wait while that
//! would use up the budget. They start after all if the estimate turns out too high.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use flowc_runtime::Activity;
use flowc_vm::Outcome;

use crate::host::Host;

/// How many rows may be under way at first, and how many more with each that succeeds. The first rows to finish tend to
/// be the cheapest, so their average is trusted only step by step.
const FIRST_ROWS: u64 = 4;
const MORE_ROWS_PER_SUCCESS: u64 = 3;

pub(super) struct Budget {
    limit: Option<u64>,
    /// The tokens of results that were in the store.
    earlier: u64,
    /// The tokens that have been reported since the batch began.
    used: Arc<AtomicU64>,
    /// These count the rows that have had to wait for something. Other rows use no tokens.
    under_way: AtomicU64,
    succeeded: AtomicU64,
    /// The finished rows that have used tokens.
    paid: AtomicU64,
}

impl Budget {
    pub(super) fn new(limit: Option<u64>, earlier: u64) -> Budget {
        let (used, under_way, succeeded, paid) = Default::default();
        Budget { limit, earlier, used, under_way, succeeded, paid }
    }

    /// Returns the host with an observer that counts tokens as answers arrive.
    pub(super) fn observe(&self, host: Host) -> Host {
        let used = Arc::clone(&self.used);
        host.observer(move |observation| {
            if let Activity::Answer { answer, .. } = observation.activity()
                && let Some(usage) = answer.token_usage()
            {
                used.update(Relaxed, Relaxed, |total| total.saturating_add(usage.total()));
            }
        })
    }

    pub(super) fn tokens(&self) -> u64 {
        self.earlier.saturating_add(self.used.load(Relaxed))
    }

    #[inline]
    pub(super) fn is_used_up(&self) -> bool {
        self.limit.is_some_and(|limit| self.tokens() >= limit)
    }

    /// Whether some of the budget is left, but the rows that are under way are expected to use it.
    pub(super) fn is_reserved(&self) -> bool {
        let Some(left) = self.limit.and_then(|limit| limit.checked_sub(self.tokens())).filter(|&left| left > 0) else {
            return false;
        };
        let under_way = self.under_way.load(Relaxed);
        let average = self.used.load(Relaxed).checked_div(self.paid.load(Relaxed)).unwrap_or(0);
        under_way >= FIRST_ROWS + MORE_ROWS_PER_SUCCESS * self.succeeded.load(Relaxed)
            || under_way.saturating_mul(average) >= left
    }

    pub(super) fn note_row_under_way(&self) {
        self.under_way.fetch_add(1, Relaxed);
    }

    /// `outcome` is `None` for a row that has stopped without one.
    pub(super) fn note_row_finished(&self, outcome: Option<&Outcome>) {
        self.succeeded.fetch_add(outcome.is_some_and(|outcome| outcome.result().is_ok()).into(), Relaxed);
        self.paid.fetch_add(outcome.and_then(Outcome::usage).is_some().into(), Relaxed);
        self.under_way.fetch_sub(1, Relaxed);
    }
}
