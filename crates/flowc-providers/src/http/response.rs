//! Converts an HTTP response into a node's result or error.
//!
//! The body is read up to a size limit, decompressed, and decoded to text in its declared charset. A JSON body is then
//! parsed, and a binary one becomes a file. No byte is ever replaced or dropped: a body that claims to be text and is not
//! is an error, since a flow that continued with damaged data would be harder to debug.
//!
//! A status of 400 or more is an error that holds the body in its details.

use std::io::{self, Read};

use encoding_rs::{Encoding, UTF_8};
use flate2::read::{MultiGzDecoder, ZlibDecoder};
use flowc_runtime::file_from_bytes;
use flowc_runtime::provider::describe_error;
use flowc_vm::protocol::full_response;
use flowc_vm::{Answer, Object, Value};
use reqwest::Response;
use reqwest::header::{
    CONTENT_DISPOSITION, CONTENT_ENCODING, CONTENT_TYPE, HeaderMap, HeaderValue, SET_COOKIE, TRANSFER_ENCODING,
};

use super::file_name::file_name;
use super::request::PreparedRequest;
use crate::network::retry_after_ms;
use crate::secrets::Secrets;

/// Each layer of compression may expand to the size limit, so their number is limited too.
const MAX_CODINGS: usize = 4;

/// Reads the response to `prepared`. `limit` is the most bytes that its body may have, and `is_full` says whether the
/// node has `fullResponse`.
pub(super) async fn to_answer(
    mut response: Response,
    prepared: &PreparedRequest,
    secrets: &Secrets,
    limit: u64,
    is_full: bool,
) -> Answer {
    let (status, wait) = (response.status(), retry_after_ms(response.headers()));
    let content_type = ContentType::of(response.headers());
    let bytes = read_bytes(&mut response, limit).await;
    let text = bytes.map(|bytes| (decode(&bytes, &content_type), bytes));
    let (body, error) = match text {
        Ok((Ok(text), _)) if text.trim().is_empty() => (Value::NULL, None),
        // As in a browser, the last value of a repeated key counts.
        Ok((Ok(text), _)) if content_type.is_json() => match Value::from_lenient_json(text.trim()) {
            Ok(value) => (value, None),
            Err(error) => (text.into(), Some(BodyError::InvalidJson(error))),
        },
        Ok((Ok(text), _)) => (text.into(), None),
        Ok((Err(_), bytes)) if status.as_u16() < 400 && !content_type.is_text() => {
            (to_file(&response, &content_type, &bytes, secrets), None)
        }
        Ok((Err(error), _)) | Err(error) => (Value::NULL, Some(error)),
    };
    let headers = is_full.then(|| Vec::from_iter(header_values(response.headers())));
    if status.as_u16() < 400 {
        let Some(error) = error else {
            return Answer::result(match headers {
                Some(headers) => full_response(status.as_u16(), headers, body),
                None => body,
            });
        };
        let answer = Answer::error(&format!("{prepared} answered {status}, but the body {error}")).took_effect();
        // The server has carried the request out, so only one that changes nothing may be sent again.
        let may_retry = matches!(error, BodyError::Interrupted(_)) && prepared.is_safe();
        return if may_retry { answer } else { answer.permanent() };
    }
    // The status matters more than whatever is wrong with the body.
    let mut details = Object::from_iter([("status", u32::from(status.as_u16()).into()), ("body", body)]);
    if let Some(headers) = headers {
        details.insert("headers", Object::from_iter(headers).into());
    }
    if let Some(error) = error.filter(|error| !matches!(error, BodyError::InvalidJson(_))) {
        details.insert("bodyError", format!("the body {error}").into());
    }
    let answer = Answer::error(&format!("{prepared} answered {status}")).details(details);
    wait.into_iter().fold(answer, Answer::retry_after_ms)
}

