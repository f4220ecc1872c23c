//! Which variables of one store are set on every path to a point, and which on some.
//!
//! A *cell* holds a set. Each point has a cell for what is set *before* it, and one per exit for what is set *between*
//! it and that exit; the latter sum up a call, and are made only where one needs them. A *rule* offers a cell the union
//! of two others and of what a step sets. "Every path" keeps what all offers have, and "some path" what any has.
//! Nothing is ever unset, so this is exact for recursion too.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::paths::{Exit, Link, Paths, Point, Step};
use super::sets::{Set, Sets};
use super::usage::Store;
use crate::check::graph::{Adjacency, Graph, NONE, Search};

type Cell = u32;

/// The cell that holds the empty set.
const NOTHING: Cell = 0;

struct Rule {
    target: Cell,
    source: Cell,
    summary: Cell,
    /// `NONE` where no step is taken.
    step: u32,
}

pub(super) struct Equations<'p> {
    paths: &'p Paths,
    rules: Vec<Rule>,
    /// The cell of each point and exit that has one, else `NOTHING`.
    between: Vec<Cell>,
    graph: Graph,
    search: Search,
}

/// A set for each cell.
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

/// Numbers the cells between points and exits as they are asked for.
struct Demand {
    cells: Vec<Cell>,
    count: u32,
    waiting: Vec<(Point, Exit, Cell)>,
}

impl Demand {
    fn cell(&mut self, point: Point, exit: Exit) -> Cell {
        let cell = &mut self.cells[slot(point, exit)];
        if *cell == NOTHING {
            *cell = self.count;
            self.count += 1;
            self.waiting.push((point, exit, *cell));
        }
        *cell
    }

    fn summary(&mut self, step: &Step, store: Store) -> Cell {
        step.runs(store).map_or(NOTHING, |(from, exit)| self.cell(from, exit))
    }
}

impl<'p> Equations<'p> {
    pub fn of(paths: &'p Paths, store: Store) -> Equations<'p> {
        let cells = vec![NOTHING; slot(paths.len(), Exit::Returns)];
        let mut demand = Demand { cells, count: before(paths.len()), waiting: Vec::new() };
        let mut rules = Vec::with_capacity(paths.steps.len());
        for (index, step) in (0..).zip(&paths.steps).filter(|(_, step)| paths.sites[step.to as usize].is_some()) {
            let source = if step.starts_afresh(store) { NOTHING } else { before(step.from) };
            rules.push(Rule { target: before(step.to), source, summary: demand.summary(step, store), step: index });
        }
        while let Some((point, exit, target)) = demand.waiting.pop() {
            let copy = |source| Rule { target, source, summary: NOTHING, step: NONE };
            if point == exit.point() {
                rules.push(copy(NOTHING));
            }
            // To a caller, one failure is like another.
            if exit == Exit::Fails && paths.entries.contains(&point) {
                rules.push(copy(demand.cell(point, Exit::Escapes)));
            }
            for &index in paths.leaving.get(point) {
                let step = paths.step(index);
                if !(step.enters() || step.link == Link::Protects && exit == Exit::Fails) {
                    let (source, summary) = (demand.cell(step.to, exit), demand.summary(step, store));
                    rules.push(Rule { target, source, summary, step: index });
                }
            }
        }
        let edges: Vec<_> = rules.iter().flat_map(|rule| rule.inputs().map(|input| (input, rule.target))).collect();
        let graph = Graph::from_edges(demand.count, &edges);
        Equations { paths, rules, between: demand.cells, search: Search::of(&graph), graph }
    }

    /// What is set between a point and an exit, for a stretch that some step runs.
    pub fn between(&self, solution: &Solution, point: Point, exit: Exit) -> Set {
        solution.0[self.between[slot(point, exit)] as usize]
    }

    pub fn reaches(&self, point: Point) -> bool {
        self.search.reaches(before(point))
    }

    /// What is set on every path. A point that no path reaches has everything.
    pub fn on_every_path(&self, sets: &mut Sets, take: impl Fn(&mut Sets, Set, &Step) -> Set) -> Solution {
        let uses =
            self.rules.iter().enumerate().flat_map(|(at, rule)| rule.inputs().map(move |cell| (cell, at as u32)));
        let uses = Adjacency::of(self.graph.len() as u32, uses);
        let order: Vec<Cell> = self.search.postorder.iter().rev().copied().collect();
        let mut ranks = vec![NONE; self.graph.len()];
        (0..).zip(&order).for_each(|(rank, &cell)| ranks[cell as usize] = rank);

        let mut values = vec![Set::FULL; self.graph.len()];
        values[NOTHING as usize] = Set::EMPTY;
        // Changes travel in sweeps, in reverse postorder. One that goes backwards waits for the next sweep.
        let (mut sweep, mut next_sweep) = (BinaryHeap::from([Reverse(0)]), BinaryHeap::new());
        let mut is_waiting = vec![false; self.graph.len()];
        while let Some(Reverse(rank)) = sweep.pop() {
            let cell = order[rank as usize];
            is_waiting[cell as usize] = false;
            for rule in uses.get(cell).iter().map(|&rule| &self.rules[rule as usize]) {
                let target = rule.target as usize;
                let offer = self.offer(rule, &values, sets, &take);
                let value = sets.intersection(values[target], offer);
                if std::mem::replace(&mut values[target], value) != value && !is_waiting[target] {
                    is_waiting[target] = true;
                    if ranks[target] > rank { &mut sweep } else { &mut next_sweep }.push(Reverse(ranks[target]));
                }
            }
            if sweep.is_empty() {
                std::mem::swap(&mut sweep, &mut next_sweep);
            }
        }
        Solution(values)
    }

    /// What is set on some path. All the cells of a cycle have the same, so each rule is needed only once.
    pub fn on_some_path(&self, sets: &mut Sets, take: impl Fn(&mut Sets, Set, &Step) -> Set) -> Solution {
        let leaders = self.search.components(&self.graph);
        let live = self.rules.iter().enumerate().filter(|(_, rule)| self.search.reaches(rule.source));
        let rules =
            Adjacency::of(leaders.len() as u32, live.map(|(at, rule)| (leaders[rule.target as usize], at as u32)));
        let mut values = vec![Set::EMPTY; leaders.len()];
        for &cell in self.search.postorder.iter().rev() {
            // A leader comes before the rest of its cycle, whose values are still empty while it is worked out.
            let mut value = values[leaders[cell as usize] as usize];
            for rule in rules.get(cell).iter().map(|&rule| &self.rules[rule as usize]) {
                let [source, summary] = [rule.source, rule.summary].map(|input| match leaders[input as usize] {
                    NONE => Set::EMPTY,
                    leader => values[leader as usize],
                });
                let inputs = sets.union(source, summary);
                value = sets.union(value, inputs);
                if rule.step != NONE {
                    value = take(sets, value, self.paths.step(rule.step));
                }
            }
            values[cell as usize] = value;
        }
        Solution(values)
    }

    fn offer(&self, rule: &Rule, values: &[Set], sets: &mut Sets, take: impl Fn(&mut Sets, Set, &Step) -> Set) -> Set {
        let inputs = sets.union(values[rule.source as usize], values[rule.summary as usize]);
        if rule.step == NONE { inputs } else { take(sets, inputs, self.paths.step(rule.step)) }
    }
}

impl Rule {
    fn inputs(&self) -> impl DoubleEndedIterator<Item = Cell> + Clone + use<> {
        [self.source].into_iter().chain(Some(self.summary).filter(|&summary| summary != NOTHING))
    }
}
