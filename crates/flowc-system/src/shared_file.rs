//! An open file that several readers use at once, each at a position of its own.
//!
//! A temporary file has no name by which to open it again, and the clones of a [`File`] share one position.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::{Arc, Mutex, PoisonError};

/// A regular file.
#[derive(Clone)]
pub struct SharedFile(Arc<Mutex<File>>);

impl SharedFile {
    /// Shares a file, whatever its position is.
    pub fn new(file: File) -> SharedFile {
        SharedFile(Arc::new(Mutex::new(file)))
    }

    /// Returns a reader that begins at this offset.
    pub fn read_from(&self, offset: u64) -> SharedReader {
        SharedReader { file: self.clone(), offset }
    }
}

/// Reads a [`SharedFile`].
pub struct SharedReader {
    file: SharedFile,
    offset: u64,
}

impl Read for SharedReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = self.file.0.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.offset))?;
        file.read(buffer).inspect(|&length| self.offset += length as u64)
    }
}
