//! Answers that are known, in the order in which the run is to get them.

use std::collections::BTreeMap;

use flowc_vm::{Answer, RequestId};

/// Why an answer is on the agenda. Among those due together, this is their order: an answer beats its timeout.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reason {
    Answer,
    Timer,
    /// The timeout of a question to a person, which does not keep the host waiting.
    Deadline,
}

#[derive(Default)]
pub(super) struct Agenda {
    answers: BTreeMap<(u64, Reason, RequestId), Answer>,
    places: BTreeMap<RequestId, (u64, Reason)>,
    deadlines: usize,
}

impl Agenda {
    pub(super) fn add(&mut self, id: RequestId, answer: Answer, due_ms: u64, reason: Reason) {
        self.answers.insert((due_ms, reason, id), answer);
        self.places.insert(id, (due_ms, reason));
        self.deadlines += usize::from(reason == Reason::Deadline);
    }

    pub(super) fn remove(&mut self, id: RequestId) -> Option<Answer> {
        let (due_ms, reason) = self.places.remove(&id)?;
        self.deadlines -= usize::from(reason == Reason::Deadline);
        self.answers.remove(&(due_ms, reason, id))
    }

    pub(super) fn pop(&mut self) -> Option<(RequestId, Answer)> {
        let &(_, _, id) = self.answers.keys().next()?;
        Some((id, self.remove(id)?))
    }

    /// The earliest timer or deadline that is due by `now_ms`.
    pub(super) fn pop_timer(&mut self, now_ms: u64) -> Option<(RequestId, Answer)> {
        let (id, _) = self.timers().next().filter(|&(_, due_ms)| due_ms <= now_ms)?;
        Some((id, self.remove(id)?))
    }

    /// The timers and deadlines, earliest first.
    pub(super) fn timers(&self) -> impl Iterator<Item = (RequestId, u64)> {
        self.answers.keys().filter(|(_, reason, _)| *reason != Reason::Answer).map(|&(due_ms, _, id)| (id, due_ms))
    }

    pub(super) fn next_due(&self) -> Option<u64> {
        self.answers.keys().next().map(|&(due_ms, _, _)| due_ms)
    }

    /// Whether anything but deadlines is left.
    pub(super) fn has_work(&self) -> bool {
        self.answers.len() > self.deadlines
    }
}
