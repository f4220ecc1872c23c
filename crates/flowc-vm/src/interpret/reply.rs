//! Finds the JSON in a model's answer.

use crate::Value;
use crate::error::Fallible;
use crate::limits::Meter;

/// The object that the answer is, or that its Markdown code fence holds.
pub(super) fn json_object_in(answer: &str, meter: &mut Meter) -> Fallible<Option<Value>> {
    // Parsed JSON takes several times the room of its text.
    meter.reserve(answer.len().saturating_mul(8))?;
    let object = |text: &str| Value::from_lenient_json(text).ok().filter(|value| value.as_object().is_some());
    Ok(object(answer).or_else(|| object(fenced(answer)?)))
}

/// From the first fence to the last, so that a fence inside one of the JSON's strings ends nothing.
fn fenced(answer: &str) -> Option<&str> {
    let (inside, _) = answer.split_once("```")?.1.rsplit_once("```")?;
    Some(inside.trim_start_matches(|letter: char| letter.is_ascii_alphabetic()))
}
