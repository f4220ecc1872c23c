//! Names the model that answers a request: its provider, its name, and the wire protocol in which it is called.
//!
//! A node may give `provider` and `model`, or only `model`, in which case the start of the name decides the provider.
//! The command line gives both as `PROVIDER/MODEL`.

use std::fmt;
use std::str::FromStr;

use flowc_vm::protocol::ModelRequest;

/// A vendor of models. It decides the default address, the key and the wire protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ModelProvider {
    /// `openai`: OpenAI itself, and compatible servers such as llama.cpp, Ollama and vLLM. See [`OpenAiApi`].
    OpenAi,
    /// `anthropic`: Anthropic's Messages API.
    Anthropic,
    /// `gemini` or `google`: the Gemini API.
    Gemini,
}

impl ModelProvider {
    pub(super) const ALL: [Self; 3] = [Self::OpenAi, Self::Anthropic, Self::Gemini];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::OpenAi => "openai",
            Self::Anthropic => "anthropic",
            Self::Gemini => "gemini",
        }
    }

    /// The environment variables for the key. The first that is set is used.
    pub(super) fn key_variables(self) -> &'static [&'static str] {
        match self {
            Self::OpenAi => &["OPENAI_API_KEY"],
            Self::Anthropic => &["ANTHROPIC_API_KEY"],
            Self::Gemini => &["GOOGLE_API_KEY", "GEMINI_API_KEY"],
        }
    }

    pub(super) fn address_variable(self) -> &'static str {
        match self {
            Self::OpenAi => "OPENAI_BASE_URL",
            Self::Anthropic => "ANTHROPIC_BASE_URL",
            Self::Gemini => "GOOGLE_GEMINI_BASE_URL",
        }
    }
}

impl FromStr for ModelProvider {
    type Err = InvalidModel;

    fn from_str(name: &str) -> Result<Self, InvalidModel> {
        let lower = name.trim().to_ascii_lowercase();
        let known = Self::ALL.into_iter().find(|provider| provider.name() == lower);
        known
            .or((lower == "google").then_some(Self::Gemini))
            .ok_or_else(|| InvalidModel::UnknownProvider(name.to_owned()))
    }
}

/// The two protocols in which the provider `openai` can be called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OpenAiApi {
    /// `responses`: the Responses API, which is the default at OpenAI's own address.
    Responses,
    /// `chat`: Chat Completions, which is the default at any other address.
    Chat,
}

/// The wire protocol of a call. Each has a codec.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Protocol {
    /// OpenAI's Chat Completions.
    Chat,
    /// OpenAI's Responses API.
    Responses,
    /// Anthropic's Messages API.
    Anthropic,
    /// Google's Gemini API.
    Gemini,
}

impl Protocol {
    /// Its name in a stored `Echo`.
    pub(super) fn name(self) -> &'static str {
        match self {
            Protocol::Chat => "chat",
            Protocol::Responses => "responses",
            Protocol::Anthropic => "anthropic",
            Protocol::Gemini => "gemini",
        }
    }

    pub(super) fn is_openai(self) -> bool {
        matches!(self, Protocol::Chat | Protocol::Responses)
    }
}

/// A model and its provider, parsed from `PROVIDER/MODEL`. The model's name may hold `/` and `:`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModelChoice {
    pub(super) provider: ModelProvider,
    pub(super) name: String,
}

/// Why no model could be chosen.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidModel {
    /// The provider with this name is not one that flowc has a client for.
    #[error(
        "unknown provider `{0}`; the providers are openai, anthropic and gemini \
         (for a compatible server, use openai and set OPENAI_BASE_URL or the node's baseUrl)"
    )]
    UnknownProvider(String),
    /// The text does not have the form `PROVIDER/MODEL`.
    #[error("expected PROVIDER/MODEL, such as openai/gpt-6-luna")]
    Malformed,
    /// The node has no `model`, and the host does not override it.
    #[error("no model is named; give the node a `model`, or run with --model PROVIDER/MODEL")]
    Missing,
}

impl ModelChoice {
    pub(super) fn of_request(request: ModelRequest<'_>) -> Result<Self, InvalidModel> {
        let name = request.model().map(str::trim).filter(|name| !name.is_empty()).ok_or(InvalidModel::Missing)?;
        Ok(ModelChoice { provider: request.resolved_provider().parse()?, name: name.to_owned() })
    }
}

impl FromStr for ModelChoice {
    type Err = InvalidModel;

    fn from_str(text: &str) -> Result<Self, InvalidModel> {
        let parts = text.split_once('/').filter(|(_, name)| !name.trim().is_empty());
        let (provider, name) = parts.ok_or(InvalidModel::Malformed)?;
        Ok(ModelChoice { provider: provider.parse()?, name: name.trim().to_owned() })
    }
}

impl fmt::Display for ModelChoice {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.provider.name(), self.name)
    }
}