fn to_file(response: &Response, content_type: &ContentType, bytes: &[u8], secrets: &Secrets) -> Value {
    let disposition = response.headers().get(CONTENT_DISPOSITION).map(header_text);
    // A name loses its folders, so a secret with a slash in it must be masked while it is still whole.
    let name = secrets.mask(&file_name(disposition.as_deref(), response.url()));
    // File stores give `octet-stream` to whatever they were not told the type of.
    let is_known = |declared: &&str| !declared.is_empty() && !declared.ends_with("/octet-stream");
    file_from_bytes(&name, Some(content_type.media_type.as_str()).filter(is_known), bytes)
}

/// Returns each header once. Its values are joined by commas (RFC 9110, section 5.3), except that cookies contain
/// commas, and are joined by line breaks.
fn header_values(headers: &HeaderMap) -> impl Iterator<Item = (&str, Value)> {
    headers.keys().map(|name| {
        let values = Vec::from_iter(headers.get_all(name).iter().map(header_text));
        (name.as_str(), values.join(if name == SET_COOKIE { "\n" } else { ", " }).into())
    })
}

/// Reads a header as UTF-8 if it is valid, and otherwise as Latin-1, which loses no byte.
fn header_text(value: &HeaderValue) -> String {
    let bytes = value.as_bytes();
    str::from_utf8(bytes).map_or_else(|_| bytes.iter().copied().map(char::from).collect(), str::to_owned)
}

/// Why a body cannot be read. Each message continues "the body …".
#[derive(Debug, thiserror::Error)]
enum BodyError {
    #[error("broke off: {}", describe_error(.0))]
    Interrupted(reqwest::Error),
    #[error("exceeds the limit of {0} bytes")]
    TooLarge(u64),
    #[error("has the encoding {0:?}, and only gzip and deflate can be decoded; offer no other in Accept-Encoding")]
    UnknownCoding(String),
    #[error("is compressed more than {MAX_CODINGS} times over")]
    TooManyCodings,
    #[error("is not valid {0}: {1}")]
    Corrupt(String, io::Error),
    #[error("is binary ({0})")]
    Binary(String),
    #[error("has the unknown charset {0:?}")]
    UnknownCharset(String),
    #[error("is not valid text in the charset {0}")]
    InvalidText(String),
    #[error("is not valid UTF-8 text, and its Content-Type declares no other charset")]
    NotUtf8,
    #[error("is not the JSON that it claims to be: {0}")]
    InvalidJson(flowc_vm::JsonError),
}

/// What a `Content-Type` header says, in lower case.
struct ContentType {
    media_type: String,
    charset: Option<String>,
}

impl ContentType {
    fn of(headers: &HeaderMap) -> ContentType {
        let header = headers.get(CONTENT_TYPE).map(|value| String::from_utf8_lossy(value.as_bytes()));
        let header = header.unwrap_or_default().to_ascii_lowercase();
        let mut parts = header.split(';');
        let media_type = parts.next().unwrap_or_default().trim().to_owned();
        let charset = parts.filter_map(|part| part.split_once('=')).find(|(name, _)| name.trim() == "charset");
        let charset = charset.map(|(_, value)| value.trim().trim_matches(['"', '\'']).to_owned());
        ContentType { media_type, charset: charset.filter(|charset| !charset.is_empty()) }
    }

    fn is_json(&self) -> bool {
        self.media_type.ends_with("/json") || self.media_type.ends_with("+json")
    }

    /// Whether the server says that the body is text. If it then cannot be decoded, it is damaged and not a file.
    fn is_text(&self) -> bool {
        let subtype = self.media_type.rsplit(['/', '+']).next().unwrap_or_default();
        self.media_type.starts_with("text/")
            || matches!(subtype, "json" | "xml" | "javascript" | "x-www-form-urlencoded")
    }

    /// Some servers add a charset such as Latin-1, in which any bytes are valid, to every response.
    /// `application/octet-stream` is not here, since file stores give it to text as well.
    fn is_binary(&self) -> bool {
        match self.media_type.split_once('/').unwrap_or_default() {
            ("image" | "audio" | "video" | "font", subtype) => {
                !subtype.ends_with("+xml") && !subtype.contains("mpegurl")
            }
            ("application", subtype) => matches!(subtype, "pdf" | "zip" | "gzip"),
            _ => false,
        }
    }
}

