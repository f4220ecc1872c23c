//! A run together with the state of each request that it waits for.
//!
//! The VM only reports requests and takes answers. Every host must also remember what it has done about each request,
//! and [`ActiveRun`] is that record. A request is one of three things:
//!
//! - A *call* goes to a model, a tool, an HTTP server or a script. It is first *unsent*, and then *in flight*. It is
//!   *blocked* if nothing can serve it for now. If the run has a limit on tokens, a model call is *held* before it is
//!   unsent, until the limit has room for it.
//! - A *question* is an `ask` that waits for a person. If its node has a `timeoutMs`, it has a *deadline*.
//! - A *timer* is the timeout of a call or a question, or the wait before a retry. The timeout of a call does not run
//!   until the host starts it, so the time that a call spends in a queue does not count against it.
//!
//! All times are Unix milliseconds that the caller passes in. Nothing is allocated before the first request.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::sync::LazyLock;

use flowc_vm::protocol::{TimerPurpose, TimerRequest};
use flowc_vm::{Answer, Event, HostState, Object, Request, RequestBody, RequestId, Run, Status, UnfitReply, Value};

use crate::attachments::{AttachmentError, check_attachments};
use crate::questions::{self, ChoiceError};
use crate::timer_queue::{EntryKind, TimerQueue};
use crate::token_gate::{ReleasedCall, TokenGate};

/// A run with its open calls, questions and timers.
pub struct ActiveRun {
    run: Run,
    open: LazyRequests,
}

#[derive(Default)]
struct OpenRequests {
    queue: TimerQueue,
    gate: TokenGate,
    unsent: BTreeMap<RequestId, Request>,
    in_flight: BTreeMap<RequestId, Request>,
    /// Each blocked call, with the reason.
    blocked: BTreeMap<RequestId, (Request, String)>,
    questions: BTreeMap<RequestId, Question>,
    /// For each call that has a `timeoutMs`, the id of its timer and its length.
    timeouts: BTreeMap<RequestId, (RequestId, u64)>,
}

/// The tables of open requests, which are allocated when they are first written. A batch starts millions of runs that make
/// no request, and each of those then has only a pointer to create, move and drop.
struct LazyRequests(Option<Box<OpenRequests>>);

impl Deref for LazyRequests {
    type Target = OpenRequests;

    fn deref(&self) -> &OpenRequests {
        static EMPTY: LazyLock<OpenRequests> = LazyLock::new(OpenRequests::default);
        self.0.as_deref().unwrap_or_else(|| &EMPTY)
    }
}

impl DerefMut for LazyRequests {
    fn deref_mut(&mut self) -> &mut OpenRequests {
        self.0.get_or_insert_default()
    }
}

struct Question {
    request: Request,
    deadline_ms: Option<i64>,
}

/// A timer whose time has come.
#[derive(Clone, Copy, Debug)]
pub struct ExpiredTimer {
    /// The timer's request.
    pub id: RequestId,
    /// When it was due.
    pub due_ms: i64,
    /// Whether it is the deadline of a question that is still open.
    pub is_deadline: bool,
}

/// What becomes of a user's message that arrives while the conversation's run is unfinished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MessageRoute {
    /// The message answers this question.
    Answer(RequestId),
    /// A deadline passed before the message came. The run must take its timeouts first, and the message then goes to
    /// whatever follows them: another question, or the next run.
    AfterTimeouts,
    /// The run has no question for the user, so the message cannot be used.
    NotWaitingOnUser,
}

/// An answer was given to a question that the run is not waiting on.
#[derive(Debug, thiserror::Error)]
#[error("the run is not waiting for an answer to request {0}")]
pub struct NotWaiting(RequestId);

