//! The IR of a node.
//!
//! [`Node`] holds the fields that many node types share, and [`NodeKind`] holds those of each type. The names follow
//! the fields of the flow file, which spec/reference/nodes.md describes. Defaults have been filled in, unless a comment
//! says otherwise. The crate's documentation lists the steps for adding a node type.

use ecow::EcoString;
use flowc_vm::ErrorKind;

use super::{Agent, Edge, EntryName, Http, Script, StaticVariable, ToolTarget, Variable};
use crate::diagnostic::Code;
use crate::span::Name;
use crate::syntax::{Condition, Field, Reference, Target};

pub(crate) struct Node {
    pub id: Name,
    pub description: Option<EcoString>,
    pub allow: Vec<Code>,
    pub next: Option<Edge>,
    pub on_error: Option<Edge>,
    pub extract: Vec<Variable>,
    /// The variables under `static`, sorted so that each follows those that it reads.
    pub static_variables: Vec<StaticVariable>,
    /// The size of `static` in the source, which counts towards the project's size limit.
    pub static_size: usize,
    pub global: Option<Box<Global>>,
    pub timeout_ms: Option<u64>,
    pub retry: Option<Box<Retry>>,
    pub kind: NodeKind,
    /// The names of the fields that the node has from the file's `defaults`.
    pub inherited: Vec<&'static str>,
    /// Whether the node may have edges that could not be read or resolved.
    pub has_invalid_edges: bool,
    /// Whether the node may have fields that could not be read. If so, it may pass or set more than the IR shows.
    pub has_invalid_fields: bool,
}

impl Node {
    /// Creates the IR of a node that could not be read at all.
    pub fn unread(id: Name) -> Node {
        Node {
            id,
            description: None,
            allow: Vec::new(),
            next: None,
            on_error: None,
            extract: Vec::new(),
            static_variables: Vec::new(),
            static_size: 0,
            global: None,
            timeout_ms: None,
            retry: None,
            kind: NodeKind::Invalid,
            inherited: Vec::new(),
            has_invalid_edges: true,
            has_invalid_fields: true,
        }
    }
}

pub(crate) struct Global {
    pub when: Condition,
    pub resume: bool,
    /// The size of `global` in the source, which counts towards the project's size limit.
    pub parts: usize,
}

pub(crate) struct Retry {
    pub attempts: u32,
    pub backoff_ms: u64,
    /// The errors to retry on. `None` means the default set.
    pub on: Option<Vec<ErrorKind>>,
}

pub(crate) enum NodeKind {
    Start {
        label: Name,
        input: Vec<Variable>,
        params: Vec<Variable>,
        /// The size of the tool definition that a model receives for this entry.
        tool_size: usize,
    },
    End {
        value: Option<Field>,
        terminate: bool,
    },
    Assignment {
        pairs: Vec<(Name, Field)>,
    },
    Var {
        set: Vec<(Target, Field)>,
    },
    Condition {
        condition: Condition,
        on_true: Option<Edge>,
        on_false: Option<Edge>,
    },
    Switch {
        cases: Vec<Case>,
    },
    Loop {
        read_from: Option<Reference>,
        set_to: Option<Reference>,
        body: Option<Edge>,
    },
    For {
        each: Name,
        source: Field,
        body: Option<Edge>,
    },
    RunFlow(Call),
    JumpFlow(Call),
    Parallel {
        branches: Vec<Branch>,
        assign_to: Option<Reference>,
        concurrency: Concurrency,
    },
    ParallelContext {
        call: Call,
        collection: Option<Reference>,
        concurrency: Concurrency,
    },
    Agent(Box<Agent>),
    Script(Box<Script>),
    Tool {
        name: Name,
        args: Option<Field>,
    },
    Http(Box<Http>),
    Ask {
        prompt: Field,
        to: Option<Name>,
        data: Option<Box<Field>>,
    },
    Say {
        text: Field,
    },
    Fail {
        message: Field,
    },
    /// A node whose type is missing or unknown. The checks assume that it may set any variable.
    Invalid,
}

impl NodeKind {
    /// Returns the node's `type`, as the flow file spells it.
    pub fn name(&self) -> &'static str {
        match self {
            NodeKind::Start { .. } => "start",
            NodeKind::End { .. } => "end",
            NodeKind::Assignment { .. } => "assignment",
            NodeKind::Var { .. } => "var",
            NodeKind::Condition { .. } => "condition",
            NodeKind::Switch { .. } => "switch",
            NodeKind::Loop { .. } => "loop",
            NodeKind::For { .. } => "for",
            NodeKind::RunFlow(_) => "runFlow",
            NodeKind::JumpFlow(_) => "jumpFlow",
            NodeKind::Parallel { .. } => "parallel",
            NodeKind::ParallelContext { .. } => "parallelContext",
            NodeKind::Agent(_) => "agent",
            NodeKind::Script(_) => "script",
            NodeKind::Tool { .. } => "tool",
            NodeKind::Http(_) => "http",
            NodeKind::Ask { .. } => "ask",
            NodeKind::Say { .. } => "say",
            NodeKind::Fail { .. } => "fail",
            NodeKind::Invalid => "invalid",
        }
    }

    /// Returns the names that `Node::entry_names` lists, so that they can be resolved.
    pub fn entry_names_mut(&mut self) -> Vec<&mut EntryName> {
        use NodeKind::*;
        match self {
            RunFlow(call) | JumpFlow(call) | ParallelContext { call, .. } => vec![&mut call.flow],
            Parallel { branches, .. } => branches.iter_mut().map(|branch| &mut branch.flow).collect(),
            Agent(agent) => {
                let entries = agent.tools.iter_mut().filter_map(|tool| match &mut tool.target {
                    ToolTarget::Entry(entry) | ToolTarget::Handoff(entry) => Some(entry),
                    ToolTarget::Host(_) => None,
                });
                entries.collect()
            }
            Start { .. } | End { .. } | Assignment { .. } | Var { .. } | Condition { .. } | Switch { .. } => Vec::new(),
            Loop { .. } | For { .. } | Script(_) | Tool { .. } | Http(_) | Ask { .. } | Say { .. } => Vec::new(),
            Fail { .. } | Invalid => Vec::new(),
        }
    }
}

pub(crate) struct Case {
    pub when: Condition,
    pub next: Option<Edge>,
}

pub(crate) struct Call {
    pub flow: EntryName,
    pub args: Vec<(Name, Field)>,
}

pub(crate) struct Branch {
    pub flow: EntryName,
    pub inherit: Inherit,
    /// Whether the branch has `session: fresh`.
    pub fresh_session: bool,
}

/// What a branch finds under `inheritDictionary`.
pub(crate) enum Inherit {
    Nothing,
    Whole,
    Key(Name),
}

impl Inherit {
    pub fn key(&self) -> Option<&Name> {
        if let Inherit::Key(key) = self { Some(key) } else { None }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Concurrency {
    pub max: u32,
    /// Whether the node has `onBranchError: collect`.
    pub collect_errors: bool,
}
