//! A parsed JSONPath query (RFC 9535). The types admit only well-typed queries, so there is nothing to verify.

use super::Key;
use crate::Value;
pub use crate::json_path::is_i_regexp;
use crate::wire::{wire_enum, wire_struct};

#[derive(Clone, Debug, Default)]
pub struct Query {
    /// It starts at a filter's `@` and not at `$`.
    pub relative: bool,
    pub segments: Box<[Segment]>,
}
wire_struct!(Query { relative, segments });

impl Query {
    /// `$.name`
    pub fn member(name: &str) -> Query {
        let selectors = [Selector::Name(Key::new(name))].into();
        Query { relative: false, segments: [Segment { descendant: false, selectors }].into() }
    }

    /// Whether its form lets it select at most one value.
    #[inline]
    pub fn is_singular(&self) -> bool {
        self.segments.iter().all(|segment| matches!(segment.only_child(), Some(Selector::Name(_) | Selector::Index(_))))
    }
}

#[derive(Clone, Debug)]
pub struct Segment {
    pub descendant: bool,
    pub selectors: Box<[Selector]>,
}
wire_struct!(Segment { descendant, selectors });

impl Segment {
    /// Its selector, if it has just one and applies it to no deeper level.
    #[inline]
    pub fn only_child(&self) -> Option<&Selector> {
        if let (false, [selector]) = (self.descendant, &*self.selectors) { Some(selector) } else { None }
    }
}

#[derive(Clone, Debug)]
pub enum Selector {
    Name(Key),
    Index(i64),
    Wildcard,
    Slice { start: Option<i64>, end: Option<i64>, step: i64 },
    Filter(Box<Test>),
}
wire_enum!(Selector { 0 Name(key), 1 Index(index), 2 Wildcard, 3 Slice { start, end, step }, 4 Filter(test) });

#[derive(Clone, Debug)]
pub enum Test {
    Any(Box<[Test]>),
    All(Box<[Test]>),
    Not(Box<Test>),
    Exists(Query),
    Equal(Comparable, Comparable),
    Less {
        left: Comparable,
        right: Comparable,
        or_equal: bool,
    },
    /// `match` when `whole`, and otherwise `search`.
    Matches {
        text: Comparable,
        pattern: Comparable,
        whole: bool,
    },
}
wire_enum!(Test {
    0 Any(tests), 1 All(tests), 2 Not(test), 3 Exists(query), 4 Equal(left, right),
    5 Less { left, right, or_equal }, 6 Matches { text, pattern, whole },
});

/// Gives one value, or nothing.
#[derive(Clone, Debug)]
pub enum Comparable {
    Literal(Value),
    /// A singular query or a call of `value`: what the query selects, if that is exactly one value.
    Only(Query),
    Count(Query),
    Length(Box<Comparable>),
}
wire_enum!(Comparable { 0 Literal(value), 1 Only(query), 2 Count(query), 3 Length(inner) });
