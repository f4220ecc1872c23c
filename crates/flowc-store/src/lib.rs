//! Keeps runs and conversations in SQLite, so that they outlive the process.
//!
//! A run is stored as its [journal](flowc_runtime::journal). A [`RunCheckpointer`] appends to that before each request
//! goes out and after each answer, so a crash repeats only the requests that had no answer. A conversation keeps its
//! variables and transcript from one run to the next, and has at most one unfinished run.
//!
//! The process that drives a run holds a lock file, which the system releases if the process dies. That is how a crashed
//! run is told from a live one. Every commit also checks the length of the journal, so even without working locks, two
//! processes that race for a run cannot both win.
//!
//! | Modules | Job |
//! |---|---|
//! | `database`, `schema`, `lock` | The file, its tables and their migration, and the lock files |
//! | `row`, `journal`, `questions`, `conversation`, `files` | One table each |
//! | `batch` | The batches whose rows are among the runs |
//! | `checkpointer`, `unsaved` | Write a run as it goes, or only once it turns out to need storing |
//! | `load`, `catalog`, `delete` | Read, list and delete runs |
//!
//! Most programs use this crate through `flowc_host::Store`.

mod batch;
mod catalog;
mod checkpointer;
mod conversation;
mod database;
mod delete;
mod error;
mod files;
mod journal;
mod load;
mod lock;
mod questions;
mod row;
mod schema;
mod unsaved;

pub use self::batch::{BatchDescription, OpenBatch, StoredRow};
pub use self::checkpointer::RunCheckpointer;
pub use self::conversation::Membership;
pub use self::database::{DEFAULT_PATH, Store};
pub use self::error::StoreError;
pub use self::load::{History, OpenRun, StoredRun};
pub use self::unsaved::UnsavedRun;
