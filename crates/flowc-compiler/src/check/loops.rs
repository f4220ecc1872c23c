//! Finds `loop` and `for` nodes that are wired wrongly.
//!
//! A loop's body must end with an edge to `<loop>.continue`. This module reports three ways of getting that wrong:
//!
//! - `loop-restarts`: an edge from the body names the loop itself, which starts it again from the first element.
//! - `loop-never-repeats`: no path through the body reaches `.continue`.
//! - `unwired-output`: a node in the body has an output with no edge, so the flow ends in the middle of an iteration.
//!
//! A node is *inside* a loop when the loop's body vertex dominates it, that is, when every path to the node takes the
//! loop's `body` edge.

use std::cell::OnceCell;

use foldhash::{HashMap, HashSet};

use super::control_flow::ControlFlowGraph;
use crate::diagnostic::{Code, Finding, excerpt};
use crate::graph::{Dominators, Vertex, VertexSet};
use crate::ir::{Edge, File, Node, NodeId, NodeKind, Output};

/// How many edges the check of one file may follow to find exactly which edges restart a loop. After that it reports
/// every edge that lies on a cycle through the body.
const SEARCH_BUDGET: usize = 2_000_000;

pub(super) fn check(file: &File, cfg: &ControlFlowGraph) -> Vec<(NodeId, Finding)> {
    let nodes = || (0..).map(NodeId).zip(&file.nodes);
    let loops: Vec<_> = nodes().filter(|(id, node)| node.kind.is_loop() && cfg.is_reachable(id.0)).collect();
    if loops.is_empty() {
        return Vec::new();
    }
    let mut loop_edges: HashMap<NodeId, Vec<LoopEdge>> = HashMap::default();
    for (node, _) in nodes() {
        for (from, edge) in cfg.edges_from(file, node) {
            if let Some(target) = edge.target.filter(|&target| file.node(target).kind.is_loop()) {
                loop_edges.entry(target).or_default().push(LoopEdge { node, from, edge });
            }
        }
    }
    let dominators = Dominators::of(&cfg.graph, cfg.root);
    let mut restart_search = RestartSearch { cfg, components: OnceCell::new(), budget: SEARCH_BUDGET };
    let reaching_invalid_edge = reaching_invalid_edge(file, cfg);

    let mut findings = Vec::new();
    for &(id, node) in &loops {
        let (continuing, entering): (Vec<LoopEdge>, Vec<_>) =
            loop_edges.remove(&id).unwrap_or_default().into_iter().partition(|loop_edge| loop_edge.edge.continues);
        let body = cfg.body(id);
        let may_have_unknown_continue =
            file.has_invalid_nodes || node.has_invalid_edges || reaching_invalid_edge.contains(body);
        let mut restarting: Vec<_> =
            entering.iter().copied().filter(|each| dominators.dominates(body, each.from)).collect();
        if restarting.is_empty() && continuing.is_empty() && !may_have_unknown_continue {
            restarting = restart_search.reachable_from_body(id, entering);
        }
        let repeats = |each: &LoopEdge| cfg.is_reachable(each.from) && !dominators.dominates(cfg.exit(id), each.from);
        if restarting.is_empty() && !may_have_unknown_continue && !continuing.iter().any(repeats) {
            findings.push((id, never_repeats(node)));
        }
        findings.extend(restarting.iter().map(|each| (each.node, restarts(node, each.edge))));
    }

    let mut innermost = vec![None; cfg.graph.len()];
    for &(id, node) in &loops {
        innermost[cfg.body(id) as usize] = Some(node);
    }
    for &vertex in &dominators.preorder {
        let enclosing = innermost[dominators.immediate[vertex as usize] as usize];
        innermost[vertex as usize] = innermost[vertex as usize].or(enclosing);
    }
    for ((id, node), enclosing) in nodes().zip(innermost) {
        if let Some(enclosing) = enclosing.filter(|_| !node.has_invalid_edges) {
            // A missing `body` is reported as `loop-never-repeats` instead.
            let open = node.outputs().filter(|&(output, edge)| edge.is_none() && output != Output::Body);
            findings.extend(open.map(|(output, _)| (id, unwired(node, output, enclosing))));
        }
    }
    findings
}

