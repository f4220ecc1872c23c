//! Reads a run's input, which is one JSON object that becomes its first dictionary.
//!
//! People often give something close to JSON: a Python literal, a file with comments, or JSON Lines. The errors here name
//! such a cause when they can recognise it.

use std::io::Read;
use std::path::Path;

use flowc_system::files::{BYTE_ORDER_MARK, FileError, open, read_stream};
use flowc_vm::{Object, Value};
use serde::de::IgnoredAny;

/// Why a text cannot be a run's input.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum InputError {
    /// It is blank.
    #[error("expected a JSON object, but this is empty")]
    Empty,
    /// It is JSON Lines.
    #[error("expected one JSON object, found one on each line; `--each` runs those")]
    SeveralObjects,
    /// It is JSON of this other type.
    #[error("expected a JSON object, found {0}")]
    NotAnObject(&'static str),
    /// It is not JSON.
    #[error("not valid JSON: {message}{}", hint.map(|hint| format!("; {hint}")).unwrap_or_default())]
    Syntax {
        /// What the parser found, and where.
        message: String,
        /// The likely cause.
        hint: Option<&'static str>,
    },
    /// It is JSON that flowc refuses, for example because it repeats a key or nests too deeply.
    #[error("{message}")]
    Refused {
        /// What the parser found, and where.
        message: String,
    },
}

/// Reads a run's input from a file.
pub fn read_input_file(path: &Path) -> Result<Object, FileError> {
    read_input(open(path)?, path)
}

/// Reads a run's input from a stream. Errors call it `name`.
pub fn read_input(reader: impl Read, name: &Path) -> Result<Object, FileError> {
    let text = read_stream(reader, name)?;
    parse_input(&text).map_err(|error| {
        let mut lines = text.lines().filter(|line| !line.trim_start_matches(BYTE_ORDER_MARK).trim().is_empty());
        let cause = match lines.next() {
            None => InputError::Empty,
            Some(first) if [first, lines.next().unwrap_or("")].iter().all(|line| parse_input(line).is_ok()) => {
                InputError::SeveralObjects
            }
            Some(_) => error,
        };
        FileError::new(name, cause)
    })
}

/// Parses a run's input.
pub fn parse_input(text: &str) -> Result<Object, InputError> {
    let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    let value = Value::from_json(text).map_err(|error| explain(text, &error.to_string()))?;
    value.as_object().cloned().ok_or(InputError::NotAnObject(value.description()))
}

/// Rewrites the parser's message so that its column counts characters, and adds the likely cause.
fn explain(text: &str, message: &str) -> InputError {
    let locate = || {
        let (what, place) = message.rsplit_once(" at line ")?;
        let (number, column) = place.split_once(" column ")?;
        let line = text.split('\n').nth(number.parse::<usize>().ok()?.checked_sub(1)?)?;
        Some((what, number, line.split_at(line.floor_char_boundary(column.parse::<usize>().ok()?.saturating_sub(1)))))
    };
    let Some((what, line, (before, rest))) = locate() else {
        return InputError::Refused { message: message.to_owned() };
    };
    // The text may be any line of a stream, where "line 1" would mislead.
    let line = if text.contains('\n') { format!("line {line} ") } else { String::new() };
    let message = format!("{what} at {line}column {}", before.chars().count() + 1);
    match serde_json::from_str::<IgnoredAny>(text) {
        Ok(_) => InputError::Refused { message },
        Err(_) => InputError::Syntax { message, hint: likely_cause(text, before, rest) },
    }
}

/// Recognises a common mistake at the place where `text` stops being JSON, which is between `before` and `rest`.
fn likely_cause(text: &str, before: &str, rest: &str) -> Option<&'static str> {
    const COMMON_MISTAKES: [(&[&str], &str); 6] = [
        (&["//", "/*", "#"], "JSON has no comments"),
        (&["```"], "remove the Markdown code fence"),
        (&["NaN", "Infinity"], "JSON has no NaN or Infinity"),
        (&["True", "False", "None"], "JSON spells these `true`, `false` and `null`"),
        (&["'", "\u{201c}", "\u{201d}"], "JSON puts text in straight double quotes"),
        (&["\u{a0}"], "this is a no-break space, not an ordinary one"),
    ];
    match COMMON_MISTAKES.iter().find(|(openers, _)| openers.iter().any(|opener| rest.starts_with(opener))) {
        Some((_, hint)) => Some(hint),
        None if before.ends_with('\r') => Some("a line must end in LF or CRLF, not in CR alone"),
        None if text == "{" => Some("JSON Lines has each object on one line; `--input` reads an indented one"),
        None => (text == "[").then_some("JSON Lines has one object on each line, and no array around them"),
    }
}
