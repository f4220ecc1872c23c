//! Stored values. An allocation that is held more than once is written once, numbered, and then named by its number.

use super::{Decoded, Decoder, Encoder, Malformed, Wire, ensure};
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
/// An object as changes to another: that other, and then its own entries.
const LAYERED: u8 = 9;
/// The number of a value that came earlier.
const BACK_REFERENCE: u8 = 10;
/// An integer beyond 64 bits, as decimal text.
const BIG_INTEGER: u8 = 11;
/// Added to a tag when the value takes the next number, once it is complete.
const SHARED_FLAG: u8 = 0x80;

/// The commonest values are dealt with in line.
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
                // Round numbers end in zero bytes, which a varint drops only from the high end.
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
                integer.ok_or(Malformed("an integer is misspelled or too long"))?
            }
            ARRAY => decoder.read::<Vec<Value>>()?.into(),
            OBJECT => Object::from_distinct(decoder.read()?).map_err(|_| Malformed("a key repeats"))?.into(),
            LAYERED => layered(decoder)?,
            BACK_REFERENCE => {
                let number = decoder.read::<u32>()? as usize;
                decoder.shared.get(number).ok_or(Malformed("it names a value that is not there"))?.clone()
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
    Object::layered(base, decoder.read()?).map(Value::from).ok_or(Malformed("an object does not fit its base"))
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
