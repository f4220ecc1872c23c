//! The parts of a type that say why the checker believes it: where it comes from, how certain it is, and what suggests
//! that the value may be null or missing.
//!
//! Nearly every value from outside can be null as far as its type goes, so the checker does not warn about that. It
//! warns only if something in the flow gives a reason, such as a declaration without `isRequired`. A [`Gap`] records
//! that reason, and travels with the type until a test or a default removes it.

use crate::ir::FileId;
use crate::span::Span;

/// The source position that gave a value its type. Findings point to it with a label.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Origin {
    pub file: FileId,
    pub span: Span,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Cause {
    Set,
    Declared,
    /// The schema of the tool that is named there describes the value.
    Schema,
    /// The value is the null result of a flow that ends there without a `return`.
    NoReturn,
    /// The value comes from a `get` without a default.
    Get,
    /// The value comes from a search for a regular expression.
    Search,
    /// A condition has found the value to be null.
    Tested,
}

/// How far a type can be relied on. A mismatch is an error only if it does not depend on an assumption.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Certainty {
    /// The type holds in every run that starts at a root.
    Certain,
    /// The type holds in every such run, because a test has ruled out other values.
    Narrowed,
    /// The type rests on an assumption, such as that a tool follows its schema, that a script does what its text
    /// shows, or that the host passes no undeclared key.
    Assumed,
}

/// A reason to expect that a value is null, or that its key is missing.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Gap {
    pub kind: GapKind,
    pub origin: Origin,
    /// For a *weak* gap, the order of the point at which it arose.
    ///
    /// A declaration holds for every value. But if the flow itself has set a variable to null on some path, it often
    /// has another variable that tells the paths apart, such as `found`. So a weak gap ends at the next condition.
    pub since: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum GapKind {
    Missing,
    Null,
}

impl Gap {
    pub fn declared(kind: GapKind, file: FileId, span: Span) -> Gap {
        Gap { kind, origin: Origin { file, span, cause: Cause::Declared }, since: None }
    }

    /// Where two gaps meet, the one with the higher rank stays.
    pub(super) fn rank(&self) -> (bool, GapKind) {
        (self.since.is_none(), self.kind)
    }
}
