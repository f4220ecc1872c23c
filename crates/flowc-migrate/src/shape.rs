//! Compares a value of a run with a type that the checker has inferred.
//!
//! Only the parts that a read uses are compared. If a later node reads `order.total`, it does not matter what else the
//! new flows put into `order`.

use flowc_compiler::model::Shape;
use flowc_vm::bytecode::DataType;
use flowc_vm::{Object, Value};

use crate::usage::Reader;

/// A part of a value that does not have its type.
pub(crate) struct Mismatch<'a> {
    /// The way from the variable to the part, such as `.lines[].price`.
    pub path: String,
    pub shape: &'a Shape,
    /// The part, or `None` if its key is missing.
    pub found: Option<&'a Value>,
    /// What the type's constraints ask for, if the part is of the right kind but does not meet them.
    pub constraint: Option<String>,
}

impl Mismatch<'_> {
    pub fn is_like(&self, other: &Mismatch<'_>) -> bool {
        self.path == other.path && self.found.is_some() == other.found.is_some()
    }
}

/// Lists the parts that `reader` uses of a value, and that do not fit `shape`. Each path is listed once.
///
/// A key whose type includes null may be one that only some paths set. If it is missing, it counts only if the reader
/// names it or `is_read` says that some other node does.
pub(crate) fn mismatches<'a>(
    shape: &'a Shape,
    value: &'a Value,
    reader: &Reader<'_>,
    is_read: &dyn Fn(&str) -> bool,
) -> Vec<Mismatch<'a>> {
    let mut comparison = Comparison {
        steps: MAX_STEPS,
        is_read,
        is_last_key_optional: reader.is_last_key_optional,
        path: String::new(),
        found: Vec::new(),
    };
    comparison.compare(shape, value, reader.path);
    comparison.found
}

/// The steps that one comparison may spend on constraints. A run has as many by default.
const MAX_STEPS: usize = 300_000_000;

struct Comparison<'a, 'r> {
    steps: usize,
    is_read: &'r dyn Fn(&str) -> bool,
    is_last_key_optional: bool,
    path: String,
    found: Vec<Mismatch<'a>>,
}

impl<'a> Comparison<'a, '_> {
    /// This recurses along the type, whose depth the checker limits.
    fn compare(&mut self, shape: &'a Shape, value: &'a Value, keys: &[String]) {
        let is_enumerated = !shape.choices.is_empty() && (value.as_str().is_some() || value.as_f64().is_some());
        let is_choice =
            |choice: &Value| choice == value || choice.as_f64().is_some_and(|it| Some(it) == value.as_f64());
        if shape.excluded.contains(&value.description()) || is_enumerated && !shape.choices.iter().any(is_choice) {
            return self.report(shape, Some(value), None);
        }
        if shape.is_integer && value.as_f64().is_some() && !DataType::Integer.matches(value) {
            return self.report(shape, Some(value), Some(DataType::Integer.description().into()));
        }
        if let Some(violation) = shape.constraints.as_ref().and_then(|each| each.violation(value, &mut self.steps)) {
            return self.report(shape, Some(value), Some(violation.wanted));
        }
        let length = self.path.len();
        if let (Some(item), Some(elements), []) = (&shape.item, value.as_array(), keys) {
            self.path.push_str("[]");
            elements.iter().for_each(|element| self.compare(item, element, keys));
            self.path.truncate(length);
        }
        let Some(object) = value.as_object() else { return };
        for (key, member) in shape.members.iter().filter(|(key, _)| keys.first().is_none_or(|first| first == key)) {
            self.path.extend([".", key]);
            let is_needed = || match keys {
                [] => member.excluded.contains(&Value::NULL.description()) || (self.is_read)(key),
                [_] => !self.is_last_key_optional,
                _ => true,
            };
            match object.get(key) {
                Some(part) => self.compare(member, part, keys.get(1..).unwrap_or_default()),
                None if is_needed() => self.report(member, None, None),
                None => {}
            }
            self.path.truncate(length);
        }
    }

    fn report(&mut self, shape: &'a Shape, found: Option<&'a Value>, constraint: Option<String>) {
        let mismatch = Mismatch { path: self.path.clone(), shape, found, constraint };
        if !self.found.iter().any(|earlier| earlier.is_like(&mismatch)) {
            self.found.push(mismatch);
        }
    }
}

/// Whether a type says enough about the part of a value that `reader` uses to show that the part has that type.
///
/// This is stricter than having no [`mismatches`], which also holds if the checker knows nothing about the value.
pub(crate) fn is_shown_to_fit(mut shape: &Shape, mut value: &Value, reader: &Reader<'_>) -> bool {
    for (depth, key) in (1..).zip(reader.path) {
        let Some(member) = shape.member(key) else { return false };
        match value.get(key) {
            Some(part) => (shape, value) = (member, part),
            None => return depth == reader.path.len() && reader.is_last_key_optional,
        }
    }
    describes(shape, value)
}

/// Whether a type describes all of a value. This recurses along the type, whose depth the checker limits.
fn describes(shape: &Shape, value: &Value) -> bool {
    let excludes = |kind: &Value| shape.excluded.contains(&kind.description());
    if excludes(value) {
        false
    } else if value.as_object().is_some() {
        let has = |(key, member): &(String, Shape)| describes(member, value.get(key).unwrap_or(&Value::NULL));
        !shape.members.is_empty() && shape.members.iter().all(has)
    } else if let Some(elements) = value.as_array() {
        shape.item.as_ref().is_some_and(|item| elements.iter().all(|element| describes(item, element)))
    } else if value.is_null() {
        !shape.excluded.is_empty()
    } else {
        excludes(&Object::new().into()) && excludes(&Vec::<Value>::new().into())
    }
}
