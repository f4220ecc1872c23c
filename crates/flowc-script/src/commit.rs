//! Takes values back from JavaScript. Whatever a script has not changed is the original itself, shared and exact.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use flowc_vm::{Value, View};
use rquickjs::function::This;
use rquickjs::{Coerced, Ctx, Function, Object, Value as JsValue};

use super::bridge::{Bridge, LARGEST_EXACT, Lazy, Origin, index};
use super::guard::{Halt, MAX_NESTING, Stop};

/// What is charged for an element and for a key, beside the bytes of text.
const ELEMENT_SIZE: usize = 16;
const KEY_SIZE: usize = 32;

pub(super) enum Refusal {
    Engine(rquickjs::Error),
    Limit(Stop),
    /// Something that no run can hold, and the steps to it, innermost first.
    Unfit(String, Vec<String>),
}

impl From<rquickjs::Error> for Refusal {
    fn from(error: rquickjs::Error) -> Self {
        Refusal::Engine(error)
    }
}

impl Refusal {
    fn unfit(what: impl Into<String>) -> Refusal {
        Refusal::Unfit(what.into(), Vec::new())
    }

    /// Adds the step that led to it.
    pub(super) fn at(mut self, step: impl FnOnce() -> String) -> Refusal {
        if let Refusal::Unfit(_, path) = &mut self {
            path.push(step());
        }
        self
    }

    pub(super) fn explain(what: &str, path: &[String]) -> String {
        let mut text: String = path.iter().rev().map(String::as_str).collect();
        let _ = write!(text, " is {what}, which a flow cannot hold");
        text
    }
}

type Taken<T> = Result<T, Refusal>;

/// What a script has done to an object. Deletions come first, so a key in both has moved to the end.
#[derive(Default)]
pub(super) struct Edits {
    pub deletes: Vec<String>,
    pub writes: Vec<(String, Value)>,
}

enum Change {
    Same,
    To(Value),
    /// `undefined`: as in JSON, no key in an object and null elsewhere.
    Nothing,
}

/// An array or object that has been converted. One that is met again is shared, but charged again.
#[derive(Clone)]
struct Converted {
    value: Value,
    is_untouched: bool,
    size: usize,
    height: usize,
}

/// The built-in functions that a commit needs, taken before a script could replace them.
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

/// Cutting a string can leave half of a surrogate pair, which is not Unicode text. It is refused as `what`.
fn well_formed(text: &rquickjs::String<'_>, what: &str) -> Taken<String> {
    text.to_string().map_err(|error| match error {
        rquickjs::Error::Utf8(_) => Refusal::unfit(what),
        error => error.into(),
    })
}

pub(super) struct Commit<'a, 'js> {
    bridge: &'a Bridge<'js>,
    builtins: &'a Builtins<'js>,
    halt: &'a Halt,
    /// The bytes that may still be produced.
    room: usize,
    /// None while the object's own parts are being converted.
    seen: HashMap<JsValue<'js>, Option<Converted>>,
    depth: usize,
    /// The greatest depth reached inside the object that is being converted.
    deepest: usize,
}

impl<'a, 'js> Commit<'a, 'js> {
    pub(super) fn new(bridge: &'a Bridge<'js>, builtins: &'a Builtins<'js>, halt: &'a Halt, room: usize) -> Self {
        Commit { bridge, builtins, halt, room, seen: HashMap::new(), depth: 0, deepest: 0 }
    }

    pub(super) fn value(&mut self, value: &JsValue<'js>) -> Taken<Value> {
        Ok(if let Change::To(value) = self.change(value, None)? { value } else { Value::NULL })
    }

    /// The changes to an object that came from the bridge.
    pub(super) fn store(&mut self, store: &JsValue<'js>) -> Taken<Edits> {
        self.bridge.origin(store).map_or(Ok(Edits::default()), |origin| self.edits(&origin))
    }

