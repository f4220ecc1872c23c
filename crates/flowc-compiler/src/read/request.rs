//! Reads the nodes that send a request to the host and wait: `script`, `tool`, `http` and `ask`, and their
//! `retry` rule.
//!
//! Each method fills in the node's defaults, and checks the rules that involve several of its fields, such as that a
//! `script` has either `file` or `code`. The fields that all nodes share are read in [`node`](super::node).

use flowc_vm::ErrorKind;

use super::Reader;
use super::field::Syntax;
use super::record::{FieldValue, Record};
use crate::diagnostic::{Code, Finding, excerpt};
use crate::document::{Item, Key, OwnedScalar};
use crate::ir::{Header, Http, NodeKind, Retry, Script, ScriptSource, Secret};
use crate::schema;
use crate::span::Name;
use crate::syntax::{Field, FieldKind};

const DEFAULT_ATTEMPTS: u32 = 3;

impl<'d> Reader<'_, 'd> {
    pub(super) fn retry(&mut self, field_value: FieldValue<'d>) -> Option<Box<Retry>> {
        let record = self.record(field_value, &schema::RETRY)?;
        Some(Box::new(Retry {
            attempts: self.count(&record, "attempts", 1).unwrap_or(DEFAULT_ATTEMPTS),
            backoff_ms: self.milliseconds(&record, "backoffMs", 0).unwrap_or(0),
            on: record.get("on").map(|field_value| {
                let listed = self.list(Some(field_value), Self::retried_error);
                ErrorKind::ALL.iter().copied().filter(|kind| listed.contains(kind)).collect()
            }),
        }))
    }

    fn retried_error(&mut self, field_value: FieldValue<'d>) -> Option<ErrorKind> {
        let kinds: Vec<_> = ErrorKind::ALL.iter().map(|&kind| (kind.name(), kind)).collect();
        let kind = self.choice(field_value, &kinds)?;
        if kind == ErrorKind::Limit {
            let message = "a `LimitError` ends the run, so it cannot be retried";
            self.report(Finding::new(Code::InvalidValue, field_value.item.span(), message));
        }
        Some(kind)
    }

    pub(super) fn script(&mut self, record: &Record<'d>) -> NodeKind {
        let source = match (record.get("file"), record.get("code")) {
            (Some(file), None) => self.name(file).map(ScriptSource::File),
            (None, Some(code)) => {
                self.name(code).and(code.item.as_scalar()).map(|code| ScriptSource::Code(OwnedScalar::new(&code)))
            }
            (Some(_), Some(_)) => {
                let message = "a `script` node takes `file` or `code`, not both";
                let finding = Finding::new(Code::InvalidValue, record.key_span("code"), message);
                self.report(finding.label(record.key_span("file"), "the script is already given here"));
                None
            }
            (None, None) => {
                self.report(Finding::new(Code::MissingField, record.owner, "a `script` node needs `file` or `code`"));
                None
            }
        };
        NodeKind::Script(Box::new(Script {
            source: source.unwrap_or(ScriptSource::Invalid),
            pairs: self.pairs(record.get("pairs")),
            writes: record.get("writes").map(|field_value| self.list(Some(field_value), Self::name)),
        }))
    }

    pub(super) fn tool(&mut self, record: &Record<'d>) -> NodeKind {
        NodeKind::Tool {
            name: self.required_name(record, "name"),
            args: self.optional_field(record, "args", Syntax::Dynamic),
        }
    }

    pub(super) fn ask(&mut self, record: &Record<'d>) -> NodeKind {
        NodeKind::Ask {
            prompt: self.required_field(record, "prompt", Syntax::Template),
            to: record.get_non_blank("to").and_then(|field_value| self.name(field_value)),
            data: self.optional_field(record, "data", Syntax::Dynamic).map(Box::new),
        }
    }
}

impl<'d> Reader<'_, 'd> {
    pub(super) fn http(&mut self, record: &Record<'d>) -> NodeKind {
        let method = self.optional_field(record, "method", Syntax::Template);
        if let Some(Field { kind: FieldKind::Constant(value), span }) = &method
            && !value.as_str().is_some_and(is_http_token)
        {
            let finding = Finding::new(Code::InvalidValue, *span, "this is not an HTTP method");
            self.report(finding.help("write one word, such as `GET` or `POST`"));
        }
        for field_value in ["query", "json"].into_iter().filter_map(|name| record.get(name)) {
            self.reject_secrets_in(field_value.item);
        }
        NodeKind::Http(Box::new(Http {
            method,
            url: self.required_field(record, "url", Syntax::Template),
            query: self.named_fields(record.get("query"), Syntax::Template),
            headers: self.entries(record.get("headers"), Self::header),
            json: self.optional_field(record, "json", Syntax::Dynamic),
        }))
    }

    /// Reports `{secret: NAME}` outside a header, where it would be sent literally.
    fn reject_secrets_in(&mut self, item: Item<'d>) {
        let values = item.as_map().into_iter().flatten().map(|(_, value)| value);
        for inner in values.chain(item.as_list().into_iter().flatten()) {
            let is_variable = |name: &str| {
                !name.is_empty() && name.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
            };
            let is_secret = inner.get("secret").and_then(Item::as_text).is_some_and(|name| is_variable(name.text()))
                && inner
                    .as_map()
                    .into_iter()
                    .flatten()
                    .all(|(key, _)| matches!(key.text(), "secret" | "prefix" | "origins"));
            if is_secret {
                let finding = Finding::new(Code::InvalidValue, inner.span(), "a secret is filled in only in `headers`");
                self.report(finding.help("send it in a header, or make this call from a `tool`"));
            } else {
                self.reject_secrets_in(inner);
            }
        }
    }

    fn header(&mut self, key: Key<'d>, item: Item<'d>) -> Option<(Name, Header)> {
        if !is_http_token(key.text()) {
            let message = format!("`{}` cannot be the name of a header", excerpt(key.text()));
            let finding = Finding::new(Code::InvalidValue, key.span(), message);
            self.report(finding.help("a header's name is literal, and made of letters, digits and `-`"));
        }
        if item.as_map().is_none() {
            return Some((key.name(), Header::Plain(self.field(item, Syntax::Template))));
        }
        let record = self.record_at(item.span(), item, &schema::SECRET);
        let prefix = self.optional_text(&record, "prefix").unwrap_or_default();
        let origins = record.get_nullable("origins").map(|field_value| self.origins(field_value));
        Some((key.name(), Header::Secret(Secret { name: self.required_name(&record, "secret"), prefix, origins })))
    }

    /// Reads a secret's `origins`. `check::origins` validates the entries, because it knows the values of constants.
    fn origins(&mut self, field_value: FieldValue<'d>) -> Field {
        if field_value.item.as_list().is_some_and(|items| items.len() == 0) {
            let finding = Finding::new(Code::InvalidValue, field_value.item.span(), "`origins` cannot be empty");
            self.report(finding.help("list each origin that the secret may go to, such as `https://shop.example`"));
        }
        let origins = self.list(Some(field_value), |reader, field_value| {
            reader.scalar(field_value)?;
            Some(reader.field(field_value.item, Syntax::Template))
        });
        Field { span: field_value.item.span(), kind: FieldKind::Array(origins) }
    }
}

/// Whether the text is a `token` as RFC 9110 defines it.
fn is_http_token(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c))
}
