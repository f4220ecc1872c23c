//! Translates one builder flow into one flowc file.
//!
//! Each builder node becomes any number of flowc nodes, with comments above them. The ids of all nodes are chosen
//! first, so that an edge can be written before its target is translated. A [`NodeTranslator`] then translates one
//! node, with a method for each kind in [`agent`], [`control`], [`data`], [`history`] and [`parallel`]. The builder's
//! tools are not nodes, and [`tools`] writes a separate file for them.
//!
//! A node that cannot be translated becomes a `fail` node with a remark, so the rest of the flow still compiles and
//! runs.

mod agent;
mod control;
mod data;
mod history;
mod model;
mod parallel;
pub(crate) mod tools;

use std::collections::HashMap;

use serde_json::Value as Json;

use crate::ImportError;
use crate::builder::{Flow, Graph, Kind, NEXT, Node};
use crate::conversation::Conversation;
use crate::entries::Entries;
use crate::names::{self, Names};
use crate::reachability::{Reachability, reading_order};
use crate::remark::{Rank, Remark};
use crate::root_agent::RootAgent;
use crate::scripts::{Scripts, Support, SystemModules};
use crate::tools::Tools;
use crate::yaml::{self, Yaml};

/// The results of the analyses of the whole project.
pub(crate) struct Project<'a> {
    pub graph: &'a Graph,
    pub entries: Entries,
    pub reachability: Reachability,
    pub scripts: Scripts,
    pub tools: Tools,
    pub conversation: Conversation,
    pub root_agent: RootAgent,
}

/// Translates one flow, and returns the name and text of its flowc file.
pub(crate) fn flow(
    project: &Project<'_>,
    index: usize,
    modules: &mut SystemModules,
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
        let mut translator =
            NodeTranslator { project, file: &mut file, modules, index, node, id, parts: Parts::default() };
        translator.translate();
        let NodeTranslator { id, mut parts, .. } = translator;
        has_nodes |= !parts.nodes.is_empty();
        remarks.extend(parts.located_remarks(&name, &(id.clone(), node.id.clone())));
        parts.annotate(&id, node);
        blocks.push(parts.write()?);
    }
    if let Some(stop) = &file.stop {
        let end = yaml::entry(stop, Yaml::Map(NativeNode::new("end").0))?;
        blocks.push(yaml::comment("The builder ends a path that has no edge.") + &end);
    }
    blocks.retain(|block| !block.is_empty());
    Ok((name, text + &file_text(controller, has_nodes, &blocks)?))
}

/// Puts the text of a file's nodes below its top-level keys.
fn file_text(controller: &str, has_nodes: bool, blocks: &[String]) -> Result<String, ImportError> {
    let nodes = if has_nodes { "nodes:\n" } else { "nodes: {}\n" };
    Ok(yaml::entry("flow", controller.into())? + nodes + &yaml::indented(&blocks.join("\n")))
}

fn remark_comment(rank: Rank, message: &str) -> String {
    yaml::comment(&format!("import ({rank}): {message}"))
}

/// What the nodes of one output file need to know about each other.
struct File {
    names: Names,
    ids: HashMap<usize, String>,
    /// For each agent that may have a trigger, the id of the node before it that finds the trigger.
    trigger_ids: HashMap<usize, String>,
    /// The summarizer node of each agent that has one.
    summarizers: HashMap<usize, usize>,
    /// The id of the `end` node for paths that stop in the builder because they have no edge. It is created on first
    /// use.
    stop: Option<String>,
    size: usize,
}

impl File {
    fn new(project: &Project<'_>, flow: &Flow, order: &[usize]) -> File {
        let mut names = Names::default();
        let ids = order.iter().map(|&index| (index, names.take(&names::node_id(&project.graph.nodes[index]))));
        let ids: HashMap<usize, String> = ids.collect();
        let is_triggered = |id| project.conversation.may_trigger(id);
        let triggered = order.iter().filter(|&&index| project.graph.nodes[index].agent_id().is_some_and(is_triggered));
        let trigger_ids = triggered.map(|&index| (index, names.take(&format!("{}_trigger", ids[&index])))).collect();
        let summarizers = history::summarizers(project.graph, flow);
        File { ids, trigger_ids, summarizers, names, stop: None, size: flow.nodes.len() }
    }

    /// Returns the id to which the edges into a builder node lead.
    fn input(&self, index: usize) -> &String {
        self.trigger_ids.get(&index).unwrap_or(&self.ids[&index])
    }
}

/// The fields of a flowc node.
struct NativeNode(Vec<(String, Yaml)>);

impl NativeNode {
    fn new(type_name: &str) -> NativeNode {
        NativeNode(Yaml::fields([("type", type_name.into())]))
    }

    /// Returns a script node that runs one of the importer's own scripts.
    fn support(modules: &mut SystemModules, script: Support, pairs: Vec<(String, Yaml)>) -> NativeNode {
        NativeNode::new("script").with("file", modules.require(script)).with("pairs", Yaml::Map(pairs))
    }

    /// Makes the node keep its whole result in a local.
    fn extracting(self, local: &str) -> NativeNode {
        let declaration = Yaml::Map(Yaml::fields([("name", local.into()), ("jsonPath", "$".into())]));
        self.with("extract", Yaml::List(vec![declaration]))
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
    /// The id of the node that takes the builder node's place in a picture, and that place.
    position: Option<(String, String)>,
}

impl Parts {
    /// Gives the builder node's description and position to the flowc node `id`.
    fn annotate(&mut self, id: &str, node: &Node) {
        let Some((_, NativeNode(fields))) = self.nodes.iter_mut().find(|(other, _)| other == id) else { return };
        if let Some(description) = node.data["description"].as_str().filter(|text| !text.trim().is_empty()) {
            fields.retain(|(field, _)| field != "description");
            fields.insert(1, ("description".to_owned(), description.into()));
        }
        let position = node.position["x"].as_number().zip(node.position["y"].as_number());
        // This text is written by hand, because the YAML library would put `y` in quotes.
        self.position = position.map(|(x, y)| (id.to_owned(), format!("  position: {{x: {x}, y: {y}}}\n")));
    }

    /// Returns the remarks, each with its file, and the ids of its node in flowc and in the builder.
    fn located_remarks(&self, file: &str, node: &(String, String)) -> impl Iterator<Item = Remark> {
        self.remarks
            .iter()
            .map(move |(rank, message)| Remark { node: Some(node.clone()), ..Remark::of_file(*rank, file, message) })
    }

    /// Formats the output as YAML.
    fn write(self) -> Result<String, ImportError> {
        let mut text: String = self.comments.iter().map(|comment| yaml::comment(comment)).collect();
        text.extend(self.remarks.iter().map(|(rank, message)| remark_comment(*rank, message)));
        for (id, NativeNode(fields)) in self.nodes {
            text += &yaml::entry(&id, Yaml::Map(fields))?;
            text.extend(self.position.iter().filter(|(owner, _)| *owner == id).map(|(_, line)| line.as_str()));
        }
        Ok(text)
    }
}

/// Translates one builder node.
struct NodeTranslator<'a> {
    project: &'a Project<'a>,
    file: &'a mut File,
    modules: &'a mut SystemModules,
    index: usize,
    node: &'a Node,
    /// The id of the main flowc node. The ids of the others are this one with a suffix.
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
                self.file.input(self.index).clone(),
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
            let (target, id) = (&self.project.graph.nodes[edge.target], self.file.input(edge.target));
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
