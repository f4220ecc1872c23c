//! Converts a run's values to JavaScript lazily, so that a script pays only for the data that it touches.
//!
//! A small array or object is copied whole. A larger one starts out *lazy*: it is a `Proxy` over an empty target, and
//! each trap copies the one property that it is asked about before it lets the ordinary operation go ahead on the
//! target.
//!
//! Traps are slow, so a lazy value is *materialized* once the script lists its keys or has read a good part of it: the
//! rest of its properties are copied and its traps are removed. QuickJS then works on the target directly. That also
//! avoids QuickJS's check of the keys that a trap lists, which takes quadratic time.
//!
//! In both cases [`ToJs`] remembers the original value, so that `from_js` can tell what has changed.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use flowc_vm::{Value, View};
use rquickjs::atom::PredefinedAtom;
use rquickjs::function::{Constructor, Rest, This};
use rquickjs::object::{Accessor, Property};
use rquickjs::{Array, Atom, Ctx, Error, Function, IntoAtom, IntoJs, Object, Result, Value as JsValue};

/// A JavaScript number holds every integer up to this exactly. Larger ones become a `BigInt`.
pub(super) const MAX_EXACT_INTEGER: u64 = 1 << 53;

/// A value with up to about this many elements and properties is cheaper to copy than to proxy.
const SMALL: usize = 32;

/// A lazy value is materialized only after this many traps, and then at once if it has no more properties than this.
const MATERIALIZE_AFTER_TRAPS: usize = 64;

/// A larger one is materialized when about one in this many of its properties has been copied.
const MATERIALIZE_RATIO: usize = 8;

/// The traps that concern one property.
const PROPERTY_TRAPS: [&str; 5] = ["get", "set", "has", "getOwnPropertyDescriptor", "deleteProperty"];

/// The operations that materialize a lazy value. So all properties of a lazy target are ordinary ones, which can be
/// deleted and defined again in their original order.
const MATERIALIZING_TRAPS: [&str; 3] = ["ownKeys", "defineProperty", "preventExtensions"];

/// Converts values for one call of a script, and remembers where each JavaScript array and object came from.
pub(super) struct ToJs<'js> {
    pub ctx: Ctx<'js>,
    /// The origin of each copy. That of a lazy value is listed under its proxy, its target and its handler.
    origins: RefCell<HashMap<JsValue<'js>, Rc<Origin<'js>>>>,
    /// The prototype of each lazy value's handler.
    traps: Object<'js>,
    /// The function of `Reflect` for each of [`PROPERTY_TRAPS`].
    operations: Vec<Function<'js>>,
    proxy: Constructor<'js>,
    has_own: Function<'js>,
    big_int: Function<'js>,
}

/// The run's array or object from which a JavaScript object was made.
pub(super) struct Origin<'js> {
    pub value: Value,
    /// The address of `value` in its parent. It shows whether the value is still in its place, without a deep
    /// comparison.
    address: usize,
    /// The JavaScript object that holds the properties: the copy, or the target of the proxy.
    pub target: Object<'js>,
    lazy: Option<Box<Lazy<'js>>>,
}

/// The state of a value whose target lacks some of the original's properties.
pub(super) struct Lazy<'js> {
    handler: Object<'js>,
    is_materialized: Cell<bool>,
    /// The original keys that have been deleted, even if they were set again.
    pub deleted: RefCell<BTreeSet<String>>,
    /// The smallest length that an array has had. The original elements from there on are gone.
    min_length: Cell<usize>,
    /// How many traps have run.
    trap_count: Cell<usize>,
    /// How many properties have been copied.
    copied: Cell<usize>,
    /// Whether it holds a long text, which should count against the memory limit only if the script reads it.
    holds_long_text: OnceCell<bool>,
}

impl<'js> Origin<'js> {
    pub(super) fn is_of(&self, value: &Value) -> bool {
        self.address == std::ptr::from_ref(value).addr()
    }

