//! The loop that advances a run and feeds it answers.
//!
//! A request goes to the first of: its mock, a provider that serves it, a person (an `ask` only), or a refusal. Every
//! answer, whoever gave it, then passes through one agenda ordered by time, so the real and the virtual clock differ
//! only in how they wait.
//!
//! The driver never blocks. It takes a [`Step`] and says how long there is nothing to do; `pace.rs` does the waiting.

mod agenda;
mod clock;
mod keeper;
mod pace;
mod provider;
mod questions;
mod settings;
mod single;
mod spans;
mod stranded;
#[cfg(test)]
mod tests;
mod waiting;

use std::collections::BTreeMap;
use std::task::Waker;
use std::time::{Duration, Instant};

use flowc_vm::{
    Answer, Event, HostState, Outcome, Request, RequestId, RequestKind, Run, Status, ThinkingFilter, Value,
};

use self::agenda::{Agenda, Reason};
use self::clock::{Clock, Cutoff};
pub(crate) use self::keeper::{Keeper, Standing};
use self::provider::Calls;
pub(crate) use self::provider::{Message, Provider, Reply, Reporter, Unready, Work};
pub use self::questions::{choose_question, describe_question};
pub(crate) use self::settings::ModelOverride;
use self::settings::RunSettings;
use self::spans::Spans;
pub(crate) use self::spans::wants_nodes;
use self::stranded::Stranded;
pub use self::waiting::{NotWaiting, Progress, RefusedAnswer, WaitingRun};
use crate::mocks::Lookup;
use crate::start_time::Zone;
use crate::{Activity, Host, Observation, RunError, StartTime};

/// How far a run goes before its observers, its keeper and its caller hear of it, so that they do so promptly.
const SLICE: u64 = 100_000;

/// The default of [`Host::max_open_requests`].
const OPEN_REQUESTS: usize = 256;

/// Where a step left a run.
#[doc(hidden)]
pub enum Step {
    /// There is more to do at once.
    Busy,
    /// There is nothing to do for this long, unless the waker is woken.
    Asleep(Duration),
    /// With the outcome, or `None` when all that is left is to wait for a person.
    Ended(Option<Outcome>),
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// Nobody is driving it.
    Parked,
    Computing,
    Listening,
}

/// The host's side of a run. It allocates nothing until the first request.
pub(crate) struct Driver {
    phase: Phase,
    clock: Clock,
    cutoff: Cutoff,
    /// The moment at which the clock read zero.
    began: StartTime,
    /// What the run's own time was at that moment. It differs if the run was given a start time.
    run_began_ms: Option<i64>,
    agenda: Agenda,
    /// Requests for providers, held back until the run that made them has been saved, and there is room for them.
    outbox: BTreeMap<RequestId, Request>,
    calls: Calls,
    keeper: Option<Box<dyn Keeper>>,
    spans: Option<Box<Spans>>,
    /// Whether the run has begun, asked or been answered since the keeper last saw it.
    has_changed: bool,
    settings: RunSettings,
    /// The asks that only a person can answer.
    questions: BTreeMap<RequestId, Question>,
    /// For each call that has a `timeoutMs`, its timer and length. The timer runs only while the call is under way.
    timeouts: BTreeMap<RequestId, (RequestId, u64)>,
    /// For each model call that has streamed, what holds back its thinking.
    streams: BTreeMap<RequestId, ThinkingFilter>,
    /// Only for a run that was loaded from a store.
    stranded: Option<Box<Stranded>>,
}

struct Question {
    request: Request,
    deadline_ms: Option<u64>,
}

impl Driver {
    pub(crate) fn new(host: &Host, began: StartTime) -> Self {
        let mut settings = RunSettings::of(host);
        settings.zone = began.is_local.then_some(Zone::Local);
        Self::with_settings(settings, began)
    }

    fn with_settings(settings: RunSettings, began: StartTime) -> Self {
        Self {
            phase: Phase::Parked,
            clock: Clock::starting_at(0, settings.has_mocks()),
            cutoff: Cutoff::after(None),
            began,
            run_began_ms: None,
            agenda: Agenda::default(),
            outbox: BTreeMap::new(),
            calls: Calls::default(),
            keeper: None,
            spans: None,
            has_changed: true,
            settings,
            questions: BTreeMap::new(),
            timeouts: BTreeMap::new(),
            streams: BTreeMap::new(),
            stranded: None,
        }
    }

