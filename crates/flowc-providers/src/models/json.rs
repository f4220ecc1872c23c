//! Helpers with which the codecs read and build JSON.
//!
//! The codecs work on flowc's own [`Value`] rather than on serde structs. A `Value` keeps the order of keys, every
//! digit of an integer, and fields that flowc does not know, all of which must go back to the server unchanged. Reading
//! is lenient, because servers leave fields out or give them unexpected types.

use flowc_vm::{Object, Value};

/// Reads the fields of what a server sent. A field that is missing or of another type reads as null or empty.
pub(super) trait Fields {
    fn at(&self, name: &str) -> &Value;

    fn text_at(&self, name: &str) -> &str {
        self.at(name).as_str().unwrap_or_default()
    }

    fn items_at(&self, name: &str) -> &[Value] {
        self.at(name).as_array().unwrap_or_default()
    }

    fn object_at(&self, name: &str) -> Object {
        self.at(name).as_object().cloned().unwrap_or_default()
    }

    fn first_at(&self, name: &str) -> &Value {
        self.items_at(name).first().unwrap_or(&Value::NULL)
    }
}

impl Fields for Value {
    fn at(&self, name: &str) -> &Value {
        self.get(name).unwrap_or(&Value::NULL)
    }
}

impl Fields for Object {
    fn at(&self, name: &str) -> &Value {
        self.get(name).unwrap_or(&Value::NULL)
    }
}

/// Builds an [`Object`]. A field whose value is `None` is left out.
macro_rules! object {
    ($($name:expr => $value:expr),+ $(,)?) => {{
        let mut object = flowc_vm::Object::new();
        $(if let Some(value) = $crate::models::json::IntoField::into_field($value) {
            object.insert($name, value);
        })+
        object
    }};
}
pub(super) use object;

/// What [`object!`] takes as the value of a field.
pub(super) trait IntoField {
    fn into_field(self) -> Option<Value>;
}

macro_rules! fields_from {
    ($($kind:ty),+) => {
        $(impl IntoField for $kind {
            fn into_field(self) -> Option<Value> {
                Some(self.into())
            }
        })+
    };
}
fields_from!(Value, Object, Vec<Value>, &str, String, bool);

impl IntoField for u64 {
    fn into_field(self) -> Option<Value> {
        Some(self.into())
    }
}

impl IntoField for i64 {
    fn into_field(self) -> Option<Value> {
        Some(self.into())
    }
}

impl IntoField for f64 {
    fn into_field(self) -> Option<Value> {
        Value::from_f64(self)
    }
}

impl IntoField for Vec<Object> {
    fn into_field(self) -> Option<Value> {
        Some(self.into_iter().map(Value::from).collect())
    }
}

impl<T: IntoField> IntoField for Option<T> {
    fn into_field(self) -> Option<Value> {
        self?.into_field()
    }
}

/// The list, or `None` if it is empty.
pub(super) fn non_empty_list<T>(items: Vec<T>) -> Option<Vec<T>> {
    (!items.is_empty()).then_some(items)
}

/// The object, or `None` if it is empty.
pub(super) fn non_empty_object(object: Object) -> Option<Object> {
    (!object.is_empty()).then_some(object)
}

/// The text, or `None` if it is empty or only white space.
pub(super) fn non_blank(text: &str) -> Option<&str> {
    (!text.trim().is_empty()).then_some(text)
}

/// `object` with each of `more` set on it.
pub(super) fn with_fields(mut object: Object, more: &Object) -> Object {
    more.iter().for_each(|(name, value)| object.insert(name, value.clone()));
    object
}

/// The fields of `value` that are not null and not among the `known` ones.
pub(super) fn other_fields(value: &Value, known: &[&str]) -> Object {
    let fields = value.as_object().into_iter().flat_map(Object::iter);
    let others = fields.filter(|(name, value)| !known.contains(name) && !value.is_null());
    others.map(|(name, value)| (name, value.clone())).collect()
}
