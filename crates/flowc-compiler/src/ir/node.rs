//! Nodes and their fields.

use ecow::EcoString;
use flowc_vm::{ErrorKind, Value};

use super::{Edge, EntryName, Static, Variable};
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
    /// Each stands after those that it reads.
    pub statics: Vec<Static>,
    /// The size of `static` as it was written.
    pub static_parts: usize,
    pub global: Option<Box<Global>>,
    pub timeout_ms: Option<u64>,
    pub retry: Option<Box<Retry>>,
    pub kind: NodeKind,
    /// It may have edges that could not be read or resolved.
    pub lost_edges: bool,
    /// It may have fields that could not be read, and so may pass or set more than it seems to.
    pub lost_fields: bool,
}

impl Node {
    /// A node of which nothing is known but its id.
    pub fn unread(id: Name) -> Node {
        Node {
            id,
            description: None,
            allow: Vec::new(),
            next: None,
            on_error: None,
            extract: Vec::new(),
            statics: Vec::new(),
            static_parts: 0,
            global: None,
            timeout_ms: None,
            retry: None,
            kind: NodeKind::Invalid,
            lost_edges: true,
            lost_fields: true,
        }
    }
}

pub(crate) struct Global {
    pub when: Condition,
    pub resume: bool,
    /// Its size as it was written.
    pub parts: usize,
}

pub(crate) struct Retry {
    pub attempts: u32,
    pub backoff_ms: u64,
    /// Absent, the default set applies.
    pub on: Option<Vec<ErrorKind>>,
}

pub(crate) enum NodeKind {
    Start {
        label: Name,
        input: Vec<Variable>,
        params: Vec<Variable>,
        /// The size of what a model is told of it.
        tool_parts: usize,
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
    /// Its type is missing or unknown. It may have set anything.
    Invalid,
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
    /// `session: fresh`.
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
    /// `onBranchError: collect`.
    pub collect_errors: bool,
}

pub(crate) struct Agent {
    /// Those of `provider`, `model`, `temperature`, `topP`, `maxTokens` and `effort` that were written.
    pub settings: Vec<(&'static str, Value)>,
    pub history: History,
    pub say: bool,
    /// Whether the flow wrote these two fields. Inside a model's tool call, their defaults are different.
    pub is_history_explicit: bool,
    pub is_say_explicit: bool,
    pub tools: Vec<EntryName>,
    pub max_tool_rounds: u32,
    pub prompts: Vec<Prompt>,
    /// `None` when absent or blank as written.
    pub session_id: Option<Field>,
    pub request_id: Option<Field>,
    pub assign_to: Option<Reference>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum History {
    ReadAndWrite,
    Read,
    Off,
}

pub(crate) enum Prompt {
    System(Field),
    User(Field),
    Assistant(Field),
    /// `{role: history}`; an agent has at most one.
    History,
}

pub(crate) struct Script {
    pub source: ScriptSource,
    pub pairs: Vec<(Name, Field)>,
    pub writes: Option<Vec<Name>>,
}

pub(crate) enum ScriptSource {
    File(Name),
    Code(crate::document::KeptScalar),
    /// Neither could be read, which has been reported.
    Invalid,
}

pub(crate) struct Http {
    /// Absent, `POST` with `json` and `GET` without.
    pub method: Option<Field>,
    pub url: Field,
    pub query: Vec<(Name, Field)>,
    pub headers: Vec<(Name, Header)>,
    pub json: Option<Field>,
}

pub(crate) enum Header {
    Plain(Field),
    Secret(Secret),
}

/// `{secret: NAME}` as the value of a header.
pub(crate) struct Secret {
    pub name: Name,
    pub prefix: EcoString,
    /// An array of the origins that the secret may be sent to. Without it, the flow must fix the URL's origin.
    pub origins: Option<Field>,
}
