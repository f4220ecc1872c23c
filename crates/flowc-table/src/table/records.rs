//! Splits a file into records with the `csv` crate, and adds what that crate does not report.
//!
//! The crate accepts any text, so a quote that is never closed silently swallows the rows after it. Its line numbers also
//! leave out blank lines and some kinds of line ending. Both are found here from the bytes that each record was read from.

use std::collections::VecDeque;
use std::io::{self, Read};

use flowc_system::files::SIZE_LIMIT;

/// The delimiter of a table that has one column. It is the ASCII unit separator, which text does not contain.
pub(super) const NO_DELIMITER: u8 = 0x1f;

/// How a file separates its cells.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Dialect {
    pub(super) delimiter: u8,
    /// Whether a quote at the start of a cell encloses it.
    pub(super) has_quotes: bool,
}

impl Dialect {
    pub(super) fn delimiter_name(self) -> &'static str {
        match self.delimiter {
            b',' => "comma",
            b';' => "semicolon",
            b'\t' => "tab",
            b'|' => "vertical bar",
            _ => "delimiter",
        }
    }
}

/// One line of a table, or several if a cell has line breaks.
#[derive(Clone)]
pub(super) struct Record {
    /// The line on which it begins, from 1.
    pub(super) line: u64,
    pub(super) input_bytes: u64,
    /// Every line break in a cell is `\n`.
    pub(super) cells: Vec<String>,
    pub(super) is_utf8: bool,
    /// Whether a cell begins with a quote but does not end with one.
    pub(super) has_stray_quote: bool,
}

impl Record {
    /// The position and the text of each cell that is not blank.
    pub(super) fn filled(&self) -> impl Iterator<Item = (usize, &str)> {
        self.cells.iter().map(String::as_str).enumerate().filter(|(_, cell)| !cell.trim().is_empty())
    }
}

pub(super) struct Records<R> {
    reader: csv::Reader<Retaining<R>>,
    record: csv::ByteRecord,
    dialect: Dialect,
    /// The line of the next byte.
    line: u64,
    is_after_carriage_return: bool,
}

/// Keeps the bytes that have been read, until they are taken from `bytes`.
struct Retaining<R> {
    input: R,
    bytes: VecDeque<u8>,
}

impl<R: Read> Read for Retaining<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.bytes.len() as u64 > SIZE_LIMIT {
            let limit = SIZE_LIMIT >> 20;
            return Err(io::Error::other(format!(
                "a row is longer than the limit of {limit} MiB; is a quote not closed?"
            )));
        }
        self.input.read(buffer).inspect(|&length| self.bytes.extend(&buffer[..length]))
    }
}

/// Where in a cell the check for stray quotes is.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Start,
    Unquoted,
    Quoted,
    AfterQuote,
    AfterQuoteAndSpace,
    Stray,
}

impl Place {
    fn after(self, byte: u8, delimiter: u8) -> Place {
        match (self, byte) {
            (Place::Stray, _) => Place::Stray,
            (Place::Quoted, b'"') => Place::AfterQuote,
            (Place::Quoted, _) | (Place::Start | Place::AfterQuote, b'"') => Place::Quoted,
            _ if [delimiter, b'\r', b'\n'].contains(&byte) => Place::Start,
            (Place::AfterQuote | Place::AfterQuoteAndSpace, b' ') => Place::AfterQuoteAndSpace,
            (Place::AfterQuote | Place::AfterQuoteAndSpace, _) => Place::Stray,
            (Place::Start | Place::Unquoted, _) => Place::Unquoted,
        }
    }
}

impl<R: Read> Records<R> {
    pub(super) fn new(input: R, dialect: Dialect) -> Self {
        let reader = csv::ReaderBuilder::new()
            .delimiter(dialect.delimiter)
            .quoting(dialect.has_quotes)
            .has_headers(false)
            .flexible(true)
            .from_reader(Retaining { input, bytes: VecDeque::new() });
        Records { reader, record: csv::ByteRecord::new(), dialect, line: 1, is_after_carriage_return: false }
    }

    /// Reads the next record. A line without any character is not one.
    pub(super) fn next(&mut self) -> io::Result<Option<Record>> {
        let before = self.reader.position().byte();
        if !self.reader.read_byte_record(&mut self.record).map_err(io::Error::other)? {
            return Ok(None);
        }
        let input_bytes = self.reader.position().byte() - before;
        let (mut first_line, mut place) = (None, Place::Start);
        for byte in self.reader.get_mut().bytes.drain(..input_bytes as usize) {
            match byte {
                b'\n' if self.is_after_carriage_return => {}
                b'\r' | b'\n' => self.line += 1,
                _ => _ = first_line.get_or_insert(self.line),
            }
            self.is_after_carriage_return = byte == b'\r';
            place = place.after(byte, self.dialect.delimiter);
        }
        Ok(Some(Record {
            line: first_line.unwrap_or(self.line),
            input_bytes,
            cells: self.record.iter().map(cell_text).collect(),
            is_utf8: self.record.iter().all(|cell| str::from_utf8(cell).is_ok()),
            has_stray_quote: self.dialect.has_quotes && matches!(place, Place::Stray | Place::Quoted),
        }))
    }
}

fn cell_text(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() }
}
