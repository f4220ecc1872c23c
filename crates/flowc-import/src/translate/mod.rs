//! Translates one builder flow into one flowc file.
//!
//! Each builder node becomes any number of flowc nodes, with comments above them. The ids of all nodes are chosen
//! first, so that an edge can be written before its target is translated. A [`NodeTranslator`] then translates one
//! node, with a method for each kind in [`agent`], [`control`], [`data`] and [`parallel`].
//!
//! A node that cannot be translated becomes a `fail` node with a remark, so the rest of the flow still compiles and
//! runs.

mod agent;
mod control;
mod data;
mod parallel;

use std::collections::HashMap;

use serde_json::Value as Json;

use crate::ImportError;
use crate::builder::{Flow, Graph, Kind, NEXT, Node};
use crate::entries::Entries;
use crate::key_types::KeyTypes;
use crate::names::{self, Names};
use crate::reachability::{Reachability, reading_order};
use crate::remark::{Rank, Remark};
use crate::scripts::Scripts;
use crate::yaml::{self, Yaml};

/// The results of the analyses of the whole project.
pub(crate) struct Project<'a> {
    pub graph: &'a Graph,
    pub entries: Entries,
    pub reachability: Reachability,
    pub scripts: Scripts,
    pub keys: KeyTypes,
    pub root_agent: Option<String>,
    pub has_tools: bool,
}

/// Translates one flow, and returns the name and text of its flowc file.
pub(crate) fn flow(
    project: &Project<'_>,
    index: usize,
    remarks: &mut Vec<Remark>,
) -> Result<(String, String), ImportError> {
    let (flow, controller) = (&project.graph.flows[index], project.entries.controller(index));
    let name = format!("{controller}.flow.yaml");
    let mut text = String::new();
    for error in &flow.errors {
        text += &remark_comment(Rank::Broken, error);
        remarks.push(Remark::of_file(Rank::Broken, &name, error));
    }
    let order = reading_order(project.graph, flow);
    let mut file = File::new(project, flow, &order);
    let (mut blocks, mut has_nodes) = (Vec::new(), false);
    for index in order {
        let (node, id) = (&project.graph.nodes[index], file.ids[&index].clone());
        let mut translator = NodeTranslator { project, file: &mut file, index, node, id, parts: Parts::default() };
        translator.translate();
        let NodeTranslator { id, parts, .. } = translator;
        has_nodes |= !parts.nodes.is_empty();
        remarks.extend(parts.remarks.iter().map(|(rank, message)| Remark {
            node: Some((id.clone(), node.id.clone())),
            ..Remark::of_file(*rank, &name, message)
        }));
        blocks.push(parts.write(&node.position)?);
    }
    if let Some(stop) = &file.stop {
        let end = yaml::entry(stop, Yaml::Map(NativeNode::new("end").0))?;
        blocks.push(yaml::comment("Where the builder ends a path for want of an edge.") + &end);
    }
    blocks.retain(|block| !block.is_empty());
    text += &yaml::entry("flow", controller.into())?;
    text += if has_nodes { "nodes:\n" } else { "nodes: {}\n" };
    Ok((name, text + &yaml::indented(&blocks.join("\n"))))
}

fn remark_comment(rank: Rank, message: &str) -> String {
    yaml::comment(&format!("import ({rank}): {message}"))
}

/// The node ids of one output file.
struct File {
    names: Names,
    ids: HashMap<usize, String>,
    /// The id of the `end` node for paths that stop in the builder because they have no edge. It is created on first
    /// use.
    stop: Option<String>,
    size: usize,
}

impl File {
    fn new(project: &Project<'_>, flow: &Flow, order: &[usize]) -> File {
        let mut names = Names::default();
        let ids = order.iter().map(|&index| (index, names.take(&names::node_id(&project.graph.nodes[index]))));
        File { ids: ids.collect(), names, stop: None, size: flow.nodes.len() }
    }
}

/// The fields of a flowc node.
struct NativeNode(Vec<(String, Yaml)>);

impl NativeNode {
    fn new(type_name: &str) -> NativeNode {
        NativeNode(Yaml::fields([("type", type_name.into())]))
    }

    fn with(self, field: &str, value: impl Into<Yaml>) -> NativeNode {
        self.maybe(field, Some(value))
    }

    fn maybe(mut self, field: &str, value: Option<impl Into<Yaml>>) -> NativeNode {
        self.0.extend(value.map(|value| (field.to_owned(), value.into())));
        self
    }
}

/// The output for one builder node.
#[derive(Default)]
struct Parts {
    comments: Vec<String>,
    remarks: Vec<(Rank, String)>,
    nodes: Vec<(String, NativeNode)>,
    /// The id that the last of `nodes` leads to, which the next node will get.
    following: Option<String>,
}

impl Parts {
    /// Formats the output as YAML. The first node gets the builder node's `position`.
    fn write(self, position: &Json) -> Result<String, ImportError> {
        let mut text: String = self.comments.iter().map(|comment| yaml::comment(comment)).collect();
        text.extend(self.remarks.iter().map(|(rank, message)| remark_comment(*rank, message)));
        let mut position = position["x"].as_number().zip(position["y"].as_number());
        for (id, NativeNode(fields)) in self.nodes {
            text += &yaml::entry(&id, Yaml::Map(fields))?;
            // This line is written by hand, because the YAML library would put `y` in quotes.
            text.extend(position.take().map(|(x, y)| format!("  position: {{x: {x}, y: {y}}}\n")));
        }
        Ok(text)
    }
}

/// Translates one builder node.
struct NodeTranslator<'a> {
    project: &'a Project<'a>,
    file: &'a mut File,
    index: usize,
    node: &'a Node,
    /// The id of the first flowc node, to which incoming edges lead.
    id: String,
    parts: Parts,
}

