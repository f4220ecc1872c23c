//! Short copies of inputs and results, for showing them in a report.
//!
//! A report keeps something of every run until the evaluation ends. To bound its size, a long value is cut, and each
//! value is kept as JSON text, which takes much less memory than a tree. Scores are always computed from whole values.

use flowc_vm::{Object, Value};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

/// The bytes that are kept of one value, or of all the fields of an object together.
const MAX_BYTES: usize = 2000;
/// No field is cut shorter than this. The fields that then do not fit are left out.
const MIN_FIELD_BYTES: usize = 100;

/// A value, or the beginning of it if it is long.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Excerpt(Box<RawValue>);

impl Excerpt {
    pub(crate) fn of(value: &Value) -> Excerpt {
        let short = match value.as_object() {
            Some(object) if size(value) > MAX_BYTES => {
                let room = (MAX_BYTES / object.len()).max(MIN_FIELD_BYTES);
                let kept = object.iter().take(MAX_BYTES / MIN_FIELD_BYTES);
                let mut fields =
                    Object::from_iter(kept.map(|(name, field)| (cut(name, MIN_FIELD_BYTES), within(field, room))));
                if fields.len() < object.len() {
                    fields.insert("…", format!("{} more", object.len() - fields.len()).into());
                }
                fields.into()
            }
            _ => within(value, MAX_BYTES),
        };
        Excerpt(serde_json::value::to_raw_value(&short).unwrap_or_default())
    }

    pub(crate) fn value(&self) -> Value {
        Value::from_json(self.0.get()).unwrap_or_default()
    }
}

/// Text as it is, and any other value as JSON.
pub(crate) fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_json().unwrap_or_else(|error| error.to_string()), str::to_owned)
}

/// A message, or its beginning.
pub(crate) fn shorten(text: &str) -> Box<str> {
    cut(text, MAX_BYTES).into()
}

fn size(value: &Value) -> usize {
    as_text(value).len()
}

fn within(value: &Value, bytes: usize) -> Value {
    let text = as_text(value);
    if text.len() <= bytes { value.clone() } else { cut(&text, bytes).into() }
}

fn cut(text: &str, bytes: usize) -> String {
    if text.len() <= bytes { text.to_owned() } else { format!("{}…", &text[..text.floor_char_boundary(bytes)]) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_value_is_kept_and_a_long_one_is_cut() {
        let short = Value::from_json(r#"{"a": [1, {"b": "é"}], "c": null}"#).unwrap();
        assert_eq!(Excerpt::of(&short).value(), short);

        let long = Value::from("€".repeat(5000));
        assert_eq!(Excerpt::of(&long).value(), Value::from("€".repeat(666) + "…"));
        let mixed = Excerpt::of(&Object::from([("text", long.clone()), ("id", 7.into())]).into()).value();
        assert_eq!(mixed, Object::from([("text", ("€".repeat(333) + "…").into()), ("id", 7.into())]).into());

        let wide = Excerpt::of(&Object::from_iter((0..500).map(|index| (index.to_string(), long.clone()))).into());
        assert!(wide.0.get().len() < 2 * MAX_BYTES);
        assert_eq!(wide.value().get("…"), Some(&"480 more".into()));
    }
}
