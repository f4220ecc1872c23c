//! Maps the builder's entry names to start nodes, and gives each entry its flowc name.
//!
//! Both systems name an entry `<flow>-<label>`, but flowc allows fewer characters in each part and rejects duplicates.
//! In the builder, the last start node with a given name wins. This module also chooses the entry at which runs start.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::ImportError;
use crate::builder::{Graph, Kind, Node};
use crate::names::{self, Names};

const USUAL_ROOT: &str = "Project-Start";

pub(crate) struct Entries {
    /// The start node of each entry, by its name in the builder.
    starts: BTreeMap<String, usize>,
    /// The flowc controller name of each flow.
    controllers: Vec<String>,
    /// The controller name of the file that wraps the tools.
    tools_controller: String,
    /// The flowc label of each start node. A node that a later duplicate replaces has none.
    labels: HashMap<usize, String>,
}

/// Returns the builder's name for the entry of a start node.
pub(crate) fn builder_name(graph: &Graph, start: &Node) -> String {
    format!("{}-{}", graph.flows[start.flow].name, start.setting("label").unwrap_or_default())
}

impl Entries {
    pub fn new(graph: &Graph) -> Entries {
        let mut starts = BTreeMap::new();
        for (index, start) in graph.of_kind(Kind::Start) {
            starts.insert(builder_name(graph, start), index);
        }
        let mut files = Names::default();
        let controllers = graph.flows.iter().map(|flow| files.take(&names::controller(&flow.name))).collect();
        let mut taken: Vec<Names> = graph.flows.iter().map(|_| Names::default()).collect();
        let labels = starts.values().map(|&index| {
            let start = &graph.nodes[index];
            (index, taken[start.flow].take(&names::label(start.setting("label").unwrap_or_default())))
        });
        Entries { labels: labels.collect(), starts, controllers, tools_controller: files.take("Tools") }
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.starts.get(name).copied()
    }

    pub fn controller(&self, flow: usize) -> &str {
        &self.controllers[flow]
    }

    /// Returns the start node of the entry that `node` runs.
    pub fn callee(&self, node: &Node) -> Option<usize> {
        self.find(node.callee()?)
    }

    pub fn tools_controller(&self) -> &str {
        &self.tools_controller
    }

    pub fn label(&self, start: usize) -> Option<&str> {
        self.labels.get(&start).map(String::as_str)
    }

    pub fn name(&self, graph: &Graph, start: usize) -> String {
        format!("{}-{}", self.controller(graph.nodes[start].flow), self.label(start).unwrap_or_default())
    }

    /// Returns the start nodes of the entries that no node calls and that are not tools.
    pub fn uncalled(&self, graph: &Graph, tools: impl Iterator<Item = usize>) -> BTreeSet<usize> {
        let called: HashSet<usize> = graph.nodes.iter().filter_map(|node| self.callee(node)).chain(tools).collect();
        self.starts.values().copied().filter(|start| !called.contains(start)).collect()
    }

    /// Returns the start node at which runs begin: the given entry, or else `Project-Start`, or else the first entry
    /// that nothing calls.
    pub fn root(&self, given: Option<&str>, uncalled: &BTreeSet<usize>) -> Result<Option<usize>, ImportError> {
        if let Some(name) = given {
            let unknown =
                || ImportError::UnknownEntry { name: name.to_owned(), known: self.starts.keys().cloned().collect() };
            return self.find(name).map(Some).ok_or_else(unknown);
        }
        Ok(self.find(USUAL_ROOT).or(uncalled.first().or(self.starts.values().min()).copied()))
    }
}
