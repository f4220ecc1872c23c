//! Visits nodes until their states stop growing.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::effort::Effort;
use super::lattice::{Cause, Keys, Origin, Type};
use super::layout::Layout;
use super::state::{State, VariableId, Variables};
use super::survey::Log;
use super::visit::Visit;
use super::{declaration, provided};
use crate::check::graph::Vertex;
use crate::check::roots::root_entries;
use crate::diagnostic::{Finding, Report, Suggester};
use crate::ir::{EntryId, File, FileId, NodeKind, Project};
use crate::syntax::SYSTEM_VARIABLES;

/// The work allowed. When it runs out, each node is judged by itself.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    pub least: usize,
    /// As a multiple of the work of visiting each node once.
    pub patience: usize,
}

impl Budget {
    /// Ordinary projects need a small part of it.
    pub const ORDINARY: Budget = Budget { least: 200_000, patience: 60 };
}

/// What all the nodes of a file share.
pub(super) struct FileFacts<'p> {
    /// The custom variables.
    pub read_only: HashMap<&'p str, Type>,
    pub constants: HashMap<&'p str, Type>,
    /// Paths through it may be missing, so nothing is carried from node to node.
    pub broken: bool,
    /// A global node may set variables and then ask a question again.
    pub resumes_with_writes: bool,
}

/// How the calls of a unit return.
#[derive(Default)]
struct Exit {
    returns: Option<(State, Type)>,
    callers: BTreeSet<Vertex>,
}

pub(super) struct Solver<'p> {
    pub project: &'p Project,
    pub layout: Layout<'p>,
    pub files: Vec<FileFacts<'p>>,
    pub controllers: Vec<u32>,
    pub variables: Variables,
    /// Some writes or calls could not be read, or were not followed to the end.
    pub incomplete: bool,
    /// States are no longer passed on.
    stopped: bool,
    pub has_scripts: bool,
    pub suggester: Suggester,
    pub effort: Effort,
    pub work: usize,
    /// Kept only for tools.
    pub log: Option<Log>,
    /// `exc`, then the system variables, each once it is needed.
    provided: [Option<Type>; 1 + SYSTEM_VARIABLES.len()],
    /// The nodes to visit with the current head, each with its state.
    trail: Vec<(Vertex, State)>,
    head: Vertex,
    states: HashMap<Vertex, State>,
    exits: HashMap<u32, Exit>,
    /// The heads that depend on all that is written to a variable.
    readers: HashMap<VariableId, BTreeSet<Vertex>>,
    /// Heads by unit, round and order. Callees settle first, and a unit is swept from start to end in rounds, so that
    /// one loop's second pass does not send all that follows it through again.
    queue: BTreeSet<(u32, u32, u32, Vertex)>,
    queued: Vec<bool>,
    /// For each unit, the round and order that it has come to.
    cursors: Vec<(u32, u32)>,
    /// Those of each node's latest visit, which saw its final state.
    findings: BTreeMap<Vertex, Vec<Finding>>,
}

