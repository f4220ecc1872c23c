//! Why a call gave no answer, told so that a person can act on it and `retry` can judge it.

use flowc_vm::{Answer, Object, Value};
use reqwest::header::HeaderMap;
use serde_json::Value as Json;

use super::ModelChoice;
use super::dialog::{items, text};
use super::endpoint::Endpoint;
use crate::network::{self, root_cause};
use crate::secrets::Secrets;

const LONGEST_MESSAGE: usize = 1000;
const LONGEST_BODY: usize = 16 << 10;

pub(super) struct Fault {
    /// `exc.details.reason`.
    reason: &'static str,
    message: String,
    status: Option<u16>,
    body: Option<String>,
    retry_after_ms: Option<u64>,
    has_wrong_address: bool,
}

impl Fault {
    pub(super) fn new(reason: &'static str, message: String) -> Fault {
        Fault { reason, message, status: None, body: None, retry_after_ms: None, has_wrong_address: false }
    }

    /// The request cannot be made as the node and the host stand.
    pub(super) fn setup(message: String) -> Fault {
        Fault::new("request", message)
    }

    pub(super) fn address(message: String) -> Fault {
        Fault { has_wrong_address: true, ..Fault::setup(message) }
    }

    /// Whether the same request could succeed with another key, address or `--model`.
    pub(super) fn blames_host(&self) -> bool {
        self.reason == "key" || self.has_wrong_address
    }

    pub(super) fn key(message: String) -> Fault {
        Fault::new("key", message)
    }

    pub(super) fn too_large(limit: usize) -> Fault {
        Fault::new("limit", format!("the answer passed its limit of {limit} bytes"))
    }

    pub(super) fn from_client(error: genai::Error, endpoint: &Endpoint) -> Fault {
        let broken = |message| Fault::new("broken", message);
        match error {
            genai::Error::WebStream { error, .. } => match error.downcast::<genai::Error>() {
                Ok(inner) => Fault::from_client(*inner, endpoint),
                Err(error) if error.downcast_ref().is_some_and(reqwest::Error::is_connect) => {
                    Fault::new("unreachable", format!("could not reach {}: {}", endpoint.origin(), root_cause(&*error)))
                }
                Err(error) => broken(format!("the connection broke: {}", root_cause(&*error))),
            },
            genai::Error::HttpError { status, body, headers, .. } => {
                Fault::reported(Some(status.as_u16()), body, &headers, endpoint)
            }
            genai::Error::ChatResponse { body, .. } => {
                Fault::reported(None, body.to_string(), &HeaderMap::new(), endpoint)
            }
            genai::Error::StreamParse { serde_error, .. } => {
                broken(format!("the stream holds an event that is not JSON: {serde_error}"))
            }
            other => broken(format!("the stream does not follow the protocol: {other}")),
        }
    }

