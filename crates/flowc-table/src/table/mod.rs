//! Reads CSV and TSV as spreadsheets and people save them.
//!
//! Such a file does not say how it is written. [`Table::inspect`] works that out in two steps. `layout` finds the
//! delimiter and the header in the first lines. A pass over all rows then checks the encoding and the quotes, and finds
//! which columns are in use and how numbers are written. Where the file allows more than one reading, it is refused.

mod columns;
mod layout;
pub(crate) mod numbers;
mod records;

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use flowc_system::files::BYTE_ORDER_MARK;
use flowc_vm::ErrorKind;
use flowc_vm::bytecode::Variable;

use self::layout::Layout;
use self::numbers::Evidence;
use self::records::{Record, Records};
use crate::block::{Block, RowError, RowReader};
use crate::parser::RowParser;

pub(crate) const WORKBOOK: &str = "this is a spreadsheet's own format; save the sheet as \"CSV UTF-8\"";

/// The layout is found in this many bytes from the start of the file.
const SAMPLE_SIZE: u64 = 1 << 20;

/// How to read one file.
#[derive(Clone)]
pub(crate) struct Table {
    /// The offset of the first byte after the byte-order mark.
    start: u64,
    layout: Layout,
    /// The name of each column. It is `None` for a column that has neither a heading nor a value.
    names: Vec<Option<String>>,
    pub(crate) parser: RowParser,
    pub(crate) notes: Vec<String>,
}

/// What the pass over all rows has found.
struct Survey {
    /// For each column, whether any row has a value in it.
    is_used: Vec<bool>,
    numbers: Evidence,
    /// The line of the first row that has a quote which does not enclose a whole cell.
    stray_quote: Option<u64>,
}

impl Table {
    /// Reads the whole file to find out how it is written. `inputs` are the declarations that its columns may stand for.
    pub(crate) fn inspect(mut file: &File, is_tsv: bool, inputs: &[Variable]) -> io::Result<Table> {
        let mut sample = Vec::new();
        file.rewind()?;
        file.take(SAMPLE_SIZE).read_to_end(&mut sample)?;
        check_is_text(&sample)?;
        let text = String::from_utf8_lossy(&sample);
        let content = text.trim_start_matches(BYTE_ORDER_MARK);
        let is_whole = (sample.len() as u64) < SAMPLE_SIZE;
        let layout = Layout::find(content, is_whole, is_tsv, inputs).map_err(io::Error::other)?;
        let start = (text.len() - content.len()) as u64;
        let mut table = Table { start, layout, names: Vec::new(), parser: RowParser::default(), notes: Vec::new() };
        let Some(header) = table.layout.header.clone() else { return Ok(table) };

        let matched = columns::match_inputs(&header.cells, inputs).map_err(io::Error::other)?;
        let mut survey = table.survey(file, &matched)?;
        if survey.stray_quote.is_some() && table.layout.dialect.delimiter == b'\t' {
            // Spreadsheets quote the cells of a TSV file, but most other programs write a quote as any other character.
            table.layout.dialect.has_quotes = false;
            survey = table.survey(file, &matched)?;
        }
        if let Some(line) = survey.stray_quote {
            return Err(io::Error::other(format!(
                "line {line} has a cell that begins with a quote but does not end with one; \
                 put the whole cell in quotes, and write each quote inside it twice"
            )));
        }
        table.names = columns::name(&header.cells, &survey.is_used).map_err(io::Error::other)?;
        table.notes.extend(table.layout.note());
        table.notes.extend(columns::check_missing(&table.columns(), &matched, inputs).map_err(io::Error::other)?);
        let typed = table.names.iter().zip(matched).filter_map(|(name, input)| name.clone().zip(input.cloned()));
        let decimal_mark = survey.numbers.decide(table.layout.dialect.delimiter);
        table.parser = RowParser::for_table(HashMap::from_iter(typed), decimal_mark);
        Ok(table)
    }

    pub(crate) fn columns(&self) -> Vec<String> {
        self.names.iter().flatten().cloned().collect()
    }

    /// `inputs` has the declaration that each column stands for.
    fn survey(&self, file: &File, inputs: &[Option<&Variable>]) -> io::Result<Survey> {
        let mut survey = Survey { is_used: vec![false; inputs.len()], numbers: Evidence::default(), stray_quote: None };
        let mut records = self.records(file)?;
        while let Some(record) = records.next()? {
            if !record.is_utf8 {
                return Err(not_utf8(record.line));
            }
            if record.has_stray_quote && self.layout.header.as_ref().is_some_and(|header| header.line <= record.line) {
                survey.stray_quote = Some(record.line);
                break;
            }
            for (column, cell) in record.filled().filter(|&(column, _)| column < inputs.len()) {
                if self.layout.is_row(&record) {
                    survey.is_used[column] = true;
                    if inputs[column].is_some_and(numbers::is_expected) {
                        survey.numbers.add(cell);
                    }
                }
            }
        }
        Ok(survey)
    }

    fn records<R: Read + Seek>(&self, mut file: R) -> io::Result<Records<R>> {
        file.seek(SeekFrom::Start(self.start))?;
        Ok(Records::new(file, self.layout.dialect))
    }

    pub(crate) fn reader(&self, file: File) -> io::Result<impl RowReader + use<>> {
        Ok(TableReader { records: self.records(file)?, table: self.clone() })
    }

    /// Appends a row's cells as a JSON object. An empty cell has no key.
    fn write_row(&self, record: &Record, text: &mut Vec<u8>) -> io::Result<()> {
        let named = record.filled().filter_map(|(column, cell)| Some((self.names.get(column)?.as_ref()?, cell)));
        let cells = named.map(|(name, cell)| (name, if self.layout.is_spaced { cell.trim_start() } else { cell }));
        Ok(serde::Serializer::collect_map(&mut serde_json::Serializer::new(text), cells)?)
    }

    /// A value beyond the header means that the row's cells have shifted, so none of them can be trusted.
    fn check_width(&self, record: &Record) -> Option<RowError> {
        let (cells, columns) = (record.filled().last()?.0 + 1, self.names.len());
        let delimiter = self.layout.dialect.delimiter_name();
        let message = || {
            format!("this row has {cells} cells, but the header has {columns}; a cell with a {delimiter} needs quotes")
        };
        (cells > columns).then(|| RowError::new(ErrorKind::Value, message()))
    }
}

struct TableReader {
    table: Table,
    records: Records<File>,
}

impl RowReader for TableReader {
    fn fill(&mut self, block: &mut Block) -> io::Result<()> {
        while !block.is_full()
            && let Some(record) = self.records.next()?
        {
            if self.table.layout.is_row(&record) {
                let start = block.text.len();
                self.table.write_row(&record, &mut block.text)?;
                block.push(record.line, record.input_bytes, start, self.table.check_width(&record));
            } else {
                block.skipped_bytes += record.input_bytes;
            }
        }
        Ok(())
    }
}

/// Refuses the files that people mistake for CSV, by their first bytes.
fn check_is_text(sample: &[u8]) -> io::Result<()> {
    match sample {
        [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => Err(io::Error::other(WORKBOOK)),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0, ..] | [_, 0, ..] => {
            Err(io::Error::other("this is UTF-16 text, not UTF-8; save the file as \"CSV UTF-8\""))
        }
        _ => Ok(()),
    }
}

fn not_utf8(line: u64) -> io::Error {
    io::Error::other(format!("line {line} is not UTF-8 text; save the file as \"CSV UTF-8\""))
}
