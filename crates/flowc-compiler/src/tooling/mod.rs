//! The compiler's analysis, for `flowc lsp`, `flowc vars` and `flowc schema`. It is not part of the API.
//!
//! Places are byte ranges of a file's text. Everything works on a project with mistakes, and on a file that is half typed.

#![allow(missing_docs)]

mod complete;
mod cursor;
mod hover;
mod index;
mod mend;
mod rename;
mod schema;
mod unseen;
mod variables;

pub use self::complete::{Completion, CompletionKind, Completions, complete};
pub use self::hover::Hover;
pub use self::index::{Index, Place};
pub use self::schema::schema;
pub use self::variables::{Readable, Site, VariableInfo, VariableKind};
use crate::Diagnostic;

/// The edit that removes a finding's cause: its title, its place and the new text.
pub fn fix_of(diagnostic: &Diagnostic) -> Option<(&str, std::ops::Range<usize>, &str)> {
    diagnostic.fix()
}

/// The other places that explain a finding, each with its words.
pub fn labels_of(diagnostic: &Diagnostic) -> impl Iterator<Item = (Place<'_>, &str)> {
    diagnostic.labels().map(|(file, span, text)| (Place { file, span }, text))
}
