//! What is drawn, independent of the output format: nodes in clusters, and edges between them.
//!
//! A [`Diagram`] is the part of the graph that is shown, with every decision about its content made. Its text is
//! already short, wrapped and printable, and the counts of a trace have become marks, badges and labels. The writers
//! for the three formats only translate it, which is why they agree with each other.

use flowc_compiler::outline::{Approval, Node};

use crate::clusters::{self, Cluster};
use crate::graph::{Edge, EdgeKind, FlowGraph, output_name};
use crate::style::{self, Category, LineStyle};
use crate::text;
use crate::trace::{TraceCounts, Visits};

const ID_COLUMNS: usize = 40;
const COLUMNS: usize = 28;
const MAX_LINES: usize = 3;
const MAX_APPROVAL_LINES: usize = 5;

pub struct Diagram {
    /// The members of a cluster are indices into `nodes`.
    pub clusters: Vec<Cluster>,
    pub nodes: Vec<DiagramNode>,
    pub edges: Vec<DiagramEdge>,
}

pub struct DiagramNode {
    pub id: String,
    pub kind: String,
    /// A summary of what the node does.
    pub lines: Vec<String>,
    pub category: Category,
    pub is_global: bool,
    /// Whether control enters the cluster here. The layout puts such nodes at the top.
    pub is_root: bool,
    pub mark: Mark,
    /// How the visits in the trace ended, such as `✓ ×2 ✗ failed ×1`.
    pub badge: Option<String>,
}

pub struct DiagramEdge {
    pub from: usize,
    pub to: usize,
    pub label: Vec<String>,
    pub line: LineStyle,
    pub colour: &'static str,
    pub kind: EdgeKind,
    pub mark: Mark,
}

/// What the trace says about a node or an edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    /// There is no trace.
    Plain,
    Unused,
    Taken,
    /// A run failed or stopped at this node.
    Failed,
}

impl Diagram {
    /// The diagram of what `start` can reach, or of the whole graph.
    pub fn of(graph: &FlowGraph<'_>, start: Option<usize>, counts: Option<&TraceCounts>) -> Diagram {
        let shown = start.map_or_else(|| vec![true; graph.vertex_count()], |start| graph.reachable_from(start));
        let mut clusters = clusters::of(graph, &shown);
        let (mut nodes, mut node_of) = (Vec::new(), vec![0; shown.len()]);
        for member in clusters.iter_mut().flat_map(|cluster| &mut cluster.members) {
            let vertex = std::mem::replace(member, nodes.len());
            node_of[vertex] = nodes.len();
            nodes.push(DiagramNode::of(graph.node(vertex), counts.map(|counts| counts.visits[vertex])));
        }
        let edges =
            graph.edges().enumerate().filter(|&(_, (from, ..))| shown[from]).map(|(index, (from, to, edge))| {
                DiagramEdge::of(edge, node_of[from], node_of[to], counts.map(|counts| counts.edges[index]))
            });
        Diagram { clusters, nodes, edges: edges.collect() }
    }
}

impl DiagramNode {
    fn of(node: Option<&Node>, visits: Option<Visits>) -> DiagramNode {
        let mark = match visits {
            Some(visits) if visits.failed + visits.stopped > 0 => Mark::Failed,
            _ => Mark::of(visits.map(Visits::total)),
        };
        let badge = visits.and_then(badge);
        let Some(node) = node else {
            let (id, kind) = ("any reply".to_owned(), "to an ask".to_owned());
            return DiagramNode {
                id,
                kind,
                lines: Vec::new(),
                category: Category::AnyReply,
                is_global: true,
                is_root: true,
                mark,
                badge,
            };
        };
        // Each of an agent's few phrases is about a different field, so none is left out.
        let max_lines = if node.kind == "agent" { MAX_LINES.max(node.summary.len()) } else { MAX_LINES };
        let mut lines = wrap_phrases(&node.summary, max_lines);
        for Approval { approver, tool } in &node.approvals {
            let approver = text::line(approver, ID_COLUMNS);
            lines.extend(text::wrap(&format!("{approver} approves {tool}"), COLUMNS, MAX_APPROVAL_LINES));
        }
        let unconnected = node.edges.iter().filter(|edge| edge.target.is_none());
        let unconnected: Vec<_> = unconnected.filter_map(|edge| output_name(node, &edge.output)).collect();
        if !unconnected.is_empty() && !node.global.as_ref().is_some_and(|global| global.resumes) {
            lines.extend(text::wrap(&format!("(ends on {})", unconnected.join(", ")), COLUMNS, 2));
        }
        let (id, is_global) = (text::line(&node.id, ID_COLUMNS), node.global.is_some());
        let id = if id.is_empty() { "\"\"".to_owned() } else { id };
        let kind = format!("{}{}", if is_global { "global " } else { "" }, node.kind);
        DiagramNode {
            id,
            kind,
            lines,
            category: Category::of(node.kind),
            is_global,
            is_root: node.kind == "start",
            mark,
            badge,
        }
    }

