//! Turns the text of a row into the input of a run.
//!
//! A row of JSON is the input as it is. The cells of a table are text, and those of a column that stands for a declared
//! input are converted to its type. A cell that does not spell such a value stays text, and the run then rejects it with
//! the same error as it would any other input.

use std::collections::HashMap;
use std::sync::Arc;

use flowc_project::parse_input;
use flowc_vm::bytecode::Variable;
use flowc_vm::{ErrorKind, Object, Value};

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
    /// The declared inputs, by the name of their column.
    inputs: HashMap<String, Variable>,
    decimal_mark: DecimalMark,
}

impl RowParser {
    pub(crate) fn for_table(inputs: HashMap<String, Variable>, decimal_mark: DecimalMark) -> RowParser {
        let types = (!inputs.is_empty()).then(|| Arc::new(CellTypes { inputs, decimal_mark }));
        RowParser { types, withheld: None }
    }

    /// Whether a column of a table stands for a declared input.
    pub(crate) fn is_input(&self, column: &str) -> bool {
        self.types.as_ref().is_some_and(|types| types.inputs.contains_key(column))
    }

    /// Returns the first dictionary for a run of this row.
    pub fn parse(&self, row: Row<'_>) -> Result<Object, RowError> {
        if let Some(error) = row.error {
            return Err(error.clone());
        }
        let text = str::from_utf8(row.text).map_err(|_| RowError::new(ErrorKind::Value, "not UTF-8"))?;
        let mut fields = parse_input(text)?;
        if let Some(column) = &self.withheld {
            fields.remove(column);
        }
        match &self.types {
            Some(types) => fields.iter().map(|(column, cell)| types.convert(column, cell)).collect(),
            None => Ok(fields),
        }
    }
}

impl CellTypes {
    /// Returns the key and the value that a cell has in the input.
    fn convert<'a>(&'a self, column: &'a str, cell: &Value) -> Result<(&'a str, Value), RowError> {
        let Some((input, text)) = self.inputs.get(column).zip(cell.as_str()) else { return Ok((column, cell.clone())) };
        let number = numbers::is_expected(input).then(|| numbers::read(text, self.decimal_mark)).transpose();
        let number = number.map_err(|error| RowError::new(ErrorKind::Value, format!("in `{column}`, {error}")))?;
        Ok((input.name.as_str(), input.read_text(number.flatten().as_deref().unwrap_or(text))))
    }
}
