//! The event loop that advances a run and feeds it answers.
//!
//! A request goes to the first of these that takes it: its mock, a provider, or a person (for an `ask` only). If none
//! does, the request fails. Every answer then goes through the run's timer queue, whoever gave it.
//!
//! The loop alternates between two phases. While *computing*, it runs the VM, saves a checkpoint and sends the new calls.
//! While *waiting*, it collects updates from providers and delivers the next answer that is due.
//!
//! The driver never blocks. Each call of [`Driver::step`] does a bounded amount of work, and tells the caller how long
//! it may sleep. So the same loop serves a blocking thread, a Rust future and Python's asyncio.
//!
//! `saving.rs` has the part that writes a stored run's journal.

mod saving;

use std::collections::BTreeMap;
use std::task::Waker;
use std::time::Duration;

use flowc_vm::{
    Answer, Event, HostState, Outcome, Request, RequestId, RequestKind, Run, Status, ThinkingFilter, Value,
};

use self::saving::Saving;
use crate::active_run::{ActiveRun, RefusedAnswer};
use crate::clock::{RunClock, Zone};
use crate::environment::Environment;
use crate::in_flight::{InFlightCalls, Received};
use crate::mock_keys::Purpose;
use crate::mocks::Lookup;
use crate::observation::{Activity, Observation};
use crate::provider::{MissingSetup, Update};
use crate::settings::RunSettings;
use crate::spans::Spans;
use crate::token_gate::ReleasedCall;

/// How many steps the VM runs at a time, so that observers, the checkpointer and the caller hear of it promptly.
const STEPS_PER_SLICE: u64 = 100_000;

/// What the caller of [`Driver::step`] should do next.
#[derive(Debug)]
pub enum Step {
    /// Call it again at once.
    Continue,
    /// Call it again after this long, or as soon as the waker is woken.
    Sleep(Duration),
    /// Stop. The run is done or has failed.
    Finished(Outcome),
    /// Stop. Only a person's answer can take the run further.
    Waiting,
}

/// What a driver does with a call that the host is not set up for, because it lacks a key, a secret or a tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum OnMissingSetup {
    /// The node fails with its own error type.
    Fail,
    /// The call stays unanswered. The rest of the run goes as far as it can, and then stops with [`BlockedRun`].
    ///
    /// This is for a stored run, which must not end for good because a flag or a key was forgotten.
    Block,
}

/// A run cannot go on until its host is set up for one of its calls. Only a run that was loaded from a store stops so.
#[derive(Debug, thiserror::Error)]
#[error("`{node}` cannot run: {cause}")]
pub struct BlockedRun {
    /// The run's id.
    pub run: String,
    /// The first node that could not be served.
    pub node: String,
    /// What is missing.
    pub cause: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// The run has not begun or has stopped. It may be resumed with another environment.
    Stopped,
    Computing,
    Waiting,
}

/// Drives one run. `E` is the caller's error type, which its [`Checkpointer`](crate::Checkpointer) returns.
pub struct Driver<E> {
    active: ActiveRun,
    phase: Phase,
    clock: RunClock,
    /// The time from which [`Observation::at_ms`] counts.
    began_ms: i64,
    /// How far the run's own time is ahead of the clock. It is not zero if the run was given a start time.
    clock_shift_ms: i64,
    /// The reading of the monotonic clock at which the run exceeds the environment's `max_time`.
    time_limit: Option<Duration>,
    settings: RunSettings,
    on_missing_setup: OnMissingSetup,
    has_lacked_setup: bool,
    in_flight: InFlightCalls,
    /// For each model call that has streamed, the filter that removes its thinking.
    streams: BTreeMap<RequestId, ThinkingFilter>,
    /// Present if the run is being saved.
    saving: Option<Box<Saving<E>>>,
    spans: Option<Box<Spans>>,
}

impl<E: From<BlockedRun>> Driver<E> {
    /// Returns the driver of a new run. `now_ms` is the present in Unix milliseconds.
    ///
    /// With a `zone`, the run's offset from UTC follows that zone's daylight saving time.
    #[inline]
    pub fn new(run: Run, environment: &Environment, now_ms: i64, zone: Option<Zone>) -> Self {
        let mut settings = RunSettings::new(environment);
        settings.zone = zone;
        let clock_shift_ms = run.now_ms().saturating_sub(now_ms);
        Self::with_settings(run, environment, settings, now_ms, clock_shift_ms)
    }

