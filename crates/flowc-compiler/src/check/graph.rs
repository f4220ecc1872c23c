//! The control flow of one file.
//!
//! The first vertices are the nodes, by `NodeId`. Then comes the root, which leads to every entry and global node.
//! Each loop has two more: its *body*, before its first pass, and its *exit*, after its last. A `.continue` edge leads
//! to the exit, since going round again reaches nothing new. So the only cycles are those that the author drew.

use crate::ir::{Edge, File, NodeId, NodeKind, Output};

pub(super) type Vertex = u32;

/// Stands where there is no vertex or number.
pub(super) const NONE: u32 = u32::MAX;

pub(super) struct Graph {
    pub root: Vertex,
    /// For each loop node, its body vertex, which its exit follows.
    bodies: Vec<Vertex>,
    pub successors: Adjacency,
    pub predecessors: Adjacency,
}

impl Graph {
    pub fn of(file: &File) -> Graph {
        let root = file.nodes.len() as Vertex;
        let mut count = root + 1;
        let mut bodies = vec![NONE; file.nodes.len()];
        for (body, _) in bodies.iter_mut().zip(&file.nodes).filter(|(_, node)| node.kind.is_loop()) {
            *body = count;
            count += 2;
        }
        let mut graph = Graph { root, bodies, successors: Adjacency::default(), predecessors: Adjacency::default() };
        let mut edges = Vec::new();
        for (id, node) in (0..).map(NodeId).zip(&file.nodes) {
            // A node of unknown type may have been meant as an entry.
            if node.global.is_some() || matches!(node.kind, NodeKind::Start { .. } | NodeKind::Invalid) {
                edges.push((root, id.0));
            }
            if node.kind.is_loop() {
                edges.extend([(id.0, graph.body(id)), (id.0, graph.exit(id))]);
            }
            edges.extend(graph.edges_from(file, id).filter_map(|(from, edge)| Some((from, graph.target(edge)?))));
        }
        graph.successors = Adjacency::of(count, edges.iter().copied());
        graph.predecessors = Adjacency::of(count, edges.iter().map(|&(from, to)| (to, from)));
        graph
    }

    pub fn len(&self) -> usize {
        self.successors.starts.len() - 1
    }

    pub fn body(&self, node: NodeId) -> Vertex {
        self.bodies[node.0 as usize]
    }

    pub fn exit(&self, node: NodeId) -> Vertex {
        self.body(node) + 1
    }

    /// The edges of a node, each with the vertex that it leaves.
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

/// For each vertex, a list of others.
#[derive(Default)]
pub(super) struct Adjacency {
    starts: Vec<u32>,
    neighbours: Vec<Vertex>,
}

impl Adjacency {
    pub fn of(count: u32, pairs: impl DoubleEndedIterator<Item = (Vertex, Vertex)> + Clone) -> Adjacency {
        let mut starts = vec![0; count as usize + 1];
        pairs.clone().for_each(|(from, _)| starts[from as usize] += 1);
        for at in 1..starts.len() {
            starts[at] += starts[at - 1];
        }
        // Each entry is now the end of its list. Filling the list from the back leaves it at the start.
        let mut neighbours = vec![0; starts[count as usize] as usize];
        for (from, to) in pairs.rev() {
            starts[from as usize] -= 1;
            neighbours[starts[from as usize] as usize] = to;
        }
        Adjacency { starts, neighbours }
    }

    pub fn get(&self, vertex: Vertex) -> &[Vertex] {
        &self.neighbours[self.starts[vertex as usize] as usize..self.starts[vertex as usize + 1] as usize]
    }
}

/// A depth-first search from the root.
pub(super) struct Search {
    /// The vertices that it reached, in the order in which it did.
    pub preorder: Vec<Vertex>,
    pub postorder: Vec<Vertex>,
    /// Each vertex's place in `preorder`, or `NONE`.
    pub number: Vec<u32>,
    /// By number, the number of the vertex from which each was reached.
    pub parent: Vec<u32>,
}

impl Search {
    pub fn of(graph: &Graph) -> Search {
        let mut number = vec![NONE; graph.len()];
        number[graph.root as usize] = 0;
        let mut search = Search { preorder: vec![graph.root], postorder: Vec::new(), number, parent: vec![0] };
        let mut path = vec![(graph.root, graph.successors.get(graph.root).iter())];
        while let Some((vertex, successors)) = path.last_mut() {
            if let Some(&next) = successors.find(|&&next| !search.reaches(next)) {
                search.number[next as usize] = search.preorder.len() as u32;
                search.parent.push(search.number[*vertex as usize]);
                search.preorder.push(next);
                path.push((next, graph.successors.get(next).iter()));
            } else {
                search.postorder.push(*vertex);
                path.pop();
            }
        }
        search
    }

    pub fn reaches(&self, vertex: Vertex) -> bool {
        self.number[vertex as usize] != NONE
    }

    /// A label for each vertex that was reached, shared by those that can all reach one another (Kosaraju's method).
    pub fn components(&self, graph: &Graph) -> Vec<Vertex> {
        let mut components = vec![NONE; graph.len()];
        let mut stack = Vec::new();
        for &leader in self.postorder.iter().rev() {
            stack.push(leader);
            while let Some(vertex) = stack.pop() {
                if components[vertex as usize] == NONE && self.reaches(vertex) {
                    components[vertex as usize] = leader;
                    stack.extend(graph.predecessors.get(vertex));
                }
            }
        }
        components
    }
}

impl Graph {
    /// Vertex 0 is the root.
    pub fn from_edges(count: u32, edges: &[(Vertex, Vertex)]) -> Graph {
        let predecessors = Adjacency::of(count, edges.iter().map(|&(from, to)| (to, from)));
        Graph { root: 0, bodies: Vec::new(), successors: Adjacency::of(count, edges.iter().copied()), predecessors }
    }
}
