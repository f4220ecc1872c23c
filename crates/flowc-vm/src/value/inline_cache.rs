//! A key of the program that remembers where in an object it was last found.
//!
//! The objects that one instruction meets nearly always have their keys in the same order, so one comparison replaces
//! a search or a hash. The position is only ever a guess, which no result depends on.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::map::Map;
use super::{Key, Repr, Value};

/// One wrong guess in this many is corrected, or threads that meet mixed objects would fight over the guess. It is
/// prime, so that a loop's misses take turns.
const MISSES_PER_UPDATE: u8 = 61;

thread_local! {
    static MISSES: Cell<u8> = const { Cell::new(0) };
}

pub(crate) struct CachedKey {
    pub key: Key,
    words: [u64; 2],
    position: AtomicU32,
}

impl CachedKey {
    pub fn new(key: &Key) -> Self {
        CachedKey { key: key.clone(), words: key.words(), position: AtomicU32::new(0) }
    }

    /// The value at this key, if `container` is an object that has it.
    #[inline(always)]
    pub fn find<'a>(&self, container: &'a Value) -> Option<&'a Value> {
        let map = container.as_object()?.map()?;
        match map.entries.get(self.position.load(Relaxed) as usize) {
            Some(entry) if entry.key.has_words(self.words) => Some(&entry.value),
            _ => self.search(map),
        }
    }

    #[cold]
    #[inline(never)]
    fn search<'a>(&self, map: &'a Map) -> Option<&'a Value> {
        if let Key::Heap(_) = self.key
            && let Some(entry) =
                map.entries.get(self.position.load(Relaxed) as usize).filter(|entry| entry.key == self.key)
        {
            return Some(&entry.value);
        }
        match map.position(self.key.probe()) {
            Some(at) => Some(&map.entries[self.record_miss(at)].value),
            None => map.base()?.find(self.key.probe()),
        }
    }

    /// The place of this key, if it is where it was last and `value` can go there with nothing else to change.
    #[inline(always)]
    pub fn cached_place<'a>(&self, container: &'a mut Value, value: &Value) -> Option<&'a mut Value> {
        let Repr::Object(object) = &mut container.0 else { return None };
        let map = object.unshared_map().filter(|map| map.nesting.get() > value.nesting())?;
        let entry = map.entries.get_mut(self.position.load(Relaxed) as usize)?;
        entry.key.has_words(self.words).then_some(&mut entry.value)
    }

    /// Sets this key of an object, adding the bytes that this allocates to `allocated`.
    #[inline(always)]
    pub fn put(&self, container: &mut Value, value: Value, allocated: &mut usize) {
        let object = container.object_mut();
        let Some(map) = object.unshared_map() else { return object.put_slow(&self.key, value, allocated) };
        map.nesting.include(value.nesting());
        match map.position(self.key.probe()) {
            Some(at) => map.entries[self.record_miss(at)].value.assign(value),
            None => map.add(&self.key, value, allocated),
        }
    }

    #[inline]
    fn record_miss(&self, position: usize) -> usize {
        MISSES.set((MISSES.get() + 1) % MISSES_PER_UPDATE);
        if MISSES.get() == 0 {
            self.position.store(position as u32, Relaxed);
        }
        position
    }
}
