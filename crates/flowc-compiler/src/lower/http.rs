//! Builds the payload of an `http` node's request.
//!
//! The optional keys are left out unless the node uses them. `bytecode::secret_names` recognises the code for a secret,
//! so the two must change together.

use flowc_vm::bytecode::Key;
use flowc_vm::protocol::key;
use flowc_vm::{Object, Value};

use super::term::Term;
use crate::ir::{Body, Header, Http, Secret};
use crate::span::Span;
use crate::syntax::{Field, FieldKind};

/// Returns the fields of an `http` node's request.
pub(super) fn http_payload(http: &Http, span: Span) -> Vec<(&'static str, Term<'_>)> {
    let headers = http.headers.iter().map(|(name, header)| {
        let value = match header {
            // An ordinary header is converted to text, so that run-time data cannot pose as a secret.
            Header::Plain(field) => Term::printed(field),
            Header::Secret(secret) => named_secret(secret, span),
        };
        (Key::new(&name.text), value)
    });
    let mut payload = vec![
        (key::METHOD, http.method.as_ref().map_or(Term::Constant(http.usual_method().into()), Term::printed)),
        (key::URL, url(&http.url)),
        (key::QUERY, Term::pairs(&http.query, span)),
        (key::HEADERS, Term::Object(headers.collect(), span)),
    ];
    if let Some(Body { key, value }) = &http.body {
        payload.push((key, if *key == key::TEXT { Term::printed(value) } else { Term::Field(value) }));
    }
    if !http.placed_secrets.is_empty() {
        let secrets =
            http.placed_secrets.iter().map(|(pointer, secret)| (Key::new(pointer), named_secret(secret, span)));
        payload.push((key::SECRETS, Term::Object(secrets.collect(), span)));
    }
    payload.extend(http.full_response.then(|| (key::FULL_RESPONSE, Term::Constant(true.into()))));
    payload
}

/// Returns `{secret, prefix, origins?}`, which tells the host what to fill in.
fn named_secret(secret: &Secret, span: Span) -> Term<'_> {
    let parts = [(key::SECRET, &secret.name.text), (key::PREFIX, &secret.prefix)];
    let parts = parts.map(|(key, text)| (key, Value::from(text.as_str())));
    let Some(origins) = &secret.origins else { return Term::Constant(Object::from_iter(parts).into()) };
    let parts = parts.into_iter().map(|(key, value)| (Key::new(key), Term::Constant(value)));
    Term::Object(parts.chain([(Key::new(key::ORIGINS), Term::Field(origins))]).collect(), span)
}

/// Returns a URL in which every interpolated value is percent-encoded, except one at the very start.
fn url(field: &Field) -> Term<'_> {
    let FieldKind::Text(parts) = &field.kind else { return Term::printed(field) };
    let parts = parts.iter().enumerate().map(|(position, part)| match part.kind {
        FieldKind::Constant(_) => Term::Field(part),
        _ if position == 0 => Term::Field(part),
        _ => Term::Encoded(part),
    });
    Term::Text(parts.collect(), field.span)
}
