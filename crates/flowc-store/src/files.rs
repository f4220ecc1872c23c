//! The table `files`, which holds the content of each file once, however many runs and conversations have it.
//!
//! The other tables refer to a content by its id. A record of a journal lists the ids of its files in a column. In JSON,
//! such as an outcome or a conversation's state, a *reference* stands in place of the content. That is text which begins
//! with [`REFERENCE`]. If a user's own text begins in that way, it is stored as a content too, so it comes back unchanged.
//!
//! The table `file_uses` says which runs and conversations need each content. A content is deleted with its last use.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use flowc_vm::Value;
use rusqlite::types::{ToSql, ValueRef};
use rusqlite::{Connection, OptionalExtension, params};
use xxhash_rust::xxh3::xxh3_64;

use crate::error::Cause;

/// A reference is this text, the content's id, and a semicolon.
const REFERENCE: &str = "\0flowc-file:";

/// What keeps a content in the store.
#[derive(Clone, Copy)]
pub(super) enum Owner<'a> {
    Run(i64),
    Conversation(&'a str),
}

/// Stores a content for its owner, unless the store has it already, and returns its id.
pub(super) fn insert(database: &Connection, owner: Owner<'_>, content: &Value) -> Result<i64, Cause> {
    let text = content.as_str().unwrap_or_default();
    // Strict base64 is stored decoded, which takes a quarter less and encodes to the same text again.
    let decoded = BASE64_STANDARD.decode(text);
    let stored: &dyn ToSql = if let Ok(bytes) = &decoded { bytes } else { &text };
    // The hash only speeds up the search. Comparing the content too means that a collision cannot swap two files.
    let values = params![xxh3_64(text.as_bytes()).cast_signed(), stored];
    let mut find = database.prepare("SELECT id FROM files WHERE hash = ?1 AND content = ?2")?;
    let id = match find.query_one(values, |row| row.get(0)).optional()? {
        Some(id) => id,
        None => database.prepare("INSERT INTO files (hash, content) VALUES (?1, ?2)")?.insert(values)?,
    };
    let (run, conversation) = match owner {
        Owner::Run(run) => (Some(run), None),
        Owner::Conversation(conversation) => (None, Some(conversation)),
    };
    let statement = "INSERT OR IGNORE INTO file_uses (file, run, conversation) VALUES (?1, ?2, ?3)";
    database.prepare_cached(statement)?.execute(params![id, run, conversation])?;
    Ok(id)
}

/// Stores the contents of the files in a value, and returns it with references in their place. `None` if it has none.
pub(super) fn detach(database: &Connection, owner: Owner<'_>, value: &Value) -> Result<Option<Value>, Cause> {
    try_replace_parts(value, |part| {
        let is_content = part.is_file_data() || part.as_str().is_some_and(|text| text.starts_with(REFERENCE));
        is_content.then(|| Ok(format!("{REFERENCE}{};", insert(database, owner, part)?).into()))
    })
}

/// Reads contents. Each is read once, so the values that refer to it share it in memory.
pub(super) struct FileReader<'a> {
    database: &'a Connection,
    contents: HashMap<i64, Value>,
}

impl<'a> FileReader<'a> {
    pub fn new(database: &'a Connection) -> Self {
        FileReader { database, contents: HashMap::new() }
    }

    pub fn content(&mut self, id: i64) -> Result<Value, Cause> {
        if let Some(content) = self.contents.get(&id) {
            return Ok(content.clone());
        }
        let read = |row: &rusqlite::Row<'_>| match row.get_ref(0)? {
            ValueRef::Blob(bytes) => Ok(BASE64_STANDARD.encode(bytes)),
            _ => row.get(0),
        };
        let content = self.database.query_one("SELECT content FROM files WHERE id = ?1", [id], read).optional()?;
        Ok(self.contents.entry(id).or_insert(content.ok_or(Cause::MissingFile)?.into()).clone())
    }

    /// Undoes [`detach`].
    pub fn resolve(&mut self, value: Value) -> Result<Value, Cause> {
        let id_in = |part: &Value| part.as_str()?.strip_prefix(REFERENCE)?.strip_suffix(';')?.parse().ok();
        Ok(try_replace_parts(&value, |part| id_in(part).map(|id| self.content(id)))?.unwrap_or(value))
    }
}

fn try_replace_parts(
    value: &Value,
    mut replace: impl FnMut(&Value) -> Option<Result<Value, Cause>>,
) -> Result<Option<Value>, Cause> {
    let mut failure = None;
    let replaced = value.replace_parts(|part| match failure {
        Some(_) => Some(Value::NULL),
        None => replace(part)?.map_err(|cause| failure = Some(cause)).ok(),
    });
    failure.map_or(Ok(replaced), Err)
}

/// Ends a conversation's use of the contents to which none of its revisions refers any more.
pub(super) fn release_unused(database: &Connection, conversation: &str) -> Result<(), Cause> {
    // JSON escapes the first character of a reference, so the search leaves it out.
    let statement = "DELETE FROM file_uses WHERE conversation = ?1 AND NOT EXISTS (
                         SELECT 1 FROM revisions WHERE conversation = ?1 AND instr(state, ?2 || file || ';'))";
    database.prepare_cached(statement)?.execute([conversation, &REFERENCE[1..]])?;
    Ok(())
}

pub(super) fn delete_unused(database: &Connection) -> Result<(), Cause> {
    database.execute("DELETE FROM files WHERE NOT EXISTS (SELECT 1 FROM file_uses WHERE file = id)", [])?;
    Ok(())
}
