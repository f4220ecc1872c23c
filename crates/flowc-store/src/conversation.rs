//! The state that a conversation keeps from run to run: its `agent.` and `conv.` variables, and its transcripts.
//!
//! Each run that finishes appends a *revision*. A revision is usually a [delta](Value::delta_from) from the one before,
//! so a turn writes only what it has added. It is the whole state when the deltas since the last whole one have grown
//! much larger than the state, which bounds the work of reading. Earlier revisions stay for as long as the journal of a
//! stored run starts from them.
//!
//! A run remembers the revision that it started from, and saves its own state only if that is still the latest. So of two
//! runs that race, one fails and neither overwrites the other.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use flowc_runtime::MAX_ATTACHED_BYTES;
use flowc_vm::protocol::{File, conversation_messages};
use flowc_vm::{Outcome, Value};
use rusqlite::{Connection, OptionalExtension, params};

use crate::database::Store;
use crate::error::{Cause, StoreError};
use crate::files::{self, FileReader, Owner};

/// The most bytes of a conversation's JSON. Each run reads all of it, and may then need thirty times as much memory.
/// The contents of files do not count.
const MAX_BYTES: usize = 32 << 20;

/// The most bytes of a conversation's files. Each run reads them all, and each request to a model may send them all.
const MAX_FILE_BYTES: usize = 2 * MAX_ATTACHED_BYTES;

/// Ties a run to its conversation.
#[derive(Clone)]
pub struct Membership {
    pub(super) id: String,
    /// The revision that the run last read or wrote. It is 0 for a new conversation.
    pub(super) revision: i64,
}

/// The state that a run leaves for the next.
pub(super) struct State {
    value: Value,
    /// Its JSON, unless it has files.
    json: Option<String>,
}

/// Even without its older turns, a conversation is too large to store.
#[derive(Debug, thiserror::Error)]
#[error(
    "the conversation exceeded its limit of {MAX_BYTES} bytes, or of {MAX_FILE_BYTES} bytes of files, and stays as it was before this run"
)]
pub(super) struct TooLarge;

impl Store {
    /// Reads a conversation for a run that is about to start, and returns its state. That is null for a new one.
    ///
    /// This fails if the conversation already has an unfinished run.
    pub fn join_conversation(&self, id: &str) -> Result<(Membership, Value), StoreError> {
        let stored = self.read(|database| {
            refuse_if_busy(database, id)?;
            let revision = latest_revision(database, id)?;
            Ok((revision, FileReader::new(database).resolve(read(database, id, revision)?.0)?))
        })?;
        let (revision, state) = stored.unwrap_or_default();
        Ok((Membership { id: id.to_owned(), revision }, state))
    }
}

fn latest_revision(database: &Connection, id: &str) -> Result<i64, Cause> {
    let query = "SELECT coalesce(max(revision), 0) FROM revisions WHERE conversation = ?1";
    Ok(database.query_one(query, [id], |row| row.get(0))?)
}

/// Returns the state at a revision, with references in place of its files, and how many bytes were read for it.
fn read(database: &Connection, id: &str, revision: i64) -> Result<(Value, usize), Cause> {
    let query = "SELECT is_whole, state FROM revisions WHERE conversation = ?1 AND revision BETWEEN (
                     SELECT max(revision) FROM revisions WHERE conversation = ?1 AND revision <= ?2 AND is_whole
                 ) AND ?2 ORDER BY revision";
    let (mut state, mut bytes) = (Value::NULL, 0);
    for row in database.prepare(query)?.query_map(params![id, revision], |row| <(bool, String)>::try_from(row))? {
        let (is_whole, json) = row?;
        apply(&mut state, is_whole, &json)?;
        bytes += json.len();
    }
    Ok((state, bytes))
}

fn apply(state: &mut Value, is_whole: bool, json: &str) -> Result<(), Cause> {
    let stored = Value::from_wrapped_json(json)?;
    if is_whole {
        *state = stored;
        return Ok(());
    }
    Ok(state.apply_delta(&stored)?)
}

fn write(database: &Connection, id: &str, revision: i64, is_whole: bool, json: &str) -> Result<(), Cause> {
    let statement =
        "INSERT OR REPLACE INTO revisions (conversation, revision, is_whole, state) VALUES (?1, ?2, ?3, ?4)";
    database.execute(statement, params![id, revision, is_whole, json])?;
    Ok(())
}

/// The state that the journal of a run starts from, with references in place of its files.
pub(super) fn first_state_of_run(database: &Connection, run: i64) -> Result<Value, Cause> {
    let query = "SELECT conversation, first_revision FROM runs WHERE number = ?1";
    let (id, revision) = database.query_one(query, [run], |row| <(String, i64)>::try_from(row))?;
    Ok(read(database, &id, revision)?.0)
}

