//! Finds the JSON object in a model's answer, for an `agent` node with an `extract`.
//!
//! Models often wrap the object that they were asked for. It may be the whole answer, stand in a Markdown code fence,
//! or have prose around it, so this module scans the text for balanced brackets and parses what it finds. It never
//! returns an object that is only a part of a larger value, so a truncated answer gives no object.

use crate::Value;
use crate::error::Fallible;
use crate::limits::Meter;

const FENCE: &str = "```";

/// Why an answer has no usable object.
#[derive(Debug, thiserror::Error)]
pub(super) enum ReplyError {
    #[error("the answer is not a JSON object")]
    NotAnObject,
    #[error("the answer holds several different JSON objects")]
    SeveralObjects,
}

/// Parses the whole answer as an object, or else the first Markdown code fence that holds one.
pub(super) fn whole_or_fenced_object(answer: &str, meter: &mut Meter) -> Fallible<Option<Value>> {
    // Parsed JSON takes several times as much memory as its text.
    meter.reserve(answer.len().saturating_mul(8))?;
    // If the answer starts as JSON, any fence in it is part of a string.
    if answer.trim_start().starts_with('{') {
        return Ok(parse_object(answer));
    }
    let mut rest = answer;
    while let Some((inside, after)) = split_fence(rest) {
        if let Some(found) = parse_object(inside.trim_start_matches(|character: char| character.is_ascii_alphabetic()))
        {
            return Ok(Some(found));
        }
        rest = after;
    }
    Ok(None)
}

/// Finds the single object in the answer. If there are several, exactly one must have a property that `schema`
/// declares.
pub(super) fn only_object(answer: &str, schema: &Value, meter: &mut Meter) -> Fallible<Result<Value, ReplyError>> {
    meter.reserve(answer.len().saturating_mul(8))?;
    if let Ok(whole) = Value::from_lenient_json(answer) {
        return Ok(Some(whole).filter(|whole| whole.as_object().is_some()).ok_or(ReplyError::NotAnObject));
    }
    let (mut found, mut rest) = (Vec::new(), answer);
    while let Some((span, after)) = split_brackets(rest) {
        match Value::from_lenient_json(span) {
            Ok(value) => found.extend(Some(value).filter(|value| value.as_object().is_some_and(|it| !it.is_empty()))),
            // This malformed JSON may be the real answer, and an earlier object only an example.
            Err(_) if looks_like_json(span) => return Ok(Err(ReplyError::NotAnObject)),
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
        Some(_) if !found.is_empty() => Err(ReplyError::SeveralObjects),
        Some(only) => Ok(only),
        // A stray brace in the prose may have hidden a fence.
        None => whole_or_fenced_object(answer, meter)?.ok_or(ReplyError::NotAnObject),
    })
}

fn looks_like_json(span: &str) -> bool {
    span.trim_start_matches(|character: char| "[{".contains(character) || character.is_whitespace()).starts_with('"')
}

fn parse_object(text: &str) -> Option<Value> {
    Value::from_lenient_json(text).ok().filter(|value| value.as_object().is_some())
}

/// The content of the first code fence, and the text after it.
fn split_fence(text: &str) -> Option<(&str, &str)> {
    let inside = text.split_once(FENCE)?.1.trim_start_matches('`');
    let (end, _) = outside_strings(inside).find(|&(at, byte)| byte == b'`' && inside[at..].starts_with(FENCE))?;
    Some((&inside[..end], inside[end..].trim_start_matches('`')))
}

/// The text of the first object, or of an array that starts with one, and the text after it. A bracket that is never
/// closed extends to the end.
fn split_brackets(text: &str) -> Option<(&str, &str)> {
    let before = &text[..text.find('{')?];
    let array_start = before.trim_end().strip_suffix('[').map(str::len);
    let (text, mut depth) = (&text[array_start.unwrap_or(before.len())..], 0_isize);
    let closing = outside_strings(text).find(|&(_, byte)| {
        depth += isize::from(b"[{".contains(&byte)) - isize::from(b"]}".contains(&byte));
        depth == 0
    });
    Some(text.split_at(closing.map_or(text.len(), |(end, _)| end + 1)))
}

/// The bytes that are not inside a JSON string, each with its position. An unclosed string ends with its line.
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
