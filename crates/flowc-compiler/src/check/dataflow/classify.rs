//! Decides whether a read of a variable is a problem, and which one.
//!
//! The basic rule is that a variable which is set on every path is fine, one which is set on some paths is
//! `maybe-unset`, and one which is set on no path is `unset-variable` or `never-set`. Each namespace has a method here
//! for its exceptions. For example, an earlier turn may have set a `conv.` variable, and a sibling branch may have set
//! a session key. [`explain`](super::explain) writes the message for the result.

use super::analysis::Analysis;
use super::analysis::Quantifier::{EveryPath, SomePath};
use super::usage::{INHERITED, Namespace, Read, ReadKind, VariableId};
use crate::diagnostic::Code;

#[derive(Clone, Copy, PartialEq, Eq)]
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
pub(super) struct BadRead {
    pub problem: Problem,
    /// The variable that is missing. It is the one that is read, or the `inheritDictionary` that should contain it.
    pub variable: VariableId,
}

impl Analysis<'_> {
    pub fn classify(&mut self, read: &Read) -> Option<BadRead> {
        let variable = read.variable;
        // The read is safe if it has its own guard, or if every path has set or successfully tested the variable.
        let guarded = read.guarded || self.is_set(variable, read.point, EveryPath);
        let problem = match self.model.usage.variable(variable).namespace {
            Namespace::Local(_) => self.local(read, guarded),
            Namespace::Agent(_) | Namespace::Conversation => {
                let is_implied_by_test = read.enclosing_test.is_some_and(|tested| self.is_implied_by(variable, tested));
                self.persistent(variable, guarded || is_implied_by_test)
            }
            Namespace::Session => self.session_key(read, guarded),
            Namespace::Dictionary if self.is_only_in_parent(read) => Some(Problem::OnlyInParent),
            Namespace::Dictionary => self.dictionary_key(variable, read, guarded),
            Namespace::Inherited => {
                let holder = self.model.usage.find(Namespace::Dictionary, INHERITED)?;
                let is_held = guarded || self.is_set(holder, read.point, EveryPath);
                if let Some(problem) = self.dictionary_key(holder, read, is_held) {
                    return Some(BadRead { problem, variable: holder });
                }
                self.inherited_key(read, guarded)
            }
        };
        problem.map(|problem| BadRead { problem, variable })
    }

    fn is_written(&self, variable: VariableId) -> bool {
        self.model.usage.first_write(variable).is_some()
    }

    fn local(&mut self, read: &Read, guarded: bool) -> Option<Problem> {
        let (model, file) = (self.model, read.site.file);
        let name = model.usage.variable(read.variable).name;
        let invalid_parts = model.invalid_parts[file.0 as usize];
        if read.kind == ReadKind::PresenceTest {
            // If the value is also read somewhere, that read is reported instead of this test.
            let is_known = matches!(name, "result" | "exc")
                || self.is_written(read.variable)
                || model.usage.variable(read.variable).is_needed
                || model.declared[file.0 as usize].has(name);
            return (!is_known && !invalid_parts.writes).then_some(Problem::NeverSet);
        }
        if name == "exc" {
            return (!guarded).then_some(Problem::ExcOutsideHandler);
        }
        if name != "result" && !self.is_written(read.variable) {
            let may_be_set =
                invalid_parts.writes && (invalid_parts.edges || self.is_set(read.variable, read.point, SomePath));
            return (!may_be_set && !model.project.file(file).has_invalid_entries).then_some(Problem::UnknownName);
        }
        if name != "result" && model.node(read.site).global.is_some() {
            return Some(Problem::LocalInGlobalNode);
        }
        if guarded {
            return None;
        }
        match self.is_set(read.variable, read.point, SomePath) {
            true => Some(Problem::MaybeUnset),
            false => (!invalid_parts.edges).then_some(Problem::Unset),
        }
    }

    /// Classifies a read of an `agent.` or `conv.` variable. An earlier turn may have set it, but not on a
    /// conversation's first turn.
    fn persistent(&mut self, variable: VariableId, guarded: bool) -> Option<Problem> {
        match self.is_written(variable) {
            true => (!guarded).then_some(Problem::MaybeUnset),
            false => (!self.model.has_unknown_writes).then_some(Problem::NeverSet),
        }
    }

    fn session_key(&mut self, read: &Read, guarded: bool) -> Option<Problem> {
        if guarded && self.is_written(read.variable) {
            return None;
        }
        if !self.is_set(read.variable, read.point, SomePath) {
            return self.is_certainly_unset(read.variable, read).then_some(Problem::NeverSet);
        }
        // Branches start in order, so a branch may rely on what an earlier one does before it first waits. The graph
        // does not model that order.
        let is_safe =
            guarded || read.kind != ReadKind::Strict || self.groups().may_come_from_sibling(read.variable, read.point);
        (!is_safe).then_some(Problem::MaybeUnset)
    }

    fn is_only_in_parent(&mut self, read: &Read) -> bool {
        if self.model.open_clones.is_empty() || self.model.has_unknown_paths || !self.is_written(read.variable) {
            return false;
        }
        let name = self.model.usage.variable(read.variable).name;
        let fork = self.groups().fork_that_omits(read.variable, name, read.point);
        fork.is_some_and(|fork| self.is_set(read.variable, fork, SomePath))
    }

    fn dictionary_key(&mut self, key: VariableId, read: &Read, guarded: bool) -> Option<Problem> {
        // If an earlier test can never succeed, the test is reported instead of this read.
        if guarded && !read.guarded && self.is_written(key) {
            return None;
        }
        if self.is_set(key, read.point, SomePath) {
            let is_safe = guarded || read.kind == ReadKind::Printed && self.is_loop_carried(key, read.point);
            return (!is_safe).then_some(Problem::MaybeUnset);
        }
        // `dictionary.get('n', 0) + 1` is a valid way to compute the first value of `n`.
        let is_safe = guarded && self.groups().writes(key, read.point);
        (!is_safe && self.is_certainly_unset(key, read)).then_some(Problem::NeverSet)
    }

    fn inherited_key(&mut self, read: &Read, guarded: bool) -> Option<Problem> {
        let key = self.model.usage.find(Namespace::Dictionary, self.model.usage.variable(read.variable).name)?;
        if guarded && self.is_written(key) || self.is_inherited(key, read.point, EveryPath) && self.is_written(key) {
            return None;
        }
        match self.is_inherited(key, read.point, SomePath) {
            true => (!guarded && !self.is_inherited(key, read.point, EveryPath)).then_some(Problem::MaybeUnset),
            false => self.is_certainly_unset(key, read).then_some(Problem::NeverSet),
        }
    }

    /// Whether a variable that no known path sets is certain to be unset. It is not certain if an invalid edge or call
    /// may hide a path that sets it.
    fn is_certainly_unset(&self, variable: VariableId, read: &Read) -> bool {
        self.reaches(read.point)
            && !(self.model.has_unknown_paths && (self.model.has_unknown_writes || self.is_written(variable)))
    }
}
