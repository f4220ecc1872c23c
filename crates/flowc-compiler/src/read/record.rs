//! Maps with a fixed set of fields, and the literal values in them.

use ecow::EcoString;
use smallvec::SmallVec;

use super::Reader;
use super::synonym::synonym;
use crate::diagnostic::{Code, Finding, excerpt, listing, suggest};
use crate::document::{Item, Key, Scalar};
use crate::shape::{MOST_MILLISECONDS, Shape};
use crate::span::{Name, Span};

/// A value, and the field that it was given for.
#[derive(Clone, Copy)]
pub(super) struct Given<'d> {
    pub field: &'static str,
    pub item: Item<'d>,
}

impl<'d> Given<'d> {
    /// Another value inside the same field.
    pub fn with(self, item: Item<'d>) -> Given<'d> {
        Given { item, ..self }
    }
}

pub(super) struct Record<'d> {
    /// "a `loop` node", "a variable".
    what: &'static str,
    /// Where a missing field is reported.
    pub owner: Span,
    fields: SmallVec<[(Key<'d>, Given<'d>); 6]>,
    /// An entry could not be read, and may have been the field that seems to be missing.
    lossy: bool,
}

impl<'d> Record<'d> {
    /// A field for which null means the same as leaving it out.
    pub fn get(&self, field: &str) -> Option<Given<'d>> {
        self.get_nullable(field).filter(|given| !given.item.is_null())
    }

    /// A field for which blank text, too, means the same as leaving it out.
    pub fn get_filled(&self, field: &str) -> Option<Given<'d>> {
        self.get(field).filter(|given| !given.item.text().trim().is_empty())
    }

    pub fn get_nullable(&self, field: &str) -> Option<Given<'d>> {
        self.fields.iter().find(|(_, given)| given.field == field).map(|&(_, given)| given)
    }

    pub fn key_span(&self, field: &str) -> Span {
        self.fields.iter().find(|(_, given)| given.field == field).map_or(self.owner, |(key, _)| key.span())
    }
}

