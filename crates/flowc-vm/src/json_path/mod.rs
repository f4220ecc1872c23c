//! Evaluates JSONPath queries (RFC 9535), which nodes use to extract variables from a result.
//!
//! The compiler has already parsed each query into a [`Query`]. Evaluation works on references into the value, so
//! nothing is copied until the final result is built. A *singular* query, such as `$.order.id`, selects at most one
//! value and is simply followed. Any other query goes through an [`Evaluation`], which applies each segment to the list
//! of values that the previous segment selected. Filters are in `filter.rs`, and their regular expressions are in
//! `pattern.rs` and `i_regexp.rs`.
//!
//! Sharing lets a small value have an enormous number of descendants, and nested filters multiply that. Every visit to
//! a value therefore costs steps, and every list of selected values counts towards the memory limit.

mod filter;
mod i_regexp;
mod pattern;
#[cfg(test)]
mod tests;

pub use self::i_regexp::is_i_regexp;
use self::pattern::PatternCache;
use crate::Value;
use crate::bytecode::json_path::{Query, Segment, Selector};
use crate::error::Fallible;
use crate::limits::Meter;

/// Visiting a value takes about as long as this many instructions.
const STEPS_PER_VISIT: usize = 4;

/// Evaluates a query. A singular query gives the selected value, or null. Any other query gives the array of all
/// selected values.
#[inline]
pub(crate) fn evaluate(query: &Query, root: &Value, meter: &mut Meter) -> Fallible<Value> {
    if query.is_singular() {
        return Ok(follow(query, root, meter)?.cloned().unwrap_or_default());
    }
    let selected =
        Evaluation { root, meter, live_results: 0, patterns: PatternCache::default() }.select(query, root)?;
    meter.reserve(selected.len() * size_of::<Value>())?;
    let array: Value = selected.into_iter().cloned().collect();
    meter.check_nesting(&array, 0)?;
    Ok(array)
}

/// Evaluates a singular query, without allocating.
#[inline]
fn follow<'v>(query: &Query, start: &'v Value, meter: &mut Meter) -> Fallible<Option<&'v Value>> {
    let mut current = start;
    for selector in query.segments.iter().filter_map(Segment::only_child) {
        let Some(next) = child(selector, current, meter)? else { return Ok(None) };
        current = next;
    }
    Ok(Some(current))
}

/// Returns the child that a name or index selector selects.
#[inline]
fn child<'v>(selector: &Selector, parent: &'v Value, meter: &mut Meter) -> Fallible<Option<&'v Value>> {
    Ok(match selector {
        Selector::Name(key) => {
            meter.charge_bytes(key.as_bytes().len())?;
            parent.find(key)
        }
        Selector::Index(index) => {
            parent.as_array().and_then(|items| items.get(usize::try_from(from_start(*index, items.len())).ok()?))
        }
        _ => None,
    })
}

fn from_start(index: i64, length: usize) -> i64 {
    if index < 0 { index + length as i64 } else { index }
}

/// Iterates over the elements of an array or the values of an object.
fn children(parent: &Value) -> impl Iterator<Item = &Value> {
    let members = parent.as_object().into_iter().flat_map(|object| object.entries().map(|(_, value)| value));
    parent.as_array().unwrap_or_default().iter().chain(members)
}

/// Iterates over the positions that a slice selects in an array of this length.
fn slice(start: Option<i64>, end: Option<i64>, step: i64, length: usize) -> impl Iterator<Item = usize> {
    let count = length as i64;
    let (first, last) = if step < 0 { (count - 1, -1) } else { (0, count) };
    let bound = |index: i64| from_start(index, length).clamp(first.min(last), first.max(last));
    let (start, end) = (start.map_or(first, bound), end.map_or(last, bound));
    std::iter::successors(Some(start), move |position| position.checked_add(step))
        .take_while(move |&position| step > 0 && position < end || step < 0 && position > end)
        .map(|position| position as usize)
}

/// The state of one evaluation, which the queries inside its filters share.
struct Evaluation<'v, 'm> {
    root: &'v Value,
    meter: &'m mut Meter,
    /// The number of values in all the lists that currently exist, including those of enclosing queries.
    live_results: usize,
    patterns: PatternCache,
}

impl<'v> Evaluation<'v, '_> {
    fn start(&self, query: &Query, current: &'v Value) -> &'v Value {
        if query.relative { current } else { self.root }
    }

    /// Returns all the values that the query selects. The returned list no longer counts towards the memory limit, so
    /// the caller must consume it at once.
    fn select(&mut self, query: &Query, current: &'v Value) -> Fallible<Vec<&'v Value>> {
        let mut selected = Vec::new();
        self.add(self.start(query, current), &mut selected)?;
        for segment in &query.segments {
            self.meter.charge(STEPS_PER_VISIT)?;
            let mut pending = std::mem::take(&mut selected);
            pending.reverse();
            while let Some(parent) = pending.pop() {
                self.live_results -= 1;
                for selector in &segment.selectors {
                    self.apply(selector, parent, &mut selected)?;
                }
                if segment.descendant {
                    self.add_descendants(parent, &mut pending)?;
                }
            }
        }
        self.live_results -= selected.len();
        Ok(selected)
    }

    /// Pushes the children that are containers onto `pending`, in reverse order so that the first is popped next.
    fn add_descendants(&mut self, parent: &'v Value, pending: &mut Vec<&'v Value>) -> Fallible<()> {
        let first = pending.len();
        for child in children(parent) {
            self.meter.charge(1)?;
            if child.is_container() {
                self.add(child, pending)?;
            }
        }
        pending[first..].reverse();
        Ok(())
    }

    fn apply(&mut self, selector: &Selector, parent: &'v Value, selected: &mut Vec<&'v Value>) -> Fallible<()> {
        self.meter.charge(STEPS_PER_VISIT)?;
        match selector {
            Selector::Name(_) | Selector::Index(_) => {
                child(selector, parent, self.meter)?.map_or(Ok(()), |child| self.add(child, selected))
            }
            Selector::Wildcard => children(parent).try_for_each(|child| self.add(child, selected)),
            Selector::Slice { start, end, step } => {
                let items = parent.as_array().unwrap_or_default();
                slice(*start, *end, *step, items.len()).try_for_each(|position| self.add(&items[position], selected))
            }
            Selector::Filter(test) => {
                for child in children(parent) {
                    if self.holds(test, child)? {
                        self.add(child, selected)?;
                    }
                }
                Ok(())
            }
        }
    }

    fn add(&mut self, value: &'v Value, list: &mut Vec<&'v Value>) -> Fallible<()> {
        self.meter.charge(STEPS_PER_VISIT)?;
        self.live_results += 1;
        // A vector's capacity may be twice its length.
        self.meter.check_size(2 * size_of::<&Value>() * self.live_results)?;
        list.push(value);
        Ok(())
    }
}
