//! Findings as coded data, and their drawing.

mod code;
mod failure;
mod finding;
mod lines;
mod render;
mod report;
mod snippet;
mod suggest;

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use ecow::EcoString;
use serde::ser::{Serialize, SerializeStruct, Serializer};

pub(crate) use self::code::Code;
pub use self::failure::render_failure;
pub(crate) use self::finding::Finding;
use self::finding::Fix;
pub(crate) use self::lines::Lines;
use self::lines::Position;
pub use self::render::RenderOptions;
pub(crate) use self::report::Report;
pub(crate) use self::suggest::{Suggester, suggest};
use crate::span::Span;

/// How much a diagnostic matters.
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

/// Something that the compiler found, and where.
///
/// Lines and columns count from 1, in characters. It serializes as
/// `{severity, code, message, help, file, line, column, endLine, endColumn}`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    code: Code,
    message: String,
    help: Option<String>,
    place: Place,
    end: Position,
    labels: Vec<(Place, String)>,
    fix: Option<Box<Fix>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Place {
    file: EcoString,
    span: Span,
    start: Position,
}

impl Diagnostic {
    /// Whether this stops the project from compiling.
    pub fn severity(&self) -> Severity {
        self.0.code.severity()
    }

    /// The name of this kind of finding, such as `unknown-node`.
    pub fn code(&self) -> &str {
        self.0.code.name()
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What to do about it.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    /// The name under which the file was given.
    pub fn file(&self) -> &str {
        &self.0.place.file
    }

    /// The place, in bytes of the file's text.
    pub fn span(&self) -> Range<usize> {
        self.0.place.span.range()
    }

    /// The line of the first character.
    pub fn line(&self) -> usize {
        self.0.place.start.line as usize
    }

    /// The column of the first character.
    pub fn column(&self) -> usize {
        self.0.place.start.column as usize
    }

    /// The line on which the place ends.
    pub fn end_line(&self) -> usize {
        self.0.end.line as usize
    }

    /// The column just after the last character.
    pub fn end_column(&self) -> usize {
        self.0.end.column as usize
    }
}

/// One line: `file:line:column: severity[code]: message`.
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

/// The author's text, cut to a length that suits a message.
pub(crate) fn excerpt(text: &str) -> Cow<'_, str> {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// "`a`, `b` or `c`", with `conjunction` before the last. A long list is cut short.
pub(crate) fn listing<'a>(words: impl IntoIterator<Item = &'a str>, conjunction: &str) -> String {
    const MOST: usize = 40;
    let mut words: Vec<_> = words.into_iter().take(MOST + 1).map(|word| format!("`{}`", excerpt(word))).collect();
    if let Some(extra) = words.get_mut(MOST) {
        *extra = "others".to_owned();
    }
    match words.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} {conjunction} {last}", rest.join(", ")),
        _ => words.concat(),
    }
}

impl Diagnostic {
    /// The title, place and new text of the edit that removes its cause.
    pub(crate) fn fix(&self) -> Option<(&str, Range<usize>, &str)> {
        self.0.fix.as_ref().map(|fix| (fix.title.as_str(), fix.span.range(), fix.replacement.as_str()))
    }

    /// The file, place and words of each other place that explains it.
    pub(crate) fn labels(&self) -> impl Iterator<Item = (&str, Range<usize>, &str)> {
        self.0.labels.iter().map(|(place, text)| (place.file.as_str(), place.span.range(), text.as_str()))
    }
}
