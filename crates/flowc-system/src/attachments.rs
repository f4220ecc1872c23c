//! Reads a file that a user attaches to a message, and makes a file value of it.

use std::io::Read;
use std::path::Path;

use flowc_runtime::{AttachmentError, MAX_ATTACHED_BYTES, file_from_bytes};
use flowc_vm::Value;
use flowc_vm::protocol::File;

use crate::files::{FileError, open, read_bytes};

#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error("this is a folder; attach each of its files instead")]
    Folder,
    #[error("the file is empty, so it cannot be attached")]
    Empty,
}

/// Reads a file as the value `{name, mediaType, data}`, for [`Start::attach`](flowc_vm::Start::attach).
///
/// The media type is detected from the content. A folder, an empty file and one of more than 32 MiB are refused.
pub fn read_attachment(path: &Path) -> Result<Value, FileError> {
    if path.is_dir() {
        return Err(FileError::new(path, Problem::Folder));
    }
    let bytes = read_bytes(open(path)?.take(MAX_ATTACHED_BYTES as u64 + 1), path)?;
    match bytes.len() {
        0 => Err(FileError::new(path, Problem::Empty)),
        1..=MAX_ATTACHED_BYTES => Ok(file_from_bytes(&path.to_string_lossy(), None, &bytes)),
        _ => Err(FileError::new(path, AttachmentError::TooLarge)),
    }
}

/// Reads a file, and adds it to the other files of its message, unless they would be too large together.
pub fn add_attachment(files: &mut Vec<Value>, path: &Path) -> Result<(), FileError> {
    let file = read_attachment(path)?;
    if files.iter().chain([&file]).filter_map(File::read).map(|file| file.size()).sum::<usize>() > MAX_ATTACHED_BYTES {
        return Err(FileError::new(path, AttachmentError::TooLarge));
    }
    files.push(file);
    Ok(())
}
