//! What a conversation keeps from run to run.

use flowc_vm::{Outcome, Program, Run, Value};
use rusqlite::{Connection, OptionalExtension, params};

use super::Cause;

/// As JSON. It is read whole by each run, and may then take thirty times as much.
const MOST_BYTES: usize = 32 << 20;

/// A run's conversation, and the revision of it that the run started from; 0 if it was new.
pub(super) struct Membership {
    pub id: String,
    pub revision: i64,
}

/// The revision and state, for a run that is about to start.
pub(super) fn load(database: &Connection, id: &str) -> Result<(i64, Value), Cause> {
    refuse_if_busy(database, id)?;
    read(database, id)
}

fn read(database: &Connection, id: &str) -> Result<(i64, Value), Cause> {
    let query = "SELECT revision, state FROM conversations WHERE id = ?1";
    match database.query_one(query, [id], |row| <(i64, String)>::try_from(row)).optional()? {
        Some((revision, state)) => Ok((revision, Value::from_wrapped_json(&state)?)),
        None => Ok((0, Value::NULL)),
    }
}

/// What a run leaves for the next, without its oldest turns if need be, or why that cannot be kept.
pub(super) fn state_of(outcome: &Outcome) -> Result<String, String> {
    // serde_json keeps `1.0` a float, which the output format does not.
    let state = outcome
        .conversation_that_fits(|state| serde_json::to_string(state).ok().filter(|json| json.len() <= MOST_BYTES));
    state.ok_or_else(|| {
        format!("the conversation exceeded its limit of {MOST_BYTES} bytes, and stays as it was before this run")
    })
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
        Ok(state) if tool_results(&outcome.conversation()) > tool_results(&before) => {
            Membership { id, revision }.save(database, &state)
        }
        _ => Ok(()),
    }
}

fn tool_results(conversation: &Value) -> usize {
    let others = conversation.get("transcripts").and_then(Value::as_object).into_iter().flat_map(|all| all.iter());
    let transcripts = others.map(|(_, transcript)| transcript).chain(conversation.get("transcript"));
    transcripts.filter_map(Value::as_array).flatten().filter(|message| message.get("toolCallId").is_some()).count()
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
    pub fn check(&self, database: &Connection) -> Result<(), Cause> {
        let query = "SELECT revision FROM conversations WHERE id = ?1";
        let revision = database.query_one(query, [&self.id], |row| row.get(0)).optional()?.unwrap_or(0);
        if self.revision == revision { Ok(()) } else { Err(Cause::ConversationChanged(self.id.clone())) }
    }

    pub fn save(&self, database: &Connection, state: &str) -> Result<(), Cause> {
        self.check(database)?;
        let values = params![self.id, self.revision + 1, state];
        database.execute("INSERT OR REPLACE INTO conversations (id, revision, state) VALUES (?1, ?2, ?3)", values)?;
        Ok(())
    }
}
