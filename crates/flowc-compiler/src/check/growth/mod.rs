//! Finds parallel work in a loop whose result is fed back into what its branches inherit (`dictionary-growth`).
//!
//! A branch's final dictionary still holds what the branch inherited. If that result is stored in the dictionary and
//! inherited again, each iteration wraps the previous one, and with two branches the dictionary doubles. Values are
//! shared in memory, so the run stays fast until the dictionary has to be serialised, and then it exceeds a limit.
//!
//! The check is a taint analysis. For each node that passes a value to branches or clones, [`search`] follows the
//! copies of that value along the edges and calls of the project, and [`copies`] follows them through expressions. The
//! node is reported if a copy comes back to it inside the value that it passes next.

mod copies;
mod search;

use std::cell::Cell;

use self::copies::{Location, Root, Step};
use self::search::Search;
use crate::diagnostic::{Code, Finding, Report, excerpt};
use crate::graph::{Adjacency, Graph, Vertex, VertexSet};
use crate::ir::{EntryId, FileId, Inherit, Node, NodeId, NodeKind, Project};

pub(super) fn check(project: &Project, report: &mut Report) {
    let nodes = || project.files.iter().flat_map(|file| &file.nodes);
    if !nodes().any(|node| matches!(node.kind, NodeKind::Parallel { .. } | NodeKind::ParallelContext { .. })) {
        return;
    }
    let supergraph = Supergraph::of(project);
    let collections = nodes().filter_map(|node| match &node.kind {
        NodeKind::ParallelContext { collection, .. } => Location::of_reference(collection.as_ref()),
        _ => None,
    });
    let collections: foldhash::HashSet<Step<'_>> = collections.filter_map(|each| each.path.first().copied()).collect();
    let work = Cell::new(0);
    for (vertex, site) in (0..).zip(&supergraph.sites).filter(|(vertex, _)| supergraph.may_repeat.contains(*vertex)) {
        let mut passed_to_children = passed_to_children(site.node, &collections).into_iter();
        let key = passed_to_children.find_map(|value| Search::new(&supergraph, vertex, value, &work).run());
        if let Some(key) = key.filter(|_| !project.file(site.file).allows(site.id, Code::DictionaryGrowth)) {
            report.add(site.file, [finding(site.node, key)]);
        }
    }
}

/// Returns the parts of the dictionary that a node may pass to branches or clones.
fn passed_to_children<'a>(node: &'a Node, collections: &foldhash::HashSet<Step<'a>>) -> Vec<Location<'a>> {
    let whole = || Location::new(Root::Dictionary, []);
    let is_collection = |target: Location<'a>| {
        target.root == Root::Dictionary && target.path.first().is_some_and(|key| collections.contains(key))
    };
    let mut values: Vec<_> = match &node.kind {
        NodeKind::Parallel { branches, .. } => {
            branches.iter().filter_map(|branch| inherited(&branch.inherit)).collect()
        }
        NodeKind::ParallelContext { call, collection, .. } if !call.args.is_empty() => {
            Location::of_reference(collection.as_ref()).into_iter().chain([whole()]).collect()
        }
        // A clone sees only its element, so a flow passes the dictionary to clones by putting it into the elements.
        NodeKind::Assignment { pairs } if pairs.iter().any(|(key, _)| is_collection(Location::of_key(key))) => {
            vec![whole()]
        }
        NodeKind::Var { set }
            if set.iter().filter_map(|(target, _)| Location::of_target(target)).any(is_collection) =>
        {
            vec![whole()]
        }
        _ => Vec::new(),
    };
    values.dedup();
    values
}

/// Returns the location that a branch of `parallel` inherits.
fn inherited(inherit: &Inherit) -> Option<Location<'_>> {
    match inherit {
        Inherit::Nothing => None,
        Inherit::Whole => Some(Location::new(Root::Dictionary, [])),
        Inherit::Key(key) => Some(Location::of_key(key)),
    }
}

/// Creates the finding. `key` is the dictionary key under which the copy comes back.
fn finding(node: &Node, key: Step<'_>) -> Finding {
    let key_name = if let Step::Key(key) = key { format!("`dictionary.{}`", excerpt(key)) } else { "a key".to_owned() };
    let message = format!(
        "the dictionary grows each time that `{}` runs, because {key_name} holds the previous copies and is copied again",
        excerpt(&node.id.text)
    );
    let help = match node.kind {
        NodeKind::Parallel { .. } => format!(
            "a branch's result holds all that it inherited, so two branches double the dictionary on each iteration; pass \
             down another key with `dictionaryKey`, store only the parts of the result that you need, or set {key_name} \
             to null before this node"
        ),
        _ => format!(
            "each clone's result holds the copy that it was given, so the dictionary multiplies on each iteration; give the \
             clones only the keys that they need, or set {key_name} to null first"
        ),
    };
    Finding::new(Code::DictionaryGrowth, node.id.span, message).help(help)
}