    /// `None` if the value was copied whole or has been materialized.
    pub(super) fn lazy(&self) -> Option<&Lazy<'js>> {
        self.lazy.as_deref().filter(|lazy| !lazy.is_materialized.get())
    }

    /// The length of an array, which unlike `Array::len` may exceed 2^31.
    pub(super) fn length(&self) -> Result<usize> {
        self.target.get::<_, f64>(PredefinedAtom::Length).map(|length| length as usize)
    }

    /// The original elements of a lazy array that no change of length has cut off.
    pub(super) fn surviving(&self, lazy: &Lazy<'js>) -> Result<&[Value]> {
        lazy.min_length.set(lazy.min_length.get().min(self.length()?));
        Ok(&self.value.as_array().unwrap_or_default()[..lazy.min_length.get()])
    }

    /// The original value at `key`, unless the script has removed it.
    fn original(&self, lazy: &Lazy<'js>, key: &str) -> Result<Option<&Value>> {
        let found = match self.value.view() {
            View::Array(_) => {
                let items = self.surviving(lazy)?;
                index(key).and_then(|index| items.get(index))
            }
            _ => self.value.get(key),
        };
        Ok(found.filter(|_| !lazy.deleted.borrow().contains(key)))
    }

    /// Whether the script uses so much of a lazy value that copying the rest costs less than continuing with traps.
    fn is_worth_materializing(&self, lazy: &Lazy<'js>) -> bool {
        let (items, object) = (self.value.as_array().unwrap_or_default(), self.value.as_object());
        let length = object.map_or(items.len(), flowc_vm::Object::len);
        let holds_long_text = || {
            let fields = object.into_iter().flat_map(|object| object.iter().map(|(_, field)| field));
            items.iter().chain(fields).any(|part| part.as_str().is_some() && !is_small(part, &mut { SMALL }))
        };
        lazy.trap_count.get() >= MATERIALIZE_AFTER_TRAPS
            && MATERIALIZE_RATIO * lazy.copied.get() + MATERIALIZE_AFTER_TRAPS >= length
            && !lazy.holds_long_text.get_or_init(holds_long_text)
    }
}

/// Parses `key` as an array index, in the canonical form that JavaScript requires.
pub(super) fn index(key: &str) -> Option<usize> {
    let is_canonical = key == "0" || key.starts_with(|first| matches!(first, '1'..='9'));
    key.parse::<u32>().ok().filter(|&index| is_canonical && index < u32::MAX).map(|index| index as usize)
}

