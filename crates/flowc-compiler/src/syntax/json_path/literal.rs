//! The numbers and quoted text of a query.

use flowc_vm::Value;

use super::Cursor;
use crate::syntax::source::Parsed;

/// The RFC keeps indexes to what every JSON reader holds exactly.
const LARGEST_INDEX: u64 = (1 << 53) - 1;

impl Cursor<'_> {
    /// An index or a part of a slice, with the white space around it.
    pub(super) fn optional_integer(&mut self) -> Parsed<Option<i64>> {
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
            Ok(integer) if integer.unsigned_abs() <= LARGEST_INDEX => Ok(Some(integer)),
            _ => Err(self.source.error(range, format!("an index is at most {LARGEST_INDEX}")).into()),
        }
    }

    pub(super) fn number(&mut self) -> Parsed<Value> {
        let start = self.position;
        let written = self.take_while(|character| character.is_ascii_alphanumeric() || "+-.".contains(character));
        Value::from_json(written)
            .map_err(|_| self.source.error(start..self.position, "this is not a number as JSON writes it").into())
    }

    pub(super) fn string(&mut self) -> Parsed<String> {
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
        let letter = self.peek();
        self.position += letter.map_or(0, char::len_utf8);
        let (character, help) = match letter {
            Some('b') => return Ok('\u{8}'),
            Some('f') => return Ok('\u{c}'),
            Some('n') => return Ok('\n'),
            Some('r') => return Ok('\r'),
            Some('t') => return Ok('\t'),
            Some('u') => (self.code_point(), "`\\u` takes four hexadecimal digits, and surrogates come in pairs"),
            _ => (
                letter.filter(|letter| [quote, '/', '\\'].contains(letter)),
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