/// A node of the project.
struct Site<'a> {
    file: FileId,
    id: NodeId,
    node: &'a Node,
}

/// The nodes of all files as one graph. A vertex is an index into `sites`.
struct Supergraph<'a> {
    project: &'a Project,
    sites: Vec<Site<'a>>,
    /// The vertex of each file's first node.
    first_vertices: Vec<Vertex>,
    /// For each vertex, its predecessors within the file.
    predecessors: Adjacency,
    /// The edges from each `ask` to the global nodes of its file, and back from the global nodes that resume.
    interruptions: Adjacency,
    /// For each `start` node, the nodes that call its entry.
    callers: Adjacency,
    /// The strongly connected component of each vertex. The vertices of one loop or recursion share a component.
    cycles: Vec<Vertex>,
    /// The vertices that are in a cycle or reachable from one. No other vertex can run twice.
    may_repeat: VertexSet,
}

impl<'a> Supergraph<'a> {
    fn of(project: &'a Project) -> Self {
        let (mut sites, mut first_vertices) = (Vec::new(), Vec::new());
        for (file, nodes) in (0..).map(FileId).zip(project.files.iter().map(|file| &file.nodes)) {
            first_vertices.push(sites.len() as Vertex);
            sites.extend((0..).map(NodeId).zip(nodes).map(|(id, node)| Site { file, id, node }));
        }
        let (predecessors, interruptions, callers, cycles, may_repeat) = Default::default();
        let mut supergraph =
            Supergraph { project, sites, first_vertices, predecessors, interruptions, callers, cycles, may_repeat };

        let (mut edges, mut calls) = (Vec::new(), Vec::new());
        for (vertex, site) in (0..).zip(&supergraph.sites) {
            edges.extend(
                site.node.edges().filter_map(|edge| Some((vertex, supergraph.vertex(site.file, edge.target?)))),
            );
            let entries = site.node.kind.entry_names().into_iter().filter_map(|name| name.entry);
            calls.extend(entries.map(|entry| (vertex, supergraph.start(entry))));
            // A model may call its tools repeatedly.
            if matches!(&site.node.kind, NodeKind::Agent(agent) if agent.entry_tools().next().is_some()) {
                edges.push((vertex, vertex));
            }
        }
        calls.dedup();
        let count = supergraph.sites.len() as Vertex;
        let interruptions = interruptions_of(project, &supergraph.first_vertices);
        supergraph.interruptions = Adjacency::of(count, interruptions.iter().copied());
        edges.extend(interruptions);
        supergraph.predecessors = Adjacency::of(count, edges.iter().map(|&(from, to)| (to, from)));
        supergraph.callers = Adjacency::of(count, calls.iter().map(|&(from, to)| (to, from)));

        edges.extend(calls);
        let graph = Graph::from_edges(count, edges.iter().copied());
        supergraph.cycles = graph.strong_components();
        let in_cycles = edges.iter().filter(|&&(from, to)| supergraph.share_cycle(from, to));
        supergraph.may_repeat = graph.reachable_from(in_cycles.map(|&(from, _)| from));
        supergraph
    }

    fn vertex(&self, file: FileId, node: NodeId) -> Vertex {
        self.first_vertices[file.0 as usize] + node.0
    }

    fn start(&self, entry: EntryId) -> Vertex {
        let entry = &self.project.entries[entry.0 as usize];
        self.vertex(entry.file, entry.start)
    }

    fn share_cycle(&self, one: Vertex, other: Vertex) -> bool {
        self.cycles[one as usize] == self.cycles[other as usize]
    }
}

/// Returns the edges between `ask` nodes and global nodes. The project's size limit counts each such pair, so their
/// number is bounded.
fn interruptions_of(project: &Project, first_vertices: &[Vertex]) -> Vec<(Vertex, Vertex)> {
    let mut edges = Vec::new();
    for (file, &first) in project.files.iter().zip(first_vertices) {
        let nodes = || (first..).zip(&file.nodes);
        let asks: Vec<_> = nodes().filter(|(_, node)| node.kind.asks_user()).map(|(ask, _)| ask).collect();
        for (vertex, global) in nodes().filter_map(|(vertex, node)| Some((vertex, node.global.as_ref()?))) {
            for &ask in asks.iter().filter(|&&ask| ask != vertex) {
                edges.push((ask, vertex));
                edges.extend(global.resume.then_some((vertex, ask)));
            }
        }
    }
    edges
}
