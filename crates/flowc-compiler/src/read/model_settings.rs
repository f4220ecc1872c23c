//! Reads the fields that choose a model and are passed on to it. An `agent` node has them, and so do its `fallback`
//! models and its summarizer.
//!
//! All of them are literal, so no data of a run can decide where a request and its key go.

use flowc_vm::protocol::key;
use flowc_vm::{Object, Value};

use super::Reader;
use super::record::{FieldValue, Record};
use crate::diagnostic::{Code, Finding};
use crate::schema;
use crate::span::Name;

impl<'d> Reader<'_, 'd> {
    /// Returns the settings that the map gives. They have the same names in a flow file and in a request.
    pub(super) fn model_settings(&mut self, record: &Record<'d>) -> Object {
        let names = schema::MODEL_SETTINGS.iter().map(|field| field.name);
        names.filter_map(|name| Some((name, self.model_setting(record, record.get_non_blank(name)?)?))).collect()
    }

    fn model_setting(&mut self, record: &Record<'d>, given: FieldValue<'d>) -> Option<Value> {
        let as_written = |_| given.item.to_value();
        match given.field {
            key::TEMPERATURE => self.number(given, "a number of 0 or more", |n| n >= 0.0).map(as_written),
            key::TOP_P => self.number(given, "a number from 0 to 1", |n| (0.0..=1.0).contains(&n)).map(as_written),
            key::MAX_TOKENS => self.count(record, given.field, 1).map(Value::from),
            key::SEED => self.count(record, given.field, 0).map(Value::from),
            key::STOP => Some(self.stop_sequences(given).into()),
            key::BASE_URL => self.base_url(given),
            key::API_KEY => self.api_key(given),
            key::OPTIONS => {
                let options = self.entries(Some(given), |_, name, item| Some((name.text(), item.to_value())));
                Some(Object::from_iter(options).into())
            }
            _ => self.scalar(given).map(|scalar| scalar.text().into()),
        }
    }

    fn stop_sequences(&mut self, given: FieldValue<'d>) -> Vec<Value> {
        self.list(Some(given), |reader, given| {
            let text = reader.scalar(given)?.text();
            if text.is_empty() {
                reader.report(Finding::new(Code::InvalidValue, given.item.span(), "a text in `stop` cannot be empty"));
            }
            Some(text.into())
        })
    }

    fn base_url(&mut self, given: FieldValue<'d>) -> Option<Value> {
        let url = self.literal_name(given)?;
        let after_scheme = url.text.trim().split_once("://").filter(|(scheme, _)| ["http", "https"].contains(scheme));
        let host = after_scheme.and_then(|(_, rest)| rest.split('/').next()).filter(|host| !host.is_empty());
        let (message, help) = match host {
            None => ("`baseUrl` must be an address", "write it whole, such as `http://localhost:11434/v1`"),
            Some(host) if host.contains('@') => {
                ("`baseUrl` must not hold a user name or password", "name the key as `apiKey: {secret: NAME}`")
            }
            Some(_) => return Some(url.text.trim().into()),
        };
        self.report(Finding::new(Code::InvalidValue, url.span, message).help(help));
        None
    }

    fn api_key(&mut self, given: FieldValue<'d>) -> Option<Value> {
        if given.item.as_map().is_none() {
            let help = "write `apiKey: {secret: NAME}`, and put the key in the environment variable `NAME`";
            self.wrong_type(given.item, |_| {
                ("`apiKey` names a secret, and never holds the key".into(), Some(help.into()))
            });
            return None;
        }
        let record = self.record_at(given.item.span(), given.item, &schema::API_KEY);
        let name = self.required_name(&record, "secret");
        Some(Object::from([(key::SECRET, name.text.as_str().into())]).into())
    }

    /// Reads an item of `fallback`: `PROVIDER/MODEL`, the name of a model, or a map of settings.
    pub(super) fn fallback(&mut self, given: FieldValue<'d>) -> Option<Object> {
        if given.item.as_map().is_some() {
            let record = self.record_at(given.item.span(), given.item, &schema::FALLBACK);
            self.require(&record, "model");
            return Some(self.model_settings(&record));
        }
        let name = self.literal_name(given)?;
        Some(match name.text.trim().split_once('/') {
            Some((provider, model)) => Object::from([(key::PROVIDER, provider.into()), (key::MODEL, model.into())]),
            None => Object::from([(key::MODEL, name.text.trim().into())]),
        })
    }

    /// Reads text that must not be empty, and reports a placeholder in it, which nothing would fill in.
    pub(super) fn literal_name(&mut self, given: FieldValue<'d>) -> Option<Name> {
        let name = self.name(given)?;
        if name.text.contains("{{") || name.text.contains("${") {
            let message = format!("`{}` is literal: nothing in it is filled in", given.field);
            self.report(Finding::new(Code::InvalidValue, name.span, message));
            return None;
        }
        Some(name)
    }
}
