//! What a node keeps in its frame while it waits for the host.
//!
//! Most nodes keep nothing. The four kinds that do are the variants of [`NodeState`]. The state is created when the
//! node makes its request, and is dropped when the node finishes, when a handler takes over, or when the next visit to
//! a node begins. An agent's state survives a retry, so that its tools never run twice.

use crate::Value;
use crate::protocol::{ModelRequest, RequestId, ScriptRequest};
use crate::value::Footprint;
use crate::wire::{Decoded, Decoder, Encoder, Wire, wire_enum, wire_struct};

#[derive(Clone)]
pub(crate) enum NodeState {
    Agent(AgentState),
    Script {
        /// The payload that was sent. Its copy of the session shows whether another branch has changed a key since.
        request: Value,
        /// Whether the script has had to run again, and so has a place in the queue of such scripts.
        is_rerun: bool,
    },
    /// An `ask` node whose question is for the user, so the reply belongs in the transcript.
    UserQuestion,
    /// An `http` node whose request would take effect again if repeated. A failed `extract` is not retried by default.
    NonIdempotentHttp,
}

/// The progress of one visit to an `agent` node.
#[derive(Clone, Default)]
pub(crate) struct AgentState {
    /// The payload of the model request, without the tool messages and the correction.
    pub request: Value,
    /// How many of the request's messages are prompts that come after the transcript.
    pub trailing_prompts: u32,
    /// The model's tool calls so far, and their results.
    pub tool_messages: Vec<Value>,
    /// The tool calls of the current round whose results are not in `tool_messages` yet, in reverse order.
    pub pending_calls: Vec<PendingCall>,
    /// The number of rounds of tool calls so far.
    pub rounds: u32,
    /// The final answer as the model gave it, without its thinking.
    pub answer: Value,
    /// How many of the trailing prompts and tool messages have been added to the transcript.
    pub recorded_messages: u32,
    /// An answer that could not be used, and a message that tells the model why. A retry sends both as the last
    /// messages of its request.
    pub correction: Vec<Value>,
    /// Whether the node has an explicit `history: true`, which applies even inside a model's tool call.
    pub has_explicit_history: bool,
    /// Whether the node has an explicit `say: true`, which applies even inside a model's tool call.
    pub has_explicit_say: bool,
    /// Whether a migration has changed the node since it built `request`. The node must build that again to send it.
    pub is_request_outdated: bool,
    /// How many of the node's models have been unavailable in this attempt. The request goes to the next one.
    pub unavailable_models: u32,
    /// While a summary is being written, the positions in the transcript of the messages that it adds.
    pub summarizing: Option<(u32, u32)>,
    /// The call with which the model has chosen a handoff, or null. The handoff follows when the round is over.
    pub handoff: Value,
}

/// A tool call of the current round.
#[derive(Clone)]
pub(crate) struct PendingCall {
    /// The call in its JSON form, with any arguments that an approver has corrected.
    pub call: Value,
    pub status: CallStatus,
    /// Whether an approver has changed the arguments, which the model must be told.
    pub is_corrected: bool,
}

/// How far a tool call has got.
#[derive(Clone, Default)]
pub(crate) enum CallStatus {
    #[default]
    NotStarted,
    /// A person has been asked to approve it.
    AwaitingApproval,
    /// It has been approved, and has not started yet.
    Approved,
    /// It has been sent to the host, with the timer of the node's `timeoutMs`. Its idempotency key is made from `visit`.
    Sent { request: RequestId, timeout: Option<RequestId>, visit: u64 },
    /// It has this message as its result, and waits for the calls before it to finish.
    Finished(Value),
}
wire_enum!(CallStatus { 0 NotStarted, 1 AwaitingApproval, 2 Approved, 3 Sent { request, timeout, visit }, 4 Finished(message) });
wire_struct!(PendingCall { call } since 2 { status, is_corrected });

impl AgentState {
    /// The call that waits for a person's approval, if any.
    pub fn call_awaiting_approval(&self) -> Option<&Value> {
        let current = self.pending_calls.last()?;
        matches!(current.status, CallStatus::AwaitingApproval).then_some(&current.call)
    }

    pub fn request(&self) -> ModelRequest<'_> {
        ModelRequest(&self.request)
    }
}

impl NodeState {
    pub fn as_agent(&self) -> Option<&AgentState> {
        if let NodeState::Agent(agent) = self { Some(agent) } else { None }
    }

    pub fn measure(&self, footprint: &mut Footprint) {
        match self {
            NodeState::Agent(agent) => {
                footprint.add_all([&agent.request, &agent.answer, &agent.handoff]);
                footprint.add_list(&agent.tool_messages);
                footprint.bytes += size_of_val(&agent.pending_calls[..]);
                for pending in &agent.pending_calls {
                    footprint.add(&pending.call);
                    if let CallStatus::Finished(message) = &pending.status {
                        footprint.add(message);
                    }
                }
                footprint.add_list(&agent.correction);
            }
            NodeState::Script { request, .. } => footprint.add(request),
            NodeState::UserQuestion | NodeState::NonIdempotentHttp => {}
        }
    }
}

/// A snapshot stores every variant in one layout with no tag: the fields of an agent, and then two flags. The decoder
/// tells the variants apart by which fields are set.
impl Wire for NodeState {
    fn encode(&self, encoder: &mut Encoder) {
        let empty = AgentState::default();
        let agent = self.as_agent().unwrap_or(&empty);
        let request = if let NodeState::Script { request, .. } = self { request } else { &agent.request };
        request.encode(encoder);
        agent.trailing_prompts.encode(encoder);
        agent.tool_messages.encode(encoder);
        agent.pending_calls.encode(encoder);
        agent.rounds.encode(encoder);
        agent.answer.encode(encoder);
        agent.recorded_messages.encode(encoder);
        agent.correction.encode(encoder);
        agent.has_explicit_history.encode(encoder);
        agent.has_explicit_say.encode(encoder);
        agent.is_request_outdated.encode(encoder);
        agent.unavailable_models.encode(encoder);
        agent.summarizing.encode(encoder);
        agent.handoff.encode(encoder);
        matches!(self, NodeState::NonIdempotentHttp).encode(encoder);
        matches!(self, NodeState::Script { is_rerun: true, .. }).encode(encoder);
    }

    fn decode(decoder: &mut Decoder<'_>) -> Decoded<Self> {
        let agent = AgentState {
            request: decoder.read()?,
            trailing_prompts: decoder.read()?,
            tool_messages: decoder.read()?,
            pending_calls: decoder.read()?,
            rounds: decoder.read()?,
            answer: decoder.read()?,
            recorded_messages: decoder.read_since(2)?,
            correction: decoder.read_since(2)?,
            has_explicit_history: decoder.read_since(2)?,
            has_explicit_say: decoder.read_since(2)?,
            is_request_outdated: decoder.read_since(2)?,
            unavailable_models: decoder.read_since(2)?,
            summarizing: decoder.read_since(2)?,
            handoff: decoder.read_since(2)?,
        };
        let (is_non_idempotent_http, is_rerun) = (decoder.read_since(2)?, decoder.read_since(2)?);
        Ok(if is_non_idempotent_http {
            NodeState::NonIdempotentHttp
        } else if is_rerun || !ScriptRequest(&agent.request).module().is_empty() {
            NodeState::Script { request: agent.request, is_rerun }
        } else if agent.request.is_null() && !agent.has_explicit_history && !agent.has_explicit_say {
            NodeState::UserQuestion
        } else {
            NodeState::Agent(agent)
        })
    }
}
