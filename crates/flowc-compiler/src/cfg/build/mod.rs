//! Builds the control-flow graph from the operations of each node.
//!
//! The builder works like a code generator. A [`Cursor`] holds the current point and the effects since that point. A
//! new point is created only where one is needed: before a read, and where control can branch or fail. The order
//! matters because a node that fails halfway reaches its handler with only its earlier writes done.
//!
//! This file holds the builder's primitives. [`node`] handles each operation, [`request`] the ones that wait for the
//! host, and [`calls`] adds the steps for calls, branches and global nodes.

mod calls;
mod node;
mod request;

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use super::guards::Guards;
use super::reads::{AssumedSet, Reader};
use super::usage::Usage;
use super::*;
use crate::ir::{Edge, File, NodeId, NodeKind};
use crate::span::Span;

impl<'a> Cfg<'a> {
    pub fn of(project: &'a Project) -> Cfg<'a> {
        let mut builder = Builder::new(project);
        for (id, entry) in (0..).map(EntryId).zip(&project.entries) {
            builder.begin(entry.site(), builder.cfg.entry_point(id));
            builder.entry();
        }
        for (id, file) in (0..).map(FileId).zip(&project.files) {
            builder.file(id, file);
        }
        builder.finish()
    }

    fn index_steps(&mut self) {
        let steps = || self.steps.iter().enumerate().map(|(index, step)| (step, index as u32));
        self.outgoing = Adjacency::of(self.len(), steps().map(|(step, index)| (step.from, index)));
        self.incoming = Adjacency::of(self.len(), steps().map(|(step, index)| (step.to, index)));
    }
}

/// The builder's position within a node: a point, and the effects since that point.
#[derive(Clone, Default)]
struct Cursor<'a> {
    point: Point,
    effects: SmallVec<[Effect<'a>; 4]>,
}

struct Builder<'a> {
    cfg: Cfg<'a>,
    /// Whether some call is invalid, and so may have been meant for any entry.
    has_invalid_calls: bool,
    /// A point of each node whose invalid call would start a branch or clones.
    invalid_forks: Vec<Point>,
    /// Whether any of the current file's global nodes resumes.
    has_resuming_nodes: bool,
    assumed: HashMap<VariableId, u32>,
    assumed_set: AssumedSet<'a>,
    continue_points: HashMap<Site, Point>,
    /// For the `start` node of each entry, the index of the write of its first parameter.
    parameter_writes: HashMap<Site, u32>,
    site: Site,
    cursor: Cursor<'a>,
    /// The last point from which a failure step was added, so that it is not added twice.
    failed_at: Point,
    /// Whether a step leads to the current node's handler.
    has_reached_handler: bool,
    /// Each `agent` node, with the step that writes `dictionary.result` if the agent is called as a tool.
    deliveries: Vec<(Site, u32)>,
}

