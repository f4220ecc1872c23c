//! The control-flow graph of one file, and the check for unreachable nodes.
//!
//! The first vertices are the nodes, in `NodeId` order. The next is the root, which leads to every entry and global
//! node. Each loop has two more vertices: its *body*, which comes before the first iteration, and its *exit*, which
//! comes after the last. A `.continue` edge leads to the exit, because another iteration reaches no new node. So the
//! only cycles in this graph are those that the author made with ordinary edges, which is what [`loops`](super::loops)
//! needs.

use crate::diagnostic::{Code, Finding, excerpt};
use crate::graph::{Graph, NONE, Vertex, VertexSet};
use crate::ir::{Edge, File, NodeId, NodeKind, Output};

pub(super) struct ControlFlowGraph {
    pub graph: Graph,
    pub root: Vertex,
    /// The body vertex of each loop node, and `NONE` for other nodes. The loop's exit is the next vertex.
    bodies: Vec<Vertex>,
    reachable: VertexSet,
}

impl ControlFlowGraph {
    pub fn of(file: &File) -> ControlFlowGraph {
        let root = file.nodes.len() as Vertex;
        let mut count = root + 1;
        let mut bodies = vec![NONE; file.nodes.len()];
        for (body, _) in bodies.iter_mut().zip(&file.nodes).filter(|(_, node)| node.kind.is_loop()) {
            *body = count;
            count += 2;
        }
        let mut cfg = ControlFlowGraph { graph: Graph::default(), root, bodies, reachable: VertexSet::default() };
        let mut edges = Vec::new();
        for (id, node) in (0..).map(NodeId).zip(&file.nodes) {
            // A node of unknown type may have been meant as an entry.
            if node.global.is_some() || matches!(node.kind, NodeKind::Start { .. } | NodeKind::Invalid) {
                edges.push((root, id.0));
            }
            if node.kind.is_loop() {
                edges.extend([(id.0, cfg.body(id)), (id.0, cfg.exit(id))]);
            }
            edges.extend(cfg.edges_from(file, id).filter_map(|(from, edge)| Some((from, cfg.target(edge)?))));
        }
        cfg.graph = Graph::from_edges(count, edges);
        cfg.reachable = cfg.graph.reachable_from([root]);
        cfg
    }

    pub fn is_reachable(&self, vertex: Vertex) -> bool {
        self.reachable.contains(vertex)
    }

    pub fn body(&self, node: NodeId) -> Vertex {
        self.bodies[node.0 as usize]
    }

    pub fn exit(&self, node: NodeId) -> Vertex {
        self.body(node) + 1
    }

    /// Returns the edges of a node, each with its source vertex.
    pub fn edges_from<'f>(&self, file: &'f File, id: NodeId) -> impl Iterator<Item = (Vertex, &'f Edge)> {
        let node = file.node(id);
        let source = move |output| match output {
            Output::Body => self.body(id),
            Output::Next if node.kind.is_loop() => self.exit(id),
            _ => id.0,
        };
        let outputs = node.outputs().filter_map(move |(output, edge)| Some((source(output), edge?)));
        outputs.chain(node.on_error.iter().map(move |edge| (id.0, edge)))
    }

    fn target(&self, edge: &Edge) -> Option<Vertex> {
        let target = edge.target?;
        Some(if edge.continues && self.body(target) != NONE { self.exit(target) } else { target.0 })
    }
}

/// Reports each node that no entry or global node leads to.
pub(super) fn unreachable_nodes(file: &File, graph: &ControlFlowGraph) -> Vec<(NodeId, Finding)> {
    let nodes = || (0..).map(NodeId).zip(&file.nodes);
    // An invalid edge may have been meant to lead to any node.
    if file.has_invalid_nodes || nodes().any(|(id, node)| node.has_invalid_edges && graph.is_reachable(id.0)) {
        return Vec::new();
    }
    let help = match nodes().any(|(id, _)| graph.is_reachable(id.0)) {
        true => "no path from a `start` or global node leads here; add an edge to it, or remove it",
        false => "this file has no `start` node, so nothing in it can run",
    };
    let dead = nodes().filter(|(id, _)| !graph.is_reachable(id.0));
    dead.map(|(id, node)| {
        let message = format!("the node `{}` can never run", excerpt(&node.id.text));
        (id, Finding::new(Code::Unreachable, node.id.span, message).help(help))
    })
    .collect()
}
