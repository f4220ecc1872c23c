//! The project as one graph, and the order in which its nodes are best visited.

use crate::check::graph::{Graph, Search, Vertex};
use crate::ir::{EntryId, FileId, Node, NodeId, NodeKind, Project};

/// Vertex 0 is a root that stands for no node.
pub(super) struct Layout<'p> {
    project: &'p Project,
    /// For each file, the vertex of its first node.
    firsts: Vec<Vertex>,
    files: Vec<FileId>,
    /// For each vertex, its *unit*: the nodes that edges join it to. A unit's number is below those of its callers.
    pub unit: Vec<u32>,
    /// For each vertex, its place in reverse postorder.
    pub order: Vec<u32>,
    /// Whether a state is kept for the vertex. Any other has one way in, and is visited along with its predecessor.
    pub is_head: Vec<bool>,
}

impl<'p> Layout<'p> {
    pub fn of(project: &'p Project) -> Layout<'p> {
        let (mut firsts, mut files) = (Vec::new(), vec![FileId(0)]);
        for (id, file) in (0..).map(FileId).zip(&project.files) {
            firsts.push(files.len() as Vertex);
            files.extend(file.nodes.iter().map(|_| id));
        }
        let count = files.len() as Vertex;
        let mut layout = Layout { project, firsts, files, unit: Vec::new(), order: Vec::new(), is_head: Vec::new() };

        let (mut edges, mut calls, mut ties) = (Vec::new(), Vec::new(), Vec::new());
        let mut ways_in = vec![0_u32; count as usize];
        for (file, &first) in project.files.iter().zip(&layout.firsts) {
            let global = (first..).zip(&file.nodes).find(|(_, node)| node.global.is_some());
            for (vertex, node) in (first..).zip(&file.nodes) {
                edges.extend(node.edges().filter_map(|edge| Some((vertex, first + edge.target?.0))));
                let called = node.kind.entry_names().into_iter().filter_map(|name| name.entry);
                calls.extend(called.map(|entry| (vertex, layout.start(entry))));
                // A global node may end the call of any entry that asks.
                if let Some((global, _)) = global.filter(|_| node.kind.asks_user() || node.global.is_some()) {
                    ties.push((vertex, global));
                }
                if node.global.is_some() || matches!(node.kind, NodeKind::Start { .. }) {
                    edges.push((0, vertex));
                    ways_in[vertex as usize] += 1;
                }
                ways_in[vertex as usize] += u32::from(node.kind.call().is_some());
                // A start node's handler is entered from any node of the call.
                if let (NodeKind::Start { .. }, Some(handler)) =
                    (&node.kind, node.on_error.as_ref().and_then(|edge| edge.target))
                {
                    ways_in[(first + handler.0) as usize] += 1;
                }
            }
        }
        edges.iter().for_each(|&(_, to)| ways_in[to as usize] += 1);
        layout.is_head = ways_in.iter().map(|&ways| ways != 1).collect();
        layout.order = places(count, Search::of(&Graph::from_edges(count, &edges)).postorder.iter().rev());

        let mut leaders: Vec<Vertex> = (0..count).collect();
        for &(from, to) in edges.iter().chain(&ties).filter(|(from, _)| *from != 0) {
            let (from, to) = (leader(&mut leaders, from), leader(&mut leaders, to));
            leaders[from.max(to) as usize] = from.min(to);
        }
        let leaders: Vec<Vertex> = (0..count).map(|vertex| leader(&mut leaders, vertex)).collect();
        let between_units = calls.iter().map(|&(from, to)| (leaders[from as usize], leaders[to as usize]));
        let units = (1..count).filter(|&vertex| leaders[vertex as usize] == vertex);
        let call_graph: Vec<_> = units.map(|unit| (0, unit)).chain(between_units).collect();
        let ranks = places(count, Search::of(&Graph::from_edges(count, &call_graph)).postorder.iter());
        layout.unit = leaders.iter().map(|&leader| ranks[leader as usize]).collect();
        layout
    }

    pub fn count(&self) -> usize {
        self.files.len()
    }

    pub fn vertex(&self, file: FileId, node: NodeId) -> Vertex {
        self.firsts[file.0 as usize] + node.0
    }

    pub fn start(&self, entry: EntryId) -> Vertex {
        let entry = &self.project.entries[entry.0 as usize];
        self.vertex(entry.file, entry.start)
    }

    pub fn node(&self, vertex: Vertex) -> (FileId, NodeId, &'p Node) {
        let file = self.files[vertex as usize];
        let node = NodeId(vertex - self.firsts[file.0 as usize]);
        (file, node, self.project.file(file).node(node))
    }
}

fn places<'a>(count: Vertex, sequence: impl Iterator<Item = &'a Vertex>) -> Vec<u32> {
    let mut places = vec![0; count as usize];
    (0..).zip(sequence).for_each(|(place, &vertex)| places[vertex as usize] = place);
    places
}

/// The `find` of a union-find, with path halving.
fn leader(leaders: &mut [Vertex], mut vertex: Vertex) -> Vertex {
    while leaders[vertex as usize] != vertex {
        leaders[vertex as usize] = leaders[leaders[vertex as usize] as usize];
        vertex = leaders[vertex as usize];
    }
    vertex
}
