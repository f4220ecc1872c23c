//! What a run leaves for the next run of its conversation, and how that is kept within a size limit.

use super::{Outcome, ROOT_TRANSCRIPT};
use crate::json::deduct_minimum_size;
use crate::{Object, Value, transcript};

impl Outcome {
    /// What the next run of the conversation starts from: `{agent, conv, transcript, transcripts}`.
    pub fn conversation(&self) -> Value {
        self.conversation_with(&self.transcripts)
    }

    /// The [conversation](Self::conversation) as `encode` writes it, for storage that has a size limit.
    ///
    /// `encode` returns `None` for a value that is too large. It is then tried again without the oldest turns, so that
    /// a long conversation goes on. The result is `None` only if the variables and the latest turn are too large alone.
    pub fn conversation_that_fits<T>(&self, encode: impl Fn(&Value) -> Option<T>) -> Option<T> {
        let mut transcripts = self.transcripts.clone();
        loop {
            if let Some(encoded) = encode(&self.conversation_with(&transcripts)) {
                return Some(encoded);
            }
            transcripts = without_oldest_turns(&transcripts)?;
        }
    }

    fn conversation_with(&self, transcripts: &Object) -> Value {
        let (root, others) = split(transcripts);
        Value::record([
            ("agent", self.agents.clone().into()),
            ("conv", self.conversation.clone().into()),
            ("transcript", root),
            ("transcripts", others.into()),
        ])
    }
}

/// The user's transcript, and those of other session ids.
fn split(transcripts: &Object) -> (Value, Object) {
    let mut others = transcripts.clone();
    (others.remove(ROOT_TRANSCRIPT).unwrap_or_else(|| Vec::new().into()), others)
}

/// Drops the oldest eighth of the turns of the user's transcript or, if they take more room, of all the others.
/// `None` if only the user's latest turn is left.
fn without_oldest_turns(transcripts: &Object) -> Option<Object> {
    let (mut root, mut others) = split(transcripts);
    let has_old_turns = turn_starts(&root).len() > 1;
    if has_old_turns && size(&root) >= size(&others.clone().into()) {
        root = shortened(&root)?;
    } else if others.is_empty() {
        return None;
    } else {
        // Sessions of one turn go whole, the oldest first.
        let mut to_drop = others.len().div_ceil(8);
        let kept = others.iter().filter_map(|(id, turns)| match shortened(turns) {
            None if to_drop > 0 => {
                to_drop -= 1;
                None
            }
            shorter => Some((id, shorter.unwrap_or_else(|| turns.clone()))),
        });
        others = kept.collect();
    }
    others.insert(ROOT_TRANSCRIPT, root);
    Some(others)
}

/// `None` if the transcript has only one turn.
fn shortened(messages: &Value) -> Option<Value> {
    let starts = turn_starts(messages);
    Some(messages.as_array()?[*starts.get(starts.len().div_ceil(8))?..].iter().cloned().collect())
}

fn turn_starts(messages: &Value) -> Vec<usize> {
    transcript::turn_starts(messages.as_array().unwrap_or_default())
}

/// About its length as JSON.
fn size(value: &Value) -> u64 {
    const MOST: u64 = 256 << 20;
    let mut room = MOST;
    deduct_minimum_size(value, &mut room).map_or(MOST, |()| MOST - room)
}
