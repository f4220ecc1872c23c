//! Prepared answers that stand in for models, tools, servers and people.
//!
//! [`Mocks`] holds a list of answers for each key, and never changes, so runs can share it. Each run has its own
//! [`MockCursor`], which records the answers that it has not used yet. `mock_keys.rs` says which keys a request has.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use flowc_vm::{Answer, InvalidAnswer, Object, Program, Request, RequestId, Value, View};

use crate::mock_keys::{self, KnownKeys};

/// Answers by node or tool, in the format of `flowc run --mock`. Each run uses every list from its beginning.
#[derive(Clone, Debug, Default)]
pub struct Mocks {
    /// Each key as it was written, with its answers. No list is empty.
    lists: Vec<(String, Vec<Mock>)>,
    list_by_key: HashMap<String, usize>,
    /// The object that the mocks were read from, which is saved with a run.
    source: Object,
}

#[derive(Clone, Debug)]
pub(crate) struct Mock {
    pub(crate) answer: Answer,
    pub(crate) delay_ms: u64,
    must_contain: Option<String>,
    /// Whether the request is treated as if its node had no mock. `answer` is then not used.
    is_unmocked: bool,
}

/// Mocks that are malformed, or that do not fit the program.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct MocksError(#[from] Problem);

#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error("expected an object that maps nodes to their answers, found {0}")]
    NotAnObject(&'static str),
    #[error("the mock for `{0}` has no answers")]
    NoAnswers(String),
    #[error("answer {number} of the mock for `{key}`: {cause}")]
    BadAnswer { key: String, number: usize, cause: InvalidMock },
    #[error("the mock for `{key}` names no node that makes requests; did you mean `{suggestion}`?")]
    MisspelledNode { key: String, suggestion: String },
    #[error(
        "the mock for `{0}` names no node that makes requests; a key is a node's id, or `Controller.id`, or for an \
         agent that has them, the name of a `tool`, `id.approve` or `id.summary`"
    )]
    UnknownNode(String),
}

#[derive(Debug, thiserror::Error)]
enum InvalidMock {
    #[error("expected an object such as {{result: …}} or {{error: …}}, found {0}")]
    NotAnObject(&'static str),
    #[error("`delayMs` must be a whole number from 0 up")]
    Delay,
    #[error("`match` must be text; put it in quotes")]
    Match,
    #[error("`unmocked` must be true, and can be given only with `match`")]
    Unmocked,
    #[error("{0}; answers look like {{result: …, delayMs: 40}} or {{error: …, match: …}}")]
    Answer(InvalidAnswer),
}

/// How far a run has come in its mocks.
#[derive(Default)]
pub(crate) struct MockCursor {
    /// For each list that the run has drawn on, the answers that it has not used yet.
    lists: HashMap<usize, BTreeSet<usize>>,
    /// The list and answer that each open request has used up.
    taken: HashMap<RequestId, (usize, usize)>,
}

impl MockCursor {
    /// Returns the list and answer that the request has used up, if any.
    pub(crate) fn close(&mut self, id: RequestId) -> Option<(usize, usize)> {
        self.taken.remove(&id)
    }

