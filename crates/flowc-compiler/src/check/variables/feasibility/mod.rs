//! Rules out the paths that no run can take, because their conditions contradict one another.
//!
//! Definite assignment lets each condition go either way. But a flow that sets `slot` if `qualified` is true, and later
//! reads it if `qualified` is true, is correct. So is one that sets `found` to true together with `match`. Before a
//! warning is reported, this module searches backwards from the read for a path without a write. It collects what the
//! conditions on the way require, and abandons a path where an earlier condition or assignment says the opposite.
//!
//! Only locals and keys of the dictionary are compared, because other branches can change the rest. Where the search is
//! unsure or too long, the path counts as possible.

mod requirement;

use foldhash::HashMap;

use self::requirement::{Requirement, Requirements, possible_values};
use crate::analysis::assignment::Assigned;
use crate::analysis::assignment::Quantifier::{EveryPath, SomePath};
use crate::cfg::{Effect, Exit, Point, Read, Step, StepKind, Store, VariableId, shares};
use crate::syntax::Scope;

/// How many steps one search may follow.
const MAX_STEPS: usize = 2000;

/// A call that the search has entered from its end: the index of its summary step, and the call around it.
type Frame = (u32, Option<usize>);

/// Whether a run can come to a read without setting the variable. The paths start at `start` if it is given, and
/// otherwise where the variable's store is new.
pub(super) fn can_skip_writes(assigned: Assigned<'_>, variable: VariableId, read: &Read, start: Option<Point>) -> bool {
    let (frames, seen, pending, steps) = Default::default();
    let mut search = Search { assigned, variable, start, frames, seen, pending, steps };
    let Some(requirements) = Requirements::at(assigned.cfg.node(read.site), read.span) else { return false };
    search.pending.push((read.point, None, requirements));
    while let Some((point, frame, requirements)) = search.pending.pop() {
        if search.visit(point, frame, requirements) || search.steps > MAX_STEPS {
            return true;
        }
    }
    false
}

struct Search<'t> {
    assigned: Assigned<'t>,
    variable: VariableId,
    start: Option<Point>,
    frames: Vec<Frame>,
    seen: HashMap<(Point, Option<usize>), Vec<Requirements<'t>>>,
    pending: Vec<(Point, Option<usize>, Requirements<'t>)>,
    steps: usize,
}

impl<'t> Search<'t> {
    /// Follows the steps that lead to a point. Returns whether a path without a write begins at one of them.
    fn visit(&mut self, point: Point, frame: Option<usize>, mut requirements: Requirements<'t>) -> bool {
        let (cfg, assigned) = (self.assigned.cfg, self.assigned);
        if let Some((call, caller)) = frame.map(|frame| self.frames[frame])
            && matches!(cfg.step(call).kind, StepKind::Summary { from, .. } if from == point)
        {
            requirements.forget(|scope, _| scope == Scope::Local);
            self.schedule(cfg.step(call).from, caller, requirements);
            return false;
        }
        let incoming = cfg.incoming.get(point).iter().copied();
        let mut open =
            incoming.filter(|&index| assigned.is_open(index) && (frame.is_none() || !cfg.step(index).enters()));
        self.start == Some(point) || open.any(|index| self.follow(index, frame, requirements.clone()))
    }

    /// Goes back along one step. Returns whether a path without a write begins there.
    fn follow(&mut self, index: u32, frame: Option<usize>, mut requirements: Requirements<'t>) -> bool {
        let (cfg, step) = (self.assigned.cfg, self.assigned.cfg.step(index));
        self.steps += 1 + step.effects.len() / 8;
        let is_set = match self.start {
            Some(_) => cfg.writes_of(step).any(|write| write.variable == self.variable),
            None => self.assigned.is_set_by(self.variable, step, EveryPath),
        };
        if self.steps > MAX_STEPS || is_set || !self.undo_effects(step, &mut requirements) {
            return false;
        }
        let store = cfg.usage.variable(self.variable).store();
        if step.resets(store) {
            return true;
        }
        let is_shared = |store| matches!(step.kind, StepKind::Summary { shared, .. } if shares(shared, store));
        let is_set_in_call = |scope, name: &str| {
            let found =
                cfg.sites[step.from as usize].and_then(|site| cfg.usage.find(cfg.namespace(scope, site.file), name));
            found.is_some_and(|id| {
                is_shared(cfg.usage.variable(id).store()) && self.assigned.is_set_by(id, step, SomePath)
            })
        };
        let may_enter = store != Store::Locals && !is_shared(Store::Locals);
        if may_enter && requirements.depend_on(is_set_in_call) {
            return self.enter(index, frame, requirements);
        }
        requirements.forget(|scope, name| {
            step.resets(if scope == Scope::Local { Store::Locals } else { Store::Dictionary })
                || is_set_in_call(scope, name)
        });
        self.schedule(step.from, frame, requirements);
        false
    }

