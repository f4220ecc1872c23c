//! Records the members that the module uses of its own arrays, strings and objects, so that the compiler can find typos.
//!
//! Classes are not followed. An instance of any class is taken to have each member that some class defines, or that the
//! module assigns anywhere.

use std::collections::{BTreeSet, HashSet};

use flowc_compiler::scripts::summary::{MemberUse, Owner};

use super::Interpreter;
use super::members::Member;
use super::scopes::Name;
use super::values::{Atom, Effects, Kind, ObjectId, Value};

/// How many uses are listed, and how many of the members of each object.
const MAX_USES: usize = 128;
const MAX_MEMBERS: usize = 64;

#[derive(Default)]
pub(super) struct OwnMembers<'a> {
    /// Each use of this pass: the value, the member, and whether that is called.
    uses: Vec<(Value<'a>, Name<'a>, bool)>,
    pub instances: HashSet<ObjectId>,
    /// The names that the module assigns in arrays and instances.
    pub assigned: BTreeSet<&'a str>,
    /// Whether the module assigns a member of an instance under a computed name.
    pub has_computed_members: bool,
}

impl<'a> OwnMembers<'a> {
    pub fn start_pass(&mut self) {
        self.uses.clear();
    }

    pub fn note(&mut self, member: &Member<'a>, is_call: bool) {
        let is_own = |atom: &Atom<'a>| atom.is_text() || matches!(atom, Atom::Object(_));
        if let Some(name) = member.name.filter(|_| !member.object.is_empty() && member.object.iter().all(is_own)) {
            self.uses.push((member.object.clone(), name, is_call));
        }
    }
}

impl<'a> Interpreter<'_, 'a> {
    /// Lists the first use of each member that the module does not define.
    pub(super) fn finish_own_members(&self, effects: &Effects<'a>) -> Vec<MemberUse> {
        let (mut seen, mut found) = (HashSet::new(), Vec::new());
        for (value, name, is_call) in &self.own_members.uses {
            if found.len() < MAX_USES
                && !effects.added_properties.contains(name.text)
                && let Some(owner) = self.owner(value, name.text, effects)
                && seen.insert((name.text, std::mem::discriminant(&owner)))
            {
                found.push(MemberUse { name: name.key(), is_call: *is_call, owner });
            }
        }
        found
    }

    /// Describes a value, unless the module may have given it the member `name`.
    fn owner(&self, value: &[Atom<'a>], name: &str, effects: &Effects<'a>) -> Option<Owner> {
        let listing = |names: &mut dyn Iterator<Item = &&'a str>| {
            Owner::Object(names.take(MAX_MEMBERS).map(|&name| name.to_owned()).collect())
        };
        if value.iter().all(Atom::is_text) {
            return Some(Owner::Text);
        }
        let ids = value.iter().map(|atom| if let Atom::Object(id) = *atom { Some(id) } else { None });
        let ids = ids.collect::<Option<Vec<_>>>()?;
        let objects = || ids.iter().map(|&id| &self.heap.objects[id]);
        let own = &self.own_members;
        if objects().all(|object| object.kind == Kind::Array) {
            (!own.assigned.contains(name)).then_some(Owner::Array)
        } else if ids.iter().all(|id| own.instances.contains(id)) {
            let is_defined = own.assigned.contains(name) || self.scopes.class_members.contains(name);
            (!is_defined && !own.has_computed_members)
                .then(|| listing(&mut own.assigned.iter().chain(&self.scopes.class_members)))
        } else {
            let lacks_it = objects().all(|object| {
                let is_known = object.others.is_empty() && !(object.has_escaped && effects.changes_values);
                object.kind == Kind::Plain && is_known && !object.properties.contains_key(name)
            });
            (lacks_it && !own.assigned.contains(name))
                .then(|| listing(&mut objects().flat_map(|object| object.properties.keys())))
        }
    }
}
