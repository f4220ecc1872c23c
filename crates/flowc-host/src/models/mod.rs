//! Answers `agent` nodes from OpenAI and compatible servers, Anthropic and Gemini.
//!
//! `genai` writes each protocol's request and reads its stream. What it lets pass is caught here: an answer is a success
//! only if its stream was whole and the model stopped of its own accord.

mod choice;
mod dialog;
mod endpoint;
mod fault;
mod frames;
mod options;
mod schema;
mod stream;
mod tool_names;

use std::env;
use std::sync::Arc;
use std::time::Duration;

use flowc_vm::{Answer, Request, RequestKind, Value};
use tracing::instrument::WithSubscriber;
use tracing::subscriber::NoSubscriber;

pub use self::choice::{InvalidModel, ModelChoice, ModelProvider};
use self::endpoint::Endpoint;
use self::fault::Fault;
use self::frames::Frames;
use self::tool_names::ToolNames;
use crate::drive::{Provider, Reply, Reporter, Unready, Work};
use crate::secrets::Secrets;
use crate::{Host, network};

/// The keys, addresses and limits with which a [`Host`] calls language models.
#[derive(Clone)]
#[must_use]
pub struct Models {
    /// In the order of `ModelProvider::ALL`.
    endpoints: [Endpoint; 3],
    replacement: Option<ModelChoice>,
    idle_timeout: Duration,
    answer_limit: usize,
}

impl Default for Models {
    fn default() -> Self {
        Models {
            endpoints: ModelProvider::ALL.map(Endpoint::new),
            replacement: None,
            idle_timeout: Duration::from_secs(300),
            answer_limit: 64 << 20,
        }
    }
}

impl Models {
    /// The providers' own addresses, and no keys.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes keys and addresses from each provider's usual variables, such as `OPENAI_API_KEY` and `OPENAI_BASE_URL`.
    pub fn from_env() -> Self {
        let read = |name: &str| env::var(name).ok().filter(|value| !value.trim().is_empty());
        ModelProvider::ALL.into_iter().fold(Models::new(), |models, provider| {
            let key = provider.key_variables().iter().copied().find_map(read).unwrap_or_default();
            models.key(provider, &key).base_url(provider, &read(provider.address_variable()).unwrap_or_default())
        })
    }

    /// Sets a provider's key. A blank one is none.
    pub fn key(mut self, provider: ModelProvider, key: &str) -> Self {
        self.endpoints[provider as usize].set_key(key);
        self
    }

    /// Sends a provider's requests to this address, which then needs no key. A blank one is the provider's own.
    pub fn base_url(mut self, provider: ModelProvider, url: &str) -> Self {
        self.endpoints[provider as usize].set_base_url(url);
        self
    }

    /// Replaces the `provider` and `model` of every node.
    pub fn model(mut self, model: ModelChoice) -> Self {
        self.replacement = Some(model);
        self
    }

    /// How long a server may stay silent, before or within its answer. The default is five minutes.
    pub fn idle_timeout(mut self, timeout: Duration) -> Self {
        self.idle_timeout = timeout;
        self
    }

    /// The most bytes that the events of one answer may hold. The default is 64 MiB.
    pub fn answer_limit(mut self, bytes: usize) -> Self {
        self.answer_limit = bytes;
        self
    }

    async fn answer(&self, payload: &Value, reporter: &Reporter) -> Result<Answer, Unready> {
        let model = match self.replacement.clone().map_or_else(|| ModelChoice::of_request(payload), Ok) {
            Ok(model) => model,
            Err(invalid) => return Err(Unready(Fault::setup(invalid.to_string()).into_answer(&Secrets::default()))),
        };
        let endpoint = &self.endpoints[model.provider as usize];
        let frames = Arc::new(Frames::new());
        let answer = match self.call(&model, endpoint, payload, &frames, reporter).await {
            Ok(answer) => answer,
            Err(fault) if fault.blames_host() => {
                return Err(Unready(fault.of(&model).into_answer(&endpoint.secrets())));
            }
            Err(fault) => fault.of(&model).into_answer(&endpoint.secrets()),
        };
        Ok(frames.seen().usage.into_iter().fold(answer, |answer, (input, output)| answer.usage(input, output)))
    }

    async fn call(
        &self,
        model: &ModelChoice,
        endpoint: &Endpoint,
        payload: &Value,
        frames: &Arc<Frames>,
        reporter: &Reporter,
    ) -> Result<Answer, Fault> {
        let (client, target) = endpoint.prepare(model)?;
        let payload = serde_json::to_value(payload).map_err(|error| Fault::setup(error.to_string()))?;
        let names = ToolNames::new(dialog::items(&payload["tools"]).map(|tool| dialog::text(&tool["name"])));
        let format = schema::Format::of(&payload, model, endpoint.is_custom());
        let request = dialog::request(&payload, model.provider, &names, format.instruction.as_deref())?;
        let options = options::of(&payload, model, format)?.with_raw_frame_sink_arc(frames.clone());
        let opened = client.exec_chat_stream(target, request, Some(&options)).await;
        let events = opened.map_err(|error| Fault::from_client(error, endpoint))?.stream;
        let end = stream::read(events, frames, self, endpoint, reporter).await?;
        dialog::answer(end, model.provider, &names)
    }
}

impl Host {
    /// Serves `agent` nodes. Nothing is set up until the first of them runs.
    #[must_use]
    pub fn models(mut self, models: Models) -> Self {
        self.providers.push(Arc::new(Served(Arc::new(models))));
        self
    }
}

struct Served(Arc<Models>);

impl Provider for Served {
    fn serves(&self, request: &Request) -> bool {
        request.kind() == RequestKind::Model
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn begin(&self, request: &Request, reply: Reply) -> Work {
        let (models, payload, reporter) = (Arc::clone(&self.0), request.payload().clone(), reply.reporter());
        let work = async move { models.answer(&payload, &reporter).await };
        // `genai` logs the bodies of errors, in which a server may repeat the key.
        network::spawn(reply, work.with_subscriber(NoSubscriber::new()))
    }
}
