//! Findings that need more than one field's schema. Each check is near-linear in the size of the project, and none
//! recurses over the graph.

mod arguments;
mod calls;
mod dominators;
mod flow;
mod graph;
mod growth;
mod loops;
pub(crate) mod origins;
pub(crate) mod placeholder;
pub(crate) mod roots;
mod types;

pub(crate) use self::flow::survey::{accesses, readable};
use self::graph::{Graph, Search};
pub(crate) use self::types::{ByNode, Type, Types};
use crate::diagnostic::{Code, Finding, Report, excerpt};
use crate::ir::{File, FileId, NodeId, Project};

pub(crate) fn check(project: &Project, report: &mut Report) {
    arguments::check(project, report);
    flow::check(project, report);
    types::check(project, report);
    growth::check(project, report);
    for (id, file) in (0..).map(FileId).zip(&project.files) {
        report.add(id, calls::check(file));
        report.add(id, origins::check(file).into_iter().map(|(_, finding)| finding));
        let graph = Graph::of(file);
        let search = Search::of(&graph);
        let mut findings = unreachable(file, &search);
        findings.extend(loops::check(file, &graph, &search));
        let findings = findings.into_iter().filter(|(node, finding)| !file.allows(*node, finding.code));
        report.add(id, findings.map(|(_, finding)| finding));
    }
}

fn unreachable(file: &File, search: &Search) -> Vec<(NodeId, Finding)> {
    let nodes = || (0..).map(NodeId).zip(&file.nodes);
    // An edge that could not be read may have led anywhere.
    if file.lost_nodes || nodes().any(|(id, node)| node.lost_edges && search.reaches(id.0)) {
        return Vec::new();
    }
    let help = match nodes().any(|(id, _)| search.reaches(id.0)) {
        true => "no path from a `start` or global node leads here; add an edge to it, or remove it",
        false => "this file has no `start` node, so nothing in it can run",
    };
    let dead = nodes().filter(|(id, _)| !search.reaches(id.0));
    dead.map(|(id, node)| {
        let message = format!("the node `{}` can never run", excerpt(&node.id.text));
        (id, Finding::new(Code::Unreachable, node.id.span, message).help(help))
    })
    .collect()
}