    fn charge(&mut self, bytes: usize) -> Taken<()> {
        self.room = self.room.checked_sub(bytes).ok_or(Refusal::Limit(Stop::Written))?;
        self.halt.get().map_or(Ok(()), |stop| Err(Refusal::Limit(stop)))
    }

    fn reach(&mut self, depth: usize) -> Taken<()> {
        self.deepest = self.deepest.max(depth);
        if depth > MAX_NESTING { Err(Refusal::Limit(Stop::Nesting)) } else { Ok(()) }
    }

    /// How `value` differs from what was in its place `before`.
    fn change(&mut self, value: &JsValue<'js>, before: Option<&Value>) -> Taken<Change> {
        let now = if value.is_undefined() {
            return Ok(Change::Nothing);
        } else if value.is_function() || value.is_symbol() {
            return Err(Refusal::unfit(if value.is_symbol() { "a symbol" } else { "a function" }));
        } else if let Some(object) = value.as_object() {
            let origin = self.bridge.origin(value);
            let converted = self.container(object, origin.as_deref())?;
            let is_in_place = origin.zip(before).is_some_and(|(origin, before)| origin.is_of(before));
            return Ok(if converted.is_untouched && is_in_place { Change::Same } else { Change::To(converted.value) });
        } else if let Some(text) = value.as_string() {
            well_formed(text, "text with half of a surrogate pair")?.into()
        } else if let Some(number) = value.as_number() {
            match Value::from_f64(number) {
                Some(_) if number.fract() == 0.0 && number.abs() <= LARGEST_EXACT as f64 => (number as i64).into(),
                Some(float) => float,
                None => return Err(Refusal::unfit(value.get::<Coerced<String>>()?.0)),
            }
        } else if value.is_big_int() {
            let too_long = || Refusal::unfit(format!("an integer of more than {} digits", Value::MAX_INTEGER_DIGITS));
            Value::from_digits(&value.get::<Coerced<String>>()?, 10).ok_or_else(too_long)?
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

    fn container(&mut self, object: &Object<'js>, origin: Option<&Origin<'js>>) -> Taken<Converted> {
        if let Some(known) = self.seen.get(object.as_value()).cloned() {
            let known = known.ok_or_else(|| Refusal::unfit("a circular reference"))?;
            self.charge(known.size)?;
            self.reach(self.depth + known.height)?;
            return Ok(known);
        }
        self.seen.insert(object.clone().into(), None);
        let (room, deepest) = (self.room, std::mem::take(&mut self.deepest));
        self.depth += 1;
        self.reach(self.depth)?;
        let (value, is_untouched) = match origin {
            Some(origin) => self.revised(origin)?.map_or_else(|| (origin.value.clone(), true), |new| (new, false)),
            None => (self.fresh(object)?, false),
        };
        self.depth -= 1;
        let converted = Converted { value, is_untouched, size: room - self.room, height: self.deepest - self.depth };
        self.deepest = self.deepest.max(deepest);
        self.seen.insert(object.clone().into(), Some(converted.clone()));
        Ok(converted)
    }

    /// An array or object that the script made.
    fn fresh(&mut self, object: &Object<'js>) -> Taken<Value> {
        if let Some(to_json) = object.get::<_, JsValue<'js>>("toJSON")?.as_function() {
            return self.value(&to_json.call((This(object.clone()),))?);
        }
        if self.builtins.is_array.call((object.clone(),))? {
            let length = object.get::<_, f64>("length")? as usize;
            self.charge(length.saturating_mul(ELEMENT_SIZE))?;
            let element = |index| self.value(&object.get(index as u32)?).map_err(|no| no.at(|| format!("[{index}]")));
            return (0..length).map(element).collect();
        }
        // A `Map` or the like has no keys of its own, and would silently become `{}`.
        let tag: String = self.builtins.tag.call((This(object.clone()),))?;
        if tag != "[object Object]" {
            let class = tag.trim_start_matches("[object ").trim_end_matches(']');
            return Err(Refusal::unfit(format!("an object of the class {class}")));
        }
        let mut entries = Vec::new();
        for (key, item) in self.properties(object)? {
            if let Change::To(value) = self.property(&key, &item, None)? {
                entries.push((key, value));
            }
        }
        Ok(entries.into_iter().collect::<flowc_vm::Object>().into())
    }

    fn properties(&self, object: &Object<'js>) -> Taken<Vec<(String, JsValue<'js>)>> {
        let property = |key: rquickjs::Result<rquickjs::Atom<'js>>| {
            let key = key?;
            let name = well_formed(&key.to_js_string()?, "an object with half of a surrogate pair in a key")?;
            Ok((name, object.get(key)?))
        };
        object.keys().map(property).collect()
    }

