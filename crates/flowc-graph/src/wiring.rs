//! Every way in which control can pass from one node to another.
//!
//! The first vertices are the outline's nodes. A file with global nodes has one more, its *hub*, which stands for a
//! reply to any of its questions and saves drawing a wire from each question to each global node.

use std::collections::BTreeMap;

use flowc_compiler::outline::{Node, Outline, Output};

pub struct Wiring<'a> {
    pub outline: &'a Outline,
    pub wires: Vec<Wire>,
    /// By vertex, the wires that leave it.
    leaving: Vec<Vec<usize>>,
    /// By file.
    hubs: BTreeMap<usize, usize>,
    hub_files: Vec<usize>,
}

pub struct Wire {
    pub from: usize,
    pub to: usize,
    pub kind: Kind,
    /// Outputs of one kind that lead to the same place share a wire, since no trace tells them apart.
    pub labels: Vec<String>,
    /// It leads to a loop's next pass, and not to its first.
    pub continues: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Step,
    Error,
    /// To an entry, from which control comes back.
    Call,
    Jump,
    /// To an entry that runs as a branch or a clone.
    Fork,
    /// Between a hub and a global node.
    Global,
}

impl Kind {
    pub fn enters_flow(self) -> bool {
        matches!(self, Kind::Call | Kind::Jump | Kind::Fork)
    }
}

impl<'a> Wiring<'a> {
    pub fn of(outline: &'a Outline) -> Self {
        let (mut hubs, mut hub_files) = (BTreeMap::new(), Vec::new());
        let (mut wires, mut known) = (Vec::<Wire>::new(), BTreeMap::new());
        let mut add = |from, to, kind, continues, label: Option<String>| {
            let index = *known.entry((from, to, kind, continues)).or_insert(wires.len());
            if index == wires.len() {
                wires.push(Wire { from, to, kind, continues, labels: Vec::new() });
            }
            let labels = &mut wires[index].labels;
            labels.extend(label.filter(|label| labels.last() != Some(label)));
        };
        for (from, node) in outline.nodes.iter().enumerate() {
            for edge in &node.edges {
                let Some(to) = edge.target else { continue };
                let kind = if edge.output == Output::Error { Kind::Error } else { Kind::Step };
                add(from, to, kind, edge.continues, output_name(node, &edge.output));
            }
            for &entry in &node.calls {
                let (kind, label) = call(node);
                add(from, outline.entries[entry].start, kind, false, Some(label.to_owned()));
            }
            if let Some(global) = &node.global {
                let hub = *hubs.entry(node.file).or_insert_with(|| {
                    hub_files.push(node.file);
                    outline.nodes.len() + hub_files.len() - 1
                });
                add(hub, from, Kind::Global, false, Some(format!("when {}", global.when)));
                if global.resumes {
                    add(from, hub, Kind::Global, false, Some("ask again".to_owned()));
                }
            }
        }
        let mut leaving = vec![Vec::new(); outline.nodes.len() + hubs.len()];
        wires.iter().enumerate().for_each(|(index, wire)| leaving[wire.from].push(index));
        Wiring { outline, wires, leaving, hubs, hub_files }
    }

    pub fn vertex_count(&self) -> usize {
        self.leaving.len()
    }

    /// None for a hub.
    pub fn node(&self, vertex: usize) -> Option<&'a Node> {
        self.outline.nodes.get(vertex)
    }

    pub fn file(&self, vertex: usize) -> usize {
        self.node(vertex).map_or_else(|| self.hub_files[vertex - self.outline.nodes.len()], |node| node.file)
    }

    /// The hub that a reply to this vertex passes through.
    pub fn hub_after(&self, vertex: usize) -> Option<usize> {
        self.hubs.get(&self.node(vertex).filter(|node| node.asks_user)?.file).copied()
    }

    pub fn leaving(&self, vertex: usize) -> impl Iterator<Item = (usize, &Wire)> {
        self.leaving[vertex].iter().map(|&index| (index, &self.wires[index]))
    }

    pub fn between(&self, from: usize, to: usize, kind: Kind) -> Option<usize> {
        self.leaving(from).find(|(_, wire)| wire.to == to && wire.kind == kind).map(|(index, _)| index)
    }

    /// For each vertex, whether a run from `start` can come to it.
    pub fn reached_from(&self, start: usize) -> Vec<bool> {
        let mut reached = vec![false; self.vertex_count()];
        let mut stack = vec![start];
        while let Some(vertex) = stack.pop() {
            if !std::mem::replace(&mut reached[vertex], true) {
                stack.extend(self.leaving(vertex).map(|(_, wire)| wire.to).chain(self.hub_after(vertex)));
            }
        }
        reached
    }
}

pub fn is_loop(node: &Node) -> bool {
    matches!(node.kind, "loop" | "for")
}

/// None for the only way on.
pub fn output_name(node: &Node, output: &Output) -> Option<String> {
    let name = match output {
        Output::Case(number, when) => return Some(format!("{number}: {when}")),
        Output::Next if is_loop(node) => "done",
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

fn call(node: &Node) -> (Kind, &'static str) {
    match node.kind {
        "jumpFlow" => (Kind::Jump, "jump"),
        "parallel" => (Kind::Fork, "branch"),
        "parallelContext" => (Kind::Fork, "clones"),
        "agent" => (Kind::Call, "tool"),
        _ => (Kind::Call, "call"),
    }
}
