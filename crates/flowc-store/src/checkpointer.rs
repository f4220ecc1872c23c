//! Writes one run to a store as its driver reports progress.
//!
//! Each checkpoint is one transaction, which appends the new records to the run's journal. The run's own row is inserted
//! by the first, and is written again only when its status changes. When the run finishes, its outcome and its
//! conversation are saved in the same transaction as its last records.

use flowc_runtime::journal::{Record, RestoredRun};
use flowc_runtime::{Checkpoint, Checkpointer};
use flowc_vm::{Outcome, Run, Value};
use jiff::Timestamp;
use rusqlite::{Connection, params};

use crate::conversation::{self, Membership};
use crate::database::Store;
use crate::error::{Cause, StoreError};
use crate::files::{self, Owner};
use crate::lock::Lock;
use crate::row::{Row, Status};
use crate::{journal, questions};

/// Saves one run in a store.
pub struct RunCheckpointer {
    store: Store,
    id: String,
    entry: String,
    membership: Option<Membership>,
    /// It is `None` until the run's row exists.
    stored: Option<Stored>,
    /// The open questions, if this process has written them.
    questions: Option<Value>,
    lock: Option<Lock>,
}

/// What the store held after this process last read or wrote the run.
#[derive(Clone, Copy)]
struct Stored {
    number: i64,
    journal_length: u32,
    status: Status,
}

