//! Reads an `http` node: its address, its headers, its body and its secrets.
//!
//! A secret is recognised here, in the text of the flow, and never in a value at run time. One in the query or the body
//! is recorded with the JSON Pointer of its place, so data that has the same form stays data.

use flowc_vm::Object;
use flowc_vm::protocol::{key, push_pointer_step};

use super::Reader;
use super::field::Syntax;
use super::record::{FieldValue, Record};
use crate::diagnostic::{Code, Finding, excerpt, suggest};
use crate::document::{Item, Key};
use crate::ir::{Body, Header, Http, NodeKind, Secret};
use crate::schema;
use crate::span::Name;
use crate::syntax::{Field, FieldKind};

/// Collects the secrets of a query and a body.
#[derive(Default)]
struct PlacedSecrets {
    /// The JSON Pointer of the value that is being read.
    pointer: String,
    found: Vec<(String, Secret)>,
}

impl PlacedSecrets {
    /// Calls `read` for the value at a key or an index of the current one.
    fn below<T>(&mut self, step: &str, read: impl FnOnce(&mut Self) -> T) -> T {
        let length = self.pointer.len();
        push_pointer_step(&mut self.pointer, step);
        let value = read(self);
        self.pointer.truncate(length);
        value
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
        for FieldValue { field, item } in [key::URL, key::TEXT, key::FILE].into_iter().filter_map(|it| record.get(it)) {
            if secret_form(item, false) == SecretForm::Secret {
                let finding = Finding::new(Code::InvalidValue, item.span(), format!("`{field}` cannot be a secret"));
                self.report(
                    finding.help("a secret can be a value in `headers`, `query`, `form`, `json` or `multipart`"),
                );
            }
        }
        let mut secrets = PlacedSecrets::default();
        let query = self.fields_with_secrets(record.get(key::QUERY), Syntax::Template, &mut secrets);
        let body = self.body(record, &mut secrets);
        let mut headers = self.entries(record.get("headers"), Self::header);
        if let Some(body) = body.as_ref().filter(|body| !record.inherited.contains(&body.key))
            && record.inherited.contains(&key::HEADERS)
        {
            headers.retain(|(name, value)| !name.text.eq_ignore_ascii_case("content-type") || suits(value, body));
        }
        NodeKind::Http(Box::new(Http {
            method,
            url: self.required_field(record, "url", Syntax::Template),
            query,
            headers,
            body,
            placed_secrets: secrets.found,
            full_response: self.boolean(record, key::FULL_RESPONSE).unwrap_or(false),
        }))
    }

    fn body(&mut self, record: &Record<'d>, secrets: &mut PlacedSecrets) -> Option<Body> {
        let mut bodies = key::HTTP_BODIES.into_iter().filter_map(|field| record.get(field));
        let given = bodies.next()?;
        for FieldValue { field, .. } in bodies {
            let message = format!("an `http` node has one body, so it takes `{}` or `{field}`, not both", given.field);
            let finding = Finding::new(Code::InvalidValue, record.key_span(field), message);
            self.report(finding.label(record.key_span(given.field), "the body is already given here"));
        }
        let object = |fields| Field { span: given.item.span(), kind: FieldKind::Object(fields) };
        let value = match given.field {
            key::JSON => secrets.below(key::JSON, |secrets| self.parts_with_secrets(given, Syntax::Dynamic, secrets)),
            key::FORM => object(self.fields_with_secrets(Some(given), Syntax::Template, secrets)),
            key::MULTIPART => object(self.fields_with_secrets(Some(given), Syntax::Dynamic, secrets)),
            key::TEXT => self.field(given.item, Syntax::Template),
            _ => self.field(given.item, Syntax::Dynamic),
        };
        if let (key::MULTIPART, FieldKind::Object(parts)) = (given.field, &value.kind) {
            self.findings.extend(parts.iter().filter_map(|(_, part)| curl_path(part)));
        }
        Some(Body { key: given.field, value })
    }

