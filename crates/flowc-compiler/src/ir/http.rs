//! The IR of an `http` node.

use ecow::EcoString;
use flowc_vm::protocol::key;

use crate::span::Name;
use crate::syntax::Field;

pub(crate) struct Http {
    /// `None` means the [usual method](Http::usual_method).
    pub method: Option<Field>,
    pub url: Field,
    pub query: Vec<(Name, Field)>,
    pub headers: Vec<(Name, Header)>,
    pub body: Option<Body>,
    /// The secrets in `query` and `body`, each with the JSON Pointer of its place in the request.
    pub placed_secrets: Vec<(String, Secret)>,
    pub full_response: bool,
}

pub(crate) struct Body {
    /// The field that gives the body, such as `form`. The request has it under the same key.
    pub key: &'static str,
    pub value: Field,
}

pub(crate) enum Header {
    Plain(Field),
    Secret(Secret),
}

/// `{secret: NAME}`, which the host fills in.
pub(crate) struct Secret {
    pub name: Name,
    pub prefix: EcoString,
    /// An array of the origins that the secret may be sent to. Without it, run-time data must not affect the URL's
    /// origin.
    pub origins: Option<Field>,
}

impl Http {
    /// Returns the method of a node that gives none.
    pub fn usual_method(&self) -> &'static str {
        if self.body.is_some() { "POST" } else { "GET" }
    }

    pub fn secrets(&self) -> impl Iterator<Item = &Secret> {
        self.secrets_with_fields().map(|(_, secret)| secret)
    }

    /// Returns each secret with the name of the field that holds it, such as `headers` or `json`.
    pub fn secrets_with_fields(&self) -> impl Iterator<Item = (&str, &Secret)> {
        let in_headers = self.headers.iter().filter_map(|(_, header)| match header {
            Header::Secret(secret) => Some((key::HEADERS, secret)),
            Header::Plain(_) => None,
        });
        let placed = self.placed_secrets.iter();
        in_headers.chain(placed.map(|(pointer, secret)| (pointer.split('/').nth(1).unwrap_or_default(), secret)))
    }

    /// Whether `field` is the node's `file`.
    pub fn sends_as_file(&self, field: &Field) -> bool {
        self.body.as_ref().is_some_and(|body| body.key == key::FILE && std::ptr::eq(&body.value, field))
    }

    /// Returns the fields that the node evaluates, in order.
    pub fn fields(&self) -> impl Iterator<Item = &Field> {
        let headers = self.headers.iter().filter_map(|(_, header)| match header {
            Header::Plain(field) => Some(field),
            Header::Secret(secret) => secret.origins.as_ref(),
        });
        let address = self.method.iter().chain([&self.url]).chain(self.query.iter().map(|(_, field)| field));
        let origins = self.placed_secrets.iter().filter_map(|(_, secret)| secret.origins.as_ref());
        address.chain(headers).chain(self.body.iter().map(|body| &body.value)).chain(origins)
    }
}
