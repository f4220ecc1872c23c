//! Parses templates: text that contains `${…}` and `$<…>` placeholders and `{{ … }}` expressions.
//!
//! The [`Scanner`] makes one pass over the text, and hands each *piece* (a placeholder or an expression) to its own
//! parser. It also parses the `${Array([…])}` form, whose items are templates themselves. An opening `${` that is never
//! closed is ordinary text.
//!
//! A template that consists of exactly one piece keeps the type of that piece's value. Any other template gives text.

use std::ops::Range;

use flowc_vm::Value;

use super::literal::{self, Dialect};
use super::placeholder::{path_length, placeholder};
use super::source::{Parsed, Source, too_deep};
use super::tree::{Field, FieldKind};
use super::{NESTING_LIMIT, is_identifier, python};
use crate::diagnostic::Finding;
use crate::span::Span;

pub(super) fn template(source: Source, findings: &mut Vec<Finding>) -> Field {
    let span = source.whole();
    if !source.text.as_bytes().contains(&b'$') && !source.text.contains("{{") {
        return Field { span, kind: FieldKind::Constant(source.text.into()) };
    }
    match Scanner::new(source, findings).parts(0..source.text.len(), Mode::Plain) {
        Ok((parts, _)) => join(parts, span),
        Err(finding) => {
            findings.push(*finding);
            Field { span, kind: FieldKind::Invalid }
        }
    }
}

pub(super) fn dynamic(source: Source, findings: &mut Vec<Finding>) -> Field {
    // A block scalar ends with a line break that is not meant as part of the text.
    let text = source.text.trim_end_matches('\n');
    if !text.starts_with('{') || text.starts_with("{{") || !text.ends_with('}') {
        return template(source, findings);
    }
    Scanner::new(source, findings).expression(0..text.len(), 1)
}

/// Rejects a Handlebars block such as `{{#if x}}`, which would otherwise parse as a Python comment. The error ends the
/// scan, so the matching `{{/if}}` is not reported too.
fn reject_block(source: Source, range: Range<usize>) -> Parsed<()> {
    let start = source.skip_spaces(range.start + 2..range.end);
    let Some(rest) = source.text[start..range.end].strip_prefix(['#', '/']) else { return Ok(()) };
    let word = rest.split(|character: char| !character.is_alphanumeric()).next().unwrap_or(rest);
    let help = match word {
        "if" | "unless" => "choose with an expression, as in `{{ 'Welcome back' if dictionary.vip else '' }}`",
        "each" => "repeat with an expression, as in `{{ ', '.join(row.name for row in dictionary.rows) }}`",
        "with" => "write each path in full, as in `{{ dictionary.user.name }}`",
        _ => return Ok(()),
    };
    let block = start..start + 1 + word.len();
    let message = format!("a template has no blocks such as `{{{{{}}}}}`", &source.text[block.clone()]);
    Err(source.error(range.start..block.end, message).help(help).into())
}

/// Reports `{{{ name }}}`, with which Handlebars inserts a value without escaping it.
fn triple_braces(source: Source, range: Range<usize>) -> Option<Finding> {
    let path = source.text[range.clone()].strip_prefix("{{{")?.strip_suffix("}}}")?.trim();
    path.split('.').all(is_identifier).then(|| {
        let finding = source.error(range.clone(), "an expression has two braces on each side, and is never escaped");
        source.offer(finding, range, &format!("{{{{ {path} }}}}"))
    })
}

/// Combines the parts into one field. A single part keeps its type, and any other number of parts gives text.
fn join(mut parts: Vec<Field>, span: Span) -> Field {
    match parts.len() {
        1 => match parts.remove(0) {
            Field { kind: kind @ FieldKind::Constant(_), .. } => Field { span, kind },
            part => part,
        },
        _ => Field { span, kind: text_of(parts) },
    }
}