    /// An error that the server sent, in place of a stream or, with no status, inside one.
    fn reported(status: Option<u16>, body: String, headers: &HeaderMap, endpoint: &Endpoint) -> Fault {
        let parsed = serde_json::from_str::<Json>(&body).ok();
        // Printed afresh, so that no escape disguises a key.
        let body = parsed.as_ref().map_or(body, Json::to_string);
        let parsed = parsed.unwrap_or_default();
        let outer = parsed.get(0).unwrap_or(&parsed);
        let error = outer.get("error").unwrap_or(outer);
        let words = error["message"].as_str().or(error.as_str()).unwrap_or(&body).trim();

        let place = status.map_or("in the stream".to_owned(), |status| format!("HTTP {status}"));
        let status = status.or_else(|| implied_status(error));
        let has_bad_key = items(&error["details"]).any(|detail| detail["reason"] == "API_KEY_INVALID");
        let (keys, address) = (endpoint.provider.key_variables().join(" or "), endpoint.provider.address_variable());
        let (reason, summary) = match if has_bad_key { Some(401) } else { status } {
            _ if status == Some(402) || is_quota_spent(error) => ("quota", "the quota or credit is used up".to_owned()),
            Some(300..400) => ("request", format!("the server redirects, so {address} must name the final address")),
            Some(401) if endpoint.key().is_none() => ("key", format!("the server needs a key in {keys}")),
            Some(401) => ("key", format!("the key in {keys} was not accepted")),
            Some(404) if endpoint.is_custom() => ("request", format!("no such model, or {address} is wrong")),
            Some(429) => ("rateLimit", "the rate limit was reached".to_owned()),
            Some(503 | 529) => ("server", "the server is overloaded or unavailable".to_owned()),
            Some(400..=407 | 409..500) => ("request", "the request was rejected".to_owned()),
            _ => ("server", "the server failed".to_owned()),
        };
        let message = format!("{summary} ({place}){}{words}", if words.is_empty() { "" } else { ": " });
        let retry_after_ms = network::retry_after_ms(headers).or_else(|| retry_delay_ms(error));
        let has_wrong_address = endpoint.is_custom() && matches!(status, Some(300..400 | 404));
        Fault { reason, message, status, body: Some(body), retry_after_ms, has_wrong_address }
    }

    pub(super) fn of(self, model: &ModelChoice) -> Fault {
        Fault { message: format!("{model}: {}", self.message), ..self }
    }

    /// A server may repeat the key or the address that it was sent.
    pub(super) fn into_answer(self, secrets: &Secrets) -> Answer {
        let show = |text: &str, longest: usize| {
            let mut text = secrets.hide(text);
            if text.len() > longest {
                text.replace_range(text.floor_char_boundary(longest).., "…");
            }
            text
        };
        let message = show(&self.message, LONGEST_MESSAGE);
        if self.reason == "limit" {
            return Answer::limit(&message);
        }
        let body = self.body.map(|body| show(&body, LONGEST_BODY));
        let details = [
            ("reason", Some(self.reason.into())),
            ("status", self.status.map(|status| u32::from(status).into())),
            ("body", body.map(|body| Value::from_json(&body).unwrap_or_else(|_| body.into()))),
        ];
        let details: Object = details.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        let answer = Answer::error(&message).details(details);
        match self.reason {
            "key" | "request" | "quota" => answer.permanent(),
            _ => self.retry_after_ms.into_iter().fold(answer, Answer::retry_after_ms),
        }
    }
}

/// All three providers send this as a 429, though waiting a while does not help.
fn is_quota_spent(error: &Json) -> bool {
    let mut violations = items(&error["details"]).flat_map(|detail| items(&detail["violations"]));
    let code = text(&error["code"]);
    matches!(code, "insufficient_quota" | "credit_balance_exhausted" | "organization_usage_limit_exceeded")
        || code.ends_with("_spend_limit_exceeded")
        || error["type"] == "insufficient_quota"
        || error["details"]["error_code"] == "enforced_spend_limit_reached"
        || violations.any(|violation| text(&violation["quotaId"]).contains("PerDay"))
}

/// The status that an error inside a stream would have had outside it.
fn implied_status(error: &Json) -> Option<u16> {
    let code = error["code"].as_u64().and_then(|code| u16::try_from(code).ok());
    code.filter(|code| (400..600).contains(code)).or(match text(&error["type"]) {
        "invalid_request_error" => Some(400),
        "authentication_error" => Some(401),
        "billing_error" => Some(402),
        "permission_error" => Some(403),
        "rate_limit_error" => Some(429),
        "overloaded_error" => Some(529),
        _ => None,
    })
}

/// Gemini gives its delay in the body, as in `"retryDelay": "1.5s"`.
fn retry_delay_ms(error: &Json) -> Option<u64> {
    let delay = items(&error["details"]).find_map(|detail| detail["retryDelay"].as_str())?;
    Some((delay.strip_suffix('s')?.parse::<f64>().ok()? * 1000.0).ceil() as u64)
}
