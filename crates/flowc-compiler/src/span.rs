//! Positions in source files.
//!
//! Everything that the compiler reads keeps a [`Span`] of byte offsets. Lines and columns are computed only when a
//! diagnostic is produced.

use std::ops::Range;

use ecow::EcoString;

/// A range of bytes in the text of one file. It does not say which file, because its owner knows that. The spans
/// of a prompt file have offsets of their own, which `Project::source_of` converts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// Converts a range. The limit on a file's size guarantees that the offsets fit.
    pub fn of(range: Range<usize>) -> Span {
        Span { start: range.start as u32, end: range.end as u32 }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn contains(self, inner: Span) -> bool {
        self.start < self.end && self.start <= inner.start && inner.end <= self.end
    }

    /// Returns the span from the start of this one to the end of `other`.
    pub fn to(self, other: Span) -> Span {
        Span { start: self.start, end: other.end }
    }
}

/// A name, key or piece of literal text, with its span.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Name {
    pub text: EcoString,
    pub span: Span,
}

/// Identifies a file by its index in `Sources`, which is also its index in `Project::files`. The ids after those
/// stand for the prompt files, and then for the scripts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FileId(pub u32);
