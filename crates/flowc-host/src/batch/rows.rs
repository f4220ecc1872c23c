//! The input of a batch. `flowc-table` reads the formats, and this gives it the entry's declarations.

use std::io::{self, Read};
use std::path::Path;

use flowc_compiler::model::declared_input;
use flowc_system::files::FileError;
use flowc_vm::{Object, Program};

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
    pub fn count(&mut self) -> io::Result<Option<u64>> {
        Ok(if self.0.is_file() { self.0.contents()?.map(|contents| contents.count) } else { None })
    }
}
