//! The `flowc` binary, run as its users run it.

mod agents;
mod answers;
mod authoring;
mod building;
mod credentials;
mod each;
mod folder;
mod graph;
mod growth;
mod http;
mod import;
mod manners;
mod outputs;
mod resuming;
mod running;
mod saved;
mod server;
mod stored;
mod surviving;
mod testing;
