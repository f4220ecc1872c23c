//! The typing rules of calls, branches and clones.
//!
//! The state of a callee is joined from all its callers, so it knows less than each of them. A caller therefore keeps
//! its own types, and takes from the callee only the variables that the callee may change. Those are collected for each
//! [`Unit`]. They also say what can have happened in a call that has failed halfway, or in a model's tool calls.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::evidence::{Gap, GapKind};
use super::inference::{Inference, Phase};
use super::kinds::Kinds;
use super::lattice::{Keys, MAX_PROPERTIES, Type};
use super::state::{Marks, State, Variables};
use super::visit::{Operand, Visit};
use crate::analysis::engine::{Dependents, Solver};
use crate::cfg::{Cfg, Entrance, Exit, INHERITED, Namespace, Point, Shared, StepKind, Store, VariableId};
use crate::ir::{Branch, Call, Concurrency, EntryId, Inherit, NodeKind, Variable};
use crate::span::Span;
use crate::syntax::{Reference, Scope, Slot};

/// A call that changes more variables than this is treated as changing all of them.
const MAX_CHANGED: usize = 128;

/// What the calls of one unit return and change.
#[derive(Clone, Default)]
pub(super) struct Unit {
    /// Whether some step stands for a call of the unit. Otherwise nothing needs to be collected.
    is_summarised: bool,
    entry_count: u32,
    returns: Option<(State, Type)>,
    callers: Dependents,
    changes: Changes,
}

/// The variables that some code may change.
#[derive(Clone, Default)]
pub(super) struct Changes {
    /// The join of everything that is written to each variable.
    written: BTreeMap<VariableId, Type>,
    /// Whether any variable of each store may change, indexed by `Store`. The session stands for the conversation too.
    is_unknown: [bool; 4],
    /// Whether a script runs, after which the types of the dictionary are only assumed.
    has_script: bool,
    dependents: Dependents,
}

impl Unit {
    pub fn all(cfg: &Cfg<'_>) -> Vec<Unit> {
        let mut units = vec![Unit::default(); cfg.structure.unit_count as usize];
        for step in &cfg.steps {
            if let StepKind::Summary { from, .. } = step.kind {
                units[cfg.unit(from) as usize].is_summarised = true;
            }
        }
        cfg.project.entries.iter().for_each(|it| units[cfg.unit(cfg.node_point(it.site())) as usize].entry_count += 1);
        units
    }
}

impl Changes {
    /// Adds a write, and returns whether that has changed anything.
    fn add(&mut self, id: VariableId, store: Store, value: &Type) -> bool {
        let is_full = self.written.len() >= MAX_CHANGED;
        match self.written.get_mut(&id) {
            Some(known) => known.join_in_place(value),
            None if is_full => self.add_unknown(store),
            None => self.written.insert(id, value.clone()).is_none(),
        }
    }

    fn add_unknown(&mut self, store: Store) -> bool {
        !std::mem::replace(&mut self.is_unknown[store.max(Store::Session) as usize], true)
    }

    /// Returns a copy, on which the current block then depends.
    fn observe(&mut self, solver: &Solver<State>) -> Changes {
        solver.depend_on(&mut self.dependents);
        Changes { written: self.written.clone(), dependents: Dependents::default(), ..*self }
    }
}

impl<'p> Inference<'_, 'p> {
    /// Returns an entry's `input` and `params`.
    fn signature(&self, entry: EntryId) -> (&'p [Variable], &'p [Variable]) {
        match &self.cfg.project.start(self.cfg.project.entry(entry)).kind {
            NodeKind::Start { input, params, .. } => (input, params),
            _ => (&[], &[]),
        }
    }

    fn with_arguments(&mut self, entry: EntryId, mut argument: impl FnMut(&'p Variable, Gap) -> Type) -> Variables {
        let (file, mut locals) = (self.cfg.project.entry(entry).file, Variables::empty());
        for param in self.signature(entry).1 {
            self.work += 1;
            let value = argument(param, Gap::declared(GapKind::Null, file, param.name.span));
            if let Some(id) = self.cfg.usage.find(Namespace::Local(file), &param.name.text) {
                locals.set(id, Some(value));
            }
        }
        locals
    }

    /// Returns the locals of an entry that the host or a model starts. Either may leave an argument out.
    pub fn unknown_arguments(&mut self, entry: EntryId) -> Variables {
        self.with_arguments(entry, |_, omitted| Type::ANY.with_gap(Some(omitted)))
    }
}

