//! A run under way, apart from Temporal's futures, and its form between two executions.

use std::collections::{BTreeMap, VecDeque};

use flowc_host::describe_question;
use flowc_vm::{Answer, Event, HostState, Object, Outcome, RequestId, RequestKind, Run, Status, Value};
use serde::{Deserialize, Serialize};

use super::budget::{Budget, Capacity};
use super::ledger::Ledger;
use super::running;
use crate::blob::{Blob, TooLarge};
use crate::conversation::Member;
use crate::print;
use crate::programs::{self, Programs};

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

/// The workflow task in which a run computes.
pub struct Task<'a> {
    pub workflow: &'a str,
    pub execution: &'a str,
    pub now: i64,
    pub history_length: u32,
    pub is_replay: bool,
}

pub struct Live {
    pub run: Run,
    pub ledger: Ledger,
    pub budget: Budget,
    pub member: Option<Member>,
    /// Whether the VM has something to do.
    pub is_busy: bool,
    /// Why the run cannot go on in Temporal.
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

impl Live {
    pub fn new(run: Run, capacity: Capacity, member: Option<Member>) -> Live {
        let (ledger, budget) = (Ledger::default(), Budget::new(capacity));
        Live {
            run,
            ledger,
            budget,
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
        self.run.use_first_release_rules();
    }

    pub fn snapshot(&self) -> Vec<u8> {
        self.run.snapshot_with(&HostState { timers: self.ledger.timers(), ..HostState::default() })
    }

    /// No activity may be under way.
    pub fn continuation(&self) -> Result<Blob, TooLarge> {
        let header = Header {
            version: VERSION,
            program: programs::hash(self.run.program()),
            capacity: self.budget.capacity,
            member: self.member.clone(),
            turns: self.ledger.turns_before_open(),
            answered: self.answered.clone(),
            asked: self.asked.clone(),
            has_timed_out: self.has_timed_out,
            clock_shift_ms: self.clock_shift_ms,
        };
        let header = serde_json::to_vec(&header).expect("its keys are text");
        Blob::packed(&[CONTINUATION, &header, b"\n", &self.snapshot()].concat(), self.budget.payload())
    }

    pub fn restore(continuation: &[u8], programs: &Programs, now: i64) -> Result<Live, String> {
        let unreadable = |cause: &str| format!("a worker cannot read the run's state, which is intact: {cause}");
        let mut parts = continuation.splitn(2, |&byte| byte == b'\n');
        let header = serde_json::from_slice::<Header>(parts.next().unwrap_or_default()).ok();
        let header = header.filter(|header| header.version == VERSION);
        let header = header.ok_or_else(|| unreadable("a later version of flowc-temporal wrote it"))?;
        let restored = Run::restore_with(programs.find(&header.program)?, parts.next().unwrap_or_default());
        let (run, saved) = restored.map_err(|error| unreadable(&error.to_string()))?;
        let (mut ledger, timers) = (Ledger::counting_from(header.turns), BTreeMap::from_iter(saved.timers));
        run.pending().for_each(|request| ledger.add(request.clone(), now, timers.get(&request.id()).copied()));
        Ok(Live {
            ledger,
            answered: header.answered,
            asked: header.asked,
            has_timed_out: header.has_timed_out,
            clock_shift_ms: header.clock_shift_ms,
            ..Live::new(run, header.capacity, header.member)
        })
    }

    /// Computes for as long as this task may, and gives the outcome if there is one.
    pub fn compute(&mut self, task: &Task, mut cancel: impl FnMut(RequestId)) -> Option<Outcome> {
        let before = self.run.steps_used();
        let status = self.run.advance_by(self.budget.steps_left_in_task());
        self.budget.computed(self.run.steps_used() - before);
        for event in self.run.events() {
            match event {
                Event::Request(request) => {
                    if request.kind() == RequestKind::Ask {
                        let since = self.waiting_since.unwrap_or(task.history_length);
                        self.asked.insert(request.id().to_string(), (task.execution.to_owned(), since));
                    }
                    self.ledger.add(request, task.now, None);
                }
                Event::ToolError(call) if !task.is_replay => {
                    print::note(format_args!("[{} {}] warning: {call}", task.workflow, call.agent().node()))
                }
                Event::Cancel(id) if self.close(id) => cancel(id),
                _ => {}
            }
        }
        self.is_busy = !matches!(status, Status::Waiting);
        if !self.is_busy {
            self.waiting_since = Some(task.history_length);
        }
        if let Status::Finished(outcome) = status { Some(outcome) } else { None }
    }

    /// An answer to a request that has been cancelled is dropped.
    pub fn deliver(&mut self, id: RequestId, answer: Answer, now: i64) {
        self.has_timed_out |= self.ledger.is_deadline(id);
        self.close(id);
        let answer =
            if self.is_from_first_release { answer } else { answer.at(now.saturating_add(self.clock_shift_ms)) };
        self.is_busy |= self.run.answer(id, answer).is_ok();
    }

    /// Tells whether the request was open.
    fn close(&mut self, id: RequestId) -> bool {
        if self.asked.remove(&id.to_string()).is_some() {
            self.waiting_since = None;
        }
        self.ledger.remove(id)
    }

    pub fn status(&self, id: &str) -> Value {
        if let Some(cause) = &self.held {
            return Object::from([("status", "held".into()), ("run", id.into()), ("cause", cause.as_str().into())])
                .into();
        }
        if self.is_busy || !self.ledger.only_asks() {
            return running(id, self.ledger.trouble().as_deref());
        }
        let pending = self.ledger.questions().map(|ask| describe_question(ask, self.ledger.deadline(ask.id())));
        let output = self.run.output().iter().cloned().collect();
        Object::from([
            ("status", "waiting".into()),
            ("run", id.into()),
            ("pending", pending.collect()),
            ("output", output),
        ])
        .into()
    }
}