    /// The driver of a restored run. A question's deadline and the wait before a retry are absolute, and fire first if they
    /// have passed. A request that is sent again gets its whole timeout again, and so does a timer that was not saved.
    pub(crate) fn restore(host: &Host, run: &mut Run, saved: HostState, strands: bool) -> Self {
        let (now, timers) = (host.now(), BTreeMap::from_iter(saved.timers));
        // The clock reads zero at the earliest moment that it must be able to show.
        let began = now.at(timers.values().copied().fold(now.unix_ms, i64::min));
        let mut settings = RunSettings::from_value(&saved.settings);
        settings.adopt(host);
        let mut driver = Driver::with_settings(settings, began);
        run.set_trace(host.traces_nodes());
        driver.clock.skip(now.unix_ms.abs_diff(began.unix_ms));
        driver.run_began_ms = Some(began.unix_ms);
        driver.stranded = strands.then(Box::default);
        for request in run.pending() {
            driver.observe(host, run.id(), Activity::Request(request));
            let guards_call = request.guarded_request().is_some_and(|id| !driver.questions.contains_key(&id));
            match timers.get(&request.id()) {
                Some(due) if request.kind() == RequestKind::Timer && !guards_call => {
                    driver.set_timer(request, due.abs_diff(began.unix_ms))
                }
                _ => driver.dispatch(host, request.clone()),
            }
        }
        while let Some((id, answer)) = driver.agenda.pop_timer(now.unix_ms.abs_diff(began.unix_ms)) {
            // It is open, since it was pending a moment ago.
            let _ = run.answer(id, driver.settings.timed(answer, now.unix_ms));
        }
        driver
    }

    pub(crate) fn keep_with(&mut self, keeper: Box<dyn Keeper>) {
        self.keeper = Some(keeper);
    }

    /// Runs one slice, or hands over one answer.
    pub(crate) fn step(&mut self, host: &Host, run: &mut Run, waker: &Waker) -> Result<Step, RunError> {
        if self.phase == Phase::Parked {
            self.settings.adopt(host);
            if self.clock.is_virtual() != self.settings.has_mocks() {
                self.clock = Clock::starting_at(self.clock.now_ms(), self.settings.has_mocks());
            }
            self.run_began_ms.get_or_insert(run.now_ms());
            self.spans = Spans::open(run.id());
            self.cutoff = Cutoff::after(host.max_time);
            self.phase = Phase::Computing;
        }
        self.calls.poll(waker);
        let step = if let Some(time) = host.max_time.filter(|_| self.cutoff.has_passed()) {
            run.stop(&format!("the run exceeded its time limit of {} s", time.as_secs_f64()));
            self.compute(host, run)
        } else if self.clock.is_virtual() && self.calls.any_open() {
            Ok(self.await_real_work(host, run.id()))
        } else if self.phase == Phase::Listening {
            self.listen(host, run)
        } else {
            self.compute(host, run)
        };
        let outcome = match &step {
            Ok(Step::Busy) => {
                // Calls begin in the step that starts their timeouts, however late the next one is.
                self.calls.poll(waker);
                return step;
            }
            Ok(Step::Asleep(_)) => return step,
            Ok(Step::Ended(outcome)) => outcome.as_ref(),
            Err(_) => None,
        };
        self.phase = Phase::Parked;
        self.spans.take().into_iter().for_each(|spans| spans.close(outcome));
        step
    }

