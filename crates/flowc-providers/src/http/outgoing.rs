//! The request that a node's payload describes, and what a redirect makes of it.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use flowc_vm::{Answer, Value, View};
use percent_encoding::percent_decode_str;
use reqwest::header::{
    ACCEPT_ENCODING, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, COOKIE, HOST, HeaderMap, HeaderName, HeaderValue,
    LOCATION, RANGE,
};
use reqwest::{Method, Request, Response, StatusCode, Url};

use super::origins::OriginGuard;
use crate::secrets::Secrets;

pub(super) struct Outgoing {
    method: Method,
    /// Without a user name and password, which are in `headers`.
    url: Url,
    headers: HeaderMap,
    body: Option<String>,
    /// The credentials that were in the URL, to be masked in an error.
    credentials: Secrets,
    /// A request that changes something was answered by a redirect to its result, so it must not be sent again.
    has_taken_effect: bool,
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
    pub fn new(request: &flowc_vm::Request, secrets: &Secrets, guard: &OriginGuard) -> Result<Outgoing, Unsendable> {
        let payload = request.payload();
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
            headers.try_append(key, header_value(name, value, secrets)?).map_err(|error| error.to_string())?;
        }
        for (_, header) in entries("headers") {
            if let Some(name) = secret_name(header) {
                let verdict = guard.check(request, header, &url, &headers);
                verdict.map_err(|cause| format!("the secret {name} is not sent, because {cause}"))?;
            }
        }
        let body = payload.get("json").map(Value::to_json).transpose().map_err(|error| error.to_string())?;
        let credentials = Secrets::default();
        let mut outgoing = Outgoing { method, url, headers, body, credentials, has_taken_effect: false };
        outgoing.move_credentials_to_header()?;
        if outgoing.body.is_some() {
            outgoing.default_header(CONTENT_TYPE, HeaderValue::from_static("application/json"))?;
        } else if matches!(outgoing.method, Method::POST | Method::PUT | Method::PATCH) {
            // RFC 9110, section 8.6. Without it some servers answer 411.
            outgoing.default_header(CONTENT_LENGTH, HeaderValue::from_static("0"))?;
        }
        // A part of a compressed body could not be decoded.
        let coding = if outgoing.headers.contains_key(RANGE) { "identity" } else { "gzip" };
        outgoing.default_header(ACCEPT_ENCODING, HeaderValue::from_static(coding))?;
        Ok(outgoing)
    }

    /// Sets a header, unless the node has set it.
    fn default_header(&mut self, name: HeaderName, value: HeaderValue) -> Result<(), String> {
        if !self.headers.contains_key(&name) {
            self.headers.try_insert(name, value).map_err(|error| error.to_string())?;
        }
        Ok(())
    }

    /// Sends a user name and password in the URL as Basic authentication (RFC 7617).
    fn move_credentials_to_header(&mut self) -> Result<(), String> {
        let parts = [self.url.username(), self.url.password().unwrap_or_default()];
        if parts == ["", ""] {
            return Ok(());
        }
        let encoded = BASE64_STANDARD.encode(percent_decode_str(&parts.join(":")).collect::<Vec<u8>>());
        self.credentials.add_encodings(&encoded, "[secret]");
        // These fail only for a URL that has no host, and every HTTP URL has one.
        let _ = (self.url.set_username(""), self.url.set_password(None));
        let mut value = HeaderValue::try_from(format!("Basic {encoded}")).map_err(|error| error.to_string())?;
        value.set_sensitive(true);
        self.default_header(AUTHORIZATION, value)
    }

    pub fn to_request(&self) -> Request {
        let mut request = Request::new(self.method.clone(), self.url.clone());
        *request.headers_mut() = self.headers.clone();
        *request.body_mut() = self.body.clone().map(Into::into);
        request
    }

    /// Whether its method changes nothing on the server.
    pub fn is_safe(&self) -> bool {
        self.method.is_safe()
    }

    /// Masks the URL's credentials in an error, and keeps the default `retry` from repeating what has taken effect.
    pub fn finish_error(&self, error: Answer) -> Answer {
        let (error, _) = self.credentials.hide_in_answer(error);
        if self.has_taken_effect { error.permanent() } else { error }
    }

    /// Becomes the request that a redirect asks for. False if the response is no redirect.
    pub fn follow(&mut self, response: &Response, secrets: &Secrets) -> Result<bool, String> {
        let status = response.status();
        let location = response.headers().get(LOCATION).filter(|_| matches!(status.as_u16(), 301..=303 | 307 | 308));
        let Some(location) = location.map(|location| String::from_utf8_lossy(location.as_bytes())) else {
            return Ok(false);
        };
        let Some(target) = self.url.join(&location).ok().filter(is_web) else {
            return Err(format!("{self} redirects to {:?}, which is no HTTP address", without_credentials(&location)));
        };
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
            self.has_taken_effect |= !self.is_safe();
            (self.method, self.body) = (Method::GET, None);
            self.headers.remove(CONTENT_TYPE);
            self.headers.remove(CONTENT_LENGTH);
        }
        self.url = target;
        self.move_credentials_to_header()?;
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
    match Url::parse(text) {
        Ok(url) if is_web(&url) => Ok(url),
        Ok(_) => Err(format!("the url {:?} must start with http:// or https://", without_credentials(text))),
        Err(error) => Err(format!("the url {:?} is not valid: {error}", without_credentials(text))),
    }
}

/// Text that was meant as a URL, for a message. A password that is not escaped may hold any character, so all that comes
/// before the last `@` is left out.
fn without_credentials(text: &str) -> String {
    let Some((before, rest)) = text.rsplit_once('@') else { return text.to_owned() };
    let scheme = before.find("://").map(|end| &before[..end + "://".len()]);
    let scheme = scheme.filter(|scheme| scheme.matches(':').count() == 1);
    format!("{}[secret]@{rest}", scheme.unwrap_or_default())
}

fn printed(value: &Value) -> Result<String, String> {
    match value.view() {
        View::Text(text) => Ok(text.to_owned()),
        _ => value.to_json().map_err(|error| error.to_string()),
    }
}

fn secret_name(header: &Value) -> Option<&str> {
    header.get("secret")?.as_str()
}

fn header_value(header: &str, value: &Value, secrets: &Secrets) -> Result<HeaderValue, Unsendable> {
    let name = secret_name(value);
    let text = match name {
        Some(name) => {
            let (_, secret) = secrets.values().iter().find(|(known, _)| known == name).ok_or_else(|| {
                Unsendable::Secret(format!("the secret {name} is not set, and the header {header} needs it"))
            })?;
            if secret.contains(char::is_control) {
                return Err(Unsendable::Secret(format!(
                    "the secret {name} holds a line break or another control character"
                )));
            }
            value.get("prefix").and_then(Value::as_str).unwrap_or_default().to_owned() + secret
        }
        None => printed(value)?,
    };
    let mut value = HeaderValue::try_from(text.into_bytes())
        .map_err(|_| format!("the value of the header {header} holds a line break or another control character"))?;
    value.set_sensitive(name.is_some());
    Ok(value)
}
