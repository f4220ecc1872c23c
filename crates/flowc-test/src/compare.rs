//! Compares an expectation with the actual value.
//!
//! Each expectation has a [`Shape`]. Most are compared whole. A *record*, such as an error or a request, is compared only
//! in the fields that the case gives, and may be written as just its main field. `$contains` asks for a part of a value.
//!
//! When they differ, [`Comparison::revise`] finds the closest expectation that would pass. That is what a failure shows as
//! the actual value, and what `--update` writes.

use flowc_vm::{Object, Value, View};

pub(super) const CONTAINS: &str = "$contains";

/// How an expectation is compared.
#[derive(Clone, Copy)]
pub(super) enum Shape {
    /// The whole value.
    Whole,
    /// Text in which spaces at the end of a line do not count, since editors remove them.
    Rendered,
    /// An object of which only the fields given are compared.
    Record(&'static Record),
    /// A list of records.
    Records(&'static Record),
}

pub(super) struct Record {
    pub(super) fields: &'static [&'static str],
    /// The fields that are written when an expectation is filled in; all of them if this is empty.
    default_fields: &'static [&'static str],
    /// The field that is compared if the case gives a string in place of the record.
    main_field: Option<&'static str>,
}

const ERROR: Record = Record {
    fields: &["type", "message", "flow", "node", "details"],
    default_fields: &["type", "message", "node"],
    main_field: Some("type"),
};
const QUESTION: Record = Record {
    fields: &["node", "prompt", "to", "data", "expects", "deadline"],
    default_fields: &["node", "prompt"],
    main_field: Some("node"),
};
const REQUEST: Record = Record {
    fields: &["node", "flow", "kind", "attempt", "key", "atMs", "cancelled", "payload"],
    default_fields: &["node", "kind", "atMs", "payload"],
    main_field: Some("node"),
};
const USAGE: Record = Record {
    fields: &["inputTokens", "outputTokens", "cachedTokens", "models"],
    default_fields: &[],
    main_field: None,
};
const PAYLOAD: Record = Record { fields: &[], default_fields: &[], main_field: None };
const FINDING: Record = Record {
    fields: &["code", "severity", "message", "help", "file", "line", "column", "endLine", "endColumn"],
    default_fields: &["code", "line", "column"],
    main_field: Some("code"),
};

pub(super) const EXPECTATIONS: &[(&str, Shape)] = &[
    ("status", Shape::Whole),
    ("result", Shape::Whole),
    ("dictionary", Shape::Whole),
    ("session", Shape::Whole),
    ("output", Shape::Whole),
    ("usage", Shape::Record(&USAGE)),
    ("error", Shape::Record(&ERROR)),
    ("pending", Shape::Records(&QUESTION)),
    ("requests", Shape::Records(&REQUEST)),
    ("nodes", Shape::Whole),
    ("findings", Shape::Records(&FINDING)),
    ("rendered", Shape::Rendered),
    ("renderedError", Shape::Rendered),
    ("startError", Shape::Whole),
    ("answerError", Shape::Whole),
];

impl Shape {
    fn of_item(self) -> Shape {
        match self {
            Shape::Records(record) => Shape::Record(record),
            _ => Shape::Whole,
        }
    }

