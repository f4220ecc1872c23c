//! Reads a trace, and counts how often its runs visited each node and took each edge.
//!
//! The events say everything that is counted, so nothing is inferred. A `visitEnd` counts for its node, an `edge` for
//! its edge, and a `callStart` for the edge from the caller to the entry. The reader also keeps a stack of calls for
//! each branch. That tells it which visits are still open when the trace ends, and lets it notice that lines are
//! missing.
//!
//! The lines of several runs may be interleaved, and the trace of a resumed run begins in the middle. Events of other
//! types are skipped, so that a trace may gain new ones.

use std::collections::{BTreeMap, HashMap};
use std::io::BufRead;

use serde::Deserialize;

use crate::graph::{EdgeKind, FlowGraph};
use crate::{Error, text};

/// How often the runs in a trace used each part of a [`FlowGraph`].
pub struct TraceCounts {
    /// By vertex.
    pub visits: Vec<Visits>,
    /// By edge index.
    pub edges: Vec<u64>,
}

/// The visits to one node, by how they ended.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Visits {
    /// The node succeeded, or still waits for a call or branches that it started.
    pub ran: u64,
    pub failed: u64,
    pub cancelled: u64,
    /// The trace ends during the visit.
    pub stopped: u64,
}

impl Visits {
    pub fn total(self) -> u64 {
        self.ran + self.failed + self.cancelled + self.stopped
    }
}

/// Why a trace cannot be drawn.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TraceError {
    /// A line is not a well-formed event.
    #[error("line {line}: not an event of `flowc run --trace`: {cause}")]
    Malformed {
        /// The line's number, from 1.
        line: usize,
        /// What is wrong with the line.
        cause: MalformedEvent,
    },
    /// An event does not match the project.
    #[error("line {line}: {cause}; the trace is of another project, or the flows have changed since")]
    Mismatch {
        /// The line's number, from 1.
        line: usize,
        /// What does not match.
        cause: Mismatch,
    },
    /// The trace names nodes but not the edges between them.
    #[error(
        "the trace has no `edge` events, so it was written by an older version of flowc; \
         write it again with `flowc run --trace`"
    )]
    NoEdges,
    /// The trace has no visit to any node.
    #[error("no run in it comes to a node; write a trace with `flowc run --trace`")]
    Empty,
}

/// What makes a line of a trace unreadable.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum MalformedEvent {
    /// The line is not JSON.
    #[error("it is not JSON")]
    NotJson,
    /// The line ends in the middle of its JSON.
    #[error("it is cut short")]
    Truncated,
    /// The line lacks a field that every event has, or a field has the wrong type.
    #[error("a field is missing or of the wrong type")]
    WrongShape,
    /// The event lacks the field with this name.
    #[error("it has no `{0}`")]
    MissingField(&'static str),
}

/// How an event differs from the project. The names are as the trace or the project has them.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Mismatch {
    /// The project has no entry with this name.
    #[error("there is no entry {}", quoted(.0))]
    UnknownEntry(String),
    /// The file of an entry has no such node.
    #[error("{} has no node {}", quoted(entry), quoted(node))]
    UnknownNode {
        /// The entry's name.
        entry: String,
        /// The node's id.
        node: String,
    },
    /// A node has another type.
    #[error("{} is of type `{actual}`, not {}", quoted(node), quoted(traced))]
    NodeType {
        /// The node's id.
        node: String,
        /// Its type in the project.
        actual: &'static str,
        /// Its type in the trace.
        traced: String,
    },
    /// The trace goes from one node to another without an edge between them.
    #[error("nothing leads from {} to {}", quoted(from), quoted(to))]
    NoEdge {
        /// The id of the first node.
        from: String,
        /// The id of the second node.
        to: String,
    },
}

fn quoted(name: &str) -> String {
    format!("`{}`", text::line(name, 60))
}

/// Reads a whole trace.
pub fn count(graph: &FlowGraph<'_>, lines: &mut dyn BufRead) -> Result<TraceCounts, Error> {
    let mut reader = Reader::new(graph);
    for (line, bytes) in (1..).zip(lines.split(b'\n')) {
        let bytes = bytes?;
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii();
        if !bytes.is_empty() {
            reader.line = line;
            reader.read(bytes)?;
        }
    }
    Ok(reader.finish()?)
}

/// The fields of a line that matter here. The others, which may be huge, are skipped.
#[derive(Deserialize)]
struct Event {
    event: String,
    run: String,
    flow: Option<String>,
    node: Option<String>,
    #[serde(rename = "type")]
    node_type: Option<String>,
    branch: Option<u64>,
    kind: Option<String>,
    status: Option<String>,
    to: Option<String>,
    #[serde(default)]
    continues: bool,
    caller: Option<Caller>,
}

#[derive(Deserialize)]
struct Caller {
    flow: String,
    node: String,
}

