//! `x[i]`, `x.name` and iteration.

use std::borrow::Cow;

use super::slice::letters;
use super::{Builtin, Form, Number, type_name};
use crate::error::{Fallible, Fault, fault};
use crate::json::preview;
use crate::limits::Meter;
use crate::value::{Key, Probe, Value, View};

pub(crate) fn subscript(subject: &Value, index: &Value, meter: &mut Meter) -> Fallible<Value> {
    match subject.view() {
        View::Array(items) => Ok(items[position(subject, items.len(), index)?].clone()),
        View::Object(object) => {
            key_of(index, meter)?.and_then(|key| object.find(key)).cloned().ok_or_else(|| no_key(index))
        }
        View::Text(_) => {
            let letters = letters(subject, meter)?;
            let at = position(subject, letters.count, index)?;
            Ok(letters.slice(at, at + 1).into())
        }
        _ => Err(fault!(Type, "'{}' object is not subscriptable", type_name(subject))),
    }
}

pub(crate) fn attribute<'a>(subject: &'a Value, key: &Key) -> Fallible<&'a Value> {
    match subject.as_object() {
        Some(object) => object.find(key.probe()).ok_or_else(|| no_key(&key.to_value())),
        None => Err(fault!(
            Attribute,
            "'{}' object has no attribute {key:?}{}",
            type_name(subject),
            attribute_hint(subject, key)
        )),
    }
}

/// What to add to the error of `x.key` on what is no object.
#[cold]
pub(crate) fn attribute_hint(subject: &Value, key: &Key) -> &'static str {
    let is_sequence = subject.is_text() || subject.is_container();
    let is_method = Builtin::ALL.iter().any(|builtin| builtin.form() == Form::Method && builtin.name() == key.as_str());
    match key.as_str() {
        "length" | "size" if is_sequence => "; write len(…)",
        _ if is_sequence && is_method => "; a method is called with ()",
        _ => "",
    }
}

/// The position that `index` names in a sequence of `length`.
pub(crate) fn position(sequence: &Value, length: usize, index: &Value) -> Fallible<usize> {
    let Some(Number::Integer(index)) = Number::of(index) else {
        if index.as_big_integer().is_some() {
            let (index, kind) = (preview(index), type_name(sequence));
            return Err(fault!(Index, "index {index} is out of range for a {kind} of length {length}"));
        }
        return Err(fault!(Type, "{} indices must be integers, not '{}'", type_name(sequence), type_name(index)));
    };
    let position = if index < 0 { index + length as i64 } else { index };
    usize::try_from(position)
        .ok()
        .filter(|&position| position < length)
        .ok_or_else(|| fault!(Index, "index {index} is out of range for a {} of length {length}", type_name(sequence)))
}

/// The key to look for. A scalar that is not text is simply never there.
pub(crate) fn key_of<'a>(value: &'a Value, meter: &mut Meter) -> Fallible<Option<Probe<'a>>> {
    if value.is_container() {
        return Err(fault!(Type, "unhashable type: '{}'", type_name(value)));
    }
    meter.charge_bytes(value.text_bytes().map_or(0, <[u8]>::len))?;
    Ok(Probe::of(value))
}

pub(crate) fn text_key(key: &Value) -> Fallible<Key> {
    Key::of(key).ok_or_else(|| fault!(Type, "the keys of a dict must be text, not '{}'", type_name(key)))
}

/// What iterating over a value gives, as an array.
pub(crate) fn iterate(value: &Value, meter: &mut Meter) -> Fallible<Value> {
    Ok(match elements(value, meter)? {
        Cow::Borrowed(_) => value.clone(),
        Cow::Owned(items) => items.into(),
    })
}

/// What iterating over a value gives.
#[inline]
pub(super) fn elements<'a>(value: &'a Value, meter: &mut Meter) -> Fallible<Cow<'a, [Value]>> {
    match value.view() {
        View::Array(items) => Ok(Cow::Borrowed(items)),
        View::Object(object) => {
            meter.reserve(2 * object.len() * size_of::<Value>())?;
            Ok(object.entries().map(|(key, _)| key.to_value()).collect())
        }
        View::Text(text) => {
            meter.reserve(text.len() * size_of::<Value>())?;
            Ok(text.chars().map(letter_value).collect())
        }
        _ => Err(fault!(Type, "'{}' object is not iterable", type_name(value))),
    }
}

fn letter_value(letter: char) -> Value {
    Value::from(&*letter.encode_utf8(&mut [0; 4]))
}

fn no_key(key: &Value) -> Fault {
    fault!(Key, "there is no key {}", preview(key))
}
