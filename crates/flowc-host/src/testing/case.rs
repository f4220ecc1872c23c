//! Reading a case, strictly: a key that is misspelt must not turn into a check that is skipped.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use flowc_vm::{Limits, Object, Value};

use super::compare::{CONTAINS, EXPECTATIONS, Shape};
use crate::{Host, Mocks, StartTime, kind_of};

const DEFAULT_NOW: &str = "2026-03-09T14:05:00Z";

/// The keys that a case may take from the top of its file.
const SHARED_KEYS: &[&str] =
    &["description", "files", "flows", "entry", "input", "vars", "message", "now", "limits", "mocks", "keyOrder"];
/// Those of them that a case adds to, rather than replaces.
const MERGED_KEYS: &[&str] = &["files", "vars", "limits", "mocks"];
const TURN_KEYS: &[&str] = &["description", "message", "answer", "to", "waitMs", "entry", "input", "vars", "expect"];

pub(super) struct Case {
    pub(super) files: BTreeMap<String, String>,
    pub(super) flows: Vec<PathBuf>,
    pub(super) now: StartTime,
    pub(super) limits: Limits,
    /// It has the limits of scripts.
    pub(super) host: Host,
    pub(super) mocks: Mocks,
    pub(super) key_order: bool,
    /// A case without `turns` has one, whose `index` is `None`.
    pub(super) turns: Vec<Turn>,
}

pub(super) struct Turn {
    pub(super) index: Option<usize>,
    pub(super) entry: Option<String>,
    pub(super) input: Object,
    pub(super) vars: Object,
    pub(super) message: Option<String>,
    pub(super) answer: Option<Value>,
    pub(super) to: Option<String>,
    pub(super) wait_ms: u64,
    /// Empty where `expect:` was left blank to be filled in.
    pub(super) expect: Option<Object>,
}

/// The top of a file, and its cases.
pub(super) fn split_file(document: &Value) -> Result<(&Object, &[Value]), String> {
    let top = fields(document, "a test file", &[&["cases"], SHARED_KEYS].concat())?;
    match top.get("cases").and_then(Value::as_array) {
        Some(cases) if !cases.is_empty() => Ok((top, cases)),
        _ => Err("a test file needs `cases`, a list of at least one case".to_owned()),
    }
}

impl Case {
    pub(super) fn read(case: &Value, file: &Object, folder: &Path) -> Result<Case, String> {
        let own = fields(case, "a case", &[&["name", "expect", "turns"], SHARED_KEYS].concat())?;
        text(own, "name")?.ok_or("a case needs a `name`")?;
        let case = inherit(file, own)?;
        let mut files = BTreeMap::new();
        for (name, source) in map(&case, "files")?.iter() {
            let source =
                source.as_str().ok_or_else(|| format!("`{name}` in `files` must be text; begin it with `|`"))?;
            files.insert(name.to_owned(), source.to_owned());
        }
        let flows = match case.get("flows") {
            None if files.is_empty() => vec![folder.to_owned()],
            None => Vec::new(),
            Some(paths) => (paths.as_array().unwrap_or(std::slice::from_ref(paths)).iter())
                .map(|path| path.as_str().map(|path| folder.join(path)).ok_or("`flows` must be a list of paths"))
                .collect::<Result<_, _>>()?,
        };
        let now = text(&case, "now")?.unwrap_or_else(|| DEFAULT_NOW.to_owned());
        let (host, limits) = limits(&map(&case, "limits")?)?;
        Ok(Case {
            files,
            flows,
            now: now.parse().map_err(|error| format!("`now`: {error}"))?,
            limits,
            host,
            mocks: Mocks::from_value(&map(&case, "mocks")?.into()).map_err(|error| error.to_string())?,
            key_order: typed(&case, "keyOrder", "true or false", Value::as_bool)?.unwrap_or(false),
            turns: turns(&case)?,
        })
    }
}

