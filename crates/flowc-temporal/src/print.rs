//! Writing to stdout and stderr, with no data that a terminal obeys.

use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};

use anyhow::{Context, Result};
use flowc_host::command_line::harmless;
use flowc_vm::Value;

/// Indented on a terminal, and otherwise on one line. A reader that has gone away is no error.
pub fn json(value: &Value) -> Result<()> {
    let text = if io::stdout().is_terminal() { harmless(&value.to_json_pretty()?) } else { value.to_json()? };
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to stdout"),
    }
}

pub fn note(text: impl Display) {
    let _ = writeln!(io::stderr(), "{}", harmless(&text.to_string()));
}
