//! The stored encoding of values, which preserves sharing.
//!
//! A value is a one-byte tag followed by its payload. A snapshot often holds the same data many times, for example in
//! every branch that inherited a dictionary. Writing each copy would multiply the size of the snapshot, and of the
//! restored run.
//!
//! An allocation with several owners is therefore written only once, with [`SHARED_FLAG`] set in its tag. The encoder
//! and the decoder both number such values in the order in which they are completed, and each later occurrence is a
//! [`BACK_REFERENCE`] to that number. A layered object is written as its base, which is usually a back-reference, and
//! then its own entries.
//!
//! The content of a file is written once even if it has several allocations. For a store, which keeps each file once over
//! all its runs, the contents are left out altogether and handed over in a list.

use std::borrow::Borrow;

use super::{Decoded, Decoder, Encoder, Format, LoadError, Malformed, Wire, ensure};
use crate::value::{Entry, Key, MAX_NESTING, Object, Repr, Value, WRAPPER_NESTING, inline_string};

const NULL: u8 = 0;
const FALSE: u8 = 1;
const TRUE: u8 = 2;
const UNSET: u8 = 3;
const INTEGER: u8 = 4;
const FLOAT: u8 = 5;
const TEXT: u8 = 6;
const ARRAY: u8 = 7;
const OBJECT: u8 = 8;
/// A layered object: its base, and then the entries of its top layer.
const LAYERED: u8 = 9;
/// The number of a shared value that was written earlier.
const BACK_REFERENCE: u8 = 10;
/// An integer beyond 64 bits, as decimal text.
const BIG_INTEGER: u8 = 11;
/// The content of a file that was left out, as its index in the list of those.
const SEPARATE_FILE: u8 = 12;
/// Set in the tag of a value that back-references may refer to. The value gets the next number once it is complete.
const SHARED_FLAG: u8 = 0x80;

const FORMAT: Format = Format { magic: *b"\x89FLOWV", version: 1, what: "stored value" };

impl Value {
    /// Encodes the value for storage. Unlike JSON, this keeps shared data shared, and has a checksum.
    ///
    /// It returns `None` for a value that nests too deeply to be used in a run.
    pub fn to_bytes(&self) -> Option<Vec<u8>> {
        self.nests_within(MAX_NESTING + WRAPPER_NESTING).then(|| FORMAT.encode(64, |encoder| self.encode(encoder)))
    }

    /// Decodes what [`to_bytes`](Self::to_bytes) wrote, in this version of flowc or an earlier one.
    pub fn from_bytes(bytes: &[u8]) -> Result<Value, LoadError> {
        Value::from_bytes_and_files(bytes, &[])
    }

    /// As [`to_bytes`](Self::to_bytes), but returns the distinct [contents of files](Self::is_file_data) separately.
    pub fn to_bytes_and_files(&self) -> Option<(Vec<u8>, Vec<Value>)> {
        let encode = || FORMAT.encode_with_files(64, |encoder| self.encode(encoder));
        self.nests_within(MAX_NESTING + WRAPPER_NESTING).then(encode)
    }

    /// Decodes what [`to_bytes_and_files`](Self::to_bytes_and_files) returned.
    pub fn from_bytes_and_files(bytes: &[u8], files: &[Value]) -> Result<Value, LoadError> {
        FORMAT.decode_with_files(bytes, files, |decoder| decoder.read())
    }
}

/// The most common values are handled inline, and the rest by `encode_slow` and `decode_slow`.
impl Wire for Value {
    #[inline(always)]
    fn encode(&self, encoder: &mut Encoder) {
        match self.0 {
            Repr::Null => encoder.bytes.push(NULL),
            Repr::Integer(number) => {
                encoder.bytes.push(INTEGER);
                number.encode(encoder);
            }
            Repr::InlineText(word) => {
                encoder.bytes.extend_from_slice(&[TEXT, inline_string::length(word) as u8]);
                inline_string::append(word, &mut encoder.bytes);
            }
            _ => self.encode_slow(encoder),
        }
    }

    #[inline(always)]
    fn decode(decoder: &mut Decoder<'_>) -> Decoded<Self> {
        match decoder.byte()? {
            NULL => Ok(Value::NULL),
            INTEGER => Ok(decoder.read::<i64>()?.into()),
            TEXT => match decoder.ascii_word() {
                Some(word) => Ok(Value(Repr::InlineText(word))),
                None => Value::decode_text(decoder),
            },
            tag => Value::decode_slow(tag, decoder),
        }
    }
}

impl Value {
    #[inline(never)]
    fn encode_slow(&self, encoder: &mut Encoder) {
        if encoder.ignores_sharing || !self.is_file_data() {
            return self.encode_or_refer(encoder);
        }
        let number = encoder.files.number_of(self);
        if encoder.separates_files {
            encoder.bytes.push(SEPARATE_FILE);
            encoder.varint(number as u64);
        } else {
            encoder.files.contents[number].clone().encode_or_refer(encoder);
        }
    }