impl<'d> Reader<'_, 'd> {
    /// Reads a map that stands in a list or as a field's value.
    pub(super) fn record(&mut self, given: Given<'d>, shape: &Shape) -> Option<Record<'d>> {
        let what = shape.what;
        if given.item.as_map().is_none() {
            let fields = listing(shape.fields().map(|field| field.name), "and");
            self.wrong_shape(given.item, |found| {
                let message = format!("expected {what} in `{}`, found {found}", given.field);
                (message, Some(format!("{what} is a map that takes {fields}")))
            });
            return None;
        }
        Some(self.record_at(given.item.span(), given.item, shape))
    }

    /// Reads the map `item`. A misspelt field is reported, and then taken as the one that was meant.
    pub(super) fn record_at(&mut self, owner: Span, item: Item<'d>, shape: &Shape) -> Record<'d> {
        let what = shape.what;
        let known = || shape.fields().map(|field| field.name);
        let mut record = Record { what, owner, fields: SmallVec::new(), lossy: item.is_lossy() };
        self.lost_edges |= record.lossy;
        self.lost_fields |= record.lossy;
        let mut unknown = Vec::new();
        for (key, item) in item.as_map().into_iter().flatten() {
            let text = key.text();
            match known().find(|&field| field == text) {
                Some(field) => record.fields.push((key, Given { field, item })),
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
                record.fields.push((key, Given { field, item }));
            } else {
                // The nodes that produce a result are those that can `extract` from it.
                self.report(finding.help(match key.text() {
                    "assignTo" if known().any(|field| field == "extract") => {
                        "the next node can read its answer as `{{ result }}`, and an `assignment` can keep it".into()
                    }
                    _ => format!("it takes {}", listing(known(), "and")),
                }));
                self.lost_fields = true;
                self.lost_edges |= item.as_scalar().is_none() || self.nodes.is_edge(item.text());
            }
        }
        record
    }

    pub(super) fn require(&mut self, record: &Record<'d>, field: &'static str) -> Option<Given<'d>> {
        let given = record.get_nullable(field);
        if given.is_none() {
            self.lost_fields = true;
            if !record.lossy {
                self.report(Finding::new(Code::MissingField, record.owner, format!("{} needs `{field}`", record.what)));
            }
        }
        given
    }

    /// Reports a value of the wrong kind, with the message and help that `words` makes from what was found.
    pub(super) fn wrong_shape(&mut self, item: Item, words: impl FnOnce(&str) -> (String, Option<String>)) {
        self.lost_fields = true;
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

    pub(super) fn expected(&mut self, given: Given, expected: &str) {
        self.wrong_shape(given.item, |found| {
            (format!("expected {expected} in `{}`, found {found}", given.field), None)
        });
    }

    /// Literal text. A number or boolean is taken as it was spelled.
    pub(super) fn scalar(&mut self, given: Given<'d>) -> Option<Scalar<'d>> {
        let scalar = given.item.as_scalar();
        if scalar.is_none() {
            self.expected(given, "text");
        }
        scalar
    }

    pub(super) fn optional_text(&mut self, record: &Record<'d>, field: &str) -> Option<EcoString> {
        self.scalar(record.get(field)?).map(|scalar| scalar.text().into())
    }

    /// Literal text that is not empty.
    pub(super) fn name(&mut self, given: Given<'d>) -> Option<Name> {
        let name = self.scalar(given)?.name();
        if name.text.trim().is_empty() {
            self.wrong_shape(given.item, |_| (format!("`{}` cannot be empty", given.field), None));
            return None;
        }
        Some(name)
    }

    /// The name in a field that must be there; empty if it is not.
    pub(super) fn required_name(&mut self, record: &Record<'d>, field: &'static str) -> Name {
        let name = self.require(record, field).and_then(|given| self.name(given));
        name.unwrap_or(Name { text: EcoString::new(), span: record.owner })
    }

    pub(super) fn boolean(&mut self, record: &Record<'d>, field: &str) -> Option<bool> {
        let Given { item, .. } = record.get(field)?;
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

    /// A number for which `fits` holds, as `expected` says in words.
    pub(super) fn number(&mut self, given: Given<'d>, expected: &str, fits: impl Fn(f64) -> bool) -> Option<f64> {
        let Given { field, item } = given;
        let number = item.as_number().filter(|&number| fits(number));
        if number.is_none() && !item.is_invalid() {
            let found = if item.is_number() { excerpt(item.text()) } else { item.describe().into() };
            let message = format!("expected {expected} in `{field}`, found {found}");
            let finding = Finding::new(Code::InvalidValue, item.span(), message);
            self.report(match item.as_text().map(|scalar| scalar.text()) {
                Some(text) if text.parse().is_ok_and(fits) => {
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

    pub(super) fn count(&mut self, record: &Record<'d>, field: &str, least: u32) -> Option<u32> {
        self.whole_number(record, field, least.into(), u32::MAX.into()).map(|count| count as u32)
    }

    pub(super) fn milliseconds(&mut self, record: &Record<'d>, field: &str, least: u64) -> Option<u64> {
        self.whole_number(record, field, least, MOST_MILLISECONDS)
    }

    fn whole_number(&mut self, record: &Record<'d>, field: &str, least: u64, most: u64) -> Option<u64> {
        let given = record.get(field)?;
        let expected = match given.item.as_number() {
            Some(number) if number > most as f64 => format!("a whole number of at most {most}"),
            _ => format!("a whole number of {least} or more"),
        };
        let fits = |number: f64| number.fract() == 0.0 && (least as f64..=most as f64).contains(&number);
        self.number(given, &expected, fits).map(|number| number as u64)
    }

    /// One of a fixed set of words. A misspelt one is reported, and then taken as the one that was meant.
    pub(super) fn choice<T: Copy>(&mut self, given: Given<'d>, choices: &[(&str, T)]) -> Option<T> {
        self.choice_of(given, choices.iter().copied())
    }

    pub(super) fn choice_of<'w, T>(
        &mut self,
        given: Given<'d>,
        choices: impl Iterator<Item = (&'w str, T)> + Clone,
    ) -> Option<T> {
        let scalar = self.scalar(given)?;
        let value_of = |word: &str| choices.clone().find(|(choice, _)| *choice == word).map(|(_, value)| value);
        value_of(scalar.text()).or_else(|| {
            let words = || choices.clone().map(|(word, _)| word);
            let message = format!("`{}` is not one of the choices for `{}`", excerpt(scalar.text()), given.field);
            let finding = Finding::new(Code::InvalidValue, scalar.text_span(), message);
            let meant = synonym(scalar.text(), words()).or_else(|| suggest(scalar.text(), words()));
            self.report(match meant {
                Some(word) => finding.did_you_mean(word),
                None => finding.help(format!("expected {}", listing(words(), "or"))),
            });
            value_of(meant?)
        })
    }

    /// The elements of a list, each read by `read`. A field that is absent has none.
    pub(super) fn list<T>(
        &mut self,
        given: Option<Given<'d>>,
        mut read: impl FnMut(&mut Self, Given<'d>) -> Option<T>,
    ) -> Vec<T> {
        let Some(given) = given else { return Vec::new() };
        let Some(items) = given.item.as_list() else {
            self.wrong_shape(given.item, |found| {
                let help = "even a single item goes between `[` and `]`, or on a line of its own after `- `";
                (format!("expected a list in `{}`, found {found}", given.field), Some(help.to_owned()))
            });
            return Vec::new();
        };
        let mut list = Vec::with_capacity(items.len());
        list.extend(items.filter_map(|item| read(self, given.with(item))));
        list
    }

    /// The entries of a map whose keys the author chooses, each read by `read`. A field that is absent has none.
    pub(super) fn entries<T>(
        &mut self,
        given: Option<Given<'d>>,
        mut read: impl FnMut(&mut Self, Key<'d>, Item<'d>) -> Option<T>,
    ) -> Vec<T> {
        let Some(given) = given else { return Vec::new() };
        let Some(entries) = given.item.as_map() else {
            self.wrong_shape(given.item, |found| {
                let help = given.item.as_list().map(|_| "write each entry under its own name, with no `- ` before it");
                (format!("expected a map of `key: value` in `{}`, found {found}", given.field), help.map(str::to_owned))
            });
            return Vec::new();
        };
        self.lost_fields |= given.item.is_lossy();
        let mut list = Vec::with_capacity(entries.len());
        list.extend(entries.filter_map(|(key, item)| read(self, key, item)));
        list
    }
}
