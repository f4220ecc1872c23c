//! Solves a dataflow problem in which each step only adds members to a set, such as "which variables are set?".
//!
//! The fact is one set for each [`Store`]. The problem takes two runs of the engine. The first goes backwards from the
//! exits, and finds what is added *between* the start of each call and each of its exits. Those sets are the summaries
//! of calls. The second goes forwards from the host, and finds what has been added *before* each point. No step removes
//! a member, so both are exact, even for recursive calls.

use foldhash::HashMap;

use super::sets::{Set, Sets};
use crate::analysis::engine::{Analysis, Budget, Dependents, OutOfBudget, Position, Solver};
use crate::cfg::{Cfg, Exit, HOST, Point, Step, StepKind, Store, shares};
use crate::graph::Vertex;

/// One set for each store, indexed by `Store`.
pub(crate) type ByStore = [Set; 4];

const NOTHING: ByStore = [Set::EMPTY; 4];

/// Selects the "must" or the "may" analysis.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Quantifier {
    EveryPath,
    SomePath,
}

impl Quantifier {
    /// Returns the fact where there is no path at all.
    fn without_paths(self) -> ByStore {
        if self == Quantifier::EveryPath { [Set::FULL; 4] } else { NOTHING }
    }

    fn join(self, sets: &mut Sets, known: ByStore, new: ByStore) -> ByStore {
        std::array::from_fn(|at| match self {
            Quantifier::EveryPath => sets.intersection(known[at], new[at]),
            Quantifier::SomePath => sets.union(known[at], new[at]),
        })
    }
}

pub(crate) struct Problem<'a, Add> {
    pub cfg: &'a Cfg<'a>,
    pub sets: &'a mut Sets,
    pub quantifier: Quantifier,
    /// Whether a run can take the step with each index.
    pub is_open: &'a dyn Fn(u32) -> bool,
    /// Adds what a step itself adds.
    pub add: Add,
}

pub(crate) struct Solution {
    quantifier: Quantifier,
    before: Vec<Option<ByStore>>,
    summaries: HashMap<(Point, Exit), Summary>,
}

#[derive(Default)]
struct Summary {
    added: Option<ByStore>,
    callers: Dependents,
}

impl Solution {
    pub fn reaches(&self, point: Point) -> bool {
        self.before[point as usize].is_some()
    }

    pub fn before(&self, point: Point) -> ByStore {
        self.before[point as usize].unwrap_or(self.quantifier.without_paths())
    }

    /// Returns what is added between a point and an exit. Some step must stand for that pair.
    pub fn between(&self, sets: &mut Sets, from: Point, exit: Exit) -> ByStore {
        let exits = [Some(exit), (exit == Exit::Fails).then_some(Exit::Escapes)].into_iter().flatten();
        let ways = exits.filter_map(|exit| self.summaries.get(&(from, exit))?.added);
        ways.reduce(|one, other| self.quantifier.join(sets, one, other)).unwrap_or(self.quantifier.without_paths())
    }

    /// Returns what a summary step's callee adds to the stores that it shares with its caller.
    pub fn summary(&self, sets: &mut Sets, step: &Step) -> ByStore {
        let StepKind::Summary { from, exit, shared } = step.kind else { return NOTHING };
        let added = self.between(sets, from, exit);
        Store::ALL.map(|store| if shares(shared, store) { added[store as usize] } else { Set::EMPTY })
    }
}

impl<Add: Fn(&mut Sets, &mut ByStore, &Step)> Problem<'_, Add> {
    pub fn solve(mut self) -> Result<Solution, OutOfBudget> {
        let cfg = self.cfg;
        let (before, summaries) = (vec![None; cfg.sites.len()], HashMap::default());
        let mut solution = Solution { quantifier: self.quantifier, before, summaries };
        cfg.steps
            .iter()
            .flat_map(|step| summarised(cfg, step))
            .for_each(|pair| _ = solution.summaries.entry(pair).or_default());
        let is_needed = needed_summaries(cfg);
        if !solution.summaries.is_empty() {
            let mut solver = Solver::new(0, Budget::DEFAULT);
            let mut between = Between { problem: &mut self, solution: &mut solution };
            for exit in Exit::ALL {
                let last_steps = cfg.incoming.get(exit.point()).iter();
                for &index in last_steps.filter(|&&it| is_needed[cfg.unit(cfg.step(it).from) as usize][exit as usize]) {
                    solver.seed(between.last_step_vertex(index), NOTHING);
                }
            }
            solver.run(&mut between)?;
        }
        let mut solver = Solver::new(cfg.sites.len(), Budget::DEFAULT);
        solver.seed(HOST, NOTHING);
        solver.run(&mut Before { problem: &mut self, solution: &mut solution })?;
        Ok(solution)
    }

    fn join(&mut self, known: &mut ByStore, new: ByStore) -> bool {
        let joined = self.quantifier.join(self.sets, *known, new);
        std::mem::replace(known, joined) != joined
    }

    fn along(&mut self, step: &Step, mut fact: ByStore, solution: &Solution) -> ByStore {
        match step.kind {
            StepKind::Summary { .. } => {
                let added = solution.summary(self.sets, step);
                fact = std::array::from_fn(|at| self.sets.union(fact[at], added[at]));
            }
            StepKind::Enters { .. } => {
                fact = Store::ALL.map(|store| if step.resets(store) { Set::EMPTY } else { fact[store as usize] });
            }
            StepKind::Normal | StepKind::EntersProtected | StepKind::Impossible => {}
        }
        (self.add)(self.sets, &mut fact, step);
        fact
    }
}

