//! The parts of literals that Python and JavaScript spell almost alike: backslash escapes and numbers.
//!
//! The parsers of expressions and conditions share this code. Escapes differ in a few cases, which [`Dialect`] selects.
//! Each parser decides for itself which numbers to reject.

use std::borrow::Cow;

use flowc_vm::Value;

use super::source::{Parsed, Source};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    Python,
    JavaScript,
}

/// Decodes the escape at `start`, appends its character to `output`, and returns where it ends. The quoted text ends at
/// `end`.
pub(super) fn read_escape(
    source: Source,
    dialect: Dialect,
    start: usize,
    end: usize,
    output: &mut String,
) -> Parsed<usize> {
    use Dialect::{JavaScript, Python};
    let mut characters = source.text[start + 1..end].chars();
    let Some(character) = characters.next() else {
        output.push('\\');
        return Ok(end);
    };
    let rest = characters.as_str();
    let after = end - rest.len();
    let (code, length) = match (character, dialect) {
        ('\n', _) => return Ok(after),
        ('n', _) => (Some(0x0a), 0),
        ('r', _) => (Some(0x0d), 0),
        ('t', _) => (Some(0x09), 0),
        ('b', _) => (Some(0x08), 0),
        ('f', _) => (Some(0x0c), 0),
        ('v', _) => (Some(0x0b), 0),
        ('a', Python) => (Some(0x07), 0),
        ('x', _) => (hexadecimal(rest, 2), 2),
        ('U', Python) => (hexadecimal(rest, 8), 8),
        ('u', JavaScript) if rest.starts_with('{') => {
            let digits = rest[1..].bytes().take_while(u8::is_ascii_hexdigit).count();
            (hexadecimal(&rest[1..], digits).filter(|_| rest[1 + digits..].starts_with('}')), digits + 2)
        }
        ('u', _) => utf16(rest),
        ('0'..='7', Python) => {
            let more = rest.bytes().take(2).take_while(|digit| matches!(digit, b'0'..=b'7')).count();
            (u32::from_str_radix(&source.text[start + 1..after + more], 8).ok(), more)
        }
        ('0', JavaScript) if !rest.starts_with(|next: char| next.is_ascii_digit()) => (Some(0), 0),
        ('0'..='9', JavaScript) | ('N', Python) => (None, 0),
        ('\\' | '\'' | '"', _) | (_, JavaScript) => (Some(character.into()), 0),
        (_, Python) => {
            output.push('\\');
            return Ok(start + 1);
        }
    };
    let Some(character) = code.and_then(char::from_u32) else {
        let finding = source.error(start..after, format!("this `\\{character}` escape does not name a character"));
        return Err(finding.help("write a character as in `\\u00e9`, and a backslash as `\\\\`").into());
    };
    output.push(character);
    Ok(after + length)
}

/// Returns the code point after `\u`, and the length of its spelling. A surrogate pair counts as one character.
fn utf16(text: &str) -> (Option<u32>, usize) {
    let first = hexadecimal(text, 4);
    if let Some(high @ 0xd800..=0xdbff) = first
        && let Some(low @ 0xdc00..=0xdfff) = text[4..].strip_prefix("\\u").and_then(|rest| hexadecimal(rest, 4))
    {
        return (Some(0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00)), 10);
    }
    (first, 4)
}

fn hexadecimal(text: &str, length: usize) -> Option<u32> {
    let digits = text.get(..length).filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()))?;
    u32::from_str_radix(digits, 16).ok()
}

pub(super) enum Number {
    /// An integer, or `None` if it exceeds the limit on digits.
    Integer(Option<Value>),
    /// A float, which may be infinite.
    Float(f64),
}

/// Parses an unsigned number in decimal or with `0x`, `0o` or `0b`. It may have `_` between digits.
pub(super) fn read_number(written: &str) -> Option<Number> {
    let (radix, digits) = match written.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &written[2..]),
        [b'0', b'o' | b'O', ..] => (8, &written[2..]),
        [b'0', b'b' | b'B', ..] => (2, &written[2..]),
        _ => (10, written),
    };
    let is_digit = |character: char| character.is_digit(radix);
    let digits = if digits.contains('_') {
        // Python allows `0x_ff`.
        let digits = if radix == 10 { digits } else { digits.strip_prefix('_').unwrap_or(digits) };
        let between_digits = |at: usize| digits[..at].ends_with(is_digit) && digits[at + 1..].starts_with(is_digit);
        if !digits.match_indices('_').all(|(at, _)| between_digits(at)) {
            return None;
        }
        Cow::Owned(digits.replace('_', ""))
    } else {
        Cow::Borrowed(digits)
    };
    if digits.is_empty() || !digits.chars().all(is_digit) {
        return if radix == 10 { digits.parse().ok().map(Number::Float) } else { None };
    }
    Some(Number::Integer(Value::from_digits(&digits, radix)))
}

/// Whether a literal starts like `012`, which older languages read as octal.
pub(super) fn has_leading_zero(written: &str) -> bool {
    matches!(written.as_bytes(), [b'0', b'0'..=b'9' | b'_', ..])
}
