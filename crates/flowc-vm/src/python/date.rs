//! The `date` functions: `add`, `diff`, `format` and `parse`.
//!
//! There is no date type. A date is RFC 3339 text, which is either a plain date or a date and time with an offset from
//! UTC. Each function parses its argument to a [`Moment`], and `jiff` does the arithmetic and the formatting. An offset
//! is only a number here, so no result depends on the rules of a time zone. A date or time that is written without an
//! offset has the run's, which is that of `current_datetime`.

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::fmt::temporal::{Pieces, PiecesOffset};
use jiff::tz::Offset;
use jiff::{SignedDuration, Span};

use super::Number;
use super::builtin::Arguments;
use crate::clock::offset_text;
use crate::error::{Fallible, Fault, fault};
use crate::json::preview;
use crate::limits::Meter;
use crate::value::Value;

/// The steps that are charged for parsing or printing one date.
const DATE_COST: usize = 40;
const SECONDS_PER_DAY: i64 = 86_400;

/// A date, with a time if its text had one.
struct Moment {
    date: Date,
    time: Option<Time>,
    offset: PiecesOffset,
}

impl Moment {
    fn of_argument(arguments: &Arguments<'_>, at: usize, meter: &mut Meter) -> Fallible<Moment> {
        let text = arguments.text(at)?;
        meter.charge(DATE_COST + text.len())?;
        let pieces = Pieces::parse(text.trim()).ok().filter(|pieces| pieces.time_zone_annotation().is_none());
        let moment = pieces.map(|pieces| {
            let offset = pieces.offset().unwrap_or_else(|| shortest(offset_of_run(arguments)));
            Moment { date: pieces.date(), time: pieces.time(), offset }
        });
        moment.filter(Moment::is_in_range).ok_or_else(|| {
            let (name, found) = (arguments.builtin.name(), preview(arguments.value(at)));
            fault!(
                Value,
                "{name}() needs a date such as 2026-03-09 or 2026-03-09T14:05:00Z, but was given {found}; \
                 date.parse(text, format) reads other forms"
            )
        })
    }

    /// Whether RFC 3339 can express the year and the offset.
    fn is_in_range(&self) -> bool {
        let seconds = self.offset().seconds();
        self.date.year() >= 0 && seconds % 60 == 0 && i64::from(seconds.abs()) < SECONDS_PER_DAY
    }

    fn offset(&self) -> Offset {
        self.offset.to_numeric_offset()
    }

    /// Returns the date and time that a clock at the offset shows. A plain date starts at midnight.
    fn local(&self) -> DateTime {
        self.date.to_datetime(self.time.unwrap_or_default())
    }

    fn to_value(&self) -> Fallible<Value> {
        if self.date.year() < 0 {
            return Err(out_of_range());
        }
        if !self.is_in_range() {
            return Err(fault!(Value, "the offset of a date must be whole minutes, and less than a day"));
        }
        let offset = match self.offset {
            PiecesOffset::Zulu => "Z".to_owned(),
            _ => offset_text(self.offset().seconds() / 60),
        };
        Ok(self.time.map_or_else(|| self.date.to_string(), |_| format!("{}{offset}", self.local())).into())
    }
}

fn offset_of_run(arguments: &Arguments<'_>) -> Offset {
    Offset::from_seconds(60 * i32::from(arguments.utc_offset_minutes)).unwrap_or(Offset::UTC)
}

/// Returns the offset in its shortest spelling, which for UTC is `Z`.
fn shortest(offset: Offset) -> PiecesOffset {
    if offset == Offset::UTC { PiecesOffset::Zulu } else { offset.into() }
}

fn out_of_range() -> Fault {
    fault!(Overflow, "the date is outside the years 0 to 9999")
}

