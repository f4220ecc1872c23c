//! `agent` nodes against loopback servers that speak the three providers' protocols.

mod answers;
mod command;
mod concurrency;
mod failures;
mod flow;
mod protocol;
mod server;
mod tools;
