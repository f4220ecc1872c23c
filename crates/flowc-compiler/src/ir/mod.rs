//! The intermediate representation (IR): a project as graphs of nodes, with parsed fields and resolved edges.
//!
//! `read` builds the IR, `analysis` adds types to it, and `lower` turns it into bytecode. Files, nodes and entries are
//! stored in vectors, and refer to one another by index. [`node`] defines the node types, and [`operation`] says what
//! each of them does. [`variable`] has the declarations of variables, and [`walk`] the traversals that the later stages
//! share.
//!
//! A project with errors still has an IR, so that every check can report what it finds. A part that could not be read
//! or resolved is `Invalid` or `None`, and its error has already been reported. Flags such as `has_invalid_edges` tell
//! the checks that information is missing, so that they do not report false errors. Only a project with no errors is
//! lowered.

mod agent;
pub(crate) mod fingerprint;
mod http;
mod node;
mod operation;
mod script;
mod variable;
mod walk;
mod walk_syntax;

use ecow::EcoString;
use flowc_vm::Value;
use flowc_vm::bytecode::PromptFile;

pub(crate) use self::agent::*;
pub(crate) use self::fingerprint::Fingerprint;
pub(crate) use self::http::*;
pub(crate) use self::node::*;
pub(crate) use self::operation::*;
pub(crate) use self::script::*;
pub(crate) use self::variable::*;
pub(crate) use self::walk::Part;
use crate::Sources;
use crate::diagnostic::Code;
pub(crate) use crate::span::FileId;
use crate::span::{Name, Span};
use crate::syntax::lookalike::Lookalike;

pub(crate) struct Project {
    /// The files, sorted by name, so that the order in which the caller added them does not matter.
    pub files: Vec<File>,
    /// The prompt files that the flows use, in order of their offsets.
    pub prompt_files: Vec<PromptFile>,
    /// The offset of each script's first byte, in the order of `Sources::scripts`. They follow those of the prompt
    /// files. The list is empty until the scripts are linked.
    pub script_offsets: Vec<u32>,
    /// The entries, indexed by `EntryId`.
    pub entries: Vec<Entry>,
    /// The system variables that the embedder declared.
    pub host_variables: Vec<EcoString>,
    /// Whether the project exceeds the size limit, in which case it must not be checked any further.
    pub is_too_large: bool,
}

pub(crate) struct File {
    pub controller: EcoString,
    pub variables: Vec<Variable>,
    pub constants: Vec<(Name, Value)>,
    /// The nodes in file order, indexed by `NodeId`.
    pub nodes: Vec<Node>,
    /// The defaults of each node type, as a node that is not part of the graph. `nodes` already have what they inherit.
    pub defaults: Vec<Node>,
    /// The span of the value of `defaults`, which is empty if the file has none.
    pub defaults_span: Span,
    /// The `file` of each prompt, as a name below the project's root with the span of the path.
    pub prompt_paths: Vec<Name>,
    /// The literal text in the nodes' fields that may have been meant to be evaluated, in order of the nodes. It is
    /// listed here because a parsed field does not keep the spans within its text.
    pub lookalikes: Vec<(NodeId, Lookalike)>,
    pub allow: Vec<Code>,
    /// Whether some or all nodes could not be read, and so are missing from `nodes`.
    pub has_invalid_nodes: bool,
    /// Whether the file's controller name or some of its entries could not be read.
    pub has_invalid_entries: bool,
}

impl Project {
    pub fn file(&self, id: FileId) -> &File {
        &self.files[id.0 as usize]
    }

    pub fn start(&self, entry: &Entry) -> &Node {
        self.file(entry.file).node(entry.start)
    }

    pub fn entry(&self, id: EntryId) -> &Entry {
        &self.entries[id.0 as usize]
    }

    /// Returns every node with its site.
    pub fn nodes(&self) -> impl Iterator<Item = (Site, &Node)> {
        (0..).map(FileId).zip(&self.files).flat_map(|(file, read)| {
            (0..).map(NodeId).zip(&read.nodes).map(move |(id, node)| (Site { file, node: id }, node))
        })
    }