/// Why an answer was not taken. The run is unchanged.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RefusedAnswer {
    /// No such question is open.
    #[error(transparent)]
    NotWaiting(#[from] NotWaiting),
    /// The answer does not fit the question's `extract`, and the node has no `retry` or `onError` for that.
    #[error(transparent)]
    Unfit(#[from] UnfitReply),
    /// The answer has files, and its question is not for the user.
    #[error("files can be attached only to the answer to a question for the user, so the question stays open")]
    FilesNotForUser,
    /// The answer's files cannot be attached.
    #[error(transparent)]
    Attachment(#[from] AttachmentError),
}

impl ActiveRun {
    /// Wraps a run, and tracks none of its requests yet.
    #[inline]
    pub fn new(run: Run) -> ActiveRun {
        ActiveRun { run, open: LazyRequests(None) }
    }

    /// The VM's run.
    pub fn run(&self) -> &Run {
        &self.run
    }

    /// The VM's run, for changing its settings or stopping it. Give it answers through [`deliver`](Self::deliver).
    pub fn run_mut(&mut self) -> &mut Run {
        &mut self.run
    }

    /// Runs the flow for about `steps` steps, and returns its status and what happened.
    ///
    /// The caller must [`track`](Self::track) each new request, and [`close`](Self::close) each cancelled one.
    #[inline]
    pub fn advance(&mut self, steps: u64) -> (Status, impl Iterator<Item = Event> + use<>) {
        (self.run.advance_by(steps), self.run.events())
    }

    /// Lists the open requests of a restored run, each with the time that was saved for it if it is a timer.
    ///
    /// The caller must [`track`](Self::track) each of them.
    pub fn restored_requests(&self, saved: &HostState) -> Vec<(Request, Option<i64>)> {
        let timers = BTreeMap::from_iter(saved.timers.iter().copied());
        self.run.pending().map(|request| (request.clone(), timers.get(&request.id()).copied())).collect()
    }

    /// Records a request: a timer is set, an `ask` becomes a question, and anything else becomes a held or unsent call.
    ///
    /// `saved_due_ms` is `None` unless the request was [restored](Self::restored_requests). A restored deadline or wait
    /// before a retry keeps its saved time. A restored call is sent again, so it gets its whole timeout again.
    pub fn track(&mut self, request: Request, now_ms: i64, saved_due_ms: Option<i64>) {
        match request.body() {
            RequestBody::Timer(timer) => self.add_timer(request.id(), timer, now_ms, saved_due_ms),
            RequestBody::Ask(_) => {
                _ = self.open.questions.insert(request.id(), Question { request, deadline_ms: None })
            }
            _ => self.hold_for_tokens(request).into_iter().for_each(|request| self.add_call(request)),
        }
    }

    /// Records a request as an unsent call, even if it is an `ask`.
    pub fn add_call(&mut self, request: Request) {
        self.open.unsent.insert(request.id(), request);
    }

    fn add_timer(&mut self, id: RequestId, timer: TimerRequest, now_ms: i64, saved_due_ms: Option<i64>) {
        let due_ms = saved_due_ms.unwrap_or(now_ms.saturating_add_unsigned(timer.delay_ms));
        let guarded = match timer.purpose {
            TimerPurpose::RetryBackoff => return self.open.queue.insert(id, timer_answer(), due_ms, EntryKind::Timer),
            TimerPurpose::Timeout(guarded) => guarded,
        };
        if let Some(question) = self.open.questions.get_mut(&guarded) {
            question.deadline_ms = Some(due_ms);
            return self.open.queue.insert(id, timer_answer(), due_ms, EntryKind::Deadline(guarded));
        }
        self.open.timeouts.insert(guarded, (id, timer.delay_ms));
        let open = &self.open;
        if !(open.unsent.contains_key(&guarded) || open.blocked.contains_key(&guarded) || open.gate.is_held(guarded)) {
            self.start_timeout(guarded, now_ms);
        }
    }

    /// Gives an answer to the run now. Returns false if the request is no longer open, and the answer is then dropped.
    pub fn deliver(&mut self, id: RequestId, answer: Answer) -> bool {
        self.close(id);
        self.run.answer(id, answer).is_ok()
    }

    /// Queues the answer to a request. [`pop_due`](Self::pop_due) returns it once its time has come.
    pub fn schedule_answer(&mut self, id: RequestId, answer: Answer, due_ms: i64) {
        self.open.in_flight.remove(&id);
        self.open.queue.insert(id, answer, due_ms, EntryKind::Answer);
    }

    /// Removes the earliest queued answer or timer, if it is due. The caller then [delivers](Self::deliver) it.
    pub fn pop_due(&mut self, now_ms: i64) -> Option<(RequestId, Answer)> {
        self.open.queue.pop_due(now_ms)
    }

    /// Removes the queued answers that are due, and drops the timers that are. This is for a run that has finished.
    pub(crate) fn take_due_answers(&mut self, now_ms: i64) -> Vec<(RequestId, Answer)> {
        self.expired_timers(now_ms).into_iter().for_each(|timer| self.close(timer.id));
        std::iter::from_fn(|| self.pop_due(now_ms)).collect()
    }

    /// The time of the earliest queued answer or timer.
    pub fn next_due(&self) -> Option<i64> {
        self.open.queue.next_due()
    }

    /// Lists the timers that are due, earliest first. They stay queued until they are [delivered](Self::deliver).
    pub fn expired_timers(&self, now_ms: i64) -> Vec<ExpiredTimer> {
        let describe = |(due_ms, kind, id)| {
            let is_deadline =
                matches!(kind, EntryKind::Deadline(question) if self.open.questions.contains_key(&question));
            ExpiredTimer { id, due_ms, is_deadline }
        };
        self.open.queue.timers().take_while(|&(due_ms, ..)| due_ms <= now_ms).map(describe).collect()
    }

    /// Forgets a request that has been answered or cancelled.
    pub fn close(&mut self, id: RequestId) {
        self.open.queue.remove(id);
        self.open.gate.close(id);
        self.open.unsent.remove(&id);
        self.open.in_flight.remove(&id);
        self.open.blocked.remove(&id);
        self.open.questions.remove(&id);
        self.open.timeouts.remove(&id);
    }

    /// Whether nothing will happen by itself, apart from deadlines: only questions and blocked calls are left.
    pub fn is_idle(&self) -> bool {
        let has_calls = self.open.gate.held_calls().len() + self.open.unsent.len() + self.open.in_flight.len() > 0;
        !has_calls && self.open.queue.holds_only_deadlines()
    }

    /// Whether everything that is still open is a question or the deadline of one.
    pub fn has_only_questions(&self) -> bool {
        self.is_idle() && self.open.blocked.is_empty()
    }

    /// What a snapshot must hold besides the VM's state: the time of each timer, and the host's `settings`.
    pub fn host_state(&self, settings: Value) -> HostState {
        HostState { timers: self.open.queue.timers().map(|(due_ms, _, id)| (id, due_ms)).collect(), settings }
    }
}

/// Calls.
impl ActiveRun {
    /// Holds the request if it is a model call and the run has a limit on tokens. Otherwise gives it back.
    pub(crate) fn hold_for_tokens(&mut self, request: Request) -> Option<Request> {
        self.open.gate.hold(&self.run, request)
    }

    /// Holds the unsent model calls, in case the run has been given a limit on tokens since they were recorded.
    pub(crate) fn hold_unsent_calls(&mut self) {
        if self.run.limits().has_token_limit() {
            let calls = std::mem::take(&mut self.open.unsent).into_values();
            let others = calls.filter_map(|call| self.hold_for_tokens(call)).map(|call| (call.id(), call)).collect();
            self.open.unsent = others;
        }
    }

    /// Takes out the next held call that the limit on tokens allows or refuses. Call it until it returns `None`, before
    /// sending calls. The caller [adds](Self::add_call) an allowed call, and answers a refused one.
    pub fn release_held_call(&mut self) -> Option<ReleasedCall> {
        self.open.0.as_mut()?.gate.release(&self.run)
    }

    /// The calls that wait to be sent, oldest first.
    pub fn unsent_calls(&self) -> impl ExactSizeIterator<Item = &Request> {
        self.open.unsent.values()
    }

    /// Every call that has no answer yet: held, unsent, in flight or blocked.
    pub fn open_calls(&self) -> impl Iterator<Item = &Request> {
        self.open
            .unsent
            .values()
            .chain(self.open.gate.held_calls())
            .chain(self.open.in_flight.values())
            .chain(self.blocked_calls().map(|(request, _)| request))
    }

    /// Records that an unsent call is now in flight.
    pub fn mark_sent(&mut self, call: RequestId) {
        let entry = self.open.unsent.remove_entry(&call);
        self.open.in_flight.extend(entry);
    }

    /// The timer of a call's `timeoutMs`, and its length in milliseconds.
    pub fn timeout(&self, call: RequestId) -> Option<(RequestId, u64)> {
        self.open.timeouts.get(&call).copied()
    }

    /// Starts or restarts the timeout of a call, if it has one.
    pub fn start_timeout(&mut self, call: RequestId, sent_ms: i64) {
        if let Some((timer, length_ms)) = self.timeout(call) {
            self.open.queue.insert(timer, timer_answer(), sent_ms.saturating_add_unsigned(length_ms), EntryKind::Timer);
        }
    }

    /// Stops the timeout of a call until it is [started](Self::start_timeout) again.
    pub fn stop_timeout(&mut self, call: RequestId) {
        if let Some((timer, _)) = self.timeout(call) {
            self.open.queue.remove(timer);
        }
    }

    /// Sets aside an in-flight call that nothing can serve for now. Returns false if there is no such call.
    pub fn block(&mut self, call: RequestId, reason: String) -> bool {
        let Some(request) = self.open.in_flight.remove(&call) else { return false };
        self.stop_timeout(call);
        self.open.gate.close(call);
        self.open.blocked.insert(call, (request, reason));
        true
    }

    /// Makes a blocked call held or unsent again.
    pub fn unblock(&mut self, call: RequestId) {
        let request = self.open.blocked.remove(&call).and_then(|(request, _)| self.hold_for_tokens(request));
        self.open.unsent.extend(request.map(|request| (call, request)));
    }

    /// The blocked calls, oldest first, each with its reason.
    pub fn blocked_calls(&self) -> impl Iterator<Item = (&Request, &str)> {
        self.open.blocked.values().map(|(request, reason)| (request, reason.as_str()))
    }
}

/// Questions.
impl ActiveRun {
    /// The open questions, in the order in which they were asked.
    pub fn questions(&self) -> impl Iterator<Item = &Request> {
        self.open.questions.values().map(|question| &question.request)
    }

    /// The oldest open question that is for the user, and not for someone whom its `to` names.
    pub fn question_for_user(&self) -> Option<&Request> {
        self.questions().find(|question| question.is_for_user())
    }

    /// Finds the question that an answer is meant for: the one whose id, node or addressee is `to`. Without `to`, it is the
    /// only one for the user.
    ///
    /// `option_name` is how the caller's users spell `to`, such as `--to`. Error messages quote it.
    pub fn choose_question(&self, to: Option<&str>, option_name: &'static str) -> Result<RequestId, ChoiceError> {
        questions::choose(&Vec::from_iter(self.questions()), to, option_name)
    }

    /// Decides what becomes of a user's message that arrives at `now_ms`.
    pub fn route_message(&self, now_ms: i64) -> MessageRoute {
        if self.open.questions.keys().any(|&question| self.is_overdue(question, now_ms)) {
            return MessageRoute::AfterTimeouts;
        }
        self.question_for_user().map_or(MessageRoute::NotWaitingOnUser, |question| MessageRoute::Answer(question.id()))
    }

    /// Whether a question's deadline has passed, so that an answer to it would not be used.
    pub fn is_overdue(&self, question: RequestId, now_ms: i64) -> bool {
        let deadline_ms = self.open.questions.get(&question).and_then(|question| question.deadline_ms);
        deadline_ms.is_some_and(|deadline_ms| deadline_ms <= now_ms)
    }

    /// Checks a person's answer and queues it. Deadlines that have already passed are delivered before it.
    pub fn answer_question(&mut self, question: RequestId, answer: Answer, now_ms: i64) -> Result<(), RefusedAnswer> {
        if !self.open.questions.contains_key(&question) {
            return Err(NotWaiting(question).into());
        }
        self.check_attachments(question, answer.attachments())?;
        if let Some(reply) = answer.as_result().filter(|_| !self.is_overdue(question, now_ms)) {
            self.run.check_reply(question, reply)?;
        }
        self.open.questions.remove(&question);
        self.schedule_answer(question, answer, now_ms);
        Ok(())
    }

    /// Checks that the answer to an open question may have these files.
    pub fn check_attachments(&self, question: RequestId, files: &[Value]) -> Result<(), RefusedAnswer> {
        if !files.is_empty() && !self.run.request(question).is_some_and(Request::is_for_user) {
            return Err(RefusedAnswer::FilesNotForUser);
        }
        Ok(check_attachments(files)?)
    }

    /// The open questions as the JSON list `pending`.
    pub fn describe_questions(&self) -> Value {
        self.open
            .questions
            .values()
            .map(|question| questions::describe(&question.request, question.deadline_ms))
            .collect()
    }

    /// The JSON object that reports a waiting run: `{status, run, pending, output}`.
    ///
    /// `run_id` is the id by which users know the run. Under Temporal, that is the id of its workflow.
    pub fn waiting_status(&self, run_id: &str) -> Value {
        Value::from(Object::from([
            ("status", "waiting".into()),
            ("run", run_id.into()),
            ("pending", self.describe_questions()),
            ("output", self.run.output().iter().cloned().collect()),
        ]))
    }
}

fn timer_answer() -> Answer {
    Answer::result(Value::NULL)
}
