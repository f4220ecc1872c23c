//! Shows a run's values to JavaScript, converting only what the script touches.
//!
//! A small array or object is copied whole. A larger one starts out *lazy*: it is a `Proxy` over an empty target, and
//! each trap copies the one property that it is asked about before it lets the ordinary operation go ahead on the target.
//!
//! Traps are slow, so a lazy value is *completed* once the script lists its keys or has read a good part of it: the rest
//! of its properties are copied and its traps are removed. QuickJS then works on the target directly. That also avoids
//! QuickJS's check of the keys that a trap lists, which takes quadratic time.
//!
//! Either way the bridge remembers the original, so that [`commit`](super::commit) can tell what has changed.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use flowc_vm::{Value, View};
use rquickjs::atom::PredefinedAtom;
use rquickjs::function::{Constructor, Rest, This};
use rquickjs::object::{Accessor, Property};
use rquickjs::{Array, Atom, Ctx, Error, Function, IntoAtom, IntoJs, Object, Result, Value as JsValue};

/// Up to this, every integer is a JavaScript number.
pub(super) const LARGEST_EXACT: u64 = 1 << 53;

/// A value of about this many parts is quicker to copy than to watch.
const SMALL: usize = 32;

/// A lazy value is completed only after this many traps, and then at once if it has no more properties than this.
const COMPLETING_USES: usize = 64;

/// A larger one is completed when about one in this many of its properties has been copied.
const COMPLETING_SHARE: usize = 8;

/// The traps that concern one property.
const PROPERTY_TRAPS: [&str; 5] = ["get", "set", "has", "getOwnPropertyDescriptor", "deleteProperty"];

/// The operations that complete a lazy value. So all properties of a lazy target are ordinary ones, which can be
/// deleted and defined again in their original order.
const COMPLETING_TRAPS: [&str; 3] = ["ownKeys", "defineProperty", "preventExtensions"];

pub(super) struct Bridge<'js> {
    pub ctx: Ctx<'js>,
    /// By the copy, or by the proxy, its target and its handler.
    origins: RefCell<HashMap<JsValue<'js>, Rc<Origin<'js>>>>,
    /// The prototype of each lazy value's handler.
    traps: Object<'js>,
    /// The function of `Reflect` for each of [`PROPERTY_TRAPS`].
    operations: Vec<Function<'js>>,
    proxy: Constructor<'js>,
    has_own: Function<'js>,
    big_int: Function<'js>,
}

/// The array or object that a JavaScript object stands for.
pub(super) struct Origin<'js> {
    pub value: Value,
    /// Where `value` lies in its parent, which tells it from an equal value without comparing the two.
    address: usize,
    /// What holds the properties.
    pub target: Object<'js>,
    lazy: Option<Box<Lazy<'js>>>,
}

/// The state of a value whose target lacks some of the original's properties.
pub(super) struct Lazy<'js> {
    handler: Object<'js>,
    is_complete: Cell<bool>,
    /// The original keys that have been deleted, even if they were set again.
    pub deleted: RefCell<BTreeSet<String>>,
    /// The least length that an array has had. The original elements from there on are gone.
    shortest: Cell<usize>,
    /// How many traps have run.
    uses: Cell<usize>,
    /// How many properties have been copied.
    copied: Cell<usize>,
    /// Whether it holds a long text, which only a script that asks for it should have to make room for.
    holds_long_text: OnceCell<bool>,
}

impl<'js> Origin<'js> {
    pub(super) fn is_of(&self, value: &Value) -> bool {
        self.address == std::ptr::from_ref(value).addr()
    }

    /// `None` if the target holds all that is left of the original.
    pub(super) fn lazy(&self) -> Option<&Lazy<'js>> {
        self.lazy.as_deref().filter(|lazy| !lazy.is_complete.get())
    }

    /// The length of an array, which unlike `Array::len` may exceed 2^31.
    pub(super) fn length(&self) -> Result<usize> {
        self.target.get::<_, f64>(PredefinedAtom::Length).map(|length| length as usize)
    }

    /// The original elements of a lazy array that no change of length has cut off.
    pub(super) fn surviving(&self, lazy: &Lazy<'js>) -> Result<&[Value]> {
        lazy.shortest.set(lazy.shortest.get().min(self.length()?));
        Ok(&self.value.as_array().unwrap_or_default()[..lazy.shortest.get()])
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

    /// Whether the script uses so much of a lazy value that copying the rest costs less than going on with traps.
    fn is_worth_completing(&self, lazy: &Lazy<'js>) -> bool {
        let (items, object) = (self.value.as_array().unwrap_or_default(), self.value.as_object());
        let length = object.map_or(items.len(), flowc_vm::Object::len);
        let holds_long_text = || {
            let fields = object.into_iter().flat_map(|object| object.iter().map(|(_, field)| field));
            items.iter().chain(fields).any(|part| part.as_str().is_some() && !is_small(part, &mut { SMALL }))
        };
        lazy.uses.get() >= COMPLETING_USES
            && COMPLETING_SHARE * lazy.copied.get() + COMPLETING_USES >= length
            && !lazy.holds_long_text.get_or_init(holds_long_text)
    }
}

