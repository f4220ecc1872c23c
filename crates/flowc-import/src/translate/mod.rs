//! One builder flow as one native file. Each builder node becomes any number of native nodes, and comments above them.

mod agent;
mod control;
mod data;
mod parallel;

use std::collections::HashMap;

use serde_json::Value as Json;

use crate::ImportError;
use crate::builder::{Flow, Graph, Kind, NEXT, Node};
use crate::entries::Entries;
use crate::keys::Keys;
use crate::names::{self, Names};
use crate::reach::{Reach, reading_order};
use crate::remark::{Rank, Remark};
use crate::scripts::Scripts;
use crate::yaml::{self, Yaml};

/// What is known about the whole project.
pub(crate) struct Project<'a> {
    pub graph: &'a Graph,
    pub entries: Entries,
    pub reach: Reach,
    pub scripts: Scripts,
    pub keys: Keys,
    pub root_agent: Option<String>,
    pub has_tools: bool,
}

/// The name and text of the native file.
pub(crate) fn flow(
    project: &Project<'_>,
    place: usize,
    remarks: &mut Vec<Remark>,
) -> Result<(String, String), ImportError> {
    let (flow, controller) = (&project.graph.flows[place], project.entries.controller(place));
    let name = format!("{controller}.flow.yaml");
    let mut text = String::new();
    for fault in &flow.faults {
        text += &remark_comment(Rank::Broken, fault);
        remarks.push(Remark::of_file(Rank::Broken, &name, fault));
    }
    let order = reading_order(project.graph, flow);
    let mut file = File::new(project, flow, &order);
    let (mut blocks, mut has_nodes) = (Vec::new(), false);
    for place in order {
        let (node, id) = (&project.graph.nodes[place], file.ids[&place].clone());
        let mut draft = Draft { project, file: &mut file, place, node, id, parts: Parts::default() };
        draft.translate();
        let Draft { id, parts, .. } = draft;
        has_nodes |= !parts.nodes.is_empty();
        remarks.extend(parts.remarks.iter().map(|(rank, message)| Remark {
            node: Some((id.clone(), node.id.clone())),
            ..Remark::of_file(*rank, &name, message)
        }));
        blocks.push(parts.write(&node.position)?);
    }
    if let Some(stop) = &file.stop {
        let end = yaml::entry(stop, Yaml::Map(Native::new("end").0))?;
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

/// The ids of one native file.
struct File {
    names: Names,
    ids: HashMap<usize, String>,
    /// The `end` node for paths that the builder just stops, once one needs it.
    stop: Option<String>,
    size: usize,
}

impl File {
    fn new(project: &Project<'_>, flow: &Flow, order: &[usize]) -> File {
        let mut names = Names::default();
        let ids = order.iter().map(|&place| (place, names.take(&names::node_id(&project.graph.nodes[place]))));
        File { ids: ids.collect(), names, stop: None, size: flow.nodes.len() }
    }
}

/// A native node.
struct Native(Vec<(String, Yaml)>);

impl Native {
    fn new(type_name: &str) -> Native {
        Native(Yaml::fields([("type", type_name.into())]))
    }

    fn with(self, field: &str, value: impl Into<Yaml>) -> Native {
        self.maybe(field, Some(value))
    }

    fn maybe(mut self, field: &str, value: Option<impl Into<Yaml>>) -> Native {
        self.0.extend(value.map(|value| (field.to_owned(), value.into())));
        self
    }
}

/// What one builder node turns into.
#[derive(Default)]
struct Parts {
    comments: Vec<String>,
    remarks: Vec<(Rank, String)>,
    nodes: Vec<(String, Native)>,
    /// The id that the last of `nodes` leads on to.
    following: Option<String>,
}

impl Parts {
    /// The first node takes the builder node's `position`.
    fn write(self, position: &Json) -> Result<String, ImportError> {
        let mut text: String = self.comments.iter().map(|comment| yaml::comment(comment)).collect();
        text.extend(self.remarks.iter().map(|(rank, message)| remark_comment(*rank, message)));
        let mut position = position["x"].as_number().zip(position["y"].as_number());
        for (id, Native(fields)) in self.nodes {
            text += &yaml::entry(&id, Yaml::Map(fields))?;
            // The library would put `y` in quotes.
            text.extend(position.take().map(|(x, y)| format!("  position: {{x: {x}, y: {y}}}\n")));
        }
        Ok(text)
    }
}

/// The translation of one builder node, under way.
struct Draft<'a> {
    project: &'a Project<'a>,
    file: &'a mut File,
    place: usize,
    node: &'a Node,
    /// Edges lead to the native node with this id.
    id: String,
    parts: Parts,
}

/// Why a node cannot run.
type Broken = String;

impl<'a> Draft<'a> {
    fn translate(&mut self) {
        for fault in &self.node.faults {
            self.remark(Rank::Broken, fault);
        }
        let outcome = match self.node.kind {
            Kind::Start => self.start(),
            Kind::End => self.add(Native::new("end")),
            Kind::Assignment => self.assignment(),
            Kind::Condition => self.condition(),
            Kind::Loop => self.each(),
            Kind::Script => self.script(),
            Kind::Agent => self.agent(),
            Kind::Summarizer => self.summarizer(),
            Kind::RunFlow | Kind::JumpFlow => self.call(),
            // It never waits, so edges lead past it.
            Kind::Join => Ok(()),
            Kind::ParallelIn => self.parallel(),
            Kind::ParallelFlow => self.branch(),
            Kind::ParallelContext => self.clones(),
            Kind::Note => self.note(),
            Kind::Unknown => Err(format!("the type `{}` is unknown", self.node.type_name)),
        };
        if let Err(cause) = outcome {
            self.remark(Rank::Broken, format!("{cause}; a run that gets here fails"));
            self.parts.comments.extend(self.node.settings().is_object().then(|| self.node.settings().to_string()));
            self.parts.nodes =
                vec![(self.id.clone(), Native::new("fail").with("message", crate::text::escape(&cause)))];
        }
    }

    /// Adds the last native node.
    fn add(&mut self, node: Native) -> Result<(), Broken> {
        let id = self.current_id();
        self.parts.nodes.push((id, node));
        Ok(())
    }

    /// Adds a native node that leads on to the next one to be added, whose id ends in `suffix`.
    fn add_before(&mut self, suffix: &str, node: impl FnOnce(&str) -> Native) {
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

    fn required(&self, name: &str) -> Result<&'a str, Broken> {
        self.node.setting(name).ok_or_else(|| format!("the setting `{name}` is missing"))
    }

    /// Where an output leads, past the nodes that only pass control on.
    fn edge(&self, output: &str) -> Option<String> {
        let mut edge = self.node.edge(output)?;
        // A longer way is a cycle.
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

    /// For a field whose absence would mean something else than that the path ends.
    fn edge_or_stop(&mut self, output: &str) -> String {
        let edge = self.edge(output);
        edge.unwrap_or_else(|| self.file.stop.get_or_insert_with(|| self.file.names.take("stop")).clone())
    }

    /// The native name of the entry that `node` runs.
    fn callee(&self, node: &Node) -> Result<String, Broken> {
        let name = node.callee().ok_or("it names no entry to run")?;
        let start = self.project.entries.find(name).ok_or_else(|| format!("there is no entry `{name}`"))?;
        Ok(self.project.entries.name(self.project.graph, start))
    }

    fn note(&mut self) -> Result<(), Broken> {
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
