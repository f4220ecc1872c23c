//! `agent` nodes against loopback servers that speak the providers' protocols.

mod adjustments;
mod answers;
mod command;
mod concurrency;
mod context;
mod effort;
mod failures;
mod flow;
mod history;
mod protocol;
mod responses;
mod retries;
mod server;
mod tools;
mod usage;
