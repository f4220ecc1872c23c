//! Writes down a run's answers as a mock file that replays it.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use flowc_vm::{Answer, Object, Request, RequestId, RequestKind, Value};

use crate::files::{FileError, replace_private};
use crate::{Activity, Host, Observation, count};

/// The answers that one run got. Clones share them.
#[derive(Clone, Default)]
pub struct Recording(Arc<Mutex<BTreeMap<RequestId, Call>>>);

struct Call {
    /// `Controller.node`.
    node: String,
    asked_ms: u64,
    /// Texts of the request that may tell it from the node's others, the most robust first.
    marks: Vec<String>,
    /// With how long it took.
    answer: Option<(Answer, u64)>,
}

impl Host {
    /// Adds every answer to `recording`, which should see only one run.
    #[doc(hidden)]
    #[must_use]
    pub fn record(self, recording: &Recording) -> Self {
        let recording = recording.clone();
        self.observer(move |observation| recording.note(observation))
    }
}

impl Recording {
    /// An empty recording.
    pub fn new() -> Self {
        Self::default()
    }

    /// Writes the mock file, in JSON, for its owner alone to read. If that fails, an older file stays as it was.
    pub fn save(&self, path: &Path) -> Result<(), FileError> {
        // Unlike the output format, serde_json keeps `1.0` a float.
        let json = serde_json::to_string_pretty(&self.to_value()).map_err(|error| FileError::new(path, error))?;
        let mut text = String::with_capacity(json.len() + 1);
        for letter in json.chars().chain(['\n']) {
            match letter {
                // Mock files are read as YAML, which allows these only as escapes.
                '\u{7f}'..='\u{9f}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
                    text += &format!("\\u{:04x}", u32::from(letter))
                }
                _ => text.push(letter),
            }
        }
        replace_private(path, text.as_bytes())
    }

    /// What [`Mocks::from_value`](crate::Mocks::from_value) reads.
    pub fn to_value(&self) -> Value {
        let calls = self.calls();
        let mut nodes: BTreeMap<&str, Vec<&Call>> = BTreeMap::new();
        for call in calls.values().filter(|call| call.answer.is_some()) {
            nodes.entry(&call.node).or_default().push(call);
        }
        nodes.into_iter().map(|(node, calls)| (node, mocks(&calls))).collect::<Object>().into()
    }

    fn calls(&self) -> MutexGuard<'_, BTreeMap<RequestId, Call>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn note(&self, observation: &Observation<'_>) {
        /// Keeps a cancelled request unanswered in the replay until whatever cancelled it has happened there too.
        const MARGIN_MS: u64 = 60_000;
        let (id, answer, margin) = match observation.activity() {
            Activity::Request(request) if request.kind() != RequestKind::Timer => {
                let node = format!("{}.{}", request.controller(), request.node());
                let call = Call {
                    node,
                    asked_ms: observation.at_ms(),
                    marks: marks(request, observation.run()),
                    answer: None,
                };
                self.calls().insert(request.id(), call);
                return;
            }
            Activity::Answer { id, answer } => (id, answer.clone(), 0),
            Activity::Cancel(id) => (id, Answer::error("the recorded run gave up on this request"), MARGIN_MS),
            _ => return,
        };
        if let Some(call) = self.calls().get_mut(&id) {
            call.answer = Some((answer, observation.at_ms().saturating_sub(call.asked_ms) + margin));
        }
    }
}

/// The root flow asks in one order whatever the timing, so only the requests of branches need marks.
fn marks(request: &Request, run_id: &str) -> Vec<String> {
    if request.branch() == 0 {
        return Vec::new();
    }
    let json = |value: &Value| value.to_json().unwrap_or_default();
    let mut payload = request.payload().as_object().cloned().unwrap_or_default();
    // A script's clock differs in a replay.
    payload.remove("now");
    let payload = &Value::from(payload);
    let last_message = payload.get("messages").and_then(Value::as_array).and_then(<[Value]>::last);
    let parts = payload.as_object().into_iter().flat_map(Object::iter);
    let parts = parts.map(|(name, part)| format!("\"{name}\":{}", json(part)));
    // Without its closing brace, the whole is also found in a payload that has more.
    let mut whole = json(payload);
    whole.pop();
    let texts = last_message.map(|message| json(message) + "]").into_iter().chain(parts).chain([whole]);
    // The run's id, and the number after it in a key or a session's id, differ in a replay.
    let lasting = |text: String| -> Vec<String> {
        let mut pieces = text.split(run_id);
        let first = pieces.next();
        let later = pieces
            .map(|piece| piece.trim_start_matches(|letter: char| letter.is_ascii_digit() || ":/".contains(letter)));
        first.into_iter().chain(later).map(str::to_owned).collect()
    };
    texts.flat_map(lasting).collect()
}

/// Gives each call the mark that the fewest others have.
fn mocks(calls: &[&Call]) -> Value {
    let mut holders: HashMap<&str, usize> = HashMap::new();
    for call in calls {
        let mut distinct: Vec<&str> = call.marks.iter().map(String::as_str).collect();
        distinct.sort_unstable();
        distinct.dedup();
        distinct.into_iter().for_each(|mark| *holders.entry(mark).or_default() += 1);
    }
    let mock = |call: &&Call| {
        let (answer, delay) = call.answer.as_ref()?;
        let mark = call.marks.iter().min_by_key(|mark| holders[mark.as_str()]);
        let mark =
            mark.filter(|mark| holders[mark.as_str()] < calls.len()).map(|mark| ("match", Value::from(mark.as_str())));
        let mut fields: Object = mark.into_iter().collect();
        answer.to_value().as_object()?.iter().for_each(|(name, part)| fields.insert(name, part.clone()));
        if *delay > 0 {
            fields.insert("delayMs", count(*delay));
        }
        Some(Value::from(fields))
    };
    calls.iter().filter_map(mock).collect()
}
