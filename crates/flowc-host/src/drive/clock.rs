//! Milliseconds since a run began, real or virtual.

use std::time::{Duration, Instant};

pub(super) enum Clock {
    /// With what it read at that instant.
    Real(Instant, u64),
    /// Stands still, and jumps when waited on.
    Virtual(u64),
}

impl Clock {
    pub(super) fn starting_at(reading: u64, is_virtual: bool) -> Self {
        if is_virtual { Clock::Virtual(reading) } else { Clock::Real(Instant::now(), reading) }
    }

    pub(super) fn is_virtual(&self) -> bool {
        matches!(self, Clock::Virtual(_))
    }

    /// Counts time that passed while the run was stored.
    pub(super) fn skip(&mut self, milliseconds: u64) {
        let (Clock::Real(_, reading) | Clock::Virtual(reading)) = self;
        *reading += milliseconds;
    }

    pub(super) fn now_ms(&self) -> u64 {
        self.reading_at(Instant::now())
    }

    /// What it read at a real moment that is past.
    pub(super) fn reading_at(&self, moment: Instant) -> u64 {
        match self {
            Clock::Real(instant, reading) => reading.saturating_add(moment.duration_since(*instant).as_millis() as u64),
            Clock::Virtual(now) => *now,
        }
    }

    /// How long it will take to read `moment_ms`. A virtual clock jumps there.
    pub(super) fn reach(&mut self, moment_ms: u64) -> Duration {
        if let Clock::Virtual(now) = self {
            *now = moment_ms.max(*now);
        }
        Duration::from_millis(moment_ms.saturating_sub(self.now_ms()))
    }
}

/// The real moment, if any, after which the host waits for nothing.
#[derive(Clone, Copy)]
pub(super) struct Cutoff(Option<Instant>);

impl Cutoff {
    pub(super) fn after(time: Option<Duration>) -> Self {
        Cutoff(time.and_then(|time| Instant::now().checked_add(time)))
    }

    pub(super) fn has_passed(self) -> bool {
        self.0.is_some_and(|moment| moment <= Instant::now())
    }

    pub(super) fn shorten(self, wait: Duration) -> Duration {
        self.0.map_or(wait, |moment| wait.min(moment.saturating_duration_since(Instant::now())))
    }
}