fn text_of(mut parts: Vec<Field>) -> FieldKind {
    match parts.as_slice() {
        [] => FieldKind::Constant("".into()),
        [Field { kind: FieldKind::Constant(_), .. }] => parts.remove(0).kind,
        _ => FieldKind::Text(parts),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Plain,
    /// The text is between quotes, so a backslash starts an escape.
    Quoted,
    /// The text is an item of `Array([…])`, which ends at a comma or at the closing bracket.
    Item,
}

/// Scans the text of a template. The lexer of conditions also uses it to read operands.
///
/// An error inside a piece whose end is known is added to `findings`, and scanning continues. Any other error is
/// returned.
pub(super) struct Scanner<'a, 'f> {
    source: Source<'a>,
    pub findings: &'f mut Vec<Finding>,
    /// How many arrays are open.
    depth: usize,
    /// The greatest nesting depth of any piece so far.
    pub height: usize,
    /// The offsets of the last `}` and the last `>` in the text, computed on first use.
    last_closers: Option<[Option<usize>; 2]>,
}

impl<'a, 'f> Scanner<'a, 'f> {
    pub fn new(source: Source<'a>, findings: &'f mut Vec<Finding>) -> Self {
        Scanner { source, findings, depth: 0, height: 0, last_closers: None }
    }

    /// Reads the parts in `range`, and returns where they end.
    fn parts(&mut self, range: Range<usize>, mode: Mode) -> Parsed<(Vec<Field>, usize)> {
        let source = self.source;
        let bytes = &source.text.as_bytes()[..range.end];
        let mut parts = Vec::new();
        let mut literal = Literal { start: range.start, copied: range.start, unescaped: String::new() };
        let mut brackets = 0_usize;
        let mut at = range.start;
        while let Some(&byte) = bytes.get(at) {
            match (byte, mode) {
                (b'$' | b'{', _) => {
                    if let Some((part, end)) = self.piece(at..range.end)? {
                        parts.extend(literal.take(source, at, end));
                        parts.push(part);
                        at = end;
                        continue;
                    }
                }
                (b'\\', Mode::Quoted) => {
                    literal.unescaped.push_str(&source.text[literal.copied..at]);
                    at = literal::read_escape(source, Dialect::JavaScript, at, range.end, &mut literal.unescaped)?;
                    literal.copied = at;
                    continue;
                }
                (b',' | b']', Mode::Item) if brackets == 0 => break,
                (b'[', Mode::Item) => brackets += 1,
                (b']', Mode::Item) => brackets -= 1,
                _ => {}
            }
            at += 1;
        }
        let end = if mode == Mode::Item { literal.start + source.text[literal.start..at].trim_end().len() } else { at };
        parts.extend(literal.take(source, end, at));
        Ok((parts, at))
    }

    /// If `range` starts with a placeholder or `{{ … }}`, reads it and returns where it ends.
    pub fn piece(&mut self, range: Range<usize>) -> Parsed<Option<(Field, usize)>> {
        let source = self.source;
        let closer = match source.text.as_bytes()[range.clone()] {
            [b'{', b'{', ..] => {
                reject_block(source, range.clone())?;
                let end = python::end_of_braces(source, range.clone())?;
                if let Some(finding) = triple_braces(source, range.start..end) {
                    self.findings.push(finding);
                    return Ok(Some((Field { span: source.span(range.start..end), kind: FieldKind::Invalid }, end)));
                }
                return Ok(Some((self.expression(range.start..end, 2), end)));
            }
            // This is a dollar sign before an expression, as in `${{ total }}`.
            [b'$', b'{', b'{', ..] => return Ok(None),
            [b'$', b'{', ..] => '}',
            [b'$', b'<', ..] => '>',
            _ => return Ok(None),
        };
        let inside = source.skip_spaces(range.start + 2..range.end);
        let (kind, end) = if source.text[inside..range.end].starts_with("Array(") {
            if !self.may_be_closed(inside, closer) {
                return Ok(None);
            }
            self.array(range.start, inside + "Array(".len()..range.end, closer)?
        } else {
            let Some(length) = path_length(&source.text[inside..range.end], closer) else { return Ok(None) };
            (FieldKind::Placeholder(placeholder(source, inside..inside + length)), inside + length + 1)
        };
        Ok(Some((Field { span: source.span(range.start..end), kind }, end)))
    }

    /// Reads a quoted string. `range` includes the quotes, and the result is always text.
    pub fn quoted(&mut self, range: Range<usize>) -> Parsed<Field> {
        let (parts, _) = self.parts(range.start + 1..range.end - 1, Mode::Quoted)?;
        Ok(Field { span: self.source.span(range), kind: text_of(parts) })
    }

    /// Returns the end of the quoted string with which `range` starts. A `{{ … }}` inside it may contain any quotes.
    pub fn end_of_quoted(&self, range: Range<usize>) -> Parsed<Option<usize>> {
        let bytes = &self.source.text.as_bytes()[..range.end];
        let mut at = range.start + 1;
        while at < range.end {
            at = match bytes[at..] {
                [b'\\', ..] => at + 2,
                [b'{', b'{', ..] => python::end_of_braces(self.source, at..range.end)?,
                [byte, ..] if byte == bytes[range.start] => return Ok(Some(at + 1)),
                _ => at + 1,
            };
        }
        Ok(None)
    }

    /// Reads an expression. `range` includes the given number of `braces` on each side.
    fn expression(&mut self, range: Range<usize>, braces: usize) -> Field {
        let span = self.source.span(range.clone());
        let kind = match python::parse(self.source, range.start + braces..range.end - braces, span) {
            Ok(node) if self.depth + node.height > NESTING_LIMIT => Err(too_deep(span)),
            Ok(node) => {
                self.height = self.height.max(self.depth + node.height);
                Ok(FieldKind::Expression(Box::new(node.expression)))
            }
            Err(finding) => Err(*finding),
        };
        Field { span, kind: kind.map_err(|finding| self.findings.push(finding)).unwrap_or(FieldKind::Invalid) }
    }

    fn may_be_closed(&mut self, at: usize, closer: char) -> bool {
        let text = self.source.text;
        let [brace, angle] = *self.last_closers.get_or_insert_with(|| [text.rfind('}'), text.rfind('>')]);
        if closer == '}' { brace > Some(at) } else { angle > Some(at) }
    }

    /// Reads what follows `Array(` in the placeholder that opens at `start`, and returns where the placeholder ends.
    fn array(&mut self, start: usize, range: Range<usize>, closer: char) -> Parsed<(FieldKind, usize)> {
        let source = self.source;
        if self.depth == NESTING_LIMIT {
            return Err(too_deep(source.span(start..range.start)).into());
        }
        let after = |at: usize, mark: char| {
            let at = source.skip_spaces(at..range.end);
            source.text[at..range.end].starts_with(mark).then_some(at + 1)
        };
        let expect = |at: usize, mark: char| {
            after(at, mark).ok_or_else(|| {
                let opener = &source.text[start..start + 2];
                let finding = source.error(start..at, format!("expected `{mark}` in this `Array`"));
                Box::new(finding.help(format!("an array is written `{opener}Array([red, \"a, b\", 2]){closer}`")))
            })
        };
        let mut items = Vec::new();
        let mut at = range.start;
        if after(at, ')').is_none() {
            at = expect(at, '[')?;
            self.depth += 1;
            self.height = self.height.max(self.depth);
            while after(at, ']').is_none() {
                let (item, end) = self.item(source.skip_spaces(at..range.end)..range.end)?;
                items.push(item);
                at = end;
                let Some(next) = after(at, ',') else { break };
                at = next;
            }
            self.depth -= 1;
            at = expect(at, ']')?;
        }
        Ok((FieldKind::Array(items), expect(expect(at, ')')?, closer)?))
    }

    /// Reads the array item with which `range` starts, and returns where it ends.
    fn item(&mut self, range: Range<usize>) -> Parsed<(Field, usize)> {
        let source = self.source;
        if source.text[range.clone()].starts_with('"')
            && let Some(end) = self.end_of_quoted(range.clone())?
            && source.text[end..range.end].trim_start().starts_with([',', ']'])
        {
            return Ok((self.quoted(range.start..end)?, end));
        }
        let (parts, end) = self.parts(range.clone(), Mode::Item)?;
        let written = source.trim(range.start..end);
        let mut item = join(parts, source.span(written.clone()));
        let written = &source.text[written];
        if matches!(item.kind, FieldKind::Constant(_))
            && !written.starts_with(['[', '{'])
            && let Ok(scalar) = Value::from_json(written)
        {
            item.kind = FieldKind::Constant(scalar);
        }
        Ok((item, end))
    }
}

/// The literal text since the last piece. It is copied into a buffer only if it contains an escape.
struct Literal {
    start: usize,
    /// The text before this offset is already in `unescaped`.
    copied: usize,
    unescaped: String,
}

impl Literal {
    /// Returns the text up to `end`, unless it is empty. The next literal starts at `next`.
    fn take(&mut self, source: Source, end: usize, next: usize) -> Option<Field> {
        let (start, rest) = (self.start, &source.text[self.copied..end]);
        (self.start, self.copied) = (next, next);
        let text = match (self.unescaped.as_str(), rest) {
            ("", "") => return None,
            ("", _) => Value::from(rest),
            _ => Value::from(std::mem::take(&mut self.unescaped) + rest),
        };
        Some(Field { span: source.span(start..end), kind: FieldKind::Constant(text) })
    }
}
