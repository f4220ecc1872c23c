//! Where the results of a batch go: to a stream, to a file, or to the caller's own code.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use flowc_system::files::{FileError, open_private};
use flowc_table::{RowError, TableWriter};
use flowc_vm::{ErrorKind, Object, Value};

/// Results are written in pieces of up to this size.
const BUFFER_SIZE: usize = 256 << 10;

/// Takes the results of a batch, in the order of its rows and on the caller's thread. An error stops the batch.
///
/// A closure that takes a [`RowResult`] is an output too.
pub trait Output {
    /// Takes the result of the next row.
    fn write(&mut self, result: &RowResult<'_>) -> io::Result<()>;

    /// Is told the id with which the ids of the batch's runs begin. A stored batch keeps it when it is resumed.
    /// It serves `flowc-eval`, and is not part of the stable API.
    #[doc(hidden)]
    fn set_batch_id(&mut self, _id: &str) {}

    /// Is called once the batch has passed its checks, before any result.
    fn begin(&mut self) -> io::Result<()> {
        Ok(())
    }

    /// Is called when no further result is ready for now.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }

    /// Is called when a batch that has begun ends, for whatever reason.
    fn finish(&mut self) -> io::Result<()> {
        Ok(())
    }

    /// Whether it uses [`RowResult::fields`] or [`RowResult::time`]. If not, the batch saves the work of keeping them.
    fn needs_details(&self) -> bool {
        true
    }
}

impl<F: FnMut(&RowResult<'_>) -> io::Result<()>> Output for F {
    fn write(&mut self, result: &RowResult<'_>) -> io::Result<()> {
        self(result)
    }
}

/// How a row has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RowStatus {
    /// Its run succeeded.
    Done,
    /// Its run failed, or it could not be run.
    Failed,
    /// Its run waits for a person.
    Waiting,
    /// The batch stopped before this row had finished.
    Interrupted,
}

/// The result of one row.
#[derive(Clone, Copy, Debug)]
pub struct RowResult<'a> {
    pub(super) line: u64,
    pub(super) status: RowStatus,
    pub(super) time: Option<Duration>,
    pub(super) row: &'a [u8],
    /// It ends in a line break.
    pub(super) json_line: &'a [u8],
}

impl RowResult<'_> {
    /// The line of the file on which the row begins, or the position of an object. Both count from 1.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// How the row has ended.
    pub fn status(&self) -> RowStatus {
        self.status
    }

    /// How long the run took. It is `None` if the row did not run, or was resumed.
    pub fn time(&self) -> Option<Duration> {
        self.time
    }

    /// The row as the input has it, so the cells of a table are text. It is empty if the row is not an object.
    pub fn fields(&self) -> Object {
        parse(self.row).into_object().unwrap_or_default()
    }

    /// The object that `flowc run` prints. If that is too large to be read back, this is a failure that says so.
    pub fn outcome(&self) -> Value {
        let too_large = || RowError::new(ErrorKind::Limit, "the outcome is too large to be read back");
        Some(parse(self.json_line))
            .filter(|outcome| !outcome.is_null())
            .unwrap_or_else(|| refusal(self.line, &too_large()))
    }

    /// That object as JSON, on one line.
    pub fn json(&self) -> &[u8] {
        self.json_line.trim_ascii_end()
    }
}

/// The outcome of a row that has none of its own.
pub(super) fn refusal(line: u64, cause: &RowError) -> Value {
    let error = Object::from([
        ("type", cause.kind.name().into()),
        ("message", format!("line {line}: {cause}").into()),
        ("flow", Value::NULL),
        ("node", Value::NULL),
        ("line", line.into()),
    ]);
    Value::from(Object::from([
        ("status", "failed".into()),
        ("error", error.into()),
        ("dictionary", Object::new().into()),
        ("session", Object::new().into()),
        ("output", Vec::new().into()),
    ]))
}

pub(super) fn parse(json: &[u8]) -> Value {
    str::from_utf8(json).ok().and_then(|json| Value::from_wrapped_json(json).ok()).unwrap_or_default()
}

/// Writes each result as a line of JSON. Every write to the stream has whole lines only.
pub struct JsonLines<W: Write>(BufWriter<W>);

impl<W: Write> JsonLines<W> {
    /// An output to this stream.
    pub fn new(stream: W) -> Self {
        JsonLines(BufWriter::with_capacity(BUFFER_SIZE, stream))
    }
}

