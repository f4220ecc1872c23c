//! The graph searches of the importer: how control can reach each node, and in which order the nodes are written.
//!
//! The builder treats a node differently in the root flow, in a called flow and in a clone. To find the contexts in
//! which a node can run, this module searches a graph that has one vertex for each pair of a node and a [`Context`].
//! petgraph's `Dfs` and `DfsPostOrder` keep their own stacks, so a long flow cannot overflow the native one.

use std::collections::HashSet;

use petgraph::algo::dominators;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, DfsPostOrder, Visitable, Walker};

use crate::builder::{Flow, Graph, Kind, NEXT, Node};
use crate::entries::Entries;
use crate::tools::Tools;

/// The kind of call in which a node runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Context {
    /// The root flow, or a flow that it jumps to.
    Root,
    /// A called flow, a tool or a parallel branch.
    Called,
    /// A clone of a `parallelContextNode`, or a flow that the clone calls.
    Clone,
}

impl Context {
    const ALL: [Context; 3] = [Context::Root, Context::Called, Context::Clone];

    /// Returns the vertex that represents `node` in this context.
    fn vertex(self, node: usize) -> usize {
        node * Context::ALL.len() + self as usize
    }
}

pub(crate) struct Reachability {
    /// The reachable pairs of a node and a context, as given by [`Context::vertex`].
    reached: HashSet<usize>,
    /// The start nodes of clones.
    clone_starts: HashSet<usize>,
    /// The nodes that every run from the root entry passes, unless some node fails.
    unavoidable: HashSet<usize>,
}

impl Reachability {
    pub fn new(graph: &Graph, entries: &Entries, tools: &Tools, root: Option<usize>, other_roots: &[usize]) -> Self {
        let callee = |index: usize| entries.callee(&graph.nodes[index]);
        let clone_starts: HashSet<_> =
            graph.of_kind(Kind::ParallelContext).filter_map(|(index, _)| callee(index)).collect();

        let mut edges = Vec::new();
        for (index, node) in graph.nodes.iter().enumerate() {
            for context in Context::ALL {
                let in_callee = match (node.kind, context) {
                    (Kind::RunFlow, Context::Root) => Some(Context::Called),
                    (Kind::RunFlow | Kind::JumpFlow, _) => Some(context),
                    _ => None,
                };
                let call = in_callee.and_then(|in_callee| Some(in_callee.vertex(callee(index)?)));
                let branches = node.branches.iter().filter_map(|&branch| Some(Context::Called.vertex(callee(branch)?)));
                let targets = node.edges.iter().map(|edge| context.vertex(edge.target)).chain(branches).chain(call);
                edges.extend(targets.map(|target| (context.vertex(index), target)));
            }
        }
        let starts = clone_starts.iter().map(|&start| Context::Clone.vertex(start));
        let starts = starts.chain(root.iter().chain(other_roots).map(|&start| Context::Root.vertex(start)));
        let starts = starts.chain(tools.starts().map(|start| Context::Called.vertex(start)));
        let reached = reachable(graph.nodes.len() * Context::ALL.len(), edges, starts);
        Reachability { reached, clone_starts, unavoidable: unavoidable_nodes(graph, entries, root) }
    }

    /// Whether the node can run in this context.
    pub fn is(&self, node: usize, context: Context) -> bool {
        self.reached.contains(&context.vertex(node))
    }

    /// Whether the node can run in this context, and in no other.
    pub fn is_only(&self, node: usize, context: Context) -> bool {
        Context::ALL.into_iter().all(|other| self.is(node, other) == (other == context))
    }

    /// Whether the node can run outside the root flow.
    pub fn is_called(&self, node: usize) -> bool {
        self.is(node, Context::Called) || self.is(node, Context::Clone)
    }

    pub fn starts_clones(&self, start: usize) -> bool {
        self.clone_starts.contains(&start)
    }

    pub fn has_clones(&self) -> bool {
        !self.clone_starts.is_empty()
    }

    /// Whether every run passes this node, unless some node fails.
    pub fn is_unavoidable(&self, node: usize) -> bool {
        self.unavoidable.contains(&node)
    }
}