    fn compute(&mut self, host: &Host, run: &mut Run) -> Result<Step, RunError> {
        let status = run.advance_by(SLICE);
        for event in run.events() {
            self.handle(host, run.id(), event, matches!(status, Status::Finished(_)));
        }
        if let Status::Finished(outcome) = status {
            let kept = self.keeper.iter_mut().try_fold(outcome, |outcome, keeper| keeper.finish(run, outcome));
            return kept.map(|outcome| Step::Ended(Some(outcome)));
        }
        let is_waiting = matches!(status, Status::Waiting);
        if std::mem::take(&mut self.has_changed) || is_waiting && self.is_idle() {
            self.commit(run, is_waiting)?;
        }
        self.send(host);
        if is_waiting {
            self.spans.iter_mut().for_each(|spans| spans.rest());
            self.phase = Phase::Listening;
        }
        Ok(Step::Busy)
    }

    /// Real work takes no virtual time, and is done one call at a time to keep the order repeatable.
    fn await_real_work(&mut self, host: &Host, run_id: &str) -> Step {
        self.catch_up(host, run_id);
        if self.calls.any_open() {
            return Step::Asleep(self.cutoff.shorten(Duration::MAX));
        }
        self.send(host);
        Step::Busy
    }

    /// Hands over whatever is due. A person's deadline is not waited for, though it fires if it is passed.
    fn listen(&mut self, host: &Host, run: &mut Run) -> Result<Step, RunError> {
        let now = self.clock.now_ms();
        self.catch_up(host, run.id());
        let due = self.agenda.next_due();
        if due.is_some_and(|due| due <= now)
            && let Some((id, answer)) = self.agenda.pop()
        {
            self.deliver(host, run, id, answer);
            self.deliver_the_rest(host, run);
            self.phase = Phase::Computing;
            return Ok(Step::Busy);
        }
        // A call that was refused or abandoned has made room for another.
        if self.send(host) {
            return Ok(Step::Busy);
        }
        if self.is_idle() {
            let missing = self.stranded.as_ref().and_then(|stranded| stranded.error(run.id()));
            return missing.map_or(Ok(Step::Ended(None)), Err);
        }
        let wait = due.map_or(Duration::MAX, |due| self.clock.reach(due));
        Ok(if wait.is_zero() { Step::Busy } else { Step::Asleep(self.cutoff.shorten(wait)) })
    }

    fn is_idle(&self) -> bool {
        self.outbox.is_empty() && !self.calls.any_open() && !self.agenda.has_work()
    }

    pub(crate) fn commit(&mut self, run: &mut Run, is_waiting: bool) -> Result<(), RunError> {
        if self.keeper.is_none() {
            return Ok(());
        }
        let standing = Standing {
            is_idle: is_waiting && self.is_idle() && self.stranded.iter().all(|stranded| stranded.is_empty()),
            questions: self.describe_questions(),
            state: self.state(),
        };
        self.keeper.iter_mut().try_for_each(|keeper| keeper.commit(run, &standing))
    }

    /// What is saved beside the VM's own state.
    fn state(&self) -> HostState {
        let timers = self.agenda.timers().map(|(id, due)| (id, self.began.after(due).unix_ms)).collect();
        HostState { timers, settings: self.settings.to_value() }
    }

    fn observe(&mut self, host: &Host, run: &str, activity: Activity<'_>) {
        self.spans.iter_mut().for_each(|spans| spans.note(activity));
        for observer in &host.observers {
            observer(&Observation { run, at_ms: self.clock.now_ms(), activity });
        }
    }

    fn handle(&mut self, host: &Host, run_id: &str, event: Event, finished: bool) {
        match event {
            Event::Request(request) => {
                self.observe(host, run_id, Activity::Request(&request));
                self.has_changed = true;
                if !finished {
                    self.dispatch(host, request);
                }
                if self.keeper.is_none() && !self.clock.is_virtual() {
                    self.send(host);
                }
            }
            Event::Cancel(id) => {
                self.observe(host, run_id, Activity::Cancel(id));
                self.forget(id);
            }
            Event::Output { text, .. } => self.observe(host, run_id, Activity::Output { text: &text }),
            Event::Node(visit) => self.observe(host, run_id, Activity::Node(&visit)),
            Event::ToolError(call) => self.observe(host, run_id, Activity::ToolError(&call)),
            _ => {}
        }
    }

