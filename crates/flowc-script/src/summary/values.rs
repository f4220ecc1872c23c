//! The abstract values, and the heap that keeps them from one pass to the next.
//!
//! A [`Value`] is a small set of [`Atom`]s. Null and `undefined` have no atom, so the empty set stands for them, and also
//! for a value that no pass has found yet. All the objects that one expression creates share one [`Object`].
//!
//! Everything in the [`Heap`] only grows, and each set has a limit, so the passes come to an end.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use flowc_compiler::scripts::summary::Store;
use oxc_span::Span;

use super::accesses::PlaceId;
use super::scopes::{FunctionId, Name, VariableId};

/// An atom that does not fit into a set of this size escapes, and the set gets [`Atom::Unknown`].
const MAX_ATOMS: usize = 12;

/// A set lists this many string literals beside its other atoms. Any more become [`Atom::Text`].
const MAX_LITERALS: usize = 12;

/// How many properties may be visited for each byte of the module. All other work is linear in each pass.
const BUDGET_PER_BYTE: usize = 16;

/// The specifier of the module that holds the session.
pub(super) const SESSION: &str = "system/session";

/// The things that an expression may be.
pub(super) type Value<'a> = Vec<Atom<'a>>;

/// An index into the heap's objects.
pub(super) type ObjectId = usize;

/// One thing that an expression may be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Atom<'a> {
    /// Anything, including the flow's data and whatever has escaped.
    Unknown,
    Boolean,
    Number,
    Text,
    /// A string literal.
    Literal(&'a str),
    /// A whole store.
    Store(Store),
    /// The value of a key of a store, or a part of it.
    Data(PlaceId),
    /// An array or an object that the module has created.
    Object(ObjectId),
    /// A function of the module.
    Function(FunctionId),
    /// A global such as `Math`, or a system module such as `system/log`.
    Global(&'a str),
    /// A member of a global or of a system module, such as `Math.max`.
    GlobalMember(&'a str, &'a str),
    /// The namespace of the file with this index.
    File(usize),
}

impl Atom<'_> {
    pub fn is_text(&self) -> bool {
        matches!(self, Atom::Text | Atom::Literal(_))
    }
}

/// A location that holds a value, other than a property.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Slot<'a> {
    Variable(VariableId),
    Parameter(FunctionId, usize),
    Result(FunctionId),
    /// What the module assigns to a key.
    Key(Store, &'a str),
    /// What the file with this index exports under a name.
    Export(usize, &'a str),
    /// What an object's literal spreads. It includes [`Atom::Unknown`] if the object has computed keys too.
    Spread(ObjectId),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Array,
    /// An object literal.
    Plain,
    /// A new value of which the type is not known, such as the result of `JSON.parse`.
    Other,
}

/// The arrays or objects that one expression creates.
pub(super) struct Object<'a> {
    pub kind: Kind,
    /// Each known property, with the place where it is first named.
    pub properties: BTreeMap<&'a str, (Name<'a>, Value<'a>)>,
    /// The elements of an array, or the properties whose names are not known.
    pub others: Value<'a>,
    /// Whether the object differs from its literal, or has a spread or a computed key.
    pub is_open: bool,
    pub has_escaped: bool,
}

/// What the module may do beyond its listed reads and writes.
#[derive(Default)]
pub(super) struct Effects<'a> {
    pub reads_any_key: BTreeSet<Store>,
    pub writes_any_key: BTreeSet<Store>,
    /// The stores of which the module reads a key with a computed name, perhaps to test it.
    pub tests_any_key: BTreeSet<Store>,
    /// The data that has escaped. An unknown value can be no other data than this.
    pub escaped_data: BTreeSet<PlaceId>,
    /// Whether an unknown value is changed, other than by assigning one of the `added_properties`.
    pub changes_values: bool,
    pub added_properties: BTreeSet<&'a str>,
    pub can_throw: bool,
    /// The globals that the module sets, or tests with `typeof`.
    pub globals: BTreeSet<&'a str>,
    pub defines_any_global: bool,
    /// Whether the module can run code that is not in its text, as `eval` does.
    pub runs_unknown_code: bool,
}

