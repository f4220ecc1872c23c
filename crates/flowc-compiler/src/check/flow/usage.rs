//! The variables of a project, with every place that reads or writes each.

use foldhash::HashMap;

use super::paths::Point;
use crate::ir::{FileId, NodeId};
use crate::span::{Name, Span};
use crate::syntax::Scope;

/// The key under which a branch finds what it inherits.
pub(super) const INHERITED: &str = "inheritDictionary";

/// A group of variables that calls and branches pass on together, from the most widely shared to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Store {
    /// `agent.x` and `conv.x`.
    Conversation,
    Session,
    Dictionary,
    Locals,
}

impl Store {
    pub const ALL: [Store; 4] = [Store::Conversation, Store::Session, Store::Dictionary, Store::Locals];
}

/// Where a name is looked up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Namespace {
    /// The locals of a file, `result` and `exc` among them.
    Local(FileId),
    /// Known by the first file of the controller.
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

    /// What a flow writes before a name.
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
    /// Its number among the variables of its store.
    pub member: u32,
    pub is_read: bool,
    /// Some read wants its value, and does not only ask whether it is there.
    pub is_needed: bool,
    /// An index into `Usage::writes`.
    pub first_write: Option<u32>,
    pub write_count: u32,
}

/// A node of the project.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Site {
    pub file: FileId,
    pub node: NodeId,
}

pub(super) struct Read {
    pub variable: VariableId,
    pub site: Site,
    pub point: Point,
    /// The whole read, such as `${dictionary.a.b}`.
    pub span: Span,
    /// The variable's own name within it.
    pub name: Span,
    pub form: Form,
    /// It allows for a missing value, or the expression around it has ruled one out.
    pub guarded: bool,
    /// An `agent.x` or `conv.x` that the expression around it has found to be set.
    pub under: Option<VariableId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// In an expression, where a missing value is an error.
    Strict,
    /// A placeholder or a reference, where it is null.
    Lenient,
    /// A placeholder that is printed, where it is no text.
    Printed,
    /// Asks only whether it is there.
    Probe,
}

pub(super) struct Write {
    pub variable: VariableId,
    pub site: Site,
    pub point: Point,
    pub span: Span,
    pub extent: Extent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Extent {
    Whole,
    /// Changes a value that is already there, and so never makes one.
    Part,
}

/// A `const.x` that the file does not declare.
pub(super) struct UnknownConstant<'a> {
    pub file: FileId,
    pub name: &'a Name,
}

#[derive(Default)]
pub(super) struct Usage<'a> {
    pub variables: Vec<Variable<'a>>,
    /// In file order.
    pub reads: Vec<Read>,
    pub writes: Vec<Write>,
    pub unknown_constants: Vec<UnknownConstant<'a>>,
    /// By store, its variables in the order of their `member` numbers.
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

    /// Whether anything in the project gives this name a value.
    pub fn is_written(&self, namespace: Namespace, name: &'a str) -> bool {
        self.find(namespace, name).is_some_and(|id| self.variable(id).first_write.is_some())
    }

    /// Has the analysis follow this name, if anything gives it a value.
    pub fn follow(&mut self, namespace: Namespace, name: &'a str) -> Option<VariableId> {
        let id = self.find(namespace, name).filter(|&id| self.variable(id).first_write.is_some())?;
        self.variables[id.0 as usize].is_read = true;
        Some(id)
    }

    pub fn add_read(&mut self, read: Read) {
        let Variable { namespace, name, .. } = *self.variable(read.variable);
        self.variables[read.variable.0 as usize].is_read = true;
        self.variables[read.variable.0 as usize].is_needed |= read.form != Form::Probe;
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
        if write.extent == Extent::Whole {
            variable.first_write.get_or_insert(index);
        }
        self.writes.push(write);
        index
    }
}
