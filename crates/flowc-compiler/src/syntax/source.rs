//! The string being parsed, and findings about parts of it.

use std::ops::Range;

use super::{NESTING_LIMIT, Parser};
use crate::diagnostic::{Code, Finding};
use crate::document::Scalar;
use crate::span::{Name, Span};

pub(super) type Parsed<T> = Result<T, Box<Finding>>;

/// One string of the file. A `Range` is a place in `text`; a `Span` is a place in the file.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub parser: &'a Parser,
    pub text: &'a str,
    scalar: &'a Scalar<'a>,
}

impl<'a> Source<'a> {
    pub fn new(parser: &'a Parser, scalar: &'a Scalar<'a>) -> Source<'a> {
        Source { parser, text: scalar.text(), scalar }
    }

    /// The place of the whole string, with its quotes.
    pub fn whole(self) -> Span {
        self.scalar.span()
    }

    pub fn span(self, range: Range<usize>) -> Span {
        self.scalar.locate(range)
    }

    pub fn name(self, range: Range<usize>) -> Name {
        Name { text: self.text[range.clone()].into(), span: self.span(range) }
    }

    /// The range without the white space at its ends.
    pub fn trim(self, range: Range<usize>) -> Range<usize> {
        let start = self.skip_spaces(range.clone());
        start..start + self.text[start..range.end].trim_end().len()
    }

    /// Where the first character of the range that is not white space stands, or else the range's end.
    pub fn skip_spaces(self, range: Range<usize>) -> usize {
        range.end - self.text[range].trim_start().len()
    }

    pub fn error(self, range: Range<usize>, message: impl Into<String>) -> Finding {
        syntax_error(self.span(range), message)
    }

    /// Offers `replacement` for the text in `range`, both to the reader and to tools.
    pub fn offer(self, finding: Finding, range: Range<usize>, replacement: &str) -> Finding {
        self.fix(finding.help(format!("write `{replacement}`")), range, replacement)
    }

    /// Adds the edit of the file, quoted as its place needs, that puts `replacement` in `range`.
    pub fn fix(self, finding: Finding, range: Range<usize>, replacement: &str) -> Finding {
        match self.scalar.edit(range, replacement) {
            Some((span, written)) => finding.fix(format!("Write `{}`", replacement.trim()), span, written),
            None => finding,
        }
    }
}

pub(super) fn syntax_error(span: Span, message: impl Into<String>) -> Finding {
    Finding::new(Code::Syntax, span, message.into())
}

pub(super) fn too_deep(span: Span) -> Finding {
    Finding::new(Code::Limit, span, format!("this nests more than {NESTING_LIMIT} levels deep"))
        .help("each bracket and each operator of a chain is a level; compute a part in an earlier `var` node")
}

/// A character that starts no token. Those that come from pasting out of a word processor are named.
pub(super) fn stray_character(span: Span, character: char) -> Finding {
    match character {
        '‘' | '’' | '“' | '”' => syntax_error(span, format!("`{character}` is a typographic quote"))
            .help("write text between straight quotes, `'` or `\"`"),
        '\\' => syntax_error(span, "unexpected `\\`").help("a backslash means something only inside quoted text"),
        _ if character.is_ascii_graphic() => syntax_error(span, format!("unexpected `{character}`")),
        _ => syntax_error(span, format!("unexpected character U+{:04X}", u32::from(character))),
    }
}
