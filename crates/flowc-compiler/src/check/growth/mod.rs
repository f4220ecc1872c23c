//! Finds parallel work in a loop whose result is fed back into what its branches inherit.
//!
//! A branch's final dictionary still holds what the branch inherited. If that result is stored in the dictionary and
//! inherited again, each pass wraps the previous one, and with two branches the dictionary doubles. Values are shared,
//! so the run stays quick until the dictionary has to be written out, and then it exceeds a limit.
//!
//! For each node that hands a value down, [`search`] follows the copies of that value along the edges and calls of the
//! project. There is a finding if a copy comes back to the node inside the value that is handed down next.

mod copies;
mod search;

use std::cell::Cell;

use self::copies::{Location, Root, Step};
use self::search::Search;
use super::graph::{self, Adjacency, Graph, Vertex};
use crate::diagnostic::{Code, Finding, Report, excerpt};
use crate::ir::{EntryId, FileId, Inherit, Node, NodeId, NodeKind, Project};

pub(super) fn check(project: &Project, report: &mut Report) {
    let nodes = || project.files.iter().flat_map(|file| &file.nodes);
    if !nodes().any(|node| matches!(node.kind, NodeKind::Parallel { .. } | NodeKind::ParallelContext { .. })) {
        return;
    }
    let flows = Flows::of(project);
    let collections = nodes().filter_map(|node| match &node.kind {
        NodeKind::ParallelContext { collection, .. } => Location::of_reference(collection.as_ref()),
        _ => None,
    });
    let collections: foldhash::HashSet<Step<'_>> = collections.filter_map(|each| each.path.first().copied()).collect();
    let work = Cell::new(0);
    for (vertex, site) in (0..).zip(&flows.sites).filter(|(vertex, _)| flows.may_repeat[*vertex as usize]) {
        let mut handed_down = handed_down(site.node, &collections).into_iter();
        let key = handed_down.find_map(|value| Search::new(&flows, vertex, value, &work).run());
        if let Some(key) = key.filter(|_| !project.file(site.file).allows(site.id, Code::DictionaryGrowth)) {
            report.add(site.file, [finding(site.node, key)]);
        }
    }
}

/// The parts of the dictionary that a node may hand down to branches or clones.
fn handed_down<'a>(node: &'a Node, collections: &foldhash::HashSet<Step<'a>>) -> Vec<Location<'a>> {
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
        // A clone has only its element, so a flow that wants it to see the dictionary puts that into the elements.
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

/// What a branch of `parallel` inherits.
fn inherited(inherit: &Inherit) -> Option<Location<'_>> {
    match inherit {
        Inherit::Nothing => None,
        Inherit::Whole => Some(Location::new(Root::Dictionary, [])),
        Inherit::Key(key) => Some(Location::of_key(key)),
    }
}

/// `key` is where in the dictionary the copy comes back.
fn finding(node: &Node, key: Step<'_>) -> Finding {
    let place = if let Step::Key(key) = key { format!("`dictionary.{}`", excerpt(key)) } else { "a key".to_owned() };
    let message = format!(
        "the dictionary grows each time that `{}` runs, because {place} holds the previous copies and is copied again",
        excerpt(&node.id.text)
    );
    let help = match node.kind {
        NodeKind::Parallel { .. } => format!(
            "a branch's result holds all that it inherited, so two branches double the dictionary on each pass; hand \
             down another key with `dictionaryKey`, store only the parts of the result that you need, or set {place} \
             to null before this node"
        ),
        _ => format!(
            "each clone's result holds the copy that it was given, so the dictionary multiplies on each pass; give the \
             clones only the keys that they need, or set {place} to null first"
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
struct Flows<'a> {
    project: &'a Project,
    sites: Vec<Site<'a>>,
    /// The vertex of each file's first node.
    firsts: Vec<Vertex>,
    /// The edges within files, turned round.
    predecessors: Adjacency,
    /// The ways from each `ask` to the global nodes of its file, and back from those that resume.
    interruptions: Adjacency,
    /// For each `start` node, the nodes that run its entry.
    callers: Adjacency,
    /// A label that the vertices of one loop or recursion share.
    cycles: Vec<Vertex>,
    /// Whether a vertex is in a cycle or comes after one. No other can run twice.
    may_repeat: Vec<bool>,
}

impl<'a> Flows<'a> {
    fn of(project: &'a Project) -> Self {
        let (mut sites, mut firsts) = (Vec::new(), Vec::new());
        for (file, nodes) in (0..).map(FileId).zip(project.files.iter().map(|file| &file.nodes)) {
            firsts.push(sites.len() as Vertex);
            sites.extend((0..).map(NodeId).zip(nodes).map(|(id, node)| Site { file, id, node }));
        }
        let (predecessors, interruptions, callers, cycles, may_repeat) = Default::default();
        let mut flows = Flows { project, sites, firsts, predecessors, interruptions, callers, cycles, may_repeat };

        let (mut edges, mut calls) = (Vec::new(), Vec::new());
        for (vertex, site) in (0..).zip(&flows.sites) {
            edges.extend(site.node.edges().filter_map(|edge| Some((vertex, flows.vertex(site.file, edge.target?)))));
            let entries = site.node.kind.entry_names().into_iter().filter_map(|name| name.entry);
            calls.extend(entries.map(|entry| (vertex, flows.start(entry))));
            // A model may call its tools round after round.
            if matches!(&site.node.kind, NodeKind::Agent(agent) if !agent.tools.is_empty()) {
                edges.push((vertex, vertex));
            }
        }
        calls.dedup();
        let count = flows.sites.len() as Vertex;
        let interruptions = interruptions_of(project, &flows.firsts);
        flows.interruptions = Adjacency::of(count, interruptions.iter().copied());
        edges.extend(interruptions);
        flows.predecessors = Adjacency::of(count, edges.iter().map(|&(from, to)| (to, from)));
        flows.callers = Adjacency::of(count, calls.iter().map(|&(from, to)| (to, from)));

        // `Graph` wants a root at 0 that leads to every vertex, so the vertices move up by one.
        edges.extend(calls);
        let shifted = edges.iter().map(|&(from, to)| (from + 1, to + 1));
        let graph = Graph::from_edges(count + 1, &shifted.chain((1..=count).map(|to| (0, to))).collect::<Vec<_>>());
        flows.cycles = graph::Search::of(&graph).components(&graph).split_off(1);

        flows.may_repeat = vec![false; count as usize];
        let in_cycles = edges.iter().filter(|&&(from, to)| flows.share_cycle(from, to));
        let mut stack: Vec<Vertex> = in_cycles.map(|&(from, _)| from).collect();
        while let Some(vertex) = stack.pop() {
            if !std::mem::replace(&mut flows.may_repeat[vertex as usize], true) {
                stack.extend(graph.successors.get(vertex + 1).iter().map(|next| next - 1));
            }
        }
        flows
    }

    fn vertex(&self, file: FileId, node: NodeId) -> Vertex {
        self.firsts[file.0 as usize] + node.0
    }

    fn start(&self, entry: EntryId) -> Vertex {
        let entry = &self.project.entries[entry.0 as usize];
        self.vertex(entry.file, entry.start)
    }

    fn share_cycle(&self, one: Vertex, other: Vertex) -> bool {
        self.cycles[one as usize] == self.cycles[other as usize]
    }
}

/// The limit on a project's size counts each pair of an `ask` and a global node, so there are not too many of these.
fn interruptions_of(project: &Project, firsts: &[Vertex]) -> Vec<(Vertex, Vertex)> {
    let mut edges = Vec::new();
    for (file, &first) in project.files.iter().zip(firsts) {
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