    fn of_field(self, name: &str) -> Shape {
        match self {
            Shape::Record(record) if name == "payload" && record.fields.contains(&name) => Shape::Record(&PAYLOAD),
            _ => Shape::Whole,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Comparison {
    pub(super) key_order: bool,
}

impl Comparison {
    pub(super) fn matches(self, expected: &Value, actual: &Value, shape: Shape) -> bool {
        if let Some(part) = wanted_part(expected) {
            return self.contains(part, actual, shape);
        }
        match (expected.view(), actual.view(), shape) {
            (View::Text(expected), View::Text(actual), Shape::Rendered) => {
                trim_line_ends(expected) == trim_line_ends(actual)
            }
            (View::Text(_), View::Object(actual), Shape::Record(record)) => {
                record.main_field.and_then(|field| actual.get(field)) == Some(expected)
            }
            (View::Object(expected), View::Object(actual), Shape::Record(_)) => (expected.iter())
                .all(|(key, field)| self.matches(field, actual.get(key).unwrap_or(&Value::NULL), shape.of_field(key))),
            (View::Object(expected), View::Object(actual), _) => {
                expected.len() == actual.len()
                    && self.has_fields(expected, actual, shape)
                    && (!self.key_order || same_keys(expected, actual))
            }
            (View::Array(expected), View::Array(actual), _) => {
                expected.len() == actual.len()
                    && expected
                        .iter()
                        .zip(actual)
                        .all(|(expected, actual)| self.matches(expected, actual, shape.of_item()))
            }
            _ => same(expected, actual),
        }
    }

    fn has_fields(self, expected: &Object, actual: &Object, shape: Shape) -> bool {
        (expected.iter())
            .all(|(key, field)| actual.get(key).is_some_and(|actual| self.matches(field, actual, shape.of_field(key))))
    }

    fn contains(self, part: &Value, actual: &Value, shape: Shape) -> bool {
        let parts = part.as_array().unwrap_or(std::slice::from_ref(part));
        match actual.view() {
            View::Text(text) => parts.iter().all(|part| part.as_str().is_some_and(|part| text.contains(part))),
            View::Object(actual) => part.as_object().is_some_and(|part| self.has_fields(part, actual, shape)),
            View::Array(items) => {
                let mut remaining = items.iter();
                parts.iter().all(|part| remaining.any(|item| self.matches(part, item, shape.of_item())))
            }
            _ => false,
        }
    }

    /// Returns an expectation that `actual` matches. It keeps the parts of `expected` that hold, and asks for no more.
    pub(super) fn revise(self, expected: &Value, actual: &Value, shape: Shape) -> Value {
        if self.matches(expected, actual, shape) {
            return expected.clone();
        }
        let revise_given = |expected: &Object, actual: &Object| -> Value {
            let revise = |(key, field)| match (actual.get(key), shape) {
                (Some(actual), _) => Some((key, self.revise(field, actual, shape.of_field(key)))),
                (None, Shape::Record(_)) => Some((key, Value::NULL)),
                (None, _) => None,
            };
            expected.iter().filter_map(revise).collect::<Object>().into()
        };
        if let Some(part) = wanted_part(expected) {
            return match (part.as_object(), actual.as_object()) {
                (Some(part), Some(actual)) => Object::from([(CONTAINS, revise_given(part, actual))]).into(),
                _ => self.revise(&Value::NULL, actual, shape),
            };
        }
        match (expected.view(), actual.view(), shape) {
            (_, View::Text(actual), Shape::Rendered) => trim_line_ends(actual).into(),
            (View::Object(expected), View::Object(actual), Shape::Record(_)) => revise_given(expected, actual),
            (View::Text(_), View::Object(actual), Shape::Record(Record { main_field: Some(field), .. })) => {
                actual.get(field).cloned().unwrap_or(Value::NULL)
            }
            (_, View::Object(actual), Shape::Record(Record { default_fields: defaults @ [_, ..], .. })) => {
                defaults.iter().filter_map(|&key| Some((key, actual.get(key)?.clone()))).collect::<Object>().into()
            }
            (_, View::Object(actual), _) => (actual.iter())
                .map(|(key, field)| (key, self.revise(expected.get(key).unwrap_or(&Value::NULL), field, Shape::Whole)))
                .collect::<Object>()
                .into(),
            (_, View::Array(actual), _) => {
                let expected = expected.as_array().unwrap_or_default();
                // An item beyond those expected is described in the same terms as the last of them.
                let template = |index: usize| expected.get(index).or(expected.last()).unwrap_or(&Value::NULL);
                actual
                    .iter()
                    .enumerate()
                    .map(|(index, item)| self.revise(template(index), item, shape.of_item()))
                    .collect()
            }
            _ => actual.clone(),
        }
    }
}

fn wanted_part(expected: &Value) -> Option<&Value> {
    expected.as_object().filter(|fields| fields.len() == 1)?.get(CONTAINS)
}

pub(super) fn same_keys(left: &Object, right: &Object) -> bool {
    left.iter().map(|(key, _)| key).eq(right.iter().map(|(key, _)| key))
}

/// Equality of JSON: keys in order, and numbers by their exact value.
pub(super) fn same(left: &Value, right: &Value) -> bool {
    match (left.view(), right.view()) {
        // A float past 2^63 is written with rounded digits, which read back as an exact integer.
        (View::Float(_), View::Float(_)) if left.as_big_integer().is_some() != right.as_big_integer().is_some() => {
            left == right || left.to_json().ok() == right.to_json().ok()
        }
        (View::Integer(integer), View::Float(float)) | (View::Float(float), View::Integer(integer)) => {
            // Past 2^53 a float prints with rounded digits, and what is printed is what an author can write.
            (float.fract() == 0.0 && float as i128 == i128::from(integer))
                || left.to_json().ok() == right.to_json().ok()
        }
        (View::Array(left), View::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(left, right)| same(left, right))
        }
        (View::Object(left), View::Object(right)) => {
            same_keys(left, right) && left.iter().zip(right.iter()).all(|((_, left), (_, right))| same(left, right))
        }
        _ => left == right,
    }
}

fn trim_line_ends(text: &str) -> String {
    text.trim_end().lines().flat_map(|line| [line.trim_end(), "\n"]).collect()
}
