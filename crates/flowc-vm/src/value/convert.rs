//! Values from Rust's own types.

use arcstr::ArcStr;

use super::{Array, Object, Repr, Value, packed};

impl From<bool> for Value {
    #[inline]
    fn from(boolean: bool) -> Self {
        Value(if boolean { Repr::True } else { Repr::False })
    }
}

impl From<i64> for Value {
    #[inline]
    fn from(number: i64) -> Self {
        Value(Repr::Integer(number))
    }
}

impl From<i32> for Value {
    #[inline]
    fn from(number: i32) -> Self {
        Value::from(i64::from(number))
    }
}

impl From<u32> for Value {
    #[inline]
    fn from(number: u32) -> Self {
        Value::from(i64::from(number))
    }
}

impl From<&str> for Value {
    #[inline]
    fn from(text: &str) -> Self {
        Value(if text.len() <= 8 { Repr::Short(packed::pack(text.as_bytes())) } else { Repr::Text(ArcStr::from(text)) })
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        /// Above this, keeping the buffer costs less than copying it.
        const WORTH_KEEPING: usize = 4096;
        if text.len() < WORTH_KEEPING { Value::from(text.as_str()) } else { Value(Repr::Growing(text.into())) }
    }
}

impl From<Vec<Value>> for Value {
    #[inline]
    fn from(items: Vec<Value>) -> Self {
        Value(Repr::Array(Array::new(items)))
    }
}

impl From<Object> for Value {
    #[inline]
    fn from(object: Object) -> Self {
        Value(Repr::Object(object))
    }
}

impl FromIterator<Value> for Value {
    fn from_iter<I: IntoIterator<Item = Value>>(items: I) -> Self {
        Value::from(items.into_iter().collect::<Vec<_>>())
    }
}

impl Value {
    /// An object of a few named parts.
    pub(crate) fn record<const N: usize>(parts: [(&str, Value); N]) -> Value {
        Value::from(Object::from_iter(parts))
    }

    /// A count or a time, which is held at the largest integer if it is larger.
    pub(crate) fn count(number: impl TryInto<i64>) -> Value {
        Value::from(number.try_into().unwrap_or(i64::MAX))
    }
}
