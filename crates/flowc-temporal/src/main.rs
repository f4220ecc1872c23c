//! The `flowc-temporal` command: a worker that runs flows as Temporal workflows, and a client for those runs.
//!
//! `spec/guide/temporal.md` is the manual. `run/` and `conversation.rs` are workflow code, which Temporal replays, so a change
//! to what they schedule, or when, must still replay the histories in `tests/histories/`.

mod activities;
mod arguments;
mod blob;
mod client;
mod connection;
mod conversation;
mod log;
mod print;
mod programs;
mod replay;
mod run;
mod worker;

use std::process::ExitCode;

use clap::Parser;

use crate::arguments::Command;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> ExitCode {
    let command = Command::parse();
    log::init(if matches!(command, Command::Worker(_)) { "warn" } else { "off" });
    let ended = match command {
        Command::Worker(arguments) => worker::serve(arguments).await,
        Command::Start(arguments) => client::start(arguments).await,
        Command::Answer(arguments) => client::answer(arguments).await,
        Command::Result(arguments) => client::result(arguments).await,
        Command::Replay(arguments) => replay::replay(arguments).await,
    };
    ended.unwrap_or_else(|error| {
        print::note(format_args!("error: {error:#}"));
        ExitCode::from(2)
    })
}