    pub fn node(&self, site: Site) -> &Node {
        self.file(site.file).node(site.node)
    }

    /// Whether `code` is a warning that the author has silenced at this node.
    pub fn allows(&self, site: Site, code: Code) -> bool {
        self.file(site.file).allows(site.node, code)
    }

    /// Returns the name and text of each flow file, prompt file and script, in `FileId` order.
    pub fn texts<'a>(&'a self, sources: &'a Sources) -> impl Iterator<Item = (&'a str, &'a str)> {
        let prompts = self.prompt_files.iter().map(|prompt| (prompt.name.as_str(), prompt.text.as_str()));
        sources.files().chain(prompts).chain(sources.scripts().map(|(name, module)| (name, module.text.as_str())))
    }

    /// Converts a span in the IR of a flow file to the file that has its text, and the span in that text.
    pub fn source_of(&self, file: FileId, span: Span) -> (FileId, Span) {
        let script = self.script_offsets.partition_point(|&start| start <= span.start).checked_sub(1);
        let (index, start) = match (script, PromptFile::index_at(&self.prompt_files, span.start)) {
            (Some(script), _) => (self.prompt_files.len() + script, self.script_offsets[script]),
            (None, Some(prompt)) => (prompt, self.prompt_files[prompt].start),
            (None, None) => return (file, span),
        };
        (FileId((self.files.len() + index) as u32), Span { start: span.start - start, end: span.end - start })
    }

    /// Whether a span is in text that several nodes can share: a file's `defaults`, a prompt file or a script file.
    pub fn is_shared(&self, file: FileId, span: Span) -> bool {
        self.file(file).defaults_span.contains(span) || self.source_of(file, span).0 != file
    }
}

impl File {
    /// Creates the IR of a file that could not be read at all.
    pub fn unread(controller: EcoString) -> File {
        File {
            controller,
            variables: Vec::new(),
            constants: Vec::new(),
            nodes: Vec::new(),
            defaults: Vec::new(),
            defaults_span: Span::default(),
            prompt_paths: Vec::new(),
            lookalikes: Vec::new(),
            allow: Vec::new(),
            has_invalid_nodes: true,
            has_invalid_entries: true,
        }
    }

    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.0 as usize]
    }

    /// Returns the nodes and then the defaults, for the checks that do not depend on a node's place in the graph.
    pub fn nodes_and_defaults(&self) -> impl Iterator<Item = &Node> {
        self.nodes.iter().chain(&self.defaults)
    }

    /// Whether the author has silenced `code` at this node.
    pub fn allows(&self, node: NodeId, code: Code) -> bool {
        self.allow.contains(&code) || self.node(node).allow.contains(&code)
    }
}

/// An index into the `nodes` of one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct NodeId(pub u32);

/// Identifies a node of the project.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Site {
    pub file: FileId,
    pub node: NodeId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct EntryId(pub u32);

/// A `start` node, under the name by which hosts and other flows call it.
pub(crate) struct Entry {
    /// The name, in the form `<Controller>-<label>`.
    pub name: EcoString,
    pub file: FileId,
    pub start: NodeId,
}

impl Entry {
    pub fn site(&self) -> Site {
        Site { file: self.file, node: self.start }
    }
}

/// A reference to an entry. `entry` is `None` if the name could not be resolved.
#[derive(Clone, Debug)]
pub(crate) struct EntryName {
    pub name: Name,
    pub entry: Option<EntryId>,
}

/// A connection to another node of the same file. `target` is `None` if it could not be resolved.
#[derive(Clone, Debug)]
pub(crate) struct Edge {
    pub span: Span,
    pub target: Option<NodeId>,
    /// Whether the edge is written `<loop id>.continue`.
    pub continues: bool,
}

/// Whether a value is cheap enough to copy or compare at each of its uses, however many there are.
pub(crate) fn is_small(value: &Value) -> bool {
    value.as_array().is_none() && value.as_object().is_none() && value.as_str().is_none_or(|text| text.len() <= 256)
}
