//! Writing to stdout and stderr, without the panic of `println!` on a closed pipe.

use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};

use anstream::{AutoStream, ColorChoice};
use flowc_compiler::RenderOptions;
use flowc_vm::Value;

use crate::exit::Stop;

/// Writes to stdout. A reader that has gone away, as `head` does, is no error.
pub fn result(text: impl AsRef<[u8]>) -> Result<(), Stop> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Stop::usage(format_args!("cannot write to stdout: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes JSON to stdout: indented on a terminal, and otherwise on one line.
pub fn json(value: &Value) -> Result<(), Stop> {
    let json = if io::stdout().is_terminal() { value.to_json_pretty() } else { value.to_json() };
    result(&(json.map_err(|error| Stop::failure(format_args!("the result cannot be written: {error}")))? + "\n"))
}

/// Writes a line to stderr. If that fails, there is nowhere left to say so.
pub fn note(text: impl Display) {
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}

/// Writes text that came from data to stderr, with no line break of its own.
pub fn fragment(text: &str) {
    let _ = io::stderr().write_all(harmless(text).as_bytes());
}

/// The text with its control characters spelled out, so that a terminal shows them and does not obey them.
pub fn harmless(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for letter in text.replace("\r\n", "\n").chars() {
        match letter.is_control() && !matches!(letter, '\n' | '\t') {
            true => shown.extend(letter.escape_default()),
            false => shown.push(letter),
        }
    }
    shown
}

/// How to draw on stderr, with colour by the usual conventions (a terminal, `NO_COLOR`, `CLICOLOR_FORCE`).
pub fn drawing_options(path_prefix: &str) -> RenderOptions {
    RenderOptions::new().color(AutoStream::choice(&io::stderr()) != ColorChoice::Never).path_prefix(path_prefix)
}

/// "1 error", "2 errors".
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    match count.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}
