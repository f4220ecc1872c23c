//! Reads maps that have a fixed set of fields, and the literal values in them.
//!
//! `Reader::record` matches a map's keys against a schema, reports the unknown ones, and returns a [`Record`] from
//! which the caller takes each field by name. The other methods convert one value to a boolean, a number, a word or a
//! list. Each of them reports a value of the wrong type itself, and returns `None` or an empty list, so callers need no
//! error handling.

use ecow::EcoString;
use smallvec::SmallVec;

use super::Reader;
use crate::diagnostic::{Code, Finding, excerpt, listing, suggest};
use crate::document::{Item, Key, Scalar};
use crate::schema::{MAX_MILLISECONDS, RecordSchema};
use crate::span::{Name, Span};

/// A value, with the name of its field for use in messages.
#[derive(Clone, Copy)]
pub(super) struct FieldValue<'d> {
    pub field: &'static str,
    pub item: Item<'d>,
}

impl<'d> FieldValue<'d> {
    /// Returns another value inside the same field.
    pub fn with(self, item: Item<'d>) -> FieldValue<'d> {
        FieldValue { item, ..self }
    }
}

pub(super) struct Record<'d> {
    /// The phrase for this map in messages, such as "a `loop` node" or "a variable".
    what: &'static str,
    /// The span at which a missing field is reported.
    pub owner: Span,
    pub fields: SmallVec<[(Key<'d>, FieldValue<'d>); 6]>,
    /// The names of the fields that a node has from the file's `defaults`.
    pub inherited: Vec<&'static str>,
    /// Whether this is the defaults of a node type. A rule that one field needs another does not apply to it, because
    /// each node may give the other.
    pub is_defaults: bool,
    /// Whether some entry could not be read. It may have been a field that now seems to be missing.
    pub lossy: bool,
}

impl<'d> Record<'d> {
    /// Returns a field. A null value counts as absent.
    pub fn get(&self, field: &str) -> Option<FieldValue<'d>> {
        self.get_nullable(field).filter(|field_value| !field_value.item.is_null())
    }

    /// Returns a field. Both null and blank text count as absent.
    pub fn get_non_blank(&self, field: &str) -> Option<FieldValue<'d>> {
        self.get(field).filter(|field_value| !field_value.item.text().trim().is_empty())
    }

    pub fn get_nullable(&self, field: &str) -> Option<FieldValue<'d>> {
        self.fields.iter().find(|(_, field_value)| field_value.field == field).map(|&(_, field_value)| field_value)
    }

    pub fn key_span(&self, field: &str) -> Span {
        self.fields.iter().find(|(_, field_value)| field_value.field == field).map_or(self.owner, |(key, _)| key.span())
    }
}

