//! Answers `agent` nodes by calling OpenAI and compatible servers, Anthropic and Gemini.
//!
//! flowc has its own small client for each protocol. Real servers deviate from the protocols in ways that general
//! libraries turn into lost tool calls, repeated tool calls and endless waits. A request passes through these steps:
//!
//! 1. `choice` picks the model, and `routing` the `endpoint`, which has its address, key and protocol.
//! 2. `prompt` groups the messages into `turns`, in an order that the server accepts. It uses `tool_names` and
//!    `tool_choice` for the tools, `files` for attachments, `schema` for the output format, and `echo` for reasoning
//!    that must be sent back.
//! 3. A `codec` writes the request body, with the thinking settings from `effort`, and merges in the node's `options`.
//! 4. `transport` sends it, and feeds the events of the response to the codec's decoder.
//! 5. `completion` checks that the model finished normally, and builds the answer, which ends at a `stop` text. Any
//!    failure is an `error`.
//!
//! `call` runs these steps, and repeats them after an error that a `workaround` or a retry can fix.

mod call;
mod choice;
mod codec;
mod completion;
mod echo;
mod effort;
mod endpoint;
mod error;
mod files;
mod json;
mod options;
mod prompt;
mod routing;
mod schema;
mod stop;
mod tool_choice;
mod tool_names;
mod tool_schema;
mod transport;
mod turns;
mod workaround;

use std::env;
use std::sync::Arc;
use std::time::Duration;

use flowc_vm::{Request, RequestKind};

pub use self::choice::{InvalidModel, ModelChoice, ModelProvider, OpenAiApi};
use self::endpoint::{Endpoint, UnknownApi};
use self::routing::Router;
use self::transport::ResponseLimits;
use crate::network;
use flowc_runtime::ModelOverride;
use flowc_runtime::provider::{Provider, Reply, Work};

/// The keys, addresses and limits with which a host calls language models.
#[derive(Clone)]
#[must_use]
pub struct Models {
    /// In the order of `ModelProvider::ALL`.
    endpoints: [Endpoint; 3],
    model_override: Option<ModelChoice>,
    limits: ResponseLimits,
}

impl Default for Models {
    fn default() -> Self {
        Models {
            endpoints: ModelProvider::ALL.map(Endpoint::new),
            model_override: None,
            limits: ResponseLimits { idle_timeout: Duration::from_secs(300), max_bytes: 64 << 20 },
        }
    }
}

impl Models {
    /// Uses each provider's default address, and has no keys.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes keys and addresses from each provider's usual variables, such as `OPENAI_API_KEY` and `OPENAI_BASE_URL`.
    /// `OPENAI_API`, which is `responses` or `chat`, sets [`openai_api`](Self::openai_api).
    pub fn from_env() -> Self {
        let read = |name: &str| env::var(name).ok().filter(|value| !value.trim().is_empty());
        let mut models = Models::new();
        models.endpoints[ModelProvider::OpenAi as usize].api =
            read("OPENAI_API").map(|name| match name.trim().to_ascii_lowercase().as_str() {
                "responses" => Ok(OpenAiApi::Responses),
                "chat" => Ok(OpenAiApi::Chat),
                _ => Err(UnknownApi(name)),
            });
        ModelProvider::ALL.into_iter().fold(models, |models, provider| {
            let key = provider.key_variables().iter().copied().find_map(read).unwrap_or_default();
            models.key(provider, &key).base_url(provider, &read(provider.address_variable()).unwrap_or_default())
        })
    }

    /// Sets a provider's key. A blank key removes it. It is never sent to a node's own `baseUrl`.
    pub fn key(mut self, provider: ModelProvider, key: &str) -> Self {
        self.endpoints[provider as usize].set_key(key);
        self
    }

    /// Sends a provider's requests to this address, which then needs no key. A blank address restores the default.
    pub fn base_url(mut self, provider: ModelProvider, url: &str) -> Self {
        self.endpoints[provider as usize].set_base_url(url);
        self
    }

    /// Calls the provider `openai` in this protocol, whatever its address.
    ///
    /// ```
    /// use flowc_providers::{ModelProvider, Models, OpenAiApi};
    ///
    /// let gateway = Models::new().base_url(ModelProvider::OpenAi, "http://localhost:4000/v1");
    /// let models = gateway.openai_api(OpenAiApi::Responses);
    /// ```
    pub fn openai_api(mut self, api: OpenAiApi) -> Self {
        self.endpoints[ModelProvider::OpenAi as usize].api = Some(Ok(api));
        self
    }

    /// Replaces the `provider` and `model` of every node, but not its `fallback` models. A node that was written for
    /// another provider also loses its `baseUrl`, `apiKey` and `options`.
    pub fn model(mut self, model: ModelChoice) -> Self {
        self.model_override = Some(model);
        self
    }

    /// How long a server may stay silent, before or within its answer. The default is five minutes.
    pub fn idle_timeout(mut self, timeout: Duration) -> Self {
        self.limits.idle_timeout = timeout;
        self
    }

    /// The most bytes that a server may send as one answer. The default is 64 MiB.
    pub fn answer_limit(mut self, bytes: usize) -> Self {
        self.limits.max_bytes = bytes;
        self
    }

    /// The model that replaces those of the nodes, if [`model`](Self::model) set one.
    pub fn model_override(&self) -> Option<ModelOverride> {
        let choice = self.model_override.as_ref()?;
        Some(ModelOverride::Named { provider: choice.provider.name().to_owned(), model: choice.name.clone() })
    }

    /// Returns the provider that serves `agent` nodes. Nothing is set up until the first of them runs.
    pub fn into_provider(self) -> Arc<dyn Provider> {
        Arc::new(ModelsProvider { router: Arc::new(Router::new(self.endpoints)), limits: self.limits })
    }
}

struct ModelsProvider {
    router: Arc<Router>,
    limits: ResponseLimits,
}

impl Provider for ModelsProvider {
    fn serves(&self, request: &Request) -> bool {
        request.kind() == RequestKind::Model
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn begin(&self, request: &Request, reply: Reply) -> Work {
        let (router, limits, request, reporter) =
            (Arc::clone(&self.router), self.limits, request.clone(), reply.reporter());
        network::spawn(reply, async move { call::answer(&router, limits, &request, &reporter).await })
    }
}