    #[inline]
    fn with_settings(
        run: Run,
        environment: &Environment,
        settings: RunSettings,
        now_ms: i64,
        clock_shift_ms: i64,
    ) -> Self {
        Self {
            active: ActiveRun::new(run),
            phase: Phase::Stopped,
            clock: RunClock::new(environment.clock, now_ms, settings.has_mocks()),
            began_ms: now_ms,
            clock_shift_ms,
            time_limit: None,
            settings,
            on_missing_setup: OnMissingSetup::Fail,
            has_lacked_setup: false,
            in_flight: InFlightCalls::default(),
            streams: BTreeMap::new(),
            saving: None,
            spans: None,
        }
    }

    /// Returns the driver of a restored run. Its open calls are sent again, and its expired timers fire first.
    pub fn restore(saved: (Run, HostState), environment: &Environment, now_ms: i64) -> Self {
        Self::restore_with(saved, environment, now_ms, None)
    }

    fn restore_with(
        (mut run, saved): (Run, HostState),
        environment: &Environment,
        now_ms: i64,
        saving: Option<Box<Saving<E>>>,
    ) -> Self {
        let mut settings = RunSettings::from_value(&saved.settings, environment.clock);
        let have_settings_changed = settings.adopt(environment);
        run.set_trace(environment.needs_trace());
        let on_missing_setup = if saving.is_some() { OnMissingSetup::Block } else { OnMissingSetup::Fail };
        let mut driver =
            Self { on_missing_setup, saving, ..Self::with_settings(run, environment, settings, now_ms, 0) };
        if have_settings_changed {
            driver.record_settings();
        }
        for (request, saved_due_ms) in driver.active.restored_requests(&saved) {
            driver.observe(environment, Activity::Request(&request));
            driver.dispatch(environment, request, driver.now_ms(), saved_due_ms);
        }
        for timer in driver.active.expired_timers(now_ms) {
            driver.deliver(environment, timer.id, Answer::result(Value::NULL));
        }
        driver
    }

    /// Replaces a finished run with the next run of its conversation, which goes on from the same position in the mocks.
    ///
    /// Virtual time moves forward to `now_ms`.
    pub fn start_next(&mut self, run: Run, now_ms: i64) {
        self.clock.wait_until(now_ms);
        self.clock_shift_ms = run.now_ms().saturating_sub(self.now_ms());
        self.active = ActiveRun::new(run);
        self.in_flight = InFlightCalls::default();
        self.streams.clear();
    }

    /// The run and its open requests.
    pub fn active(&self) -> &ActiveRun {
        &self.active
    }

    /// The VM's run, for changing its limits or threads.
    pub fn run_mut(&mut self) -> &mut Run {
        self.active.run_mut()
    }

    /// The present in Unix milliseconds. It is virtual if the run has mocks.
    pub fn now_ms(&self) -> i64 {
        self.clock.now_ms()
    }

    /// Whether any call could not be made because the host lacks a key, a secret or a tool.
    pub fn has_lacked_setup(&self) -> bool {
        self.has_lacked_setup
    }

    /// Checks a person's answer, and queues it for the next step.
    pub fn answer_question(&mut self, question: RequestId, answer: Answer) -> Result<(), RefusedAnswer> {
        self.active.answer_question(question, answer, self.clock.now_ms())?;
        self.saving.iter_mut().for_each(|saving| saving.has_real_answer = true);
        Ok(())
    }

    /// Moves virtual time forward to `limit_ms`, or to the first deadline before it. Returns whether a deadline expired.
    pub fn skip_time(&mut self, limit_ms: i64) -> bool {
        let deadline_ms = self.active.next_due().filter(|&due_ms| due_ms <= limit_ms);
        self.clock.wait_until(deadline_ms.unwrap_or(limit_ms));
        deadline_ms.is_some()
    }

    /// The run's whole state, with its timers and the settings that it keeps.
    pub fn snapshot(&self) -> Vec<u8> {
        self.active.run().snapshot_with(&self.host_state())
    }

    fn host_state(&self) -> HostState {
        self.active.host_state(self.settings.to_value(self.clock.source))
    }

