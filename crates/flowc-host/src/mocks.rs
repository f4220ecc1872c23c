//! Canned answers to requests.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use flowc_vm::{Answer, Object, Program, Request, RequestId, Value, View};

use crate::files::{FileError, parse_data, read_text};
use crate::{count, kind_of};

/// Answers by node, in the format of `flowc run --mock`. Each run uses every list from its beginning.
///
/// ```
/// use flowc_host::{Host, Mocks};
/// use flowc_vm::Value;
///
/// let answers = Value::from_json(r#"{"price": [{"error": "busy"}, {"result": 4, "delayMs": 40}]}"#)?;
/// let host = Host::new().mocks(Mocks::from_value(&answers)?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Mocks {
    /// The key as written, and its answers, of which there is at least one.
    lists: Vec<(String, Vec<Mock>)>,
    list_by_key: HashMap<String, usize>,
    /// What they were read from, which is saved with a run.
    source: Object,
}

#[derive(Clone, Debug)]
pub(crate) struct Mock {
    pub(crate) answer: Answer,
    pub(crate) delay_ms: u64,
    must_contain: Option<String>,
}

/// Mocks that are malformed, or that do not fit the program.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct MocksError(String);

/// How far a run has come in its mocks.
#[derive(Default)]
pub(crate) struct UnusedMocks {
    /// For each list that the run has drawn on, the answers that it has not used yet.
    lists: HashMap<usize, BTreeSet<usize>>,
    /// The list and answer that each open request has used up.
    taken: HashMap<RequestId, (usize, usize)>,
}

impl UnusedMocks {
    pub(crate) fn close(&mut self, id: RequestId) {
        self.taken.remove(&id);
    }

    /// `[[list, [answer, …]], …]`. A restored run makes its open requests again, so their answers count as unused.
    pub(crate) fn to_value(&self) -> Value {
        let mut lists = BTreeMap::from_iter(self.lists.clone());
        self.taken.values().for_each(|&(list, answer)| _ = lists.entry(list).or_default().insert(answer));
        let number = |index: usize| count(index as u64);
        lists
            .into_iter()
            .map(|(list, unused)| Value::from(vec![number(list), unused.into_iter().map(number).collect()]))
            .collect()
    }
}

pub(crate) enum Lookup<'a> {
    Found(&'a Mock),
    /// The node has answers, but each has a `match` that the request lacks.
    NoneMatches,
    Unmocked,
}

impl Mocks {
    /// Reads a YAML or JSON mock file.
    pub fn load(path: &Path) -> Result<Mocks, FileError> {
        Mocks::from_value(&parse_data(path, &read_text(path)?)?).map_err(|error| FileError::new(path, error))
    }

    /// Reads an object that maps `node` or `Controller.node` to one answer or a list of them. Null holds no mocks.
    pub fn from_value(value: &Value) -> Result<Mocks, MocksError> {
        let mut mocks = Mocks::default();
        if value.is_null() {
            return Ok(mocks);
        }
        let nodes = value.as_object().ok_or_else(|| {
            MocksError(format!("expected an object that maps nodes to their answers, found {}", kind_of(value)))
        })?;
        mocks.source = nodes.clone();
        for (key, answers) in nodes.iter() {
            let answers = answers.as_array().unwrap_or(std::slice::from_ref(answers));
            if answers.is_empty() {
                return Err(MocksError(format!("the mock for `{key}` has no answers")));
            }
            let read = |(index, answer): (usize, &Value)| {
                Mock::from_value(answer)
                    .map_err(|cause| MocksError(format!("answer {} of the mock for `{key}`: {cause}", index + 1)))
            };
            mocks.list_by_key.insert(key.to_owned(), mocks.lists.len());
            mocks.lists.push((key.to_owned(), answers.iter().enumerate().map(read).collect::<Result<_, _>>()?));
        }
        Ok(mocks)
    }

    pub(crate) fn to_value(&self) -> Value {
        self.source.clone().into()
    }

    /// Reads [`UnusedMocks::to_value`], leaving out answers that these mocks do not have.
    pub(crate) fn unused_from(&self, value: &Value) -> UnusedMocks {
        let mut lists = HashMap::from_iter(value.to_serde::<Vec<(usize, BTreeSet<usize>)>>().unwrap_or_default());
        for (&list, unused) in &mut lists {
            unused.split_off(&self.lists.get(list).map_or(0, |(_, answers)| answers.len()));
        }
        UnusedMocks { lists, taken: HashMap::new() }
    }