    /// Writes the value, or a back-reference if its allocation has been written before.
    #[inline(always)]
    fn encode_or_refer(&self, encoder: &mut Encoder) {
        let address = self.shared_address().filter(|_| !encoder.ignores_sharing);
        if let Some(&number) = address.and_then(|address| encoder.shared.get(&address)) {
            encoder.bytes.push(BACK_REFERENCE);
            return encoder.varint(number);
        }
        let mut tag = |tag: u8| encoder.bytes.push(if address.is_some() { tag | SHARED_FLAG } else { tag });
        match &self.0 {
            Repr::Null => tag(NULL),
            Repr::False => tag(FALSE),
            Repr::True => tag(TRUE),
            Repr::Unset => tag(UNSET),
            Repr::Integer(number) => {
                tag(INTEGER);
                number.encode(encoder);
            }
            Repr::Float(bits) | Repr::NonFinite(bits) => {
                tag(FLOAT);
                // The low bytes of a round float are zero, but a varint omits only high zero bytes, so the bytes are
                // swapped.
                encoder.varint(bits.swap_bytes());
            }
            Repr::InlineText(_) | Repr::Text(_) | Repr::LongText(_) => {
                tag(TEXT);
                encoder.text(self.text_bytes().unwrap_or_default());
            }
            Repr::BigInteger(integer) => {
                tag(BIG_INTEGER);
                encoder.text(integer.text().as_bytes());
            }
            Repr::Array(array) => {
                tag(ARRAY);
                encoder.list(array.items().iter());
            }
            Repr::Object(object) => {
                let base = object.base();
                tag(if base.is_some() { LAYERED } else { OBJECT });
                if let Some(base) = base {
                    base.encode(encoder);
                }
                encoder.list(object.own_entries().iter());
            }
        }
        if let Some(address) = address {
            encoder.shared.insert(address, encoder.shared.len() as u64);
        }
    }

    #[inline(never)]
    fn decode_text(decoder: &mut Decoder<'_>) -> Decoded<Self> {
        decoder.text(Value::from_utf8)
    }

    #[inline(never)]
    fn decode_slow(tag: u8, decoder: &mut Decoder<'_>) -> Decoded<Self> {
        let value = match tag & !SHARED_FLAG {
            NULL => Value::NULL,
            FALSE => false.into(),
            TRUE => true.into(),
            UNSET => Value::UNSET,
            INTEGER => decoder.read::<i64>()?.into(),
            FLOAT => Value::from_any_f64(f64::from_bits(decoder.varint()?.swap_bytes())),
            TEXT => Value::decode_text(decoder)?,
            BIG_INTEGER => {
                let digits = Value::decode_text(decoder)?;
                let integer = digits.as_str().and_then(|digits| Value::from_digits(digits, 10));
                integer.ok_or(Malformed("an integer is invalid or too long"))?
            }
            ARRAY => decoder.read::<Vec<Value>>()?.into(),
            OBJECT => {
                Object::from_distinct(decoder.read()?).map_err(|_| Malformed("an object has a duplicate key"))?.into()
            }
            LAYERED => layered(decoder)?,
            BACK_REFERENCE => {
                let number = decoder.read::<u32>()? as usize;
                decoder.shared.get(number).ok_or(Malformed("it refers to a missing value"))?.clone()
            }
            SEPARATE_FILE => {
                let number = decoder.read::<u32>()? as usize;
                decoder.files.get(number).ok_or(Malformed("it refers to a missing file"))?.clone()
            }
            _ => return Err(Malformed("it has an unknown kind of value")),
        };
        ensure(value.nests_within(MAX_NESTING + WRAPPER_NESTING), "a value nests too deeply")?;
        if tag & SHARED_FLAG != 0 && !decoder.ignores_sharing {
            decoder.shared.push(value.clone());
        }
        Ok(value)
    }
}

fn layered(decoder: &mut Decoder<'_>) -> Decoded<Value> {
    let base = decoder.nested(Decoder::read)?;
    Object::layered(base, decoder.read()?).map(Value::from).ok_or(Malformed("a layered object does not match its base"))
}

impl Wire for Entry {
    #[inline(always)]
    fn encode(&self, encoder: &mut Encoder) {
        self.key.encode(encoder);
        self.value.encode(encoder);
    }

    #[inline(always)]
    fn decode(decoder: &mut Decoder<'_>) -> Decoded<Self> {
        Ok(Entry { key: Key::decode(decoder)?, value: decoder.read()? })
    }
}

impl Encoder {
    /// Writes `fields` as an object, without building one. It takes a number as a shared object does, under the address
    /// of its `owner`.
    pub fn object<'a, T>(&mut self, owner: &T, fields: impl ExactSizeIterator<Item = (&'a str, impl Borrow<Value>)>) {
        self.bytes.push(OBJECT | SHARED_FLAG);
        self.varint(fields.len() as u64);
        for (key, value) in fields {
            self.text(key.as_bytes());
            value.borrow().encode(self);
        }
        self.shared.insert(std::ptr::from_ref(owner).addr(), self.shared.len() as u64);
    }
}
