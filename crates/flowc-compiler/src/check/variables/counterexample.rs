//! Finds counterexample paths: concrete paths on which a variable is not set.
//!
//! The dataflow solution says that such a path exists, but not which one it is. A breadth-first search backwards from
//! the read finds a shortest one, by following only steps that do not set the variable. Further searches find a write
//! that other paths execute, and the branch at which the counterexample diverges from them. The finding prints the
//! path, and labels those two positions.
//!
//! These searches do not use petgraph's `Bfs`, because they decide step by step what to follow, share a work budget,
//! and need the steps of the path that they find.

use std::cell::OnceCell;
use std::collections::VecDeque;

use foldhash::HashMap;

use crate::analysis::assignment::Assigned;
use crate::analysis::assignment::Quantifier::{EveryPath, SomePath};
use crate::cfg::{Cfg, Exit, HOST, Point, Read, Step, StepKind, StepLabel, Store, VariableId, Write};
use crate::diagnostic::excerpt;
use crate::graph::Adjacency;
use crate::ir::{EntryId, Output, Site};

/// How many steps all searches of one check may examine. After that, findings are reported without paths, so a very
/// large project with very many errors still takes linear time.
const BUDGET: usize = 2_000_000;

/// How many nodes are shown at each end of a long path.
const ENDS_SHOWN: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Forwards,
    Backwards,
}

/// What a search does with a step.
pub(super) enum Choice {
    Avoid,
    Follow,
    Stop,
}

/// Runs the searches of one check, within one budget.
pub(super) struct PathSearch<'m> {
    cfg: &'m Cfg<'m>,
    assigned: Assigned<'m>,
    /// The indexes of the reads at each point.
    reads: OnceCell<Adjacency>,
    budget: usize,
}

/// A path on which a variable is not set.
pub(super) struct Counterexample<'m> {
    steps: Vec<&'m Step>,
    /// The last step at which a different choice would have set the variable.
    pub divergence: Option<&'m Step>,
    /// A write that other paths execute.
    pub write: Option<&'m Write<'m>>,
}

impl<'m> PathSearch<'m> {
    pub fn new(assigned: Assigned<'m>) -> PathSearch<'m> {
        PathSearch { cfg: assigned.cfg, assigned, reads: OnceCell::new(), budget: BUDGET }
    }

    /// Finds a shortest path to `point` that does not set the variable.
    pub fn without(&mut self, variable: VariableId, point: Point) -> Option<Counterexample<'m>> {
        let (analysis, store) = (self.assigned, self.cfg.usage.variable(variable).store());
        let mut steps = self.search(point, Direction::Backwards, |index, step| {
            if !analysis.is_open(index) || analysis.is_set_by(variable, step, EveryPath) {
                Choice::Avoid
            } else if step.resets(store) {
                Choice::Stop
            } else {
                follow_if(!analysis.is_set(variable, step.from, EveryPath))
            }
        })?;
        // Locals are new in each call, so the step from the caller is irrelevant.
        if store == Store::Locals {
            steps.remove(0);
        }
        let steps = steps.into_iter().flat_map(|step| self.expand_summary(step, variable)).collect();
        let mut counterexample = Counterexample { steps, divergence: None, write: None };
        if analysis.is_set(variable, point, SomePath) {
            self.find_write(&mut counterexample, variable, point);
        }
        Some(counterexample)
    }

