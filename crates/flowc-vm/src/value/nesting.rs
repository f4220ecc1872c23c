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
    pub fn of_children<'a>(children: impl IntoIterator<Item = &'a Value>) -> Self {
        Nesting::new(children.into_iter().map(Value::nesting).max().unwrap_or(0).saturating_add(1))
    }

    #[inline]
    pub fn get(&self) -> u8 {
        self.0.load(Relaxed)
    }

    /// Makes max_depth for a child that nests this deep.
    #[inline]
    pub fn include(&mut self, child: u8) {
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
        let (max_depth, mut visited) = (usize::from(MAX_NESTING).checked_sub(levels), 0);
        if max_depth.is_some_and(|max_depth| self.traverse(max_depth as u8, &mut visited)) {
            Ok(visited)
        } else {
            Err(too_deep())
        }
    }

    /// Whether it nests at most `max_depth` deep.
    #[inline]
    pub(crate) fn nests_within(&self, max_depth: u8) -> bool {
        self.nesting() <= max_depth || self.traverse(max_depth, &mut 0)
    }

    fn traverse(&self, max_depth: u8, visited: &mut usize) -> bool {
        *visited += 1;
        if self.nesting() <= max_depth {
            return true;
        }
        match &self.0 {
            Repr::Array(array) => tighten(array.nesting(), array.items().iter(), max_depth, visited),
            // What a layer hides counts too, since dropping the object still descends into it.
            Repr::Object(object) => object
                .nesting()
                .is_some_and(|nesting| tighten(nesting, object.values_in_all_layers(), max_depth, visited)),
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

fn tighten<'a>(
    nesting: &Nesting,
    children: impl Iterator<Item = &'a Value>,
    max_depth: u8,
    visited: &mut usize,
) -> bool {
    let Some(max_depth) = max_depth.checked_sub(1) else { return false };
    let mut deepest = 0;
    for child in children {
        if !child.traverse(max_depth, visited) {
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
