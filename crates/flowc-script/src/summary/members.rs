//! Reads and assigns the properties and elements of abstract values.
//!
//! This is where the flow's data is recognised. A property of a store is a key, and a property of a key's value is a
//! step of a path. A read is recorded only if it is clear what is being read. If a variable may hold either of two
//! keys, each of its properties may be meant for only one of them, and checking it against both would raise false alarms.

use flowc_compiler::scripts::summary::Store;
use oxc_ast::ast::MemberExpression;
use oxc_span::GetSpan;

use super::Interpreter;
use super::accesses::PlaceId;
use super::operations::Change;
use super::scopes::Name;
use super::values::{Atom, Kind, ObjectId, SESSION, Slot, Value};

/// The members of the default export of `system/session` that are not keys.
const SESSION_FUNCTIONS: [&str; 6] = [
    "getSessionValue",
    "setSessionValue",
    "deleteSessionValue",
    "hasSessionKey",
    "clearSessionStorage",
    "getSessionSize",
];

/// A property or an element of a value.
pub(super) struct Member<'a> {
    pub object: Value<'a>,
    /// The name, or `None` if it is computed.
    pub name: Option<Name<'a>>,
    /// Where the module names the member.
    pub offset: u32,
}

/// How a target gets its value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Assignment {
    /// The old value is not needed. The target is set from the offset `end` onwards.
    Plain {
        end: u32,
    },
    /// The old value is read first, as by `+=`.
    Update,
    /// The old value may be missing, and may stay, as with `??=`.
    Default,
    Delete,
}

/// A member of a global or of a system module.
pub(super) fn global_member<'a>(global: &'a str, name: &'a str) -> Atom<'a> {
    match (global, name) {
        (SESSION, "default") => Atom::Store(Store::Session),
        (_, "default") => Atom::Global(global),
        ("Math" | "Number", _) if name.starts_with(char::is_uppercase) => Atom::Number,
        _ => Atom::GlobalMember(global, name),
    }
}

