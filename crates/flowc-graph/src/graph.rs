//! The control-flow graph of a project: every way in which control can pass from one node to another.
//!
//! The first vertices are the nodes of the outline, with the same indices. A file with global nodes has one more, its
//! *reply vertex*, which is drawn as "any reply". It stands for a reply to any question of the file, and saves drawing
//! an edge from each question to each global node.
//!
//! Edges are numbered in the order of the source. The diagram and the counts of a trace refer to them by that index.

use std::collections::BTreeMap;

use flowc_compiler::outline::{Node, Outline, Output};
use petgraph::graph::{DiGraph, EdgeIndex, NodeIndex};
use petgraph::visit::{Dfs, EdgeRef};

pub struct FlowGraph<'a> {
    pub outline: &'a Outline,
    /// The weight of a vertex is the index of its file.
    graph: DiGraph<usize, Edge>,
    /// The reply vertex of each file that has one.
    reply_vertices: BTreeMap<usize, usize>,
}

pub struct Edge {
    pub kind: EdgeKind,
    /// Outputs of one kind that lead to the same place share an edge, which has a label for each.
    pub labels: Vec<String>,
    /// Whether the edge leads to a loop's next element, and not to its first.
    pub continues: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum EdgeKind {
    /// An ordinary output of a node, such as `next`, `onTrue` or `body`.
    Output,
    /// `onError`.
    Error,
    /// To an entry from which control comes back: a sub-flow, or a model's tool.
    Call,
    /// To an entry that replaces the running call.
    Jump,
    /// To an entry that runs as a branch or a clone.
    Fork,
    /// Between a reply vertex and a global node.
    Global,
}

impl EdgeKind {
    /// Whether the edge starts a new call.
    pub fn enters_flow(self) -> bool {
        matches!(self, EdgeKind::Call | EdgeKind::Jump | EdgeKind::Fork)
    }
}

impl<'a> FlowGraph<'a> {
    pub fn of(outline: &'a Outline) -> Self {
        let mut graph = DiGraph::<usize, Edge>::new();
        for node in &outline.nodes {
            graph.add_node(node.file);
        }
        let mut reply_vertices = BTreeMap::new();
        for node in outline.nodes.iter().filter(|node| node.global.is_some()) {
            reply_vertices.entry(node.file).or_insert_with(|| graph.add_node(node.file).index());
        }

        let mut known = BTreeMap::new();
        let mut add = |from, to, kind, continues, label: Option<String>| {
            let index = *known.entry((from, to, kind, continues)).or_insert_with(|| {
                graph.add_edge(NodeIndex::new(from), NodeIndex::new(to), Edge { kind, continues, labels: Vec::new() })
            });
            let labels = &mut graph[index].labels;
            labels.extend(label.filter(|label| labels.last() != Some(label)));
        };
        for (from, node) in outline.nodes.iter().enumerate() {
            for edge in &node.edges {
                let Some(to) = edge.target else { continue };
                let kind = if edge.output == Output::Error { EdgeKind::Error } else { EdgeKind::Output };
                add(from, to, kind, edge.continues, output_name(node, &edge.output));
            }
            for call in &node.calls {
                let (kind, label) = if call.is_handoff { (EdgeKind::Jump, "handoff") } else { call_edge(node) };
                let label = call.approver.as_ref().map_or(label.to_owned(), |who| format!("{label}, {who} approves"));
                add(from, outline.entries[call.entry].start, kind, false, Some(label));
            }
            if let Some(global) = &node.global {
                let reply = reply_vertices[&node.file];
                add(reply, from, EdgeKind::Global, false, Some(format!("when {}", global.when)));
                if global.resumes {
                    add(from, reply, EdgeKind::Global, false, Some("ask again".to_owned()));
                }
            }
        }
        FlowGraph { outline, graph, reply_vertices }
    }

    pub fn vertex_count(&self) -> usize {
        self.graph.node_count()
    }

    pub fn edge_count(&self) -> usize {
        self.graph.edge_count()
    }

    /// The node at a vertex, or `None` for a reply vertex.
    pub fn node(&self, vertex: usize) -> Option<&'a Node> {
        self.outline.nodes.get(vertex)
    }

    pub fn file(&self, vertex: usize) -> usize {
        self.graph[NodeIndex::new(vertex)]
    }

    pub fn starts_branches(&self, vertex: usize) -> bool {
        self.node(vertex).is_some_and(|node| call_edge(node).0 == EdgeKind::Fork)
    }

    /// The reply vertex of the node's file, if the node asks the user and the file has global nodes.
    pub fn reply_vertex_after(&self, vertex: usize) -> Option<usize> {
        self.reply_vertices.get(&self.node(vertex).filter(|node| node.asks_user)?.file).copied()
    }

    /// Every edge with its source and its target, in the order of their indices.
    pub fn edges(&self) -> impl Iterator<Item = (usize, usize, &Edge)> {
        self.graph.edge_references().map(|edge| (edge.source().index(), edge.target().index(), edge.weight()))
    }

    pub fn source_of(&self, edge: usize) -> usize {
        self.graph.raw_edges()[edge].source().index()
    }

    /// The index of an edge.
    pub fn find_edge(&self, from: usize, to: usize, kind: EdgeKind, continues: bool) -> Option<usize> {
        let mut parallel = self.graph.edges_connecting(NodeIndex::new(from), NodeIndex::new(to));
        parallel
            .find(|edge| (edge.weight().kind, edge.weight().continues) == (kind, continues))
            .map(|edge| edge.id().index())
    }

    /// Whether an edge stands for the output with this label.
    pub fn has_label(&self, edge: usize, label: &str) -> bool {
        self.graph[EdgeIndex::new(edge)].labels.iter().any(|each| each == label)
    }

    /// For each vertex, whether a run from `start` can reach it.
    pub fn reachable_from(&self, start: usize) -> Vec<bool> {
        let mut reachable = vec![false; self.vertex_count()];
        let mut search = Dfs::new(&self.graph, NodeIndex::new(start));
        while let Some(vertex) = search.next(&self.graph) {
            reachable[vertex.index()] = true;
            // A question leads to its reply vertex, although no edge is drawn for that.
            search.stack.extend(self.reply_vertex_after(vertex.index()).map(NodeIndex::new));
        }
        reachable
    }
}

/// The label of an output. A plain `next` has none.
pub fn output_name(node: &Node, output: &Output) -> Option<String> {
    let name = match output {
        Output::Case(number, when) => return Some(format!("{number}: {when}")),
        Output::Next if matches!(node.kind, "loop" | "for") => "done",
        Output::Next if node.kind == "switch" => "otherwise",
        Output::Next => return None,
        Output::True => "true",
        Output::False => "false",
        Output::Body => "body",
        Output::Error if node.kind == "start" => "any error",
        Output::Error => "error",
    };
    Some(name.to_owned())
}

/// The kind and the label of the edges from a node to the entries that it runs.
fn call_edge(node: &Node) -> (EdgeKind, &'static str) {
    match node.kind {
        "jumpFlow" => (EdgeKind::Jump, "jump"),
        "parallel" => (EdgeKind::Fork, "branch"),
        "parallelContext" => (EdgeKind::Fork, "clones"),
        "agent" => (EdgeKind::Call, "tool"),
        _ => (EdgeKind::Call, "call"),
    }
}
