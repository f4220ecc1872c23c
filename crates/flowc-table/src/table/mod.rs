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
use std::io::{self, Read};

use flowc_system::files::BYTE_ORDER_MARK;
use flowc_system::shared_file::{SharedFile, SharedReader};
use flowc_vm::ErrorKind;
use flowc_vm::bytecode::Variable;

use self::layout::Layout;
use self::numbers::{DecimalMark, Evidence};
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
    decimal_marks: Vec<DecimalMark>,
    /// The most cells that a row may have. It exceeds the header's if a program has padded every row.
    width: usize,
    pub(crate) parser: RowParser,
    pub(crate) notes: Vec<String>,
}

/// What the pass over all rows has found.
struct Survey {
    /// For each column, whether any row has a value in it.
    is_used: Vec<bool>,
    /// For each column, what its numbers show.
    numbers: Vec<Evidence>,
    /// The fewest cells that any row has.
    least_width: Option<usize>,
    /// The line of the first row that has a quote which does not enclose a whole cell.
    stray_quote: Option<u64>,
}

impl Table {
    /// Reads the whole file to find out how it is written. `inputs` are the declarations that its columns may stand for.
    pub(crate) fn inspect(file: &SharedFile, is_tsv: bool, inputs: &[Variable]) -> io::Result<Table> {
        let mut sample = Vec::new();
        file.read_from(0).take(SAMPLE_SIZE).read_to_end(&mut sample)?;
        check_is_text(&sample)?;
        let text = String::from_utf8_lossy(&sample);
        let content = text.trim_start_matches(BYTE_ORDER_MARK);
        let is_whole = (sample.len() as u64) < SAMPLE_SIZE;
        let layout = Layout::find(content, is_whole, is_tsv, inputs).map_err(io::Error::other)?;
        let start = (text.len() - content.len()) as u64;
        let (names, decimal_marks, parser, notes) = Default::default();
        let mut table = Table { start, layout, names, decimal_marks, width: 0, parser, notes };
        let Some(header) = table.layout.header.clone() else { return Ok(table) };

        let matched = columns::match_inputs(&header.cells, inputs).map_err(io::Error::other)?;
        let mut survey = table.survey(file, header.cells.len())?;
        if survey.stray_quote.is_some() && table.layout.dialect.delimiter == b'\t' {
            // Spreadsheets quote the cells of a TSV file, but most other programs write a quote as any other character.
            table.layout.dialect.has_quotes = false;
            survey = table.survey(file, header.cells.len())?;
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
        table.width = header.cells.len().max(survey.least_width.unwrap_or(0));
        // Only the columns that are declared as numbers speak for the file. Others may hold versions or dates.
        let of_numbers =
            survey.numbers.iter().zip(&matched).filter(|(_, input)| input.is_some_and(numbers::is_expected));
        let of_file = of_numbers.fold(Evidence::default(), |all, (column, _)| all.join(*column));
        let delimiter = table.layout.dialect.delimiter;
        table.decimal_marks = survey.numbers.iter().map(|column| column.decide(of_file, delimiter)).collect();
        let columns = table.names.iter().zip(matched).zip(&table.decimal_marks);
        let typed = columns.filter_map(|((name, input), mark)| Some((name.clone()?, (input?.clone(), *mark))));
        table.parser = RowParser::for_table(HashMap::from_iter(typed));
        Ok(table)
    }

    pub(crate) fn columns(&self) -> Vec<String> {
        self.names.iter().flatten().cloned().collect()
    }

    pub(crate) fn decimal_mark(&self, column: &str) -> Option<DecimalMark> {
        Some(self.decimal_marks[self.names.iter().position(|name| name.as_deref() == Some(column))?])
    }

    fn survey(&self, file: &SharedFile, columns: usize) -> io::Result<Survey> {
        let (is_used, numbers) = (vec![false; columns], vec![Evidence::default(); columns]);
        let mut survey = Survey { is_used, numbers, least_width: None, stray_quote: None };
        let mut records = self.records(file);
        while let Some(record) = records.next()? {
            if !record.is_utf8 {
                return Err(not_utf8(record.line));
            }
            if record.has_stray_quote && self.layout.header.as_ref().is_some_and(|header| header.line <= record.line) {
                survey.stray_quote = Some(record.line);
                break;
            }
            if self.layout.is_row(&record) {
                survey.least_width = Some(survey.least_width.unwrap_or(usize::MAX).min(record.cells.len()));
                for (column, cell) in record.filled().filter(|&(column, _)| column < columns) {
                    survey.is_used[column] = true;
                    survey.numbers[column].add(cell);
                }
            }
        }
        Ok(survey)
    }

    fn records(&self, file: &SharedFile) -> Records<SharedReader> {
        Records::new(file.read_from(self.start), self.layout.dialect)
    }

    pub(crate) fn reader(&self, file: &SharedFile) -> impl RowReader + use<> {
        TableReader { records: self.records(file), table: self.clone() }
    }

    /// Appends a row's cells as a JSON object. An empty cell has no key.
    fn write_row(&self, record: &Record, text: &mut Vec<u8>) -> io::Result<()> {
        let named = record.filled().filter_map(|(column, cell)| Some((self.names.get(column)?.as_ref()?, cell)));
        let cells = named.map(|(name, cell)| (name, if self.layout.is_spaced { cell.trim_start() } else { cell }));
        Ok(serde::Serializer::collect_map(&mut serde_json::Serializer::new(text), cells)?)
    }

    /// Refuses a row whose cells may have shifted, since none of them can then be trusted.
    fn check_cells(&self, record: &Record) -> Option<RowError> {
        let (cells, columns) = (record.cells.len(), self.names.len());
        let is_too_wide = cells > self.width || record.filled().last()?.0 >= columns;
        let has_late_quote = || record.cells.iter().any(|cell| cell.starts_with(" \""));
        let delimiter = self.layout.dialect.delimiter_name();
        let message = if (is_too_wide || self.layout.is_spaced) && has_late_quote() {
            format!("a quote encloses a cell only if it follows the {delimiter} directly; remove the space before it")
        } else if is_too_wide {
            format!("this row has {cells} cells, but the header has {columns}; a cell with a {delimiter} needs quotes")
        } else {
            return None;
        };
        Some(RowError::new(ErrorKind::Value, message))
    }
}

struct TableReader {
    table: Table,
    records: Records<SharedReader>,
}

impl RowReader for TableReader {
    fn fill(&mut self, block: &mut Block) -> io::Result<()> {
        while !block.is_full()
            && let Some(record) = self.records.next()?
        {
            if self.table.layout.is_row(&record) {
                let start = block.text.len();
                self.table.write_row(&record, &mut block.text)?;
                block.push(record.line, record.input_bytes, start, self.table.check_cells(&record));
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
