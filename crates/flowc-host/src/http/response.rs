//! A response as a node's result or error.

use flowc_vm::{Answer, Object, Value};
use reqwest::Response;
use reqwest::header::CONTENT_TYPE;

use super::Secrets;
use crate::explain;
use crate::network::retry_after_ms;

/// `name` says which request it answers.
pub(super) async fn answer(response: Response, name: &str, limit: u64, secrets: &Secrets) -> Result<Answer, String> {
    let (status, wait) = (response.status(), retry_after_ms(response.headers()));
    let media_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let media_type = media_type.map(|text| text.split(';').next().unwrap_or_default().trim().to_ascii_lowercase());
    let is_json = media_type.is_some_and(|media_type| media_type.ends_with("/json") || media_type.ends_with("+json"));

    let text = read_text(response, limit).await.map_err(|cause| format!("the response to {name} {cause}"));
    let body = text.clone().and_then(|text| match text.trim() {
        "" => Ok(Value::NULL),
        json if is_json => serde_json::from_str(json)
            .map_err(|error| format!("the response to {name} is not the JSON that it claims to be: {error}")),
        _ => Ok(text.into()),
    });
    if status.as_u16() < 400 {
        return body.map(|body| Answer::result(secrets.hide_in(&body)));
    }
    // The status matters more than whatever is wrong with the body.
    let body = body.or_else(|_| text.map(Value::from)).unwrap_or_default();
    let details = Object::from_iter([("status", u32::from(status.as_u16()).into()), ("body", secrets.hide_in(&body))]);
    let answer = Answer::error(&secrets.hide(&format!("{name} answered {status}"))).details(details);
    Ok(wait.into_iter().fold(answer, Answer::retry_after_ms))
}

async fn read_text(mut response: Response, limit: u64) -> Result<String, String> {
    let mut bytes = Vec::new();
    while let Some(chunk) =
        response.chunk().await.map_err(|error| format!("broke off: {}", explain(&error.without_url())))?
    {
        if (bytes.len() + chunk.len()) as u64 > limit {
            return Err(format!("passes the limit of {limit} bytes"));
        }
        bytes.extend_from_slice(&chunk);
    }
    // The library decodes by the response's own charset.
    let mut whole = http::Response::new(bytes);
    *whole.headers_mut() = std::mem::take(response.headers_mut());
    Response::from(whole).text().await.map_err(|error| format!("cannot be read as text: {error}"))
}
