//! Records the answers that a run gets, as mocks that replay it.
//!
//! The root flow makes its requests in the same order whatever the timing, so its answers are simply listed in order.
//! Parallel branches may reach a node in any order. Each of their answers therefore gets a `match`: a fragment of its
//! request that as few of the node's other requests as possible contain.
//!
//! Each answer also gets a `delayMs`, with which the answers arrive in the recorded order; see `mock_schedule.rs`.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use flowc_vm::{Answer, Object, Request, RequestId, RequestKind, Value};

use crate::mock_keys::full_key;
use crate::mock_schedule::Schedule;
use crate::observation::{Activity, Observation};

/// The answers that one run got. Clones share them.
#[derive(Clone, Default)]
pub struct Recording(Arc<Mutex<Log>>);

#[derive(Default)]
struct Log {
    calls: BTreeMap<RequestId, Call>,
    /// It begins with the first request.
    schedule: Option<Schedule>,
    /// The branch of each open request.
    branches: HashMap<RequestId, u64>,
    /// The latest delivery to each branch, among the answers that the run has taken together. A run that is being saved
    /// takes several before it makes the requests that follow from them.
    batch: HashMap<u64, usize>,
    is_batch_over: bool,
}

/// A request, and what its mock must answer.
#[derive(Clone)]
pub(crate) struct Call {
    /// The key of its mock, such as `Controller.node`.
    pub key: String,
    /// Fragments of the request that may tell it from the node's other requests, the most robust first.
    pub fragments: Vec<String>,
    /// The fields of the answer, if it has had one.
    pub answer: Option<Object>,
}

impl Call {
    /// Without the id of its run, the call's mock gets no `match`.
    pub fn new(request: &Request, run_id: Option<&str>) -> Call {
        let fragments = run_id.map(|run_id| fragments(request, run_id)).unwrap_or_default();
        Call { key: full_key(request), fragments, answer: None }
    }
}

impl Recording {
    /// An empty recording.
    pub fn new() -> Self {
        Self::default()
    }

    /// Returns the text of the mock file, in JSON.
    pub fn to_mock_file(&self) -> Result<String, serde_json::Error> {
        // Unlike the output format, serde_json keeps `1.0` a float.
        let json = serde_json::to_string_pretty(&self.to_value())?;
        let mut text = String::with_capacity(json.len() + 1);
        for character in json.chars().chain(['\n']) {
            match character {
                // Mock files are read as YAML, which allows these only as escapes.
                '\u{7f}'..='\u{9f}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
                    text += &format!("\\u{:04x}", u32::from(character))
                }
                _ => text.push(character),
            }
        }
        Ok(text)
    }

    /// Returns the value that [`Mocks::from_value`](crate::Mocks::from_value) reads.
    pub fn to_value(&self) -> Value {
        let log = self.log();
        log.schedule.as_ref().map_or_else(|| Object::new().into(), |schedule| to_mocks(&log.calls, schedule))
    }

    fn log(&self) -> MutexGuard<'_, Log> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Records a request or an answer. Call this from an observer that sees only one run.
    pub fn record(&self, observation: &Observation<'_>) {
        let mut log = self.log();
        let Log { calls, schedule, branches, batch, is_batch_over } = &mut *log;
        let at_ms = i64::try_from(observation.at_ms()).unwrap_or(i64::MAX);
        match (observation.activity(), schedule) {
            (Activity::Request(request), schedule) => {
                let schedule = schedule.get_or_insert_with(|| Schedule::new(at_ms));
                schedule.add_request(request, batch.get(&request.branch()).copied().unwrap_or(schedule.latest()));
                branches.insert(request.id(), request.branch());
                *is_batch_over = true;
                if request.kind() != RequestKind::Timer {
                    calls.insert(request.id(), Call::new(request, Some(observation.run())));
                }
            }
            (Activity::Answer { id, answer }, Some(schedule)) => {
                if std::mem::take(is_batch_over) {
                    batch.clear();
                }
                schedule.deliver(id, Some(at_ms));
                batch.extend(branches.remove(&id).map(|branch| (branch, schedule.latest())));
                calls.get_mut(&id).into_iter().for_each(|call| call.answer = answer.to_value().into_object());
            }
            (Activity::Cancel(id), Some(schedule)) => {
                schedule.cancel(id);
                branches.remove(&id);
            }
            _ => {}
        }
    }
}

