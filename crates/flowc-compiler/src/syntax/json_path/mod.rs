//! Parses JSONPath queries (RFC 9535) directly into the form that the VM evaluates.
//!
//! This is a recursive-descent parser with a limit on its depth. The RFC says exactly where white space is allowed, so
//! the parser reads characters and has no lexer. This file parses segments, selectors and literals, and [`filter`]
//! parses the expressions of filter selectors. As an extension, a query may start with `result` instead of `$`.

mod filter;

use flowc_vm::Value;
use flowc_vm::bytecode::Key;
use flowc_vm::bytecode::json_path::{Query, Segment, Selector};

use super::source::{Parsed, Source};
use crate::diagnostic::{Code, Finding, excerpt};

/// How deeply filters, parentheses and calls may nest. Each of them takes several levels of the stored query.
const MAX_DEPTH: usize = 32;

pub(super) fn parse(source: Source<'_>, findings: &mut Vec<Finding>) -> Option<Query> {
    // A block scalar ends with a line break that is not meant as part of the query.
    let text = source.text.strip_suffix('\n').unwrap_or(source.text);
    let parsed = Cursor { source, text, position: 0, depth: 0, warnings: findings }.whole_query();
    parsed.map_err(|finding| findings.push(*finding)).ok()
}

struct Cursor<'a> {
    source: Source<'a>,
    text: &'a str,
    position: usize,
    depth: usize,
    warnings: &'a mut Vec<Finding>,
}

impl<'a> Cursor<'a> {
    fn whole_query(&mut self) -> Parsed<Query> {
        if !self.eat("$") && self.name() != "result" {
            let finding = self.source.error(0..self.text.len(), "a `jsonPath` starts with `$` or `result`");
            return Err(Box::new(match self.position {
                0 => finding.help("write it like `$.items[0].price`"),
                _ => self.source.fix(finding.help(format!("write `$.{}`", excerpt(self.text))), 0..0, "$."),
            }));
        }
        let query = self.segments(false)?;
        if self.rest().is_empty() {
            return Ok(query);
        }
        let mut finding = self.expected("`.`, `[` or the end of the query");
        if self.rest().starts_with(['-', ' ']) && !self.rest().trim().is_empty() {
            finding.help = Some("a key with a space or punctuation in it goes in brackets: `$['first-name']`".into());
        } else if self.rest().starts_with('(') {
            finding.help =
                Some("functions are allowed only in a filter; compute with the value in a `static` variable".into());
        }
        Err(finding)
    }

    /// Parses the segments after `$` or `@`.
    fn segments(&mut self, relative: bool) -> Parsed<Query> {
        let mut segments = Vec::new();
        loop {
            let end = self.position;
            self.skip_spaces();
            let descendant = self.eat("..");
            let selectors = if self.eat("[") {
                self.bracketed()?
            } else if descendant || self.eat(".") {
                vec![self.shorthand()?]
            } else {
                self.position = end;
                return Ok(Query { relative, segments: segments.into() });
            };
            segments.push(Segment { descendant, selectors: selectors.into() });
        }
    }

    fn shorthand(&mut self) -> Parsed<Selector> {
        if self.eat("*") {
            return Ok(Selector::Wildcard);
        }
        match self.name() {
            "" => Err(self
                .expected("a key or `*`")
                .help("write an index as `[0]`, and any other key as `['key']`")
                .into()),
            name => Ok(Selector::Name(Key::new(name))),
        }
    }

    fn bracketed(&mut self) -> Parsed<Vec<Selector>> {
        let selectors = self.separated(",", Self::selector)?;
        self.require("]", "`,` or `]`")?;
        Ok(selectors)
    }

    fn selector(&mut self) -> Parsed<Selector> {
        let start = self.position;
        match self.peek() {
            Some('\'' | '"') => Ok(Selector::Name(Key::new(&self.string()?))),
            Some('-' | ':' | '0'..='9') => self.index_or_slice(),
            _ if self.eat("*") => Ok(Selector::Wildcard),
            _ if self.eat("?") => Ok(Selector::Filter(Box::new(self.nested(Self::test)?))),
            _ => Err(match self.name() {
                "" => self.expected("a quoted key, an index, a slice, `*` or a `?` filter"),
                name => {
                    let finding = self.source.error(start..self.position, "a key in brackets needs quotes");
                    self.source.offer(finding, start..self.position, &format!("'{name}'")).into()
                }
            }),
        }
    }

    fn index_or_slice(&mut self) -> Parsed<Selector> {
        let start = self.optional_integer()?;
        if let (false, Some(index)) = (self.eat(":"), start) {
            return Ok(Selector::Index(index));
        }
        let end = self.optional_integer()?;
        let step = if self.eat(":") { self.optional_integer()? } else { None };
        Ok(Selector::Slice { start, end, step: step.unwrap_or(1) })
    }

    /// Parses one or more items with a separator between them, and the white space around them.
    fn separated<T>(&mut self, separator: &str, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while items.is_empty() || self.eat(separator) {
            self.skip_spaces();
            items.push(item(self)?);
            self.skip_spaces();
        }
        Ok(items)
    }