impl<'js> ToJs<'js> {
    /// Must be called before any script runs, since a script could replace the built-in functions.
    pub(super) fn new(ctx: &Ctx<'js>) -> Result<Rc<ToJs<'js>>> {
        let globals = ctx.globals();
        let reflect: Object<'js> = globals.get("Reflect")?;
        let to_js = Rc::new(ToJs {
            ctx: ctx.clone(),
            origins: RefCell::default(),
            traps: Object::new_proto(ctx.clone(), None)?,
            operations: PROPERTY_TRAPS.iter().map(|&trap| reflect.get(trap)).collect::<Result<_>>()?,
            proxy: globals.get("Proxy")?,
            has_own: globals.get::<_, Object<'js>>("Object")?.get("hasOwn")?,
            big_int: globals.get("BigInt")?,
        });
        // The garbage collector cannot see into a closure, so one that held JavaScript values would leak them.
        for (number, trap) in PROPERTY_TRAPS.into_iter().enumerate() {
            let weak = Rc::downgrade(&to_js);
            let function = move |Rest(arguments): Rest<JsValue<'js>>| {
                weak.upgrade().ok_or(Error::Unknown)?.trap(number, arguments)
            };
            to_js.traps.set(trap, Function::new(ctx.clone(), function)?)?;
        }
        for trap in MATERIALIZING_TRAPS {
            let weak = Rc::downgrade(&to_js);
            // Looking the trap up materializes the value and gives `undefined`, so QuickJS goes on without a trap.
            let look_up = move |This(handler): This<JsValue<'js>>| {
                let to_js = weak.upgrade().ok_or(Error::Unknown)?;
                to_js.materialize(&*to_js.origin(&handler).ok_or(Error::Unknown)?)
            };
            to_js.traps.prop(trap, Accessor::from(look_up))?;
        }
        Ok(to_js)
    }

    pub(super) fn origin(&self, object: &JsValue<'js>) -> Option<Rc<Origin<'js>>> {
        self.origins.borrow().get(object).cloned()
    }

    /// Converts a value. `value` must stay at its address for as long as this converter is in use.
    pub(super) fn convert(&self, value: &Value) -> Result<JsValue<'js>> {
        let ctx = &self.ctx;
        let is_lazy = !is_small(value, &mut { SMALL });
        let target = match value.view() {
            View::Null => return Ok(JsValue::new_null(ctx.clone())),
            View::Bool(boolean) => return boolean.into_js(ctx),
            View::Integer(number) if number.unsigned_abs() > MAX_EXACT_INTEGER => {
                return JsValue::new_big_int(ctx.clone(), number);
            }
            View::Integer(number) => return Ok(JsValue::new_number(ctx.clone(), number as f64)),
            View::Float(_) if let Some(digits) = value.as_big_integer() => return self.big_int.call((digits,)),
            View::Float(number) => return Ok(JsValue::new_float(ctx.clone(), number)),
            View::Text(text) => return text.into_js(ctx),
            View::Array(items) => {
                let target = Array::new(ctx.clone())?.into_object();
                if is_lazy {
                    target.set("length", items.len() as f64)?;
                } else {
                    (0_u32..).zip(items).try_for_each(|(index, item)| self.copy(&target, index, item))?;
                }
                target
            }
            View::Object(object) => {
                let target = Object::new(ctx.clone())?;
                if !is_lazy {
                    object.iter().try_for_each(|(key, item)| self.copy(&target, key, item))?;
                }
                target
            }
        };
        let lazy = is_lazy.then(|| self.new_lazy(value)).transpose()?;
        let address = std::ptr::from_ref(value).addr();
        let origin = Rc::new(Origin { value: value.clone(), address, target: target.clone(), lazy });
        let mut converted = target.into_value();
        if let Some(Lazy { handler, .. }) = origin.lazy() {
            let proxy: JsValue<'js> = self.proxy.construct((converted.clone(), handler.clone()))?;
            let parts = [std::mem::replace(&mut converted, proxy), handler.clone().into_value()];
            self.origins.borrow_mut().extend(parts.map(|part| (part, Rc::clone(&origin))));
        }
        self.origins.borrow_mut().insert(converted.clone(), origin);
        Ok(converted)
    }

    fn new_lazy(&self, value: &Value) -> Result<Box<Lazy<'js>>> {
        Ok(Box::new(Lazy {
            handler: Object::new_proto(self.ctx.clone(), Some(&self.traps))?,
            is_materialized: Cell::new(false),
            deleted: RefCell::default(),
            min_length: Cell::new(value.as_array().map_or(0, <[Value]>::len)),
            trap_count: Cell::new(0),
            copied: Cell::new(0),
            holds_long_text: OnceCell::new(),
        }))
    }

    fn copy(&self, target: &Object<'js>, key: impl IntoAtom<'js>, value: &Value) -> Result<()> {
        define(target, key, self.convert(value)?)
    }

    /// Runs one of [`PROPERTY_TRAPS`]. Its arguments start with the target and the key.
    fn trap(&self, number: usize, mut arguments: Vec<JsValue<'js>>) -> Result<JsValue<'js>> {
        let [target, key, ..] = &arguments[..] else { return Err(Error::Unknown) };
        let origin = self.origin(target).ok_or(Error::Unknown)?;
        let lazy = origin.lazy().ok_or(Error::Unknown)?;
        let name = key.as_string().and_then(|key| key.to_string().ok());
        let original = name.as_deref().map_or(Ok(None), |name| origin.original(lazy, name))?;
        if let Some(original) = original
            && !self.has_own.call::<_, bool>((target.clone(), key.clone()))?
        {
            self.copy(&origin.target, key.clone(), original)?;
            lazy.copied.set(lazy.copied.get() + 1);
        }
        let is_this_proxy = |receiver| self.origin(receiver).is_some_and(|other| Rc::ptr_eq(&other, &origin));
        if PROPERTY_TRAPS[number] == "set" && arguments.get(3).is_some_and(is_this_proxy) {
            // With the proxy as its receiver, the write would come back as `defineProperty`.
            arguments.truncate(3);
        }
        let outcome: JsValue<'js> = self.operations[number].call((Rest(arguments),))?;
        if PROPERTY_TRAPS[number] == "deleteProperty" && original.is_some() {
            lazy.deleted.borrow_mut().extend(name);
        }
        lazy.trap_count.set(lazy.trap_count.get() + 1);
        if origin.is_worth_materializing(lazy) {
            self.materialize(&origin)?;
        }
        Ok(outcome)
    }

    /// Copies the rest of a lazy value to its target, and removes its traps.
    fn materialize(&self, origin: &Origin<'js>) -> Result<()> {
        let Some(lazy) = origin.lazy() else { return Ok(()) };
        let deleted = lazy.deleted.borrow().clone();
        match origin.value.view() {
            View::Object(original) => self.materialize_object(&origin.target, original, &deleted)?,
            _ => self.materialize_array(&origin.target, origin.surviving(lazy)?, &deleted)?,
        }
        lazy.is_materialized.set(true);
        lazy.handler.set_prototype(None)
    }

    fn materialize_array(&self, target: &Object<'js>, items: &[Value], deleted: &BTreeSet<String>) -> Result<()> {
        let deleted: BTreeSet<usize> = deleted.iter().filter_map(|key| index(key)).collect();
        for (index, item) in items.iter().enumerate().filter(|(index, _)| !deleted.contains(index)) {
            if !self.has_own.call::<_, bool>((target.clone(), index as u32))? {
                self.copy(target, index as u32, item)?;
            }
        }
        Ok(())
    }

    /// The target has its keys in the order in which they were touched. They are put back in the original's order,
    /// followed by those that the script added.
    fn materialize_object(
        &self,
        target: &Object<'js>,
        original: &flowc_vm::Object,
        deleted: &BTreeSet<String>,
    ) -> Result<()> {
        let keys: Vec<Atom<'js>> = target.keys().collect::<Result<_>>()?;
        let mut touched = HashMap::with_capacity(keys.len());
        for key in &keys {
            touched.insert(key.clone(), target.get::<_, JsValue<'js>>(key.clone())?);
            target.remove(key.clone())?;
        }
        for (key, item) in original.iter().filter(|(key, _)| !deleted.contains(*key)) {
            let key = key.into_atom(&self.ctx)?;
            let value = touched.remove(&key).map_or_else(|| self.convert(item), Ok)?;
            define(target, key, value)?;
        }
        keys.into_iter().try_for_each(|key| touched.remove(&key).map_or(Ok(()), |value| define(target, key, value)))
    }
}

fn define<'js>(target: &Object<'js>, key: impl IntoAtom<'js>, value: JsValue<'js>) -> Result<()> {
    target.prop(key, Property::from(value).writable().enumerable().configurable())
}

/// Whether the value fits in `budget`, counting each element, each property and every 128 bytes of text as one.
fn is_small(value: &Value, budget: &mut usize) -> bool {
    let mut take = |parts: usize| budget.checked_sub(parts).map(|left| *budget = left).is_some();
    match value.view() {
        View::Text(text) => take(text.len() / 128),
        View::Array(items) => take(items.len()) && items.iter().all(|item| is_small(item, budget)),
        View::Object(object) => take(object.len()) && object.iter().all(|(_, item)| is_small(item, budget)),
        _ => true,
    }
}
