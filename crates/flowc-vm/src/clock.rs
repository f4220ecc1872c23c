//! The current time of a run, as flows read it from system values such as the date.
//!
//! The VM never reads a clock, because a run must be reproducible. The host gives a time when it starts the run, and
//! may give a later one with each answer. Between answers, the time does not change.

use jiff::SignedDuration;
use jiff::civil::date;

use crate::bytecode::{Builtin, Op, SystemValue};
use crate::{RequestKind, Value};

/// An instant, and the UTC offset in which to display it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ZonedTime {
    pub unix_ms: i64,
    pub offset_minutes: i16,
}

impl ZonedTime {
    /// Returns whether the local time is in the years 0 to 9999, and the offset is less than a day.
    #[inline]
    pub fn is_valid(self) -> bool {
        const YEARS: std::ops::Range<i64> = -62_167_219_200_000..253_402_300_800_000;
        self.offset_minutes.unsigned_abs() < 24 * 60 && YEARS.contains(&self.local_ms())
    }

    /// Sets the time, and the offset if one is given. An invalid time is ignored.
    pub fn set(&mut self, unix_ms: i64, offset_minutes: Option<i16>) {
        let offset_minutes = offset_minutes.unwrap_or(self.offset_minutes);
        *self = Some(ZonedTime { unix_ms, offset_minutes }).filter(|moved| moved.is_valid()).unwrap_or(*self);
    }

    fn local_ms(self) -> i64 {
        self.unix_ms.saturating_add(i64::from(self.offset_minutes) * 60_000)
    }

    /// Formats the time as text, for one of the system values that show a date or time.
    pub fn format(self, system_value: SystemValue) -> Value {
        let epoch = date(1970, 1, 1).at(0, 0, 0, 0);
        let local = epoch.checked_add(SignedDuration::from_millis(self.local_ms())).unwrap_or(epoch);
        let date = || local.date().to_string();
        let time = || format!("{:02}:{:02}", local.hour(), local.minute());
        let offset = || if self.offset_minutes == 0 { "Z".to_owned() } else { offset_text(self.offset_minutes.into()) };
        Value::from(match system_value {
            SystemValue::Date => date(),
            SystemValue::Time => time(),
            SystemValue::Timestamp => self.unix_ms.to_string(),
            SystemValue::Day => local.day().to_string(),
            SystemValue::Month => local.month().to_string(),
            SystemValue::Year => local.year().to_string(),
            SystemValue::Weekday => local.strftime("%A").to_string(),
            _ => format!("{}T{}:{:02}{}", date(), time(), local.second(), offset()),
        })
    }
}

/// Writes an offset from UTC as RFC 3339 does, such as `+05:30`.
pub(crate) fn offset_text(minutes: i32) -> String {
    format!("{}{:02}:{:02}", if minutes < 0 { '-' } else { '+' }, minutes.abs() / 60, minutes.abs() % 60)
}

/// Whether the result of an instruction depends on the run's offset from UTC.
pub(crate) fn reads_local_time(op: &Op) -> bool {
    use SystemValue::*;
    match op {
        Op::Read { system_value, .. } => match system_value {
            Date | Time | DateTime | Day | Month | Year | Weekday => true,
            Timestamp | Query | Files | SessionId | ParentSessionId | RequestId | Attempt | CommandKey => false,
        },
        Op::Builtin { builtin, .. } => {
            matches!(builtin, Builtin::DateAdd | Builtin::DateDiff | Builtin::DateFormat | Builtin::DateParse)
        }
        Op::Request { kind } => *kind == RequestKind::Script,
        _ => false,
    }
}
