//! Converts a script's result and its changes to the stores back from JavaScript.
//!
//! The conversion is a diff against the originals that [`ToJs`] remembers. Whatever a script has not changed stays the
//! original value, so it is shared rather than copied, and its numbers stay exact. A store is not returned whole, but
//! as the keys that were written and deleted.
//!
//! The conversion also enforces what a run can hold. It rejects functions, cycles, class instances and the like, with
//! the path to the offending value. It counts the size of what it produces against the memory limit, and checks the
//! nesting.

use std::collections::{HashMap, HashSet};

use flowc_vm::protocol::StoreChanges;
use flowc_vm::{Value, View};
use rquickjs::function::This;
use rquickjs::{Coerced, Ctx, Function, Object, Value as JsValue};

use super::limits::{MAX_NESTING, StopFlag, StopReason};
use super::to_js::{Lazy, MAX_EXACT_INTEGER, Origin, ToJs, index};

/// The bytes that an element and a key count against the memory limit, in addition to their text.
const ELEMENT_SIZE: usize = 16;
const KEY_SIZE: usize = 32;

/// Why a value could not be converted.
#[derive(Debug, thiserror::Error)]
pub(super) enum ConvertError {
    /// QuickJS failed, or a getter or a `toJSON` method threw.
    #[error(transparent)]
    Engine(#[from] rquickjs::Error),
    #[error("a limit was exceeded")]
    Limit(StopReason),
    /// `path` leads to the value, as in `result.items[2]`.
    #[error("{path} is {value}, which a flow cannot hold")]
    Unsupported { value: Unsupported, path: String },
}

/// A JavaScript value that has no equivalent in a run.
#[derive(Debug, thiserror::Error)]
pub(super) enum Unsupported {
    #[error("a symbol")]
    Symbol,
    #[error("a function")]
    Function,
    #[error("a circular reference")]
    Cycle,
    /// `NaN` or an infinity, as JavaScript spells it.
    #[error("{0}")]
    NonFinite(String),
    #[error("an integer of more than {} digits", Value::MAX_INTEGER_DIGITS)]
    LongInteger,
    #[error("text with half of a surrogate pair")]
    LoneSurrogate,
    #[error("an object with half of a surrogate pair in a key")]
    LoneSurrogateInKey,
    #[error("an object of the class {0}")]
    Class(String),
}

impl From<Unsupported> for ConvertError {
    fn from(value: Unsupported) -> Self {
        ConvertError::Unsupported { value, path: String::new() }
    }
}

impl ConvertError {
    /// Puts a segment, such as `.items` or `[2]`, at the start of the error's path.
    pub(super) fn at(mut self, segment: impl FnOnce() -> String) -> ConvertError {
        if let ConvertError::Unsupported { path, .. } = &mut self {
            path.insert_str(0, &segment());
        }
        self
    }
}

/// What a script has done to an object. Deletions come first, so a key in both has moved to the end.
#[derive(Default)]
pub(super) struct Edits {
    pub deletes: Vec<String>,
    pub writes: Vec<(String, Value)>,
}

impl From<Edits> for StoreChanges {
    fn from(edits: Edits) -> Self {
        StoreChanges { writes: edits.writes.into_iter().collect(), deletes: edits.deletes }
    }
}

/// How a value differs from the one that was in its place.
enum Change {
    Same,
    To(Value),
    /// The value is `undefined`. As in JSON, an object leaves its key out, and an array has null instead.
    Undefined,
}

/// An array or object that has been converted. If it is reached again, the value is shared, but its size
/// counts again.
#[derive(Clone)]
struct Converted {
    value: Value,
    is_untouched: bool,
    size: usize,
    height: usize,
}

/// The built-in functions that the conversion needs, saved before a script could replace them.
pub(super) struct Builtins<'js> {
    is_array: Function<'js>,
    tag: Function<'js>,
}

impl<'js> Builtins<'js> {
    pub(super) fn new(ctx: &Ctx<'js>) -> rquickjs::Result<Self> {
        let class = |name: &str| ctx.globals().get::<_, Object<'js>>(name);
        let prototype = |name| class(name)?.get::<_, Object<'js>>("prototype");
        Ok(Builtins { is_array: class("Array")?.get("isArray")?, tag: prototype("Object")?.get("toString")? })
    }
}

