//! Converts the checker's graph, reads, writes and types to the plain data of [`crate::model`].
//!
//! The checks only need to know whether a variable is set, so they simplify in a few places. This module undoes that:
//!
//! - A declared `input` and a write to a nested key count as setting the variable. Here they keep its earlier value.
//! - A read names only a variable. Here it also has the keys that it follows inside the value.
//! - A loop's position is not a variable. Here the loop's node sets it, and each `.continue` reads it.

use flowc_vm::bytecode::{self, Key};
use foldhash::HashMap;

use super::key_paths::KeyPaths;
use crate::Sources;
use crate::analysis::TypedIr;
use crate::cfg::{
    Cfg, Effect, Exit, INHERITED, Namespace, Point, Read, ReadKind, Step, StepKind, Store, VariableId, Write,
    WriteKind, Written,
};
use crate::ir::fingerprint::{self, Fingerprint};
use crate::ir::{EntryId, FileId, Inherit, NodeId, NodeKind, Project, Site};
use crate::lower::lowered;
use crate::model::{self, Action, Definition, IfUnset, Model, Scope, Shape, Summary};
use crate::span::Span;
use crate::syntax::{Field, Reference, Slot};

const _: () = assert!(
    Exit::Returns as Point == model::RETURNS
        && Exit::Fails as Point == model::FAILS
        && Exit::Escapes as Point == model::ESCAPES
        && Exit::Resumes as Point == model::RESUMES
);

/// Returns the model of a project, or `None` if the project has invalid parts.
pub(crate) fn export(project: &Project, sources: &Sources) -> Option<Model> {
    let ir = (!project.is_too_large).then(|| TypedIr::of(project, sources))?;
    let cfg = &ir.cfg;
    if cfg.has_unknown_paths || cfg.has_unknown_writes {
        return None;
    }
    let lengths = project.files.iter().map(|file| file.nodes.len());
    let mut exporter = Exporter {
        ir: &ir,
        cfg,
        loops: (0..).zip(&cfg.loops).map(|(number, each)| (each.site, number)).collect(),
        elements: element_writes(cfg),
        first_nodes: lengths.scan(0, |count, length| Some(std::mem::replace(count, *count + length))).collect(),
        ids: HashMap::default(),
        key_paths: Vec::new(),
        expressions: Vec::new(),
        reads_by_name: HashMap::default(),
        model: Model::default(),
    };
    exporter.model.points = cfg.sites.iter().map(|site| Some(exporter.index((*site)?))).collect();
    exporter.entries();
    // A write keeps its index, so these come before the writes that the export adds.
    cfg.usage.writes.iter().enumerate().for_each(|(index, write)| exporter.write(index, write));
    for (file, (_, text)) in (0..).map(FileId).zip(sources.files()) {
        let nodes = || (0..).map(NodeId).zip(&project.file(file).nodes);
        let globals = Vec::from_iter(nodes().filter(|(_, node)| node.global.is_some()).map(|(id, _)| id));
        nodes().for_each(|(node, _)| exporter.node(Site { file, node }, &globals, text));
    }
    // A node that runs other flows waits at the point from which it enters them.
    for step in cfg.steps.iter().filter(|step| step.enters()) {
        if let Some(node) = exporter.model.points[step.from as usize] {
            exporter.model.nodes[node].wait_point = step.from;
        }
    }
    cfg.usage.reads.iter().for_each(|read| exporter.read(read));
    exporter.definitions();
    cfg.steps.iter().for_each(|step| exporter.step(step));
    Some(exporter.model)
}

struct Exporter<'a> {
    ir: &'a TypedIr<'a>,
    cfg: &'a Cfg<'a>,
    /// The number of each loop.
    loops: HashMap<Site, usize>,
    /// The index of the write that sets the element of each loop, if it sets a whole variable.
    elements: HashMap<Site, usize>,
    /// The index in the model of each file's first node.
    first_nodes: Vec<usize>,
    ids: HashMap<model::Variable, usize>,
    key_paths: Vec<KeyPaths>,
    /// For each node, the fingerprint of the expression around each name.
    expressions: Vec<HashMap<Span, u64>>,
    /// The reads at each node and span of a name.
    reads_by_name: HashMap<(usize, Span), Vec<usize>>,
    model: Model,
}

