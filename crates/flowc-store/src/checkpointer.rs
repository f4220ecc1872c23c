//! Writes one run's row as its driver reports progress.
//!
//! The row is inserted by the first checkpoint. It then holds the run's snapshot, its timers and its open questions. When
//! the run finishes, its outcome replaces those, and its conversation is saved in the same transaction.

use std::collections::BTreeMap;

use flowc_runtime::{Checkpoint, Checkpointer};
use flowc_vm::{HostState, Outcome, RequestId, Run};
use jiff::Timestamp;
use rusqlite::{Connection, params};

use crate::conversation::{self, Membership};
use crate::database::{Store, drop_unused_programs, run_number};
use crate::error::{Cause, StoreError};
use crate::lock::Lock;

/// Saves one run in a store.
pub struct RunCheckpointer {
    store: Store,
    entry: String,
    membership: Option<Membership>,
    /// The revision of the run's row. It is 0 until the row exists.
    revision: i64,
    lock: Option<Lock>,
}

impl RunCheckpointer {
    /// The checkpointer for a run of `entry` that is not stored yet.
    pub fn new(store: &Store, entry: &str, membership: Option<Membership>) -> Self {
        Self { store: store.clone(), entry: entry.to_owned(), membership, revision: 0, lock: None }
    }

    pub(super) fn resumed(
        store: &Store,
        entry: &str,
        membership: Option<Membership>,
        revision: i64,
        lock: Lock,
    ) -> Self {
        Self { revision, lock: Some(lock), ..Self::new(store, entry, membership) }
    }

    /// In one transaction, inserts the row if need be, raises its revision, and lets `change` set the other columns.
    fn update(
        &mut self,
        run: &Run,
        change: impl FnOnce(&Self, &Connection) -> Result<(), Cause>,
    ) -> Result<(), StoreError> {
        let now = Timestamp::now().as_millisecond();
        let lock = self.store.write(|database| {
            // The lock is taken before the row can be seen, so the run never looks interrupted.
            let lock = (self.revision == 0).then(|| self.insert(database, run, now)).transpose()?;
            let update = "UPDATE runs SET revision = revision + 1, updated_ms = ?3 WHERE id = ?1 AND revision = ?2";
            if database.execute(update, params![run.id(), self.revision, now])? == 0 {
                return Err(Cause::RunTaken(run.id().to_owned()));
            }
            change(self, database).map(|()| lock)
        })?;
        self.revision += 1;
        self.lock = self.lock.take().or(lock);
        self.lock.iter().for_each(Lock::record_commit);
        Ok(())
    }

    fn insert(&self, database: &Connection, run: &Run, now: i64) -> Result<Lock, Cause> {
        if run_number(database, run.id())?.is_some() {
            return Err(Cause::RunExists(run.id().to_owned()));
        }
        if let Some(membership) = &self.membership {
            conversation::refuse_if_busy(database, &membership.id)?;
            membership.check(database)?;
        }
        let (conversation, revision) = self.membership.as_ref().map(|member| (&member.id, member.revision)).unzip();
        database.execute(
            "INSERT INTO runs (id, entry, conversation, conversation_revision, revision, status, started_ms, updated_ms)
             VALUES (?1, ?2, ?3, ?4, 0, 'running', ?5, ?5)",
            params![run.id(), self.entry, conversation, revision.unwrap_or(0), now],
        )?;
        self.store.try_lock(database.last_insert_rowid(), run.id())
    }
}

impl<E: From<StoreError>> Checkpointer<E> for RunCheckpointer {
    fn save(&mut self, run: &mut Run, checkpoint: &Checkpoint) -> Result<(), E> {
        // The timers have a column of their own.
        let snapshot =
            run.snapshot_with(&HostState { timers: Vec::new(), settings: checkpoint.host_state.settings.clone() });
        self.update(run, |this, database| {
            let hash = format!("{:032x}", run.program().hash());
            if this.revision == 0 {
                let values = params![hash, run.program().to_bytes()];
                database.execute("INSERT OR IGNORE INTO programs (hash, bytes) VALUES (?1, ?2)", values)?;
            }
            let timers: BTreeMap<String, i64> =
                checkpoint.host_state.timers.iter().map(|(id, due)| (id.to_string(), *due)).collect();
            let status = if checkpoint.is_waiting_for_person { "waiting" } else { "running" };
            database.execute(
                "UPDATE runs SET status = ?2, pending = ?3, timers = ?4, program = ?5, snapshot = ?6 WHERE id = ?1",
                params![
                    run.id(),
                    status,
                    checkpoint.questions.to_json()?,
                    serde_json::to_string(&timers)?,
                    hash,
                    snapshot
                ],
            )?;
            Ok(())
        })?;
        Ok(())
    }

    fn finish(&mut self, run: &mut Run, outcome: Outcome) -> Result<Outcome, E> {
        let state = self.membership.as_ref().map(|_| conversation::state_of(&outcome));
        let outcome = match &state {
            Some(Err(too_large)) if outcome.result().is_ok() => run.stop(&too_large.to_string()),
            _ => outcome,
        };
        let mut json = Vec::new();
        let is_done = outcome.write_json(&mut json).is_ok() && outcome.result().is_ok();
        self.update(run, |this, database| {
            database.execute(
                "UPDATE runs SET status = ?2, outcome = ?3, pending = '[]', timers = '{}', program = NULL, snapshot = NULL
                 WHERE id = ?1",
                params![run.id(), if is_done { "done" } else { "failed" }, String::from_utf8_lossy(&json)],
            )?;
            if let (Some(membership), Some(Ok(state))) = (&this.membership, &state) {
                membership.save(database, state)?;
            }
            drop_unused_programs(database)
        })?;
        self.lock.take().into_iter().for_each(Lock::remove);
        Ok(outcome)
    }
}

pub(super) fn read_timers(json: &str) -> Result<Vec<(RequestId, i64)>, Cause> {
    let timers: BTreeMap<String, i64> = serde_json::from_str(json)?;
    Ok(timers.into_iter().filter_map(|(id, due)| Some((id.parse().ok()?, due))).collect())
}
