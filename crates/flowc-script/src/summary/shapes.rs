//! Describes an abstract value as a [`Shape`], once the passes are over.
//!
//! The compiler trusts a shape, so a value has one only if all its atoms are of one type.

use std::collections::BTreeMap;

use flowc_compiler::scripts::summary::{Key, Shape, Source};

use super::accesses::{Accesses, PlaceId};
use super::scopes::Name;
use super::values::{Atom, Heap, Kind, ObjectId, Slot, Value};

/// Anything that is nested more deeply is unknown. This also ends the description of an object that holds itself.
const MAX_DEPTH: usize = 6;

/// A value that may be one of more strings than this is just a string.
const MAX_CHOICES: usize = 16;

impl<'a> Heap<'a> {
    /// The groups of keys that some, but not all, of the objects of one shape have.
    pub fn take_alternative_keys(&mut self) -> Vec<Vec<Key>> {
        self.alternative_keys.drain(..).map(|names| names.into_iter().map(Name::key).collect()).collect()
    }

    pub fn shape(&mut self, value: &[Atom<'a>], accesses: &Accesses<'a>) -> Shape {
        self.shape_at(value, 0, accesses)
    }

    fn shape_at(&mut self, value: &[Atom<'a>], depth: usize, accesses: &Accesses<'a>) -> Shape {
        let all = |wanted: Atom<'a>| value.iter().all(|&atom| atom == wanted);
        match value.first() {
            Some(Atom::Boolean) if all(Atom::Boolean) => Shape::Boolean,
            Some(Atom::Number) if all(Atom::Number) => Shape::Number,
            Some(_) if value.iter().all(Atom::is_text) => {
                let literal =
                    |atom: &Atom<'a>| if let Atom::Literal(text) = *atom { Some(text.to_owned()) } else { None };
                let literals = value.iter().map(literal).collect::<Option<Vec<_>>>();
                literals.filter(|literals| literals.len() <= MAX_CHOICES).map_or(Shape::Text, Shape::OneOf)
            }
            Some(Atom::Data(_)) => {
                accesses.sole_place(value).map_or(Shape::Unknown, |it| Shape::Copy(source(it, accesses)))
            }
            Some(&Atom::Object(first)) if depth < MAX_DEPTH => {
                let kind = self.objects[first].kind;
                let of_kind = |atom: &Atom<'a>| match *atom {
                    Atom::Object(object) if self.objects[object].kind == kind => Some(object),
                    _ => None,
                };
                match (value.iter().map(of_kind).collect::<Option<Vec<_>>>(), kind) {
                    (Some(arrays), Kind::Array) => self.array_shape(&arrays, depth, accesses),
                    (Some(objects), Kind::Plain) => self.object_shape(&objects, depth, accesses),
                    _ => Shape::Unknown,
                }
            }
            _ => Shape::Unknown,
        }
    }

    fn array_shape(&mut self, arrays: &[ObjectId], depth: usize, accesses: &Accesses<'a>) -> Shape {
        let mut elements = Value::new();
        for array in arrays.iter().map(|&array| &self.objects[array]) {
            include(&mut elements, &array.others, array.has_escaped);
        }
        Shape::Array(Box::new(self.shape_at(&elements, depth + 1, accesses)))
    }

    fn object_shape(&mut self, objects: &[ObjectId], depth: usize, accesses: &Accesses<'a>) -> Shape {
        let mut merged: BTreeMap<&str, (Name<'a>, Value<'a>)> = BTreeMap::new();
        for &object in objects {
            for (name, _) in self.properties(object) {
                merged.entry(name.text).or_insert((name, Value::new()));
            }
        }
        // An object with `toJSON` is replaced by whatever that returns.
        if !self.spend(merged.len() * objects.len()) || merged.contains_key("toJSON") {
            return Shape::Unknown;
        }
        let mut is_complete = true;
        for object in objects.iter().map(|&object| &self.objects[object]) {
            is_complete &= !object.is_open && !object.has_escaped;
            for (name, (_, value)) in &mut merged {
                let own = object.properties.get(name).map_or(&object.others, |(_, own)| own);
                include(value, own, object.has_escaped);
            }
        }
        let mut merged: Vec<_> = merged.into_values().collect();
        merged.sort_by_key(|(name, _)| name.span.start);
        let is_certain = |name: &Name<'a>| {
            objects.iter().map(|&it| &self.objects[it]).all(|it| !it.is_open && it.properties.contains_key(name.text))
        };
        let alternatives = Vec::from_iter(merged.iter().map(|(name, _)| *name).filter(|name| !is_certain(name)));
        self.alternative_keys.extend((alternatives.len() > 1).then_some(alternatives));
        let properties = merged.iter().map(|(name, value)| (name.key(), self.shape_at(value, depth + 1, accesses)));
        let properties = properties.collect();
        let spread = match *objects {
            [object] if !self.objects[object].has_escaped => accesses.sole_place(&self.load(Slot::Spread(object))),
            _ => None,
        };
        Shape::Object { properties, is_complete, spread: spread.map(|place| source(place, accesses)) }
    }
}

fn source(place: PlaceId, accesses: &Accesses<'_>) -> Source {
    let (store, key, path) = accesses.path(place);
    Source { store, key: key.to_owned(), path: path.into_iter().map(|step| step.map(str::to_owned)).collect() }
}

/// Adds a part of an object to `value`. A part of an object that has escaped may be anything.
fn include<'a>(value: &mut Value<'a>, part: &[Atom<'a>], has_escaped: bool) {
    const MAX_ATOMS: usize = 64;
    for &atom in if has_escaped || value.len() > MAX_ATOMS { &[Atom::Unknown] } else { part } {
        if !value.contains(&atom) {
            value.push(atom);
        }
    }
}
