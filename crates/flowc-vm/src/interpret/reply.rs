//! Finds the JSON object in a model's answer.
//!
//! The object may be the whole answer, stand in a Markdown code fence, or have prose around it. A part of a larger
//! value is never taken for the whole, so an answer that was cut off gives nothing.

use crate::Value;
use crate::error::Fallible;
use crate::limits::Meter;

const FENCE: &str = "```";

/// How an error's message goes on after "the answer".
pub(super) const NOT_AN_OBJECT: &str = "is not a JSON object";

/// The object that the answer is, or the first that one of its Markdown code fences holds.
pub(super) fn whole_or_fenced_object(answer: &str, meter: &mut Meter) -> Fallible<Option<Value>> {
    // Parsed JSON takes several times the room of its text.
    meter.reserve(answer.len().saturating_mul(8))?;
    // In what starts as JSON, a fence can only be part of a string.
    if answer.trim_start().starts_with('{') {
        return Ok(object(answer));
    }
    let mut rest = answer;
    while let Some((inside, after)) = fenced(rest) {
        if let Some(found) = object(inside.trim_start_matches(|letter: char| letter.is_ascii_alphabetic())) {
            return Ok(Some(found));
        }
        rest = after;
    }
    Ok(None)
}

/// The one object that the answer is or holds. Of several, it is the only one that has a key of the `schema`.
pub(super) fn only_object(answer: &str, schema: &Value, meter: &mut Meter) -> Fallible<Result<Value, &'static str>> {
    meter.reserve(answer.len().saturating_mul(8))?;
    if let Ok(whole) = Value::from_lenient_json(answer) {
        return Ok(Some(whole).filter(|whole| whole.as_object().is_some()).ok_or(NOT_AN_OBJECT));
    }
    let (mut found, mut rest) = (Vec::new(), answer);
    while let Some((span, after)) = bracketed(rest) {
        match Value::from_lenient_json(span) {
            Ok(value) => found.extend(Some(value).filter(|value| value.as_object().is_some_and(|it| !it.is_empty()))),
            // This may be the real answer, and an earlier object only an example.
            Err(_) if looks_like_json(span) => return Ok(Err(NOT_AN_OBJECT)),
            Err(_) => {}
        }
        rest = after;
    }
    found.dedup();
    if found.len() > 1 {
        let is_declared = |key: &str| schema.get("properties").is_none_or(|declared| declared.get(key).is_some());
        found.retain(|found| found.as_object().is_some_and(|found| found.iter().any(|(key, _)| is_declared(key))));
    }
    Ok(match found.pop() {
        Some(_) if !found.is_empty() => Err("holds several different JSON objects"),
        Some(only) => Ok(only),
        // A stray brace in the prose may have hidden a fence.
        None => whole_or_fenced_object(answer, meter)?.ok_or(NOT_AN_OBJECT),
    })
}

fn looks_like_json(span: &str) -> bool {
    span.trim_start_matches(|letter: char| "[{".contains(letter) || letter.is_whitespace()).starts_with('"')
}

fn object(text: &str) -> Option<Value> {
    Value::from_lenient_json(text).ok().filter(|value| value.as_object().is_some())
}

/// What the first fence holds, and what follows it.
fn fenced(text: &str) -> Option<(&str, &str)> {
    let inside = text.split_once(FENCE)?.1.trim_start_matches('`');
    let (end, _) = outside_strings(inside).find(|&(at, byte)| byte == b'`' && inside[at..].starts_with(FENCE))?;
    Some((&inside[..end], inside[end..].trim_start_matches('`')))
}

/// The first object, or array that opens with one, and what follows it. One that never closes runs to the end.
fn bracketed(text: &str) -> Option<(&str, &str)> {
    let before = &text[..text.find('{')?];
    let array_start = before.trim_end().strip_suffix('[').map(str::len);
    let (text, mut depth) = (&text[array_start.unwrap_or(before.len())..], 0_isize);
    let closing = outside_strings(text).find(|&(_, byte)| {
        depth += isize::from(b"[{".contains(&byte)) - isize::from(b"]}".contains(&byte));
        depth == 0
    });
    Some(text.split_at(closing.map_or(text.len(), |(end, _)| end + 1)))
}

/// The bytes that are not inside a JSON string, each with its position. A string ends with its line at the latest.
fn outside_strings(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let (mut is_in_string, mut is_escaped) = (false, false);
    text.bytes().enumerate().filter(move |&(_, byte)| {
        match byte {
            _ if std::mem::take(&mut is_escaped) => {}
            b'"' => is_in_string = !is_in_string,
            b'\\' => is_escaped = is_in_string,
            b'\n' => is_in_string = false,
            _ => {}
        }
        !is_in_string
    })
}
