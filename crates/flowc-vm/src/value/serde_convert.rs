//! Converts between values and any Rust type that implements serde's traits.
//!
//! `from_serde` writes the Rust value as JSON text and parses that text, so the result is exactly what `serde_json`
//! would give. `to_serde` needs no text: [`Reader`] implements serde's `Deserializer` directly over a borrowed value,
//! so the result can borrow strings from it. An error names the path to the part that did not match.

use serde::de::value::{BorrowedStrDeserializer, Error, MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{Error as _, IntoDeserializer, Visitor};
use serde::{Deserialize, Deserializer, Serialize, forward_to_deserialize_any};

use super::{Object, Value, View};
use crate::json::{JsonError, MAX_OUTPUT, deduct_minimum_size};

/// A Rust value has no JSON form, or a value does not match a Rust type.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct ConvertError(Cause);

#[derive(Debug, thiserror::Error)]
enum Cause {
    /// The Rust value cannot be written as JSON.
    #[error("{0}")]
    Serialize(serde_json::Error),
    /// The data is too large or nests too deeply.
    #[error("{0}")]
    Json(JsonError),
    /// Some part of the value does not match the Rust type. The error holds the path to that part.
    #[error("{0}")]
    Deserialize(serde_path_to_error::Error<Error>),
    #[error("expected an object, found {0}")]
    NotAnObject(&'static str),
}

/// Rejects a value whose shared parts would expand beyond the output limit, because serde visits each part every time.
fn check_size(value: &Value) -> Result<(), ConvertError> {
    deduct_minimum_size(value, &mut { MAX_OUTPUT }).map_err(|_| ConvertError(Cause::Json(JsonError::TOO_LARGE)))
}

impl Value {
    /// Converts Rust data to the value that `serde_json` would write for it. An infinity or NaN becomes null.
    pub fn from_serde(data: &(impl Serialize + ?Sized)) -> Result<Value, ConvertError> {
        let json = serde_json::to_string(data).map_err(|error| ConvertError(Cause::Serialize(error)))?;
        Value::from_lenient_json(&json).map_err(|error| ConvertError(Cause::Json(error)))
    }

    /// Converts the value to any type that `serde_json` could read. A whole float, such as the result of `4 / 2`, also
    /// converts to an integer type.
    ///
    /// An integer beyond 64 bits is rounded only for `f32` and `f64`. Any other type that cannot hold it gives an
    /// error.
    pub fn to_serde<'a, T: Deserialize<'a>>(&'a self) -> Result<T, ConvertError> {
        check_size(self)?;
        serde_path_to_error::deserialize(Reader::of(self)).map_err(|error| ConvertError(Cause::Deserialize(error)))
    }
}

impl Object {
    /// Like [`Value::from_serde`], for a struct or map.
    pub fn from_serde(data: &(impl Serialize + ?Sized)) -> Result<Object, ConvertError> {
        let value = Value::from_serde(data)?;
        let found = value.description();
        value.into_object().ok_or(ConvertError(Cause::NotAnObject(found)))
    }

    /// Like [`Value::to_serde`].
    pub fn to_serde<'a, T: Deserialize<'a>>(&'a self) -> Result<T, ConvertError> {
        check_size(&self.clone().into())?;
        serde_path_to_error::deserialize(Reader(View::Object(self), None))
            .map_err(|error| ConvertError(Cause::Deserialize(error)))
    }
}

/// A deserializer over a value. The second field holds the digits of an integer beyond 64 bits.
struct Reader<'a>(View<'a>, Option<&'a str>);

impl<'a> Reader<'a> {
    fn of(value: &'a Value) -> Self {
        Reader(value.view(), value.as_big_integer())
    }
}

/// Parses `digits` as the narrowest integer type that can hold them, and visits that. Returns the visitor as the error
/// if no type can.
fn visit_integer<'a, V: Visitor<'a>>(digits: &str, visitor: V) -> Result<Result<V::Value, Error>, V> {
    Ok(match (digits.parse(), digits.parse(), digits.parse(), digits.parse()) {
        (Ok(number), ..) => visitor.visit_i64(number),
        (_, Ok(number), ..) => visitor.visit_u64(number),
        (.., Ok(number), _) => visitor.visit_i128(number),
        (.., Ok(number)) => visitor.visit_u128(number),
        _ => return Err(visitor),
    })
}

/// A deserializer over a key. It can also parse the key as an integer, for a type such as `HashMap<u32, _>`.
struct KeyReader<'a>(&'a str);

fn fields(object: &Object) -> MapDeserializer<'_, impl Iterator<Item = (KeyReader<'_>, Reader<'_>)>, Error> {
    MapDeserializer::new(object.iter().map(|(key, value)| (KeyReader(key), Reader::of(value))))
}

/// Defines the methods that both deserializers share. Every integer type is forwarded to `deserialize_i64`, which each
/// deserializer defines for itself.
macro_rules! reader {
    () => {
        type Error = Error;

        reader!(deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i128);
        reader!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128);

        fn deserialize_newtype_struct<V: Visitor<'a>>(self, _: &str, visitor: V) -> Result<V::Value, Error> {
            visitor.visit_newtype_struct(self)
        }

        fn deserialize_f32<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
            self.deserialize_f64(visitor)
        }

        fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
            visitor.visit_unit()
        }

        forward_to_deserialize_any! {
            <W: Visitor<'a>>
            bool char str string bytes byte_buf unit unit_struct seq tuple tuple_struct map struct identifier
        }
    };
    ($($integer:ident)+) => {
        $(fn $integer<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
            self.deserialize_i64(visitor)
        })+
    };
}