/// What a commit changes besides the journal.
pub(super) enum Change<'a> {
    /// The run is not being driven, and keeps its status.
    Questions(&'a Value),
    /// The run is unfinished.
    Progress { is_waiting_for_person: bool, questions: &'a Value },
    /// The run has finished, after this many of the VM's steps.
    End { outcome: &'a Outcome, steps: u64, now_ms: i64, conversation: Option<conversation::State> },
}

impl RunCheckpointer {
    /// The checkpointer for a run of `entry` that is not stored yet.
    pub fn new(store: &Store, id: &str, entry: &str, membership: Option<Membership>) -> Self {
        Self {
            store: store.clone(),
            id: id.to_owned(),
            entry: entry.to_owned(),
            membership,
            stored: None,
            questions: None,
            lock: None,
        }
    }

    pub(super) fn resumed(store: &Store, row: Row, journal_length: u32, lock: Lock) -> Self {
        let stored = Some(Stored { number: row.number, journal_length, status: row.status });
        Self { stored, lock: Some(lock), ..Self::new(store, &row.id, &row.entry, row.membership) }
    }

    /// Saves a change to a run that is not being driven, if there is one. The run keeps its status.
    pub fn save_change(&mut self, run: RestoredRun) -> Result<(), StoreError> {
        let (questions, records) = (run.questions(), run.into_records(Timestamp::now().as_millisecond()));
        if records.is_empty() { Ok(()) } else { self.commit(&records, Change::Questions(&questions)) }
    }

    pub(super) fn commit(&mut self, records: &[Record], change: Change<'_>) -> Result<(), StoreError> {
        // The JSON is written before the transaction, so that other processes do not wait for it.
        let (mut json, mut end, mut ended_with) = (Vec::new(), None, None);
        let status = match &change {
            Change::Questions(_) => self.stored.map_or(Status::Running, |stored| stored.status),
            Change::Progress { is_waiting_for_person: true, .. } => Status::Waiting,
            Change::Progress { .. } => Status::Running,
            &Change::End { outcome, steps, now_ms, .. } => {
                let written = outcome.write_json(&mut json);
                let failure = written.as_ref().and(outcome.result()).err();
                ended_with = written.is_ok().then(|| outcome.to_value());
                end = Some(Record::end(now_ms, steps, failure));
                if failure.is_some() { Status::Failed } else { Status::Done }
            }
        };
        let (stored, lock) = self.store.write(|database| {
            let now = Timestamp::now().as_millisecond();
            // The lock is taken before the row can be seen, so the run never looks interrupted.
            let (before, lock) = match self.stored {
                Some(stored) => (self.check(database, stored)?, None),
                None => self.insert(database, now).map(|(stored, lock)| (stored, Some(lock)))?,
            };
            let (number, records) = (before.number, records.iter().chain(&end));
            let journal_length =
                journal::append(database, (number, before.journal_length), now, records, self.membership.is_some())?;
            if status != before.status || end.is_some() {
                let detached = ended_with.map(|outcome| files::detach(database, Owner::Run(number), &outcome));
                let outcome = match detached.transpose()?.flatten() {
                    Some(detached) => Some(detached.to_json()?.into()),
                    None => end.as_ref().map(|_| String::from_utf8_lossy(&json)),
                };
                let statement = "UPDATE runs SET status = ?2, outcome = ?3, updated_ms = ?4 WHERE number = ?1";
                database.execute(statement, params![number, status.name(), outcome, now])?;
            }
            self.apply(database, number, &change)?;
            Ok((Stored { number, journal_length, status }, lock))
        })?;
        self.stored = Some(stored);
        self.questions = if let Change::Progress { questions, .. } = change { Some(questions.clone()) } else { None };
        self.lock = self.lock.take().or(lock);
        self.lock.iter().for_each(Lock::record_commit);
        match status {
            Status::Done => self.lock.take().into_iter().for_each(Lock::remove),
            // The file stays, because a failed run can be retried.
            Status::Failed => self.lock = None,
            Status::Running | Status::Waiting => {}
        }
        Ok(())
    }

    fn apply(&self, database: &Connection, number: i64, change: &Change<'_>) -> Result<(), Cause> {
        match change {
            Change::Progress { questions, .. } if self.questions.as_ref() == Some(questions) => Ok(()),
            Change::Questions(questions) | Change::Progress { questions, .. } => {
                questions::replace(database, number, questions)
            }
            Change::End { conversation, .. } => {
                if let Some((membership, state)) = self.membership.as_ref().zip(conversation.as_ref()) {
                    let revision = membership.save(database, state)?;
                    database.execute("UPDATE runs SET last_revision = ?2 WHERE number = ?1", [number, revision])?;
                }
                questions::replace(database, number, &Value::NULL)
            }
        }
    }

    /// Checks that no other process has changed the run, nor the conversation of a failed run that is being retried.
    fn check(&self, database: &Connection, stored: Stored) -> Result<Stored, Cause> {
        if journal::length(database, stored.number)? != stored.journal_length {
            return Err(Cause::RunTaken(self.id.clone()));
        }
        if stored.status == Status::Failed {
            self.check_conversation(database)?;
        }
        Ok(stored)
    }

    fn check_conversation(&self, database: &Connection) -> Result<(), Cause> {
        let Some(membership) = &self.membership else { return Ok(()) };
        conversation::refuse_if_busy(database, &membership.id)?;
        membership.check(database)
    }

    fn insert(&self, database: &Connection, now: i64) -> Result<(Stored, Lock), Cause> {
        if database.prepare("SELECT 1 FROM runs WHERE id = ?1")?.exists([&self.id])? {
            return Err(Cause::RunExists(self.id.clone()));
        }
        self.check_conversation(database)?;
        let (conversation, revision) = self.membership.as_ref().map(|member| (&member.id, member.revision)).unzip();
        database.execute(
            "INSERT INTO runs (id, entry, conversation, first_revision, last_revision, status, started_ms, updated_ms)
             VALUES (?1, ?2, ?3, ?4, coalesce(?4, 0), ?5, ?6, ?6)",
            params![self.id, self.entry, conversation, revision, Status::Running.name(), now],
        )?;
        let number = database.last_insert_rowid();
        Ok((Stored { number, journal_length: 0, status: Status::Running }, self.store.try_lock(number, &self.id)?))
    }
}

impl<E: From<StoreError>> Checkpointer<E> for RunCheckpointer {
    fn save(&mut self, _: &mut Run, checkpoint: Checkpoint<'_>) -> Result<(), E> {
        let Checkpoint { records, is_waiting_for_person, questions, .. } = checkpoint;
        Ok(self.commit(records, Change::Progress { is_waiting_for_person, questions: &questions })?)
    }

    fn finish(&mut self, run: &mut Run, outcome: Outcome, checkpoint: Checkpoint<'_>) -> Result<Outcome, E> {
        let state = self.membership.as_ref().map(|_| conversation::state_of(&outcome));
        let outcome = match &state {
            Some(Err(too_large)) if outcome.result().is_ok() => run.stop(&too_large.to_string()),
            _ => outcome,
        };
        let (steps, now_ms, conversation) = (run.steps_used(), checkpoint.now_ms, state.and_then(Result::ok));
        self.commit(checkpoint.records, Change::End { outcome: &outcome, steps, now_ms, conversation })?;
        Ok(outcome)
    }
}
