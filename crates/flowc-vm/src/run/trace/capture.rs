//! Copies values and errors into trace events.
//!
//! An event never shares a value with the run. The interpreter updates a string, array or object in place only while it
//! has one owner, and otherwise copies it and charges steps for the copy. An event that held a reference would
//! therefore change the run's step count. So events hold deep copies, and only of small values. That also bounds the
//! memory of an event and the length of its line in a trace file.

use std::sync::Arc;

use crate::error::Fault;
use crate::json::{deduct_minimum_size, preview};
use crate::value::Footprint;
use crate::{Failure, Object, Program, Value, View};

/// The largest value that an event holds, as an estimate of its JSON in bytes. It also limits an error's message.
const MAX_CAPTURED_BYTES: usize = 4096;

/// A value as a trace event reports it.
#[derive(Clone, Debug, PartialEq)]
pub enum Captured {
    /// A copy of the whole value.
    Value(Value),
    /// The start of the value's JSON, because the whole is larger than about 4 KiB.
    Preview(String),
}

impl Captured {
    pub(super) fn of(value: &Value) -> Captured {
        match deduct_minimum_size(value, &mut (MAX_CAPTURED_BYTES as u64)) {
            Ok(()) => Captured::Value(deep_copy(value)),
            Err(_) => Captured::Preview(preview(value)),
        }
    }

    /// The memory that the copy takes, in bytes.
    pub(super) fn size(&self) -> usize {
        match self {
            Captured::Value(value) => Footprint::of(value),
            Captured::Preview(text) => text.len(),
        }
    }

    /// Adds the JSON field `name`, or `namePreview` for a value that was too large.
    pub(super) fn add_to(&self, fields: &mut Object, name: &str) {
        match self {
            Captured::Value(value) => fields.insert(name, value.clone()),
            Captured::Preview(text) => fields.insert(&format!("{name}Preview"), text.as_str().into()),
        }
    }
}

/// Copies an error with its origin, the start of its message, and those of its details that are small enough.
///
/// The copy is shared by the events of every node and call that the error ends.
pub(super) fn capture_error(program: &Program, fault: &Fault) -> Arc<Failure> {
    let mut copy = Fault::new(fault.0.kind, shortened(&fault.0.message));
    copy.0.trace.extend(fault.0.trace.first());
    let mut room = MAX_CAPTURED_BYTES as u64;
    for (name, detail) in fault.0.details.iter() {
        // A large detail, such as an HTTP body, must not use up the room of the ones after it.
        let mut rest = room.saturating_sub(name.len() as u64);
        if deduct_minimum_size(detail, &mut rest).is_ok() {
            copy.0.details.insert(name, deep_copy(detail));
            room = rest;
        }
    }
    Arc::new(Failure::new(program, &copy))
}

/// The memory that a captured error takes, in bytes.
pub(super) fn error_size(error: &Failure) -> usize {
    error.message().len() + Footprint::of(&error.details().clone().into())
}

/// The text itself, or its start and an ellipsis if it is too long for an event.
pub(super) fn shortened(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(MAX_CAPTURED_BYTES)];
    if start.len() == text.len() { text.to_owned() } else { format!("{start}…") }
}

fn deep_copy(value: &Value) -> Value {
    match value.view() {
        View::Text(text) => text.into(),
        View::Array(items) => items.iter().map(deep_copy).collect(),
        View::Object(object) => object.iter().map(|(key, value)| (key, deep_copy(value))).collect::<Object>().into(),
        // The interpreter never updates other values in place, so the event may share them.
        _ => value.clone(),
    }
}
