//! Reads a case from the parsed YAML of its file.
//!
//! Reading is strict, because a misspelt key must not turn into a check that is skipped. A case inherits some keys from
//! the top of its file, and a turn inherits them from its case.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use flowc_host::{FileError, InvalidStartTime, Mocks, MocksError, StartTime};
use flowc_runtime::{InvalidLimits, Limit, LimitOverrides, OptionError, StartOptions};
use flowc_system::attachments::add_attachment;
use flowc_vm::{Object, Value};

use crate::compare::{CONTAINS, EXPECTATIONS, Shape};

/// Why a test file or one of its cases is malformed.
#[derive(Debug, thiserror::Error)]
pub(super) enum CaseError {
    #[error("a test file needs `cases`, a list of at least one case")]
    NoCases,
    #[error("a case needs a `name`")]
    NoName,
    #[error("an earlier case has the same name")]
    DuplicateName,
    #[error("{what} must be an object, not {found}")]
    NotAnObject { what: String, found: &'static str },
    #[error("unknown key `{key}` in {what}; the keys are {known}")]
    UnknownKey { key: String, what: String, known: String },
    #[error("`{key}` must be {expected}, not {found}")]
    WrongType { key: String, expected: &'static str, found: &'static str },
    #[error("`{0}` in `files` must be text; begin it with `|`")]
    FileNotText(String),
    #[error("`flows` must be a list of paths")]
    FlowsNotPaths,
    #[error("`now`: {0}")]
    Now(#[from] InvalidStartTime),
    #[error("`limits` {0}")]
    Limits(#[from] InvalidLimits),
    #[error(transparent)]
    Mocks(#[from] MocksError),
    #[error(transparent)]
    Option(#[from] OptionError),
    #[error("`attachments`: {0}")]
    Attachment(#[from] FileError),
    #[error("with `turns`, `expect` belongs in a turn")]
    ExpectBesideTurns,
    #[error("the case expects nothing; add `expect`")]
    NoExpectation,
    #[error("give `message` or `answer`, not both")]
    MessageAndAnswer,
    #[error("`to` needs an `answer`")]
    ToWithoutAnswer,
    #[error("turn {number}: {cause}")]
    InTurn { number: usize, cause: Box<CaseError> },
}

const DEFAULT_NOW: &str = "2026-03-09T14:05:00Z";

/// The keys that a case may take from the top of its file.
const SHARED_KEYS: &[&str] = &[
    "description",
    "files",
    "flows",
    "entry",
    "input",
    "vars",
    "message",
    "attachments",
    "now",
    "limits",
    "mocks",
    "keyOrder",
    "conversation",
    "runId",
    "sessionId",
    "requestId",
];
/// Those of them that a case adds to, rather than replaces.
const MERGED_KEYS: &[&str] = &["files", "vars", "limits", "mocks"];
const TURN_KEYS: &[&str] =
    &["description", "message", "attachments", "answer", "to", "waitMs", "entry", "input", "vars", "expect"];

pub(super) struct Case {
    pub(super) files: BTreeMap<String, String>,
    pub(super) flows: Vec<PathBuf>,
    pub(super) now: StartTime,
    pub(super) limits: LimitOverrides,
    pub(super) mocks: Mocks,
    pub(super) key_order: bool,
    /// Its `conversation`, `runId`, `sessionId` and `requestId`, from which its first run starts.
    pub(super) first_run: StartOptions,
    /// A case without `turns` has one, whose `index` is `None`.
    pub(super) turns: Vec<Turn>,
}

pub(super) struct Turn {
    pub(super) index: Option<usize>,
    /// Its `entry`, `input`, `vars`, `message` and `attachments`.
    pub(super) start: StartOptions,
    pub(super) answer: Option<Value>,
    pub(super) to: Option<String>,
    pub(super) wait_ms: u64,
    /// It is empty if `expect:` was left blank to be filled in.
    pub(super) expect: Option<Object>,
}

/// Returns the keys at the top of a file, and its cases.
pub(super) fn split_file(document: &Value) -> Result<(&Object, &[Value]), CaseError> {
    let top = fields(document, "a test file", &[&["cases"], SHARED_KEYS].concat())?;
    match top.get("cases").and_then(Value::as_array) {
        Some(cases) if !cases.is_empty() => Ok((top, cases)),
        _ => Err(CaseError::NoCases),
    }
}

impl Case {
    pub(super) fn read(case: &Value, file: &Object, folder: &Path) -> Result<Case, CaseError> {
        let own = fields(case, "a case", &[&["name", "expect", "turns"], SHARED_KEYS].concat())?;
        text(own, "name")?.ok_or(CaseError::NoName)?;
        let case = inherit(file, own)?;
        let mut files = BTreeMap::new();
        for (name, source) in map(&case, "files")?.iter() {
            let source = source.as_str().ok_or_else(|| CaseError::FileNotText(name.to_owned()))?;
            files.insert(name.to_owned(), source.to_owned());
        }
        let flows = match case.get("flows") {
            None if files.is_empty() => vec![folder.to_owned()],
            None => Vec::new(),
            Some(paths) => (paths.as_array().unwrap_or(std::slice::from_ref(paths)).iter())
                .map(|path| path.as_str().map(|path| folder.join(path)).ok_or(CaseError::FlowsNotPaths))
                .collect::<Result<_, _>>()?,
        };
        let now = text(&case, "now")?.unwrap_or_else(|| DEFAULT_NOW.to_owned());
        let accepted = [&Limit::OF_VM[..], &[Limit::ScriptTimeMs, Limit::ScriptMemory]].concat();
        let mut first_run = StartOptions::default();
        typed(&case, "conversation", "an object", Value::as_object)?;
        for name in ["conversation", "runId", "sessionId", "requestId"] {
            first_run.set(name, case.get(name).unwrap_or(&Value::NULL))?;
        }
        Ok(Case {
            first_run,
            files,
            flows,
            now: now.parse()?,
            limits: LimitOverrides::from_value(&map(&case, "limits")?.into(), &accepted)?,
            mocks: Mocks::from_value(&map(&case, "mocks")?.into())?,
            key_order: typed(&case, "keyOrder", "true or false", Value::as_bool)?.unwrap_or(false),
            turns: turns(&case, folder)?,
        })
    }
}

fn turns(case: &Object, folder: &Path) -> Result<Vec<Turn>, CaseError> {
    let turns = match typed(case, "turns", "a list", Value::as_array)? {
        None => vec![Turn::read(case, None, folder)?],
        Some(_) if case.get("expect").is_some() => return Err(CaseError::ExpectBesideTurns),
        Some(turns) => {
            let read_turn = |index: usize, turn: &Value| {
                let mut turn = inherit(case, fields(turn, "a turn", TURN_KEYS)?)?;
                for key in ["message", "attachments"] {
                    if index > 0 && turns[index].get(key).is_none() {
                        turn.remove(key);
                    }
                }
                Turn::read(&turn, Some(index), folder)
            };
            (turns.iter().enumerate())
                .map(|(index, turn)| {
                    read_turn(index, turn)
                        .map_err(|cause| CaseError::InTurn { number: index + 1, cause: Box::new(cause) })
                })
                .collect::<Result<_, _>>()?
        }
    };
    if turns.iter().all(|turn| turn.expect.is_none()) {
        return Err(CaseError::NoExpectation);
    }
    Ok(turns)
}

impl Turn {
    fn read(turn: &Object, index: Option<usize>, folder: &Path) -> Result<Turn, CaseError> {
        let mut start = StartOptions::default();
        for name in ["entry", "input", "vars", "message"] {
            start.set(name, turn.get(name).unwrap_or(&Value::NULL))?;
        }
        start.set("attachments", &attachments(turn, folder)?.into())?;
        let turn = Turn {
            index,
            start,
            answer: turn.get("answer").cloned(),
            to: text(turn, "to")?,
            wait_ms: whole_number(turn, "waitMs")?.unwrap_or(0),
            expect: turn.get("expect").map(expectations).transpose()?,
        };
        match (&turn.start.message, &turn.answer, &turn.to) {
            (Some(_), Some(_), _) => Err(CaseError::MessageAndAnswer),
            (_, None, Some(_)) => Err(CaseError::ToWithoutAnswer),
            _ => Ok(turn),
        }
    }
}

/// Reads `attachments`, in which each item is a file value or a path from the test file's folder.
fn attachments(turn: &Object, folder: &Path) -> Result<Vec<Value>, CaseError> {
    let mut files = Vec::new();
    let given = turn.get("attachments").filter(|given| !given.is_null());
    for item in given.map_or(&[][..], |given| given.as_array().unwrap_or(std::slice::from_ref(given))) {
        match item.as_str() {
            Some(path) => add_attachment(&mut files, &folder.join(path))?,
            None => files.push(item.clone()),
        }
    }
    Ok(files)
}

fn expectations(expect: &Value) -> Result<Object, CaseError> {
    if expect.is_null() {
        return Ok(Object::new());
    }
    let names: Vec<&str> = EXPECTATIONS.iter().map(|&(name, _)| name).collect();
    let expect = fields(expect, "`expect`", &names)?;
    for &(name, shape) in EXPECTATIONS {
        if let Some(expected) = expect.get(name) {
            check_field_names(expected, name, shape)?;
        }
    }
    Ok(expect.clone())
}

fn check_field_names(expected: &Value, name: &str, shape: Shape) -> Result<(), CaseError> {
    let expected = expected.get(CONTAINS).unwrap_or(expected);
    match (shape, expected.as_array()) {
        (Shape::Records(record), Some(items)) => {
            items.iter().try_for_each(|item| check_field_names(item, name, Shape::Record(record)))
        }
        (Shape::Record(record), _) if expected.as_object().is_some() => {
            fields(expected, &format!("`{name}`"), record.fields).map(drop)
        }
        _ => Ok(()),
    }
}

/// Returns `own` together with the shared keys that it inherits from `outer`.
fn inherit(outer: &Object, own: &Object) -> Result<Object, CaseError> {
    let mut all = own.clone();
    for &key in SHARED_KEYS {
        let Some(inherited) = outer.get(key) else { continue };
        if MERGED_KEYS.contains(&key) {
            let mut merged = map(outer, key)?;
            for (name, value) in map(own, key)?.iter() {
                merged.insert(name, value.clone());
            }
            all.insert(key, merged.into());
        } else if own.get(key).is_none() {
            all.insert(key, inherited.clone());
        }
    }
    Ok(all)
}

fn fields<'a>(value: &'a Value, what: &str, known: &[&str]) -> Result<&'a Object, CaseError> {
    let fields = value
        .as_object()
        .ok_or_else(|| CaseError::NotAnObject { what: what.to_owned(), found: value.description() })?;
    match fields.iter().find(|(key, _)| !known.contains(key)) {
        Some((key, _)) => {
            Err(CaseError::UnknownKey { key: key.to_owned(), what: what.to_owned(), known: known.join(", ") })
        }
        None => Ok(fields),
    }
}

/// Reads an optional key. Null is the same as leaving it out.
fn typed<'a, T>(
    fields: &'a Object,
    key: &str,
    expected: &'static str,
    read: impl Fn(&'a Value) -> Option<T>,
) -> Result<Option<T>, CaseError> {
    let read = |value| {
        read(value).ok_or_else(|| CaseError::WrongType { key: key.to_owned(), expected, found: value.description() })
    };
    fields.get(key).filter(|value| !value.is_null()).map(read).transpose()
}

fn text(fields: &Object, key: &str) -> Result<Option<String>, CaseError> {
    typed(fields, key, "text", |value| value.as_str().map(str::to_owned))
}

fn map(fields: &Object, key: &str) -> Result<Object, CaseError> {
    Ok(typed(fields, key, "an object", Value::as_object)?.cloned().unwrap_or_else(Object::new))
}

fn whole_number(fields: &Object, key: &str) -> Result<Option<u64>, CaseError> {
    typed(fields, key, "whole and not negative", |value| u64::try_from(value.as_i64()?).ok())
}
