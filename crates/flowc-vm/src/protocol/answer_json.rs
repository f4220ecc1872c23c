//! The JSON form of an [`Answer`], and its encoding in snapshots.
//!
//! The JSON form is one flat object, whose possible keys are the variants of [`Field`]. Reading it validates each field
//! and moves the value into the typed answer.
//!
//! Traces and recordings show an answer as its author wrote it, so writing an answer must give back exactly what was
//! read. An answer therefore remembers which fields it has and their order, in a [`FieldOrder`], and keeps verbatim any
//! field that its typed form cannot hold.

use std::borrow::Cow;

use serde::{Serialize, Serializer};

use super::answer::{Answer, AnswerBody, STATUS, SessionReads};
use super::file::File;
use super::message::{Message, MessageBuf, ROLE, ToolCall};
use super::usage::Usage;
use crate::value::MAX_NESTING;
use crate::wire::{Decoded, Decoder, Encoder, Malformed, Wire};
use crate::{Object, Value};

/// Why a value is not the JSON form of an [`Answer`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidAnswer {
    /// The value is not an object.
    #[error("an answer is an object with result, error or toolCalls, not {found}")]
    NotAnObject {
        /// What it is instead, such as `a number`.
        found: &'static str,
    },
    /// The object has a key that no answer has.
    #[error("an answer has no field {0:?}")]
    UnknownField(String),
    /// A field has a value of the wrong type or shape.
    #[error("the {field} of an answer must be {expected}")]
    WrongType {
        /// The key of the field.
        field: &'static str,
        /// What its value must be.
        expected: &'static str,
    },
    /// The object has none of `result`, `toolCalls` and `error`.
    #[error("an answer needs either error, or result, toolCalls or both")]
    MissingBody,
    /// The object has an `error` together with a `result` or `toolCalls`.
    #[error("an answer needs either error, or result, toolCalls or both")]
    ErrorWithResult,
}

/// Defines [`Field`] from a table of each variant, its JSON key, and what its value must be.
macro_rules! fields {
    ($($variant:ident $key:literal $expected:literal,)*) => {
        /// A field of the JSON form.
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub(super) enum Field {
            $($variant,)*
        }

        impl Field {
            const COUNT: usize = [$($key,)*].len();

            fn from_key(key: &str) -> Option<Field> {
                match key {
                    $($key => Some(Field::$variant),)*
                    _ => None,
                }
            }

            pub(super) fn key(self) -> &'static str {
                match self {
                    $(Field::$variant => $key,)*
                }
            }

            pub(super) fn wrong_type(self) -> InvalidAnswer {
                let expected = match self {
                    $(Field::$variant => $expected,)*
                };
                InvalidAnswer::WrongType { field: self.key(), expected }
            }
        }
    };
}

fields! {
    Result "result" "any value",
    ToolCalls "toolCalls" "a list of {name, args}",
    Error "error" "text",
    Details "details" "an object",
    Limit "limit" "true or false",
    Permanent "permanent" "true or false",
    MissingSetup "missingSetup" "true or false",
    TookEffect "tookEffect" "true or false",
    RetryAfterMs "retryAfterMs" "a whole number of milliseconds",
    Writes "writes" "an object",
    Deletes "deletes" "a list of keys",
    SessionWrites "sessionWrites" "an object",
    SessionDeletes "sessionDeletes" "a list of keys",
    SessionReads "sessionReads" "a list of keys, or true for all",
    Turns "turns" "a list of {role, content}, with the role system, user or assistant",
    Files "files" "a list of {name, mediaType, data}",
    Usage "usage" "{inputTokens, outputTokens, cachedTokens?, model?}",
    EstimatedTokens "estimatedTokens" "a whole number",
    NowMs "nowMs" "a time in Unix milliseconds",
    UtcOffsetMinutes "utcOffsetMinutes" "a whole number of minutes",
}

