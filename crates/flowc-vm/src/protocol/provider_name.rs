//! Tells a model's provider from the model's name.
//!
//! A host needs this to route a request that names no provider. The compiler needs it to keep the defaults that were
//! written for one provider away from a node that uses another.

/// The names of the providers that flowc knows. `google` is another name for `gemini`.
pub const PROVIDER_NAMES: [&str; 4] = ["openai", "anthropic", "gemini", "google"];

/// Returns `anthropic`, `gemini` or `openai` if the name is of one of that provider's families of models.
pub fn provider_of_model(model: &str) -> Option<&'static str> {
    match model.split('-').next()? {
        "o1" | "o3" | "o4" => Some("openai"),
        _ if model.starts_with("gpt-") || model.starts_with("chatgpt-") => Some("openai"),
        _ if model.starts_with("claude-") => Some("anthropic"),
        _ if model.starts_with("gemini-") => Some("gemini"),
        _ => None,
    }
}

/// Returns the provider, in lower case, of a node that gives this `provider` and `model`. The default is `openai`.
pub fn resolve_provider(provider: Option<&str>, model: Option<&str>) -> String {
    match provider.unwrap_or_default().trim().to_ascii_lowercase().as_str() {
        "" => model.map(str::trim).and_then(provider_of_model).unwrap_or("openai"),
        "google" => "gemini",
        provider => provider,
    }
    .to_owned()
}
