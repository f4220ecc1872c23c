//! A priority queue of the answers that a run will get, ordered by the time at which each is due.
//!
//! Timers, mocked answers and the answers of providers all pass through this one queue. The order in which a run gets
//! its answers therefore depends only on their times, and real and virtual time differ only in how the host waits.

use std::collections::BTreeMap;

use flowc_vm::{Answer, RequestId};

/// What an entry of the queue is. Entries that are due in the same millisecond are delivered in this order, so an
/// answer that arrives together with its timeout is still used.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum EntryKind {
    /// The answer to a call or a question.
    Answer,
    /// The timeout of a call, or the wait before a retry.
    Timer,
    /// The timeout of this question. A host does not stay alive to wait for it.
    Deadline(RequestId),
}

#[derive(Default)]
pub(crate) struct TimerQueue {
    by_due_time: BTreeMap<(i64, EntryKind, RequestId), Answer>,
    /// Finds the entry of a request, so that it can be removed.
    by_request: BTreeMap<RequestId, (i64, EntryKind)>,
    deadline_count: usize,
}

impl TimerQueue {
    /// Adds an entry, in place of any that the request already has.
    pub(crate) fn insert(&mut self, id: RequestId, answer: Answer, due_ms: i64, kind: EntryKind) {
        self.remove(id);
        self.by_due_time.insert((due_ms, kind, id), answer);
        self.by_request.insert(id, (due_ms, kind));
        self.deadline_count += usize::from(matches!(kind, EntryKind::Deadline(_)));
    }

    pub(crate) fn remove(&mut self, id: RequestId) -> Option<Answer> {
        let (due_ms, kind) = self.by_request.remove(&id)?;
        self.deadline_count -= usize::from(matches!(kind, EntryKind::Deadline(_)));
        self.by_due_time.remove(&(due_ms, kind, id))
    }

    /// Removes the earliest entry, if it is due.
    pub(crate) fn pop_due(&mut self, now_ms: i64) -> Option<(RequestId, Answer)> {
        let &(_, _, id) = self.by_due_time.keys().next().filter(|(due_ms, ..)| *due_ms <= now_ms)?;
        Some((id, self.remove(id)?))
    }

    /// Lists the timers and deadlines, earliest first.
    pub(crate) fn timers(&self) -> impl Iterator<Item = (i64, EntryKind, RequestId)> {
        self.by_due_time.keys().copied().filter(|(_, kind, _)| *kind != EntryKind::Answer)
    }

    pub(crate) fn next_due(&self) -> Option<i64> {
        self.by_due_time.keys().next().map(|&(due_ms, ..)| due_ms)
    }

    pub(crate) fn holds_only_deadlines(&self) -> bool {
        self.by_due_time.len() == self.deadline_count
    }
}
