//! The request that a node's payload describes, and what a redirect makes of it.

use std::fmt;

use flowc_vm::{Value, View};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, COOKIE, HOST, HeaderMap, HeaderName, HeaderValue, LOCATION};
use reqwest::{Method, Request, Response, StatusCode, Url};

use super::{Lookup, Secrets};

pub(super) struct Outgoing {
    method: Method,
    url: Url,
    headers: HeaderMap,
    body: Option<String>,
}

pub(super) enum Unsendable {
    /// The flow's values make no request.
    Invalid(String),
    /// The host has no usable value for a secret.
    Secret(String),
}

impl From<String> for Unsendable {
    fn from(cause: String) -> Self {
        Unsendable::Invalid(cause)
    }
}

impl Outgoing {
    pub fn from_payload(payload: &Value, lookup: &Lookup, secrets: &mut Secrets) -> Result<Outgoing, Unsendable> {
        let text = |name| payload.get(name).and_then(Value::as_str).unwrap_or_default();
        let entries = |name| payload.get(name).and_then(Value::as_object).into_iter().flat_map(|object| object.iter());
        let method = text("method").trim().to_ascii_uppercase();
        let method = method.parse().map_err(|_| format!("{method:?} is not an HTTP method"))?;

        let mut url = parse_url(text("url"))?;
        for (name, value) in entries("query") {
            for item in value.as_array().unwrap_or(std::slice::from_ref(value)).iter().filter(|item| !item.is_null()) {
                url.query_pairs_mut().append_pair(name, &printed(item)?);
            }
        }

        let mut headers = HeaderMap::new();
        for (name, value) in entries("headers") {
            let key = HeaderName::try_from(name).map_err(|_| format!("{name:?} cannot be the name of a header"))?;
            headers.try_append(key, header_value(name, value, lookup, secrets)?).map_err(|error| error.to_string())?;
        }
        let body = payload.get("json").map(Value::to_json).transpose().map_err(|error| error.to_string())?;
        if body.is_some() && !headers.contains_key(CONTENT_TYPE) {
            headers
                .try_insert(CONTENT_TYPE, HeaderValue::from_static("application/json"))
                .map_err(|error| error.to_string())?;
        }
        Ok(Outgoing { method, url, headers, body })
    }

    pub fn to_request(&self) -> Request {
        let mut request = Request::new(self.method.clone(), self.url.clone());
        *request.headers_mut() = self.headers.clone();
        *request.body_mut() = self.body.clone().map(Into::into);
        request
    }

    /// Becomes the request that a redirect asks for. False if the response is no redirect.
    pub fn follow(&mut self, response: &Response, secrets: &Secrets) -> Result<bool, String> {
        let status = response.status();
        let location = response.headers().get(LOCATION).filter(|_| matches!(status.as_u16(), 301..=303 | 307 | 308));
        let Some(location) = location.map(|location| String::from_utf8_lossy(location.as_bytes())) else {
            return Ok(false);
        };
        let target = self.url.join(&location).ok().filter(is_web);
        let target = target.ok_or_else(|| format!("{self} redirects to {location:?}, which is no HTTP address"))?;
        if target.origin() != self.url.origin() {
            if secrets.are_in(&location) {
                return Err(format!("{self} redirects to another origin with a secret in the address"));
            }
            let secret = self.headers.iter().filter(|(_, value)| value.is_sensitive()).map(|(name, _)| name.clone());
            for name in secret.chain([AUTHORIZATION, COOKIE, HOST]).collect::<Vec<_>>() {
                self.headers.remove(name);
            }
        }
        let becomes_get = match status {
            StatusCode::SEE_OTHER => self.method != Method::HEAD,
            StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND => self.method == Method::POST,
            _ => false,
        };
        if becomes_get {
            (self.method, self.body) = (Method::GET, None);
            self.headers.remove(CONTENT_TYPE);
        }
        self.url = target;
        Ok(true)
    }
}

/// Without the query and any password, which are often private.
impl fmt::Display for Outgoing {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}{}", self.method, self.url.origin().ascii_serialization(), self.url.path())
    }
}

fn is_web(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

fn parse_url(text: &str) -> Result<Url, String> {
    // The VM escapes the dots of a value that is nothing else, and URLs give even escaped ones their meaning.
    let path = text.split(['?', '#']).next().unwrap_or_default();
    if path.split('/').any(|segment| segment.contains("%2E") && matches!(&*segment.replace("%2E", "."), "." | "..")) {
        return Err("a value in the url is `.` or `..`, which would change its path".to_owned());
    }
    let url = Url::parse(text).map_err(|error| format!("the url {text:?} is not valid: {error}"))?;
    if is_web(&url) { Ok(url) } else { Err(format!("the url {text:?} must start with http:// or https://")) }
}

fn printed(value: &Value) -> Result<String, String> {
    match value.view() {
        View::Text(text) => Ok(text.to_owned()),
        _ => value.to_json().map_err(|error| error.to_string()),
    }
}

fn header_value(
    header: &str,
    value: &Value,
    lookup: &Lookup,
    secrets: &mut Secrets,
) -> Result<HeaderValue, Unsendable> {
    let name = value.get("secret").and_then(Value::as_str);
    let text = match name {
        Some(name) => {
            // Secrets that come from files often end in a line break.
            let secret = lookup(name).map(|secret| secret.trim().to_owned()).filter(|secret| !secret.is_empty());
            let secret = secret.ok_or_else(|| {
                Unsendable::Secret(format!("the secret {name} is not set, and the header {header} needs it"))
            })?;
            if secret.contains(char::is_control) {
                return Err(Unsendable::Secret(format!(
                    "the secret {name} holds a line break or another control character"
                )));
            }
            secrets.add(&secret, &format!("[secret {name}]"));
            value.get("prefix").and_then(Value::as_str).unwrap_or_default().to_owned() + &secret
        }
        None => printed(value)?,
    };
    let mut value = HeaderValue::try_from(text.into_bytes())
        .map_err(|_| format!("the value of the header {header} holds a line break or another control character"))?;
    value.set_sensitive(name.is_some());
    Ok(value)
}
