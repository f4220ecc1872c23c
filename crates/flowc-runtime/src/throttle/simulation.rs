//! Plays a batch against a simulated server in virtual time, for the tests of the [`Schedule`].

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use super::schedule::{CallId, CallOptions, Decision, Schedule};

/// How a server limits its calls. Times are in seconds.
#[derive(Clone, Copy, Debug)]
pub(super) enum Limiter {
    None,
    TokenBucket { per_second: f64, capacity: f64 },
    FixedWindow { calls: u32, seconds: f64 },
    Concurrent { calls: usize },
}

/// A batch whose rows each make one call.
#[derive(Clone, Copy, Debug)]
pub(super) struct Batch {
    pub(super) seed: u64,
    pub(super) rows: usize,
    pub(super) concurrency: usize,
    pub(super) rate: Option<&'static str>,
    pub(super) has_fallback: bool,
    pub(super) limiter: Limiter,
    /// The time from which the server accepts everything.
    pub(super) limit_ends: f64,
    pub(super) sends_retry_after: bool,
    /// The mean time that an answer takes. Each takes from half of it to one and a half times it.
    pub(super) latency: f64,
}

impl Default for Batch {
    fn default() -> Batch {
        Batch {
            seed: 0,
            rows: 2000,
            concurrency: 64,
            rate: None,
            has_fallback: false,
            limiter: Limiter::None,
            limit_ends: f64::INFINITY,
            sends_retry_after: false,
            latency: 1.0,
        }
    }
}

/// When things happened, in seconds.
#[derive(Default)]
pub(super) struct History {
    pub(super) sent: Vec<f64>,
    pub(super) answered: Vec<f64>,
    pub(super) given_up: Vec<f64>,
    pub(super) refusals: usize,
}

impl History {
    pub(super) fn seconds(&self) -> f64 {
        self.answered.last().copied().unwrap_or_default()
    }
}

enum Event {
    Arrives,
    Answered,
    Refused { retry_after: Duration },
}

#[derive(Default)]
struct Server {
    /// The tokens that have been taken from the bucket, or the calls of this window, as of `last_arrival`.
    used: f64,
    last_arrival: f64,
    open: usize,
}

impl Server {
    /// Accepts a call, or says after how many seconds it would.
    fn admit(&mut self, limiter: Limiter, now: f64) -> Result<(), f64> {
        let last_arrival = std::mem::replace(&mut self.last_arrival, now);
        match limiter {
            Limiter::TokenBucket { per_second, capacity } => {
                self.used = (self.used - (now - last_arrival) * per_second).max(0.0);
                if self.used + 1.0 > capacity {
                    return Err((self.used + 1.0 - capacity) / per_second);
                }
            }
            Limiter::FixedWindow { seconds, .. } if (now / seconds).floor() > (last_arrival / seconds).floor() => {
                self.used = 0.0;
            }
            Limiter::FixedWindow { calls, seconds } if self.used >= calls.into() => return Err(seconds - now % seconds),
            Limiter::Concurrent { calls } if self.open >= calls => return Err(1.0),
            _ => {}
        }
        self.used += 1.0;
        self.open += 1;
        Ok(())
    }
}

/// A linear congruential generator, with the constants of Knuth's MMIX.
struct Random(u64);

impl Random {
    /// A time from half of `mean` to one and a half times it.
    fn around(&mut self, mean: f64) -> Duration {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        Duration::from_secs_f64(mean * (0.5 + (self.0 >> 11) as f64 / (1_u64 << 53) as f64))
    }
}

impl Batch {
    /// Runs the batch to its end. It panics if a call is sent again before its `Retry-After` has passed.
    pub(super) fn run(&self) -> History {
        let mut schedule = Schedule::new(self.rate.map(|rate| rate.parse().unwrap()));
        let (mut history, mut server, mut random) = (History::default(), Server::default(), Random(self.seed));
        let mut events = BTreeMap::<(Duration, CallId), Event>::new();
        let mut not_before = HashMap::new();
        let (mut now, mut started_rows) = (Duration::ZERO, 0);
        // The time that a message takes in each direction.
        let transit = (self.latency / 20.0).min(0.03);
        let options = CallOptions { is_paced: true, has_fallback: self.has_fallback };
        loop {
            let ended_rows = history.answered.len() + history.given_up.len();
            if started_rows < self.rows.min(ended_rows + self.concurrency) {
                schedule.add("model".into(), options, now);
                started_rows += 1;
                continue;
            }
            if let Some((id, decision)) = schedule.decide(now) {
                if decision == Decision::Send {
                    assert!(not_before.remove(&id).is_none_or(|time| time <= now));
                    history.sent.push(now.as_secs_f64());
                    events.insert((now + random.around(transit), id), Event::Arrives);
                } else {
                    history.given_up.push(now.as_secs_f64());
                    schedule.remove(id);
                }
                continue;
            }
            // Timers fire about a millisecond late.
            let alarm = schedule.next_due().map(|due| due + random.around(0.001));
            let next_event = events.first_entry().filter(|event| alarm.is_none_or(|alarm| event.key().0 <= alarm));
            let Some(((time, id), event)) = next_event.map(|event| event.remove_entry()) else {
                let Some(alarm) = alarm else { return history };
                now = alarm;
                continue;
            };
            now = time;
            match event {
                Event::Arrives => {
                    let limiter = if now.as_secs_f64() < self.limit_ends { self.limiter } else { Limiter::None };
                    let (delay, event) = match server.admit(limiter, now.as_secs_f64()) {
                        Ok(()) => (self.latency - transit, Event::Answered),
                        Err(wait) => {
                            let seconds = if self.sends_retry_after { wait.ceil() } else { 0.0 };
                            (transit, Event::Refused { retry_after: Duration::from_secs_f64(seconds) })
                        }
                    };
                    events.insert((now + random.around(delay), id), event);
                }
                Event::Answered => {
                    server.open -= 1;
                    history.answered.push(now.as_secs_f64());
                    schedule.answer(id, now);
                    schedule.remove(id);
                }
                Event::Refused { retry_after } => {
                    history.refusals += 1;
                    not_before.insert(id, now + retry_after);
                    schedule.refuse(id, retry_after, now);
                }
            }
        }
    }
}
