//! Keeps the calls of a whole batch within the rate limits of the services that they go to.
//!
//! All runs of a batch share one [`Throttle`]. It spaces their model calls at the batch's [`Rate`], if there is one. When a
//! service *refuses* a call because of a rate limit, the throttle slows down the calls to that service, and sends the
//! refused one again. The run sees only the last answer.
//!
//! | File | Job |
//! |---|---|
//! | `rate.rs` | Reads a rate, and spaces calls at it |
//! | `limit.rs` | Learns a service's limit from its refusals |
//! | `schedule.rs` | Queues the calls, and decides when each is sent or given up |
//! | `call.rs` | Stands between a run and its provider, and carries those decisions out |
//!
//! The first three are plain data structures, which the tests play against simulated servers. This file shares them between
//! threads. Whoever changes the schedule also takes the decisions that are due, and wakes only the calls that they concern.
//! One timer covers the next decision, however many calls wait.

mod call;
mod limit;
mod rate;
mod schedule;
#[cfg(test)]
mod simulation;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::future::poll_fn;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::task::{Poll, Wake, Waker};
use std::time::Duration;

pub(crate) use self::call::ThrottledAttempt;
pub use self::rate::{InvalidRate, Rate};
use self::schedule::{CallId, CallOptions, Decision, Schedule};
use crate::clock::Clock;
use crate::provider::Reporter;

/// A call that learns of its turn later than this queues once more. Its thread was held up, and all the calls of that thread
/// would otherwise be sent together.
const MISSED_TURN: Duration = Duration::from_secs(1);

/// A host's timer. It wakes the waker after the given time, unless the value that it returns is dropped first.
pub type SetTimer = fn(Duration, Waker) -> Box<dyn Send>;

/// Paces the calls of any number of runs, on any threads, and retries those that a rate limit refuses. Clones share it.
#[derive(Clone)]
pub struct Throttle(Arc<Shared>);

struct Shared {
    clock: &'static dyn Clock,
    set_timer: SetTimer,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    schedule: Schedule,
    /// The decisions that their calls have not yet taken, each with its time.
    decisions: HashMap<CallId, (Decision, Duration)>,
    wakers: HashMap<CallId, Waker>,
    /// When the timer fires, if it is set.
    timer_due: Option<Duration>,
    timer: Option<Box<dyn Send>>,
    /// How many timers have been set, which tells the newest from those that it replaces.
    timer_count: u64,
}

impl Throttle {
    /// A throttle that starts at most `rate` model calls. Without a rate, it holds nothing back until a call is refused.
    pub fn new(rate: Option<Rate>, clock: &'static dyn Clock, set_timer: SetTimer) -> Throttle {
        let state = Mutex::new(State { schedule: Schedule::new(rate), ..State::default() });
        Throttle(Arc::new(Shared { clock, set_timer, state }))
    }

    fn add(&self, service: Arc<str>, options: CallOptions) -> CallId {
        self.update(|schedule, now| schedule.add(service, options, now))
    }

    fn remove(&self, id: CallId) {
        self.update(|schedule, _| schedule.remove(id));
        let mut state = self.state();
        state.decisions.remove(&id);
        let waker = state.wakers.remove(&id);
        // Dropping a waker may drop its task, and with it another call.
        drop(state);
        drop(waker);
    }

    /// Waits for the decision about a call that is queued or backing off. The call's timeout does not run meanwhile.
    async fn wait_for_turn(&self, id: CallId, reporter: &Reporter) -> Decision {
        let (mut has_waited, mut has_missed_turn) = (false, false);
        loop {
            let (decision, time) = poll_fn(|context| {
                let poll = self.poll_decision(id, context.waker());
                if poll.is_pending() && !std::mem::replace(&mut has_waited, true) {
                    reporter.queued();
                }
                poll
            })
            .await;
            let is_late = decision == Decision::Send && self.0.clock.monotonic() > time + MISSED_TURN;
            if is_late && !std::mem::replace(&mut has_missed_turn, true) {
                self.update(|schedule, now| schedule.queue(id, now));
                continue;
            }
            if has_waited {
                reporter.started();
            }
            return decision;
        }
    }

    fn poll_decision(&self, id: CallId, waker: &Waker) -> Poll<(Decision, Duration)> {
        let mut state = self.state();
        let Some(decision) = state.decisions.remove(&id) else {
            state.wakers.insert(id, waker.clone());
            return Poll::Pending;
        };
        Poll::Ready(decision)
    }

    /// Changes the schedule, takes the decisions that are then due, and sets the timer for the next one.
    ///
    /// A waker may call back into the throttle, so none is woken or handed to a timer while the lock is held.
    fn update<T>(&self, change: impl FnOnce(&mut Schedule, Duration) -> T) -> T {
        let mut state = self.state();
        let now = self.0.clock.monotonic();
        let result = change(&mut state.schedule, now);
        let mut wakers = Vec::new();
        while let Some((id, decision)) = state.schedule.decide(now) {
            state.decisions.insert(id, (decision, now));
            wakers.extend(state.wakers.remove(&id));
        }
        // A timer that fires too early does no harm, so it is replaced only by an earlier one.
        let due = state.schedule.next_due().filter(|&due| state.timer_due.is_none_or(|set| due < set));
        state.timer_due = due.or(state.timer_due);
        state.timer_count += u64::from(due.is_some());
        let timer_count = state.timer_count;
        drop(state);

        wakers.into_iter().for_each(Waker::wake);
        if let Some(due) = due {
            let waker = Waker::from(Arc::new(TimerWaker(Arc::downgrade(&self.0))));
            let timer = (self.0.set_timer)(due.saturating_sub(now), waker);
            let mut state = self.state();
            if state.timer_count == timer_count {
                state.timer = Some(timer);
            }
        }
        result
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Takes the decisions that are due, on the thread of the timer that wakes it.
struct TimerWaker(Weak<Shared>);

impl Wake for TimerWaker {
    fn wake(self: Arc<Self>) {
        let Some(throttle) = self.0.upgrade().map(Throttle) else { return };
        throttle.state().timer_due = None;
        throttle.update(|_, _| ());
    }
}
