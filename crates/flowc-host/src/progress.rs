//! What the host returns when a run stops: its outcome, or a handle with which to answer and resume it.

use std::fmt;

use flowc_runtime::{ChoiceError, Driver, MessageRoute, RefusedAnswer};
use flowc_vm::{Answer, Limits, Outcome, Program, Request, RequestId, RunView, Value};

use crate::error::RunError;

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
    pub(crate) driver: Box<Driver<RunError>>,
}

impl WaitingRun {
    /// The run's id.
    pub fn id(&self) -> &str {
        self.driver.active().run().id()
    }

    /// The program that it runs.
    pub fn program(&self) -> &Program {
        self.driver.active().run().program()
    }

    /// The texts that it has sent to the user so far.
    pub fn output(&self) -> &[Value] {
        self.driver.active().run().output()
    }

    /// A read-only view of its branches, calls and variables.
    pub fn inspect(&self) -> RunView<'_> {
        self.driver.active().run().inspect()
    }

    /// What it may use.
    pub fn limits(&self) -> Limits {
        self.driver.active().run().limits()
    }

    /// Replaces its limits. What it has used so far counts against the new ones.
    pub fn set_limits(&mut self, limits: Limits) {
        self.driver.run_mut().set_limits(limits);
    }

    /// Whether an open question's deadline has passed, so that an answer to it will not be used.
    pub fn is_overdue(&self, id: RequestId) -> bool {
        self.driver.active().is_overdue(id, self.driver.now_ms())
    }

    /// The open questions, in the order in which they were asked.
    pub fn pending(&self) -> impl Iterator<Item = &Request> {
        self.driver.active().questions()
    }

    /// The oldest open question that is for the user, and not for someone whom its `to` names.
    pub fn question_for_user(&self) -> Option<&Request> {
        self.driver.active().question_for_user()
    }

    /// Finds the question whose id or node is `to`, or else the only one for the user.
    ///
    /// `option_name` is how your users spell `to`, such as `--to`. Error messages quote it.
    pub fn choose_question(&self, to: Option<&str>, option_name: &'static str) -> Result<RequestId, ChoiceError> {
        self.driver.active().choose_question(to, option_name)
    }

    /// Decides what becomes of a message that the user sends to this run's conversation now.
    pub fn route_message(&self) -> MessageRoute {
        self.driver.active().route_message(self.driver.now_ms())
    }

    /// Answers one of the open questions. If it [is overdue](Self::is_overdue), it times out instead.
    pub fn answer(&mut self, id: RequestId, answer: Answer) -> Result<(), RefusedAnswer> {
        self.driver.answer_question(id, answer)
    }

    /// Its whole state, for [`Host::restore`](crate::Host::restore).
    ///
    /// The snapshot holds the deadlines of its questions and the [settings that it keeps](crate::Host::live). It does not
    /// hold an answer that was given since the run was last resumed.
    pub fn snapshot(&self) -> Vec<u8> {
        self.driver.snapshot()
    }

    pub(crate) fn into_progress(self, outcome: Option<Outcome>) -> Progress {
        outcome.map_or_else(|| Progress::Waiting(self), Progress::Finished)
    }

    /// The object that `flowc run` prints.
    pub fn to_value(&self) -> Value {
        self.driver.active().waiting_status(self.id())
    }
}

impl fmt::Debug for WaitingRun {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("WaitingRun").field("id", &self.id()).finish_non_exhaustive()
    }
}
