//! Reads YAML and JSON files that hold data, such as test cases, mocks and inputs.
//!
//! flowc's own tools use this module so that every file follows the same YAML rules and limits as a flow file, and
//! reports its errors in the same form. It may change in any release.

use flowc_vm::Value;

use crate::diagnostic::{Diagnostic, Report};
use crate::document;
use crate::ir::FileId;

/// Parses a YAML or JSON data file by the same rules as a flow file. An empty file is null.
///
/// ```
/// let value = flowc_compiler::data::read_data("input.yaml", "count: 2").unwrap();
/// assert_eq!(value.to_json().unwrap(), r#"{"count":2}"#);
/// ```
///
/// # Errors
///
/// Returns the first error in the file. To show it with a source snippet, render it with
/// [`Sources`](crate::Sources) that hold `text` under `name`.
pub fn read_data(name: &str, text: &str) -> Result<Value, Diagnostic> {
    let mut findings = Vec::new();
    let document = document::parse(name, text, &mut findings);
    let mut report = Report::default();
    report.add(FileId(0), findings);
    match report.finish([(name, text)]).into_iter().next() {
        Some(diagnostic) => Err(diagnostic),
        None => Ok(document.map_or(Value::NULL, |document| document.root().to_value())),
    }
}
