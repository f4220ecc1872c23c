//! The operations of expressions: CPython 3.11's, on the values that flows have.

mod arithmetic;
mod compare;
mod subscript;

pub(crate) use self::arithmetic::{arithmetic, quick_arithmetic, sign};
pub(crate) use self::compare::{compare, contains, equal};
pub(crate) use self::subscript::{attribute, iterate, key_of, position, subscript};
use crate::value::{Repr, Value, View};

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
        View::Float(_) => "float",
        View::Text(_) => "str",
        View::Array(_) => "list",
        View::Object(_) => "dict",
    }
}

/// A number as Python sees it, where a boolean is an integer.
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
