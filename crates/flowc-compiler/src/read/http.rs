//! Reads the `http` node.

use super::Reader;
use super::field::Syntax;
use super::record::{Given, Record};
use crate::diagnostic::{Code, Finding, excerpt};
use crate::document::{Item, Key};
use crate::ir::{Header, Http, NodeKind, Secret};
use crate::shape;
use crate::span::Name;
use crate::syntax::{Field, FieldKind};

impl<'d> Reader<'_, 'd> {
    pub(super) fn http(&mut self, record: &Record<'d>) -> NodeKind {
        let method = self.optional_field(record, "method", Syntax::Template);
        if let Some(Field { kind: FieldKind::Constant(value), span }) = &method
            && !value.as_str().is_some_and(is_http_token)
        {
            let finding = Finding::new(Code::InvalidValue, *span, "this is not an HTTP method");
            self.report(finding.help("write one word, such as `GET` or `POST`"));
        }
        for given in ["query", "json"].into_iter().filter_map(|name| record.get(name)) {
            self.refuse_secrets_in(given.item);
        }
        NodeKind::Http(Box::new(Http {
            method,
            url: self.required_field(record, "url", Syntax::Template),
            query: self.named_fields(record.get("query"), Syntax::Template),
            headers: self.entries(record.get("headers"), Self::header),
            json: self.optional_field(record, "json", Syntax::Dynamic),
        }))
    }

    /// Outside a header, `{secret: NAME}` would be sent as it is written.
    fn refuse_secrets_in(&mut self, item: Item<'d>) {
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
                self.refuse_secrets_in(inner);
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
        let record = self.record_at(item.span(), item, &shape::SECRET);
        let prefix = self.optional_text(&record, "prefix").unwrap_or_default();
        let origins = record.get_nullable("origins").map(|given| self.origins(given));
        Some((key.name(), Header::Secret(Secret { name: self.required_name(&record, "secret"), prefix, origins })))
    }

    /// `check::origins` validates the entries, because it knows the values of constants.
    fn origins(&mut self, given: Given<'d>) -> Field {
        if given.item.as_list().is_some_and(|items| items.len() == 0) {
            let finding = Finding::new(Code::InvalidValue, given.item.span(), "`origins` cannot be empty");
            self.report(finding.help("list each origin that the secret may go to, such as `https://shop.example`"));
        }
        let origins = self.list(Some(given), |reader, given| {
            reader.scalar(given)?;
            Some(reader.field(given.item, Syntax::Template))
        });
        Field { span: given.item.span(), kind: FieldKind::Array(origins) }
    }
}

/// RFC 9110's `token`.
fn is_http_token(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c))
}
