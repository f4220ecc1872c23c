//! What a script reads and writes, as a JavaScript parser has found it.
//!
//! The checker treats a `script` node like any other node if it has a [`Summary`] of the node's module. Without one, it
//! must assume that the script sets every key. A summary covers the module and all the files that it imports.
//! Its spans are ranges of bytes, as if those files followed the module's own text.

use std::ops::Range;

/// The uses of a flow's data in a module and in the files that it imports.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    /// The name of each imported file, and the offset at which its spans start, in ascending order.
    pub imports: Vec<(String, usize)>,
    /// The reads, in the order of the text.
    pub reads: Vec<Read>,
    /// The assignments to whole keys of the dictionary and the session, in the order of the text.
    pub writes: Vec<Write>,
    /// The stores in which the module may read keys that `reads` does not list, as `dictionary[name]` does.
    pub reads_any_key: Vec<Store>,
    /// The stores in which the module may set or delete keys that `writes` does not list.
    pub writes_any_key: Vec<Store>,
    /// What the module does with the values that it reads.
    pub operations: Vec<Operation>,
    /// Whether the module may change the values that [escape](Action::Escape) in any way.
    pub changes_values: bool,
    /// The names of the properties that the module may set in such a value, in ascending order.
    pub added_properties: Vec<String>,
    /// Whether the module has a `throw`.
    pub can_throw: bool,
    /// Whether the module may test keys of the dictionary under computed names.
    pub tests_any_key: bool,
    /// Groups of keys that the module puts into one object in different places, as in two `return` statements.
    pub alternative_keys: Vec<Vec<Key>>,
    /// The names that the module uses, and that neither it nor the sandbox defines.
    pub undefined_names: Vec<UndefinedName>,
    /// The members that the module uses of values that it has made itself, and does not define.
    pub members: Vec<MemberUse>,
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

/// Something that a module does with the value of a key, or with a part of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Operation {
    /// The store that holds the key.
    pub store: Store,
    /// The key.
    pub key: Key,
    /// The way from the key's value to the part.
    pub path: Vec<Step>,
    /// What is done.
    pub action: Action,
}

/// What an [`Operation`] does with its value.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Reads a part of the value at this span, and so fails for null. The module never tests the value.
    Dereference(Range<usize>),
    /// Calculates with the value at this span. The module never tests the value.
    Calculate(Range<usize>),
    /// Calls a method. The module never tests the value's type.
    Call(Key),
    /// Compares the value with a literal. The module never tests the value's type.
    Compare {
        /// The literal.
        literal: Literal,
        /// The span of the literal, with its quotes.
        span: Range<usize>,
        /// Whether the comparison is `===`, `!==` or a `case`.
        is_strict: bool,
    },
    /// Tests whether the value is there, other than to give it a default.
    Test,
    /// Assigns or deletes a property.
    Assign {
        /// The property.
        name: Key,
        /// What is assigned.
        value: Shape,
        /// Whether the property must exist already, as for `+=`.
        is_update: bool,
    },
    /// Adds an element, or assigns a member whose name is computed.
    Insert(Shape),
    /// Removes or reorders the elements of an array.
    Rearrange,
    /// Passes the value to where the parser cannot follow it.
    Escape,
}

/// A literal with which a value is compared.
#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    /// `true` or `false`.
    Boolean(bool),
    /// A whole number.
    Integer(i32),
    /// A string.
    Text(String),
}

/// A use of a property or a method.
#[derive(Clone, Debug, PartialEq)]
pub struct MemberUse {
    /// The name of the member.
    pub name: Key,
    /// Whether the member is called.
    pub is_call: bool,
    /// The value whose member it is.
    pub owner: Owner,
}

/// A value that a module has made.
#[derive(Clone, Debug, PartialEq)]
pub enum Owner {
    /// An array.
    Array,
    /// A string.
    Text,
    /// An object, with some of the members that it has.
    Object(Vec<String>),
}

/// The value of a key, or a part of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    /// The store that holds the key.
    pub store: Store,
    /// The key.
    pub key: String,
    /// The properties on the way to the part. `None` stands for any element.
    pub path: Vec<Option<String>>,
}

/// The first use of a name that nothing defines.
#[derive(Clone, Debug, PartialEq)]
pub struct UndefinedName {
    /// The name.
    pub name: Key,
    /// Some of the names that are defined there, innermost first.
    pub visible: Vec<String>,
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
    /// One of these strings.
    OneOf(Vec<String>),
    /// A value that the module has read.
    Copy(Source),
    /// An array, with the shape of its elements.
    Array(Box<Shape>),
    /// An object.
    Object {
        /// The properties that the object may have.
        properties: Vec<(Key, Shape)>,
        /// Whether it can have no others.
        is_complete: bool,
        /// The object from which all its other properties are copied, as by `{ ...order, total }`.
        spread: Option<Source>,
    },
}
