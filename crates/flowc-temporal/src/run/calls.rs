//! What the workflow knows about its calls beyond what the runtime tracks.
//!
//! Each call gets a *turn*, which counts the earlier calls with the same mock key. A worker has no memory of the run, so it
//! picks a mock by that number. And if no worker serves a call, the call is sent again after a growing delay.

use std::collections::{BTreeMap, BTreeSet};

use flowc_runtime::node_mock_key;
use flowc_vm::{Request, RequestId};

/// The longest wait before a call that no worker served is sent again.
const MAX_BACKOFF_MS: i64 = 30_000;

#[derive(Default)]
pub struct Calls {
    open: BTreeMap<RequestId, Call>,
    /// The calls that wait to be sent again, by the time in Unix milliseconds at which they are due.
    resends: BTreeSet<(i64, RequestId)>,
    /// How many calls each node has made. An agent's tools and summaries are counted apart from its model.
    counts: BTreeMap<String, u32>,
}

struct Call {
    turn: u32,
    /// How often it has come back unserved.
    returns: u32,
    resend_ms: Option<i64>,
}

impl Calls {
    pub fn counting_from(counts: BTreeMap<String, u32>) -> Calls {
        Calls { counts, ..Calls::default() }
    }

    pub fn add(&mut self, request: &Request) {
        let count = self.counts.entry(node_mock_key(request)).or_default();
        let turn = std::mem::replace(count, count.saturating_add(1));
        self.open.insert(request.id(), Call { turn, returns: 0, resend_ms: None });
    }

    pub fn remove(&mut self, id: RequestId) {
        if let Some(due_ms) = self.open.remove(&id).and_then(|call| call.resend_ms) {
            self.resends.remove(&(due_ms, id));
        }
    }

    pub fn turn(&self, id: RequestId) -> u32 {
        self.open.get(&id).map_or(0, |call| call.turn)
    }

    /// The first resend is due at once. Later ones are due after 1, 2, 4 seconds and so on.
    pub fn schedule_resend(&mut self, id: RequestId, now_ms: i64) {
        let Some(call) = self.open.get_mut(&id) else { return };
        let wait_ms = call.returns.checked_sub(1).map_or(0, |doublings| (1000 << doublings.min(8)).min(MAX_BACKOFF_MS));
        (call.returns, call.resend_ms) = (call.returns + 1, Some(now_ms + wait_ms));
        self.resends.insert((now_ms + wait_ms, id));
    }

    pub fn next_resend(&self) -> Option<i64> {
        self.resends.first().map(|&(due_ms, _)| due_ms)
    }

    /// Removes the earliest resend, if it is due.
    pub fn pop_resend(&mut self, now_ms: i64) -> Option<RequestId> {
        self.next_resend().filter(|&due_ms| due_ms <= now_ms)?;
        self.resends.pop_first().map(|(_, id)| id)
    }

    /// The counts as they were before the `open` calls were made. A continued execution adds those calls again.
    pub fn counts_before<'a>(&self, open: impl Iterator<Item = &'a Request>) -> BTreeMap<String, u32> {
        let mut counts = self.counts.clone();
        for call in open {
            counts.entry(node_mock_key(call)).and_modify(|count| *count -= 1);
        }
        counts
    }
}
