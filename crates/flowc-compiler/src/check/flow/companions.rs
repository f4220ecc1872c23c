//! The `agent.` and `conv.` variables that a test of another one vouches for.
//!
//! A flow seeds several of them on its first turn, and on later turns asks for just one. If that one is there, some
//! turn passed one of its writes, so whatever is set along with each of those writes is there too.

use foldhash::HashMap;

use super::equations::{Equations, Solution};
use super::gather::Model;
use super::paths::{Mark, Step, Way};
use super::sets::{Set, Sets};
use super::usage::{Form, Store, VariableId};

/// Each round can only take companions away. What further rounds would take is given the benefit of the doubt.
const ROUNDS: usize = 4;

/// How many steps after a write still count as along with it.
const REACH: usize = 64;

/// For each variable that is tested, what is set whenever it is.
pub(super) type Companions = HashMap<VariableId, Set>;

/// What is set on every path, when a test counts for the companions of its variable too.
pub(super) fn solve(
    model: &Model,
    equations: &Equations,
    sets: &mut Sets,
    take: impl Fn(&mut Sets, Set, &Step) -> Set,
) -> (Solution, Companions) {
    let Model { paths, usage, .. } = model;
    let tested = usage.reads.iter().filter(|read| read.form == Form::Probe).map(|read| read.variable);
    let tested = tested.filter(|&variable| usage.variable(variable).namespace.store() == Store::Conversation);
    let mut companions: Companions = tested.map(|variable| (variable, Set::FULL)).collect();
    let mut round = 1;
    loop {
        let solution = equations.on_every_path(sets, |sets, set, step| {
            let set = take(sets, set, step);
            vouched(model, &companions, step).fold(set, |set, others| sets.union(set, others))
        });
        if round == ROUNDS || companions.is_empty() {
            return (solution, companions);
        }
        let mut has_shrunk = false;
        for step in &paths.steps {
            let mut along = None;
            for mark in paths.marks(step) {
                let Mark::Sets(write) = *mark else { continue };
                let Some(known) = companions.get_mut(&usage.writes[write as usize].variable) else { continue };
                let along = *along.get_or_insert_with(|| {
                    straight_on(model, step).fold(solution.before(step.from), |set, step| {
                        let run = step.runs(Store::Conversation);
                        let run = run.map_or(Set::EMPTY, |(from, exit)| equations.between(&solution, from, exit));
                        let set = sets.union(set, run);
                        take(sets, set, step)
                    })
                });
                let fewer = sets.intersection(*known, along);
                has_shrunk |= std::mem::replace(known, fewer) != fewer;
            }
        }
        if !has_shrunk {
            return (solution, companions);
        }
        round += 1;
    }
}

/// The companions of each variable that the step has found to be set.
pub(super) fn vouched(model: &Model, companions: &Companions, step: &Step) -> impl Iterator<Item = Set> {
    model.paths.marks(step).iter().filter_map(|mark| match mark {
        Mark::Present(tested) => companions.get(tested).copied(),
        _ => None,
    })
}

/// The step, and those that are bound to follow it unless something fails.
fn straight_on<'m>(model: &'m Model, first: &'m Step) -> impl Iterator<Item = &'m Step> {
    let paths = &model.paths;
    let next = |step: &&Step| {
        let leaving = paths.leaving.get(step.to).iter().take(REACH).map(|&index| paths.step(index));
        let mut onward = leaving.filter(|step| step.way != Way::Error && !step.enters());
        onward.next().filter(|_| onward.next().is_none())
    };
    std::iter::successors(Some(first), next).take(REACH)
}
