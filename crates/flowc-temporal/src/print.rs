//! Writes to stdout and stderr. Control characters in a run's data are escaped, so a terminal does not obey them.

use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};

use anyhow::{Context, Result};
use flowc_flags::escape_controls;
use flowc_vm::Value;

/// Indented on a terminal, and otherwise on one line. A reader that has gone away is no error.
pub fn json(value: &Value) -> Result<()> {
    let text = if io::stdout().is_terminal() { escape_controls(&value.to_json_pretty()?) } else { value.to_json()? };
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to stdout"),
    }
}

pub fn note(text: impl Display) {
    let _ = writeln!(io::stderr(), "{}", escape_controls(&text.to_string()));
}
