//! Records the module's reads and writes of the flow's data.
//!
//! A *place* is a key of a store, or a step from another place, as one piece of the text names it. The places form a
//! tree, and an abstract value refers to the flow's data by its place. Places last for all passes. The lists of reads and
//! writes start again with each pass, because only the last pass knows all that a variable may hold.

use std::collections::{BTreeMap, HashMap, HashSet};

use flowc_compiler::scripts::summary::{Action, Operation, Read, Step, Store};

use super::Position;
use super::scopes::{FunctionId, Name};
use super::values::{Atom, Value};

/// The interpreter follows data for this many steps from its key.
const MAX_PATH: usize = 8;

/// An index into the places.
pub(super) type PlaceId = usize;

/// A key and the steps from it, wherever the text names them. `None` stands for an element.
pub(super) type Path<'a> = (Store, &'a str, Vec<Option<&'a str>>);

/// A key, at one point where the module reads it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Root<'a> {
    store: Store,
    name: Name<'a>,
    /// The offset of the read. If the name is held in a constant, its span is elsewhere.
    offset: u32,
    function: Option<FunctionId>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Place<'a> {
    root: Root<'a>,
    /// The steps from the key. `None` stands for an element.
    path: Vec<Option<Name<'a>>>,
}

/// The plain assignments to one key.
struct Assignments {
    /// The offset at which the first of them ends.
    first_end: u32,
    functions: HashSet<Option<FunctionId>>,
}

#[derive(Default)]
pub(super) struct Accesses<'a> {
    places: Vec<Place<'a>>,
    ids: HashMap<Place<'a>, PlaceId>,
    /// The places that are read, and whether each read is conditional.
    reads: BTreeMap<PlaceId, bool>,
    /// Each write, after the offset of its target.
    writes: Vec<(u32, (Store, Name<'a>, Value<'a>))>,
    tested: HashSet<Path<'a>>,
    assigned: HashMap<(Store, &'a str), Assignments>,
}

impl<'a> Accesses<'a> {
    pub fn start_pass(&mut self) {
        self.reads.clear();
        self.writes.clear();
    }

    fn intern(&mut self, place: Place<'a>) -> PlaceId {
        *self.ids.entry(place).or_insert_with_key(|place| {
            self.places.push(place.clone());
            self.places.len() - 1
        })
    }

    /// Records a read of a key at `offset`, and returns its value.
    pub fn read_key(&mut self, store: Store, name: Name<'a>, offset: u32, position: Position) -> Atom<'a> {
        let root = Root { store, name, offset, function: position.function };
        let place = self.intern(Place { root, path: Vec::new() });
        self.read(place, position);
        Atom::Data(place)
    }

    pub fn read(&mut self, place: PlaceId, position: Position) {
        *self.reads.entry(place).or_insert(true) &= position.is_conditional();
    }

    /// A property of a place, or an element if there is no name. Returns `None` if the path would be too long.
    pub fn step(&mut self, from: PlaceId, name: Option<Name<'a>>) -> Option<PlaceId> {
        let mut place = self.places[from].clone();
        place.path.push(name);
        (place.path.len() <= MAX_PATH).then(|| self.intern(place))
    }

    /// The key that a place starts from.
    pub fn key(&self, place: PlaceId) -> (Store, &'a str) {
        let Root { store, name, .. } = self.places[place].root;
        (store, name.text)
    }

    /// Whether two places name the same data, perhaps in different parts of the text.
    pub fn is_same_data(&self, left: PlaceId, right: PlaceId) -> bool {
        let names = |place: PlaceId| self.places[place].path.iter().map(|step| step.map(|name| name.text));
        self.key(left) == self.key(right) && names(left).eq(names(right))
    }

    /// The data that a value is, if it can be nothing else.
    pub fn sole_place(&self, value: &[Atom<'a>]) -> Option<PlaceId> {
        let Atom::Data(first) = *value.first()? else { return None };
        value.iter().all(|atom| matches!(*atom, Atom::Data(other) if self.is_same_data(first, other))).then_some(first)
    }

    /// Whether the module tests for a member, as in `if (value.trim)`.
    pub fn is_member_tested(&self, place: PlaceId, name: &str) -> bool {
        let (store, key, mut path): Path<'_> = self.path(place);
        path.push(Some(name));
        self.tested.contains(&(store, key, path))
    }

    pub fn path(&self, place: PlaceId) -> Path<'a> {
        let Place { root, path } = &self.places[place];
        (root.store, root.name.text, path.iter().map(|step| step.map(|name| name.text)).collect())
    }

    /// The last property on the way to a place, or else its key.
    pub fn last_name(&self, place: PlaceId) -> Name<'a> {
        let Place { root, path } = &self.places[place];
        path.iter().rev().find_map(|step| *step).unwrap_or(root.name)
    }

