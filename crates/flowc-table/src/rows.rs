//! The input of a batch: a file in one of several formats, a stream of JSON Lines, or a program's own objects.
//!
//! The file's name decides its format. A table or an array is checked to its end when it is opened, so a fault in its
//! last line is found before any row has been paid for. JSON Lines need no such check, since a bad line harms no other.

use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use flowc_system::files::{self, BYTE_ORDER_MARK, FileError, SIZE_LIMIT};
use flowc_system::shared_file::SharedFile;
use flowc_vm::Object;
use flowc_vm::bytecode::Variable;
use serde::de::IgnoredAny;
use xxhash_rust::xxh3::Xxh3;

use crate::block::{Block, RowReader};
use crate::json::{ArrayReader, LineReader, ObjectReader};
use crate::parser::RowParser;
use crate::table::Table;
use crate::table::numbers::DecimalMark;

/// The rows of a batch.
pub struct Rows {
    source: Source,
    path: Option<PathBuf>,
    withheld: Option<Arc<str>>,
}

enum Source {
    /// A regular file, which can be read more than once.
    File(SharedFile, Format),
    /// JSON Lines that can be read only once.
    Stream(Box<dyn Read + Send>),
    Objects(Box<dyn RowReader>),
}

#[derive(Clone)]
enum Format {
    Lines,
    Array,
    Table(Box<Table>),
}

impl Rows {
    /// Opens a file. `inputs` gives the declared input of the entry, and is called only for a table.
    pub fn open(path: &Path, inputs: impl FnOnce() -> Vec<Variable>) -> Result<Rows, FileError> {
        let file = files::open(path)?;
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let source = || -> io::Result<Source> {
            let is_regular = file.metadata()?.is_file();
            let rereadable = |file| if is_regular { Ok(SharedFile::new(file)) } else { copy_to_temporary_file(file) };
            match extension.as_str() {
                "csv" | "tsv" => {
                    let file = rereadable(file)?;
                    let table = Table::inspect(&file, extension == "tsv", &inputs())?;
                    Ok(Source::File(file, Format::Table(Box::new(table))))
                }
                "json" if is_regular => {
                    let file = SharedFile::new(file);
                    json_format(&file).map(|format| Source::File(file, format))
                }
                "xlsx" | "xlsm" | "xls" | "ods" | "numbers" => Err(io::Error::other(crate::table::WORKBOOK)),
                _ if is_regular => Ok(Source::File(SharedFile::new(file), Format::Lines)),
                _ => Ok(Source::Stream(Box::new(file))),
            }
        };
        let source = source().map_err(|cause| FileError::new(path, cause))?;
        let is_array = matches!(source, Source::File(_, Format::Array));
        let rows = Rows { source, path: Some(path.to_owned()), withheld: None };
        if is_array {
            rows.count().map_err(|cause| FileError::new(path, cause))?;
        }
        Ok(rows)
    }

    /// The lines of a stream, each of which is a JSON object.
    pub fn from_json_lines(input: impl Read + Send + 'static) -> Rows {
        Rows { source: Source::Stream(Box::new(input)), path: None, withheld: None }
    }

    /// The objects of an iterator.
    pub fn from_objects(objects: impl Iterator<Item = Object> + Send + 'static) -> Rows {
        Rows { source: Source::Objects(Box::new(ObjectReader::new(objects))), path: None, withheld: None }
    }