impl<'p> Visit<'_, '_, 'p> {
    /// Applies `change` to each collection of changes that covers this step. `change` says whether it had an effect.
    fn note(&mut self, store: Store, change: impl Fn(&mut Changes) -> bool) {
        if self.inference.phase != Phase::FromRoots {
            return;
        }
        let unit = &mut self.inference.units[self.cfg.unit(self.step.from) as usize];
        let of_unit = (unit.is_summarised && store != Store::Locals).then_some(&mut unit.changes);
        let resumes = self.node.global.as_ref().is_some_and(|global| global.resume);
        let of_interruption = resumes.then(|| self.inference.interruptions.entry(self.file).or_default());
        for changes in of_unit.into_iter().chain(of_interruption) {
            if change(changes) {
                self.solver.update(&mut changes.dependents);
            }
        }
    }

    pub fn note_change(&mut self, id: VariableId, value: &Type) {
        let store = self.store_of(id);
        self.note(store, |changes| changes.add(id, store, value));
    }

    pub fn note_unknown_change(&mut self, store: Store) {
        self.note(store, |changes| changes.add_unknown(store));
    }

    /// Records that the types of the dictionary are only assumed from here on.
    pub fn note_script(&mut self) {
        self.state.dictionary.mark(Marks::ASSUMED);
        self.note(Store::Dictionary, |changes| !std::mem::replace(&mut changes.has_script, true));
    }

    fn changes_of(&mut self, callee: Point) -> Changes {
        let file = self.cfg.sites[callee as usize].map_or(self.file, |site| site.file);
        if self.inference.phase != Phase::FromRoots || self.inference.files[file.0 as usize].has_invalid_parts {
            return Changes { is_unknown: [false, true, true, false], ..Changes::default() };
        }
        let changes = self.inference.units[self.cfg.unit(callee) as usize].changes.observe(self.solver);
        self.inference.work += changes.written.len();
        changes
    }

    /// Records that the current call can return this value.
    pub fn leave(&mut self, mut value: Type) {
        let unit = &mut self.inference.units[self.cfg.unit(self.step.from) as usize];
        if !unit.is_summarised || self.inference.phase != Phase::FromRoots {
            return;
        }
        // If several entries share nodes, this may not be an end of the entry that a caller runs.
        if unit.entry_count > 1 || self.state.is_dead {
            value = value.without_gaps();
        }
        let State { dictionary, shared, .. } = std::mem::take(&mut self.state);
        let state = State { dictionary, shared, ..State::default() };
        let has_grown = match &mut unit.returns {
            Some((known, returned)) => {
                known.join_in_place(&state, 0, &mut self.inference.work) | returned.join_in_place(&value)
            }
            None => unit.returns.replace((state, value)).is_none(),
        };
        if has_grown {
            self.solver.update(&mut unit.callers);
        }
    }

    /// Returns the state and the value with which an entry is known to return so far.
    pub fn returns(&mut self, entry: EntryId) -> Option<(State, Type)> {
        let file = self.cfg.project.entry(entry).file;
        if self.inference.phase != Phase::FromRoots || self.inference.files[file.0 as usize].has_invalid_parts {
            return Some((State::default(), Type::ANY));
        }
        let unit = &mut self.inference.units[self.cfg.unit(self.cfg.entry_point(entry)) as usize];
        self.solver.depend_on(&mut unit.callers);
        unit.returns.clone()
    }

