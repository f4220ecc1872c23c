//! The state of a run inside its workflow, apart from Temporal's futures, and its form between two executions.
//!
//! [`RunState`] wraps the runtime's `ActiveRun`, and adds what only a workflow needs: its budget, the resending of calls,
//! and what it takes to recognise a repeated or stale answer. A *continuation* is this state as bytes, which is the input
//! of the next execution.

use std::collections::{BTreeMap, VecDeque};

use flowc_runtime::ActiveRun;
use flowc_vm::{Answer, Event, LoadError, Object, Outcome, Request, RequestId, RequestKind, Run, Status, Value};
use serde::{Deserialize, Serialize};

use super::budget::{Budget, Capacity};
use super::calls::Calls;
use crate::blob::{Blob, TooLarge};
use crate::conversation::Member;
use crate::print;
use crate::programs::{self, MissingProgram, Programs};

/// Begins the input of a continued execution. A line with the [`Header`] follows, and then the snapshot.
pub const CONTINUATION: &[u8] = b"flowc continuation\n";

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Header {
    version: u32,
    program: String,
    capacity: Capacity,
    member: Option<Member>,
    turns: BTreeMap<String, u32>,
    answered: VecDeque<(String, String)>,
    #[serde(default)]
    asked: BTreeMap<String, (String, u32)>,
    #[serde(default)]
    has_timed_out: bool,
    #[serde(default)]
    clock_shift_ms: i64,
}

/// Why a worker cannot continue a run from the input of its next execution. Another worker may be able to.
#[derive(Debug, thiserror::Error)]
pub enum RestoreError {
    #[error("a worker cannot read the run's state, which is intact: a later version of flowc-temporal wrote it")]
    LaterVersion,
    #[error("a worker cannot read the run's state, which is intact: {0}")]
    Snapshot(#[from] LoadError),
    #[error(transparent)]
    Program(#[from] MissingProgram),
}

/// The workflow task in which a run computes.
pub struct Task<'a> {
    pub workflow: &'a str,
    pub execution: &'a str,
    pub now: i64,
    pub history_length: u32,
    pub is_replay: bool,
}

pub struct RunState {
    pub active: ActiveRun,
    pub calls: Calls,
    pub budget: Budget,
    pub member: Option<Member>,
    /// Whether the VM has something to do.
    pub is_busy: bool,
    /// If the run has the status `held`, why it cannot go on in Temporal.
    pub held: Option<String>,
    /// The keys of the latest answers, each with its question.
    pub answered: VecDeque<(String, String)>,
    /// By the id of each open question, the execution in which it was asked and the length of the history then.
    pub asked: BTreeMap<String, (String, u32)>,
    /// The length of the history when the run last came to wait, unless a question has closed since. The next question
    /// counts as asked from there, because a query can show it before the task that asks it is in the history.
    waiting_since: Option<u32>,
    /// Whether a question has timed out since a person last answered.
    pub has_timed_out: bool,
    /// How far the run's own time is ahead of Temporal's, because it was given a start time.
    pub clock_shift_ms: i64,
    /// Whether the first release began this execution, whose history must replay by that release's rules.
    pub is_from_first_release: bool,
}

impl RunState {
    pub fn new(run: Run, capacity: Capacity, member: Option<Member>) -> RunState {
        RunState {
            active: ActiveRun::new(run),
            calls: Calls::default(),
            budget: Budget::new(capacity),
            member,
            is_busy: true,
            held: None,
            answered: VecDeque::new(),
            asked: BTreeMap::new(),
            waiting_since: Some(0),
            has_timed_out: false,
            clock_shift_ms: 0,
            is_from_first_release: false,
        }
    }

    pub fn use_first_release_rules(&mut self) {
        self.is_from_first_release = true;
        self.active.run_mut().use_first_release_rules();
    }

    pub fn snapshot(&self) -> Vec<u8> {
        self.active.run().snapshot_with(&self.active.host_state(Value::NULL))
    }

    /// Returns the input of the next execution. No activity may be in flight.
    pub fn continuation(&self) -> Result<Blob, TooLarge> {
        let header = Header {
            version: VERSION,
            program: programs::hash(self.active.run().program()),
            capacity: self.budget.capacity,
            member: self.member.clone(),
            turns: self.calls.counts_before(self.active.open_calls()),
            answered: self.answered.clone(),
            asked: self.asked.clone(),
            has_timed_out: self.has_timed_out,
            clock_shift_ms: self.clock_shift_ms,
        };
        let header = serde_json::to_vec(&header).expect("its keys are text");
        Blob::packed(&[CONTINUATION, &header, b"\n", &self.snapshot()].concat(), self.budget.payload())
    }

