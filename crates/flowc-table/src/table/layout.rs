//! Finds a table's delimiter and header, from its first lines.
//!
//! The lines are split with each possible delimiter. The best evidence is a line that names the entry's declared inputs:
//! that is the header, and whatever is above it is a title. Without one, the delimiter is that which gives most lines the
//! same number of cells, and the header is the first line that does not look like a title.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use flowc_vm::bytecode::Variable;

use super::columns::is_same_name;
use super::records::{Dialect, NO_DELIMITER, Record, Records};

const DELIMITERS: [u8; 4] = *b",;\t|";

/// How many lines that are not blank are examined.
const SAMPLE_RECORDS: usize = 50;

/// How a file is written.
#[derive(Clone)]
pub(super) struct Layout {
    pub(super) dialect: Dialect,
    /// It is `None` if the file is blank.
    pub(super) header: Option<Record>,
    /// Whether a space follows each delimiter, as in `name, age`.
    pub(super) is_spaced: bool,
    has_title: bool,
}

/// The first lines allow more than one reading.
#[derive(Debug, thiserror::Error)]
pub(super) enum LayoutError {
    #[error(
        "cannot tell whether a {0} or a {1} separates the cells; add a first line such as `sep=;`, \
         or declare the columns as the entry's `input`"
    )]
    Delimiter(&'static str, &'static str),
    #[error(
        "cannot tell whether line {line} is the header or a title, since it has fewer cells than line {wider}; \
         delete what is above the header, name every column, and put quotes around a cell that has a {delimiter}"
    )]
    Header { line: u64, wider: u64, delimiter: &'static str },
    #[error("line {0} looks like data; the first line must be a header that names the columns")]
    NoHeader(u64),
}

impl Layout {
    /// `sample` is the start of the file, and `is_whole` says whether it is all of it.
    pub(super) fn find(sample: &str, is_whole: bool, is_tsv: bool, inputs: &[Variable]) -> Result<Layout, LayoutError> {
        let stated = stated_delimiter(sample);
        let split = |delimiter| Split::new(sample, is_whole, delimiter, stated.is_some(), inputs);
        let best = match stated {
            Some(delimiter) => split(delimiter),
            None => choose(DELIMITERS.map(split), is_tsv)?,
        };
        let position = best.find_header()?;
        let Some(header) = best.records.get(position) else { return Ok(best.into_layout(position)) };
        if best.named_header.is_none() && header.filled().next().is_some_and(|(_, cell)| is_number(cell)) {
            return Err(LayoutError::NoHeader(header.line));
        }
        // A table of one column has no delimiter to protect, so a spreadsheet leaves the commas in its cells unquoted.
        Ok(if header.cells.len() == 1 { split(NO_DELIMITER) } else { best }.into_layout(position))
    }

    /// Whether a record is below the header, and has a value.
    pub(super) fn is_row(&self, record: &Record) -> bool {
        self.header.as_ref().is_some_and(|header| header.line < record.line) && record.filled().next().is_some()
    }

    pub(super) fn note(&self) -> Option<String> {
        let header = self.header.as_ref().filter(|_| self.has_title)?;
        Some(format!("the header is on line {}, and the text above it is left out", header.line))
    }
}

/// Reads Excel's hint, a first line such as `sep=;`.
fn stated_delimiter(sample: &str) -> Option<u8> {
    match sample.split(['\r', '\n']).next()?.trim_matches('"').as_bytes() {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter, padding @ ..] => {
            padding.iter().all(|byte| byte == delimiter).then_some(*delimiter)
        }
        _ => None,
    }
}

fn is_number(cell: &str) -> bool {
    cell.trim().parse::<f64>().is_ok() && cell.contains(|character: char| character.is_ascii_digit())
}

/// Picks the split with the best evidence.
fn choose(mut splits: [Split; 4], is_tsv: bool) -> Result<Split, LayoutError> {
    let rank = |split: &Split| {
        let (lines, width) = split.agreement();
        let is_promised = is_tsv && split.dialect.delimiter == b'\t' && lines > 0;
        let named = split.named_header.map(|(position, names)| (names, split.records[position].cells.len() > 1));
        (named, is_promised, lines, width)
    };
    splits.sort_by_cached_key(|split| Reverse(rank(split)));
    let [best, second, ..] = splits;
    let splits_first_line = |split: &Split| split.records.first().is_some_and(|record| record.cells.len() > 1);
    if rank(&best) == rank(&second) && best.named_header.is_none() && splits_first_line(&second) {
        return match splits_first_line(&best) {
            true => Err(LayoutError::Delimiter(best.dialect.delimiter_name(), second.dialect.delimiter_name())),
            false => Ok(second),
        };
    }
    Ok(best)
}

/// The first lines, as one delimiter splits them.
struct Split {
    dialect: Dialect,
    /// The records that are not blank.
    records: Vec<Record>,
    /// The position of the record that names the most declared inputs, and how many it names.
    named_header: Option<(usize, usize)>,
}

