//! Arithmetic on integers beyond 64 bits, for expressions and conditions.
//!
//! The result is exact or an `OverflowError`. It must fit 64 bits, like that of any other integer arithmetic. An
//! operation that would make a float of such an integer is refused, because it would drop digits silently.

use super::{Number, integer_overflow};
use crate::bytecode::Operator;
use crate::error::{Fallible, Fault, fault};
use crate::json::preview;
use crate::limits::Meter;
use crate::value::{BigInteger, Value};

/// Which operand gives its sign to a remainder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RemainderSign {
    /// As in JavaScript.
    Dividend,
    /// As in Python.
    Divisor,
}

/// Both operands are numbers or booleans, and at least one is an integer beyond 64 bits.
#[cold]
pub(crate) fn big_arithmetic(
    operator: Operator,
    [left, right]: [&Value; 2],
    sign: RemainderSign,
    meter: &mut Meter,
) -> Fallible<Value> {
    meter.charge([left, right].into_iter().filter_map(Value::as_big_integer).map(str::len).sum())?;
    let refusal = || inexact(if left.as_big_integer().is_some() { left } else { right });
    let second = wide(right).ok_or_else(refusal)?;
    if second == 0 && matches!(operator, Operator::Divide | Operator::FloorDivide | Operator::Modulo) {
        return Err(fault!(ZeroDivision, "division by zero"));
    }
    let first = match (operator, left.big_integer(), i64::try_from(second)) {
        // A check digit or a shard can be worked out for an integer of any length.
        (Operator::Modulo, Some(integer), Ok(divisor)) => integer.remainder(divisor).into(),
        _ => wide(left).ok_or_else(refusal)?,
    };
    let rounds_up = || first.wrapping_rem(second) != 0 && (first < 0) != (second < 0);
    let result = match operator {
        Operator::Add => first.checked_add(second),
        Operator::Subtract => first.checked_sub(second),
        Operator::Multiply => first.checked_mul(second),
        Operator::FloorDivide => first.checked_div(second).map(|quotient| quotient - i128::from(rounds_up())),
        Operator::Modulo if sign == RemainderSign::Divisor && rounds_up() => Some(first % second + second),
        Operator::Modulo => Some(first.wrapping_rem(second)),
        Operator::Divide | Operator::Power => return Err(refusal()),
    };
    result.and_then(|result| i64::try_from(result).ok()).map(Value::from).ok_or_else(integer_overflow)
}

/// The integer, if it is one and fits 128 bits.
pub(super) fn wide(value: &Value) -> Option<i128> {
    match Number::of(value) {
        Some(Number::Integer(number)) => Some(number.into()),
        _ => value.as_big_integer()?.parse().ok(),
    }
}

pub(crate) fn negate_big(integer: &BigInteger, meter: &mut Meter) -> Fallible<Value> {
    meter.charge(integer.text().len() / 4)?;
    meter.reserve(size_of::<BigInteger>() + integer.text().len()).map(|()| integer.negated())
}

/// What `float` makes of the integer.
pub(super) fn big_to_float(integer: &BigInteger, meter: &mut Meter) -> Fallible<f64> {
    meter.charge(integer.text().len() / 4)?;
    let float = integer.text().parse().ok().filter(|float: &f64| float.is_finite());
    float.ok_or_else(|| fault!(Overflow, "the integer is too large for a float"))
}

/// The error for an operation that has no exact result on this integer.
#[cold]
pub(super) fn inexact(integer: &Value) -> Fault {
    let integer = preview(integer);
    fault!(
        Overflow,
        "{integer} exceeds 64 bits, so this cannot be computed exactly; use a script, or float() to round it"
    )
}
