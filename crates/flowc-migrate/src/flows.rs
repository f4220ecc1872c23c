//! One version of a project's flows: the compiler's model, with the indexes and caches that the checks need.
//!
//! An index into the model means nothing in another version. Between versions, a node is identified by its controller
//! and its id, an entry by its name, and a variable by its scope and its name.

use std::collections::BTreeMap;

use flowc_compiler::model::{self, Action, Model, Node, Point, Read, Scope, Step, Variable};
use flowc_vm::Program;
use flowc_vm::bytecode::Inherit;
use flowc_vm::migrate::NodeName;
use foldhash::HashMap;

use crate::order::OrderCache;
use crate::placement::Position;
use crate::search::{Exits, SearchCache};

pub(crate) struct Flows {
    pub model: Model,
    /// The steps that leave each point.
    pub outgoing: Vec<Vec<usize>>,
    /// The reads of each variable that is read, by their point. The map is sorted, so that a run with several misfits
    /// is always refused for the same one.
    pub reads: BTreeMap<Variable, HashMap<Point, Vec<usize>>>,
    entries: HashMap<String, usize>,
    nodes_by_id: HashMap<String, Vec<usize>>,
    /// For each entry, the step that leads to the handler of its `start` node.
    handlers: Vec<Option<usize>>,
    /// For each entry, the `jumpFlow` nodes that lead to it.
    jumps: Vec<Vec<usize>>,
    pub searches: SearchCache,
    pub orders: OrderCache,
}

impl Flows {
    /// Analyses the sources of a program. Returns `None` if the compiler cannot read them.
    pub fn of(program: &Program) -> Option<Flows> {
        let mut model = model::model_of_program(program)?;

        let (mut outgoing, mut handlers) = (vec![Vec::new(); model.points.len()], HashMap::default());
        for (index, step) in model.steps.iter().enumerate() {
            outgoing[step.from as usize].push(index);
            handlers.extend(step.summary.as_ref().filter(|_| step.is_error).map(|summary| (summary.from, index)));
        }
        let (mut nodes_by_id, mut jumps) = (HashMap::<_, Vec<_>>::default(), vec![Vec::new(); model.entries.len()]);
        for (index, node) in model.nodes.iter().enumerate() {
            nodes_by_id.entry(node.id.clone()).or_default().push(index);
            let targets = if let Action::Jump = node.action { &node.calls } else { &node.handoffs };
            targets.iter().for_each(|&entry| jumps[entry].push(index));
        }
        let reads = std::mem::take(&mut model.reads);
        let mut flows = Flows {
            outgoing,
            reads: BTreeMap::new(),
            entries: model.entries.iter().map(|entry| entry.name.clone()).zip(0..).collect(),
            nodes_by_id,
            handlers: model
                .entries
                .iter()
                .map(|entry| handlers.get(&model.nodes[entry.start].point).copied())
                .collect(),
            jumps,
            searches: SearchCache::default(),
            orders: OrderCache::default(),
            model,
        };
        reads.into_iter().for_each(|read| flows.add_read(flows.model.variables[read.variable].clone(), read));
        flows.add_inherited_reads();
        Some(flows)
    }

    fn add_read(&mut self, variable: Variable, read: Read) {
        self.reads.entry(variable).or_default().entry(read.point).or_default().push(self.model.reads.len());
        self.model.reads.push(read);
    }

    /// Makes each `parallel` node read the keys of the dictionary that its branches read under `inheritDictionary`.
    fn add_inherited_reads(&mut self) {
        let inherited = Vec::from_iter(self.reads.keys().filter(|variable| variable.scope == Scope::Inherited));
        let mut added = Vec::new();
        for node in &self.model.nodes {
            let Action::Parallel { branches, .. } = &node.action else { continue };
            for (&entry, _) in node.calls.iter().zip(branches).filter(|(_, branch)| matches!(branch.0, Inherit::Whole))
            {
                for &variable in &inherited {
                    let key = Variable { scope: Scope::Dictionary, name: variable.name.clone() };
                    for &read in &self.ahead(&Position::start(self, entry), variable, Exits::BOTH, false).reads {
                        added.push((key.clone(), Read { point: node.point, ..self.model.reads[read].clone() }));
                    }
                }
            }
        }
        added.into_iter().for_each(|(key, read)| self.add_read(key, read));
    }

