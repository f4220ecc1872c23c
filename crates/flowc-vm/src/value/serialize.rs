//! Implements serde's `Serialize` and `Debug` for values.
//!
//! Sharing lets a small value expand to an enormous output, and a serde serializer cannot be given a size limit. Both
//! implementations therefore check the value's minimum size once, at the top, and then recurse through the [`Checked`]
//! wrapper, which does not check again.
//!
//! The VM's own JSON output does not use serde; see `json/write.rs`.

use std::fmt;

use serde::ser::{Error, Serialize, Serializer};

use serde_json::value::RawValue;

use super::{Object, Value, View};
use crate::json::{JsonError, MAX_OUTPUT, deduct_minimum_size};

/// A value whose minimum size is known to be within the output limit.
struct Checked<'a>(&'a Value);

fn checked(value: &Value) -> Option<Checked<'_>> {
    deduct_minimum_size(value, &mut { MAX_OUTPUT }).ok().map(|()| Checked(value))
}

/// Fails if the value exceeds 256 MiB, as [`Value::to_json`] does.
///
/// An integer is written as the first of `i64`, `u64`, `i128` and `u128` that can hold it. A still larger one is
/// written as a raw JSON number, which only `serde_json`'s text output keeps exact.
impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        checked(self).ok_or_else(|| S::Error::custom(JsonError::TOO_LARGE))?.serialize(serializer)
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Value::from(self.clone()).serialize(serializer)
    }
}

impl Serialize for Checked<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if let Some(digits) = self.0.as_big_integer() {
            return serialize_big_integer(digits, serializer);
        }
        match self.0.view() {
            View::Null => serializer.serialize_unit(),
            View::Bool(boolean) => serializer.serialize_bool(boolean),
            View::Integer(number) => serializer.serialize_i64(number),
            View::Float(number) => serializer.serialize_f64(number),
            View::Text(text) => serializer.serialize_str(text),
            View::Array(items) => serializer.collect_seq(items.iter().map(Checked)),
            View::Object(object) => serializer.collect_map(object.iter().map(|(key, value)| (key, Checked(value)))),
        }
    }
}

#[cold]
fn serialize_big_integer<S: Serializer>(digits: &str, serializer: S) -> Result<S::Ok, S::Error> {
    match (digits.parse(), digits.parse(), digits.parse()) {
        (Ok(number), _, _) => serializer.serialize_u64(number),
        (_, Ok(number), _) => serializer.serialize_i128(number),
        (_, _, Ok(number)) => serializer.serialize_u128(number),
        _ => serde_json::from_str::<&RawValue>(digits).map_err(S::Error::custom)?.serialize(serializer),
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match checked(self) {
            Some(checked) => checked.fmt(formatter),
            None => formatter.write_str("<too large to show>"),
        }
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        Value::from(self.clone()).fmt(formatter)
    }
}

impl fmt::Debug for Checked<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.view() {
            View::Null => formatter.write_str("null"),
            View::Bool(boolean) => boolean.fmt(formatter),
            View::Integer(number) => number.fmt(formatter),
            View::Float(_) if let Some(digits) = self.0.as_big_integer() => formatter.write_str(digits),
            View::Float(number) => number.fmt(formatter),
            View::Text(text) => text.fmt(formatter),
            View::Array(items) => formatter.debug_list().entries(items.iter().map(Checked)).finish(),
            View::Object(object) => {
                formatter.debug_map().entries(object.iter().map(|(key, value)| (key, Checked(value)))).finish()
            }
        }
    }
}
