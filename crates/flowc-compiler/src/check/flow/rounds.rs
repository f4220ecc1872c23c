//! Which variables a cycle sets for its later rounds, as a critic's notes are set for the next draft.
//!
//! A *round* is a walk that takes no step back to where a cycle began. A variable that some arms of a round set
//! before a point, and nothing sets after it, is not waiting for a later round: an arm has forgotten it.

use super::paths::{HOST, Paths, Point, Step};
use super::sets::{Set, Sets};
use super::usage::Store;
use crate::check::graph::{Graph, NONE, Search};

/// Each by point. The cycles and rounds of a point include those of the calls that lead to it.
pub(super) struct Rounds {
    in_cycle: Vec<Set>,
    /// Set on some way here that takes no step back.
    earlier: Vec<Set>,
    /// Set in the rest of the round.
    later: Vec<Set>,
}

impl Rounds {
    /// `take` adds to a set what a step may set, by itself or by what it runs.
    pub fn of(paths: &Paths, store: Store, sets: &mut Sets, take: impl Fn(&mut Sets, Set, &Step) -> Set) -> Rounds {
        // Point 0 is an exit, which no step leaves, so it can stand for the root from which each new store begins.
        let source = |step: &Step| if step.starts_afresh(store) { 0 } else { step.from };
        let edges: Vec<_> =
            paths.steps.iter().filter(|step| step.to > HOST).map(|step| (source(step), step.to)).collect();
        let graph = Graph::from_edges(paths.len(), &edges);
        let search = Search::of(&graph);
        let leaders = search.components(&graph);
        let mut finished = vec![NONE; graph.len()];
        (0..).zip(&search.postorder).for_each(|(at, &point)| finished[point as usize] = at);
        let leaving = |point: Point| {
            let steps = paths.leaving.get(point).iter().map(|&index| paths.step(index));
            steps.filter(|step| step.to > HOST && !step.starts_afresh(store))
        };
        let goes_on = |step: &Step| finished[step.to as usize] < finished[step.from as usize];
        let stays = |step: &Step| leaders[step.to as usize] == leaders[step.from as usize];

        let [mut by_leader, mut in_cycle, mut earlier, mut later] = [(); 4].map(|()| vec![Set::EMPTY; graph.len()]);
        // What follows each point once a call that starts there has returned.
        let mut after_call = later.clone();
        for &point in &search.postorder {
            let (at, leader) = (point as usize, leaders[point as usize] as usize);
            for step in leaving(point).filter(|step| stays(step)) {
                by_leader[leader] = take(sets, by_leader[leader], step);
                let rest = if goes_on(step) { later[step.to as usize] } else { Set::EMPTY };
                after_call[at] = sets.union(after_call[at], rest);
                let all = take(sets, rest, step);
                later[at] = sets.union(later[at], all);
            }
        }
        let mut in_callers = vec![[Set::EMPTY; 2]; graph.len()];
        for &point in search.postorder.iter().rev() {
            let (at, [callers_cycle, callers_rest]) = (point as usize, in_callers[point as usize]);
            in_cycle[at] = sets.union(by_leader[leaders[at] as usize], callers_cycle);
            later[at] = sets.union(later[at], callers_rest);
            for step in leaving(point).filter(|step| goes_on(step)) {
                let (to, offer) = (step.to as usize, take(sets, earlier[at], step));
                earlier[to] = sets.union(earlier[to], offer);
                let passed = match step.enters() {
                    true => [in_cycle[at], sets.union(callers_rest, after_call[at])],
                    false => [callers_cycle, callers_rest],
                };
                in_callers[to] = [0, 1].map(|part| sets.union(in_callers[to][part], passed[part]));
            }
        }
        Rounds { in_cycle, earlier, later }
    }

    pub fn awaits(&self, sets: &Sets, member: u32, point: Point) -> bool {
        let has = |of: &[Set]| sets.contains(of[point as usize], member);
        has(&self.in_cycle) && (has(&self.later) || !has(&self.earlier))
    }
}
