//! Where one provider's requests go, and with which key.

use std::net::IpAddr;
use std::sync::OnceLock;

use genai::adapter::AdapterKind;
use genai::resolver::{self, AuthData};
use genai::{Client, ModelIden, ServiceTarget};
use reqwest::Url;
use reqwest::redirect::Policy;

use super::fault::Fault;
use super::{ModelChoice, ModelProvider};
use crate::network::{self, root_cause};
use crate::secrets::Secrets;

#[derive(Clone)]
pub(super) struct Endpoint {
    pub(super) provider: ModelProvider,
    key: Option<String>,
    base_url: Option<String>,
    client: OnceLock<Result<Client, String>>,
}

impl Endpoint {
    pub(super) fn new(provider: ModelProvider) -> Self {
        Endpoint { provider, key: None, base_url: None, client: OnceLock::new() }
    }

    pub(super) fn set_key(&mut self, key: &str) {
        self.key = filled(key);
    }

    pub(super) fn set_base_url(&mut self, url: &str) {
        self.base_url = filled(url);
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

    pub(super) fn prepare(&self, model: &ModelChoice) -> Result<(&Client, ServiceTarget), Fault> {
        let (base, headers) = (self.base()?, self.headers()?);
        let client = self.client.get_or_init(|| connect(&base)).as_ref();
        let client = client.map_err(|cause| Fault::setup(format!("the HTTP client could not be set up: {cause}")))?;
        let adapter = match self.provider {
            ModelProvider::OpenAi => AdapterKind::OpenAI,
            ModelProvider::Anthropic => AdapterKind::Anthropic,
            ModelProvider::Gemini => AdapterKind::Gemini,
        };
        let target = ServiceTarget {
            endpoint: resolver::Endpoint::from_owned(base.as_str()),
            auth: AuthData::RequestOverride { url: self.url(base, &model.name).into(), headers: headers.into() },
            // `genai` drops all up to the first `::`, which must not be a part of the name.
            model: ModelIden::new(adapter, format!("flowc::{}", model.name)),
        };
        Ok((client, target))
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
            Fault::address(format!("{variable} must be an address that starts with http:// or https://"))
        })
    }

    /// Extends the base as the provider's own clients do, but does not repeat a version that it ends with.
    fn url(&self, mut url: Url, model: &str) -> Url {
        let method = format!("{}:streamGenerateContent", model.strip_prefix("models/").unwrap_or(model));
        let steps: &[&str] = match self.provider {
            ModelProvider::OpenAi => &["chat", "completions"],
            ModelProvider::Anthropic => &["v1", "messages"],
            ModelProvider::Gemini => &["v1beta", "models", &method],
        };
        let has_first_step = url.path().trim_end_matches('/').rsplit('/').next() == Some(steps[0]);
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(&steps[usize::from(has_first_step)..]);
        }
        if self.provider == ModelProvider::Gemini {
            url.query_pairs_mut().append_pair("alt", "sse");
        }
        url
    }

    fn headers(&self) -> Result<Vec<(&'static str, String)>, Fault> {
        let variables = self.provider.key_variables().join(" or ");
        let mut headers = Vec::new();
        match self.key() {
            None if self.is_custom() => {}
            None => return Err(Fault::key(format!("there is no key; set {variables}"))),
            Some(key) if !key.bytes().all(|byte| matches!(byte, b' '..=b'~')) => {
                return Err(Fault::key(format!("the key in {variables} holds a line break or is not plain ASCII")));
            }
            Some(key) => headers.push(match self.provider {
                ModelProvider::OpenAi => ("authorization", format!("Bearer {key}")),
                ModelProvider::Anthropic => ("x-api-key", key.to_owned()),
                ModelProvider::Gemini => ("x-goog-api-key", key.to_owned()),
            }),
        }
        if self.provider == ModelProvider::Anthropic {
            headers.push(("anthropic-version", "2023-06-01".to_owned()));
        }
        Ok(headers)
    }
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
    let client = builder.build().map_err(|error| root_cause(&error))?;
    Client::builder().with_reqwest(client).build().map_err(|error| error.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Tested here, where no request can follow if the check is lost.
    #[test]
    fn a_providers_own_address_needs_a_key_and_no_retry_can_help() {
        let variables = ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY or GOOGLE_API_KEY"];
        for (provider, variable) in ModelProvider::ALL.into_iter().zip(variables) {
            let (endpoint, model) = (Endpoint::new(provider), ModelChoice { provider, name: "m".into() });
            let fault = endpoint.prepare(&model).err().unwrap();
            assert_eq!(
                fault.into_answer(&endpoint.secrets()).to_value().to_json().unwrap(),
                format!(
                    r#"{{"error":"there is no key; set {variable}","details":{{"reason":"key"}},"permanent":true}}"#
                )
            );
        }
    }
}
