//! The rules for the files that a user attaches to a message or a reply. Every front end checks them before the run sees them.

use base64::prelude::{BASE64_STANDARD, Engine};
use flowc_vm::Value;
use flowc_vm::protocol::File;

/// The most bytes that the files of one message may have together. Hosted models accept about this much in one request.
pub const MAX_ATTACHED_BYTES: usize = 32 << 20;

/// Why files cannot be attached to a message.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AttachmentError {
    /// A value, which this describes, is not a file.
    #[error("an attachment must be a file, {{name, mediaType, data}} with text in each, but this is {0}")]
    NotAFile(&'static str),
    /// The file with this name has no content.
    #[error("the attachment {0:?} is empty")]
    Empty(String),
    /// The content of the file with this name is not in base64.
    #[error(
        "the `data` of the attachment {0:?} must be standard base64, with padding and without line breaks or a `data:` prefix"
    )]
    NotBase64(String),
    /// The files are too large together.
    #[error("the attachments of one message exceed the limit of {} MiB", MAX_ATTACHED_BYTES >> 20)]
    TooLarge,
}

/// Checks the files of one message.
pub fn check_attachments(files: &[Value]) -> Result<(), AttachmentError> {
    let mut total = 0;
    for value in files {
        let found = if value.as_object().is_some() { "another kind of object" } else { value.description() };
        let file = File::read(value).ok_or(AttachmentError::NotAFile(found))?;
        total += file.size();
        if total > MAX_ATTACHED_BYTES {
            return Err(AttachmentError::TooLarge);
        }
        if BASE64_STANDARD.decode(file.data).map_err(|_| AttachmentError::NotBase64(file.name.to_owned()))?.is_empty() {
            return Err(AttachmentError::Empty(file.name.to_owned()));
        }
    }
    Ok(())
}
