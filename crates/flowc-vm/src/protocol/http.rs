//! The typed view of an `http` request, and the result of a node that has `fullResponse`.
//!
//! A request names its secrets, and never holds their values. Run-time data must not be able to name one. A header is
//! safe because the VM converts every ordinary header to text. The query and the body can hold any value, so their
//! secrets are listed apart, under `secrets`, by the JSON Pointer of the place that each fills. The compiler alone
//! writes that list, and a host ignores whatever looks like a secret anywhere else.

use std::collections::BTreeMap;

use super::answer::{Answer, AnswerBody};
use super::key::{self, text_at, value_at};
use crate::{Object, Value, View};

/// An HTTP request. Its method and URL come from the flow's data, so the host must validate them.
#[derive(Clone, Copy, Debug)]
pub struct HttpRequest<'a>(pub(crate) &'a Value);

impl<'a> HttpRequest<'a> {
    /// The method as the flow wrote it, which may be in lower case or have spaces around it.
    pub fn method(self) -> &'a str {
        text_at(self.0, key::METHOD)
    }

    /// The URL. The VM has percent-encoded the values that were inserted into it.
    pub fn url(self) -> &'a str {
        text_at(self.0, key::URL)
    }

    /// The parameters to add to the URL's query. A list repeats its parameter, and null leaves it out.
    pub fn query(self) -> impl Iterator<Item = (&'a str, &'a Value)> {
        entries_at(self.0, key::QUERY)
    }

    /// The name and value of each header.
    pub fn headers(self) -> impl Iterator<Item = (&'a str, HeaderValue<'a>)> {
        entries_at(self.0, key::HEADERS).map(|(name, value)| (name, HeaderValue::read(value)))
    }

    /// The value to send as a JSON body, if the body is JSON.
    pub fn json(self) -> Option<&'a Value> {
        self.0.get(key::JSON)
    }

    /// The body, if there is one.
    pub fn body(self) -> Option<HttpBody<'a>> {
        let fields = |name| self.0.get(name)?.as_object();
        let json = self.json().map(HttpBody::Json);
        json.or_else(|| fields(key::FORM).map(HttpBody::Form))
            .or_else(|| self.0.get(key::TEXT)?.as_str().map(HttpBody::Text))
            .or_else(|| fields(key::MULTIPART).map(HttpBody::Multipart))
            .or_else(|| self.0.get(key::FILE).map(HttpBody::File))
    }

    /// Whether the node's result is `{status, headers, body}`, which [`full_response`] builds, and not just the body.
    pub fn wants_full_response(self) -> bool {
        value_at(self.0, key::FULL_RESPONSE).as_bool() == Some(true)
    }

    /// Every secret of the request: those in its headers, and then those in its query and body.
    pub fn secrets(self) -> impl Iterator<Item = SecretReference<'a>> {
        entries_at(self.0, key::HEADERS)
            .chain(entries_at(self.0, key::SECRETS))
            .filter_map(|(_, it)| SecretReference::read(it))
    }

    /// The secrets in the query and the body, each with the JSON Pointer of its place in the payload, such as
    /// `/json/auth/key`.
    pub fn placed_secrets(self) -> impl Iterator<Item = (&'a str, SecretReference<'a>)> {
        entries_at(self.0, key::SECRETS).filter_map(|(pointer, secret)| Some((pointer, SecretReference::read(secret)?)))
    }

    /// Returns the payload with each of the [`placed_secrets`](Self::placed_secrets) replaced by its prefix and its
    /// value, which `value_of` gives. Read it through [`Request::with_payload`](super::Request::with_payload), and keep
    /// it out of logs.
    pub fn fill_secrets<E>(self, mut value_of: impl FnMut(&'a str) -> Result<String, E>) -> Result<Value, E> {
        let texts = self
            .placed_secrets()
            .map(|(pointer, secret)| Ok((pointer, Value::from([secret.prefix, &value_of(secret.name)?].concat()))));
        let texts = texts.collect::<Result<BTreeMap<_, _>, E>>()?;
        Ok(replace_at(self.0, &mut String::new(), &texts))
    }

    /// Whether sending the request twice has the same effect as sending it once (RFC 9110, section 9.2.2).
    pub fn is_idempotent(self) -> bool {
        let method = self.method().trim();
        ["GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE"].iter().any(|known| known.eq_ignore_ascii_case(method))
    }
}

/// Appends a key or an index to a JSON Pointer (RFC 6901).
pub fn push_pointer_step(pointer: &mut String, step: &str) {
    pointer.push('/');
    pointer.push_str(&step.replace('~', "~0").replace('/', "~1"));
}

