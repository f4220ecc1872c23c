//! The state that a conversation keeps from run to run: its `agent.` and `conv.` variables, and its transcripts.
//!
//! Each conversation has a revision. A run remembers the revision that it started from, and saves its own state only if
//! that is still the latest. So of two runs that race, one fails and neither overwrites the other.

use flowc_vm::protocol::conversation_messages;
use flowc_vm::{Outcome, Program, Run, Value};
use rusqlite::{Connection, OptionalExtension, params};

use crate::database::Store;
use crate::error::{Cause, StoreError};

/// The most bytes of a conversation's JSON. Each run reads all of it, and may then need thirty times as much memory.
const MAX_BYTES: usize = 32 << 20;

/// Ties a run to its conversation.
pub struct Membership {
    pub(super) id: String,
    /// The revision that the run started from. It is 0 for a new conversation.
    pub(super) revision: i64,
}

/// Even without its older turns, a conversation is too large to store.
#[derive(Debug, thiserror::Error)]
#[error("the conversation exceeded its limit of {MAX_BYTES} bytes, and stays as it was before this run")]
pub(super) struct TooLarge;

impl Store {
    /// Reads a conversation for a run that is about to start, and returns its state for `Start::conversation`.
    ///
    /// This fails if the conversation already has an unfinished run.
    pub fn join_conversation(&self, id: &str) -> Result<(Membership, Value), StoreError> {
        let stored = self.read(|database| refuse_if_busy(database, id).and_then(|()| read(database, id)))?;
        let (revision, state) = stored.unwrap_or_default();
        Ok((Membership { id: id.to_owned(), revision }, state))
    }
}

fn read(database: &Connection, id: &str) -> Result<(i64, Value), Cause> {
    let query = "SELECT revision, state FROM conversations WHERE id = ?1";
    match database.query_one(query, [id], |row| <(i64, String)>::try_from(row)).optional()? {
        Some((revision, state)) => Ok((revision, Value::from_wrapped_json(&state)?)),
        None => Ok((0, Value::NULL)),
    }
}

/// Returns the JSON that a run leaves for the next, without its oldest turns if it would be too large.
pub(super) fn state_of(outcome: &Outcome) -> Result<String, TooLarge> {
    // serde_json keeps `1.0` a float, which the output format does not.
    let encode = |state: &Value| serde_json::to_string(state).ok().filter(|json| json.len() <= MAX_BYTES);
    outcome.conversation_that_fits(encode).ok_or(TooLarge)
}

/// Before an unfinished run is deleted, saves it to its conversation if its model has called tools, whose effects remain.
pub(super) fn keep_tool_calls(database: &Connection, run: &str) -> Result<(), Cause> {
    let query = "SELECT conversation, bytes, snapshot FROM runs JOIN programs ON hash = program
                 WHERE id = ?1 AND conversation IS NOT NULL";
    let row = database.query_one(query, [run], |row| <(String, Vec<u8>, Vec<u8>)>::try_from(row)).optional()?;
    let Some((id, program, snapshot)) = row else { return Ok(()) };
    // A run that cannot be read can still be deleted.
    let Ok(mut run) = Program::from_bytes(&program).and_then(|program| Run::restore(&program, &snapshot)) else {
        return Ok(());
    };
    let ((revision, before), outcome) = (read(database, &id)?, run.stop("the run was abandoned"));
    match state_of(&outcome) {
        Ok(state) if count_tool_results(&outcome.conversation()) > count_tool_results(&before) => {
            Membership { id, revision }.save(database, &state)
        }
        _ => Ok(()),
    }
}

fn count_tool_results(conversation: &Value) -> usize {
    conversation_messages(conversation).filter(|message| message.tool_result().is_some()).count()
}

pub(super) fn unfinished_run(database: &Connection, id: &str) -> Result<Option<String>, Cause> {
    let query = "SELECT id FROM runs WHERE conversation = ?1 AND outcome IS NULL";
    Ok(database.query_one(query, [id], |row| row.get(0)).optional()?)
}

pub(super) fn refuse_if_busy(database: &Connection, id: &str) -> Result<(), Cause> {
    unfinished_run(database, id)?
        .map_or(Ok(()), |run| Err(Cause::ConversationBusy { conversation: id.to_owned(), run }))
}

impl Membership {
    /// Checks that no other run has finished since this one started.
    pub(super) fn check(&self, database: &Connection) -> Result<(), Cause> {
        let query = "SELECT revision FROM conversations WHERE id = ?1";
        let revision = database.query_one(query, [&self.id], |row| row.get(0)).optional()?.unwrap_or(0);
        if self.revision == revision { Ok(()) } else { Err(Cause::ConversationChanged(self.id.clone())) }
    }

    pub(super) fn save(&self, database: &Connection, state: &str) -> Result<(), Cause> {
        self.check(database)?;
        let values = params![self.id, self.revision + 1, state];
        database.execute("INSERT OR REPLACE INTO conversations (id, revision, state) VALUES (?1, ?2, ?3)", values)?;
        Ok(())
    }
}
