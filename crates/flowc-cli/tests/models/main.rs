//! `agent` nodes against loopback servers that speak the providers' protocols.

mod addresses;
mod adjustments;
mod answers;
mod command;
mod concurrency;
mod connections;
mod context;
mod effort;
mod failures;
mod fallback;
mod files;
mod flow;
mod history;
mod protocol;
mod rate_limits;
mod responses;
mod retries;
mod server;
mod settings;
mod tools;
mod usage;