fn turns(case: &Object) -> Result<Vec<Turn>, String> {
    let turns = match typed(case, "turns", "a list", Value::as_array)? {
        None => vec![Turn::read(case, None)?],
        Some(_) if case.get("expect").is_some() => return Err("with `turns`, `expect` belongs in a turn".to_owned()),
        Some(turns) => {
            let read_turn = |index: usize, turn: &Value| {
                let mut turn = inherit(case, fields(turn, "a turn", TURN_KEYS)?)?;
                if index > 0 && turns[index].get("message").is_none() {
                    turn.remove("message");
                }
                Turn::read(&turn, Some(index))
            };
            (turns.iter().enumerate())
                .map(|(index, turn)| read_turn(index, turn).map_err(|cause| format!("turn {}: {cause}", index + 1)))
                .collect::<Result<_, _>>()?
        }
    };
    if turns.iter().all(|turn| turn.expect.is_none()) {
        return Err("the case expects nothing; add `expect`".to_owned());
    }
    Ok(turns)
}

impl Turn {
    fn read(turn: &Object, index: Option<usize>) -> Result<Turn, String> {
        let turn = Turn {
            index,
            entry: text(turn, "entry")?,
            input: map(turn, "input")?,
            vars: map(turn, "vars")?,
            message: text(turn, "message")?,
            answer: turn.get("answer").cloned(),
            to: text(turn, "to")?,
            wait_ms: whole_number(turn, "waitMs")?.unwrap_or(0),
            expect: turn.get("expect").map(expectations).transpose()?,
        };
        match (&turn.message, &turn.answer, &turn.to) {
            (Some(_), Some(_), _) => Err("give `message` or `answer`, not both".to_owned()),
            (_, None, Some(_)) => Err("`to` needs an `answer`".to_owned()),
            _ => Ok(turn),
        }
    }
}

fn expectations(expect: &Value) -> Result<Object, String> {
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

fn check_field_names(expected: &Value, name: &str, shape: Shape) -> Result<(), String> {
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

fn limits(given: &Object) -> Result<(Host, Limits), String> {
    let names = [&Limits::NAMES[..], &["scriptTimeMs", "scriptMemory"]].concat();
    fields(&given.clone().into(), "`limits`", &names)?;
    let mut both = (Host::new(), Limits::default());
    for (name, _) in given.iter() {
        let amount = whole_number(given, name)?.ok_or_else(|| format!("the limit `{name}` needs a number"))?;
        both = both.0.limit_named(both.1, name, amount).ok_or_else(|| format!("this build has no limit `{name}`"))?;
    }
    Ok(both)
}

/// `own`, with the shared keys that it leaves to `outer`.
fn inherit(outer: &Object, own: &Object) -> Result<Object, String> {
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

fn fields<'a>(value: &'a Value, what: &str, known: &[&str]) -> Result<&'a Object, String> {
    let fields = value.as_object().ok_or_else(|| format!("{what} must be an object, not {}", kind_of(value)))?;
    match fields.iter().find(|(key, _)| !known.contains(key)) {
        Some((key, _)) => Err(format!("unknown key `{key}` in {what}; the keys are {}", known.join(", "))),
        None => Ok(fields),
    }
}

/// The value of an optional key, for which null is the same as leaving it out.
fn typed<'a, T>(
    fields: &'a Object,
    key: &str,
    wanted: &str,
    read: impl Fn(&'a Value) -> Option<T>,
) -> Result<Option<T>, String> {
    let read = |value| read(value).ok_or_else(|| format!("`{key}` must be {wanted}, not {}", kind_of(value)));
    fields.get(key).filter(|value| !value.is_null()).map(read).transpose()
}

fn text(fields: &Object, key: &str) -> Result<Option<String>, String> {
    typed(fields, key, "text", |value| value.as_str().map(str::to_owned))
}

fn map(fields: &Object, key: &str) -> Result<Object, String> {
    Ok(typed(fields, key, "an object", Value::as_object)?.cloned().unwrap_or_else(Object::new))
}

fn whole_number(fields: &Object, key: &str) -> Result<Option<u64>, String> {
    typed(fields, key, "whole and not negative", |value| u64::try_from(value.as_i64()?).ok())
}
