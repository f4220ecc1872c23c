//! Finds the JSON in a model's answer.

use crate::Value;
use crate::error::Fallible;
use crate::limits::Meter;

const FENCE: &str = "```";

/// The object that the answer is, or the first that one of its Markdown code fences holds.
pub(super) fn json_object_in(answer: &str, meter: &mut Meter) -> Fallible<Option<Value>> {
    // Parsed JSON takes several times the room of its text.
    meter.reserve(answer.len().saturating_mul(8))?;
    let object = |text: &str| Value::from_lenient_json(text).ok().filter(|value| value.as_object().is_some());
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

/// What the first fence holds, and what follows it. A fence inside a JSON string ends nothing.
fn fenced(text: &str) -> Option<(&str, &str)> {
    let inside = text.split_once(FENCE)?.1.trim_start_matches('`');
    let mut is_in_string = false;
    let mut bytes = inside.bytes().enumerate();
    while let Some((position, byte)) = bytes.next() {
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' if is_in_string => _ = bytes.next(),
            b'\n' => is_in_string = false,
            b'`' if !is_in_string && inside[position..].starts_with(FENCE) => {
                return Some((&inside[..position], inside[position..].trim_start_matches('`')));
            }
            _ => {}
        }
    }
    None
}
