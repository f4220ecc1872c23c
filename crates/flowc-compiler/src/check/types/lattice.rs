//! The lattice of types.
//!
//! A [`Type`] represents a set of values. It consists of the [`Kinds`] that the value may have, such as "text or null",
//! and optionally a [`Structure`] with the type of an array's elements, the types of an object's properties and the
//! values of an enum. `NEVER` is the bottom of the lattice and `ANY` is the top. `covers` is the order, and `join`
//! gives an upper bound of two types.
//!
//! The depth and size of a type are limited. This acts as widening: a loop that keeps wrapping a value in a list
//! reaches a fixpoint, and every operation on types takes bounded time.

use std::fmt;
use std::ops::BitOr;
use std::rc::Rc;

use ecow::EcoString;
use flowc_vm::{Value, View};

use crate::ir::{Constraints, FileId};
use crate::span::Span;

/// The limits on the nesting and size of a type. Whatever exceeds them is treated as unknown.
const MAX_DEPTH: u8 = 5;
const MAX_SIZE: usize = 256;
pub(super) const MAX_PROPERTIES: usize = 64;

/// A set of the six kinds of JSON value, as bits.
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
    /// Python's arithmetic accepts booleans as well as numbers.
    pub const NUMERIC: Kinds = Kinds(2 | 4);
    /// The kinds that the values of an enum restrict.
    pub const ENUMERATED: Kinds = Kinds(4 | 8);
    /// Null, a boolean, a number or text.
    pub const SCALAR: Kinds = Kinds(1 | 2 | 4 | 8);
    /// Text or an array.
    pub const SEQUENCE: Kinds = Kinds(8 | 16);
    /// An array or an object.
    pub const CONTAINER: Kinds = Kinds(16 | 32);
    /// Text, an array or an object.
    pub const ITERABLE: Kinds = Kinds(8 | 16 | 32);
    pub const ANY: Kinds = Kinds(63);

    pub fn intersects(self, other: Kinds) -> bool {
        self.0 & other.0 != 0
    }

    pub fn without(self, other: Kinds) -> Kinds {
        Kinds(self.0 & !other.0)
    }

    /// Returns these kinds if `holds` is true, and no kinds otherwise.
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
        let names: Vec<_> = names.iter().filter(|(kind, _)| self.intersects(*kind)).map(|(_, name)| *name).collect();
        match *self {
            Kinds::NONE => formatter.write_str("no value"),
            Kinds::ANY => formatter.write_str("any value"),
            _ => formatter.write_str(&names.join(" or ").replacen(" or ", ", ", names.len().saturating_sub(2))),
        }
    }
}

/// The source position that gave a value its type. Findings point to it with a label.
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
    /// The value is the null result of a flow that ends there without a `return`.
    NoReturn,
}

/// How completely a type lists the keys of an object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Keys {
    /// The object may have any other keys.
    #[default]
    Partial,
    /// The type lists every key that the flow declares or writes, but run-time data may add others.
    Expected,
    /// The object has no other keys.
    All,
}

/// What is known about a value apart from the types of its parts. By default, nothing is.
#[derive(Clone, Debug, Default)]
pub(super) struct Refinements {
    /// The enum whose values a text or a number must be among.
    pub choices: Option<Rc<[Value]>>,
    pub keys: Keys,
    /// Whether an array has at least one element.
    pub is_non_empty: bool,
    /// Whether the value is a person's reply. A reply is text, unless the host shows a form.
    pub is_reply: bool,
    /// Whether a number is declared to be an integer.
    pub is_integer: bool,
    /// The constraints that a declaration has checked, and the kind of value that they restrict.
    pub constraints: Option<Rc<(Kinds, Constraints)>>,
}

/// A set of values. It may include values that no run produces, but it never omits one.
#[derive(Clone, Debug)]
pub(crate) struct Type {
    pub(super) kinds: Kinds,
    /// The origin is only for messages. Comparisons of types ignore it.
    pub(super) origin: Option<Origin>,
    structure: Option<Rc<Structure>>,
}

