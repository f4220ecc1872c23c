//! The header that every stored file starts with.
//!
//! | Bytes | Content |
//! |---|---|
//! | 0–5 | A magic number that identifies the kind of file |
//! | 6–7 | The format version, little-endian |
//! | 8–15 | The XXH3-64 checksum of everything after the header, little-endian |
//!
//! The header lets a load fail with a precise [`LoadError`]: the wrong kind of file, a newer version, or accidental
//! damage. The checksum is no defence against deliberate changes, so the body is still decoded as untrusted input.

use xxhash_rust::xxh3::xxh3_64;

use super::{Decoded, Decoder, Encoder, Malformed};
use crate::Value;

/// Why bytes could not be loaded as a program or a snapshot.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct LoadError(Cause);

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error("this is not a {0}")]
    WrongMagic(&'static str),
    #[error("this {what} has format version {found}, and this flowc reads versions up to {known}; use a newer flowc")]
    Version { what: &'static str, found: u16, known: u16 },
    #[error("this {what} is damaged: {reason}")]
    Damaged { what: &'static str, reason: &'static str },
    #[error("this snapshot was taken of another program; restore it with the program that the run began with")]
    OtherProgram,
}

impl LoadError {
    pub(crate) const OTHER_PROGRAM: LoadError = LoadError(Cause::OtherProgram);
}

/// One kind of stored file.
pub(crate) struct Format {
    /// The magic number. Its first byte is not valid text, so that tools treat the file as binary.
    pub magic: [u8; 6],
    /// The version that is written. Every earlier version can still be read.
    pub version: u16,
    /// The name of this kind of file in error messages.
    pub what: &'static str,
}

const VERSION: std::ops::Range<usize> = 6..8;
const CHECKSUM: std::ops::Range<usize> = 8..16;

impl Format {
    /// Returns a file with a header and whatever `body` writes. `capacity` is an estimate of its size.
    pub fn encode(&self, capacity: usize, body: impl FnOnce(&mut Encoder)) -> Vec<u8> {
        self.encode_with(Encoder { bytes: Vec::with_capacity(capacity), ..Encoder::default() }, body).0
    }

    /// As [`encode`](Self::encode), but leaves the contents of file values out of the bytes, and returns them in a list.
    pub fn encode_with_files(&self, capacity: usize, body: impl FnOnce(&mut Encoder)) -> (Vec<u8>, Vec<Value>) {
        self.encode_with(
            Encoder { bytes: Vec::with_capacity(capacity), separates_files: true, ..Encoder::default() },
            body,
        )
    }

    fn encode_with(&self, mut encoder: Encoder, body: impl FnOnce(&mut Encoder)) -> (Vec<u8>, Vec<Value>) {
        encoder.bytes.extend_from_slice(&self.magic);
        encoder.bytes.extend_from_slice(&self.version.to_le_bytes());
        encoder.bytes.resize(CHECKSUM.end, 0);
        body(&mut encoder);
        let mut bytes = encoder.bytes;
        let checksum = xxh3_64(&bytes[CHECKSUM.end..]);
        bytes[CHECKSUM].copy_from_slice(&checksum.to_le_bytes());
        (bytes, encoder.files.contents)
    }

    /// Checks the header, and decodes the rest with `body`, which must consume all of it.
    pub fn decode<T>(&self, bytes: &[u8], body: impl FnOnce(&mut Decoder<'_>) -> Decoded<T>) -> Result<T, LoadError> {
        self.decode_with_files(bytes, &[], body)
    }

    /// As [`decode`](Self::decode), for what [`encode_with_files`](Self::encode_with_files) returned.
    pub fn decode_with_files<T>(
        &self,
        bytes: &[u8],
        files: &[Value],
        body: impl FnOnce(&mut Decoder<'_>) -> Decoded<T>,
    ) -> Result<T, LoadError> {
        if !bytes.starts_with(&self.magic) {
            return Err(LoadError(Cause::WrongMagic(self.what)));
        }
        let (header, rest) = bytes.split_at_checked(CHECKSUM.end).ok_or(self.damaged(Malformed("it ends early")))?;
        let found = u16::from_le_bytes([header[VERSION.start], header[VERSION.start + 1]]);
        if !(1..=self.version).contains(&found) {
            return Err(LoadError(Cause::Version { what: self.what, found, known: self.version }));
        }
        if header[CHECKSUM] != xxh3_64(rest).to_le_bytes() {
            return Err(self.damaged(Malformed("its checksum does not match, so it was cut short or changed")));
        }
        let mut decoder = Decoder { version: found, files, ..Decoder::new(rest) };
        body(&mut decoder).and_then(|decoded| decoder.finish().map(|()| decoded)).map_err(|reason| self.damaged(reason))
    }

    pub fn damaged(&self, Malformed(reason): Malformed) -> LoadError {
        LoadError(Cause::Damaged { what: self.what, reason })
    }
}