    pub fn node(&self, index: usize) -> &Node {
        &self.model.nodes[index]
    }

    pub fn name(&self, node: usize) -> NodeName {
        NodeName { controller: self.node(node).controller.clone(), id: self.node(node).id.clone() }
    }

    pub fn find_entry(&self, name: &str) -> Option<usize> {
        self.entries.get(name).copied()
    }

    /// The nodes of all files that have this id.
    pub fn nodes_with_id(&self, id: &str) -> impl Iterator<Item = usize> + use<'_> {
        self.nodes_by_id.get(id).into_iter().flatten().copied()
    }

    /// Finds a node in the file of an entry.
    pub fn find_node(&self, entry: usize, id: &str) -> Option<usize> {
        let file = self.node(self.model.entries[entry].start).file;
        self.nodes_with_id(id).find(|&node| self.node(node).file == file)
    }

    /// Finds this version of a node of another version.
    pub fn counterpart(&self, other: &Node) -> Option<usize> {
        self.nodes_with_id(&other.id).find(|&node| self.node(node).controller == other.controller)
    }

    /// Finds this version of a node of the flows `old`. If it is gone, it may have become any added node that has its id
    /// in another file, calls the same tool, requests the same URL, or has the same prompts or code.
    pub fn versions_of(&self, old: &Flows, node: usize) -> Vec<usize> {
        let node = old.node(node);
        if let Some(same) = self.counterpart(node) {
            return vec![same];
        }
        let similar = self.model.nodes.iter().enumerate().filter(|(_, new)| match (&node.action, &new.action) {
            (Action::Tool(old), Action::Tool(new)) | (Action::Http(old), Action::Http(new)) if old == new => true,
            _ => node.id == new.id || node.content.is_some() && node.content == new.content,
        });
        similar.filter(|(_, new)| old.counterpart(new).is_none()).map(|(index, _)| index).collect()
    }

    /// The variable that a read uses.
    pub fn variable_read(&self, read: usize) -> &Variable {
        &self.model.variables[self.model.reads[read].variable]
    }

    /// The reads of a variable, anywhere in the flows.
    pub fn reads_of(&self, variable: &Variable) -> impl Iterator<Item = usize> + use<'_> {
        self.reads.get(variable).into_iter().flat_map(HashMap::values).flatten().copied()
    }

    /// The nodes that may run an entry.
    pub fn callers(&self, entry: usize) -> impl Iterator<Item = usize> {
        (0..self.model.nodes.len()).filter(move |&node| self.node(node).calls.contains(&entry))
    }

    /// The step that leads to the handler of the entry's `start` node, if it has one.
    pub fn handler(&self, entry: usize) -> Option<&Step> {
        self.handlers[entry].map(|step| &self.model.steps[step])
    }

    /// The positions from which a `jumpFlow` leads to this entry.
    pub fn jumps_to(&self, entry: usize) -> impl Iterator<Item = Position> {
        self.jumps[entry]
            .iter()
            .flat_map(|&node| self.entries_reaching(node).map(move |from| Position::before(from, node)))
    }

    /// The entries in whose own calls a node can run.
    pub fn entries_reaching(&self, node: usize) -> impl Iterator<Item = usize> {
        (0..self.model.entries.len()).filter(move |&entry| {
            self.node(self.model.entries[entry].start).file == self.node(node).file
                && self.reaches(&Position::before(entry, node))
        })
    }
}

/// Whether two nodes of different versions are the same node.
pub(crate) fn is_same_node(old: &Node, new: &Node) -> bool {
    old.id == new.id && old.controller == new.controller
}
