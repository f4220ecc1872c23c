//! The binary encoding of compiled programs and snapshots.
//!
//! A type is stored by implementing [`Wire`]. The encoding is compact and not self-describing:
//!
//! | Type | Encoding |
//! |---|---|
//! | Unsigned integer | A LEB128 varint |
//! | Signed integer | Zigzag, and then a varint |
//! | Boolean | One byte |
//! | Text, list | The length, and then the bytes or items |
//! | `Option` | A boolean, and then the content if there is any |
//! | Struct | The fields, in the order that [`wire_struct!`] lists them |
//! | Enum | The one-byte tag that [`wire_enum!`] lists, and then the variant's fields |
//! | Value | A tag and a payload, with back-references to shared data (`value.rs`) |
//!
//! `envelope.rs` adds the header that identifies and checksums a file. `files.rs` finds equal contents of file values.
//!
//! # Compatibility
//!
//! Stored runs must stay readable by later releases. Each type therefore lists its fields and tags explicitly instead
//! of deriving them, so that reordering a Rust type never changes the format. To add a field, increase the format's
//! version, and list the field under `since` in [`wire_struct!`].
//!
//! # Untrusted input
//!
//! Decoding returns an error for any invalid input, and never panics. Lengths are checked against the remaining bytes,
//! preallocation is capped, and recursion has a depth limit. Whether the decoded data makes sense is checked
//! afterwards, for example by the bytecode verifier.

mod envelope;
mod files;
mod value;

use std::num::NonZeroU64;

use smallvec::SmallVec;

pub(crate) use self::envelope::Format;
pub use self::envelope::LoadError;
use self::files::FileTable;
use crate::value::{Key, Value, inline_string};
use crate::{ErrorKind, Object};

/// The reason why a program or snapshot is invalid: it does not decode, or it fails verification.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(pub &'static str);

/// The result of decoding or verifying stored data.
pub(crate) type Decoded<T> = Result<T, Malformed>;

/// Fails with `message` unless the condition is true.
pub(crate) fn ensure(condition: bool, message: &'static str) -> Decoded<()> {
    if condition { Ok(()) } else { Err(Malformed(message)) }
}

/// A type that has a stored encoding.
pub(crate) trait Wire: Sized {
    fn encode(&self, encoder: &mut Encoder);
    fn decode(decoder: &mut Decoder<'_>) -> Decoded<Self>;
}

/// Writes the encoding to a buffer.
#[derive(Default)]
pub(crate) struct Encoder {
    pub bytes: Vec<u8>,
    /// Maps the address of each shared value that has been written to its number, for back-references.
    shared: foldhash::HashMap<usize, u64>,
    ignores_sharing: bool,
    files: FileTable,
    /// Whether the contents of files are left out of `bytes`, and only referred to by their numbers in `files`.
    separates_files: bool,
}

impl Encoder {
    /// Turns off back-references. The bytes then depend only on the values, and not on which of them happen to share an
    /// allocation.
    pub fn without_sharing(&mut self) {
        self.ignores_sharing = true;
    }

    #[inline]
    pub fn varint(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.bytes.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.bytes.push(number as u8);
    }

    #[inline]
    pub fn text(&mut self, bytes: &[u8]) {
        self.varint(bytes.len() as u64);
        self.bytes.extend_from_slice(bytes);
    }

    pub fn list<'a, T: Wire + 'a>(&mut self, items: impl ExactSizeIterator<Item = &'a T>) {
        self.varint(items.len() as u64);
        items.for_each(|item| item.encode(self));
    }
}

/// Reads the encoding from a slice of bytes.
pub(crate) struct Decoder<'a> {
    rest: &'a [u8],
    /// The values that back-references can refer to, by number.
    shared: Vec<Value>,
    ignores_sharing: bool,
    depth: u32,
    /// The format version of the bytes.
    version: u16,
    /// The contents of files that the encoder has left out of the bytes.
    files: &'a [Value],
}

