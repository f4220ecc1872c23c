//! Values from Rust's own types.

use arcstr::ArcStr;

use super::char_index::{LONG_TEXT_BYTES, LongText};
use super::{Array, Object, Repr, Value, inline_string};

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
        match text.len() {
            ..=8 => Value(Repr::InlineText(inline_string::pack(text.as_bytes()))),
            9..LONG_TEXT_BYTES => Value(Repr::Text(ArcStr::from(text))),
            _ => Value::long_text(text.to_owned()),
        }
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        if text.len() < LONG_TEXT_BYTES { Value::from(text.as_str()) } else { Value::long_text(text) }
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
    #[inline(never)]
    pub(super) fn long_text(text: String) -> Value {
        Value(Repr::LongText(LongText::new(text).into()))
    }

    /// Text from bytes, if they are UTF-8.
    #[inline]
    pub(crate) fn from_utf8(bytes: &[u8]) -> Option<Value> {
        if bytes.len() <= 8
            && let Some(word) = inline_string::ascii_prefix(inline_string::pack(bytes).to_ne_bytes(), bytes.len() as u8)
        {
            return Some(Value(Repr::InlineText(word)));
        }
        simdutf8::basic::from_utf8(bytes).ok().map(Value::from)
    }

    /// An object of a few named parts.
    #[inline(always)]
    pub(crate) fn record<const N: usize>(parts: [(&str, Value); N]) -> Value {
        Value::from(Object::from(parts))
    }

    /// A count or a time, which is held at the largest integer if it is larger.
    pub(crate) fn count(number: impl TryInto<i64>) -> Value {
        Value::from(number.try_into().unwrap_or(i64::MAX))
    }
}
