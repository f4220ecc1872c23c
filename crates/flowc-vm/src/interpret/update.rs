//! The instructions that change a variable in place, by appending to it or by setting one of its elements.
//!
//! Evaluated naively, `x = x + item` copies `x`, so building a list or a text in a loop would take quadratic time. The
//! compiler recognises such assignments and emits `Accumulate` instead, or `Tail` and `Extend` for a longer sum. These
//! compute only the part to append, and then append it to the variable's own storage. Copy-on-write keeps the result
//! the same: if another value shares that storage, it is copied first.

use smallvec::SmallVec;

use super::Interpreter;
use crate::bytecode::{Operator, Sink, Source};
use crate::error::{Fallible, fault};
use crate::limits::Meter;
use crate::python::text_key;
use crate::python::{self, type_name};
use crate::value::{Repr, Value};

/// Returns the value for [`Interpreter::extend`] to store: only `right` if it can be appended to `left`, and otherwise
/// `left + right`.
pub(super) fn tail(left: &Value, right: &Value, meter: &mut Meter) -> Fallible<Value> {
    if can_append(left, right) { Ok(right.clone()) } else { python::arithmetic(Operator::Add, left, right, meter) }
}

/// Returns whether both values are text or both are arrays.
fn can_append(left: &Value, right: &Value) -> bool {
    left.is_text() && right.is_text() || left.as_array().is_some() && right.as_array().is_some()
}

/// Appends `tail` to `place` if both are text or both are arrays, and otherwise overwrites `place`.
fn append(place: &mut Value, tail: Value, meter: &mut Meter) -> Fallible<()> {
    // A shared value is copied before it is changed, so the whole result may have to be allocated.
    let size = |value: &Value| value.text_bytes().map_or(value.as_array().map_or(0, size_of_val), <[u8]>::len);
    meter.check_size(size(place) + size(&tail))?;
    let mut allocated = 0;
    match (&mut place.0, &tail.0) {
        (Repr::Array(array), Repr::Array(tail)) => array.extend(tail, &mut allocated),
        _ => match tail.as_str().filter(|_| place.is_text()) {
            Some(tail) => allocated = place.append_text(tail),
            None => *place = tail,
        },
    }
    meter.record_allocation(allocated);
    Ok(())
}

impl Interpreter<'_> {
    /// Executes `Op::Accumulate` in the general case.
    pub(super) fn accumulate(&mut self, left: Source, right: Source, into: Sink) -> Fallible<()> {
        let tail = tail(self.data.read(left)?, self.data.read(right)?, self.meter)?;
        self.data.release(left);
        self.data.release(right);
        self.extend(into, tail)
    }

    /// Appends `tail` to the value of a sink if it can, and otherwise stores it there.
    pub(super) fn extend(&mut self, into: Sink, tail: Value) -> Fallible<()> {
        if !self.data.peek(into).is_some_and(|held| can_append(held, &tail)) {
            return self.data.write(into, tail, self.meter);
        }
        self.meter.check_nesting(&tail, self.data.levels(into))?;
        append(self.data.place(into, tail.nesting(), self.meter)?, tail, self.meter)
    }

    /// Executes `Op::SetElement`, with `count` subscripts on the stack.
    pub(super) fn set_element(&mut self, subject: Source, into: Sink, count: usize, extends: bool) -> Fallible<()> {
        let subscripts: SmallVec<[Value; 4]> = self.data.pop_many(count).collect();
        let value = self.data.pop();

        // The subscripts are checked first, so that an error leaves the variable unchanged and still shared.
        let mut container = self.data.read(subject)?.clone();
        for (at, subscript) in subscripts.iter().enumerate() {
            if !container.is_container() {
                return Err(fault!(Type, "'{}' object has no elements to set", type_name(&container)));
            }
            let may_be_new = at + 1 == count && container.as_object().is_some();
            if !may_be_new {
                container = python::subscript(&container, subscript, self.meter)?;
            }
        }
        drop(container);
        self.meter.check_nesting(&value, self.data.levels(into) + count)?;
        let nesting = |at: usize| value.nesting().saturating_add((count - at) as u8);

        let mut place = self.data.place(into, nesting(0), self.meter)?;
        let mut allocated = 0;
        for (at, subscript) in subscripts.iter().enumerate() {
            let position = place.as_array().map(|items| python::position(place, items.len(), subscript)).transpose()?;
            place = match (&mut place.0, position) {
                (Repr::Array(array), Some(position)) => {
                    let list = array.make_mut(&mut allocated);
                    list.nesting.include(nesting(at + 1));
                    &mut list.items[position]
                }
                (Repr::Object(object), _) => {
                    let key = text_key(subscript)?;
                    self.meter.charge_bytes(key.as_bytes().len())?;
                    object.place(&key, nesting(at + 1), &mut allocated)
                }
                _ => return Err(fault!(Type, "the value has no elements to set")),
            };
        }
        self.meter.record_allocation(allocated);
        if extends {
            return append(place, value, self.meter);
        }
        place.assign(value);
        Ok(())
    }
}
