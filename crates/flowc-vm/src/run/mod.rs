//! One run of a program: its state, and the surface through which a host drives it.

mod branch;
mod branches;
mod conversation;
mod event;
mod exchange;
mod fiber;
mod node_state;
mod outcome;
mod reply_check;
mod rules;
mod schedule;
mod snapshot;
mod start;
mod threads;
mod validate;

use std::collections::VecDeque;
use std::fmt;

use self::branches::Fibers;
pub use self::event::{Event, FailedToolCall, NodeVisit};
pub(crate) use self::exchange::{Context, Exchange, ROOT_TRANSCRIPT, TurnStatus};
pub(crate) use self::fiber::{Fiber, FiberId, Frame, Join, State, Stores};
pub(crate) use self::node_state::{AgentState, NodeState};
pub use self::outcome::{Failure, Outcome, Place};
pub use self::reply_check::UnfitReply;
pub(crate) use self::rules::Rules;
pub use self::snapshot::HostState;
pub use self::start::{Start, StartError};
use crate::cold_field::ColdField;
use crate::error::{Fallible, Fault};
use crate::limits::Meter;
use crate::protocol::{Answer, Request, RequestId, RequestKind};
use crate::{ErrorKind, Limits, Program, Value};

/// A flow under way. It does nothing unless [`advance`](Self::advance) is called.
pub struct Run(Box<RunState>);

struct RunState {
    program: Program,
    fibers: Fibers,
    /// The fiber that has control, which only its ancestors are waiting for. None when all wait for the host.
    current: Option<FiberId>,
    /// Answers are applied one at a time and only when nothing can run, so how the host batches them changes nothing.
    answers: ColdField<VecDeque<((FiberId, RequestId), Answer)>>,
    stores: Stores,
    meter: Meter,
    exchange: Exchange,
    /// Branches that have been numbered.
    branches: u64,
    trace: bool,
    threads: Option<threads::Threads>,
    result: Option<Fallible<Value>>,
}

/// Where [`Run::advance`] stopped.
#[derive(Debug)]
#[non_exhaustive]
pub enum Status {
    /// The run is over, done or failed.
    Finished(Outcome),
    /// Nothing can happen until the host answers a request.
    Waiting,
    /// It has used its slice of steps, or has many trace events to hand over. Advance it again.
    Paused,
}

/// The request is not open: it was never made, was cancelled, or has been answered.
#[derive(Debug, thiserror::Error)]
#[error("request {0} is not waiting for an answer")]
pub struct AnswerError(RequestId);

impl Run {
    /// Runs until the flow is finished or can only wait.
    #[inline]
    pub fn advance(&mut self) -> Status {
        self.0.advance(i64::MAX)
    }

    /// As [`advance`](Self::advance), but pauses after about that many steps.
    pub fn advance_by(&mut self, steps: u64) -> Status {
        self.0.advance(steps.try_into().unwrap_or(i64::MAX))
    }

    /// Takes what has happened since the last call. Each event is reported once.
    #[inline]
    pub fn events(&mut self) -> impl Iterator<Item = Event> + use<> {
        std::mem::take(&mut *self.0.exchange.events).into_iter()
    }

    /// The requests that wait for an answer, oldest first.
    pub fn pending(&self) -> impl Iterator<Item = &Request> {
        self.0.exchange.pending()
    }

    /// Answers a request. It takes effect in the next [`advance`](Self::advance); a refused answer changes nothing.
    pub fn answer(&mut self, id: RequestId, answer: Answer) -> Result<(), AnswerError> {
        let request = self.0.exchange.close(id).ok_or(AnswerError(id))?;
        self.0.answers.push_back(((request.fiber, id), answer));
        Ok(())
    }

    /// Makes the run fail with a `LimitError` of this message, for a limit that the host keeps, such as one of real time.
    /// Its open requests are cancelled. It fails even if it had finished.
    pub fn stop(&mut self, message: &str) -> Outcome {
        let fault = Fault::new(ErrorKind::Limit, message);
        match &mut self.0.result {
            Some(result) => *result = Err(fault),
            None => self.0.stop(fault),
        }
        Outcome::new(&self.0, self.0.result.as_ref().expect("no handler catches a `LimitError`"))
    }

    /// Lets branches that only compute run on several threads, with the same outcome as on one.
    ///
    /// When there is enough such work, `threads` is given a job. It must call the job on each thread that it can
    /// spare, up to 16 and at least one, and return when all have. A slice of [`advance_by`](Self::advance_by) may
    /// then be overrun by the whole of that work. A snapshot does not keep this setting.
    ///
    /// ```
    /// # fn with(run: &mut flowc_vm::Run) {
    /// run.use_threads(|job| {
    ///     std::thread::scope(|scope| {
    ///         scope.spawn(job);
    ///         job();
    ///     })
    /// });
    /// # }
    /// ```
    pub fn use_threads(&mut self, threads: impl Fn(&(dyn Fn() + Sync)) + Send + Sync + 'static) {
        self.0.threads = Some(Box::new(threads));
    }

    /// Undoes [`use_threads`](Self::use_threads).
    #[doc(hidden)]
    pub fn use_one_thread(&mut self) {
        self.0.threads = None;
    }

    /// Switches the reporting of visits to nodes on or off.
    pub fn set_trace(&mut self, trace: bool) {
        self.0.trace = trace;
    }

    /// The steps that it has used, which tests compare between ways of running. Not part of the API.
    #[doc(hidden)]
    pub fn steps_used(&self) -> u64 {
        self.0.meter.steps_used()
    }

    /// What it may use.
    pub fn limits(&self) -> Limits {
        self.0.meter.limits
    }

    /// Replaces the limits. What the run has used so far counts against the new ones.
    pub fn set_limits(&mut self, limits: Limits) {
        self.0.meter.set_limits(limits);
    }

    /// The texts that the run has sent to the user so far.
    pub fn output(&self) -> &[Value] {
        &self.0.exchange.output
    }

    /// The time that its system variables show, in Unix milliseconds: its start, or that of its [latest answer](Answer::at).
    pub fn now_ms(&self) -> i64 {
        self.0.exchange.context.now.unix_ms
    }

    /// The id that the host gave the run.
    pub fn id(&self) -> &str {
        self.0.exchange.context.run_id()
    }

    /// The program that it runs.
    pub fn program(&self) -> &Program {
        &self.0.program
    }
}

impl fmt::Debug for Run {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Run").field("id", &self.id()).finish_non_exhaustive()
    }
}

const _: fn() = || {
    fn movable<T: Send + 'static>() {}
    fn shareable<T: Send + Sync>() {}
    movable::<Run>();
    shareable::<Run>();
    shareable::<Program>();
    shareable::<Value>();
};
