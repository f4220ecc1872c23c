//! Keeps the digits of integers beyond 64 bits, which `serde_json` would round to floats.
//!
//! Few texts hold one, so a text is first read as it is, and that reading stops at any number that may have been
//! rounded. Only then is the text searched for such integers. Each is replaced by a placeholder of the same length, so
//! that errors keep their positions, and a second reading swaps the placeholders for the integers, in order.

use std::borrow::Cow;

use crate::Value;

/// 2^63. `serde_json` reads it exactly, it does not fit `i64`, and no integer that it replaces is shorter.
const PLACEHOLDER: &str = "9223372036854775808";

/// The text with placeholders, and the integers that they stand for. Text that is not JSON stays invalid.
pub(super) fn extract(text: &str) -> (Cow<'_, str>, Vec<Value>) {
    let (mut replaced, mut integers) = (Cow::Borrowed(text), Vec::new());
    let (bytes, mut at, mut in_string) = (text.as_bytes(), 0, false);
    while let Some(&byte) = bytes.get(at) {
        let length = match byte {
            b'\\' if in_string => 2,
            b'-' | b'0'..=b'9' if !in_string => bytes[at..]
                .iter()
                .take_while(|byte| matches!(byte, b'0'..=b'9' | b'+' | b'-' | b'.' | b'e' | b'E'))
                .count(),
            _ => 1,
        };
        if length >= PLACEHOLDER.len()
            && let Some(integer) = big_integer(&text[at..at + length])
        {
            replaced.to_mut().replace_range(at..at + length, &format!("{PLACEHOLDER:length$}"));
            integers.push(integer);
        }
        in_string ^= byte == b'"';
        at += length;
    }
    (replaced, integers)
}

fn big_integer(number: &str) -> Option<Value> {
    let has_leading_zero = number.trim_start_matches('-').starts_with('0');
    Value::from_digits(number, 10).filter(|integer| integer.as_big_integer().is_some() && !has_leading_zero)
}
