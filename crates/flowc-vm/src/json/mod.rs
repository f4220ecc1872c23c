//! JSON text to values and back.

mod write;

use std::borrow::Cow;

use serde::de::DeserializeSeed;

pub(crate) use self::write::{TooLarge, Writer, deduct_minimum_size, write_number};
use crate::Value;
use crate::value::{BigIntegers, ValueSeed};

/// The default limit on the size of a value that is written out or rendered.
pub(crate) const MAX_OUTPUT: u64 = 256 << 20;

/// Dense JSON takes thirty times its length once it is read, so a limit on the text alone would not protect the host.
const MAX_PARSED_BYTES: usize = 2 << 30;

/// What the opening of an array or object takes.
const CONTAINER_BYTES: usize = 48 + size_of::<Value>();

/// Text that is not JSON, or a value that is too large to read or write.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct JsonError(Cause);

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error("{0}")]
    Read(serde_json::Error),
    #[error("the value exceeds the output limit of {MAX_OUTPUT} bytes")]
    TooLarge,
    #[error("it would take more than the limit of {} GiB of memory", MAX_PARSED_BYTES >> 30)]
    TooMuchMemory,
}

impl JsonError {
    pub(crate) const TOO_LARGE: JsonError = JsonError(Cause::TooLarge);

    /// Of an error from [`Value::from_lenient_json`], which refuses well-formed JSON for no other reason.
    pub(crate) fn is_too_deep(&self) -> bool {
        matches!(&self.0, Cause::Read(error) if error.is_data())
    }
}

impl Value {
    /// Reads JSON text. A byte-order mark is skipped; a duplicate key is an error, and so is text that would take more
    /// than about 2 GiB of memory.
    pub fn from_json(text: &str) -> Result<Value, JsonError> {
        read(check_parsed_size(text.strip_prefix('\u{feff}').unwrap_or(text))?, ValueSeed::new(true))
    }

    /// Reads what flowc wrote itself, such as an outcome or a conversation, which wraps values in a few more levels
    /// than [`from_json`](Self::from_json) allows.
    pub fn from_wrapped_json(text: &str) -> Result<Value, JsonError> {
        read(check_parsed_size(text.strip_prefix('\u{feff}').unwrap_or(text))?, ValueSeed::wrapped())
    }

    /// Reads JSON text as Python and JavaScript do, keeping the last value of a duplicate key.
    pub fn from_lenient_json(text: &str) -> Result<Value, JsonError> {
        read(text, ValueSeed::new(false))
    }

    /// Compact JSON, with numbers as JavaScript prints them. Fails past 256 MiB.
    pub fn to_json(&self) -> Result<String, JsonError> {
        self.to_text(false)
    }

    /// As [`to_json`](Self::to_json), indented.
    pub fn to_json_pretty(&self) -> Result<String, JsonError> {
        self.to_text(true)
    }

    /// Appends what [`to_json`](Self::to_json) gives, or on failure nothing.
    pub fn write_json(&self, output: &mut Vec<u8>) -> Result<(), JsonError> {
        self.write_styled(output, false)
    }

    fn write_styled(&self, output: &mut Vec<u8>, indented: bool) -> Result<(), JsonError> {
        let start = output.len();
        Writer::new(output, MAX_OUTPUT).indented(indented).value(self).map_err(|TooLarge| {
            output.truncate(start);
            JsonError::TOO_LARGE
        })
    }

    fn to_text(&self, indented: bool) -> Result<String, JsonError> {
        let mut output = Vec::with_capacity(256);
        self.write_styled(&mut output, indented)?;
        // The writer copies whole texts and adds only ASCII.
        Ok(String::from_utf8(output).unwrap_or_default())
    }
}

fn read(text: &str, seed: ValueSeed<'_>) -> Result<Value, JsonError> {
    read_once(text, seed.with_big_integers(&BigIntegers::Unexpected)).or_else(|_| {
        let (text, integers) = extract_big_integers(text);
        read_once(&text, seed.with_big_integers(&BigIntegers::Listed(integers.into_iter().into())))
    })
}

fn read_once(text: &str, seed: ValueSeed<'_>) -> Result<Value, JsonError> {
    let mut reader = serde_json::Deserializer::from_str(text);
    // The seed counts the nesting itself, against the language's own limit.
    reader.disable_recursion_limit();
    seed.deserialize(&mut reader)
        .and_then(|value| reader.end().map(|()| value))
        .map_err(|error| JsonError(Cause::Read(error)))
}

fn check_parsed_size(text: &str) -> Result<&str, JsonError> {
    let fits = text.len() <= MAX_PARSED_BYTES / CONTAINER_BYTES || estimate_parsed_size(text) <= MAX_PARSED_BYTES;
    fits.then_some(text).ok_or(JsonError(Cause::TooMuchMemory))
}

/// About the bytes that JSON text takes as values.
pub(crate) fn estimate_parsed_size(text: &str) -> usize {
    let (mut in_string, mut is_escaped) = (false, false);
    let size_of_byte = |byte: u8| {
        in_string ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        match byte {
            b'[' | b'{' if !in_string => CONTAINER_BYTES,
            b',' | b':' if !in_string => size_of::<Value>(),
            _ => 1,
        }
    };
    text.bytes().map(size_of_byte).fold(0, usize::saturating_add)
}

/// The start of a value's JSON, for a message.
pub(crate) fn preview(value: &Value) -> String {
    const MAX_LENGTH: usize = 60;
    let shortened = value.as_str().map(|text| Value::from(&text[..text.ceil_char_boundary(MAX_LENGTH)]));
    let mut output = Vec::new();
    let complete = Writer::new(&mut output, 16 * MAX_LENGTH as u64).value(shortened.as_ref().unwrap_or(value)).is_ok();
    let text = String::from_utf8_lossy(&output);
    if complete && text.len() <= MAX_LENGTH {
        text.into()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(MAX_LENGTH)])
    }
}

/// 2^63. `serde_json` reads it exactly, it does not fit `i64`, and no integer that it replaces is shorter.
const PLACEHOLDER: &str = "9223372036854775808";

/// The text with placeholders, and the integers that they stand for. Text that is not JSON stays invalid.
fn extract_big_integers(text: &str) -> (Cow<'_, str>, Vec<Value>) {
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