/// What is known of a run that has not ended.
#[derive(Default)]
struct Run {
    /// The open calls of each branch, outermost first. Calls that began before the trace did are missing.
    branches: BTreeMap<u64, Vec<Call>>,
    has_visits: bool,
    /// Whether the run has any of the events that come with `edge` events.
    has_control_flow: bool,
}

/// Where an open call is. Each variant holds a vertex.
#[derive(Clone, Copy)]
enum Call {
    /// A visit to this node is next.
    Entering(usize),
    Visiting(usize),
    /// The visit to this node has ended, and an edge or the end of the call is next.
    Leaving(usize),
}

struct Reader<'a> {
    graph: &'a FlowGraph<'a>,
    /// The start node of each entry.
    starts: HashMap<&'a str, usize>,
    /// Each node, by its file and its id.
    nodes: HashMap<(usize, &'a str), usize>,
    runs: HashMap<String, Run>,
    counts: TraceCounts,
    /// The number of the line that is being read.
    line: usize,
}

impl<'a> Reader<'a> {
    fn new(graph: &'a FlowGraph<'a>) -> Self {
        let outline = graph.outline;
        Reader {
            graph,
            starts: outline.entries.iter().map(|entry| (entry.name.as_str(), entry.start)).collect(),
            nodes: outline.nodes.iter().enumerate().map(|(at, node)| ((node.file, node.id.as_str()), at)).collect(),
            runs: HashMap::new(),
            counts: TraceCounts {
                visits: vec![Visits::default(); graph.vertex_count()],
                edges: vec![0; graph.edge_count()],
            },
            line: 0,
        }
    }

    fn read(&mut self, line: &[u8]) -> Result<(), TraceError> {
        let event: Event = serde_json::from_slice(line).map_err(|error| {
            self.malformed(match error.classify() {
                serde_json::error::Category::Eof => MalformedEvent::Truncated,
                serde_json::error::Category::Data => MalformedEvent::WrongShape,
                _ => MalformedEvent::NotJson,
            })
        })?;
        let mut run = self.runs.remove(&event.run).unwrap_or_default();
        match event.event.as_str() {
            "runEnd" => return Ok(()),
            // Traces that were joined may use one id for several runs.
            "runStart" => self.count_open_visits(std::mem::take(&mut run))?,
            "node" | "request" => self.read_visit(&event, &mut run)?,
            "visitEnd" | "edge" | "callStart" | "callEnd" | "branchEnd" => {
                run.has_control_flow = true;
                self.read_control_flow(&event, &mut run)?;
            }
            _ => {}
        }
        self.runs.insert(event.run, run);
        Ok(())
    }

    /// Reads an event that shows a visit to be under way.
    fn read_visit(&self, event: &Event, run: &mut Run) -> Result<(), TraceError> {
        let node = self.node_of(event)?;
        let calls = run.branches.entry(self.required(event.branch, "branch")?).or_default();
        let is_start = event.event == "node";
        run.has_visits |= is_start;
        match calls.pop() {
            // A resumed run begins with a visit, or by repeating its open requests.
            None => {}
            Some(Call::Entering(expected)) if expected == node => {}
            Some(Call::Visiting(open)) if open == node && !is_start => {}
            Some(_) if !run.has_control_flow => return Err(TraceError::NoEdges),
            Some(Call::Entering(from) | Call::Visiting(from) | Call::Leaving(from)) => {
                return Err(self.no_edge(from, node));
            }
        }
        calls.push(Call::Visiting(node));
        Ok(())
    }

    fn read_control_flow(&mut self, event: &Event, run: &mut Run) -> Result<(), TraceError> {
        let branch = self.required(event.branch, "branch")?;
        let calls = run.branches.entry(branch).or_default();
        match event.event.as_str() {
            "visitEnd" => {
                let (node, status) = (self.node_of(event)?, self.required(event.status.as_deref(), "status")?);
                let visits = &mut self.counts.visits[node];
                *match status {
                    "failed" => &mut visits.failed,
                    "cancelled" => &mut visits.cancelled,
                    _ => &mut visits.ran,
                } += 1;
                calls.pop();
                calls.push(Call::Leaving(node));
            }
            "edge" => {
                if let Some(to) = self.count_edge(event)? {
                    calls.pop();
                    calls.push(Call::Entering(to));
                }
            }
            "callStart" => calls.push(Call::Entering(self.count_call(event)?)),
            "callEnd" => drop(calls.pop()),
            _ => drop(run.branches.remove(&branch)),
        }
        Ok(())
    }

