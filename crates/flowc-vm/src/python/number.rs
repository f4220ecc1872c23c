//! The numeric builtins: `abs`, `round`, `sum`, `int` and `float`.
//!
//! They reproduce Python's corner cases. `round` rounds ties to even, based on the float's exact decimal value. `int`
//! and `float` accept surrounding space, underscores between digits, and the decimal digits of every script.

use std::borrow::Cow;

use super::arithmetic::{big_to_float, inexact_error, to_i128};
use super::builtin::Arguments;
use super::subscript::elements;
use super::{Number, arithmetic, finite, integer_overflow, negate_big, reserve_list, unicode};
use crate::bytecode::Operator;
use crate::error::{Fallible, fault};
use crate::json::preview;
use crate::limits::Meter;
use crate::value::{BigInteger, Value};

/// Returns the first argument, which must be a number.
fn number(arguments: &Arguments<'_>) -> Fallible<Number> {
    Number::of(arguments.value(0)).ok_or_else(|| arguments.wrong_type("a number", arguments.value(0)))
}

fn narrow_to_i64(number: i128) -> Fallible<Value> {
    i64::try_from(number).map(Value::from).map_err(|_| integer_overflow())
}

/// Converts a float to an integer by dropping its fraction.
pub(super) fn truncate(number: f64) -> Fallible<Value> {
    narrow_to_i64(number as i128)
}

pub(super) fn abs(arguments: &Arguments<'_>, meter: &mut Meter) -> Fallible<Value> {
    if let Some(integer) = arguments.value(0).big_integer() {
        return if integer.is_negative() { negate_big(integer, meter) } else { Ok(arguments.value(0).clone()) };
    }
    match number(arguments)? {
        Number::Integer(number) => narrow_to_i64(i128::from(number).abs()),
        Number::Float(number) => finite(number.abs()),
    }
}

pub(super) fn round(arguments: &Arguments<'_>, meter: &mut Meter) -> Fallible<Value> {
    if arguments.value(0).as_big_integer().is_some() {
        let changes_nothing = arguments.optional_clamped_integer(1)?.is_none_or(|places| places >= 0);
        return if changes_nothing { Ok(arguments.value(0).clone()) } else { Err(inexact_error(arguments.value(0))) };
    }
    match (number(arguments)?, arguments.optional_clamped_integer(1)?) {
        (Number::Integer(number), None | Some(0..)) => Ok(number.into()),
        (Number::Integer(number), Some(places)) => {
            let (number, unit) = (i128::from(number), 10_i128.pow(places.unsigned_abs().min(20) as u32));
            let (units, twice_rest) = (number.div_euclid(unit), 2 * number.rem_euclid(unit));
            narrow_to_i64((units + i128::from(twice_rest > unit || twice_rest == unit && units % 2 != 0)) * unit)
        }
        (Number::Float(number), None) => truncate(number.round_ties_even()),
        (Number::Float(number), Some(places)) => finite(match round_fast(number, places) {
            Some(rounded) => rounded,
            None => meter.charge(super::FLOAT_DIGITS_COST).map(|()| round_exactly(number, places))?,
        }),
    }
}

/// The fast path of `round`, which scales by a power of ten. Scaling has a relative error below 2^-52, which matters
/// only near a tie, so it returns `None` there.
fn round_fast(number: f64, places: i64) -> Option<f64> {
    let scale = 10_u64.pow(u32::try_from(places).ok().filter(|&places| places <= 15)?) as f64;
    let scaled = number * scale;
    let whole = scaled.round();
    (scaled.abs() < 1e12 && (scaled - whole).abs() < 0.499).then(|| whole / scale)
}

/// Rounds the float's exact decimal expansion, ties to even, as formatting does.
fn round_exactly(number: f64, places: i64) -> f64 {
    let digits = match places {
        324.. => return number,
        0.. => format!("{number:.*}", places as usize),
        _ => {
            let whole = format!("{:.0}", number.abs().trunc());
            let is_past_half = || whole.trim_end_matches('0') > "5" || whole.starts_with('5') && number.fract() != 0.0;
            match whole.len() as i64 + places {
                kept @ 1.. => format!("{number:.*e}", kept as usize - 1),
                0 if is_past_half() => format!("1e{}", whole.len()),
                _ => "0".to_owned(),
            }
        }
    };
    digits.parse::<f64>().unwrap_or(number).copysign(number)
}

pub(super) fn sum(arguments: &Arguments<'_>, meter: &mut Meter) -> Fallible<Value> {
    let items = elements(arguments.value(0), meter)?;
    let start = arguments.given(1).cloned().unwrap_or(0.into());
    if start.is_text() {
        return Err(fault!(Type, "sum() cannot add text; use ''.join(…)"));
    }
    meter.charge(items.len() / 2)?;
    let (total, rest) = match (Number::of(&start), start.as_array()) {
        _ if items.is_empty() => return Ok(start),
        (Some(start), _) => add_numbers(start, &items)?,
        (_, Some(start)) => add_lists(start, &items, meter)?,
        _ => (start.clone(), &items[..]),
    };
    if total.as_big_integer().is_some() || rest.first().is_some_and(|item| item.as_big_integer().is_some()) {
        meter.charge(16 * items.len())?;
        let exact =
            to_i128(&start).and_then(|start| items.iter().try_fold(start, |sum, item| sum.checked_add(to_i128(item)?)));
        // If there is no exact sum, adding with `+` raises the right error.
        return exact.map_or_else(
            || items.iter().try_fold(start, |total, item| arithmetic(Operator::Add, &total, item, meter)),
            narrow_to_i64,
        );
    }
    // Any item that remains cannot be added, so adding it with `+` raises the right error.
    rest.first().map_or(Ok(total.clone()), |item| arithmetic(Operator::Add, &total, item, meter))
}

