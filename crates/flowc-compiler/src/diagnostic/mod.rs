//! Errors and warnings: how the compiler's passes report them, and how they are shown.
//!
//! A pass creates a [`Finding`], which has a [`Code`], a message and byte spans, and adds it to a [`Report`]. When all
//! passes have run, the report sorts its findings and turns each into a public [`Diagnostic`], which also has a file
//! name, a line and a column. The manual calls both of them findings.
//!
//! A diagnostic is only data. [`render`] formats one for a terminal with a source snippet, and [`failure`] does the
//! same for an error at run time.

mod code;
mod failure;
mod finding;
mod lines;
mod render;
mod shared;
mod snippet;
mod suggest;

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use ecow::EcoString;
use serde::ser::{Serialize, SerializeStruct, Serializer};

pub(crate) use self::code::Code;
pub use self::failure::render_failure;
use self::finding::Fix;
pub(crate) use self::finding::{Finding, MAX_LABELS, Report};
pub(crate) use self::lines::Lines;
use self::lines::Position;
pub use self::render::RenderOptions;
pub(crate) use self::suggest::{Suggester, is_typo, suggest};
use crate::span::Span;

/// Whether a diagnostic is an error or a warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// The project does not compile.
    Error,
    /// The project compiles, but is unlikely to do what its author meant.
    Warning,
}

impl fmt::Display for Severity {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Severity::Error => "error",
            Severity::Warning => "warning",
        })
    }
}

/// An error or a warning, with its position in the source.
///
/// Lines and columns count from 1, in characters. It serializes as `{severity, code, message, help, file, line, column,
/// endLine, endColumn}`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    code: Code,
    message: String,
    help: Option<String>,
    location: Location,
    end: Position,
    /// The words under the primary location.
    caption: &'static str,
    labels: Vec<(Location, String)>,
    fix: Option<Box<Fix>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Location {
    file: EcoString,
    span: Span,
    start: Position,
}

impl Diagnostic {
    /// Whether this is an error, which stops the project from compiling, or a warning.
    pub fn severity(&self) -> Severity {
        self.0.code.severity()
    }

    /// The name of this kind of finding, such as `unknown-node`.
    pub fn code(&self) -> &str {
        self.0.code.name()
    }

    /// A description of what is wrong.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Advice on how to fix it.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    /// The name under which the file was added to the sources.
    pub fn file(&self) -> &str {
        &self.0.location.file
    }

    /// The range of bytes in the file's text.
    pub fn span(&self) -> Range<usize> {
        self.0.location.span.range()
    }

    /// The line of the first character.
    pub fn line(&self) -> usize {
        self.0.location.start.line as usize
    }

    /// The column of the first character.
    pub fn column(&self) -> usize {
        self.0.location.start.column as usize
    }

    /// The line on which the span ends.
    pub fn end_line(&self) -> usize {
        self.0.end.line as usize
    }

    /// The column just after the last character.
    pub fn end_column(&self) -> usize {
        self.0.end.column as usize
    }
}

/// Formats the diagnostic on one line, as `file:line:column: severity[code]: message`.
impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (file, message) = (snippet::visible(self.file()), snippet::visible(self.message()));
        write!(formatter, "{file}:{}:{}: {}[{}]: {message}", self.line(), self.column(), self.severity(), self.code())
    }
}

impl std::error::Error for Diagnostic {}

impl Serialize for Diagnostic {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_struct("Diagnostic", 9)?;
        object.serialize_field("severity", &self.severity().to_string())?;
        object.serialize_field("code", self.code())?;
        object.serialize_field("message", self.message())?;
        object.serialize_field("help", &self.help())?;
        object.serialize_field("file", self.file())?;
        object.serialize_field("line", &self.line())?;
        object.serialize_field("column", &self.column())?;
        object.serialize_field("endLine", &self.end_line())?;
        object.serialize_field("endColumn", &self.end_column())?;
        object.end()
    }
}

/// Shortens a piece of the author's text to a length that suits a message.
pub(crate) fn excerpt(text: &str) -> Cow<'_, str> {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// Formats words as "`a`, `b` or `c`", with `conjunction` before the last. A long list is truncated.
pub(crate) fn listing<'a>(words: impl IntoIterator<Item = &'a str>, conjunction: &str) -> String {
    const MAX_LISTED: usize = 40;
    let mut words: Vec<_> = words.into_iter().take(MAX_LISTED + 1).map(|word| format!("`{}`", excerpt(word))).collect();
    if let Some(extra) = words.get_mut(MAX_LISTED) {
        *extra = "others".to_owned();
    }
    match words.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} {conjunction} {last}", rest.join(", ")),
        _ => words.concat(),
    }
}

impl Diagnostic {
    /// Returns the title, the span and the new text of the quick fix.
    pub(crate) fn fix(&self) -> Option<(&str, Range<usize>, &str)> {
        self.0.fix.as_ref().map(|fix| (fix.title.as_str(), fix.span.range(), fix.replacement.as_str()))
    }

    /// Returns the file, the span and the label of each related location.
    pub(crate) fn labels(&self) -> impl Iterator<Item = (&str, Range<usize>, &str)> {
        self.0.labels.iter().map(|(location, text)| (location.file.as_str(), location.span.range(), text.as_str()))
    }
}
