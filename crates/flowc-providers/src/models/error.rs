//! Why a call of a model failed.
//!
//! A [`ModelError`] has a [`Reason`], which a flow sees as `exc.details.reason`, and a message that tells a person what
//! to change. It also answers the three questions that decide what happens next: whether waiting may help, whether a
//! differently written request may help, and whether the host's own configuration is wrong.
//!
//! Providers do not agree on statuses or error codes, so [`ModelError::from_server`] classifies an error response by
//! its status and its text together.

use flowc_runtime::context_overflow;
use flowc_vm::protocol::ErrorReason;
use flowc_vm::{Answer, JsonError, Value};
use reqwest::header::HeaderMap;

use super::choice::ModelChoice;
use super::endpoint::Endpoint;
use super::json::{Fields, object};
use crate::network;
use crate::secrets::Secrets;

/// The error codes with which Azure, OpenAI and Alibaba reject a prompt for its content.
const BLOCKED_PROMPTS: [&str; 4] =
    ["content_filter", "content_policy_violation", "invalid_prompt", "data_inspection_failed"];

/// The words with which llama.cpp and Ollama reject a file that the model cannot read. They send them as a 500.
const UNREADABLE_FILES: [&str; 4] =
    ["input is not supported", "Unsupported content part type", "unsupported content[].type", "Failed to load image"];

/// The error codes for a used-up quota or credit, apart from those that end in `_spend_limit_exceeded`.
const QUOTA_CODES: [&str; 5] = [
    "insufficient_quota",
    "credit_balance_exhausted",
    "organization_usage_limit_exceeded",
    "billing_hard_limit_reached",
    "billing_not_active",
];

const MAX_MESSAGE_BYTES: usize = 1000;
const MAX_BODY_BYTES: usize = 16 << 10;

/// The kinds of failure. The manual's page on models explains each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reason {
    /// The key is missing or was not accepted.
    Key,
    /// The request is invalid, or the server rejected it.
    Request,
    /// The account's quota or credit is used up.
    Quota,
    /// The request does not fit in the model's context.
    Context,
    RateLimit,
    /// The server failed or is overloaded.
    Server,
    /// No connection could be made.
    Unreachable,
    /// The server sent nothing for longer than the idle timeout.
    Stalled,
    /// The response was incomplete or malformed.
    Broken,
    /// The model or a content filter refused.
    Refused,
    /// The answer reached a limit on output tokens.
    CutOff,
    /// The answer exceeded the host's limit, which ends the run.
    Limit,
}