/// Adds the leading numbers, and returns their sum and the remaining items. Only the final sum must fit 64 bits. If
/// items remain, the sum is a zero of the right type, because the caller needs only its type.
fn add_numbers(start: Number, mut items: &[Value]) -> Fallible<(Value, &[Value])> {
    let mut total = start.to_f64();
    if let Number::Integer(start) = start {
        let mut exact = i128::from(start);
        while let Some(Number::Integer(number)) = items.first().and_then(Number::of) {
            exact += i128::from(number);
            items = &items[1..];
        }
        match items.first().map(Number::of) {
            None => return Ok((narrow_to_i64(exact)?, items)),
            Some(None) => return Ok((0.into(), items)),
            Some(Some(_)) => total = exact as f64,
        }
    }
    while let Some(number) = items.first().and_then(Number::of) {
        total += number.to_f64();
        items = &items[1..];
    }
    Ok((finite(if items.is_empty() { total } else { 0.0 })?, items))
}

/// Concatenates the leading lists in one allocation, and returns the result and the remaining items.
fn add_lists<'a>(start: &[Value], items: &'a [Value], meter: &mut Meter) -> Fallible<(Value, &'a [Value])> {
    let lists = || items.iter().map_while(Value::as_array);
    let length = lists().map(<[Value]>::len).fold(start.len(), usize::saturating_add);
    reserve_list(length, meter)?;
    let mut total = Vec::with_capacity(length);
    [start].into_iter().chain(lists()).for_each(|list| total.extend_from_slice(list));
    Ok((total.into(), &items[lists().count()..]))
}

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
        (Some(text), _) => match parse_integer(&normalize_digits(text, meter)?, base, meter) {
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
    match without_underscores(&normalize_digits(text, meter)?, 10).and_then(|digits| digits.parse().ok()) {
        Some(number) => {
            Value::from_f64(number).ok_or_else(|| fault!(Overflow, "{} is not a finite float", preview(value)))
        }
        None => Err(fault!(Value, "float() cannot read {} as a number", preview(value))),
    }
}

/// Trims the text, and converts the decimal digits of every script to ASCII.
fn normalize_digits<'a>(text: &'a str, meter: &mut Meter) -> Fallible<Cow<'a, str>> {
    meter.charge(text.len() / 4)?;
    let text = text.trim();
    if text.is_ascii() {
        return Ok(text.into());
    }
    meter.charge(4 * text.len())?;
    Ok(text.chars().map(|character| unicode::ascii_digit(character).unwrap_or(character)).collect())
}

/// Removes underscores. Returns `None` if one of them is not between two digits.
fn without_underscores(text: &str, base: u32) -> Option<Cow<'_, str>> {
    if !text.contains('_') {
        return Some(text.into());
    }
    let is_digit = |character: char| character.is_digit(base);
    let fits = |(at, _)| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit);
    text.match_indices('_').all(fits).then(|| text.replace('_', "").into())
}

/// Parses an integer, or returns `None` if the text is not one. With base 0, the prefix decides the base, as in a
/// Python literal.
fn parse_integer(text: &str, base: u32, meter: &mut Meter) -> Option<Fallible<Value>> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let prefixed = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => Some(16),
        [b'0', b'o' | b'O', ..] => Some(8),
        [b'0', b'b' | b'B', ..] => Some(2),
        _ => None,
    };
    let (digits, base) = match prefixed {
        Some(named) if base == 0 || base == named => (unsigned[2..].strip_prefix('_').unwrap_or(&unsigned[2..]), named),
        _ if base == 0 && unsigned.starts_with('0') && unsigned.contains(|character| !"0_".contains(character)) => {
            return None;
        }
        _ => (unsigned, if base == 0 { 10 } else { base }),
    };
    let digits = without_underscores(digits, base).filter(|digits| digits.chars().all(|digit| digit.is_digit(base)))?;
    let is_negative = text.starts_with('-');
    match i64::from_str_radix(&digits, base) {
        Ok(size) => Some(Ok(Value::from(if is_negative { -size } else { size }))),
        Err(_) if digits.is_empty() => None,
        Err(_) => Some(parse_big_integer(is_negative, &digits, base, meter)),
    }
}

#[cold]
fn parse_big_integer(is_negative: bool, digits: &str, base: u32, meter: &mut Meter) -> Fallible<Value> {
    meter.charge(if base == 10 { 0 } else { BigInteger::conversion_cost(digits.len()) })?;
    meter.reserve(size_of::<BigInteger>() + 2 * digits.len())?;
    Value::from_digits(&[if is_negative { "-" } else { "" }, digits].concat(), base)
        .ok_or_else(|| fault!(Value, "the integer exceeds the limit of {} digits", Value::MAX_INTEGER_DIGITS))
}
