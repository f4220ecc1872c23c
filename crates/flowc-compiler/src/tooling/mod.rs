//! The compiler's analysis as queries, for `flowc lsp`, `flowc vars` and `flowc schema`.
//!
//! This module serves flowc's own tools, and may change in any release. It knows nothing of the Language Server
//! Protocol: every position is a byte offset or a byte range in a file's text.
//!
//! [`Index`] is a symbol index of a project. It answers hover, go-to-definition, references and rename, and lists
//! variables with their types. [`complete()`] offers completions, and [`schema()`] generates the JSON Schema of a flow
//! file. All of them reuse the compiler's own reader and checks, so the editor and the compiler cannot disagree.
//!
//! Everything works on a project with errors. If a file does not even parse, its broken lines are ignored.

mod complete;
mod cursor;
mod functions;
mod hover;
mod index;
mod json_schema;
mod recovery;
mod rename;
mod variables;

pub use self::complete::{Completion, CompletionKind, Completions, complete};
pub use self::hover::Hover;
pub use self::index::{Index, Location};
pub use self::json_schema::schema;
pub use self::rename::RenameError;
pub use self::variables::{FindNodeError, Readable, Site, VariableInfo, VariableKind};
use crate::Diagnostic;

/// Returns the quick fix of a diagnostic, if it has one: its title, the span to replace and the new text.
pub fn fix_of(diagnostic: &Diagnostic) -> Option<(&str, std::ops::Range<usize>, &str)> {
    diagnostic.fix()
}

/// Returns the related locations of a diagnostic, each with its label.
pub fn labels_of(diagnostic: &Diagnostic) -> impl Iterator<Item = (Location<'_>, &str)> {
    diagnostic.labels().map(|(file, span, text)| (Location { file, span }, text))
}
