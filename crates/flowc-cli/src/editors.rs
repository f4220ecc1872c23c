//! `flowc lsp`, `schema` and `completions`: what other programs ask for.

use clap::CommandFactory;

use crate::arguments::{Command, Completions};
use crate::exit::{Exit, Stop};
use crate::print;

pub fn lsp() -> Result<Exit, Stop> {
    flowc_lsp::serve().map(|()| Exit::Success).map_err(Stop::failure)
}

pub fn schema() -> Result<Exit, Stop> {
    print::result(&format!("{:#}\n", flowc_compiler::tooling::schema())).map(|()| Exit::Success)
}

pub fn completions(arguments: &Completions) -> Result<Exit, Stop> {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut Command::command(), "flowc", &mut script);
    print::result(&String::from_utf8_lossy(&script)).map(|()| Exit::Success)
}
