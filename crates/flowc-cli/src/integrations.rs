//! The commands `lsp`, `schema` and `completions`, whose output is for editors and shells.

use clap::CommandFactory;

use crate::arguments::{Command, Completions};
use crate::exit::{CommandError, ExitStatus};
use crate::print;

pub fn lsp() -> Result<ExitStatus, CommandError> {
    flowc_lsp::serve().map(|()| ExitStatus::Success).map_err(CommandError::failure)
}

pub fn schema() -> Result<ExitStatus, CommandError> {
    print::result(&format!("{:#}\n", flowc_compiler::tooling::schema())).map(|()| ExitStatus::Success)
}

pub fn completions(arguments: &Completions) -> Result<ExitStatus, CommandError> {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut Command::command(), "flowc", &mut script);
    print::result(&String::from_utf8_lossy(&script)).map(|()| ExitStatus::Success)
}