    /// Refuses a key that names no node of `program`, since that mock could never be used.
    pub fn check(&self, program: &Program) -> Result<(), MocksError> {
        if self.lists.is_empty() {
            return Ok(());
        }
        let mut named = vec![false; self.lists.len()];
        for (controller, node) in program.requesting_nodes() {
            for list in self.lists_for(controller, node) {
                named[list] = true;
            }
        }
        match self.lists.iter().zip(named).find(|(_, named)| !named) {
            Some(((key, _), _)) => {
                let hint = match meant_node(key, program) {
                    Some(meant) => format!("did you mean `{meant}`?"),
                    None => "a key is a node's id, or `Controller.id`".to_owned(),
                };
                Err(MocksError(format!("the mock for `{key}` names no node that makes requests; {hint}")))
            }
            None => Ok(()),
        }
    }

    /// The lists that apply to a node, the more specific first.
    fn lists_for(&self, controller: &str, node: &str) -> impl Iterator<Item = usize> {
        let qualified = self.list_by_key.get(&format!("{controller}.{node}"));
        qualified.into_iter().chain(self.list_by_key.get(node)).copied()
    }

    /// Takes the first unused answer that fits the request, or else the last that fits.
    pub(crate) fn take(&self, request: &Request, progress: &mut UnusedMocks) -> Lookup<'_> {
        let Some(list) = self.lists_for(request.controller(), request.node()).next() else {
            return Lookup::Unmocked;
        };
        let answers = &self.lists[list].1;
        let unused = progress.lists.entry(list).or_insert_with(|| (0..answers.len()).collect());
        let fits = fitting(answers, request);
        match unused.iter().copied().find(&fits).or_else(|| (0..answers.len()).rev().find(&fits)) {
            Some(index) => {
                if unused.remove(&index) {
                    progress.taken.insert(request.id(), (list, index));
                }
                Lookup::Found(&answers[index])
            }
            None => Lookup::NoneMatches,
        }
    }

    /// As [`take`](Self::take), with no memory of the run: `turn` counts the node's earlier requests. Those may not have
    /// fitted the same `match`, so where there is one, the attempt counts instead.
    pub(crate) fn at_turn(&self, request: &Request, turn: usize) -> Lookup<'_> {
        let Some(list) = self.lists_for(request.controller(), request.node()).next() else {
            return Lookup::Unmocked;
        };
        let answers = &self.lists[list].1;
        let has_match = answers.iter().any(|mock| mock.must_contain.is_some());
        let count = if has_match { request.attempt() as usize } else { turn.saturating_add(1) };
        let found = (0..answers.len()).filter(fitting(answers, request)).take(count).last();
        found.map_or(Lookup::NoneMatches, |index| Lookup::Found(&answers[index]))
    }
}

/// Tells whether the answer at an index fits the request.
fn fitting(answers: &[Mock], request: &Request) -> impl Fn(&usize) -> bool {
    let json = std::cell::LazyCell::new(|| request.payload().to_json());
    move |&index| match &answers[index].must_contain {
        // A payload that is too large to write is too large to search.
        Some(text) => json.as_ref().is_ok_and(|json| json.contains(text) || holds_text(request.payload(), text)),
        None => true,
    }
}

impl Mock {
    fn from_value(value: &Value) -> Result<Mock, String> {
        let mut fields = value.as_object().cloned().ok_or_else(|| {
            format!("expected an object such as {{result: …}} or {{error: …}}, found {}", kind_of(value))
        })?;
        let delay_ms = match value.get("delayMs") {
            Some(delay) => delay
                .as_i64()
                .and_then(|delay| u64::try_from(delay).ok())
                .ok_or("`delayMs` must be a whole number from 0 up")?,
            None => 0,
        };
        let must_contain = match value.get("match") {
            Some(text) => Some(text.as_str().ok_or("`match` must be text; put it in quotes")?.to_owned()),
            None => None,
        };
        fields.remove("delayMs");
        fields.remove("match");
        let answer = Answer::from_value(&fields.into()).map_err(|error| {
            format!("{error}; answers look like {{result: …, delayMs: 40}} or {{error: …, match: …}}")
        })?;
        Ok(Mock { answer, delay_ms, must_contain })
    }
}

/// The node whose id is most like the one in `key`, whatever stands before the dot.
fn meant_node(key: &str, program: &Program) -> Option<String> {
    let id = key.rsplit('.').next()?;
    let ids: Vec<&str> = program.requesting_nodes().map(|(_, node)| node).collect();
    let closest = *similar::get_close_matches(id, &ids, 1, 0.7).first()?;
    let (controller, node) = program.requesting_nodes().find(|&(_, node)| node == closest)?;
    Some(if id == key { node.to_owned() } else { format!("{controller}.{node}") })
}

/// Searches the texts themselves, in which quotes and line breaks are not escaped as they are in JSON.
fn holds_text(payload: &Value, wanted: &str) -> bool {
    let mut remaining = vec![payload];
    while let Some(value) = remaining.pop() {
        match value.view() {
            View::Text(text) if text.contains(wanted) => return true,
            View::Array(items) => remaining.extend(items),
            View::Object(fields) => remaining.extend(fields.iter().map(|(_, field)| field)),
            _ => {}
        }
    }
    false
}