    /// Decides who answers a request. Nothing outside the process hears of it yet.
    fn dispatch(&mut self, host: &Host, request: Request) {
        let (id, now) = (request.id(), self.clock.now_ms());
        if request.kind() == RequestKind::Timer {
            let delay = request.payload().get("delayMs").and_then(Value::as_f64).unwrap_or_default() as u64;
            let Some(call) = request.guarded_request().filter(|guarded| !self.questions.contains_key(guarded)) else {
                return self.set_timer(&request, now.saturating_add(delay));
            };
            self.timeouts.insert(call, (id, delay));
            if !(self.outbox.contains_key(&call) || self.stranded.iter().any(|stranded| stranded.contains(call))) {
                self.start_timeout(call, now);
            }
            return;
        }
        let no_mock_matches = match self.settings.take_mock(&request) {
            Lookup::Found(mock) => {
                return self.agenda.add(id, mock.answer.clone(), now.saturating_add(mock.delay_ms), Reason::Answer);
            }
            lookup => matches!(lookup, Lookup::NoneMatches),
        };
        if self.settings.provider(host, &request).is_some() {
            self.outbox.insert(id, request);
        } else if request.kind() == RequestKind::Ask {
            self.questions.insert(id, Question { request, deadline_ms: None });
        } else {
            let refusal = self.settings.refusal(host, &request, no_mock_matches);
            // Mocks that were given just now are all that the caller wants used, so nothing is missing.
            match host.mocks {
                Some(_) => self.agenda.add(id, refusal, now, Reason::Answer),
                None => self.refuse(&request, refusal, now),
            }
        }
    }

    /// Starts the timeout of a call, if it has one, from the moment at which the call is really sent.
    fn start_timeout(&mut self, call: RequestId, sent_ms: u64) {
        self.stop_timeout(call);
        if let Some(&(timer, delay)) = self.timeouts.get(&call) {
            self.agenda.add(timer, Answer::result(Value::NULL), sent_ms.saturating_add(delay), Reason::Timer);
        }
    }

    fn stop_timeout(&mut self, call: RequestId) {
        if let Some(&(timer, _)) = self.timeouts.get(&call) {
            self.agenda.remove(timer);
        }
    }

    /// Tells whether it took anything from the outbox.
    fn send(&mut self, host: &Host) -> bool {
        let most = if self.clock.is_virtual() { 1 } else { host.max_open_requests.map_or(OPEN_REQUESTS, Into::into) };
        let waiting = self.outbox.len();
        while self.calls.count() < most
            && !self.cutoff.has_passed()
            && let Some((_, request)) = self.outbox.pop_first()
        {
            let now = self.clock.now_ms();
            self.start_timeout(request.id(), now);
            match self.settings.provider(host, &request) {
                Some(provider) => {
                    self.calls.begin(provider, host.secrets_of(request.program()), self.settings.prepare(request))
                }
                None => self.refuse(&request, self.settings.refusal(host, &request, false), now),
            }
        }
        self.outbox.len() < waiting
    }

    /// Fails a request that the host is not set up for, unless the run can be resumed with a host that is.
    fn refuse(&mut self, request: &Request, refusal: Answer, at_ms: u64) {
        self.stop_timeout(request.id());
        match &mut self.stranded {
            Some(stranded) => stranded.add(request, &refusal),
            None => self.agenda.add(request.id(), refusal.missing_setup(), at_ms, Reason::Answer),
        }
    }

    /// Hands over every other answer that has come, so that one commit saves them all and a crash loses none.
    fn deliver_the_rest(&mut self, host: &Host, run: &mut Run) {
        if self.keeper.is_none() || self.clock.is_virtual() {
            return;
        }
        self.catch_up(host, run.id());
        while self.agenda.next_due().is_some_and(|due| due <= self.clock.now_ms())
            && let Some((id, answer)) = self.agenda.pop()
        {
            self.deliver(host, run, id, answer);
        }
    }

    /// Sets a question's deadline, or the wait before a retry.
    fn set_timer(&mut self, timer: &Request, due: u64) {
        let reason = match timer.guarded_request().and_then(|id| self.questions.get_mut(&id)) {
            Some(question) => {
                question.deadline_ms = Some(due);
                Reason::Deadline
            }
            None => Reason::Timer,
        };
        self.agenda.add(timer.id(), Answer::result(Value::NULL), due, reason);
    }

