//! Providers, and which model answers a request.

use std::fmt;
use std::str::FromStr;

use flowc_vm::Value;

/// A maker of models, and the protocol that its servers speak.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ModelProvider {
    /// `openai`: OpenAI itself, and compatible servers such as llama.cpp, Ollama and vLLM. See [`OpenAiApi`].
    OpenAi,
    /// `anthropic`: Messages.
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

    /// The first of these that is set holds the key.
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
        known.or((lower == "google").then_some(Self::Gemini)).ok_or_else(|| {
            InvalidModel(format!(
                "unknown provider `{name}`; the providers are openai, anthropic and gemini \
                 (for a compatible server, use openai and set OPENAI_BASE_URL)"
            ))
        })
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

/// A model and its provider, parsed from `PROVIDER/MODEL`. The model's name may hold `/` and `:`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModelChoice {
    pub(super) provider: ModelProvider,
    pub(super) name: String,
}

/// Text that names no provider or model.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidModel(String);

impl ModelChoice {
    pub(super) fn of_request(payload: &Value) -> Result<Self, InvalidModel> {
        let field = |name| payload.get(name).and_then(Value::as_str).map(str::trim).filter(|text| !text.is_empty());
        let name = field("model").ok_or_else(|| {
            InvalidModel("no model is named; give the node a `model`, or run with --model PROVIDER/MODEL".into())
        })?;
        let provider = match field("provider") {
            Some(provider) => provider.parse()?,
            None if name.starts_with("claude-") => ModelProvider::Anthropic,
            None if name.starts_with("gemini-") => ModelProvider::Gemini,
            None => ModelProvider::OpenAi,
        };
        Ok(ModelChoice { provider, name: name.to_owned() })
    }
}

impl FromStr for ModelChoice {
    type Err = InvalidModel;

    fn from_str(text: &str) -> Result<Self, InvalidModel> {
        let parts = text.split_once('/').filter(|(_, name)| !name.trim().is_empty());
        let (provider, name) =
            parts.ok_or_else(|| InvalidModel("expected PROVIDER/MODEL, such as openai/gpt-6-luna".into()))?;
        Ok(ModelChoice { provider: provider.parse()?, name: name.trim().to_owned() })
    }
}

impl fmt::Display for ModelChoice {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.provider.name(), self.name)
    }
}
