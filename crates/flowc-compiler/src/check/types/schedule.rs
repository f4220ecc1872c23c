//! Numbers the nodes of the whole project, and decides in which order the solver visits them.
//!
//! The order affects only how soon the solver reaches its fixpoint. Nodes that edges connect form a *unit*, which is
//! roughly one entry. Units are ranked so that callees come before their callers, and the nodes of a unit are in
//! reverse postorder. The solver stores a state only for the *heads* of extended basic blocks, which are mainly the
//! nodes at which paths meet.

use crate::graph::{Graph, Vertex, connected_components};
use crate::ir::{EntryId, FileId, Node, NodeId, NodeKind, Project};

/// The numbering and visiting order of a project's nodes. Vertex 0 is a root that represents no node.
pub(super) struct Schedule<'p> {
    project: &'p Project,
    /// For each file, the vertex of its first node.
    first_vertices: Vec<Vertex>,
    files: Vec<FileId>,
    /// The unit of each vertex. Apart from recursion, a unit has a lower number than its callers.
    pub unit: Vec<u32>,
    /// The position of each vertex in reverse postorder.
    pub order: Vec<u32>,
    /// Whether the solver stores a state for the vertex. Any other vertex has one predecessor, and is visited right
    /// after it.
    pub is_head: Vec<bool>,
}

impl<'p> Schedule<'p> {
    pub fn of(project: &'p Project) -> Schedule<'p> {
        let (mut first_vertices, mut files) = (Vec::new(), vec![FileId(0)]);
        for (id, file) in (0..).map(FileId).zip(&project.files) {
            first_vertices.push(files.len() as Vertex);
            files.extend(file.nodes.iter().map(|_| id));
        }
        let count = files.len() as Vertex;
        let mut schedule =
            Schedule { project, first_vertices, files, unit: Vec::new(), order: Vec::new(), is_head: Vec::new() };

        let (mut edges, mut calls, mut global_links) = (Vec::new(), Vec::new(), Vec::new());
        let mut in_degree = vec![0_u32; count as usize];
        for (file, &first) in project.files.iter().zip(&schedule.first_vertices) {
            let global = (first..).zip(&file.nodes).find(|(_, node)| node.global.is_some());
            for (vertex, node) in (first..).zip(&file.nodes) {
                edges.extend(node.edges().filter_map(|edge| Some((vertex, first + edge.target?.0))));
                let called = node.kind.entry_names().into_iter().filter_map(|name| name.entry);
                calls.extend(called.map(|entry| (vertex, schedule.start(entry))));
                // A global node can end the call of any entry that asks the user, so they belong to one unit.
                if let Some((global, _)) = global.filter(|_| node.kind.asks_user() || node.global.is_some()) {
                    global_links.push((vertex, global));
                }
                if node.global.is_some() || matches!(node.kind, NodeKind::Start { .. }) {
                    edges.push((0, vertex));
                    in_degree[vertex as usize] += 1;
                }
                in_degree[vertex as usize] += u32::from(node.kind.call().is_some());
                // The handler of a `start` node can be entered from any node of the call.
                if let (NodeKind::Start { .. }, Some(handler)) =
                    (&node.kind, node.on_error.as_ref().and_then(|edge| edge.target))
                {
                    in_degree[(first + handler.0) as usize] += 1;
                }
            }
        }
        edges.iter().for_each(|&(_, to)| in_degree[to as usize] += 1);
        schedule.is_head = in_degree.iter().map(|&degree| degree != 1).collect();
        schedule.order =
            positions(count, Graph::from_edges(count, edges.iter().copied()).depth_first(0).postorder.iter().rev());

        let components =
            connected_components(count, edges.into_iter().chain(global_links).filter(|&(from, _)| from != 0));
        let between_units = calls.iter().map(|&(from, to)| (components[from as usize], components[to as usize]));
        let units = (1..count).filter(|&vertex| components[vertex as usize] == vertex);
        let call_graph = Graph::from_edges(count, units.map(|unit| (0, unit)).chain(between_units));
        let ranks = positions(count, call_graph.depth_first(0).postorder.iter());
        schedule.unit = components.iter().map(|&component| ranks[component as usize]).collect();
        schedule
    }

    pub fn count(&self) -> usize {
        self.files.len()
    }

    pub fn vertex(&self, file: FileId, node: NodeId) -> Vertex {
        self.first_vertices[file.0 as usize] + node.0
    }

    pub fn start(&self, entry: EntryId) -> Vertex {
        let entry = &self.project.entries[entry.0 as usize];
        self.vertex(entry.file, entry.start)
    }

    pub fn node(&self, vertex: Vertex) -> (FileId, NodeId, &'p Node) {
        let file = self.files[vertex as usize];
        let node = NodeId(vertex - self.first_vertices[file.0 as usize]);
        (file, node, self.project.file(file).node(node))
    }
}

/// Returns the position of each vertex in `sequence`.
fn positions<'a>(count: Vertex, sequence: impl Iterator<Item = &'a Vertex>) -> Vec<u32> {
    let mut positions = vec![0; count as usize];
    (0..).zip(sequence).for_each(|(position, &vertex)| positions[vertex as usize] = position);
    positions
}
