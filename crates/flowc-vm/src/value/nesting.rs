//! The limit on how deep a value nests.
//!
//! A container's recorded nesting only ever rises on a write, so it is a bound, not the truth. Only when the bound
//! exceeds the limit is the truth worked out, and then written back so that the walk is not repeated.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use super::{Repr, Value};
use crate::error::{Fallible, Fault, fault};
use crate::limits::Meter;

pub(crate) const MAX_NESTING: u8 = 128;

/// Requests, answers, errors and outcomes wrap the values of a run in a few levels more.
pub(crate) const WRAPPER_NESTING: u8 = 8;

/// Atomic only so that a shared container's bound can be tightened.
pub(crate) struct Nesting(AtomicU8);

impl Nesting {
    #[inline]
    pub fn new(levels: u8) -> Self {
        Nesting(AtomicU8::new(levels))
    }

    #[inline]
    pub fn around<'a>(children: impl IntoIterator<Item = &'a Value>) -> Self {
        Nesting::new(children.into_iter().map(Value::nesting).max().unwrap_or(0).saturating_add(1))
    }

    #[inline]
    pub fn get(&self) -> u8 {
        self.0.load(Relaxed)
    }

    /// Makes room for a child that nests this deep.
    #[inline]
    pub fn hold(&mut self, child: u8) {
        let levels = self.0.get_mut();
        *levels = (*levels).max(child.saturating_add(1));
    }
}

impl Clone for Nesting {
    fn clone(&self) -> Self {
        Nesting::new(self.get())
    }
}

impl Value {
    /// At least the number of containers around its deepest part.
    #[inline(always)]
    pub(crate) fn nesting(&self) -> u8 {
        match &self.0 {
            Repr::Array(array) => array.nesting().get(),
            Repr::Object(object) => object.nesting().map_or(1, Nesting::get),
            _ => 0,
        }
    }

    #[inline(always)]
    pub(crate) fn is_known_to_fit(&self, levels: usize) -> bool {
        usize::from(self.nesting()) + levels <= usize::from(MAX_NESTING)
    }

    /// Gives the number of values that it had to look at.
    #[cold]
    fn measure(&self, levels: usize) -> Fallible<usize> {
        let (room, mut seen) = (usize::from(MAX_NESTING).checked_sub(levels), 0);
        if room.is_some_and(|room| self.walk(room as u8, &mut seen)) { Ok(seen) } else { Err(too_deep()) }
    }

    /// Whether it nests at most `room` deep.
    #[inline]
    pub(crate) fn nests_within(&self, room: u8) -> bool {
        self.nesting() <= room || self.walk(room, &mut 0)
    }

    fn walk(&self, room: u8, seen: &mut usize) -> bool {
        *seen += 1;
        if self.nesting() <= room {
            return true;
        }
        match &self.0 {
            Repr::Array(array) => tighten(array.nesting(), array.items().iter(), room, seen),
            // What a layer hides counts too, since dropping the object still descends into it.
            Repr::Object(object) => object.nesting().is_some_and(|nesting| tighten(nesting, object.held(), room, seen)),
            _ => true,
        }
    }
}

impl Meter {
    /// Checks that a value may be put inside `levels` more containers. A walk is charged, since a flow can provoke many.
    #[inline(always)]
    pub(crate) fn check_nesting(&mut self, value: &Value, levels: usize) -> Fallible<()> {
        match value.is_known_to_fit(levels) {
            true => Ok(()),
            // Only the first walk is charged, so it must be made in the order of one thread.
            false if self.is_speculative => Err(too_deep()),
            false => self.charge(value.measure(levels)? / 2),
        }
    }
}

fn tighten<'a>(nesting: &Nesting, children: impl Iterator<Item = &'a Value>, room: u8, seen: &mut usize) -> bool {
    let Some(room) = room.checked_sub(1) else { return false };
    let mut deepest = 0;
    for child in children {
        if !child.walk(room, seen) {
            return false;
        }
        deepest = deepest.max(child.nesting());
    }
    nesting.0.store(deepest + 1, Relaxed);
    true
}

#[cold]
fn too_deep() -> Fault {
    fault!(Limit, "a value exceeded the nesting limit of {MAX_NESTING} levels")
}
