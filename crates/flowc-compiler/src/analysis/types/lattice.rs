//! The lattice of types.
//!
//! A [`Type`] represents a set of values. It consists of the [`Kinds`] that the value may have, such as "text or null",
//! and optionally a [`Structure`] with the type of an array's elements, the types of an object's properties and the
//! values of an enum. `NEVER` is the bottom of the lattice and `ANY` is the top. `covers` is the order, and `join`
//! gives an upper bound of two types.
//!
//! The depth and size of a type are limited. This acts as widening: a loop that keeps wrapping a value in a list
//! reaches a fixpoint, and every operation on types takes bounded time.

use std::rc::Rc;

use ecow::EcoString;

use super::choices::Choices;
use super::evidence::{Certainty, Gap, Origin};
use super::kinds::Kinds;
use crate::ir::Constraints;

/// The limits on the nesting and size of a type. Whatever exceeds them is treated as unknown.
pub(super) const MAX_DEPTH: u8 = 5;
const MAX_SIZE: usize = 256;
pub(super) const MAX_PROPERTIES: usize = 64;

/// How completely a type lists the keys of an object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Keys {
    /// The object may have any other keys.
    #[default]
    Partial,
    /// The object probably has other keys, but none that looks like a typo of a listed one.
    Several,
    /// The type lists every key that the flow declares, but run-time data may add others.
    Expected,
    /// The object has no other keys.
    All,
}

/// What is known about a value apart from the types of its parts. By default, nothing is.
#[derive(Clone, Debug, Default)]
pub(super) struct Refinements {
    pub choices: Option<Choices>,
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

/// A set of values. Unless it is assumed, it may include values that no run produces, but it never omits one.
#[derive(Clone, Debug)]
pub(crate) struct Type {
    pub kinds: Kinds,
    pub certainty: Certainty,
    /// Whether the variable or the property that has this type may be missing.
    pub is_optional: bool,
    /// The origin is only for messages. Comparisons of types ignore it.
    pub origin: Option<Origin>,
    pub(super) gap: Option<Rc<Gap>>,
    structure: Option<Rc<Structure>>,
}

/// The details of a type. Each field applies only to values of its own kind: `item` to arrays, and `properties` to
/// objects.
#[derive(Debug)]
struct Structure {
    item: Type,
    /// The properties, sorted by name.
    properties: Vec<(EcoString, Type)>,
    refinements: Refinements,
    depth: u8,
    size: usize,
    /// Whether a part at any depth has a gap.
    has_gaps: bool,
}

impl From<Kinds> for Type {
    fn from(kinds: Kinds) -> Type {
        Type::plain(kinds)
    }
}

impl Type {
    pub const ANY: Type = Type::plain(Kinds::ANY);
    /// The type of an operation that fails, and of the elements of an empty array. Nothing is ever reported about it.
    pub const NEVER: Type = Type::plain(Kinds::NONE);

    const fn plain(kinds: Kinds) -> Type {
        Type { kinds, certainty: Certainty::Certain, is_optional: false, origin: None, gap: None, structure: None }
    }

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
        let (mut depth, mut size, mut has_gaps) = (1, 1 + properties.len(), false);
        for part in [&mut item].into_iter().chain(properties.iter_mut().map(|(_, part)| part)) {
            // Only variables keep track of the conditions that end a weak gap.
            part.gap.take_if(|gap| gap.since.is_some());
            part.structure.take_if(|structure| structure.depth >= MAX_DEPTH || size + structure.size > MAX_SIZE);
            has_gaps |= part.has_gaps();
            if let Some(structure) = &part.structure {
                (depth, size) = (depth.max(structure.depth + 1), size + structure.size);
            }
        }
        let structure = Structure { item, properties, refinements, depth, size, has_gaps };
        Type { structure: Some(Rc::new(structure)), ..kinds.into() }
    }

    /// Returns this type with other parts or refinements.
    pub(super) fn rebuilt(self, change: impl FnOnce(&mut Type, &mut Vec<(EcoString, Type)>, &mut Refinements)) -> Type {
        let (mut item, mut properties, mut refinements) = match &self.structure {
            Some(own) => (own.item.clone(), own.properties.clone(), own.refinements.clone()),
            None => (Type::ANY, Vec::new(), Refinements::default()),
        };
        change(&mut item, &mut properties, &mut refinements);
        Type { structure: Type::with_structure(self.kinds, item, properties, refinements).structure, ..self }
    }