    /// The colours of the node's fill, outline and text.
    pub fn colours(&self) -> [&'static str; 3] {
        let (fill, outline) = self.category.colours();
        match self.mark {
            Mark::Unused => [style::BACKGROUND, style::UNUSED, style::MUTED_TEXT],
            Mark::Failed => [fill, style::FAILED, style::TEXT],
            Mark::Plain | Mark::Taken => [fill, outline, style::TEXT],
        }
    }

    pub fn badge_colour(&self) -> &'static str {
        if self.mark == Mark::Failed { style::FAILED } else { style::TAKEN }
    }
}

impl DiagramEdge {
    fn of(edge: &Edge, from: usize, to: usize, count: Option<u64>) -> DiagramEdge {
        let mut label = wrap_phrases(&edge.labels, MAX_LINES);
        let notes = [edge.continues.then(|| "continue".to_owned()), count.filter(|&n| n > 1).map(|n| format!("×{n}"))];
        for note in notes.into_iter().flatten() {
            match label.last_mut().filter(|last| text::columns(last) + note.len() < COLUMNS) {
                Some(last) => *last += &format!("{}{note}", if note == "continue" { ", " } else { " " }),
                None => label.push(note),
            }
        }
        let ((line, colour), mark) = (style::stroke(edge.kind, edge.continues), Mark::of(count));
        let colour = match mark {
            Mark::Unused => style::UNUSED,
            Mark::Taken if edge.kind == EdgeKind::Output => style::TAKEN_OUTPUT,
            _ => colour,
        };
        DiagramEdge { from, to, label, line, colour, kind: edge.kind, mark }
    }

    /// A dotted line is made a little thicker, because it looks lighter than a solid one.
    pub fn thickness(&self) -> f64 {
        self.mark.thickness() + if self.line == LineStyle::Dotted { 0.5 } else { 0.0 }
    }
}

impl Mark {
    fn of(count: Option<u64>) -> Mark {
        count.map_or(Mark::Plain, |count| if count == 0 { Mark::Unused } else { Mark::Taken })
    }

    /// The width of an outline or an edge.
    pub fn thickness(self) -> f64 {
        match self {
            Mark::Unused => 1.0,
            Mark::Plain => 1.5,
            Mark::Taken | Mark::Failed => 3.0,
        }
    }
}

fn badge(visits: Visits) -> Option<String> {
    let Visits { ran, failed, cancelled, stopped } = visits;
    let parts = [("✓", ran), ("✗ failed", failed), ("⊘ cancelled", cancelled), ("■ stopped", stopped)];
    let counted =
        |(word, count): (&str, u64)| if visits.total() > 1 { format!("{word} ×{count}") } else { word.to_owned() };
    let parts: Vec<_> = parts.into_iter().filter(|(_, count)| *count > 0).map(counted).collect();
    (!parts.is_empty()).then(|| parts.join(" "))
}

/// Wraps phrases into at most `max_lines` lines. Each phrase gets one, and the first long phrases get the rest.
fn wrap_phrases(phrases: &[String], max_lines: usize) -> Vec<String> {
    let shown = if phrases.len() > max_lines { max_lines - 1 } else { phrases.len() };
    let mut lines = Vec::new();
    for (index, phrase) in phrases[..shown].iter().enumerate() {
        let room = max_lines.saturating_sub(lines.len() + phrases.len() - index - 1);
        lines.extend(text::wrap(phrase, COLUMNS, room.max(1)));
    }
    lines.extend((shown < phrases.len()).then(|| "and more…".to_owned()));
    lines
}