/// Cutting a string can leave half of a surrogate pair, which is not Unicode text. `what` is the error for that.
fn to_unicode(text: &rquickjs::String<'_>, what: Unsupported) -> Result<String, ConvertError> {
    text.to_string().map_err(|error| match error {
        rquickjs::Error::Utf8(_) => what.into(),
        error => error.into(),
    })
}

/// Converts the values of one call of a script, within one budget for their size.
pub(super) struct FromJs<'a, 'js> {
    to_js: &'a ToJs<'js>,
    builtins: &'a Builtins<'js>,
    stop_flag: &'a StopFlag,
    /// The bytes that may still be produced.
    budget: usize,
    /// Each array and object that has been reached. It is `None` during its own conversion, which reveals a cycle.
    seen: HashMap<JsValue<'js>, Option<Converted>>,
    depth: usize,
    /// The greatest depth reached inside the object that is being converted.
    deepest: usize,
}

impl<'a, 'js> FromJs<'a, 'js> {
    pub(super) fn new(
        to_js: &'a ToJs<'js>,
        builtins: &'a Builtins<'js>,
        stop_flag: &'a StopFlag,
        budget: usize,
    ) -> Self {
        FromJs { to_js, builtins, stop_flag, budget, seen: HashMap::new(), depth: 0, deepest: 0 }
    }

    /// Converts a value. `undefined` becomes null.
    pub(super) fn value(&mut self, value: &JsValue<'js>) -> Result<Value, ConvertError> {
        Ok(if let Change::To(value) = self.change(value, None)? { value } else { Value::NULL })
    }

    /// The changes to an object that came from the run.
    pub(super) fn store(&mut self, store: &JsValue<'js>) -> Result<Edits, ConvertError> {
        self.to_js.origin(store).map_or(Ok(Edits::default()), |origin| self.edits(&origin))
    }

    fn charge(&mut self, bytes: usize) -> Result<(), ConvertError> {
        self.budget = self.budget.checked_sub(bytes).ok_or(ConvertError::Limit(StopReason::Written))?;
        self.stop_flag.get().map_or(Ok(()), |stop| Err(ConvertError::Limit(stop)))
    }

    fn check_depth(&mut self, depth: usize) -> Result<(), ConvertError> {
        self.deepest = self.deepest.max(depth);
        if depth > MAX_NESTING { Err(ConvertError::Limit(StopReason::Nesting)) } else { Ok(()) }
    }

    /// How `value` differs from what was in its place `before`.
    fn change(&mut self, value: &JsValue<'js>, before: Option<&Value>) -> Result<Change, ConvertError> {
        let now = if value.is_undefined() {
            return Ok(Change::Undefined);
        } else if value.is_function() || value.is_symbol() {
            return Err(if value.is_symbol() { Unsupported::Symbol } else { Unsupported::Function }.into());
        } else if let Some(object) = value.as_object() {
            let origin = self.to_js.origin(value);
            let converted = self.container(object, origin.as_deref())?;
            let is_in_place = origin.zip(before).is_some_and(|(origin, before)| origin.is_of(before));
            return Ok(if converted.is_untouched && is_in_place { Change::Same } else { Change::To(converted.value) });
        } else if let Some(text) = value.as_string() {
            to_unicode(text, Unsupported::LoneSurrogate)?.into()
        } else if let Some(number) = value.as_number() {
            match Value::from_f64(number) {
                Some(_) if number.fract() == 0.0 && number.abs() <= MAX_EXACT_INTEGER as f64 => (number as i64).into(),
                Some(float) => float,
                None => return Err(Unsupported::NonFinite(value.get::<Coerced<String>>()?.0).into()),
            }
        } else if value.is_big_int() {
            Value::from_digits(&value.get::<Coerced<String>>()?, 10).ok_or(Unsupported::LongInteger)?
        } else {
            value.as_bool().map_or(Value::NULL, Value::from)
        };
        // An integer that takes the place of an equal float beyond 2^53 is more exact than it.
        let is_float = |value: &Value| value.as_i64().is_none() && value.as_big_integer().is_none();
        let became_exact = value.is_big_int() && before.is_some_and(is_float);
        if before == Some(&now) && !became_exact {
            return Ok(Change::Same);
        }
        self.charge(now.as_str().or(now.as_big_integer()).map_or(0, str::len))?;
        Ok(Change::To(now))
    }