    /// Finds a shortest path on which a branch does not inherit this key from its parent's dictionary.
    pub fn without_inherited(&mut self, key: VariableId, point: Point) -> Option<Counterexample<'m>> {
        let analysis = self.assigned;
        let within = self.search(point, Direction::Backwards, |_, step| match step.kind {
            StepKind::Enters { inherits: true, .. } if !analysis.is_set(key, step.from, EveryPath) => Choice::Stop,
            _ => follow_if(!step.resets(Store::Dictionary)),
        })?;
        let mut counterexample = self.without(key, within[0].from)?;
        counterexample.steps.extend(within);
        Some(counterexample)
    }

    /// Finds a write of the variable that can happen after `point`, in the same store.
    pub fn write_after(&mut self, variable: VariableId, point: Point) -> Option<&'m Write<'m>> {
        let (cfg, store) = (self.cfg, self.cfg.usage.variable(variable).store());
        let mut found = None;
        self.search(point, Direction::Forwards, |_, step| {
            if step.resets(store) {
                return Choice::Avoid;
            }
            found = written_by(cfg, step, variable);
            if found.is_some() { Choice::Stop } else { Choice::Follow }
        });
        found
    }

    pub fn reads_at(&self, point: Point) -> impl Iterator<Item = &'m Read> {
        let reads = &self.cfg.usage.reads;
        let index =
            || Adjacency::of(self.cfg.len(), reads.iter().enumerate().map(|(at, read)| (read.point, at as u32)));
        self.reads.get_or_init(index).get(point).iter().map(|&at| &reads[at as usize])
    }

    /// Finds a read of the variable that can happen at or after `point`, in the same store.
    pub fn read_from(&mut self, point: Point, variable: VariableId) -> Option<&'m Read> {
        let (store, mut points) = (self.cfg.usage.variable(variable).store(), vec![point]);
        self.search(point, Direction::Forwards, |_, step| {
            points.extend((!step.resets(store)).then_some(step.to));
            follow_if(!step.resets(store))
        });
        points.into_iter().find_map(|point| self.reads_at(point).find(|read| read.variable == variable))
    }

    /// Finds a read of the variable that can happen after a write, in the write's own call or after that has returned.
    pub fn read_after(&mut self, variable: VariableId, write: &Write<'_>) -> Option<&'m Read> {
        let (cfg, unit) = (self.cfg, self.cfg.unit(write.point));
        let in_caller = || {
            let is_called = (0..cfg.project.entries.len() as u32)
                .map(|entry| cfg.entry_point(EntryId(entry)))
                .any(|entry| cfg.unit(entry) == unit && cfg.steps_to(entry).any(|step| step.from != HOST));
            let elsewhere =
                cfg.usage.reads.iter().find(|read| read.variable == variable && cfg.unit(read.point) != unit);
            elsewhere.filter(|_| is_called && cfg.usage.variable(variable).store() != Store::Locals)
        };
        let is_persistent = cfg.usage.variable(variable).store() == Store::Conversation;
        let in_next_turn = || cfg.usage.reads.iter().find(|read| is_persistent && read.variable == variable);
        self.budget = self.budget.checked_sub(cfg.usage.reads.len() + cfg.project.entries.len())?;
        self.read_from(write.point, variable).or_else(in_caller).or_else(in_next_turn)
    }

    /// Whether, on some path, `point` works on a dictionary that a parallel node created.
    pub fn is_in_branch(&mut self, point: Point) -> bool {
        let fork = self.search(point, Direction::Backwards, |_, step| match step.resets(Store::Dictionary) {
            true if step.from != HOST => Choice::Stop,
            is_root => follow_if(!is_root),
        });
        fork.is_some()
    }

    /// Expands the summary step that leads to a `start` node's handler into a path to a node that fails. Returns any
    /// other step unchanged.
    fn expand_summary(&mut self, step: &'m Step, variable: VariableId) -> Vec<&'m Step> {
        let StepKind::Summary { from, exit: Exit::Fails, shared: Some(Store::Locals) } = step.kind else {
            return vec![step];
        };
        let analysis = self.assigned;
        let failing = self.search(from, Direction::Forwards, |_, step| {
            if step.enters() || analysis.is_set_by(variable, step, EveryPath) {
                Choice::Avoid
            } else if step.to == Exit::Fails.point() {
                Choice::Stop
            } else {
                Choice::Follow
            }
        });
        failing.unwrap_or_else(|| vec![step])
    }

    fn find_write(&mut self, counterexample: &mut Counterexample<'m>, variable: VariableId, point: Point) {
        let (analysis, store) = (self.assigned, self.cfg.usage.variable(variable).store());
        let setting =
            self.search(point, Direction::Backwards, |_, step| match analysis.is_set_by(variable, step, SomePath) {
                true => Choice::Stop,
                false => follow_if(!step.resets(store)),
            });
        let Some(&setting) = setting.as_ref().and_then(|steps| steps.first()) else { return };
        counterexample.write = written_by(self.cfg, setting, variable)
            .or_else(|| self.write_after(variable, setting.summarises(store)?.0));

        let on_path: HashMap<Point, usize> =
            counterexample.steps.iter().enumerate().map(|(at, step)| (step.from, at)).collect();
        let write_point = counterexample.write.map_or(setting.from, |write| write.point);
        let diverges_at = match on_path.contains_key(&write_point) {
            true => Some(write_point),
            false => {
                let detour = self.search(write_point, Direction::Backwards, |_, step| match step.from {
                    // The write comes after the read, in a cycle that leads back to it.
                    from if from == point || step.resets(store) => Choice::Avoid,
                    from if on_path.contains_key(&from) => Choice::Stop,
                    _ => Choice::Follow,
                });
                detour.map(|steps| steps[0].from)
            }
        };
        let rest = diverges_at.map_or(&[][..], |point| &counterexample.steps[on_path[&point]..]);
        counterexample.divergence =
            rest.iter().copied().find(|step| step.label != StepLabel::Within || step.summarises(store).is_some());
    }

    /// Searches breadth first from `start` until `choose` stops at a step. Returns the steps of that path in execution
    /// order.
    pub fn search(
        &mut self,
        start: Point,
        direction: Direction,
        mut choose: impl FnMut(u32, &'m Step) -> Choice,
    ) -> Option<Vec<&'m Step>> {
        let cfg = self.cfg;
        let is_forwards = direction == Direction::Forwards;
        let index = if is_forwards { &cfg.outgoing } else { &cfg.incoming };
        let near = |step: &Step| if is_forwards { step.from } else { step.to };
        let far = |step: &Step| if is_forwards { step.to } else { step.from };
        let mut reached_by: HashMap<Point, &Step> = HashMap::default();
        let mut queue = VecDeque::from([start]);
        while let Some(point) = queue.pop_front() {
            for (index, step) in
                index.get(point).iter().map(|&at| (at, cfg.step(at))).filter(|(_, it)| it.is_possible())
            {
                self.budget = self.budget.saturating_sub(1 + step.effects.len());
                if self.budget == 0 {
                    return None;
                }
                match choose(index, step) {
                    Choice::Stop => {
                        let earlier = |step: &&Step| reached_by.get(&near(step)).copied();
                        let mut steps: Vec<_> = std::iter::successors(Some(step), earlier).collect();
                        if is_forwards {
                            steps.reverse();
                        }
                        return Some(steps);
                    }
                    Choice::Follow if far(step) != start && !reached_by.contains_key(&far(step)) => {
                        reached_by.insert(far(step), step);
                        queue.push_back(far(step));
                    }
                    Choice::Follow | Choice::Avoid => {}
                }
            }
        }
        None
    }
}

fn follow_if(is_open: bool) -> Choice {
    if is_open { Choice::Follow } else { Choice::Avoid }
}

fn written_by<'m>(cfg: &'m Cfg<'m>, step: &Step, variable: VariableId) -> Option<&'m Write<'m>> {
    cfg.writes_of(step).find(|write| write.variable == variable)
}

