//! The ways of making a type, and of deriving one type from another.

use std::rc::Rc;

use ecow::EcoString;
use flowc_vm::{Value, View};

use super::choices::Choices;
use super::evidence::{Certainty, Gap, GapKind, Origin};
use super::kinds::Kinds;
use super::lattice::{Keys, MAX_DEPTH, Refinements, Type};
use super::{declaration, provided};
use crate::ir::Constraints;
use crate::ir::{FileId, Variable};
use crate::syntax::ContextName;

impl Type {
    fn refined(kinds: Kinds, refinements: Refinements) -> Type {
        Type::with_structure(kinds, Type::ANY, Vec::new(), refinements)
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
    pub(super) fn one_of(words: impl IntoIterator<Item = impl Into<Value>>, is_declared: bool) -> Type {
        let choices = Some(Choices::new(words.into_iter().map(Into::into), is_declared));
        Type::refined(Kinds::TEXT, Refinements { choices, ..Refinements::default() })
    }

    pub(super) fn reply() -> Type {
        Type::refined(Kinds::ANY, Refinements { is_reply: true, ..Refinements::default() })
    }

    pub fn of(value: &Value) -> Type {
        match value.view() {
            View::Null | View::Bool(_) | View::Integer(_) | View::Float(_) | View::Text(_) => Kinds::of(value).into(),
            View::Array(items) => {
                Type::list(items.iter().fold(Type::NEVER, |all, item| all.join(&Type::of(item))), !items.is_empty())
            }
            View::Object(object) => {
                Type::object(object.iter().map(|(key, part)| (key.into(), Type::of(part))).collect(), Keys::All)
            }
        }
    }

    pub(super) fn with(mut self, kinds: Kinds) -> Type {
        if self.has_structure() && kinds.without(Kinds::NULL) != Kinds::NONE {
            return self.join(&kinds.into());
        }
        self.kinds = self.kinds | kinds;
        self
    }

    pub(super) fn without(mut self, kinds: Kinds) -> Type {
        self.kinds = self.kinds.without(kinds);
        self.gap.take_if(|gap| gap.kind == GapKind::Null && kinds.intersects(Kinds::NULL));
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

    pub(super) fn assumed(self) -> Type {
        self.assumed_if(true)
    }

    pub(super) fn assumed_if(mut self, is_assumed: bool) -> Type {
        if is_assumed {
            self.certainty = Certainty::Assumed;
        }
        self
    }

    /// Returns this type after a check at run time has confirmed its kinds, but not those of its parts.
    pub(super) fn confirmed(self) -> Type {
        let mut confirmed = if self.is_assumed() { self.map_parts(Type::assumed) } else { self };
        confirmed.certainty = Certainty::Certain;
        confirmed
    }

    pub(super) fn optional(mut self) -> Type {
        self.is_optional = true;
        self
    }

    /// Returns this type for the case that its variable or property is there.
    pub(super) fn present(mut self) -> Type {
        self.is_optional = false;
        self.gap.take_if(|gap| gap.kind == GapKind::Missing);
        self
    }

    /// Returns the type of a read that gives null for a missing variable or property.
    pub(super) fn or_null(self) -> Type {
        let gap = self.gap.as_deref().map(|gap| Gap { kind: GapKind::Null, ..*gap });
        let null = Kinds::NULL.when(self.is_optional);
        self.present().with(null).with_gap(gap)
    }

    pub fn gap(&self) -> Option<Gap> {
        self.gap.as_deref().copied()
    }

    pub(super) fn with_gap(mut self, gap: Option<Gap>) -> Type {
        self.gap = gap.map(Rc::new);
        self
    }

    /// Removes the gaps of this type and of all its parts.
    pub(super) fn without_gaps(self) -> Type {
        let value = self.with_gap(None);
        if value.has_gaps() { value.map_parts(Type::without_gaps) } else { value }
    }

    /// Returns the type of the items that an expression gets by iterating over the value: the elements of an array, the
    /// characters of a text, or the keys of an object.
    pub(super) fn iteration_item(&self) -> Type {
        self.array_item().with(Kinds::TEXT.when(self.may_be(Kinds::TEXT | Kinds::OBJECT)))
    }

    /// Returns the type of the value under a key that is not known.
    pub(super) fn any_property(&self) -> Type {
        let all = self.properties().iter().fold(Type::NEVER, |all, (_, part)| all.join(part));
        match self.keys() {
            Keys::All if all.kinds != Kinds::NONE => all.present().without_gaps().or_origin(self.origin).assumed(),
            _ => Kinds::ANY.when(self.may_be(Kinds::OBJECT)).into(),
        }
    }

    /// Replaces what the type says about integers and constraints with what a declaration says.
    pub(super) fn constrained(self, is_integer: bool, constraints: Option<&Constraints>) -> Type {
        let has_elements = constraints.is_some_and(|constraints| constraints.count_violation(0).is_some());
        let constraints = constraints.map(|constraints| Rc::new((self.kinds, constraints.clone())));
        if !self.has_structure() && !is_integer && constraints.is_none() {
            return self;
        }
        self.rebuilt(|_, _, refinements| {
            (refinements.is_integer, refinements.constraints) = (is_integer, constraints);
            refinements.is_non_empty |= has_elements;
        })
    }

    /// Forgets the choices, and that an array has elements.
    pub(super) fn without_refinements(self) -> Type {
        if self.choices().is_none() && !(self.may_be(Kinds::ARRAY) && self.is_non_empty()) {
            return self;
        }
        self.rebuilt(|_, _, refinements| (refinements.choices, refinements.is_non_empty) = (None, false))
    }

    /// Whether the value is text or a reply whenever it is not null. That is certain enough for a warning.
    pub(super) fn is_likely_text(&self) -> bool {
        self.is(Kinds::TEXT) || self.may_be(Kinds::TEXT) && self.is_reply()
    }

    pub(super) fn with_property(self, name: &str, value: Type) -> Type {
        self.rebuilt(|_, properties, _| properties.push((name.into(), value)))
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
        let changed = Type::with_structure(self.kinds, item, properties, refinements).only(Kinds::CONTAINER);
        changed.or_origin(self.origin).assumed_if(self.is_assumed())
    }
}

impl Type {
    pub fn of_declared(variable: &Variable, file: FileId) -> Type {
        declaration::of_host_value(variable, file)
    }

    /// Returns the type of `exc` or of a system variable.
    pub fn of_provided(name: &str) -> Type {
        if name == "exc" { provided::error() } else { provided::system_variable(name) }
    }

    /// Returns the type of a name below `sys` or `command`.
    pub fn of_context(name: ContextName) -> Type {
        provided::context(name)
    }

    /// Returns the join of the types, or the unknown type if there are none.
    pub fn of_all<'t>(types: impl IntoIterator<Item = &'t Type>) -> Type {
        Some(types.into_iter().fold(Type::NEVER, |all, each| all.join(each)))
            .filter(Type::is_known)
            .unwrap_or(Type::ANY)
    }

    pub fn is_known(&self) -> bool {
        self.kinds != Kinds::ANY && self.kinds != Kinds::NONE
    }
}
