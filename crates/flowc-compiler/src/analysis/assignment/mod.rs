//! Definite assignment: answers questions such as "is this variable set at this point?".
//!
//! There are two dataflow problems: which variables are set on *every* path to a point, and which on *some* path. This
//! module says what each step adds to those sets, and [`solve`] runs the engine on them. The analysis is
//! interprocedural, and a call always returns to its own caller. It understands a test of whether a variable is set,
//! but does not relate one condition to another.
//!
//! Every solution is computed on first use and then kept. Most reads are set on every path, so the other solutions are
//! only computed for a project with a suspicious read. If the engine gives up on a problem, every variable counts as
//! set, which causes no finding.

mod implications;
mod loop_carried;
pub(crate) mod sets;
pub(crate) mod solve;

use std::cell::{OnceCell, RefCell, RefMut};

use foldhash::HashMap;

use self::implications::Implications;
use self::loop_carried::LoopCarried;
use self::sets::{Set, Sets};
pub(crate) use self::solve::Quantifier;
use self::solve::{ByStore, Problem, Solution};
use crate::cfg::{Cfg, Effect, INHERITED, Namespace, Point, Step, StepKind, Store, VariableId};

/// The solutions under one set of assumptions. By default, only the writes that the project shows count.
#[derive(Default)]
pub(crate) struct Solutions {
    /// Whether a script, an element or an invalid part that may set any variable counts as setting all of them.
    is_optimistic: bool,
    /// For some variables, another one that each of their writes is taken to set too.
    aliases: HashMap<VariableId, VariableId>,
    sets: OnceCell<RefCell<Sets>>,
    every_path: OnceCell<Option<(Solution, Implications)>>,
    some_path: OnceCell<Option<Solution>>,
    /// The keys of the parent's dictionary that a branch finds under `inheritDictionary`, indexed by `Quantifier`.
    inherited: [OnceCell<Option<Solution>>; 2],
    loop_carried: OnceCell<LoopCarried>,
}

impl Solutions {
    pub(super) fn optimistic() -> Solutions {
        Solutions { is_optimistic: true, ..Solutions::default() }
    }

    /// Prepares to answer what would be set if some writes were spelled like other variables.
    pub fn with_aliases(aliases: HashMap<VariableId, VariableId>) -> Solutions {
        Solutions { aliases, ..Solutions::default() }
    }
}

/// The questions about one [`Solutions`].
#[derive(Clone, Copy)]
pub(crate) struct Assigned<'t> {
    pub cfg: &'t Cfg<'t>,
    pub(super) dead_steps: &'t [bool],
    pub(super) solutions: &'t Solutions,
}

impl<'t> Assigned<'t> {
    pub fn is_solved(self) -> bool {
        self.solution(Quantifier::EveryPath).is_some()
    }

    /// Whether some path leads from the start of a run to the point.
    pub fn reaches(self, point: Point) -> bool {
        self.solution(Quantifier::SomePath).is_some_and(|solution| solution.reaches(point))
    }

    /// Whether a run can take the step with this index, as far as the types tell.
    pub fn is_open(self, index: u32) -> bool {
        self.cfg.step(index).is_possible() && !self.dead_steps[index as usize]
    }

    pub fn is_set(self, variable: VariableId, point: Point, quantifier: Quantifier) -> bool {
        self.solution(quantifier).is_none_or(|solution| self.contains(solution.before(point), variable))
    }

    /// Whether the step sets the variable, either itself or in a call that it summarises.
    pub fn is_set_by(self, variable: VariableId, step: &Step, quantifier: Quantifier) -> bool {
        let Some(solution) = self.solution(quantifier) else { return true };
        let store = self.cfg.usage.variable(variable).store();
        let by_effect = |&effect| match self.generated(effect, quantifier) {
            Generated::Nothing => false,
            Generated::One(other) => other == variable || self.solutions.aliases.get(&other) == Some(&variable),
            Generated::Everything(other) => other == store,
        };
        let is_implied = |effect: &Effect| matches!(*effect, Effect::Present(tested) if quantifier == Quantifier::EveryPath && self.is_implied_by(variable, tested));
        self.cfg.effects(step).iter().any(|effect| by_effect(effect) || is_implied(effect)) || {
            let summary = solution.summary(&mut self.sets(), step);
            self.contains(summary, variable)
        }
    }

    /// Whether `dictionary.inheritDictionary` has this key. Where that value is not a copy of a parent's dictionary, it
    /// is assumed to have every key.
    pub fn is_inherited(self, key: VariableId, point: Point, quantifier: Quantifier) -> bool {
        let Some(assigned) = self.solution(quantifier) else { return true };
        let (cfg, at) = (self.cfg, Store::Dictionary as usize);
        let solution = self.solutions.inherited[quantifier as usize].get_or_init(|| {
            let holder = cfg.usage.find(Namespace::Dictionary, INHERITED);
            let replaces = |effect: &Effect| match *effect {
                Effect::Sets(write) | Effect::Changes(write) => {
                    Some(cfg.usage.writes[write as usize].variable) == holder
                }
                _ => matches!(effect, Effect::SetsAnything(Store::Dictionary)),
            };
            self.solve(quantifier, |_, keys, step| match step.kind {
                StepKind::Enters { inherits: true, .. } => keys[at] = assigned.before(step.from)[at],
                _ if step.resets(Store::Dictionary) || cfg.effects(step).iter().any(replaces) => keys[at] = Set::FULL,
                _ => {}
            })
        });
        solution.as_ref().is_none_or(|solution| self.contains(solution.before(point), key))
    }

