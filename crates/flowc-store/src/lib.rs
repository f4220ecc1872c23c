//! Keeps runs and conversations in SQLite, so that they outlive the process.
//!
//! A [`RunCheckpointer`] commits a run before each request goes out and after each answer, so a crash repeats only the
//! requests that had no answer. A conversation keeps its variables and transcript from one run to the next, and has at
//! most one unfinished run.
//!
//! The process that drives a run holds a lock file, which the system releases if the process dies. That is how a crashed
//! run is told from a live one. Every commit also checks the row's revision, so even without working locks, two
//! processes that race for a run cannot both win.
//!
//! Most programs use this crate through `flowc_host::Store`.

mod catalog;
mod checkpointer;
mod conversation;
mod database;
mod error;
mod load;
mod lock;

pub use self::checkpointer::RunCheckpointer;
pub use self::conversation::Membership;
pub use self::database::Store;
pub use self::error::StoreError;
pub use self::load::{StoredRun, UnfinishedRun};
