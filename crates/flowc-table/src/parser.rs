//! Turns the text of a row into the input of a run.
//!
//! A row of JSON is the input as it is. The cells of a table are text, and those of a column that stands for a declared
//! input are converted to its type. A cell that does not spell such a value stays text, and the run then rejects it with
//! the same error as it would any other input.

use std::collections::HashMap;
use std::sync::Arc;

use flowc_project::{InputError, parse_input};
use flowc_vm::bytecode::Variable;
use flowc_vm::{ErrorKind, Object, Value};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::block::{Row, RowError};
use crate::table::numbers::{self, DecimalMark};

/// Parses the rows of one input. It is cheap to clone.
#[derive(Clone, Default)]
pub struct RowParser {
    types: Option<Arc<CellTypes>>,
    /// A column that is left out of the input.
    pub(crate) withheld: Option<Arc<str>>,
}

struct CellTypes {
    /// The declared inputs, by the name of their column, each with the way in which that column writes numbers.
    inputs: HashMap<String, (Variable, DecimalMark)>,
}

impl RowParser {
    pub(crate) fn for_table(inputs: HashMap<String, (Variable, DecimalMark)>) -> RowParser {
        let types = (!inputs.is_empty()).then(|| Arc::new(CellTypes { inputs }));
        RowParser { types, withheld: None }
    }

    /// Whether a column of a table stands for a declared input.
    pub(crate) fn is_input(&self, column: &str) -> bool {
        self.types.as_ref().is_some_and(|types| types.inputs.contains_key(column))
    }

    /// A hash of what a run would get from this row, by which the row is recognised in another file. Stores keep it, so
    /// it must never change.
    pub fn hash(&self, row: Row<'_>) -> u64 {
        let value = str::from_utf8(row.text).ok().filter(|_| row.error.is_none()).map(Value::from_json);
        match value.and_then(|value| value.ok()?.into_object()) {
            Some(fields) => hash_fields(fields.iter().filter(|&(name, _)| Some(name) != self.withheld.as_deref())),
            None => xxh3_64(row.text),
        }
    }

    /// Returns the first dictionary for a run of this row.
    pub fn parse(&self, row: Row<'_>) -> Result<Object, RowError> {
        if let Some(error) = row.error {
            return Err(error.clone());
        }
        let text = str::from_utf8(row.text).map_err(|_| RowError::new(ErrorKind::Value, "not UTF-8"))?;
        let mut fields = parse_input(text).map_err(|error| explain(text, error))?;
        if let Some(column) = &self.withheld {
            fields.remove(column);
        }
        match &self.types {
            Some(types) => fields.iter().map(|(column, cell)| types.convert(column, cell)).collect(),
            None => Ok(fields),
        }
    }
}

/// Hashes the fields of a row, whatever their order.
pub fn hash_fields<'a>(fields: impl Iterator<Item = (&'a str, &'a Value)>) -> u64 {
    let mut fields = Vec::from_iter(fields);
    fields.sort_unstable_by_key(|(name, _)| *name);
    let mut hasher = Xxh3::new();
    for part in fields.into_iter().flat_map(|(name, value)| [Value::from(name), value.clone()]) {
        hasher.update(part.to_json().unwrap_or_default().as_bytes());
    }
    hasher.digest()
}

#[cold]
fn explain(text: &str, error: InputError) -> RowError {
    let is_like_table = text.contains([',', ';', '\t']) && !text.contains(['{', '[']);
    match error {
        InputError::Syntax { .. } if is_like_table => {
            RowError::new(ErrorKind::Value, "not valid JSON; a table must be in a file whose name ends in .csv or .tsv")
        }
        error => RowError::new(ErrorKind::Value, error),
    }
}

impl CellTypes {
    /// Returns the key and the value that a cell has in the input.
    fn convert<'a>(&'a self, column: &'a str, cell: &Value) -> Result<(&'a str, Value), RowError> {
        let Some(((input, decimal_mark), text)) = self.inputs.get(column).zip(cell.as_str()) else {
            return Ok((column, cell.clone()));
        };
        let number = numbers::is_expected(input).then(|| decimal_mark.read(text)).transpose();
        let number = number.map_err(|error| RowError::new(ErrorKind::Value, format!("in `{column}`, {error}")))?;
        Ok((input.name.as_str(), input.read_text(number.flatten().as_deref().unwrap_or(text))))
    }
}