impl Reason {
    /// The value of `exc.details.reason`.
    fn name(self) -> &'static str {
        match self {
            Reason::Key => "key",
            Reason::Request => "request",
            Reason::Quota => ErrorReason::Quota.name(),
            Reason::Context => ErrorReason::ContextFull.name(),
            Reason::RateLimit => "rateLimit",
            Reason::Server => "server",
            Reason::Unreachable => "unreachable",
            Reason::Stalled => "stalled",
            Reason::Broken => "broken",
            Reason::Refused => ErrorReason::Refused.name(),
            Reason::CutOff => ErrorReason::CutOff.name(),
            Reason::Limit => "limit",
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(super) struct ModelError {
    reason: Reason,
    message: String,
    /// Whether the same request is likely to succeed after a wait.
    pub(super) is_transient: bool,
    pub(super) retry_after_ms: Option<u64>,
    is_setup_error: bool,
    response: Option<Box<ErrorResponse>>,
}

/// What a server said about an error.
#[derive(Debug)]
struct ErrorResponse {
    status: Option<u16>,
    body: String,
    /// The header `x-should-retry`, with which OpenAI and Anthropic override a client's own decision to retry.
    should_retry: Option<bool>,
}

/// The request is too large to be written.
impl From<JsonError> for ModelError {
    fn from(error: JsonError) -> ModelError {
        ModelError::new(Reason::Request, format!("the request could not be written: {error}"))
    }
}

impl ModelError {
    pub(super) fn new(reason: Reason, message: impl Into<String>) -> ModelError {
        ModelError {
            reason,
            message: message.into(),
            is_transient: matches!(reason, Reason::RateLimit | Reason::Server | Reason::Unreachable),
            retry_after_ms: None,
            is_setup_error: reason == Reason::Key,
            response: None,
        }
    }

    /// The host's own settings, such as an address, are wrong.
    pub(super) fn setup(message: String) -> ModelError {
        ModelError { is_setup_error: true, ..ModelError::new(Reason::Request, message) }
    }

    /// The connection was lost before the answer was complete.
    pub(super) fn interrupted(message: impl Into<String>) -> ModelError {
        ModelError { is_transient: true, ..ModelError::new(Reason::Broken, message) }
    }

    /// Classifies an error that the server sent. It has no `status` if it came inside a stream. `max_tokens` is the
    /// node's setting.
    pub(super) fn from_server(
        status: Option<u16>,
        body: &str,
        headers: &HeaderMap,
        endpoint: &Endpoint,
        max_tokens: Option<u64>,
    ) -> ModelError {
        let parsed = Value::from_json(body).ok();
        // The JSON is written again, so that an unusual escape cannot hide a key from masking.
        let body = parsed.as_ref().and_then(|parsed| parsed.to_json().ok()).unwrap_or_else(|| body.to_owned());
        let parsed = parsed.unwrap_or_else(|| body.as_str().into());
        let outer = parsed.as_array().and_then(<[Value]>::first).unwrap_or(&parsed);
        let error = outer.get("error").unwrap_or(outer);
        let detail = error.at("message").as_str().or(error.as_str()).unwrap_or(&body).trim();
        let explanation = context_overflow::explanation(&parsed);

        let source = status.map_or("in the stream".to_owned(), |status| format!("HTTP {status}"));
        let status = status.or_else(|| implied_status(error));
        let has_bad_key = error.items_at("details").iter().any(|detail| detail.text_at("reason") == "API_KEY_INVALID");
        let (keys, address) = (endpoint.key_setting(), endpoint.address_setting());
        let (reason, summary) = match if has_bad_key { Some(401) } else { status } {
            _ if status == Some(402) || is_quota_exhausted(error) => {
                (Reason::Quota, "the quota or credit is used up".into())
            }
            _ if context_overflow::is_reported(status, &explanation, max_tokens) => {
                (Reason::Context, "the model's context is full".into())
            }
            Some(400) if BLOCKED_PROMPTS.iter().any(|code| explanation.contains(code)) => {
                (Reason::Refused, "a filter blocked the prompt".into())
            }
            Some(300..400) => {
                (Reason::Request, format!("the server redirects, so {address} must name the final address"))
            }
            Some(401) if endpoint.key().is_none() => (Reason::Key, format!("the server needs a key in {keys}")),
            Some(401) => (Reason::Key, format!("the key in {keys} was not accepted")),
            Some(404) if endpoint.is_custom() => (Reason::Request, format!("no such model, or {address} is wrong")),
            // A 413 that does not report a full context reports a limit on tokens per minute.
            Some(413 | 429) => (Reason::RateLimit, "the rate limit was reached".into()),
            Some(503 | 529) => (Reason::Server, "the server is overloaded or unavailable".into()),
            Some(400..=407 | 409..500) => (Reason::Request, "the request was rejected".into()),
            Some(500) if UNREADABLE_FILES.iter().any(|words| detail.contains(words)) => {
                (Reason::Request, "the request was rejected".into())
            }
            _ => (Reason::Server, "the server failed".to_owned()),
        };
        let message = format!("{summary} ({source}){}{detail}", if detail.is_empty() { "" } else { ": " });
        let mut failure = ModelError::new(reason, message);
        match status {
            // This one request exceeds the limit by itself, so waiting cannot help.
            Some(413) => failure.is_transient = false,
            // The providers use this status for a lock that timed out.
            Some(409) => failure.is_transient = reason == Reason::Request,
            // If the flow itself lacks the key or has the wrong address, no change to the host can help.
            Some(401) if endpoint.has_node_address() && endpoint.key().is_none() => failure.is_setup_error = false,
            Some(300..=399 | 404) => failure.is_setup_error |= endpoint.is_custom() && !endpoint.has_node_address(),
            _ => {}
        }
        failure.retry_after_ms = network::retry_after_ms(headers).or_else(|| retry_delay_ms(error));
        let should_retry = headers.get("x-should-retry").and_then(|value| value.to_str().ok()?.parse().ok());
        failure.response = Some(Box::new(ErrorResponse { status, body, should_retry }));
        failure
    }

    /// Whether the same request could succeed with another key, address or `--model`.
    pub(super) fn is_setup_error(&self) -> bool {
        self.is_setup_error
    }

    pub(super) fn is_rate_limit(&self) -> bool {
        self.reason == Reason::RateLimit
    }

    /// Whether a node without `retry` tries again. The VM handles a full context itself, whatever the server advises.
    pub(super) fn is_retried_by_default(&self) -> bool {
        let advice = self.response.as_ref().and_then(|response| response.should_retry);
        self.reason != Reason::Context && advice.unwrap_or(self.is_transient)
    }

    /// The body of the response, if the server rejected the form of the request, so that a workaround may help.
    pub(super) fn rejection(&self) -> Option<&str> {
        let response = self.response.as_ref()?;
        let is_rejection = match self.reason {
            Reason::Request => matches!(response.status, Some(400 | 415 | 422 | 500)),
            // llama.cpp answers with a 500 when the model's chat template raises an error.
            Reason::Server => ["Jinja", "template", "must alternate"].iter().any(|word| response.body.contains(word)),
            _ => false,
        };
        is_rejection.then_some(&response.body)
    }

    /// Whether the request has too many bytes, rather than too many tokens. Its files are then the likely cause.
    pub(super) fn is_too_large(&self) -> bool {
        // Gemini reports this with a 400.
        let says_so = |response: &ErrorResponse| response.status == Some(413) || response.body.contains("payload size");
        self.reason == Reason::Context && self.response.as_deref().is_some_and(says_so)
    }

    /// Whether the answer stopped before its end, so that the model has probably used tokens. `has_text` tells whether a
    /// part of it came. Otherwise an error from the server means that it refused the request.
    pub(super) fn broke_off(&self, has_text: bool) -> bool {
        matches!(self.reason, Reason::Stalled | Reason::Broken) || has_text && self.response.is_some()
    }

    /// If the server rejected the request, names the files in it, since a server's own message does not.
    pub(super) fn with_files<'a>(self, names: impl Iterator<Item = &'a str>) -> ModelError {
        let names = Vec::from_iter(names).join(", ");
        let is_rejected = self.is_too_large() || self.reason == Reason::Request && self.rejection().is_some();
        if names.is_empty() || !is_rejected {
            return self;
        }
        ModelError { message: format!("with the attached {}, {}", truncate(names, 200), self.message), ..self }
    }

    /// Starts the message with the name of the model.
    pub(super) fn with_model(self, model: &ModelChoice) -> ModelError {
        ModelError { message: format!("{model}: {}", self.message), ..self }
    }

    /// The message, without the key or address that a server may have repeated in it.
    pub(super) fn masked_message(&self, secrets: &Secrets) -> String {
        truncate(secrets.mask(&self.message), MAX_MESSAGE_BYTES)
    }

    pub(super) fn into_answer(self, secrets: &Secrets) -> Answer {
        let message = self.masked_message(secrets);
        if self.reason == Reason::Limit {
            return Answer::limit(&message);
        }
        let body = self.response.as_ref().map(|response| truncate(secrets.mask(&response.body), MAX_BODY_BYTES));
        let answer = Answer::error(&message).details(object! {
            "reason" => self.reason.name(),
            "status" => self.response.and_then(|response| response.status).map(u64::from),
            "body" => body.map(|body| Value::from_json(&body).unwrap_or_else(|_| body.into())),
        });
        match self.reason {
            Reason::Key | Reason::Request | Reason::Quota | Reason::Context => answer.permanent(),
            _ => self.retry_after_ms.into_iter().fold(answer, Answer::retry_after_ms),
        }
    }
}

fn truncate(mut text: String, max_length: usize) -> String {
    if text.len() > max_length {
        text.replace_range(text.floor_char_boundary(max_length).., "…");
    }
    text
}

/// All three providers send this as a 429, though waiting a while does not help.
fn is_quota_exhausted(error: &Value) -> bool {
    let mut violations = error.items_at("details").iter().flat_map(|detail| detail.items_at("violations"));
    let code = error.text_at("code");
    QUOTA_CODES.contains(&code)
        || code.ends_with("_spend_limit_exceeded")
        || error.text_at("type") == "insufficient_quota"
        // Anthropic has no code for these two.
        || ["credit balance is too low", "reached your specified API usage limits"].iter().any(|words| error.text_at("message").contains(words))
        || error.at("details").text_at("error_code") == "enforced_spend_limit_reached"
        || violations.any(|violation| violation.text_at("quotaId").contains("PerDay"))
}

/// The status that an error inside a stream would have had outside it.
fn implied_status(error: &Value) -> Option<u16> {
    let code = error.at("code").as_i64().and_then(|code| u16::try_from(code).ok());
    let named = |field| match error.text_at(field) {
        "invalid_request_error" | "invalid_prompt" => Some(400),
        "authentication_error" => Some(401),
        "billing_error" => Some(402),
        "permission_error" => Some(403),
        "rate_limit_error" | "rate_limit_exceeded" => Some(429),
        "overloaded_error" => Some(529),
        _ => None,
    };
    code.or(error.text_at("code").parse().ok())
        .filter(|code| (400..600).contains(code))
        .or(named("code"))
        .or(named("type"))
}

/// Gemini gives its delay in the body, as in `"retryDelay": "1.5s"`.
fn retry_delay_ms(error: &Value) -> Option<u64> {
    let delay = error.items_at("details").iter().find_map(|detail| detail.at("retryDelay").as_str())?;
    Some((delay.strip_suffix('s')?.parse::<f64>().ok()? * 1000.0).ceil() as u64)
}
