//! Brings the objects that a loop is about to meet into the processor's cache.
//!
//! A loop over data that is larger than the cache otherwise waits for memory once or twice an element. Loads that are
//! made together wait together, and safe Rust has no prefetch instruction.

use super::{Repr, Value};

/// The elements of a shorter array are likely to be in the cache.
const MIN_ARRAY_LENGTH: usize = 2048;

/// How many elements are read together.
const BATCH_SIZE: usize = 32;

/// How many values of one object are read. Each is half a cache line.
const VALUES_PER_OBJECT: usize = 6;

/// To be called before the element at `position` is taken.
#[inline(always)]
pub(crate) fn prefetch_elements(items: &[Value], position: usize) {
    if items.len() >= MIN_ARRAY_LENGTH
        && position.is_multiple_of(BATCH_SIZE)
        && let Some(batch) = items.get(position..).and_then(<[Value]>::first_chunk)
    {
        touch(batch);
    }
}

#[inline(never)]
fn touch(batch: &[Value; BATCH_SIZE]) {
    fn values(container: &Value) -> impl Iterator<Item = &Value> {
        let entries = if let Repr::Object(object) = &container.0 { object.own_entries() } else { &[] };
        entries.iter().take(VALUES_PER_OBJECT).map(|entry| &entry.value)
    }
    if let Repr::Object(_) = batch[0].0 {
        let inner = batch.iter().flat_map(values).filter_map(|value| values(value).next());
        std::hint::black_box(inner.filter(|value| value.is_null()).count());
    }
}
