//! Answers questions such as "is this variable set at this point?" for one [`Store`].
//!
//! This is the interface between the solvers in [`equations`](super::equations) and the code that classifies and
//! explains reads. It defines the transfer function, which says what each step adds to the set of assigned variables.
//!
//! Every solution is computed on first use and then cached. Most reads are set on every path, so the other solutions
//! are only computed for a project with a suspicious read.

use super::builder::Model;
use super::equations::{Equations, Solution};
use super::groups::DictionaryGroups;
use super::implications::{self, Implications};
use super::loop_carried::LoopCarried;
use super::project_graph::{Effect, Point, Step, StepKind};
use super::sets::{Set, Sets};
use super::usage::{INHERITED, Namespace, Store, VariableId};

/// Selects the "must" or the "may" analysis.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quantifier {
    EveryPath,
    SomePath,
}

/// The cached dataflow solutions for one store.
pub(super) struct Analysis<'m> {
    pub model: &'m Model<'m>,
    pub store: Store,
    equations: Equations<'m>,
    sets: Sets,
    /// The variables that are set at each point, indexed by `Quantifier`.
    assigned: [Option<Solution>; 2],
    /// The keys of the parent's dictionary that a branch finds under `inheritDictionary`, indexed by `Quantifier`.
    inherited: [Option<Solution>; 2],
    loop_carried: Option<LoopCarried>,
    groups: Option<DictionaryGroups<'m>>,
    implications: Implications,
}

/// What an effect adds to the set variables of a store: the "gen" set of the dataflow problem.
enum Generated {
    Nothing,
    One(VariableId),
    Everything,
}

fn generated(model: &Model, effect: Effect, store: Store, quantifier: Quantifier) -> Generated {
    let tests_count = quantifier == Quantifier::EveryPath;
    let variable = match effect {
        Effect::Sets(write) => model.usage.writes[write as usize].variable,
        Effect::Present(variable) if tests_count => variable,
        Effect::SetsAnything(other) if other == store => return Generated::Everything,
        Effect::AnythingPresent(other) if other == store && tests_count => return Generated::Everything,
        _ => return Generated::Nothing,
    };
    let known = model.usage.variable(variable);
    if known.is_read && known.namespace.store() == store { Generated::One(variable) } else { Generated::Nothing }
}

/// Returns the transfer function, which adds the variables that a step sets to a set.
fn transfer_function(model: &Model, store: Store, quantifier: Quantifier) -> impl Fn(&mut Sets, Set, &Step) -> Set {
    move |sets, set, step| {
        model.project_graph.effects(step).iter().fold(set, |set, &effect| {
            match generated(model, effect, store, quantifier) {
                Generated::Nothing => set,
                Generated::One(variable) => sets.with(set, model.usage.variable(variable).member),
                Generated::Everything => Set::FULL,
            }
        })
    }
}

