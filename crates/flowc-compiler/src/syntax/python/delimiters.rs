//! Finds where an embedded expression or a string literal ends, before it is parsed.
//!
//! A template cannot just search for the next `}}`, because the expression may contain braces in its strings, dicts and
//! comments. These scanners know just enough of Python's lexical rules to skip over those.

use std::ops::Range;

use crate::syntax::source::{Parsed, Source};

/// Returns the end of the `{{ … }}` with which `range` starts. Braces in its strings and dicts do not end it.
pub(in crate::syntax) fn end_of_braces(source: Source, range: Range<usize>) -> Parsed<usize> {
    let bytes = &source.text.as_bytes()[..range.end];
    let inside = range.start + 2;
    let mut depth = 0_usize;
    let mut in_comment = false;
    let mut at = inside;
    while at < range.end {
        match bytes[at..] {
            [b'}', b'}', ..] if depth == 0 => return Ok(at + 2),
            [b'\n', ..] => in_comment = false,
            _ if in_comment => {}
            [b'#', ..] => in_comment = true,
            [b'{', ..] => depth += 1,
            [b'}', ..] => depth = depth.saturating_sub(1),
            [b'\'' | b'"', ..] => {
                at = string(bytes, at).map_or(range.end, |string| string.end);
                continue;
            }
            _ => {}
        }
        at += 1;
    }
    // If there is a `}}` later on, the real error is an unclosed quote or brace before it, and parsing finds that.
    let opener = source.span(range.start..inside);
    if let Some(length) = source.text[inside..range.end].find("}}") {
        super::parse(source, inside..inside + length, opener)?;
    }
    let finding = source.error(range.start..inside, "this `{{` is never closed");
    Err(finding.help("end the expression with `}}`; for the two braces as text, write `{{ '{{' }}`").into())
}

pub(super) struct Quoted {
    /// The range between the quotes.
    pub body: Range<usize>,
    pub end: usize,
}

/// Finds the string literal whose first quote is at `start`. Returns `None` if it is not closed.
///
/// Any string may contain line breaks, because inside YAML's double quotes `'\n'` has already become one.
pub(super) fn string(bytes: &[u8], start: usize) -> Option<Quoted> {
    let triple = [bytes[start]; 3];
    let quote = if bytes[start..].starts_with(&triple) { &triple[..] } else { &triple[..1] };
    let mut at = start + quote.len();
    while !bytes.get(at..)?.starts_with(quote) {
        at += if *bytes.get(at)? == b'\\' { 2 } else { 1 };
    }
    Some(Quoted { body: start + quote.len()..at, end: at + quote.len() })
}

/// Returns the end of the expression in an f-string's field that starts at `start`. It ends at its `=`, `!`, `:` or
/// `}`.
pub(super) fn end_of_field_value(bytes: &[u8], start: usize) -> Option<usize> {
    let mut depth = 0_usize;
    let mut at = start;
    loop {
        match bytes.get(at..)? {
            [] => return None,
            [b'\'' | b'"', ..] => at = string(bytes, at)?.end - 1,
            [b'=' | b'!' | b'<' | b'>', b'=', ..] => at += 1,
            [b'=' | b'!' | b':' | b'}', ..] if depth == 0 => return Some(at),
            [b'(' | b'[' | b'{', ..] => depth += 1,
            [b')' | b']' | b'}', ..] => depth = depth.saturating_sub(1),
            _ => {}
        }
        at += 1;
    }
}
