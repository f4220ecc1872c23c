//! Encodes an answer as a record, and decodes it again.
//!
//! An answer is stored in its JSON form, with one exception. A script that adds an item to a list writes the whole list
//! back, so a loop of such scripts would make a journal grow quadratically. Each value that a script writes is
//! therefore stored as a delta from the value that its request gave it.

use flowc_vm::{Answer, AnswerBody, Object, Request, RequestId, Value};

use super::{Entry, Record};

/// `request` is `None` if it is no longer open.
pub(crate) fn encode(at_ms: i64, id: RequestId, request: Option<&Request>, answer: &Answer) -> Record {
    let request =
        request.filter(|request| request.as_script().is_some() && matches!(answer.body(), AnswerBody::Script(_)));
    let entry = |has_deltas| Entry::Answer { id: id.into(), has_deltas };
    // Encoding the answer whole first shows that it does not nest too deeply to compare.
    let Some(whole) = Record::with_value(at_ms, entry(false), &answer.to_value()) else {
        // The VM ends the run with a `LimitError` for such an answer.
        return encode(at_ms, id, None, &Answer::limit("an answer exceeded the nesting limit"));
    };
    let deltas =
        request.and_then(|request| map_writes(answer.to_value(), request, |old, new| Some(new.delta_from(old))));
    let with_deltas = deltas.and_then(|deltas| Record::with_value(at_ms, entry(true), &deltas));
    with_deltas.filter(|record| record.size() < whole.size()).unwrap_or(whole)
}

/// Decodes the data of an answer. `request` is needed if the record has deltas. Returns `None` if it does not fit them.
pub(crate) fn decode(stored: Value, request: Option<&Request>) -> Option<Answer> {
    let apply = |old: &Value, delta: &Value| {
        let mut value = old.clone();
        value.apply_delta(delta).ok().map(|()| value)
    };
    let value = match request {
        Some(request) => map_writes(stored, request, apply)?,
        None => stored,
    };
    Answer::from_value(&value).ok()
}

/// Replaces each value that a script writes. `replace` gets the value that the script was given, and the one to replace.
fn map_writes(answer: Value, request: &Request, replace: impl Fn(&Value, &Value) -> Option<Value>) -> Option<Value> {
    let (mut fields, script) = (answer.into_object()?, request.as_script()?);
    for (field, store) in [("writes", script.dictionary()), ("sessionWrites", script.session())] {
        if let Some(writes) = fields.get(field).and_then(Value::as_object) {
            let replaced =
                writes.iter().map(|(key, new)| Some((key, replace(store.get(key).unwrap_or(&Value::NULL), new)?)));
            let replaced = replaced.collect::<Option<Object>>()?;
            fields.insert(field, replaced.into());
        }
    }
    Some(fields.into())
}