/// Returns the start node to which a jump leads.
fn jump_target(entries: &Entries, node: &Node) -> Option<usize> {
    entries.callee(node).filter(|_| node.kind == Kind::JumpFlow)
}

/// Returns `targets`, and the nodes from which edges and jumps lead to one of them.
pub(crate) fn nodes_leading_to(
    graph: &Graph,
    entries: &Entries,
    targets: impl Iterator<Item = usize>,
) -> HashSet<usize> {
    let reversed = graph.nodes.iter().enumerate().flat_map(|(index, node)| {
        node.edges.iter().map(|edge| edge.target).chain(jump_target(entries, node)).map(move |target| (target, index))
    });
    reachable(graph.nodes.len(), reversed.collect(), targets)
}

/// Finds the dominators of the root flow's exit, and then those of each flow that one of them calls.
fn unavoidable_nodes(graph: &Graph, entries: &Entries, root: Option<usize>) -> HashSet<usize> {
    let (exit, mut edges) = (graph.nodes.len(), Vec::new());
    for (index, node) in graph.nodes.iter().enumerate() {
        let outputs = node.kind.outputs();
        let outputs = if outputs.contains(&"error") { &[NEXT] } else { outputs };
        edges.extend(outputs.iter().map(|output| (index, node.edge(output).map_or(exit, |edge| edge.target))));
        edges.extend(outputs.is_empty().then(|| (index, jump_target(entries, node).unwrap_or(exit))));
    }
    let digraph = digraph(exit + 1, edges);
    let (mut found, mut starts) = (HashSet::new(), Vec::from_iter(root));
    while let Some(start) = starts.pop() {
        let tree = dominators::simple_fast(&digraph, NodeIndex::new(start));
        for index in tree.strict_dominators(NodeIndex::new(exit)).into_iter().flatten().map(NodeIndex::index) {
            let node = &graph.nodes[index];
            if found.insert(index) {
                let calls = node.branches.iter().map(|&branch| &graph.nodes[branch]);
                let calls = calls.chain((node.kind == Kind::RunFlow).then_some(node));
                starts.extend(calls.filter_map(|call| entries.callee(call)));
            }
        }
    }
    found
}

/// Returns the nodes of a flow in the order in which they are written: notes first, and then entry by entry in reverse
/// postorder. Apart from cycles, each node then follows the nodes that lead to it.
pub(crate) fn reading_order(graph: &Graph, flow: &Flow) -> Vec<usize> {
    let (first, nodes) = (flow.nodes.start, &graph.nodes[flow.nodes.clone()]);
    // The search follows the last output first, so the first output comes first when the postorder is reversed.
    let edges = nodes.iter().enumerate().flat_map(|(index, node)| {
        let edges = node.kind.outputs().iter().rev().filter_map(|output| node.edge(output));
        edges.map(move |edge| (index, edge.target - first))
    });
    let digraph = digraph(nodes.len(), edges);

    let mut origins: Vec<usize> = (0..nodes.len()).collect();
    origins.sort_by_key(|&index| match nodes[index].kind {
        Kind::Note => 0,
        Kind::Start => 1,
        _ => 2,
    });
    let (mut order, mut search) = (Vec::new(), DfsPostOrder::empty(&digraph));
    for origin in origins {
        let earlier = order.len();
        search.move_to(NodeIndex::new(origin));
        order.extend((&mut search).iter(&digraph).map(|vertex| first + vertex.index()));
        order[earlier..].reverse();
    }
    order
}

/// Creates a graph with the vertices `0..count`. A search follows the edges of a vertex in the order given.
fn digraph(count: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> DiGraph<(), ()> {
    let mut digraph = DiGraph::new();
    for _ in 0..count {
        digraph.add_node(());
    }
    digraph.extend_with_edges(edges.into_iter().map(|(from, to)| (NodeIndex::new(from), NodeIndex::new(to))));
    digraph
}

fn reachable(count: usize, edges: Vec<(usize, usize)>, starts: impl IntoIterator<Item = usize>) -> HashSet<usize> {
    let digraph = digraph(count, edges);
    let search = Dfs::from_parts(starts.into_iter().map(NodeIndex::new).collect(), digraph.visit_map());
    search.iter(&digraph).map(NodeIndex::index).collect()
}