    /// The file that the rows are in.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    fn table(&self) -> Option<&Table> {
        if let Source::File(_, Format::Table(table)) = &self.source { Some(table) } else { None }
    }

    /// The names of a table's columns. Other formats have none.
    pub fn columns(&self) -> Vec<String> {
        self.table().map(Table::columns).unwrap_or_default()
    }

    /// What the user should know about how the file was understood, as sentences.
    pub fn notes(&self) -> &[String] {
        self.table().map_or(&[], |table| &table.notes)
    }

    /// Returns what turns these rows into inputs.
    pub fn parser(&self) -> RowParser {
        let mut parser = self.table().map(|table| table.parser.clone()).unwrap_or_default();
        parser.withheld.clone_from(&self.withheld);
        parser
    }

    /// Leaves a column out of the inputs, unless it stands for one of the declared `inputs`. Returns whether it did.
    pub fn withhold(&mut self, column: &str, inputs: &[Variable]) -> bool {
        let is_input = self.parser().is_input(column) || inputs.iter().any(|input| input.name.as_str() == column);
        self.withheld = (!is_input).then(|| column.into());
        !is_input
    }

    /// Returns the same rows for one more pass. A stream is first copied to a temporary file.
    pub fn try_clone(&mut self) -> io::Result<Rows> {
        self.keep_stream()?;
        let Source::File(file, format) = &self.source else {
            return Err(io::Error::other("the objects of an iterator can be read only once"));
        };
        let source = Source::File(file.clone(), format.clone());
        Ok(Rows { source, path: self.path.clone(), withheld: self.withheld.clone() })
    }

    /// How a column writes its numbers.
    pub fn decimal_mark(&self, column: &str) -> DecimalMark {
        self.table().and_then(|table| table.decimal_mark(column)).unwrap_or_default()
    }

    /// Counts the rows, if they are in a regular file.
    pub fn count(&self) -> io::Result<Option<u64>> {
        let Source::File(file, format) = &self.source else { return Ok(None) };
        blocks(format.reader(file)?).map(|block| Ok(block?.len() as u64)).sum::<io::Result<u64>>().map(Some)
    }

    /// Hashes the rows, unless they come from an iterator. A stream is first copied to a temporary file.
    ///
    /// The hash does not depend on blank lines, on the order of the columns or on how a table was saved.
    pub fn hash(&mut self) -> io::Result<Option<u128>> {
        self.keep_stream()?;
        let Source::File(file, format) = &self.source else { return Ok(None) };
        let (mut hasher, parser) = (Xxh3::new(), self.parser());
        for block in blocks(format.reader(file)?) {
            block?.rows().for_each(|row| hasher.update(&parser.hash(row).to_le_bytes()));
        }
        Ok(Some(hasher.digest128()))
    }

    fn keep_stream(&mut self) -> io::Result<()> {
        if let Source::Stream(stream) = &mut self.source {
            self.source = Source::File(copy_to_temporary_file(stream)?, Format::Lines);
        }
        Ok(())
    }

    /// Reads the rows. No block is empty, and nothing follows an error.
    pub fn into_blocks(self) -> io::Result<impl Iterator<Item = io::Result<Block>> + Send> {
        Ok(blocks(match self.source {
            Source::File(file, format) => format.reader(&file)?,
            Source::Stream(stream) => Box::new(LineReader::new(stream)),
            Source::Objects(reader) => reader,
        }))
    }
}

impl Format {
    /// Returns a reader of the file from its beginning.
    fn reader(&self, file: &SharedFile) -> io::Result<Box<dyn RowReader>> {
        Ok(match self {
            Format::Lines => Box::new(LineReader::new(file.read_from(0))),
            Format::Array => {
                let text = files::read_stream(file.read_from(0), Path::new(""))
                    .map_err(|error| io::Error::other(error.into_cause()));
                Box::new(ArrayReader::new(text?)?)
            }
            Format::Table(table) => Box::new(table.reader(file)),
        })
    }
}

fn blocks(reader: Box<dyn RowReader>) -> impl Iterator<Item = io::Result<Block>> + Send {
    let (mut reader, mut skipped_bytes) = (Some(reader), 0);
    std::iter::from_fn(move || {
        let mut block = Block::default();
        block.skipped_bytes = skipped_bytes;
        let filled = reader.as_mut()?.fill(&mut block);
        skipped_bytes = block.skipped_bytes;
        if filled.is_err() || block.is_empty() {
            reader = None;
            return filled.err().map(Err);
        }
        Some(Ok(block))
    })
}

/// A `.json` file holds an array, or else JSON Lines, which people also save under that name.
fn json_format(file: &SharedFile) -> io::Result<Format> {
    let mut text = BufReader::new(file.read_from(0).take(SIZE_LIMIT));
    let is_padding = |byte: &u8| byte.is_ascii_whitespace() || BYTE_ORDER_MARK.as_bytes().contains(byte);
    let padding = text.fill_buf()?.iter().take_while(|byte| is_padding(byte)).count();
    text.consume(padding);
    // An array may follow a comment or a code fence, which is then reported once and not on every line.
    let start = text.fill_buf()?;
    if !start.starts_with(b"{") && start.split(|&byte| byte == b'\n').take(5).any(|line| line.starts_with(b"[")) {
        return Ok(Format::Array);
    }
    let mut first_line = Vec::new();
    text.read_until(b'\n', &mut first_line)?;
    let is_one_value = serde_json::from_slice::<IgnoredAny>(&first_line).is_err()
        && serde_json::from_reader::<_, IgnoredAny>(first_line.as_slice().chain(text)).is_ok();
    if is_one_value {
        return Err(io::Error::other("this holds one JSON object; expected an array of objects, one for each row"));
    }
    Ok(Format::Lines)
}

fn copy_to_temporary_file(mut stream: impl Read) -> io::Result<SharedFile> {
    let mut file = tempfile::tempfile()?;
    io::copy(&mut stream, &mut file)?;
    Ok(SharedFile::new(file))
}