    /// `[[list, [answer, …]], …]`. A restored run makes its open requests again, so their answers count as unused.
    pub(crate) fn to_value(&self) -> Value {
        let mut lists = BTreeMap::from_iter(self.lists.clone());
        self.taken.values().for_each(|&(list, answer)| _ = lists.entry(list).or_default().insert(answer));
        let number = |index: usize| Value::from(index as u64);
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
    /// Reads an object that maps keys, such as `node` or `Controller.node`, to one answer or a list of them. Null holds no mocks.
    pub fn from_value(value: &Value) -> Result<Mocks, MocksError> {
        let mut mocks = Mocks::default();
        if value.is_null() {
            return Ok(mocks);
        }
        let nodes = value.as_object().ok_or(Problem::NotAnObject(value.description()))?;
        mocks.source = nodes.clone();
        for (key, answers) in nodes.iter() {
            let answers = answers.as_array().unwrap_or(std::slice::from_ref(answers));
            if answers.is_empty() {
                return Err(Problem::NoAnswers(key.to_owned()).into());
            }
            let read = |(index, answer): (usize, &Value)| {
                Mock::from_value(answer).map_err(|cause| Problem::BadAnswer {
                    key: key.to_owned(),
                    number: index + 1,
                    cause,
                })
            };
            mocks.list_by_key.insert(key.to_owned(), mocks.lists.len());
            mocks.lists.push((key.to_owned(), answers.iter().enumerate().map(read).collect::<Result<_, _>>()?));
        }
        Ok(mocks)
    }

    pub(crate) fn to_value(&self) -> Value {
        self.source.clone().into()
    }

    /// Reads [`MockCursor::to_value`], leaving out answers that these mocks do not have.
    pub(crate) fn read_cursor(&self, value: &Value) -> MockCursor {
        let mut lists = HashMap::from_iter(value.to_serde::<Vec<(usize, BTreeSet<usize>)>>().unwrap_or_default());
        for (&list, unused) in &mut lists {
            unused.split_off(&self.lists.get(list).map_or(0, |(_, answers)| answers.len()));
        }
        MockCursor { lists, taken: HashMap::new() }
    }

    /// Marks an answer as used up, unless these mocks do not have it.
    pub(crate) fn use_up(&self, cursor: &mut MockCursor, (list, answer): (usize, usize)) {
        if let Some((_, answers)) = self.lists.get(list) {
            cursor.lists.entry(list).or_insert_with(|| (0..answers.len()).collect()).remove(&answer);
        }
    }

    /// Refuses a key that fits no request of `program`, since that mock could never be used.
    pub fn check(&self, program: &Program) -> Result<(), MocksError> {
        if self.lists.is_empty() {
            return Ok(());
        }
        let known = KnownKeys::of(program);
        let Some(key) = self.keys().find(|key| !known.contains(key)) else { return Ok(()) };
        Err(MocksError(match known.suggest(key) {
            Some(suggestion) => Problem::MisspelledNode { key: key.to_owned(), suggestion: suggestion.to_owned() },
            None => Problem::UnknownNode(key.to_owned()),
        }))
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &str> {
        self.lists.iter().map(|(key, _)| key.as_str())
    }

    fn list_for(&self, request: &Request) -> Option<usize> {
        mock_keys::find(request, |key| self.list_by_key.get(key).copied())
    }

    /// Takes the first unused answer that fits the request, or else the last that fits.
    pub(crate) fn take(&self, request: &Request, cursor: &mut MockCursor) -> Lookup<'_> {
        let Some(list) = self.list_for(request) else {
            return Lookup::Unmocked;
        };
        let answers = &self.lists[list].1;
        let unused = cursor.lists.entry(list).or_insert_with(|| (0..answers.len()).collect());
        let fits = matcher(answers, request);
        match unused.iter().copied().find(&fits).or_else(|| (0..answers.len()).rev().find(&fits)) {
            Some(index) => {
                if unused.remove(&index) {
                    cursor.taken.insert(request.id(), (list, index));
                }
                answers[index].lookup()
            }
            None => Lookup::NoneMatches,
        }
    }

    /// Finds an answer without a cursor, from the number of requests that have had the same key before.
    ///
    /// Those requests may have fitted another `match`. So if the list uses `match`, the request's attempt is the count.
    pub(crate) fn nth(&self, request: &Request, earlier_requests: usize) -> Lookup<'_> {
        let Some(list) = self.list_for(request) else {
            return Lookup::Unmocked;
        };
        let answers = &self.lists[list].1;
        let has_match = answers.iter().any(|mock| mock.must_contain.is_some());
        let count = if has_match { request.attempt() as usize } else { earlier_requests.saturating_add(1) };
        let found = (0..answers.len()).filter(matcher(answers, request)).take(count).last();
        found.map_or(Lookup::NoneMatches, |index| answers[index].lookup())
    }
}

/// Returns a test of whether the answer at an index fits the request.
fn matcher(answers: &[Mock], request: &Request) -> impl Fn(&usize) -> bool {
    // Any short word occurs by chance in the base64 of a large file.
    let payload = std::cell::LazyCell::new(|| {
        let payload = request.payload().without_file_data();
        (payload.to_json(), payload)
    });
    move |&index| match &answers[index].must_contain {
        // A payload that is too large to write is too large to search.
        Some(text) => payload.0.as_ref().is_ok_and(|json| json.contains(text) || contains_text(&payload.1, text)),
        None => true,
    }
}

impl Mock {
    fn from_value(value: &Value) -> Result<Mock, InvalidMock> {
        let mut fields = value.as_object().cloned().ok_or(InvalidMock::NotAnObject(value.description()))?;
        let delay_ms = match value.get("delayMs") {
            Some(delay) => delay.as_i64().and_then(|delay| u64::try_from(delay).ok()).ok_or(InvalidMock::Delay)?,
            None => 0,
        };
        let must_contain = match value.get("match") {
            Some(text) => Some(text.as_str().ok_or(InvalidMock::Match)?.to_owned()),
            None => None,
        };
        fields.remove("match");
        if let Some(flag) = fields.remove("unmocked") {
            let mock = Mock { answer: Answer::result(Value::NULL), delay_ms, must_contain, is_unmocked: true };
            return if flag.as_bool() == Some(true) && fields.is_empty() {
                Ok(mock)
            } else {
                Err(InvalidMock::Unmocked)
            };
        }
        fields.remove("delayMs");
        let answer = Answer::from_value(&fields.into()).map_err(InvalidMock::Answer)?;
        Ok(Mock { answer, delay_ms, must_contain, is_unmocked: false })
    }

    fn lookup(&self) -> Lookup<'_> {
        if self.is_unmocked { Lookup::Unmocked } else { Lookup::Found(self) }
    }
}

/// Searches the texts themselves, in which quotes and line breaks are not escaped as they are in JSON.
fn contains_text(payload: &Value, wanted: &str) -> bool {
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
