//! The graph of everything that can run after a node, across all files of a project.
//!
//! It has the edges of each file, an edge from each call to the `start` node of its callee, and edges from the
//! questions of a file to its global nodes. It has no edges for returns. The checker uses it to find the root entries,
//! and the code generator to find the nodes that can run inside a model's tool call.

use crate::graph::{Graph, Vertex};
use crate::ir::{Entry, FileId, NodeId, Project};

pub(crate) struct CallGraph {
    pub graph: Graph,
    /// The edges that are calls.
    pub calls: Vec<(Vertex, Vertex)>,
    /// The vertex of each file's first node. The file's other nodes follow, and then one more vertex, which connects
    /// its `ask` nodes to its global nodes without an edge for every pair.
    first_vertices: Vec<Vertex>,
}

impl CallGraph {
    pub fn of(project: &Project) -> CallGraph {
        let (mut count, mut first_vertices) = (0, Vec::new());
        for file in &project.files {
            first_vertices.push(count);
            count += file.nodes.len() as Vertex + 1;
        }
        let start = |entry: &Entry| first_vertices[entry.file.0 as usize] + entry.start.0;
        let (mut edges, mut calls) = (Vec::new(), Vec::new());
        for (file, &first) in project.files.iter().zip(&first_vertices) {
            let hub = first + file.nodes.len() as Vertex;
            for (vertex, node) in (first..).zip(&file.nodes) {
                edges.extend(node.edges().filter_map(|edge| Some((vertex, first + edge.target?.0))));
                edges.extend(node.kind.asks_user().then_some((vertex, hub)));
                edges.extend(node.global.is_some().then_some((hub, vertex)));
                let called = node.kind.entry_names().into_iter().filter_map(|name| name.entry);
                calls.extend(called.map(|entry| (vertex, start(&project.entries[entry.0 as usize]))));
            }
        }
        let graph = Graph::from_edges(count, edges.into_iter().chain(calls.iter().copied()));
        CallGraph { graph, calls, first_vertices }
    }

    pub fn vertex(&self, file: FileId, node: NodeId) -> Vertex {
        self.first_vertices[file.0 as usize] + node.0
    }

    /// Returns the vertex of an entry's `start` node.
    pub fn start(&self, entry: &Entry) -> Vertex {
        self.vertex(entry.file, entry.start)
    }
}
