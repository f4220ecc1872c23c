//! The table of a project's variables, with every read and write of each.
//!
//! A variable is a name in a [`Namespace`], and is interned as a [`VariableId`]. Namespaces that calls and branches
//! pass on together form a [`Store`], and the analysis solves each store separately. Within its store, each variable
//! has a small number, by which the bit sets refer to it. Only variables that something reads are tracked in those
//! sets.

use foldhash::HashMap;

use super::project_graph::Point;
use crate::ir::{FileId, NodeId};
use crate::span::{Name, Span};
use crate::syntax::Scope;

/// The dictionary key under which a branch finds what it inherits from its parent.
pub(super) const INHERITED: &str = "inheritDictionary";

/// A group of variables that calls and branches pass on together. The variants go from the most widely shared to the
/// least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Store {
    /// The `agent.` and `conv.` variables, which persist between turns.
    Conversation,
    Session,
    Dictionary,
    Locals,
}

impl Store {
    pub const ALL: [Store; 4] = [Store::Conversation, Store::Session, Store::Dictionary, Store::Locals];
}

/// The namespace in which a name is looked up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Namespace {
    /// The locals of a file, including `result` and `exc`.
    Local(FileId),
    /// The `agent.` variables of a controller, which is identified by its first file.
    Agent(FileId),
    Conversation,
    Session,
    Dictionary,
    /// The keys of `dictionary.inheritDictionary`.
    Inherited,
}

impl Namespace {
    pub fn of(scope: Scope, file: FileId, controller: FileId) -> Namespace {
        match scope {
            Scope::Local => Namespace::Local(file),
            Scope::Agent => Namespace::Agent(controller),
            Scope::Conversation => Namespace::Conversation,
            Scope::Dictionary => Namespace::Dictionary,
            Scope::Session => Namespace::Session,
        }
    }

    pub fn store(self) -> Store {
        match self {
            Namespace::Local(_) => Store::Locals,
            Namespace::Agent(_) | Namespace::Conversation => Store::Conversation,
            Namespace::Session => Store::Session,
            Namespace::Dictionary | Namespace::Inherited => Store::Dictionary,
        }
    }

    /// Returns the prefix that a flow writes before a name in this namespace.
    pub fn prefix(self) -> &'static str {
        match self {
            Namespace::Local(_) => "",
            Namespace::Agent(_) => "agent.",
            Namespace::Conversation => "conv.",
            Namespace::Session => "session.",
            Namespace::Dictionary => "dictionary.",
            Namespace::Inherited => "dictionary.inheritDictionary.",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct VariableId(pub u32);

pub(super) struct Variable<'a> {
    pub namespace: Namespace,
    pub name: &'a str,
    /// The variable's number within its store, which the bit sets use.
    pub member: u32,
    pub is_read: bool,
    /// Whether some read uses the value, as opposed to only testing whether it is set.
    pub is_needed: bool,
    /// The first write of the whole variable, as an index into `Usage::writes`.
    pub first_write: Option<u32>,
    pub write_count: u32,
}

/// Identifies a node of the project.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Site {
    pub file: FileId,
    pub node: NodeId,
}

pub(super) struct Read {
    pub variable: VariableId,
    pub site: Site,
    pub point: Point,
    /// The span of the whole read, such as `${dictionary.a.b}`.
    pub span: Span,
    /// The span of the variable's name within the read.
    pub name: Span,
    pub kind: ReadKind,
    /// Whether the read tolerates a missing value, or an enclosing test has shown that the variable is set.
    pub guarded: bool,
    /// An `agent.` or `conv.` variable that an enclosing test has shown to be set.
    pub enclosing_test: Option<VariableId>,
}

/// How a read behaves when the variable is missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ReadKind {
    /// A read in an expression, which fails.
    Strict,
    /// A placeholder or a reference, which gives null.
    Lenient,
    /// A placeholder in text, which prints nothing.
    Printed,
    /// A test of whether the variable is set.
    PresenceTest,
}

pub(super) struct Write {
    pub variable: VariableId,
    pub site: Site,
    pub point: Point,
    pub span: Span,
    pub kind: WriteKind,
}

/// Whether a write sets a whole variable or a part of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum WriteKind {
    Whole,
    /// The write changes an existing value, so it never makes the variable set.
    Part,
}

/// A `const.x` that the file does not declare.
pub(super) struct UnknownConstant<'a> {
    pub site: Site,
    pub name: &'a Name,
}

#[derive(Default)]
pub(super) struct Usage<'a> {
    pub variables: Vec<Variable<'a>>,
    /// The reads, in file order.
    pub reads: Vec<Read>,
    pub writes: Vec<Write>,
    pub unknown_constants: Vec<UnknownConstant<'a>>,
    /// The variables of each store, in the order of their `member` numbers.
    members: [Vec<VariableId>; 4],
    ids: HashMap<(Namespace, &'a str), VariableId>,
}

impl<'a> Usage<'a> {
    pub fn intern(&mut self, namespace: Namespace, name: &'a str) -> VariableId {
        *self.ids.entry((namespace, name)).or_insert_with(|| {
            let (id, members) =
                (VariableId(self.variables.len() as u32), &mut self.members[namespace.store() as usize]);
            let member = members.len() as u32;
            members.push(id);
            self.variables.push(Variable {
                namespace,
                name,
                member,
                is_read: false,
                is_needed: false,
                first_write: None,
                write_count: 0,
            });
            id
        })
    }

    pub fn find(&self, namespace: Namespace, name: &'a str) -> Option<VariableId> {
        self.ids.get(&(namespace, name)).copied()
    }

    pub fn variable(&self, id: VariableId) -> &Variable<'a> {
        &self.variables[id.0 as usize]
    }

    pub fn members(&self, store: Store) -> &[VariableId] {
        &self.members[store as usize]
    }

    pub fn first_write(&self, id: VariableId) -> Option<&Write> {
        self.variable(id).first_write.map(|write| &self.writes[write as usize])
    }

    /// Whether anything in the project sets this name.
    pub fn is_written(&self, namespace: Namespace, name: &'a str) -> bool {
        self.find(namespace, name).is_some_and(|id| self.variable(id).first_write.is_some())
    }

    /// Makes the analysis track this name as if it were read. Returns `None` if nothing sets it.
    pub fn follow(&mut self, namespace: Namespace, name: &'a str) -> Option<VariableId> {
        let id = self.find(namespace, name).filter(|&id| self.variable(id).first_write.is_some())?;
        self.variables[id.0 as usize].is_read = true;
        Some(id)
    }

    pub fn add_read(&mut self, read: Read) {
        let Variable { namespace, name, .. } = *self.variable(read.variable);
        self.variables[read.variable.0 as usize].is_read = true;
        self.variables[read.variable.0 as usize].is_needed |= read.kind != ReadKind::PresenceTest;
        if namespace == Namespace::Inherited {
            for key in [INHERITED, name] {
                let id = self.intern(Namespace::Dictionary, key);
                self.variables[id.0 as usize].is_read = true;
            }
        }
        self.reads.push(read);
    }

    pub fn add_write(&mut self, write: Write) -> u32 {
        let (index, variable) = (self.writes.len() as u32, &mut self.variables[write.variable.0 as usize]);
        variable.write_count += 1;
        if write.kind == WriteKind::Whole {
            variable.first_write.get_or_insert(index);
        }
        self.writes.push(write);
        index
    }
}