/// Returns what a run leaves for the next, without its oldest files or turns if it would be too large.
pub(super) fn state_of(outcome: &Outcome) -> Result<State, TooLarge> {
    let encode = |value: &Value| {
        // A file that is both in a variable and in the transcript counts once.
        let mut sizes = HashMap::new();
        let without_files = value.replace_parts(|part| {
            sizes.extend(File::read(part).map(|file| (file.data.as_ptr(), file.size())));
            File::summary(part).map(Value::from)
        });
        // serde_json keeps `1.0` a float, which the output format does not.
        let json = serde_json::to_string(without_files.as_ref().unwrap_or(value)).ok()?;
        let fits = json.len() <= MAX_BYTES && sizes.values().sum::<usize>() <= MAX_FILE_BYTES;
        fits.then(|| State { value: value.clone(), json: without_files.is_none().then_some(json) })
    };
    outcome.conversation_that_fits(encode).ok_or(TooLarge)
}

/// Before an unfinished run is deleted, saves its outcome to its conversation if its model has called tools, whose effects
/// remain.
pub(super) fn keep_tool_calls(database: &Connection, id: &str, outcome: &Outcome) -> Result<(), Cause> {
    let revision = latest_revision(database, id)?;
    match state_of(outcome) {
        Ok(state) if count_tool_results(&state.value) > count_tool_results(&read(database, id, revision)?.0) => {
            Membership { id: id.to_owned(), revision }.save(database, &state).map(drop)
        }
        _ => Ok(()),
    }
}

fn count_tool_results(conversation: &Value) -> usize {
    conversation_messages(conversation).filter(|message| message.tool_result().is_some()).count()
}

/// Merges each revision that no run starts from into the next, so that nothing is left of a value that was overwritten.
pub(super) fn merge_unused_revisions(database: &Connection, id: &str) -> Result<(), Cause> {
    let query = "SELECT first_revision FROM runs WHERE conversation = ?1 AND first_revision IS NOT NULL";
    let mut used: BTreeSet<i64> =
        database.prepare(query)?.query_map([id], |row| row.get(0))?.collect::<Result<_, _>>()?;
    used.insert(latest_revision(database, id)?);
    let query = "SELECT revision FROM revisions WHERE conversation = ?1 ORDER BY revision";
    let revisions: Vec<i64> = database.prepare(query)?.query_map([id], |row| row.get(0))?.collect::<Result<_, _>>()?;

    let mut state = Value::NULL;
    // While revisions are being merged, this is the state before them, or null if the merged one must be whole.
    let mut base: Option<Value> = None;
    for revision in revisions {
        let query = "SELECT is_whole, state FROM revisions WHERE conversation = ?1 AND revision = ?2";
        let (is_whole, json) =
            database.query_one(query, params![id, revision], |row| <(bool, String)>::try_from(row))?;
        if !used.contains(&revision) {
            base = Some(if is_whole { Value::NULL } else { base.unwrap_or_else(|| state.clone()) });
            database
                .execute("DELETE FROM revisions WHERE conversation = ?1 AND revision = ?2", params![id, revision])?;
        }
        apply(&mut state, is_whole, &json)?;
        if let Some(base) = base.take_if(|_| used.contains(&revision)).filter(|_| !is_whole) {
            let merged = if base.is_null() { state.clone() } else { state.delta_from(&base) };
            write(database, id, revision, base.is_null(), &serde_json::to_string(&merged)?)?;
        }
    }
    Ok(())
}

pub(super) fn unfinished_run(database: &Connection, id: &str) -> Result<Option<String>, Cause> {
    let query = "SELECT id FROM runs INDEXED BY one_unfinished_run WHERE conversation = ?1 AND outcome IS NULL";
    Ok(database.query_one(query, [id], |row| row.get(0)).optional()?)
}

pub(super) fn refuse_if_busy(database: &Connection, id: &str) -> Result<(), Cause> {
    unfinished_run(database, id)?
        .map_or(Ok(()), |run| Err(Cause::ConversationBusy { conversation: id.to_owned(), run }))
}

impl Membership {
    /// Whether no other run has finished since this one last read or wrote the conversation.
    pub(super) fn is_latest(&self, database: &Connection) -> Result<bool, Cause> {
        Ok(self.revision == latest_revision(database, &self.id)?)
    }

    pub(super) fn check(&self, database: &Connection) -> Result<(), Cause> {
        if self.is_latest(database)? { Ok(()) } else { Err(Cause::ConversationChanged(self.id.clone())) }
    }

    /// Appends a revision, and returns its number.
    pub(super) fn save(&self, database: &Connection, state: &State) -> Result<i64, Cause> {
        self.check(database)?;
        let (before, bytes_read) = read(database, &self.id, self.revision)?;
        let detached = files::detach(database, Owner::Conversation(&self.id), &state.value)?;
        let value = detached.as_ref().unwrap_or(&state.value);
        let whole = match state.json.as_deref().filter(|_| detached.is_none()) {
            Some(json) => Cow::Borrowed(json),
            None => Cow::Owned(serde_json::to_string(value)?),
        };
        let delta = serde_json::to_string(&value.delta_from(&before))?;
        let is_whole = delta.len() >= whole.len() || bytes_read + delta.len() > 4 * whole.len() + (256 << 10);
        write(database, &self.id, self.revision + 1, is_whole, if is_whole { &whole } else { &delta })?;
        Ok(self.revision + 1)
    }
}
