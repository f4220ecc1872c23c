//! Parses the builder's `*.flow` files into one graph.
//!
//! A file is JSON with a list of nodes and a list of edges. Each edge names an output *handle* of its source and an
//! input handle of its target. This module resolves the edges and checks them against the handles that each kind of
//! node has. A node's settings stay JSON, because the builder does not validate them and any of them may be missing.
//!
//! A file that is not a graph fails the whole import. An invalid edge is only left out, and becomes a remark.

use std::collections::HashMap;
use std::ops::Range;

use serde::Deserialize;
use serde_json::Value as Json;

use crate::Files;
use crate::error::{FlowFileError, ImportError};

/// All flows of a project. A node is identified by its index in `nodes`.
#[derive(Default)]
pub(crate) struct Graph {
    pub flows: Vec<Flow>,
    pub nodes: Vec<Node>,
}

pub(crate) struct Flow {
    pub name: String,
    pub nodes: Range<usize>,
    /// The errors of the edges whose source node does not exist.
    pub errors: Vec<String>,
}

pub(crate) struct Node {
    pub id: String,
    pub type_name: String,
    pub kind: Kind,
    pub flow: usize,
    pub data: Json,
    pub position: Json,
    pub edges: Vec<Edge>,
    /// The `parallelFlowNode`s that lead into this node's `wait` handle.
    pub branches: Vec<usize>,
    pub errors: Vec<String>,
}

#[derive(Clone, Copy)]
pub(crate) struct Edge {
    pub output: &'static str,
    pub target: usize,
    /// Whether the edge leads from a loop's body back to the loop.
    pub continues: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Start,
    End,
    Assignment,
    Condition,
    Loop,
    Script,
    Agent,
    Summarizer,
    RunFlow,
    JumpFlow,
    Join,
    ParallelIn,
    ParallelFlow,
    ParallelContext,
    Note,
    Unknown,
}

pub(crate) const NEXT: &str = "next_1";

/// The special rules of an agent.
pub(crate) const NO_HISTORY: &str = "skip-internal-database-interactions";
pub(crate) const NO_TOOLS: &str = "skip-internal-tooling";

impl Kind {
    fn named(name: &str) -> Kind {
        match name {
            "startNode" => Kind::Start,
            "endNode" => Kind::End,
            "assignmentNode" => Kind::Assignment,
            "conditionNode" => Kind::Condition,
            "loopNode" => Kind::Loop,
            "scriptNode" => Kind::Script,
            "agentNode" => Kind::Agent,
            "summarizerNode" => Kind::Summarizer,
            "runFlowNode" => Kind::RunFlow,
            "jumpFlowNode" => Kind::JumpFlow,
            "joinNode" => Kind::Join,
            "parallelInNode" => Kind::ParallelIn,
            "parallelFlowNode" => Kind::ParallelFlow,
            "parallelContextNode" => Kind::ParallelContext,
            "noteNode" => Kind::Note,
            _ => Kind::Unknown,
        }
    }

    /// Returns the output handles of this kind of node, in the order in which the output file lists their targets.
    pub fn outputs(self) -> &'static [&'static str] {
        match self {
            Kind::Start | Kind::ParallelFlow => &["next"],
            Kind::End | Kind::JumpFlow | Kind::Note => &[],
            Kind::Condition => &["true", "false"],
            Kind::Loop => &["out", NEXT],
            Kind::Script | Kind::Summarizer | Kind::Unknown => &[NEXT, "error"],
            Kind::Agent => &[NEXT, "error", "summary"],
            Kind::Assignment | Kind::RunFlow | Kind::Join | Kind::ParallelIn | Kind::ParallelContext => &[NEXT],
        }
    }
}

impl Node {
    pub fn settings(&self) -> &Json {
        &self.data["settings"]
    }

    /// Returns a setting, if it is text and not blank.
    pub fn setting(&self, name: &str) -> Option<&str> {
        self.settings()[name].as_str().filter(|text| !text.trim().is_empty())
    }

    pub fn list(&self, name: &str) -> &[Json] {
        self.settings()[name].as_array().map_or(&[], Vec::as_slice)
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&str, &Json)> {
        self.list("keyValuePairs").iter().map(|pair| (pair["key"].as_str().unwrap_or_default(), &pair["value"]))
    }

    pub fn edge(&self, output: &str) -> Option<Edge> {
        self.edges.iter().find(|edge| edge.output == output).copied()
    }

    /// Returns the name of the entry that the node runs.
    pub fn callee(&self) -> Option<&str> {
        match self.kind {
            Kind::RunFlow | Kind::JumpFlow | Kind::ParallelFlow => self.setting("value"),
            Kind::ParallelContext => self.setting("pipe"),
            _ => None,
        }
    }

    pub fn agent_id(&self) -> Option<&str> {
        self.setting("agentId").filter(|_| self.kind == Kind::Agent)
    }

    pub fn has_rule(&self, name: &str) -> bool {
        self.list("specialRules").iter().any(|rule| rule["type"] == name)
    }

    pub fn prompt_texts(&self) -> impl Iterator<Item = &str> {
        self.list("prompts").iter().filter_map(|prompt| prompt["content"].as_str())
    }

    pub fn has_user_turn(&self) -> bool {
        self.list("prompts").iter().any(|prompt| prompt["role"] == "user")
    }

