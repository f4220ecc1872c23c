//! The builder's `*.flow` files, read into one graph.

use std::collections::HashMap;
use std::ops::Range;

use serde::Deserialize;
use serde_json::Value as Json;

use crate::{Files, ImportError};

/// A node is known by its place in `nodes`.
#[derive(Default)]
pub(crate) struct Graph {
    pub flows: Vec<Flow>,
    pub nodes: Vec<Node>,
}

pub(crate) struct Flow {
    pub name: String,
    pub nodes: Range<usize>,
    /// What is wrong with edges that belong to no node.
    pub faults: Vec<String>,
}

pub(crate) struct Node {
    pub id: String,
    pub type_name: String,
    pub kind: Kind,
    pub flow: usize,
    pub data: Json,
    pub position: Json,
    pub edges: Vec<Edge>,
    /// The `parallelFlowNode`s that lead into its `wait`.
    pub branches: Vec<usize>,
    pub faults: Vec<String>,
}

#[derive(Clone, Copy)]
pub(crate) struct Edge {
    pub output: &'static str,
    pub target: usize,
    /// Whether it is a loop's body coming back.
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

    /// In the order in which a reader follows them.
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

    /// A setting that is text and not blank.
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

    /// The entry that it runs.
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

    pub fn has_user_turn(&self) -> bool {
        self.list("prompts").iter().any(|prompt| prompt["role"] == "user")
    }

    /// The dictionary key that receives an agent's answer.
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

/// The name of the flow that `path` holds, if it holds one.
pub(crate) fn flow_name(path: &str) -> Option<&str> {
    path.strip_prefix("flows/")?.strip_suffix(".flow").filter(|name| !name.contains('/'))
}

impl Graph {
    pub fn read(files: &Files) -> Result<Graph, ImportError> {
        let (mut graph, mut errors) = (Graph::default(), Vec::new());
        for (path, bytes) in files {
            if let Some(Err(error)) = flow_name(path).map(|name| graph.add(name, bytes)) {
                errors.push(format!("src/{path}: {error}"));
            }
        }
        if errors.is_empty() && graph.flows.is_empty() {
            errors.push("there is no src/flows/*.flow, so this is not a builder project".to_owned());
        }
        if errors.is_empty() { Ok(graph) } else { Err(ImportError(errors.join("\n"))) }
    }

    fn add(&mut self, name: &str, bytes: &[u8]) -> Result<(), String> {
        let text = str::from_utf8(bytes).map_err(|_| "it is not UTF-8 text")?;
        let saved: SavedFlow = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| format!("it is not {}: {error}", if error.is_data() { "a flow" } else { "JSON" }))?;
        let (first, mut places) = (self.nodes.len(), HashMap::new());
        for SavedNode { id, type_name, data, position } in saved.nodes {
            if places.insert(id.clone(), self.nodes.len()).is_some() {
                return Err(format!("two nodes have the id `{id}`"));
            }
            let (kind, flow) = (Kind::named(&type_name), self.flows.len());
            let (edges, branches, faults) = Default::default();
            self.nodes.push(Node { id, type_name, kind, flow, data, position, edges, branches, faults });
        }
        let mut faults = Vec::new();
        for edge in &saved.edges {
            let Some(&source) = places.get(&edge.source) else {
                faults.push(format!("an edge starts at `{}`, which is no node of this file", edge.source));
                continue;
            };
            if let Err(fault) = self.connect(source, edge, places.get(&edge.target).copied()) {
                self.nodes[source].faults.push(format!("the edge to `{}` is left out: {fault}", edge.target));
            }
        }
        self.flows.push(Flow { name: name.to_owned(), nodes: first..self.nodes.len(), faults });
        Ok(())
    }

    fn connect(&mut self, source: usize, edge: &SavedEdge, target: Option<usize>) -> Result<(), String> {
        let target = target.ok_or("this file has no such node")?;
        let from = &self.nodes[source];
        let output = match (edge.source_handle.as_deref(), from.kind.outputs()) {
            (None, [only]) => only,
            (None, _) => return Err("it names no output".to_owned()),
            (Some(handle), outputs) => outputs
                .iter()
                .find(|&&output| output == handle)
                .ok_or_else(|| format!("this node has no output `{handle}`"))?,
        };
        if from.edge(output).is_some() {
            return Err(format!("the output `{output}` has an edge already"));
        }
        let input = edge.target_handle.as_deref().unwrap_or("in");
        match (from.kind, self.nodes[target].kind, input) {
            (Kind::ParallelFlow, Kind::ParallelIn, "wait") => self.nodes[target].branches.push(source),
            (Kind::ParallelFlow, ..) => return Err("a branch must lead into a `wait`".to_owned()),
            (_, Kind::Start | Kind::ParallelFlow | Kind::Note, _) => return Err("that node has no input".to_owned()),
            (_, Kind::Loop, "next_2") | (_, Kind::Unknown, _) | (_, _, "in") => {}
            _ => return Err(format!("it cannot lead into `{input}`")),
        }
        let continues = self.nodes[target].kind == Kind::Loop && input == "next_2";
        self.nodes[source].edges.push(Edge { output, target, continues });
        Ok(())
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = (usize, &Node)> {
        self.nodes.iter().enumerate().filter(move |(_, node)| node.kind == kind)
    }
}
