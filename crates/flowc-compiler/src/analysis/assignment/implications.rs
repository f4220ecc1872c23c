//! Works out which `agent.` and `conv.` variables must be set if a test finds that another one is.
//!
//! A flow often initialises several of these variables on its first turn, and on later turns tests only one of them. If
//! that one is set, then some turn executed one of its writes. So a variable that is set together with *each* of those
//! writes is set too, and reading it needs no warning.
//!
//! The "every path" solution gives the variables that are set on every path to each point. That solution and the
//! implications depend on each other. The solver starts by assuming that a test implies everything, and then repeats
//! both computations until the implications stop shrinking.

use foldhash::HashMap;

use super::Assigned;
use super::sets::Set;
use super::solve::Quantifier::EveryPath;
use super::solve::Solution;
use crate::cfg::{Cfg, Effect, ReadKind, Step, Store, VariableId};

/// Each iteration can only remove implications. Those that remain after this many iterations are assumed to hold.
const MAX_ITERATIONS: usize = 4;

/// How many steps after a write still count as happening together with it.
const MAX_FOLLOWING_STEPS: usize = 64;

/// For each variable that the flow tests, the variables that are set whenever it is.
pub(super) type Implications = HashMap<VariableId, Set>;

/// Solves the "every path" problem, in which a successful test of a variable also sets the variables that it implies.
pub(super) fn solve(assigned: Assigned<'_>) -> Option<(Solution, Implications)> {
    let (cfg, at) = (assigned.cfg, Store::Conversation as usize);
    let tested = cfg.usage.reads.iter().filter(|read| read.kind == ReadKind::PresenceTest).map(|read| read.variable);
    let tested = tested.filter(|&variable| cfg.usage.variable(variable).store() == Store::Conversation);
    let mut implications: Implications = tested.map(|variable| (variable, Set::FULL)).collect();
    let mut iteration = 1;
    loop {
        let solution = assigned.solve(EveryPath, |sets, fact, step| {
            assigned.add(EveryPath, sets, fact, step);
            for effect in cfg.effects(step).iter().filter(|_| !implications.is_empty()) {
                if let Effect::Present(tested) = effect {
                    fact[at] = sets.union(fact[at], implications.get(tested).copied().unwrap_or(Set::EMPTY));
                }
            }
        })?;
        if iteration == MAX_ITERATIONS || implications.is_empty() {
            return Some((solution, implications));
        }
        let (sets, mut has_shrunk) = (&mut *assigned.sets(), false);
        for step in &cfg.steps {
            let mut set_together = None;
            for write in cfg.writes_of(step) {
                let Some(known) = implications.get_mut(&write.variable) else { continue };
                let set_together = *set_together.get_or_insert_with(|| {
                    straight_line(cfg, step).fold(solution.before(step.from)[at], |set, step| {
                        let mut added = solution.summary(sets, step);
                        assigned.add(EveryPath, sets, &mut added, step);
                        sets.union(set, added[at])
                    })
                });
                let fewer = sets.intersection(*known, set_together);
                has_shrunk |= std::mem::replace(known, fewer) != fewer;
            }
        }
        if !has_shrunk {
            return Some((solution, implications));
        }
        iteration += 1;
    }
}

/// Returns the step and the straight-line code after it: the steps that must follow unless something fails.
fn straight_line<'c>(cfg: &'c Cfg<'_>, first: &'c Step) -> impl Iterator<Item = &'c Step> {
    let next = |step: &&Step| {
        let outgoing = cfg.steps_from(step.to).take(MAX_FOLLOWING_STEPS);
        let mut following = outgoing.filter(|step| step.is_possible() && !step.is_failure() && !step.enters());
        following.next().filter(|_| following.next().is_none())
    };
    std::iter::successors(Some(first), next).take(MAX_FOLLOWING_STEPS)
}