    fn forget(&mut self, id: RequestId) {
        self.agenda.remove(id);
        self.outbox.remove(&id);
        self.calls.abandon(id);
        self.stranded.iter_mut().for_each(|stranded| stranded.remove(id));
        self.questions.remove(&id);
        self.close(id);
    }

    /// Drops what was kept for a request that has been answered or cancelled.
    fn close(&mut self, id: RequestId) {
        self.timeouts.remove(&id);
        self.streams.remove(&id);
        self.settings.close(id);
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
                let rest = self.streams.remove(&request.id()).map(ThinkingFilter::finish).unwrap_or_default();
                self.show_text(host, run_id, &request, &rest);
                self.agenda.add(request.id(), answer, self.clock.reading_at(sent), Reason::Answer)
            }
            Message::Unready(Unready(refusal)) => self.refuse(&request, refusal, self.clock.reading_at(sent)),
            Message::Queued => self.stop_timeout(request.id()),
            Message::Started => self.start_timeout(request.id(), self.clock.reading_at(sent)),
            Message::Text(text) if request.kind() == RequestKind::Model => {
                let shown = self.streams.entry(request.id()).or_default().push(&text);
                self.show_text(host, run_id, &request, &shown);
            }
            Message::Text(text) => self.show_text(host, run_id, &request, &text),
            Message::Log(level, line) => {
                self.observe(host, run_id, Activity::Log { request: &request, level, line: &line })
            }
        }
    }

    fn show_text(&mut self, host: &Host, run_id: &str, request: &Request, text: &str) {
        if !text.is_empty() {
            let say = request.payload().get("say").and_then(Value::as_bool) == Some(true);
            self.observe(host, run_id, Activity::Text { request, text, say });
        }
    }

    fn deliver(&mut self, host: &Host, run: &mut Run, id: RequestId, answer: Answer) {
        self.observe(host, run.id(), Activity::Answer { id, answer: &answer });
        self.has_changed = true;
        self.close(id);
        let now_ms = self.run_began_ms.unwrap_or(self.began.unix_ms).saturating_add_unsigned(self.clock.now_ms());
        let taken = run.answer(id, self.settings.timed(answer, now_ms));
        debug_assert!(taken.is_ok(), "a request that is cancelled leaves the agenda");
    }

    /// Gives a person's answer, which takes its turn after any deadline that has already passed.
    pub(crate) fn answer_question(&mut self, run: &Run, id: RequestId, answer: Answer) -> Result<(), RefusedAnswer> {
        if !self.questions.contains_key(&id) {
            return Err(NotWaiting(id).into());
        }
        if let Some(reply) = answer.to_value().get("result").filter(|_| !self.is_overdue(id)) {
            run.check_reply(id, reply)?;
        }
        self.questions.remove(&id);
        self.agenda.add(id, answer, self.clock.now_ms(), Reason::Answer);
        Ok(())
    }

    fn is_overdue(&self, id: RequestId) -> bool {
        let deadline = self.questions.get(&id).and_then(|question| question.deadline_ms);
        deadline.is_some_and(|deadline| deadline <= self.clock.now_ms())
    }

    pub(crate) fn questions(&self) -> impl Iterator<Item = &Request> {
        self.questions.values().map(|question| &question.request)
    }

    pub(crate) fn now_ms(&self) -> u64 {
        self.clock.now_ms()
    }

    /// Moves a virtual clock on to `limit_ms`, or to the first deadline before it. Tells whether one fell due.
    pub(crate) fn pass_time(&mut self, limit_ms: u64) -> bool {
        let deadline = self.agenda.next_due().filter(|&due| due <= limit_ms);
        self.clock.reach(deadline.unwrap_or(limit_ms));
        deadline.is_some()
    }

    /// Readies the driver for the next run of a conversation, keeping the clock and the place in the mocks.
    pub(crate) fn clear_requests(&mut self) {
        self.agenda = Agenda::default();
        self.outbox.clear();
        self.calls = Calls::default();
        self.questions.clear();
        self.timeouts.clear();
        self.streams.clear();
    }
}
