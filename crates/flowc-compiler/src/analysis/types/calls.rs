//! What a call returns and changes, and how its caller goes on.
//!
//! The state of a callee is joined from all its callers, so it knows less than each of them. A caller therefore keeps
//! its own types, and takes from the callee only the variables that the callee may change. Those are collected for each
//! [`Unit`]. They also say what can have happened in a call that has failed halfway, or in a model's tool calls.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::inference::Phase;
use super::lattice::Type;
use super::state::{Marks, State, Variables};
use super::visit::Visit;
use crate::analysis::engine::{Dependents, Solver};
use crate::cfg::{Cfg, Exit, HOST, Point, Shared, StepKind, Store, Variable, VariableId};
use crate::ir::EntryId;

/// A call that changes more variables than this is treated as changing all of them.
const MAX_CHANGED: usize = 128;

/// The same limit for all units together. In a project with very many, each has a smaller share.
const MAX_CHANGED_IN_ALL: usize = 400_000;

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
    pub written: BTreeMap<VariableId, Type>,
    /// Whether any variable of each store may change, indexed by `Store`. The session stands for the conversation too.
    pub is_unknown: [bool; 4],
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

/// Returns, for each variable, whether it is a key of the dictionary whose changes no caller needs to know.
///
/// That holds if only one unit mentions the key, and neither recursion nor a parallel node can bring it into view.
pub(super) fn private_keys(cfg: &Cfg<'_>) -> Vec<bool> {
    let mut calls = Vec::from_iter(cfg.steps.iter().filter(|step| step.enters() && step.from != HOST));
    if calls.iter().any(|step| cfg.unit(step.to) >= cfg.unit(step.from)) {
        return Vec::new();
    }
    // A branch returns its whole dictionary, and may inherit its parent's. In this order, callers come first.
    calls.sort_unstable_by_key(|step| Reverse(cfg.unit(step.from)));
    let mut is_in_view = vec![false; cfg.structure.unit_count as usize];
    for step in calls {
        if matches!(step.kind, StepKind::Enters { inherits: true, .. }) {
            return Vec::new();
        }
        is_in_view[cfg.unit(step.to) as usize] |=
            step.resets(Store::Dictionary) || is_in_view[cfg.unit(step.from) as usize];
    }
    let unit_of = |id| cfg.usage.first_write(id).map(|write| cfg.unit(write.point));
    let may_be_private = |(id, variable): (_, &Variable<'_>)| {
        variable.store() == Store::Dictionary && unit_of(VariableId(id)).is_some_and(|unit| !is_in_view[unit as usize])
    };
    let mut is_private = Vec::from_iter((0..).zip(&cfg.usage.variables).map(may_be_private));
    let reads = cfg.usage.reads.iter().map(|read| (read.variable, read.point));
    for (id, point) in reads.chain(cfg.usage.writes.iter().map(|write| (write.variable, write.point))) {
        is_private[id.0 as usize] &= unit_of(id) == Some(cfg.unit(point));
    }
    is_private
}

impl Changes {
    /// Adds a write, and returns whether that has changed anything.
    fn add(&mut self, id: VariableId, store: Store, value: &Type, limit: usize) -> bool {
        let is_full = self.written.len() >= limit;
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
        if !self.inference.is_private.get(id.0 as usize).is_some_and(|&it| it) || self.node.global.is_some() {
            let limit = (MAX_CHANGED_IN_ALL / self.inference.units.len()).clamp(1, MAX_CHANGED);
            self.note(store, |changes| changes.add(id, store, value, limit));
        }
    }

    pub fn note_unknown_change(&mut self, store: Store) {
        self.note(store, |changes| changes.add_unknown(store));
    }

    /// Records that the types of the dictionary are only assumed from here on.
    pub fn note_script(&mut self) {
        self.state.dictionary.mark(Marks::ASSUMED);
        self.note(Store::Dictionary, |changes| !std::mem::replace(&mut changes.has_script, true));
    }

    pub fn changes_of(&mut self, callee: Point) -> Changes {
        let file = self.cfg.sites[callee as usize].map_or(self.file, |site| site.file);
        if self.inference.phase != Phase::FromRoots || self.inference.files[file.0 as usize].has_invalid_parts {
            let is_unknown = Store::ALL.map(|store| matches!(store, Store::Session | Store::Dictionary));
            return Changes { is_unknown, ..Changes::default() };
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

    /// Counts what a callee changes among the changes of its caller.
    pub fn include_changes(&mut self, callee: Point) {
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
}