    /// Applies a summary step. Returns false if it stands for the return of a call that is not yet known to return.
    pub fn summary(&mut self, from: Point, exit: Exit, shared: Shared) -> bool {
        let is_repeated = self.step.from == self.step.to;
        match (self.cfg.entry_at(from), exit) {
            _ if shared < Some(Store::Dictionary) => self.forget(Store::Session),
            (Some(entry), Exit::Returns) if !is_repeated => return self.resume_after(entry),
            (_, Exit::Resumes) => {
                let changes = self.inference.interruptions.entry(self.file).or_default().observe(self.solver);
                if !changes.written.is_empty() || changes.is_unknown.contains(&true) {
                    self.apply_in_any_order(&changes);
                    self.state.locals.mark(Marks::ASSUMED);
                }
            }
            _ => {
                let changes = self.changes_of(from);
                self.apply_in_any_order(&changes);
                // The handler of a `start` node can be reached from anywhere in the call.
                if shared == Some(Store::Locals) {
                    self.state.locals = Variables::default();
                }
            }
        }
        true
    }

    /// Continues after a call that has returned.
    fn resume_after(&mut self, entry: EntryId) -> bool {
        let Some((exit, result)) = self.returns(entry) else { return false };
        let changes = self.changes_of(self.cfg.entry_point(entry));
        // After a handoff, the entry also starts later runs, which know nothing of this one.
        let is_handoff = self.node.service().is_some();
        self.returned = Some(result.assumed_if(is_handoff));
        if changes.has_script || is_handoff {
            self.state.dictionary.mark(Marks::ASSUMED);
        }
        for store in [Store::Session, Store::Dictionary].into_iter().filter(|&it| changes.is_unknown[it as usize]) {
            *self.state.variables_mut(store) = exit.variables(store).clone();
            self.state.variables_mut(store).mark(Marks::WITHOUT_GAPS);
        }
        for (&id, written) in &changes.written {
            let store = self.store_of(id);
            match exit.variables(store).get(id) {
                // A gap that the callee has not made may come from another caller.
                Some(value) => self.write(id, if written.has_gaps() { value } else { value.without_gaps() }),
                None => self.may_write(id, written),
            }
        }
        true
    }

    /// Applies changes of which any number may have happened.
    fn apply_in_any_order(&mut self, changes: &Changes) {
        for store in Store::ALL.into_iter().filter(|&store| changes.is_unknown[store as usize]) {
            *self.state.variables_mut(store) = Variables::default();
        }
        changes.written.iter().for_each(|(&id, written)| self.may_write(id, written));
        self.state.dictionary.mark(Marks::ASSUMED);
        self.state.shared.mark(Marks::ASSUMED);
    }

    /// Applies a write that may or may not have happened.
    fn may_write(&mut self, id: VariableId, written: &Type) {
        let variables = self.state.variables_mut(self.cfg.usage.variable(id).store());
        let before = variables.get(id).or_else(|| variables.is_complete.then(|| Type::NEVER.optional()));
        variables.set(id, before.map(|before| before.join(&written.clone().without_gaps()).assumed()));
    }

    /// Replaces the state with the one in which the callee of this step starts.
    pub fn enter(&mut self, entrance: Entrance<'p>) {
        let Some(entry) = self.cfg.entry_at(self.step.to) else { return };
        if !self.step.resets(Store::Dictionary) {
            self.include_changes(self.step.to);
        }
        let apart = State { is_concurrent: true, is_dead: self.state.is_dead, ..State::default() };
        match entrance {
            Entrance::Host => {}
            Entrance::Call(call) => {
                self.state.locals = self.pass_arguments(call, entry);
                self.check_input(entry, call.flow.name.span);
            }
            Entrance::Model => {
                self.state.mark_all(Marks::ASSUMED);
                (self.state.locals, self.state.is_unconditional) = (self.inference.unknown_arguments(entry), false);
            }
            Entrance::Branch(_, branch) => {
                let inherited = self.inherited(branch);
                let locals = self.inference.with_arguments(entry, |_, gap| Type::ANY.with_gap(Some(gap)));
                self.state = State { locals, is_unconditional: self.state.is_unconditional, ..apart };
                self.set_key(INHERITED, inherited);
                self.check_input(entry, branch.flow.name.span);
                self.state.is_unconditional = false;
            }
            Entrance::Clone(call, collection) => {
                let element = self.clone_element(collection, true);
                self.state = State { locals: self.pass_arguments(call, entry), ..apart };
                for (name, _) in element.properties().iter().filter(|(it, _)| it != "caller" && it != "__callContext") {
                    self.set_key(name, Some(element.property(name)));
                }
                self.inference.types.clone_elements.insert(self.index, element);
                self.check_input(entry, call.flow.name.span);
            }
        }
        // The callee knows only the keys that all its callers have. Otherwise each new caller would change its state.
        self.state.dictionary.is_complete = false;
    }

