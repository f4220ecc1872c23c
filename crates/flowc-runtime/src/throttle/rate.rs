//! A limit such as `500/min`, and the even spacing of calls that keeps to it.

use std::fmt;
use std::num::NonZeroU32;
use std::str::FromStr;
use std::time::Duration;

/// The length of each unit in seconds, with its spellings. The first spelling is the one that is printed.
const UNITS: [(u64, &[&str]); 4] = [
    (86_400, &["day", "d", "days"]),
    (3600, &["h", "hr", "hrs", "hour", "hours"]),
    (60, &["min", "m", "mins", "minute", "minutes"]),
    (1, &["s", "sec", "secs", "second", "seconds"]),
];

/// The most calls that may start in any period of a given length.
///
/// ```
/// # use flowc_runtime::Rate;
/// let rate: Rate = "500 per minute".parse()?;
/// assert_eq!(rate.to_string(), "500/min");
/// assert!("0/s".parse::<Rate>().is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rate {
    calls: NonZeroU32,
    period_seconds: u64,
}

/// Why a text is not a [`Rate`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidRate {
    /// The text does not have the form `CALLS/PERIOD`.
    #[error("expected a number of calls and a period, such as 500/min, 10/s or 1000/h")]
    Malformed,
    /// The number of calls is 0.
    #[error("a rate of 0 would never call a model; give at least 1, as in 1/min")]
    Zero,
    /// The number of calls is negative, fractional or too large.
    #[error("the number of calls must be a whole number from 1 to {}; for 0.5/s, write 30/min", u32::MAX)]
    Calls,
    /// The period, which this holds, has no known unit.
    #[error("`{0}` is not a period; use s, min, h or day, as in 500/min or 100/10s")]
    Period(String),
}

impl FromStr for Rate {
    type Err = InvalidRate;

    fn from_str(text: &str) -> Result<Rate, InvalidRate> {
        let text = text.trim().to_ascii_lowercase();
        // Providers state their limits as RPM, which means requests per minute.
        let abbreviated = || text.split_once("rp").filter(|(_, unit)| unit.len() == 1);
        let parts = text.split_once('/').or_else(|| text.split_once("per")).or_else(abbreviated);
        let (calls, period) =
            parts.map(|(calls, period)| (calls.trim(), period.trim())).ok_or(InvalidRate::Malformed)?;
        if period.is_empty() || calls.parse::<f64>().is_err() {
            return Err(InvalidRate::Malformed);
        }
        let calls = NonZeroU32::new(calls.parse().map_err(|_| InvalidRate::Calls)?).ok_or(InvalidRate::Zero)?;
        let period_seconds = seconds_in(period).ok_or_else(|| InvalidRate::Period(period.to_owned()))?;
        Ok(Rate { calls, period_seconds })
    }
}

/// Reads a period such as `min` or `10s`.
fn seconds_in(period: &str) -> Option<u64> {
    let (count, unit) = period.split_at(period.find(|letter: char| !letter.is_ascii_digit())?);
    let count = if count.is_empty() { NonZeroU32::MIN } else { count.parse().ok()? };
    let (seconds, _) = UNITS.iter().find(|(_, spellings)| spellings.contains(&unit.trim()))?;
    Some(seconds * u64::from(count.get()))
}

impl fmt::Display for Rate {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fits = |(seconds, _): &(u64, _)| self.period_seconds.is_multiple_of(*seconds);
        let (seconds, spellings) = UNITS.into_iter().find(fits).ok_or(fmt::Error)?;
        match self.period_seconds / seconds {
            1 => write!(formatter, "{}/{}", self.calls, spellings[0]),
            count => write!(formatter, "{}/{count}{}", self.calls, spellings[0]),
        }
    }
}

/// Spaces calls evenly at a [`Rate`]. Providers often enforce a limit per minute over much shorter periods, so a minute's
/// calls must not all start at once.
///
/// Timers fire late, which would lower a high rate. So a call that starts up to `tolerance` late does not delay the next
/// one. The interval is longer by just enough that no period holds too many calls even so.
pub(super) struct Pacer {
    interval: Duration,
    tolerance: Duration,
    next_start: Duration,
}

impl Pacer {
    pub(super) fn new(rate: Rate) -> Pacer {
        let period = Duration::from_secs(rate.period_seconds);
        let tolerance = (period / 100).min(Duration::from_millis(50));
        // The division rounds down.
        let interval = (period + tolerance) / rate.calls.get() + Duration::from_nanos(1);
        Pacer { interval, tolerance, next_start: Duration::ZERO }
    }

    /// The earliest time at which the next call may start.
    pub(super) fn next_start(&self) -> Duration {
        self.next_start
    }

    pub(super) fn start(&mut self, now: Duration) {
        self.next_start = self.next_start.max(now.saturating_sub(self.tolerance)).saturating_add(self.interval);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_spellings_are_read() {
        for (printed, spellings) in [
            ("500/min", &["500/min", "500/m", " 500 / Minute ", "500 per minute", "500rpm", "500 RPM", "500/60s"][..]),
            ("10/s", &["10/s", "10/sec", "10/second", "10 rps"]),
            ("1000/h", &["1000/h", "1000/hr", "1000/hour"]),
            ("200/day", &["200/d", "200 rpd", "200/24h"]),
            ("100/10s", &["100/10s", "100 per 10 seconds"]),
        ] {
            for text in spellings {
                assert_eq!(text.parse::<Rate>().map(|rate| rate.to_string()).as_deref(), Ok(printed), "{text}");
            }
        }
    }

    #[test]
    fn each_mistake_has_its_own_message() {
        let period = |text: &str| InvalidRate::Period(text.to_owned());
        for (text, error) in [
            ("", InvalidRate::Malformed),
            ("500", InvalidRate::Malformed),
            ("500/", InvalidRate::Malformed),
            ("/min", InvalidRate::Malformed),
            ("fast/min", InvalidRate::Malformed),
            ("0/min", InvalidRate::Zero),
            ("-5/min", InvalidRate::Calls),
            ("0.5/s", InvalidRate::Calls),
            ("99999999999/s", InvalidRate::Calls),
            ("5/week", period("week")),
            ("5/ms", period("ms")),
            ("5/0s", period("0s")),
            ("5/60", period("60")),
            ("5/é", period("é")),
        ] {
            assert_eq!(text.parse::<Rate>(), Err(error), "{text}");
        }
    }
}