impl Field {
    fn accepts(self, value: &Value) -> bool {
        let is_list_of = |is_item: fn(&Value) -> bool| value.as_array().is_some_and(|items| items.iter().all(is_item));
        match self {
            Field::Result => true,
            Field::ToolCalls => is_list_of(ToolCall::is_valid),
            Field::Error => value.is_text(),
            Field::Details | Field::Writes | Field::SessionWrites => value.as_object().is_some(),
            Field::Limit | Field::Permanent | Field::MissingSetup | Field::TookEffect => value.as_bool().is_some(),
            Field::RetryAfterMs | Field::EstimatedTokens => value.as_i64().is_some_and(|count| count >= 0),
            Field::Deletes | Field::SessionDeletes => is_list_of(Value::is_text),
            Field::SessionReads => is_list_of(Value::is_text) || value.as_bool() == Some(true),
            Field::Turns => is_list_of(|message| Message::new(message).is_plain_text()),
            // The bound on nesting leaves room for the containers in which a conversation holds a file.
            Field::Files => is_list_of(|file| File::read(file).is_some() && file.nests_within(MAX_NESTING - 4)),
            Field::Usage => Usage::from_value(value).is_some(),
            Field::NowMs | Field::UtcOffsetMinutes => value.as_i64().is_some(),
        }
    }

    fn is_for_scripts(self) -> bool {
        use Field::{Deletes, SessionDeletes, SessionReads, SessionWrites, Turns, Writes};
        matches!(self, Writes | Deletes | SessionWrites | SessionDeletes | SessionReads | Turns)
    }
}

/// A set of fields in the order in which they were added. It needs no allocation.
#[derive(Clone, Copy)]
pub(super) struct FieldOrder {
    fields: [Field; Field::COUNT],
    len: u8,
}

impl FieldOrder {
    #[inline]
    pub fn of(fields: &[Field]) -> Self {
        let mut order = FieldOrder { fields: [Field::Result; Field::COUNT], len: 0 };
        fields.iter().for_each(|&field| order.add(field));
        order
    }

    #[inline]
    pub fn add(&mut self, field: Field) {
        if !self.contains(field) {
            self.fields[usize::from(self.len)] = field;
            self.len += 1;
        }
    }

    #[inline]
    fn contains(&self, field: Field) -> bool {
        self.as_slice().contains(&field)
    }

    #[inline]
    fn as_slice(&self) -> &[Field] {
        &self.fields[..usize::from(self.len)]
    }
}

impl Answer {
    /// Reads the JSON form.
    pub fn from_value(value: &Value) -> Result<Answer, InvalidAnswer> {
        let object = value.as_object().ok_or_else(|| InvalidAnswer::NotAnObject { found: value.description() })?;
        let mut order = FieldOrder::of(&[]);
        for (key, value) in object.iter() {
            let field = Field::from_key(key).ok_or_else(|| InvalidAnswer::UnknownField(key.to_owned()))?;
            if !field.accepts(value) {
                return Err(field.wrong_type());
            }
            order.add(field);
        }
        let body = match [Field::Error, Field::ToolCalls, Field::Result].map(|field| order.contains(field)) {
            [true, false, false] => AnswerBody::Error(Box::default()),
            [true, _, _] => return Err(InvalidAnswer::ErrorWithResult),
            [false, false, false] => return Err(InvalidAnswer::MissingBody),
            [false, true, _] => AnswerBody::ToolCalls(Box::default()),
            _ if order.as_slice().iter().any(|field| field.is_for_scripts()) => AnswerBody::Script(Box::default()),
            _ => AnswerBody::Result(Value::NULL),
        };
        let fields = order.as_slice().iter().zip(object.entries());
        Ok(fields.fold(Answer::new(body, &[]), |answer, (&field, (_, value))| answer.with(field, value.clone())))
    }

    /// Attaches [files](File) to the user's reply to an `ask`. It fails if one of the values is not a file.
    pub fn with_attachments(self, files: &[Value]) -> Result<Answer, InvalidAnswer> {
        match Value::from(files.to_vec()) {
            _ if files.is_empty() => Ok(self),
            files if Field::Files.accepts(&files) => Ok(self.with(Field::Files, files)),
            _ => Err(Field::Files.wrong_type()),
        }
    }

    /// The files that are attached to the reply.
    pub fn attachments(&self) -> &[Value] {
        self.verbatim.get(Field::Files.key()).and_then(Value::as_array).unwrap_or_default()
    }

    /// The JSON form.
    pub fn to_value(&self) -> Value {
        Object::from_iter(self.fields().map(|(key, value)| (key, value.into_owned()))).into()
    }

