//! Builds the HTTP request for an `http` node, and updates it when a response redirects.
//!
//! The VM's request has the method, URL and headers as text that may come from the flow's data, and names its secrets
//! without their values. [`PreparedRequest::new`] validates those parts and fills in the secrets.
//! [`PreparedRequest::follow`] applies a redirect as a browser would, and removes every secret header if the origin
//! changes. A secret cannot be taken out of a body, so such a body is never sent on to another origin.

use std::fmt;
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use flowc_vm::protocol::{self, HttpRequest, SecretReference};
use flowc_vm::{Answer, JsonError};
use percent_encoding::percent_decode_str;
use reqwest::header::{
    ACCEPT_ENCODING, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, COOKIE, HOST, HeaderMap, HeaderName, HeaderValue,
    LOCATION, RANGE,
};
use reqwest::{Method, Request, Response, StatusCode, Url};

use super::body::{self, EncodeError, Encoded};
use super::origins::{OriginError, OriginPolicy};
use crate::secrets::Secrets;

/// A request that is ready to send.
pub(super) struct PreparedRequest {
    method: Method,
    /// The URL, without a user name and password, which have moved to `headers`.
    url: Url,
    headers: HeaderMap,
    body: Option<Vec<u8>>,
    has_secret_in_body: bool,
    /// The credentials that were in the URL, to be masked in an error.
    credentials: Secrets,
    /// Whether the server has carried out an unsafe request and redirected to its result. It must then not be retried.
    has_taken_effect: bool,
}

