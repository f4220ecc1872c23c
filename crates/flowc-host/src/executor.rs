//! Takes a driver's steps until the run stops, either on a thread that blocks between them or as a future.
//!
//! The driver itself never waits. It says how long there is nothing to do, and wakes a [`Waker`] if an answer comes
//! sooner. This module does the waiting.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use flowc_runtime::{BlockedRun, Driver, Environment, Step};
use flowc_vm::Outcome;
use futures_timer::Delay;

/// A timer cannot be set for an unlimited time, so a longer sleep is taken in parts.
const MAX_SLEEP: Duration = Duration::from_secs(24 * 60 * 60);

/// Drives a run on this thread. Returns its outcome, or `None` if it can only wait for a person.
///
/// [`Host::run`](crate::Host::run) is simpler. This is for a program that builds its own [`Driver`].
pub fn drive_blocking<E: From<BlockedRun>>(
    driver: &mut Driver<E>,
    environment: &Environment,
) -> Result<Option<Outcome>, E> {
    // Most runs never sleep, so the parker is created only when one first would.
    let mut parker: Option<(parking::Parker, Waker)> = None;
    loop {
        match (driver.step(environment, parker.as_ref().map_or(Waker::noop(), |(_, waker)| waker))?, &parker) {
            (Step::Finished(outcome), _) => return Ok(Some(outcome)),
            (Step::Waiting, _) => return Ok(None),
            (Step::Continue, _) => {}
            (Step::Sleep(time), Some((parker, _))) => drop(parker.park_timeout(time.min(MAX_SLEEP))),
            (Step::Sleep(_), None) => {
                let (new_parker, unparker) = parking::pair();
                parker = Some((new_parker, unparker.into()));
            }
        }
    }
}

/// As [`drive_blocking`], as a future. It yields after each step, so that other tasks get their turn.
pub(crate) async fn drive_async<E: From<BlockedRun>>(
    driver: &mut Driver<E>,
    environment: &Environment,
) -> Result<Option<Outcome>, E> {
    let mut timer = None;
    poll_fn(|context| poll_driver(driver, environment, &mut timer, context)).await
}

/// Takes one step of [`drive_async`]. `timer` keeps the run's sleep from one call to the next.
pub(crate) fn poll_driver<E: From<BlockedRun>>(
    driver: &mut Driver<E>,
    environment: &Environment,
    timer: &mut Option<Delay>,
    context: &mut Context<'_>,
) -> Poll<Result<Option<Outcome>, E>> {
    let is_ready = match driver.step(environment, context.waker())? {
        Step::Finished(outcome) => return Poll::Ready(Ok(Some(outcome))),
        Step::Waiting => return Poll::Ready(Ok(None)),
        Step::Continue => true,
        Step::Sleep(Duration::MAX) => false,
        Step::Sleep(time) => Pin::new(timer.insert(Delay::new(time.min(MAX_SLEEP)))).poll(context).is_ready(),
    };
    if is_ready {
        context.waker().wake_by_ref();
    }
    Poll::Pending
}

/// Wakes `waker` after `time` or sooner, unless the returned timer is dropped first.
pub(crate) fn set_timer(time: Duration, waker: Waker) -> Box<dyn Send> {
    let mut timer = Delay::new(time.min(MAX_SLEEP));
    if Pin::new(&mut timer).poll(&mut Context::from_waker(&waker)).is_ready() {
        waker.wake();
    }
    Box::new(timer)
}
