//! Replaces parts of a value, for example the files in it.
//!
//! Only the containers that lead to a replaced part are copied. A shared part is visited once, and its replacement is
//! shared in the same way. The time is therefore bounded by the memory that the value holds, and not by its size as JSON.

use super::{Object, Value, View};

impl Value {
    /// Returns the value with some of its parts replaced, or `None` if `replace` keeps them all.
    ///
    /// `replace` is called with the value itself and then, if it returns `None`, with each element or field in turn.
    ///
    /// ```
    /// use flowc_vm::Value;
    ///
    /// let value = Value::from_json(r#"{"sizes": [1, "two"]}"#)?;
    /// let doubled = value.replace_parts(|part| Some((2 * part.as_i64()?).into()));
    /// assert_eq!(doubled, Some(Value::from_json(r#"{"sizes": [2, "two"]}"#)?));
    /// # Ok::<(), flowc_vm::JsonError>(())
    /// ```
    pub fn replace_parts(&self, replace: impl FnMut(&Value) -> Option<Value>) -> Option<Value> {
        Replacer { replace, visited: foldhash::HashMap::default() }.value(self)
    }
}

struct Replacer<F> {
    replace: F,
    /// The result for each shared part, by its address.
    visited: foldhash::HashMap<usize, Option<Value>>,
}

impl<F: FnMut(&Value) -> Option<Value>> Replacer<F> {
    fn value(&mut self, value: &Value) -> Option<Value> {
        let address = value.shared_address();
        if let Some(result) = address.and_then(|address| self.visited.get(&address)) {
            return result.clone();
        }
        let result = (self.replace)(value).or_else(|| match value.view() {
            View::Array(items) => self.items(items),
            View::Object(fields) => self.fields(fields),
            _ => None,
        });
        self.visited.extend(address.map(|address| (address, result.clone())));
        result
    }

    fn items(&mut self, items: &[Value]) -> Option<Value> {
        let mut copy = None;
        for (index, item) in items.iter().enumerate() {
            if let Some(item) = self.value(item) {
                copy.get_or_insert_with(|| items.to_vec())[index] = item;
            }
        }
        copy.map(Value::from)
    }

    fn fields(&mut self, fields: &Object) -> Option<Value> {
        let mut copy = None;
        for (key, field) in fields.iter() {
            if let Some(field) = self.value(field) {
                copy.get_or_insert_with(|| fields.clone()).insert(key, field);
            }
        }
        copy.map(Value::from)
    }
}
