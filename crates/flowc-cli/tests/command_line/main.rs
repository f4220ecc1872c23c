//! The `flowc` binary, run as its users run it.

mod building;
mod each;
mod folder;
mod running;
mod testing;
