//! Dominators, by the algorithm of Lengauer and Tarjan with path compression.
//!
//! A vertex *dominates* another if every path from the root to the other goes through it. The loop check uses this to
//! tell which nodes are inside a loop's body.
//!
//! petgraph's `simple_fast` is not used, because it takes quadratic time in the worst case, and a flow can have that
//! shape: a long chain of nodes that all share one error handler. It also answers "does A dominate B?" by walking up
//! the tree. This implementation takes O(E log V) time, does not recurse, and answers that question in constant time.

use super::{Graph, NONE, Vertex};

pub(crate) struct Dominators {
    /// The reachable vertices in depth-first preorder, in which each comes after its dominators.
    pub preorder: Vec<Vertex>,
    /// The immediate dominator of each vertex. The root has itself, and an unreachable vertex has `NONE`.
    pub immediate: Vec<Vertex>,
    /// Each vertex's position in a preorder of the dominator tree, and the size of its subtree.
    subtrees: Vec<(u32, u32)>,
}

impl Dominators {
    pub fn of(graph: &Graph, root: Vertex) -> Dominators {
        let preorder = graph.preorder(root);
        let dominators = immediate_by_number(graph, &preorder);
        // A dominator has a lower number than the vertices that it dominates. So one backward pass computes the sizes
        // of the subtrees, and one forward pass their positions.
        let mut sizes = vec![1; dominators.len()];
        for number in (1..dominators.len()).rev() {
            sizes[dominators[number]] += sizes[number];
        }
        let mut next_free = vec![0; dominators.len()];
        let (mut immediate, mut subtrees) = (vec![NONE; graph.len()], vec![(NONE, 0); graph.len()]);
        for (number, (&vertex, &dominator)) in preorder.iter().zip(&dominators).enumerate() {
            let position = next_free[dominator];
            next_free[dominator] += sizes[number];
            next_free[number] = position + 1;
            immediate[vertex as usize] = preorder[dominator];
            subtrees[vertex as usize] = (position, sizes[number]);
        }
        Dominators { preorder, immediate, subtrees }
    }

    /// Whether `vertex` is reachable, but only through `dominator`. A vertex dominates itself.
    pub fn dominates(&self, dominator: Vertex, vertex: Vertex) -> bool {
        let (first, size) = self.subtrees[dominator as usize];
        (first..first + size).contains(&self.subtrees[vertex as usize].0)
    }
}

/// Returns the immediate dominators. Vertices are identified by their positions in `preorder`, both in the result and
/// in its indexes.
fn immediate_by_number(graph: &Graph, preorder: &[Vertex]) -> Vec<usize> {
    let mut numbers = vec![None; graph.len()];
    preorder.iter().enumerate().for_each(|(number, &vertex)| numbers[vertex as usize] = Some(number));
    let count = preorder.len();
    let mut forest = Forest {
        ancestor: vec![None; count],
        least: (0..count).collect(),
        semi: (0..count).collect(),
        path: Vec::new(),
    };
    let mut dominators = vec![0; count];
    // For each vertex, a linked list of the vertices whose semidominator it is.
    let (mut bucket_head, mut bucket_next) = (vec![None; count], vec![None; count]);
    for vertex in (1..count).rev() {
        // The parent in the depth-first tree is the last predecessor that was discovered before the vertex.
        let mut parent = 0;
        for from in graph.predecessors(preorder[vertex]).filter_map(|from| numbers[from as usize]) {
            if from < vertex {
                parent = parent.max(from);
            }
            let least = forest.least_above(from);
            forest.semi[vertex] = forest.semi[vertex].min(forest.semi[least]);
        }
        bucket_next[vertex] = bucket_head[forest.semi[vertex]].replace(vertex);

        forest.ancestor[vertex] = Some(parent);
        for member in std::iter::successors(bucket_head[parent].take(), |&member| bucket_next[member]) {
            let least = forest.least_above(member);
            dominators[member] = if forest.semi[least] < forest.semi[member] { least } else { parent };
        }
    }
    for vertex in 1..count {
        if dominators[vertex] != forest.semi[vertex] {
            dominators[vertex] = dominators[dominators[vertex]];
        }
    }
    dominators
}

/// The part of the depth-first tree that has been processed so far.
struct Forest {
    ancestor: Vec<Option<usize>>,
    least: Vec<usize>,
    /// Each vertex's semidominator.
    semi: Vec<usize>,
    path: Vec<(usize, usize)>,
}

impl Forest {
    /// Returns the vertex with the lowest semidominator on the path from `vertex` up to the root of its tree, excluding
    /// that root. The literature calls this `EVAL`.
    fn least_above(&mut self, vertex: usize) -> usize {
        let mut at = vertex;
        while let Some(above) = self.ancestor[at].filter(|&above| self.ancestor[above].is_some()) {
            self.path.push((at, above));
            at = above;
        }
        while let Some((below, above)) = self.path.pop() {
            if self.semi[self.least[above]] < self.semi[self.least[below]] {
                self.least[below] = self.least[above];
            }
            self.ancestor[below] = self.ancestor[above];
        }
        self.least[vertex]
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::tests::seeded())]

        #[test]
        fn a_vertex_dominates_what_its_removal_cuts_off(edges in prop::collection::vec((0..10u32, 0..10u32), 0..25)) {
            let graph = Graph::from_edges(10, edges.iter().copied());
            let search = graph.reachable_from([0]);
            let dominators = Dominators::of(&graph, 0);
            for removed in 1..10 {
                let rest = edges.iter().copied().filter(|&(_, to)| to != removed);
                let without = Graph::from_edges(10, rest).reachable_from([0]);
                for vertex in 0..10 {
                    prop_assert_eq!(dominators.dominates(removed, vertex), search.contains(vertex) && !without.contains(vertex));
                }
            }
        }
    }
}
