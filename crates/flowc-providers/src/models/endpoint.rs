//! The connection settings of one provider: its address, its key and its wire protocol.
//!
//! An [`Endpoint`] is shared by all calls to that address with that key. It creates its HTTP client on first use, and remembers
//! which workarounds each model has needed. Invalid settings are not an error until a node uses the provider, so a bad
//! `OPENAI_BASE_URL` does not stop a flow that calls only Anthropic.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{Client, RequestBuilder, Url};

use super::choice::{ModelProvider, OpenAiApi, Protocol};
use super::error::{ModelError, Reason};
use super::workaround::Workarounds;
use crate::network::{self, root_cause};
use crate::secrets::Secrets;

/// An address that drops packets then counts as unreachable long before the idle timeout.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// The environment variable `OPENAI_API` holds this text, which names no protocol.
#[derive(Clone, Debug, thiserror::Error)]
#[error("OPENAI_API must be `responses` or `chat`, not `{0}`")]
pub(super) struct UnknownApi(pub(super) String);

/// The secret that a node's `apiKey` names.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct NodeKey {
    pub(super) secret: String,
    pub(super) value: String,
}

#[derive(Clone)]
pub(super) struct Endpoint {
    pub(super) provider: ModelProvider,
    /// The protocol that the user chose for `openai`, if any.
    pub(super) api: Option<Result<OpenAiApi, UnknownApi>>,
    key: Option<String>,
    /// The name of the secret that holds the key, if the key is a node's.
    key_secret: Option<String>,
    base_url: Option<String>,
    /// Whether `base_url` is a node's, and not the host's.
    has_node_address: bool,
    client: OnceLock<Result<Client, Arc<reqwest::Error>>>,
    /// The workarounds that each model at this address has needed so far.
    workarounds: Arc<Mutex<HashMap<String, Workarounds>>>,
}

impl Endpoint {
    pub(super) fn new(provider: ModelProvider) -> Self {
        Endpoint {
            provider,
            api: None,
            key: None,
            key_secret: None,
            base_url: None,
            has_node_address: false,
            client: OnceLock::new(),
            workarounds: Arc::default(),
        }
    }

    /// The endpoint for a node that has its own address, its own key or both. It never has the host's key.
    pub(super) fn for_node(&self, base_url: Option<&str>, key: Option<NodeKey>) -> Endpoint {
        let (key_secret, key) = key.map(|key| (key.secret, key.value)).unzip();
        Endpoint {
            api: self.api.clone(),
            key,
            key_secret,
            base_url: base_url.map(|url| url.trim().to_owned()).or_else(|| self.base_url.clone()),
            has_node_address: base_url.is_some(),
            ..Endpoint::new(self.provider)
        }
    }

    /// Where a user sets the key, for error messages.
    pub(super) fn key_setting(&self) -> String {
        match &self.key_secret {
            Some(name) => format!("the secret {name}"),
            None if self.has_node_address => "the node's apiKey".to_owned(),
            None => self.provider.key_variables().join(" or "),
        }
    }

    /// Where a user sets the address, for error messages.
    pub(super) fn address_setting(&self) -> &'static str {
        if self.has_node_address { "the node's baseUrl" } else { self.provider.address_variable() }
    }

    pub(super) fn has_node_address(&self) -> bool {
        self.has_node_address
    }

    pub(super) fn set_key(&mut self, key: &str) {
        self.key = non_blank(key);
    }

    pub(super) fn set_base_url(&mut self, url: &str) {
        self.base_url = non_blank(url);
        self.workarounds = Arc::default();
    }

    pub(super) fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    /// The texts to mask in errors: the key, and any credentials in the address.
    pub(super) fn secrets(&self) -> Secrets {
        let mut secrets = Secrets::default();
        let placeholder = self.key_secret.as_ref().map_or("[key]".to_owned(), |name| format!("[secret {name}]"));
        self.key.iter().for_each(|key| secrets.add_credential(key, &placeholder));
        self.base_url.iter().for_each(|address| secrets.add_address(address));
        secrets
    }

    pub(super) fn is_custom(&self) -> bool {
        self.base_url.is_some()
    }

    /// The origin of the address, for error messages. The rest of an address may hold credentials.
    pub(super) fn origin(&self) -> String {
        self.base().map(|base| base.origin().ascii_serialization()).unwrap_or_default()
    }

    pub(super) fn workarounds_for(&self, model: &str) -> Workarounds {
        self.workarounds.lock().unwrap_or_else(PoisonError::into_inner).get(model).copied().unwrap_or_default()
    }

    pub(super) fn save_workarounds(&self, model: &str, workarounds: Workarounds) {
        if workarounds != Workarounds::default() {
            self.workarounds.lock().unwrap_or_else(PoisonError::into_inner).insert(model.to_owned(), workarounds);
        }
    }

    pub(super) fn protocol(&self) -> Result<Protocol, ModelError> {
        // OpenAI also has regional addresses, such as `eu.api.openai.com`.
        let is_openai = |host: &str| host == "api.openai.com" || host.ends_with(".api.openai.com");
        Ok(match (self.provider, &self.api) {
            (ModelProvider::Anthropic, _) => Protocol::Anthropic,
            (ModelProvider::Gemini, _) => Protocol::Gemini,
            (ModelProvider::OpenAi, Some(Err(unknown))) => return Err(ModelError::setup(unknown.to_string())),
            (ModelProvider::OpenAi, Some(Ok(OpenAiApi::Responses))) => Protocol::Responses,
            (ModelProvider::OpenAi, None) if self.base()?.host_str().is_some_and(is_openai) => Protocol::Responses,
            (ModelProvider::OpenAi, None | Some(Ok(OpenAiApi::Chat))) => Protocol::Chat,
        })
    }

    /// Builds a request to this model, without its body.
    pub(super) fn request(&self, model: &str) -> Result<RequestBuilder, ModelError> {
        let (base, headers) = (self.base()?, self.headers()?);
        let client = self.client.get_or_init(|| build_client(&base).map_err(Arc::new)).as_ref();
        let client = client.map_err(|error| {
            ModelError::new(Reason::Request, format!("the HTTP client could not be set up: {}", root_cause(&**error)))
        })?;
        Ok(client.post(method_url(base, self.protocol()?, model)).headers(headers))
    }

    fn base(&self) -> Result<Url, ModelError> {
        let default = match self.provider {
            ModelProvider::OpenAi => "https://api.openai.com/v1",
            ModelProvider::Anthropic => "https://api.anthropic.com",
            ModelProvider::Gemini => "https://generativelanguage.googleapis.com",
        };
        let url = Url::parse(self.base_url.as_deref().unwrap_or(default)).ok();
        url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
            let message = format!("{} must be an address that starts with http:// or https://", self.address_setting());
            if self.has_node_address { ModelError::new(Reason::Request, message) } else { ModelError::setup(message) }
        })
    }

    fn headers(&self) -> Result<HeaderMap, ModelError> {
        let setting = self.key_setting();
        let mut headers = HeaderMap::new();
        headers.insert("content-type", HeaderValue::from_static("application/json"));
        if self.provider == ModelProvider::Anthropic {
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        }
        let (name, value) = match (self.key(), self.provider) {
            (None, _) if self.is_custom() => return Ok(headers),
            (None, _) => return Err(ModelError::new(Reason::Key, format!("there is no key; set {setting}"))),
            (Some(key), ModelProvider::OpenAi) => ("authorization", format!("Bearer {key}")),
            (Some(key), ModelProvider::Anthropic) => ("x-api-key", key.to_owned()),
            (Some(key), ModelProvider::Gemini) => ("x-goog-api-key", key.to_owned()),
        };
        let mut value = HeaderValue::from_str(&value).ok().filter(|_| value.is_ascii()).ok_or_else(|| {
            ModelError::new(Reason::Key, format!("the key in {setting} holds a line break or is not plain ASCII"))
        })?;
        value.set_sensitive(true);
        headers.insert(name, value);
        Ok(headers)
    }
}

