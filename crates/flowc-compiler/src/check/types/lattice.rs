//! What is known of a value: the kinds that it may have and, within bounds, what it holds.

use std::fmt;
use std::ops::BitOr;
use std::rc::Rc;

use ecow::EcoString;
use flowc_vm::{Value, View};

use crate::ir::FileId;
use crate::span::Span;

/// Past these bounds a type forgets what lies deeper, so that a cycle which wraps a value again and again settles.
const MAX_DEPTH: u8 = 5;
const MAX_SIZE: usize = 256;
pub(super) const MAX_PROPERTIES: usize = 64;

/// A set of kinds of value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Kinds(u8);

impl Kinds {
    pub const NONE: Kinds = Kinds(0);
    pub const NULL: Kinds = Kinds(1);
    pub const BOOLEAN: Kinds = Kinds(2);
    pub const NUMBER: Kinds = Kinds(4);
    pub const TEXT: Kinds = Kinds(8);
    pub const ARRAY: Kinds = Kinds(16);
    pub const OBJECT: Kinds = Kinds(32);
    /// Python counts with booleans too.
    pub const NUMERIC: Kinds = Kinds(2 | 4);
    /// What the choices of an enum speak of.
    pub const ENUMERATED: Kinds = Kinds(4 | 8);
    pub const SCALAR: Kinds = Kinds(1 | 2 | 4 | 8);
    pub const SEQUENCE: Kinds = Kinds(8 | 16);
    pub const CONTAINER: Kinds = Kinds(16 | 32);
    pub const ITERABLE: Kinds = Kinds(8 | 16 | 32);
    pub const ANY: Kinds = Kinds(63);

    pub fn meets(self, other: Kinds) -> bool {
        self.0 & other.0 != 0
    }

    pub fn without(self, other: Kinds) -> Kinds {
        Kinds(self.0 & !other.0)
    }

    /// These kinds if `holds`, else none.
    pub fn when(self, holds: bool) -> Kinds {
        if holds { self } else { Kinds::NONE }
    }
}

impl BitOr for Kinds {
    type Output = Kinds;

    fn bitor(self, other: Kinds) -> Kinds {
        Kinds(self.0 | other.0)
    }
}

impl fmt::Display for Kinds {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = [
            (Kinds::TEXT, "text"),
            (Kinds::NUMBER, "a number"),
            (Kinds::BOOLEAN, "a boolean"),
            (Kinds::ARRAY, "an array"),
            (Kinds::OBJECT, "an object"),
            (Kinds::NULL, "null"),
        ];
        let names: Vec<_> = names.iter().filter(|(kind, _)| self.meets(*kind)).map(|(_, name)| *name).collect();
        match *self {
            Kinds::NONE => formatter.write_str("no value"),
            Kinds::ANY => formatter.write_str("any value"),
            _ => formatter.write_str(&names.join(" or ").replacen(" or ", ", ", names.len().saturating_sub(2))),
        }
    }
}

/// A place that gives a value its type.
#[derive(Clone, Copy, Debug)]
pub(super) struct Origin {
    pub file: FileId,
    pub span: Span,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    Set,
    Declared,
    /// The flow ends there without a `return`.
    NoReturn,
}

/// How much the properties of an object say of its keys.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Keys {
    #[default]
    Some,
    /// All that the flow has declared or written. The data may bring others.
    Expected,
    All,
}

/// What is known of a value beside the types of its parts. The default is nothing.
#[derive(Clone, Debug, Default)]
pub(super) struct Traits {
    /// The enum that text and numbers are bound to.
    pub choices: Option<Rc<[Value]>>,
    pub keys: Keys,
    /// An array has an element.
    pub is_filled: bool,
    /// It is what a person replied. That is text, unless a host shows a form.
    pub is_reply: bool,
}

/// A set of values. It may hold more than a run can produce, never less.
#[derive(Clone, Debug)]
pub(crate) struct Type {
    pub(super) kinds: Kinds,
    /// For messages only: it takes no part in comparing types.
    pub(super) origin: Option<Origin>,
    shape: Option<Rc<Shape>>,
}

/// Each part speaks only of the values of its own kind.
#[derive(Debug)]
struct Shape {
    item: Type,
    /// Sorted by name. Any other key may hold anything, and one that may be absent includes null.
    properties: Vec<(EcoString, Type)>,
    traits: Traits,
    depth: u8,
    size: usize,
}

impl From<Kinds> for Type {
    fn from(kinds: Kinds) -> Type {
        Type { kinds, origin: None, shape: None }
    }
}

impl Type {
    pub(super) const ANY: Type = Type { kinds: Kinds::ANY, origin: None, shape: None };
    /// What an operation that fails gives, and what an empty array holds. Nothing is reported about it.
    pub(super) const NEVER: Type = Type { kinds: Kinds::NONE, origin: None, shape: None };