impl<'p> Solver<'p> {
    pub fn new(project: &'p Project) -> Solver<'p> {
        let layout = Layout::of(project);
        let files: Vec<_> = (0..).zip(&project.files).map(|(id, file)| FileFacts::of(FileId(id), file)).collect();
        let mut numbers = HashMap::default();
        let controllers = (0..).zip(&project.files).map(|(id, file)| *numbers.entry(&file.controller).or_insert(id));
        let nodes = || project.files.iter().flat_map(|file| &file.nodes);
        Solver {
            project,
            controllers: controllers.collect(),
            variables: Variables::default(),
            incomplete: files.iter().any(|file| file.broken)
                || nodes()
                    .any(|node| node.lost_fields || node.kind.entry_names().iter().any(|name| name.entry.is_none())),
            has_scripts: nodes().any(|node| matches!(node.kind, NodeKind::Script(_))),
            files,
            suggester: Suggester::default(),
            effort: Effort::default(),
            stopped: false,
            work: 0,
            log: None,
            provided: Default::default(),
            trail: Vec::new(),
            head: 0,
            states: HashMap::default(),
            exits: HashMap::default(),
            readers: HashMap::default(),
            queue: BTreeSet::new(),
            queued: vec![false; layout.count()],
            cursors: vec![(0, 0); layout.count()],
            findings: BTreeMap::new(),
            layout,
        }
    }

    pub fn solve(&mut self, budget: Budget, report: &mut Report) {
        let vertices = 1..self.layout.count() as Vertex;
        for (entry, is_root) in (0..).map(EntryId).zip(root_entries(self.project)) {
            if is_root || self.incomplete {
                let state = State { changed: Some(Default::default()), untested: true, ..State::default() };
                self.flow(self.layout.start(entry), state);
            }
        }
        for vertex in vertices.clone() {
            if self.layout.node(vertex).2.global.is_some() {
                self.flow(vertex, State { concurrent: true, ..State::default() });
            }
        }
        let mut visited = vec![false; self.layout.count()];
        if !self.settle(budget, &mut visited) {
            visited.fill(false);
            self.variables.written.fill(Type::ANY);
        }
        // What was not reached is judged by itself.
        (self.incomplete, self.stopped) = (true, true);
        for vertex in vertices.filter(|&vertex| !visited[vertex as usize]) {
            self.visit(vertex, State::default());
            self.trail.clear();
        }
        for (vertex, findings) in std::mem::take(&mut self.findings) {
            let (file, node, _) = self.layout.node(vertex);
            let allows = |finding: &Finding| self.project.file(file).allows(node, finding.code);
            report.add(file, findings.into_iter().filter(|finding| !allows(finding)));
        }
    }

    /// False if the budget ran out first.
    fn settle(&mut self, Budget { least, patience }: Budget, visited: &mut [bool]) -> bool {
        let mut budget = least;
        while let Some((unit, round, order, head)) = self.queue.pop_first() {
            (self.cursors[unit as usize], self.queued[head as usize], self.head) = ((round, order), false, head);
            self.trail.push((head, self.states[&head].clone()));
            while let Some((vertex, state)) = self.trail.pop() {
                let cost = self.visit(vertex, state);
                self.work += cost;
                if !std::mem::replace(&mut visited[vertex as usize], true) {
                    budget += patience * cost;
                }
                if self.work > budget {
                    return false;
                }
            }
        }
        true
    }

    /// Gives the visit's cost.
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

    /// The type of `exc` or a system variable.
    pub fn provided(&mut self, name: &str) -> Option<Type> {
        let at = ["exc"].iter().chain(&SYSTEM_VARIABLES).position(|&known| known == name)?;
        let make = || if at == 0 { provided::error() } else { provided::system_variable(name) };
        Some(self.provided[at].get_or_insert_with(make).clone())
    }

    /// Control may reach `vertex` in this state.
    pub fn flow(&mut self, vertex: Vertex, state: State) {
        if !self.layout.is_head[vertex as usize] {
            return self.trail.push((vertex, state));
        }
        let grew = match self.states.get_mut(&vertex) {
            Some(known) => known.absorb(&state, &mut self.work),
            None => self.states.insert(vertex, state).is_none(),
        };
        if grew {
            self.enqueue(vertex);
        }
    }

    fn enqueue(&mut self, head: Vertex) {
        self.work += 1;
        if !std::mem::replace(&mut self.queued[head as usize], true) {
            let (unit, order) = (self.layout.unit[head as usize], self.layout.order[head as usize]);
            let (round, reached) = self.cursors[unit as usize];
            self.queue.insert((unit, round + u32::from(order < reached), order, head));
        }
    }

    /// The call that `vertex` is part of may return `value` in this state.
    pub fn leave(&mut self, vertex: Vertex, mut state: State, value: Type) {
        state.locals = Default::default();
        let exit = self.exits.entry(self.layout.unit[vertex as usize]).or_default();
        let grew = match &mut exit.returns {
            Some((known, returned)) => known.absorb(&state, &mut self.work) | returned.absorb(&value),
            None => exit.returns.replace((state, value)).is_none(),
        };
        if grew {
            // Each registers again when it is visited.
            std::mem::take(&mut exit.callers).into_iter().for_each(|caller| self.enqueue(caller));
        }
    }

    /// How a call of `entry` returns, as far as is known. The current node is visited again when that grows.
    pub fn returns(&mut self, entry: EntryId) -> Option<(State, Type)> {
        if self.stopped || self.files[self.project.entries[entry.0 as usize].file.0 as usize].broken {
            return Some((State::default(), Type::ANY));
        }
        let exit = self.exits.entry(self.layout.unit[self.layout.start(entry) as usize]).or_default();
        exit.callers.insert(self.head);
        exit.returns.clone()
    }

    /// All that is written to a variable, as far as is known. The current node is visited again when that grows.
    pub fn ever_written(&mut self, id: VariableId) -> Type {
        self.readers.entry(id).or_default().insert(self.head);
        self.variables.written[id as usize].clone()
    }

    pub fn note_write(&mut self, id: VariableId, value: &Type) {
        if self.variables.written[id as usize].absorb(value) {
            self.readers.remove(&id).into_iter().flatten().for_each(|reader| self.enqueue(reader));
        }
    }
}

impl<'p> FileFacts<'p> {
    fn of(id: FileId, file: &'p File) -> FileFacts<'p> {
        let custom =
            file.variables.iter().map(|each| (each.name.text.as_str(), declaration::held(each, id, Type::ANY)));
        let constants = file.constants.iter().map(|(name, value)| {
            (
                name.text.as_str(),
                Type::with_keys_of(value, Keys::All).or_from(Some(Origin {
                    file: id,
                    span: name.span,
                    cause: Cause::Declared,
                })),
            )
        });
        let mut resuming = file.nodes.iter().filter(|node| node.global.as_ref().is_some_and(|global| global.resume));
        FileFacts {
            read_only: custom.collect(),
            constants: constants.collect(),
            broken: file.lost_nodes || file.lost_entries || file.nodes.iter().any(|node| node.lost_edges),
            resumes_with_writes: resuming.any(|node| !matches!(node.kind, NodeKind::Say { .. })),
        }
    }
}
