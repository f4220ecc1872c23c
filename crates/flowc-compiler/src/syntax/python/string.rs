//! Parses string literals and f-strings.
//!
//! Adjacent literals are concatenated, so [`Pieces`] collects the text and fields of all of them. The result is a
//! constant if there are no fields. The expression in a field is parsed by a recursive call of the expression parser.
//! Python 3.11's rules on quotes and format specs limit that recursion to a few levels.

use std::ops::Range;

use super::builder::Node;
use super::delimiters;
use crate::syntax::NESTING_LIMIT;
use crate::syntax::expression_tree::{Conversion, Expression, ExpressionKind};
use crate::syntax::literal::{self, Dialect};
use crate::syntax::source::{Parsed, Source, too_deep};

#[derive(Clone, Copy)]
struct Style {
    raw: bool,
    formatted: bool,
    /// The number of format specs that enclose this text.
    specs: usize,
}

/// Collects the text and fields of adjacent literals, or of one format spec.
pub(super) struct Pieces<'a> {
    source: Source<'a>,
    parts: Vec<Expression>,
    /// The decoded text since the last field. `text_range` is where it is in the source.
    text: String,
    text_range: Option<Range<usize>>,
    height: usize,
}

impl<'a> Pieces<'a> {
    pub fn new(source: Source<'a>) -> Self {
        Pieces { source, parts: Vec::new(), text: String::new(), text_range: None, height: 0 }
    }

    /// Adds the literal whose prefix and first quote are at `opener`, and returns where it ends.
    pub fn literal(&mut self, opener: Range<usize>, limit: usize) -> Parsed<usize> {
        let source = self.source;
        let prefix = &source.text[opener.clone()];
        if prefix.contains(['b', 'B']) {
            return Err(source.error(opener, "there are no bytes").help("leave out the `b` to write text").into());
        }
        let Some(quoted) = delimiters::string(&source.text.as_bytes()[..limit], opener.end - 1) else {
            return Err(source.error(source.trim(opener.start..limit), "this string is never closed").into());
        };
        let style = Style { raw: prefix.contains(['r', 'R']), formatted: prefix.contains(['f', 'F']), specs: 0 };
        self.body(quoted.body, style)?;
        Ok(quoted.end)
    }

    pub fn finish(mut self, range: Range<usize>) -> Parsed<Node> {
        let span = self.source.span(range);
        if self.parts.is_empty() {
            return Ok(Node::leaf(span, ExpressionKind::Constant(self.text.into())));
        }
        if self.height >= NESTING_LIMIT {
            return Err(too_deep(span).into());
        }
        self.end_text();
        Ok(Node { expression: Expression { span, kind: ExpressionKind::Joined(self.parts) }, height: self.height + 1 })
    }

    fn end_text(&mut self) {
        if let Some(range) = self.text_range.take().filter(|_| !self.text.is_empty()) {
            let kind = ExpressionKind::Constant(std::mem::take(&mut self.text).into());
            self.parts.push(Expression { span: self.source.span(range), kind });
        }
    }

    fn note_text(&mut self, range: Range<usize>) {
        self.text_range.get_or_insert(range.clone()).end = range.end;
    }

    /// Reads text and fields up to the end of `range`, or up to the `}` of a format spec. Returns where it stopped.
    fn body(&mut self, range: Range<usize>, style: Style) -> Parsed<usize> {
        let source = self.source;
        let is_special = |byte: u8| (byte == b'\\' && !style.raw) || (matches!(byte, b'{' | b'}') && style.formatted);
        let mut at = range.start;
        while at < range.end {
            let rest = &source.text[at..range.end];
            let next = match rest.as_bytes() {
                [first, ..] if !is_special(*first) => {
                    let length = rest.bytes().position(is_special).unwrap_or(rest.len());
                    self.text.push_str(&rest[..length]);
                    at + length
                }
                [b'\\', ..] => literal::read_escape(source, Dialect::Python, at, range.end, &mut self.text)?,
                [b'{', b'{', ..] | [b'}', b'}', ..] if style.specs == 0 => {
                    self.text.push_str(&rest[..1]);
                    at + 2
                }
                [b'{', ..] => {
                    at = self.field(at..range.end, style)?;
                    continue;
                }
                _ if style.specs > 0 => break,
                _ => {
                    let finding = source.error(at..at + 1, "this `}` closes nothing in the f-string");
                    return Err(finding.help("for the brace as text, write `}}`").into());
                }
            };
            self.note_text(at..next);
            at = next;
        }
        Ok(at)
    }

    /// Reads the `{value=!r:spec}` with which `range` starts, and returns where it ends.
    fn field(&mut self, range: Range<usize>, style: Style) -> Parsed<usize> {
        let source = self.source;
        let bytes = &source.text.as_bytes()[..range.end];
        let start = range.start + 1;
        let unclosed = || {
            let finding = source.error(range.start..start, "this `{` is never closed in the f-string");
            finding.help("a string inside it needs the other kind of quote; for the brace as text, write `{{`")
        };
        if style.specs == 2 {
            return Err(source.error(range.start..start, "format specs nest only one level deep").into());
        }
        let mut at = delimiters::end_of_field_value(bytes, start).ok_or_else(unclosed)?;
        // Without backslashes, each nested f-string needs a different kind of quote, which limits this recursion.
        if let Some(offset) = source.text[start..at].find('\\') {
            let finding =
                source.error(start + offset..start + offset + 1, "an f-string's `{…}` cannot contain a backslash");
            return Err(finding.help("join that part to the f-string with `+`").into());
        }
        let value = super::parse_unresolved(source, start..at, source.span(range.start..at + 1))?;
        let shows_itself = bytes[at] == b'=';
        if shows_itself {
            at = source.skip_spaces(at + 1..range.end);
            self.text.push_str(&source.text[start..at]);
            self.note_text(start..at);
        }
        let mut conversion = match bytes[at..] {
            [b'!', b's', ..] => Some(Conversion::Str),
            [b'!', b'r', ..] => Some(Conversion::Repr),
            [b'!', ..] => return Err(source.error(at..at + 1, "the conversions are `!s` and `!r`").into()),
            _ => None,
        };
        at += conversion.map_or(0, |_| 2);
        let mut spec = None;
        if bytes.get(at) == Some(&b':') {
            let mut pieces = Pieces::new(source);
            let end = pieces.body(at + 1..range.end, Style { specs: style.specs + 1, ..style })?;
            spec = Some(pieces.finish(at + 1..end)?);
            at = end;
        } else if shows_itself {
            conversion.get_or_insert(Conversion::Repr);
        }
        if bytes.get(at) != Some(&b'}') {
            return Err(unclosed().into());
        }
        self.end_text();
        self.height = self.height.max(value.height.max(spec.as_ref().map_or(0, |spec| spec.height)) + 1);
        let spec = spec.map(|spec| Box::new(spec.expression));
        let kind = ExpressionKind::Format { value: Box::new(value.expression), conversion, spec };
        self.parts.push(Expression { span: source.span(range.start..at + 1), kind });
        Ok(at + 1)
    }
}
