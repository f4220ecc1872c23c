//! The semantic checks, which need more than the syntax of a single field.
//!
//! Each check reads the IR and adds findings to a `Report`. No check changes the IR, and none depends on the findings
//! of another.
//!
//! | Module | What it reports |
//! |---|---|
//! | [`arguments`] | A call of an entry whose `args` do not match the entry's `params` |
//! | [`calls`] | A call of an unknown builtin, or with the wrong arguments |
//! | [`control_flow`], [`loops`] | Unreachable nodes, and loops that are wired wrongly |
//! | [`dataflow`] | A read of a variable that may not be set, and races between branches |
//! | [`types`] | An operation that is certain to fail for the types that reach it |
//! | [`growth`] | Parallel work in a loop that makes the dictionary grow without bound |
//! | [`origins`] | A secret that is sent to an address which run-time data can choose |
//! | [`placeholder`] | A placeholder that can never have a value |
//!
//! Every check follows three rules. It takes near-linear time in the size of the project, with a work budget where the
//! exact algorithm would not. It never recurses along the graph, so a long flow cannot overflow the stack. And where
//! part of the project has already been reported as invalid, it assumes that the part was meant correctly, so that one
//! error does not cause more.

mod arguments;
mod calls;
mod control_flow;
mod dataflow;
mod growth;
mod lookalike;
mod loops;
pub(crate) mod origins;
pub(crate) mod placeholder;
pub(crate) mod roots;
mod types;

use self::control_flow::ControlFlowGraph;
pub(crate) use self::dataflow::export::export;
pub(crate) use self::dataflow::queries::{accesses, readable};
pub(crate) use self::types::{ByNode, Type, Types};
use crate::diagnostic::Report;
use crate::ir::{FileId, Project};

pub(crate) fn check(project: &Project, report: &mut Report) {
    arguments::check(project, report);
    dataflow::check(project, report);
    types::check(project, report);
    growth::check(project, report);
    for (id, file) in (0..).map(FileId).zip(&project.files) {
        report.add(id, calls::check(file));
        report.add(id, origins::check_defaults(file));
        origins::check(file).into_iter().for_each(|(node, finding)| report.add_at(id, node, [finding]));
        let graph = ControlFlowGraph::of(file);
        let mut findings = control_flow::unreachable_nodes(file, &graph);
        findings.extend(loops::check(file, &graph));
        let findings = findings.into_iter().filter(|(node, finding)| !file.allows(*node, finding.code));
        findings.for_each(|(node, finding)| report.add_at(id, node, [finding]));
    }
}