    /// Returns this type with `change` applied to the types of its elements and properties.
    pub(super) fn map_parts(self, change: impl Fn(Type) -> Type) -> Type {
        if self.structure.is_none() {
            return self;
        }
        self.rebuilt(|item, properties, _| {
            for part in [item].into_iter().chain(properties.iter_mut().map(|(_, part)| part)) {
                *part = change(part.clone());
            }
        })
    }

    pub(super) fn has_structure(&self) -> bool {
        self.structure.is_some()
    }

    pub(super) fn has_gaps(&self) -> bool {
        self.gap.is_some() || self.structure.as_ref().is_some_and(|structure| structure.has_gaps)
    }

    pub fn may_be(&self, kinds: Kinds) -> bool {
        self.kinds.intersects(kinds)
    }

    /// Whether the value has this kind whenever it is not null.
    pub fn is(&self, kind: Kinds) -> bool {
        self.kinds.without(Kinds::NULL) == kind
    }

    pub fn is_assumed(&self) -> bool {
        self.certainty == Certainty::Assumed
    }

    /// Returns the type of a part of this value, which has the value's origin and rests on the same assumptions.
    fn part(&self, part: &Type) -> Type {
        part.clone().or_origin(self.origin).assumed_if(self.is_assumed())
    }

    /// Returns the type of the elements, for the case that the value is an array.
    pub fn array_item(&self) -> Type {
        match &self.structure {
            _ if !self.may_be(Kinds::ARRAY) => Type::NEVER.assumed_if(self.is_assumed()),
            Some(structure) => self.part(&structure.item),
            None => Type::ANY,
        }
    }

    pub fn properties(&self) -> &[(EcoString, Type)] {
        self.structure.as_ref().filter(|_| self.may_be(Kinds::OBJECT)).map_or(&[], |structure| &structure.properties)
    }

    pub fn listed_property(&self, name: &str) -> Option<Type> {
        let properties = self.properties();
        properties.binary_search_by(|(key, _)| key.as_str().cmp(name)).ok().map(|at| self.part(&properties[at].1))
    }

    /// Returns the type of the value under `name`, for the case that the value is an object.
    pub fn property(&self, name: &str) -> Type {
        self.listed_property(name).unwrap_or_else(|| self.part(&Kinds::ANY.when(self.may_be(Kinds::OBJECT)).into()))
    }

    pub fn has_property(&self, name: &str) -> bool {
        self.properties().binary_search_by(|(key, _)| key.as_str().cmp(name)).is_ok()
    }

    /// Works like [`Self::property`], but assumes that an object whose keys are listed lacks any other.
    fn property_to_join(&self, name: &str) -> Type {
        self.listed_property(name).unwrap_or_else(|| match self.keys() {
            _ if !self.may_be(Kinds::OBJECT) => Type::NEVER,
            Keys::Partial | Keys::Several => Type::ANY.optional(),
            Keys::Expected | Keys::All => Type::NEVER.assumed().optional(),
        })
    }

    pub fn choices(&self) -> Option<&Choices> {
        self.structure.as_ref().filter(|_| self.may_be(Kinds::ENUMERATED))?.refinements.choices.as_ref()
    }

    /// Returns how completely the keys are listed. Like the next methods, it gives the strongest answer for a type
    /// to which the question does not apply, so that `join` keeps the other type's answer.
    pub fn keys(&self) -> Keys {
        match &self.structure {
            _ if !self.may_be(Kinds::OBJECT) => Keys::All,
            Some(structure) => structure.refinements.keys,
            None => Keys::Partial,
        }
    }

    pub fn is_non_empty(&self) -> bool {
        !self.may_be(Kinds::ARRAY)
            || self.structure.as_ref().is_some_and(|structure| structure.refinements.is_non_empty)
    }

    pub fn is_integer(&self) -> bool {
        !self.may_be(Kinds::NUMBER) || self.structure.as_ref().is_some_and(|structure| structure.refinements.is_integer)
    }

    pub(super) fn is_reply(&self) -> bool {
        self.is(Kinds::NONE) || self.structure.as_ref().is_some_and(|structure| structure.refinements.is_reply)
    }

    pub(super) fn constraints(&self) -> Option<&Rc<(Kinds, Constraints)>> {
        self.structure.as_ref()?.refinements.constraints.as_ref().filter(|constraints| self.may_be(constraints.0))
    }

