//! Writes to stdout and stderr.
//!
//! Unlike `println!`, nothing here panics on a closed pipe. Control characters in a run's data are escaped, so that a
//! terminal shows them and does not obey them.

use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};

use anstream::{AutoStream, ColorChoice};
use flowc_compiler::RenderOptions;
use flowc_flags::escape_controls;
use flowc_vm::Value;

use crate::exit::{CommandError, ExitStatus};

/// Writes text to stdout.
pub fn result(text: &str) -> Result<(), CommandError> {
    json_lines(escape_controls(text).as_bytes())
}

/// Writes rows to stdout under their headings. A very long cell pushes only its own row out of line.
pub fn table<const N: usize>(headings: [&str; N], rows: Vec<[String; N]>) -> Result<(), CommandError> {
    const MAX_WIDTH: usize = 44;
    let rows = rows.into_iter().map(|row| row.map(|cell| escape_controls(&cell).replace('\n', " ")));
    let rows: Vec<_> = [headings.map(str::to_uppercase)].into_iter().chain(rows).collect();
    let lengths = |column: usize| rows.iter().map(move |row| row[column].chars().count());
    let widths: [usize; N] =
        std::array::from_fn(|column| lengths(column).filter(|&length| length <= MAX_WIDTH).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  "));
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    result(&rows.iter().map(line).collect::<String>())
}

/// Writes JSON to stdout: indented on a terminal, and otherwise on one line.
pub fn json(value: &Value) -> Result<(), CommandError> {
    let json =
        if io::stdout().is_terminal() { value.to_json_pretty().or_else(|_| value.to_json()) } else { value.to_json() };
    let json = json.map_err(|error| CommandError::failure(format_args!("the result cannot be written: {error}")))?;
    json_lines((json + "\n").as_bytes())
}

/// Writes to stdout. A reader that has gone away, as `head` does, is not an error.
pub fn json_lines(lines: &[u8]) -> Result<(), CommandError> {
    let mut stdout = JsonOutput::new();
    match stdout.write_all(lines).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(CommandError::usage(format_args!("cannot write to stdout: {error}")))
        }
        _ => Ok(()),
    }
}

/// Stdout, for whole lines of JSON. JSON leaves the control characters from U+007F up as they are, and terminals obey some.
pub struct JsonOutput {
    is_terminal: bool,
}

impl JsonOutput {
    pub fn new() -> Self {
        JsonOutput { is_terminal: io::stdout().is_terminal() }
    }
}

impl Write for JsonOutput {
    fn write(&mut self, lines: &[u8]) -> io::Result<usize> {
        match self.is_terminal {
            true => io::stdout().write_all(escape_controls(&String::from_utf8_lossy(lines)).as_bytes())?,
            false => io::stdout().write_all(lines)?,
        }
        Ok(lines.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}

/// Reports an error on stderr, and returns its exit status.
pub fn error(error: CommandError) -> ExitStatus {
    note(format_args!("error: {}", error.message));
    error.status
}

/// Writes a line to stderr.
pub fn note(text: impl Display) {
    fragment(&format!("{text}\n"));
}

/// Writes text to stderr, with no line break of its own.
pub fn fragment(text: &str) {
    rendered(&escape_controls(text));
}

/// Writes text that the compiler rendered to stderr, unescaped, since its only control characters are its colours.
pub fn rendered(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

/// How to render for stderr, with colour by the usual conventions (a terminal, `NO_COLOR`, `CLICOLOR_FORCE`).
pub fn render_options(path_prefix: &str) -> RenderOptions {
    RenderOptions::new().color(AutoStream::choice(&io::stderr()) != ColorChoice::Never).path_prefix(path_prefix)
}

/// Joins the words of a command, with the quotes that a shell needs.
pub fn shell_command<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    shlex::Quoter::new().allow_nul(true).join(words).unwrap_or_default()
}

/// Writes a count with its noun, such as "1 error" or "2 errors".
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    match count.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}