    /// Counts an `edge` event, and returns the node that it leads to.
    fn count_edge(&mut self, event: &Event) -> Result<Option<usize>, TraceError> {
        let (graph, from) = (self.graph, self.node_of(event)?);
        let Some(to) = &event.to else { return Ok(None) };
        let flow = self.required(event.flow.as_deref(), "flow")?;
        let (start, to) = (self.start_of(flow)?, self.find_node(flow, to)?);
        let find = |from, kind| graph.find_edge(from, to, kind, event.continues);
        let interruption = || find(graph.reply_vertex_after(from)?, EdgeKind::Global);
        let edge = match self.required(event.kind.as_deref(), "kind")? {
            "error" => find(from, EdgeKind::Error),
            "entryError" => find(start, EdgeKind::Error),
            "global" => interruption(),
            "resume" => {
                graph.reply_vertex_after(to).and_then(|reply| graph.find_edge(from, reply, EdgeKind::Global, false))
            }
            "unknown" => find(from, EdgeKind::Output).or_else(interruption),
            side @ ("true" | "false") => find(from, EdgeKind::Output).filter(|&edge| graph.has_label(edge, side)),
            _ => find(from, EdgeKind::Output),
        };
        let edge = edge.ok_or_else(|| self.no_edge(from, to))?;
        self.counts.edges[edge] += 1;
        // The vertex "any reply" is not a node, so it has no visits of its own.
        let source = graph.source_of(edge);
        self.counts.visits[source].ran += u64::from(graph.node(source).is_none());
        Ok(Some(to))
    }

    /// Counts a `callStart` event, and returns the start node of its entry.
    fn count_call(&mut self, event: &Event) -> Result<usize, TraceError> {
        let start = self.start_of(self.required(event.flow.as_deref(), "flow")?)?;
        if let Some(caller) = &event.caller {
            let from = self.find_node(&caller.flow, &caller.node)?;
            let kind = match self.required(event.kind.as_deref(), "kind")? {
                "jump" => EdgeKind::Jump,
                "branch" => EdgeKind::Fork,
                _ => EdgeKind::Call,
            };
            let edge = self.graph.find_edge(from, start, kind, false).ok_or_else(|| self.no_edge(from, start))?;
            self.counts.edges[edge] += 1;
        }
        Ok(start)
    }

    /// Counts the visits of a run whose trace has no end. A branch is marked as stopped at its innermost node.
    fn count_open_visits(&mut self, run: Run) -> Result<(), TraceError> {
        if run.has_visits && !run.has_control_flow {
            return Err(TraceError::NoEdges);
        }
        let last_branch = run.branches.keys().next_back().copied();
        for (&branch, calls) in &run.branches {
            for (depth, call) in (1..).zip(calls) {
                let &Call::Visiting(node) = call else { continue };
                // A branch has a higher number than the one that started it.
                let waits_for_branches = self.graph.starts_branches(node) && Some(branch) != last_branch;
                let visits = &mut self.counts.visits[node];
                *if depth < calls.len() || waits_for_branches { &mut visits.ran } else { &mut visits.stopped } += 1;
            }
        }
        Ok(())
    }

    fn finish(mut self) -> Result<TraceCounts, TraceError> {
        std::mem::take(&mut self.runs).into_values().try_for_each(|run| self.count_open_visits(run))?;
        if self.counts.visits.iter().all(|visits| visits.total() == 0) {
            return Err(TraceError::Empty);
        }
        Ok(self.counts)
    }

    fn node_of(&self, event: &Event) -> Result<usize, TraceError> {
        let id = self.required(event.node.as_deref(), "node")?;
        let node = self.find_node(self.required(event.flow.as_deref(), "flow")?, id)?;
        let actual = self.graph.outline.nodes[node].kind;
        match event.node_type.clone().filter(|traced| traced != actual) {
            Some(traced) => Err(self.mismatch(Mismatch::NodeType { node: id.to_owned(), actual, traced })),
            None => Ok(node),
        }
    }

    fn start_of(&self, entry: &str) -> Result<usize, TraceError> {
        self.starts.get(entry).copied().ok_or_else(|| self.mismatch(Mismatch::UnknownEntry(entry.to_owned())))
    }

    fn find_node(&self, entry: &str, id: &str) -> Result<usize, TraceError> {
        let found = self.nodes.get(&(self.graph.file(self.start_of(entry)?), id)).copied();
        found.ok_or_else(|| self.mismatch(Mismatch::UnknownNode { entry: entry.to_owned(), node: id.to_owned() }))
    }

    fn required<T>(&self, field: Option<T>, name: &'static str) -> Result<T, TraceError> {
        field.ok_or_else(|| self.malformed(MalformedEvent::MissingField(name)))
    }

    fn no_edge(&self, from: usize, to: usize) -> TraceError {
        let [from, to] = [from, to].map(|node| self.graph.outline.nodes[node].id.clone());
        self.mismatch(Mismatch::NoEdge { from, to })
    }

    fn malformed(&self, cause: MalformedEvent) -> TraceError {
        TraceError::Malformed { line: self.line, cause }
    }

    fn mismatch(&self, cause: Mismatch) -> TraceError {
        TraceError::Mismatch { line: self.line, cause }
    }
}
