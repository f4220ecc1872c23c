//! Type inference as an analysis for the dataflow engine. Its fact is the [`State`] at a point.
//!
//! Besides its own state, a block can depend on what a callee returns and changes, and on the join of all writes to a
//! session, `agent.` or `conv.` variable. Each visit to a step replaces its earlier types and problems, so those of the
//! final state remain.
//!
//! The analysis first follows the paths from the roots. It then does the same from each node that those do not reach,
//! so that the editor has types in a flow that is not connected yet. If the engine's budget runs out, the states are
//! not safe to use. The analysis then starts again, and looks at each node alone.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::calls::{Changes, Unit, private_keys};
use super::evidence::{Cause, Origin};
use super::lattice::Type;
use super::state::{Marks, State, Variables};
use super::validation::ComparisonBudget;
use super::visit::Visit;
use super::{Types, declaration};
use crate::Sources;
use crate::analysis::engine::{Analysis, Budget, Dependents, OutOfBudget, Position, Solver};
use crate::cfg::{Cfg, Exit, HOST, Point, StepKind, VariableId};
use crate::diagnostic::Suggester;
use crate::ir::{EntryId, File, FileId, Node, Service};
use crate::span::Span;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    FromRoots,
    Unreached,
    EachNodeAlone,
}

/// The information that all nodes of a file share.
pub(super) struct FileInfo<'p> {
    /// The types of the custom variables.
    pub read_only: HashMap<&'p str, Type>,
    pub constants: HashMap<&'p str, Type>,
    /// Whether the file has invalid nodes or edges. Paths may then be missing, so the types that pass from node to node
    /// are only assumed.
    pub has_invalid_parts: bool,
}

pub(super) struct Inference<'c, 'p> {
    pub cfg: &'c Cfg<'p>,
    pub sources: &'c Sources,
    pub types: Types,
    pub phase: Phase,
    pub files: Vec<FileInfo<'p>>,
    pub units: Vec<Unit>,
    /// For each variable, whether only one unit needs its type. The list is empty if all types are needed.
    pub is_private: Vec<bool>,
    /// What the global nodes of each file may change before they resume a question.
    pub interruptions: BTreeMap<FileId, Changes>,
    /// For each session, `agent.` and `conv.` variable, the join of everything that any node writes to it.
    pub ever_written: HashMap<VariableId, (Type, Dependents)>,
    /// Whether some writes or calls are unknown, because they are invalid.
    pub is_incomplete: bool,
    pub has_scripts: bool,
    /// Whether some script may set session keys that it does not name.
    pub has_unknown_session_writes: bool,
    /// The cached types of `exc` and of the system variables.
    pub provided: HashMap<&'p str, Type>,
    pub suggester: Suggester,
    pub comparison_budget: ComparisonBudget,
    pub work: usize,
    /// The types that the current visit has found.
    pub values: Vec<(Span, Type)>,
    /// The points that an earlier phase has visited.
    is_finished: Vec<bool>,
}

impl Types {
    /// Infers the types of a project. With `keeps_states`, it keeps the types of all variables at each point too.
    pub(in crate::analysis) fn of(cfg: &Cfg<'_>, sources: &Sources, keeps_states: bool, budget: Budget) -> Types {
        let mut inference = Inference::new(cfg, sources, keeps_states);
        if inference.follow_paths(budget).is_err() {
            inference = Inference::new(cfg, sources, keeps_states);
            (inference.phase, inference.types.is_incomplete) = (Phase::EachNodeAlone, true);
            _ = inference.visit_remaining(&mut Solver::new(cfg.sites.len(), Budget::UNLIMITED));
        }
        inference.types
    }
}

impl<'c, 'p> Inference<'c, 'p> {
    fn new(cfg: &'c Cfg<'p>, sources: &'c Sources, keeps_states: bool) -> Inference<'c, 'p> {
        let project = cfg.project;
        let files: Vec<_> = (0..).map(FileId).zip(&project.files).map(|(id, file)| FileInfo::of(id, file)).collect();
        let script = |(_, node): (_, &'p Node)| match node.service() {
            Some(Service::Script(script)) => Some(script),
            _ => None,
        };
        let scripts = Vec::from_iter(project.nodes().filter_map(script));
        let types = Types {
            writes: vec![Type::ANY; cfg.usage.writes.len()],
            dead_steps: vec![false; cfg.steps.len()],
            ranges: vec![0..0; cfg.steps.len()],
            values: Vec::with_capacity(3 * cfg.usage.reads.len()),
            states: vec![None; if keeps_states { cfg.sites.len() } else { 0 }],
            ..Types::default()
        };
        Inference {
            cfg,
            sources,
            types,
            phase: Phase::FromRoots,
            units: Unit::all(cfg),
            is_private: if keeps_states { Vec::new() } else { private_keys(cfg) },
            interruptions: BTreeMap::new(),
            ever_written: HashMap::default(),
            is_incomplete: cfg.has_unknown_paths
                || cfg.has_unknown_writes
                || files.iter().any(|it| it.has_invalid_parts),
            has_scripts: !scripts.is_empty(),
            has_unknown_session_writes: scripts.iter().any(|script| script.may_write_any_session_key()),
            files,
            provided: HashMap::default(),
            suggester: Suggester::default(),
            comparison_budget: ComparisonBudget::default(),
            work: 0,
            values: Vec::new(),
            is_finished: vec![false; cfg.sites.len()],
        }
    }

