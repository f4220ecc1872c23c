//! The table `questions`, which holds the open questions of each run, so that listing runs needs no replay.
//!
//! Each question is a row. Answering one of a thousand open questions therefore does not write the others again.

use std::collections::BTreeMap;

use flowc_vm::Value;
use rusqlite::{Connection, params};

use crate::error::Cause;
use crate::files::{self, FileReader, Owner};

/// Makes the run's rows match `pending`, which is the JSON list of its open questions.
pub(super) fn replace(database: &Connection, run: i64, pending: &Value) -> Result<(), Cause> {
    let detached = files::detach(database, Owner::Run(run), pending)?;
    let pending = detached.as_ref().unwrap_or(pending);
    let id_of = |question: &Value| question.get("id")?.as_str()?.parse::<i64>().ok();
    let open = pending.as_array().unwrap_or_default().iter().filter_map(|question| Some((id_of(question)?, question)));
    let mut new = BTreeMap::from_iter(open);
    let mut stored = database.prepare_cached("SELECT id, question FROM questions WHERE run = ?1")?;
    for (id, json) in stored.query_map([run], |row| row.try_into())?.collect::<Result<Vec<(i64, String)>, _>>()? {
        if new.get(&id).map(|question| question.to_json()).transpose()? == Some(json) {
            new.remove(&id);
        } else {
            database.prepare_cached("DELETE FROM questions WHERE run = ?1 AND id = ?2")?.execute([run, id])?;
        }
    }
    for (id, question) in new {
        let statement = "INSERT INTO questions (run, id, question) VALUES (?1, ?2, ?3)";
        database.prepare_cached(statement)?.execute(params![run, id, question.to_json()?])?;
    }
    Ok(())
}

/// The run's open questions, as the JSON list `pending`.
pub(super) fn read(database: &Connection, run: i64) -> Result<Value, Cause> {
    let mut statement = database.prepare_cached("SELECT question FROM questions WHERE run = ?1 ORDER BY id")?;
    let questions = statement.query_and_then([run], |row| Ok(Value::from_wrapped_json(&row.get::<_, String>(0)?)?))?;
    FileReader::new(database).resolve(questions.collect::<Result<_, Cause>>()?)
}
