//! General graph algorithms, on graphs whose vertices are numbered from 0.
//!
//! The analyses keep their data in vectors that are indexed by the points of the control-flow graph, so this module
//! wraps petgraph in terms of such numbers.
//!
//! A flow may have hundreds of thousands of nodes in a chain, so every algorithm here must take near-linear time and
//! must not recurse. petgraph's `Dfs`, `DfsPostOrder`, `kosaraju_scc` and `UnionFind` meet both conditions. Its
//! `tarjan_scc` and `depth_first_search` recurse and must not be used, and its dominators can take quadratic time,
//! which is why [`dominators`] exists.

mod dominators;

use fixedbitset::FixedBitSet;
use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::unionfind::UnionFind;
use petgraph::visit::{Dfs, DfsPostOrder, IntoNeighbors, Reversed, Visitable, Walker};

pub(crate) use self::dominators::Dominators;

pub(crate) type Vertex = u32;

/// Marks the absence of a vertex or an index.
pub(crate) const NONE: u32 = u32::MAX;

/// A directed graph. A depth-first search follows the edges of a vertex in the order in which they were given.
#[derive(Default)]
pub(crate) struct Graph(DiGraph<(), ()>);

impl Graph {
    /// Creates a graph with the vertices `0..count`.
    pub fn from_edges(count: u32, edges: impl IntoIterator<Item = (Vertex, Vertex)>) -> Graph {
        let mut graph = DiGraph::with_capacity(count as usize, count as usize);
        for _ in 0..count {
            graph.add_node(());
        }
        for (from, to) in edges {
            graph.add_edge(from.into(), to.into(), ());
        }
        Graph(graph)
    }

    pub fn len(&self) -> usize {
        self.0.node_count()
    }

    fn predecessors(&self, vertex: Vertex) -> impl Iterator<Item = Vertex> {
        self.0.neighbors_directed(vertex.into(), Direction::Incoming).map(vertex_of)
    }

    /// Returns the vertices that `root` reaches, in the order in which a depth-first search discovers them.
    pub fn preorder(&self, root: Vertex) -> Vec<Vertex> {
        Dfs::new(&self.0, root.into()).iter(&self.0).map(vertex_of).collect()
    }

    /// Returns the vertices that `root` reaches, in the order in which a depth-first search finishes them.
    pub fn postorder(&self, root: Vertex) -> Vec<Vertex> {
        DfsPostOrder::new(&self.0, root.into()).iter(&self.0).map(vertex_of).collect()
    }

    /// Returns `starts` and every vertex that one of them leads to.
    pub fn reachable_from(&self, starts: impl IntoIterator<Item = Vertex>) -> VertexSet {
        reachable(&self.0, starts)
    }

    /// Returns `targets` and every vertex that leads to one of them.
    pub fn reaching(&self, targets: impl IntoIterator<Item = Vertex>) -> VertexSet {
        reachable(Reversed(&self.0), targets)
    }

    /// Labels each vertex with one of the vertices of its strongly connected component.
    pub fn strong_components(&self) -> Vec<Vertex> {
        let mut labels = vec![NONE; self.len()];
        for component in petgraph::algo::kosaraju_scc(&self.0) {
            component.iter().for_each(|member| labels[member.index()] = vertex_of(component[0]));
        }
        labels
    }
}

fn vertex_of(index: NodeIndex) -> Vertex {
    index.index() as Vertex
}

fn reachable<G>(graph: G, starts: impl IntoIterator<Item = Vertex>) -> VertexSet
where
    G: IntoNeighbors<NodeId = NodeIndex> + Visitable<Map = FixedBitSet>,
{
    let mut search = Dfs::from_parts(starts.into_iter().map(NodeIndex::from).collect(), graph.visit_map());
    while search.next(graph).is_some() {}
    VertexSet(search.discovered)
}

/// Labels each of the vertices `0..count` with the lowest vertex that `edges` connect it to, in either direction.
pub(crate) fn connected_components(count: u32, edges: impl IntoIterator<Item = (Vertex, Vertex)>) -> Vec<Vertex> {
    let mut sets = UnionFind::new(count as usize);
    for (from, to) in edges {
        sets.union(from, to);
    }
    let mut lowest = vec![None; count as usize];
    (0..).zip(sets.into_labeling()).map(|(vertex, set)| *lowest[set as usize].get_or_insert(vertex)).collect()
}

#[derive(Default)]
pub(crate) struct VertexSet(FixedBitSet);

impl VertexSet {
    pub fn contains(&self, vertex: Vertex) -> bool {
        self.0.contains(vertex as usize)
    }
}

/// A list of numbers for each vertex, such as the indexes of its edges, stored in two flat arrays.
#[derive(Default)]
pub(crate) struct Adjacency {
    starts: Vec<u32>,
    neighbours: Vec<Vertex>,
}

impl Adjacency {
    /// Groups `pairs` by their first element, and keeps their order.
    pub fn of(count: u32, pairs: impl DoubleEndedIterator<Item = (Vertex, Vertex)> + Clone) -> Adjacency {
        let mut starts = vec![0; count as usize + 1];
        pairs.clone().for_each(|(from, _)| starts[from as usize] += 1);
        for at in 1..starts.len() {
            starts[at] += starts[at - 1];
        }
        // Each entry of `starts` is now the end of its list. Filling the list from the back moves it to the start.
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

#[cfg(test)]
mod tests {
    use super::*;

    /// Which warnings are reported depends on this order, and petgraph gives it only because it lists edges backwards.
    #[test]
    fn a_search_follows_edges_in_the_order_in_which_they_were_given() {
        let graph = Graph::from_edges(5, [(0, 2), (0, 1), (0, 3), (2, 3)]);
        assert_eq!(graph.preorder(0), [0, 2, 3, 1]);
        assert_eq!(graph.postorder(0), [3, 2, 1, 0]);
    }

    #[test]
    fn no_algorithm_recurses_along_a_long_cycle() {
        const COUNT: u32 = 100_000;
        let edges = || (0..COUNT).map(|vertex| (vertex, (vertex + 1) % COUNT));
        let check = move || {
            let graph = Graph::from_edges(COUNT, edges());
            assert_eq!(graph.postorder(0)[0], COUNT - 1);
            assert!(graph.reaching([0]).contains(1));
            assert!(graph.strong_components().windows(2).all(|pair| pair[0] == pair[1]));
            assert!(connected_components(COUNT, edges()).iter().all(|&label| label == 0));
            assert!(Dominators::of(&graph, 0).dominates(1, COUNT - 1));
        };
        std::thread::Builder::new().stack_size(128 << 10).spawn(check).unwrap().join().unwrap();
    }
}
