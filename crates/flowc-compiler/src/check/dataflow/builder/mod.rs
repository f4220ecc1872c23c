//! Builds the [`Model`]: the control-flow graph of the whole project, and the reads and writes along it.
//!
//! The builder works like a code generator. It visits every node once, and follows the order in which the node's
//! bytecode evaluates its fields. A [`Cursor`] holds the current point and the effects since that point. A new point is
//! created only where one is needed: before a read, and where control can branch or fail. The order matters because a
//! node that fails halfway reaches its handler with only its earlier writes done.
//!
//! This file holds the model and the builder's primitives. [`node`] handles each node type, [`calls`] adds the steps
//! for calls, branches and global nodes, and [`clones`] adds the keys that the VM sets by itself.

mod calls;
mod clones;
mod node;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::project_graph::{Effect, Exit, HOST, Point, ProjectGraph, Step, StepKind, StepLabel};
use super::reads::AssumedSet;
use super::reads::{Declared, Reader};
use super::single_braces::BracedName;
use super::usage::{Namespace, Site, Store, Usage, VariableId, Write, WriteKind};
use crate::check::roots::starting_entries;
use crate::diagnostic::{Code, Severity};
use crate::ir::{Edge, EntryId, File, FileId, Node, NodeId, NodeKind, Project};
use crate::span::Span;
use crate::syntax::Scope;

/// Everything that the dataflow checks need to know about a project.
pub(super) struct Model<'a> {
    pub project: &'a Project,
    pub usage: Usage<'a>,
    pub project_graph: ProjectGraph,
    /// The read-only names of each file.
    pub declared: Vec<Declared<'a>>,
    /// For each file, the first file that has the same controller. That id identifies the controller.
    pub controllers: Vec<FileId>,
    /// The invalid parts of each file.
    pub invalid_parts: Vec<InvalidParts>,
    /// Whether some invalid node or field may have been meant to set a variable.
    pub has_unknown_writes: bool,
    /// Whether some edge or call is invalid, so that the project may have paths that the graph lacks.
    pub has_unknown_paths: bool,
    /// The steps that enter clones whose elements may have any keys.
    pub open_clones: Vec<u32>,
    pub braced_names: Vec<BracedName<'a>>,
    /// The point at which each loop starts its next iteration, which is the target of `.continue`.
    pub continue_points: HashMap<Site, Point>,
    /// The point of each file's first node. The file's other nodes have the following points.
    first_points: Vec<Point>,
}

/// Whether a file may have writes or edges that the IR lacks because they are invalid.
#[derive(Clone, Copy)]
pub(super) struct InvalidParts {
    pub writes: bool,
    pub edges: bool,
}