    fn follow_paths(&mut self, budget: Budget) -> Result<(), OutOfBudget> {
        let cfg = self.cfg;
        let mut solver = Solver::new(cfg.sites.len(), budget);
        for entry in (0..cfg.project.entries.len() as u32).map(EntryId) {
            let unknown = State { is_unconditional: true, ..State::default() };
            // An invalid call may have been meant for any entry, and may have passed it anything.
            if cfg.has_unknown_paths && !self.has_usual_start(entry) {
                solver.seed(cfg.entry_point(entry), unknown);
            } else if cfg.roots.is_root(entry) || cfg.roots.is_handoff_target(entry) {
                let state = State { locals: self.unknown_arguments(entry), dictionary: Variables::empty(), ..unknown };
                solver.seed(cfg.entry_point(entry), state);
            }
        }
        solver.run(self)?;
        self.phase = Phase::Unreached;
        self.visit_remaining(&mut solver)
    }

    /// Whether a run starts at this entry, whatever the invalid parts of the project were meant to be.
    fn has_usual_start(&self, entry: EntryId) -> bool {
        self.cfg.roots.is_root(entry) && self.cfg.project.entries.len() == 1
    }

    fn visit_remaining(&mut self, solver: &mut Solver<State>) -> Result<(), OutOfBudget> {
        let cfg = self.cfg;
        (0..).zip(&mut self.is_finished).for_each(|(point, is_finished)| *is_finished = solver.has_visited(point));
        let mut remaining = Vec::from_iter((HOST + 1..cfg.len()).filter(|&point| !solver.has_visited(point)));
        remaining.sort_by_key(|&point| cfg.order(point));
        for point in remaining {
            if !solver.has_visited(point) {
                solver.seed(point, State::default());
                solver.run(self)?;
            }
        }
        Ok(())
    }

    /// Whether the current phase passes a state from one point to another.
    pub fn follows(&self, from: Point, to: Point) -> bool {
        match (self.phase, self.cfg.sites[to as usize]) {
            (_, None) => false,
            (Phase::FromRoots | Phase::Unreached, _) => !self.is_finished[to as usize],
            (Phase::EachNodeAlone, Some(site)) => {
                self.cfg.sites[from as usize] == Some(site) && self.cfg.order(from) < self.cfg.order(to)
            }
        }
    }
}

impl Analysis for Inference<'_, '_> {
    type Fact = State;

    fn is_head(&self, point: Point) -> bool {
        self.cfg.incoming.get(point).len() > 1 || self.cfg.entry_at(point).is_some()
    }

    fn position(&self, point: Point) -> Position {
        Position { group: self.cfg.unit(point), order: self.cfg.order(point) }
    }

    fn join(&mut self, point: Point, known: &mut State, new: State) -> bool {
        known.join_in_place(&new, self.cfg.order(point), &mut self.work)
    }

    fn transfer(&mut self, point: Point, mut state: State, solver: &mut Solver<State>) {
        let cfg = self.cfg;
        let Some(site) = cfg.sites[point as usize] else { return };
        let is_doubtful = self.phase != Phase::FromRoots || self.files[site.file.0 as usize].has_invalid_parts;
        if is_doubtful && point == cfg.node_point(site) {
            state.mark_all(Marks::ASSUMED);
        }
        if let Some(kept) = self.types.states.get_mut(point as usize) {
            *kept = Some(state.clone());
        }
        // No type is needed after a failure that the call does not handle.
        let is_followed = |&&index: &&u32| ![Exit::Fails.point(), Exit::Escapes.point()].contains(&cfg.step(index).to);
        let mut steps = cfg.outgoing.get(point).iter().filter(is_followed).peekable();
        while let Some(&index) = steps.next() {
            let mut state = if steps.peek().is_some() { state.clone() } else { std::mem::take(&mut state) };
            // The author has allowed for this path, so its types count. But it is no reason to expect null.
            if cfg.step(index).kind == StepKind::Impossible {
                state.mark_all(Marks::WITHOUT_GAPS);
                state.is_dead = true;
            }
            let problems = Visit::new(self, solver, site, index, state).step();
            self.types.record(index, &mut self.values);
            match problems.is_empty() {
                true => self.types.problems.remove(&index),
                false => self.types.problems.insert(index, problems),
            };
        }
    }

    fn take_work(&mut self) -> usize {
        std::mem::take(&mut self.work)
    }
}

impl<'p> FileInfo<'p> {
    fn of(id: FileId, file: &'p File) -> FileInfo<'p> {
        let custom = file.variables.iter().map(|each| (each.name.text.as_str(), declaration::of_host_value(each, id)));
        let constants = file.constants.iter().map(|(name, value)| {
            let origin = Origin { file: id, span: name.span, cause: Cause::Declared };
            (name.text.as_str(), Type::of(value).or_origin(Some(origin)))
        });
        FileInfo {
            read_only: custom.collect(),
            constants: constants.collect(),
            has_invalid_parts: file.has_invalid_nodes
                || file.has_invalid_entries
                || file.nodes.iter().any(|node| node.has_invalid_edges),
        }
    }
}
