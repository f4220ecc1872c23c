//! The errors of a store, with SQLite's own errors translated into what a user can act on.

use std::path::{Path, PathBuf};

use flowc_runtime::journal::ReplayError;
use rusqlite::ErrorCode;

/// A store could not do what was asked. What it held before is intact.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct StoreError {
    path: PathBuf,
    cause: Box<Cause>,
}

impl StoreError {
    pub(super) fn new(path: &Path, cause: Cause) -> Self {
        StoreError { path: path.to_owned(), cause: Box::new(cause) }
    }

    /// Whether another process has the run or conversation, or made or changed it first.
    pub fn is_conflict(&self) -> bool {
        matches!(
            *self.cause,
            Cause::RunExists(_)
                | Cause::RunTaken(_)
                | Cause::BatchTaken
                | Cause::ConversationChanged(_)
                | Cause::ConversationBusy { .. }
        )
    }
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Cause {
    #[error("there is no run {0:?}; `flowc runs` lists those that are stored")]
    UnknownRun(String),
    #[error("there is already a run with the id {0:?}")]
    RunExists(String),
    #[error("there is no conversation {0:?}")]
    UnknownConversation(String),
    #[error("another process is running {0}, or has taken it further")]
    RunTaken(String),
    #[error("another process is running this batch")]
    BatchTaken,
    #[error(
        "{subject} changed since this batch stored {runs} of its rows\nname another store to start afresh, or add \
         --allow-changes to keep the old results of the rows that are the same"
    )]
    BatchChanged { subject: &'static str, runs: i64 },
    #[error("the run {0} has not finished; add --abandon to delete it all the same")]
    Unfinished(String),
    #[error("another run changed the conversation {0:?} first, so this one was not saved")]
    ConversationChanged(String),
    #[error("the conversation {conversation:?} has the unfinished run {run}; resume or delete that first")]
    ConversationBusy { conversation: String, run: String },
    #[error(
        "the conversation {conversation:?} has gone on since the run {run} failed, so that run cannot be retried; \
         `flowc fork` continues it outside the conversation"
    )]
    ConversationMovedOn { conversation: String, run: String },
    #[error("{}", explain_replay(run, cause))]
    Replay { run: String, cause: ReplayError },
    #[error("the run's journal exceeded its limit of {} records", u32::MAX)]
    JournalFull,
    #[error("the store is damaged: {0}")]
    Delta(#[from] flowc_vm::InvalidDelta),
    #[error("the store is damaged: a file is missing from it")]
    MissingFile,
    #[error("this is not a flowc store")]
    Foreign,
    #[error("this store has format version {0}, which this flowc cannot read; use a newer flowc")]
    Version(i64),
    #[error("{}", explain(.0))]
    Database(#[from] rusqlite::Error),
    #[error("{0}")]
    File(#[from] std::io::Error),
    #[error("{0}")]
    Stored(#[from] flowc_vm::LoadError),
    #[error("a value cannot be stored or read back: {0}")]
    Value(#[from] flowc_vm::JsonError),
    #[error("a value cannot be stored or read back: {0}")]
    Json(#[from] serde_json::Error),
}

fn explain_replay(run: &str, cause: &ReplayError) -> String {
    match cause {
        ReplayError::Diverged(_) => format!(
            "the run {run} {cause}\nthe run is unchanged; use the version of flowc that stored it, or go on from an \
             earlier step with `flowc fork`"
        ),
        _ => format!("the run {run} {cause}"),
    }
}

fn explain(error: &rusqlite::Error) -> String {
    const INTACT: &str = "all that was saved before is intact";
    match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => format!("the disk is full; {INTACT}"),
        Some(ErrorCode::SystemIoFailure) => format!("the disk failed or is full ({error}); {INTACT}"),
        Some(ErrorCode::DatabaseBusy) => format!("another process keeps the store locked; {INTACT}"),
        Some(ErrorCode::NotADatabase) => Cause::Foreign.to_string(),
        Some(ErrorCode::DatabaseCorrupt) => format!("the store is damaged ({error})"),
        _ => error.to_string(),
    }
}
