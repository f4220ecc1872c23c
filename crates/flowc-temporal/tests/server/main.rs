//! Tests against a real Temporal server, which `.ci/temporal` starts.
//!
//! They need `TEMPORAL_ADDRESS`, and the paths of two commands in `FLOWC` and `TEMPORAL_CLI`. Each has a task queue,
//! workers and a web server of its own.

mod agents;
mod answers;
mod conversations;
mod deploying;
mod files;
mod fleet;
mod limits;
mod running;
mod site;
mod web;