    fn property(&mut self, key: &str, item: &JsValue<'js>, before: Option<&Value>) -> Taken<Change> {
        let change = self.change(item, before).map_err(|refusal| refusal.at(|| format!(".{key}")))?;
        self.charge(if matches!(change, Change::To(_)) { KEY_SIZE + key.len() } else { 0 })?;
        Ok(change)
    }

    /// What has become of an array or object from the bridge, if anything.
    fn revised(&mut self, origin: &Origin<'js>) -> Taken<Option<Value>> {
        let View::Object(original) = origin.value.view() else {
            return match origin.lazy() {
                Some(lazy) => self.revised_lazy_array(origin, lazy),
                None => self.revised_array(origin),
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

    fn edits(&mut self, origin: &Origin<'js>) -> Taken<Edits> {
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
                Change::Nothing if before.is_some() => _ = deleted.insert(key),
                Change::Nothing | Change::Same => {}
            }
        }
        Ok(Edits { deletes: deleted.into_iter().collect(), writes })
    }

    /// What has become of an array whose target holds all its elements.
    fn revised_array(&mut self, origin: &Origin<'js>) -> Taken<Option<Value>> {
        let (original, length) = (origin.value.as_array().unwrap_or_default(), origin.length()?);
        let mut revised: Option<Vec<Value>> = None;
        let start_revising = |commit: &mut Self, unchanged: usize| -> Taken<Vec<Value>> {
            commit.charge(length.saturating_mul(ELEMENT_SIZE))?;
            let mut items = Vec::with_capacity(length);
            items.extend_from_slice(&original[..unchanged]);
            Ok(items)
        };
        if length != original.len() {
            revised = Some(start_revising(self, 0)?);
        }
        for index in 0..length {
            let change = self.change(&origin.target.get(index as u32)?, original.get(index));
            let item = match change.map_err(|refusal| refusal.at(|| format!("[{index}]")))? {
                Change::Same if revised.is_none() => continue,
                Change::Same => original[index].clone(),
                Change::To(value) => value,
                Change::Nothing => Value::NULL,
            };
            match &mut revised {
                Some(items) => items.push(item),
                None => revised.insert(start_revising(self, index)?).push(item),
            }
        }
        Ok(revised.map(Value::from))
    }

    /// What has become of an array whose target holds only the elements that the script touched.
    fn revised_lazy_array(&mut self, origin: &Origin<'js>, lazy: &Lazy<'js>) -> Taken<Option<Value>> {
        let (surviving, length) = (origin.surviving(lazy)?, origin.length()?);
        let mut holes: HashSet<usize> = lazy.deleted.borrow().iter().filter_map(|key| index(key)).collect();
        let mut writes = Vec::new();
        for (key, item) in self.properties(&origin.target)? {
            let Some(index) = index(&key) else { continue };
            holes.remove(&index);
            match self.change(&item, surviving.get(index)).map_err(|refusal| refusal.at(|| format!("[{index}]")))? {
                Change::To(value) => writes.push((index, value)),
                Change::Nothing => _ = holes.insert(index),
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
