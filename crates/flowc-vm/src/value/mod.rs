//! Values: two words each, copied by reference count, and written in place only while unshared.
//!
//! Every variant carries one word of payload, which lets a value travel in two registers. Short text lives in that
//! word. Each array and object records a bound on its own nesting, so the nesting limit is checked without a walk, and
//! code that recurses over a value (dropping included) is safe once the value has entered a run.

mod array;
mod big_integer;
mod char_index;
mod convert;
mod deserialize;
mod footprint;
mod inline_cache;
pub(crate) mod inline_string;
mod key;
mod map;
mod nesting;
mod object;
mod prefetch;
mod serde_convert;
mod serialize;
#[cfg(test)]
mod tests;

use std::cmp::Ordering;

use arcstr::ArcStr;
use triomphe::Arc;

pub(crate) use self::array::Array;
pub(crate) use self::big_integer::BigInteger;
pub(crate) use self::char_index::IndexedText;
use self::char_index::LongText;
pub(crate) use self::deserialize::{BigIntegers, ValueSeed};
pub(crate) use self::footprint::Footprint;
pub(crate) use self::inline_cache::CachedKey;
pub use self::key::Key;
pub(crate) use self::key::Probe;
pub(crate) use self::map::Entry;
pub(crate) use self::nesting::{MAX_NESTING, WRAPPER_NESTING};
pub(crate) use self::object::Entries;
pub use self::object::Object;
pub(crate) use self::prefetch::prefetch_elements;
pub use self::serde_convert::ConvertError;

/// Null, a boolean, an integer, a finite float, text, an array, or an object that keeps insertion order.
///
/// Cloning is cheap, and a clone never sees a write to the original. Numbers are equal when their values are, and
/// objects whatever the order of their keys.
///
/// An integer beyond 64 bits keeps its digits: see [`Value::as_big_integer`]. Read JSON text with
/// [`Value::from_json`], because `serde_json`'s own readers round such an integer before this type sees it.
///
/// ```
/// use flowc_vm::Value;
///
/// #[derive(serde::Serialize, serde::Deserialize, Debug, PartialEq)]
/// struct Order { sku: String, count: u32 }
///
/// let order = Order { sku: "tea".into(), count: 2 };
/// let value = Value::from_serde(&order)?;
/// assert_eq!(value, Value::from_json(r#"{"sku": "tea", "count": 2}"#)?);
/// assert_eq!(value.get("sku").and_then(Value::as_str), Some("tea"));
/// assert_eq!(value.to_serde::<Order>()?, order);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Default)]
pub struct Value(pub(crate) Repr);

#[derive(Clone, Default)]
pub(crate) enum Repr {
    #[default]
    Null,
    False,
    True,
    /// Marks a local's slot that holds nothing yet. It never leaves that slot.
    Unset,
    Integer(i64),
    /// The bits of a finite float; an `f64` here would make the payload need a register of another class.
    Float(u64),
    /// The bits of an infinity or NaN, as a step of a condition may give. To all but conditions it is null.
    NonFinite(u64),
    /// All text of up to eight bytes, packed.
    InlineText(u64),
    Text(ArcStr),
    LongText(Arc<LongText>),
    Array(Array),
    Object(Object),
    /// Only an integer that does not fit `Integer`.
    BigInteger(Arc<BigInteger>),
}

const _: () = assert!(size_of::<Value>() == 16 && size_of::<Option<Value>>() == 16);

