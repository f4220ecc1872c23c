//! JSON text to values and back.

mod big_integers;
mod write;

use serde::de::DeserializeSeed;

pub(crate) use self::write::{TooLarge, Writer, deduct_minimum_size, write_number};
use crate::Value;
use crate::value::{BigIntegers, ValueSeed};

/// The default limit on the size of a value that is written out or rendered.
pub(crate) const MAX_OUTPUT: u64 = 256 << 20;

/// Dense JSON takes thirty times its length once it is read, so a limit on the text alone would not protect the host.
const MAX_READ: usize = 2 << 30;

/// What the opening of an array or object takes.
const CONTAINER: usize = 48 + size_of::<Value>();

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
    #[error("it would take more than the limit of {} GiB of memory", MAX_READ >> 30)]
    TooDense,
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
        read(if_it_fits(text.strip_prefix('\u{feff}').unwrap_or(text))?, ValueSeed::new(true))
    }

    /// Reads what flowc wrote itself, such as an outcome or a conversation, which wraps values in a few more levels
    /// than [`from_json`](Self::from_json) allows.
    #[doc(hidden)]
    pub fn from_wrapped_json(text: &str) -> Result<Value, JsonError> {
        read(if_it_fits(text.strip_prefix('\u{feff}').unwrap_or(text))?, ValueSeed::wrapped())
    }

    /// Reads JSON text as Python and JavaScript do, keeping the last value of a duplicate key.
    #[doc(hidden)]
    pub fn from_lenient_json(text: &str) -> Result<Value, JsonError> {
        read(text, ValueSeed::new(false))
    }

    /// Compact JSON, with numbers as JavaScript prints them. Fails past 256 MiB.
    pub fn to_json(&self) -> Result<String, JsonError> {
        self.to_text(false)
    }

    /// As [`to_json`](Self::to_json), indented.
    #[doc(hidden)]
    pub fn to_json_pretty(&self) -> Result<String, JsonError> {
        self.to_text(true)
    }

    /// Appends what [`to_json`](Self::to_json) gives, or on failure nothing.
    #[doc(hidden)]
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
        let (text, integers) = big_integers::extract(text);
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

fn if_it_fits(text: &str) -> Result<&str, JsonError> {
    let fits = text.len() <= MAX_READ / CONTAINER || size_once_read(text) <= MAX_READ;
    fits.then_some(text).ok_or(JsonError(Cause::TooDense))
}

/// About the bytes that JSON text takes as values.
pub(crate) fn size_once_read(text: &str) -> usize {
    let (mut in_string, mut is_escaped) = (false, false);
    let size_of_byte = |byte: u8| {
        in_string ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        match byte {
            b'[' | b'{' if !in_string => CONTAINER,
            b',' | b':' if !in_string => size_of::<Value>(),
            _ => 1,
        }
    };
    text.bytes().map(size_of_byte).fold(0, usize::saturating_add)
}

/// The start of a value's JSON, for a message.
pub(crate) fn preview(value: &Value) -> String {
    const LONGEST: usize = 60;
    let shortened = value.as_str().map(|text| Value::from(&text[..text.ceil_char_boundary(LONGEST)]));
    let mut output = Vec::new();
    let complete = Writer::new(&mut output, 16 * LONGEST as u64).value(shortened.as_ref().unwrap_or(value)).is_ok();
    let text = String::from_utf8_lossy(&output);
    if complete && text.len() <= LONGEST {
        text.into()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(LONGEST)])
    }
}
