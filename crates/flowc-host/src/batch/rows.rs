//! The input of a batch. `flowc-table` reads the formats, and this gives it the entry's declarations.

use std::io::{self, Read};
use std::path::Path;

use flowc_compiler::model::declared_input;
use flowc_system::files::FileError;
use flowc_vm::{Object, Program};

use super::output::parse;

/// The rows of a batch, each of which becomes the input of one run.
pub struct Rows(pub(super) flowc_table::Rows);

impl Rows {
    /// Opens a `.csv` or `.tsv` table, a `.json` array, or JSON Lines under any other name.
    ///
    /// The cells of a table are text, unless `entry` declares another type under `input`. An empty cell is no value. A
    /// table or an array is checked to its end here, so a damaged one is refused before any row runs.
    pub fn open(path: &Path, program: &Program, entry: &str) -> Result<Rows, FileError> {
        flowc_table::Rows::open(path, || declared_input(program, entry)).map(Rows)
    }

    /// The non-blank lines of a stream, each of which is a JSON object.
    pub fn from_json_lines(input: impl Read + Send + 'static) -> Rows {
        Rows(flowc_table::Rows::from_json_lines(input))
    }

    /// The objects of an iterator, which is advanced on another thread as rows are needed.
    pub fn from_objects(objects: impl IntoIterator<Item = Object, IntoIter: Send + 'static>) -> Rows {
        Rows(flowc_table::Rows::from_objects(objects.into_iter()))
    }

    /// The names of a table's columns. Other formats have none.
    pub fn columns(&self) -> Vec<String> {
        self.0.columns()
    }

    /// What the user should be told about how the file was understood, such as that a title was left out.
    pub fn notes(&self) -> &[String] {
        self.0.notes()
    }

    /// Counts the rows if they are in a regular file, which takes a pass over it.
    pub fn count(&self) -> io::Result<Option<u64>> {
        self.0.count()
    }

    /// Returns the same rows for one more batch. A stream is first read to its end, and an iterator gives an error.
    pub fn try_clone(&mut self) -> io::Result<Rows> {
        self.0.try_clone().map(Rows)
    }
}

/// These serve `flowc-eval`, and are not part of the stable API.
#[doc(hidden)]
impl Rows {
    /// Keeps a column from the runs, unless `entry` declares it under `input`, and returns whether it is kept from them.
    /// The [fields](super::RowResult::fields) of a result still have it.
    pub fn withhold(&mut self, column: &str, program: &Program, entry: &str) -> bool {
        self.0.withhold(column, &declared_input(program, entry))
    }

    /// How a column writes its numbers.
    pub fn decimal_mark(&self, column: &str) -> flowc_table::DecimalMark {
        self.0.decimal_mark(column)
    }

    /// Calls `visit` with the [line](super::RowResult::line) and the [fields](super::RowResult::fields) of each row.
    pub fn for_each(self, mut visit: impl FnMut(u64, Object)) -> io::Result<()> {
        for block in self.0.into_blocks()? {
            block?.rows().for_each(|row| visit(row.line, parse(row.text).into_object().unwrap_or_default()));
        }
        Ok(())
    }
}