/// A value, opened for matching.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum View<'a> {
    Null,
    Bool(bool),
    Integer(i64),
    /// A float, or the float nearest to an integer that does not fit `i64`. [`Value::as_big_integer`] tells the two
    /// apart, and gives the digits of the integer.
    Float(f64),
    Text(&'a str),
    Array(&'a [Value]),
    Object(&'a Object),
}

impl Value {
    /// Null.
    pub const NULL: Value = Value(Repr::Null);
    pub(crate) const UNSET: Value = Value(Repr::Unset);

    /// The float, unless it is infinite or not a number.
    #[inline]
    pub fn from_f64(number: f64) -> Option<Value> {
        number.is_finite().then(|| Value(Repr::Float(number.to_bits())))
    }

    /// For the steps of a condition, which may pass through infinities and NaN.
    pub(crate) fn from_any_f64(number: f64) -> Value {
        Value::from_f64(number).unwrap_or(Value(Repr::NonFinite(number.to_bits())))
    }

    /// Opens the value for matching.
    #[inline]
    pub fn view(&self) -> View<'_> {
        match &self.0 {
            Repr::Null | Repr::Unset | Repr::NonFinite(_) => View::Null,
            Repr::False => View::Bool(false),
            Repr::True => View::Bool(true),
            Repr::Integer(number) => View::Integer(*number),
            Repr::Float(bits) => View::Float(f64::from_bits(*bits)),
            Repr::InlineText(word) => {
                View::Text(inline_string::as_str(bytemuck::bytes_of(word), inline_string::length(*word)))
            }
            Repr::Text(text) => View::Text(text),
            Repr::LongText(text) => View::Text(text.as_str()),
            Repr::Array(array) => View::Array(array.items()),
            Repr::Object(object) => View::Object(object),
            Repr::BigInteger(integer) => View::Float(integer.nearest_float()),
        }
    }

    /// Whether it is null.
    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self.0, Repr::Null)
    }

    /// The boolean, if it is one.
    #[inline]
    pub fn as_bool(&self) -> Option<bool> {
        match self.0 {
            Repr::False => Some(false),
            Repr::True => Some(true),
            _ => None,
        }
    }

    /// The integer, if it is one that fits `i64`.
    #[inline]
    pub fn as_i64(&self) -> Option<i64> {
        if let Repr::Integer(number) = self.0 { Some(number) } else { None }
    }

    /// The number, if it is one; a large integer is rounded.
    #[inline]
    pub fn as_f64(&self) -> Option<f64> {
        match &self.0 {
            Repr::Integer(number) => Some(*number as f64),
            Repr::Float(bits) => Some(f64::from_bits(*bits)),
            Repr::BigInteger(integer) => Some(integer.nearest_float()),
            _ => None,
        }
    }

    /// The text, if it is text.
    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        if let View::Text(text) = self.view() { Some(text) } else { None }
    }

    /// The elements, if it is an array.
    #[inline]
    pub fn as_array(&self) -> Option<&[Value]> {
        if let Repr::Array(array) = &self.0 { Some(array.items()) } else { None }
    }

    /// The object, if it is one.
    #[inline]
    pub fn as_object(&self) -> Option<&Object> {
        if let Repr::Object(object) = &self.0 { Some(object) } else { None }
    }

    /// The object, if it is one.
    #[inline]
    pub fn into_object(self) -> Option<Object> {
        if let Repr::Object(object) = self.0 { Some(object) } else { None }
    }

    /// The value at `key`, if this is an object that has it.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_object()?.get(key)
    }

    /// The bytes of text. Cheaper than `as_str`, which must validate packed text.
    #[inline]
    pub(crate) fn text_bytes(&self) -> Option<&[u8]> {
        match &self.0 {
            Repr::InlineText(word) => Some(&bytemuck::bytes_of(word)[..inline_string::length(*word)]),
            Repr::Text(text) => Some(text.as_bytes()),
            Repr::LongText(text) => Some(text.as_str().as_bytes()),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn is_unset(&self) -> bool {
        matches!(self.0, Repr::Unset)
    }

    #[inline]
    pub(crate) fn is_text(&self) -> bool {
        matches!(self.0, Repr::InlineText(_) | Repr::Text(_) | Repr::LongText(_))
    }

    #[inline]
    pub(crate) fn is_container(&self) -> bool {
        matches!(self.0, Repr::Array(_) | Repr::Object(_))
    }

    #[inline(always)]
    pub(crate) fn is_ref_counted(&self) -> bool {
        matches!(self.0, Repr::Text(_) | Repr::LongText(_) | Repr::Array(_) | Repr::Object(_) | Repr::BigInteger(_))
    }

    /// Drops it, without a call when there is no reference count.
    #[inline(always)]
    pub(crate) fn discard(self) {
        if self.is_ref_counted() { drop(self) } else { std::mem::forget(self) }
    }

    /// `*self = value`, by way of [`Self::discard`].
    #[inline(always)]
    pub(crate) fn assign(&mut self, value: Value) {
        std::mem::replace(self, value).discard();
    }

    /// Its object, which is made first if it is anything else.
    #[inline(always)]
    pub(crate) fn object_mut(&mut self) -> &mut Object {
        if !matches!(self.0, Repr::Object(_)) {
            *self = Object::new().into();
        }
        match &mut self.0 {
            Repr::Object(object) => object,
            _ => unreachable!("it was just made an object"),
        }
    }

    /// Appends to its array, which is made first if it is anything else.
    #[inline]
    pub(crate) fn push(&mut self, item: Value, allocated: &mut usize) {
        match &mut self.0 {
            Repr::Array(array) => array.push(item, allocated),
            _ => *self = vec![item].into(),
        }
    }

    /// The value at `key`, if this is an object that has it.
    #[inline(always)]
    pub(crate) fn find(&self, key: &Key) -> Option<&Value> {
        self.as_object()?.find(key.probe())
    }

    /// Names the type of the value for use in a message, such as "an array" or "text".
    pub fn description(&self) -> &'static str {
        match self.view() {
            View::Null => "null",
            View::Bool(_) => "a boolean",
            View::Integer(_) | View::Float(_) => "a number",
            View::Text(_) => "text",
            View::Array(_) => "an array",
            View::Object(_) => "an object",
        }
    }

    /// The address of its allocation, if something else may hold that too.
    pub(crate) fn shared_address(&self) -> Option<usize> {
        match &self.0 {
            Repr::Text(text) => (ArcStr::strong_count(text) != Some(1)).then(|| text.as_ptr().addr()),
            Repr::LongText(text) => (!text.is_unique()).then(|| text.as_ptr().addr()),
            Repr::Array(array) => array.shared_address(),
            Repr::Object(object) => object.shared_address(),
            Repr::BigInteger(integer) => (!integer.is_unique()).then(|| integer.as_ptr().addr()),
            _ => None,
        }
    }

    /// Appends to text, in place when nothing else holds it. Returns the bytes allocated.
    pub(crate) fn append_text(&mut self, tail: &str) -> usize {
        /// Below this, a new exact allocation is cheaper than a buffer with room to grow.
        const MIN_GROWABLE_BYTES: usize = 128;
        if let Repr::LongText(text) = &mut self.0
            && let Some(text) = Arc::get_mut(text)
        {
            text.push_str(tail);
            return 2 * tail.len();
        }
        let joined = [self.as_str().unwrap_or_default(), tail].concat();
        let length = joined.len();
        *self = if length < MIN_GROWABLE_BYTES { Value::from(joined) } else { Value::long_text(joined) };
        length
    }
}

