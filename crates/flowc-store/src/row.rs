//! A row of the table `runs`, which holds what is known about a run without replaying it.

use rusqlite::Connection;
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};

use crate::conversation::Membership;
use crate::error::Cause;
use crate::journal;

/// Every column but the outcome, which can be large.
pub(super) struct Row {
    pub number: i64,
    pub id: String,
    pub entry: String,
    pub membership: Option<Membership>,
    pub status: Status,
    pub started_ms: i64,
    pub updated_ms: i64,
}

impl Row {
    /// Reads the runs for which an SQL condition holds, oldest first.
    pub fn select(
        database: &Connection,
        condition: &'static str,
        values: impl rusqlite::Params,
    ) -> Result<Vec<Row>, Cause> {
        let query = format!(
            "SELECT number, id, entry, conversation, last_revision, status, started_ms, {}
             FROM runs WHERE {condition} ORDER BY number",
            journal::UPDATED_MS
        );
        let mut statement = database.prepare_cached(&query)?;
        let rows = statement.query_and_then(values, |row| {
            let (number, id, entry, conversation, revision, status, started_ms, updated_ms) = row.try_into()?;
            let membership = Option::map(conversation, |id| Membership { id, revision });
            Ok(Row { number, id, entry, membership, status, started_ms, updated_ms })
        })?;
        rows.collect()
    }

    pub fn find(database: &Connection, run: &str) -> Result<Option<Row>, Cause> {
        Ok(Row::select(database, "id = ?1", [run])?.pop())
    }
}

/// The column `status`. A run whose process has died is still `Running` here, and is told apart by its lock.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Status {
    Running,
    Waiting,
    Done,
    Failed,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Status::Running => "running",
            Status::Waiting => "waiting",
            Status::Done => "done",
            Status::Failed => "failed",
        }
    }

    pub fn is_finished(self) -> bool {
        matches!(self, Status::Done | Status::Failed)
    }
}

impl FromSql for Status {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let (name, all) = (value.as_str()?, [Status::Running, Status::Waiting, Status::Done, Status::Failed]);
        all.into_iter().find(|status| status.name() == name).ok_or(FromSqlError::InvalidType)
    }
}