impl Counterexample<'_> {
    /// Returns the node at which the path begins.
    pub fn origin(&self, cfg: &Cfg<'_>) -> Option<Site> {
        self.steps.iter().find_map(|step| cfg.sites[step.from as usize])
    }

    /// Returns the nodes that fail on the path.
    pub fn failures(&self, cfg: &Cfg<'_>) -> impl Iterator<Item = Site> {
        self.steps.iter().filter(|step| step.is_failure()).filter_map(|step| cfg.sites[step.from as usize])
    }

    /// Returns the point of the entry at which the host starts the run, if the path goes back that far.
    pub fn start(&self) -> Option<Point> {
        self.steps.first().filter(|step| step.from == HOST).map(|step| step.to)
    }

    /// Whether the path goes through any node before the node of the read.
    pub fn has_nodes(&self) -> bool {
        self.steps.iter().any(|step| step.label != StepLabel::Within)
    }

    /// Formats the path, as in `main → check (onFalse) → reply`. A long path is shortened to its two ends and the step
    /// at which it diverges.
    pub fn format(&self, cfg: &Cfg<'_>, end: Site) -> String {
        let name = |site: Site| {
            let id = excerpt(&cfg.node(site).id.text);
            if site.file == end.file {
                id.into_owned()
            } else {
                format!("{}.{id}", cfg.project.file(site.file).controller)
            }
        };
        let departures: Vec<_> = self.steps.iter().filter(|step| step.label != StepLabel::Within).collect();
        let is_short = departures.len() <= 2 * ENDS_SHOWN + 1;
        let mut parts = Vec::new();
        for (at, &&step) in departures.iter().enumerate() {
            let is_shown = is_short
                || at < ENDS_SHOWN - 1
                || at + ENDS_SHOWN > departures.len()
                || self.divergence.is_some_and(|divergence| divergence.from == step.from);
            match cfg.sites[step.from as usize].filter(|_| is_shown) {
                Some(site) => parts.push(name(site) + &label_suffix(step.label)),
                None if parts.last().is_some_and(|last| last != "…") => parts.push("…".to_owned()),
                None => {}
            }
        }
        parts.push(name(end));
        parts.join(" → ")
    }
}

fn label_suffix(label: StepLabel) -> String {
    let label_suffix = match label {
        StepLabel::Within | StepLabel::Output(Output::Next) => return String::new(),
        StepLabel::Output(Output::Case(index)) => return format!(" (case {})", index + 1),
        StepLabel::Output(Output::OnTrue) => "onTrue",
        StepLabel::Output(Output::OnFalse) => "onFalse",
        StepLabel::Output(Output::Body) => "body",
        StepLabel::NoCase => "no case holds",
        StepLabel::NoIterations => "no iterations",
        StepLabel::Error | StepLabel::Retry => "fails",
        StepLabel::Interrupted => "interrupted",
    };
    format!(" ({label_suffix})")
}
