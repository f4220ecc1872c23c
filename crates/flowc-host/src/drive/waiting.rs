//! Where a run stands when the host gives it back.

use std::fmt;
use std::task::Waker;

use flowc_vm::{Answer, Limits, Outcome, Program, Request, RequestId, Run, UnfitReply, Value};

use super::{Driver, Step, describe_question};
use crate::{Host, RunError, object};

/// How far the host could take a run.
#[derive(Debug)]
#[non_exhaustive]
pub enum Progress {
    /// It is done, or has failed.
    Finished(Outcome),
    /// It waits for a person.
    Waiting(WaitingRun),
}

impl Progress {
    /// The outcome, if it has finished.
    pub fn finished(self) -> Option<Outcome> {
        if let Progress::Finished(outcome) = self { Some(outcome) } else { None }
    }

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
    pub(crate) run: Run,
    pub(crate) driver: Box<Driver>,
}

/// An answer to a question that the run is not waiting on.
#[derive(Debug, thiserror::Error)]
#[error("the run is not waiting for an answer to request {0}")]
pub struct NotWaiting(pub(super) RequestId);

/// Why an answer was not taken. The run is as it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RefusedAnswer {
    /// No such question is open.
    #[error(transparent)]
    NotWaiting(#[from] NotWaiting),
    /// The answer does not fit the question's `extract`, and the node has no `retry` or `onError` for that.
    #[error(transparent)]
    Unfit(#[from] UnfitReply),
}

impl WaitingRun {
    /// The run's id.
    pub fn id(&self) -> &str {
        self.run.id()
    }

    /// The program that it runs.
    pub fn program(&self) -> &Program {
        self.run.program()
    }

    /// The texts that it has sent to the user so far.
    pub fn output(&self) -> &[Value] {
        self.run.output()
    }

    /// What it may use.
    pub fn limits(&self) -> Limits {
        self.run.limits()
    }

    /// Replaces its limits. What it has used so far counts against the new ones.
    pub fn set_limits(&mut self, limits: Limits) {
        self.run.set_limits(limits);
    }

    /// Whether an open question's deadline has passed, so that an answer to it will go unused.
    pub fn is_overdue(&self, id: RequestId) -> bool {
        self.driver.is_overdue(id)
    }

    /// The open questions, in the order in which they were asked.
    pub fn pending(&self) -> impl Iterator<Item = &Request> {
        self.driver.questions()
    }

    /// Answers one of the open questions. If it [is overdue](Self::is_overdue), it times out instead.
    pub fn answer(&mut self, id: RequestId, answer: Answer) -> Result<(), RefusedAnswer> {
        self.driver.answer_question(&self.run, id, answer)
    }

    /// Its whole state, with the deadlines of its questions and the [settings that it keeps](Host::live), for [`Host::restore`]. An answer that has not been taken up by
    /// [`Host::resume`] is not in it.
    pub fn snapshot(&self) -> Vec<u8> {
        self.run.snapshot_with(&self.driver.state())
    }

    /// For a binding that has its own way to wait.
    #[doc(hidden)]
    pub fn step(&mut self, host: &Host, waker: &Waker) -> Result<Step, RunError> {
        self.driver.step(host, &mut self.run, waker)
    }

    pub(crate) fn after(self, ending: Option<Outcome>) -> Progress {
        ending.map_or_else(|| Progress::Waiting(self), Progress::Finished)
    }

    /// The object that `flowc run` prints.
    pub fn to_value(&self) -> Value {
        object([
            ("status", "waiting".into()),
            ("run", self.id().into()),
            ("pending", self.driver.describe_questions()),
            ("output", self.run.output().iter().cloned().collect()),
        ])
    }
}

impl fmt::Debug for WaitingRun {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("WaitingRun").field("id", &self.id()).finish_non_exhaustive()
    }
}

impl Driver {
    pub(crate) fn describe_questions(&self) -> Value {
        let describe = |question: &super::Question| {
            describe_question(&question.request, question.deadline_ms.map(|due| self.began.after(due).unix_ms))
        };
        self.questions.values().map(describe).collect()
    }
}