/// Why a builder node cannot be translated.
#[derive(Debug, thiserror::Error)]
enum NodeError {
    #[error("the type `{0}` is unknown")]
    UnknownType(String),
    #[error("the setting `{0}` is missing")]
    MissingSetting(&'static str),
    #[error("the setting `{0}` is not a path")]
    NotAPath(&'static str),
    #[error("the setting `contextCollection` is not a path in the dictionary")]
    CollectionOutsideDictionary,
    #[error("the condition is not valid: {0}")]
    InvalidCondition(#[from] crate::condition::ConditionError),
    #[error("there is no script `{0}` below src/scripts")]
    UnknownScript(String),
    #[error("it names no entry to run")]
    NoCallee,
    #[error("there is no entry `{0}`")]
    UnknownEntry(String),
    #[error("in a branch, {0}")]
    InBranch(Box<NodeError>),
    #[error("a prompt needs the role system, user or assistant, and text as its content")]
    InvalidPrompt,
    #[error("it has no prompts, and is not the root agent")]
    NoPrompts,
}

impl<'a> NodeTranslator<'a> {
    fn translate(&mut self) {
        for error in &self.node.errors {
            self.remark(Rank::Broken, error);
        }
        let outcome = match self.node.kind {
            Kind::Start => self.start(),
            Kind::End => self.add(NativeNode::new("end")),
            Kind::Assignment => self.assignment(),
            Kind::Condition => self.condition(),
            Kind::Loop => self.each(),
            Kind::Script => self.script(),
            Kind::Agent => self.agent(),
            Kind::Summarizer => self.summarizer(),
            Kind::RunFlow | Kind::JumpFlow => self.call(),
            // A join never waits in the builder, so edges skip it.
            Kind::Join => Ok(()),
            Kind::ParallelIn => self.parallel(),
            Kind::ParallelFlow => self.branch(),
            Kind::ParallelContext => self.clones(),
            Kind::Note => self.note(),
            Kind::Unknown => Err(NodeError::UnknownType(self.node.type_name.clone())),
        };
        if let Err(cause) = outcome {
            self.remark(Rank::Broken, format!("{cause}; a run that gets here fails"));
            self.parts.comments.extend(self.node.settings().is_object().then(|| self.node.settings().to_string()));
            self.parts.nodes = vec![(
                self.id.clone(),
                NativeNode::new("fail").with("message", crate::text::escape(&cause.to_string())),
            )];
        }
    }

    /// Adds the last flowc node.
    fn add(&mut self, node: NativeNode) -> Result<(), NodeError> {
        let id = self.current_id();
        self.parts.nodes.push((id, node));
        Ok(())
    }

    /// Adds a flowc node that leads to the next one to be added. The id of that next node ends in `suffix`.
    fn add_before(&mut self, suffix: &str, node: impl FnOnce(&str) -> NativeNode) {
        let following = self.file.names.take(&format!("{}_{suffix}", self.id));
        let id = self.current_id();
        self.parts.nodes.push((id, node(&following)));
        self.parts.following = Some(following);
    }

    fn current_id(&mut self) -> String {
        self.parts.following.take().unwrap_or_else(|| self.id.clone())
    }

    fn remark(&mut self, rank: Rank, message: impl Into<String>) {
        let remark = (rank, message.into());
        if !self.parts.remarks.contains(&remark) {
            self.parts.remarks.push(remark);
        }
    }

    fn required(&self, name: &'static str) -> Result<&'a str, NodeError> {
        self.node.setting(name).ok_or(NodeError::MissingSetting(name))
    }

    /// Returns the target of an output, skipping the nodes that only pass control on.
    fn edge(&self, output: &str) -> Option<String> {
        let mut edge = self.node.edge(output)?;
        // A chain that is longer than the file must be a cycle.
        for _ in 0..self.file.size {
            let (target, id) = (&self.project.graph.nodes[edge.target], &self.file.ids[&edge.target]);
            if !passes_through(target) {
                let continues = edge.continues && control::loop_paths(target).is_ok();
                return Some(if continues { format!("{id}.continue") } else { id.clone() });
            }
            edge = target.edge(NEXT)?;
        }
        None
    }

    /// Returns the target of an output, or an `end` node. It is for fields where a missing edge would not simply end
    /// the flow.
    fn edge_or_stop(&mut self, output: &str) -> String {
        let edge = self.edge(output);
        edge.unwrap_or_else(|| self.file.stop.get_or_insert_with(|| self.file.names.take("stop")).clone())
    }

    /// Returns the flowc name of the entry that `node` runs.
    fn callee(&self, node: &Node) -> Result<String, NodeError> {
        let name = node.callee().ok_or(NodeError::NoCallee)?;
        let start = self.project.entries.find(name).ok_or_else(|| NodeError::UnknownEntry(name.to_owned()))?;
        Ok(self.project.entries.name(self.project.graph, start))
    }

    fn note(&mut self) -> Result<(), NodeError> {
        let holders = [&self.node.data, self.node.settings()].into_iter().filter_map(Json::as_object);
        let mut texts: Vec<&str> = holders.flat_map(|holder| holder.values().filter_map(Json::as_str)).collect();
        texts.retain(|text| !text.trim().is_empty() && !text.eq_ignore_ascii_case("note"));
        texts.dedup();
        self.parts.comments.extend((!texts.is_empty()).then(|| format!("Note: {}", texts.join("\n"))));
        Ok(())
    }
}

fn passes_through(node: &Node) -> bool {
    matches!(node.kind, Kind::Join | Kind::Summarizer) || (node.kind == Kind::ParallelIn && node.branches.is_empty())
}