    /// Continues at the ends of a call that may set a flag, to see whether it sets the variable together with the flag.
    fn enter(&mut self, call: u32, caller: Option<usize>, mut requirements: Requirements<'t>) -> bool {
        let (cfg, step) = (self.assigned.cfg, self.assigned.cfg.step(call));
        let StepKind::Summary { from, exit, .. } = step.kind else { return false };
        let exits = match exit {
            // A tool that fails between two of its writes is too unlikely for a warning.
            Exit::Fails | Exit::Escapes if step.from == step.to => &[][..],
            Exit::Fails | Exit::Escapes => &[Exit::Fails, Exit::Escapes],
            Exit::Returns | Exit::Resumes => &[Exit::Returns],
        };
        let frame = self.frames.iter().position(|&other| other == (call, caller)).unwrap_or_else(|| {
            self.frames.push((call, caller));
            self.frames.len() - 1
        });
        requirements.forget(|scope, _| scope == Scope::Local);
        exits.iter().any(|exit| {
            let ends = cfg.incoming.get(exit.point());
            self.steps += ends.len() / 32;
            let is_own = |index| cfg.unit(cfg.step(index).from) == cfg.unit(from);
            let assigned = self.assigned;
            let mut own = ends.iter().copied().filter(|&index| is_own(index) && assigned.is_open(index));
            own.any(|index| self.follow(index, Some(frame), requirements.clone()))
        })
    }

    fn schedule(&mut self, point: Point, frame: Option<usize>, requirements: Requirements<'t>) {
        let known = self.seen.entry((point, frame)).or_default();
        let is_new = !known.iter().any(|fewer| requirements.include(fewer));
        if is_new && (self.start.is_some() || !self.assigned.is_set(self.variable, point, EveryPath)) {
            known.push(requirements.clone());
            self.pending.push((point, frame, requirements));
        }
    }

    /// Turns the requirements after a step's effects into those before them. Returns false if they cannot be met.
    fn undo_effects(&self, step: &Step, requirements: &mut Requirements<'t>) -> bool {
        let cfg = self.assigned.cfg;
        cfg.effects(step).iter().rev().all(|&effect| match effect {
            Effect::Sets(write) | Effect::Changes(write) | Effect::Validates(write) => {
                let write = &cfg.usage.writes[write as usize];
                let variable = cfg.usage.variable(write.variable);
                let affected =
                    requirements.take(|scope, name| scope == variable.namespace.scope() && name == variable.name);
                let is_allowed = |value| !affected.iter().any(|it: &Requirement<'_>| it.rules_out(&value));
                affected.is_empty() || possible_values(write).is_none_or(|values| values.into_iter().any(is_allowed))
            }
            Effect::Assumes { condition, outcome, facts } => {
                requirements.add_condition(condition, outcome, &cfg.facts[facts as usize])
            }
            // Code whose writes are unknown may also set the variable that is searched for, so it is no evidence.
            Effect::SetsAnything(_) | Effect::AnythingPresent(_) | Effect::RunsScript(_) => true,
            Effect::Present(_) | Effect::Evaluates(..) | Effect::Tests(_) | Effect::BeginsLoop(..) => true,
            Effect::SkipsLoop(_) | Effect::Waits | Effect::Returns(_) | Effect::Passes(_) | Effect::Nothing => true,
        })
    }
}