pub(super) fn add(arguments: &Arguments<'_>, meter: &mut Meter) -> Fallible<Value> {
    let moment = Moment::of_argument(arguments, 0, meter)?;
    meter.charge(DATE_COST)?;
    let months = arguments.integer_or(1, 0)?.saturating_mul(12).saturating_add(arguments.integer_or(2, 0)?);
    // The weeks, days, hours, minutes and seconds are at these positions.
    let mut duration = SignedDuration::ZERO;
    for (at, unit) in (3..).zip([7 * SECONDS_PER_DAY, SECONDS_PER_DAY, 3600, 60, 1]) {
        duration = duration.checked_add(amount(arguments, at, unit)?).ok_or_else(out_of_range)?;
    }
    let moved = Span::new().try_months(months).and_then(|months| moment.local().checked_add(months));
    let moved = moved.and_then(|moved| moved.checked_add(duration)).map_err(|_| out_of_range())?;
    // The form of the result depends on which units are named, so `hours=n` gives a time even if `n` is 24.
    let names_time = (5..8).any(|at| arguments.given(at).is_some());
    let has_time = moment.time.is_some() || names_time || moved.time() != Time::midnight();
    Moment { date: moved.date(), time: has_time.then(|| moved.time()), ..moment }.to_value()
}

/// Reads an argument that counts units of this many seconds. As in Python, a fraction is rounded to microseconds.
fn amount(arguments: &Arguments<'_>, at: usize, unit: i64) -> Fallible<SignedDuration> {
    let Some(value) = arguments.given(at) else { return Ok(SignedDuration::ZERO) };
    // An amount that saturates is far outside the range of dates either way.
    match Number::of(value) {
        Some(Number::Integer(count)) => Ok(SignedDuration::from_secs(count.saturating_mul(unit))),
        Some(Number::Float(count)) => Ok(SignedDuration::from_micros((count * unit as f64 * 1e6).round() as i64)),
        None if value.as_big_integer().is_some() => Err(out_of_range()),
        None => Err(arguments.wrong_type("a number", value)),
    }
}

pub(super) fn diff(arguments: &Arguments<'_>, meter: &mut Meter) -> Fallible<Value> {
    let (later, earlier) = (Moment::of_argument(arguments, 0, meter)?, Moment::of_argument(arguments, 1, meter)?);
    let shift = later.offset().seconds() - earlier.offset().seconds();
    let duration = later.local().duration_since(earlier.local()) - SignedDuration::from_secs(shift.into());
    if duration.subsec_nanos() == 0 {
        Ok(duration.as_secs().into())
    } else {
        super::finite(duration.as_nanos() as f64 / 1e9)
    }
}

pub(super) fn format(arguments: &Arguments<'_>, meter: &mut Meter) -> Fallible<Value> {
    /// A code such as `%255Y` prints at most this many bytes for each of its own.
    const MAX_GROWTH: usize = 64;
    let (moment, format) = (Moment::of_argument(arguments, 0, meter)?, arguments.text(1)?);
    meter.charge(4 * format.len())?;
    meter.reserve(format.len().saturating_mul(MAX_GROWTH))?;
    let offset = moment.offset();
    let mut fields = BrokenDownTime::from(moment.local());
    fields.set_offset(Some(offset));
    let text =
        fields.to_string_with_config(&Config::new().custom(PosixCustom::new()), with_python_codes(format, offset));
    text.map(Value::from)
        .map_err(|error| fault!(Value, "the format {} is invalid: {error}", preview(arguments.value(1))))
}

/// Rewrites the two codes that `jiff` prints differently from Python. `%f` always has six digits, and `%Z` names the
/// offset, because there is no time zone.
fn with_python_codes(format: &str, offset: Offset) -> String {
    let zone = if offset == Offset::UTC { "UTC" } else { "UTC%:z" };
    Vec::from_iter(format.split("%%").map(|part| part.replace("%f", "%6f").replace("%Z", zone))).join("%%")
}

