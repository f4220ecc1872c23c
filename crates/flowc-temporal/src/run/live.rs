//! A run under way, apart from Temporal's futures, and its form between two executions.

use std::collections::BTreeMap;

use flowc_host::{choose_question, describe_question};
use flowc_vm::{Answer, Event, Object, Outcome, RequestId, Run, Status, Value};
use serde::{Deserialize, Serialize};

use super::budget::{Budget, Capacity};
use super::ledger::Ledger;
use super::running;
use crate::blob::{Blob, TooLarge};
use crate::conversation::Member;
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
}

impl Live {
    pub fn new(run: Run, capacity: Capacity, member: Option<Member>) -> Live {
        Live { run, ledger: Ledger::default(), budget: Budget::new(capacity), member, is_busy: true, held: None }
    }

    pub fn snapshot(&self) -> Vec<u8> {
        self.run.snapshot_with(self.ledger.timers())
    }

    /// No activity may be under way.
    pub fn continuation(&self) -> Result<Blob, TooLarge> {
        let header = Header {
            version: VERSION,
            program: programs::hash(self.run.program()),
            capacity: self.budget.capacity,
            member: self.member.clone(),
            turns: self.ledger.turns_before_open(),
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
        let (run, timers) = restored.map_err(|error| unreadable(&error.to_string()))?;
        let (mut ledger, timers) = (Ledger::counting_from(header.turns), BTreeMap::from_iter(timers));
        run.pending().for_each(|request| ledger.add(request.clone(), now, timers.get(&request.id()).copied()));
        Ok(Live { ledger, ..Live::new(run, header.capacity, header.member) })
    }

    /// Computes for as long as this task may, and gives the outcome if there is one.
    pub fn compute(&mut self, now: i64, mut cancel: impl FnMut(RequestId)) -> Option<Outcome> {
        let before = self.run.steps_used();
        let status = self.run.advance_by(self.budget.steps_left_in_task());
        self.budget.computed(self.run.steps_used() - before);
        for event in self.run.events() {
            match event {
                Event::Request(request) => self.ledger.add(request, now, None),
                Event::Cancel(id) if self.ledger.remove(id) => cancel(id),
                _ => {}
            }
        }
        self.is_busy = !matches!(status, Status::Waiting);
        if let Status::Finished(outcome) = status { Some(outcome) } else { None }
    }

    /// An answer to a request that has been cancelled is dropped.
    pub fn deliver(&mut self, id: RequestId, answer: Answer) {
        self.ledger.remove(id);
        self.is_busy |= self.run.answer(id, answer).is_ok();
    }

    /// Reads the argument of the update `answer`: text, or `{answer, to}`.
    pub fn read_answer(&self, input: &Blob) -> Result<(RequestId, Value), String> {
        let value = input.value().map_err(|error| format!("the answer cannot be read: {error:#}"))?;
        let is_known = |(name, part): (&str, &Value)| {
            name == "answer" || name == "to" && (part.is_null() || part.as_str().is_some())
        };
        let reply = match value.as_object() {
            Some(fields) => value.get("answer").filter(|_| fields.iter().all(is_known)),
            None => value.as_str().map(|_| &value),
        };
        let reply =
            reply.ok_or(r#"expected text, or {"answer": any value, "to": the question's id or node as text}"#)?;
        let to = value.get("to").and_then(Value::as_str);
        let question = choose_question(&Vec::from_iter(self.ledger.questions()), to, "`to`");
        let question = question.map_err(|cause| cause.unwrap_or_else(|| "the run waits for no answer".to_owned()))?;
        match &self.held {
            Some(cause) => Err(cause.clone()),
            None if self.budget.has_room(1, input.data().len()) => Ok((question, reply.clone())),
            None => Err("the run's history is full for now; try again".to_owned()),
        }
    }

    /// Gives the id of the question.
    pub fn answer(&mut self, input: &Blob, now: i64) -> Result<String, String> {
        let read = self.read_answer(input);
        self.budget.received(input.data().len());
        let (question, reply) = read?;
        if self.ledger.deadline(question).is_some_and(|deadline| deadline <= now) {
            return Err("the question has timed out".to_owned());
        }
        self.deliver(question, Answer::result(reply));
        Ok(question.to_string())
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