impl<'d> Reader<'_, 'd> {
    /// Reads a map that is an element of a list or the value of a field.
    pub(super) fn record(&mut self, field_value: FieldValue<'d>, schema: &RecordSchema) -> Option<Record<'d>> {
        let what = schema.what;
        if field_value.item.as_map().is_none() {
            let fields = listing(schema.fields().map(|field| field.name), "and");
            self.wrong_type(field_value.item, |found| {
                let message = format!("expected {what} in `{}`, found {found}", field_value.field);
                (message, Some(format!("{what} is a map that takes {fields}")))
            });
            return None;
        }
        Some(self.record_at(field_value.item.span(), field_value.item, schema))
    }

    /// Reads the map `item`. A misspelled field is reported, and then treated as the field that was meant.
    pub(super) fn record_at(&mut self, owner: Span, item: Item<'d>, schema: &RecordSchema) -> Record<'d> {
        let what = schema.what;
        let known = || schema.fields().map(|field| field.name);
        let mut record = Record {
            what,
            owner,
            fields: SmallVec::new(),
            inherited: Vec::new(),
            is_defaults: false,
            lossy: item.is_lossy(),
        };
        self.has_invalid_edges |= record.lossy;
        self.has_invalid_fields |= record.lossy;
        let mut unknown = Vec::new();
        for (key, item) in item.as_map().into_iter().flatten() {
            let text = key.text();
            match schema.field(text) {
                Some(field) => {
                    self.check_literal_field(schema, field, item);
                    record.fields.push((key, FieldValue { field: field.name, item }));
                }
                None => unknown.push((key, item)),
            }
        }
        for (key, item) in unknown {
            let message = format!("{what} has no field `{}`", excerpt(key.text()));
            let finding = Finding::new(Code::UnknownField, key.span(), message);
            let unused = || known().filter(|field| record.get_nullable(field).is_none());
            if let Some(field) = synonym(key.text(), unused()).or_else(|| self.suggester.suggest(key.text(), unused()))
            {
                self.report(finding.did_you_mean(field));
                record.fields.push((key, FieldValue { field, item }));
            } else {
                // A node has a `result` exactly if it has an `extract` field.
                self.report(finding.help(match key.text() {
                    "assignTo" if known().any(|field| field == "extract") => {
                        "the next node can read its answer as `{{ result }}`, and an `assignment` can keep it".into()
                    }
                    _ => format!("it takes {}", listing(known(), "and")),
                }));
                self.has_invalid_fields = true;
                self.has_invalid_edges |= item.as_scalar().is_none() || self.nodes.is_edge(item.text());
            }
        }
        record
    }

    pub(super) fn require(&mut self, record: &Record<'d>, field: &'static str) -> Option<FieldValue<'d>> {
        let field_value = record.get_nullable(field);
        if field_value.is_none() {
            self.has_invalid_fields = true;
            if !record.lossy && !record.is_defaults {
                self.report(Finding::new(Code::MissingField, record.owner, format!("{} needs `{field}`", record.what)));
            }
        }
        field_value
    }

    /// Reports a value of the wrong type. `words` receives a description of the value, and returns the message and the
    /// help.
    pub(super) fn wrong_type(&mut self, item: Item, words: impl FnOnce(&str) -> (String, Option<String>)) {
        self.has_invalid_fields = true;
        if !item.is_invalid() {
            let (message, help) = words(item.describe());
            let is_pasted = item.as_text().is_some_and(|text| text.text().contains(":\u{a0}"));
            let help = if is_pasted {
                Some("the colon is followed by a no-break space; use an ordinary one".into())
            } else {
                help
            };
            self.report(Finding { help, ..Finding::new(Code::InvalidValue, item.span(), message) });
        }
    }

    pub(super) fn expected(&mut self, field_value: FieldValue, expected: &str) {
        self.wrong_type(field_value.item, |found| {
            (format!("expected {expected} in `{}`, found {found}", field_value.field), None)
        });
    }

    /// Reads literal text. A number or boolean is taken as it is spelled.
    pub(super) fn scalar(&mut self, field_value: FieldValue<'d>) -> Option<Scalar<'d>> {
        let scalar = field_value.item.as_scalar();
        if scalar.is_none() {
            self.expected(field_value, "text");
        }
        scalar
    }

    pub(super) fn optional_text(&mut self, record: &Record<'d>, field: &str) -> Option<EcoString> {
        self.scalar(record.get(field)?).map(|scalar| scalar.text().into())
    }

    /// Reads literal text that must not be empty.
    pub(super) fn name(&mut self, field_value: FieldValue<'d>) -> Option<Name> {
        let name = self.scalar(field_value)?.name();
        if name.text.trim().is_empty() {
            self.wrong_type(field_value.item, |_| (format!("`{}` cannot be empty", field_value.field), None));
            return None;
        }
        Some(name)
    }

    /// Reads the name in a required field. The name is empty if the field is missing or invalid.
    pub(super) fn required_name(&mut self, record: &Record<'d>, field: &'static str) -> Name {
        let name = self.require(record, field).and_then(|field_value| self.name(field_value));
        name.unwrap_or(Name { text: EcoString::new(), span: record.owner })
    }

    pub(super) fn boolean(&mut self, record: &Record<'d>, field: &str) -> Option<bool> {
        let FieldValue { item, .. } = record.get(field)?;
        if item.as_bool().is_none() && !item.is_invalid() {
            let message = format!("expected `true` or `false` in `{field}`, found {}", item.describe());
            let finding = Finding::new(Code::InvalidValue, item.span(), message);
            let meant = item.as_scalar().and_then(|scalar| match scalar.text().to_ascii_lowercase().as_str() {
                "true" | "yes" | "on" | "1" => Some("true"),
                "false" | "no" | "off" | "0" => Some("false"),
                _ => None,
            });
            self.report(match meant {
                Some(word) => {
                    finding.help(format!("write `{word}`, with no quotes")).fix("write it", item.span(), word)
                }
                None => finding,
            });
        }
        item.as_bool()
    }

    /// Reads a number that `is_valid` accepts. `expected` describes such a number for the message.
    pub(super) fn number(
        &mut self,
        field_value: FieldValue<'d>,
        expected: &str,
        is_valid: impl Fn(f64) -> bool,
    ) -> Option<f64> {
        let FieldValue { field, item } = field_value;
        let number = item.as_number().filter(|&number| is_valid(number));
        if number.is_none() && !item.is_invalid() {
            let found = if item.is_number() { excerpt(item.text()) } else { item.describe().into() };
            let message = format!("expected {expected} in `{field}`, found {found}");
            let finding = Finding::new(Code::InvalidValue, item.span(), message);
            self.report(match item.as_text().map(|scalar| scalar.text()) {
                Some(text) if text.parse().is_ok_and(is_valid) => {
                    finding.help("write it with no quotes").fix("remove the quotes", item.span(), text)
                }
                Some(text) if text.contains(['$', '{']) => {
                    finding.help("this field is literal: nothing in it is filled in")
                }
                _ => finding,
            });
        }
        number
    }

    pub(super) fn count(&mut self, record: &Record<'d>, field: &str, min: u32) -> Option<u32> {
        self.whole_number(record, field, min.into(), u32::MAX.into()).map(|count| count as u32)
    }

    pub(super) fn milliseconds(&mut self, record: &Record<'d>, field: &str, min: u64) -> Option<u64> {
        self.whole_number(record, field, min, MAX_MILLISECONDS)
    }

    fn whole_number(&mut self, record: &Record<'d>, field: &str, min: u64, max: u64) -> Option<u64> {
        let field_value = record.get(field)?;
        let expected = match field_value.item.as_number() {
            Some(number) if number > max as f64 => format!("a whole number of at most {max}"),
            _ => format!("a whole number of {min} or more"),
        };
        let is_valid = |number: f64| number.fract() == 0.0 && (min as f64..=max as f64).contains(&number);
        self.number(field_value, &expected, is_valid).map(|number| number as u64)
    }

    /// Reads one of a fixed set of words. A misspelled word is reported, and then treated as the one that was meant.
    pub(super) fn choice<T: Copy>(&mut self, field_value: FieldValue<'d>, choices: &[(&str, T)]) -> Option<T> {
        self.choice_of(field_value, choices.iter().copied())
    }

    pub(super) fn choice_of<'w, T>(
        &mut self,
        field_value: FieldValue<'d>,
        choices: impl Iterator<Item = (&'w str, T)> + Clone,
    ) -> Option<T> {
        let scalar = self.scalar(field_value)?;
        let value_of = |word: &str| choices.clone().find(|(choice, _)| *choice == word).map(|(_, value)| value);
        value_of(scalar.text()).or_else(|| {
            let words = || choices.clone().map(|(word, _)| word);
            let message = format!("`{}` is not one of the choices for `{}`", excerpt(scalar.text()), field_value.field);
            let finding = Finding::new(Code::InvalidValue, scalar.text_span(), message);
            let meant = synonym(scalar.text(), words()).or_else(|| suggest(scalar.text(), words()));
            self.report(match meant {
                Some(word) => finding.did_you_mean(word),
                None => finding.help(format!("expected {}", listing(words(), "or"))),
            });
            value_of(meant?)
        })
    }

    /// Reads each element of a list with `read`. An absent field gives an empty list.
    pub(super) fn list<T>(
        &mut self,
        field_value: Option<FieldValue<'d>>,
        mut read: impl FnMut(&mut Self, FieldValue<'d>) -> Option<T>,
    ) -> Vec<T> {
        let Some(field_value) = field_value else { return Vec::new() };
        let Some(items) = field_value.item.as_list() else {
            self.wrong_type(field_value.item, |found| {
                let help = "even a single item goes between `[` and `]`, or on a line of its own after `- `";
                (format!("expected a list in `{}`, found {found}", field_value.field), Some(help.to_owned()))
            });
            return Vec::new();
        };
        let mut list = Vec::with_capacity(items.len());
        list.extend(items.filter_map(|item| read(self, field_value.with(item))));
        list
    }

    /// Reads each entry of a map whose keys the author chooses, with `read`. An absent field gives an empty list.
    pub(super) fn entries<T>(
        &mut self,
        field_value: Option<FieldValue<'d>>,
        mut read: impl FnMut(&mut Self, Key<'d>, Item<'d>) -> Option<T>,
    ) -> Vec<T> {
        let Some(field_value) = field_value else { return Vec::new() };
        let Some(entries) = field_value.item.as_map() else {
            self.wrong_type(field_value.item, |found| {
                let help =
                    field_value.item.as_list().map(|_| "write each entry under its own name, with no `- ` before it");
                (
                    format!("expected a map of `key: value` in `{}`, found {found}", field_value.field),
                    help.map(str::to_owned),
                )
            });
            return Vec::new();
        };
        self.has_invalid_fields |= field_value.item.is_lossy();
        let mut list = Vec::with_capacity(entries.len());
        list.extend(entries.filter_map(|(key, item)| read(self, key, item)));
        list
    }
}

/// Each of flowc's words, with the words that other flow languages use for it. Those are too different from ours for
/// edit distance to find.
const SYNONYMS: &[(&str, &[&str])] = &[
    ("flow", &["name"]),
    ("nodes", &["steps", "states"]),
    ("next", &["default", "goto", "then", "else"]),
    ("onError", &["catch"]),
    ("label", &["name"]),
    ("return", &["result", "value", "output"]),
    ("pairs", &["set", "values"]),
    ("expression", &["condition", "if", "when", "test"]),
    ("onTrue", &["then", "true"]),
    ("onFalse", &["else", "false"]),
    ("when", &["condition", "if", "expression"]),
    ("readFrom", &["items", "in", "over", "collection"]),
    ("setTo", &["as", "item", "each"]),
    ("flowName", &["flow"]),
    ("contextCollection", &["items", "collection", "readFrom"]),
    ("args", &["arguments", "params", "input"]),
    ("prompts", &["messages"]),
    ("text", &["message"]),
    ("message", &["text"]),
    ("retry", &["retries"]),
    ("dataType", &["type"]),
    ("agent", &["llm", "model"]),
    ("condition", &["if"]),
    ("assignment", &["set", "assign"]),
    ("runFlow", &["call", "subflow"]),
    ("end", &["return", "stop"]),
    ("user", &["human"]),
    ("number", &["float"]),
    ("integer", &["int"]),
    ("minimum", &["min"]),
    ("maximum", &["max"]),
    ("pattern", &["regex"]),
    ("string", &["str", "text"]),
    ("boolean", &["bool"]),
    ("array", &["list"]),
    ("object", &["dict", "map"]),
    ("TimeoutError", &["Timeout"]),
];

/// Returns the first of `candidates` for which `word` is a synonym.
pub(super) fn synonym<'a>(word: &str, mut candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    candidates.find(|candidate| SYNONYMS.iter().any(|(ours, others)| ours == candidate && others.contains(&word)))
}