impl<'a> Decoder<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Decoder { rest: bytes, shared: Vec::new(), ignores_sharing: false, depth: 0, version: u16::MAX, files: &[] }
    }

    /// Rejects back-references, so that no decoded value can expand to more than its encoded size.
    pub fn without_sharing(&mut self) {
        self.ignores_sharing = true;
    }

    #[inline(always)]
    pub fn read<T: Wire>(&mut self) -> Decoded<T> {
        T::decode(self)
    }

    /// Reads a field that was added in format `version`. For older data, it returns the default.
    pub fn read_since<T: Wire + Default>(&mut self, version: u16) -> Decoded<T> {
        if self.version >= version { self.read() } else { Ok(T::default()) }
    }

    pub fn skip_rest(&mut self) {
        self.rest = &[];
    }

    /// Checks that all the input has been read.
    pub fn finish(&self) -> Decoded<()> {
        ensure(self.rest.is_empty(), "it has bytes after its end")
    }

    #[inline]
    pub fn byte(&mut self) -> Decoded<u8> {
        self.rest.split_off_first().copied().ok_or(Malformed("it ends early"))
    }

    #[inline(always)]
    pub fn varint(&mut self) -> Decoded<u64> {
        if let [byte @ ..0x80, rest @ ..] = self.rest {
            self.rest = rest;
            return Ok(u64::from(*byte));
        }
        self.long_varint()
    }

    #[inline(never)]
    fn long_varint(&mut self) -> Decoded<u64> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err(Malformed("a number is too long"))
    }

    /// Reads the length of a list or text. Every item takes at least one byte, so the length cannot exceed the
    /// remaining input.
    #[inline]
    fn length(&mut self) -> Decoded<usize> {
        let length = self.varint()?;
        ensure(length <= self.rest.len() as u64, "it ends early")?;
        Ok(length as usize)
    }

    #[inline]
    fn text<T>(&mut self, from_utf8: impl FnOnce(&'a [u8]) -> Option<T>) -> Decoded<T> {
        let length = self.length()?;
        from_utf8(self.rest.split_off(..length).unwrap_or_default()).ok_or(Malformed("text is not UTF-8"))
    }

    /// The fast path for text: reads ASCII text of up to eight bytes as an inline string. In any other case, it returns
    /// `None` and consumes nothing.
    #[inline(always)]
    fn ascii_word(&mut self) -> Option<u64> {
        let [length @ ..=8, rest @ ..] = self.rest else { return None };
        let word = inline_string::ascii_prefix(*rest.first_chunk()?, *length)?;
        self.rest = &rest[usize::from(*length)..];
        Some(word)
    }

    #[inline]
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Decoded<T>) -> Decoded<Vec<T>> {
        /// The length is untrusted, so at most this many items are allocated before they are read.
        const MAX_PREALLOCATED: usize = 1024;
        let length = self.length()?;
        self.nested(|decoder| {
            let mut items = Vec::with_capacity(length.min(MAX_PREALLOCATED));
            for _ in 0..length {
                items.push(item(decoder)?);
            }
            if length > MAX_PREALLOCATED {
                items.shrink_to_fit();
            }
            Ok(items)
        })
    }

    /// Decodes one level deeper, and enforces the depth limit. Every recursive type contains a list or a box, and so
    /// goes through this function.
    #[inline]
    fn nested<T>(&mut self, decode: impl FnOnce(&mut Self) -> Decoded<T>) -> Decoded<T> {
        const MAX_DEPTH: u32 = 400;
        ensure(self.depth < MAX_DEPTH, "it nests too deeply")?;
        self.depth += 1;
        let decoded = decode(self);
        self.depth -= 1;
        decoded
    }
}

/// Implements [`Wire`] for a struct, which is stored as the listed fields in that order.
///
/// Fields under `since N` exist in format version N and later, and get their default when older data is read. Fields
/// under `unstored` are never written, and always get their default.
macro_rules! wire_struct {
    (
        $name:ident { $($field:tt),* $(,)? }
        $(since $version:literal { $($added:ident),* })?
        $(unstored { $($unstored:ident),* })?
    ) => {
        impl $crate::wire::Wire for $name {
            fn encode(&self, encoder: &mut $crate::wire::Encoder) {
                $($crate::wire::Wire::encode(&self.$field, encoder);)*
                $($($crate::wire::Wire::encode(&self.$added, encoder);)*)?
            }

            fn decode(decoder: &mut $crate::wire::Decoder<'_>) -> $crate::wire::Decoded<Self> {
                Ok($name {
                    $($field: decoder.read()?,)*
                    $($($added: decoder.read_since($version)?,)*)?
                    $($($unstored: Default::default(),)*)?
                })
            }
        }
    };
}

/// Implements [`Wire`] for an enum, which is stored as the listed tag of its variant and then that variant's fields.
macro_rules! wire_enum {
    ($name:ident { $($tag:literal $variant:ident $(($($item:ident),*))? $({$($field:ident),*})?),* $(,)? }) => {
        impl $crate::wire::Wire for $name {
            fn encode(&self, encoder: &mut $crate::wire::Encoder) {
                match self {
                    $($name::$variant $(($($item),*))? $({$($field),*})? => {
                        encoder.bytes.push($tag);
                        $($($crate::wire::Wire::encode($item, encoder);)*)?
                        $($($crate::wire::Wire::encode($field, encoder);)*)?
                    })*
                }
            }

            fn decode(decoder: &mut $crate::wire::Decoder<'_>) -> $crate::wire::Decoded<Self> {
                match decoder.byte()? {
                    $($tag => {
                        $($(let $item = decoder.read()?;)*)?
                        $($(let $field = decoder.read()?;)*)?
                        Ok($name::$variant $(($($item),*))? $({$($field),*})?)
                    })*
                    _ => Err($crate::wire::Malformed(concat!("it has an unknown kind of ", stringify!($name)))),
                }
            }
        }
    };
}
pub(crate) use {wire_enum, wire_struct};

