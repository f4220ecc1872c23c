//! Builds and solves the dataflow equations for one [`Store`].
//!
//! The unknowns are sets of variables, called *cells*. Each point has a cell for the variables that are set *before*
//! it. A point can also have one cell per exit, for the variables that are set *between* the point and that exit. Those
//! cells are the summaries of calls, and they are created only when a call needs them.
//!
//! A *rule* is one term of an equation: it gives its target cell the union of two other cells and of the variables that
//! a step sets. The "every path" solution intersects the rules of a cell, and iterates to a fixpoint in reverse
//! postorder. The "some path" solution unites them, and needs one pass over the strongly connected components. No step
//! ever unsets a variable, so both solutions are exact, even for recursive calls.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::project_graph::{Exit, Point, ProjectGraph, Step, StepKind};
use super::sets::{Set, Sets};
use super::usage::Store;
use crate::graph::{Adjacency, DepthFirst, Graph, NONE};

type Cell = u32;

/// The cell that always holds the empty set. It is the root of the dependency graph.
const EMPTY_CELL: Cell = 0;

/// One term of an equation: `target` receives `source ∪ summary`, plus what `step` sets.
struct Rule {
    target: Cell,
    source: Cell,
    summary: Cell,
    /// The index of the step, or `NONE` if the rule only copies.
    step: u32,
}

pub(super) struct Equations<'p> {
    project_graph: &'p ProjectGraph,
    rules: Vec<Rule>,
    /// The summary cell of each pair of a point and an exit, or `EMPTY_CELL` if the pair has none.
    between: Vec<Cell>,
    /// Has an edge from each input of a rule to its target.
    graph: Graph,
    search: DepthFirst,
}

/// The value of each cell.
pub(super) struct Solution(Vec<Set>);

impl Solution {
    pub fn before(&self, point: Point) -> Set {
        self.0[before(point) as usize]
    }
}

fn before(point: Point) -> Cell {
    point + 1
}

fn slot(point: Point, exit: Exit) -> usize {
    point as usize * Exit::ALL.len() + exit as usize
}

/// Allocates summary cells on demand, and queues each new one so that its rules are generated.
struct SummaryCells {
    cells: Vec<Cell>,
    count: u32,
    worklist: Vec<(Point, Exit, Cell)>,
}

impl SummaryCells {
    fn cell(&mut self, point: Point, exit: Exit) -> Cell {
        let cell = &mut self.cells[slot(point, exit)];
        if *cell == EMPTY_CELL {
            *cell = self.count;
            self.count += 1;
            self.worklist.push((point, exit, *cell));
        }
        *cell
    }

    fn summary(&mut self, step: &Step, store: Store) -> Cell {
        step.summarises(store).map_or(EMPTY_CELL, |(from, exit)| self.cell(from, exit))
    }
}

