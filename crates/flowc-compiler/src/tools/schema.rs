//! What the checks know of a value from its JSON Schema.
//!
//! A [`Schema`] is a tree with no references and no alternatives, so that a check can walk it beside a value. It stands
//! for a set of values that includes all that the JSON Schema allows, and perhaps more. So a value outside the set is
//! certainly wrong. [`Schema::union`] and [`Schema::intersection`] combine alternatives, and keep that property.

use std::collections::BTreeMap;

use ecow::EcoString;
use flowc_vm::Value;

pub(super) use crate::analysis::Kinds;

/// A set of values. Each field after `kinds` restricts only the values of the kinds that it concerns.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Schema {
    pub kinds: Kinds,
    /// Whether a number must be whole.
    pub is_integer: bool,
    /// The texts, numbers and booleans of `enum` or `const`. A kind that has no value here is not restricted, so "one of
    /// these words, or any number" can be expressed.
    pub values: Vec<Value>,
    pub properties: BTreeMap<EcoString, Property>,
    pub others: Others,
    /// The schema of an array's elements. `None` allows any.
    pub items: Option<Box<Schema>>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Property {
    pub schema: Schema,
    pub is_required: bool,
}

/// What a schema says of the keys of an object that are not among its `properties`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Others {
    Forbidden,
    /// It says nothing. JSON Schema then allows them, but many tools that take no others leave the keyword out.
    Unstated,
    /// It allows them, with values of this schema.
    Allowed(Box<Schema>),
}

impl Others {
    pub fn any() -> Others {
        Others::Allowed(Box::new(Schema::any()))
    }
}

impl Schema {
    pub fn any() -> Schema {
        Schema::of(Kinds::ANY)
    }

    /// Returns the set of all the values of these kinds.
    pub fn of(kinds: Kinds) -> Schema {
        let (values, properties) = Default::default();
        Schema { kinds, is_integer: false, values, properties, others: Others::Unstated, items: None }
    }

    /// Returns the kinds that are restricted to `values`.
    pub fn enumerated(&self) -> Kinds {
        kinds_of_all(&self.values)
    }

    /// Whether `values` lets this text, number or boolean pass.
    pub fn lists(&self, value: &Value) -> bool {
        // To JSON Schema, 1 and 1.0 are the same.
        let is_same = |listed: &Value| listed == value || listed.as_f64().is_some_and(|it| value.as_f64() == Some(it));
        !self.enumerated().intersects(Kinds::of(value)) || self.values.iter().any(is_same)
    }

    /// Returns a schema that allows whatever either allows.
    pub fn union(self, other: Schema) -> Schema {
        let unrestricted = self.kinds.without(self.enumerated()) | other.kinds.without(other.enumerated());
        let added = Vec::from_iter(other.values.into_iter().filter(|value| !self.values.contains(value)));
        let values = self.values.into_iter().chain(added).filter(|value| !unrestricted.intersects(Kinds::of(value)));

        let sides = |kind| (self.kinds.intersects(kind), other.kinds.intersects(kind));
        let is_integer = match sides(Kinds::NUMBER) {
            (true, true) => self.is_integer && other.is_integer,
            (true, false) => self.is_integer,
            (false, _) => other.is_integer,
        };
        let items = match sides(Kinds::ARRAY) {
            (true, true) => self.items.zip(other.items).map(|(one, other)| Box::new(one.union(*other))),
            (true, false) => self.items,
            (false, _) => other.items,
        };
        let (properties, others) = match sides(Kinds::OBJECT) {
            (true, true) => union_of_objects((self.properties, self.others), (other.properties, other.others)),
            (true, false) => (self.properties, self.others),
            (false, _) => (other.properties, other.others),
        };
        Schema { kinds: self.kinds | other.kinds, is_integer, values: values.collect(), properties, others, items }
    }

    /// Returns a schema that allows whatever both allow. If that is nothing, the JSON Schema is probably not meant as it
    /// is written, so the result allows any value.
    pub fn intersection(mut self, other: Schema) -> Schema {
        let (own_enumerated, enumerated) = (self.enumerated(), self.enumerated() | other.enumerated());
        let added = other.values.iter().filter(|value| !own_enumerated.intersects(Kinds::of(value)));
        self.values.retain(|value| other.lists(value));
        self.values.extend(added.cloned());
        let kinds = self.kinds.common(other.kinds).without(enumerated.without(self.enumerated()));
        if kinds == Kinds::NONE {
            return Schema::any();
        }
        self.values.retain(|value| kinds.intersects(Kinds::of(value)));

        for (name, mut property) in other.properties {
            if let Some(own) = self.properties.remove(&name) {
                let is_required = own.is_required || property.is_required;
                property = Property { schema: own.schema.intersection(property.schema), is_required };
            }
            self.properties.insert(name, property);
        }
        let others = match (self.others, other.others) {
            (Others::Unstated, others) | (others, Others::Unstated) => others,
            (Others::Forbidden, Others::Forbidden) => Others::Forbidden,
            _ => Others::any(),
        };
        let items = match (self.items, other.items) {
            (Some(one), Some(other)) => Some(Box::new(one.intersection(*other))),
            (one, other) => one.or(other),
        };
        Schema { kinds, is_integer: self.is_integer || other.is_integer, others, items, ..self }
    }
}

pub(super) fn kinds_of_all(values: &[Value]) -> Kinds {
    values.iter().map(Kinds::of).fold(Kinds::NONE, |all, kinds| all | kinds)
}

/// The part of a schema that concerns objects.
type ObjectPart = (BTreeMap<EcoString, Property>, Others);

fn union_of_objects((left, left_others): ObjectPart, (mut right, right_others): ObjectPart) -> ObjectPart {
    // A property of one side keeps its schema only if the other side cannot have that key at all.
    let one_sided = |property: Property, others: &Others| Property {
        schema: if *others == Others::Forbidden { property.schema } else { Schema::any() },
        is_required: false,
    };
    let mut properties = BTreeMap::new();
    for (name, property) in left {
        let joined = match right.remove(&name) {
            Some(other) => Property {
                schema: property.schema.union(other.schema),
                is_required: property.is_required && other.is_required,
            },
            None => one_sided(property, &right_others),
        };
        properties.insert(name, joined);
    }
    properties.extend(right.into_iter().map(|(name, property)| (name, one_sided(property, &left_others))));
    let others = match (left_others, right_others) {
        (Others::Forbidden, others) | (others, Others::Forbidden) => others,
        (Others::Unstated, Others::Unstated) => Others::Unstated,
        (Others::Allowed(one), Others::Allowed(other)) => Others::Allowed(Box::new(one.union(*other))),
        _ => Others::any(),
    };
    (properties, others)
}
