//! Runs the bare VM from its start on a run's recorded answers. A test must repeat this *reference run*.
//!
//! The answers are given one at a time, so it is known which answer led to each request. That is the moment from which
//! the request's mock counts its delay. An answer that nothing waits for is skipped: it came after its timeout, or its
//! node has been edited away.

use std::collections::{BTreeMap, BTreeSet};

use flowc_vm::{Answer, Completion, ErrorKind, Event, Failure, Request, RequestId, RequestKind, Run, Status, Value};

use super::expectations::RunLog;
use super::open_requests::{OpenRequests, Target};
use super::recorded::RecordedRun;
use super::{ExportError, Plan};
use crate::mock_keys::full_key;
use crate::mock_schedule::Schedule;
use crate::recording::{self, Call};

/// Errors are looked for in this many visits. Tracing the rest of an endless loop would take long.
const MAX_TRACED_VISITS: u64 = 200_000;

/// The reference run, once it has ended.
pub(super) struct Reference {
    pub log: RunLog,
    /// The messages of errors that flowc worded itself, and that a later version may word differently.
    pub own_messages: BTreeSet<String>,
    /// The messages of the errors that models, tools and servers answered with.
    pub answered_messages: BTreeSet<String>,
    /// Whether the run ends only because one of its calls was given a `limit` error.
    pub was_stopped: bool,
    schedule: Schedule,
    /// The calls that need a mock.
    calls: BTreeMap<RequestId, Call>,
}

struct Runner<'a> {
    plan: &'a Plan,
    run: Run,
    reference: Reference,
    visits: u64,
    open: OpenRequests,
}

impl Reference {
    pub fn run(recorded: &RecordedRun, plan: &Plan) -> Result<Reference, ExportError> {
        let run = recorded.program.start(&recorded.entry, recorded.start().trace(true))?;
        let (log, own_messages, answered_messages, calls) = Default::default();
        let schedule = Schedule::new(recorded.start_ms());
        let reference = Reference { log, own_messages, answered_messages, was_stopped: false, schedule, calls };
        let mut runner = Runner { plan, run, reference, visits: 0, open: OpenRequests::default() };
        let mut status = runner.advance();
        for given in &recorded.answers {
            let request = runner.open.at(given.position).and_then(|id| runner.run.request(id));
            if let Some(request) = request.filter(|request| request.node() == given.node)
                && let Some(answer) = given.answer_to(request)
            {
                status = runner.deliver(request.id(), answer);
            }
        }
        let is_call = |request: &&Request| !matches!(request.kind(), RequestKind::Ask | RequestKind::Timer);
        // If the run was stopped while it waited before a retry, it is stopped at the next attempt.
        while recorded.may_have_been_stopped && matches!(status, Status::Waiting) {
            let backoff = runner.run.pending().find(|request| Target::of(request) == Target::Backoff).map(Request::id);
            let call = runner.run.pending().find(is_call).cloned();
            status = match (call, backoff) {
                (Some(call), _) => runner.stop_at(call),
                (None, Some(timer)) => runner.deliver(timer, Answer::result(Value::NULL)),
                (None, None) => break,
            };
        }
        let outcome = if let Status::Finished(outcome) = &status { Some(outcome) } else { None };
        // If a call is among these, no test can be made, and the error names its node.
        let unanswered = runner.run.pending().filter(|request| request.as_timer().is_none());
        runner.reference.log.finish(outcome, unanswered);
        Ok(runner.reference)
    }

    /// The `mocks` of a case that gets the same answers in the same order.
    pub fn mocks(&self) -> Value {
        recording::to_mocks(&self.calls, &self.schedule)
    }

    fn note_error(&mut self, error: &Failure) {
        if error.kind() != ErrorKind::Failure && !self.answered_messages.contains(error.message()) {
            self.own_messages.insert(error.message().to_owned());
        }
    }
}

impl Runner<'_> {
    /// Advances the run until it waits or has finished.
    fn advance(&mut self) -> Status {
        loop {
            let status = self.run.advance();
            self.run.events().for_each(|event| self.add_event(&event));
            self.run.set_trace(self.visits < MAX_TRACED_VISITS);
            if !matches!(status, Status::Paused) {
                return status;
            }
        }
    }

    fn add_event(&mut self, event: &Event) {
        match event {
            Event::Node(visit) => {
                self.visits += 1;
                self.reference.log.add_visit(visit);
            }
            Event::VisitEnd(end) if let Completion::Failed(error) = &end.completion => self.reference.note_error(error),
            Event::Output { text, .. } => self.reference.log.add_output(text),
            Event::Request(request) => self.add_request(request),
            &Event::Cancel(id) => {
                self.open.remove(id);
                self.reference.schedule.cancel(id);
            }
            _ => {}
        }
    }

    fn add_request(&mut self, request: &Request) {
        let cause = self.reference.schedule.latest();
        self.open.add(request);
        self.reference.schedule.add_request(request, cause);
        self.reference.log.add_request(request);
        let needs_mock = match request.kind() {
            RequestKind::Timer => false,
            RequestKind::Script => self.plan.mocked_scripts.contains(&full_key(request)),
            _ => true,
        };
        if needs_mock {
            self.add_call(request);
        }
    }

    fn add_call(&mut self, request: &Request) {
        let run_id = Some(self.run.id()).filter(|_| !self.plan.omits_matches);
        let call = Call::new(&request.clone().without_stores(), run_id);
        self.reference.calls.insert(request.id(), call);
    }

    fn deliver(&mut self, id: RequestId, mut answer: Answer) -> Status {
        let reference = &mut self.reference;
        let mut recorded_ms = None;
        if let Some(call) = reference.calls.get_mut(&id) {
            call.answer = Some(recording::without_time(&answer));
            reference.answered_messages.extend(answer.as_error().map(|error| error.message().to_owned()));
            recorded_ms = Some(answer.unix_ms().unwrap_or(i64::MIN));
        } else if self.run.request(id).is_some_and(|request| request.as_timer().is_none()) {
            // A script that really runs takes no time in the test, so it must not move the clock here either.
            answer = answer.at(self.run.now_ms());
        }
        reference.schedule.deliver(id, recorded_ms);
        reference.log.add_answer(id, &answer);
        self.open.remove(id);
        // The request is open, since the run has just listed it.
        let _ = self.run.answer(id, answer);
        self.advance()
    }

    /// Ends the run at a call that has no recorded answer.
    fn stop_at(&mut self, call: Request) -> Status {
        if !self.reference.calls.contains_key(&call.id()) {
            self.add_call(&call);
        }
        self.reference.was_stopped = true;
        self.deliver(call.id(), Answer::limit("the recorded run was stopped before this request was answered"))
    }
}
