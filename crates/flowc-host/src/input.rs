//! A run's first dictionary, read from JSON.

use std::io::Read;
use std::path::Path;

use flowc_vm::{Object, Value};
use serde::de::IgnoredAny;

use crate::files::{BYTE_ORDER_MARK, FileError, open, read_stream};
use crate::kind_of;

/// Reads a run's first dictionary from a file that holds one JSON object.
pub fn read_input_file(path: &Path) -> Result<Object, FileError> {
    read_input(open(path)?, path)
}

/// Reads a run's first dictionary, one JSON object, from a stream that errors call `name`.
pub fn read_input(reader: impl Read, name: &Path) -> Result<Object, FileError> {
    let text = read_stream(reader, name)?;
    parse_dictionary(&text).map_err(|cause| {
        let mut lines = text.lines().filter(|line| !line.trim_start_matches(BYTE_ORDER_MARK).trim().is_empty());
        let cause = match lines.next() {
            None => "expected a JSON object, but this is empty".to_owned(),
            Some(first) if [first, lines.next().unwrap_or("")].iter().all(|line| parse_dictionary(line).is_ok()) => {
                "expected one JSON object, found one on each line; `--each` runs those".to_owned()
            }
            Some(_) => cause,
        };
        FileError::new(name, cause)
    })
}

pub(crate) fn parse_dictionary(text: &str) -> Result<Object, String> {
    let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    let value = Value::from_json(text).map_err(|error| explain(text, &error.to_string()))?;
    value.as_object().cloned().ok_or_else(|| format!("expected a JSON object, found {}", kind_of(&value)))
}

/// The parser's message, with its column counted in characters, and the likely cause.
fn explain(text: &str, message: &str) -> String {
    let located = || {
        let (what, place) = message.rsplit_once(" at line ")?;
        let (number, column) = place.split_once(" column ")?;
        let line = text.split('\n').nth(number.parse::<usize>().ok()?.checked_sub(1)?)?;
        Some((what, number, line.split_at(line.floor_char_boundary(column.parse::<usize>().ok()?.saturating_sub(1)))))
    };
    let Some((what, line, (before, rest))) = located() else { return message.to_owned() };
    // The text may be any line of a stream, where "line 1" would mislead.
    let line = if text.contains('\n') { format!("line {line} ") } else { String::new() };
    let message = format!("{what} at {line}column {}", before.chars().count() + 1);
    match habit(text, before, rest) {
        // A duplicate key, or too much nesting.
        _ if serde_json::from_str::<IgnoredAny>(text).is_ok() => message,
        Some(habit) => format!("not valid JSON: {message}; {habit}"),
        None => format!("not valid JSON: {message}"),
    }
}

/// What the writer did where the text stops being JSON, if that is one of the usual things.
fn habit(text: &str, before: &str, rest: &str) -> Option<&'static str> {
    const HABITS: [(&[&str], &str); 6] = [
        (&["//", "/*", "#"], "JSON has no comments"),
        (&["```"], "remove the Markdown code fence"),
        (&["NaN", "Infinity"], "JSON has no NaN or Infinity"),
        (&["True", "False", "None"], "JSON spells these `true`, `false` and `null`"),
        (&["'", "\u{201c}", "\u{201d}"], "JSON puts text in straight double quotes"),
        (&["\u{a0}"], "this is a no-break space, not an ordinary one"),
    ];
    match HABITS.iter().find(|(openers, _)| openers.iter().any(|opener| rest.starts_with(opener))) {
        Some((_, advice)) => Some(advice),
        None if before.ends_with('\r') => Some("a line must end in LF or CRLF, not in CR alone"),
        None if text == "{" => Some("JSON Lines has each object on one line; `--input` reads an indented one"),
        None => (text == "[").then_some("JSON Lines has one object on each line, and no array around them"),
    }
}
