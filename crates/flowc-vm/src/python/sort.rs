//! The builtins that order values: `min`, `max` and `sorted`.
//!
//! The VM has no function values. The compiler turns a `key=` argument into code that computes the key of each item, so
//! these builtins receive a list of keys in its place.

use std::cmp::Ordering;

use super::builtin::Arguments;
use super::compare::order;
use super::reserve_list;
use super::subscript::elements;
use crate::error::{Fallible, fault};
use crate::limits::Meter;
use crate::value::Value;

pub(super) fn min(arguments: &Arguments<'_>, meter: &mut Meter) -> Fallible<Value> {
    extreme(arguments, Ordering::Less, meter)
}

pub(super) fn max(arguments: &Arguments<'_>, meter: &mut Meter) -> Fallible<Value> {
    extreme(arguments, Ordering::Greater, meter)
}

/// Implements `min` and `max`. `better` is the ordering that makes one key replace another.
fn extreme(arguments: &Arguments<'_>, better: Ordering, meter: &mut Meter) -> Fallible<Value> {
    // Arguments from position 3 on are `*more`, as in `min(a, b, c)`.
    if arguments.given(3).is_some() {
        let items = [arguments.value(0)].into_iter().chain(arguments.rest(3));
        return Ok(best(items.map(|item| (item, item)), better, meter)?.cloned().unwrap_or_default());
    }
    let items = elements(arguments.value(0), meter)?;
    let keys = arguments.value(1).as_array().unwrap_or(&items);
    best(keys.iter().zip(items.iter()), better, meter)?
        .or(arguments.given(2))
        .cloned()
        .ok_or_else(|| fault!(Value, "{}() was given no items and no default", arguments.builtin.name()))
}

/// Returns the item with the best key, and the first such item if there is a tie.
#[inline]
fn best<'a>(
    mut keyed: impl Iterator<Item = (&'a Value, &'a Value)>,
    better: Ordering,
    meter: &mut Meter,
) -> Fallible<Option<&'a Value>> {
    let Some(mut best) = keyed.next() else { return Ok(None) };
    for next in keyed {
        meter.charge(1)?;
        if order(next.0, best.0, meter)? == better {
            best = next;
        }
    }
    Ok(Some(best.1))
}

/// A sort key and its item.
type Keyed<'a> = (&'a Value, &'a Value);

pub(super) fn sorted(arguments: &Arguments<'_>, meter: &mut Meter) -> Fallible<Value> {
    let items = elements(arguments.value(0), meter)?;
    let keys = arguments.value(1).as_array().unwrap_or(&items);
    let later = if arguments.integer_or(2, 0)? == 0 { Ordering::Greater } else { Ordering::Less };
    meter.charge(items.len().saturating_mul(items.len().max(1).ilog2() as usize))?;
    // This covers the result, and the pairs of keys and items while they are merged.
    reserve_list(items.len().saturating_mul(3), meter)?;
    let mut keyed: Vec<Keyed<'_>> = keys.iter().zip(items.iter()).collect();
    merge_sort(&mut keyed, &mut Vec::new(), &mut |left, right| Ok(order(left, right, meter)? == later))?;
    Ok(keyed.into_iter().map(|(_, item)| item.clone()).collect())
}

/// A stable sort whose comparison can fail. The standard library's sort cannot stop early, and may panic if a failed
/// comparison makes the order inconsistent.
fn merge_sort<'a>(
    keyed: &mut [Keyed<'a>],
    buffer: &mut Vec<Keyed<'a>>,
    is_later: &mut impl FnMut(&Value, &Value) -> Fallible<bool>,
) -> Fallible<()> {
    let middle = keyed.len() / 2;
    if middle == 0 {
        return Ok(());
    }
    merge_sort(&mut keyed[..middle], buffer, is_later)?;
    merge_sort(&mut keyed[middle..], buffer, is_later)?;
    buffer.clear();
    buffer.extend_from_slice(&keyed[..middle]);
    let (mut into, mut right) = (0, middle);
    for &left in buffer.iter() {
        while right < keyed.len() && is_later(left.0, keyed[right].0)? {
            keyed[into] = keyed[right];
            (into, right) = (into + 1, right + 1);
        }
        keyed[into] = left;
        into += 1;
    }
    Ok(())
}
