//! The typed IR: a project as graphs of nodes whose fields are parsed and whose edges are resolved.
//!
//! A project with mistakes still has an IR, so that every later pass can report what it finds. What could not be
//! read or resolved is `Invalid` or `None`, and has been reported. Only a project with no errors is lowered.

mod node;
mod variable;
mod walk;

use ecow::EcoString;
use flowc_vm::Value;

pub(crate) use self::node::*;
pub(crate) use self::variable::*;
pub(crate) use self::walk::{Output, Part};
use crate::diagnostic::Code;
use crate::span::{Name, Span};

pub(crate) struct Project {
    /// In the order of their names, so that the order in which they were given changes nothing.
    pub files: Vec<File>,
    /// Indexed by `EntryId`.
    pub entries: Vec<Entry>,
    /// The system variables that the embedder declared.
    pub host_variables: Vec<EcoString>,
    /// It exceeds the limit on its size, and must be looked into no further.
    pub is_too_large: bool,
}

pub(crate) struct File {
    pub controller: EcoString,
    pub variables: Vec<Variable>,
    pub constants: Vec<(Name, Value)>,
    /// In file order, indexed by `NodeId`.
    pub nodes: Vec<Node>,
    /// Each `{name}` or `{name.key}` in the literal text of a template, whose place the parsed field does not keep.
    pub braced: Vec<(NodeId, Name)>,
    pub allow: Vec<Code>,
    /// Some or all of its nodes could not be read, and are not in `nodes`.
    pub lost_nodes: bool,
    /// It may have entries, or a name, that could not be read.
    pub lost_entries: bool,
}

impl Project {
    pub fn file(&self, id: FileId) -> &File {
        &self.files[id.0 as usize]
    }

    pub fn start(&self, entry: &Entry) -> &Node {
        self.file(entry.file).node(entry.start)
    }
}

impl File {
    /// A file of which nothing is known but its name.
    pub fn unread(controller: EcoString) -> File {
        File {
            controller,
            variables: Vec::new(),
            constants: Vec::new(),
            nodes: Vec::new(),
            braced: Vec::new(),
            allow: Vec::new(),
            lost_nodes: true,
            lost_entries: true,
        }
    }

    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.0 as usize]
    }

    /// Whether the author has silenced `code` at this node.
    pub fn allows(&self, node: NodeId, code: Code) -> bool {
        self.allow.contains(&code) || self.node(node).allow.contains(&code)
    }
}

/// An index into `Project::files`, and into the sources in the same order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FileId(pub u32);

/// An index into the `nodes` of one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct NodeId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct EntryId(pub u32);

pub(crate) struct Entry {
    /// `<Controller>-<label>`.
    pub name: EcoString,
    pub file: FileId,
    pub start: NodeId,
}

/// An entry's name where it is used.
#[derive(Clone, Debug)]
pub(crate) struct EntryName {
    pub name: Name,
    pub entry: Option<EntryId>,
}

#[derive(Clone, Debug)]
pub(crate) struct Edge {
    pub span: Span,
    pub target: Option<NodeId>,
    /// Written `<loop id>.continue`.
    pub continues: bool,
}

/// Whether a value can be copied or compared at each of its uses, however many those are.
pub(crate) fn is_small(value: &Value) -> bool {
    value.as_array().is_none() && value.as_object().is_none() && value.as_str().is_none_or(|text| text.len() <= 256)
}
