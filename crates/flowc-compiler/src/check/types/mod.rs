//! Finds the operations that are certain to fail, or to mislead, given the types that reach them.
//!
//! Each node is interpreted over types instead of values until nothing more changes. Calls are followed, with all the
//! callers of an entry taken together. A type may hold more values than a run can produce but never fewer, and a
//! `type-mismatch` needs every one of them to fail. So whatever is in doubt is unknown, and causes no finding.

mod builtin;
mod comparison;
mod condition;
mod declaration;
mod expression;
mod key;
mod lattice;
mod layout;
mod provided;
mod node;
mod solver;
mod state;
#[cfg(test)]
mod tests;
mod visit;

pub(crate) use self::lattice::Type;
use self::solver::{Budget, Solver};
use self::state::Variables;
use crate::diagnostic::Report;
use crate::ir::{FileId, Project};
use crate::syntax::Scope;

/// What the variables of a project hold.
pub(crate) struct Types {
    variables: Variables,
    controllers: Vec<u32>,
}

pub(super) fn check(project: &Project, report: &mut Report) -> Types {
    declaration::check_defaults(project, report);
    Solver::new(project).solve(Budget::ORDINARY, report)
}

impl Types {
    /// All that is written to the variable that has this name in `file`.
    #[cfg_attr(not(test), allow(dead_code, reason = "for editors, which show it on hover"))]
    pub fn of(&self, file: FileId, scope: Scope, name: &str) -> Option<&Type> {
        let id = self.variables.ids.get(&(scope, owner(scope, file, &self.controllers), name.into()))?;
        Some(&self.variables.written[*id as usize])
    }
}

/// What tells apart the variables of one scope and name.
fn owner(scope: Scope, file: FileId, controllers: &[u32]) -> u32 {
    match scope {
        Scope::Local => file.0,
        Scope::Agent => controllers[file.0 as usize],
        Scope::Conversation | Scope::Dictionary | Scope::Session => 0,
    }
}
