//! The operand of `Op::Agent`, which describes everything about an `agent` node that is known at compile time.
//!
//! This file defines only the data and its encoding. The behaviour is in `interpret/agent/`.

use super::{EntryIndex, Operand, Part};
use crate::Object;
use crate::protocol::ToolPattern;
use crate::wire::{Decoded, Decoder, Encoder, Wire, ensure, wire_enum, wire_struct};

/// The operand of `Op::Agent`: the constant description of a model call.
#[derive(Clone, Debug)]
pub struct Agent {
    /// The part of the request that never changes: the model's settings, the tools and the output schema.
    pub settings: Object,
    /// The role of each prompt.
    pub roles: Box<[Role]>,
    /// The number of prompts that come before the transcript.
    pub history_at: u32,
    /// Whether the request includes the transcript.
    pub reads_history: bool,
    /// Whether the answer is shown to the user.
    pub say: bool,
    /// Whether the flow gives its own session id, and its own request id. Each one that it gives is on the stack.
    pub own_ids: (bool, bool),
    /// The entries that the model may call as tools, without those that it may hand off to.
    pub tools: Box<[EntryIndex]>,
    /// The maximum number of rounds of tool calls.
    pub max_tool_rounds: u32,
    /// Whether the answer must be JSON.
    pub wants_json: bool,
    /// What the node has beyond a prompt and entries as tools.
    pub features: AgentFeatures,
    /// Whether the node extends the transcript. Linking copies this from the `Deliver` that follows.
    pub writes_history: bool,
}

/// The last byte has a bit for `wants_json`, and one that says whether `features` follows. An agent without features is
/// thus encoded as in version 1, which keeps the hash of a stored program the same.
impl Wire for Agent {
    fn encode(&self, encoder: &mut Encoder) {
        self.settings.encode(encoder);
        self.roles.encode(encoder);
        (self.history_at, self.reads_history).encode(encoder);
        (self.say, self.own_ids).encode(encoder);
        self.tools.encode(encoder);
        self.max_tool_rounds.encode(encoder);
        let has_features = self.features != AgentFeatures::default();
        encoder.bytes.push(u8::from(self.wants_json) | u8::from(has_features) << 1);
        if has_features {
            self.features.encode(encoder);
        }
    }

    fn decode(decoder: &mut Decoder<'_>) -> Decoded<Self> {
        let (settings, roles) = decoder.read()?;
        let ((history_at, reads_history), (say, own_ids)) = decoder.read()?;
        let (tools, max_tool_rounds) = decoder.read()?;
        let flags = decoder.byte()?;
        ensure(flags < 4, "an agent has an unknown flag")?;
        Ok(Agent {
            settings,
            roles,
            history_at,
            reads_history,
            say,
            own_ids,
            tools,
            max_tool_rounds,
            wants_json: flags & 1 != 0,
            features: if flags & 2 != 0 { decoder.read()? } else { AgentFeatures::default() },
            writes_history: false,
        })
    }
}

impl Agent {
    /// Returns how many values the instruction pops: the ids, then the prompts, and then the attachments.
    pub(crate) fn inputs(&self) -> usize {
        usize::from(self.own_ids.0) + usize::from(self.own_ids.1) + self.roles.len() + self.features.attachments.len()
    }

    /// The settings of each model that the node may call.
    pub(crate) fn models(&self) -> impl Iterator<Item = &Object> {
        let summarizer = self.features.history_limit.summarizer.as_ref().map(|summarizer| &summarizer.settings);
        [&self.settings].into_iter().chain(&self.features.fallbacks).chain(summarizer)
    }
}

impl Operand for Agent {
    fn parts(&self, visit: &mut dyn FnMut(Part<'_>)) {
        visit(Part::Detail(&self.roles));
        self.tools.parts(visit);
        self.features.handoffs.parts(visit);
    }
}

/// The optional parts of an [`Agent`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AgentFeatures {
    /// The host's tools that the model may call, each as `NAME`, `SERVER/NAME` or `SERVER/*`.
    pub host_tools: Box<[String]>,
    /// The entries to which the model may pass the conversation.
    pub handoffs: Box<[EntryIndex]>,
    /// The tools whose calls need a person's approval.
    pub approvals: Box<[Approval]>,
    /// The settings of the models to try, in order, when the one before is unavailable.
    pub fallbacks: Box<[Object]>,
    /// How much of the transcript a request includes.
    pub history_limit: HistoryLimit,
    /// The position of each prompt that has an `attach`.
    pub attachments: Box<[u32]>,
}
wire_struct!(AgentFeatures { host_tools, handoffs, approvals, fallbacks, history_limit, attachments });

impl AgentFeatures {
    /// The approval that a call of the tool with this name needs, if any. The most specific item that offers the tool
    /// decides.
    pub(crate) fn approval_of(&self, name: &str) -> Option<&Approval> {
        let of = |item: &str| self.approvals.iter().find(|approval| approval.tool == item);
        let Some(item) = find_host_tool(&self.host_tools, name) else { return of(name) };
        // `NAME` and `SERVER/NAME` may be the same tool, so neither must be a way around the other's approval.
        let qualifies = |long: &str, short: &str| long.strip_suffix(short).is_some_and(|server| server.ends_with('/'));
        let is_other_name = |other: &&Approval| qualifies(name, &other.tool) || qualifies(&other.tool, name);
        of(name).or_else(|| self.approvals.iter().find(is_other_name)).or_else(|| of(item))
    }
}

/// Finds the most specific item that offers the host's tool `name`: the name itself, or else the longest wildcard.
pub fn find_host_tool<'a>(items: &'a [String], name: &str) -> Option<&'a str> {
    let offers = items.iter().map(String::as_str).filter(|item| ToolPattern(item).matches(name));
    offers.max_by_key(|item| (*item == name, item.len()))
}

/// The rule that a person must approve each call of a tool.
#[derive(Clone, Debug, PartialEq)]
pub struct Approval {
    /// The name of an entry, or an item of [`AgentFeatures::host_tools`].
    pub tool: String,
    /// Whom to ask. `None` means the user of the conversation.
    pub approver: Option<String>,
}
wire_struct!(Approval { tool, approver });

/// Limits on the part of a transcript that a request includes. The default has none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HistoryLimit {
    /// The maximum number of turns, including the current one.
    pub max_turns: Option<u32>,
    /// The maximum estimated number of tokens.
    pub max_tokens: Option<u32>,
    /// What condenses the older turns. Without it they are left out.
    pub summarizer: Option<Summarizer>,
}
wire_struct!(HistoryLimit { max_turns, max_tokens, summarizer });

/// The model call that folds old turns into a running summary.
#[derive(Clone, Debug, PartialEq)]
pub struct Summarizer {
    /// The model's settings.
    pub settings: Object,
    /// The system prompt.
    pub prompt: String,
}
wire_struct!(Summarizer { settings, prompt });

/// The author of a prompt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Instructions for the model.
    System,
    /// A message from the user.
    User,
    /// An earlier message from the model.
    Assistant,
}
wire_enum!(Role { 0 System, 1 User, 2 Assistant });
