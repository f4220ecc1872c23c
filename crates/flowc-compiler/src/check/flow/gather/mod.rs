//! Walks every node once, in the order in which it runs, to gather the paths and the reads and writes along them.

mod calls;
mod clones;
mod node;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::doubts::Doubts;
use super::paths::{Exit, HOST, Link, Mark, Paths, Point, Step, Way};
use super::reads::{Declared, Reader};
use super::unfilled::Unfilled;
use super::usage::{Extent, Namespace, Site, Store, Usage, VariableId, Write};
use crate::check::roots::opening_entries;
use crate::diagnostic::{Code, Severity};
use crate::ir::{Edge, EntryId, File, FileId, Node, NodeId, NodeKind, Project};
use crate::span::Span;
use crate::syntax::Scope;

/// What the checks work from.
pub(super) struct Model<'a> {
    pub project: &'a Project,
    pub usage: Usage<'a>,
    pub paths: Paths,
    /// By file.
    pub declared: Vec<Declared<'a>>,
    /// By file, the first file of its controller.
    pub controllers: Vec<FileId>,
    /// By file.
    pub losses: Vec<Losses>,
    /// Something that could not be read may have set any variable.
    pub lost_writes: bool,
    /// Some edge or call could not be read, so there may be paths that are not known.
    pub lost_paths: bool,
    /// The steps into clones whose elements may have any keys.
    pub open_clones: Vec<u32>,
    pub unfilled: Vec<Unfilled<'a>>,
    /// By file, the point of its first node. The others follow.
    first_points: Vec<Point>,
}

/// What could not be read in one file.
#[derive(Clone, Copy)]
pub(super) struct Losses {
    pub writes: bool,
    pub edges: bool,
}

impl<'a> Model<'a> {
    pub fn of(project: &'a Project) -> Model<'a> {
        let mut firsts = HashMap::default();
        let files = || (0..).map(FileId).zip(&project.files);
        let nodes = || project.files.iter().flat_map(|file| &file.nodes);
        let lost_calls = project.files.iter().any(|file| file.lost_nodes)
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
        let losses = |file: &File| Losses {
            writes: file.lost_nodes || file.nodes.iter().any(|node| node.lost_fields),
            edges: file.lost_nodes || file.nodes.iter().any(|node| node.lost_edges),
        };
        let losses: Vec<_> = project.files.iter().map(losses).collect();
        let model = Model {
            project,
            usage: Usage::default(),
            paths: Paths { sites: vec![None; HOST as usize + 1], ..Paths::default() },
            declared: project.files.iter().map(declared).collect(),
            controllers: files().map(|(id, file)| *firsts.entry(&file.controller).or_insert(id)).collect(),
            lost_writes: losses.iter().any(|lost| lost.writes),
            lost_paths: lost_calls || losses.iter().any(|lost| lost.edges),
            losses,
            open_clones: Vec::new(),
            unfilled: Vec::new(),
            first_points: Vec::new(),
        };
        let mut gatherer = Gatherer::new(model);
        gatherer.enter_roots(lost_calls);
        files().for_each(|(id, file)| gatherer.file(id, file));
        gatherer.finish()
    }

    pub fn node(&self, site: Site) -> &'a Node {
        self.project.file(site.file).node(site.node)
    }

    /// Whether it is a warning that the author has silenced there.
    pub fn allows(&self, site: Site, code: Code) -> bool {
        code.severity() == Severity::Warning && self.project.file(site.file).allows(site.node, code)
    }

    pub fn node_point(&self, site: Site) -> Point {
        self.first_points[site.file.0 as usize] + site.node.0
    }

    pub fn entry_point(&self, entry: EntryId) -> Point {
        self.paths.entries.start + entry.0
    }
}

/// A place within a node: a point, and what has happened since.
#[derive(Clone, Default)]
struct Cursor {
    point: Point,
    marks: SmallVec<[Mark; 4]>,
}