    /// Whether a cycle through this point sets a key of the dictionary for its next iteration.
    pub fn is_loop_carried(self, key: VariableId, point: Point) -> bool {
        let Some(solution) = self.solution(Quantifier::SomePath) else { return true };
        let loop_carried = self.solutions.loop_carried.get_or_init(|| {
            LoopCarried::of(self.cfg, Store::Dictionary, &mut self.sets(), |sets, set, step| {
                let mut added = solution.summary(sets, step);
                self.add(Quantifier::SomePath, sets, &mut added, step);
                sets.union(set, added[Store::Dictionary as usize])
            })
        });
        loop_carried.is_loop_carried(&self.sets(), self.cfg.usage.variable(key).member, point)
    }

    /// Whether `variable` is set whenever the `agent.` or `conv.` variable `tested` is.
    pub fn is_implied_by(self, variable: VariableId, tested: VariableId) -> bool {
        let implied = self.every_path().and_then(|(_, implications)| implications.get(&tested));
        implied.is_some_and(|&set| self.contains([set, Set::EMPTY, Set::EMPTY, Set::EMPTY], variable))
    }

    fn sets(self) -> RefMut<'t, Sets> {
        let largest = || Store::ALL.map(|store| self.cfg.usage.members(store).len()).into_iter().max().unwrap_or(0);
        self.solutions.sets.get_or_init(|| Sets::new(largest()).into()).borrow_mut()
    }

    fn contains(self, sets: ByStore, variable: VariableId) -> bool {
        let variable = self.cfg.usage.variable(variable);
        self.sets().contains(sets[variable.store() as usize], variable.member)
    }

    fn every_path(self) -> Option<&'t (Solution, Implications)> {
        self.solutions.every_path.get_or_init(|| implications::solve(self)).as_ref()
    }

    fn solution(self, quantifier: Quantifier) -> Option<&'t Solution> {
        let solve = || self.solve(quantifier, |sets, set, step| self.add(quantifier, sets, set, step));
        match quantifier {
            Quantifier::EveryPath => self.every_path().map(|(solution, _)| solution),
            Quantifier::SomePath => self.solutions.some_path.get_or_init(solve).as_ref(),
        }
    }

    /// A step that the types rule out cannot be the path on which a variable is missing. But a write behind it still
    /// shows that the author means to set the variable, so the step stays open for the other problem.
    fn solve(self, quantifier: Quantifier, add: impl Fn(&mut Sets, &mut ByStore, &Step)) -> Option<Solution> {
        let is_open = |index| match quantifier {
            Quantifier::EveryPath => self.is_open(index),
            Quantifier::SomePath => self.cfg.step(index).is_possible(),
        };
        Problem { cfg: self.cfg, sets: &mut self.sets(), quantifier, is_open: &is_open, add }.solve().ok()
    }

    /// The transfer function, which adds the variables that a step sets.
    fn add(self, quantifier: Quantifier, sets: &mut Sets, assigned: &mut ByStore, step: &Step) {
        for &effect in self.cfg.effects(step) {
            match self.generated(effect, quantifier) {
                Generated::Nothing => {}
                Generated::One(id) => {
                    for id in [id].into_iter().chain(self.solutions.aliases.get(&id).copied()) {
                        let variable = self.cfg.usage.variable(id);
                        let set = &mut assigned[variable.store() as usize];
                        *set = sets.with(*set, variable.member);
                    }
                }
                Generated::Everything(store) => assigned[store as usize] = Set::FULL,
            }
        }
    }

    fn generated(self, effect: Effect<'_>, quantifier: Quantifier) -> Generated {
        use Effect::*;
        let (tests_count, assumes) = (quantifier == Quantifier::EveryPath, self.solutions.is_optimistic);
        match effect {
            Sets(write) => Generated::One(self.cfg.usage.writes[write as usize].variable),
            Present(variable) if tests_count => Generated::One(variable),
            SetsAnything(store) if assumes => Generated::Everything(store),
            AnythingPresent(store) if assumes && tests_count => Generated::Everything(store),
            Present(_) | SetsAnything(_) | AnythingPresent(_) | Changes(_) | Validates(_) | Nothing => {
                Generated::Nothing
            }
            Evaluates(..) | Tests(_) | Assumes { .. } | BeginsLoop(..) | SkipsLoop(_) | Waits => Generated::Nothing,
            RunsScript(_) | Returns(_) | Passes(_) => Generated::Nothing,
        }
    }
}

/// What an effect adds to the set variables: the "gen" set of the dataflow problem.
enum Generated {
    Nothing,
    One(VariableId),
    Everything(Store),
}