impl<'p> Equations<'p> {
    pub fn of(project_graph: &'p ProjectGraph, store: Store) -> Equations<'p> {
        let cells = vec![EMPTY_CELL; slot(project_graph.len(), Exit::Returns)];
        let mut summaries = SummaryCells { cells, count: before(project_graph.len()), worklist: Vec::new() };
        let mut rules = Vec::with_capacity(project_graph.steps.len());
        for (index, step) in
            (0..).zip(&project_graph.steps).filter(|(_, step)| project_graph.sites[step.to as usize].is_some())
        {
            let source = if step.resets(store) { EMPTY_CELL } else { before(step.from) };
            rules.push(Rule { target: before(step.to), source, summary: summaries.summary(step, store), step: index });
        }
        while let Some((point, exit, target)) = summaries.worklist.pop() {
            let copy = |source| Rule { target, source, summary: EMPTY_CELL, step: NONE };
            if point == exit.point() {
                rules.push(copy(EMPTY_CELL));
            }
            // A caller does not distinguish the two kinds of failure.
            if exit == Exit::Fails && project_graph.entries.contains(&point) {
                rules.push(copy(summaries.cell(point, Exit::Escapes)));
            }
            for &index in project_graph.outgoing.get(point) {
                let step = project_graph.step(index);
                if !(step.enters() || step.kind == StepKind::EntersProtected && exit == Exit::Fails) {
                    let (source, summary) = (summaries.cell(step.to, exit), summaries.summary(step, store));
                    rules.push(Rule { target, source, summary, step: index });
                }
            }
        }
        let edges = rules.iter().flat_map(|rule| rule.inputs().map(|input| (input, rule.target)));
        let graph = Graph::from_edges(summaries.count, edges);
        Equations { project_graph, rules, between: summaries.cells, search: graph.depth_first(EMPTY_CELL), graph }
    }

    /// Returns the variables that are set between a point and an exit. Some step must summarise that pair.
    pub fn between(&self, solution: &Solution, point: Point, exit: Exit) -> Set {
        solution.0[self.between[slot(point, exit)] as usize]
    }

    pub fn reaches(&self, point: Point) -> bool {
        self.search.reaches(before(point))
    }

    /// Solves for the variables that are set on every path. An unreachable point has all variables.
    pub fn on_every_path(&self, sets: &mut Sets, transfer: impl Fn(&mut Sets, Set, &Step) -> Set) -> Solution {
        let uses =
            self.rules.iter().enumerate().flat_map(|(at, rule)| rule.inputs().map(move |cell| (cell, at as u32)));
        let uses = Adjacency::of(self.graph.len() as u32, uses);
        let order: Vec<Cell> = self.search.postorder.iter().rev().copied().collect();
        let mut ranks = vec![NONE; self.graph.len()];
        (0..).zip(&order).for_each(|(rank, &cell)| ranks[cell as usize] = rank);

        let mut values = vec![Set::FULL; self.graph.len()];
        values[EMPTY_CELL as usize] = Set::EMPTY;
        // The worklist is processed in sweeps in reverse postorder. A change that flows along a back edge waits for the
        // next sweep.
        let (mut sweep, mut next_sweep) = (BinaryHeap::from([Reverse(0)]), BinaryHeap::new());
        let mut is_queued = vec![false; self.graph.len()];
        while let Some(Reverse(rank)) = sweep.pop() {
            let cell = order[rank as usize];
            is_queued[cell as usize] = false;
            for rule in uses.get(cell).iter().map(|&rule| &self.rules[rule as usize]) {
                let target = rule.target as usize;
                let incoming = self.evaluate(rule, &values, sets, &transfer);
                let value = sets.intersection(values[target], incoming);
                if std::mem::replace(&mut values[target], value) != value && !is_queued[target] {
                    is_queued[target] = true;
                    if ranks[target] > rank { &mut sweep } else { &mut next_sweep }.push(Reverse(ranks[target]));
                }
            }
            if sweep.is_empty() {
                std::mem::swap(&mut sweep, &mut next_sweep);
            }
        }
        Solution(values)
    }

    /// Solves for the variables that are set on some path. All cells of a strongly connected component have the same
    /// value, so each rule is applied only once.
    pub fn on_some_path(&self, sets: &mut Sets, transfer: impl Fn(&mut Sets, Set, &Step) -> Set) -> Solution {
        let components = self.graph.strong_components();
        let live = self.rules.iter().enumerate().filter(|(_, rule)| self.search.reaches(rule.source));
        let rules = Adjacency::of(
            components.len() as u32,
            live.map(|(at, rule)| (components[rule.target as usize], at as u32)),
        );
        let mut values = vec![Set::EMPTY; components.len()];
        let mut is_solved = vec![false; components.len()];
        for &cell in self.search.postorder.iter().rev() {
            // A component is solved at its first cell. Its own value is still empty then, and those of its predecessors
            // are final.
            let component = components[cell as usize];
            let mut value = values[component as usize];
            let unsolved =
                if std::mem::replace(&mut is_solved[component as usize], true) { &[] } else { rules.get(component) };
            for rule in unsolved.iter().map(|&rule| &self.rules[rule as usize]) {
                let [source, summary] =
                    [rule.source, rule.summary].map(|input| values[components[input as usize] as usize]);
                let inputs = sets.union(source, summary);
                value = sets.union(value, inputs);
                if rule.step != NONE {
                    value = transfer(sets, value, self.project_graph.step(rule.step));
                }
            }
            values[component as usize] = value;
            values[cell as usize] = value;
        }
        Solution(values)
    }

    fn evaluate(
        &self,
        rule: &Rule,
        values: &[Set],
        sets: &mut Sets,
        transfer: impl Fn(&mut Sets, Set, &Step) -> Set,
    ) -> Set {
        let inputs = sets.union(values[rule.source as usize], values[rule.summary as usize]);
        if rule.step == NONE { inputs } else { transfer(sets, inputs, self.project_graph.step(rule.step)) }
    }
}

impl Rule {
    fn inputs(&self) -> impl DoubleEndedIterator<Item = Cell> + Clone + use<> {
        [self.source].into_iter().chain(Some(self.summary).filter(|&summary| summary != EMPTY_CELL))
    }
}
