//! Finds the JSON object in a model's answer.
//!
//! The object may be the whole answer, stand in a Markdown code fence, or have prose around it. A part of a larger
//! value is never taken for the whole, so an answer that was cut off gives nothing.

use crate::Value;
use crate::error::Fallible;
use crate::limits::Meter;

const FENCE: &str = "```";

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

/// The one object that stands among other words. Of several, it is the only one that has a key of the `schema`.
pub(super) fn object_in_prose(answer: &str, schema: &Value, meter: &mut Meter) -> Fallible<Option<Value>> {
    meter.reserve(answer.len().saturating_mul(8))?;
    if Value::from_lenient_json(answer).is_ok() {
        return Ok(None);
    }
    let (mut found, mut rest) = (Vec::new(), answer);
    while let Some((inside, after)) = braced(rest) {
        found.extend(object(inside).filter(|found| found.as_object().is_some_and(|found| !found.is_empty())));
        rest = after;
    }
    found.dedup();
    if found.len() > 1 {
        let is_declared = |key: &str| schema.get("properties").is_some_and(|declared| declared.get(key).is_some());
        found.retain(|found| found.as_object().is_some_and(|found| found.iter().any(|(key, _)| is_declared(key))));
    }
    Ok(found.pop().filter(|_| found.is_empty()))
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

/// The text from the first `{` to the `}` that closes it, and what follows.
fn braced(text: &str) -> Option<(&str, &str)> {
    let (text, mut depth) = (&text[text.find('{')?..], 0_isize);
    let (end, _) = outside_strings(text).find(|&(_, byte)| {
        depth += isize::from(byte == b'{') - isize::from(byte == b'}');
        depth == 0
    })?;
    Some(text.split_at(end + 1))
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