/// Returns, for each unit, whether a summary of each exit is needed. That of a failure is needed only if some handler
/// can catch the failure.
fn needed_summaries(cfg: &Cfg<'_>) -> Vec<[bool; Exit::ALL.len()]> {
    let mut is_needed = vec![[false; Exit::ALL.len()]; cfg.structure.unit_count as usize];
    let (mut pending, mut passed_on) = (Vec::new(), HashMap::<_, Vec<_>>::default());
    for step in &cfg.steps {
        let callee = summarised(cfg, step).map(|(from, exit)| (cfg.unit(from), exit));
        match [Exit::Fails, Exit::Escapes].into_iter().find(|exit| exit.point() == step.to) {
            Some(exit) => callee.for_each(|it| passed_on.entry((cfg.unit(step.from), exit)).or_default().push(it)),
            None => pending.extend(callee),
        }
    }
    while let Some((unit, exit)) = pending.pop() {
        is_needed[unit as usize][exit as usize] = true;
        pending.extend(passed_on.remove(&(unit, exit)).into_iter().flatten());
    }
    is_needed
}

/// Returns the pairs of a point and an exit for which a step stands.
fn summarised(cfg: &Cfg<'_>, step: &Step) -> impl Iterator<Item = (Point, Exit)> + use<> {
    let pairs = match step.kind {
        // A caller does not distinguish the two kinds of failure.
        StepKind::Summary { from, exit: Exit::Fails, .. } if cfg.entry_at(from).is_some() => {
            [Some((from, Exit::Fails)), Some((from, Exit::Escapes))]
        }
        StepKind::Summary { from, exit, .. } => [Some((from, exit)), None],
        _ => [None, None],
    };
    pairs.into_iter().flatten()
}

/// The forward analysis. Its vertices are the points.
struct Before<'p, 'a, Add> {
    problem: &'p mut Problem<'a, Add>,
    solution: &'p mut Solution,
}

impl<Add: Fn(&mut Sets, &mut ByStore, &Step)> Analysis for Before<'_, '_, Add> {
    type Fact = ByStore;

    fn is_head(&self, point: Point) -> bool {
        self.problem.cfg.incoming.get(point).len() > 1
    }

    fn position(&self, point: Point) -> Position {
        Position { group: 0, order: self.problem.cfg.order(point) }
    }

    fn join(&mut self, _: Point, known: &mut ByStore, new: ByStore) -> bool {
        self.problem.join(known, new)
    }

    fn transfer(&mut self, point: Point, fact: ByStore, solver: &mut Solver<ByStore>) {
        let cfg = self.problem.cfg;
        self.solution.before[point as usize] = Some(fact);
        for &index in cfg.outgoing.get(point) {
            let step = cfg.step(index);
            if step.to > HOST && (self.problem.is_open)(index) {
                solver.send(step.to, self.problem.along(step, fact, self.solution));
            }
        }
    }
}

/// The backward analysis. It has a vertex for each pair of a point and an exit, and then one for each step into an exit.
struct Between<'p, 'a, Add> {
    problem: &'p mut Problem<'a, Add>,
    solution: &'p mut Solution,
}

const EXITS: u32 = Exit::ALL.len() as u32;

impl<Add: Fn(&mut Sets, &mut ByStore, &Step)> Between<'_, '_, Add> {
    fn last_step_vertex(&self, index: u32) -> Vertex {
        self.problem.cfg.len() * EXITS + index
    }

    fn last_step(&self, vertex: Vertex) -> Option<u32> {
        vertex.checked_sub(self.problem.cfg.len() * EXITS)
    }

    fn send_back(&mut self, index: u32, exit: Exit, fact: ByStore, solver: &mut Solver<ByStore>) {
        let (cfg, step) = (self.problem.cfg, self.problem.cfg.step(index));
        let is_caught = step.kind == StepKind::EntersProtected && exit == Exit::Fails;
        if step.enters() || is_caught || !(self.problem.is_open)(index) {
            return;
        }
        for pair in summarised(cfg, step) {
            solver.depend_on(&mut self.solution.summaries.entry(pair).or_default().callers);
        }
        solver.send(step.from * EXITS + exit as u32, self.problem.along(step, fact, self.solution));
    }
}

impl<Add: Fn(&mut Sets, &mut ByStore, &Step)> Analysis for Between<'_, '_, Add> {
    type Fact = ByStore;

    fn is_head(&self, vertex: Vertex) -> bool {
        self.problem.cfg.outgoing.get(vertex / EXITS).len() > 1
    }

    fn position(&self, vertex: Vertex) -> Position {
        let cfg = self.problem.cfg;
        let point = self.last_step(vertex).map_or(vertex / EXITS, |index| cfg.step(index).from);
        // A step into an exit comes just before the point that it leaves.
        let order = 2 * (cfg.len() - cfg.order(point)) + u32::from(self.last_step(vertex).is_none());
        Position { group: cfg.unit(point), order }
    }

    fn join(&mut self, _: Vertex, known: &mut ByStore, new: ByStore) -> bool {
        self.problem.join(known, new)
    }

    fn transfer(&mut self, vertex: Vertex, fact: ByStore, solver: &mut Solver<ByStore>) {
        let cfg = self.problem.cfg;
        if let Some(index) = self.last_step(vertex) {
            return self.send_back(index, Exit::ALL[cfg.step(index).to as usize], fact, solver);
        }
        let (point, exit) = (vertex / EXITS, Exit::ALL[(vertex % EXITS) as usize]);
        if let Some(summary) = self.solution.summaries.get_mut(&(point, exit)) {
            let has_changed = match &mut summary.added {
                Some(known) => self.problem.join(known, fact),
                unknown => unknown.replace(fact).is_none(),
            };
            if has_changed {
                solver.update(&mut summary.callers);
            }
        }
        cfg.incoming.get(point).iter().for_each(|&index| self.send_back(index, exit, fact, solver));
    }
}
