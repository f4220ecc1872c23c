//! Time, as the driver sees it.
//!
//! This crate reads no clock itself. The host lends it a [`Clock`], and each driver keeps a [`RunClock`] on top of that.
//! A run with mocks uses *virtual time*: its clock stands still while it works, and jumps forward when it would wait.

use std::time::Duration;

/// The host's monotonic clock and time zones.
pub trait Clock: Send + Sync {
    /// The time since some fixed moment. It never decreases.
    fn monotonic(&self) -> Duration;

    /// The name of the host's own time zone, which [`utc_offset`](Self::utc_offset) must accept on another host.
    fn local_zone_name(&self) -> &str;

    /// The zone's offset at a moment, in minutes east of UTC. It is `None` if the host does not know the zone.
    fn utc_offset(&self, zone: &Zone, unix_ms: i64) -> Option<i16>;
}

/// The time zone of a run. A run that was given a start time has none, and keeps that time's fixed offset.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Zone {
    /// The zone of the host that is driving the run.
    Local,
    /// The zone of another host, on which the run began. It has an IANA name such as `Europe/Oslo`, or is a POSIX rule.
    Named(Box<str>),
}

impl Zone {
    /// Reads a name that [`name`](Self::name) returned, perhaps on another host.
    pub fn from_name(name: &str, clock: &dyn Clock) -> Zone {
        if name == clock.local_zone_name() { Zone::Local } else { Zone::Named(name.into()) }
    }

    /// The name under which the zone is saved.
    pub fn name<'a>(&'a self, clock: &'a dyn Clock) -> &'a str {
        match self {
            Zone::Local => clock.local_zone_name(),
            Zone::Named(name) => name,
        }
    }
}

/// The present for one driver, in Unix milliseconds.
///
/// Real time is measured with the monotonic clock from a known start, so a change of the system's date fires no timer.
pub(crate) struct RunClock {
    pub(crate) source: &'static dyn Clock,
    start_ms: i64,
    /// What the monotonic clock read at `start_ms`. It is `None` in virtual time, where `start_ms` is the present.
    monotonic_start: Option<Duration>,
}

impl RunClock {
    #[inline]
    pub(crate) fn new(source: &'static dyn Clock, now_ms: i64, is_virtual: bool) -> RunClock {
        RunClock { source, start_ms: now_ms, monotonic_start: (!is_virtual).then(|| source.monotonic()) }
    }

    pub(crate) fn is_virtual(&self) -> bool {
        self.monotonic_start.is_none()
    }

    pub(crate) fn now_ms(&self) -> i64 {
        if self.is_virtual() { self.start_ms } else { self.time_of(self.source.monotonic()) }
    }

    /// Converts an earlier reading of the monotonic clock. In virtual time, everything happens at the present.
    pub(crate) fn time_of(&self, reading: Duration) -> i64 {
        let elapsed = self.monotonic_start.map_or(Duration::ZERO, |start| reading.saturating_sub(start));
        self.start_ms.saturating_add_unsigned(elapsed.as_millis() as u64)
    }

    /// Returns how long the host must sleep to reach `due_ms`. A virtual clock jumps there, and needs no sleep.
    pub(crate) fn wait_until(&mut self, due_ms: i64) -> Duration {
        if self.is_virtual() {
            self.start_ms = self.start_ms.max(due_ms);
        }
        Duration::from_millis(due_ms.saturating_sub(self.now_ms()).max(0).unsigned_abs())
    }
}