impl<'a> Builder<'a> {
    fn new(project: &'a Project) -> Builder<'a> {
        let has_invalid_calls = project.files.iter().any(|file| file.has_invalid_nodes)
            || project.nodes().any(|(_, node)| {
                matches!(node.kind, NodeKind::Invalid) || node.entry_names().iter().any(|name| name.entry.is_none())
            });
        let declared = |file: &'a File| Declared {
            variables: (file.variables.iter().map(|variable| variable.name.text.as_str()))
                .chain(project.host_variables.iter().map(AsRef::as_ref))
                .collect(),
            constants: file.constants.iter().map(|(name, _)| name.text.as_str()).collect(),
        };
        let invalid_parts = |file: &File| InvalidParts {
            writes: file.has_invalid_nodes || file.nodes.iter().any(|node| node.has_invalid_fields),
            edges: file.has_invalid_nodes || file.nodes.iter().any(|node| node.has_invalid_edges),
        };
        let invalid_parts: Vec<_> = project.files.iter().map(invalid_parts).collect();
        let mut first_files = HashMap::default();
        let controller = |(id, file): (FileId, &'a File)| *first_files.entry(&file.controller).or_insert(id);

        let mut sites = vec![None; HOST as usize + 1];
        sites.extend(project.entries.iter().map(|entry| Some(entry.site())));
        let first_point =
            |next: &mut Point, file: &File| Some(std::mem::replace(next, *next + file.nodes.len() as Point));
        let first_points = project.files.iter().scan(sites.len() as Point, first_point).collect();
        sites.extend(project.nodes().map(|(site, _)| Some(site)));
        // A typical node has about three steps and effects, one read and one write.
        let (node_count, mut usage) = (sites.len(), Usage::default());
        usage.reads.reserve(2 * node_count);
        usage.writes.reserve(2 * node_count);
        let cfg = Cfg {
            project,
            sites,
            steps: Vec::with_capacity(3 * node_count),
            effects: Vec::with_capacity(3 * node_count),
            facts: Vec::new(),
            outgoing: Default::default(),
            incoming: Default::default(),
            usage,
            loops: Vec::new(),
            structure: Default::default(),
            roots: Default::default(),
            declared: project.files.iter().map(declared).collect(),
            controllers: (0..).map(FileId).zip(&project.files).map(controller).collect(),
            has_unknown_writes: invalid_parts.iter().any(|invalid| invalid.writes),
            has_unknown_paths: has_invalid_calls || invalid_parts.iter().any(|invalid| invalid.edges),
            invalid_parts,
            global_tests: HashMap::default(),
            first_points,
        };
        Builder {
            cfg,
            has_invalid_calls,
            invalid_forks: Vec::new(),
            has_resuming_nodes: false,
            assumed: HashMap::default(),
            assumed_set: AssumedSet::of(project),
            continue_points: HashMap::default(),
            parameter_writes: HashMap::default(),
            site: Site { file: FileId(0), node: NodeId(0) },
            cursor: Cursor::default(),
            failed_at: HOST,
            has_reached_handler: false,
            deliveries: Vec::new(),
        }
    }

    fn file(&mut self, id: FileId, file: &'a File) {
        self.global_tests(id, file);
        for node in (0..file.nodes.len() as u32).map(NodeId) {
            let site = Site { file: id, node };
            self.begin(site, self.cfg.node_point(site));
            self.node();
        }
    }

    fn finish(mut self) -> Cfg<'a> {
        self.cfg.index_steps();
        self.cfg.structure = Structure::of(&self.cfg);
        self.cfg.roots = Roots::of(&self.cfg);
        self.cursor = Cursor { point: HOST, effects: SmallVec::from_slice(&[Effect::Passes(Entrance::Host)]) };
        // The invalid call may have been meant for any root, and its caller may have set anything.
        if self.has_invalid_calls {
            self.cursor.effects.extend([Store::Dictionary, Store::Conversation].map(Effect::AnythingPresent));
        }
        let forking_units: HashSet<_> = self.invalid_forks.iter().map(|&point| self.cfg.unit(point)).collect();
        for entry in (0..self.cfg.project.entries.len() as u32).map(EntryId) {
            if self.cfg.roots.starts_runs(entry) {
                let (point, effects) = (self.cfg.entry_point(entry), self.cursor.effects.len());
                // A branch or a clone starts with keys that nothing in the project sets.
                if !forking_units.is_empty() && !forking_units.contains(&self.cfg.unit(point)) {
                    self.cursor.effects.push(Effect::SetsAnything(Store::Dictionary));
                }
                self.step(point, StepKind::Enters { shared: None, inherits: false }, StepLabel::Within);
                self.cursor.effects.truncate(effects);
            }
        }
        self.cfg.index_steps();
        self.complete_deliveries();
        self.cfg
    }

    fn begin(&mut self, site: Site, point: Point) {
        (self.site, self.cursor) = (site, Cursor { point, ..Cursor::default() });
        (self.failed_at, self.has_reached_handler) = (HOST, false);
    }

