//! Decides whether a read of a variable is a problem, and which one.
//!
//! The basic rule is that a variable which is set on every path is fine, one which is set on some paths is
//! `maybe-unset`, and one which is set on no path is `unset-variable` or `never-set`. Each namespace has a method here
//! for its exceptions. For example, an earlier turn may have set a `conv.` variable, and a sibling branch may have set
//! a session key. [`explain`](super::explain) writes the message for the result.

use std::cell::{Cell, OnceCell, RefCell};

use super::feasibility::can_skip_writes;
use super::groups::DictionaryGroups;
use crate::analysis::TypedIr;
use crate::analysis::assignment::Assigned;
use crate::analysis::assignment::Quantifier::{EveryPath, SomePath};
use crate::cfg::{CALL_CONTEXT, Cfg, INHERITED, Namespace, Protection, Read, ReadKind, Store, VariableId};
use crate::diagnostic::{Code, Suggester};

/// How many warnings of one project are tested for whether a run can take their path. The rest are reported as they are.
const MAX_FEASIBILITY_TESTS: usize = 500;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Problem {
    /// Nothing in the file sets a local of this name.
    UnknownName,
    /// The file sets this local, but not on any path to the read.
    Unset,
    LocalInGlobalNode,
    /// `exc` is read on a path that has had no error.
    ExcOutsideHandler,
    NeverSet,
    /// A clone reads a key that was set only in its parent's dictionary.
    OnlyInParent,
    MaybeUnset,
}

impl Problem {
    pub fn code(self) -> Code {
        match self {
            Problem::UnknownName | Problem::Unset => Code::UnsetVariable,
            Problem::LocalInGlobalNode => Code::GlobalScope,
            Problem::ExcOutsideHandler => Code::ExcOutsideHandler,
            Problem::NeverSet | Problem::OnlyInParent => Code::NeverSet,
            Problem::MaybeUnset => Code::MaybeUnset,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct BadRead<'t> {
    pub read: &'t Read,
    pub problem: Problem,
    /// The variable that is missing. It is the one that is read, or the `inheritDictionary` that should contain it.
    pub variable: VariableId,
}

pub(super) struct Classifier<'t> {
    pub ir: &'t TypedIr<'t>,
    cfg: &'t Cfg<'t>,
    assigned: Assigned<'t>,
    groups: OnceCell<DictionaryGroups<'t>>,
    suggester: RefCell<Suggester>,
    feasibility_tests: Cell<usize>,
}

impl<'t> Classifier<'t> {
    pub fn new(ir: &'t TypedIr<'t>) -> Classifier<'t> {
        let (groups, suggester, feasibility_tests) = Default::default();
        Classifier { ir, cfg: &ir.cfg, assigned: ir.assigned(), groups, suggester, feasibility_tests }
    }

