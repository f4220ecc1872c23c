//! The type checker: finds operations that are certain to fail, or that are misleading, for the types that reach them.
//!
//! Flows have few type annotations, so the checker infers types by abstract interpretation. It executes each node on
//! types instead of values, merges the states where paths meet, and repeats until it reaches a fixpoint. It follows
//! calls, but is context-insensitive: the states of all callers of an entry are merged.
//!
//! A type over-approximates. It may include values that no run produces, but it never omits one. `type-mismatch` is
//! reported only if the operation fails for *every* value of the type, so an unknown type never causes a finding.
//!
//! | Modules | Job |
//! |---|---|
//! | [`lattice`], [`state`] | The types of values, and of all variables at one point |
//! | [`schedule`], [`solver`] | The order of visits, and the fixpoint iteration |
//! | [`visit`] | The context of one visit to a node: reading, writing and reporting |
//! | [`node`], [`condition`], [`expression`], [`builtin`] | The typing rules |
//! | [`declaration`], [`comparison`] | Values that do not match a declaration, and suspicious comparisons |
//! | [`provided`] | The types of the values that the VM provides |
//! | [`queries`] | The inferred types, for the editor |

mod builtin;
mod comparison;
mod condition;
mod declaration;
mod expression;
mod lattice;
mod node;
mod provided;
mod queries;
mod schedule;
mod solver;
mod state;
#[cfg(test)]
mod tests;
mod visit;

pub(crate) use self::lattice::Type;
pub(crate) use self::queries::{ByNode, Types};
use self::solver::{Budget, Solver};
use crate::diagnostic::Report;
use crate::ir::{FileId, Project};
use crate::syntax::Scope;

pub(super) fn check(project: &Project, report: &mut Report) {
    declaration::check_defaults(project, report);
    Solver::new(project).solve(Budget::DEFAULT, report);
}

/// Returns the number that distinguishes variables with the same scope and name: the file of a local, or the controller
/// of an `agent.` variable.
fn owner(scope: Scope, file: FileId, controllers: &[u32]) -> u32 {
    match scope {
        Scope::Local => file.0,
        Scope::Agent => controllers[file.0 as usize],
        Scope::Conversation | Scope::Dictionary | Scope::Session => 0,
    }
}