/// Appends the method's path to the base URL as the provider's own clients do. If the base already ends with the first
/// segment, such as `v1`, that segment is not repeated.
fn method_url(mut url: Url, protocol: Protocol, model: &str) -> Url {
    let method = format!("{}:streamGenerateContent", model.strip_prefix("models/").unwrap_or(model));
    let segments: &[&str] = match protocol {
        Protocol::Chat => &["chat", "completions"],
        Protocol::Responses => &["responses"],
        Protocol::Anthropic => &["v1", "messages"],
        Protocol::Gemini => &["v1beta", "models", &method],
    };
    let has_first_segment = url.path().trim_end_matches('/').rsplit('/').next() == Some(segments[0]);
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(&segments[usize::from(has_first_segment)..]);
    }
    if protocol == Protocol::Gemini {
        url.query_pairs_mut().append_pair("alt", "sse");
    }
    url
}

fn non_blank(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

fn build_client(base: &Url) -> reqwest::Result<Client> {
    // A redirect would carry the key and the prompts elsewhere, and compression could hide an answer's size.
    let mut builder = network::client_builder().redirect(Policy::none()).no_gzip().connect_timeout(CONNECT_TIMEOUT);
    // With HTTP/2, all calls would share one connection, on which a server allows only about 100 of them at a time.
    builder = builder.http1_only();
    let host = base.host_str().unwrap_or_default().trim_matches(['[', ']']);
    if host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback()) {
        builder = builder.no_proxy();
        if base.scheme() == "http" {
            // Nothing will be verified, so the system's certificates need not be read.
            builder = builder.tls_certs_only([]);
        }
    }
    builder.build()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Tested here, where no request can follow if the check is lost.
    #[test]
    fn a_providers_own_address_needs_a_key_and_no_retry_can_help() {
        let variables = ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_API_KEY or GEMINI_API_KEY"];
        for (provider, variable) in ModelProvider::ALL.into_iter().zip(variables) {
            let endpoint = Endpoint::new(provider);
            let error = endpoint.request("m").err().unwrap();
            assert_eq!(
                error.into_answer(&endpoint.secrets()).to_value().to_json().unwrap(),
                format!(
                    r#"{{"error":"there is no key; set {variable}","details":{{"reason":"key"}},"permanent":true}}"#
                )
            );
        }
    }

    /// Tested here, so that no request goes to these addresses.
    #[test]
    fn the_address_decides_between_openais_protocols_unless_one_is_chosen() {
        for (address, api, protocol) in [
            ("", None, Protocol::Responses),
            ("https://api.openai.com/v1/", None, Protocol::Responses),
            ("https://eu.api.openai.com/v1", None, Protocol::Responses),
            ("https://api.openai.com.example/v1", None, Protocol::Chat),
            ("http://localhost:8080/v1", None, Protocol::Chat),
            ("", Some(OpenAiApi::Chat), Protocol::Chat),
            ("http://localhost:8080/v1", Some(OpenAiApi::Responses), Protocol::Responses),
        ] {
            let mut endpoint = Endpoint { api: api.map(Ok), ..Endpoint::new(ModelProvider::OpenAi) };
            endpoint.set_base_url(address);
            assert_eq!(endpoint.protocol().unwrap(), protocol, "{address}");
        }
    }
}
