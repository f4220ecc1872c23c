//! Arrays: reference-counted vectors with copy-on-write.
//!
//! Clones of an array share one [`List`]. A write copies the whole list if it is shared, and otherwise happens in
//! place, so appending to an array in a loop takes amortised constant time. Unlike objects, arrays have no layers.
//!
//! The methods that write add the bytes that they allocate to an `allocated` counter, for the meter.

use triomphe::Arc;

use super::Value;
use super::nesting::Nesting;

#[derive(Clone)]
pub(crate) struct Array(Arc<List>);

/// The storage of an array. Code that writes to `items` must also update `nesting`.
#[derive(Clone)]
pub(crate) struct List {
    pub items: Vec<Value>,
    pub nesting: Nesting,
}

impl Array {
    pub fn new(items: Vec<Value>) -> Self {
        let nesting = Nesting::of_children(&items);
        Array(Arc::new(List { items, nesting }))
    }

    #[inline]
    pub fn items(&self) -> &[Value] {
        &self.0.items
    }

    #[inline]
    pub(super) fn nesting(&self) -> &Nesting {
        &self.0.nesting
    }

    pub fn shared_address(&self) -> Option<usize> {
        (!self.0.is_unique()).then(|| self.0.as_ptr().addr())
    }

    /// Returns the bytes that the array has allocated, not counting what its elements point to.
    pub fn own_size(&self) -> usize {
        size_of::<List>() + 8 + self.0.items.capacity() * size_of::<Value>()
    }

    /// Returns the storage for writing, and copies it first if it is shared.
    #[inline]
    pub fn make_mut(&mut self, allocated: &mut usize) -> &mut List {
        if !self.0.is_unique() {
            *allocated += size_of::<List>() + size_of_val(self.items());
        }
        Arc::make_mut(&mut self.0)
    }

    #[inline]
    pub fn push(&mut self, value: Value, allocated: &mut usize) {
        let list = self.make_mut(allocated);
        list.nesting.include(value.nesting());
        list.items.push(value);
        *allocated += size_of::<Value>();
    }

    pub fn extend(&mut self, tail: &Array, allocated: &mut usize) {
        let list = self.make_mut(allocated);
        list.nesting.include(tail.nesting().get().saturating_sub(1));
        list.items.extend_from_slice(tail.items());
        *allocated += size_of_val(tail.items());
    }
}
