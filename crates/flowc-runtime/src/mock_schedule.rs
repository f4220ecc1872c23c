//! Chooses when each mock answers, so that a recording or a test gives its answers and timers in the recorded order.
//!
//! The recorded times are not enough. A real timer fires a little late, a call's timeout starts only when the call is
//! sent, and a crash may put hours between a request and its answer. In virtual time, a timer fires exactly its delay
//! after the answer that led to it. And answers that are due in the same millisecond arrive in the order of their
//! requests, whichever really came first.
//!
//! So each answer keeps its recorded time if it can, and is otherwise moved just enough: after the delivery before it,
//! and before every open timer, with room for the deliveries that must precede that timer too.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use flowc_vm::{Request, RequestId};

/// Keeps a cancelled request unanswered in the replay until whatever cancelled it has happened there too.
const MARGIN_MS: u64 = 60_000;

/// The order in which a run made its requests and got its answers.
pub(crate) struct Schedule {
    /// The answers and timers in the order in which they arrived. The first is the start of the run.
    deliveries: Vec<Delivery>,
    requests: BTreeMap<RequestId, Lifetime>,
}

/// When a request was open, as positions in the list of deliveries.
struct Lifetime {
    /// The delivery that led to the request.
    cause: usize,
    /// The delivery that answered or cancelled it.
    closed_by: Option<usize>,
    /// The delay, if the request is a timer.
    timer_ms: Option<u64>,
}

impl Schedule {
    pub fn new(start_ms: i64) -> Schedule {
        Schedule { deliveries: vec![Delivery::start(start_ms)], requests: BTreeMap::new() }
    }

    /// The position of the latest delivery.
    pub fn latest(&self) -> usize {
        self.deliveries.len() - 1
    }

    /// Records a request that the delivery at the position `cause` has led to.
    pub fn add_request(&mut self, request: &Request, cause: usize) {
        let timer_ms = request.as_timer().map(|timer| timer.delay_ms);
        self.requests.insert(request.id(), Lifetime { cause, closed_by: None, timer_ms });
    }

    /// Records the answer to a request. `recorded_ms` is `None` for a call that will really be made, and have no mock.
    pub fn deliver(&mut self, id: RequestId, recorded_ms: Option<i64>) {
        let Some(lifetime) = self.requests.get_mut(&id) else { return };
        let timing = match (lifetime.timer_ms, recorded_ms) {
            (Some(delay_ms), _) => Timing::Timer { delay_ms },
            (None, Some(recorded_ms)) => Timing::Mock { recorded_ms },
            (None, None) => Timing::Immediate,
        };
        lifetime.closed_by = Some(self.deliveries.len());
        self.deliveries.push(Delivery { id, cause: lifetime.cause, timing });
    }

    /// Records that the latest delivery has cancelled a request.
    pub fn cancel(&mut self, id: RequestId) {
        let latest = self.latest();
        self.requests.get_mut(&id).into_iter().for_each(|lifetime| lifetime.closed_by = Some(latest));
    }

    /// The `delayMs` for the mock of each request that has been answered or cancelled.
    pub fn delays(&self) -> BTreeMap<RequestId, u64> {
        let timer =
            |&Lifetime { cause, closed_by, timer_ms }| Some(OpenTimer { cause, delay_ms: timer_ms?, closed_by });
        let mut timers = Vec::from_iter(self.requests.values().filter_map(timer));
        timers.sort_by_key(|timer| timer.cause);
        let times = times(&self.deliveries, &timers);
        let delay = |(&id, lifetime): (&RequestId, &Lifetime)| {
            let end = lifetime.closed_by?;
            let margin_ms = if self.deliveries[end].id == id { 0 } else { MARGIN_MS };
            Some((id, times[end].abs_diff(times[lifetime.cause]).saturating_add(margin_ms)))
        };
        self.requests.iter().filter_map(delay).collect()
    }
}

/// The arrival of an answer or a timer. Deliveries refer to each other by their positions in one list.
struct Delivery {
    id: RequestId,
    /// The delivery after which the request was made.
    cause: usize,
    timing: Timing,
}