/// The array index that `key` spells.
pub(super) fn index(key: &str) -> Option<usize> {
    let is_canonical = key == "0" || key.starts_with(|first| matches!(first, '1'..='9'));
    key.parse::<u32>().ok().filter(|&index| is_canonical && index < u32::MAX).map(|index| index as usize)
}

impl<'js> Bridge<'js> {
    /// Must be called before any script has run, and so could have replaced the built-in functions.
    pub(super) fn new(ctx: &Ctx<'js>) -> Result<Rc<Bridge<'js>>> {
        let globals = ctx.globals();
        let reflect: Object<'js> = globals.get("Reflect")?;
        let bridge = Rc::new(Bridge {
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
            let weak = Rc::downgrade(&bridge);
            let function = move |Rest(arguments): Rest<JsValue<'js>>| {
                weak.upgrade().ok_or(Error::Unknown)?.trap(number, arguments)
            };
            bridge.traps.set(trap, Function::new(ctx.clone(), function)?)?;
        }
        for trap in COMPLETING_TRAPS {
            let weak = Rc::downgrade(&bridge);
            // Looking the trap up completes the value and gives `undefined`, so QuickJS goes on without a trap.
            let look_up = move |This(handler): This<JsValue<'js>>| {
                let bridge = weak.upgrade().ok_or(Error::Unknown)?;
                bridge.complete(&*bridge.origin(&handler).ok_or(Error::Unknown)?)
            };
            bridge.traps.prop(trap, Accessor::from(look_up))?;
        }
        Ok(bridge)
    }

    pub(super) fn origin(&self, object: &JsValue<'js>) -> Option<Rc<Origin<'js>>> {
        self.origins.borrow().get(object).cloned()
    }

    /// `value` must stay where it is for as long as the bridge is in use.
    pub(super) fn show(&self, value: &Value) -> Result<JsValue<'js>> {
        let ctx = &self.ctx;
        let is_lazy = !is_small(value, &mut { SMALL });
        let target = match value.view() {
            View::Null => return Ok(JsValue::new_null(ctx.clone())),
            View::Bool(boolean) => return boolean.into_js(ctx),
            View::Integer(number) if number.unsigned_abs() > LARGEST_EXACT => {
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
        let mut shown = target.into_value();
        if let Some(Lazy { handler, .. }) = origin.lazy() {
            let proxy: JsValue<'js> = self.proxy.construct((shown.clone(), handler.clone()))?;
            let parts = [std::mem::replace(&mut shown, proxy), handler.clone().into_value()];
            self.origins.borrow_mut().extend(parts.map(|part| (part, Rc::clone(&origin))));
        }
        self.origins.borrow_mut().insert(shown.clone(), origin);
        Ok(shown)
    }

    fn new_lazy(&self, value: &Value) -> Result<Box<Lazy<'js>>> {
        Ok(Box::new(Lazy {
            handler: Object::new_proto(self.ctx.clone(), Some(&self.traps))?,
            is_complete: Cell::new(false),
            deleted: RefCell::default(),
            shortest: Cell::new(value.as_array().map_or(0, <[Value]>::len)),
            uses: Cell::new(0),
            copied: Cell::new(0),
            holds_long_text: OnceCell::new(),
        }))
    }

    fn copy(&self, target: &Object<'js>, key: impl IntoAtom<'js>, value: &Value) -> Result<()> {
        define(target, key, self.show(value)?)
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
        lazy.uses.set(lazy.uses.get() + 1);
        if origin.is_worth_completing(lazy) {
            self.complete(&origin)?;
        }
        Ok(outcome)
    }

    /// Copies the rest of a lazy value to its target, and removes its traps.
    fn complete(&self, origin: &Origin<'js>) -> Result<()> {
        let Some(lazy) = origin.lazy() else { return Ok(()) };
        let deleted = lazy.deleted.borrow().clone();
        match origin.value.view() {
            View::Object(original) => self.complete_object(&origin.target, original, &deleted)?,
            _ => self.complete_array(&origin.target, origin.surviving(lazy)?, &deleted)?,
        }
        lazy.is_complete.set(true);
        lazy.handler.set_prototype(None)
    }

    fn complete_array(&self, target: &Object<'js>, items: &[Value], deleted: &BTreeSet<String>) -> Result<()> {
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
    fn complete_object(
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
            let value = touched.remove(&key).map_or_else(|| self.show(item), Ok)?;
            define(target, key, value)?;
        }
        keys.into_iter().try_for_each(|key| touched.remove(&key).map_or(Ok(()), |value| define(target, key, value)))
    }
}

fn define<'js>(target: &Object<'js>, key: impl IntoAtom<'js>, value: JsValue<'js>) -> Result<()> {
    target.prop(key, Property::from(value).writable().enumerable().configurable())
}

fn is_small(value: &Value, room: &mut usize) -> bool {
    let mut take = |parts: usize| room.checked_sub(parts).map(|left| *room = left).is_some();
    match value.view() {
        View::Text(text) => take(text.len() / 128),
        View::Array(items) => take(items.len()) && items.iter().all(|item| is_small(item, room)),
        View::Object(object) => take(object.len()) && object.iter().all(|(_, item)| is_small(item, room)),
        _ => true,
    }
}
