//! The `flowc` binary, run as its users run it.

mod agent_tools;
mod agents;
mod answers;
mod authoring;
mod building;
mod credentials;
mod each;
mod folder;
mod forking;
mod graph;
mod growth;
mod http;
mod import;
mod journal;
mod manners;
mod outputs;
mod prompt_files;
mod resuming;
mod retrying;
mod running;
mod saved;
mod server;
mod showing;
mod stored;
mod surviving;
mod testing;
