//! Masks secrets in what a provider sends back: its answer, and the text that it streams.

use flowc_vm::{Answer, Object, Value, View};

use super::escapes::MAX_EXPANSION;
use super::{Secrets, replace};

impl Secrets {
    /// The answer with every secret masked, and the stand-in of one that is short enough to have matched by chance.
    pub fn hide_in_answer(&self, answer: Answer) -> (Answer, Option<&str>) {
        let mut masker = Masker { secrets: self, short_secret: None };
        // The names of an answer's fields, its counts and its flags belong to flowc, and a short secret must not alter them.
        let hidden = masker.fields(&answer.to_value(), |masker, name, part| match (name, part.view()) {
            ("result" | "error" | "writes" | "sessionWrites", _) => masker.value(part),
            ("usage" | "retryAfterMs", _) => None,
            // These name keys that the run already has.
            ("deletes" | "sessionDeletes" | "sessionReads", _) => None,
            (_, View::Array(items)) => masker.items(items, Masker::record),
            _ => masker.record(part),
        });
        let answer = hidden.map_or(answer, |hidden| {
            Answer::from_value(&hidden).unwrap_or_else(|_| Answer::error("the answer holds a secret").permanent())
        });
        (answer, masker.short_secret)
    }

    /// Adds a piece of a stream to `held`, and takes out the masked text that can be shown now.
    ///
    /// A secret can be split between pieces, so the last word stays in `held` until it is complete. The caller shows what
    /// is left there, masked, at the end of the stream.
    pub fn hide_in_stream(&self, held: &mut String, piece: &str) -> String {
        held.push_str(piece);
        let mut cut = self.start_of_unfinished_secret(held);
        let mut matches = self.find(held);
        for found in matches.iter().rev() {
            if found.range.end > cut {
                cut = cut.min(found.range.start);
            }
        }
        matches.retain(|found| found.range.end <= cut);
        let shown = replace(&held[..cut], &matches);
        held.drain(..cut);
        shown
    }

    /// The earliest offset at which a secret that goes on after the end of `text` could begin.
    fn start_of_unfinished_secret(&self, text: &str) -> usize {
        let patterns = || self.0.iter().flat_map(|patterns| &patterns.list).map(|pattern| &pattern.text);
        let longest = patterns().map(String::len).max().unwrap_or(0) * MAX_EXPANSION;
        let mut spaces = patterns().map(|pattern| pattern.matches(' ').count()).max().unwrap_or(0);
        let is_outside = |&(offset, character): &(usize, char)| match character {
            _ if text.len() - offset > longest => true,
            ' ' => spaces.checked_sub(1).map(|left| spaces = left).is_none(),
            _ => !character.is_ascii_graphic() && !patterns().any(|pattern| pattern.contains(character)),
        };
        text.char_indices().rev().find(is_outside).map_or(0, |(offset, character)| offset + character.len_utf8())
    }
}

/// Walks a value. Each method gives `None` if there is nothing to mask, so that an ordinary answer is not copied.
struct Masker<'a> {
    secrets: &'a Secrets,
    short_secret: Option<&'a str>,
}

impl Masker<'_> {
    fn text(&mut self, text: &str) -> Option<String> {
        let matches = self.secrets.find(text);
        let short = matches.iter().find(|found| found.pattern.is_short);
        self.short_secret = self.short_secret.or(short.map(|found| found.pattern.stand_in.as_str()));
        (!matches.is_empty()).then(|| replace(text, &matches))
    }

    fn value(&mut self, value: &Value) -> Option<Value> {
        match value.view() {
            View::Null | View::Bool(_) => None,
            View::Text(text) => self.text(text).map(Value::from),
            View::Array(items) => self.items(items, Self::value),
            View::Object(object) => self.entries(object, |masker, key, item| (masker.text(key), masker.value(item))),
            // A number of any size. One that holds a secret becomes text.
            _ if self.secrets.0.as_ref()?.has_numerals => self.text(&value.to_json().ok()?).map(Value::from),
            _ => None,
        }
    }

    /// A record of flowc's own, such as an error's details or a turn, whose keys, `status` and `role` stay as they are.
    fn record(&mut self, record: &Value) -> Option<Value> {
        if record.as_object().is_none() {
            return self.value(record);
        }
        self.fields(record, |masker, name, field| match (name, field.as_i64(), field.as_str()) {
            ("status", Some(100..1000), _) | ("role", _, Some("system" | "user" | "assistant")) => None,
            _ => masker.value(field),
        })
    }

    fn fields(&mut self, record: &Value, mask: impl Fn(&mut Self, &str, &Value) -> Option<Value>) -> Option<Value> {
        self.entries(record.as_object()?, |masker, name, field| (None, mask(masker, name, field)))
    }

    fn items(&mut self, items: &[Value], mask: impl Fn(&mut Self, &Value) -> Option<Value>) -> Option<Value> {
        let mut hidden = None;
        for (index, item) in items.iter().enumerate() {
            if let Some(item) = mask(self, item) {
                hidden.get_or_insert_with(|| items.to_vec())[index] = item;
            }
        }
        hidden.map(Value::from)
    }

    fn entries(
        &mut self,
        object: &Object,
        mask: impl Fn(&mut Self, &str, &Value) -> (Option<String>, Option<Value>),
    ) -> Option<Value> {
        let mut hidden: Option<Object> = None;
        for (index, (key, item)) in object.iter().enumerate() {
            let (new_key, new_item) = mask(self, key, item);
            if hidden.is_none() && (new_key.is_some() || new_item.is_some()) {
                hidden = Some(object.iter().take(index).map(|(key, item)| (key, item.clone())).collect());
            }
            if let Some(hidden) = &mut hidden {
                hidden.insert(new_key.as_deref().unwrap_or(key), new_item.unwrap_or_else(|| item.clone()));
            }
        }
        hidden.map(Value::from)
    }
}
