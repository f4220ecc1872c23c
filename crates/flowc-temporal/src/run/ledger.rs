//! The requests that a run waits for: which are to be sent, and when each timer is due. Times are Unix milliseconds.

use std::collections::{BTreeMap, BTreeSet};

use flowc_vm::{Request, RequestId, RequestKind, Value};

/// The longest wait before a request that no worker served is sent again.
const LONGEST_BACKOFF_MS: i64 = 30_000;

#[derive(Default)]
pub struct Ledger {
    open: BTreeMap<RequestId, Entry>,
    unsent: BTreeSet<RequestId>,
    /// When timers fire, and when requests are sent again.
    agenda: BTreeSet<(i64, RequestId)>,
    /// How many requests each node has made.
    turns: BTreeMap<String, u32>,
}

struct Entry {
    request: Request,
    due: Option<i64>,
    /// The timer of its `timeoutMs`. That of a call is never on the agenda, since its activity has the timeout.
    timeout: Option<RequestId>,
    turn: u32,
    /// How often it has come back unserved, and the last reason.
    returns: u32,
    cause: Option<String>,
}

impl Ledger {
    pub fn counting_from(turns: BTreeMap<String, u32>) -> Ledger {
        Ledger { turns, ..Ledger::default() }
    }

    /// `due` is that of a timer that was already running.
    pub fn add(&mut self, request: Request, now: i64, due: Option<i64>) {
        let (id, kind, mut turn) = (request.id(), request.kind(), 0);
        let guarded = request.guarded_request().and_then(|guarded| self.open.get_mut(&guarded));
        let guarded = guarded.map(|entry| (entry.timeout = Some(id), entry.request.kind()).1);
        if is_call(kind) {
            let count = self.turns.entry(request.node().to_owned()).or_default();
            turn = std::mem::replace(count, count.saturating_add(1));
            self.unsent.insert(id);
        }
        self.open.insert(id, Entry { request, due: None, timeout: None, turn, returns: 0, cause: None });
        match due {
            Some(_) => self.set_due(id, due),
            None if kind == RequestKind::Timer && !guarded.is_some_and(is_call) => {
                self.set_due(id, self.delay_ms(id).map(|delay| now.saturating_add(delay)));
            }
            None => {}
        }
    }

    /// Tells whether it was open.
    pub fn remove(&mut self, id: RequestId) -> bool {
        self.set_due(id, None);
        self.unsent.remove(&id);
        self.open.remove(&id).is_some()
    }

    fn set_due(&mut self, id: RequestId, due: Option<i64>) {
        if let Some(entry) = self.open.get_mut(&id) {
            std::mem::replace(&mut entry.due, due).map(|old| self.agenda.remove(&(old, id)));
            self.agenda.extend(due.map(|due| (due, id)));
        }
    }

    fn delay_ms(&self, timer: RequestId) -> Option<i64> {
        Some(self.open.get(&timer)?.request.payload().get("delayMs").and_then(Value::as_f64).unwrap_or_default() as i64)
    }

    /// The timer of a request's `timeoutMs`, and its length.
    pub fn timeout(&self, id: RequestId) -> Option<(RequestId, i64)> {
        let timer = self.open.get(&id)?.timeout?;
        Some((timer, self.delay_ms(timer)?))
    }

    /// The oldest request that is to be sent, its turn, and how many there are.
    pub fn next_unsent(&self) -> Option<(Request, u32, usize)> {
        self.unsent.first().map(|id| (self.open[id].request.clone(), self.open[id].turn, self.unsent.len()))
    }

    pub fn sent(&mut self, id: RequestId) {
        self.unsent.remove(&id);
    }

    /// It is sent again at once, and then after 1, 2, 4 seconds and so on.
    pub fn returned(&mut self, id: RequestId, cause: String, now: i64) {
        let Some(entry) = self.open.get_mut(&id) else { return };
        let wait =
            entry.returns.checked_sub(1).map_or(0, |doublings| (1000 << doublings.min(8)).min(LONGEST_BACKOFF_MS));
        (entry.returns, entry.cause) = (entry.returns + 1, Some(cause));
        self.set_due(id, Some(now + wait));
    }

    pub fn next_due(&self) -> Option<i64> {
        self.agenda.first().map(|&(due, _)| due)
    }

    /// Lets time pass, up to the next timer that fires, which it gives.
    pub fn next_fired(&mut self, now: i64) -> Option<RequestId> {
        while let Some(&(_, id)) = self.agenda.first().filter(|&&(due, _)| due <= now) {
            self.set_due(id, None);
            if !is_call(self.open[&id].request.kind()) {
                return Some(id);
            }
            self.unsent.insert(id);
        }
        None
    }

    pub fn questions(&self) -> impl Iterator<Item = &Request> {
        self.open.values().map(|entry| &entry.request).filter(|request| request.kind() == RequestKind::Ask)
    }

    /// Whether this is the timer of an open question.
    pub fn is_deadline(&self, timer: RequestId) -> bool {
        let guarded = self.open.get(&timer).and_then(|timer| self.open.get(&timer.request.guarded_request()?));
        guarded.is_some_and(|entry| entry.request.kind() == RequestKind::Ask)
    }

    pub fn deadline(&self, question: RequestId) -> Option<i64> {
        self.open.get(&self.open.get(&question)?.timeout?)?.due
    }

    /// Whether all that is open is questions and their deadlines.
    pub fn only_asks(&self) -> bool {
        let entries = self.questions().map(|question| 1 + usize::from(self.deadline(question.id()).is_some()));
        !self.open.is_empty() && entries.sum::<usize>() == self.open.len()
    }

    /// Why the first request that waits to be sent again came back.
    pub fn trouble(&self) -> Option<String> {
        let mut waiting = self.open.values().filter(|entry| entry.due.is_some());
        waiting
            .find_map(|entry| Some(format!("`{}` waits for a worker: {}", entry.request.node(), entry.cause.as_ref()?)))
    }

    pub fn timers(&self) -> Vec<(RequestId, i64)> {
        self.agenda
            .iter()
            .filter(|(_, id)| !is_call(self.open[id].request.kind()))
            .map(|&(due, id)| (id, due))
            .collect()
    }

    /// The counts from which adding the open requests again gives the present ones.
    pub fn turns_before_open(&self) -> BTreeMap<String, u32> {
        let mut turns = self.turns.clone();
        for entry in self.open.values().filter(|entry| is_call(entry.request.kind())) {
            turns.entry(entry.request.node().to_owned()).and_modify(|count| *count -= 1);
        }
        turns
    }
}

fn is_call(kind: RequestKind) -> bool {
    !matches!(kind, RequestKind::Ask | RequestKind::Timer)
}
