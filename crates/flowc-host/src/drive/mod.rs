//! The loop that advances a run and feeds it answers.
//!
//! A request goes to the first of: its mock, a provider that serves it, a person (an `ask` only), or a refusal. Every
//! answer, whoever gave it, then passes through one agenda ordered by time, so the real and the virtual clock differ
//! only in how they wait.

mod agenda;
mod clock;
mod provider;
#[cfg(test)]
mod tests;
mod waiting;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use flowc_vm::{Answer, Event, Outcome, Request, RequestId, RequestKind, Run, Status, Value};

use self::agenda::{Agenda, Reason};
use self::clock::Clock;
use self::provider::{Calls, Message};
pub(crate) use self::provider::{Provider, Reply, Work};
pub use self::waiting::{NotWaiting, Progress, WaitingRun};
use crate::mocks::{Lookup, UnusedMocks};
use crate::{Activity, Host, Observation, StartTime};

/// How far an observed run goes before its events are passed on, so that they are prompt and do not pile up.
const OBSERVED_SLICE: u64 = 100_000;

/// The host's side of a run. It allocates nothing until the first request.
pub(crate) struct Driver {
    clock: Clock,
    /// The moment at which the clock read zero.
    began: StartTime,
    agenda: Agenda,
    calls: Calls,
    unused_mocks: Option<UnusedMocks>,
    /// The asks that only a person can answer.
    questions: BTreeMap<RequestId, Question>,
    /// The questions by the branch that waits on them, since a timer names only its branch.
    asking_branches: BTreeSet<(u64, RequestId)>,
}

struct Question {
    request: Request,
    deadline_ms: Option<u64>,
}

impl Driver {
    pub(crate) fn new(host: &Host, began: StartTime) -> Self {
        Self {
            clock: if host.mocks.is_some() { Clock::Virtual(0) } else { Clock::real() },
            began,
            agenda: Agenda::default(),
            calls: Calls::default(),
            unused_mocks: None,
            questions: BTreeMap::new(),
            asking_branches: BTreeSet::new(),
        }
    }

    /// Gives the outcome, or `None` when all that is left is to wait for a person.
    pub(crate) fn drive(&mut self, host: &Host, run: &mut Run, run_id: &str) -> Option<Outcome> {
        loop {
            let status = if host.observer.is_some() { run.advance_by(OBSERVED_SLICE) } else { run.advance() };
            let finished = matches!(status, Status::Finished(_));
            for event in run.events() {
                self.handle(host, run_id, event, finished);
            }
            match status {
                Status::Finished(outcome) => return Some(outcome),
                Status::Waiting => {
                    let (id, answer) = self.next_answer(host, run_id)?;
                    self.deliver(host, run, run_id, id, answer);
                }
                _ => {}
            }
        }
    }

    fn observe(&self, host: &Host, run: &str, activity: Activity<'_>) {
        if let Some(observer) = &host.observer {
            observer(&Observation { run, at_ms: self.clock.now_ms(), activity });
        }
    }

    fn handle(&mut self, host: &Host, run_id: &str, event: Event, finished: bool) {
        match event {
            Event::Request(request) => {
                self.observe(host, run_id, Activity::Request(&request));
                if !finished {
                    self.dispatch(host, run_id, request);
                }
            }
            Event::Cancel(id) => {
                self.observe(host, run_id, Activity::Cancel(id));
                self.forget(id);
            }
            Event::Output(text) => self.observe(host, run_id, Activity::Output(&text)),
            Event::Node(visit) => self.observe(host, run_id, Activity::Node(&visit)),
            _ => {}
        }
    }

    fn dispatch(&mut self, host: &Host, run_id: &str, request: Request) {
        let (id, now) = (request.id(), self.clock.now_ms());
        if request.kind() == RequestKind::Timer {
            return self.set_timer(&request, now);
        }
        let lookup = match &host.mocks {
            Some(mocks) => mocks.take(&request, self.unused_mocks.get_or_insert_default()),
            None => Lookup::Unmocked,
        };
        if let Lookup::Found(mock) = lookup {
            self.agenda.add(id, mock.answer.clone(), now.saturating_add(mock.delay_ms), Reason::Answer);
        } else if let Some(provider) = host.provider_of(&request) {
            self.calls.begin(provider, request);
            // Real work takes no virtual time, and is done one call at a time to keep the order repeatable.
            while matches!(self.clock, Clock::Virtual(_)) && self.calls.any_open() {
                self.receive_until(host, run_id, None);
            }
        } else if request.kind() == RequestKind::Ask {
            self.asking_branches.insert((request.branch(), id));
            self.questions.insert(id, Question { request, deadline_ms: None });
        } else {
            self.agenda.add(id, Answer::error(&refusal(host, &request, &lookup)), now, Reason::Answer);
        }
    }