#[derive(Clone, Copy)]
enum Timing {
    /// A mock, whose delay can be chosen.
    Mock {
        recorded_ms: i64,
    },
    Timer {
        delay_ms: u64,
    },
    /// A script that really runs, which takes no virtual time.
    Immediate,
}

/// A timer, which must not fire before the delivery that fires or cancels it.
struct OpenTimer {
    cause: usize,
    delay_ms: u64,
    /// It is `None` if the timer is still open at the end.
    closed_by: Option<usize>,
}

impl Delivery {
    /// The first element of a list of deliveries, which stands for the start of the run.
    fn start(start_ms: i64) -> Delivery {
        Delivery { id: 0.into(), cause: 0, timing: Timing::Mock { recorded_ms: start_ms } }
    }
}

/// The virtual time of each delivery, in Unix milliseconds. `timers` are in the order in which they were set.
fn times(deliveries: &[Delivery], timers: &[OpenTimer]) -> Vec<i64> {
    let gaps = summed_gaps(deliveries);
    let (mut times, mut timers) = (Vec::<i64>::new(), timers.iter().peekable());
    // Both bounds are on a time less its summed gaps. The heap has one for each timer, with the end of its effect.
    let (mut lower_bound, mut upper_bounds) = (i64::MIN, BinaryHeap::new());
    for (index, delivery) in deliveries.iter().enumerate() {
        while upper_bounds.peek().is_some_and(|&Reverse((_, last))| last < index) {
            upper_bounds.pop();
        }
        let upper_bound = upper_bounds.peek().map_or(i64::MAX, |&Reverse((bound, _))| bound);
        let cause_ms = times.get(delivery.cause).copied().unwrap_or(i64::MIN);
        let time = match delivery.timing {
            Timing::Mock { recorded_ms } => {
                let wanted = recorded_ms.saturating_sub(gaps[index]).min(upper_bound).max(lower_bound);
                wanted.saturating_add(gaps[index]).max(cause_ms)
            }
            Timing::Timer { delay_ms } => cause_ms.saturating_add_unsigned(delay_ms),
            Timing::Immediate => cause_ms,
        };
        lower_bound = lower_bound.max(time.saturating_sub(gaps[index]));
        times.push(time);
        while let Some(timer) = timers.next_if(|timer| timer.cause == index) {
            let last = timer.closed_by.unwrap_or(deliveries.len() - 1);
            upper_bounds.push(Reverse((time.saturating_add_unsigned(timer.delay_ms).saturating_sub(gaps[last]), last)));
        }
    }
    times
}

/// For each delivery, how many milliseconds must have passed at least for all up to it to arrive in order.
fn summed_gaps(deliveries: &[Delivery]) -> Vec<i64> {
    let (mut sum, mut previous) = (0, None);
    let add_gap = |(index, delivery): (usize, &Delivery)| {
        if !matches!(delivery.timing, Timing::Immediate) {
            // This is how the timer queue orders the entries that are due together.
            let rank = (matches!(delivery.timing, Timing::Timer { .. }), delivery.id);
            let would_overtake = |(before, its_rank)| delivery.cause < before && rank < its_rank;
            sum += i64::from(previous.replace((index, rank)).is_some_and(would_overtake));
        }
        sum
    };
    deliveries.iter().enumerate().map(add_gap).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mock(id: u64, recorded_ms: i64) -> Delivery {
        Delivery { id: id.into(), cause: 0, timing: Timing::Mock { recorded_ms } }
    }

    #[test]
    fn answers_of_one_millisecond_keep_their_order() {
        assert_eq!(times(&[Delivery::start(100), mock(2, 105), mock(1, 105), mock(3, 105)], &[]), [100, 105, 106, 106]);
    }

    #[test]
    fn answers_that_came_after_a_crash_still_beat_their_timeout() {
        let timeout = OpenTimer { cause: 0, delay_ms: 50, closed_by: Some(2) };
        let deliveries = [Delivery::start(0), mock(3, 9000), mock(1, 9001), mock(4, 9002)];
        assert_eq!(times(&deliveries, &[timeout]), [0, 49, 50, 9002]);
    }
}