/// The details of a type. Each field applies only to values of its own kind: `item` to arrays, and `properties` to
/// objects.
#[derive(Debug)]
struct Structure {
    item: Type,
    /// The properties, sorted by name. An unlisted key may hold anything, and the type of a key that may be absent
    /// includes null.
    properties: Vec<(EcoString, Type)>,
    refinements: Refinements,
    depth: u8,
    size: usize,
}

impl From<Kinds> for Type {
    fn from(kinds: Kinds) -> Type {
        Type { kinds, origin: None, structure: None }
    }
}

impl Type {
    pub(super) const ANY: Type = Type { kinds: Kinds::ANY, origin: None, structure: None };
    /// The type of an operation that fails, and of the elements of an empty array. Nothing is ever reported about it.
    pub(super) const NEVER: Type = Type { kinds: Kinds::NONE, origin: None, structure: None };

    pub(super) fn with_structure(
        kinds: Kinds,
        mut item: Type,
        mut properties: Vec<(EcoString, Type)>,
        mut refinements: Refinements,
    ) -> Type {
        // If two properties have the same name, the later one wins.
        properties.reverse();
        properties.sort_by(|a, b| a.0.cmp(&b.0));
        properties.dedup_by(|a, b| a.0 == b.0);
        if properties.len() > MAX_PROPERTIES {
            properties.truncate(MAX_PROPERTIES);
            refinements.keys = Keys::Partial;
        }
        let (mut depth, mut size) = (1, 1 + properties.len());
        for part in [&mut item].into_iter().chain(properties.iter_mut().map(|(_, part)| part)) {
            part.structure.take_if(|structure| structure.depth >= MAX_DEPTH || size + structure.size > MAX_SIZE);
            if let Some(structure) = &part.structure {
                (depth, size) = (depth.max(structure.depth + 1), size + structure.size);
            }
        }
        Type { kinds, origin: None, structure: Some(Rc::new(Structure { item, properties, refinements, depth, size })) }
    }

    /// Returns the type of an array that may be empty.
    pub(super) fn array(item: impl Into<Type>) -> Type {
        Type::list(item.into(), false)
    }

    /// Like [`array`](Self::array), but also records whether the array is known to have an element.
    pub(super) fn list(item: Type, is_non_empty: bool) -> Type {
        Type::with_structure(Kinds::ARRAY, item, Vec::new(), Refinements { is_non_empty, ..Refinements::default() })
    }

    pub(super) fn object(properties: Vec<(EcoString, Type)>, keys: Keys) -> Type {
        Type::with_structure(Kinds::OBJECT, Type::ANY, properties, Refinements { keys, ..Refinements::default() })
    }

    /// Returns the type of a text that is one of these words.
    pub(super) fn one_of(words: impl IntoIterator<Item = impl Into<Value>>) -> Type {
        let choices = Some(words.into_iter().map(Into::into).collect());
        Type::with_structure(Kinds::TEXT, Type::ANY, Vec::new(), Refinements { choices, ..Refinements::default() })
    }

    pub(super) fn reply() -> Type {
        Type::with_structure(
            Kinds::ANY,
            Type::ANY,
            Vec::new(),
            Refinements { is_reply: true, ..Refinements::default() },
        )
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
        self.kinds.intersects(kinds)
    }

    /// Whether the value has this kind whenever it is not null.
    pub(super) fn is(&self, kind: Kinds) -> bool {
        self.kinds.without(Kinds::NULL) == kind
    }

