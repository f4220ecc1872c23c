//! The `flowc` binary, run as its users run it.

mod building;
mod each;
mod folder;
mod growth;
mod http;
mod running;
mod server;
mod stored;
mod surviving;
mod testing;
