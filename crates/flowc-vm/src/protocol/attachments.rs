//! The rules for the files that a user attaches to a message or a reply.
//!
//! A run checks the files of its first message when it starts. A host checks those of a reply before it gives the
//! reply to the run, so that the question can stay open.

use super::File;
use crate::Value;
use crate::value::MAX_NESTING;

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
    #[error("the `data` of the attachment {0:?} is not base64")]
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
        // A conversation holds a file inside a list, a message, a transcript and the object of all transcripts.
        let file = File::read(value)
            .filter(|_| value.nests_within(MAX_NESTING - 4))
            .ok_or(AttachmentError::NotAFile(found))?;
        total += file.size();
        if total > MAX_ATTACHED_BYTES {
            return Err(AttachmentError::TooLarge);
        }
        if file.content().ok_or_else(|| AttachmentError::NotBase64(file.name.to_owned()))?.is_empty() {
            return Err(AttachmentError::Empty(file.name.to_owned()));
        }
    }
    Ok(())
}
