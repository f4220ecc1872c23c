//! The moment that a run takes for the present.

use std::str::FromStr;
use std::sync::LazyLock;
use std::{env, fs};

use flowc_vm::Start;
use jiff::Timestamp;
use jiff::fmt::temporal::Pieces;
use jiff::tz::{Offset, TimeZone};

/// `TimeZone::system` first lists the system's whole database of zones, which takes longer than all the rest of a short
/// process. Only a zone that `TZ` names needs that.
static LOCAL_ZONE: LazyLock<TimeZone> = LazyLock::new(|| {
    let read_directly = || TimeZone::tzif("Local", &fs::read("/etc/localtime").ok()?).ok();
    env::var_os("TZ").is_none().then(read_directly).flatten().unwrap_or_else(TimeZone::system)
});

/// A moment and its offset from UTC, from which a run's system variables come. It parses from RFC 3339.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StartTime {
    pub(crate) unix_ms: i64,
    offset_minutes: i16,
    /// Whether it was read from this machine's clock, so that the run is in this machine's time zone.
    pub(crate) is_local: bool,
}

/// The time zone of a run that was given no start time. It tells the offset at any other moment.
#[derive(Clone)]
pub(crate) enum Zone {
    Local,
    /// That of the machine on which the run began.
    Named(Box<(String, TimeZone)>),
}

/// The name of a local zone that has none.
const UNNAMED: &str = "local";

impl Zone {
    /// An IANA name such as `Europe/Oslo`, or a POSIX rule from `TZ`.
    pub(crate) fn name(&self) -> &str {
        static LOCAL_NAME: LazyLock<String> = LazyLock::new(|| {
            let iana = TimeZone::try_system().ok().and_then(|zone| Some(zone.iana_name()?.to_owned()));
            iana.or_else(|| env::var("TZ").ok()).unwrap_or_else(|| UNNAMED.to_owned())
        });
        match self {
            Zone::Local => &LOCAL_NAME,
            Zone::Named(named) => &named.0,
        }
    }

    /// `None` if this machine does not know the zone.
    pub(crate) fn named(name: &str) -> Option<Zone> {
        if name == Zone::Local.name() {
            return Some(Zone::Local);
        }
        let rules = TimeZone::get(name).or_else(|_| TimeZone::posix(name)).ok()?;
        Some(Zone::Named(Box::new((name.to_owned(), rules))))
    }

    /// Minutes east of UTC at that moment.
    pub(crate) fn offset_at(&self, unix_ms: i64) -> i16 {
        let rules = match self {
            Zone::Local => &*LOCAL_ZONE,
            Zone::Named(named) => &named.1,
        };
        let nearest = if unix_ms < 0 { Timestamp::MIN } else { Timestamp::MAX };
        let moment = Timestamp::from_millisecond(unix_ms).unwrap_or(nearest);
        StartTime::new(moment, rules.to_offset(moment)).offset_minutes
    }
}

/// Text that is no RFC 3339 time.
#[derive(Debug, thiserror::Error)]
#[error("expected a date, time and offset such as 2026-03-09T14:05:00+01:00 ({0})")]
pub struct InvalidStartTime(String);

impl StartTime {
    /// The present, in the system's time zone.
    pub fn now() -> Self {
        let now = Timestamp::now();
        Self { is_local: true, ..Self::new(now, LOCAL_ZONE.to_offset(now)) }
    }

    /// Unix milliseconds, and minutes east of UTC.
    #[doc(hidden)]
    pub fn parts(self) -> (i64, i16) {
        (self.unix_ms, self.offset_minutes)
    }

    fn new(moment: Timestamp, offset: Offset) -> Self {
        // An offset is under 26 hours, so its minutes fit.
        Self { unix_ms: moment.as_millisecond(), offset_minutes: (offset.seconds() / 60) as i16, is_local: false }
    }

    pub(crate) fn at(self, unix_ms: i64) -> Self {
        Self { unix_ms, ..self }
    }

    pub(crate) fn after(self, milliseconds: u64) -> Self {
        self.at(self.unix_ms.saturating_add_unsigned(milliseconds))
    }

    pub(crate) fn apply(self, start: Start) -> Start {
        start.now(self.unix_ms, self.offset_minutes)
    }
}

impl FromStr for StartTime {
    type Err = InvalidStartTime;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || Ok((text.parse::<Timestamp>()?, Pieces::parse(text)?.to_numeric_offset()));
        let (moment, offset) = parse().map_err(|error: jiff::Error| InvalidStartTime(error.to_string()))?;
        Ok(Self::new(moment, offset.unwrap_or(Offset::UTC)))
    }
}
