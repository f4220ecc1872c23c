//! Notes which parts of a project the events of a traced case name.
//!
//! Each event is read by itself, so it does not matter how the events of branches, calls and turns are interleaved.

use std::collections::{HashMap, HashSet};

use flowc_compiler::outline::{Outline, Output};
use flowc_runtime::Activity;
use flowc_vm::protocol::ToolPattern;
use flowc_vm::{CallKind, CallStart, Completion, Edge, EdgeKind, Event, Place, Request};

/// Something of one node that a case can reach.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Part {
    /// The node itself.
    Visit,
    /// One of the node's `edges` in the outline, by its index.
    Edge(usize),
    /// One of its `calls`.
    Call(usize),
    /// One of its `host_tools`.
    HostTool(usize),
    /// A global node's interruption of a question.
    Interruption,
    /// A global node's return to the question.
    Resumption,
}

/// What one case has reached. Nodes are given by their index in the outline.
pub(crate) struct Recorder {
    pub(super) outline: Outline,
    pub(super) reached: HashSet<(usize, Part)>,
    /// The `start` node of each entry.
    starts: HashMap<String, usize>,
    /// For each file, its nodes by id.
    nodes: Vec<HashMap<String, usize>>,
}

impl Recorder {
    pub(crate) fn new(outline: Outline) -> Self {
        let starts = outline.entries.iter().map(|entry| (entry.name.clone(), entry.start)).collect();
        let mut nodes = vec![HashMap::new(); outline.files.len()];
        for (index, node) in outline.nodes.iter().enumerate() {
            nodes[node.file].insert(node.id.clone(), index);
        }
        Self { outline, reached: HashSet::new(), starts, nodes }
    }

    pub(crate) fn record(&mut self, activity: Activity<'_>) {
        let reached = self.part_reached_by(activity);
        self.reached.extend(reached);
    }

    fn part_reached_by(&mut self, activity: Activity<'_>) -> Option<(usize, Part)> {
        Some(match activity {
            Activity::Node(visit) => (self.find(visit.flow(), visit.node())?, Part::Visit),
            // A node can fail before its visit is reported, as a loop does if it cannot read its array.
            Activity::Trace(Event::VisitEnd(end)) if matches!(end.completion, Completion::Failed(_)) => {
                (self.node_at(&end.place)?, Part::Visit)
            }
            Activity::Trace(Event::Edge(edge)) => self.edge(edge)?,
            Activity::Trace(Event::CallStart(call)) if call.kind != CallKind::Branch => self.call(call)?,
            // Two branches of a `parallel` node may run the same entry, so they are told apart by position.
            Activity::Trace(Event::BranchStart(branch)) => {
                let node = self.node_at(&branch.place)?;
                (node, Part::Call(if self.outline.nodes[node].kind == "parallel" { branch.index as usize } else { 0 }))
            }
            Activity::Request(request) => self.host_tool(request)?,
            _ => return None,
        })
    }

    fn edge(&mut self, edge: &Edge) -> Option<(usize, Part)> {
        let mut from = self.node_at(&edge.from)?;
        let to = edge.to.as_ref().and_then(|to| self.node_at(to));
        match (edge.kind, self.outline.nodes[from].kind) {
            (EdgeKind::Global, _) => return Some((to?, Part::Interruption)),
            (EdgeKind::Resume, _) => return Some((from, Part::Resumption)),
            (EdgeKind::EntryError, _) => from = *self.starts.get(edge.from.flow())?,
            // The question's `next` is a global node, and the run does not say which of the two ways led there.
            (EdgeKind::Unknown, "ask") => _ = self.reached.insert((to?, Part::Interruption)),
            _ => {}
        }
        let outputs = &self.outline.nodes[from].edges;
        let index = outputs.iter().position(|candidate| match (edge.kind, &candidate.output) {
            (EdgeKind::Case(taken), &Output::Case(number, _)) => taken as usize == number,
            // Any other `Unknown` is one of two outputs that `items` counts as one edge, so the second can stand for both.
            (EdgeKind::Next | EdgeKind::Done | EdgeKind::Unknown, Output::Next)
            | (EdgeKind::False | EdgeKind::Unknown, Output::False)
            | (EdgeKind::True, Output::True)
            | (EdgeKind::Body, Output::Body)
            | (EdgeKind::Error | EdgeKind::EntryError, Output::Error) => true,
            _ => false,
        });
        Some((from, Part::Edge(index?)))
    }

    fn call(&self, call: &CallStart) -> Option<(usize, Part)> {
        let (caller, start) = (self.node_at(call.caller.as_ref()?)?, self.node_at(&call.entry)?);
        let node = &self.outline.nodes[caller];
        let is_handoff = node.kind == "agent" && call.kind == CallKind::Jump;
        let index = (node.calls.iter())
            .position(|listed| self.outline.entries[listed.entry].start == start && listed.is_handoff == is_handoff);
        Some((caller, Part::Call(index?)))
    }

    /// A call of a tool counts for its own name if the agent lists that, and otherwise for the pattern that matches it.
    fn host_tool(&self, request: &Request) -> Option<(usize, Part)> {
        let (name, node) = (request.as_tool()?.name(), self.find(request.flow(), request.node())?);
        let tools = &self.outline.nodes[node].host_tools;
        let by_pattern = || tools.iter().position(|tool| ToolPattern(&tool.name).matches(name));
        Some((node, Part::HostTool(tools.iter().position(|tool| tool.name == name).or_else(by_pattern)?)))
    }

    fn node_at(&self, place: &Place) -> Option<usize> {
        self.find(place.flow(), place.node())
    }

    fn find(&self, entry: &str, id: &str) -> Option<usize> {
        let file = self.outline.nodes[*self.starts.get(entry)?].file;
        self.nodes[file].get(id).copied()
    }
}
