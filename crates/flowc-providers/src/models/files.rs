//! Decides how each file of a message reaches a model.
//!
//! A text file becomes part of its message's text, which every model can read. Any other file becomes an
//! [`Attachment`] if the protocol takes its type, and the codec writes that in the protocol's own form.
//!
//! What happens to a file that cannot be sent depends on where it is. If the user has just sent it, or a prompt
//! attaches it, the answer depends on it, so the call fails. If it is in an earlier turn or in a tool's result, failing
//! would make every later request of the conversation fail too, so the model gets a note in its place.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use encoding_rs::{Encoding, UTF_8};
use flowc_vm::protocol::{File, ModelRequest, PromptCounts, Role};

use super::choice::Protocol;

/// The starts of the types of Word, Excel, PowerPoint and OpenDocument files, whose text the Responses API extracts.
const OFFICE_TYPES: [&str; 6] = [
    "application/vnd.openxmlformats-officedocument.",
    "application/msword",
    "application/vnd.ms-excel",
    "application/vnd.ms-powerpoint",
    "application/vnd.oasis.opendocument.text",
    "application/rtf",
];

/// A file that the protocol takes in a form of its own.
#[derive(Clone)]
pub(super) struct Attachment {
    pub(super) kind: FileKind,
    pub(super) name: String,
    /// In its standard spelling, without parameters.
    pub(super) media_type: String,
    /// Standard base64, with padding and without line breaks.
    pub(super) data: Arc<str>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum FileKind {
    Image,
    Document,
    Audio,
    Video,
}

/// A file in the form in which a model gets it.
pub(super) enum PreparedFile {
    /// A paragraph for the text of the message.
    Text(String),
    Attachment(Attachment),
}

/// Why a file cannot be sent. Each message continues "the file NAME cannot be sent, because …".
#[derive(Debug, thiserror::Error)]
pub(super) enum FileError {
    #[error("the API does not take its type, {media_type}; it takes {}", accepted_types(*protocol))]
    Unsupported { media_type: String, protocol: Protocol },
    #[error("its type is unknown; if it is text, save it as UTF-8; the API takes {}", accepted_types(*.0))]
    UnknownType(Protocol),
    #[error("its data is not base64")]
    NotBase64,
    #[error("it is empty")]
    Empty,
    #[error("it is not valid {0} text")]
    NotText(&'static str),
    #[error("the server rejected the request that held it")]
    Rejected,
}

pub(super) fn prepare(file: File<'_>, protocol: Protocol) -> Result<PreparedFile, FileError> {
    let (media_type, bytes) = (standard_type(file.media_type), file.content().ok_or(FileError::NotBase64)?);
    if let Some(kind) = kind_of(&media_type, protocol) {
        if bytes.is_empty() {
            return Err(FileError::Empty);
        }
        let data = BASE64_STANDARD.encode(bytes).into();
        return Ok(PreparedFile::Attachment(Attachment { kind, name: file.name.to_owned(), media_type, data }));
    }
    // Text in an older encoding, such as Windows-1252, has this type too, because its bytes do not say which one it is.
    if media_type == "application/octet-stream" {
        return Err(FileError::UnknownType(protocol));
    }
    if !file.is_text() {
        return Err(FileError::Unsupported { media_type, protocol });
    }
    // A byte order mark overrides the charset.
    let (text, encoding, is_malformed) = charset(file.media_type).unwrap_or(UTF_8).decode(&bytes);
    if is_malformed {
        return Err(FileError::NotText(encoding.name()));
    }
    Ok(PreparedFile::Text(format!("[The file {} follows.]\n{text}\n[End of the file.]", file.name)))
}

impl Attachment {
    pub(super) fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.data)
    }
}

/// Tells, for each message of a request, whether the answer depends on its files: whether it is one of the node's
/// prompts, or belongs to the turn that is being answered and is not a tool's result.
pub(super) fn essential_messages(request: ModelRequest<'_>, prompts: PromptCounts) -> impl Iterator<Item = bool> {
    let roles = Vec::from_iter(request.messages().map(|message| message.role()));
    let (history, trailing) = roles.split_at(roles.len().saturating_sub(prompts.after_transcript));
    let latest_turn = history.iter().rposition(|&role| role == Role::User).unwrap_or(history.len());
    let prompts_begin_turn = history[latest_turn..].contains(&Role::Assistant) && trailing.contains(&Role::User);
    let earlier_turns = prompts.before_transcript..if prompts_begin_turn { history.len() } else { latest_turn };
    let is_essential = move |(position, role)| match role {
        Role::System => true,
        Role::Tool => false,
        _ => !earlier_turns.contains(&position),
    };
    roles.into_iter().enumerate().map(is_essential)
}

fn kind_of(media_type: &str, protocol: Protocol) -> Option<FileKind> {
    let is_gemini = protocol == Protocol::Gemini;
    match media_type.split_once('/')? {
        ("image", "png" | "jpeg" | "webp") => Some(FileKind::Image),
        ("image", "gif") if !is_gemini => Some(FileKind::Image),
        ("image", "heic" | "heif") if is_gemini => Some(FileKind::Image),
        ("application", "pdf") => Some(FileKind::Document),
        ("audio", "wav" | "mpeg") if protocol == Protocol::Chat => Some(FileKind::Audio),
        ("audio", _) if is_gemini => Some(FileKind::Audio),
        ("video", _) if is_gemini => Some(FileKind::Video),
        _ if protocol == Protocol::Responses && OFFICE_TYPES.iter().any(|start| media_type.starts_with(start)) => {
            Some(FileKind::Document)
        }
        _ => None,
    }
}

/// What [`kind_of`] accepts, in words.
fn accepted_types(protocol: Protocol) -> &'static str {
    match protocol {
        Protocol::Chat => "text, PDF, PNG, JPEG, WebP, GIF, WAV and MP3",
        Protocol::Responses => "text, PDF, office documents, PNG, JPEG, WebP and GIF (for audio, set OPENAI_API=chat)",
        Protocol::Anthropic => "text, PDF, PNG, JPEG, WebP and GIF",
        Protocol::Gemini => "text, PDF, PNG, JPEG, WebP, HEIC, audio and video",
    }
}

/// The type without its parameters, in the spelling that providers expect.
fn standard_type(media_type: &str) -> String {
    match media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase().as_str() {
        "image/jpg" | "image/pjpeg" => "image/jpeg",
        "image/apng" => "image/png",
        "audio/x-wav" | "audio/wave" | "audio/vnd.wave" => "audio/wav",
        "audio/mp3" => "audio/mpeg",
        "audio/x-flac" => "audio/flac",
        "audio/x-m4a" => "audio/mp4",
        "application/x-pdf" => "application/pdf",
        other => other,
    }
    .to_owned()
}

fn charset(media_type: &str) -> Option<&'static Encoding> {
    let mut parameters = media_type.split(';').filter_map(|parameter| parameter.split_once('='));
    let (_, label) = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"))?;
    Encoding::for_label(label.trim().trim_matches('"').as_bytes())
}