impl<W: Write> Output for JsonLines<W> {
    fn write(&mut self, result: &RowResult<'_>) -> io::Result<()> {
        self.0.write_all(result.json_line)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }

    fn needs_details(&self) -> bool {
        false
    }
}

/// Writes results to a file that only its owner can read, as `--output` does.
///
/// A `.jsonl` file gets a line for each result. A `.csv` or `.tsv` file gets the input's columns, then `status` and
/// `error`, and then the result's fields.
pub struct OutputFile {
    /// It is emptied only when the batch begins, so a batch that is refused leaves the earlier results as they are.
    file: File,
    path: PathBuf,
    format: Format,
}

enum Format {
    Lines(JsonLines<File>),
    /// It is `None` once the table is finished.
    Table(Option<Box<TableWriter>>),
}

impl OutputFile {
    /// Opens or creates the file. `columns` are those of the [input](super::Rows::columns), in their order.
    pub fn create(path: &Path, columns: Vec<String>) -> Result<OutputFile, FileError> {
        let create = || {
            let delimiter = match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
                "jsonl" | "ndjson" => None,
                "csv" => Some(b','),
                "tsv" => Some(b'\t'),
                _ => return Err(io::Error::other("the name of the output must end in .jsonl, .csv or .tsv")),
            };
            if delimiter.is_some() && path.exists() && !path.is_file() {
                return Err(io::Error::other("a table can only be written to a regular file"));
            }
            let file = open_private(path, File::options().write(true).create(true).truncate(false))?;
            let format = match delimiter {
                Some(delimiter) => {
                    Format::Table(Some(Box::new(TableWriter::new(file.try_clone()?, path, delimiter, columns))))
                }
                None => Format::Lines(JsonLines::new(file.try_clone()?)),
            };
            Ok(OutputFile { file, path: path.to_owned(), format })
        };
        create().map_err(|error| FileError::new(path, error))
    }

    fn name(&self, error: io::Error) -> io::Error {
        io::Error::new(error.kind(), FileError::new(&self.path, error))
    }
}

/// These serve `flowc-eval`, and are not part of the stable API.
#[doc(hidden)]
impl OutputFile {
    /// Whether the file is a table, and not JSON Lines.
    pub fn is_table(&self) -> bool {
        matches!(self.format, Format::Table(_))
    }

    /// Writes a result with the fields of `extra` added to it: as more keys of its line, or as more columns of a table.
    ///
    /// `fields` and `outcome` are those of a [`RowResult`]. Call [`Output::begin`] first, and [`Output::finish`] last.
    pub fn write_with(&mut self, fields: &Object, outcome: &Object, extra: &Object) -> io::Result<()> {
        let written = match &mut self.format {
            Format::Lines(JsonLines(lines)) => {
                let all =
                    Object::from_iter(outcome.iter().chain(extra.iter()).map(|(key, value)| (key, value.clone())));
                let json = Value::from(all).to_json().map_err(io::Error::other);
                json.and_then(|json| lines.write_all((json + "\n").as_bytes()))
            }
            Format::Table(table) => {
                table.iter_mut().try_for_each(|table| table.write(fields, &outcome.clone().into(), extra))
            }
        };
        written.map_err(|error| self.name(error))
    }
}

impl Output for OutputFile {
    fn begin(&mut self) -> io::Result<()> {
        if self.path.is_file() { self.file.set_len(0).map_err(|error| self.name(error)) } else { Ok(()) }
    }

    fn write(&mut self, result: &RowResult<'_>) -> io::Result<()> {
        let written = match &mut self.format {
            Format::Lines(lines) => lines.write(result),
            Format::Table(table) => {
                table.iter_mut().try_for_each(|table| table.write(&result.fields(), &result.outcome(), &Object::new()))
            }
        };
        written.map_err(|error| self.name(error))
    }

    fn flush(&mut self) -> io::Result<()> {
        let flushed = match &mut self.format {
            Format::Lines(lines) => lines.flush(),
            Format::Table(table) => table.iter_mut().try_for_each(|table| table.flush()),
        };
        flushed.map_err(|error| self.name(error))
    }

    fn finish(&mut self) -> io::Result<()> {
        let Format::Table(table) = &mut self.format else { return self.flush() };
        table.take().map_or(Ok(()), |table| table.finish()).map_err(|error| self.name(error))
    }

    fn needs_details(&self) -> bool {
        self.is_table()
    }
}
