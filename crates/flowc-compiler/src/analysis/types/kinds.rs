//! The kinds of value, which are the coarsest part of a type.

use std::fmt;
use std::ops::BitOr;

use flowc_vm::{Value, View};

/// A set of the six kinds of JSON value, as bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Kinds(u8);

impl Kinds {
    pub const NONE: Kinds = Kinds(0);
    pub const NULL: Kinds = Kinds(1);
    pub const BOOLEAN: Kinds = Kinds(2);
    pub const NUMBER: Kinds = Kinds(4);
    pub const TEXT: Kinds = Kinds(8);
    pub const ARRAY: Kinds = Kinds(16);
    pub const OBJECT: Kinds = Kinds(32);
    /// Python's arithmetic accepts booleans as well as numbers.
    pub const NUMERIC: Kinds = Kinds(2 | 4);
    /// The kinds that the values of an enum restrict.
    pub const ENUMERATED: Kinds = Kinds(4 | 8);
    /// Null, a boolean, a number or text.
    pub const SCALAR: Kinds = Kinds(1 | 2 | 4 | 8);
    /// Text or an array.
    pub const SEQUENCE: Kinds = Kinds(8 | 16);
    /// An array or an object.
    pub const CONTAINER: Kinds = Kinds(16 | 32);
    /// Text, an array or an object.
    pub const ITERABLE: Kinds = Kinds(8 | 16 | 32);
    pub const ANY: Kinds = Kinds(63);

    pub fn of(value: &Value) -> Kinds {
        match value.view() {
            View::Null => Kinds::NULL,
            View::Bool(_) => Kinds::BOOLEAN,
            View::Integer(_) | View::Float(_) => Kinds::NUMBER,
            View::Text(_) => Kinds::TEXT,
            View::Array(_) => Kinds::ARRAY,
            View::Object(_) => Kinds::OBJECT,
        }
    }

    pub fn intersects(self, other: Kinds) -> bool {
        self.0 & other.0 != 0
    }

    pub fn without(self, other: Kinds) -> Kinds {
        Kinds(self.0 & !other.0)
    }

    pub fn common(self, other: Kinds) -> Kinds {
        Kinds(self.0 & other.0)
    }

    /// Returns these kinds if `holds` is true, and no kinds otherwise.
    pub fn when(self, holds: bool) -> Kinds {
        if holds { self } else { Kinds::NONE }
    }
}

impl BitOr for Kinds {
    type Output = Kinds;

    fn bitor(self, other: Kinds) -> Kinds {
        Kinds(self.0 | other.0)
    }
}

impl fmt::Display for Kinds {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = [
            (Kinds::TEXT, "text"),
            (Kinds::NUMBER, "a number"),
            (Kinds::BOOLEAN, "a boolean"),
            (Kinds::ARRAY, "an array"),
            (Kinds::OBJECT, "an object"),
            (Kinds::NULL, "null"),
        ];
        let names: Vec<_> = names.iter().filter(|(kind, _)| self.intersects(*kind)).map(|(_, name)| *name).collect();
        match *self {
            Kinds::NONE => formatter.write_str("no value"),
            Kinds::ANY => formatter.write_str("any value"),
            _ => formatter.write_str(&names.join(" or ").replacen(" or ", ", ", names.len().saturating_sub(2))),
        }
    }
}