struct Gatherer<'a> {
    model: Model<'a>,
    /// Where each loop takes its next pass.
    passes: HashMap<Site, Point>,
    /// Where the current file's global nodes are tried, and whether any resumes.
    interruption: Option<(Point, bool)>,
    assumed: HashMap<VariableId, u32>,
    doubts: Doubts<'a>,
    site: Site,
    cursor: Cursor,
    /// The latest point from which the node is known to fail.
    failed_at: Point,
    clones: Vec<clones::Cloning<'a>>,
    /// The agents, each with the step that writes `dictionary.result` if it is called as a tool.
    deliveries: Vec<(Site, u32)>,
}

impl<'a> Gatherer<'a> {
    fn new(mut model: Model<'a>) -> Gatherer<'a> {
        let (project, paths) = (model.project, &mut model.paths);
        paths.sites.extend(project.entries.iter().map(|entry| Some(Site { file: entry.file, node: entry.start })));
        paths.entries = HOST + 1..paths.len();
        for (file, nodes) in (0..).map(FileId).zip(project.files.iter().map(|file| file.nodes.len() as u32)) {
            model.first_points.push(paths.len());
            paths.sites.extend((0..nodes).map(|node| Some(Site { file, node: NodeId(node) })));
        }
        Gatherer {
            model,
            passes: HashMap::default(),
            interruption: None,
            assumed: HashMap::default(),
            doubts: Doubts::of(project),
            site: Site { file: FileId(0), node: NodeId(0) },
            cursor: Cursor::default(),
            failed_at: HOST,
            clones: Vec::new(),
            deliveries: Vec::new(),
        }
    }

    fn enter_roots(&mut self, lost_calls: bool) {
        let project = self.model.project;
        for ((id, entry), is_root) in (0..).map(EntryId).zip(&project.entries).zip(opening_entries(project)) {
            let point = self.model.entry_point(id);
            if is_root {
                self.cursor = Cursor { point: HOST, ..Cursor::default() };
                // The call that could not be read may have been of this entry.
                if lost_calls {
                    self.cursor.marks.extend([Store::Dictionary, Store::Conversation].map(Mark::AnythingPresent));
                }
                self.step(point, Link::Enters { shared: None, inherits: false }, Way::Within);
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
        self.model.paths.index_steps();
        self.fill_clones();
        self.fill_deliveries();
        for (file, braced) in (0..).map(FileId).zip(self.model.project.files.iter().map(|file| &file.braced)) {
            for (node, path) in braced {
                let site = Site { file, node: *node };
                let point = self.model.node_point(site);
                let unfilled = Unfilled::of(&mut self.model, site, point, path);
                self.model.unfilled.extend(unfilled);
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

    fn pass_point(&mut self, site: Site) -> Point {
        let sites = &mut self.model.paths.sites;
        *self.passes.entry(site).or_insert_with(|| {
            sites.push(Some(site));
            sites.len() as Point - 1
        })
    }

    fn target(&mut self, edge: &Edge) -> Option<Point> {
        let site = Site { file: self.site.file, node: edge.target? };
        Some(if edge.continues { self.pass_point(site) } else { self.model.node_point(site) })
    }

    fn new_point(&mut self) -> Point {
        self.model.paths.sites.push(Some(self.site));
        self.model.paths.len() - 1
    }

    /// Adds a step from the cursor, which stays where it is.
    fn step(&mut self, to: Point, link: Link, way: Way) {
        let paths = &mut self.model.paths;
        let first = paths.marks.len() as u32;
        paths.marks.extend_from_slice(&self.cursor.marks);
        paths.steps.push(Step { from: self.cursor.point, to, link, way, marks: first..paths.marks.len() as u32 });
    }

    /// Moves the cursor to a new point by each of the links.
    fn advance(&mut self, links: &[Link]) -> Point {
        let point = self.new_point();
        links.iter().for_each(|&link| self.step(point, link, Way::Within));
        self.cursor = Cursor { point, ..Cursor::default() };
        point
    }

    /// A point at which all that has happened so far has taken effect.
    fn settle(&mut self) -> Point {
        if self.cursor.marks.is_empty() { self.cursor.point } else { self.advance(&[Link::Plain]) }
    }

    /// Follows one of several ways on from here.
    fn aside(&mut self, follow: impl FnOnce(&mut Self)) {
        let point = self.settle();
        follow(self);
        self.cursor = Cursor { point, ..Cursor::default() };
    }

    fn namespace(&self, scope: Scope) -> Namespace {
        Namespace::of(scope, self.site.file, self.model.controllers[self.site.file.0 as usize])
    }

    fn record_write(&mut self, namespace: Namespace, name: &'a str, span: Span, extent: Extent) -> u32 {
        let variable = self.model.usage.intern(namespace, name);
        self.model.usage.add_write(Write { variable, site: self.site, point: self.cursor.point, span, extent })
    }

    fn set(&mut self, namespace: Namespace, name: &'a str, span: Span) {
        let write = self.record_write(namespace, name, span, Extent::Whole);
        self.cursor.marks.push(Mark::Sets(write));
    }

    fn set_local(&mut self, name: &'a str, span: Span) {
        self.set(Namespace::Local(self.site.file), name, span);
    }

    /// Records the reads of something that the node evaluates here, and its failure if it can fail.
    fn evaluate<T>(&mut self, read: impl FnOnce(&mut Reader<'a, '_>) -> T) -> T {
        let (result, can_fail) = self.read(read);
        if can_fail {
            self.fail();
        }
        result
    }

    /// As [`Self::evaluate`], leaving the failure to the caller.
    fn read<T>(&mut self, read: impl FnOnce(&mut Reader<'a, '_>) -> T) -> (T, bool) {
        // Most fields read nothing, so the point is made only once it is known to be needed.
        let point = if self.cursor.marks.is_empty() { self.cursor.point } else { self.model.paths.len() };
        let (file, earlier) = (self.site.file.0 as usize, self.model.usage.reads.len());
        let mut reader = Reader {
            usage: &mut self.model.usage,
            declared: &self.model.declared[file],
            assumed: &mut self.assumed,
            under: None,
            site: self.site,
            controller: self.model.controllers[file],
            point,
            bound: Vec::new(),
            doubts: &self.doubts,
            repeats_with_result: false,
            can_fail: false,
            is_invalid: false,
        };
        let result = read(&mut reader);
        let (can_fail, is_invalid) = (reader.can_fail, reader.is_invalid);
        let has_read = self.model.usage.reads.len() > earlier;
        if has_read {
            self.settle();
        }
        if is_invalid && matches!(self.current().kind, NodeKind::Condition { .. } | NodeKind::Switch { .. }) {
            self.cursor.marks.extend(Store::ALL.map(Mark::AnythingPresent));
        }
        // A read of what is unset is reported, and is no failure to plan for unless the node says that it is.
        (result, can_fail || has_read && self.current().on_error.is_some())
    }

    /// The node may fail here.
    fn fail(&mut self) {
        let point = self.settle();
        if std::mem::replace(&mut self.failed_at, point) != point {
            self.fail_by(Link::Plain);
        }
    }

    fn fail_by(&mut self, link: Link) {
        let node = self.current();
        // The handler of a `start` node belongs to its entry.
        match node.on_error.as_ref().filter(|_| !matches!(node.kind, NodeKind::Start { .. })) {
            Some(handler) => self.handle(handler, link),
            None if node.lost_edges => {}
            None => self.step(Exit::Fails.point(), link, Way::Error),
        }
    }

    fn handle(&mut self, handler: &Edge, link: Link) {
        let Some(target) = self.target(handler) else { return };
        self.aside(|gatherer| {
            gatherer.set_local("exc", handler.span);
            gatherer.step(target, link, Way::Error);
        });
    }
}