    /// Runs the VM for one slice of steps, or delivers one answer. `waker` is woken when a provider has news.
    pub fn step(&mut self, environment: &Environment, waker: &Waker) -> Result<Step, E> {
        if self.phase == Phase::Stopped {
            self.resume(environment);
        }
        self.in_flight.poll(waker);
        let step = if let Some(limit) = environment.max_time.filter(|_| self.is_out_of_time()) {
            self.active.run_mut().stop(&format!("the run exceeded its time limit of {} s", limit.as_secs_f64()));
            self.compute(environment)
        } else if environment.stop_signal.as_ref().is_some_and(|signal| signal.poll(waker)) {
            self.active.run_mut().stop("the run was stopped");
            self.compute(environment)
        } else if self.clock.is_virtual() && !self.in_flight.is_empty() {
            Ok(self.await_real_call(environment))
        } else if self.phase == Phase::Waiting {
            self.deliver_due(environment)
        } else {
            self.compute(environment)
        };
        let outcome = match &step {
            Ok(Step::Continue) => {
                // Polled work begins in the step that starts its timeout, however late the next step comes.
                self.in_flight.poll(waker);
                return step;
            }
            Ok(Step::Sleep(_)) => return step,
            Ok(Step::Finished(outcome)) => Some(outcome),
            Ok(Step::Waiting) | Err(_) => None,
        };
        self.phase = Phase::Stopped;
        self.settings.share_mock_position(environment);
        self.spans.take().into_iter().for_each(|spans| spans.close(outcome));
        step
    }

    fn resume(&mut self, environment: &Environment) {
        if self.settings.adopt(environment) {
            self.record_settings();
        }
        self.record_resume();
        self.active.hold_unsent_calls();
        if self.clock.is_virtual() != self.settings.has_mocks() {
            self.clock = RunClock::new(environment.clock, self.clock.now_ms(), self.settings.has_mocks());
        }
        self.spans = Spans::open(self.active.run().id());
        self.time_limit = environment.max_time.and_then(|time| self.clock.source.monotonic().checked_add(time));
        self.phase = Phase::Computing;
    }

    fn is_out_of_time(&self) -> bool {
        self.time_limit.is_some_and(|limit| limit <= self.clock.source.monotonic())
    }

    /// Asks the caller to sleep for `time`, or until the time limit if that comes first.
    fn sleep(&self, time: Duration) -> Step {
        Step::Sleep(self.time_limit.map_or(time, |limit| time.min(limit.saturating_sub(self.clock.source.monotonic()))))
    }

    fn compute(&mut self, environment: &Environment) -> Result<Step, E> {
        let (status, events) = self.active.advance(STEPS_PER_SLICE);
        if self.saving.is_some() {
            self.record_slice(environment, &status);
        }
        for event in events {
            self.handle_event(environment, event, matches!(status, Status::Finished(_)));
        }
        if let Status::Finished(outcome) = status {
            return if self.saving.is_some() { self.save_outcome(outcome) } else { Ok(outcome) }.map(Step::Finished);
        }
        let is_vm_waiting = matches!(status, Status::Waiting);
        if !is_vm_waiting {
            // The VM only queues these answers. Taking them now saves them, however long it goes on computing.
            self.deliver_all_due(environment);
        }
        self.checkpoint(is_vm_waiting)?;
        self.send_calls(environment);
        if is_vm_waiting {
            self.spans.iter_mut().for_each(|spans| spans.close_idle_nodes());
            self.phase = Phase::Waiting;
        }
        Ok(Step::Continue)
    }

    fn handle_event(&mut self, environment: &Environment, event: Event, is_finished: bool) {
        match event {
            Event::Request(request) => {
                self.observe(environment, Activity::Request(&request));
                if !is_finished {
                    let now_ms = self.clock.now_ms();
                    self.saving.iter_mut().for_each(|saving| saving.recorder.request(now_ms, &request));
                    self.dispatch(environment, request, now_ms, None);
                }
                // A run that is being saved holds its calls back until the checkpoint has been written.
                if self.saving.is_none() && !self.clock.is_virtual() {
                    self.send_calls(environment);
                }
            }
            Event::Cancel(id) => {
                self.observe(environment, Activity::Cancel(id));
                self.active.close(id);
                self.in_flight.cancel(id);
                self.streams.remove(&id);
                // If the run is retried, a request that its failure cancelled must get the same mock again.
                if !is_finished {
                    self.use_up_mock(id);
                }
            }
            Event::Output { text, .. } => self.observe(environment, Activity::Output { text: &text }),
            Event::Node(visit) => self.observe(environment, Activity::Node(&visit)),
            Event::ToolError(call) => self.observe(environment, Activity::ToolError(&call)),
            other => self.observe(environment, Activity::Trace(&other)),
        }
    }

