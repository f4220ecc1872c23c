//! Finds the operations that are certain to fail, or to mislead, given the types that reach them.
//!
//! Each node is interpreted over types instead of values until nothing more changes. Calls are followed, with all the
//! callers of an entry taken together. A type may hold more values than a run can produce but never fewer, and a
//! `type-mismatch` needs every one of them to fail. So whatever is in doubt is unknown, and causes no finding.

mod builtin;
mod comparison;
mod condition;
mod declaration;
mod effort;
mod expression;
mod key;
mod lattice;
mod layout;
mod node;
mod provided;
mod solver;
mod state;
mod survey;
#[cfg(test)]
mod tests;
mod visit;

pub(crate) use self::lattice::Type;
use self::solver::{Budget, Solver};
pub(crate) use self::survey::{ByNode, Types};
use crate::diagnostic::Report;
use crate::ir::{FileId, Project};
use crate::syntax::Scope;

pub(super) fn check(project: &Project, report: &mut Report) {
    declaration::check_defaults(project, report);
    Solver::new(project).solve(Budget::ORDINARY, report);
}

/// What tells apart the variables of one scope and name.
fn owner(scope: Scope, file: FileId, controllers: &[u32]) -> u32 {
    match scope {
        Scope::Local => file.0,
        Scope::Agent => controllers[file.0 as usize],
        Scope::Conversation | Scope::Dictionary | Scope::Session => 0,
    }
}
