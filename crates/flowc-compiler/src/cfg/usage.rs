//! The table of a project's variables, with every read and write of each.
//!
//! A variable is a name in a [`Namespace`], and is interned as a [`VariableId`]. Namespaces that calls and branches
//! pass on together form a [`Store`]. Within its store, each variable has a small number, by which bit sets refer to
//! it.

use std::borrow::Cow;

use foldhash::HashMap;

use super::step::Point;
use crate::ir::{self, Branch, Collection, EntryId, FileId, Service, Site, StaticVariable};
use crate::scripts::summary::Shape;
use crate::span::{Name, Span};
use crate::syntax::{Field, Reference, Scope, Target};

/// The dictionary key under which a branch finds what it inherits from its parent.
pub(crate) const INHERITED: &str = "inheritDictionary";

/// The key by which a dictionary says that its flow runs as a tool. The VM sets it in every clone.
pub(crate) const CALL_CONTEXT: &str = "__callContext";

/// A group of variables that calls and branches pass on together. The variants go from the most widely shared to the
/// least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Store {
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
pub(crate) enum Namespace {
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

    pub fn scope(self) -> Scope {
        match self {
            Namespace::Local(_) => Scope::Local,
            Namespace::Agent(_) => Scope::Agent,
            Namespace::Conversation => Scope::Conversation,
            Namespace::Session => Scope::Session,
            Namespace::Dictionary | Namespace::Inherited => Scope::Dictionary,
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
pub(crate) struct VariableId(pub u32);

pub(crate) struct Variable<'a> {
    pub namespace: Namespace,
    pub name: Cow<'a, str>,
    /// The variable's number within its store, which the bit sets use.
    pub member: u32,
    pub read_count: u32,
    /// Whether some read uses the value, as opposed to only testing whether it is set.
    pub is_needed: bool,
    /// The first write of the whole variable, as an index into `Usage::writes`.
    pub first_write: Option<u32>,
    pub write_count: u32,
}

impl Variable<'_> {
    pub fn store(&self) -> Store {
        self.namespace.store()
    }
}

pub(crate) struct Read {
    pub variable: VariableId,
    pub site: Site,
    pub point: Point,
    /// The span of the whole read, such as `${dictionary.a.b}`.
    pub span: Span,
    /// The span of the variable's name within the read.
    pub name: Span,
    pub kind: ReadKind,
    pub protection: Protection,
    /// An `agent.` or `conv.` variable that an enclosing test has shown to be set.
    pub enclosing_test: Option<VariableId>,
}

impl Read {
    pub fn is_guarded(&self) -> bool {
        self.protection != Protection::None
    }
}

/// How the flow provides for the case that the variable of a read is missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Protection {
    None,
    /// A test in the same field has shown that the variable is set.
    EnclosingTest,
    /// The read is itself a test, or a `get` without a default.
    Guard,
    /// The read has a default, as in `dictionary.get('n', 0)`.
    Default,
}

/// How a read behaves when the variable is missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ReadKind {
    /// A read in an expression, which fails.
    Strict,
    /// A placeholder or a reference, which gives null.
    Lenient,
    /// A placeholder in text, which prints nothing.
    Printed,
    /// A test of whether the variable is set.
    PresenceTest,
    /// A read in a script, which gives `undefined`.
    Script,
}

pub(crate) struct Write<'a> {
    pub variable: VariableId,
    pub site: Site,
    pub point: Point,
    pub span: Span,
    pub kind: WriteKind,
    pub value: Written<'a>,
    /// The keys below the variable at which a reference stores the value.
    pub keys: &'a [Name],
}

