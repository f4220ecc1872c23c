//! The structure of the control-flow graph: the order of its points, its units, its cycles and its loops.
//!
//! A *unit* is a group of nodes that edges connect. It is like a function: it usually has one entry, and its nodes
//! share one table of locals. The dataflow engine visits points in the order that this module gives them.

use std::cell::OnceCell;

use super::{Cfg, HOST, Point};
use crate::graph::{Dominators, Graph, NONE, Vertex, VertexSet, connected_components};
use crate::ir::NodeKind;

/// No step leaves an exit, so two of them can stand for the roots of the searches here. The first leads to everything
/// that can run, and the second to the first and to every node.
const LIVE_ROOT: Vertex = 0;
const FULL_ROOT: Vertex = 1;

#[derive(Default)]
pub(crate) struct Structure {
    /// The steps between nodes and into callees.
    graph: Graph,
    /// The position of each point in reverse postorder. Apart from cycles, a point comes after those that lead to it.
    pub order: Vec<u32>,
    /// The unit of each point. Apart from recursion, a unit has a lower number than its callers.
    pub units: Vec<u32>,
    pub unit_count: u32,
    cycles: OnceCell<Vec<Vertex>>,
    nesting: OnceCell<Nesting>,
}

/// Which loops lie around each point. A point is *inside* a loop if every path to it goes through that loop's body.
pub(crate) struct Nesting {
    pub dominators: Dominators,
    /// The number of the innermost loop around each point, or `NONE`.
    innermost: Vec<u32>,
}

impl Structure {
    pub(super) fn of(cfg: &Cfg<'_>) -> Structure {
        let steps = || cfg.steps.iter().filter(|step| step.to > HOST);
        let entries = HOST + 1..HOST + 1 + cfg.project.entries.len() as Point;
        // A node of unknown type, or one whose entry has an error, may have been meant as an entry.
        let starts =
            cfg.project.nodes().filter(|(_, node)| matches!(node.kind, NodeKind::Start { .. } | NodeKind::Invalid));
        let globals =
            (0..cfg.project.files.len() as u32).filter_map(|file| cfg.global_tests.get(&crate::ir::FileId(file)));
        let live = entries.chain(starts.map(|(site, _)| cfg.node_point(site))).chain(globals.copied());
        let all = [LIVE_ROOT].into_iter().chain(cfg.project.nodes().map(|(site, _)| cfg.node_point(site)));
        let roots = live.map(|point| (LIVE_ROOT, point)).chain(all.map(|point| (FULL_ROOT, point)));
        let graph = Graph::from_edges(cfg.len(), steps().map(|step| (step.from, step.to)).chain(roots));

        let within_calls = steps().filter(|step| !step.enters()).map(|step| (step.from, step.to));
        let components = connected_components(cfg.len(), within_calls);
        let (mut order, mut ranks) = (vec![0; components.len()], vec![NONE; components.len()]);
        let mut unit_count = 0;
        for (position, point) in (1..).zip(graph.postorder(FULL_ROOT).into_iter().rev()) {
            order[point as usize] = position;
            let rank = &mut ranks[components[point as usize] as usize];
            if *rank == NONE {
                *rank = unit_count;
                unit_count += 1;
            }
        }
        let unit = |&component: &Vertex| (unit_count - 1).saturating_sub(ranks[component as usize]);
        Structure { graph, order, units: components.iter().map(unit).collect(), unit_count, ..Structure::default() }
    }

    /// Returns the points to which a path leads from an entry or a global node.
    pub fn reachable(&self) -> VertexSet {
        self.reachable_from([LIVE_ROOT])
    }

    /// Returns these points and all that can run after them, in the same call or in a callee.
    pub fn reachable_from(&self, points: impl IntoIterator<Item = Point>) -> VertexSet {
        self.graph.reachable_from(points)
    }

    /// Returns these points and all that lead to them.
    pub fn reaching(&self, points: impl IntoIterator<Item = Point>) -> VertexSet {
        self.graph.reaching(points)
    }

    /// Returns a label that is the same for all points of one loop or recursion: their strongly connected component.
    pub fn cycle(&self, point: Point) -> Vertex {
        self.cycles.get_or_init(|| self.graph.strong_components())[point as usize]
    }
}

impl Cfg<'_> {
    pub fn nesting(&self) -> &Nesting {
        self.structure.nesting.get_or_init(|| {
            let dominators = Dominators::of(&self.structure.graph, LIVE_ROOT);
            let mut innermost = vec![NONE; self.sites.len()];
            (0..).zip(&self.loops).for_each(|(number, each)| innermost[each.pass_point as usize] = number);
            for &point in &dominators.preorder {
                if innermost[point as usize] == NONE {
                    innermost[point as usize] = innermost[dominators.immediate[point as usize] as usize];
                }
            }
            Nesting { dominators, innermost }
        })
    }

    /// Returns the numbers of the loops around a point, innermost first.
    pub fn loops_around(&self, point: Point) -> impl Iterator<Item = u32> {
        let around = |point: Point| Some(self.nesting().innermost[point as usize]).filter(|&number| number != NONE);
        let outer = move |&number: &u32| {
            let before = self.nesting().dominators.immediate[self.loops[number as usize].pass_point as usize];
            Some(before).filter(|&before| before != NONE).and_then(around)
        };
        std::iter::successors((!self.loops.is_empty()).then_some(point).and_then(around), outer)
    }

    pub fn unit(&self, point: Point) -> u32 {
        self.structure.units[point as usize]
    }

    pub fn order(&self, point: Point) -> u32 {
        self.structure.order[point as usize]
    }
}