    /// Whether every value of this type is known to meet these constraints.
    fn meets(&self, constraints: &Rc<(Kinds, Constraints)>) -> bool {
        !self.may_be(constraints.0) || self.constraints() == Some(constraints)
    }

    /// Whether every value of `other` is also a value of this type.
    pub fn covers(&self, other: &Type) -> bool {
        let rank = |value: &Type| value.gap.as_ref().map(|gap| gap.rank());
        if other.kinds.without(self.kinds) != Kinds::NONE || other.is_optional && !self.is_optional {
            return false;
        }
        let says_nothing = self.kinds == Kinds::ANY && self.structure.is_none();
        if rank(other) > rank(self) || other.certainty > self.certainty && !says_nothing {
            return false;
        }
        let Some(structure) = &self.structure else { return true };
        if other.structure.as_ref().is_some_and(|other| Rc::ptr_eq(structure, other)) {
            return true;
        }
        let covers_choices = |own: &Choices| other.choices().is_some_and(|choices| own.covers(choices));
        (!other.may_be(Kinds::ARRAY) || self.array_item().covers(&other.array_item()))
            && self.properties().iter().all(|(name, part)| self.part(part).covers(&other.property_to_join(name)))
            && (!other.may_be(Kinds::ENUMERATED) || self.choices().is_none_or(covers_choices))
            && self.keys() <= other.keys()
            && (self.keys() == Keys::Partial || other.properties().iter().all(|(name, _)| self.has_property(name)))
            && self.is_non_empty() <= other.is_non_empty()
            && self.is_reply() <= other.is_reply()
            && self.is_integer() <= other.is_integer()
            && self.constraints().is_none_or(|constraints| other.meets(constraints))
    }

    /// Returns a type that covers both types.
    pub fn join(&self, other: &Type) -> Type {
        if self.covers(other) {
            return self.clone();
        }
        let (first, second) = if self.is(Kinds::NONE) { (other, self) } else { (self, other) };
        let gaps = other.gap.iter().chain(&self.gap);
        Type {
            kinds: self.kinds | other.kinds,
            certainty: self.certainty.max(other.certainty),
            is_optional: self.is_optional || other.is_optional,
            origin: first.origin.or(second.origin),
            gap: gaps.max_by_key(|gap| (gap.rank(), gap.since)).cloned(),
            structure: if second.is(Kinds::NONE) { first.structure.clone() } else { self.joined_structure(other) },
        }
    }

    fn joined_structure(&self, other: &Type) -> Option<Rc<Structure>> {
        match (&self.structure, &other.structure) {
            (None, None) => return None,
            (Some(own), Some(same)) if Rc::ptr_eq(own, same) => return Some(own.clone()),
            _ if [self, other].iter().any(|it| it.kinds == Kinds::ANY && it.structure.is_none()) => return None,
            _ => {}
        }
        let keys = self.keys().min(other.keys());
        let lists_both = keys != Keys::Partial || !self.may_be(Kinds::OBJECT);
        let others = other.properties().iter().filter(|(name, _)| lists_both && !self.has_property(name));
        let joined = |(name, _): &(EcoString, Type)| {
            (name.clone(), self.property_to_join(name).join(&other.property_to_join(name)))
        };
        let properties = self.properties().iter().chain(others).map(joined).collect();
        let choices = match (self.may_be(Kinds::ENUMERATED), other.may_be(Kinds::ENUMERATED)) {
            (true, true) => self.choices().zip(other.choices()).and_then(|(own, others)| own.join(others)),
            _ => self.choices().or(other.choices()).cloned(),
        };
        let mut constraints = self.constraints().into_iter().chain(other.constraints());
        let refinements = Refinements {
            choices,
            keys,
            is_non_empty: self.is_non_empty() && other.is_non_empty(),
            is_reply: self.is_reply() && other.is_reply(),
            is_integer: self.is_integer() && other.is_integer(),
            constraints: constraints.find(|each| self.meets(each) && other.meets(each)).cloned(),
        };
        let item = self.array_item().join(&other.array_item());
        Type::with_structure(self.kinds | other.kinds, item, properties, refinements).structure
    }

    /// Joins `other` into this type, and returns whether this type changed.
    pub(super) fn join_in_place(&mut self, other: &Type) -> bool {
        if self.covers(other) {
            return false;
        }
        let joined = self.join(other);
        // A limit on the size of types may have cut off the part that was not covered.
        let has_grown = !self.covers(&joined);
        *self = joined;
        has_grown
    }
}
