//! Whether what happened fits an expectation, and the nearest expectation that it does fit.

use flowc_vm::{Object, Value, View};

pub(super) const CONTAINS: &str = "$contains";

/// How an expectation is compared.
#[derive(Clone, Copy)]
pub(super) enum Shape {
    /// The whole value.
    Whole,
    /// Text in which spaces at the end of a line do not count, since editors remove them.
    Drawing,
    /// An object of which only the fields given are compared.
    Record(&'static Record),
    Records(&'static Record),
}

pub(super) struct Record {
    pub(super) fields: &'static [&'static str],
    /// The fields that are written when an expectation is filled in; all of them if this is empty.
    usual: &'static [&'static str],
    /// The field that text in place of the record stands for.
    short_for: Option<&'static str>,
}

const ERROR: Record = Record {
    fields: &["type", "message", "flow", "node", "details"],
    usual: &["type", "message", "node"],
    short_for: Some("type"),
};
const QUESTION: Record = Record {
    fields: &["node", "prompt", "to", "data", "expects", "deadline"],
    usual: &["node", "prompt"],
    short_for: Some("node"),
};
const REQUEST: Record = Record {
    fields: &["node", "flow", "kind", "attempt", "key", "atMs", "cancelled", "payload"],
    usual: &["node", "kind", "atMs", "payload"],
    short_for: Some("node"),
};
const PAYLOAD: Record = Record { fields: &[], usual: &[], short_for: None };
const FINDING: Record = Record {
    fields: &["code", "severity", "message", "help", "file", "line", "column", "endLine", "endColumn"],
    usual: &["code", "line", "column"],
    short_for: Some("code"),
};

pub(super) const EXPECTATIONS: &[(&str, Shape)] = &[
    ("status", Shape::Whole),
    ("result", Shape::Whole),
    ("dictionary", Shape::Whole),
    ("session", Shape::Whole),
    ("output", Shape::Whole),
    ("error", Shape::Record(&ERROR)),
    ("pending", Shape::Records(&QUESTION)),
    ("requests", Shape::Records(&REQUEST)),
    ("nodes", Shape::Whole),
    ("findings", Shape::Records(&FINDING)),
    ("rendered", Shape::Drawing),
    ("renderedError", Shape::Drawing),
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
    pub(super) fn fits(self, expected: &Value, actual: &Value, shape: Shape) -> bool {
        if let Some(part) = wanted_part(expected) {
            return self.contains(part, actual, shape);
        }
        match (expected.view(), actual.view(), shape) {
            (View::Text(expected), View::Text(actual), Shape::Drawing) => tidy(expected) == tidy(actual),
            (View::Text(_), View::Object(actual), Shape::Record(record)) => {
                record.short_for.and_then(|field| actual.get(field)) == Some(expected)
            }
            (View::Object(expected), View::Object(actual), Shape::Record(_)) => (expected.iter())
                .all(|(key, field)| self.fits(field, actual.get(key).unwrap_or(&Value::NULL), shape.of_field(key))),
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
                        .all(|(expected, actual)| self.fits(expected, actual, shape.of_item()))
            }
            _ => same(expected, actual),
        }
    }

    fn has_fields(self, expected: &Object, actual: &Object, shape: Shape) -> bool {
        (expected.iter())
            .all(|(key, field)| actual.get(key).is_some_and(|actual| self.fits(field, actual, shape.of_field(key))))
    }

    fn contains(self, part: &Value, actual: &Value, shape: Shape) -> bool {
        let parts = part.as_array().unwrap_or(std::slice::from_ref(part));
        match actual.view() {
            View::Text(text) => parts.iter().all(|part| part.as_str().is_some_and(|part| text.contains(part))),
            View::Object(actual) => part.as_object().is_some_and(|part| self.has_fields(part, actual, shape)),
            View::Array(items) => {
                let mut remaining = items.iter();
                parts.iter().all(|part| remaining.any(|item| self.fits(part, item, shape.of_item())))
            }
            _ => false,
        }
    }

    /// An expectation that `actual` fits, which keeps the parts of `expected` that hold and asks for no more than it did.
    pub(super) fn revise(self, expected: &Value, actual: &Value, shape: Shape) -> Value {
        if self.fits(expected, actual, shape) {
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
            (_, View::Text(actual), Shape::Drawing) => tidy(actual).into(),
            (View::Object(expected), View::Object(actual), Shape::Record(_)) => revise_given(expected, actual),
            (View::Text(_), View::Object(actual), Shape::Record(Record { short_for: Some(field), .. })) => {
                actual.get(field).cloned().unwrap_or(Value::NULL)
            }
            (_, View::Object(actual), Shape::Record(Record { usual: usual @ [_, ..], .. })) => {
                usual.iter().filter_map(|&key| Some((key, actual.get(key)?.clone()))).collect::<Object>().into()
            }
            (_, View::Object(actual), _) => (actual.iter())
                .map(|(key, field)| (key, self.revise(expected.get(key).unwrap_or(&Value::NULL), field, Shape::Whole)))
                .collect::<Object>()
                .into(),
            (_, View::Array(actual), _) => {
                let expected = expected.as_array().unwrap_or_default();
                // An item beyond those expected is described in the same terms as the last of them.
                let model = |index: usize| expected.get(index).or(expected.last()).unwrap_or(&Value::NULL);
                actual
                    .iter()
                    .enumerate()
                    .map(|(index, item)| self.revise(model(index), item, shape.of_item()))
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

fn tidy(drawing: &str) -> String {
    drawing.trim_end().lines().flat_map(|line| [line.trim_end(), "\n"]).collect()
}
