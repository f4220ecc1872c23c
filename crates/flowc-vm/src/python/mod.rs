//! The operations of expressions: CPython 3.11's, on the values that flows have.

mod arithmetic;
mod builtin;
mod collection;
mod compare;
mod float_format;
mod format;
mod number;
mod print;
mod search;
mod sort;
mod subscript;
mod text;
mod unicode;

pub(crate) use self::arithmetic::{RemainderSign, arithmetic, big_arithmetic, fast_arithmetic, negate_big, sign};
pub use self::builtin::{Builtin, Form};
pub(crate) use self::compare::{compare, contains, equal, order_big};
pub(crate) use self::subscript::{attribute, attribute_hint, iterate, key_of, position, subscript, text_key};
pub(crate) use self::unicode::ascii_digit;
use crate::error::{Fallible, Fault, fault};
use crate::limits::Meter;
use crate::value::{Repr, Value, View};

/// The steps charged for a float's exact decimal digits, which can take arithmetic on a thousand bits.
const FLOAT_DIGITS_COST: usize = 500;

fn finite(number: f64) -> Fallible<Value> {
    Value::from_f64(number).ok_or_else(|| fault!(Overflow, "the result is too large for a float"))
}

fn integer_overflow() -> Fault {
    fault!(Overflow, "the result is too large for a 64-bit integer")
}

fn reserve_list(length: usize, meter: &mut Meter) -> Fallible<()> {
    meter.reserve(length.saturating_add(3).saturating_mul(size_of::<Value>()))
}

#[inline(always)]
pub(crate) fn is_truthy(value: &Value) -> bool {
    match &value.0 {
        Repr::Array(array) => !array.items().is_empty(),
        Repr::Object(object) => !object.is_empty(),
        _ => crate::javascript::is_truthy(value),
    }
}

/// The name of a value's type in Python.
pub(crate) fn type_name(value: &Value) -> &'static str {
    match value.view() {
        View::Null => "NoneType",
        View::Bool(_) => "bool",
        View::Integer(_) => "int",
        View::Float(_) if value.as_big_integer().is_some() => "int",
        View::Float(_) => "float",
        View::Text(_) => "str",
        View::Array(_) => "list",
        View::Object(_) => "dict",
    }
}

/// A number as Python sees it, where a boolean is an integer. An integer beyond 64 bits is not one of these.
#[derive(Clone, Copy)]
pub(crate) enum Number {
    Integer(i64),
    Float(f64),
}

impl Number {
    #[inline]
    pub fn of(value: &Value) -> Option<Number> {
        match value.0 {
            Repr::False => Some(Number::Integer(0)),
            Repr::True => Some(Number::Integer(1)),
            Repr::Integer(number) => Some(Number::Integer(number)),
            Repr::Float(bits) => Some(Number::Float(f64::from_bits(bits))),
            _ => None,
        }
    }

    #[inline]
    pub fn to_f64(self) -> f64 {
        match self {
            Number::Integer(number) => number as f64,
            Number::Float(number) => number,
        }
    }
}