    pub(super) fn shaped(
        kinds: Kinds,
        mut item: Type,
        mut properties: Vec<(EcoString, Type)>,
        mut traits: Traits,
    ) -> Type {
        // Of two properties with one name, the later counts.
        properties.reverse();
        properties.sort_by(|a, b| a.0.cmp(&b.0));
        properties.dedup_by(|a, b| a.0 == b.0);
        if properties.len() > MAX_PROPERTIES {
            properties.truncate(MAX_PROPERTIES);
            traits.keys = Keys::Some;
        }
        let (mut depth, mut size) = (1, 1 + properties.len());
        for part in [&mut item].into_iter().chain(properties.iter_mut().map(|(_, part)| part)) {
            part.shape.take_if(|shape| shape.depth >= MAX_DEPTH || size + shape.size > MAX_SIZE);
            if let Some(shape) = &part.shape {
                (depth, size) = (depth.max(shape.depth + 1), size + shape.size);
            }
        }
        Type { kinds, origin: None, shape: Some(Rc::new(Shape { item, properties, traits, depth, size })) }
    }

    pub(super) fn array(item: impl Into<Type>) -> Type {
        Type::list(item.into(), false)
    }

    pub(super) fn list(item: Type, is_filled: bool) -> Type {
        Type::shaped(Kinds::ARRAY, item, Vec::new(), Traits { is_filled, ..Traits::default() })
    }

    pub(super) fn object(properties: Vec<(EcoString, Type)>, keys: Keys) -> Type {
        Type::shaped(Kinds::OBJECT, Type::ANY, properties, Traits { keys, ..Traits::default() })
    }

    /// Text that is one of these.
    pub(super) fn one_of(words: impl IntoIterator<Item = impl Into<Value>>) -> Type {
        let choices = Some(words.into_iter().map(Into::into).collect());
        Type::shaped(Kinds::TEXT, Type::ANY, Vec::new(), Traits { choices, ..Traits::default() })
    }

    pub(super) fn reply() -> Type {
        Type::shaped(Kinds::ANY, Type::ANY, Vec::new(), Traits { is_reply: true, ..Traits::default() })
    }

    pub(super) fn of(value: &Value) -> Type {
        Type::with_keys_of(value, Keys::Expected)
    }

    pub(super) fn with_keys_of(value: &Value, keys: Keys) -> Type {
        let of = |part| Type::with_keys_of(part, keys);
        match value.view() {
            View::Null => Kinds::NULL.into(),
            View::Bool(_) => Kinds::BOOLEAN.into(),
            View::Integer(_) | View::Float(_) => Kinds::NUMBER.into(),
            View::Text(_) => Kinds::TEXT.into(),
            View::Array(items) => {
                Type::list(items.iter().fold(Type::NEVER, |all, item| all.join(&of(item))), !items.is_empty())
            }
            View::Object(object) => {
                Type::object(object.iter().map(|(key, part)| (key.into(), of(part))).collect(), keys)
            }
        }
    }

    pub(super) fn may_be(&self, kinds: Kinds) -> bool {
        self.kinds.meets(kinds)
    }

    /// Whether it is of this kind whenever it is not null.
    pub(super) fn is(&self, kind: Kinds) -> bool {
        self.kinds.without(Kinds::NULL) == kind
    }

    pub(super) fn with(mut self, kinds: Kinds) -> Type {
        if self.shape.is_some() && kinds.without(Kinds::NULL) != Kinds::NONE {
            return self.join(&kinds.into());
        }
        self.kinds = self.kinds | kinds;
        self
    }

    pub(super) fn without(mut self, kinds: Kinds) -> Type {
        self.kinds = self.kinds.without(kinds);
        self
    }

    pub(super) fn only(self, kinds: Kinds) -> Type {
        self.without(Kinds::ANY.without(kinds))
    }

    /// Gives it an origin, unless it has one.
    pub(super) fn or_from(mut self, origin: Option<Origin>) -> Type {
        self.origin = self.origin.or(origin);
        self
    }

    /// What it holds if it is an array.
    pub(super) fn item(&self) -> Type {
        match &self.shape {
            _ if !self.may_be(Kinds::ARRAY) => Type::NEVER,
            Some(shape) => shape.item.clone().or_from(self.origin),
            None => Type::ANY,
        }
    }

    /// What iterating over it gives in an expression.
    pub(super) fn element(&self) -> Type {
        self.item().with(Kinds::TEXT.when(self.may_be(Kinds::TEXT | Kinds::OBJECT)))
    }

    pub(super) fn properties(&self) -> &[(EcoString, Type)] {
        self.shape.as_ref().filter(|_| self.may_be(Kinds::OBJECT)).map_or(&[], |shape| &shape.properties)
    }

    /// What it has under `name` if it is an object.
    pub(super) fn property(&self, name: &str) -> Type {
        let properties = self.properties();
        match properties.binary_search_by(|(key, _)| key.as_str().cmp(name)) {
            Ok(at) => properties[at].1.clone().or_from(self.origin),
            Err(_) => Kinds::ANY.when(self.may_be(Kinds::OBJECT)).into(),
        }
    }

