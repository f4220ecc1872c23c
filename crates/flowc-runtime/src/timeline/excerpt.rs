//! Copies the parts of requests and answers that a timeline shows.
//!
//! A timeline holds copies, because the run must copy any value that it shares before each change to it. And it holds
//! only what is new, because much of a request repeats the ones before it. Either would otherwise cost quadratic time.
//!
//! | What | What is left out |
//! |---|---|
//! | A model's request | The messages that an earlier request had, and all of a tool's definition but its name |
//! | A file | Its content |
//! | A script's request | The stores and the transcript, which the state before the step has |
//! | A script's answer | The unchanged parts of a large value that it writes |

use std::collections::HashMap;

use flowc_vm::protocol::{File, Message, ModelRequest, key};
use flowc_vm::{Answer, Object, Request, RequestBody, Value, View};

/// The estimated memory of a value, apart from its text and its items.
const VALUE_BYTES: usize = 32;

/// A script's write of up to this size is shown whole.
const MAX_WHOLE_WRITE_BYTES: usize = 512;

/// [`SeenMessages`] starts afresh when it holds this much.
const MAX_SEEN_BYTES: usize = 256 << 20;

/// Makes deep copies until they reach a limit on their total size. From there on, it writes `…` for what is left.
pub(super) struct Copier {
    limit: usize,
    pub bytes: usize,
    pub is_shortened: bool,
}

impl Copier {
    pub fn new(limit: usize) -> Copier {
        Copier { limit, bytes: 0, is_shortened: false }
    }

    /// The estimated memory of a small value, such as one that a trace event has captured.
    pub fn size_of(value: &Value) -> usize {
        VALUE_BYTES
            + match value.view() {
                View::Text(text) => text.len(),
                View::Array(items) => items.iter().map(Copier::size_of).sum(),
                View::Object(fields) => fields.iter().map(|(key, field)| key.len() + Copier::size_of(field)).sum(),
                _ => 0,
            }
    }

    pub fn copy(&mut self, value: &Value) -> Value {
        self.bytes += VALUE_BYTES;
        match value.view() {
            View::Text(text) => self.copy_text(text).into(),
            View::Array(items) => {
                let mut copies = Vec::new();
                for item in items {
                    if self.is_full() {
                        copies.push("…".into());
                        break;
                    }
                    copies.push(self.copy(item));
                }
                copies.into()
            }
            View::Object(_) if let Some(summary) = File::summary(value) => self.copy(&summary.into()),
            View::Object(fields) => {
                let mut copies = Object::new();
                for (key, field) in fields.iter() {
                    if self.is_full() {
                        copies.insert("…", "…".into());
                        break;
                    }
                    copies.insert(&self.copy_text(key), self.copy(field));
                }
                copies.into()
            }
            _ => value.clone(),
        }
    }

    fn copy_text(&mut self, text: &str) -> String {
        let kept = &text[..text.floor_char_boundary(self.limit.saturating_sub(self.bytes))];
        self.bytes += kept.len();
        self.is_shortened |= kept.len() < text.len();
        if kept.len() < text.len() { format!("{kept}…") } else { kept.to_owned() }
    }

    /// Call this only if something is left to copy.
    fn is_full(&mut self) -> bool {
        self.is_shortened |= self.bytes >= self.limit;
        self.bytes >= self.limit
    }

    /// Copies what is new in a request's payload.
    pub fn payload(&mut self, request: &Request, seen: &mut SeenMessages) -> Value {
        let mut fields = request.payload().as_object().cloned().unwrap_or_default();
        match request.body() {
            RequestBody::Script(script) => {
                fields = Object::from([(key::MODULE, script.module().into()), (key::PROPS, script.props().clone())]);
            }
            RequestBody::Model(model) => {
                let new = seen.add_new(model);
                // The messages go last, so that a limit cuts nothing else short.
                fields.remove("messages");
                if fields.get(key::TOOLS).is_some() {
                    fields.insert(key::TOOLS, model.tools().map(|tool| Value::from(tool.name)).collect());
                }
                fields.insert("earlierMessages", ((model.messages().len() - new.len()) as u64).into());
                fields.insert("messages", new.into());
            }
            _ => {}
        }
        self.copy(&fields.into())
    }

    /// Copies an answer, without its time. A script's change to a large value moves to `edits` or `sessionEdits`.
    pub fn answer(&mut self, request: &Request, answer: &Answer) -> Value {
        let mut fields = crate::recording::without_time(answer);
        if let Some(script) = request.as_script() {
            fields.remove("sessionReads");
            split_edits(&mut fields, ("writes", "edits"), script.dictionary());
            split_edits(&mut fields, ("sessionWrites", "sessionEdits"), script.session());
        }
        self.copy(&fields.into())
    }
}

/// Replaces each large write to a key that `store` already has by a delta.
fn split_edits(answer: &mut Object, (writes_name, edits_name): (&str, &str), store: &Value) {
    let Some(writes) = answer.remove(writes_name).and_then(Value::into_object) else { return };
    let (mut whole, mut edits) = (Object::new(), Object::new());
    for (key, new) in writes.iter() {
        let mut probe = Copier::new(MAX_WHOLE_WRITE_BYTES);
        probe.copy(new);
        match store.get(key).filter(|_| probe.is_shortened) {
            Some(old) => edits.insert(key, new.delta_from(old)),
            None => whole.insert(key, new.clone()),
        }
    }
    for (name, part) in [(writes_name, whole), (edits_name, edits)].into_iter().filter(|(_, part)| !part.is_empty()) {
        answer.insert(name, part.into());
    }
}

/// The messages that the requests to models have had so far.
///
/// Requests share the messages of a transcript, while each visit to an agent builds its prompts anew. So a message is
/// recognised by its address, which takes constant time, and a visit always shows its own prompts. Holding a message
/// keeps its address from being reused, and costs the run nothing, since the run never changes a message.
#[derive(Default)]
pub(super) struct SeenMessages {
    by_address: HashMap<usize, Value>,
    bytes: usize,
}

impl SeenMessages {
    /// Returns the request's messages that have not been seen before.
    fn add_new(&mut self, request: ModelRequest<'_>) -> Vec<Value> {
        // Clones of an object share its fields, so the address of any field identifies the object.
        let address = |message: Message<'_>| {
            let first_field = message.as_value().as_object().and_then(|fields| fields.iter().next());
            first_field.map_or(0, |(_, field)| std::ptr::from_ref(field).addr())
        };
        if self.bytes > MAX_SEEN_BYTES {
            *self = SeenMessages::default();
        }
        let new = Vec::from_iter(request.messages().filter(|&each| !self.by_address.contains_key(&address(each))));
        for &message in &new {
            self.by_address.insert(address(message), message.as_value().clone());
            self.bytes += 4 * VALUE_BYTES + message.text().len();
        }
        new.into_iter().map(|message| message.as_value().clone()).collect()
    }
}