impl<'a> Deserializer<'a> for Reader<'a> {
    reader!();

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        if let Some(digits) = self.1 {
            let too_large =
                |_| Err(Error::custom("the integer exceeds 128 bits, which is the most that serde carries"));
            return visit_integer(digits, visitor).unwrap_or_else(too_large);
        }
        match self.0 {
            View::Null => visitor.visit_unit(),
            View::Bool(boolean) => visitor.visit_bool(boolean),
            View::Integer(number) => visitor.visit_i64(number),
            View::Float(number) => visitor.visit_f64(number),
            View::Text(text) => visitor.visit_borrowed_str(text),
            View::Array(items) => SeqDeserializer::new(items.iter().map(Reader::of)).deserialize_any(visitor),
            View::Object(object) => fields(object).deserialize_any(visitor),
        }
    }

    fn deserialize_i64<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        /// Beyond this, a float may have been rounded to its whole number.
        const EXACT: f64 = (1u64 << 53) as f64;
        match self.0 {
            View::Float(number) if number.fract() == 0.0 && number.abs() < EXACT => visitor.visit_i64(number as i64),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_f64<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        Reader(self.0, None).deserialize_any(visitor)
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        if let View::Null = self.0 { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_enum<V: Visitor<'a>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Error> {
        match self.0 {
            View::Text(name) => visitor.visit_enum(BorrowedStrDeserializer::new(name)),
            View::Object(object) if object.len() == 1 => visitor.visit_enum(MapAccessDeserializer::new(fields(object))),
            _ => self.deserialize_any(visitor),
        }
    }
}

impl<'a> Deserializer<'a> for KeyReader<'a> {
    reader!();

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_borrowed_str(self.0)
    }

    fn deserialize_i64<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        visit_integer(self.0, visitor).unwrap_or_else(|visitor| self.deserialize_any(visitor))
    }

    fn deserialize_f64<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_any(visitor)
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_enum<V: Visitor<'a>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Error> {
        visitor.visit_enum(BorrowedStrDeserializer::new(self.0))
    }
}

impl<'a> IntoDeserializer<'a, Error> for Reader<'a> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'a> IntoDeserializer<'a, Error> for KeyReader<'a> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[derive(Serialize, Deserialize, Debug, PartialEq)]
    enum Shape {
        Dot,
        Circle(f64),
        Line(u8, u8),
        Square { side: Option<u16> },
    }

    #[derive(Serialize, Deserialize, Debug, PartialEq, PartialOrd, Ord, Eq)]
    struct Id(u64);

    #[derive(Serialize, Deserialize, Debug, PartialEq)]
    struct Drawing<'a> {
        title: &'a str,
        shapes: Vec<Shape>,
        authors: BTreeMap<Id, char>,
        extra: Value,
    }

    #[test]
    fn every_serde_form_round_trips() {
        let drawing = Drawing {
            title: "a \"quoted\" title",
            shapes: vec![Shape::Dot, Shape::Circle(1.0), Shape::Line(1, 2), Shape::Square { side: None }],
            authors: [(Id(7), 'é'), (Id(u64::MAX), 'b')].into(),
            extra: Value::from_json(r#"{"z": 1.0, "a": 9007199254740993}"#).unwrap(),
        };
        let object = Object::from_serde(&drawing).unwrap();
        assert_eq!(serde_json::to_string(&object).unwrap(), serde_json::to_string(&drawing).unwrap());
        let back: Drawing<'_> = object.to_serde().unwrap();
        assert_eq!(serde_json::to_string(&back).unwrap(), serde_json::to_string(&drawing).unwrap());
    }

    #[test]
    fn a_mismatch_names_its_path_and_only_an_exact_float_is_an_integer() {
        let read = |json| Value::from_json(json).unwrap().to_serde::<Vec<Shape>>().map_err(|error| error.to_string());
        assert_eq!(read(r#"[{"Square": {"side": 2.0}}]"#), Ok(vec![Shape::Square { side: Some(2) }]));
        assert_eq!(
            read(r#"["Dot", {"Square": {"side": 2.5}}]"#).unwrap_err(),
            "[1].Square.side: invalid type: floating point `2.5`, expected u16"
        );
        assert!(read(r#"[{"Line": [1, 2, 3]}]"#).unwrap_err().contains("invalid length 3"));
        assert!(Value::from_json("1e18").unwrap().to_serde::<i64>().is_err());
        assert_eq!(Object::from_serde(&[1]).unwrap_err().to_string(), "expected an object, found an array");
    }

    #[test]
    fn a_value_that_is_huge_through_sharing_is_refused() {
        let huge = (0..100).fold(Value::from("x".repeat(1 << 20)), |half, _| vec![half.clone(), half].into());
        assert!(huge.to_serde::<serde::de::IgnoredAny>().unwrap_err().to_string().contains("output limit"));
    }
}