    fn observe(&mut self, environment: &Environment, activity: Activity<'_>) {
        self.spans.iter_mut().for_each(|spans| spans.record(activity));
        for observer in &environment.observers {
            let at_ms = self.clock.now_ms().abs_diff(self.began_ms);
            observer(&Observation { run: self.active.run().id(), at_ms, activity });
        }
    }

    /// Records a new or restored request. Nothing is sent yet.
    fn dispatch(&mut self, environment: &Environment, request: Request, now_ms: i64, saved_due_ms: Option<i64>) {
        let id = request.id();
        if request.kind() == RequestKind::Timer {
            return self.active.track(request, now_ms, saved_due_ms);
        }
        if let Some(answer) = self.saving.as_mut().and_then(|saving| saving.known_answer(&request)) {
            return self.active.schedule_answer(id, answer, now_ms);
        }
        if let Some(request) = self.active.hold_for_tokens(request) {
            self.route(environment, request, now_ms);
        }
    }

    /// Routes the held model calls that the limit on tokens now allows, or refuses one. Returns whether it took any.
    fn release_held_calls(&mut self, environment: &Environment) -> bool {
        let mut has_taken_any = false;
        while let Some(released) = self.active.release_held_call() {
            let now_ms = self.clock.now_ms();
            has_taken_any = true;
            match released {
                ReleasedCall::Allowed(request) => self.route(environment, request, now_ms),
                ReleasedCall::Refused(id, answer) => self.active.schedule_answer(id, answer, now_ms),
            }
        }
        has_taken_any
    }

    /// Decides who answers a request.
    fn route(&mut self, environment: &Environment, request: Request, now_ms: i64) {
        let id = request.id();
        let no_mock_matches = match self.settings.take_mock(&request) {
            Lookup::Found(mock) => {
                let due_ms = now_ms.saturating_add_unsigned(mock.delay_ms);
                // If the call was held, its timeout is already known and has not begun.
                self.active.start_timeout(id, now_ms);
                return self.active.schedule_answer(id, mock.answer.clone(), due_ms);
            }
            lookup => matches!(lookup, Lookup::NoneMatches),
        };
        if self.settings.provider(environment, &request).is_some() {
            return self.active.add_call(request);
        }
        if request.kind() == RequestKind::Ask {
            return self.active.track(request, now_ms, None);
        }
        let missing = self.settings.explain_missing(environment, &request, no_mock_matches);
        if environment.mocks.is_some() {
            // The caller wants only the mocks that it has just given to be used, so no setup is missing.
            return self.active.schedule_answer(id, missing.0, now_ms);
        }
        self.active.add_call(request);
        self.active.mark_sent(id);
        self.handle_missing_setup(id, missing, now_ms);
    }

    /// Sends as many unsent calls as the limit on calls in flight allows. Returns whether it took any.
    fn send_calls(&mut self, environment: &Environment) -> bool {
        let (mut has_taken_any, mut round) = (self.release_held_calls(environment), None);
        while self.in_flight.len() < environment.max_open_requests.get() && !self.is_out_of_time() {
            let Some(request) = self.active.unsent_calls().next().cloned() else { break };
            // In virtual time, real calls are made one at a time, so that their order is the same in every run. The tool
            // calls of one round have no order, and overlap as they do in real time.
            let its_round = matches!(Purpose::of(&request), Purpose::ToolCall(_)).then(|| request.branch());
            if self.clock.is_virtual() && !self.in_flight.is_empty() && (round.is_none() || round != its_round) {
                break;
            }
            round = its_round;
            let (id, now_ms) = (request.id(), self.clock.now_ms());
            has_taken_any = true;
            self.active.mark_sent(id);
            self.active.start_timeout(id, now_ms);
            match self.settings.provider(environment, &request) {
                Some(provider) => self.in_flight.begin(environment, &self.settings, &provider, request),
                None => {
                    self.handle_missing_setup(id, self.settings.explain_missing(environment, &request, false), now_ms)
                }
            }
        }
        has_taken_any
    }

    fn handle_missing_setup(&mut self, call: RequestId, missing: MissingSetup, at_ms: i64) {
        self.active.stop_timeout(call);
        self.has_lacked_setup = true;
        match self.on_missing_setup {
            OnMissingSetup::Fail => self.active.schedule_answer(call, missing.0.missing_setup(), at_ms),
            OnMissingSetup::Block => {
                self.active.block(call, missing.to_string());
                self.record_not_sent(call);
            }
        }
    }