impl<'a> Interpreter<'_, 'a> {
    pub(super) fn global(&mut self, name: &'a str) -> Value<'a> {
        self.heap.effects.runs_unknown_code |= matches!(name, "eval" | "Function");
        match name {
            "undefined" => Value::new(),
            "NaN" | "Infinity" => vec![Atom::Number],
            "dictionary" => vec![Atom::Store(Store::Dictionary)],
            "flowContext" | "arguments" => vec![Atom::Unknown],
            _ => vec![Atom::Global(name)],
        }
    }

    /// Evaluates the object and the name of a member expression.
    pub(super) fn member(&mut self, member: &MemberExpression<'a>) -> Member<'a> {
        let object = self.evaluate(member.object());
        if member.optional() {
            self.accesses.test(&object);
            self.position.is_in_branch = true;
        }
        self.dereference(&object, Some(member.object().span()));
        let (name, span) = match member {
            MemberExpression::StaticMemberExpression(member) => {
                let span = member.property.span;
                (Some(Name { text: member.property.name.as_str(), span }), span)
            }
            MemberExpression::ComputedMemberExpression(member) => {
                self.evaluate(&member.expression);
                (self.scopes.string(&member.expression), member.expression.span())
            }
            MemberExpression::PrivateFieldExpression(member) => (None, member.field.span),
        };
        Member { object, name, offset: span.start }
    }

    pub(super) fn get(&mut self, member: &Member<'a>) -> Value<'a> {
        let Some(name) = member.name else { return self.elements(&member.object) };
        self.own_members.note(member, false);
        if let Some(object) = self.spread_source(&member.object, name) {
            return self.get(&Member { object, ..*member });
        }
        if let Some(Atom::Data(place)) = self.sole_source(&member.object, name)
            && let Some(place) = self.accesses.step(place, Some(name))
        {
            self.accesses.read(place, self.position);
        }
        self.get_unrecorded(member)
    }

    /// The data from which an object such as `{ ...line, total }` has copied a property, if it has no other source.
    fn spread_source(&self, value: &[Atom<'a>], name: Name<'a>) -> Option<Value<'a>> {
        let [Atom::Object(id)] = *value else { return None };
        let (object, source) = (&self.heap.objects[id], self.heap.load(Slot::Spread(id)));
        let is_copied = !object.has_escaped && !object.properties.contains_key(name.text);
        (is_copied && matches!(source[..], [Atom::Data(_)])).then_some(source)
    }

    fn step(&mut self, place: PlaceId, name: Option<Name<'a>>) -> Atom<'a> {
        self.accesses.step(place, name).map(Atom::Data).unwrap_or_else(|| {
            self.heap.escape(&[Atom::Data(place)]);
            Atom::Unknown
        })
    }

    /// Reads a member like [`Self::get`], but records the read only if it is of a whole key.
    pub(super) fn get_unrecorded(&mut self, member: &Member<'a>) -> Value<'a> {
        let Some(name) = member.name else { return self.elements(&member.object) };
        let mut value = Value::new();
        for &atom in &member.object {
            let part = match (atom, name.text) {
                (Atom::Store(Store::Session), text) if SESSION_FUNCTIONS.contains(&text) => {
                    vec![Atom::GlobalMember(SESSION, text)]
                }
                (Atom::Store(store), _) if self.sole_source(&member.object, name) == Some(atom) => {
                    vec![self.accesses.read_key(store, name, member.offset, self.position)]
                }
                (Atom::Store(_), _) => self.elements(&[atom]),
                (Atom::Object(object), _) => self.property(object, name.text),
                (Atom::Data(_) | Atom::Text | Atom::Literal(_) | Atom::Unknown, "length") => vec![Atom::Number],
                (Atom::Data(place), _) => vec![self.step(place, Some(name))],
                (Atom::Global("globalThis"), text) => self.global(text),
                (Atom::Global(global), text) => vec![global_member(global, text)],
                // These two arms turn `Object.prototype.hasOwnProperty.call` into `Object.hasOwn`.
                (Atom::GlobalMember("Object", "prototype"), "hasOwnProperty") => {
                    vec![Atom::GlobalMember("Object", "hasOwnProperty")]
                }
                (Atom::GlobalMember("Object", "hasOwnProperty"), "call") => {
                    vec![Atom::GlobalMember("Object", "hasOwn")]
                }
                (Atom::File(file), text) => self.heap.load(Slot::Export(file, text)),
                _ => {
                    self.heap.escape(&[atom]);
                    vec![Atom::Unknown]
                }
            };
            value = self.heap.union(value, &part);
        }
        value
    }

    /// The store or the data in a value, if nothing else in the value can have the property. So it is `dictionary.user`
    /// for `(dictionary.user ?? {}).name`.
    fn sole_source(&self, value: &[Atom<'a>], name: Name<'a>) -> Option<Atom<'a>> {
        let source = *value.iter().find(|atom| matches!(atom, Atom::Store(_) | Atom::Data(_)))?;
        let agrees = |&atom: &Atom<'a>| match (atom, source) {
            (Atom::Data(left), Atom::Data(right)) => self.accesses.is_same_data(left, right),
            (Atom::Object(object), _) => {
                !self.heap.objects[object].properties.contains_key(name.text)
                    && self.property(object, name.text).is_empty()
            }
            _ => atom == source,
        };
        value.iter().all(agrees).then_some(source)
    }

    fn property(&self, object: ObjectId, name: &str) -> Value<'a> {
        let object = &self.heap.objects[object];
        let mut value = match (object.kind, name) {
            (Kind::Array | Kind::Other, "length") => return vec![Atom::Number],
            (Kind::Array | Kind::Other, _) => vec![Atom::Unknown],
            (Kind::Plain, _) => object.properties.get(name).map_or(&object.others, |(_, value)| value).clone(),
        };
        if object.has_escaped && !value.contains(&Atom::Unknown) {
            value.push(Atom::Unknown);
        }
        value
    }

    /// What a loop over a value gives, or a member of it whose name is computed.
    pub(super) fn elements(&mut self, collection: &[Atom<'a>]) -> Value<'a> {
        let mut value = Value::new();
        for &atom in collection {
            let part = match atom {
                Atom::Text | Atom::Literal(_) => vec![Atom::Text],
                Atom::Data(place) => vec![self.step(place, None)],
                Atom::Object(object) => {
                    for (_, property) in self.heap.properties(object) {
                        value = self.heap.union(value, &property);
                    }
                    let object = &self.heap.objects[object];
                    object.others.iter().copied().chain(object.has_escaped.then_some(Atom::Unknown)).collect()
                }
                Atom::Store(store) => {
                    self.heap.effects.tests_any_key.insert(store);
                    self.heap.inspect(&[atom]);
                    vec![Atom::Unknown]
                }
                _ => {
                    self.heap.escape(&[atom]);
                    vec![Atom::Unknown]
                }
            };
            value = self.heap.union(value, &part);
        }
        value
    }

    /// Notes that all the properties of a value are copied to somewhere that is not followed, as by a spread.
    pub(super) fn copy_properties(&mut self, source: &[Atom<'a>]) {
        let properties = self.elements(source);
        self.heap.escape(&properties);
    }

    /// Notes a test of whether a member exists, such as `'name' in dictionary`.
    pub(super) fn test_key(&mut self, member: &Member<'a>) {
        if member.object.iter().any(|atom| matches!(atom, Atom::Store(_) | Atom::Data(_))) {
            let value = self.get_unrecorded(member);
            self.note_test(&value);
        }
    }

    pub(super) fn set(&mut self, member: &Member<'a>, value: &[Atom<'a>], how: Assignment) {
        for &atom in &member.object {
            match (atom, member.name) {
                (Atom::Store(store), Some(name)) => {
                    self.heap.inspect(value);
                    self.heap.store(Slot::Key(store, name.text), value);
                    self.accesses.write(store, name, member.offset, value);
                    if let Assignment::Plain { end } = how {
                        self.accesses.assign(store, name, end, self.position);
                    }
                }
                (Atom::Store(store), None) => {
                    self.heap.effects.reads_any_key.insert(store);
                    self.heap.effects.writes_any_key.insert(store);
                    self.heap.escape(value);
                }
                (Atom::Object(object), name) => self.set_own(object, name, value, how),
                (Atom::Global(_) | Atom::Function(_), name) => {
                    self.heap.effects.globals.extend(name.map(|name| name.text));
                    self.heap.effects.defines_any_global |= name.is_none();
                    self.heap.escape(value);
                }
                (_, name) => {
                    let (value, is_update) = (value.to_vec(), how == Assignment::Update);
                    self.heap.escape(&value);
                    let change = match name {
                        Some(name) => Change::Assign { name, value, is_update },
                        None => Change::Insert(value),
                    };
                    self.change(&[atom], &change);
                }
            }
        }
    }

    /// Assigns a member of an object that the module has created.
    fn set_own(&mut self, object: ObjectId, name: Option<Name<'a>>, value: &[Atom<'a>], how: Assignment) {
        self.heap.open(object);
        if how == Assignment::Delete {
            return;
        }
        let known = &self.heap.objects[object];
        match name {
            // `stats.count += 1` needs the property, and so does not define it.
            Some(name)
                if how == Assignment::Update
                    && known.kind == Kind::Plain
                    && known.others.is_empty()
                    && !known.has_escaped
                    && !known.properties.contains_key(name.text) => {}
            Some(name) if known.kind == Kind::Plain => {
                self.heap.add_property(object, name, &self.property(object, name.text));
                self.heap.add_property(object, name, value);
            }
            Some(name) => {
                self.own_members.assigned.extend((how != Assignment::Update).then_some(name.text));
                self.heap.escape(value);
            }
            None => {
                self.own_members.has_computed_members |= self.own_members.instances.contains(&object);
                self.heap.add_others(object, value);
                self.heap.store(Slot::Spread(object), &[Atom::Unknown]);
                for (name, _) in self.heap.properties(object) {
                    self.heap.add_property(object, name, value);
                }
            }
        }
    }

    /// Notes that a value is changed in place. That matters unless the module has created the value.
    pub(super) fn change(&mut self, value: &[Atom<'a>], change: &Change<'a>) {
        for &atom in value {
            let is_unknown = if let Atom::Data(place) = atom {
                self.operations.change(place, change.clone());
                // The key may hold an object that the module has assigned to it.
                let (store, key) = self.accesses.key(place);
                let assigned = self.heap.load(Slot::Key(store, key));
                self.heap.escape(&assigned);
                !assigned.is_empty()
            } else {
                matches!(atom, Atom::Unknown | Atom::GlobalMember(..))
            };
            match change {
                _ if !is_unknown => {}
                Change::Assign { name, .. } => drop(self.heap.effects.added_properties.insert(name.text)),
                Change::Insert(_) | Change::Rearrange => self.heap.effects.changes_values = true,
            }
        }
    }
}