    pub fn groups(&self) -> &DictionaryGroups<'t> {
        self.groups.get_or_init(|| DictionaryGroups::of(self.ir))
    }

    pub fn classify(&self, read: &'t Read) -> Option<BadRead<'t>> {
        let (problem, variable) = self.by_namespace(read)?;
        let is_mistake = match problem {
            // The VM sets this key for some calls, so a flow reads it to find out whether it is set.
            Problem::MaybeUnset
                if read.kind != ReadKind::Strict && self.cfg.usage.variable(variable).name == CALL_CONTEXT =>
            {
                false
            }
            Problem::MaybeUnset if self.cfg.usage.variable(variable).namespace != Namespace::Inherited => {
                self.feasibility_tests.update(|count| count + 1);
                self.feasibility_tests.get() > MAX_FEASIBILITY_TESTS
                    || can_skip_writes(self.assigned, variable, read, None)
            }
            // A default says that the author expects the key to be missing, perhaps because only some hosts pass it.
            Problem::NeverSet | Problem::OnlyInParent if read.protection == Protection::Default => self.is_typo(read),
            _ => true,
        };
        is_mistake.then_some(BadRead { read, problem, variable })
    }

    /// Whether nothing sets the variable of a read, but its name looks like a typo of one that is set before the read.
    fn is_typo(&self, read: &Read) -> bool {
        let (usage, variable) = (&self.cfg.usage, self.cfg.usage.variable(read.variable));
        let namespace =
            if variable.namespace == Namespace::Inherited { Namespace::Dictionary } else { variable.namespace };
        let is_set = |id| {
            variable.namespace != namespace
                || variable.store() == Store::Conversation
                || self.ir.known_assigned().is_set(id, read.point, SomePath)
        };
        let names = usage.members(variable.store()).iter().map(|&id| (id, usage.variable(id)));
        let names = names.map(|(id, other)| {
            if other.namespace == namespace && other.first_write.is_some() && is_set(id) { &*other.name } else { "" }
        });
        !usage.is_written(namespace, &variable.name)
            && self.suggester.borrow_mut().find_typo(&variable.name, names).is_some()
    }

    fn by_namespace(&self, read: &Read) -> Option<(Problem, VariableId)> {
        let variable = read.variable;
        // The read is safe if it has its own guard, or if every path has set or successfully tested the variable.
        let guarded = read.is_guarded() || self.assigned.is_set(variable, read.point, EveryPath);
        let problem = match self.cfg.usage.variable(variable).namespace {
            Namespace::Local(_) => self.local(read, guarded),
            Namespace::Agent(_) | Namespace::Conversation => {
                let is_implied_by_test =
                    read.enclosing_test.is_some_and(|tested| self.assigned.is_implied_by(variable, tested));
                self.persistent(variable, guarded || is_implied_by_test)
            }
            Namespace::Session => self.session_key(read, guarded),
            Namespace::Dictionary if self.is_only_in_parent(read) => Some(Problem::OnlyInParent),
            Namespace::Dictionary => self.dictionary_key(variable, read, guarded),
            Namespace::Inherited => {
                let holder = self.cfg.usage.find(Namespace::Dictionary, INHERITED)?;
                let is_held = guarded || self.assigned.is_set(holder, read.point, EveryPath);
                if let Some(problem) = self.dictionary_key(holder, read, is_held) {
                    return Some((problem, holder));
                }
                self.inherited_key(read, guarded)
            }
        };
        // A script or an element may set any key, but hardly one that is a letter away from a key that the flow sets.
        let is_assumed = || {
            matches!(self.cfg.usage.variable(variable).namespace, Namespace::Dictionary | Namespace::Session)
                && !self.is_written(variable)
                && !self.cfg.has_unknown_writes
        };
        let misspelt = || (is_assumed() && self.is_typo(read)).then_some(Problem::NeverSet);
        problem.or_else(misspelt).map(|problem| (problem, variable))
    }

    fn is_written(&self, variable: VariableId) -> bool {
        self.cfg.usage.first_write(variable).is_some()
    }

    fn local(&self, read: &Read, guarded: bool) -> Option<Problem> {
        let (cfg, file) = (self.cfg, read.site.file);
        let name = &*cfg.usage.variable(read.variable).name;
        let invalid_parts = cfg.invalid_parts[file.0 as usize];
        if read.kind == ReadKind::PresenceTest {
            // If the value is also read somewhere, that read is reported instead of this test.
            let is_known = matches!(name, "result" | "exc")
                || self.is_written(read.variable)
                || cfg.usage.variable(read.variable).is_needed
                || cfg.declared[file.0 as usize].has(name);
            return (!is_known && !invalid_parts.writes).then_some(Problem::NeverSet);
        }
        if name == "exc" {
            return (!guarded).then_some(Problem::ExcOutsideHandler);
        }
        if name != "result" && !self.is_written(read.variable) {
            let may_be_set = invalid_parts.writes
                && (invalid_parts.edges || self.assigned.is_set(read.variable, read.point, SomePath));
            return (!may_be_set && !cfg.project.file(file).has_invalid_entries).then_some(Problem::UnknownName);
        }
        if name != "result" && cfg.node(read.site).global.is_some() {
            return Some(Problem::LocalInGlobalNode);
        }
        if guarded {
            return None;
        }
        match self.assigned.is_set(read.variable, read.point, SomePath) {
            true => Some(Problem::MaybeUnset),
            false => (!invalid_parts.edges).then_some(Problem::Unset),
        }
    }

    /// Classifies a read of an `agent.` or `conv.` variable. An earlier turn may have set it, but not on a
    /// conversation's first turn.
    fn persistent(&self, variable: VariableId, guarded: bool) -> Option<Problem> {
        match self.is_written(variable) {
            true => (!guarded).then_some(Problem::MaybeUnset),
            false => (!self.cfg.has_unknown_writes).then_some(Problem::NeverSet),
        }
    }

    fn session_key(&self, read: &Read, guarded: bool) -> Option<Problem> {
        if guarded && self.is_written(read.variable) {
            return None;
        }
        if !self.assigned.is_set(read.variable, read.point, SomePath) {
            return self.is_certainly_unset(read.variable, read).then_some(Problem::NeverSet);
        }
        // Branches start in order, so a branch may rely on what an earlier one does before it first waits. The graph
        // does not model that order.
        let is_safe =
            guarded || read.kind != ReadKind::Strict || self.groups().may_come_from_sibling(read.variable, read.point);
        (!is_safe).then_some(Problem::MaybeUnset)
    }

    fn is_only_in_parent(&self, read: &Read) -> bool {
        if self.ir.open_clones.is_empty() || self.cfg.has_unknown_paths || !self.is_written(read.variable) {
            return false;
        }
        let name = &self.cfg.usage.variable(read.variable).name;
        let fork = self.groups().fork_that_omits(read.variable, name, read.point);
        fork.is_some_and(|fork| self.assigned.is_set(read.variable, fork, SomePath))
    }

    fn dictionary_key(&self, key: VariableId, read: &Read, guarded: bool) -> Option<Problem> {
        // If an earlier test can never succeed, the test is reported instead of this read.
        if self.is_written(key) && self.assigned.is_set(key, read.point, EveryPath) {
            return None;
        }
        if self.assigned.is_set(key, read.point, SomePath) {
            let is_safe = guarded || read.kind == ReadKind::Printed && self.assigned.is_loop_carried(key, read.point);
            return (!is_safe).then_some(Problem::MaybeUnset);
        }
        // `dictionary.get('n', 0) + 1` is a valid way to compute the first value of `n`.
        let is_safe = guarded && self.groups().writes(key, read.point);
        (!is_safe && self.is_certainly_unset(key, read)).then_some(Problem::NeverSet)
    }

    fn inherited_key(&self, read: &Read, guarded: bool) -> Option<Problem> {
        let key = self.cfg.usage.find(Namespace::Dictionary, &self.cfg.usage.variable(read.variable).name)?;
        if guarded && self.is_written(key)
            || self.assigned.is_inherited(key, read.point, EveryPath) && self.is_written(key)
        {
            return None;
        }
        match self.assigned.is_inherited(key, read.point, SomePath) {
            true => {
                (!guarded && !self.assigned.is_inherited(key, read.point, EveryPath)).then_some(Problem::MaybeUnset)
            }
            false => self.is_certainly_unset(key, read).then_some(Problem::NeverSet),
        }
    }

    /// Whether a variable that no known path sets is certain to be unset. It is not certain if an invalid edge or call
    /// may hide a path that sets it.
    fn is_certainly_unset(&self, variable: VariableId, read: &Read) -> bool {
        self.assigned.reaches(read.point)
            && !(self.cfg.has_unknown_paths && (self.cfg.has_unknown_writes || self.is_written(variable)))
    }
}
