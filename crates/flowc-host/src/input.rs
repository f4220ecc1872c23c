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
    let value = Value::from_json(text).map_err(|error| {
        let message = match habit(text) {
            Some(habit) => format!("not valid JSON: {error}; {habit}"),
            None => format!("not valid JSON: {error}"),
        };
        // The text may be any line of a stream, where "line 1" would mislead.
        if text.contains('\n') { message } else { message.replace(" at line 1 column ", " at column ") }
    })?;
    value.as_object().cloned().ok_or_else(|| format!("expected a JSON object, found {}", kind_of(&value)))
}

/// What the writer did at the place where the text stops being JSON, if that is one of the usual things.
fn habit(text: &str) -> Option<&'static str> {
    const HABITS: [(&[&str], &str); 6] = [
        (&["//", "/*", "#"], "JSON has no comments"),
        (&["```"], "remove the Markdown code fence"),
        (&["NaN", "Infinity"], "JSON has no NaN or Infinity"),
        (&["True", "False", "None"], "JSON spells these `true`, `false` and `null`"),
        (&["'", "\u{201c}", "\u{201d}"], "JSON puts text in straight double quotes"),
        (&["\u{a0}"], "this is a no-break space, not an ordinary one"),
    ];
    let error = serde_json::from_str::<IgnoredAny>(text).err()?;
    let line = text.split('\n').nth(error.line().checked_sub(1)?)?;
    let (before, rest) = line.split_at(line.floor_char_boundary(error.column().saturating_sub(1)));
    match HABITS.iter().find(|(openers, _)| openers.iter().any(|opener| rest.starts_with(opener))) {
        Some((_, advice)) => Some(advice),
        None if before.ends_with('\r') => Some("a line must end in LF or CRLF, not in CR alone"),
        None => (text == "[").then_some("JSON Lines has one object on each line, and no array around them"),
    }
}
