//! Finds loop-carried variables: those that a cycle sets for use in its next iteration.
//!
//! A typical case is a prompt that prints a reviewer's notes, which are empty for the first draft and set for each
//! later one. That read is not set on every path, but it is intended, so it gets no warning.
//!
//! An *iteration* is a path that takes no back edge. A variable is loop-carried at a point if the point's cycle sets
//! it, unless it is set only earlier in the iteration. In that case some branch before the point has forgotten to set
//! it, and the warning stays.

use super::sets::{Set, Sets};
use crate::cfg::{Cfg, HOST, Point, Step, Store};
use crate::graph::{Graph, NONE};

/// Three sets of variables for each point. A point's cycles and iterations include those of the calls that lead to it.
pub(super) struct LoopCarried {
    in_cycle: Vec<Set>,
    /// The variables that some path to the point sets without taking a back edge.
    earlier: Vec<Set>,
    /// The variables that are set in the rest of the iteration.
    later: Vec<Set>,
}

impl LoopCarried {
    /// `transfer` adds the variables that a step may set, either itself or in a call that it summarises.
    pub fn of(
        cfg: &Cfg<'_>,
        store: Store,
        sets: &mut Sets,
        transfer: impl Fn(&mut Sets, Set, &Step) -> Set,
    ) -> LoopCarried {
        // Point 0 is an exit and has no outgoing steps, so it can serve as the root from which each new store starts.
        let source = |step: &Step| if step.resets(store) { 0 } else { step.from };
        let edges =
            cfg.steps.iter().filter(|step| step.is_possible() && step.to > HOST).map(|step| (source(step), step.to));
        let graph = Graph::from_edges(cfg.len(), edges);
        let postorder = graph.postorder(0);
        let components = graph.strong_components();
        let mut finished = vec![NONE; graph.len()];
        (0..).zip(&postorder).for_each(|(at, &point)| finished[point as usize] = at);
        let outgoing = |point: Point| {
            let steps = cfg.steps_from(point);
            steps.filter(|step| step.is_possible() && step.to > HOST && !step.resets(store))
        };
        let is_forward = |step: &Step| finished[step.to as usize] < finished[step.from as usize];
        let stays_in_cycle = |step: &Step| components[step.to as usize] == components[step.from as usize];

        let [mut by_component, mut in_cycle, mut earlier, mut later] = [(); 4].map(|()| vec![Set::EMPTY; graph.len()]);
        // For each point, the variables that are set after a call that starts there has returned.
        let mut after_call = later.clone();
        for &point in &postorder {
            let (at, component) = (point as usize, components[point as usize] as usize);
            for step in outgoing(point).filter(|step| stays_in_cycle(step)) {
                by_component[component] = transfer(sets, by_component[component], step);
                let rest = if is_forward(step) { later[step.to as usize] } else { Set::EMPTY };
                after_call[at] = sets.union(after_call[at], rest);
                let all = transfer(sets, rest, step);
                later[at] = sets.union(later[at], all);
            }
        }
        let mut in_callers = vec![[Set::EMPTY; 2]; graph.len()];
        for &point in postorder.iter().rev() {
            let (at, [callers_cycle, callers_rest]) = (point as usize, in_callers[point as usize]);
            in_cycle[at] = sets.union(by_component[components[at] as usize], callers_cycle);
            later[at] = sets.union(later[at], callers_rest);
            for step in outgoing(point).filter(|step| is_forward(step)) {
                let (to, incoming) = (step.to as usize, transfer(sets, earlier[at], step));
                earlier[to] = sets.union(earlier[to], incoming);
                let passed = match step.enters() {
                    true => [in_cycle[at], sets.union(callers_rest, after_call[at])],
                    false => [callers_cycle, callers_rest],
                };
                in_callers[to] = [0, 1].map(|part| sets.union(in_callers[to][part], passed[part]));
            }
        }
        LoopCarried { in_cycle, earlier, later }
    }

    pub fn is_loop_carried(&self, sets: &Sets, member: u32, point: Point) -> bool {
        let has = |of: &[Set]| sets.contains(of[point as usize], member);
        has(&self.in_cycle) && (has(&self.later) || !has(&self.earlier))
    }
}
