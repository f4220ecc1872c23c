//! Where one provider's requests go, in which protocol and with which key.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use reqwest::header::{HeaderMap, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{Client, RequestBuilder, Url};

use super::adjustment::Adjustments;
use super::fault::{Fault, Reason};
use super::protocol::Protocol;
use super::{ModelProvider, OpenAiApi};
use crate::network::{self, root_cause};
use crate::secrets::Secrets;

#[derive(Clone)]
pub(super) struct Endpoint {
    pub(super) provider: ModelProvider,
    /// The protocol that the user chose for `openai`, or the text of `OPENAI_API` if it names none.
    pub(super) api: Option<Result<OpenAiApi, String>>,
    key: Option<String>,
    base_url: Option<String>,
    client: OnceLock<Result<Client, String>>,
    /// What each model at this address has been found to need.
    adjustments: Arc<Mutex<HashMap<String, Adjustments>>>,
}

impl Endpoint {
    pub(super) fn new(provider: ModelProvider) -> Self {
        Endpoint {
            provider,
            api: None,
            key: None,
            base_url: None,
            client: OnceLock::new(),
            adjustments: Arc::default(),
        }
    }

    pub(super) fn set_key(&mut self, key: &str) {
        self.key = filled(key);
    }

    pub(super) fn set_base_url(&mut self, url: &str) {
        self.base_url = filled(url);
        self.adjustments = Arc::default();
    }

    pub(super) fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    pub(super) fn secrets(&self) -> Secrets {
        let mut secrets = Secrets::default();
        self.key.iter().for_each(|key| secrets.add_credential(key, "[key]"));
        self.base_url.iter().for_each(|address| secrets.add_address(address));
        secrets
    }

    pub(super) fn is_custom(&self) -> bool {
        self.base_url.is_some()
    }

    /// The server as messages name it. The rest of an address may hold credentials.
    pub(super) fn origin(&self) -> String {
        self.base().map(|base| base.origin().ascii_serialization()).unwrap_or_default()
    }

    pub(super) fn adjustments_for(&self, model: &str) -> Adjustments {
        self.adjustments.lock().unwrap_or_else(PoisonError::into_inner).get(model).copied().unwrap_or_default()
    }

    pub(super) fn remember(&self, model: &str, adjustments: Adjustments) {
        if adjustments != Adjustments::default() {
            self.adjustments.lock().unwrap_or_else(PoisonError::into_inner).insert(model.to_owned(), adjustments);
        }
    }

    pub(super) fn protocol(&self) -> Result<Protocol, Fault> {
        // OpenAI also has regional addresses, such as `eu.api.openai.com`.
        let is_openai = |host: &str| host == "api.openai.com" || host.ends_with(".api.openai.com");
        Ok(match (self.provider, &self.api) {
            (ModelProvider::Anthropic, _) => Protocol::Anthropic,
            (ModelProvider::Gemini, _) => Protocol::Gemini,
            (ModelProvider::OpenAi, Some(Err(name))) => {
                return Err(Fault::setup(format!("OPENAI_API must be `responses` or `chat`, not `{name}`")));
            }
            (ModelProvider::OpenAi, Some(Ok(OpenAiApi::Responses))) => Protocol::Responses,
            (ModelProvider::OpenAi, None) if self.base()?.host_str().is_some_and(is_openai) => Protocol::Responses,
            (ModelProvider::OpenAi, None | Some(Ok(OpenAiApi::Chat))) => Protocol::Chat,
        })
    }

    /// A request to this model, which lacks only its body.
    pub(super) fn request(&self, model: &str) -> Result<RequestBuilder, Fault> {
        let (base, headers) = (self.base()?, self.headers()?);
        let client = self.client.get_or_init(|| connect(&base)).as_ref();
        let client = client
            .map_err(|cause| Fault::new(Reason::Request, format!("the HTTP client could not be set up: {cause}")))?;
        Ok(client.post(method_url(base, self.protocol()?, model)).headers(headers))
    }

    fn base(&self) -> Result<Url, Fault> {
        let own = match self.provider {
            ModelProvider::OpenAi => "https://api.openai.com/v1",
            ModelProvider::Anthropic => "https://api.anthropic.com",
            ModelProvider::Gemini => "https://generativelanguage.googleapis.com",
        };
        let url = Url::parse(self.base_url.as_deref().unwrap_or(own)).ok();
        url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
            let variable = self.provider.address_variable();
            Fault::setup(format!("{variable} must be an address that starts with http:// or https://"))
        })
    }

    fn headers(&self) -> Result<HeaderMap, Fault> {
        let variables = self.provider.key_variables().join(" or ");
        let mut headers = HeaderMap::new();
        headers.insert("content-type", HeaderValue::from_static("application/json"));
        if self.provider == ModelProvider::Anthropic {
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        }
        let (name, value) = match (self.key(), self.provider) {
            (None, _) if self.is_custom() => return Ok(headers),
            (None, _) => return Err(Fault::new(Reason::Key, format!("there is no key; set {variables}"))),
            (Some(key), ModelProvider::OpenAi) => ("authorization", format!("Bearer {key}")),
            (Some(key), ModelProvider::Anthropic) => ("x-api-key", key.to_owned()),
            (Some(key), ModelProvider::Gemini) => ("x-goog-api-key", key.to_owned()),
        };
        let mut value = HeaderValue::from_str(&value).ok().filter(|_| value.is_ascii()).ok_or_else(|| {
            Fault::new(Reason::Key, format!("the key in {variables} holds a line break or is not plain ASCII"))
        })?;
        value.set_sensitive(true);
        headers.insert(name, value);
        Ok(headers)
    }
}

/// Extends the base as the provider's own clients do, but does not repeat a version that it ends with.
fn method_url(mut url: Url, protocol: Protocol, model: &str) -> Url {
    let method = format!("{}:streamGenerateContent", model.strip_prefix("models/").unwrap_or(model));
    let steps: &[&str] = match protocol {
        Protocol::Chat => &["chat", "completions"],
        Protocol::Responses => &["responses"],
        Protocol::Anthropic => &["v1", "messages"],
        Protocol::Gemini => &["v1beta", "models", &method],
    };
    let has_first_step = url.path().trim_end_matches('/').rsplit('/').next() == Some(steps[0]);
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(&steps[usize::from(has_first_step)..]);
    }
    if protocol == Protocol::Gemini {
        url.query_pairs_mut().append_pair("alt", "sse");
    }
    url
}

fn filled(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

fn connect(base: &Url) -> Result<Client, String> {
    // A redirect would carry the key and the prompts elsewhere, and compression could hide an answer's size.
    let mut builder = network::client_builder().redirect(Policy::none()).no_gzip();
    let host = base.host_str().unwrap_or_default().trim_matches(['[', ']']);
    if host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback()) {
        builder = builder.no_proxy();
        if base.scheme() == "http" {
            // Nothing will be verified, so the system's certificates need not be read.
            builder = builder.tls_certs_only([]);
        }
    }
    builder.build().map_err(|error| root_cause(&error))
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
            let fault = endpoint.request("m").err().unwrap();
            assert_eq!(
                fault.into_answer(&endpoint.secrets()).to_value().to_json().unwrap(),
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
