//! A string of a document, with a source map from its text back to the file.
//!
//! The parsers in `syntax` work on a string's decoded text, but diagnostics must point into the file. The two differ
//! wherever YAML has escapes, doubled quotes, indentation or folded lines. [`Scalar::locate`] maps a range of the text
//! to a span of the file, and [`Scalar::edit`] quotes a replacement so that a quick fix leaves valid YAML.

use std::cell::OnceCell;
use std::ops::Range;

use crate::span::{Name, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Style {
    Plain,
    SingleQuoted,
    DoubleQuoted,
    /// A block scalar, which follows `|` or `>`.
    Block,
}

#[derive(Clone, Debug)]
pub(crate) struct Scalar<'a> {
    text: &'a str,
    /// The source of the scalar, including its quotes.
    written: &'a str,
    start: u32,
    style: Style,
    /// The source map. It is built on first use, and only if `text` differs from the source.
    pieces: OnceCell<Vec<Piece>>,
}

/// One entry of the source map: the text from `text_start` to the next piece came from `source`.
#[derive(Clone, Debug)]
struct Piece {
    text_start: usize,
    source: Range<usize>,
    /// Whether the text is an exact copy of the source, as opposed to an escape or a folded line break.
    verbatim: bool,
}

impl<'a> Scalar<'a> {
    pub(super) fn new(text: &'a str, written: &'a str, start: u32, style: Style) -> Scalar<'a> {
        Scalar { text, written, start, style, pieces: OnceCell::new() }
    }

    /// Creates an unquoted scalar that starts at offset 0, for parsing text that is not in a document.
    pub fn plain(text: &'a str) -> Scalar<'a> {
        Scalar::new(text, text, 0, Style::Plain)
    }

    /// Creates the scalar of a whole text file. `text` may differ from `written` only in its line breaks.
    pub fn of_file(text: &'a str, written: &'a str, start: u32) -> Scalar<'a> {
        Scalar::new(text, written, start, Style::Block)
    }

    /// Returns the text after unescaping and folding.
    pub fn text(&self) -> &'a str {
        self.text
    }

    /// Returns the span of the whole scalar, including its quotes.
    pub fn span(&self) -> Span {
        Span { start: self.start, end: self.start + self.written.len() as u32 }
    }

    pub fn style(&self) -> Style {
        self.style
    }

    /// Returns the span of the text without its quotes. For an empty string, it includes them.
    pub fn text_span(&self) -> Span {
        if self.text.is_empty() { self.span() } else { self.locate(0..self.text.len()) }
    }

    pub fn name(&self) -> Name {
        Name { text: self.text.into(), span: self.text_span() }
    }

    /// Returns the source text at `span`, which must lie within the scalar.
    pub fn source(&self, span: Span) -> &'a str {
        let offset = |at: u32| at.saturating_sub(self.start) as usize;
        self.written.get(offset(span.start)..offset(span.end)).unwrap_or("")
    }

    /// Maps a range of `text()` to its span in the file.
    pub fn locate(&self, range: Range<usize>) -> Span {
        let quote = usize::from(matches!(self.style, Style::SingleQuoted | Style::DoubleQuoted));
        let body = self.written.get(quote..self.written.len().saturating_sub(quote)).unwrap_or("");
        let end = range.end.min(self.text.len());
        let start = range.start.min(end);
        // Text that needed no decoding is a slice of the source, so its offsets are the same.
        let range = if std::ptr::eq(body, self.text) {
            start..end
        } else {
            let pieces = self.pieces.get_or_init(|| align(self.text, body, self.style));
            let piece_at = |offset| &pieces[pieces.partition_point(|piece| piece.text_start <= offset) - 1];
            let before = |offset| match piece_at(offset) {
                piece if piece.verbatim => piece.source.start + (offset - piece.text_start),
                piece => piece.source.start,
            };
            let after = |offset| match piece_at(offset - 1) {
                piece if piece.verbatim => piece.source.start + (offset - piece.text_start),
                piece => piece.source.end,
            };
            match (start, end) {
                _ if start < end => before(start)..after(end),
                (0, _) => 0..0,
                _ => after(end)..after(end),
            }
        };
        let base = self.start + quote as u32;
        Span { start: base + range.start as u32, end: base + range.end as u32 }
    }

    /// Returns the edit to the file that replaces a range of `text()` with `replacement`, which must be one line.
    /// Returns `None` if that would mean rewriting a long scalar.
    pub fn edit(&self, range: Range<usize>, replacement: &str) -> Option<(Span, String)> {
        let harmless = |c: char| c.is_alphanumeric() || matches!(c, '_' | '.' | '-');
        let written = match self.style {
            Style::Block => replacement.to_owned(),
            Style::SingleQuoted => replacement.replace('\'', "''"),
            Style::DoubleQuoted => escape(replacement),
            Style::Plain if replacement.chars().all(harmless) => replacement.to_owned(),
            Style::Plain if self.text.len() > 1000 => return None,
            Style::Plain => {
                let whole = [&self.text[..range.start], replacement, &self.text[range.end..]].concat();
                return Some((self.span(), quoted(&whole)));
            }
        };
        Some((self.locate(range), written))
    }

    /// Prepares an edit of a range of `text()` whose replacement is not known yet. Returns `None` if it would mean
    /// rewriting a long scalar.
    pub fn gap(&self, range: Range<usize>) -> Option<Gap> {
        if self.style != Style::Plain {
            return Some(Gap { span: self.locate(range), style: self.style, around: Default::default() });
        }
        let around = || [&self.text[..range.start], &self.text[range.end..]].map(String::from);
        (self.text.len() <= 1000).then(|| Gap { span: self.span(), style: self.style, around: around() })
    }
}

