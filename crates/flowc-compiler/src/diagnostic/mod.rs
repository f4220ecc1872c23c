//! Findings as coded data, and their drawing.

mod code;
mod finding;
mod suggest;

pub(crate) use self::code::Code;
pub(crate) use self::finding::Finding;
pub(crate) use self::suggest::{Suggester, suggest};

/// How much a diagnostic matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// The project does not compile.
    Error,
    /// The project compiles, but is unlikely to do what its author meant.
    Warning,
}