    fn current(&self) -> &'a Node {
        self.cfg.node(self.site)
    }

    fn continue_point(&mut self, site: Site) -> Point {
        let sites = &mut self.cfg.sites;
        *self.continue_points.entry(site).or_insert_with(|| {
            sites.push(Some(site));
            sites.len() as Point - 1
        })
    }

    fn target(&mut self, edge: &Edge) -> Option<Point> {
        let site = Site { file: self.site.file, node: edge.target? };
        Some(if edge.continues { self.continue_point(site) } else { self.cfg.node_point(site) })
    }

    fn new_point(&mut self) -> Point {
        self.cfg.sites.push(Some(self.site));
        self.cfg.len() - 1
    }

    /// Adds a step from the cursor's point, and leaves the cursor unchanged.
    fn step(&mut self, to: Point, kind: StepKind, label: StepLabel) {
        let first = self.cfg.effects.len() as u32;
        self.cfg.effects.extend_from_slice(&self.cursor.effects);
        self.cfg.steps.push(Step {
            from: self.cursor.point,
            to,
            kind,
            label,
            effects: first..self.cfg.effects.len() as u32,
        });
    }

    /// Creates a point, adds one step of each kind to it, and moves the cursor there.
    fn advance(&mut self, kinds: &[StepKind]) -> Point {
        let point = self.new_point();
        kinds.iter().for_each(|&kind| self.step(point, kind, StepLabel::Within));
        self.cursor = Cursor { point, ..Cursor::default() };
        point
    }

    /// Returns a point at which all of the cursor's effects have happened, and creates one if necessary.
    fn flush_effects(&mut self) -> Point {
        if self.cursor.effects.is_empty() { self.cursor.point } else { self.advance(&[StepKind::Normal]) }
    }

    fn has_pending_writes(&self) -> bool {
        // A long list of effects gets a step of its own in any case, so that it is not searched again and again.
        const MAX_SEARCHED: usize = 256;
        self.cursor.effects.len() > MAX_SEARCHED || self.cursor.effects.iter().any(|effect| effect.affects_variables())
    }

    /// Works like [`Self::flush_effects`], but the cursor keeps its effects if none of them affects a variable.
    fn flush_writes(&mut self) -> Point {
        if self.has_pending_writes() { self.flush_effects() } else { self.cursor.point }
    }

    /// Builds one of several alternative continuations, and then moves the cursor back.
    fn alternative(&mut self, follow: impl FnOnce(&mut Self)) {
        let point = self.flush_writes();
        let effects = std::mem::take(&mut self.cursor.effects);
        follow(self);
        self.cursor = Cursor { point, effects };
    }

    fn write(&self, variable: VariableId, span: Span, value: Written<'a>) -> Write<'a> {
        Write { variable, site: self.site, point: self.cursor.point, span, kind: WriteKind::Whole, value, keys: &[] }
    }

    fn variable(&mut self, scope: Scope, name: &'a str) -> VariableId {
        self.cfg.usage.intern(self.cfg.namespace(scope, self.site.file), name)
    }

    fn add_write(&mut self, write: Write<'a>) {
        let effect = if write.kind == WriteKind::Whole { Effect::Sets } else { Effect::Changes };
        self.cursor.effects.push(effect(self.cfg.usage.add_write(write)));
    }

    fn set(&mut self, scope: Scope, name: &'a str, span: Span, value: Written<'a>) {
        let variable = self.variable(scope, name);
        self.add_write(self.write(variable, span, value));
    }

    /// Records the reads of something that the node evaluates, and adds a failure step if the evaluation can fail.
    fn evaluate<T>(&mut self, read: impl FnOnce(&mut Reader<'a, '_>) -> T) -> T {
        let (result, can_fail) = self.read(read);
        if can_fail {
            self.fail();
        }
        result
    }

    /// Works like [`Self::evaluate`], but returns whether the evaluation can fail instead of adding the step.
    fn read<T>(&mut self, read: impl FnOnce(&mut Reader<'a, '_>) -> T) -> (T, bool) {
        let (file, earlier) = (self.site.file.0 as usize, self.cfg.usage.reads.len());
        let mut reader = Reader {
            usage: &mut self.cfg.usage,
            declared: &self.cfg.declared[file],
            assumed: &mut self.assumed,
            enclosing_test: None,
            site: self.site,
            controller: self.cfg.controllers[file],
            point: self.cursor.point,
            bound: Vec::new(),
            assumed_set: &self.assumed_set,
            guards: Guards::default(),
            can_fail: false,
            is_invalid: false,
        };
        let result = read(&mut reader);
        let can_fail = reader.can_fail;
        // Most fields read nothing, and need no point of their own.
        let has_read = self.cfg.usage.reads.len() > earlier;
        if has_read {
            let point = self.flush_writes();
            self.cfg.usage.reads[earlier..].iter_mut().for_each(|read| read.point = point);
        }
        // A read of an unset variable is already a finding, so it counts as a failure only if the node has a handler.
        (result, can_fail || has_read && self.current().on_error.is_some())
    }

    /// Adds a step for a failure of the node at the cursor.
    fn fail(&mut self) {
        if self.failed_at != self.cursor.point || self.has_pending_writes() {
            self.failed_at = self.flush_writes();
            self.fail_by(StepKind::Normal);
        }
    }

    fn fail_by(&mut self, kind: StepKind) {
        let node = self.current();
        match self.own_handler() {
            Some(handler) => self.handle(handler, kind),
            None if node.has_invalid_edges => {}
            None => self.alternative(|builder| builder.step(Exit::Fails.point(), kind, StepLabel::Error)),
        }
    }

    /// Returns the current node's handler. That of a `start` node covers the whole call, so it belongs to the entry.
    fn own_handler(&self) -> Option<&'a Edge> {
        self.current().on_error.as_ref().filter(|_| !matches!(self.current().kind, NodeKind::Start { .. }))
    }

    fn handle(&mut self, handler: &Edge, kind: StepKind) {
        let Some(target) = self.target(handler) else { return };
        self.has_reached_handler = true;
        self.alternative(|builder| {
            builder.set(Scope::Local, "exc", handler.span, Written::Error);
            builder.step(target, kind, StepLabel::Error);
        });
    }
}