    /// Reads a map of names and values, any of which may be or hold a secret.
    fn fields_with_secrets(
        &mut self,
        given: Option<FieldValue<'d>>,
        syntax: Syntax,
        secrets: &mut PlacedSecrets,
    ) -> Vec<(Name, Field)> {
        let Some(given) = given else { return Vec::new() };
        secrets.below(given.field, |secrets| {
            self.entries(Some(given), |reader, key, item| {
                Some(reader.entry_with_secrets(key, given.with(item), syntax, secrets))
            })
        })
    }

    fn entry_with_secrets(
        &mut self,
        key: Key<'d>,
        given: FieldValue<'d>,
        syntax: Syntax,
        secrets: &mut PlacedSecrets,
    ) -> (Name, Field) {
        self.check_literal_key(key);
        let read =
            |secrets: &mut _| self.under_key(key.text(), |reader| reader.value_with_secrets(given, syntax, secrets));
        (key.name(), secrets.below(key.text(), read))
    }

    /// Reads a value that may be or hold a secret. A secret leaves `{secret, prefix}` in its place, for a trace to show.
    fn value_with_secrets(&mut self, given: FieldValue<'d>, syntax: Syntax, secrets: &mut PlacedSecrets) -> Field {
        let form = secret_form(given.item, given.field == key::JSON);
        if form != SecretForm::Secret {
            self.findings.extend(ambiguous_secret(given.item, form));
            return self.parts_with_secrets(given, syntax, secrets);
        }
        let secret = self.secret(given.item);
        let shown = [(key::SECRET, secret.name.text.as_str().into()), (key::PREFIX, secret.prefix.as_str().into())];
        // Each pointer repeats the keys above it, which can be long.
        self.findings.extend(self.size.add(secrets.pointer.len() / 32, given.item.span()));
        if !self.size.exceeds_limit() {
            secrets.found.push((secrets.pointer.clone(), secret));
        }
        Field { span: given.item.span(), kind: FieldKind::Constant(Object::from(shown).into()) }
    }

    /// Reads a value that is not itself a secret, but whose parts may be.
    fn parts_with_secrets(&mut self, given: FieldValue<'d>, syntax: Syntax, secrets: &mut PlacedSecrets) -> Field {
        let mut part = |reader: &mut Self, step: &str, item| {
            secrets.below(step, |secrets| reader.value_with_secrets(given.with(item), syntax, secrets))
        };
        let kind = if let Some(items) = given.item.as_list() {
            FieldKind::Array(items.enumerate().map(|(index, item)| part(self, &index.to_string(), item)).collect())
        } else if let Some(entries) = given.item.as_map() {
            FieldKind::Object(
                entries.map(|(key, item)| self.entry_with_secrets(key, given.with(item), syntax, secrets)).collect(),
            )
        } else {
            return self.field(given.item, syntax);
        };
        Field { span: given.item.span(), kind }
    }

    fn header(&mut self, key: Key<'d>, item: Item<'d>) -> Option<(Name, Header)> {
        if !is_http_token(key.text()) {
            let message = format!("`{}` cannot be the name of a header", excerpt(key.text()));
            let finding = Finding::new(Code::InvalidValue, key.span(), message);
            self.report(finding.help("a header's name is literal, and made of letters, digits and `-`"));
        }
        Some(match item.as_map() {
            Some(_) => (key.name(), Header::Secret(self.secret(item))),
            None => (key.name(), Header::Plain(self.field(item, Syntax::Template))),
        })
    }

