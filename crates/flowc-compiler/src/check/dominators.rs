//! Which vertices every path to another must pass, by Lengauer and Tarjan's method with path compression.

use super::graph::{Graph, NONE, Search, Vertex};

pub(super) struct Dominators {
    /// The closest dominator of each vertex; the root's is itself, and an unreached vertex has `NONE`.
    pub immediate: Vec<Vertex>,
    /// Each vertex's place in a preorder of the dominator tree, and the size of its subtree.
    subtrees: Vec<(u32, u32)>,
}

impl Dominators {
    pub fn of(graph: &Graph, search: &Search) -> Dominators {
        let dominators = immediate_by_number(graph, search);
        // A dominator has a lower number than what it dominates, so two sweeps lay the tree out.
        let mut sizes = vec![1; dominators.len()];
        for number in (1..dominators.len()).rev() {
            sizes[dominators[number]] += sizes[number];
        }
        let mut next_free = vec![0; dominators.len()];
        let mut result = Dominators { immediate: vec![NONE; graph.len()], subtrees: vec![(NONE, 0); graph.len()] };
        for (number, (&vertex, &dominator)) in search.preorder.iter().zip(&dominators).enumerate() {
            let place = next_free[dominator];
            next_free[dominator] += sizes[number];
            next_free[number] = place + 1;
            result.immediate[vertex as usize] = search.preorder[dominator];
            result.subtrees[vertex as usize] = (place, sizes[number]);
        }
        result
    }

    /// Whether `vertex` can be reached, and only through `dominator`. A vertex dominates itself.
    pub fn dominates(&self, dominator: Vertex, vertex: Vertex) -> bool {
        let (first, size) = self.subtrees[dominator as usize];
        (first..first + size).contains(&self.subtrees[vertex as usize].0)
    }
}

/// Vertices are here known by their numbers in the search.
fn immediate_by_number(graph: &Graph, search: &Search) -> Vec<usize> {
    let count = search.preorder.len();
    let mut forest = Forest {
        ancestor: vec![None; count],
        least: (0..count).collect(),
        semi: (0..count).collect(),
        path: Vec::new(),
    };
    let mut dominators = vec![0; count];
    // For each vertex, a linked list of those whose semidominator it is.
    let (mut first_waiting, mut next_waiting) = (vec![None; count], vec![None; count]);
    for vertex in (1..count).rev() {
        for &from in graph.predecessors.get(search.preorder[vertex]).iter().filter(|&&from| search.reaches(from)) {
            let least = forest.least_above(search.number[from as usize] as usize);
            forest.semi[vertex] = forest.semi[vertex].min(forest.semi[least]);
        }
        next_waiting[vertex] = first_waiting[forest.semi[vertex]].replace(vertex);
        let parent = search.parent[vertex] as usize;
        forest.ancestor[vertex] = Some(parent);
        for waiting in std::iter::successors(first_waiting[parent].take(), |&waiting| next_waiting[waiting]) {
            let least = forest.least_above(waiting);
            dominators[waiting] = if forest.semi[least] < forest.semi[waiting] { least } else { parent };
        }
    }
    for vertex in 1..count {
        if dominators[vertex] != forest.semi[vertex] {
            dominators[vertex] = dominators[dominators[vertex]];
        }
    }
    dominators
}

/// The part of the search tree that has been processed.
struct Forest {
    ancestor: Vec<Option<usize>>,
    least: Vec<usize>,
    /// Each vertex's semidominator.
    semi: Vec<usize>,
    path: Vec<(usize, usize)>,
}

impl Forest {
    /// The vertex with the least semidominator on the way from `vertex` up to, but without, the root of its tree.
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
            let graph = Graph::from_edges(10, &edges);
            let search = Search::of(&graph);
            let dominators = Dominators::of(&graph, &search);
            for removed in 1..10 {
                let rest: Vec<_> = edges.iter().copied().filter(|&(_, to)| to != removed).collect();
                let without = Search::of(&Graph::from_edges(10, &rest));
                for vertex in 0..10 {
                    prop_assert_eq!(dominators.dominates(removed, vertex), search.reaches(vertex) && !without.reaches(vertex));
                }
            }
        }
    }
}
