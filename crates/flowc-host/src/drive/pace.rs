//! Taking a driver's steps to the end: on a thread that blocks between them, or as a future.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Poll, Waker};
use std::time::Duration;

use flowc_vm::{Outcome, Run};
use futures_timer::Delay;

use super::{Driver, Step};
use crate::{Host, RunError};

/// A timer cannot be set for ever.
const LONGEST_SLEEP: Duration = Duration::from_secs(24 * 60 * 60);

impl Driver {
    /// Gives the outcome, or `None` when all that is left is to wait for a person.
    pub(crate) fn drive(&mut self, host: &Host, run: &mut Run) -> Result<Option<Outcome>, RunError> {
        // Most runs never sleep, so the means to wake one are made only when it first would.
        let mut sleeper: Option<(parking::Parker, Waker)> = None;
        loop {
            match (self.step(host, run, sleeper.as_ref().map_or(Waker::noop(), |(_, waker)| waker))?, &sleeper) {
                (Step::Ended(outcome), _) => return Ok(outcome),
                (Step::Busy, _) => {}
                (Step::Asleep(time), Some((parker, _))) => drop(parker.park_timeout(time.min(LONGEST_SLEEP))),
                (Step::Asleep(_), None) => {
                    let (parker, unparker) = parking::pair();
                    sleeper = Some((parker, unparker.into()));
                }
            }
        }
    }

    /// As [`drive`](Self::drive). It yields after each step, so that other tasks have their turn.
    pub(crate) async fn drive_async(&mut self, host: &Host, run: &mut Run) -> Result<Option<Outcome>, RunError> {
        let mut alarm = None;
        poll_fn(|context| {
            let is_due = match self.step(host, run, context.waker())? {
                Step::Ended(outcome) => return Poll::Ready(Ok(outcome)),
                Step::Busy => true,
                Step::Asleep(Duration::MAX) => false,
                Step::Asleep(time) => {
                    Pin::new(alarm.insert(Delay::new(time.min(LONGEST_SLEEP)))).poll(context).is_ready()
                }
            };
            if is_due {
                context.waker().wake_by_ref();
            }
            Poll::Pending
        })
        .await
    }
}