    fn secret(&mut self, item: Item<'d>) -> Secret {
        let record = self.record_at(item.span(), item, &schema::SECRET);
        let prefix = self.optional_text(&record, "prefix").unwrap_or_default();
        let origins = record.get_nullable("origins").map(|field_value| self.origins(field_value));
        Secret { name: self.required_name(&record, "secret"), prefix, origins }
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

/// How closely a value resembles `{secret: NAME}`. Every form but `Secret` is sent as data.
#[derive(Clone, Copy, PartialEq)]
enum SecretForm<'d> {
    Secret,
    /// In `json`, a map with only a name that is not in capitals.
    LowerCase {
        name: &'d str,
    },
    /// In `json`, a name in capitals beside a key that resembles one of a secret's.
    Misspelled {
        name: &'d str,
        meant: &'static str,
    },
    Data,
}

/// A secret is a map with a literal name in `secret`, and no keys but those of a secret or their misspellings.
///
/// Many APIs have a JSON field called `secret`. So `in_json`, a misspelled key makes the map data, and a map with that
/// key alone is a secret only if the name is in capitals, as an environment variable's is.
fn secret_form(item: Item<'_>, in_json: bool) -> SecretForm<'_> {
    let (Some(entries), Some(name)) = (item.as_map(), item.get(key::SECRET).and_then(Item::as_text)) else {
        return SecretForm::Data;
    };
    let (name, is_alone) = (name.text(), entries.len() == 1);
    let unknown = entries.map(|(key, _)| key.text()).filter(|key| schema::SECRET.field(key).is_none());
    let meant: Option<Vec<_>> = unknown.map(|key| suggest(key, [key::PREFIX, key::ORIGINS])).collect();
    let is_name = name.contains(char::is_alphabetic) && !name.contains(['$', '{']);
    let Some(meant) = meant.filter(|_| is_name) else { return SecretForm::Data };
    let is_in_capitals = name.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
    match meant.first() {
        _ if !in_json => SecretForm::Secret,
        None if is_in_capitals || !is_alone => SecretForm::Secret,
        None if !name.contains(char::is_whitespace) => SecretForm::LowerCase { name },
        Some(meant) if is_in_capitals => SecretForm::Misspelled { name, meant },
        _ => SecretForm::Data,
    }
}

/// Returns the warning for a map that is sent as data, but may have been meant as a secret.
fn ambiguous_secret(item: Item<'_>, form: SecretForm<'_>) -> Option<Finding> {
    let (name, cause, fix) = match form {
        SecretForm::LowerCase { name } => (name, "its name is not in capitals", "add `prefix: \"\"`".to_owned()),
        SecretForm::Misspelled { name, meant } => (name, "it has an unknown key", format!("spell the key `{meant}`")),
        SecretForm::Secret | SecretForm::Data => return None,
    };
    let name = excerpt(name);
    let message = format!("this map is sent as data, and not as the secret `{name}`, because {cause}");
    let help = format!("to send the secret, {fix}; to send the text, write `secret: \"{{{{ '{name}' }}}}\"`");
    Some(Finding::new(Code::AmbiguousSecret, item.span(), message).help(help))
}

/// Warns of a part that names a file as curl does, such as `@a.png`. A mention such as `@ada` has no dot or slash.
fn curl_path(part: &Field) -> Option<Finding> {
    let FieldKind::Constant(value) = &part.kind else { return None };
    let path = value.as_str()?.strip_prefix('@')?;
    (path.contains(['.', '/']) && !path.contains([' ', '@'])).then(|| {
        let message =
            format!("this sends the text `@{}`, and not a file, because a flow reads no paths", excerpt(path));
        Finding::new(Code::ForeignNotation, part.span, message)
            .help("give a file value, such as `\"{{ sys.files[0] }}\"` for a file that is attached to the message")
    })
}

/// Whether a default `Content-Type` can describe a body that the node gives itself.
fn suits(content_type: &Header, body: &Body) -> bool {
    match (body.key, content_type) {
        (key::JSON, Header::Plain(Field { kind: FieldKind::Constant(value), .. })) => {
            value.as_str().is_some_and(|text| text.to_ascii_lowercase().contains("json"))
        }
        (other, _) => matches!(other, key::JSON | key::TEXT),
    }
}

/// Whether the text is a `token` as RFC 9110 defines it.
fn is_http_token(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c))
}
