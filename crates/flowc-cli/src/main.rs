//! The `flowc` command.
//!
//! It turns arguments into calls of `flowc-host` and `flowc-compiler`, and their results into text and an exit status. It
//! holds no logic that an embedder would want. `arguments` has the grammar, and each command has a module of its own.
//!
//! Results go to stdout, and everything else goes to stderr. Either may be closed at any time.

mod arguments;
mod ask;
mod build;
mod chat;
mod conversation;
mod each;
mod eval;
mod exit;
mod explain;
mod graph;
mod host;
mod import;
mod inputs;
mod integrations;
mod interrupt;
mod new;
mod print;
mod progress;
mod project;
mod recovery;
mod resume;
mod run;
mod show;
mod stored;
mod terminal;
mod test;
mod trace;
mod vars;

use std::process::ExitCode;

use clap::Parser;

use crate::arguments::Command;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::New(arguments) => new::new(&arguments),
        Command::Check(arguments) => build::check(&arguments),
        Command::Compile(arguments) => build::compile(&arguments),
        Command::Run(arguments) => run::run(&arguments),
        Command::Eval(arguments) => eval::eval(&arguments),
        Command::Chat(arguments) => chat::chat(&arguments),
        Command::Resume(arguments) => resume::resume(&arguments),
        Command::Fork(arguments) => resume::fork(&arguments),
        Command::Migrate(arguments) => stored::migrate(&arguments),
        Command::Import(arguments) => import::import(&arguments),
        Command::Runs(arguments) => stored::list(&arguments),
        Command::Show(arguments) => show::show(&arguments),
        Command::Delete(arguments) => stored::delete(&arguments),
        Command::Disasm(arguments) => build::disassemble(&arguments),
        Command::Graph(arguments) => graph::graph(&arguments),
        Command::Test(arguments) => test::test(&arguments),
        Command::Vars(arguments) => vars::vars(&arguments),
        Command::Explain(arguments) => explain::explain(&arguments),
        Command::Schema => integrations::schema(),
        Command::Lsp { .. } => integrations::lsp(),
        Command::Completions(arguments) => integrations::completions(&arguments),
    };
    result.unwrap_or_else(print::error).into()
}
