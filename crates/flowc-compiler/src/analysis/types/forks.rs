//! The types of the dictionaries with which branches and clones start and end.

use super::kinds::Kinds;
use super::lattice::{Keys, MAX_PROPERTIES, Type};
use super::visit::{Operand, Visit};
use crate::cfg::{INHERITED, Store};
use crate::ir::{Branch, Concurrency, EntryId, Inherit};
use crate::syntax::{Reference, Scope, Slot};

impl<'p> Visit<'_, '_, 'p> {
    /// Returns the type of a branch's `inheritDictionary`.
    pub fn inherited(&mut self, branch: &'p Branch) -> Option<Type> {
        match &branch.inherit {
            Inherit::Nothing => None,
            Inherit::Whole => {
                let known = self.state.dictionary.sample(MAX_PROPERTIES);
                self.inference.work += known.len();
                let name = |id| self.cfg.usage.variable(id).name.as_ref().into();
                let properties = known.into_iter().filter_map(|id| Some((name(id), self.state.dictionary.get(id)?)));
                Some(Type::object(properties.collect(), Keys::Partial))
            }
            Inherit::Key(key) => {
                let value = self.read(Scope::Dictionary, &key.text, key.span).or_null();
                // The VM replaces a falsy value with `{}`.
                let replacement =
                    Type::object(Vec::new(), Keys::All).only(Kinds::OBJECT.when(value.may_be(Kinds::SCALAR)));
                Some(value.without(Kinds::NULL).join(&replacement))
            }
        }
    }

    /// Returns the type of the dictionary with which a clone starts. `checks` says whether to report problems.
    pub fn clone_element(&mut self, collection: Option<&'p Reference>, checks: bool) -> Type {
        let Some(Reference { slot: slot @ Slot::Dictionary(_), span }) = collection else {
            return Kinds::OBJECT.into();
        };
        let earlier = self.problems.len();
        let array = Operand { span: *span, value: self.slot(slot, *span) };
        let element = self.require_array(array, "`contextCollection`").array_item();
        self.problems.truncate(if checks { usize::MAX } else { earlier });
        match element.kinds.without(Kinds::NULL) {
            Kinds::OBJECT => element.clone().without(Kinds::NULL).assumed_if(element.may_be(Kinds::NULL)),
            Kinds::NONE => Kinds::OBJECT.into(),
            // A declaration that lists properties is meant for objects, even if it has no `dataType`.
            _ if element.keys() == Keys::Expected => element.clone().only(Kinds::OBJECT).assumed(),
            kinds if kinds.intersects(Kinds::OBJECT) => Kinds::OBJECT.into(),
            _ => Type::object(vec![("value".into(), element.clone())], Keys::All).or_origin(element.origin),
        }
    }

    /// Returns the type of the dictionary with which a branch or a clone ends, given the one with which it starts.
    fn final_dictionary(&mut self, entry: Option<EntryId>, first: Type, concurrency: Concurrency) -> Type {
        let Some(entry) = entry else { return Kinds::OBJECT.into() };
        let (changes, returns) = (self.changes_of(self.cfg.entry_point(entry)), self.returns(entry));
        let file = &self.inference.files[self.cfg.project.entry(entry).file.0 as usize];
        if changes.is_unknown[Store::Dictionary as usize] || file.has_invalid_parts {
            return Kinds::OBJECT.into();
        }
        let exit = returns.filter(|_| !concurrency.collect_errors).map(|(exit, _)| exit).unwrap_or_default();
        let written = changes.written.iter().filter(|&(&id, _)| self.store_of(id) == Store::Dictionary);
        let written = written.map(|(&id, written)| {
            let name = self.cfg.usage.variable(id).name.as_ref();
            let either = || match (first.listed_property(name), first.keys()) {
                (None, Keys::Partial | Keys::Several) => Type::ANY.optional(),
                (before, _) => before.unwrap_or(Type::NEVER.optional()).join(written),
            };
            (name.into(), exit.dictionary.get(id).unwrap_or_else(either).without_gaps())
        });
        let error = concurrency.collect_errors.then(|| ("error".into(), super::provided::error().optional()));
        let added = Vec::from_iter(error.into_iter().chain(written));
        let last = first.rebuilt(|_, properties, refinements| {
            properties.extend(added);
            refinements.keys = refinements.keys.max(Keys::Several);
        });
        last.assumed()
    }

    pub fn final_branches(&mut self, branches: &'p [Branch], concurrency: Concurrency) -> Type {
        let all = branches.iter().fold(Type::NEVER, |all, branch| {
            let first = Vec::from_iter(self.inherited(branch).map(|value| (INHERITED.into(), value)));
            all.join(&self.final_dictionary(branch.flow.entry, Type::object(first, Keys::All), concurrency))
        });
        Type::array(if self.node.has_invalid_fields { Kinds::OBJECT.into() } else { all })
    }

    pub fn final_clones(
        &mut self,
        entry: Option<EntryId>,
        collection: Option<&'p Reference>,
        concurrency: Concurrency,
    ) -> Type {
        // The step into the clones checks the collection, if there is such a step.
        let first = self.clone_element(collection, entry.is_none());
        Type::array(self.final_dictionary(entry, first, concurrency))
    }
}