    /// Waits for a real call of a run that is in virtual time. The call takes no virtual time.
    fn await_real_call(&mut self, environment: &Environment) -> Step {
        self.receive_updates(environment);
        if !self.in_flight.is_empty() {
            return self.sleep(Duration::MAX);
        }
        self.send_calls(environment);
        Step::Continue
    }

    /// Delivers the next answer that is due, or else says how long to sleep.
    ///
    /// The driver does not sleep until a question's deadline, but a deadline fires if it passes meanwhile.
    fn deliver_due(&mut self, environment: &Environment) -> Result<Step, E> {
        let now_ms = self.clock.now_ms();
        self.receive_updates(environment);
        if let Some((id, answer)) = self.active.pop_due(now_ms) {
            self.deliver(environment, id, answer);
            self.deliver_all_due(environment);
            self.phase = Phase::Computing;
            return Ok(Step::Continue);
        }
        // A call that was refused or cancelled may have made room for another.
        if self.send_calls(environment) {
            return Ok(Step::Continue);
        }
        if self.active.is_idle() {
            let Some((call, cause)) = self.active.blocked_calls().next() else { return Ok(Step::Waiting) };
            let (run, node) = (self.active.run().id().to_owned(), call.node().to_owned());
            let blocked = BlockedRun { run, node, cause: cause.to_owned() };
            self.checkpoint(false)?;
            return Err(blocked.into());
        }
        let wait = self.active.next_due().map_or(Duration::MAX, |due_ms| self.clock.wait_until(due_ms));
        Ok(if wait.is_zero() { Step::Continue } else { self.sleep(wait) })
    }

    /// If the run is being saved, delivers every answer that has come, so that one checkpoint saves them all and a crash
    /// loses none. Mocks cannot be lost, and come one at a time.
    fn deliver_all_due(&mut self, environment: &Environment) {
        if self.saving.is_none() || self.clock.is_virtual() {
            return;
        }
        self.receive_updates(environment);
        while let Some((id, answer)) = self.active.pop_due(self.clock.now_ms()) {
            self.deliver(environment, id, answer);
        }
    }

    fn deliver(&mut self, environment: &Environment, id: RequestId, answer: Answer) {
        self.observe(environment, Activity::Answer { id, answer: &answer });
        let answer = self.record_answer(environment, id, answer);
        let was_open = self.active.deliver(id, answer);
        debug_assert!(was_open, "a cancelled request is removed from the timer queue");
    }

    /// Takes the updates that came while the run was busy. Each counts from when it was sent, so an answer that was
    /// given in time is delivered before its timeout.
    fn receive_updates(&mut self, environment: &Environment) {
        if self.in_flight.is_empty() {
            return;
        }
        let began = self.clock.source.monotonic();
        while let Some(received) = self.in_flight.try_receive() {
            let is_new = received.sent_at > began;
            self.handle_update(environment, received);
            // A provider that never stops sending must not keep its own timeout from firing.
            if is_new {
                return;
            }
        }
    }

    fn handle_update(&mut self, environment: &Environment, Received { request, update, sent_at }: Received) {
        let (id, sent_ms) = (request.id(), self.clock.time_of(sent_at));
        match update {
            Update::Queued => self.active.stop_timeout(id),
            Update::Started => self.active.start_timeout(id, sent_ms),
            Update::Text(text) if request.kind() == RequestKind::Model => {
                let visible = self.streams.entry(id).or_default().push(&text);
                self.show_text(environment, &request, &visible);
            }
            Update::Text(text) => self.show_text(environment, &request, &text),
            Update::Log(level, line) => {
                self.observe(environment, Activity::Log { request: &request, level, line: &line })
            }
            Update::Finished(answer) => {
                let rest = self.streams.remove(&id).map(ThinkingFilter::finish).unwrap_or_default();
                self.show_text(environment, &request, &rest);
                match answer {
                    Ok(answer) => {
                        self.saving.iter_mut().for_each(|saving| saving.note_answer(&request, &answer));
                        self.active.schedule_answer(id, answer, sent_ms)
                    }
                    Err(missing) => self.handle_missing_setup(id, missing, sent_ms),
                }
            }
        }
    }

    fn show_text(&mut self, environment: &Environment, request: &Request, text: &str) {
        if !text.is_empty() {
            let say = request.as_model().is_some_and(|model| model.say());
            self.observe(environment, Activity::Text { request, text, say });
        }
    }
}
