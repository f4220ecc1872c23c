//! The syntax tree of a JSONPath query (RFC 9535).
//!
//! The compiler parses each query into this form, and the VM's `json_path` module evaluates it. The types can represent
//! only well-typed queries and refer to no table, so the verifier has nothing to check in them.

use super::Key;
use crate::Value;
pub use crate::json_path::is_i_regexp;
use crate::wire::{wire_enum, wire_struct};

/// A query, such as `$.items[*].price`.
#[derive(Clone, Debug, Default)]
pub struct Query {
    /// Whether the query starts at a filter's current value `@`, instead of at the root `$`.
    pub relative: bool,
    /// The segments, each of which applies to the results of the one before.
    pub segments: Box<[Segment]>,
}
wire_struct!(Query { relative, segments });

impl Query {
    /// Returns the query `$.name`.
    pub fn member(name: &str) -> Query {
        let selectors = [Selector::Name(Key::new(name))].into();
        Query { relative: false, segments: [Segment { descendant: false, selectors }].into() }
    }

    /// Returns whether the query's form guarantees that it selects at most one value.
    #[inline]
    pub fn is_singular(&self) -> bool {
        self.segments.iter().all(|segment| matches!(segment.only_child(), Some(Selector::Name(_) | Selector::Index(_))))
    }
}

/// One step of a query, such as `.name`, `[0, 2]` or `..price`.
#[derive(Clone, Debug)]
pub struct Segment {
    /// Whether the selectors also apply to every descendant, as with `..`.
    pub descendant: bool,
    /// The selectors, whose results are concatenated.
    pub selectors: Box<[Selector]>,
}
wire_struct!(Segment { descendant, selectors });

impl Segment {
    /// Returns the segment's selector, if it has exactly one and is not a descendant segment.
    #[inline]
    pub fn only_child(&self) -> Option<&Selector> {
        if let (false, [selector]) = (self.descendant, &*self.selectors) { Some(selector) } else { None }
    }
}

/// Selects children of an array or object.
#[derive(Clone, Debug)]
pub enum Selector {
    /// The member with this name.
    Name(Key),
    /// The element at this index. A negative index counts from the end.
    Index(i64),
    /// Every child.
    Wildcard,
    /// The elements `[start:end:step]`.
    Slice {
        /// The first index. The default is the end from which `step` moves away.
        start: Option<i64>,
        /// The index at which to stop, which is not included.
        end: Option<i64>,
        /// The distance between elements. A negative step goes backwards, and zero selects nothing.
        step: i64,
    },
    /// The children for which the test holds.
    Filter(Box<Test>),
}
wire_enum!(Selector { 0 Name(key), 1 Index(index), 2 Wildcard, 3 Slice { start, end, step }, 4 Filter(test) });

/// The logical expression of a filter selector.
#[derive(Clone, Debug)]
pub enum Test {
    /// `a || b`
    Any(Box<[Test]>),
    /// `a && b`
    All(Box<[Test]>),
    /// `!a`
    Not(Box<Test>),
    /// Holds if the query selects at least one value.
    Exists(Query),
    /// `a == b`
    Equal(Comparable, Comparable),
    /// `left < right`, or `left <= right`.
    Less {
        /// The operand that must be smaller.
        left: Comparable,
        /// The operand that must be larger.
        right: Comparable,
        /// Whether equal operands also satisfy the test.
        or_equal: bool,
    },
    /// A call of `match` or `search`.
    Matches {
        /// The text to test.
        text: Comparable,
        /// An I-Regexp pattern (RFC 9485).
        pattern: Comparable,
        /// Whether the whole text must match, as for `match`.
        whole: bool,
    },
}
wire_enum!(Test {
    0 Any(tests), 1 All(tests), 2 Not(test), 3 Exists(query), 4 Equal(left, right),
    5 Less { left, right, or_equal }, 6 Matches { text, pattern, whole },
});

/// An operand of a comparison, which evaluates to one value or to nothing.
#[derive(Clone, Debug)]
pub enum Comparable {
    /// A constant.
    Literal(Value),
    /// A singular query, or a call of `value`. It gives the selected value if there is exactly one.
    Only(Query),
    /// A call of `count`.
    Count(Query),
    /// A call of `length`.
    Length(Box<Comparable>),
}
wire_enum!(Comparable { 0 Literal(value), 1 Only(query), 2 Count(query), 3 Length(inner) });
