//! The worklist algorithm that visits nodes until their states reach a fixpoint.
//!
//! The solver stores a [`State`] for each block head. Visiting a node passes a state to its successors, and a head is
//! queued again whenever its state grows. Two other things can queue a head: the return state of an entry that it
//! calls, and the join of all writes to a session, `agent.` or `conv.` variable that it reads.
//!
//! Each visit replaces the node's earlier findings, so only the findings for the final state are reported. If the
//! [`Budget`] runs out first, the intermediate states are not safe to use. The solver then discards them, and checks
//! each node alone with all variables unknown.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::declaration::ComparisonBudget;
use super::lattice::{Cause, Keys, Origin, Type};
use super::queries::Log;
use super::schedule::Schedule;
use super::state::{State, VariableId, Variables};
use super::visit::Visit;
use super::{declaration, provided};
use crate::check::roots::root_entries;
use crate::diagnostic::{Finding, Report, Suggester};
use crate::graph::Vertex;
use crate::ir::{EntryId, File, FileId, NodeKind, Project};
use crate::syntax::SYSTEM_VARIABLES;

/// How much work the solver may do before it gives up and checks each node alone.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    pub base: usize,
    /// The further work allowed, as a multiple of the cost of visiting each node once.
    pub factor: usize,
}

impl Budget {
    /// The normal budget. Ordinary projects need only a small part of it.
    pub const DEFAULT: Budget = Budget { base: 200_000, factor: 60 };
}

/// The information that all nodes of a file share.
pub(super) struct FileInfo<'p> {
    /// The types of the custom variables.
    pub read_only: HashMap<&'p str, Type>,
    pub constants: HashMap<&'p str, Type>,
    /// Whether the file has invalid nodes or edges. Paths may then be missing, so no types are passed from node to
    /// node.
    pub has_invalid_parts: bool,
    /// Whether a global node may set variables and then resume the interrupted question.
    pub resumes_with_writes: bool,
}

/// The state and value with which the calls of a unit return, and the heads that depend on them.
#[derive(Default)]
struct Exit {
    returns: Option<(State, Type)>,
    callers: BTreeSet<Vertex>,
}

pub(super) struct Solver<'p> {
    pub project: &'p Project,
    pub schedule: Schedule<'p>,
    pub files: Vec<FileInfo<'p>>,
    pub controllers: Vec<u32>,
    pub variables: Variables,
    /// Whether some writes or calls are unknown, because they are invalid or the solver did not reach them.
    pub incomplete: bool,
    /// Whether the fixpoint iteration is over, so that each remaining node is checked alone.
    stopped: bool,
    pub has_scripts: bool,
    pub suggester: Suggester,
    pub comparison_budget: ComparisonBudget,
    pub work: usize,
    /// A record of the inferred types, which is kept only for the editor.
    pub log: Option<Log>,
    /// The cached types of `exc` and of the system variables, in that order.
    provided: [Option<Type>; 1 + SYSTEM_VARIABLES.len()],
    /// The nodes of the current block that are still to be visited, each with its state.
    block: Vec<(Vertex, State)>,
    head: Vertex,
    states: HashMap<Vertex, State>,
    exits: HashMap<u32, Exit>,
    /// For each variable, the heads that depend on the join of all its writes.
    readers: HashMap<VariableId, BTreeSet<Vertex>>,
    /// The heads to visit, sorted by unit, sweep and order. Callees reach their fixpoint first. Each unit is swept from
    /// start to end, so that the second iteration of one loop does not cause everything after it to be visited again.
    queue: BTreeSet<(u32, u32, u32, Vertex)>,
    queued: Vec<bool>,
    /// For each unit, the sweep and the order of the head that was visited last.
    cursors: Vec<(u32, u32)>,
    /// The findings of each node's latest visit, which saw its final state.
    findings: BTreeMap<Vertex, Vec<Finding>>,
}

