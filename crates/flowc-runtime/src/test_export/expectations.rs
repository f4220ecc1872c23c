//! Compares a trial with the reference run, and writes what they agree on as a case's `expect`.
//!
//! Where a value differs, as one that holds the time of a real timer does, `$contains` keeps the rest of it. The same is
//! done around the text of an error that flowc worded itself, so that a new wording does not fail the test.

use std::collections::{BTreeSet, HashMap, HashSet};

use flowc_vm::{Answer, ErrorKind, NodeVisit, Object, Outcome, Request, RequestId, RequestKind, Value, View};
use xxhash_rust::xxh3::xxh3_64;

use super::reference::Reference;
use crate::mock_keys::{Purpose, full_key};
use crate::observation::{Activity, Observation};
use crate::recording::without_time;

/// A longer list of nodes or requests would bury the rest of the case, and is not expected.
const MAX_NODES: usize = 200;
const MAX_REQUESTS: usize = 50;

/// Nor is a dictionary, a session or a list of requests whose JSON is longer than this.
const MAX_OPTIONAL_BYTES: usize = 16 << 10;

const CONTAINS: &str = "$contains";

/// What one run did, in the terms of a case's expectations.
#[derive(Debug, Default)]
pub struct RunLog {
    /// This and the next list stop growing once they are too long to expect.
    nodes: Vec<Value>,
    requests: Vec<Value>,
    output: Vec<Value>,
    /// The node of each script that is running.
    open_scripts: HashMap<RequestId, String>,
    /// The node and a hash of each answer of a script.
    script_answers: Vec<(String, u64)>,
    /// `{status, result, error, dictionary, session}` or `{status, pending}`.
    end: Object,
}

impl RunLog {
    /// Call this from the observer of the run.
    pub fn record(&mut self, observation: &Observation<'_>) {
        match observation.activity() {
            Activity::Node(visit) => self.add_visit(visit),
            Activity::Output { text } => self.add_output(text),
            Activity::Request(request) => self.add_request(request),
            Activity::Answer { id, answer } => self.add_answer(id, answer),
            _ => {}
        }
    }

    /// Call this when the run has finished with `outcome`, or waits for `questions`.
    pub fn finish<'a>(&mut self, outcome: Option<&Outcome>, questions: impl Iterator<Item = &'a Request>) {
        let question = |request: &Request| {
            let subject = match (Purpose::of(request), request.as_ask()) {
                // flowc words the prompt of an approval itself.
                (Purpose::Approval(_), Some(ask)) => ("data", ask.data().clone()),
                (_, ask) => ("prompt", ask.map_or("", |ask| ask.prompt()).into()),
            };
            Value::from(Object::from([("node", request.node().into()), subject]))
        };
        self.end = match outcome {
            Some(outcome) => outcome.to_value().into_object().unwrap_or_default(),
            None => Object::from([("status", "waiting".into()), ("pending", questions.map(question).collect())]),
        };
    }

    pub(super) fn add_visit(&mut self, visit: &NodeVisit) {
        if self.has_nodes() {
            self.nodes.push(visit.node().into());
        }
    }

    pub(super) fn add_output(&mut self, text: &Value) {
        self.output.push(text.clone());
    }

    /// The payload is kept for a request that has an effect. A prompt may be reworded without failing the test.
    pub(super) fn add_request(&mut self, request: &Request) {
        if request.kind() == RequestKind::Script {
            self.open_scripts.insert(request.id(), full_key(request));
        }
        if request.kind() != RequestKind::Timer && self.requests.len() <= MAX_REQUESTS {
            let has_effect = matches!(request.kind(), RequestKind::Tool | RequestKind::Http);
            let payload = has_effect.then(|| ("payload", request.payload().clone()));
            let kind = (Purpose::of(request) != Purpose::Own).then(|| ("kind", request.kind().name().into()));
            let fields = [("node", request.node().into())].into_iter().chain(kind).chain(payload);
            self.requests.push(Object::from_iter(fields).into());
        }
    }

    pub(super) fn add_answer(&mut self, id: RequestId, answer: &Answer) {
        if let Some(node) = self.open_scripts.remove(&id) {
            let json = Value::from(without_time(answer)).to_json().unwrap_or_default();
            self.script_answers.push((node, xxh3_64(json.as_bytes())));
        }
    }

    pub(super) fn has_nodes(&self) -> bool {
        self.nodes.len() <= MAX_NODES
    }

    /// The first script node that gave an answer which it never gave in the reference run.
    pub(super) fn first_other_script(&self, reference: &RunLog) -> Option<String> {
        let known = HashSet::<&(String, u64)>::from_iter(&reference.script_answers);
        let nodes = HashSet::<&String>::from_iter(known.iter().map(|(node, _)| node));
        let is_other = |answer: &&(String, u64)| nodes.contains(&answer.0) && !known.contains(answer);
        self.script_answers.iter().find(is_other).map(|(node, _)| node.clone())
    }

    pub(super) fn end(&self) -> Value {
        self.end.clone().into()
    }

    fn ending(&self) -> String {
        ending_of(&self.end())
    }

    /// The actual value for the expectation with this name, if there is one.
    fn result(&self, name: &str) -> Option<Value> {
        match name {
            "output" => Some(self.output.clone().into()),
            "nodes" => self.has_nodes().then(|| self.nodes.clone().into()),
            "requests" => (1..=MAX_REQUESTS).contains(&self.requests.len()).then(|| self.requests.clone().into()),
            "error" => {
                let mut error = self.end.get(name)?.as_object()?.clone();
                error.remove("details");
                Some(error.into())
            }
            _ => self.end.get(name).cloned(),
        }
    }
}

