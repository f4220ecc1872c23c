//! Loops that start afresh where they should go on, never come round, or end the flow in mid-pass.
//!
//! A node is *inside* a loop when every path to it takes the loop's `body`.

use foldhash::{HashMap, HashSet};

use super::dominators::Dominators;
use super::graph::{Graph, Search, Vertex};
use crate::diagnostic::{Code, Finding, excerpt};
use crate::ir::{Edge, File, Node, NodeId, NodeKind, Output};

/// The steps that one file may spend on telling exactly which edges restart a loop that is known to restart.
const TRACING_BUDGET: usize = 2_000_000;

pub(super) fn check(file: &File, graph: &Graph, search: &Search) -> Vec<(NodeId, Finding)> {
    let nodes = || (0..).map(NodeId).zip(&file.nodes);
    let loops: Vec<_> = nodes().filter(|(id, node)| node.kind.is_loop() && search.reaches(id.0)).collect();
    if loops.is_empty() {
        return Vec::new();
    }
    let mut arrivals: HashMap<NodeId, Vec<Arrival>> = HashMap::default();
    for (node, _) in nodes() {
        for (from, edge) in graph.edges_from(file, node) {
            if let Some(target) = edge.target.filter(|&target| file.node(target).kind.is_loop()) {
                arrivals.entry(target).or_default().push(Arrival { node, from, edge });
            }
        }
    }
    let dominators = Dominators::of(graph, search);
    let mut tracer = Tracer { graph, components: search.components(graph), budget: TRACING_BUDGET };
    let before_lost_edge = before_lost_edge(file, graph);

    let mut findings = Vec::new();
    for &(id, node) in &loops {
        let (continuing, plain): (Vec<Arrival>, Vec<_>) =
            arrivals.remove(&id).unwrap_or_default().into_iter().partition(|arrival| arrival.edge.continues);
        let body = graph.body(id);
        let may_continue_unseen = file.lost_nodes || node.lost_edges || before_lost_edge[body as usize];
        let mut restarting: Vec<_> =
            plain.iter().copied().filter(|each| dominators.dominates(body, each.from)).collect();
        if restarting.is_empty() && continuing.is_empty() && !may_continue_unseen {
            restarting = tracer.after_body(id, plain);
        }
        let comes_round =
            |each: &Arrival| search.reaches(each.from) && !dominators.dominates(graph.exit(id), each.from);
        if restarting.is_empty() && !may_continue_unseen && !continuing.iter().any(comes_round) {
            findings.push((id, never_repeats(node)));
        }
        findings.extend(restarting.iter().map(|each| (each.node, restarts(node, each.edge))));
    }

    let mut innermost = vec![None; graph.len()];
    for &(id, node) in &loops {
        innermost[graph.body(id) as usize] = Some(node);
    }
    for &vertex in &search.preorder {
        let around = innermost[dominators.immediate[vertex as usize] as usize];
        innermost[vertex as usize] = innermost[vertex as usize].or(around);
    }
    for ((id, node), around) in nodes().zip(innermost) {
        if let Some(around) = around.filter(|_| !node.lost_edges) {
            // A missing `body` is `loop-never-repeats`.
            let open = node.outputs().filter(|&(output, edge)| edge.is_none() && output != Output::Body);
            findings.extend(open.map(|(output, _)| (id, unwired(node, output, around))));
        }
    }
    findings
}

/// An edge that names a loop.
#[derive(Clone, Copy)]
struct Arrival<'f> {
    node: NodeId,
    from: Vertex,
    edge: &'f Edge,
}

/// For each vertex, whether it leads to a node with an edge that could not be read.
fn before_lost_edge(file: &File, graph: &Graph) -> Vec<bool> {
    let mut marked = vec![false; graph.len()];
    let mut stack: Vec<Vertex> = (0..).zip(&file.nodes).filter(|(_, node)| node.lost_edges).map(|(id, _)| id).collect();
    while let Some(vertex) = stack.pop() {
        if !std::mem::replace(&mut marked[vertex as usize], true) {
            stack.extend(graph.predecessors.get(vertex));
        }
    }
    marked
}

struct Tracer<'g> {
    graph: &'g Graph,
    components: Vec<Vertex>,
    budget: usize,
}

impl Tracer<'_> {
    /// Those of `arrivals` that the loop's body leads to.
    fn after_body<'f>(&mut self, id: NodeId, mut arrivals: Vec<Arrival<'f>>) -> Vec<Arrival<'f>> {
        // Such an edge closes a cycle through the body, so a correct loop costs no search.
        let body = self.graph.body(id);
        let on_cycle = |vertex: Vertex| self.components[vertex as usize] == self.components[body as usize];
        arrivals.retain(|arrival| on_cycle(arrival.from));
        if arrivals.len() < 2 {
            return arrivals;
        }
        // Some of these may be on the cycle only by way of the loop's own exit, and are then not at fault.
        let mut reached = HashSet::default();
        let mut stack = vec![body];
        while let Some(vertex) = stack.pop() {
            if vertex != id.0 && on_cycle(vertex) && reached.insert(vertex) {
                let successors = self.graph.successors.get(vertex);
                let Some(left) = self.budget.checked_sub(successors.len()) else { return arrivals };
                self.budget = left;
                stack.extend(successors);
            }
        }
        arrivals.retain(|arrival| reached.contains(&arrival.from));
        arrivals
    }
}

fn restarts(target: &Node, edge: &Edge) -> Finding {
    let id = excerpt(&target.id.text);
    Finding::new(Code::LoopRestarts, edge.span, format!("this edge starts the loop `{id}` afresh from inside its body"))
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

fn unwired(node: &Node, output: Output, around: &Node) -> Finding {
    let (field, span) = match (output, &node.kind) {
        (Output::Case(index), NodeKind::Switch { cases }) => ("next", cases[index].when.span),
        (Output::OnTrue, _) => ("onTrue", node.id.span),
        (Output::OnFalse, _) => ("onFalse", node.id.span),
        _ => ("next", node.id.span),
    };
    let (id, around) = (excerpt(&node.id.text), excerpt(&around.id.text));
    let subject = if let Output::Case(_) = output { format!("this case of `{id}`") } else { format!("`{id}`") };
    let message = format!("{subject} has no `{field}`, so the flow ends there in the middle of the loop `{around}`");
    Finding::new(Code::UnwiredOutput, span, message)
        .help(format!("add `{field}: {around}.continue` to take the next element, or lead to an `end` node"))
}