    fn container(&mut self, object: &Object<'js>, origin: Option<&Origin<'js>>) -> Result<Converted, ConvertError> {
        if let Some(known) = self.seen.get(object.as_value()).cloned() {
            let known = known.ok_or(Unsupported::Cycle)?;
            self.charge(known.size)?;
            self.check_depth(self.depth + known.height)?;
            return Ok(known);
        }
        self.seen.insert(object.clone().into(), None);
        let (budget, deepest) = (self.budget, std::mem::take(&mut self.deepest));
        self.depth += 1;
        self.check_depth(self.depth)?;
        let (value, is_untouched) = match origin {
            Some(origin) => self.diff(origin)?.map_or_else(|| (origin.value.clone(), true), |new| (new, false)),
            None => (self.convert_new(object)?, false),
        };
        self.depth -= 1;
        let converted =
            Converted { value, is_untouched, size: budget - self.budget, height: self.deepest - self.depth };
        self.deepest = self.deepest.max(deepest);
        self.seen.insert(object.clone().into(), Some(converted.clone()));
        Ok(converted)
    }

    /// Converts an array or object that the script created.
    fn convert_new(&mut self, object: &Object<'js>) -> Result<Value, ConvertError> {
        if let Some(to_json) = object.get::<_, JsValue<'js>>("toJSON")?.as_function() {
            return self.value(&to_json.call((This(object.clone()),))?);
        }
        if self.builtins.is_array.call((object.clone(),))? {
            let length = object.get::<_, f64>("length")? as usize;
            self.charge(length.saturating_mul(ELEMENT_SIZE))?;
            let element =
                |index| self.value(&object.get(index as u32)?).map_err(|error| error.at(|| format!("[{index}]")));
            return (0..length).map(element).collect();
        }
        // A `Map` or the like has no keys of its own, and would silently become `{}`.
        let tag: String = self.builtins.tag.call((This(object.clone()),))?;
        if tag != "[object Object]" {
            let class = tag.trim_start_matches("[object ").trim_end_matches(']');
            return Err(Unsupported::Class(class.to_owned()).into());
        }
        let mut entries = Vec::new();
        for (key, item) in self.properties(object)? {
            if let Change::To(value) = self.property(&key, &item, None)? {
                entries.push((key, value));
            }
        }
        Ok(entries.into_iter().collect::<flowc_vm::Object>().into())
    }

    fn properties(&self, object: &Object<'js>) -> Result<Vec<(String, JsValue<'js>)>, ConvertError> {
        let property = |key: rquickjs::Result<rquickjs::Atom<'js>>| {
            let key = key?;
            let name = to_unicode(&key.to_js_string()?, Unsupported::LoneSurrogateInKey)?;
            Ok((name, object.get(key)?))
        };
        object.keys().map(property).collect()
    }

    fn property(&mut self, key: &str, item: &JsValue<'js>, before: Option<&Value>) -> Result<Change, ConvertError> {
        let change = self.change(item, before).map_err(|error| error.at(|| format!(".{key}")))?;
        self.charge(if matches!(change, Change::To(_)) { KEY_SIZE + key.len() } else { 0 })?;
        Ok(change)
    }

    /// The new value of an array or object that came from the run. `None` if it is unchanged.
    fn diff(&mut self, origin: &Origin<'js>) -> Result<Option<Value>, ConvertError> {
        let View::Object(original) = origin.value.view() else {
            return match origin.lazy() {
                Some(lazy) => self.diff_lazy_array(origin, lazy),
                None => self.diff_array(origin),
            };
        };
        let Edits { deletes, writes } = self.edits(origin)?;
        if deletes.is_empty() && writes.is_empty() {
            return Ok(None);
        }
        let mut object = match &deletes[..] {
            [] => original.clone(),
            _ => {
                self.charge(original.len() * KEY_SIZE)?;
                let deleted: HashSet<&str> = deletes.iter().map(String::as_str).collect();
                original.iter().filter(|(key, _)| !deleted.contains(key)).map(|(key, v)| (key, v.clone())).collect()
            }
        };
        writes.into_iter().for_each(|(key, value)| object.insert(&key, value));
        Ok(Some(object.into()))
    }

    fn edits(&mut self, origin: &Origin<'js>) -> Result<Edits, ConvertError> {
        let properties = self.properties(&origin.target)?;
        let mut deleted = origin.lazy().map(|lazy| lazy.deleted.borrow().clone()).unwrap_or_default();
        if let (None, View::Object(original)) = (origin.lazy(), origin.value.view())
            && !original.iter().map(|(key, _)| key).eq(properties.iter().map(|(key, _)| key.as_str()))
        {
            // No trap saw the deletions from a copy. They show as keys that are missing or out of order.
            deleted.extend(original.iter().map(|(key, _)| key.to_owned()));
            let mut order = original.iter();
            for (key, _) in &properties {
                if index(key).is_some() || order.any(|(next, _)| next == key) {
                    deleted.remove(key);
                }
            }
        }
        let mut writes = Vec::new();
        for (key, item) in properties {
            let before = origin.value.get(&key).filter(|_| !deleted.contains(&key));
            match self.property(&key, &item, before)? {
                Change::To(value) => writes.push((key, value)),
                Change::Undefined if before.is_some() => _ = deleted.insert(key),
                Change::Undefined | Change::Same => {}
            }
        }
        Ok(Edits { deletes: deleted.into_iter().collect(), writes })
    }

    /// As [`diff`](Self::diff), for an array whose target holds all its elements.
    fn diff_array(&mut self, origin: &Origin<'js>) -> Result<Option<Value>, ConvertError> {
        let (original, length) = (origin.value.as_array().unwrap_or_default(), origin.length()?);
        let mut changed: Option<Vec<Value>> = None;
        let start_copy = |this: &mut Self, unchanged: usize| -> Result<Vec<Value>, ConvertError> {
            this.charge(length.saturating_mul(ELEMENT_SIZE))?;
            let mut items = Vec::with_capacity(length);
            items.extend_from_slice(&original[..unchanged]);
            Ok(items)
        };
        if length != original.len() {
            changed = Some(start_copy(self, 0)?);
        }
        for index in 0..length {
            let change = self.change(&origin.target.get(index as u32)?, original.get(index));
            let item = match change.map_err(|error| error.at(|| format!("[{index}]")))? {
                Change::Same if changed.is_none() => continue,
                Change::Same => original[index].clone(),
                Change::To(value) => value,
                Change::Undefined => Value::NULL,
            };
            match &mut changed {
                Some(items) => items.push(item),
                None => changed.insert(start_copy(self, index)?).push(item),
            }
        }
        Ok(changed.map(Value::from))
    }

    /// As [`diff`](Self::diff), for an array whose target holds only the elements that the script touched.
    fn diff_lazy_array(&mut self, origin: &Origin<'js>, lazy: &Lazy<'js>) -> Result<Option<Value>, ConvertError> {
        let (surviving, length) = (origin.surviving(lazy)?, origin.length()?);
        let mut holes: HashSet<usize> = lazy.deleted.borrow().iter().filter_map(|key| index(key)).collect();
        let mut writes = Vec::new();
        for (key, item) in self.properties(&origin.target)? {
            let Some(index) = index(&key) else { continue };
            holes.remove(&index);
            match self.change(&item, surviving.get(index)).map_err(|error| error.at(|| format!("[{index}]")))? {
                Change::To(value) => writes.push((index, value)),
                Change::Undefined => _ = holes.insert(index),
                Change::Same => {}
            }
        }
        let is_whole = origin.value.as_array().is_some_and(|items| items.len() == surviving.len());
        if is_whole && length == surviving.len() && writes.is_empty() && holes.is_empty() {
            return Ok(None);
        }
        self.charge(length.saturating_mul(ELEMENT_SIZE))?;
        let mut items = surviving.to_vec();
        items.resize(length, Value::NULL);
        for (index, value) in holes.into_iter().map(|index| (index, Value::NULL)).chain(writes) {
            items.get_mut(index).into_iter().for_each(|item| *item = value.clone());
        }
        Ok(Some(items.into()))
    }
}
