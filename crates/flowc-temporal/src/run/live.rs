//! A run under way, apart from Temporal's futures, and its form between two executions.

use std::collections::{BTreeMap, VecDeque};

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

/// Of the update `answer`. A task repeats each update that it takes, and ten of them must fit in its message.
pub const LARGEST_ANSWER: usize = 128 << 10;

/// The server recognises a repeated update only within one execution, so the run remembers this many keys itself.
const REMEMBERED_KEYS: usize = 16;
const LONGEST_KEY: usize = 200;

#[derive(Serialize, Deserialize)]
struct Header {
    version: u32,
    program: String,
    capacity: Capacity,
    member: Option<Member>,
    turns: BTreeMap<String, u32>,
    answered: VecDeque<(String, String)>,
}

/// What the update `answer` asks for.
pub enum Reply {
    New {
        question: RequestId,
        value: Value,
        key: Option<String>,
    },
    /// With the id of the question that it answered.
    Repeated(String),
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
    answered: VecDeque<(String, String)>,
}

impl Live {
    pub fn new(run: Run, capacity: Capacity, member: Option<Member>) -> Live {
        let (ledger, budget) = (Ledger::default(), Budget::new(capacity));
        Live { run, ledger, budget, member, is_busy: true, held: None, answered: VecDeque::new() }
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
            answered: self.answered.clone(),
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
        Ok(Live { ledger, answered: header.answered, ..Live::new(run, header.capacity, header.member) })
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

    /// Reads the argument of the update `answer`: text, or `{answer, to, key}`.
    pub fn read_answer(&self, input: &Blob) -> Result<Reply, String> {
        let size = input.data().len();
        if size > LARGEST_ANSWER {
            return Err(format!("the answer is {size} bytes, and may have {LARGEST_ANSWER}"));
        }
        let value = input.value().map_err(|error| format!("the answer cannot be read: {error:#}"))?;
        let is_known = |(name, part): (&str, &Value)| match name {
            "to" => part.is_null() || part.as_str().is_some() || part.as_i64().is_some(),
            "key" => part.is_null() || part.as_str().is_some_and(|key| key.len() <= LONGEST_KEY),
            _ => name == "answer",
        };
        let reply = match value.as_object() {
            Some(fields) => value.get("answer").filter(|_| fields.iter().all(is_known)),
            None => value.as_str().map(|_| &value),
        };
        let reply = reply.ok_or_else(|| {
            let fields = r#""answer": any value, "to": the question's id or node, "key": text"#;
            format!("expected text, or {{{fields} of up to {LONGEST_KEY} bytes}}")
        })?;
        let [to, key] = ["to", "key"].map(|name| value.get(name).and_then(Value::as_str));
        if let Some((_, question)) = self.answered.iter().find(|(earlier, _)| key == Some(earlier)) {
            return Ok(Reply::Repeated(question.clone()));
        }
        let number = value.get("to").and_then(Value::as_i64).map(|id| id.to_string());
        let question = choose_question(&Vec::from_iter(self.ledger.questions()), to.or(number.as_deref()), "`to`");
        let question = question.map_err(|cause| cause.unwrap_or_else(|| "the run waits for no answer".to_owned()))?;
        match &self.held {
            Some(cause) => Err(cause.clone()),
            None if !self.budget.has_room(1, size) => Err("the run's history is full for now; try again".to_owned()),
            None => Ok(Reply::New { question, value: reply.clone(), key: key.map(str::to_owned) }),
        }
    }

    /// Gives the id of the question.
    pub fn answer(&mut self, input: &Blob, now: i64) -> Result<String, String> {
        let read = self.read_answer(input);
        self.budget.received(input.data().len());
        let (question, value, key) = match read? {
            Reply::New { question, value, key } => (question, value, key),
            Reply::Repeated(question) => return Ok(question),
        };
        if self.ledger.deadline(question).is_some_and(|deadline| deadline <= now) {
            return Err("the question has timed out".to_owned());
        }
        self.deliver(question, Answer::result(value));
        self.answered.extend(key.map(|key| (key, question.to_string())));
        self.answered.drain(..self.answered.len().saturating_sub(REMEMBERED_KEYS));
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
