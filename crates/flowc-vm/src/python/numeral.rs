//! `int` and `float`, and the numerals that they read.

use std::borrow::Cow;

use super::arguments::Arguments;
use super::big_integer::big_to_float;
use super::number::truncate;
use super::{Number, finite, unicode};
use crate::error::{Fallible, fault};
use crate::json::preview;
use crate::limits::Meter;
use crate::value::{BigInteger, Value};

pub(super) fn int(arguments: &Arguments<'_>, meter: &mut Meter) -> Fallible<Value> {
    let has_base = arguments.given(1).is_some();
    let Some(value) = arguments.given(0) else {
        return if has_base { Err(fault!(Type, "int() was given a base but no text")) } else { Ok(0.into()) };
    };
    let base = match arguments.integer_or(1, 10)? {
        base @ (0 | 2..=36) => base as u32,
        base => return Err(fault!(Value, "the base of int() must be 0 or from 2 to 36, not {base}")),
    };
    match (value.as_str(), Number::of(value)) {
        (Some(text), _) => match read_integer(&in_ascii(text, meter)?, base, meter) {
            Some(number) => number,
            None if base == 10 => Err(fault!(Value, "int() cannot read {} as a whole number", preview(value))),
            None => Err(fault!(Value, "int() cannot read {} as a whole number in base {base}", preview(value))),
        },
        _ if has_base => Err(arguments.wrong_type("text when it has a base", value)),
        (_, Some(Number::Integer(number))) => Ok(number.into()),
        (_, Some(Number::Float(number))) => truncate(number),
        _ if value.as_big_integer().is_some() => Ok(value.clone()),
        _ => Err(arguments.wrong_type("text or a number", value)),
    }
}

pub(super) fn float(arguments: &Arguments<'_>, meter: &mut Meter) -> Fallible<Value> {
    let Some(value) = arguments.given(0) else { return finite(0.0) };
    if let Some(number) = Number::of(value) {
        return finite(number.to_f64());
    }
    if let Some(integer) = value.big_integer() {
        return finite(big_to_float(integer, meter)?);
    }
    let text = value.as_str().ok_or_else(|| arguments.wrong_type("text or a number", value))?;
    match without_underscores(&in_ascii(text, meter)?, 10).and_then(|digits| digits.parse().ok()) {
        Some(number) => {
            Value::from_f64(number).ok_or_else(|| fault!(Overflow, "{} is not a finite float", preview(value)))
        }
        None => Err(fault!(Value, "float() cannot read {} as a number", preview(value))),
    }
}

/// The text, trimmed, with the decimal digits of every script as ASCII.
fn in_ascii<'a>(text: &'a str, meter: &mut Meter) -> Fallible<Cow<'a, str>> {
    meter.charge(text.len() / 4)?;
    let text = text.trim();
    if text.is_ascii() {
        return Ok(text.into());
    }
    meter.charge(4 * text.len())?;
    Ok(text.chars().map(|letter| unicode::ascii_digit(letter).unwrap_or(letter)).collect())
}

/// None unless each underscore stands between two digits.
fn without_underscores(text: &str, base: u32) -> Option<Cow<'_, str>> {
    if !text.contains('_') {
        return Some(text.into());
    }
    let is_digit = |letter: char| letter.is_digit(base);
    let fits = |(at, _)| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit);
    text.match_indices('_').all(fits).then(|| text.replace('_', "").into())
}

/// None if it is no numeral. Base 0 goes by the prefix, as a literal does.
fn read_integer(text: &str, base: u32, meter: &mut Meter) -> Option<Fallible<Value>> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let prefixed = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => Some(16),
        [b'0', b'o' | b'O', ..] => Some(8),
        [b'0', b'b' | b'B', ..] => Some(2),
        _ => None,
    };
    let (digits, base) = match prefixed {
        Some(named) if base == 0 || base == named => (unsigned[2..].strip_prefix('_').unwrap_or(&unsigned[2..]), named),
        _ if base == 0 && unsigned.starts_with('0') && unsigned.contains(|letter| !"0_".contains(letter)) => {
            return None;
        }
        _ => (unsigned, if base == 0 { 10 } else { base }),
    };
    let digits = without_underscores(digits, base).filter(|digits| digits.chars().all(|digit| digit.is_digit(base)))?;
    let is_negative = text.starts_with('-');
    match i64::from_str_radix(&digits, base) {
        Ok(size) => Some(Ok(Value::from(if is_negative { -size } else { size }))),
        Err(_) if digits.is_empty() => None,
        Err(_) => Some(read_big_integer(is_negative, &digits, base, meter)),
    }
}

#[cold]
fn read_big_integer(is_negative: bool, digits: &str, base: u32, meter: &mut Meter) -> Fallible<Value> {
    meter.charge(if base == 10 { 0 } else { BigInteger::conversion_cost(digits.len()) })?;
    meter.reserve(size_of::<BigInteger>() + 2 * digits.len())?;
    Value::from_digits(&[if is_negative { "-" } else { "" }, digits].concat(), base)
        .ok_or_else(|| fault!(Value, "the integer exceeds the limit of {} digits", Value::MAX_INTEGER_DIGITS))
}
