//! Reads the fields that choose a model and are passed on to it. An `agent` node has them, and so do its `fallback`
//! models and its summarizer.
//!
//! All of them are literal, so no data of a run can decide where a request and its key go.
//!
//! A model that is named without a provider stays at the server that its node or the file's defaults already use, if it
//! [can be there](is_at_same_server). A conversation therefore leaves a private server only where the flow says so.

use flowc_vm::protocol::{PROVIDER_NAMES, key, provider_of_model, resolve_provider};
use flowc_vm::{Object, Value};

use super::Reader;
use super::record::{FieldValue, Record};
use crate::diagnostic::{Code, Finding, excerpt, suggest};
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

    /// Reads an item of `fallback`, which is a name or a map of settings. `node` has the settings of the node's own model.
    pub(super) fn fallback(&mut self, given: FieldValue<'d>, node: &Object) -> Option<Object> {
        let settings = if given.item.as_map().is_some() {
            let record = self.record_at(given.item.span(), given.item, &schema::FALLBACK);
            self.require(&record, "model");
            self.model_settings(&record)
        } else {
            self.fallback_name(given, node)?
        };
        Some(with_server_of(node, settings))
    }

    /// Reads `PROVIDER/MODEL` or the name of a model. Such a name may contain `/` too, as `meta-llama/Llama-3-8B` does,
    /// so only a provider that flowc knows is split off.
    fn fallback_name(&mut self, given: FieldValue<'d>, node: &Object) -> Option<Object> {
        let name = self.literal_name(given)?;
        let whole = name.text.trim();
        let as_model = Object::from([(key::MODEL, whole.into())]);
        let Some((first, rest)) = whole.split_once('/').map(|(first, rest)| (first.trim(), rest.trim())) else {
            return Some(as_model);
        };
        let (shown, model) = (excerpt(whole), excerpt(rest));
        if first.is_empty() || rest.is_empty() {
            let finding = Finding::new(Code::InvalidValue, name.span, format!("`{shown}` is not the name of a model"));
            self.report(finding.help("write `PROVIDER/MODEL`, such as `openai/gpt-5-mini`, or a model's name alone"));
            return None;
        }
        let mut warn = |message: String, provider: &str| {
            let help = format!(
                "write `{{provider: {provider}, model: {model}}}` for that provider, or `{{model: {shown}}}` for the \
                 node's own server"
            );
            self.report(Finding::new(Code::AmbiguousModel, name.span, message).help(help));
        };
        if !PROVIDER_NAMES.iter().any(|known| first.eq_ignore_ascii_case(known)) {
            if let Some(meant) = suggest(first, PROVIDER_NAMES) {
                warn(format!("`{}` is not a provider, so `{shown}` is the name of a model", excerpt(first)), meant);
            }
            return Some(as_model);
        }
        if node.get(key::BASE_URL).is_some() && text(node, key::MODEL).is_some_and(|own| own.contains('/')) {
            warn(format!("`{shown}` goes to the provider `{first}`, and not to the node's `baseUrl`"), first);
        }
        Some(Object::from([(key::PROVIDER, first.into()), (key::MODEL, rest.into())]))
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

/// Whether a model that is named without a provider is at the server for which other settings give this `provider`, or a
/// `baseUrl`. A gateway or a local server may have a model of any name, such as `gpt-oss-20b`.
pub(super) fn is_at_same_server(model: &str, provider: Option<&str>, has_base_url: bool) -> bool {
    let is_of = |provider| provider_of_model(model).is_none_or(|own| own == resolve_provider(Some(provider), None));
    has_base_url || provider.is_some_and(is_of)
}

/// Completes the settings of a fallback model or a summarizer with what they keep of the `node`'s own model.
pub(super) fn with_server_of(node: &Object, settings: Object) -> Object {
    if settings.get(key::PROVIDER).or(settings.get(key::BASE_URL)).is_some() {
        return settings;
    }
    let provider = resolve_provider(text(node, key::PROVIDER), text(node, key::MODEL));
    let model = text(&settings, key::MODEL);
    let kept: &[&str] = match model {
        None => &key::MODEL_IDENTITY,
        Some(model) if is_at_same_server(model, Some(&provider), node.get(key::BASE_URL).is_some()) => {
            &[key::PROVIDER, key::BASE_URL, key::API_KEY]
        }
        Some(_) => return settings,
    };
    let fields = node.iter().filter(|(name, _)| kept.contains(name)).chain(settings.iter());
    let mut complete = Object::from_iter(fields.map(|(name, value)| (name, value.clone())));
    // If only the name of the node's model tells its provider, another name may not.
    if resolve_provider(text(&complete, key::PROVIDER), text(&complete, key::MODEL)) != provider {
        complete.insert(key::PROVIDER, provider.as_str().into());
    }
    complete
}

fn text<'a>(settings: &'a Object, name: &str) -> Option<&'a str> {
    Some(settings.get(name)?.as_str()?.trim())
}