impl<'m> Analysis<'m> {
    pub fn of(model: &'m Model<'m>, store: Store) -> Analysis<'m> {
        Analysis {
            model,
            store,
            equations: Equations::of(&model.project_graph, store),
            sets: Sets::new(model.usage.members(store).len()),
            assigned: [None, None],
            inherited: [None, None],
            loop_carried: None,
            groups: None,
            implications: Implications::default(),
        }
    }

    pub fn reaches(&self, point: Point) -> bool {
        self.equations.reaches(point)
    }

    pub fn is_set(&mut self, variable: VariableId, point: Point, quantifier: Quantifier) -> bool {
        let set = self.solved(quantifier).before(point);
        self.contains(set, variable)
    }

    /// Whether the step sets the variable, either itself or in a call that it summarises.
    pub fn is_set_by(&mut self, variable: VariableId, step: &Step, quantifier: Quantifier) -> bool {
        let by_effect = |&effect| match generated(self.model, effect, self.store, quantifier) {
            Generated::Nothing => false,
            Generated::One(other) => other == variable,
            Generated::Everything => true,
        };
        if self.model.project_graph.effects(step).iter().any(by_effect) {
            return true;
        }
        self.solved(quantifier);
        if quantifier == Quantifier::EveryPath
            && implications::implied_by_tests(self.model, &self.implications, step)
                .any(|set| self.contains(set, variable))
        {
            return true;
        }
        let Some((from, exit)) = step.summarises(self.store) else { return false };
        let summary =
            self.assigned[quantifier as usize].as_ref().map(|assigned| self.equations.between(assigned, from, exit));
        summary.is_some_and(|summary| self.contains(summary, variable))
    }

    /// Whether `dictionary.inheritDictionary` has this key. Where that value is not a copy of a parent's dictionary, it
    /// is assumed to have every key.
    pub fn is_inherited(&mut self, key: VariableId, point: Point, quantifier: Quantifier) -> bool {
        self.solved(quantifier);
        let Analysis { model, equations, sets, assigned, inherited, .. } = self;
        let Some(assigned) = &assigned[quantifier as usize] else { return true };
        let solution = inherited[quantifier as usize].get_or_insert_with(|| {
            let holder = model.usage.find(Namespace::Dictionary, INHERITED);
            let replaces = |effect: &Effect| match *effect {
                Effect::Sets(write) | Effect::Changes(write) => {
                    Some(model.usage.writes[write as usize].variable) == holder
                }
                _ => *effect == Effect::SetsAnything(Store::Dictionary),
            };
            solve(equations, sets, quantifier, |sets, set, step| match step.kind {
                StepKind::Enters { inherits: true, .. } => sets.union(set, assigned.before(step.from)),
                _ if step.resets(Store::Dictionary) || model.project_graph.effects(step).iter().any(replaces) => {
                    Set::FULL
                }
                _ => set,
            })
        });
        let set = solution.before(point);
        self.contains(set, key)
    }

    /// Whether a cycle through this point sets the variable for its next iteration.
    pub fn is_loop_carried(&mut self, variable: VariableId, point: Point) -> bool {
        self.solved(Quantifier::SomePath);
        let Analysis { model, store, equations, sets, assigned: [_, Some(some)], loop_carried, .. } = self else {
            return false;
        };
        let loop_carried = loop_carried.get_or_insert_with(|| {
            let transfer = transfer_function(model, *store, Quantifier::SomePath);
            LoopCarried::of(&model.project_graph, *store, sets, |sets, set, step| {
                let run =
                    step.summarises(*store).map_or(Set::EMPTY, |(from, exit)| equations.between(some, from, exit));
                let set = sets.union(set, run);
                transfer(sets, set, step)
            })
        });
        loop_carried.is_loop_carried(sets, model.usage.variable(variable).member, point)
    }

    pub fn groups(&mut self) -> &DictionaryGroups<'m> {
        self.groups.get_or_insert_with(|| DictionaryGroups::of(self.model))
    }

    /// Whether `variable` is set whenever `tested` is.
    pub fn is_implied_by(&mut self, variable: VariableId, tested: VariableId) -> bool {
        self.solved(Quantifier::EveryPath);
        self.implications.get(&tested).is_some_and(|&set| self.contains(set, variable))
    }

    fn contains(&self, set: Set, variable: VariableId) -> bool {
        self.sets.contains(set, self.model.usage.variable(variable).member)
    }

    fn solved(&mut self, quantifier: Quantifier) -> &Solution {
        let Analysis { model, store, equations, sets, assigned, implications, .. } = self;
        assigned[quantifier as usize].get_or_insert_with(|| {
            let transfer = transfer_function(model, *store, quantifier);
            if (*store, quantifier) != (Store::Conversation, Quantifier::EveryPath) {
                return solve(equations, sets, quantifier, transfer);
            }
            let solution;
            (solution, *implications) = implications::solve(model, equations, sets, transfer);
            solution
        })
    }
}

fn solve(
    equations: &Equations,
    sets: &mut Sets,
    quantifier: Quantifier,
    transfer: impl Fn(&mut Sets, Set, &Step) -> Set,
) -> Solution {
    match quantifier {
        Quantifier::EveryPath => equations.on_every_path(sets, transfer),
        Quantifier::SomePath => equations.on_some_path(sets, transfer),
    }
}