    pub fn operation(&self, place: PlaceId, action: Action) -> Operation {
        let Place { root, path } = &self.places[place];
        Operation { store: root.store, key: root.name.key(), path: path.iter().map(step).collect(), action }
    }

    /// Notes that the module tests a value or gives it a default.
    pub fn test(&mut self, value: &[Atom<'a>]) {
        for &atom in value {
            if let Atom::Data(place) = atom {
                self.tested.insert(self.path(place));
            }
        }
    }

    /// Whether the module provides for the case that a place has no value.
    pub fn is_tested(&self, place: PlaceId) -> bool {
        let Place { root, path } = &self.places[place];
        if path.is_empty() { self.is_guarded(*root) } else { self.tested.contains(&self.path(place)) }
    }

    /// Notes a plain assignment to a key, which is complete at the offset `end`.
    pub fn assign(&mut self, store: Store, name: Name<'a>, end: u32, position: Position) {
        let none = || Assignments { first_end: end, functions: HashSet::new() };
        let assignments = self.assigned.entry((store, name.text)).or_insert_with(none);
        assignments.first_end = assignments.first_end.min(end);
        assignments.functions.insert(position.function);
    }

    pub fn write(&mut self, store: Store, name: Name<'a>, offset: u32, value: &[Atom<'a>]) {
        if store != Store::Props {
            self.writes.push((offset, (store, name, value.to_vec())));
        }
    }

    pub fn take_writes(&mut self) -> Vec<(Store, Name<'a>, Value<'a>)> {
        self.writes.sort_by_key(|(offset, (_, name, _))| (*offset, name.span.start));
        self.writes.drain(..).map(|(_, write)| write).collect()
    }

    fn is_guarded(&self, root: Root<'a>) -> bool {
        let key = (root.store, root.name.text);
        let sets_it_first = |assignments: &Assignments| {
            assignments.first_end <= root.offset || assignments.functions.iter().any(|&other| other != root.function)
        };
        self.tested.contains(&(key.0, key.1, Vec::new())) || self.assigned.get(&key).is_some_and(sets_it_first)
    }

    /// Lists each read of a key, and each read of a property that is not just the way to a deeper one.
    pub fn reads(&self) -> Vec<Read> {
        let mut prefixes = HashSet::new();
        for Place { root, path } in self.reads.keys().map(|&place| &self.places[place]) {
            prefixes.extend((1..path.len()).map(|length| (*root, &path[..length])));
        }
        let mut reads: Vec<_> = self.reads.iter().map(|(&place, &flag)| (&self.places[place], flag)).collect();
        reads.retain(|(place, _)| !prefixes.contains(&(place.root, &place.path[..])));
        reads.sort_by_key(|(Place { root, path }, _)| match path.last() {
            Some(Some(name)) => name.span.start.max(root.offset),
            _ => root.offset,
        });
        let read = |(Place { root, path }, is_conditional): (&Place<'a>, bool)| Read {
            store: root.store,
            key: root.name.key(),
            path: path.iter().map(step).collect(),
            is_guarded: self.is_guarded(*root),
            is_conditional,
        };
        reads.into_iter().map(read).collect()
    }
}

fn step(name: &Option<Name<'_>>) -> Step {
    name.map_or(Step::Element, |name| Step::Property(name.key()))
}