impl Exporter<'_> {
    fn index(&self, site: Site) -> usize {
        self.first_nodes[site.file.0 as usize] + site.node.0 as usize
    }

    fn intern(&mut self, scope: Scope, name: &str) -> usize {
        *self.ids.entry(model::Variable { scope, name: name.into() }).or_insert_with_key(|variable| {
            self.model.variables.push(variable.clone());
            self.model.variables.len() - 1
        })
    }

    /// Locals never outlive their call, so those of all files can share one scope.
    fn variable(&mut self, id: VariableId) -> usize {
        let variable = self.cfg.usage.variable(id);
        let scope = match variable.namespace {
            Namespace::Local(_) => Scope::Local,
            Namespace::Agent(file) => Scope::Agent(self.cfg.project.file(file).controller.to_string()),
            Namespace::Conversation => Scope::Conversation,
            Namespace::Session => Scope::Session,
            Namespace::Dictionary => Scope::Dictionary,
            Namespace::Inherited => Scope::Inherited,
        };
        self.intern(scope, &variable.name)
    }

    fn entries(&mut self) {
        let project = self.cfg.project;
        for (id, entry) in (0..).map(EntryId).zip(&project.entries) {
            let (point, is_root) = (self.cfg.entry_point(id), self.cfg.roots.is_root(id));
            let NodeKind::Start { params, .. } = &project.start(entry).kind else { continue };
            let start = self.index(Site { file: entry.file, node: entry.start });
            let parameters = params.iter().map(lowered).collect();
            self.model.entries.push(model::Entry { name: entry.name.to_string(), start, point, parameters, is_root });
        }
    }

    fn node(&mut self, site: Site, globals: &[NodeId], text: &str) {
        let (node, point) = (self.cfg.node(site), self.cfg.node_point(site));
        let interruptions = if node.asks_user() { globals } else { &[] };
        let successors = node.edges().filter_map(|edge| edge.target).chain(interruptions.iter().copied());
        let outputs = node.outputs().map(|(output, edge)| (format!("{output:?}"), edge));
        let edges = outputs.chain([("OnError".into(), node.on_error.as_ref())]).filter_map(|(output, edge)| {
            let target = self.index(Site { node: edge?.target?, ..site });
            Some(model::Edge { output, target, continues: edge?.continues })
        });
        let key_paths = KeyPaths::of(node);
        let exported = model::Node {
            file: site.file.0 as usize,
            controller: self.cfg.project.file(site.file).controller.to_string(),
            id: node.id.text.to_string(),
            action: self.action(site, text),
            point,
            wait_point: point,
            successors: successors.map(|node| self.index(Site { node, ..site })).collect(),
            calls: node.entry_names().iter().filter_map(|name| Some(name.entry?.0 as usize)).collect(),
            handoffs: node.handoffs().filter_map(|name| Some(name.entry?.0 as usize)).collect(),
            edges: edges.collect(),
            arguments: Vec::new(),
            returns: None,
            content: fingerprint::content(self.cfg.project.file(site.file), node),
            extract: node.extract.iter().map(lowered).collect(),
            retries: node.retry.is_some(),
            keys_read: key_paths.inner_keys(),
            keys_tested: key_paths.tested_keys.clone(),
        };
        if let Action::Loop { next_iteration, .. } = exported.action {
            self.add_whole_read(Scope::Loop, &node.id.text, site, next_iteration, IfUnset::Fails);
        }
        if let NodeKind::Start { input, .. } = &node.kind {
            for key in input.iter().filter(|key| key.required || key.has_default()) {
                let if_unset = if key.has_default() { IfUnset::Handled } else { IfUnset::Fails };
                self.add_whole_read(Scope::Dictionary, &key.name.text, site, point, if_unset);
            }
        }
        self.model.nodes.push(exported);
        self.key_paths.push(key_paths);
        self.expressions.push(fingerprint::enclosing_expressions(node));
    }

    /// Fills in how each written value, argument and returned value is computed. The reads must have been exported.
    fn definitions(&mut self) {
        let cfg = self.cfg;
        for (index, write) in cfg.usage.writes.iter().enumerate() {
            let mut fingerprint = Fingerprint::default();
            fingerprint.write(cfg.node(write.site), &cfg.usage.variable(write.variable).name, write.span);
            self.model.writes[index].definition = self.definition(self.index(write.site), &fingerprint);
        }
        for (index, node) in cfg.project.files.iter().flat_map(|file| &file.nodes).enumerate() {
            let define = |field: &Field| {
                let mut fingerprint = Fingerprint::default();
                fingerprint.field(field);
                self.definition(index, &fingerprint)
            };
            let arguments = node.call().into_iter().flat_map(|call| &call.args);
            let arguments = arguments.map(|(name, value)| (name.text.to_string(), define(value))).collect();
            let returns = if let NodeKind::End { value, .. } = &node.kind { value.as_ref().map(define) } else { None };
            (self.model.nodes[index].arguments, self.model.nodes[index].returns) = (arguments, returns);
        }
    }

    fn definition(&self, node: usize, fingerprint: &Fingerprint<'_>) -> Definition {
        let inputs = fingerprint.names.iter().filter_map(|&name| self.reads_by_name.get(&(node, name))).flatten();
        Definition { fingerprint: fingerprint.finish(), inputs: inputs.copied().collect() }
    }

    fn action(&self, site: Site, text: &str) -> Action {
        match &self.cfg.node(site).kind {
            NodeKind::Tool { name, .. } => Action::Tool(name.text.to_string()),
            NodeKind::Http(http) => {
                let fields = http.method.iter().chain([&http.url]);
                let result = http.full_response.then_some(" fullResponse");
                Action::Http(fields.filter_map(|field| text.get(field.span.range())).chain(result).collect())
            }
            NodeKind::Ask { to, .. } => Action::Ask(to.as_ref().map(|to| to.text.to_string())),
            NodeKind::Agent(_) => Action::Agent,
            NodeKind::Script(_) => Action::Script,
            NodeKind::RunFlow(_) => Action::Call,
            NodeKind::JumpFlow(_) => Action::Jump,
            NodeKind::Parallel { branches, assign_to, .. } => Action::Parallel {
                branches: branches.iter().map(|branch| (inherit(&branch.inherit), branch.fresh_session)).collect(),
                target: dictionary_keys(assign_to.as_ref()),
            },
            NodeKind::ParallelContext { collection, .. } => {
                Action::Clones { target: dictionary_keys(collection.as_ref()) }
            }
            NodeKind::For { .. } | NodeKind::Loop { .. } => Action::Loop {
                next_iteration: self.cfg.loops[self.loops[&site]].continue_point,
                element: self.elements.get(&site).map(|&write| self.ir.type_written(write).shape()).unwrap_or_default(),
            },
            NodeKind::Start { .. } | NodeKind::End { .. } | NodeKind::Assignment { .. } | NodeKind::Var { .. } => {
                Action::Other
            }
            NodeKind::Condition { .. } | NodeKind::Switch { .. } | NodeKind::Say { .. } => Action::Other,
            NodeKind::Fail { .. } | NodeKind::Invalid => Action::Other,
        }
    }

    fn write(&mut self, index: usize, write: &Write<'_>) {
        let input = if let Written::Input(key) = write.value { Some(key) } else { None };
        let is_whole = write.kind == WriteKind::Whole && write.keys.is_empty();
        let exported = model::Write {
            variable: self.variable(write.variable),
            node: self.index(write.site),
            defines: input.map_or(is_whole, |key| key.required),
            replaces: input.map_or(is_whole, |key| key.has_default()),
            only_declares: input.is_some_and(|key| !key.has_default()),
            shape: self.ir.type_written(index).shape(),
            definition: Definition::default(),
        };
        self.model.writes.push(exported);
    }

    fn add_whole_read(&mut self, scope: Scope, name: &str, site: Site, point: Point, if_unset: IfUnset) {
        let (variable, node) = (self.intern(scope, name), self.index(site));
        let read = model::Read {
            variable,
            node,
            point,
            path: Vec::new(),
            is_last_key_optional: false,
            if_unset,
            expression: 0,
        };
        self.model.reads.push(read);
    }

    fn read(&mut self, read: &Read) {
        let node = self.index(read.site);
        let key_path = self.key_paths[node].after(read.name);
        let if_unset = match (read.kind, read.is_guarded()) {
            (ReadKind::PresenceTest, _) => IfUnset::Reports,
            (ReadKind::Strict, false) => IfUnset::Fails,
            (ReadKind::Strict, true) => IfUnset::Handled,
            _ if key_path.is_argument_of_get => IfUnset::Handled,
            (_, false) => IfUnset::GivesNull,
            (_, true) => IfUnset::TestsNull,
        };
        let exported = model::Read {
            variable: self.variable(read.variable),
            node,
            point: read.point,
            path: key_path.keys,
            is_last_key_optional: key_path.is_last_key_optional,
            if_unset,
            expression: self.expressions[node].get(&read.name).copied().unwrap_or_default(),
        };
        let first = self.model.reads.len();
        let variable = self.cfg.usage.variable(read.variable);
        if variable.namespace == Namespace::Inherited {
            // The value may also be one key of the parent's dictionary, and the read then uses a part of that key.
            let path = [variable.name.to_string()].into_iter().chain(exported.path.iter().cloned()).collect();
            let variable = self.intern(Scope::Dictionary, INHERITED);
            self.model.reads.push(model::Read { variable, path, ..exported.clone() });
        }
        self.model.reads.push(exported);
        self.reads_by_name.entry((node, read.name)).or_default().extend(first..self.model.reads.len());
    }

    fn step(&mut self, step: &Step) {
        let Some(site) = self.cfg.sites[step.from as usize] else { return };
        let (from, to) = (step.from, step.to);
        let summary = |from, exit: Exit, store| Some(Summary { from, exit: exit.point(), shared: last_scope(store) });
        let ways = match step.kind {
            StepKind::Normal | StepKind::EntersProtected => vec![(to, None)],
            StepKind::Enters { .. } | StepKind::Impossible => return,
            StepKind::Summary { from, exit, shared } => {
                // A caller does not distinguish the two kinds of failure.
                let escapes = (exit == Exit::Fails && self.cfg.entry_at(from).is_some()).then_some(Exit::Escapes);
                let store = shared.unwrap_or(Store::Conversation);
                [exit].into_iter().chain(escapes).map(|exit| (to, summary(from, exit, store))).collect()
            }
        };
        let (effects, is_error) = (self.effects(step, site), step.is_failure());
        for (to, summary) in ways {
            self.model.steps.push(model::Step { from, to, summary, is_error, effects: effects.clone() });
        }
    }

    fn effects(&mut self, step: &Step, site: Site) -> Vec<model::Effect> {
        let (cfg, index) = (self.cfg, self.index(site));
        let mut effects = Vec::new();
        for &effect in cfg.effects(step) {
            effects.extend(match effect {
                Effect::Sets(write) | Effect::Changes(write) => Some(model::Effect::Writes(write as usize)),
                Effect::Present(variable) => Some(model::Effect::RequiresSet(self.variable(variable))),
                Effect::SetsAnything(store) => Some(model::Effect::MayWriteAnything(index, last_scope(store))),
                Effect::AnythingPresent(_) | Effect::Validates(_) | Effect::Evaluates(..) | Effect::Tests(_) => None,
                Effect::Assumes { .. } | Effect::BeginsLoop(..) | Effect::SkipsLoop(_) | Effect::Waits => None,
                Effect::RunsScript(_) | Effect::Returns(_) | Effect::Passes(_) | Effect::Nothing => None,
            });
        }
        let node = &self.model.nodes[index];
        let added = match &node.action {
            Action::Loop { .. } if step.from == node.point => Some(node.id.clone()),
            _ => None,
        };
        if let Some(name) = added {
            effects.push(model::Effect::Writes(self.model.writes.len()));
            let (variable, shape) = (self.intern(Scope::Loop, &name), Shape::default());
            self.model.writes.push(model::Write {
                variable,
                node: index,
                defines: true,
                replaces: true,
                only_declares: false,
                shape,
                definition: Definition::default(),
            });
        }
        effects
    }
}

fn last_scope(store: Store) -> Scope {
    match store {
        Store::Conversation => Scope::Conversation,
        Store::Session => Scope::Session,
        Store::Dictionary => Scope::Dictionary,
        Store::Locals => Scope::Local,
    }
}

fn inherit(inherit: &Inherit) -> bytecode::Inherit {
    match inherit {
        Inherit::Nothing => bytecode::Inherit::Nothing,
        Inherit::Whole => bytecode::Inherit::Whole,
        Inherit::Key(key) => bytecode::Inherit::Key(Key::new(&key.text)),
    }
}

fn element_writes(cfg: &Cfg<'_>) -> HashMap<Site, usize> {
    let is_element =
        |(_, write): &(usize, &Write<'_>)| matches!(write.value, Written::LoopElement(..)) && write.keys.is_empty();
    cfg.usage.writes.iter().enumerate().filter(is_element).map(|(index, write)| (write.site, index)).collect()
}

fn dictionary_keys(reference: Option<&Reference>) -> Vec<String> {
    match reference {
        Some(Reference { slot: Slot::Dictionary(keys), .. }) => keys.iter().map(|key| key.text.to_string()).collect(),
        _ => Vec::new(),
    }
}
