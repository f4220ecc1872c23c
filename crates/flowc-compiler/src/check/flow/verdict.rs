//! Decides whether a read is a mistake, and which.

use super::analysis::Analysis;
use super::analysis::Quantifier::{EveryPath, SomePath};
use super::usage::{Form, INHERITED, Namespace, Read, VariableId};
use crate::diagnostic::Code;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Problem {
    /// Nothing in the file sets a local of this name.
    UnknownName,
    /// A local that nothing before the read sets.
    Unset,
    LocalInGlobalNode,
    NoError,
    NeverSet,
    /// A clone reads a key that was set in its parent's dictionary.
    Withheld,
    MaybeUnset,
}

impl Problem {
    pub fn code(self) -> Code {
        match self {
            Problem::UnknownName | Problem::Unset => Code::UnsetVariable,
            Problem::LocalInGlobalNode => Code::GlobalScope,
            Problem::NoError => Code::ExcOutsideHandler,
            Problem::NeverSet | Problem::Withheld => Code::NeverSet,
            Problem::MaybeUnset => Code::MaybeUnset,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Verdict {
    pub problem: Problem,
    /// The variable that is missing: that of the read, or the `inheritDictionary` on the way to it.
    pub variable: VariableId,
}

impl Analysis<'_> {
    pub fn judge(&mut self, read: &Read) -> Option<Verdict> {
        let variable = read.variable;
        // On every path, it has been set or a test has found it.
        let guarded = read.guarded || self.is_set(variable, read.point, EveryPath);
        let problem = match self.model.usage.variable(variable).namespace {
            Namespace::Local(_) => self.local(read, guarded),
            Namespace::Agent(_) | Namespace::Conversation => {
                let is_vouched_for = read.under.is_some_and(|tested| self.is_companion(variable, tested));
                self.remembered(variable, guarded || is_vouched_for)
            }
            Namespace::Session => self.session_key(read, guarded),
            Namespace::Dictionary if self.is_withheld(read) => Some(Problem::Withheld),
            Namespace::Dictionary => self.dictionary_key(variable, read, guarded),
            Namespace::Inherited => {
                let holder = self.model.usage.find(Namespace::Dictionary, INHERITED)?;
                let is_held = guarded || self.is_set(holder, read.point, EveryPath);
                if let Some(problem) = self.dictionary_key(holder, read, is_held) {
                    return Some(Verdict { problem, variable: holder });
                }
                self.inherited_key(read, guarded)
            }
        };
        problem.map(|problem| Verdict { problem, variable })
    }

    fn is_written(&self, variable: VariableId) -> bool {
        self.model.usage.first_write(variable).is_some()
    }

    fn local(&mut self, read: &Read, guarded: bool) -> Option<Problem> {
        let (model, file) = (self.model, read.site.file);
        let name = model.usage.variable(read.variable).name;
        let losses = model.losses[file.0 as usize];
        if read.form == Form::Probe {
            // If its value is read too, that read is reported.
            let is_known = matches!(name, "result" | "exc")
                || self.is_written(read.variable)
                || model.usage.variable(read.variable).is_needed
                || model.declared[file.0 as usize].has(name);
            return (!is_known && !losses.writes).then_some(Problem::NeverSet);
        }
        if name == "exc" {
            return (!guarded).then_some(Problem::NoError);
        }
        if name != "result" && !self.is_written(read.variable) {
            let may_be_set = losses.writes && (losses.edges || self.is_set(read.variable, read.point, SomePath));
            return (!may_be_set && !model.project.file(file).lost_entries).then_some(Problem::UnknownName);
        }
        if name != "result" && model.node(read.site).global.is_some() {
            return Some(Problem::LocalInGlobalNode);
        }
        if guarded {
            return None;
        }
        match self.is_set(read.variable, read.point, SomePath) {
            true => Some(Problem::MaybeUnset),
            false => (!losses.edges).then_some(Problem::Unset),
        }
    }

    /// Any earlier turn may have set it, but the first has none before it.
    fn remembered(&mut self, variable: VariableId, guarded: bool) -> Option<Problem> {
        match self.is_written(variable) {
            true => (!guarded).then_some(Problem::MaybeUnset),
            false => (!self.model.lost_writes).then_some(Problem::NeverSet),
        }
    }

    fn session_key(&mut self, read: &Read, guarded: bool) -> Option<Problem> {
        if guarded && self.is_written(read.variable) {
            return None;
        }
        if !self.is_set(read.variable, read.point, SomePath) {
            return self.is_certainly_unset(read.variable, read).then_some(Problem::NeverSet);
        }
        // Branches start in order, which paths do not know, so one may count on what an earlier one does at once.
        let is_fine =
            guarded || read.form != Form::Strict || self.groups().may_come_from_sibling(read.variable, read.point);
        (!is_fine).then_some(Problem::MaybeUnset)
    }

    fn is_withheld(&mut self, read: &Read) -> bool {
        if self.model.open_clones.is_empty() || self.model.lost_paths || !self.is_written(read.variable) {
            return false;
        }
        let name = self.model.usage.variable(read.variable).name;
        let fork = self.groups().fork_that_withholds(read.variable, name, read.point);
        fork.is_some_and(|fork| self.is_set(read.variable, fork, SomePath))
    }

    fn dictionary_key(&mut self, key: VariableId, read: &Read, guarded: bool) -> Option<Problem> {
        // A test on the way that can never succeed is reported at that test.
        if guarded && !read.guarded && self.is_written(key) {
            return None;
        }
        if self.is_set(key, read.point, SomePath) {
            let is_fine = guarded || read.form == Form::Printed && self.is_set_in_a_later_round(key, read.point);
            return (!is_fine).then_some(Problem::MaybeUnset);
        }
        // `dictionary.get('n', 0) + 1` is a fair way to make the first `n`.
        let is_fine = guarded && self.groups().writes(key, read.point);
        (!is_fine && self.is_certainly_unset(key, read)).then_some(Problem::NeverSet)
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

    /// Given that no known path to the read sets it, whether an unknown one cannot either.
    fn is_certainly_unset(&self, variable: VariableId, read: &Read) -> bool {
        self.reaches(read.point) && !(self.model.lost_paths && (self.model.lost_writes || self.is_written(variable)))
    }
}
