//! Reads data files, such as mocks and test cases, and reads and writes compiled programs.

use std::path::Path;

use flowc_compiler::Diagnostic;
use flowc_compiler::data::read_data;
use flowc_system::files::{FileError, open, read_bytes, read_text, replace};
use flowc_vm::{Program, Value};

use crate::discovery::is_compiled;

#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error(
        "line {}, column {}: {}{}", .0.line(), .0.column(), .0.message(),
        .0.help().map(|help| format!(" ({help})")).unwrap_or_default()
    )]
    Syntax(Diagnostic),
    #[error("the name of a compiled program must end in .flowb")]
    ProgramName,
}

/// Parses the text of a YAML or JSON data file. Errors call it `path`.
pub fn parse_data(path: &Path, text: &str) -> Result<Value, FileError> {
    read_data(&path.to_string_lossy(), text).map_err(|diagnostic| FileError::new(path, Problem::Syntax(diagnostic)))
}

/// Reads a YAML or JSON data file.
pub fn read_data_file(path: &Path) -> Result<Value, FileError> {
    parse_data(path, &read_text(path)?)
}

/// Loads and verifies a `.flowb` file.
pub fn read_program(path: &Path) -> Result<Program, FileError> {
    Program::from_bytes(&read_bytes(open(path)?, path)?).map_err(|error| FileError::new(path, error))
}

/// Writes a `.flowb` file. If that fails, the file that was there stays as it was.
pub fn write_program(program: &Program, path: &Path) -> Result<(), FileError> {
    if !is_compiled(path) {
        return Err(FileError::new(path, Problem::ProgramName));
    }
    replace(path, &program.to_bytes())
}
