//! Where a run stands when the host gives it back.

use flowc_vm::{Answer, Outcome, Request, RequestId, Run, Value};

use super::Driver;
use crate::object;

/// How far the host could take a run.
pub enum Progress {
    /// It is done, or has failed.
    Finished(Outcome),
    /// It waits for a person.
    Waiting(WaitingRun),
}

impl Progress {
    /// The object that `flowc run` prints.
    pub fn to_value(&self) -> Value {
        match self {
            Progress::Finished(outcome) => outcome.to_value(),
            Progress::Waiting(waiting) => waiting.to_value(),
        }
    }
}

/// A run whose every branch waits on an `ask`. Answer one, then pass it to [`Host::resume`](crate::Host::resume).
pub struct WaitingRun {
    pub(crate) run: Box<Run>,
    pub(crate) id: String,
    pub(crate) driver: Box<Driver>,
}

/// An answer to a question that the run is not waiting on.
#[derive(Debug, thiserror::Error)]
#[error("the run is not waiting for an answer to request {0}")]
pub struct NotWaiting(pub(super) RequestId);

impl WaitingRun {
    /// The run's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The open questions, in the order in which they were asked.
    pub fn pending(&self) -> impl Iterator<Item = &Request> {
        self.driver.questions()
    }

    /// Answers one of the open questions.
    pub fn answer(&mut self, id: RequestId, answer: Answer) -> Result<(), NotWaiting> {
        self.driver.answer_question(id, answer)
    }

    /// The object that `flowc run` prints.
    pub fn to_value(&self) -> Value {
        object([
            ("status", "waiting".into()),
            ("run", self.id.as_str().into()),
            ("pending", self.driver.describe_questions()),
            ("output", self.run.output().iter().cloned().collect()),
        ])
    }
}

impl Driver {
    pub(crate) fn describe_questions(&self) -> Value {
        let describe = |question: &super::Question| {
            let request = &question.request;
            let field = |name| request.payload().get(name).cloned().unwrap_or(Value::NULL);
            let deadline = question.deadline_ms.map(|due| self.began.after(due).to_utc_text());
            object([
                ("id", request.id().to_string().into()),
                ("node", request.node().into()),
                ("prompt", field("prompt")),
                ("to", field("to")),
                ("data", field("data")),
                ("expects", field("expects")),
                ("deadline", deadline.map_or(Value::NULL, Value::from)),
            ])
        };
        self.questions.values().map(describe).collect()
    }
}