impl<'a> Model<'a> {
    pub fn of(project: &'a Project) -> Model<'a> {
        let mut first_files = HashMap::default();
        let files = || (0..).map(FileId).zip(&project.files);
        let nodes = || project.files.iter().flat_map(|file| &file.nodes);
        let has_invalid_calls = project.files.iter().any(|file| file.has_invalid_nodes)
            || nodes().any(|node| {
                matches!(node.kind, NodeKind::Invalid)
                    || node.kind.entry_names().iter().any(|name| name.entry.is_none())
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
        let model = Model {
            project,
            usage: Usage::default(),
            project_graph: ProjectGraph { sites: vec![None; HOST as usize + 1], ..ProjectGraph::default() },
            declared: project.files.iter().map(declared).collect(),
            controllers: files().map(|(id, file)| *first_files.entry(&file.controller).or_insert(id)).collect(),
            has_unknown_writes: invalid_parts.iter().any(|invalid| invalid.writes),
            has_unknown_paths: has_invalid_calls || invalid_parts.iter().any(|invalid| invalid.edges),
            invalid_parts,
            open_clones: Vec::new(),
            braced_names: Vec::new(),
            continue_points: HashMap::default(),
            first_points: Vec::new(),
        };
        let mut builder = ModelBuilder::new(model);
        builder.enter_roots(has_invalid_calls);
        files().for_each(|(id, file)| builder.file(id, file));
        builder.finish()
    }

    pub fn node(&self, site: Site) -> &'a Node {
        self.project.file(site.file).node(site.node)
    }

    /// Whether `code` is a warning that the author has silenced at this node.
    pub fn allows(&self, site: Site, code: Code) -> bool {
        code.severity() == Severity::Warning && self.project.file(site.file).allows(site.node, code)
    }

    pub fn node_point(&self, site: Site) -> Point {
        self.first_points[site.file.0 as usize] + site.node.0
    }

    pub fn entry_point(&self, entry: EntryId) -> Point {
        self.project_graph.entries.start + entry.0
    }
}

/// The builder's position within a node: a point, and the effects since that point.
#[derive(Clone, Default)]
struct Cursor {
    point: Point,
    effects: SmallVec<[Effect; 4]>,
}

struct ModelBuilder<'a> {
    model: Model<'a>,
    /// The point at which the current file's global nodes are tested, and whether any of them resumes.
    interruption: Option<(Point, bool)>,
    assumed: HashMap<VariableId, u32>,
    assumed_set: AssumedSet<'a>,
    site: Site,
    cursor: Cursor,
    /// The last point from which a failure step was added, so that it is not added twice.
    failed_at: Point,
    clones: Vec<clones::CloneSite<'a>>,
    /// Each `agent` node, with the step that writes `dictionary.result` if the agent is called as a tool.
    tool_results: Vec<(Site, u32)>,
}

impl<'a> ModelBuilder<'a> {
    fn new(mut model: Model<'a>) -> ModelBuilder<'a> {
        let (project, project_graph) = (model.project, &mut model.project_graph);
        project_graph
            .sites
            .extend(project.entries.iter().map(|entry| Some(Site { file: entry.file, node: entry.start })));
        project_graph.entries = HOST + 1..project_graph.len();
        for (file, nodes) in (0..).map(FileId).zip(project.files.iter().map(|file| file.nodes.len() as u32)) {
            model.first_points.push(project_graph.len());
            project_graph.sites.extend((0..nodes).map(|node| Some(Site { file, node: NodeId(node) })));
        }
        ModelBuilder {
            model,
            interruption: None,
            assumed: HashMap::default(),
            assumed_set: AssumedSet::of(project),
            site: Site { file: FileId(0), node: NodeId(0) },
            cursor: Cursor::default(),
            failed_at: HOST,
            clones: Vec::new(),
            tool_results: Vec::new(),
        }
    }

    fn enter_roots(&mut self, has_invalid_calls: bool) {
        let project = self.model.project;
        for ((id, entry), is_root) in (0..).map(EntryId).zip(&project.entries).zip(starting_entries(project)) {
            let point = self.model.entry_point(id);
            if is_root {
                self.cursor = Cursor { point: HOST, ..Cursor::default() };
                // The invalid call may have been meant for this entry, and its caller may have set anything.
                if has_invalid_calls {
                    self.cursor.effects.extend([Store::Dictionary, Store::Conversation].map(Effect::AnythingPresent));
                }
                self.step(point, StepKind::Enters { shared: None, inherits: false }, StepLabel::Within);
            }
            self.begin(Site { file: entry.file, node: entry.start }, point);
            self.entry();
        }
    }

    fn file(&mut self, id: FileId, file: &'a File) {
        self.interruption = self.global_rules(id, file);
        for node in (0..file.nodes.len() as u32).map(NodeId) {
            let site = Site { file: id, node };
            self.begin(site, self.model.node_point(site));
            self.node();
        }
    }

    fn finish(mut self) -> Model<'a> {
        self.model.project_graph.index_steps();
        self.fill_clones();
        self.fill_tool_results();
        for (file, lookalikes) in (0..).map(FileId).zip(self.model.project.files.iter().map(|file| &file.lookalikes)) {
            for (node, lookalike) in lookalikes {
                let site = Site { file, node: *node };
                let point = self.model.node_point(site);
                let name = BracedName::of(&mut self.model, site, point, lookalike);
                self.model.braced_names.extend(name);
            }
        }
        self.model
    }

    fn begin(&mut self, site: Site, point: Point) {
        (self.site, self.cursor, self.failed_at) = (site, Cursor { point, ..Cursor::default() }, HOST);
    }

    fn current(&self) -> &'a Node {
        self.model.node(self.site)
    }

    fn continue_point(&mut self, site: Site) -> Point {
        let sites = &mut self.model.project_graph.sites;
        *self.model.continue_points.entry(site).or_insert_with(|| {
            sites.push(Some(site));
            sites.len() as Point - 1
        })
    }

