//! The system's clock and time zones.
//!
//! [`SystemClock`] is what the runtime uses to time a run. A [`StartTime`] is the moment that a run takes as the present.

use std::env;
use std::str::FromStr;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use flowc_runtime::{Clock, Zone};
use flowc_vm::Program;
use jiff::Timestamp;
use jiff::fmt::temporal::Pieces;
use jiff::tz::{Offset, TimeZone};

/// The first lookup lists the system's whole database of zones, which takes longer than the rest of a short process.
/// So it is made only for a program that can see the result.
static LOCAL_ZONE: LazyLock<TimeZone> = LazyLock::new(TimeZone::system);

/// The monotonic clock and the time zone database of this machine.
pub struct SystemClock;

impl Clock for SystemClock {
    fn monotonic(&self) -> Duration {
        static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
        ORIGIN.elapsed()
    }

    fn local_zone_name(&self) -> &str {
        static NAME: LazyLock<String> = LazyLock::new(|| {
            // A zone without an IANA name is either a POSIX rule in `TZ`, or has no name that another machine knows.
            let iana_name = LOCAL_ZONE.iana_name().map(str::to_owned);
            iana_name.or_else(|| env::var("TZ").ok()).unwrap_or_else(|| "local".to_owned())
        });
        &NAME
    }

    fn utc_offset(&self, zone: &Zone, unix_ms: i64) -> Option<i16> {
        let nearest = if unix_ms < 0 { Timestamp::MIN } else { Timestamp::MAX };
        let moment = Timestamp::from_millisecond(unix_ms).unwrap_or(nearest);
        Some(minutes(match zone {
            Zone::Local => LOCAL_ZONE.to_offset(moment),
            Zone::Named(name) => TimeZone::get(name).or_else(|_| TimeZone::posix(name)).ok()?.to_offset(moment),
        }))
    }
}

fn minutes(offset: Offset) -> i16 {
    // An offset is under 26 hours, so its minutes fit.
    (offset.seconds() / 60) as i16
}

/// A moment and its offset from UTC, from which a run's system variables come. It parses from RFC 3339.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StartTime {
    unix_ms: i64,
    utc_offset_minutes: i16,
    /// Whether the offset is that of this machine's time zone, and so may change during the run.
    is_local: bool,
}

/// Text that is not an RFC 3339 time.
#[derive(Debug, thiserror::Error)]
#[error("expected a date, time and offset such as 2026-03-09T14:05:00+01:00 ({0})")]
pub struct InvalidStartTime(jiff::Error);

impl StartTime {
    /// The present, in the system's time zone.
    pub fn now() -> Self {
        let now = Timestamp::now();
        Self { is_local: true, ..Self::new(now, LOCAL_ZONE.to_offset(now)) }
    }

    /// The present, for a run of `program`. It is in UTC if the program cannot tell one time zone from another.
    pub fn now_for(program: &Program) -> Self {
        if program.reads_local_time() { Self::now() } else { Self::new(Timestamp::now(), Offset::UTC) }
    }

    fn new(moment: Timestamp, offset: Offset) -> Self {
        Self { unix_ms: moment.as_millisecond(), utc_offset_minutes: minutes(offset), is_local: false }
    }

    /// The moment, in Unix milliseconds.
    pub fn unix_ms(self) -> i64 {
        self.unix_ms
    }

    /// The offset, in minutes east of UTC.
    pub fn utc_offset_minutes(self) -> i16 {
        self.utc_offset_minutes
    }

    /// The time zone that a run with this start follows. A time that was parsed has none, and keeps its fixed offset.
    pub fn zone(self) -> Option<Zone> {
        self.is_local.then_some(Zone::Local)
    }
}

impl FromStr for StartTime {
    type Err = InvalidStartTime;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || Ok((text.parse::<Timestamp>()?, Pieces::parse(text)?.to_numeric_offset()));
        let (moment, offset) = parse().map_err(InvalidStartTime)?;
        Ok(Self::new(moment, offset.unwrap_or(Offset::UTC)))
    }
}