    /// Rewrites the data that came from outside flowc, for example to mask secrets in it.
    ///
    /// `rewrite` is called with the result, the error message, the objects of a script's writes, and the value of each
    /// field of the details, the tool calls and a script's messages. It returns `None` to keep a value. It never sees
    /// the structure that flowc relies on: field names, counts, flags, times, roles, an HTTP status, and the keys that
    /// a script read or deleted. The call fails if a new value has a type that its field cannot hold.
    pub fn map_data(mut self, mut rewrite: impl FnMut(&Value) -> Option<Value>) -> Result<Answer, InvalidAnswer> {
        let order = self.order;
        for &field in order.as_slice() {
            let rewritten = match field {
                Field::Result | Field::Error | Field::Writes | Field::SessionWrites => rewrite(&self.get(field)),
                Field::Details => map_record(&self.get(field), &mut rewrite),
                Field::ToolCalls | Field::Turns => map_records(&self.get(field), &mut rewrite),
                _ => None,
            };
            match rewritten {
                Some(value) if field.accepts(&value) => self = self.with(field, value),
                Some(_) => return Err(field.wrong_type()),
                None => {}
            }
        }
        Ok(self)
    }

    /// The keys and values of the JSON form, in order.
    pub(crate) fn fields(&self) -> impl ExactSizeIterator<Item = (&'static str, Cow<'_, Value>)> {
        self.order.as_slice().iter().map(|&field| (field.key(), self.get(field)))
    }

    /// Records that the answer has this field, and that the typed form holds its value.
    #[inline]
    pub(super) fn mark_typed(&mut self, field: Field) {
        self.order.add(field);
        if !self.verbatim.is_empty() {
            self.verbatim.remove(field.key());
        }
    }

    /// Sets a field to a value that it [accepts](Field::accepts).
    pub(super) fn with(mut self, field: Field, value: Value) -> Answer {
        use AnswerBody::{Error, Script, ToolCalls};
        self.mark_typed(field);
        let is_true = value.as_bool() == Some(true);
        let items = || value.as_array().unwrap_or_default().iter();
        let keys = || items().filter_map(Value::as_str).map(str::to_owned).collect();
        match (field, &mut self.body) {
            (Field::Result, AnswerBody::Result(result)) => *result = value,
            (Field::Result, ToolCalls(calls)) => calls.text = value,
            (Field::Result, Script(script)) => script.result = value,
            (Field::ToolCalls, ToolCalls(calls)) => calls.calls = value,
            (Field::Error, Error(error)) => error.message = value,
            (Field::Details, Error(error)) => error.details = value,
            (Field::Limit, Error(error)) => error.is_limit = is_true,
            (Field::Permanent, Error(error)) => error.is_permanent = is_true,
            (Field::MissingSetup, Error(error)) => error.is_missing_setup = is_true,
            (Field::TookEffect, Error(error)) => error.took_effect = is_true,
            (Field::RetryAfterMs, Error(error)) => error.retry_after_ms = value.as_i64().map(i64::unsigned_abs),
            (Field::Writes, Script(script)) => {
                script.changes.dictionary.writes = value.into_object().unwrap_or_default();
            }
            (Field::SessionWrites, Script(script)) => {
                script.changes.session.writes = value.into_object().unwrap_or_default();
            }
            (Field::Deletes, Script(script)) => script.changes.dictionary.deletes = keys(),
            (Field::SessionDeletes, Script(script)) => script.changes.session.deletes = keys(),
            (Field::SessionReads, Script(script)) => {
                script.changes.session_reads = if is_true { SessionReads::All } else { SessionReads::Keys(keys()) };
            }
            (Field::Turns, Script(script)) => {
                script.changes.messages = items().map(Message::new).map(MessageBuf::from).collect();
            }
            (Field::NowMs, _) => self.unix_ms = value.as_i64(),
            (Field::UtcOffsetMinutes, _) => {
                self.utc_offset_minutes = value.as_i64().and_then(|minutes| minutes.try_into().ok());
                if self.utc_offset_minutes.is_none() {
                    self.verbatim.insert(field.key(), value);
                }
            }
            (Field::Usage, _) => {
                self.usage = Usage::from_value(&value);
                if !Usage::has_standard_keys(&value) {
                    self.verbatim.insert(field.key(), value);
                }
            }
            // The field has no typed form in this kind of answer.
            _ => self.verbatim.insert(field.key(), value),
        }
        self
    }