/// Reads and decompresses the body. `limit` is the most bytes that it may have, before and after decompression.
async fn read_bytes(response: &mut Response, limit: u64) -> Result<Vec<u8>, BodyError> {
    let interrupted = |error: reqwest::Error| BodyError::Interrupted(error.without_url());
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(interrupted)? {
        if (bytes.len() + chunk.len()) as u64 > limit {
            return Err(BodyError::TooLarge(limit));
        }
        bytes.extend_from_slice(&chunk);
    }
    // The headers of an answer to HEAD, or of a 304, describe a body that is not there.
    if bytes.is_empty() {
        return Ok(bytes);
    }
    decompress(bytes, response.headers(), limit)
}

/// The HTTP library would decode only a header that is exactly `gzip`, and pass every other body on as it is.
fn decompress(mut bytes: Vec<u8>, headers: &HeaderMap, limit: u64) -> Result<Vec<u8>, BodyError> {
    let values = headers.get_all(CONTENT_ENCODING).into_iter().chain(headers.get_all(TRANSFER_ENCODING));
    let values: Vec<_> = values.map(|value| String::from_utf8_lossy(value.as_bytes()).to_ascii_lowercase()).collect();
    let codings = values.iter().flat_map(|value| value.split(',')).map(str::trim);
    // `none` and `utf-8` are not codings, but servers send them with plain bodies.
    let codings: Vec<_> =
        codings.filter(|coding| !matches!(*coding, "" | "identity" | "chunked" | "none" | "utf-8")).collect();
    if codings.len() > MAX_CODINGS {
        return Err(BodyError::TooManyCodings);
    }
    for &coding in codings.iter().rev() {
        let decoder: Box<dyn Read + '_> = match coding {
            "gzip" | "x-gzip" => Box::new(MultiGzDecoder::new(&bytes[..])),
            "deflate" => Box::new(ZlibDecoder::new(&bytes[..])),
            _ => return Err(BodyError::UnknownCoding(coding.to_owned())),
        };
        let mut plain = Vec::new();
        let length = decoder.take(limit.saturating_add(1)).read_to_end(&mut plain);
        if length.map_err(|error| BodyError::Corrupt(coding.to_owned(), error))? as u64 > limit {
            return Err(BodyError::TooLarge(limit));
        }
        bytes = plain;
    }
    Ok(bytes)
}

/// A byte-order mark comes before the declared charset, as in a browser, and the default is UTF-8.
fn decode(bytes: &[u8], content_type: &ContentType) -> Result<String, BodyError> {
    if bytes.is_empty() {
        return Ok(String::new());
    }
    if content_type.is_binary() {
        return Err(BodyError::Binary(content_type.media_type.clone()));
    }
    let (encoding, start) = match (Encoding::for_bom(bytes), content_type.charset.as_deref()) {
        (Some(marked), _) => marked,
        // The library reads these labels as windows-1252, which would turn mislabelled UTF-8 into wrong characters.
        (None, Some(label @ ("us-ascii" | "ascii"))) if !bytes.is_ascii() => {
            return Err(BodyError::InvalidText(label.to_owned()));
        }
        (None, Some(label)) => {
            let encoding = Encoding::for_label_no_replacement(label.as_bytes());
            (encoding.ok_or_else(|| BodyError::UnknownCharset(label.to_owned()))?, 0)
        }
        (None, None) => (UTF_8, 0),
    };
    match encoding.decode_without_bom_handling_and_without_replacement(&bytes[start..]) {
        Some(text) if text.contains('\0') => Err(BodyError::Binary("it holds NUL bytes".to_owned())),
        Some(text) => Ok(text.into_owned()),
        None if start == 0 && content_type.charset.is_none() => Err(BodyError::NotUtf8),
        None => Err(BodyError::InvalidText(encoding.name().to_owned())),
    }
}