macro_rules! wire_unsigned {
    ($($type:ty),*) => {$(
        impl Wire for $type {
            #[inline]
            fn encode(&self, encoder: &mut Encoder) {
                encoder.varint(u64::from(*self));
            }

            #[inline]
            fn decode(decoder: &mut Decoder<'_>) -> Decoded<Self> {
                decoder.varint()?.try_into().map_err(|_| Malformed("a number is out of range"))
            }
        }
    )*};
}
wire_unsigned!(u8, u16, u32, u64);

impl Wire for i64 {
    #[inline]
    fn encode(&self, encoder: &mut Encoder) {
        encoder.varint((self << 1 ^ self >> 63) as u64);
    }

    #[inline]
    fn decode(decoder: &mut Decoder<'_>) -> Decoded<Self> {
        decoder.varint().map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }
}

impl Wire for i16 {
    fn encode(&self, encoder: &mut Encoder) {
        i64::from(*self).encode(encoder);
    }

    fn decode(decoder: &mut Decoder<'_>) -> Decoded<Self> {
        decoder.read::<i64>()?.try_into().map_err(|_| Malformed("a number is out of range"))
    }
}

impl Wire for bool {
    fn encode(&self, encoder: &mut Encoder) {
        encoder.bytes.push(u8::from(*self));
    }

    fn decode(decoder: &mut Decoder<'_>) -> Decoded<Self> {
        decoder.byte()?.try_into().map_err(|_| Malformed("a boolean is neither 0 nor 1"))
    }
}

impl Wire for String {
    fn encode(&self, encoder: &mut Encoder) {
        encoder.text(self.as_bytes());
    }

    fn decode(decoder: &mut Decoder<'_>) -> Decoded<Self> {
        decoder.text(|bytes| str::from_utf8(bytes).ok().map(String::from))
    }
}

impl Wire for Key {
    #[inline(always)]
    fn encode(&self, encoder: &mut Encoder) {
        if let Key::Inline([head, NonZeroU64::MAX]) = self {
            encoder.bytes.push(inline_string::length(head.get()) as u8);
            return inline_string::append(head.get(), &mut encoder.bytes);
        }
        encoder.text(self.as_bytes());
    }

    #[inline(always)]
    fn decode(decoder: &mut Decoder<'_>) -> Decoded<Self> {
        match decoder.ascii_word() {
            Some(word) => Ok(Key::from_word(word)),
            None => decoder.text(Key::from_utf8),
        }
    }
}

impl Wire for Object {
    fn encode(&self, encoder: &mut Encoder) {
        Value::from(self.clone()).encode(encoder);
    }

    fn decode(decoder: &mut Decoder<'_>) -> Decoded<Self> {
        decoder.read::<Value>()?.into_object().ok_or(Malformed("an object is missing"))
    }
}

impl<T: Wire> Wire for Option<T> {
    fn encode(&self, encoder: &mut Encoder) {
        self.is_some().encode(encoder);
        if let Some(inner) = self {
            inner.encode(encoder);
        }
    }

    fn decode(decoder: &mut Decoder<'_>) -> Decoded<Self> {
        decoder.read::<bool>()?.then(|| decoder.read()).transpose()
    }
}

impl<T: Wire> Wire for Box<T> {
    fn encode(&self, encoder: &mut Encoder) {
        T::encode(self, encoder);
    }

    fn decode(decoder: &mut Decoder<'_>) -> Decoded<Self> {
        decoder.nested(T::decode).map(Box::new)
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn encode(&self, encoder: &mut Encoder) {
        encoder.list(self.iter());
    }

    fn decode(decoder: &mut Decoder<'_>) -> Decoded<Self> {
        decoder.list(T::decode)
    }
}

impl<T: Wire> Wire for Box<[T]> {
    fn encode(&self, encoder: &mut Encoder) {
        encoder.list(self.iter());
    }

    fn decode(decoder: &mut Decoder<'_>) -> Decoded<Self> {
        decoder.list(T::decode).map(Vec::into_boxed_slice)
    }
}

impl<T: Wire> Wire for SmallVec<[T; 1]> {
    fn encode(&self, encoder: &mut Encoder) {
        encoder.list(self.iter());
    }

    fn decode(decoder: &mut Decoder<'_>) -> Decoded<Self> {
        (0..decoder.length()?).map(|_| decoder.read()).collect()
    }
}

impl<A: Wire, B: Wire> Wire for (A, B) {
    fn encode(&self, encoder: &mut Encoder) {
        self.0.encode(encoder);
        self.1.encode(encoder);
    }

    fn decode(decoder: &mut Decoder<'_>) -> Decoded<Self> {
        Ok((decoder.read()?, decoder.read()?))
    }
}

wire_enum!(ErrorKind {
    0 Name, 1 Key, 2 Index, 3 Type, 4 Value, 5 Attribute, 6 ZeroDivision, 7 Overflow,
    8 Validation, 9 Model, 10 Script, 11 Tool, 12 Http, 13 Timeout, 14 Failure, 15 Limit,
});
