//! The encoding of stored formats: varints, counted lists, and values that keep their sharing.
//!
//! Every stored type lists its fields and tags on purpose, through [`wire_struct!`] or [`wire_enum!`], so that
//! rearranging a type in memory never changes a file. Decoding trusts nothing and only ever returns an error.

mod envelope;
mod value;

use std::num::NonZeroU64;

use smallvec::SmallVec;

pub(crate) use self::envelope::Format;
pub use self::envelope::LoadError;
use crate::value::{Key, Value, inline_string};
use crate::{ErrorKind, Object};

/// What is wrong with bytes whose checksum was right.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(pub &'static str);

pub(crate) type Decoded<T> = Result<T, Malformed>;

pub(crate) fn ensure(condition: bool, message: &'static str) -> Decoded<()> {
    if condition { Ok(()) } else { Err(Malformed(message)) }
}

pub(crate) trait Wire: Sized {
    fn encode(&self, encoder: &mut Encoder);
    fn decode(decoder: &mut Decoder<'_>) -> Decoded<Self>;
}

#[derive(Default)]
pub(crate) struct Encoder {
    pub bytes: Vec<u8>,
    /// The number given to each shared allocation that has been written.
    shared: foldhash::HashMap<usize, u64>,
    ignores_sharing: bool,
}

impl Encoder {
    /// Makes the bytes depend on the values alone, and not on who else holds them at the moment.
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

pub(crate) struct Decoder<'a> {
    rest: &'a [u8],
    shared: Vec<Value>,
    ignores_sharing: bool,
    depth: u32,
    /// The format version of the bytes.
    version: u16,
}

impl<'a> Decoder<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Decoder { rest: bytes, shared: Vec::new(), ignores_sharing: false, depth: 0, version: u16::MAX }
    }

    /// Refuses values that name earlier ones, so that nothing decoded is larger, written out, than its bytes.
    pub fn without_sharing(&mut self) {
        self.ignores_sharing = true;
    }

    #[inline(always)]
    pub fn read<T: Wire>(&mut self) -> Decoded<T> {
        T::decode(self)
    }

    /// Reads something that the format has had since `version`. In older bytes it is the default.
    pub fn read_since<T: Wire + Default>(&mut self, version: u16) -> Decoded<T> {
        if self.version >= version { self.read() } else { Ok(T::default()) }
    }

    pub fn skip_rest(&mut self) {
        self.rest = &[];
    }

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

    /// The length of something whose every item takes at least a byte.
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

    /// Reads a text if it is ASCII that packs into a word, and otherwise nothing.
    #[inline(always)]
    fn ascii_word(&mut self) -> Option<u64> {
        let [length @ ..=8, rest @ ..] = self.rest else { return None };
        let word = inline_string::ascii_prefix(*rest.first_chunk()?, *length)?;
        self.rest = &rest[usize::from(*length)..];
        Some(word)
    }

    #[inline]
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Decoded<T>) -> Decoded<Vec<T>> {
        /// A length is only a claim until its items have been read.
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

    /// Every recursive type passes through a list or a box, and so through here.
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

/// Stores a struct as the listed fields, in that order.
///
/// Fields under `since N` are in format version N and later ones. Those, in an older file, and the `unstored` fields get
/// their default.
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

/// Stores an enum as the listed tag of its variant, and then that variant's fields.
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
        decoder.byte()?.try_into().map_err(|_| Malformed("a flag is neither set nor clear"))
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
