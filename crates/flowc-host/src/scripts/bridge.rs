//! Shows a run's values to JavaScript, converting only what the script touches.
//!
//! A small array or object is copied whole. A larger one is a `Proxy` over an empty *target*, and each trap copies the
//! one property that it is asked about before it lets the ordinary operation go ahead on the target. Either way the
//! bridge remembers the original, so that [`commit`](super::commit) can tell what has changed.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use flowc_vm::{Value, View};
use rquickjs::function::{Constructor, Rest};
use rquickjs::object::Property;
use rquickjs::{Array, Ctx, Error, Function, IntoAtom, IntoJs, Object, Result, Value as JsValue};

/// Up to this, every integer is a JavaScript number.
pub(super) const LARGEST_EXACT: u64 = 1 << 53;

/// A value of about this many parts is quicker to copy than to watch.
const SMALL: usize = 32;

pub(super) struct Bridge<'js> {
    pub ctx: Ctx<'js>,
    /// By the copy, or by both the proxy and its target.
    origins: RefCell<HashMap<JsValue<'js>, Rc<Origin<'js>>>>,
    handler: Object<'js>,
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
    pub is_lazy: bool,
    /// The original keys that have been deleted, even if they were set again.
    pub deleted: RefCell<BTreeSet<String>>,
    /// The least length that an array has had. The original elements from there on are gone.
    shortest: Cell<usize>,
}

impl Origin<'_> {
    pub(super) fn is_of(&self, value: &Value) -> bool {
        self.address == std::ptr::from_ref(value).addr()
    }

    /// The length of an array, which unlike `Array::len` may pass 2^31.
    pub(super) fn length(&self) -> Result<usize> {
        self.target.get::<_, f64>("length").map(|length| length as usize)
    }

    /// The original elements that no change of length has cut off.
    pub(super) fn surviving(&self) -> Result<&[Value]> {
        self.shortest.set(self.shortest.get().min(self.length()?));
        Ok(&self.value.as_array().unwrap_or_default()[..self.shortest.get()])
    }

    /// The original value at `key`, unless the script has removed it.
    fn original(&self, key: &str) -> Result<Option<&Value>> {
        let found = match self.value.view() {
            View::Array(_) => {
                let items = self.surviving()?;
                index(key).and_then(|index| items.get(index))
            }
            _ => self.value.get(key),
        };
        Ok(found.filter(|_| !self.deleted.borrow().contains(key)))
    }

    fn original_keys(&self) -> Result<Vec<String>> {
        let mut keys: Vec<String> = match self.value.view() {
            View::Object(object) => object.iter().map(|(key, _)| key.to_owned()).collect(),
            _ => (0..self.surviving()?.len()).map(|index| index.to_string()).collect(),
        };
        keys.retain(|key| !self.deleted.borrow().contains(key));
        Ok(keys)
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
        let bridge = Rc::new(Bridge {
            ctx: ctx.clone(),
            origins: RefCell::default(),
            handler: Object::new_proto(ctx.clone(), None)?,
            proxy: globals.get("Proxy")?,
            has_own: globals.get::<_, Object<'js>>("Object")?.get("hasOwn")?,
            big_int: globals.get("BigInt")?,
        });
        let reflect: Object<'js> = globals.get("Reflect")?;
        for trap in [
            "get",
            "set",
            "has",
            "getOwnPropertyDescriptor",
            "defineProperty",
            "deleteProperty",
            "ownKeys",
            "preventExtensions",
        ] {
            // The garbage collector cannot see into a closure, so one that held JavaScript values would leak them.
            let weak = Rc::downgrade(&bridge);
            let function =
                move |Rest(arguments): Rest<JsValue<'js>>| weak.upgrade().ok_or(Error::Unknown)?.trap(trap, arguments);
            bridge.handler.set(trap, Function::new(ctx.clone(), function)?)?;
            bridge.handler.set(ordinary(trap), reflect.get::<_, Function<'js>>(trap)?)?;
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
        let shown: JsValue<'js> =
            if is_lazy { self.proxy.construct((target.clone(), self.handler.clone()))? } else { target.clone().into() };
        let origin = Rc::new(Origin {
            value: value.clone(),
            address: std::ptr::from_ref(value).addr(),
            target: target.clone(),
            is_lazy,
            deleted: RefCell::default(),
            shortest: Cell::new(value.as_array().map_or(0, <[Value]>::len)),
        });
        self.origins.borrow_mut().extend([(shown.clone(), Rc::clone(&origin)), (target.into(), origin)]);
        Ok(shown)
    }

    fn copy(&self, target: &Object<'js>, key: impl IntoAtom<'js>, value: &Value) -> Result<()> {
        target.prop(key, Property::from(self.show(value)?).writable().enumerable().configurable())
    }

    /// Copies the original at `key` to the target if it is not there yet. Tells whether there is such an original.
    fn load(&self, origin: &Origin<'js>, key: &str) -> Result<bool> {
        let Some(original) = origin.original(key)? else { return Ok(false) };
        if !self.has_own.call::<_, bool>((origin.target.clone(), key))? {
            self.copy(&origin.target, key, original)?;
        }
        Ok(true)
    }

    fn trap(&self, trap: &'static str, mut arguments: Vec<JsValue<'js>>) -> Result<JsValue<'js>> {
        let origin = arguments.first().and_then(|target| self.origin(target)).ok_or(Error::Unknown)?;
        let operation: Function<'js> = self.handler.get(ordinary(trap))?;
        let key = arguments.get(1).and_then(|key| key.as_string()?.to_string().ok());
        let is_original = key.as_deref().map_or(Ok(false), |key| self.load(&origin, key))?;
        match trap {
            "ownKeys" => return self.own_keys(&origin, &operation),
            "preventExtensions" => {
                origin.original_keys()?.iter().try_for_each(|key| self.load(&origin, key).map(drop))?;
            }
            // With the proxy as its receiver, the write would come back through two more traps.
            "set" if arguments.get(3).and_then(|to| self.origin(to)).is_some_and(|to| Rc::ptr_eq(&to, &origin)) => {
                arguments.truncate(3);
            }
            _ => {}
        }
        let outcome: JsValue<'js> = operation.call((Rest(arguments),))?;
        if trap == "deleteProperty" && is_original && outcome.as_bool() == Some(true) {
            origin.deleted.borrow_mut().extend(key);
        }
        Ok(outcome)
    }

    /// The target has its keys in the order in which they were touched. A scratch object puts them as they would be.
    fn own_keys(&self, origin: &Origin<'js>, own_keys: &Function<'js>) -> Result<JsValue<'js>> {
        let order = Object::new_proto(self.ctx.clone(), None)?;
        origin.original_keys()?.into_iter().try_for_each(|key| order.set(key, true))?;
        for key in own_keys.call::<_, Array<'js>>((origin.target.clone(),))?.iter::<JsValue<'js>>() {
            order.set(key?, true)?;
        }
        own_keys.call((order,))
    }
}

/// The name under which the handler keeps the `Reflect` function that a trap ends in.
fn ordinary(trap: &str) -> String {
    ["ordinary ", trap].concat()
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
