//! What is set where, for one store. What only a doubtful read needs is worked out when the first is met.

use super::companions::{self, Companions};
use super::equations::{Equations, Solution};
use super::gather::Model;
use super::groups::Groups;
use super::paths::{Link, Mark, Point, Step};
use super::rounds::Rounds;
use super::sets::{Set, Sets};
use super::usage::{INHERITED, Namespace, Store, VariableId};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quantifier {
    EveryPath,
    SomePath,
}

pub(super) struct Analysis<'m> {
    pub model: &'m Model<'m>,
    pub store: Store,
    equations: Equations<'m>,
    sets: Sets,
    /// By quantifier.
    own: [Option<Solution>; 2],
    /// By quantifier, the keys of the parent's dictionary that a branch finds under `inheritDictionary`.
    inherited: [Option<Solution>; 2],
    rounds: Option<Rounds>,
    groups: Option<Groups<'m>>,
    companions: Companions,
}

/// What a mark adds to the variables of a store.
enum Gain {
    Nothing,
    One(VariableId),
    Everything,
}

fn gain(model: &Model, mark: Mark, store: Store, quantifier: Quantifier) -> Gain {
    let tests_count = quantifier == Quantifier::EveryPath;
    let variable = match mark {
        Mark::Sets(write) => model.usage.writes[write as usize].variable,
        Mark::Present(variable) if tests_count => variable,
        Mark::SetsAnything(other) if other == store => return Gain::Everything,
        Mark::AnythingPresent(other) if other == store && tests_count => return Gain::Everything,
        _ => return Gain::Nothing,
    };
    let known = model.usage.variable(variable);
    if known.is_read && known.namespace.store() == store { Gain::One(variable) } else { Gain::Nothing }
}

/// Adds to a set what a step sets.
fn taking(model: &Model, store: Store, quantifier: Quantifier) -> impl Fn(&mut Sets, Set, &Step) -> Set {
    move |sets, set, step| {
        model.paths.marks(step).iter().fold(set, |set, &mark| match gain(model, mark, store, quantifier) {
            Gain::Nothing => set,
            Gain::One(variable) => sets.with(set, model.usage.variable(variable).member),
            Gain::Everything => Set::FULL,
        })
    }
}

impl<'m> Analysis<'m> {
    pub fn of(model: &'m Model<'m>, store: Store) -> Analysis<'m> {
        Analysis {
            model,
            store,
            equations: Equations::of(&model.paths, store),
            sets: Sets::new(model.usage.members(store).len()),
            own: [None, None],
            inherited: [None, None],
            rounds: None,
            groups: None,
            companions: Companions::default(),
        }
    }

    pub fn reaches(&self, point: Point) -> bool {
        self.equations.reaches(point)
    }

    pub fn is_set(&mut self, variable: VariableId, point: Point, quantifier: Quantifier) -> bool {
        let set = self.solved(quantifier).before(point);
        self.contains(set, variable)
    }

    /// Whether taking the step sets it, by itself or by what it runs.
    pub fn is_set_by(&mut self, variable: VariableId, step: &Step, quantifier: Quantifier) -> bool {
        let by_mark = |&mark| match gain(self.model, mark, self.store, quantifier) {
            Gain::Nothing => false,
            Gain::One(other) => other == variable,
            Gain::Everything => true,
        };
        if self.model.paths.marks(step).iter().any(by_mark) {
            return true;
        }
        self.solved(quantifier);
        if quantifier == Quantifier::EveryPath
            && companions::vouched(self.model, &self.companions, step).any(|set| self.contains(set, variable))
        {
            return true;
        }
        let Some((from, exit)) = step.runs(self.store) else { return false };
        let summary = self.own[quantifier as usize].as_ref().map(|own| self.equations.between(own, from, exit));
        summary.is_some_and(|summary| self.contains(summary, variable))
    }

    /// Whether `dictionary.inheritDictionary` has this key of the dictionary. It has all where it is no parent's copy.
    pub fn is_inherited(&mut self, key: VariableId, point: Point, quantifier: Quantifier) -> bool {
        self.solved(quantifier);
        let Analysis { model, equations, sets, own, inherited, .. } = self;
        let Some(own) = &own[quantifier as usize] else { return true };
        let solution = inherited[quantifier as usize].get_or_insert_with(|| {
            let holder = model.usage.find(Namespace::Dictionary, INHERITED);
            let replaces = |mark: &Mark| match *mark {
                Mark::Sets(write) | Mark::Changes(write) => Some(model.usage.writes[write as usize].variable) == holder,
                _ => *mark == Mark::SetsAnything(Store::Dictionary),
            };
            solve(equations, sets, quantifier, |sets, set, step| match step.link {
                Link::Enters { inherits: true, .. } => sets.union(set, own.before(step.from)),
                _ if step.starts_afresh(Store::Dictionary) || model.paths.marks(step).iter().any(replaces) => Set::FULL,
                _ => set,
            })
        });
        let set = solution.before(point);
        self.contains(set, key)
    }

    /// Whether it is left for a later round of a cycle through this point to set.
    pub fn is_set_in_a_later_round(&mut self, variable: VariableId, point: Point) -> bool {
        self.solved(Quantifier::SomePath);
        let Analysis { model, store, equations, sets, own: [_, Some(some)], rounds, .. } = self else { return false };
        let rounds = rounds.get_or_insert_with(|| {
            let take = taking(model, *store, Quantifier::SomePath);
            Rounds::of(&model.paths, *store, sets, |sets, set, step| {
                let run = step.runs(*store).map_or(Set::EMPTY, |(from, exit)| equations.between(some, from, exit));
                let set = sets.union(set, run);
                take(sets, set, step)
            })
        });
        rounds.awaits(sets, model.usage.variable(variable).member, point)
    }

    pub fn groups(&mut self) -> &Groups<'m> {
        self.groups.get_or_insert_with(|| Groups::of(self.model))
    }

    /// Whether it is set whenever `tested` is.
    pub fn is_companion(&mut self, variable: VariableId, tested: VariableId) -> bool {
        self.solved(Quantifier::EveryPath);
        self.companions.get(&tested).is_some_and(|&set| self.contains(set, variable))
    }

    fn contains(&self, set: Set, variable: VariableId) -> bool {
        self.sets.contains(set, self.model.usage.variable(variable).member)
    }

    fn solved(&mut self, quantifier: Quantifier) -> &Solution {
        let Analysis { model, store, equations, sets, own, companions, .. } = self;
        own[quantifier as usize].get_or_insert_with(|| {
            let take = taking(model, *store, quantifier);
            if (*store, quantifier) != (Store::Conversation, Quantifier::EveryPath) {
                return solve(equations, sets, quantifier, take);
            }
            let solution;
            (solution, *companions) = companions::solve(model, equations, sets, take);
            solution
        })
    }
}

fn solve(
    equations: &Equations,
    sets: &mut Sets,
    quantifier: Quantifier,
    take: impl Fn(&mut Sets, Set, &Step) -> Set,
) -> Solution {
    match quantifier {
        Quantifier::EveryPath => equations.on_every_path(sets, take),
        Quantifier::SomePath => equations.on_some_path(sets, take),
    }
}
