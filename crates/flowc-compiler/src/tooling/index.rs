//! The symbol index: every node, entry and variable of a project, with each place in the source that refers to it.
//!
//! A [`Symbol`] is the thing that is named, and a [`Mention`] is one definition or use of it. Uses of nodes and entries
//! come from the resolved IR, and reads and writes of variables come from the typed IR. The index is one sorted list of
//! mentions, which each query scans. It is rebuilt after every edit.

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use ecow::EcoString;

use super::recovery;
use super::variables::VariableKind;
use crate::analysis::TypedIr;
use crate::ir::{EntryId, FileId, Node, NodeId, NodeKind, Project, ScriptSource, Site};
use crate::span::{Name, Span};
use crate::syntax::{Expression, SYSTEM_VARIABLES, Scope};
use crate::{Diagnostic, Sources};

/// A span in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location<'a> {
    /// The name under which the file was added to the sources.
    pub file: &'a str,
    /// The range of bytes in the file's text.
    pub span: Range<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Symbol {
    Node(FileId, NodeId),
    Entry(EntryId),
    Variable(Variable),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Variable {
    pub kind: VariableKind,
    pub name: EcoString,
    /// What distinguishes variables of the same kind and name: the file, or the first file of the controller. For a
    /// local, the number is that of the unit, which is a group of nodes that edges connect.
    pub owner: Option<(FileId, u32)>,
}

pub(super) struct Mention {
    pub symbol: Symbol,
    /// The flow file of the node.
    pub file: FileId,
    pub node: Option<NodeId>,
    /// The file that has the text, and to which the spans refer. It is the flow file, a prompt file or a script.
    pub source: FileId,
    /// The span of the name alone if `is_spelled`, and otherwise of the construct that implies it.
    pub span: Span,
    pub is_spelled: bool,
    /// The span in which the cursor counts as being on this mention. For an entry, it includes the controller's name.
    pub cursor_span: Span,
    /// Whether this is a definition: a node's id, a label, a declaration or a write.
    pub defines: bool,
    /// For a read or a write of a variable, its index in the typed IR.
    pub access: Option<usize>,
}

self_cell::self_cell! {
    struct Analysed {
        owner: Rc<Project>,
        #[covariant]
        dependent: TypedIr,
    }
}

/// A symbol index of one version of a project. Its queries take a file's name and a byte offset in it.
pub struct Index {
    pub(super) sources: Sources,
    pub(super) project: Rc<Project>,
    /// The names of the flow files, sorted and so indexed by `FileId`.
    names: Vec<String>,
    /// The mentions, sorted by file and position.
    pub(super) mentions: Vec<Mention>,
    analysed: Analysed,
}

impl Index {
    /// Builds the index. A project that exceeds the size limit gets an empty one.
    pub fn of(sources: Sources) -> Index {
        Index::of_project(recovery::read(&sources).0, sources)
    }

    /// Builds the index and checks the project, which needs to be read only once for both.
    pub(super) fn checked(sources: Sources) -> (Index, Vec<Diagnostic>) {
        let (project, report) = recovery::read(&sources);
        let index = Index::of_project(project, sources);
        let diagnostics = match report {
            Some(report) => crate::diagnose(&index.project, Some(index.ir()), &index.sources, report),
            None => crate::check(&index.sources),
        };
        (index, diagnostics)
    }

    fn of_project(mut project: Project, sources: Sources) -> Index {
        if project.is_too_large {
            (project.files, project.prompt_files, project.entries) = Default::default();
        }
        let names = sources.files().map(|(name, _)| name.to_owned()).collect();
        crate::scripts::link(&mut project, &sources);
        let project = Rc::new(project);
        let analysed = Analysed::new(Rc::clone(&project), |project| TypedIr::for_editor(project, &sources));
        let mut index = Index { sources, project, names, mentions: Vec::new(), analysed };
        let mut mentions = MentionCollector { index: &index, mentions: Vec::new() }.all();
        // One mention can be found several times: a YAML anchor at each alias, and a node's static variables at each
        // output.
        let order = |each: &Mention| (each.source, each.span, each.file, each.node, each.defines, each.symbol.clone());
        mentions.sort_by_cached_key(order);
        mentions.dedup_by(|one, other| order(one) == order(other));
        // A default's own mention is needed only if no node inherits it. It sorts before those of the nodes.
        mentions.dedup_by(|later, first| {
            let is_same = first.node.is_none()
                && (first.source, first.span, &first.symbol) == (later.source, later.span, &later.symbol);
            if is_same {
                std::mem::swap(later, first);
            }
            is_same
        });
        index.mentions = mentions;
        index
    }

    /// Whether all files belong to the same controller.
    pub fn has_one_controller(&self) -> bool {
        self.project.files.windows(2).all(|pair| pair[0].controller == pair[1].controller)
    }

    /// Returns where the node, entry or variable at this position is defined or set. For the path of a script or a
    /// prompt file, it returns that file.
    pub fn definitions(&self, file: &str, offset: usize) -> Vec<Location<'_>> {
        let mentions = self.mentions_of_symbol_at(file, offset).filter(|mention| mention.defines);
        self.locations(mentions)
            .into_iter()
            .chain(self.script_at(file, offset))
            .chain(self.prompt_file_at(file, offset))
            .collect()
    }

    /// Returns the uses of the node, entry or variable at this position, and optionally its definitions.
    pub fn references(&self, file: &str, offset: usize, with_definitions: bool) -> Vec<Location<'_>> {
        self.locations(self.mentions_of_symbol_at(file, offset).filter(|mention| with_definitions || !mention.defines))
    }

    /// Returns the id, the type and the span of the id of each node in a file.
    pub fn nodes(&self, file: &str) -> impl Iterator<Item = (&str, &str, Range<usize>)> {
        let nodes = self.file_id(file).into_iter().flat_map(|file| &self.project.file(file).nodes);
        nodes.map(|node| (node.id.text.as_str(), node.kind.name(), node.id.span.range()))
    }

    fn script_at(&self, file: &str, offset: usize) -> Option<Location<'_>> {
        let module = self.project.file(self.file_id(file)?).nodes_and_defaults().find_map(|node| match &node.kind {
            NodeKind::Script(script) if matches!(&script.source, ScriptSource::File(path) if path.span.range().contains(&offset)) => {
                crate::scripts::module_name(file, &node.id.text, &script.source)
            }
            _ => None,
        })?;
        self.sources.scripts().find(|(name, _)| *name == module).map(|(file, _)| Location { file, span: 0..0 })
    }

    fn prompt_file_at(&self, file: &str, offset: usize) -> Option<Location<'_>> {
        let mut paths = self.project.file(self.file_id(file)?).prompt_paths.iter();
        let path = paths.find(|path| path.span.range().contains(&offset))?;
        self.sources.text(&path.text).map(|_| Location { file: &path.text, span: 0..0 })
    }

    /// Returns the id of a flow file.
    pub(super) fn file_id(&self, name: &str) -> Option<FileId> {
        let at = self.names.binary_search_by(|known| known.as_str().cmp(name)).ok()?;
        (at < self.project.files.len()).then_some(FileId(at as u32))
    }

    pub(super) fn name(&self, file: FileId) -> &str {
        let index = file.0 as usize;
        let other = || self.project.texts(&self.sources).nth(index).map_or("", |(name, _)| name);
        self.names.get(index).map_or_else(other, String::as_str)
    }

    pub(super) fn text(&self, file: FileId) -> &str {
        self.sources.text(self.name(file)).unwrap_or_default()
    }

    pub(super) fn ir(&self) -> &TypedIr<'_> {
        self.analysed.borrow_dependent()
    }

    /// Returns the mention at a position. The cursor may be just after the name.
    pub(super) fn mention_at(&self, file: &str, offset: usize) -> Option<&Mention> {
        let source = FileId(self.project.texts(&self.sources).position(|(name, _)| name == file)? as u32);
        let is_here = |each: &&Mention| {
            each.source == source && (each.cursor_span.start..=each.cursor_span.end).contains(&(offset as u32))
        };
        self.mentions.iter().filter(is_here).filter(|each| each.is_spelled).max_by_key(|each| each.span.start)
    }

    pub(super) fn mentions_of<'a>(&'a self, symbol: &Symbol) -> impl Iterator<Item = &'a Mention> {
        self.mentions.iter().filter(move |mention| mention.symbol == *symbol)
    }

    /// Returns the symbol with those that are written in the same place. A name in a default or a prompt file stands for
    /// another variable in each flow that uses it.
    pub(super) fn linked_symbols<'a>(&'a self, symbol: &'a Symbol) -> BTreeSet<&'a Symbol> {
        let is_shared =
            |each: &Mention| each.source != each.file || self.project.file(each.file).defaults_span.contains(each.span);
        let places = self.mentions.chunk_by(|one, other| (one.source, one.span) == (other.source, other.span));
        let mut places: Vec<_> = places.filter(|place| place.len() > 1 && is_shared(&place[0])).collect();
        let mut linked = BTreeSet::from([symbol]);
        while let Some(at) =
            places.iter().position(|place| place.iter().any(|it| it.is_spelled && linked.contains(&it.symbol)))
        {
            linked.extend(places.swap_remove(at).iter().filter(|it| it.is_spelled).map(|it| &it.symbol));
        }
        linked
    }

    fn mentions_of_symbol_at(&self, file: &str, offset: usize) -> impl Iterator<Item = &Mention> {
        let symbols = self.mention_at(file, offset).map(|here| self.linked_symbols(&here.symbol)).unwrap_or_default();
        self.mentions.iter().filter(move |mention| symbols.contains(&mention.symbol))
    }

    pub(super) fn locations<'a>(&'a self, mentions: impl Iterator<Item = &'a Mention>) -> Vec<Location<'a>> {
        let mut locations: Vec<_> =
            mentions.map(|each| Location { file: self.name(each.source), span: each.span.range() }).collect();
        locations.dedup();
        locations
    }

    /// Returns the variable that this name refers to in a node.
    pub(super) fn variable(&self, scope: Scope, name: &str, file: FileId, node: NodeId) -> Variable {
        let cfg = &self.ir().cfg;
        let (kind, owner) = match scope {
            Scope::Local => (VariableKind::Local, Some((file, cfg.unit(cfg.node_point(Site { file, node }))))),
            Scope::Agent => (VariableKind::Agent, Some((cfg.controllers[file.0 as usize], 0))),
            Scope::Conversation => (VariableKind::Conversation, None),
            Scope::Dictionary => (VariableKind::Dictionary, None),
            Scope::Session => (VariableKind::Session, None),
        };
        Variable { kind, name: name.into(), owner }
    }
}

