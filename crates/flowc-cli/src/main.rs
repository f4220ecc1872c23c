//! The `flowc` command. It turns arguments into calls of `flowc-host` and `flowc-compiler`, and their answers into text
//! and an exit status; it holds no logic that an embedder would want.
//!
//! Results go to stdout and all else to stderr. Either may be closed at any time.

mod arguments;
mod ask;
mod build;
mod conversation;
mod each;
mod editors;
mod exit;
mod explain;
mod graph;
mod host;
mod import;
mod interrupt;
mod live;
mod new;
mod print;
mod run;
mod stored;
mod test;
mod trace;
mod vars;

use std::process::ExitCode;

use clap::Parser;

use crate::arguments::Command;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let ended = match Command::parse() {
        Command::New(arguments) => new::new(&arguments),
        Command::Check(arguments) => build::check(&arguments),
        Command::Compile(arguments) => build::compile(&arguments),
        Command::Run(arguments) => run::run(&arguments),
        Command::Resume(arguments) => stored::resume(&arguments),
        Command::Import(arguments) => import::import(&arguments),
        Command::Runs(arguments) => stored::list(&arguments),
        Command::Delete(arguments) => stored::delete(&arguments),
        Command::Disasm(arguments) => build::disassemble(&arguments),
        Command::Graph(arguments) => graph::graph(&arguments),
        Command::Test(arguments) => test::test(&arguments),
        Command::Vars(arguments) => vars::vars(&arguments),
        Command::Explain(arguments) => explain::explain(&arguments),
        Command::Schema => editors::schema(),
        Command::Lsp { .. } => editors::lsp(),
        Command::Completions(arguments) => editors::completions(&arguments),
    };
    ended.unwrap_or_else(exit::Stop::report).into()
}