    fn set_key(&mut self, key: &str, value: Option<Type>) {
        self.find(Scope::Dictionary, key).into_iter().for_each(|id| self.state.dictionary.set(id, value.clone()));
    }

    /// Counts what a callee changes among the changes of its caller.
    fn include_changes(&mut self, callee: Point) {
        if self.node.global.is_none() && !self.inference.units[self.cfg.unit(self.step.from) as usize].is_summarised {
            return;
        }
        let changes = self.changes_of(callee);
        changes.written.iter().for_each(|(&id, written)| self.note_change(id, written));
        Store::ALL
            .into_iter()
            .filter(|&it| changes.is_unknown[it as usize])
            .for_each(|it| self.note_unknown_change(it));
        if changes.has_script {
            self.note(Store::Dictionary, |changes| !std::mem::replace(&mut changes.has_script, true));
        }
    }

    /// Checks a call's arguments, and returns the locals with which the callee starts.
    fn pass_arguments(&mut self, call: &'p Call, entry: EntryId) -> Variables {
        let given: HashMap<&str, _> =
            call.args.iter().map(|(name, field)| (name.text.as_str(), (self.stored(field), field))).collect();
        let (file, params) = (self.cfg.project.entry(entry).file, self.inference.signature(entry).1);
        // An unknown argument has been reported, and may have been meant for any parameter.
        let known = params.iter().filter(|param| given.contains_key(param.name.text.as_str())).count();
        let may_pass_more = self.node.has_invalid_fields || known < given.len();
        for param in params.iter().filter(|_| !self.node.has_invalid_fields) {
            if let Some((argument, field)) = given.get(param.name.text.as_str()) {
                self.check_declaration(param, file, argument, Some(field));
            }
        }
        let last_condition = self.state.last_condition;
        self.inference.with_arguments(entry, |param, omitted| match given.get(param.name.text.as_str()) {
            Some((Operand { value, .. }, _)) => {
                let gap = value.gap().map(|gap| Gap { since: gap.since.map(|_| last_condition + 1), ..gap });
                value.clone().with_gap(gap)
            }
            // A missing required parameter has already been reported, so its type is unknown.
            None if may_pass_more || param.required => Type::ANY,
            None => Type::from(Kinds::NULL).with_gap(Some(omitted)),
        })
    }

    fn check_input(&mut self, entry: EntryId, span: Span) {
        let file = self.cfg.project.entry(entry).file;
        for variable in self.inference.signature(entry).0 {
            self.inference.work += 1;
            if let Some(value) = self.find(Scope::Dictionary, &variable.name.text).and_then(|id| self.listed(id)) {
                // Weak gaps are left to the reads of the key.
                let gap = value.gap().filter(|gap| gap.since.is_none());
                self.check_declaration(variable, file, &Operand { span, value: value.or_null().with_gap(gap) }, None);
            }
        }
    }

    /// Returns the type of a branch's `inheritDictionary`.
    fn inherited(&mut self, branch: &'p Branch) -> Option<Type> {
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
    fn clone_element(&mut self, collection: Option<&'p Reference>, checks: bool) -> Type {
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
        if changes.is_unknown[Store::Dictionary as usize] {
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