/// Why a request cannot be sent. A retry would fail in the same way.
#[derive(Debug, thiserror::Error)]
pub(super) enum RequestError {
    #[error("{0:?} is not an HTTP method")]
    Method(String),
    #[error("a value in the url is `.` or `..`, which would change its path")]
    DotSegment,
    #[error("the url {0:?} must start with http:// or https://")]
    Scheme(String),
    #[error("the url {url:?} is not valid: {cause}")]
    Url { url: String, cause: <Url as FromStr>::Err },
    #[error("{0:?} cannot be the name of a header")]
    HeaderName(String),
    #[error("the value of the header {0} holds a line break or another control character")]
    HeaderValue(String),
    #[error("the request has too many headers")]
    TooManyHeaders,
    #[error(transparent)]
    Json(#[from] JsonError),
    #[error(transparent)]
    Body(#[from] EncodeError),
    #[error("the secret {secret} is not set, and {place} needs it")]
    SecretNotSet { secret: String, place: String },
    #[error("the secret {0} holds a line break or another control character")]
    SecretInvalid(String),
    #[error("the secret {secret} is not sent, because {cause}")]
    SecretNotAllowed { secret: String, cause: OriginError },
    #[error("{request} redirects to {location:?}, which is not an HTTP address")]
    RedirectScheme { request: String, location: String },
    #[error("{request} redirects to another origin with a secret in the address")]
    RedirectLeaksSecret { request: String },
    #[error("{request} redirects to another origin, and its body holds a secret")]
    RedirectLeaksBody { request: String },
}

impl RequestError {
    /// Whether the host's secrets are at fault, rather than the flow or the server.
    pub fn is_setup_error(&self) -> bool {
        matches!(self, RequestError::SecretNotSet { .. } | RequestError::SecretInvalid(_))
    }
}

impl PreparedRequest {
    /// `http` is the body of `request`.
    pub fn new(
        request: &flowc_vm::Request,
        http: HttpRequest<'_>,
        secrets: &Secrets,
        policy: &OriginPolicy,
    ) -> Result<PreparedRequest, RequestError> {
        let method = http.method().trim().to_ascii_uppercase();
        let method = method.parse().map_err(|_| RequestError::Method(method))?;

        let mut url = parse_url(http.url())?;
        let mut headers = HeaderMap::new();
        for (name, value) in http.headers() {
            let key = HeaderName::try_from(name).map_err(|_| RequestError::HeaderName(name.to_owned()))?;
            headers.try_append(key, header_value(name, value, secrets)?).map_err(|_| RequestError::TooManyHeaders)?;
        }
        for secret in http.secrets() {
            let allowed = policy.check(request, http, secret, &url, &headers);
            allowed.map_err(|cause| RequestError::SecretNotAllowed { secret: secret.name.to_owned(), cause })?;
        }

        let payload = http.fill_secrets(|name| secret_value(name, "the request", secrets).map(str::to_owned))?;
        let filled = request.clone().with_payload(payload);
        let filled = filled.as_http().unwrap_or(http);
        for (name, text) in body::pairs(filled.query())? {
            url.query_pairs_mut().append_pair(name, &text);
        }
        let given_type = headers.get(CONTENT_TYPE).and_then(|value| str::from_utf8(value.as_bytes()).ok());
        let encoded = filled.body().map(|body| body::encode(body, given_type)).transpose()?;
        let mut prepared = PreparedRequest {
            method,
            url,
            headers,
            body: None,
            has_secret_in_body: http.placed_secrets().any(|(pointer, _)| !pointer.starts_with("/query/")),
            credentials: Secrets::default(),
            has_taken_effect: false,
        };
        prepared.move_credentials_to_header()?;
        if let Some(Encoded { bytes, content_type }) = encoded {
            let mut value =
                HeaderValue::try_from(content_type).map_err(|_| RequestError::HeaderValue(CONTENT_TYPE.to_string()))?;
            value.set_sensitive(prepared.headers.remove(CONTENT_TYPE).is_some_and(|given| given.is_sensitive()));
            prepared.default_header(CONTENT_TYPE, value)?;
            if bytes.is_empty() {
                prepared.default_header(CONTENT_LENGTH, HeaderValue::from_static("0"))?;
            }
            prepared.body = Some(bytes);
        } else if matches!(prepared.method, Method::POST | Method::PUT | Method::PATCH) {
            // RFC 9110, section 8.6. Without it some servers answer 411.
            prepared.default_header(CONTENT_LENGTH, HeaderValue::from_static("0"))?;
        }
        // A part of a compressed body could not be decoded.
        let coding = if prepared.headers.contains_key(RANGE) { "identity" } else { "gzip" };
        prepared.default_header(ACCEPT_ENCODING, HeaderValue::from_static(coding))?;
        Ok(prepared)
    }

    /// Sets a header, unless the node has set it.
    fn default_header(&mut self, name: HeaderName, value: HeaderValue) -> Result<(), RequestError> {
        if !self.headers.contains_key(&name) {
            self.headers.try_insert(name, value).map_err(|_| RequestError::TooManyHeaders)?;
        }
        Ok(())
    }

    /// Sends a user name and password in the URL as Basic authentication (RFC 7617).
    fn move_credentials_to_header(&mut self) -> Result<(), RequestError> {
        let parts = [self.url.username(), self.url.password().unwrap_or_default()];
        if parts == ["", ""] {
            return Ok(());
        }
        let encoded = BASE64_STANDARD.encode(percent_decode_str(&parts.join(":")).collect::<Vec<u8>>());
        self.credentials.add_encodings(&encoded, "[secret]");
        // These fail only for a URL that has no host, and every HTTP URL has one.
        let _ = (self.url.set_username(""), self.url.set_password(None));
        let mut value = HeaderValue::try_from(format!("Basic {encoded}"))
            .map_err(|_| RequestError::HeaderValue(AUTHORIZATION.to_string()))?;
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
        let (error, _) = self.credentials.mask_answer(error);
        if self.has_taken_effect { error.permanent().took_effect() } else { error }
    }

    /// Changes the request as a redirect asks. Returns false if the response is not a redirect.
    pub fn follow(&mut self, response: &Response, secrets: &Secrets) -> Result<bool, RequestError> {
        let status = response.status();
        let location = response.headers().get(LOCATION).filter(|_| matches!(status.as_u16(), 301..=303 | 307 | 308));
        let Some(location) = location.map(|location| String::from_utf8_lossy(location.as_bytes())) else {
            return Ok(false);
        };
        let Some(target) = self.url.join(&location).ok().filter(is_http) else {
            return Err(RequestError::RedirectScheme {
                request: self.to_string(),
                location: without_credentials(&location),
            });
        };
        let becomes_get = match status {
            StatusCode::SEE_OTHER => self.method != Method::HEAD,
            StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND => self.method == Method::POST,
            _ => false,
        };
        if target.origin() != self.url.origin() {
            if secrets.occur_in(&location) {
                return Err(RequestError::RedirectLeaksSecret { request: self.to_string() });
            }
            if self.has_secret_in_body && self.body.is_some() && !becomes_get {
                return Err(RequestError::RedirectLeaksBody { request: self.to_string() });
            }
            let secret = self.headers.iter().filter(|(_, value)| value.is_sensitive()).map(|(name, _)| name.clone());
            for name in secret.chain([AUTHORIZATION, COOKIE, HOST]).collect::<Vec<_>>() {
                self.headers.remove(name);
            }
        }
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

/// Shows the method and the URL, without the query and any password, which are often private.
impl fmt::Display for PreparedRequest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}{}", self.method, self.url.origin().ascii_serialization(), self.url.path())
    }
}

fn is_http(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

fn parse_url(text: &str) -> Result<Url, RequestError> {
    // The VM percent-encodes a value that is `.` or `..`, but URL parsers resolve such a segment even when it is
    // encoded.
    let path = text.split(['?', '#']).next().unwrap_or_default();
    if path.split('/').any(|segment| segment.contains("%2E") && matches!(&*segment.replace("%2E", "."), "." | "..")) {
        return Err(RequestError::DotSegment);
    }
    match Url::parse(text) {
        Ok(url) if is_http(&url) => Ok(url),
        Ok(_) => Err(RequestError::Scheme(without_credentials(text))),
        Err(cause) => Err(RequestError::Url { url: without_credentials(text), cause }),
    }
}

/// An invalid URL, for an error message. A password that is not escaped may hold any character, so everything that
/// comes before the last `@` is left out.
fn without_credentials(text: &str) -> String {
    let Some((before, rest)) = text.rsplit_once('@') else { return text.to_owned() };
    let scheme = before.find("://").map(|end| &before[..end + "://".len()]);
    let scheme = scheme.filter(|scheme| scheme.matches(':').count() == 1);
    format!("{}[secret]@{rest}", scheme.unwrap_or_default())
}

/// Returns the value of a secret. `place` says what needs it, for the error.
fn secret_value<'a>(name: &str, place: &str, secrets: &'a Secrets) -> Result<&'a str, RequestError> {
    let not_set = || RequestError::SecretNotSet { secret: name.to_owned(), place: place.to_owned() };
    secrets.values().iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str()).ok_or_else(not_set)
}

fn header_value(
    header: &str,
    value: protocol::HeaderValue<'_>,
    secrets: &Secrets,
) -> Result<HeaderValue, RequestError> {
    let (text, is_sensitive) = match value {
        protocol::HeaderValue::Text(text) => (text.to_owned(), false),
        protocol::HeaderValue::Secret(SecretReference { name, prefix, .. }) => {
            let secret = secret_value(name, &format!("the header {header}"), secrets)?;
            if secret.contains(char::is_control) {
                return Err(RequestError::SecretInvalid(name.to_owned()));
            }
            ([prefix, secret].concat(), true)
        }
    };
    let mut value =
        HeaderValue::try_from(text.into_bytes()).map_err(|_| RequestError::HeaderValue(header.to_owned()))?;
    value.set_sensitive(is_sensitive);
    Ok(value)
}