    fn set_timer(&mut self, timer: &Request, now: u64) {
        let delay = timer.payload().get("delayMs").and_then(Value::as_f64).unwrap_or_default();
        let due = now.saturating_add(delay as u64);
        // The VM raises a timeout's timer just after the request that it guards.
        let guarded = self.asking_branches.range(..(timer.branch(), timer.id())).next_back();
        let question = guarded.filter(|(branch, _)| *branch == timer.branch());
        let reason = match question.and_then(|(_, id)| self.questions.get_mut(id)) {
            Some(question) => {
                question.deadline_ms = Some(due);
                Reason::Deadline
            }
            None => Reason::Timer,
        };
        self.agenda.add(timer.id(), Answer::result(Value::NULL), due, reason);
    }

    fn close_question(&mut self, id: RequestId) -> Option<Question> {
        let question = self.questions.remove(&id)?;
        self.asking_branches.remove(&(question.request.branch(), id));
        Some(question)
    }

    fn forget(&mut self, id: RequestId) {
        self.agenda.remove(id);
        self.calls.abandon(id);
        self.close_question(id);
    }

    /// Waits for whatever is due next. A person's deadline is not waited for, though it fires if it is passed.
    fn next_answer(&mut self, host: &Host, run_id: &str) -> Option<(RequestId, Answer)> {
        loop {
            let now = self.clock.now_ms();
            self.catch_up(host, run_id);
            let due = self.agenda.next_due();
            if due.is_some_and(|due| due <= now) {
                return self.agenda.pop();
            } else if self.calls.any_open() {
                self.receive_until(host, run_id, due);
            } else if self.agenda.has_work() {
                self.clock.wait_until(due?);
            } else {
                return None;
            }
        }
    }

    /// Takes a provider's next message, unless the clock reaches `limit_ms` first.
    fn receive_until(&mut self, host: &Host, run_id: &str, limit_ms: Option<u64>) {
        if let Some(received) = self.calls.receive(limit_ms.map(|limit| self.clock.time_until(limit))) {
            self.take(host, run_id, received);
        }
    }

    /// Takes the messages that came while the run was busy, so that an answer given in time beats its timeout.
    fn catch_up(&mut self, host: &Host, run_id: &str) {
        let began = Instant::now();
        while let Some(received @ (.., sent)) = self.calls.arrived() {
            self.take(host, run_id, received);
            // A provider that never stops sending must not keep its own timeout from firing.
            if sent > began {
                return;
            }
        }
    }

    fn take(&mut self, host: &Host, run_id: &str, (request, message, sent): (Request, Message, Instant)) {
        match message {
            Message::Answer(answer) => {
                self.agenda.add(request.id(), answer, self.clock.reading_at(sent), Reason::Answer)
            }
            Message::Text(text) => self.observe(host, run_id, Activity::Text(&request, &text)),
            Message::Log(level, line) => self.observe(host, run_id, Activity::Log(&request, level, &line)),
        }
    }

    fn deliver(&mut self, host: &Host, run: &mut Run, run_id: &str, id: RequestId, answer: Answer) {
        self.observe(host, run_id, Activity::Answer(id, &answer));
        let taken = run.answer(id, answer);
        debug_assert!(taken.is_ok(), "a request that is cancelled leaves the agenda");
    }

    /// Gives a person's answer, which takes its turn after any deadline that has already passed.
    pub(crate) fn answer_question(&mut self, id: RequestId, answer: Answer) -> Result<(), NotWaiting> {
        self.close_question(id).ok_or(NotWaiting(id))?;
        self.agenda.add(id, answer, self.clock.now_ms(), Reason::Answer);
        Ok(())
    }

    pub(crate) fn questions(&self) -> impl Iterator<Item = &Request> {
        self.questions.values().map(|question| &question.request)
    }

    pub(crate) fn now_ms(&self) -> u64 {
        self.clock.now_ms()
    }

    /// Moves the clock on to `limit_ms`, or to the first deadline before it. Tells whether one fell due.
    pub(crate) fn pass_time(&mut self, limit_ms: u64) -> bool {
        let deadline = self.agenda.next_due().filter(|&due| due <= limit_ms);
        self.clock.wait_until(deadline.unwrap_or(limit_ms));
        deadline.is_some()
    }

    /// Readies the driver for the next run of a conversation, keeping the clock and the place in the mocks.
    pub(crate) fn clear_requests(&mut self) {
        self.agenda = Agenda::default();
        self.calls = Calls::default();
        self.questions.clear();
        self.asking_branches.clear();
    }
}

/// Why a request cannot be served, and what to do about it.
fn refusal(host: &Host, request: &Request, lookup: &Lookup<'_>) -> String {
    let node = request.node();
    let wanted = match (request.kind(), request.payload().get("name").and_then(Value::as_str)) {
        (RequestKind::Tool, Some(name)) => format!("the tool `{name}`"),
        (kind, _) => format!("{} requests", kind.name()),
    };
    match lookup {
        Lookup::NoneMatches => format!("no mock for `{node}` has a `match` that this request contains"),
        _ if host.mocks.is_some() => format!("there is no mock for `{node}`, and nothing else serves {wanted}"),
        _ => format!("nothing serves {wanted}; give `{node}` a mock"),
    }
}
