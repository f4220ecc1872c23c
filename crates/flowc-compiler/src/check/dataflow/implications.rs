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

use super::builder::Model;
use super::equations::{Equations, Solution};
use super::project_graph::{Effect, Step, StepLabel};
use super::sets::{Set, Sets};
use super::usage::{ReadKind, Store, VariableId};

/// Each iteration can only remove implications. Those that remain after this many iterations are assumed to hold.
const MAX_ITERATIONS: usize = 4;

/// How many steps after a write still count as happening together with it.
const MAX_FOLLOWING_STEPS: usize = 64;

/// For each variable that the flow tests, the variables that are set whenever it is.
pub(super) type Implications = HashMap<VariableId, Set>;

/// Solves the "every path" problem, in which a successful test of a variable also sets the variables that it implies.
pub(super) fn solve(
    model: &Model,
    equations: &Equations,
    sets: &mut Sets,
    transfer: impl Fn(&mut Sets, Set, &Step) -> Set,
) -> (Solution, Implications) {
    let Model { project_graph, usage, .. } = model;
    let tested = usage.reads.iter().filter(|read| read.kind == ReadKind::PresenceTest).map(|read| read.variable);
    let tested = tested.filter(|&variable| usage.variable(variable).namespace.store() == Store::Conversation);
    let mut implications: Implications = tested.map(|variable| (variable, Set::FULL)).collect();
    let mut iteration = 1;
    loop {
        let solution = equations.on_every_path(sets, |sets, set, step| {
            let set = transfer(sets, set, step);
            implied_by_tests(model, &implications, step).fold(set, |set, others| sets.union(set, others))
        });
        if iteration == MAX_ITERATIONS || implications.is_empty() {
            return (solution, implications);
        }
        let mut has_shrunk = false;
        for step in &project_graph.steps {
            let mut set_together = None;
            for effect in project_graph.effects(step) {
                let Effect::Sets(write) = *effect else { continue };
                let Some(known) = implications.get_mut(&usage.writes[write as usize].variable) else { continue };
                let set_together = *set_together.get_or_insert_with(|| {
                    straight_line(model, step).fold(solution.before(step.from), |set, step| {
                        let run = step.summarises(Store::Conversation);
                        let run = run.map_or(Set::EMPTY, |(from, exit)| equations.between(&solution, from, exit));
                        let set = sets.union(set, run);
                        transfer(sets, set, step)
                    })
                });
                let fewer = sets.intersection(*known, set_together);
                has_shrunk |= std::mem::replace(known, fewer) != fewer;
            }
        }
        if !has_shrunk {
            return (solution, implications);
        }
        iteration += 1;
    }
}

/// Returns the implied variables of each variable that the step has tested successfully.
pub(super) fn implied_by_tests(model: &Model, implications: &Implications, step: &Step) -> impl Iterator<Item = Set> {
    model.project_graph.effects(step).iter().filter_map(|effect| match effect {
        Effect::Present(tested) => implications.get(tested).copied(),
        _ => None,
    })
}

/// Returns the step and the straight-line code after it: the steps that must follow unless something fails.
fn straight_line<'m>(model: &'m Model, first: &'m Step) -> impl Iterator<Item = &'m Step> {
    let project_graph = &model.project_graph;
    let next = |step: &&Step| {
        let outgoing = project_graph
            .outgoing
            .get(step.to)
            .iter()
            .take(MAX_FOLLOWING_STEPS)
            .map(|&index| project_graph.step(index));
        let mut following = outgoing.filter(|step| step.label != StepLabel::Error && !step.enters());
        following.next().filter(|_| following.next().is_none())
    };
    std::iter::successors(Some(first), next).take(MAX_FOLLOWING_STEPS)
}