/// A part of a scalar that a quick fix can replace after the document is gone.
#[derive(Debug)]
pub(crate) struct Gap {
    span: Span,
    style: Style,
    /// The text before and after the part, if the scalar has no quotes and so must be written again.
    around: [String; 2],
}

impl Gap {
    /// Returns the edit to the file that puts `replacement`, which must be one line, in the gap.
    pub fn fill(&self, replacement: &str) -> (Span, String) {
        let [before, after] = &self.around;
        let written = match self.style {
            Style::Block => replacement.to_owned(),
            Style::SingleQuoted => replacement.replace('\'', "''"),
            Style::DoubleQuoted => escape(replacement),
            Style::Plain => quoted(&format!("{before}{replacement}{after}")),
        };
        (self.span, written)
    }
}

/// An owned copy of a scalar, which can outlive its document.
pub(crate) struct OwnedScalar {
    pub text: String,
    span: Span,
    style: Style,
}

impl OwnedScalar {
    pub fn new(scalar: &Scalar<'_>) -> OwnedScalar {
        OwnedScalar { text: scalar.text.to_owned(), span: scalar.span(), style: scalar.style }
    }

    /// Recreates the scalar, given the text of its file.
    pub fn scalar<'a>(&'a self, file: &'a str) -> Scalar<'a> {
        Scalar::new(&self.text, file.get(self.span.range()).unwrap_or_default(), self.span.start, self.style)
    }
}

/// Formats `text` as a double-quoted scalar.
pub(crate) fn quoted(text: &str) -> String {
    format!("\"{}\"", escape(text))
}

fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n")
}

/// Builds the source map, by pairing each character of `text` with its source in `body`.
///
/// Folding, indentation and chomping only add, remove or change white space. So every other character has exactly one
/// source, in the same order, and YAML's rules need not be repeated here. White space is paired with the nearest white
/// space in the source.
fn align(text: &str, body: &str, style: Style) -> Vec<Piece> {
    let mut pieces: Vec<Piece> = Vec::new();
    let (mut at, mut next) = (0, 0);
    while let Some(wanted) = text[next..].chars().next() {
        // Most of a text is the same as its source, and can be taken in one piece.
        let is_same =
            |&(one, other): &(u8, u8)| one == other && matches!(one, b' '..=b'~') && !matches!(one, b'\\' | b'\'');
        let same = text[next..].bytes().zip(body[at..].bytes()).take_while(is_same).count();
        let text_start = next;
        next += same.max(wanted.len_utf8());
        let (length, verbatim) = loop {
            if same > 0 {
                break (same, true);
            }
            let Some((length, found)) = next_unit(&body[at..], style) else { break (0, false) };
            match found {
                Some(found) if found == wanted => break (length, length == wanted.len_utf8()),
                Some('\n') if wanted == ' ' => break (length, false),
                Some(found) if !is_blank(found) => break (if is_blank(wanted) { 0 } else { length }, false),
                _ => at += length,
            }
        };
        match pieces.last_mut() {
            Some(last) if verbatim && last.verbatim && last.source.end == at => last.source.end += length,
            _ => pieces.push(Piece { text_start, source: at..at + length, verbatim }),
        }
        at += length;
    }
    pieces
}

fn is_blank(character: char) -> bool {
    matches!(character, ' ' | '\t' | '\n' | '\r')
}

/// Returns the length of the first character or escape of `source`, and the character that it decodes to, if any.
fn next_unit(source: &str, style: Style) -> Option<(usize, Option<char>)> {
    let mut characters = source.chars();
    Some(match (characters.next()?, style) {
        ('\r', _) => (if source.starts_with("\r\n") { 2 } else { 1 }, Some('\n')),
        ('\'', Style::SingleQuoted) if source.starts_with("''") => (2, Some('\'')),
        ('\\', Style::DoubleQuoted) => {
            let code = |digits: usize| u32::from_str_radix(source.get(2..2 + digits)?, 16).ok();
            match characters.next()? {
                '\r' if source[1..].starts_with("\r\n") => (3, None),
                '\r' | '\n' => (2, None),
                'n' => (2, Some('\n')),
                'r' => (2, Some('\r')),
                't' => (2, Some('\t')),
                'x' => (4, char::from_u32(code(2)?)),
                'U' => (10, char::from_u32(code(8)?)),
                'u' => match char::from_u32(code(4)?) {
                    Some(character) => (6, Some(character)),
                    // This is a surrogate pair. It only matters that it is not white space, not which character it is.
                    None => (source.get(..12)?.len(), Some(char::REPLACEMENT_CHARACTER)),
                },
                other => (1 + other.len_utf8(), Some(other)),
            }
        }
        (character, _) => (character.len_utf8(), Some(character)),
    })
}