    fn target(&mut self, edge: &Edge) -> Option<Point> {
        let site = Site { file: self.site.file, node: edge.target? };
        Some(if edge.continues { self.continue_point(site) } else { self.model.node_point(site) })
    }

    fn new_point(&mut self) -> Point {
        self.model.project_graph.sites.push(Some(self.site));
        self.model.project_graph.len() - 1
    }

    /// Adds a step from the cursor's point, and leaves the cursor unchanged.
    fn step(&mut self, to: Point, kind: StepKind, label: StepLabel) {
        let project_graph = &mut self.model.project_graph;
        let first = project_graph.effects.len() as u32;
        project_graph.effects.extend_from_slice(&self.cursor.effects);
        project_graph.steps.push(Step {
            from: self.cursor.point,
            to,
            kind,
            label,
            effects: first..project_graph.effects.len() as u32,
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

    /// Builds one of several alternative continuations, and then moves the cursor back.
    fn alternative(&mut self, follow: impl FnOnce(&mut Self)) {
        let point = self.flush_effects();
        follow(self);
        self.cursor = Cursor { point, ..Cursor::default() };
    }

    fn namespace(&self, scope: Scope) -> Namespace {
        Namespace::of(scope, self.site.file, self.model.controllers[self.site.file.0 as usize])
    }

    fn record_write(&mut self, namespace: Namespace, name: &'a str, span: Span, kind: WriteKind) -> u32 {
        let variable = self.model.usage.intern(namespace, name);
        self.model.usage.add_write(Write { variable, site: self.site, point: self.cursor.point, span, kind })
    }

    fn set(&mut self, namespace: Namespace, name: &'a str, span: Span) {
        let write = self.record_write(namespace, name, span, WriteKind::Whole);
        self.cursor.effects.push(Effect::Sets(write));
    }

    fn set_local(&mut self, name: &'a str, span: Span) {
        self.set(Namespace::Local(self.site.file), name, span);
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
        // Most fields read nothing, so the next point is only reserved here, and created if there is a read.
        let point = if self.cursor.effects.is_empty() { self.cursor.point } else { self.model.project_graph.len() };
        let (file, earlier) = (self.site.file.0 as usize, self.model.usage.reads.len());
        let mut reader = Reader {
            usage: &mut self.model.usage,
            declared: &self.model.declared[file],
            assumed: &mut self.assumed,
            enclosing_test: None,
            site: self.site,
            controller: self.model.controllers[file],
            point,
            bound: Vec::new(),
            assumed_set: &self.assumed_set,
            repeats_with_result: false,
            can_fail: false,
            is_invalid: false,
        };
        let result = read(&mut reader);
        let (can_fail, is_invalid) = (reader.can_fail, reader.is_invalid);
        let has_read = self.model.usage.reads.len() > earlier;
        if has_read {
            self.flush_effects();
        }
        if is_invalid && matches!(self.current().kind, NodeKind::Condition { .. } | NodeKind::Switch { .. }) {
            self.cursor.effects.extend(Store::ALL.map(Effect::AnythingPresent));
        }
        // A read of an unset variable is already a finding, so it counts as a failure only if the node has a handler.
        (result, can_fail || has_read && self.current().on_error.is_some())
    }

    /// Adds a step for a failure of the node at the cursor.
    fn fail(&mut self) {
        let point = self.flush_effects();
        if std::mem::replace(&mut self.failed_at, point) != point {
            self.fail_by(StepKind::Normal);
        }
    }

    fn fail_by(&mut self, kind: StepKind) {
        let node = self.current();
        // The handler of a `start` node covers the whole call, and `entry` adds the step to it.
        match node.on_error.as_ref().filter(|_| !matches!(node.kind, NodeKind::Start { .. })) {
            Some(handler) => self.handle(handler, kind),
            None if node.has_invalid_edges => {}
            None => self.step(Exit::Fails.point(), kind, StepLabel::Error),
        }
    }

    fn handle(&mut self, handler: &Edge, kind: StepKind) {
        let Some(target) = self.target(handler) else { return };
        self.alternative(|builder| {
            builder.set_local("exc", handler.span);
            builder.step(target, kind, StepLabel::Error);
        });
    }
}
