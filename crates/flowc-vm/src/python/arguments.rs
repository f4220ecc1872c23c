//! What a builtin is given. Asking for an argument that is not there is never an error, so no bytecode can make a
//! builtin read out of range.

use super::big_integer::inexact;
use super::{Builtin, Number, type_name};
use crate::error::{Fallible, Fault, fault};
use crate::value::{Object, Value};

static NONE: Value = Value::NULL;

pub(super) struct Arguments<'a> {
    pub builtin: Builtin,
    values: &'a [Option<&'a Value>],
}

impl<'a> Arguments<'a> {
    #[inline]
    pub fn new(builtin: Builtin, values: &'a [Option<&'a Value>]) -> Self {
        Arguments { builtin, values }
    }

    #[inline]
    pub fn given(&self, at: usize) -> Option<&'a Value> {
        self.values.get(at).copied().flatten()
    }

    /// Null if it was left out.
    #[inline]
    pub fn value(&self, at: usize) -> &'a Value {
        self.given(at).unwrap_or(&NONE)
    }

    /// For a parameter to which `None` means the same as leaving it out.
    #[inline]
    pub fn optional(&self, at: usize) -> Option<&'a Value> {
        self.given(at).filter(|value| !value.is_null())
    }

    /// The arguments after the first `named`.
    pub fn rest(&self, named: usize) -> impl Iterator<Item = &'a Value> + use<'a> {
        self.values.iter().skip(named).flatten().copied()
    }

    #[inline]
    pub fn text(&self, at: usize) -> Fallible<&'a str> {
        self.value(at).as_str().ok_or_else(|| self.wrong_type("text", self.value(at)))
    }

    #[inline]
    pub fn optional_text(&self, at: usize) -> Fallible<Option<&'a str>> {
        self.optional(at).map(|_| self.text(at)).transpose()
    }

    #[inline]
    pub fn integer(&self, at: usize) -> Fallible<i64> {
        match Number::of(self.value(at)) {
            Some(Number::Integer(number)) => Ok(number),
            _ if self.value(at).as_big_integer().is_some() => Err(inexact(self.value(at))),
            _ => Err(self.wrong_type("an integer", self.value(at))),
        }
    }

    #[inline]
    pub fn integer_or(&self, at: usize, default: i64) -> Fallible<i64> {
        self.given(at).map_or(Ok(default), |_| self.integer(at))
    }

    /// A position or a number of places. One beyond 64 bits has the same effect as the nearest that is not.
    #[inline]
    pub fn position_or(&self, at: usize, default: i64) -> Fallible<i64> {
        match self.value(at).big_integer() {
            Some(integer) => Ok(if integer.is_negative() { i64::MIN } else { i64::MAX }),
            None => self.integer_or(at, default),
        }
    }

    /// As [`position_or`](Self::position_or), for a parameter that may be `None`.
    #[inline]
    pub fn optional_integer(&self, at: usize) -> Fallible<Option<i64>> {
        self.optional(at).map(|_| self.position_or(at, 0)).transpose()
    }

    /// The subject of a method of text.
    #[inline]
    pub fn own_text(&self) -> Fallible<&'a str> {
        self.value(0).as_str().ok_or_else(|| self.no_such_method())
    }

    /// The subject of a method of objects.
    #[inline]
    pub fn own_object(&self) -> Fallible<&'a Object> {
        self.value(0).as_object().ok_or_else(|| self.no_such_method())
    }

    #[cold]
    pub fn wrong_type(&self, wanted: &str, found: &Value) -> Fault {
        match self.builtin {
            Builtin::Slice => fault!(Type, "a slice needs {wanted}, not '{}'", type_name(found)),
            builtin => fault!(Type, "{}() needs {wanted}, not '{}'", builtin.name(), type_name(found)),
        }
    }

    #[cold]
    fn no_such_method(&self) -> Fault {
        fault!(Attribute, "'{}' object has no method {}()", type_name(self.value(0)), self.builtin.name())
    }
}
