//! The IR of an `agent` node: its model, prompts, history and tools.

use flowc_vm::Object;
use flowc_vm::bytecode::{HistoryLimit, Role};

use super::EntryName;
use crate::span::Name;
use crate::syntax::{Field, Reference};

pub(crate) struct Agent {
    /// The model's settings, such as `model` and `temperature`, as they stand in a request.
    pub settings: Object,
    /// The settings of each `fallback` model.
    pub fallbacks: Vec<Object>,
    pub history: History,
    pub history_limit: HistoryLimit,
    pub say: bool,
    /// Whether the flow gives `history` (and, below, `say`) explicitly. Their defaults are different inside a model's
    /// tool call.
    pub is_history_explicit: bool,
    pub is_say_explicit: bool,
    pub tools: Vec<AgentTool>,
    /// `toolChoice` as it is written. `settings` has the form that a request takes.
    pub tool_choice: Option<Name>,
    pub max_tool_rounds: u32,
    pub prompts: Vec<Prompt>,
    /// `None` if the field is absent or written as blank.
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
    Message {
        role: Role,
        content: Field,
        attach: Option<Box<Field>>,
    },
    /// `{role: history}`, which marks where the transcript goes. An agent has at most one.
    History,
}

/// An item of an agent's `tools`.
pub(crate) struct AgentTool {
    pub target: ToolTarget,
    /// Who must approve each call.
    pub approver: Option<Name>,
}

pub(crate) enum ToolTarget {
    /// An entry that runs and returns to the model.
    Entry(EntryName),
    /// A tool of the host, or `SERVER/*`.
    Host(Name),
    /// An entry that takes over the conversation.
    Handoff(EntryName),
}

impl AgentTool {
    /// The approver that stands for the user of the conversation.
    pub const USER: &str = "user";

    /// The name by which the flow lists it.
    pub fn name(&self) -> &Name {
        match &self.target {
            ToolTarget::Entry(entry) | ToolTarget::Handoff(entry) => &entry.name,
            ToolTarget::Host(name) => name,
        }
    }
}

impl Agent {
    /// The entries that the model may call, and that return to it.
    pub fn entry_tools(&self) -> impl Iterator<Item = &EntryName> {
        self.tools
            .iter()
            .filter_map(|tool| if let ToolTarget::Entry(entry) = &tool.target { Some(entry) } else { None })
    }

    /// The entries to which the model may hand the conversation.
    pub fn handoffs(&self) -> impl Iterator<Item = &EntryName> {
        self.tools
            .iter()
            .filter_map(|tool| if let ToolTarget::Handoff(entry) = &tool.target { Some(entry) } else { None })
    }

    /// The entry that `toolChoice` names, with the span of that field.
    pub fn chosen_entry(&self) -> Option<EntryName> {
        let name = self.tool_choice.as_ref()?;
        let listed = self.entry_tools().chain(self.handoffs()).find(|listed| listed.name.text == name.text)?;
        Some(EntryName { name: name.clone(), entry: listed.entry })
    }

    /// The names of the host's tools that the model may call.
    pub fn host_tools(&self) -> impl Iterator<Item = &Name> {
        self.tools.iter().filter_map(|tool| if let ToolTarget::Host(name) = &tool.target { Some(name) } else { None })
    }

    /// The text of each prompt.
    pub fn prompt_contents(&self) -> impl Iterator<Item = &Field> {
        self.prompts.iter().filter_map(|prompt| match prompt {
            Prompt::Message { content, .. } => Some(content),
            Prompt::History => None,
        })
    }

    /// The `attach` of each prompt that has one.
    pub fn attachments(&self) -> impl Iterator<Item = &Field> {
        self.prompts.iter().filter_map(|prompt| match prompt {
            Prompt::Message { attach, .. } => attach.as_deref(),
            Prompt::History => None,
        })
    }
}
