//! A response as a node's result or error.

use flowc_vm::{Answer, Object, Value};
use reqwest::Response;

use super::body::{BodyError, ContentType, read_text};
use super::outgoing::Outgoing;
use crate::network::retry_after_ms;

/// `Ok` holds the result, and `Err` the answer that reports a failure.
pub(super) async fn result(response: Response, outgoing: &Outgoing, limit: u64) -> Result<Value, Answer> {
    let (status, wait) = (response.status(), retry_after_ms(response.headers()));
    let kind = ContentType::of(response.headers());
    let (body, error) = match read_text(response, &kind, limit).await {
        Ok(text) if text.trim().is_empty() => (Value::NULL, None),
        // As in a browser, the last value of a repeated key counts.
        Ok(text) if kind.is_json() => match Value::from_lenient_json(text.trim()) {
            Ok(value) => (value, None),
            Err(error) => (text.into(), Some(BodyError::InvalidJson(error))),
        },
        Ok(text) => (text.into(), None),
        Err(error) => (Value::NULL, Some(error)),
    };
    if status.as_u16() < 400 {
        let Some(error) = error else { return Ok(body) };
        let answer = Answer::error(&format!("{outgoing} answered {status}, but the body {error}"));
        // The server has carried the request out, so only one that changes nothing may be sent again.
        let may_retry = matches!(error, BodyError::Interrupted(_)) && outgoing.is_safe();
        return Err(if may_retry { answer } else { answer.permanent() });
    }
    // The status matters more than whatever is wrong with the body.
    let mut details = Object::from_iter([("status", u32::from(status.as_u16()).into()), ("body", body)]);
    if let Some(error) = error.filter(|error| !matches!(error, BodyError::InvalidJson(_))) {
        details.insert("bodyError", format!("the body {error}").into());
    }
    let answer = Answer::error(&format!("{outgoing} answered {status}")).details(details);
    Err(wait.into_iter().fold(answer, Answer::retry_after_ms))
}