/// Says how a run ended, such as `done` or `failed with KeyError`.
pub(super) fn ending_of(outcome: &Value) -> String {
    let status = outcome.get("status").and_then(Value::as_str).unwrap_or_default();
    match outcome.get("error").and_then(|error| error.get("type")?.as_str()) {
        Some(error_type) => format!("{status} with {error_type}"),
        None => status.to_owned(),
    }
}

/// Says how and where a run ended, in words that follow "the run".
pub(super) fn describe_end(end: &Value) -> String {
    let text = |object: &Value, name| object.get(name).and_then(Value::as_str).unwrap_or_default().to_owned();
    if let Some(error) = end.get("error") {
        let place = Some(text(error, "node")).filter(|node| !node.is_empty()).map(|node| format!(" at `{node}`"));
        return format!("failed with {}{}", text(error, "type"), place.unwrap_or_default());
    }
    let Some(pending) = end.get("pending").and_then(Value::as_array) else { return "succeeded".to_owned() };
    let nodes = BTreeSet::from_iter(pending.iter().map(|request| format!("`{}`", text(request, "node"))));
    format!("stopped at {} for an answer that the run never got", Vec::from_iter(nodes).join(" and "))
}

pub(super) struct Expectations {
    pub expect: Object,
    /// The results in which the trial differs from the reference run.
    pub differing: Vec<&'static str>,
    has_same_ending: bool,
}

impl Expectations {
    /// `recorded_ending` is how the stored run [ended](ending_of), if it has.
    pub fn of(reference: &Reference, trial: &RunLog, recorded_ending: Option<&str>) -> Expectations {
        let ending = trial.ending();
        let has_same_ending = reference.log.ending() == ending && recorded_ending.is_none_or(|known| known == ending);
        let mut expectations = Expectations { expect: Object::new(), differing: Vec::new(), has_same_ending };
        let error = reference.log.result("error").unwrap_or_default();
        let [error_type, message] =
            ["type", "message"].map(|name| error.get(name).and_then(Value::as_str).unwrap_or(""));
        let is_answered = reference.answered_messages.contains(message);
        if error_type == ErrorKind::Limit.name() && !is_answered {
            // How far a run gets within its steps or its memory depends on the version of flowc.
            let error = Object::from([("type", error_type.into())]);
            expectations.expect = Object::from([("status", "failed".into()), ("error", error.into())]);
            return expectations;
        }
        let has_own_message = error_type != ErrorKind::Failure.name() && !is_answered;
        for name in ["status", "result", "error", "pending", "output", "dictionary", "session", "requests", "nodes"] {
            let (Some(mut wanted), Some(mut actual)) = (reference.log.result(name), trial.result(name)) else {
                continue;
            };
            if name == "error" && has_own_message {
                [wanted, actual] = [wanted, actual].map(|error| {
                    let mut fields = error.into_object().unwrap_or_default();
                    fields.remove("message");
                    fields.into()
                });
            }
            let is_same = wanted == actual;
            // Real scripts answer at once, so branches may interleave differently and still have the same effect.
            if !is_same && !matches!(name, "requests" | "nodes") {
                expectations.differing.push(name);
            }
            let is_small = || wanted.to_json().is_ok_and(|json| json.len() <= MAX_OPTIONAL_BYTES);
            let is_wanted = match name {
                "dictionary" | "session" => wanted.as_object().is_some_and(|store| !store.is_empty()) && is_small(),
                "requests" => is_small(),
                "nodes" => is_same,
                _ => true,
            };
            if let Some(common) = is_wanted.then(|| common_part(&wanted, &actual, &reference.own_messages)).flatten() {
                expectations.expect.insert(name, common);
            }
        }
        expectations
    }

    /// How far the trial is from the reference run. It is 0 if they agree.
    pub fn distance(&self) -> usize {
        if self.has_same_ending { self.differing.len() } else { usize::MAX }
    }
}

/// An expectation that both values match, or `None` if they have nothing in common.
fn common_part(wanted: &Value, actual: &Value, own_messages: &BTreeSet<String>) -> Option<Value> {
    let unless_whole =
        |is_whole: bool, part: Value| if is_whole { part } else { Object::from([(CONTAINS, part)]).into() };
    match (wanted.view(), actual.view()) {
        (View::Object(wanted), View::Object(actual)) => {
            let common = |(key, field)| Some((key, common_part(field, actual.get(key)?, own_messages)?));
            let fields = Object::from_iter(wanted.iter().filter_map(common));
            // An object whose only key is `$contains` would be read as a partial match itself.
            let is_ambiguous = fields.len() == 1 && fields.get(CONTAINS).is_some();
            Some(unless_whole(fields.len() == wanted.len().max(actual.len()) && !is_ambiguous, fields.into()))
        }
        (View::Array(wanted), View::Array(actual)) => {
            let pairs = wanted.iter().zip(actual);
            let items = Vec::from_iter(pairs.filter_map(|(wanted, actual)| common_part(wanted, actual, own_messages)));
            Some(unless_whole(items.len() == wanted.len().max(actual.len()), items.into()))
        }
        _ if wanted != actual => None,
        (View::Text(text), _) => {
            let mut pieces = vec![text];
            for message in own_messages.iter().filter(|message| !message.is_empty() && text.contains(*message)) {
                pieces = pieces.into_iter().flat_map(|piece| piece.split(message.as_str())).collect();
            }
            let rest = pieces.iter().filter(|piece| !piece.is_empty()).map(|&piece| Value::from(piece));
            Some(if pieces.len() == 1 { wanted.clone() } else { unless_whole(false, rest.collect()) })
        }
        _ => Some(wanted.clone()),
    }
}
