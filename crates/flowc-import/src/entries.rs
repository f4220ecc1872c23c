//! Which start node an entry's name means, and what that entry is called natively.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::ImportError;
use crate::builder::{Graph, Kind, Node};
use crate::names::{self, Names};
use crate::remark::listed;

const USUAL_ROOT: &str = "Project-Start";

pub(crate) struct Entries {
    /// By the builder's name.
    starts: BTreeMap<String, usize>,
    /// By flow.
    controllers: Vec<String>,
    /// By start node. One that a later duplicate replaces has none.
    labels: HashMap<usize, String>,
}

/// What the builder calls the entry of a start node.
pub(crate) fn builder_name(graph: &Graph, start: &Node) -> String {
    format!("{}-{}", graph.flows[start.flow].name, start.setting("label").unwrap_or_default())
}

impl Entries {
    pub fn new(graph: &Graph) -> Entries {
        let mut starts = BTreeMap::new();
        for (place, start) in graph.of_kind(Kind::Start) {
            starts.insert(builder_name(graph, start), place);
        }
        let mut files = Names::default();
        let controllers = graph.flows.iter().map(|flow| files.take(&names::controller(&flow.name))).collect();
        let mut taken: Vec<Names> = graph.flows.iter().map(|_| Names::default()).collect();
        let labels = starts.values().map(|&place| {
            let start = &graph.nodes[place];
            (place, taken[start.flow].take(&names::label(start.setting("label").unwrap_or_default())))
        });
        Entries { labels: labels.collect(), starts, controllers }
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.starts.get(name).copied()
    }

    pub fn controller(&self, flow: usize) -> &str {
        &self.controllers[flow]
    }

    pub fn label(&self, start: usize) -> Option<&str> {
        self.labels.get(&start).map(String::as_str)
    }

    pub fn name(&self, graph: &Graph, start: usize) -> String {
        format!("{}-{}", self.controller(graph.nodes[start].flow), self.label(start).unwrap_or_default())
    }

    /// The start node of runs: the given one, the usual one, or else the first that nothing calls.
    pub fn root(&self, graph: &Graph, given: Option<&str>) -> Result<Option<usize>, ImportError> {
        if let Some(name) = given {
            let known = listed(self.starts.keys());
            let unknown = || ImportError(format!("there is no entry `{name}`; the entries are: {known}"));
            return self.find(name).map(Some).ok_or_else(unknown);
        }
        let called: HashSet<&str> = graph.nodes.iter().filter_map(Node::callee).collect();
        let first = self.starts.iter().min_by_key(|&(name, &start)| (called.contains(name.as_str()), start));
        Ok(self.find(USUAL_ROOT).or(first.map(|(_, &start)| start)))
    }
}
