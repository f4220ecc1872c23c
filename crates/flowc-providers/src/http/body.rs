//! Encodes the query and the body of a request.
//!
//! Multipart bodies are written here and not by the HTTP library, for two reasons. The library streams them, so they
//! cannot be sent again after a redirect. It also leaves the line breaks of a file's name in the part's header.

use std::borrow::Cow;

use flowc_vm::protocol::{File, HttpBody};
use flowc_vm::{JsonError, Object, Value};
use uuid::Uuid;

/// A body that is ready to send.
pub(super) struct Encoded {
    pub bytes: Vec<u8>,
    pub content_type: String,
}

/// Why a value cannot be sent as a body.
#[derive(Debug, thiserror::Error)]
pub(super) enum EncodeError {
    #[error(transparent)]
    Json(#[from] JsonError),
    #[error("`file` is {0}, and not a file with `name`, `mediaType` and `data`")]
    NotAFile(&'static str),
    #[error("the data of the file {0:?} is not base64")]
    FileData(String),
    #[error("the media type of the file {0:?} holds a line break or another character that is not allowed")]
    MediaType(String),
}

/// Encodes a body. `given_type` is the node's own `Content-Type`, which replaces the usual one.
pub(super) fn encode(body: HttpBody<'_>, given_type: Option<&str>) -> Result<Encoded, EncodeError> {
    let (bytes, usual_type) = match body {
        HttpBody::Json(value) => (value.to_json()?.into(), "application/json"),
        HttpBody::Form(fields) => {
            let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs(fields.iter())?).finish();
            (form.into(), "application/x-www-form-urlencoded")
        }
        HttpBody::Text(text) => (text.into(), "text/plain; charset=utf-8"),
        HttpBody::Multipart(fields) => return multipart(fields, given_type),
        HttpBody::File(value) => content_of(File::read(value).ok_or(EncodeError::NotAFile(value.description()))?)?,
    };
    Ok(Encoded { bytes, content_type: given_type.unwrap_or(usual_type).to_owned() })
}

/// Returns the names and texts of a query or a form.
pub(super) fn pairs<'a>(
    fields: impl Iterator<Item = (&'a str, &'a Value)>,
) -> Result<Vec<(&'a str, Cow<'a, str>)>, JsonError> {
    flatten(fields).map(|(name, value)| Ok((name, text_of(value)?))).collect()
}

/// Repeats the name of a list for each of its items, and leaves out null.
fn flatten<'a>(fields: impl Iterator<Item = (&'a str, &'a Value)>) -> impl Iterator<Item = (&'a str, &'a Value)> {
    let items = |value: &'a Value| value.as_array().unwrap_or(std::slice::from_ref(value));
    fields.flat_map(move |(name, value)| items(value).iter().map(move |item| (name, item))).filter(|it| !it.1.is_null())
}

/// Returns text as it is, and any other value as JSON.
fn text_of(value: &Value) -> Result<Cow<'_, str>, JsonError> {
    value.as_str().map_or_else(|| value.to_json().map(Cow::from), |text| Ok(text.into()))
}

/// Returns a file's bytes and its media type.
fn content_of(file: File<'_>) -> Result<(Vec<u8>, &str), EncodeError> {
    let bytes = file.content().ok_or_else(|| EncodeError::FileData(file.name.to_owned()))?;
    match file.media_type.trim() {
        "" => Ok((bytes, "application/octet-stream")),
        media_type if media_type.bytes().all(|byte| matches!(byte, b' '..=b'~')) => Ok((bytes, media_type)),
        _ => Err(EncodeError::MediaType(file.name.to_owned())),
    }
}

/// Writes `multipart/form-data` (RFC 7578). The boundary is random, so nobody can put it into a part on purpose.
fn multipart(fields: &Object, given_type: Option<&str>) -> Result<Encoded, EncodeError> {
    let (boundary, mut bytes) = (Uuid::new_v4().simple().to_string(), Vec::new());
    for (name, value) in flatten(fields.iter()) {
        let (more_header, content) = match File::read(value) {
            Some(file) => {
                let (content, media_type) = content_of(file)?;
                (format!("; filename=\"{}\"\r\nContent-Type: {media_type}", escape(file.name)), content)
            }
            None => {
                let is_json = value.as_object().is_some() || value.as_array().is_some();
                let header = if is_json { "\r\nContent-Type: application/json" } else { "" };
                (header.to_owned(), text_of(value)?.into_owned().into())
            }
        };
        let name = escape(name);
        bytes.extend(
            format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{name}\"{more_header}\r\n\r\n").bytes(),
        );
        bytes.extend(content);
        bytes.extend(b"\r\n");
    }
    bytes.extend(format!("--{boundary}--\r\n").bytes());
    // The node may choose another subtype, such as `multipart/related`, but it cannot know the boundary.
    let given_type = given_type.filter(|given| given.to_ascii_lowercase().starts_with("multipart/"));
    let parts = given_type.unwrap_or("multipart/form-data").split(';');
    let parts = Vec::from_iter(parts.filter(|part| !part.trim().to_ascii_lowercase().starts_with("boundary=")));
    Ok(Encoded { bytes, content_type: format!("{}; boundary={boundary}", parts.join(";")) })
}

/// Percent-encodes the characters that could end a quoted name or its header, as a browser does. That includes the
/// backslash, which many servers read as an escape.
fn escape(name: &str) -> String {
    let escape = |character: char| match character {
        '"' | '\\' | '\0'..='\x1f' | '\x7f' => format!("%{:02X}", u32::from(character)),
        _ => character.to_string(),
    };
    name.chars().map(escape).collect()
}