    /// The JSON value of a field that the answer has.
    pub(super) fn get(&self, field: Field) -> Cow<'_, Value> {
        use AnswerBody::{Error, Script, ToolCalls};
        if !self.verbatim.is_empty()
            && let Some(value) = self.verbatim.get(field.key())
        {
            return Cow::Borrowed(value);
        }
        let list = |keys: &[String]| keys.iter().map(|key| Value::from(key.as_str())).collect();
        Cow::Owned(match (field, &self.body) {
            (Field::Result, _) => return Cow::Borrowed(self.as_result().unwrap_or(&Value::NULL)),
            (Field::ToolCalls, ToolCalls(calls)) => return Cow::Borrowed(&calls.calls),
            (Field::Error, Error(error)) => return Cow::Borrowed(&error.message),
            (Field::Details, Error(error)) => return Cow::Borrowed(&error.details),
            (Field::Limit, Error(error)) => error.is_limit.into(),
            (Field::Permanent, Error(error)) => error.is_permanent.into(),
            (Field::MissingSetup, Error(error)) => error.is_missing_setup.into(),
            (Field::TookEffect, Error(error)) => error.took_effect.into(),
            (Field::RetryAfterMs, Error(error)) => error.retry_after_ms.map(Value::count).unwrap_or_default(),
            (Field::Writes, Script(script)) => script.changes.dictionary.writes.clone().into(),
            (Field::SessionWrites, Script(script)) => script.changes.session.writes.clone().into(),
            (Field::Deletes, Script(script)) => list(&script.changes.dictionary.deletes),
            (Field::SessionDeletes, Script(script)) => list(&script.changes.session.deletes),
            (Field::SessionReads, Script(script)) => match &script.changes.session_reads {
                SessionReads::Keys(keys) => list(keys),
                SessionReads::All => true.into(),
            },
            (Field::Turns, Script(script)) => script.changes.messages.iter().cloned().map(Value::from).collect(),
            (Field::NowMs, _) => self.unix_ms.map(Value::from).unwrap_or_default(),
            (Field::UtcOffsetMinutes, _) => i64::from(self.utc_offset_minutes.unwrap_or_default()).into(),
            (Field::Usage, _) => self.usage.unwrap_or_default().to_short_value(),
            // Any other field that the answer has is kept verbatim.
            _ => Value::NULL,
        })
    }
}

/// Rewrites the values of an object whose keys belong to flowc. `None` if nothing changes.
fn map_record(record: &Value, rewrite: &mut impl FnMut(&Value) -> Option<Value>) -> Option<Value> {
    let mut changed = None;
    for (key, value) in record.as_object()?.iter() {
        let is_structure = matches!(
            (key, value.as_i64(), value.as_str()),
            (STATUS, Some(100..1000), _) | (ROLE, _, Some("system" | "user" | "assistant"))
        );
        if !is_structure && let Some(value) = rewrite(value) {
            changed.get_or_insert_with(|| record.clone()).object_mut().insert(key, value);
        }
    }
    changed
}

/// As [`map_record`], for each object in a list.
fn map_records(list: &Value, rewrite: &mut impl FnMut(&Value) -> Option<Value>) -> Option<Value> {
    let (records, mut changed) = (list.as_array()?, None);
    for (index, record) in records.iter().enumerate() {
        if let Some(record) = map_record(record, rewrite) {
            changed.get_or_insert_with(|| records.to_vec())[index] = record;
        }
    }
    changed.map(Value::from)
}

impl Serialize for Answer {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_value().serialize(serializer)
    }
}

/// A snapshot stores an answer that has not been applied yet in its JSON form.
impl Wire for Answer {
    fn encode(&self, encoder: &mut Encoder) {
        encoder.object(self, self.fields());
    }

    fn decode(decoder: &mut Decoder<'_>) -> Decoded<Self> {
        Answer::from_value(&decoder.read()?).map_err(|_| Malformed("an answer is malformed"))
    }
}