    pub fn restore(continuation: &[u8], programs: &Programs, now: i64) -> Result<RunState, RestoreError> {
        let mut parts = continuation.splitn(2, |&byte| byte == b'\n');
        let header = serde_json::from_slice::<Header>(parts.next().unwrap_or_default()).ok();
        let header = header.filter(|header| header.version == VERSION).ok_or(RestoreError::LaterVersion)?;
        let (run, saved) = Run::restore_with(programs.find(&header.program)?, parts.next().unwrap_or_default())?;
        let mut state = RunState {
            calls: Calls::counting_from(header.turns),
            answered: header.answered,
            asked: header.asked,
            has_timed_out: header.has_timed_out,
            clock_shift_ms: header.clock_shift_ms,
            ..RunState::new(run, header.capacity, header.member)
        };
        for (request, saved_due_ms) in state.active.restored_requests(&saved) {
            state.track(request, now, saved_due_ms);
        }
        Ok(state)
    }

    fn track(&mut self, request: Request, now: i64, saved_due_ms: Option<i64>) {
        if !matches!(request.kind(), RequestKind::Ask | RequestKind::Timer) {
            self.calls.add(&request);
        }
        self.active.track(request, now, saved_due_ms);
    }

    /// Runs the VM for as long as this task may, and returns the outcome if the run finishes.
    pub fn compute(&mut self, task: &Task, mut cancel_activity: impl FnMut(RequestId)) -> Option<Outcome> {
        let steps_before = self.active.run().steps_used();
        let (status, events) = self.active.advance(self.budget.steps_left_in_task());
        self.budget.computed(self.active.run().steps_used() - steps_before);
        for event in events {
            match event {
                Event::Request(request) => {
                    if request.kind() == RequestKind::Ask {
                        let since = self.waiting_since.unwrap_or(task.history_length);
                        self.asked.insert(request.id().to_string(), (task.execution.to_owned(), since));
                    }
                    self.track(request, task.now, None);
                }
                Event::ToolError(call) if !task.is_replay => {
                    print::note(format_args!("[{} {}] warning: {call}", task.workflow, call.agent().node()))
                }
                Event::Cancel(id) => {
                    self.active.close(id);
                    self.forget(id);
                    cancel_activity(id);
                }
                _ => {}
            }
        }
        self.is_busy = !matches!(status, Status::Waiting);
        if !self.is_busy {
            self.waiting_since = Some(task.history_length);
        }
        if let Status::Finished(outcome) = status { Some(outcome) } else { None }
    }

    /// Gives an answer to the run. An answer to a request that has been cancelled is dropped.
    pub fn deliver(&mut self, id: RequestId, answer: Answer, now: i64) {
        self.forget(id);
        let answer =
            if self.is_from_first_release { answer } else { answer.at(now.saturating_add(self.clock_shift_ms)) };
        self.is_busy |= self.active.deliver(id, answer);
    }

    fn forget(&mut self, id: RequestId) {
        if self.asked.remove(&id.to_string()).is_some() {
            self.waiting_since = None;
        }
        self.calls.remove(id);
    }

    /// Sets aside a call that no worker served, until it is time to send it again.
    pub fn resend_later(&mut self, call: RequestId, cause: String, now: i64) {
        if self.active.block(call, cause) {
            self.calls.schedule_resend(call, now);
        }
    }

    /// The time of the earliest timer or resend.
    pub fn next_due(&self) -> Option<i64> {
        self.active.next_due().into_iter().chain(self.calls.next_resend()).min()
    }

    /// Fires the timers that are due, and makes the calls whose resend is due unsent again.
    pub fn pass_time(&mut self, now: i64) {
        while let Some(call) = self.calls.pop_resend(now) {
            self.active.unblock(call);
        }
        let mut timers = self.active.expired_timers(now);
        // Recorded histories have the timers of one millisecond in this order.
        timers.sort_by_key(|timer| (timer.due_ms, timer.id));
        for timer in timers {
            self.has_timed_out |= timer.is_deadline;
            self.deliver(timer.id, Answer::result(Value::NULL), now);
        }
    }

    /// Whether only a person's answer or a deadline can take the run further.
    pub fn is_waiting_for_person(&self) -> bool {
        !self.is_busy && self.active.has_only_questions() && self.active.questions().next().is_some()
    }

    /// The JSON that the query `status` returns while the run is unfinished.
    pub fn status(&self, id: &str) -> Value {
        if let Some(cause) = &self.held {
            return Object::from([("status", "held".into()), ("run", id.into()), ("cause", cause.as_str().into())])
                .into();
        }
        if self.is_waiting_for_person() {
            return self.active.waiting_status(id);
        }
        let blocked = self.active.blocked_calls().next();
        running(id, blocked.map(|(call, cause)| format!("`{}` waits for a worker: {cause}", call.node())).as_deref())
    }
}

/// The status of a run that neither has finished nor waits for a person. `cause` is what delays it, if anything.
pub fn running(id: &str, cause: Option<&str>) -> Value {
    Object::from([("status", "running".into()), ("run", id.into()), ("cause", cause.map_or(Value::NULL, Value::from))])
        .into()
}