/// Turns calls into the value that [`Mocks::from_value`](crate::Mocks::from_value) reads.
///
/// A call that is still open stays open in the replay. Without an entry of its own, it would repeat an earlier answer.
pub(crate) fn to_mocks(calls: &BTreeMap<RequestId, Call>, schedule: &Schedule) -> Value {
    let delays = schedule.delays();
    let mut lists: BTreeMap<&str, Vec<(&Call, Option<u64>)>> = BTreeMap::new();
    for (id, call) in calls {
        lists.entry(&call.key).or_default().push((call, delays.get(id).copied()));
    }
    lists.retain(|_, calls| calls.iter().any(|(_, delay_ms)| delay_ms.is_some()));
    lists.into_iter().map(|(key, calls)| (key, mocks(&calls))).collect::<Object>().into()
}

/// The JSON form of an answer, without the time that a driver has marked it with.
pub(crate) fn without_time(answer: &Answer) -> Object {
    let mut fields = answer.to_value().into_object().unwrap_or_default();
    fields.remove("nowMs");
    fields.remove("utcOffsetMinutes");
    fields
}

/// Lists the candidates for the `match` of a request. A request of the root flow needs none.
fn fragments(request: &Request, run_id: &str) -> Vec<String> {
    if request.branch() == 0 {
        return Vec::new();
    }
    let json = |value: &Value| value.without_file_data().to_json().unwrap_or_default();
    // A script's clock differs in a replay.
    let request = request.clone().without_clock();
    let (payload, last_message) =
        (request.payload(), request.as_model().and_then(|model| model.messages().next_back()));
    let parts = payload.as_object().into_iter().flat_map(Object::iter);
    let parts = parts.map(|(name, part)| format!("\"{name}\":{}", json(part)));
    // Without its closing brace, the whole is also found in a payload that has more.
    let mut whole = json(payload);
    whole.pop();
    let texts = last_message.map(|message| json(message.as_value()) + "]").into_iter().chain(parts).chain([whole]);
    // The run's id, and the number after it in a key or a session's id, differ in a replay.
    let without_run_id = |text: String| -> Vec<String> {
        let mut pieces = text.split(run_id);
        let first = pieces.next();
        let later = pieces.map(|piece| {
            piece.trim_start_matches(|character: char| character.is_ascii_digit() || ":/".contains(character))
        });
        first.into_iter().chain(later).map(str::to_owned).collect()
    };
    texts.flat_map(without_run_id).collect()
}

/// Turns the calls of one key into mocks. Each matches the fragment that the fewest other calls have.
///
/// A call that has been answered or cancelled comes with its delay.
fn mocks(calls: &[(&Call, Option<u64>)]) -> Value {
    let mut call_counts: HashMap<&str, usize> = HashMap::new();
    for (call, _) in calls {
        let mut distinct: Vec<&str> = call.fragments.iter().map(String::as_str).collect();
        distinct.sort_unstable();
        distinct.dedup();
        distinct.into_iter().for_each(|fragment| *call_counts.entry(fragment).or_default() += 1);
    }
    let mock = |&(call, delay_ms): &(&Call, Option<u64>)| {
        let answer = match (&call.answer, delay_ms) {
            (Some(answer), _) => answer.clone(),
            (None, Some(_)) => without_time(&Answer::error("the recorded run gave up on this request")),
            (None, None) => Object::from([("unmocked", true.into())]),
        };
        let fragment = call.fragments.iter().min_by_key(|fragment| call_counts[fragment.as_str()]);
        let fragment = fragment
            .filter(|fragment| call_counts[fragment.as_str()] < calls.len())
            .map(|fragment| ("match", Value::from(fragment.as_str())));
        let mut fields: Object = fragment.into_iter().collect();
        answer.iter().for_each(|(name, part)| fields.insert(name, part.clone()));
        if let Some(delay_ms) = delay_ms.filter(|&delay_ms| delay_ms > 0) {
            fields.insert("delayMs", delay_ms.into());
        }
        Value::from(fields)
    };
    calls.iter().map(mock).collect()
}
