//! Learns how fast one service may be called, from which calls it refuses.
//!
//! A service has no limit until it refuses a call. From then on its calls are spaced evenly at a learned *pace*, which
//! follows the scheme of TCP's congestion control:
//!
//! - A refusal cuts the pace and begins a new *round*. The calls of earlier rounds were sent at the old pace, so they no
//!   longer change it, and a burst of refusals counts once.
//! - Each answer raises the pace a little, and by more the longer the round has lasted. When the pace is far above what
//!   the batch needs, the limit is dropped.
//! - If the very first call of a round is refused, a lower pace would not have helped: the service has probably used up
//!   its allowance for this minute. The pace is kept, and all calls pause, for twice as long each time.
//!
//! Some services limit the calls that are open at once, and not their rate. So there is also a *window*, which is the
//! number of calls that the pace keeps open on average. A call waits only a short while for a place in it, because
//! calls that hang must not hold up the rest.

use std::time::Duration;

/// What a refusal multiplies the pace by.
const CUT: f64 = 0.85;
/// The same, if the service accepted fewer than [`FEW_CALLS`] in the round, so that the pace is far too high.
const DEEP_CUT: f64 = 0.6;
const FEW_CALLS: u64 = 3;
/// The bounds of the pace, in calls a second.
const MIN_PACE: f64 = 1.0 / 60.0;
const MAX_PACE: f64 = 100_000.0;
/// The `n`th answer of a round raises the pace by `n` times this fraction.
const GROWTH: f64 = 0.0005;
/// Below this pace each answer counts for more, since answers are then rare.
const SLOW_PACE: f64 = 2.0;
/// The limit is dropped when the pace is this many times the rate at which calls are really made.
const UNUSED_PACE: f64 = 10.0;

/// The pace allows this many times the calls that the window does, so that a place in the window is soon filled again.
const PACE_PER_WINDOW: f64 = 1.25;
/// A call waits for a place in the window for at most this many times the mean latency.
const FULL_WINDOW_WAIT: f64 = 2.0;
/// The weight of the newest call in the mean latency.
const LATENCY_WEIGHT: f64 = 0.05;
/// A call that starts up to this late does not delay the next one.
const TIMER_TOLERANCE: Duration = Duration::from_millis(5);

/// The longest pause, unless the service asks for a longer one.
const MAX_PAUSE: Duration = Duration::from_secs(10);
/// The longest time for which the first call after a pause goes alone.
const MAX_TEST_TIME: Duration = Duration::from_millis(500);

/// One sending of a call.
#[derive(Clone, Copy)]
pub(super) struct Attempt {
    /// How many attempts the service had before this one.
    number: u64,
    pub(super) started: Duration,
}

/// What is known of one service's limit.
#[derive(Default)]
pub(super) struct AdaptiveLimit {
    /// In calls a second. It is `None` while there is no limit.
    pace: Option<f64>,
    /// The time from which the interval before the next attempt counts.
    last_start: Duration,
    paused_until: Duration,
    /// How many attempts have started, and how many of them have not ended.
    attempts: u64,
    open: usize,
    /// The number of the round's first attempt.
    round_start: u64,
    round_answers: u64,
    /// How many rounds in a row have had their first attempt refused.
    refused_rounds: u32,
    /// The attempts of about the last second: each counts as 1 at first, and then decays exponentially.
    recent_attempts: f64,
    recent_attempts_at: Duration,
    /// The mean time that an answer takes, in seconds, and how many answers there have been.
    latency: f64,
    answers: u64,
}

impl AdaptiveLimit {
    /// The earliest time at which the next attempt may start, unless an open one ends before then.
    pub(super) fn next_start(&self) -> Duration {
        let Some(pace) = self.pace else { return Duration::ZERO };
        let is_full = self.answers > 0 && self.open as f64 >= pace * self.latency / PACE_PER_WINDOW;
        let interval = (1.0 / pace).max(if is_full { FULL_WINDOW_WAIT * self.latency } else { 0.0 });
        // One call tests whether the service is back, and the others wait to see whether it is refused.
        let is_testing = self.refused_rounds > 0 && self.attempts == self.round_start + 1;
        let test_time = if is_testing { self.backoff(pace).min(MAX_TEST_TIME) } else { Duration::ZERO };
        self.paused_until.max(self.last_start + Duration::from_secs_f64(interval).max(test_time))
    }

