//! `abs`, `round` and `sum`.

use super::arguments::Arguments;
use super::big_integer::{inexact, wide};
use super::subscript::elements;
use super::{Number, arithmetic, finite, integer_overflow, negate_big, reserve_list};
use crate::bytecode::Operator;
use crate::error::{Fallible, fault};
use crate::limits::Meter;
use crate::value::Value;

fn number(arguments: &Arguments<'_>) -> Fallible<Number> {
    Number::of(arguments.value(0)).ok_or_else(|| arguments.wrong_type("a number", arguments.value(0)))
}

fn narrow(number: i128) -> Fallible<Value> {
    i64::try_from(number).map(Value::from).map_err(|_| integer_overflow())
}

/// A float without its fraction.
pub(super) fn truncate(number: f64) -> Fallible<Value> {
    narrow(number as i128)
}

pub(super) fn abs(arguments: &Arguments<'_>, meter: &mut Meter) -> Fallible<Value> {
    if let Some(integer) = arguments.value(0).big_integer() {
        return if integer.is_negative() { negate_big(integer, meter) } else { Ok(arguments.value(0).clone()) };
    }
    match number(arguments)? {
        Number::Integer(number) => narrow(i128::from(number).abs()),
        Number::Float(number) => finite(number.abs()),
    }
}

pub(super) fn round(arguments: &Arguments<'_>, meter: &mut Meter) -> Fallible<Value> {
    if arguments.value(0).as_big_integer().is_some() {
        let changes_nothing = arguments.optional_integer(1)?.is_none_or(|places| places >= 0);
        return if changes_nothing { Ok(arguments.value(0).clone()) } else { Err(inexact(arguments.value(0))) };
    }
    match (number(arguments)?, arguments.optional_integer(1)?) {
        (Number::Integer(number), None | Some(0..)) => Ok(number.into()),
        (Number::Integer(number), Some(places)) => {
            let (number, unit) = (i128::from(number), 10_i128.pow(places.unsigned_abs().min(20) as u32));
            let (units, twice_rest) = (number.div_euclid(unit), 2 * number.rem_euclid(unit));
            narrow((units + i128::from(twice_rest > unit || twice_rest == unit && units % 2 != 0)) * unit)
        }
        (Number::Float(number), None) => truncate(number.round_ties_even()),
        (Number::Float(number), Some(places)) => finite(match round_quickly(number, places) {
            Some(rounded) => rounded,
            None => meter.charge(super::FLOAT_DIGITS_COST).map(|()| round_exactly(number, places))?,
        }),
    }
}

/// Scaling is off by less than a part in 2^52, which changes nothing unless the result is that close to a tie.
fn round_quickly(number: f64, places: i64) -> Option<f64> {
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
            wide(&start).and_then(|start| items.iter().try_fold(start, |sum, item| sum.checked_add(wide(item)?)));
        // If there is no exact sum, `+` says why.
        return exact.map_or_else(
            || items.iter().try_fold(start, |total, item| arithmetic(Operator::Add, &total, item, meter)),
            narrow,
        );
    }
    // Anything else that is left cannot be added, and `+` says why.
    rest.first().map_or(Ok(total.clone()), |item| arithmetic(Operator::Add, &total, item, meter))
}

/// Adds as long as there are numbers, and gives what is left. Only the whole sum has to fit.
fn add_numbers(start: Number, mut items: &[Value]) -> Fallible<(Value, &[Value])> {
    let mut total = start.to_f64();
    if let Number::Integer(start) = start {
        let mut exact = i128::from(start);
        while let Some(Number::Integer(number)) = items.first().and_then(Number::of) {
            exact += i128::from(number);
            items = &items[1..];
        }
        match items.first().map(Number::of) {
            None => return Ok((narrow(exact)?, items)),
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

fn add_lists<'a>(start: &[Value], items: &'a [Value], meter: &mut Meter) -> Fallible<(Value, &'a [Value])> {
    let lists = || items.iter().map_while(Value::as_array);
    let length = lists().map(<[Value]>::len).fold(start.len(), usize::saturating_add);
    reserve_list(length, meter)?;
    let mut total = Vec::with_capacity(length);
    [start].into_iter().chain(lists()).for_each(|list| total.extend_from_slice(list));
    Ok((total.into(), &items[lists().count()..]))
}