    /// Parses the contents of the filter, parenthesis or call that the previous character opened, and enforces the
    /// depth limit.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_DEPTH {
            let span = self.source.span(self.position - 1..self.position);
            let finding =
                Finding::new(Code::Limit, span, format!("this query nests more than {MAX_DEPTH} levels deep"));
            return Err(finding.help("each filter, parenthesis and call is a level").into());
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Reads a key in the form that may follow a dot. The result is empty if there is none.
    fn name(&mut self) -> &'a str {
        if self.peek().is_some_and(|first| first.is_ascii_digit()) {
            return "";
        }
        self.take_while(|character| character.is_ascii_alphanumeric() || character == '_' || !character.is_ascii())
    }

    fn skip_spaces(&mut self) {
        self.take_while(|character| matches!(character, ' ' | '\t' | '\n' | '\r'));
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let taken = &rest[..rest.find(|character| !belongs(character)).unwrap_or(rest.len())];
        self.position += taken.len();
        taken
    }

    fn rest(&self) -> &'a str {
        &self.text[self.position..]
    }

    fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_next = self.rest().starts_with(text);
        self.position += if is_next { text.len() } else { 0 };
        is_next
    }

    fn require(&mut self, text: &str, wanted: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(wanted)) }
    }

    fn expected(&self, wanted: &str) -> Box<Finding> {
        let (range, found) = match self.peek() {
            None => (self.text.floor_char_boundary(self.position - 1)..self.position, "the query ends".into()),
            Some(character) => (self.position..self.position + character.len_utf8(), found(character)),
        };
        Box::new(self.source.error(range, format!("expected {wanted}, but {found}")))
    }
}

fn found(character: char) -> String {
    match character {
        _ if character.is_whitespace() => "found white space".into(),
        _ if character.is_control() => format!("found U+{:04X}", u32::from(character)),
        _ => format!("found `{character}`"),
    }
}

/// The RFC limits indexes to the integers that every JSON reader represents exactly.
const MAX_INDEX: u64 = (1 << 53) - 1;

impl Cursor<'_> {
    /// Parses an index or a bound of a slice, if there is one, and the white space around it.
    fn optional_integer(&mut self) -> Parsed<Option<i64>> {
        self.skip_spaces();
        let start = self.position;
        let is_negative = self.eat("-");
        let digits = self.take_while(|character| character.is_ascii_digit());
        let range = start..self.position;
        if digits.is_empty() {
            return if is_negative { Err(self.expected("a digit")) } else { Ok(None) };
        }
        if digits.starts_with('0') && range.len() > 1 {
            return Err(self.source.error(range, "an index has no leading zero, and zero has no sign").into());
        }
        self.skip_spaces();
        match self.text[range.clone()].parse::<i64>() {
            Ok(integer) if integer.unsigned_abs() <= MAX_INDEX => Ok(Some(integer)),
            _ => Err(self.source.error(range, format!("an index is at most {MAX_INDEX}")).into()),
        }
    }

    fn number(&mut self) -> Parsed<Value> {
        let start = self.position;
        let written = self.take_while(|character| character.is_ascii_alphanumeric() || "+-.".contains(character));
        Value::from_json(written)
            .map_err(|_| self.source.error(start..self.position, "this is not a number as JSON writes it").into())
    }

    fn string(&mut self) -> Parsed<String> {
        let start = self.position;
        let quote = if self.rest().starts_with('"') { '"' } else { '\'' };
        self.position += 1;
        let mut text = String::new();
        loop {
            text.push_str(self.take_while(|character| character != quote && character != '\\' && character >= ' '));
            match self.peek() {
                Some('\\') => text.push(self.escape(quote)?),
                Some(character) if character == quote => {
                    self.position += 1;
                    return Ok(text);
                }
                Some(control) => {
                    let range = self.position..self.position + 1;
                    let finding = self.source.error(range.clone(), "a control character must be escaped");
                    return Err(self.source.offer(finding, range, &format!("\\u{:04X}", u32::from(control))).into());
                }
                None => return Err(self.source.error(start..start + 1, "this quote is never closed").into()),
            }
        }
    }

    fn escape(&mut self, quote: char) -> Parsed<char> {
        let start = self.position;
        self.position += 1;
        let character = self.peek();
        self.position += character.map_or(0, char::len_utf8);
        let (character, help) = match character {
            Some('b') => return Ok('\u{8}'),
            Some('f') => return Ok('\u{c}'),
            Some('n') => return Ok('\n'),
            Some('r') => return Ok('\r'),
            Some('t') => return Ok('\t'),
            Some('u') => (self.code_point(), "`\\u` takes four hexadecimal digits, and surrogates come in pairs"),
            _ => (
                character.filter(|character| [quote, '/', '\\'].contains(character)),
                "write `\\\\` for a backslash, also in a pattern",
            ),
        };
        character.ok_or_else(|| self.source.error(start..self.position, "this is not a valid escape").help(help).into())
    }

    fn code_point(&mut self) -> Option<char> {
        let first = self.code_unit()?;
        let second = if (0xD800..0xDC00).contains(&first) && self.eat("\\u") { self.code_unit() } else { None };
        char::decode_utf16([first].into_iter().chain(second)).next()?.ok()
    }

    fn code_unit(&mut self) -> Option<u16> {
        let digits = self.rest().get(..4).filter(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
        self.position += digits.len();
        u16::from_str_radix(digits, 16).ok()
    }
}