impl Variable {
    /// Identifies a variable that nodes cannot write: a constant, or a custom or system variable.
    pub fn read_only(kind: VariableKind, name: &str, file: FileId) -> Variable {
        Variable { kind, name: name.into(), owner: Some((file, 0)).filter(|_| kind != VariableKind::System) }
    }
}

struct MentionCollector<'a> {
    index: &'a Index,
    mentions: Vec<Mention>,
}

impl MentionCollector<'_> {
    fn all(mut self) -> Vec<Mention> {
        let index = self.index;
        for (id, entry) in (0..).map(EntryId).zip(&index.project.entries) {
            if let NodeKind::Start { label, .. } = &index.project.start(entry).kind {
                self.add(Symbol::Entry(id), (entry.file, Some(entry.start)), label, "", true);
            }
        }
        for (id, file) in (0..).map(FileId).zip(&index.project.files) {
            let custom = file.variables.iter().map(|variable| (VariableKind::Custom, &variable.name));
            for (kind, name) in custom.chain(file.constants.iter().map(|(name, _)| (VariableKind::Const, name))) {
                self.add(Symbol::Variable(Variable::read_only(kind, &name.text, id)), (id, None), name, "", true);
            }
            let custom = file.variables.iter().map(|variable| variable.name.text.as_str()).collect();
            for (at, node) in (0..).map(NodeId).zip(&file.nodes) {
                self.add(Symbol::Node(id, at), (id, Some(at)), &node.id, "", true);
                self.links(id, Some(at), node);
                node.each_part(&mut |part| {
                    part.each_expression(&mut |each| self.read_only(each, &custom, id, Some(at)))
                });
            }
            for defaults in &file.defaults {
                self.links(id, None, defaults);
                defaults
                    .each_part(&mut |part| part.each_expression(&mut |each| self.read_only(each, &custom, id, None)));
            }
        }
        let usage = &index.ir().cfg.usage;
        let reads = usage.reads.iter().enumerate().map(|(at, read)| (at, read.variable, read.site, read.name, false));
        let writes = usage.writes.iter().enumerate().map(|(at, it)| (at, it.variable, it.site, it.span, true));
        for (access, id, Site { file, node }, span, is_write) in reads.chain(writes) {
            let variable = index.variable(usage.variable(id).namespace.scope(), &usage.variable(id).name, file, node);
            let (prefix, name) = (variable.kind.prefix(), Name { text: variable.name.clone(), span });
            self.add(Symbol::Variable(variable), (file, Some(node)), &name, prefix, is_write);
            self.mentions.last_mut().into_iter().for_each(|mention| mention.access = Some(access));
        }
        self.mentions
    }

    /// Adds the nodes, entries and parameters that a node refers to. The defaults of a node type have no `id`.
    fn links(&mut self, file: FileId, id: Option<NodeId>, node: &Node) {
        let (project, site) = (&self.index.project, (file, id));
        for (edge, target) in node.edges().filter_map(|edge| Some((edge, edge.target?))) {
            let name = Name { text: project.file(file).node(target).id.text.clone(), span: edge.span };
            self.add(Symbol::Node(file, target), site, &name, "", false);
        }
        let chosen = if let NodeKind::Agent(agent) = &node.kind { agent.chosen_entry() } else { None };
        let entry_names = node.entry_names().into_iter().chain(&chosen);
        for (used, id) in entry_names.filter_map(|used| Some((used, used.entry?))) {
            let entry = &project.entries[id.0 as usize];
            let (controller, label) = entry.name.split_at(project.file(entry.file).controller.len() + 1);
            self.add(Symbol::Entry(id), site, &Name { text: label.into(), span: used.name.span }, controller, false);
            for (name, _) in node.call().iter().flat_map(|call| &call.args) {
                let parameter = self.index.variable(Scope::Local, &name.text, entry.file, entry.start);
                self.add(Symbol::Variable(parameter), site, name, "", false);
            }
        }
        if let (NodeKind::Parallel { branches, .. }, Some(id)) = (&node.kind, id) {
            for key in branches.iter().filter_map(|branch| branch.inherit.key()) {
                let variable = self.index.variable(Scope::Dictionary, &key.text, file, id);
                self.add(Symbol::Variable(variable), site, key, "", false);
            }
        }
    }

    /// Adds the constants and the custom and system variables that an expression reads. The typed IR does not
    /// include those.
    fn read_only(
        &mut self,
        expression: &Expression,
        custom: &foldhash::HashSet<&str>,
        file: FileId,
        node: Option<NodeId>,
    ) {
        let hosts = &self.index.project.host_variables;
        let mut add = |kind, name: &Name| {
            self.add(Symbol::Variable(Variable::read_only(kind, &name.text, file)), (file, node), name, "", false)
        };
        expression.each_constant(&mut |name| add(VariableKind::Const, name));
        expression.each_free_variable(&mut |name| match name.text.as_str() {
            text if custom.contains(text) => add(VariableKind::Custom, name),
            text if SYSTEM_VARIABLES.contains(&text) || hosts.contains(&name.text) => add(VariableKind::System, name),
            _ => {}
        });
    }

    /// Adds a mention. `name.span` may contain more than the name: quotes, brackets, a `prefix` before it, and a path
    /// after it.
    fn add(
        &mut self,
        symbol: Symbol,
        (file, node): (FileId, Option<NodeId>),
        name: &Name,
        prefix: &str,
        defines: bool,
    ) {
        let (source, span) = self.index.project.source_of(file, name.span);
        let name = Name { text: name.text.clone(), span };
        let written = self.index.text(source).get(name.span.range()).unwrap_or_default();
        let bare = if written == name.text {
            written
        } else {
            written.trim_start_matches(['$', '{', '<', '\\', '"', '\'', ' '])
        };
        let root = prefix.trim_end_matches('.');
        let after_root = bare.strip_prefix(root).map(|rest| rest.trim_start_matches(['.', '[', '\\', '"', '\'']));
        let is_name = |text: &&str| {
            let rest = text.strip_prefix(name.text.as_str());
            rest.is_some_and(|rest| !rest.starts_with(|next: char| next.is_alphanumeric() || next == '_'))
        };
        // A write that the VM makes by itself has the span of a node's id or of an edge, which may happen to have the
        // same name.
        let is_implicit = defines && matches!(&symbol, Symbol::Variable(variable) if variable.is_provided());
        let found = after_root.filter(is_name).or(Some(bare).filter(is_name)).filter(|_| !is_implicit);
        let start = found.map(|found| name.span.range().end - found.len());
        let span = start.map_or(name.span, |start| Span::of(start..start + name.text.len()));
        let cursor_span = if matches!(symbol, Symbol::Entry(_)) { name.span } else { span };
        self.mentions.push(Mention {
            symbol,
            file,
            node,
            source,
            span,
            cursor_span,
            is_spelled: start.is_some(),
            defines,
            access: None,
        });
    }
}