pub(super) fn parse(arguments: &Arguments<'_>, meter: &mut Meter) -> Fallible<Value> {
    let moment = match arguments.optional_text(1)? {
        None => Moment::of_argument(arguments, 0, meter)?,
        Some(format) => {
            let text = arguments.text(0)?;
            meter.charge(2 * DATE_COST + 2 * text.len() + 16 * format.len())?;
            parse_fields(text.trim(), format.trim(), offset_of_run(arguments)).map_err(|error| {
                let [text, format] = [0, 1].map(|at| preview(arguments.value(at)));
                fault!(Value, "date.parse() cannot read {text} with the format {format}: {error}")
            })?
        }
    };
    Moment { offset: shortest(moment.offset()), ..moment }.to_value()
}

fn parse_fields(text: &str, format: &str, offset_of_run: Offset) -> Result<Moment, jiff::Error> {
    // Python's `%z` also reads `Z` and an offset with a colon, and its `%Z` reads the names of UTC.
    let variants = [("%z", "%:z"), ("%z", "Z"), ("%Z", "UTC"), ("%Z", "GMT")];
    let parse = |format: String| Ok((BrokenDownTime::parse(&format, text)?, format));
    let (mut fields, format) = parse(format.to_owned()).or_else(|error: jiff::Error| {
        variants.iter().find_map(|(code, variant)| parse(format.replace(code, variant)).ok()).ok_or(error)
    })?;
    check_year_digits(text, &format)?;
    // A format may also spell the name of UTC out, as `%H:%M:%SZ` does.
    let names_utc = text.split(|it: char| !it.is_alphabetic()).any(|word| ["Z", "UTC", "GMT"].contains(&word));
    let offset = fields.offset().unwrap_or(if names_utc { Offset::UTC } else { offset_of_run });
    if let Some(timestamp) = fields.timestamp() {
        let local = offset.to_datetime(timestamp);
        return Ok(Moment { date: local.date(), time: Some(local.time()), offset: offset.into() });
    }
    // As in Python, a missing month or day is the first. A missing year is an error, and not 1900.
    let weeks = [fields.iso_week(), fields.sunday_based_week(), fields.monday_based_week()];
    if fields.day_of_year().is_none() && weeks.iter().all(Option::is_none) {
        fields.set_month(fields.month().or(Some(1)))?;
        fields.set_day(fields.day().or(Some(1)))?;
    }
    // As in Python, a time on a 12-hour clock is before noon unless it says otherwise.
    if fields.meridiem().is_none() && codes(&format).any(|(_, code)| matches!(code, 'I' | 'l')) {
        fields.set_hour(fields.hour().map(|hour| hour % 12))?;
    }
    let time = Some(fields.to_time()?).filter(|_| fields.hour().is_some() || fields.offset().is_some());
    Ok(Moment { date: fields.to_date()?, time, offset: offset.into() })
}

/// Checks that a year has all its digits, as Python does. `jiff` would read `26` with `%Y` as the year 0026.
fn check_year_digits(text: &str, format: &str) -> Result<(), jiff::Error> {
    for (wanted, digits) in [('Y', 4), ('F', 4), ('G', 4), ('y', 2)] {
        // If a code is repeated, the last one gives the value.
        let Some((at, _)) = codes(format).filter(|&(_, code)| code == wanted).last() else { continue };
        let (_, start) = BrokenDownTime::parse_prefix(&format[..at], text)?;
        let year = text.get(start..).unwrap_or_default().trim_start();
        if year.bytes().take_while(u8::is_ascii_digit).count() < digits {
            let other = if digits == 4 { "; %y reads a year of 2" } else { "" };
            return Err(jiff::Error::from_args(format_args!("%{wanted} needs a year of {digits} digits{other}")));
        }
    }
    Ok(())
}

/// Returns the position of each strftime code in a format, and its letter, which follows any flags.
fn codes(format: &str) -> impl Iterator<Item = (usize, char)> {
    let mut characters = format.char_indices();
    std::iter::from_fn(move || {
        let (at, _) = characters.find(|&(_, character)| character == '%')?;
        characters.find(|&(_, character)| character.is_alphabetic() || character == '%').map(|(_, code)| (at, code))
    })
}