    fn backoff(&self, pace: f64) -> Duration {
        Duration::from_secs_f64((f64::from(self.refused_rounds).exp2() / pace).min(MAX_PAUSE.as_secs_f64()))
    }

    pub(super) fn paused_until(&self) -> Duration {
        self.paused_until
    }

    pub(super) fn answers(&self) -> u64 {
        self.answers
    }

    pub(super) fn refused_rounds(&self) -> u32 {
        self.refused_rounds
    }

    pub(super) fn start(&mut self, now: Duration) -> Attempt {
        self.last_start = self.next_start().max(now.saturating_sub(TIMER_TOLERANCE));
        let elapsed = now.saturating_sub(std::mem::replace(&mut self.recent_attempts_at, now));
        self.recent_attempts = self.recent_attempts * (-elapsed.as_secs_f64()).exp() + 1.0;
        self.open += 1;
        self.attempts += 1;
        Attempt { number: self.attempts - 1, started: now }
    }

    /// Ends an attempt that says nothing about the limit.
    pub(super) fn cancel(&mut self) {
        self.open -= 1;
    }

    /// Ends an attempt that the service did not refuse. `calls` counts all of the service's calls, open or waiting.
    pub(super) fn answer(&mut self, attempt: Attempt, calls: usize, now: Duration) {
        let has_waiting_calls = calls > self.open;
        self.open -= 1;
        self.answers += 1;
        let latency = now.saturating_sub(attempt.started).as_secs_f64();
        self.latency += (latency - self.latency) * LATENCY_WEIGHT.max(1.0 / self.answers as f64);
        if attempt.number < self.round_start {
            return;
        }
        self.refused_rounds = 0;
        self.round_answers += 1;
        let Some(pace) = self.pace else { return };
        // The pace at most doubles in the time that an answer takes, because a refusal may take that long to arrive.
        let growth = (GROWTH * self.round_answers as f64 * (SLOW_PACE / pace).sqrt().max(1.0))
            .min(1.0 / (pace * self.latency).max(1.0));
        let is_unused = !has_waiting_calls && pace > UNUSED_PACE * self.recent_attempts;
        self.pace = (!is_unused).then_some((pace * (1.0 + growth)).min(MAX_PACE));
    }

    /// Ends an attempt that the service refused. `retry_after` is the wait that it asked for, or zero.
    pub(super) fn refuse(&mut self, attempt: Attempt, retry_after: Duration, now: Duration) {
        self.open -= 1;
        // Refusals come quickly and about in order, so the round's earlier attempts were accepted, even if still open.
        let Some(accepted) = attempt.number.checked_sub(self.round_start) else { return };
        (self.round_start, self.round_answers, self.last_start) = (self.attempts, 0, now);
        let Some(pace) = self.pace.filter(|_| accepted == 0) else {
            let cut = if accepted < FEW_CALLS { DEEP_CUT } else { CUT };
            self.pace = Some((self.pace.unwrap_or(self.recent_attempts) * cut).max(MIN_PACE));
            self.refused_rounds = 0;
            return;
        };
        self.refused_rounds = self.refused_rounds.saturating_add(1);
        // Services round `Retry-After` up to whole seconds, so at first only the refused call waits for that long.
        let asked = if self.refused_rounds > 1 { retry_after } else { Duration::ZERO };
        self.paused_until = now + self.backoff(pace).max(asked);
    }

    /// Stops holding calls back, until the next [refusal](Self::refuse).
    pub(super) fn lift(&mut self) {
        (self.pace, self.paused_until) = (None, Duration::ZERO);
    }
}