impl Split {
    fn new(sample: &str, is_whole: bool, delimiter: u8, skips_first_line: bool, inputs: &[Variable]) -> Split {
        let dialect = Dialect { delimiter, has_quotes: true };
        let mut reader = Records::new(sample.as_bytes(), dialect);
        // Text in memory cannot fail to be read.
        let all = std::iter::from_fn(|| reader.next().ok().flatten()).skip(usize::from(skips_first_line));
        let mut records = Vec::from_iter(all.filter(|record| record.filled().next().is_some()).take(SAMPLE_RECORDS));
        if !is_whole && (2..SAMPLE_RECORDS).contains(&records.len()) {
            // The sample has cut this record short.
            records.pop();
        }
        Split { dialect, named_header: find_named_header(&records, inputs), records }
    }

    /// The most lines that have one number of cells above 1, and that number.
    fn agreement(&self) -> (usize, usize) {
        let mut lines_by_width = BTreeMap::new();
        for record in self.records.iter().filter(|record| record.cells.len() > 1 && !record.has_stray_quote) {
            *lines_by_width.entry(record.cells.len()).or_insert(0) += 1;
        }
        lines_by_width.into_iter().map(|(width, lines)| (lines, width)).max().unwrap_or_default()
    }

    /// Returns the position of the header among the records.
    fn find_header(&self) -> Result<usize, LayoutError> {
        if let Some((position, _)) = self.named_header {
            return Ok(position);
        }
        let count = |record: &Record| record.filled().count();
        // A program that writes a table with an index, as pandas does, gives that column no heading.
        let is_after_index = |record: &Record| record.cells.len() == 2 && record.cells[0].is_empty();
        let Some(mut position) = self.records.iter().position(|record| count(record) > 1 || is_after_index(record))
        else {
            return Ok(0);
        };
        let ambiguous = |narrow: &Record, wider: &Record| LayoutError::Header {
            line: narrow.line,
            wider: wider.line,
            delimiter: self.dialect.delimiter_name(),
        };
        if position > 0 && self.records[0].cells.len() == 1 {
            // The first line has no delimiter, so this may be one column of text that has commas in it.
            let (table, header) = (&self.records[position..], &self.records[position]);
            let alike = table.iter().filter(|record| record.cells.len() == header.cells.len()).count();
            let is_prose = header.cells[1..].iter().any(|cell| cell.starts_with(' '));
            if is_prose || alike < 2 || alike * 10 < table.len() * 9 {
                let single = self.records.iter().filter(|record| record.cells.len() == 1).count();
                return if single * 2 > self.records.len() { Ok(0) } else { Err(ambiguous(&self.records[0], header)) };
            }
        }
        // A title may have several cells, as in `Exported,2026-03-09`. Only a blank line tells it from a header with gaps.
        let mut widths = Vec::from_iter(self.records[position..].iter().map(count));
        widths.sort_unstable();
        let usual = widths[widths.len() / 2];
        let is_full = |record: &Record| count(record) + 1 >= usual && count(record) * 2 > usual;
        let first = &self.records[position];
        if !is_full(first) && !is_after_index(first) {
            position += self.records[position..].iter().position(is_full).unwrap_or(0);
        }
        match position.checked_sub(1).map(|above| (&self.records[above], &self.records[position])) {
            Some((above, header)) if first.line < header.line && count(above) > 1 && above.line + 1 == header.line => {
                Err(ambiguous(first, header))
            }
            _ => Ok(position),
        }
    }

    fn into_layout(self, header_position: usize) -> Layout {
        let header = self.records.into_iter().nth(header_position);
        let later_cells = header.as_ref().and_then(|header| header.cells.get(1..)).unwrap_or_default();
        let is_spaced = !later_cells.is_empty() && later_cells.iter().all(|cell| cell.starts_with(' '));
        Layout { dialect: self.dialect, header, is_spaced, has_title: header_position > 0 }
    }
}

/// Finds the first record that names the most inputs, and returns its position and their number.
fn find_named_header(records: &[Record], inputs: &[Variable]) -> Option<(usize, usize)> {
    let (mut best, mut widest_above) = (None, 0);
    for (position, record) in records.iter().enumerate() {
        let is_named = |input: &&Variable| record.filled().any(|(_, cell)| is_same_name(cell, input.name.as_str()));
        let (names, width) = (inputs.iter().filter(is_named).count(), record.filled().count());
        // A row of data may hold the name of an input by chance, but it is then no wider than the header above it.
        // In a table of one column, only a title of one line or a blank line may come before the header.
        let is_after_title = widest_above == 1 && (position == 1 || records[position - 1].line + 1 < record.line);
        let may_be_header = width > widest_above || is_after_title || names > 1;
        let is_better = best.is_none_or(|(above, most): (usize, usize)| {
            names > most
                || (names == most
                    && records[above].filled().count() == 1
                    && records[above].cells.len() > 1
                    && width > 1)
        });
        if names > 0 && may_be_header && is_better {
            best = Some((position, names));
        }
        widest_above = widest_above.max(width);
    }
    best
}
