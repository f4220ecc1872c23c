//! Brings the objects that a loop is about to meet into the processor's cache.
//!
//! A loop over data that is larger than the cache otherwise waits for memory once or twice an element. Loads that are
//! made together wait together, and safe Rust has no prefetch instruction.

use super::{Repr, Value};

/// The elements of a shorter array are likely to be in the cache.
const LONG: usize = 2048;

/// How many elements are read together.
const BATCH: usize = 32;

/// How many values of one object are read. Each is half a cache line.
const VALUES: usize = 6;

/// To be called before the element at `position` is taken.
#[inline(always)]
pub(crate) fn look_ahead(items: &[Value], position: usize) {
    if items.len() >= LONG
        && position.is_multiple_of(BATCH)
        && let Some(batch) = items.get(position..).and_then(<[Value]>::first_chunk)
    {
        touch(batch);
    }
}

#[inline(never)]
fn touch(batch: &[Value; BATCH]) {
    fn values(holder: &Value) -> impl Iterator<Item = &Value> {
        let entries = if let Repr::Object(object) = &holder.0 { object.own_entries() } else { &[] };
        entries.iter().take(VALUES).map(|entry| &entry.value)
    }
    if let Repr::Object(_) = batch[0].0 {
        let inner = batch.iter().flat_map(values).filter_map(|value| values(value).next());
        std::hint::black_box(inner.filter(|value| value.is_null()).count());
    }
}
