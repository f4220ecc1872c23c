//! The string that is being parsed, and helpers for reporting errors in it.
//!
//! The parsers work with two kinds of position. A `Range` is an offset into the string's decoded text, and a [`Span`]
//! is an offset into the flow file. [`Source`] converts the first to the second, and creates findings and quick fixes
//! from ranges.

use std::ops::Range;

use super::{NESTING_LIMIT, Parser};
use crate::diagnostic::{Code, Finding};
use crate::document::Scalar;
use crate::span::{Name, Span};

pub(super) type Parsed<T> = Result<T, Box<Finding>>;

/// One string of a flow file, with the parser that holds the grammars.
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

    /// Returns the span of the whole string, including its quotes.
    pub fn whole(self) -> Span {
        self.scalar.span()
    }

    pub fn span(self, range: Range<usize>) -> Span {
        self.scalar.locate(range)
    }

    pub fn name(self, range: Range<usize>) -> Name {
        Name { text: self.text[range.clone()].into(), span: self.span(range) }
    }

    /// Returns the range without the white space at its ends.
    pub fn trim(self, range: Range<usize>) -> Range<usize> {
        let start = self.skip_spaces(range.clone());
        start..start + self.text[start..range.end].trim_end().len()
    }

    /// Returns the offset of the first character in the range that is not white space, or the end of the range.
    pub fn skip_spaces(self, range: Range<usize>) -> usize {
        range.end - self.text[range].trim_start().len()
    }

    pub fn error(self, range: Range<usize>, message: impl Into<String>) -> Finding {
        syntax_error(self.span(range), message)
    }

    /// Suggests `replacement` for the text in `range`, both as help and as a quick fix.
    pub fn offer(self, finding: Finding, range: Range<usize>, replacement: &str) -> Finding {
        self.fix(finding.help(format!("write `{replacement}`")), range, replacement)
    }

    /// Adds a quick fix that replaces `range` with `replacement`, escaped as the YAML scalar requires.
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

/// Reports a character that starts no token. Typographic quotes, which come from pasted text, get their own message.
pub(super) fn stray_character(span: Span, character: char) -> Finding {
    match character {
        '‘' | '’' | '“' | '”' => syntax_error(span, format!("`{character}` is a typographic quote"))
            .help("write text between straight quotes, `'` or `\"`"),
        '\\' => syntax_error(span, "unexpected `\\`").help("a backslash means something only inside quoted text"),
        _ if character.is_ascii_graphic() => syntax_error(span, format!("unexpected `{character}`")),
        _ => syntax_error(span, format!("unexpected character U+{:04X}", u32::from(character))),
    }
}
