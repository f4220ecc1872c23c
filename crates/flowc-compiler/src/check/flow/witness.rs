//! Finds the path that shows a finding, and the places that explain it.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::analysis::Analysis;
use super::analysis::Quantifier::{EveryPath, SomePath};
use super::gather::Model;
use super::paths::{Exit, HOST, Link, Mark, Paths, Point, Step, Way};
use super::usage::{Site, Store, VariableId, Write};
use crate::diagnostic::excerpt;
use crate::ir::Output;

/// How many steps the searches of one check may look at. After that, findings come without their paths, so that very
/// many mistakes in a very large project are still reported in linear time.
const BUDGET: usize = 2_000_000;

/// How many nodes are shown at each end of a long path.
const ENDS_SHOWN: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Forwards,
    Backwards,
}

/// What a search makes of a step.
enum Choice {
    Avoid,
    Follow,
    Stop,
}

pub(super) struct Witnesses<'m> {
    model: &'m Model<'m>,
    budget: usize,
}

/// A path on which a variable is not set.
pub(super) struct Witness<'m> {
    steps: Vec<&'m Step>,
    /// The last step at which another choice would have set it.
    pub parting: Option<&'m Step>,
    /// A write that other paths pass.
    pub write: Option<&'m Write>,
}

impl<'m> Witnesses<'m> {
    pub fn new(model: &'m Model<'m>) -> Witnesses<'m> {
        Witnesses { model, budget: BUDGET }
    }

    /// A shortest path to `point` that does not set the variable.
    pub fn without(&mut self, variable: VariableId, point: Point, analysis: &mut Analysis) -> Option<Witness<'m>> {
        let store = analysis.store;
        let mut steps = self.search(point, Direction::Backwards, |step| {
            if analysis.is_set_by(variable, step, EveryPath) {
                Choice::Avoid
            } else if step.starts_afresh(store) {
                Choice::Stop
            } else {
                follow_if(!analysis.is_set(variable, step.from, EveryPath))
            }
        })?;
        // Who called is of no interest for locals.
        if store == Store::Locals {
            steps.remove(0);
        }
        let steps = steps.into_iter().flat_map(|step| self.spelled_out(step, variable, analysis)).collect();
        let mut witness = Witness { steps, parting: None, write: None };
        if analysis.is_set(variable, point, SomePath) {
            self.find_write(&mut witness, variable, point, analysis);
        }
        Some(witness)
    }

    /// The same for a key of the parent's dictionary, as a branch inherits it.
    pub fn without_inherited(&mut self, key: VariableId, point: Point, analysis: &mut Analysis) -> Option<Witness<'m>> {
        let within = self.search(point, Direction::Backwards, |step| match step.link {
            Link::Enters { inherits: true, .. } if !analysis.is_set(key, step.from, EveryPath) => Choice::Stop,
            _ => follow_if(!step.starts_afresh(Store::Dictionary)),
        })?;
        let mut witness = self.without(key, within[0].from, analysis)?;
        witness.steps.extend(within);
        Some(witness)
    }

    /// A write of the variable that can happen after `point`, in the same store.
    pub fn write_after(&mut self, variable: VariableId, point: Point, store: Store) -> Option<&'m Write> {
        let model = self.model;
        let mut found = None;
        self.search(point, Direction::Forwards, |step| {
            if step.starts_afresh(store) {
                return Choice::Avoid;
            }
            found = written_by(model, step, variable);
            if found.is_some() { Choice::Stop } else { Choice::Follow }
        });
        found
    }

    /// Whether a parallel node starts the dictionary that `point` works on, on some path.
    pub fn is_in_branch(&mut self, point: Point) -> bool {
        let fork = self.search(point, Direction::Backwards, |step| match step.starts_afresh(Store::Dictionary) {
            true if step.from != HOST => Choice::Stop,
            is_root => follow_if(!is_root),
        });
        fork.is_some()
    }

    /// The step to a `start` node's handler stands for a path to some node that fails.
    fn spelled_out(&mut self, step: &'m Step, variable: VariableId, analysis: &mut Analysis) -> Vec<&'m Step> {
        let Link::Runs { from, exit: Exit::Fails, shared: Some(Store::Locals) } = step.link else { return vec![step] };
        let failing = self.search(from, Direction::Forwards, |step| {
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

    fn find_write(&mut self, witness: &mut Witness<'m>, variable: VariableId, point: Point, analysis: &mut Analysis) {
        let store = analysis.store;
        let setting =
            self.search(point, Direction::Backwards, |step| match analysis.is_set_by(variable, step, SomePath) {
                true => Choice::Stop,
                false => follow_if(!step.starts_afresh(store)),
            });
        let Some(&setting) = setting.as_ref().and_then(|steps| steps.first()) else { return };
        witness.write = written_by(self.model, setting, variable)
            .or_else(|| self.write_after(variable, setting.runs(store)?.0, store));

        let on_path: HashMap<Point, usize> =
            witness.steps.iter().enumerate().map(|(at, step)| (step.from, at)).collect();
        let write_point = witness.write.map_or(setting.from, |write| write.point);
        let parts_at = match on_path.contains_key(&write_point) {
            true => Some(write_point),
            false => {
                let detour = self.search(write_point, Direction::Backwards, |step| match step.from {
                    // It is set only after the read, on the way round to it again.
                    from if from == point || step.starts_afresh(store) => Choice::Avoid,
                    from if on_path.contains_key(&from) => Choice::Stop,
                    _ => Choice::Follow,
                });
                detour.map(|steps| steps[0].from)
            }
        };
        let rest = parts_at.map_or(&[][..], |point| &witness.steps[on_path[&point]..]);
        witness.parting = rest.iter().copied().find(|step| step.way != Way::Within || step.runs(store).is_some());
    }

    /// The steps, in the order in which they run, of a shortest walk from `start` to a step at which `choose` stops.
    fn search(
        &mut self,
        start: Point,
        direction: Direction,
        mut choose: impl FnMut(&'m Step) -> Choice,
    ) -> Option<Vec<&'m Step>> {
        let paths = &self.model.paths;
        let is_forwards = direction == Direction::Forwards;
        let index = if is_forwards { &paths.leaving } else { &paths.arriving };
        let near = |step: &Step| if is_forwards { step.from } else { step.to };
        let far = |step: &Step| if is_forwards { step.to } else { step.from };
        let mut reached_by: HashMap<Point, &Step> = HashMap::default();
        let mut waiting = VecDeque::from([start]);
        while let Some(point) = waiting.pop_front() {
            for step in index.get(point).iter().map(|&step| paths.step(step)) {
                self.budget = self.budget.saturating_sub(1 + step.marks.len());
                if self.budget == 0 {
                    return None;
                }
                match choose(step) {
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
                        waiting.push_back(far(step));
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

fn written_by<'m>(model: &'m Model, step: &Step, variable: VariableId) -> Option<&'m Write> {
    model.paths.marks(step).iter().find_map(|mark| match *mark {
        Mark::Sets(write) => Some(&model.usage.writes[write as usize]).filter(|write| write.variable == variable),
        _ => None,
    })
}

impl Witness<'_> {
    /// The node at which the path begins.
    pub fn origin(&self, paths: &Paths) -> Option<Site> {
        self.steps.iter().find_map(|step| paths.sites[step.from as usize])
    }

    /// The nodes that fail on it.
    pub fn failures(&self, paths: &Paths) -> impl Iterator<Item = Site> {
        self.steps.iter().filter(|step| step.way == Way::Error).filter_map(|step| paths.sites[step.from as usize])
    }

    /// Whether it passes any node before that of the read.
    pub fn has_nodes(&self) -> bool {
        self.steps.iter().any(|step| step.way != Way::Within)
    }

    /// Such as `main → check (onFalse) → reply`. A long path keeps its ends and the place where it parts.
    pub fn draw(&self, model: &Model, end: Site) -> String {
        let name = |site: Site| {
            let id = excerpt(&model.node(site).id.text);
            if site.file == end.file {
                id.into_owned()
            } else {
                format!("{}.{id}", model.project.file(site.file).controller)
            }
        };
        let departures: Vec<_> = self.steps.iter().filter(|step| step.way != Way::Within).collect();
        let is_short = departures.len() <= 2 * ENDS_SHOWN + 1;
        let mut parts = Vec::new();
        for (at, &&step) in departures.iter().enumerate() {
            let is_shown = is_short
                || at < ENDS_SHOWN - 1
                || at + ENDS_SHOWN > departures.len()
                || self.parting.is_some_and(|parting| parting.from == step.from);
            match model.paths.sites[step.from as usize].filter(|_| is_shown) {
                Some(site) => parts.push(name(site) + &note(step.way)),
                None if parts.last().is_some_and(|last| last != "…") => parts.push("…".to_owned()),
                None => {}
            }
        }
        parts.push(name(end));
        parts.join(" → ")
    }
}

fn note(way: Way) -> String {
    let note = match way {
        Way::Within | Way::Output(Output::Next) => return String::new(),
        Way::Output(Output::Case(index)) => return format!(" (case {})", index + 1),
        Way::Output(Output::OnTrue) => "onTrue",
        Way::Output(Output::OnFalse) => "onFalse",
        Way::Output(Output::Body) => "body",
        Way::NoCase => "no case holds",
        Way::NoPasses => "no passes",
        Way::Error => "fails",
        Way::Interrupted => "interrupted",
    };
    format!(" ({note})")
}