/// Orders an integer and a float exactly, which converting either to the other's type would not.
pub(crate) fn compare_mixed(integer: i64, float: f64) -> Option<Ordering> {
    match (integer as f64).partial_cmp(&float)? {
        Ordering::Equal => Some(i128::from(integer).cmp(&(float as i128))),
        unequal => Some(unequal),
    }
}

impl Clone for Value {
    #[inline(always)]
    fn clone(&self) -> Self {
        Value(self.0.clone())
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Repr::BigInteger(integer), _) => return integer.compare(other) == Some(Ordering::Equal),
            (_, Repr::BigInteger(integer)) => return integer.compare(self) == Some(Ordering::Equal),
            _ => {}
        }
        match (self.view(), other.view()) {
            (View::Null, View::Null) => true,
            (View::Bool(left), View::Bool(right)) => left == right,
            (View::Integer(left), View::Integer(right)) => left == right,
            (View::Float(left), View::Float(right)) => left == right,
            (View::Integer(integer), View::Float(float)) | (View::Float(float), View::Integer(integer)) => {
                compare_mixed(integer, float) == Some(Ordering::Equal)
            }
            (View::Text(left), View::Text(right)) => left == right,
            (View::Array(left), View::Array(right)) => std::ptr::eq(left, right) || left == right,
            (View::Object(left), View::Object(right)) => left == right,
            _ => false,
        }
    }
}