    /// Returns the dictionary key that receives an agent's answer.
    pub fn response_key(&self) -> Option<&str> {
        self.setting("agentResponseProperty").filter(|_| self.settings()["agentResponse"] == true)
    }
}

#[derive(Deserialize)]
#[serde(expecting = "an object with `nodes` and `edges`")]
struct SavedFlow {
    nodes: Vec<SavedNode>,
    #[serde(default)]
    edges: Vec<SavedEdge>,
}

#[derive(Deserialize)]
#[serde(expecting = "a node")]
struct SavedNode {
    id: String,
    #[serde(rename = "type")]
    type_name: String,
    #[serde(default)]
    data: Json,
    #[serde(default)]
    position: Json,
}

#[derive(Deserialize)]
#[serde(expecting = "an edge", rename_all = "camelCase")]
struct SavedEdge {
    source: String,
    source_handle: Option<String>,
    target: String,
    target_handle: Option<String>,
}

/// If `path` is a flow file, returns the name of its flow.
pub(crate) fn flow_name(path: &str) -> Option<&str> {
    path.strip_prefix("flows/")?.strip_suffix(".flow").filter(|name| !name.contains('/'))
}

/// Why an edge is left out.
#[derive(Debug, thiserror::Error)]
enum EdgeError {
    #[error("this file has no such node")]
    UnknownTarget,
    #[error("it names no output")]
    NoOutput,
    #[error("this node has no output `{0}`")]
    UnknownOutput(String),
    #[error("the output `{0}` has an edge already")]
    DuplicateOutput(&'static str),
    #[error("a branch must lead into a `wait`")]
    BranchWithoutWait,
    #[error("that node has no input")]
    NoInput,
    #[error("it cannot lead into `{0}`")]
    UnknownInput(String),
}

impl Graph {
    pub fn read(files: &Files) -> Result<Graph, ImportError> {
        let (mut graph, mut errors) = (Graph::default(), Vec::new());
        for (path, bytes) in files {
            if let Some(Err(error)) = flow_name(path).map(|name| graph.add(name, bytes)) {
                errors.push((path.clone(), error));
            }
        }
        if errors.is_empty() && graph.flows.is_empty() {
            return Err(ImportError::NoFlows);
        }
        if errors.is_empty() { Ok(graph) } else { Err(ImportError::InvalidFlows(errors)) }
    }

    fn add(&mut self, name: &str, bytes: &[u8]) -> Result<(), FlowFileError> {
        let text = str::from_utf8(bytes).map_err(|_| FlowFileError::NotUtf8)?;
        let saved: SavedFlow =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| match error.is_data() {
                true => FlowFileError::NotAFlow(error.into()),
                false => FlowFileError::NotJson(error.into()),
            })?;
        let (first, mut indexes) = (self.nodes.len(), HashMap::new());
        for SavedNode { id, type_name, data, position } in saved.nodes {
            if indexes.insert(id.clone(), self.nodes.len()).is_some() {
                return Err(FlowFileError::DuplicateId(id));
            }
            let (kind, flow) = (Kind::named(&type_name), self.flows.len());
            let (edges, branches, errors) = Default::default();
            self.nodes.push(Node { id, type_name, kind, flow, data, position, edges, branches, errors });
        }
        let mut errors = Vec::new();
        for edge in &saved.edges {
            let Some(&source) = indexes.get(&edge.source) else {
                errors.push(format!("an edge starts at `{}`, which is no node of this file", edge.source));
                continue;
            };
            if let Err(error) = self.connect(source, edge, indexes.get(&edge.target).copied()) {
                self.nodes[source].errors.push(format!("the edge to `{}` is left out: {error}", edge.target));
            }
        }
        self.flows.push(Flow { name: name.to_owned(), nodes: first..self.nodes.len(), errors });
        Ok(())
    }

    fn connect(&mut self, source: usize, edge: &SavedEdge, target: Option<usize>) -> Result<(), EdgeError> {
        let target = target.ok_or(EdgeError::UnknownTarget)?;
        let from = &self.nodes[source];
        let output = match (edge.source_handle.as_deref(), from.kind.outputs()) {
            (None, [only]) => only,
            (None, _) => return Err(EdgeError::NoOutput),
            (Some(handle), outputs) => outputs
                .iter()
                .find(|&&output| output == handle)
                .ok_or_else(|| EdgeError::UnknownOutput(handle.to_owned()))?,
        };
        if from.edge(output).is_some() {
            return Err(EdgeError::DuplicateOutput(output));
        }
        let input = edge.target_handle.as_deref().unwrap_or("in");
        match (from.kind, self.nodes[target].kind, input) {
            (Kind::ParallelFlow, Kind::ParallelIn, "wait") => self.nodes[target].branches.push(source),
            (Kind::ParallelFlow, ..) => return Err(EdgeError::BranchWithoutWait),
            (_, Kind::Start | Kind::ParallelFlow | Kind::Note, _) => return Err(EdgeError::NoInput),
            (_, Kind::Loop, "next_2") | (_, Kind::Unknown, _) | (_, _, "in") => {}
            _ => return Err(EdgeError::UnknownInput(input.to_owned())),
        }
        let continues = self.nodes[target].kind == Kind::Loop && input == "next_2";
        self.nodes[source].edges.push(Edge { output, target, continues });
        Ok(())
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = (usize, &Node)> {
        self.nodes.iter().enumerate().filter(move |(_, node)| node.kind == kind)
    }
}