/// Returns `value`, which is at `pointer`, with the parts at the pointers in `replacements` replaced.
fn replace_at(value: &Value, pointer: &mut String, replacements: &BTreeMap<&str, Value>) -> Value {
    if let Some(replacement) = replacements.get(pointer.as_str()) {
        return replacement.clone();
    }
    let below = format!("{pointer}/");
    let has_any_below = replacements.range(below.as_str()..).next().is_some_and(|(next, _)| next.starts_with(&below));
    let mut part = |step: &str, part| {
        let length = pointer.len();
        push_pointer_step(pointer, step);
        let replaced = replace_at(part, pointer, replacements);
        pointer.truncate(length);
        replaced
    };
    match value.view() {
        View::Array(items) if has_any_below => {
            items.iter().enumerate().map(|(index, item)| part(&index.to_string(), item)).collect()
        }
        View::Object(fields) if has_any_below => {
            Object::from_iter(fields.iter().map(|(name, field)| (name, part(name, field)))).into()
        }
        _ => value.clone(),
    }
}

/// The body of an [`HttpRequest`].
#[derive(Clone, Copy, Debug)]
pub enum HttpBody<'a> {
    /// A value to send as JSON.
    Json(&'a Value),
    /// Fields to send as `application/x-www-form-urlencoded`, by the rules of [`HttpRequest::query`].
    Form(&'a Object),
    /// Text to send in UTF-8.
    Text(&'a str),
    /// Fields to send as `multipart/form-data`. They follow the same rules, and each may also be a [`File`](super::File).
    Multipart(&'a Object),
    /// A value that should be a [`File`](super::File), whose content is the whole body.
    File(&'a Value),
}

/// Returns the result of a node that has `fullResponse`. The names of the headers are put in lower case.
pub fn full_response<'a>(status: u16, headers: impl IntoIterator<Item = (&'a str, Value)>, body: Value) -> Value {
    let mut lowered = Object::new();
    headers.into_iter().for_each(|(name, value)| lowered.insert(name.to_ascii_lowercase().as_str(), value));
    Value::record([(key::STATUS, u32::from(status).into()), (key::HEADERS, lowered.into()), (key::BODY, body)])
}

impl Answer {
    /// Gives a result the form of a [`full_response`], so that a mock needs only the parts that matter.
    pub(crate) fn with_full_response(mut self) -> Answer {
        if let AnswerBody::Result(result) = &mut self.body {
            *result = complete_response(result);
        }
        self
    }
}

/// A result that is not an object of some of `status`, `headers` and `body` is the body of a response with status 200.
fn complete_response(result: &Value) -> Value {
    let status = value_at(result, key::STATUS).as_i64().and_then(|status| u16::try_from(status).ok());
    let is_part = |(name, part): (&str, &Value)| match name {
        key::STATUS => status.is_some(),
        key::HEADERS => part.as_object().is_some(),
        _ => name == key::BODY,
    };
    if !result.as_object().is_some_and(|parts| !parts.is_empty() && parts.iter().all(is_part)) {
        return full_response(200, [], result.clone());
    }
    let as_text =
        |value: &Value| value.as_str().map_or_else(|| value.to_json().unwrap_or_default().into(), Value::from);
    let headers = entries_at(result, key::HEADERS).map(|(name, value)| (name, as_text(value)));
    full_response(status.unwrap_or(200), headers, value_at(result, key::BODY).clone())
}

fn entries_at<'a>(payload: &'a Value, key: &str) -> impl Iterator<Item = (&'a str, &'a Value)> + use<'a> {
    value_at(payload, key).as_object().into_iter().flat_map(|object| object.iter())
}

/// The value of a header in an [`HttpRequest`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HeaderValue<'a> {
    /// Text to send as it is.
    Text(&'a str),
    /// A secret that the host fills in. The VM never sees its value.
    Secret(SecretReference<'a>),
}

impl<'a> HeaderValue<'a> {
    fn read(value: &'a Value) -> Self {
        SecretReference::read(value).map_or(HeaderValue::Text(value.as_str().unwrap_or_default()), HeaderValue::Secret)
    }
}

/// A prefix followed by one of the host's secrets, as the value of a header or of a place in the query or the body.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SecretReference<'a> {
    /// The name of the secret.
    pub name: &'a str,
    /// The text before the secret, such as `Bearer `.
    pub prefix: &'a str,
    /// The only origins that may receive the secret, if the node lists any. An entry may come from a custom variable,
    /// so it is null if that variable is not set, and the host must check that every other entry is a valid origin.
    pub origins: Option<&'a [Value]>,
}

impl<'a> SecretReference<'a> {
    fn read(value: &'a Value) -> Option<Self> {
        let (name, origins) = (value_at(value, key::SECRET).as_str()?, value_at(value, key::ORIGINS).as_array());
        Some(SecretReference { name, prefix: text_at(value, key::PREFIX), origins })
    }
}