impl<'p> Solver<'p> {
    pub fn new(project: &'p Project) -> Solver<'p> {
        let schedule = Schedule::of(project);
        let files: Vec<_> = (0..).zip(&project.files).map(|(id, file)| FileInfo::of(FileId(id), file)).collect();
        let mut numbers = HashMap::default();
        let controllers = (0..).zip(&project.files).map(|(id, file)| *numbers.entry(&file.controller).or_insert(id));
        let nodes = || project.files.iter().flat_map(|file| &file.nodes);
        Solver {
            project,
            controllers: controllers.collect(),
            variables: Variables::default(),
            incomplete: files.iter().any(|file| file.has_invalid_parts)
                || nodes().any(|node| {
                    node.has_invalid_fields || node.kind.entry_names().iter().any(|name| name.entry.is_none())
                }),
            has_scripts: nodes().any(|node| matches!(node.kind, NodeKind::Script(_))),
            files,
            suggester: Suggester::default(),
            comparison_budget: ComparisonBudget::default(),
            stopped: false,
            work: 0,
            log: None,
            provided: Default::default(),
            block: Vec::new(),
            head: 0,
            states: HashMap::default(),
            exits: HashMap::default(),
            readers: HashMap::default(),
            queue: BTreeSet::new(),
            queued: vec![false; schedule.count()],
            cursors: vec![(0, 0); schedule.count()],
            findings: BTreeMap::new(),
            schedule,
        }
    }

    pub fn solve(&mut self, budget: Budget, report: &mut Report) {
        let vertices = 1..self.schedule.count() as Vertex;
        for (entry, is_root) in (0..).map(EntryId).zip(root_entries(self.project)) {
            if is_root || self.incomplete {
                let state = State { changed: Some(Default::default()), is_unconditional: true, ..State::default() };
                self.flow(self.schedule.start(entry), state);
            }
        }
        for vertex in vertices.clone() {
            if self.schedule.node(vertex).2.global.is_some() {
                self.flow(vertex, State { concurrent: true, ..State::default() });
            }
        }
        let mut visited = vec![false; self.schedule.count()];
        if !self.run_to_fixpoint(budget, &mut visited) {
            visited.fill(false);
            self.variables.written.fill(Type::ANY);
        }
        // Each node that was not reached is checked alone.
        (self.incomplete, self.stopped) = (true, true);
        for vertex in vertices.filter(|&vertex| !visited[vertex as usize]) {
            self.visit(vertex, State::default());
            self.block.clear();
        }
        for (vertex, findings) in std::mem::take(&mut self.findings) {
            let (file, node, _) = self.schedule.node(vertex);
            let allows = |finding: &Finding| self.project.file(file).allows(node, finding.code);
            report.add_at(file, node, findings.into_iter().filter(|finding| !allows(finding)));
        }
    }

    /// Processes the queue until it is empty. Returns false if the budget runs out first.
    fn run_to_fixpoint(&mut self, Budget { base, factor }: Budget, visited: &mut [bool]) -> bool {
        let mut budget = base;
        while let Some((unit, sweep, order, head)) = self.queue.pop_first() {
            (self.cursors[unit as usize], self.queued[head as usize], self.head) = ((sweep, order), false, head);
            self.block.push((head, self.states[&head].clone()));
            while let Some((vertex, state)) = self.block.pop() {
                let cost = self.visit(vertex, state);
                self.work += cost;
                if !std::mem::replace(&mut visited[vertex as usize], true) {
                    budget += factor * cost;
                }
                if self.work > budget {
                    return false;
                }
            }
        }
        true
    }

    /// Visits one node, and returns the cost of the visit.
    fn visit(&mut self, vertex: Vertex, state: State) -> usize {
        let mut visit = Visit::new(self, vertex, state);
        visit.node();
        let Visit { findings, cost, .. } = visit;
        match findings.is_empty() {
            true => self.findings.remove(&vertex),
            false => self.findings.insert(vertex, findings),
        };
        cost
    }

    /// Returns the type of `exc` or of a system variable, or `None` for any other name.
    pub fn provided(&mut self, name: &str) -> Option<Type> {
        let at = ["exc"].iter().chain(&SYSTEM_VARIABLES).position(|&known| known == name)?;
        let make = || if at == 0 { provided::error() } else { provided::system_variable(name) };
        Some(self.provided[at].get_or_insert_with(make).clone())
    }

    /// Records that control can reach `vertex` in this state.
    pub fn flow(&mut self, vertex: Vertex, state: State) {
        if !self.schedule.is_head[vertex as usize] {
            return self.block.push((vertex, state));
        }
        let grew = match self.states.get_mut(&vertex) {
            Some(known) => known.join_in_place(&state, &mut self.work),
            None => self.states.insert(vertex, state).is_none(),
        };
        if grew {
            self.enqueue(vertex);
        }
    }

    fn enqueue(&mut self, head: Vertex) {
        self.work += 1;
        if !std::mem::replace(&mut self.queued[head as usize], true) {
            let (unit, order) = (self.schedule.unit[head as usize], self.schedule.order[head as usize]);
            let (sweep, reached) = self.cursors[unit as usize];
            self.queue.insert((unit, sweep + u32::from(order < reached), order, head));
        }
    }

    /// Records that the call which contains `vertex` can return `value` in this state.
    pub fn leave(&mut self, vertex: Vertex, mut state: State, value: Type) {
        state.locals = Default::default();
        let exit = self.exits.entry(self.schedule.unit[vertex as usize]).or_default();
        let grew = match &mut exit.returns {
            Some((known, returned)) => known.join_in_place(&state, &mut self.work) | returned.join_in_place(&value),
            None => exit.returns.replace((state, value)).is_none(),
        };
        if grew {
            // Each caller registers itself again when it is visited.
            std::mem::take(&mut exit.callers).into_iter().for_each(|caller| self.enqueue(caller));
        }
    }

    /// Returns the state and value with which `entry` is known to return so far. The current block is visited again
    /// when they grow.
    pub fn returns(&mut self, entry: EntryId) -> Option<(State, Type)> {
        if self.stopped || self.files[self.project.entries[entry.0 as usize].file.0 as usize].has_invalid_parts {
            return Some((State::default(), Type::ANY));
        }
        let exit = self.exits.entry(self.schedule.unit[self.schedule.start(entry) as usize]).or_default();
        exit.callers.insert(self.head);
        exit.returns.clone()
    }

    /// Returns the join of all writes to a variable so far. The current block is visited again when it grows.
    pub fn ever_written(&mut self, id: VariableId) -> Type {
        self.readers.entry(id).or_default().insert(self.head);
        self.variables.written[id as usize].clone()
    }

    pub fn note_write(&mut self, id: VariableId, value: &Type) {
        if self.variables.written[id as usize].join_in_place(value) {
            self.readers.remove(&id).into_iter().flatten().for_each(|reader| self.enqueue(reader));
        }
    }
}

impl<'p> FileInfo<'p> {
    fn of(id: FileId, file: &'p File) -> FileInfo<'p> {
        let custom = file
            .variables
            .iter()
            .map(|each| (each.name.text.as_str(), declaration::declared_type(each, id, Type::ANY)));
        let constants = file.constants.iter().map(|(name, value)| {
            (
                name.text.as_str(),
                Type::with_keys_of(value, Keys::All).or_origin(Some(Origin {
                    file: id,
                    span: name.span,
                    cause: Cause::Declared,
                })),
            )
        });
        let mut resuming = file.nodes.iter().filter(|node| node.global.as_ref().is_some_and(|global| global.resume));
        FileInfo {
            read_only: custom.collect(),
            constants: constants.collect(),
            has_invalid_parts: file.has_invalid_nodes
                || file.has_invalid_entries
                || file.nodes.iter().any(|node| node.has_invalid_edges),
            resumes_with_writes: resuming.any(|node| !matches!(node.kind, NodeKind::Say { .. })),
        }
    }
}
