//! Reads and writes files, with errors that name the file and the cause.
//!
//! Reading is bounded, so a huge file is refused before it fills the memory. Replacing a file is atomic, so a reader sees
//! the old content or the new. A file that holds a run's data is *private*: only its owner can read it.

use std::error::Error;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

/// The most bytes that are read into memory as one file or one line.
pub const SIZE_LIMIT: u64 = 256 << 20;

/// The character that some editors put at the start of a UTF-8 file.
pub const BYTE_ORDER_MARK: &str = "\u{feff}";

/// A file cannot be found, read, understood or written.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct FileError {
    path: PathBuf,
    cause: Box<dyn Error + Send + Sync>,
}

impl FileError {
    /// An error about the file or folder at `path`.
    pub fn new(path: &Path, cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self { path: path.to_owned(), cause: cause.into() }
    }

    /// The file or folder at fault.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What is wrong with it, without the path.
    pub fn into_cause(self) -> Box<dyn Error + Send + Sync> {
        self.cause
    }
}

#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error("larger than the limit of {} MiB", SIZE_LIMIT >> 20)]
    TooLarge,
    #[error("line {line} is not UTF-8 text; save the file as UTF-8")]
    NotUtf8 { line: usize },
    #[error("cannot be written: {0}")]
    Unwritable(io::Error),
}

/// The folder that holds `file`, which for a bare name is the current one.
pub fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Opens a file for reading.
pub fn open(path: &Path) -> Result<File, FileError> {
    File::open(path).map_err(|error| FileError::new(path, error))
}

/// Reads a whole stream. Errors call it `path`.
pub fn read_bytes(reader: impl Read, path: &Path) -> Result<Vec<u8>, FileError> {
    let mut bytes = Vec::with_capacity(8 << 10);
    reader.take(SIZE_LIMIT + 1).read_to_end(&mut bytes).map_err(|error| FileError::new(path, error))?;
    if bytes.len() as u64 > SIZE_LIMIT {
        return Err(FileError::new(path, Problem::TooLarge));
    }
    Ok(bytes)
}

/// Reads a whole stream as UTF-8 text. Errors call it `path`.
pub fn read_stream(reader: impl Read, path: &Path) -> Result<String, FileError> {
    String::from_utf8(read_bytes(reader, path)?)
        .map_err(|error| not_utf8(path, &error.as_bytes()[..error.utf8_error().valid_up_to()]))
}

/// The error for a file that stops being text after the bytes `before`.
fn not_utf8(path: &Path, before: &[u8]) -> FileError {
    FileError::new(path, Problem::NotUtf8 { line: before.iter().filter(|&&byte| byte == b'\n').count() + 1 })
}

/// Reads a whole file as UTF-8 text.
pub fn read_text(path: &Path) -> Result<String, FileError> {
    read_stream(open(path)?, path)
}

/// As [`read_text`], for a file that no parser will check. It refuses NUL characters, because UTF-16 without a byte-order
/// mark is often valid UTF-8 that is full of them.
pub fn read_prose(path: &Path) -> Result<String, FileError> {
    let text = read_text(path)?;
    match text.split_once('\0') {
        Some((before, _)) => Err(not_utf8(path, before.as_bytes())),
        None => Ok(text),
    }
}

/// Replaces a file atomically, by writing a new one beside it and renaming that. On failure the old file stays.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<(), FileError> {
    replace_as(path, bytes, false)
}

/// As [`replace`], for a file that holds a run's data, and so is readable only by its owner.
pub fn replace_private(path: &Path, bytes: &[u8]) -> Result<(), FileError> {
    replace_as(path, bytes, true)
}

/// Opens a file for a run's data, and makes sure that only its owner can read it, even if it existed before.
pub fn open_private(path: &Path, options: &mut fs::OpenOptions) -> io::Result<File> {
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(options, 0o600);
    let file = options.open(path)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        // A terminal or a pipe is not ours to change.
        if file.metadata().is_ok_and(|old| old.is_file() && old.permissions().mode() & 0o077 != 0) {
            file.set_permissions(fs::Permissions::from_mode(0o600))?;
        }
    }
    Ok(file)
}

fn replace_as(path: &Path, bytes: &[u8], is_private: bool) -> Result<(), FileError> {
    let write = || -> io::Result<()> {
        // A link stays a link: it is the file behind it that is replaced.
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let old = fs::metadata(&target).ok();
        match &old {
            // A device or a pipe has no content to keep, and must not become a file.
            Some(old) if !old.is_file() => return fs::write(path, bytes),
            // Renaming would ignore this permission.
            Some(old) if old.permissions().readonly() => return Err(io::Error::other("it is read-only")),
            _ => {}
        }
        let create = |name: &Path| match is_private {
            true => open_private(name, File::options().write(true).create_new(true)),
            false => File::create_new(name),
        };
        let mut file = tempfile::Builder::new().make_in(folder_of(&target), create)?;
        if let Some(old) = old.filter(|_| !is_private) {
            file.as_file().set_permissions(old.permissions())?;
        }
        file.as_file_mut().write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(&target)?;
        Ok(())
    };
    write().map_err(|error| FileError::new(path, Problem::Unwritable(error)))
}
