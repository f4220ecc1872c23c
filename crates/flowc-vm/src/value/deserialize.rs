//! Implements serde's `Deserialize` for values, so that they can be read from any self-describing format.
//!
//! The work is done by [`ValueSeed`], a `DeserializeSeed` that carries options down the recursion: how many levels of
//! nesting remain, whether a duplicate key is an error, and how to recover integers beyond 64 bits. The `json` module
//! uses the seed directly to set those options.

use std::cell::RefCell;
use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::{Entry, Key, MAX_NESTING, Object, Repr, Value, WRAPPER_NESTING};

/// A duplicate key keeps its last value.
impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        ValueSeed::new(false).deserialize(deserializer)
    }
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value(Repr::Object(object)) => Ok(object),
            other => Err(de::Error::custom(format_args!("expected an object, found {}", other.description()))),
        }
    }
}

/// How to handle integers beyond 64 bits, which `serde_json` rounds to floats. The `json` module explains the two
/// passes that these variants serve.
pub(crate) enum BigIntegers {
    /// The first pass: fail at any float that may be a rounded integer.
    Unexpected,
    /// The second pass: each `u64` that does not fit `i64` is a placeholder for the next of these integers.
    Listed(RefCell<std::vec::IntoIter<Value>>),
}

/// Deserializes one value with the given options.
#[derive(Clone, Copy)]
pub(crate) struct ValueSeed<'a> {
    levels_left: u8,
    reject_duplicates: bool,
    /// `None` accepts each number as the format gives it.
    big_integers: Option<&'a BigIntegers>,
}

impl ValueSeed<'_> {
    pub fn new(reject_duplicates: bool) -> Self {
        ValueSeed { levels_left: MAX_NESTING, reject_duplicates, big_integers: None }
    }

    /// Returns a seed for data that flowc wrote itself, which may nest a few levels deeper.
    pub fn wrapped() -> Self {
        ValueSeed { levels_left: MAX_NESTING + WRAPPER_NESTING, reject_duplicates: true, big_integers: None }
    }

    pub fn with_big_integers(self, big_integers: &BigIntegers) -> ValueSeed<'_> {
        ValueSeed {
            levels_left: self.levels_left,
            reject_duplicates: self.reject_duplicates,
            big_integers: Some(big_integers),
        }
    }

    /// Returns the seed for a container's children, or fails if they would exceed the nesting limit.
    fn inside<E: de::Error>(self) -> Result<Self, E> {
        match self.levels_left.checked_sub(1) {
            Some(levels_left) => Ok(ValueSeed { levels_left, ..self }),
            None => Err(E::custom(format_args!("the data exceeds the nesting limit of {MAX_NESTING} levels"))),
        }
    }
}

impl<'de> DeserializeSeed<'de> for ValueSeed<'_> {
    type Value = Value;

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for ValueSeed<'_> {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::NULL)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::NULL)
    }

    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        self.deserialize(deserializer)
    }

    fn visit_bool<E>(self, boolean: bool) -> Result<Value, E> {
        Ok(boolean.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Value, E> {
        match (i64::try_from(number), self.big_integers) {
            (Ok(number), _) => Ok(number.into()),
            (_, Some(BigIntegers::Listed(integers))) => {
                integers.borrow_mut().next().ok_or_else(|| E::custom("a large integer could not be read"))
            }
            _ => Ok(number.into()),
        }
    }

    fn visit_i128<E>(self, number: i128) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_u128<E>(self, number: u128) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Value, E> {
        if number.abs() >= i64::MAX as f64 && matches!(self.big_integers, Some(BigIntegers::Unexpected)) {
            return Err(E::custom("this number may be a rounded integer"));
        }
        Value::from_f64(number).ok_or_else(|| E::custom(format_args!("{number} is not a finite number")))
    }

    #[inline]
    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Value, A::Error> {
        let inside = self.inside()?;
        let mut items = Vec::new();
        while let Some(item) = sequence.next_element_seed(inside)? {
            items.push(item);
        }
        shrink(&mut items);
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let inside = self.inside()?;
        let mut entries = Vec::new();
        while let Some(key) = map.next_key_seed(KeySeed)? {
            entries.push(Entry { key, value: map.next_value_seed(inside)? });
        }
        shrink(&mut entries);
        match Object::from_distinct(entries) {
            Ok(object) => Ok(object.into()),
            Err((at, entries)) if self.reject_duplicates => Err(de::Error::custom(format_args!(
                "duplicate key {:?} in the object that ends",
                entries[at].key.as_str()
            ))),
            Err((_, entries)) => Ok(Object::from_entries(entries).into()),
        }
    }
}

/// Drops spare capacity of more than one item. Parsed data is usually kept for a long time and rarely grows.
#[inline]
fn shrink<T>(items: &mut Vec<T>) {
    if items.capacity() > items.len() + 1 {
        // Shrinking in place would not return any memory to the allocator, so the items are moved.
        let mut exact = Vec::with_capacity(items.len());
        exact.append(items);
        *items = exact;
    }
}

/// Deserializes a key without allocating a `String` first.
struct KeySeed;

impl<'de> DeserializeSeed<'de> for KeySeed {
    type Value = Key;

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Key, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for KeySeed {
    type Value = Key;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a text key")
    }

    #[inline]
    fn visit_str<E>(self, text: &str) -> Result<Key, E> {
        Ok(Key::new(text))
    }
}