/// What a write stores.
#[derive(Clone, Copy)]
pub(crate) enum Written<'a> {
    Field(&'a Field),
    /// The earlier value, with one element replaced.
    Element(&'a Target, &'a Field),
    /// The argument that the caller has passed for a parameter.
    Parameter(&'a ir::Variable),
    /// The earlier value of a key, as its declaration under `input` converts it.
    Input(&'a ir::Variable),
    Extracted(&'a ir::Variable),
    Static(&'a StaticVariable),
    /// The next element of the loop with this number.
    LoopElement(u32, Option<Collection<'a>>),
    Answer(Service<'a>),
    /// What an entry has returned. The entry is `None` if it is unknown.
    Returned(Option<EntryId>),
    /// The final dictionaries of the branches.
    Branches(&'a [Branch], ir::Concurrency),
    /// The final dictionaries of the clones that ran an entry on the elements of a collection.
    Clones(Option<EntryId>, Option<&'a Reference>, ir::Concurrency),
    /// The value of `result`.
    Result,
    /// The value of `result`, if the dictionary says that the flow runs as a tool, and otherwise the earlier value.
    Delivered,
    /// The error that a handler reads as `exc`.
    Error,
    Script(&'a Shape),
    /// A key with which the VM starts the dictionary of a branch or a clone.
    Initial,
}

/// Whether a write sets a whole variable or a part of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum WriteKind {
    Whole,
    /// The write changes an existing value, so it never makes the variable set.
    Part,
}

/// A `const.x` that the file does not declare.
pub(crate) struct UnknownConstant<'a> {
    pub site: Site,
    pub name: &'a Name,
}

#[derive(Default)]
pub(crate) struct Usage<'a> {
    pub variables: Vec<Variable<'a>>,
    /// The reads, in file order.
    pub reads: Vec<Read>,
    pub writes: Vec<Write<'a>>,
    pub unknown_constants: Vec<UnknownConstant<'a>>,
    /// The variables of each store, in the order of their `member` numbers.
    members: [Vec<VariableId>; 4],
    ids: HashMap<(Namespace, Cow<'a, str>), VariableId>,
}

impl<'a> Usage<'a> {
    pub fn intern(&mut self, namespace: Namespace, name: impl Into<Cow<'a, str>>) -> VariableId {
        *self.ids.entry((namespace, name.into())).or_insert_with_key(|(_, name)| {
            let (id, members) =
                (VariableId(self.variables.len() as u32), &mut self.members[namespace.store() as usize]);
            let member = members.len() as u32;
            members.push(id);
            self.variables.push(Variable {
                namespace,
                name: name.clone(),
                member,
                read_count: 0,
                is_needed: false,
                first_write: None,
                write_count: 0,
            });
            id
        })
    }

    pub fn find(&self, namespace: Namespace, name: &str) -> Option<VariableId> {
        let ids: &HashMap<(Namespace, Cow<'_, str>), VariableId> = &self.ids;
        ids.get(&(namespace, name.into())).copied()
    }

    pub fn variable(&self, id: VariableId) -> &Variable<'a> {
        &self.variables[id.0 as usize]
    }

    pub fn members(&self, store: Store) -> &[VariableId] {
        &self.members[store as usize]
    }

    pub fn first_write(&self, id: VariableId) -> Option<&Write<'a>> {
        self.variable(id).first_write.map(|write| &self.writes[write as usize])
    }

    /// Whether anything in the project sets this name.
    pub fn is_written(&self, namespace: Namespace, name: &str) -> bool {
        self.find(namespace, name).is_some_and(|id| self.variable(id).first_write.is_some())
    }

    pub fn add_read(&mut self, read: Read) {
        let variable = &mut self.variables[read.variable.0 as usize];
        variable.read_count += 1;
        variable.is_needed |= read.kind != ReadKind::PresenceTest;
        if variable.namespace == Namespace::Inherited {
            for key in [INHERITED.into(), variable.name.clone()] {
                let id = self.intern(Namespace::Dictionary, key);
                self.variables[id.0 as usize].read_count += 1;
            }
        }
        self.reads.push(read);
    }

    pub fn add_write(&mut self, write: Write<'a>) -> u32 {
        let (index, variable) = (self.writes.len() as u32, &mut self.variables[write.variable.0 as usize]);
        variable.write_count += 1;
        if write.kind == WriteKind::Whole {
            variable.first_write.get_or_insert(index);
        }
        self.writes.push(write);
        index
    }
}
