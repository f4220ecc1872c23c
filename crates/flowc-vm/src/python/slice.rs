//! `x[start:stop:step]`.

use super::arguments::Arguments;
use super::{reserve_list, type_name};
use crate::error::{Fallible, fault};
use crate::limits::Meter;
use crate::value::{Letters, Value, View};

pub(super) fn slice(arguments: &Arguments<'_>, meter: &mut Meter) -> Fallible<Value> {
    let subject = arguments.value(0);
    match subject.view() {
        View::Array(items) => {
            let Selection { from, to, step, backward } = Selection::of(arguments, items.len())?;
            reserve_list((to - from).div_ceil(step), meter)?;
            let items = items[from..to].iter();
            Ok(if backward {
                items.rev().step_by(step).cloned().collect()
            } else {
                items.step_by(step).cloned().collect()
            })
        }
        View::Text(_) => {
            let letters = letters(subject, meter)?;
            let Selection { from, to, step, backward } = Selection::of(arguments, letters.count)?;
            let part = letters.slice(from, to);
            meter.reserve(part.len())?;
            if step == 1 && !backward {
                return Ok(part.into());
            }
            meter.charge(part.len() / 4)?;
            let letters = part.chars();
            let picked: String =
                if backward { letters.rev().step_by(step).collect() } else { letters.step_by(step).collect() };
            Ok(picked.into())
        }
        _ => Err(fault!(Type, "'{}' object cannot be sliced", type_name(subject))),
    }
}

/// The letters of a text, once finding one of them is paid for.
pub(super) fn letters<'a>(text: &'a Value, meter: &mut Meter) -> Fallible<Letters<'a>> {
    let letters = text.letters().unwrap_or_default();
    meter.charge_bytes(if letters.count == letters.text.len() { letters.cost() } else { 4 * letters.cost() })?;
    Ok(letters)
}

/// A position that may count from the end, held at zero. It may lie past the end.
pub(super) fn from_start(position: i64, length: usize) -> usize {
    let size = usize::try_from(position.unsigned_abs()).unwrap_or(usize::MAX);
    if position < 0 { length.saturating_sub(size) } else { size }
}

/// Every `step`th of `from..to`, counted from either end.
struct Selection {
    from: usize,
    to: usize,
    step: usize,
    backward: bool,
}

impl Selection {
    fn of(arguments: &Arguments<'_>, length: usize) -> Fallible<Selection> {
        let step = arguments.optional_integer(3)?.unwrap_or(1);
        if step == 0 {
            return Err(fault!(Value, "the step of a slice must not be zero"));
        }
        let (start, stop, backward) = (arguments.optional_integer(1)?, arguments.optional_integer(2)?, step < 0);
        let (low, high) = if backward { (stop, start) } else { (start, stop) };
        // Going backward, the start is inside the range and the stop is not, so both edges lie one further on.
        let edge = |position: i64| match position {
            -1 if backward => length,
            _ => from_start(position.saturating_add(i64::from(backward)), length).min(length),
        };
        let from = low.map_or(0, edge);
        let step = usize::try_from(step.unsigned_abs()).unwrap_or(usize::MAX);
        Ok(Selection { from, to: high.map_or(length, edge).max(from), step, backward })
    }
}
