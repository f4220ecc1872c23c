//! What a script reads and writes, as a JavaScript parser has found it.
//!
//! The checker treats a `script` node like any other node if it has a [`Summary`] of the node's module. Without one, it
//! must assume that the script sets every key. Spans are ranges of bytes in the module's text.

use std::ops::Range;

/// The uses of a flow's data in one module, apart from those in the modules that it imports.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    /// The reads, in the order of the text.
    pub reads: Vec<Read>,
    /// The assignments to whole keys of the dictionary and the session, in the order of the text.
    pub writes: Vec<Write>,
    /// The stores in which the module may read keys that `reads` does not list, as `dictionary[name]` does.
    pub reads_any_key: Vec<Store>,
    /// The stores in which the module may set or delete keys that `writes` does not list.
    pub writes_any_key: Vec<Store>,
    /// Whether the module may change an array or an object that it has read from the dictionary.
    pub changes_values: bool,
    /// The names of the properties that the module may add to such an object.
    pub added_properties: Vec<String>,
    /// What `exec` returns.
    pub returns: Shape,
}

/// Where a script finds a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Store {
    /// The global `dictionary`.
    Dictionary,
    /// The module `system/session`.
    Session,
    /// The first parameter of `exec`, which holds the node's `pairs`.
    Props,
}

/// The name of a key or a property.
#[derive(Clone, Debug, PartialEq)]
pub struct Key {
    /// The name, without quotes.
    pub name: String,
    /// The span of the name, without quotes.
    pub span: Range<usize>,
}

/// A read of a key, or of a part of its value.
#[derive(Clone, Debug, PartialEq)]
pub struct Read {
    /// The store that holds the key.
    pub store: Store,
    /// The key.
    pub key: Key,
    /// The way from the key's value to the part that is read. It is empty for a read of the key itself.
    pub path: Vec<Step>,
    /// Whether the module provides for the case that the key is missing: it tests the key, gives it a default, or sets
    /// it first.
    pub is_guarded: bool,
    /// Whether a call of `exec` can end without making this read.
    pub is_conditional: bool,
}

/// One step into a value.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// A property of an object.
    Property(Key),
    /// Any element of an array.
    Element,
}

/// An assignment to a key.
#[derive(Clone, Debug, PartialEq)]
pub struct Write {
    /// The store that holds the key. It is never [`Store::Props`].
    pub store: Store,
    /// The key.
    pub key: Key,
    /// What is assigned.
    pub value: Shape,
}

/// What the text of a script shows about a value.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Shape {
    /// The value may be anything.
    #[default]
    Unknown,
    /// A boolean.
    Boolean,
    /// A number.
    Number,
    /// A string.
    Text,
    /// An array, with the shape of its elements.
    Array(Box<Shape>),
    /// An object.
    Object {
        /// The properties that the object may have.
        properties: Vec<(String, Shape)>,
        /// Whether it can have no others.
        is_complete: bool,
    },
}