    pub(super) fn with(mut self, kinds: Kinds) -> Type {
        if self.structure.is_some() && kinds.without(Kinds::NULL) != Kinds::NONE {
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

    /// Sets the origin, unless the type already has one.
    pub(super) fn or_origin(mut self, origin: Option<Origin>) -> Type {
        self.origin = self.origin.or(origin);
        self
    }

    /// Returns the type of the elements, for the case that the value is an array.
    pub(super) fn array_item(&self) -> Type {
        match &self.structure {
            _ if !self.may_be(Kinds::ARRAY) => Type::NEVER,
            Some(structure) => structure.item.clone().or_origin(self.origin),
            None => Type::ANY,
        }
    }

    /// Returns the type of the items that an expression gets by iterating over the value: the elements of an array, the
    /// characters of a text, or the keys of an object.
    pub(super) fn iteration_item(&self) -> Type {
        self.array_item().with(Kinds::TEXT.when(self.may_be(Kinds::TEXT | Kinds::OBJECT)))
    }

    pub(super) fn properties(&self) -> &[(EcoString, Type)] {
        self.structure.as_ref().filter(|_| self.may_be(Kinds::OBJECT)).map_or(&[], |structure| &structure.properties)
    }

    /// Returns the type of the value under `name`, for the case that the value is an object.
    pub(super) fn property(&self, name: &str) -> Type {
        let properties = self.properties();
        match properties.binary_search_by(|(key, _)| key.as_str().cmp(name)) {
            Ok(at) => properties[at].1.clone().or_origin(self.origin),
            Err(_) => Kinds::ANY.when(self.may_be(Kinds::OBJECT)).into(),
        }
    }

    pub(super) fn has_property(&self, name: &str) -> bool {
        self.properties().binary_search_by(|(key, _)| key.as_str().cmp(name)).is_ok()
    }

    pub(super) fn choices(&self) -> Option<&Rc<[Value]>> {
        self.structure.as_ref().filter(|_| self.may_be(Kinds::ENUMERATED))?.refinements.choices.as_ref()
    }

    /// Returns how completely the keys are listed. Like the next methods, it gives the strongest answer for a type
    /// to which the question does not apply, so that `join` keeps the other type's answer.
    pub(super) fn keys(&self) -> Keys {
        match &self.structure {
            _ if !self.may_be(Kinds::OBJECT) => Keys::All,
            Some(structure) => structure.refinements.keys,
            None => Keys::Partial,
        }
    }

    pub(super) fn is_non_empty(&self) -> bool {
        !self.may_be(Kinds::ARRAY)
            || self.structure.as_ref().is_some_and(|structure| structure.refinements.is_non_empty)
    }

    pub(super) fn is_integer(&self) -> bool {
        !self.may_be(Kinds::NUMBER) || self.structure.as_ref().is_some_and(|structure| structure.refinements.is_integer)
    }

    pub(super) fn constraints(&self) -> Option<&Rc<(Kinds, Constraints)>> {
        self.structure.as_ref()?.refinements.constraints.as_ref().filter(|constraints| self.may_be(constraints.0))
    }

    /// Whether every value of this type is known to meet these constraints.
    fn meets(&self, constraints: &Rc<(Kinds, Constraints)>) -> bool {
        !self.may_be(constraints.0) || self.constraints() == Some(constraints)
    }

    /// Replaces what the type says about integers and constraints with what a declaration says.
    pub(super) fn constrained(self, is_integer: bool, constraints: Option<&Constraints>) -> Type {
        let constraints = constraints.map(|constraints| Rc::new((self.kinds, constraints.clone())));
        let (item, earlier) = match &self.structure {
            Some(structure) => (structure.item.clone(), structure.refinements.clone()),
            None => (Type::ANY, Refinements::default()),
        };
        if earlier.is_integer == is_integer && earlier.constraints == constraints {
            return self;
        }
        let refinements = Refinements { is_integer, constraints, ..earlier };
        Type::with_structure(self.kinds, item, self.properties().to_vec(), refinements).or_origin(self.origin)
    }

    fn is_reply(&self) -> bool {
        self.is(Kinds::NONE) || self.structure.as_ref().is_some_and(|structure| structure.refinements.is_reply)
    }

    /// Whether the value is text or a reply whenever it is not null. That is certain enough for a warning.
    pub(super) fn is_likely_text(&self) -> bool {
        self.is(Kinds::TEXT) || self.may_be(Kinds::TEXT) && self.is_reply()
    }

    /// Whether every value of `other` is also a value of this type.
    pub(super) fn covers(&self, other: &Type) -> bool {
        if other.kinds.without(self.kinds) != Kinds::NONE {
            return false;
        }
        let Some(structure) = &self.structure else { return true };
        if other.structure.as_ref().is_some_and(|other| Rc::ptr_eq(structure, other)) {
            return true;
        }
        let same_choices =
            |choices| other.choices().is_some_and(|other| Rc::ptr_eq(choices, other) || choices == other);
        structure.item.covers(&other.array_item())
            && self.properties().iter().all(|(name, part)| part.covers(&other.property(name)))
            && (!other.may_be(Kinds::ENUMERATED) || self.choices().is_none_or(same_choices))
            && self.keys() <= other.keys()
            && (self.keys() == Keys::Partial || other.properties().iter().all(|(name, _)| self.has_property(name)))
            && self.is_non_empty() <= other.is_non_empty()
            && self.is_reply() <= other.is_reply()
            && self.is_integer() <= other.is_integer()
            && self.constraints().is_none_or(|constraints| other.meets(constraints))
    }

    /// Returns a type that covers both types.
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
        if self.structure.is_none() && other.structure.is_none() {
            return Type::from(kinds).or_origin(origin);
        }
        let keys = self.keys().min(other.keys());
        let lists_both = keys != Keys::Partial || !self.may_be(Kinds::OBJECT);
        let others = other.properties().iter().filter(|(name, _)| lists_both && !self.has_property(name));
        let listed = self.properties().iter().chain(others);
        let properties = listed.map(|(name, _)| (name.clone(), self.property(name).join(&other.property(name))));
        let choices = match (self.may_be(Kinds::ENUMERATED), other.may_be(Kinds::ENUMERATED)) {
            (true, true) => self.choices().filter(|&choices| Some(choices) == other.choices()),
            _ => self.choices().or(other.choices()),
        };
        let (is_non_empty, is_reply) =
            (self.is_non_empty() && other.is_non_empty(), self.is_reply() && other.is_reply());
        let is_integer = self.is_integer() && other.is_integer();
        let mut constraints = self.constraints().into_iter().chain(other.constraints());
        let constraints = constraints.find(|each| self.meets(each) && other.meets(each)).cloned();
        let refinements =
            Refinements { choices: choices.cloned(), keys, is_non_empty, is_reply, is_integer, constraints };
        Type::with_structure(kinds, self.array_item().join(&other.array_item()), properties.collect(), refinements)
            .or_origin(origin)
    }

    /// Joins `other` into this type, and returns whether this type changed.
    pub(super) fn join_in_place(&mut self, other: &Type) -> bool {
        let grows = !self.covers(other);
        if grows {
            *self = self.join(other);
        }
        grows
    }

    /// Returns the type after `value` is assigned to the element at `steps`. Each step is a key, or `None` for a
    /// computed key or an array index.
    pub(super) fn with_element(&self, steps: &[Option<&str>], value: Type) -> Type {
        let Some((step, rest)) = steps.split_first() else { return value };
        if steps.len() > usize::from(MAX_DEPTH) {
            return Kinds::CONTAINER.into();
        }
        let (item, properties) = match step {
            Some(key) => {
                let mut properties = self.properties().to_vec();
                properties.push(((*key).into(), self.property(key).with_element(rest, value)));
                (self.array_item(), properties)
            }
            None => (self.array_item().join(&self.array_item().with_element(rest, value)), Vec::new()),
        };
        let refinements = Refinements { keys: step.map_or(Keys::Partial, |_| self.keys()), ..Refinements::default() };
        Type::with_structure(self.kinds, item, properties, refinements).only(Kinds::CONTAINER).or_origin(self.origin)
    }
}
