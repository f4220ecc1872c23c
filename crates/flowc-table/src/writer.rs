//! Writes the results of a batch as a table: the input's columns, then `status` and `error`, and then the result's fields.
//!
//! Rows are written as they come, so the file can be watched and memory stays small. But a later row may have a field
//! that no earlier one had. Its column is then added at the right, and the file is rewritten in order at the end.
//!
//! A spreadsheet runs a cell that begins with `=` or a few other characters as a formula. Any cell may hold text from a
//! stranger or a model, so such a cell gets an apostrophe in front, which keeps it text.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use flowc_system::files::folder_of;
use flowc_vm::{Object, Value};

/// The most columns that rows and results may add. An object whose keys are data would otherwise add some with every row.
const MAX_ADDED_COLUMNS: usize = 1000;

/// The characters that begin a formula. Some spreadsheets accept the full-width forms.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// What a column holds.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Column {
    Input(String),
    /// A row whose fields would add too many columns.
    Row,
    Status,
    Error,
    /// One field of a result that is an object.
    Field(String),
    /// A result that is not an object.
    Result,
    /// What a run that returned nothing has said to the user.
    Output,
    /// The id of a run that waits.
    Run,
    /// Something that the caller adds, such as a score.
    Extra(String),
}

impl Column {
    /// The columns are sorted by this, and otherwise stay in the order in which they were first needed.
    fn rank(&self) -> u8 {
        match self {
            Column::Input(_) | Column::Row => 0,
            Column::Status => 1,
            Column::Error => 2,
            Column::Field(_) | Column::Result => 3,
            Column::Output => 4,
            Column::Run => 5,
            Column::Extra(_) => 6,
        }
    }

    /// The column's heading, and what is put before that if another column has it already.
    fn heading(&self) -> (&str, &'static str) {
        match self {
            Column::Input(name) => (name, "input."),
            Column::Row => ("row", "input."),
            Column::Field(name) => (name, "result."),
            Column::Status => ("status", "run."),
            Column::Error => ("error", "run."),
            Column::Result => ("result", "run."),
            Column::Output => ("output", "run."),
            Column::Run => ("run", "run."),
            Column::Extra(name) => (name, "run."),
        }
    }
}

/// Writes results to a CSV or TSV file.
pub struct TableWriter {
    writer: csv::Writer<File>,
    path: PathBuf,
    delimiter: u8,
    /// The position in the file of each column.
    positions: HashMap<Column, usize>,
    added_columns: usize,
    /// How many columns the header in the file has, once it is written.
    header_width: Option<usize>,
}

impl TableWriter {
    /// `file` is empty, and is at `path`. `columns` are those of the input that are known beforehand.
    pub fn new(file: File, path: &Path, delimiter: u8, columns: Vec<String>) -> TableWriter {
        let columns = columns.into_iter().map(Column::Input).chain([Column::Status, Column::Error]);
        TableWriter {
            writer: csv_writer(file, delimiter),
            path: path.to_owned(),
            delimiter,
            positions: columns.zip(0..).collect(),
            added_columns: 0,
            header_width: None,
        }
    }

    /// Writes one row. `fields` are the row of the input, and `outcome` is the object that `flowc run` prints. The
    /// fields of `extra` go into the last columns.
    pub fn write(&mut self, fields: &Object, outcome: &Value, extra: &Object) -> io::Result<()> {
        let mut cells = match self.has_room_for(fields, Column::Input) {
            true => Vec::from_iter(fields.iter().map(|(name, value)| (Column::Input(name.to_owned()), value.clone()))),
            false => vec![(Column::Row, fields.clone().into())],
        };
        cells.extend(self.outcome_cells(outcome));
        cells.extend(extra.iter().map(|(name, value)| (Column::Extra(name.to_owned()), value.clone())));
        for (column, _) in &cells {
            if !self.positions.contains_key(column) {
                self.added_columns += 1;
                self.positions.insert(column.clone(), self.positions.len());
            }
        }
        self.write_header()?;
        let mut record = vec![String::new(); self.positions.len()];
        for (column, value) in &cells {
            record[self.positions[column]] = cell_text(value)?;
        }
        Ok(self.writer.write_record(record)?)
    }

    fn outcome_cells(&self, outcome: &Value) -> Vec<(Column, Value)> {
        let part = |name| outcome.get(name).cloned().unwrap_or_default();
        let text = |value: &Value, name| value.get(name).and_then(Value::as_str).unwrap_or_default().to_owned();
        let (status, result) = (part("status"), part("result"));
        let mut cells = vec![(Column::Status, status.clone())];
        if let Some(error) = outcome.get("error") {
            cells.push((Column::Error, format!("{}: {}", text(error, "type"), text(error, "message")).into()));
        }
        let said = outcome.get("output").and_then(Value::as_array).unwrap_or_default();
        match result.as_object().filter(|fields| self.has_room_for(fields, Column::Field)) {
            Some(fields) => {
                cells.extend(fields.iter().map(|(name, value)| (Column::Field(name.into()), value.clone())))
            }
            None if !result.is_null() => cells.push((Column::Result, result.clone())),
            None if said.is_empty() => {}
            None => {
                cells.push((Column::Output, Vec::from_iter(said.iter().filter_map(Value::as_str)).join("\n").into()))
            }
        }
        if status.as_str() == Some("waiting") {
            cells.push((Column::Run, part("run")));
        }
        cells
    }

