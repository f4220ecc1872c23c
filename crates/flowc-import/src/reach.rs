//! How control can get to each node. The builder treats a node differently in the root flow, in a call and in a clone.

use std::collections::HashSet;

use crate::builder::{Flow, Graph, Kind};
use crate::entries::Entries;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Way {
    /// In the root flow, or one that it jumps to.
    Root,
    /// In a called flow or a parallel branch.
    Called,
    /// In a clone of a `parallelContextNode`, or a flow that it calls.
    Clone,
}

pub(crate) struct Reach {
    ways: HashSet<(usize, Way)>,
    /// The start nodes of clones.
    pipes: HashSet<usize>,
}

impl Reach {
    pub fn new(graph: &Graph, entries: &Entries, root: Option<usize>) -> Reach {
        let callee = |place: usize| entries.find(graph.nodes[place].callee()?);
        let pipes: HashSet<_> = graph.of_kind(Kind::ParallelContext).filter_map(|(place, _)| callee(place)).collect();
        let mut waiting: Vec<_> = pipes.iter().map(|&start| (start, Way::Clone)).collect();
        waiting.extend(root.map(|start| (start, Way::Root)));
        let mut ways = HashSet::new();
        while let Some((place, way)) = waiting.pop() {
            if !ways.insert((place, way)) {
                continue;
            }
            let node = &graph.nodes[place];
            waiting.extend(node.edges.iter().map(|edge| (edge.target, way)));
            waiting.extend(node.branches.iter().filter_map(|&branch| Some((callee(branch)?, Way::Called))));
            match (node.kind, way) {
                (Kind::RunFlow, Way::Root) => waiting.extend(callee(place).map(|start| (start, Way::Called))),
                (Kind::RunFlow | Kind::JumpFlow, _) => waiting.extend(callee(place).map(|start| (start, way))),
                _ => {}
            }
        }
        Reach { ways, pipes }
    }

    pub fn is(&self, node: usize, way: Way) -> bool {
        self.ways.contains(&(node, way))
    }

    pub fn is_only(&self, node: usize, way: Way) -> bool {
        [Way::Root, Way::Called, Way::Clone].into_iter().all(|other| self.is(node, other) == (other == way))
    }

    pub fn starts_clones(&self, start: usize) -> bool {
        self.pipes.contains(&start)
    }
}

/// The nodes of a flow as one reads them: entry by entry, and each node after those that lead to it, cycles aside.
pub(crate) fn reading_order(graph: &Graph, flow: &Flow) -> Vec<usize> {
    let mut origins: Vec<usize> = flow.nodes.clone().collect();
    origins.sort_by_key(|&place| match graph.nodes[place].kind {
        Kind::Note => 0,
        Kind::Start => 1,
        _ => 2,
    });
    let (mut order, mut seen) = (Vec::new(), HashSet::new());
    for origin in origins {
        let first = order.len();
        let mut path = vec![(origin, false)];
        while let Some((place, is_finished)) = path.pop() {
            let node = &graph.nodes[place];
            if is_finished {
                order.push(place);
            } else if seen.insert(place) {
                path.push((place, true));
                let edges = node.kind.outputs().iter().filter_map(|output| node.edge(output));
                path.extend(edges.map(|edge| (edge.target, false)));
            }
        }
        order[first..].reverse();
    }
    order
}