    pub(super) fn lists(&self, name: &str) -> bool {
        self.properties().binary_search_by(|(key, _)| key.as_str().cmp(name)).is_ok()
    }

    pub(super) fn choices(&self) -> Option<&Rc<[Value]>> {
        self.shape.as_ref().filter(|_| self.may_be(Kinds::ENUMERATED))?.traits.choices.as_ref()
    }

    /// Like the next two, this holds in full of a type that has no value of which it speaks.
    pub(super) fn keys(&self) -> Keys {
        match &self.shape {
            _ if !self.may_be(Kinds::OBJECT) => Keys::All,
            Some(shape) => shape.traits.keys,
            None => Keys::Some,
        }
    }

    pub(super) fn is_filled(&self) -> bool {
        !self.may_be(Kinds::ARRAY) || self.shape.as_ref().is_some_and(|shape| shape.traits.is_filled)
    }

    fn is_reply(&self) -> bool {
        self.is(Kinds::NONE) || self.shape.as_ref().is_some_and(|shape| shape.traits.is_reply)
    }

    /// Whether it is text or a reply, whenever it is not null. That is enough for a warning.
    pub(super) fn is_likely_text(&self) -> bool {
        self.is(Kinds::TEXT) || self.may_be(Kinds::TEXT) && self.is_reply()
    }

    /// Whether each value of `other` is one of this type.
    pub(super) fn covers(&self, other: &Type) -> bool {
        if other.kinds.without(self.kinds) != Kinds::NONE {
            return false;
        }
        let Some(shape) = &self.shape else { return true };
        if other.shape.as_ref().is_some_and(|other| Rc::ptr_eq(shape, other)) {
            return true;
        }
        let same_choices =
            |choices| other.choices().is_some_and(|other| Rc::ptr_eq(choices, other) || choices == other);
        shape.item.covers(&other.item())
            && self.properties().iter().all(|(name, part)| part.covers(&other.property(name)))
            && (!other.may_be(Kinds::ENUMERATED) || self.choices().is_none_or(same_choices))
            && self.keys() <= other.keys()
            && (self.keys() == Keys::Some || other.properties().iter().all(|(name, _)| self.lists(name)))
            && self.is_filled() <= other.is_filled()
            && self.is_reply() <= other.is_reply()
    }

    /// A type that covers both.
    pub(super) fn join(&self, other: &Type) -> Type {
        if self.covers(other) {
            return self.clone();
        }
        if self.kinds == Kinds::NONE {
            return other.clone();
        }
        let kinds = self.kinds | other.kinds;
        let (first, second) = if self.kinds == Kinds::NULL { (other, self) } else { (self, other) };
        let origin = first.origin.or(second.origin);
        if self.shape.is_none() && other.shape.is_none() {
            return Type::from(kinds).or_from(origin);
        }
        let keys = self.keys().min(other.keys());
        let lists_both = keys != Keys::Some || !self.may_be(Kinds::OBJECT);
        let others = other.properties().iter().filter(|(name, _)| lists_both && !self.lists(name));
        let listed = self.properties().iter().chain(others);
        let properties = listed.map(|(name, _)| (name.clone(), self.property(name).join(&other.property(name))));
        let choices = match (self.may_be(Kinds::ENUMERATED), other.may_be(Kinds::ENUMERATED)) {
            (true, true) => self.choices().filter(|&choices| Some(choices) == other.choices()),
            _ => self.choices().or(other.choices()),
        };
        let (is_filled, is_reply) = (self.is_filled() && other.is_filled(), self.is_reply() && other.is_reply());
        let traits = Traits { choices: choices.cloned(), keys, is_filled, is_reply };
        Type::shaped(kinds, self.item().join(&other.item()), properties.collect(), traits).or_from(origin)
    }

    /// Grows to cover `other`, and says whether it had to.
    pub(super) fn absorb(&mut self, other: &Type) -> bool {
        let grows = !self.covers(other);
        if grows {
            *self = self.join(other);
        }
        grows
    }

    /// The type after `value` is written below it. A step is a key, or `None` for one that is computed or a position.
    pub(super) fn with_element(&self, steps: &[Option<&str>], value: Type) -> Type {
        let Some((step, rest)) = steps.split_first() else { return value };
        if steps.len() > usize::from(MAX_DEPTH) {
            return Kinds::CONTAINER.into();
        }
        let (item, properties) = match step {
            Some(key) => {
                let mut properties = self.properties().to_vec();
                properties.push(((*key).into(), self.property(key).with_element(rest, value)));
                (self.item(), properties)
            }
            None => (self.item().join(&self.item().with_element(rest, value)), Vec::new()),
        };
        let traits = Traits { keys: step.map_or(Keys::Some, |_| self.keys()), ..Traits::default() };
        Type::shaped(self.kinds, item, properties, traits).only(Kinds::CONTAINER).or_from(self.origin)
    }
}
