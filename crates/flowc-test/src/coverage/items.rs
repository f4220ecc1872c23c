//! Decides what counts as an edge, and lists the nodes and edges of each flow file.
//!
//! An edge is any way in which control can leave a node, or enter a global node. There are two special rules:
//!
//! - An output that is not connected counts only if the node chooses between outputs. A `condition` without `onFalse`
//!   still has a path that a test can miss, whereas a `say` without `next` has none.
//! - If the last two outputs of a `condition` or a `switch` lead to the same place, they count as one edge. They may
//!   compile to one jump, and a trace then cannot tell them apart.

use flowc_compiler::outline::{Edge, Node, Outline, Output};

use super::recorder::{Part, Recorder};

/// A node or an edge.
pub(super) struct Item {
    pub(super) kind: ItemKind,
    pub(super) line: u32,
    pub(super) description: String,
    pub(super) is_reached: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ItemKind {
    Node,
    Edge,
}

impl ItemKind {
    pub(super) fn name(self) -> &'static str {
        match self {
            ItemKind::Node => "node",
            ItemKind::Edge => "edge",
        }
    }
}

/// Lists the items of each file of the recorder's outline.
pub(super) fn by_file(recorder: &Recorder) -> Vec<Vec<Item>> {
    let outline = &recorder.outline;
    let mut files = Vec::from_iter(outline.files.iter().map(|_| Vec::new()));
    for (index, node) in outline.nodes.iter().enumerate() {
        let mut add = |kind, parts: &[Part], line, description| {
            let is_reached = parts.iter().any(|&part| recorder.reached.contains(&(index, part)));
            files[node.file].push(Item { kind, line, description, is_reached });
        };
        add(ItemKind::Node, &[Part::Visit], node.line, format!("{} ({})", node.id, node.kind));
        each_edge(outline, node, |parts, line, [from, to, label]| {
            add(ItemKind::Edge, parts, line, format!("{from} -> {to} ({label})"));
        });
    }
    files
}

/// Calls `add` with each edge of a node: the parts that reach it, its line, and the words for its ends and its label.
fn each_edge(outline: &Outline, node: &Node, mut add: impl FnMut(&[Part], u32, [&str; 3])) {
    let id = node.id.as_str();
    if let Some(global) = &node.global {
        add(&[Part::Interruption], global.line, ["any question", id, "global"]);
        if global.resumes && node.edges.iter().any(|edge| edge.output == Output::Next) {
            add(&[Part::Resumption], global.line, [id, "the question", "resume"]);
        }
    }

    let outputs = node.edges.iter().filter(|edge| edge.output != Output::Error).count();
    let merged = first_of_merged_outputs(node, outputs);
    for (index, edge) in node.edges.iter().enumerate() {
        let to = match edge.target.map(|target| &outline.nodes[target].id) {
            Some(target) if edge.continues => format!("{target}.continue"),
            Some(target) => target.clone(),
            None if outputs > 1 => "the end of the flow".to_owned(),
            None => continue,
        };
        if merged == Some(index) {
            let label = format!("{} or {}", label(edge), label(&node.edges[index + 1]));
            add(&[Part::Edge(index), Part::Edge(index + 1)], edge.line, [id, &to, &label]);
        } else if merged.is_none_or(|first| index != first + 1) {
            add(&[Part::Edge(index)], edge.line, [id, &to, &label(edge)]);
        }
    }

    for (index, call) in node.calls.iter().enumerate() {
        let label = match node.kind {
            "agent" if call.is_handoff => "handoff".to_owned(),
            "agent" => "tool".to_owned(),
            "parallel" => format!("branch {}", index + 1),
            kind => kind.to_owned(),
        };
        add(&[Part::Call(index)], call.line, [id, &outline.entries[call.entry].name, &label]);
    }
    for (index, tool) in node.host_tools.iter().enumerate() {
        add(&[Part::HostTool(index)], tool.line, [id, &tool.name, "tool"]);
    }
}

/// If the last two of the node's `outputs` count as one edge, returns the index of the first of them.
fn first_of_merged_outputs(node: &Node, outputs: usize) -> Option<usize> {
    let [.., first, second] = &node.edges[..outputs] else { return None };
    let is_same = first.target.is_some() && (first.target, first.continues) == (second.target, second.continues);
    (is_same && matches!(node.kind, "condition" | "switch")).then(|| outputs - 2)
}

/// Names an edge as its flow file does.
fn label(edge: &Edge) -> String {
    let field = match edge.output {
        Output::Case(number, _) => return format!("case {number}"),
        Output::Next => "next",
        Output::True => "onTrue",
        Output::False => "onFalse",
        Output::Body => "body",
        Output::Error => "onError",
    };
    field.to_owned()
}
