//! Builds the payload of an `http` node's request.

use flowc_vm::bytecode::Key;
use flowc_vm::{Object, Value};

use super::term::Term;
use crate::ir::{Header, Http, Secret};
use crate::span::Span;
use crate::syntax::{Field, FieldKind};

pub(super) fn http_payload(http: &Http, span: Span) -> Vec<(&'static str, Term<'_>)> {
    let usual_method = if http.json.is_some() { "POST" } else { "GET" };
    let headers = http.headers.iter().map(|(name, header)| {
        let value = match header {
            Header::Plain(field) => Term::printed(field),
            Header::Secret(secret) => secret_header(secret, span),
        };
        (Key::new(&name.text), value)
    });
    let mut payload = vec![
        ("method", http.method.as_ref().map_or(Term::Constant(usual_method.into()), Term::printed)),
        ("url", url(&http.url)),
        ("query", Term::pairs(&http.query, span)),
        ("headers", Term::Object(headers.collect(), span)),
    ];
    payload.extend(http.json.as_ref().map(|json| ("json", Term::Field(json))));
    payload
}

/// `{secret, prefix, origins?}`, which tells the host what to fill in. Every other header is text, so data cannot
/// pose as a secret.
fn secret_header(secret: &Secret, span: Span) -> Term<'_> {
    let parts = [("secret", &secret.name.text), ("prefix", &secret.prefix)];
    let parts = parts.map(|(key, text)| (key, Value::from(text.as_str())));
    let Some(origins) = &secret.origins else { return Term::Constant(Object::from_iter(parts).into()) };
    let parts = parts.into_iter().map(|(key, value)| (Key::new(key), Term::Constant(value)));
    Term::Object(parts.chain([(Key::new("origins"), Term::Field(origins))]).collect(), span)
}

/// Every value in a URL is escaped, except one that opens it.
fn url(field: &Field) -> Term<'_> {
    let FieldKind::Text(parts) = &field.kind else { return Term::printed(field) };
    let parts = parts.iter().enumerate().map(|(position, part)| match part.kind {
        FieldKind::Constant(_) => Term::Field(part),
        _ if position == 0 => Term::Field(part),
        _ => Term::Encoded(part),
    });
    Term::Text(parts.collect(), field.span)
}
