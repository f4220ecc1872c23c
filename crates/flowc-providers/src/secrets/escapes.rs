//! Undoes the escapes of URLs, JSON and HTML, so that a secret is found however a server has quoted it.
//!
//! Encoders differ in which characters they escape, so it is simpler to decode the text than to list the spellings of a
//! secret. The decoded text is only searched. A match in it is mapped back to the original, which is what gets masked.

use std::ops::Range;

/// The most bytes that an escape has for each byte that it stands for, as in `&equals;`.
pub(super) const MAX_EXPANSION: usize = 8;

/// The text with one layer of escapes undone. `None` if it has none.
pub(super) fn unescape(text: &str) -> Option<String> {
    let (mut plain, mut done) = (String::new(), 0);
    for (range, character) in escapes(text) {
        plain.push_str(&text[done..range.start]);
        plain.push(character);
        done = range.end;
    }
    (done > 0).then(|| plain + &text[done..])
}

/// Turns byte offsets in `unescape(text)` into the corresponding ones in `text`.
pub(super) fn map_back<'a>(text: &str, offsets: impl Iterator<Item = &'a mut usize>) {
    let mut offsets: Vec<_> = offsets.collect();
    offsets.sort();
    let (mut escapes, mut removed) = (escapes(text).peekable(), 0);
    for offset in offsets {
        while let Some((range, character)) = escapes.next_if(|(range, _)| range.start - removed < *offset) {
            removed += range.len() - character.len_utf8();
        }
        *offset += removed;
    }
}

/// Each escape in the text, with the character that it stands for.
fn escapes(text: &str) -> impl Iterator<Item = (Range<usize>, char)> {
    let mut done = 0;
    memchr::memchr3_iter(b'%', b'\\', b'&', text.as_bytes()).filter_map(move |start| {
        let rest = text.as_bytes().get(start..).filter(|_| start >= done)?;
        let (length, character) = match rest[0] {
            b'%' => percent_escape(rest),
            b'\\' => backslash_escape(rest),
            _ => character_reference(rest),
        }?;
        done = start + length;
        Some((start..done, character))
    })
}

fn number(digits: &[u8], radix: u32) -> Option<u32> {
    let append = |number: u32, &digit| number.checked_mul(radix)?.checked_add(char::from(digit).to_digit(radix)?);
    digits.iter().try_fold(0, append).filter(|_| !digits.is_empty())
}

/// The number after `prefix`, in `width` hexadecimal digits.
fn hexadecimal(bytes: &[u8], prefix: &[u8], width: usize) -> Option<u32> {
    number(bytes.strip_prefix(prefix)?.get(..width)?, 16)
}

/// `%2F`, or one of those for each byte of a character in UTF-8.
fn percent_escape(bytes: &[u8]) -> Option<(usize, char)> {
    let mut encoded = [0; 4];
    for index in 0..encoded.len() {
        encoded[index] = hexadecimal(bytes.get(3 * index..)?, b"%", 2)? as u8;
        if let Ok(character) = str::from_utf8(&encoded[..=index]) {
            return Some((3 * (index + 1), character.chars().next()?));
        }
    }
    None
}

/// `\/`, `\n`, `\x2f`, `\u002f`, or a surrogate pair.
fn backslash_escape(bytes: &[u8]) -> Option<(usize, char)> {
    match *bytes.get(1)? {
        b'x' => Some((4, char::from_u32(hexadecimal(bytes, b"\\x", 2)?)?)),
        b'u' => {
            let units = [0, 6].into_iter().map_while(|at| Some(hexadecimal(bytes.get(at..)?, b"\\u", 4)? as u16));
            let character = char::decode_utf16(units).next()?.ok()?;
            Some((6 * character.len_utf16(), character))
        }
        b'n' => Some((2, '\n')),
        b'r' => Some((2, '\r')),
        b't' => Some((2, '\t')),
        byte => byte.is_ascii_punctuation().then_some((2, byte.into())),
    }
}

/// `&#47;`, `&#x2F;` or `&sol;`.
fn character_reference(bytes: &[u8]) -> Option<(usize, char)> {
    let end = bytes.iter().take("&#x10FFFF;".len()).position(|&byte| byte == b';')?;
    let character = match &bytes[1..end] {
        [b'#', b'x' | b'X', digits @ ..] => char::from_u32(number(digits, 16)?)?,
        [b'#', digits @ ..] => char::from_u32(number(digits, 10)?)?,
        b"amp" => '&',
        b"apos" => '\'',
        b"equals" => '=',
        b"gt" => '>',
        b"lt" => '<',
        b"plus" => '+',
        b"quot" => '"',
        b"sol" => '/',
        _ => return None,
    };
    Some((end + 1, character))
}