#[derive(Default)]
pub(super) struct Heap<'a> {
    slots: HashMap<Slot<'a>, Value<'a>>,
    pub objects: Vec<Object<'a>>,
    sites: HashMap<(Span, Kind), ObjectId>,
    pub escaped_functions: HashSet<FunctionId>,
    /// The functions that are called, and whether a `catch` surrounds some call.
    pub called_functions: HashMap<FunctionId, bool>,
    exported_names: HashMap<usize, BTreeSet<&'a str>>,
    /// The groups of keys that `shapes` has found to be alternatives.
    pub alternative_keys: Vec<Vec<Name<'a>>>,
    pub effects: Effects<'a>,
    /// Whether this pass has learnt something, so that another is needed.
    pub has_grown: bool,
    budget: usize,
}

impl<'a> Heap<'a> {
    pub fn new(module_bytes: usize) -> Heap<'a> {
        Heap { budget: 100_000 + BUDGET_PER_BYTE * module_bytes, ..Heap::default() }
    }

    pub fn is_over_budget(&self) -> bool {
        self.budget == 0
    }

    /// Takes `work` from the budget, and returns whether any is left.
    pub fn spend(&mut self, work: usize) -> bool {
        self.budget = self.budget.saturating_sub(work);
        !self.is_over_budget()
    }

    pub fn union(&mut self, mut value: Value<'a>, more: &[Atom<'a>]) -> Value<'a> {
        for &atom in more {
            if value.contains(&atom) {
                continue;
            }
            let literals = value.iter().filter(|atom| matches!(atom, Atom::Literal(_))).count();
            if matches!(atom, Atom::Literal(_)) {
                let atom = if literals < MAX_LITERALS { atom } else { Atom::Text };
                value.extend((!value.contains(&Atom::Text)).then_some(atom));
            } else if value.len() - literals < MAX_ATOMS {
                value.push(atom);
            } else {
                self.escape(&[atom]);
                if !value.contains(&Atom::Unknown) {
                    value.push(Atom::Unknown);
                }
            }
        }
        value
    }

    /// The union of two values, of which the first is kept in the heap.
    fn grow(&mut self, old: Value<'a>, more: &[Atom<'a>]) -> Value<'a> {
        let length = old.len();
        let new = self.union(old, more);
        self.has_grown |= new.len() > length;
        new
    }

    pub fn load(&self, slot: Slot<'a>) -> Value<'a> {
        self.slots.get(&slot).cloned().unwrap_or_default()
    }

    pub fn store(&mut self, slot: Slot<'a>, value: &[Atom<'a>]) {
        let value = self.grow(self.load(slot), value);
        self.slots.insert(slot, value);
    }

    pub fn export(&mut self, file: usize, name: &'a str, value: &[Atom<'a>]) {
        self.has_grown |= self.exported_names.entry(file).or_default().insert(name);
        self.store(Slot::Export(file, name), value);
    }

    /// The names that a file exports. The list is empty once the budget is used up.
    pub fn exported_names(&mut self, file: usize) -> Vec<&'a str> {
        let is_affordable = self.spend(self.exported_names.get(&file).map_or(0, BTreeSet::len));
        self.exported_names.get(&file).filter(|_| is_affordable).into_iter().flatten().copied().collect()
    }

    /// The object that the expression at `site` creates.
    pub fn object(&mut self, site: Span, kind: Kind) -> ObjectId {
        *self.sites.entry((site, kind)).or_insert_with(|| {
            let (properties, others) = Default::default();
            self.objects.push(Object { kind, properties, others, is_open: false, has_escaped: false });
            self.objects.len() - 1
        })
    }

    /// A new array, or another new collection, that holds `elements`.
    pub fn collection(&mut self, site: Span, kind: Kind, elements: &[Atom<'a>]) -> Value<'a> {
        let object = self.object(site, kind);
        self.add_others(object, elements);
        vec![Atom::Object(object)]
    }

    /// A new value of which nothing else is known. Assigning one of its properties does not change the flow's data.
    pub fn fresh(&mut self, site: Span) -> Value<'a> {
        self.collection(site, Kind::Other, &[Atom::Unknown])
    }

    pub fn open(&mut self, object: ObjectId) {
        self.has_grown |= !std::mem::replace(&mut self.objects[object].is_open, true);
    }

    pub fn add_property(&mut self, object: ObjectId, name: Name<'a>, value: &[Atom<'a>]) {
        let value = self.admit(object, value);
        let known = self.objects[object].properties.get(name.text).cloned();
        self.has_grown |= known.is_none();
        let (name, old) = known.unwrap_or((name, Value::new()));
        let value = self.grow(old, &value);
        self.objects[object].properties.insert(name.text, (name, value));
    }

    pub fn add_others(&mut self, object: ObjectId, value: &[Atom<'a>]) {
        let value = self.admit(object, value);
        self.objects[object].others = self.grow(self.objects[object].others.clone(), &value);
    }

    /// Prepares a value to be put into an object. Only data is followed there, and stores and functions escape.
    fn admit(&mut self, object: ObjectId, value: &[Atom<'a>]) -> Value<'a> {
        if self.objects[object].has_escaped {
            self.escape(value);
        }
        let admit = |&atom: &Atom<'a>| match atom {
            Atom::Store(_) | Atom::Function(_) | Atom::Global(_) | Atom::GlobalMember(..) | Atom::File(_) => {
                self.escape(&[atom]);
                Atom::Unknown
            }
            _ => atom,
        };
        value.iter().map(admit).collect()
    }

    /// The known properties of an object. The list is empty once the budget is used up.
    pub fn properties(&mut self, object: ObjectId) -> Vec<(Name<'a>, Value<'a>)> {
        match self.spend(self.objects[object].properties.len()) {
            true => self.objects[object].properties.values().cloned().collect(),
            false => Vec::new(),
        }
    }

    /// Notes that a value is read as a whole but not changed, as by `JSON.stringify`.
    pub fn inspect(&mut self, value: &[Atom<'a>]) {
        for &atom in value {
            match atom {
                Atom::Store(store) => drop(self.effects.reads_any_key.insert(store)),
                Atom::Function(_) => self.escape(&[atom]),
                _ => {}
            }
        }
    }

    /// Notes that a value, and all that it holds, goes where the interpreter cannot follow.
    pub fn escape(&mut self, value: &[Atom<'a>]) {
        let (mut pending, mut files) = (value.to_vec(), HashSet::new());
        while let Some(atom) = pending.pop() {
            match atom {
                Atom::Store(store) => {
                    self.effects.reads_any_key.insert(store);
                    self.effects.writes_any_key.insert(store);
                }
                Atom::GlobalMember(SESSION, "getSessionValue" | "hasSessionKey" | "getSessionSize") => {
                    self.effects.reads_any_key.insert(Store::Session);
                }
                Atom::Global(SESSION) | Atom::GlobalMember(SESSION, _) => pending.push(Atom::Store(Store::Session)),
                Atom::Global("globalThis") => {
                    self.effects.defines_any_global = true;
                    pending.push(Atom::Store(Store::Dictionary));
                }
                Atom::Data(place) => drop(self.effects.escaped_data.insert(place)),
                Atom::File(file) if files.insert(file) => {
                    let names = self.exported_names(file);
                    pending.extend(names.into_iter().flat_map(|name| self.load(Slot::Export(file, name))));
                }
                Atom::Function(function) => self.has_grown |= self.escaped_functions.insert(function),
                Atom::Object(object) if !self.objects[object].has_escaped => {
                    let object = &mut self.objects[object];
                    (object.has_escaped, self.has_grown) = (true, true);
                    pending.extend(object.properties.values().flat_map(|(_, value)| value).chain(&object.others));
                }
                _ => {}
            }
        }
    }
}