    fn has_room_for(&self, fields: &Object, column: fn(String) -> Column) -> bool {
        let new = fields.iter().filter(|&(name, _)| !self.positions.contains_key(&column(name.into()))).count();
        new == 0 || self.added_columns + new <= MAX_ADDED_COLUMNS
    }

    /// The columns in the order that the finished file has, each with its present position.
    fn sorted_columns(&self) -> Vec<(Column, usize)> {
        let mut columns = Vec::from_iter(self.positions.clone());
        columns.sort_by_key(|(column, position)| (column.rank(), *position));
        columns
    }

    fn write_header(&mut self) -> io::Result<()> {
        if self.header_width.is_none() {
            let columns = self.sorted_columns();
            self.writer.write_record(headings(&columns))?;
            self.header_width = Some(columns.len());
            self.positions = columns.into_iter().map(|(column, _)| column).zip(0..).collect();
        }
        Ok(())
    }

    /// Writes what is buffered.
    pub fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }

    /// Completes the file. If it has to be rewritten and that fails, it keeps all its rows under the first header.
    pub fn finish(mut self) -> io::Result<()> {
        self.write_header()?;
        self.writer.flush()?;
        if self.header_width == Some(self.positions.len()) {
            return Ok(());
        }
        let (path, columns) = (self.path.canonicalize()?, self.sorted_columns());
        let mut rewritten = tempfile::NamedTempFile::new_in(folder_of(&path))?;
        let mut writer = csv_writer(rewritten.as_file_mut(), self.delimiter);
        writer.write_record(headings(&columns))?;
        for record in
            csv::ReaderBuilder::new().delimiter(self.delimiter).flexible(true).from_path(&path)?.byte_records()
        {
            let record = record?;
            writer.write_record(columns.iter().map(|(_, position)| record.get(*position).unwrap_or_default()))?;
        }
        writer.flush()?;
        drop(writer);
        rewritten.as_file().sync_all()?;
        Ok(rewritten.persist(path).map(drop)?)
    }
}

fn csv_writer<W: io::Write>(output: W, delimiter: u8) -> csv::Writer<W> {
    csv::WriterBuilder::new().delimiter(delimiter).flexible(true).from_writer(output)
}

/// Gives each column a heading of its own. A name belongs to the leftmost column that has it.
fn headings(columns: &[(Column, usize)]) -> Vec<String> {
    let mut taken = HashSet::new();
    let heading = |(column, _): &(Column, usize)| {
        let (name, prefix) = column.heading();
        let mut name = name.to_owned();
        while !taken.insert(name.clone()) {
            name.insert_str(0, prefix);
        }
        keep_as_text(&name).into_owned()
    };
    columns.iter().map(heading).collect()
}

fn cell_text(value: &Value) -> io::Result<String> {
    match value.as_str() {
        Some(text) => Ok(keep_as_text(text).into_owned()),
        None if value.is_null() => Ok(String::new()),
        None if value.as_f64().is_some() => value.to_json().map_err(io::Error::other),
        None => Ok(keep_as_text(&value.to_json().map_err(io::Error::other)?).into_owned()),
    }
}

/// Puts an apostrophe before text that a spreadsheet could take for a formula. A plain number such as `-5` is left as it is.
fn keep_as_text(text: &str) -> Cow<'_, str> {
    // Some spreadsheets skip white space first.
    let starts_formula = text.starts_with(['\t', '\r', '\n']) || text.trim_start().starts_with(FORMULA_STARTS);
    let is_number = text.strip_prefix('-').is_some_and(|digits| {
        digits.starts_with(|first: char| first.is_ascii_digit())
            && digits.bytes().all(|byte| byte.is_ascii_digit() || b".,".contains(&byte))
    });
    let mut text = if starts_formula && !is_number { format!("'{text}").into() } else { Cow::from(text) };
    // In many countries a spreadsheet splits a line at semicolons, so a formula could begin after one.
    let semicolons = text.match_indices(';').map(|(position, _)| position + 1);
    let formulas =
        Vec::from_iter(semicolons.filter(|&next| text[next..].trim_start_matches('"').starts_with(FORMULA_STARTS)));
    if !formulas.is_empty() {
        let bounds = Vec::from_iter([0].into_iter().chain(formulas).chain([text.len()]));
        text = Vec::from_iter(bounds.windows(2).map(|part| &text[part[0]..part[1]])).join("'").into();
    }
    text
}