/// An edge whose target is a loop node.
#[derive(Clone, Copy)]
struct LoopEdge<'f> {
    node: NodeId,
    from: Vertex,
    edge: &'f Edge,
}

/// Returns, for each vertex, whether it can reach a node that has an invalid edge.
fn reaching_invalid_edge(file: &File, cfg: &ControlFlowGraph) -> VertexSet {
    cfg.graph.reaching((0..).zip(&file.nodes).filter(|(_, node)| node.has_invalid_edges).map(|(id, _)| id))
}

/// Finds the edges that restart a loop when the body does not dominate them.
struct RestartSearch<'g> {
    cfg: &'g ControlFlowGraph,
    /// The strongly connected components, which are needed only if some loop has no `.continue` edge.
    components: OnceCell<Vec<Vertex>>,
    budget: usize,
}

impl RestartSearch<'_> {
    /// Keeps the edges that can be reached from the loop's body.
    fn reachable_from_body<'f>(&mut self, id: NodeId, mut loop_edges: Vec<LoopEdge<'f>>) -> Vec<LoopEdge<'f>> {
        // Such an edge closes a cycle through the body, so a correct loop needs no search.
        let body = self.cfg.body(id);
        let components = self.components.get_or_init(|| self.cfg.graph.strong_components());
        let on_cycle = |vertex: Vertex| components[vertex as usize] == components[body as usize];
        loop_edges.retain(|loop_edge| on_cycle(loop_edge.from));
        if loop_edges.len() < 2 {
            return loop_edges;
        }
        // An edge may be on the cycle only because of a path through the loop node itself. Such an edge is correct.
        let mut reached = HashSet::default();
        let mut stack = vec![body];
        while let Some(vertex) = stack.pop() {
            if vertex != id.0 && on_cycle(vertex) && reached.insert(vertex) {
                let successors = self.cfg.graph.successors(vertex);
                let Some(left) = self.budget.checked_sub(successors.clone().count()) else { return loop_edges };
                self.budget = left;
                stack.extend(successors);
            }
        }
        loop_edges.retain(|loop_edge| reached.contains(&loop_edge.from));
        loop_edges
    }
}

fn restarts(target: &Node, edge: &Edge) -> Finding {
    let id = excerpt(&target.id.text);
    Finding::new(Code::LoopRestarts, edge.span, format!("this edge restarts the loop `{id}` from inside its body"))
        .label(target.id.span, "the loop")
        .help(format!("to take the next element, write `{id}.continue`"))
        .fix("continue the loop", edge.span, format!("{}.continue", target.id.text))
}

fn never_repeats(node: &Node) -> Finding {
    let id = excerpt(&node.id.text);
    let message = match node.outputs().any(|(output, edge)| output == Output::Body && edge.is_some()) {
        true => format!("the body of the loop `{id}` never comes back to it"),
        false => format!("the loop `{id}` has no `body`, so the flow ends at its first element"),
    };
    Finding::new(Code::LoopNeverRepeats, node.id.span, message)
        .help(format!("end the body with an edge to `{id}.continue`"))
}

fn unwired(node: &Node, output: Output, enclosing: &Node) -> Finding {
    let (field, span) = match (output, &node.kind) {
        (Output::Case(index), NodeKind::Switch { cases }) => ("next", cases[index].when.span),
        (Output::OnTrue, _) => ("onTrue", node.id.span),
        (Output::OnFalse, _) => ("onFalse", node.id.span),
        _ => ("next", node.id.span),
    };
    let (id, enclosing) = (excerpt(&node.id.text), excerpt(&enclosing.id.text));
    let subject = if let Output::Case(_) = output { format!("this case of `{id}`") } else { format!("`{id}`") };
    let message = format!("{subject} has no `{field}`, so the flow ends there in the middle of the loop `{enclosing}`");
    Finding::new(Code::UnwiredOutput, span, message)
        .help(format!("add `{field}: {enclosing}.continue` to take the next element, or lead to an `end` node"))
}
