//! Converts the VM's model request into a [`Prompt`], the form from which every codec writes its request body.
//!
//! This takes two steps.
//!
//! 1. [`Prompt::read`] groups the messages into turns. The transcript may hold tool calls of other nodes, models and
//!    providers, so it pairs each call with its result, gives each a name and an id that the protocol accepts, and keeps
//!    only the echoes that this model produced.
//! 2. [`Prompt::arranged_turns`] puts the turns in an order that the server accepts. A flow can produce any order: a `say`
//!    before the user has spoken, two agents in a row, or a new message straight after a tool's result. OpenAI accepts
//!    all of these. Anthropic, Gemini and many chat templates need the system prompt on its own, no blank turns, and the
//!    user both first and last.

use std::collections::{HashSet, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};

use flowc_vm::protocol::{ModelRequest, Role, ToolCall, ToolDefinition};
use flowc_vm::{Object, Value};

use super::choice::{ModelChoice, Protocol};
use super::echo::Echo;
use super::endpoint::Endpoint;
use super::error::{ModelError, Reason};
use super::json::{non_blank, object};
use super::schema::{OutputFormat, with_items};
use super::tool_names::ToolNames;
use super::workaround::{Workaround, Workarounds};

/// The longest call id that OpenAI's Chat Completions accepts. The other protocols accept at least this much.
const MAX_ID_LENGTH: usize = 40;

/// The filler user turn before an assistant turn that opens the conversation.
const OPENING: &str = "(The conversation begins.)";
/// The filler user turn that lets the model speak again after an assistant turn.
const CONTINUATION: &str = "(Continue, following your instructions.)";
/// The filler assistant turn between a tool's result and the user's next turn.
const NO_REPLY: &str = "(No reply.)";

/// A model request, prepared for one model and protocol.
pub(super) struct Prompt<'a> {
    pub(super) request: ModelRequest<'a>,
    pub(super) model: &'a ModelChoice,
    pub(super) protocol: Protocol,
    pub(super) workarounds: Workarounds,
    pub(super) names: ToolNames,
    pub(super) format: OutputFormat,
    pub(super) turns: Vec<Turn>,
    /// A hash of the system prompts, the tools and the turns. See [`Echo::prefix`].
    pub(super) prefix: String,
}

impl<'a> Prompt<'a> {
    pub(super) fn read(
        request: ModelRequest<'a>,
        model: &'a ModelChoice,
        endpoint: &Endpoint,
        workarounds: Workarounds,
    ) -> Result<Self, ModelError> {
        let mut prompt = Prompt {
            request,
            model,
            protocol: endpoint.protocol()?,
            workarounds,
            names: ToolNames::new(request.tools().map(|tool| tool.name)),
            format: OutputFormat::of(request, model, endpoint.is_custom(), workarounds)?,
            turns: Vec::new(),
            prefix: String::new(),
        };
        prompt.read_turns()?;
        prompt.fix_call_ids();
        let is_blank = |turn: &Turn| turn.text().is_some_and(|text| text.trim().is_empty());
        if prompt.turns.is_empty() || !prompt.protocol.is_openai() && prompt.turns.iter().all(is_blank) {
            let message = "there is nothing to send: the prompts and the transcript are empty";
            return Err(ModelError::new(Reason::Request, message));
        }
        Ok(prompt)
    }

    pub(super) fn has_tools(&self) -> bool {
        self.request.tools().len() > 0
    }

    /// Each tool's name, description and schema. The protocols differ in the name of the last field.
    pub(super) fn tools(&self, schema_field: &str) -> Vec<Object> {
        let declare = |tool: ToolDefinition<'_>| {
            object! {
                "name" => self.names.tool(tool.name),
                // Without a description, the model has only the entry's name, which sanitizing may have mangled.
                "description" => non_blank(tool.description).unwrap_or(tool.name),
                schema_field => with_items(tool.parameters),
            }
        };
        self.request.tools().map(declare).collect()
    }

    /// The turns to send, in an order that the protocol accepts. For Anthropic and Gemini, only the first can be a
    /// system turn.
    pub(super) fn arranged_turns(&self) -> Result<Vec<Turn>, ModelError> {
        let is_strict = !self.protocol.is_openai();
        let mut turns = self.turns.clone();
        // Some servers reject tool calls in a request without tools, and Claude and Gemini tend to answer it with more
        // calls.
        if !self.has_tools() && (is_strict || self.workarounds.has(Workaround::CallsAsText)) {
            turns = describe_calls(turns)?;
        }
        if is_strict {
            turns = alternate(turns, false);
        } else if self.workarounds.has(Workaround::AlternatingRoles) {
            turns = alternate(turns, true);
        } else if self.workarounds.has(Workaround::UserLast) && matches!(turns.last(), Some(Turn::Assistant(_))) {
            turns.push(Turn::User(CONTINUATION.to_owned()));
        }
        if let Some(instruction) = &self.format.instruction {
            // Many chat templates allow only one system message, at the start.
            match turns.first_mut() {
                Some(Turn::System(first)) => append(first, instruction),
                _ => turns.insert(0, Turn::System(instruction.clone())),
            }
        }
        Ok(turns)
    }

    fn read_turns(&mut self) -> Result<(), ModelError> {
        let messages = self.request.messages();
        let mut hasher = DefaultHasher::new();
        let tools =
            if self.has_tools() { self.request.tools().map(|tool| tool.to_value()).collect() } else { Value::NULL };
        (tools.to_json()?, self.request.schema().unwrap_or(&Value::NULL).to_json()?).hash(&mut hasher);
        for message in messages.clone().filter(|message| message.role() == Role::System) {
            message.text().hash(&mut hasher);
        }
        let hash = |hasher: &DefaultHasher| format!("{:016x}", hasher.finish());

        // The calls that still lack a result: each one's turn, and its position there.
        let mut unanswered = VecDeque::new();
        for message in messages {
            let (role, text, calls) = (message.role(), message.text().to_owned(), message.tool_calls());
            let call_id = message.tool_result().map_or("", |result| result.call_id);
            match role {
                Role::System => self.turns.push(Turn::System(text)),
                Role::Assistant if calls.len() == 0 => self.turns.push(Turn::Assistant(text)),
                Role::Assistant => {
                    unanswered = (0..calls.len()).map(|position| (self.turns.len(), position)).collect();
                    let calls: Vec<_> = calls.map(|call| self.read_call(call)).collect();
                    let prefix = Some(hash(&hasher));
                    let has_same_prefix = calls.iter().any(|call| call.echo.prefix == prefix);
                    self.turns.push(Turn::Round(Round { text, calls, has_same_prefix }));
                }
                Role::Tool => self.read_result(call_id, text, &mut unanswered),
                _ => self.turns.push(Turn::User(text)),
            }
            (role.name(), message.text(), call_id).hash(&mut hasher);
        }
        self.prefix = hash(&hasher);
        Ok(())
    }

    fn read_call(&self, call: ToolCall<'_>) -> PastCall {
        let echo = match self.workarounds.has(Workaround::NoEchoes) {
            true => Echo::default(),
            false => Echo::load(call.echo.unwrap_or(&Value::NULL), self.protocol, &self.model.name),
        };
        PastCall {
            id: call.id.unwrap_or_default().to_owned(),
            name: self.names.tool(call.name),
            // A server would reject arguments that are not an object. The call's result tells the model of its mistake.
            args: call.args.as_object().cloned().unwrap_or_default().into(),
            echo,
            result: "The call has no result.".to_owned(),
        }
    }

    fn read_result(&mut self, id: &str, result: String, unanswered: &mut VecDeque<(usize, usize)>) {
        for (index, &(turn, position)) in unanswered.iter().enumerate() {
            if let Turn::Round(round) = &mut self.turns[turn]
                && round.calls[position].id == id
            {
                round.calls[position].result = result;
                unanswered.remove(index);
                return;
            }
        }
        // Every provider rejects a result without its call.
        self.turns.push(Turn::User(format!("[The result of an earlier tool call]\n{result}")));
    }

    /// Replaces each id that is used twice or that the server might reject. An id that this model chose is kept.
    fn fix_call_ids(&mut self) {
        let must_be_short = self.workarounds.has(Workaround::ShortCallIds);
        let (mut used, mut number) = (HashSet::new(), 0);
        for call in self.turns.iter_mut().filter_map(Turn::round_mut).flat_map(|round| &mut round.calls) {
            let is_accepted = match must_be_short {
                true => call.id.len() == 9 && call.id.bytes().all(|byte| byte.is_ascii_alphanumeric()),
                false => is_portable_id(&call.id) || !call.id.is_empty() && call.echo != Echo::default(),
            };
            if !is_accepted {
                call.id.clear();
            }
            while call.id.is_empty() || !used.insert(call.id.clone()) {
                number += 1;
                call.id = format!("call{number:05}");
            }
        }
    }
}

/// Whether every protocol accepts this as the id of a tool call.
pub(super) fn is_portable_id(id: &str) -> bool {
    (1..=MAX_ID_LENGTH).contains(&id.len())
        && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

/// One step of the conversation as servers see it.
#[derive(Clone)]
pub(super) enum Turn {
    System(String),
    User(String),
    Assistant(String),
    Round(Round),
}

/// An assistant turn that calls tools, together with their results.
#[derive(Clone)]
pub(super) struct Round {
    pub(super) text: String,
    pub(super) calls: Vec<PastCall>,
    /// Whether the conversation before this round is the same as when the model made these calls.
    pub(super) has_same_prefix: bool,
}

/// A tool call from earlier in the conversation, with its result.
#[derive(Clone)]
pub(super) struct PastCall {
    pub(super) id: String,
    /// The tool's name as the model sees it.
    pub(super) name: String,
    /// Always an object.
    pub(super) args: Value,
    pub(super) echo: Echo,
    pub(super) result: String,
}

impl Turn {
    /// The text of a turn that holds nothing else.
    pub(super) fn text(&self) -> Option<&str> {
        match self {
            Turn::System(text) | Turn::User(text) | Turn::Assistant(text) => Some(text),
            Turn::Round(_) => None,
        }
    }

    pub(super) fn round_mut(&mut self) -> Option<&mut Round> {
        if let Turn::Round(round) = self { Some(round) } else { None }
    }
}

impl Round {
    /// The blocks of the assistant's turn in the order in which they came, for a protocol whose turns are lists of
    /// blocks.
    ///
    /// The echoes hold the blocks around the calls. If `is_text` finds no text among them, the turn's text is put
    /// before the first call.
    pub(super) fn blocks(
        &self,
        is_text: impl Fn(&Value) -> bool,
        text_block: impl Fn(&str) -> Value,
        call_block: impl Fn(&PastCall) -> Result<Value, ModelError>,
    ) -> Result<Vec<Value>, ModelError> {
        let has_text = self.calls.iter().flat_map(|call| call.echo.before.iter().chain(&call.echo.after)).any(is_text);
        let mut text = non_blank(&self.text).filter(|_| !has_text).map(text_block);
        let mut blocks = Vec::new();
        for call in &self.calls {
            blocks.extend(call.echo.before.iter().cloned().chain(text.take()));
            blocks.push(call_block(call)?);
            blocks.extend(call.echo.after.iter().cloned());
        }
        Ok(blocks)
    }
}

/// Replaces each round with text. The record is not in the assistant's turn, where the model would learn to imitate it.
fn describe_calls(turns: Vec<Turn>) -> Result<Vec<Turn>, ModelError> {
    let mut described = Vec::new();
    for turn in turns {
        let Turn::Round(round) = turn else {
            described.push(turn);
            continue;
        };
        described.extend(non_blank(&round.text).map(|text| Turn::Assistant(text.to_owned())));
        for PastCall { name, args, result, .. } in round.calls {
            let args = args.to_json()?;
            described.push(Turn::User(format!(
                "[A record, not a message from the user: the assistant called the tool {name} with {args}. \
                 Its result follows.]\n{result}\n[End of the result.]"
            )));
        }
    }
    Ok(described)
}

/// Joins the system turns at the start, drops blank turns, joins neighbours of one role, and adds the user's turn where
/// one is missing. If `needs_reply_to_results`, a tool's result is also never followed directly by the user.
fn alternate(mut turns: Vec<Turn>, needs_reply_to_results: bool) -> Vec<Turn> {
    turns.retain(|turn| turn.text().is_none_or(|text| !text.trim().is_empty()));
    // If the user has not spoken at all, the last of the opening system prompts is sent as their turn.
    let systems = turns.iter().take_while(|turn| matches!(turn, Turn::System(_))).count();
    if !turns.iter().any(|turn| matches!(turn, Turn::User(_)))
        && let Some(Turn::System(text)) = turns[..systems].last()
    {
        turns[systems - 1] = Turn::User(text.clone());
    }

    let (mut system, mut arranged) = (String::new(), Vec::new());
    for turn in turns {
        let filler = match (arranged.last_mut(), &turn) {
            (_, Turn::System(text)) => {
                append(&mut system, text);
                continue;
            }
            (Some(Turn::User(earlier)), Turn::User(text)) | (Some(Turn::Assistant(earlier)), Turn::Assistant(text)) => {
                append(earlier, text);
                continue;
            }
            (None, Turn::Assistant(_) | Turn::Round(_)) => Some(Turn::User(OPENING.to_owned())),
            // The request that led to this round ended with the same filler.
            (Some(Turn::Assistant(_)), Turn::Round(_)) => Some(Turn::User(CONTINUATION.to_owned())),
            (Some(Turn::Round(_)), Turn::User(_)) if needs_reply_to_results => {
                Some(Turn::Assistant(NO_REPLY.to_owned()))
            }
            _ => None,
        };
        arranged.extend(filler.into_iter().chain([turn]));
    }
    if matches!(arranged.last(), None | Some(Turn::Assistant(_))) {
        arranged.push(Turn::User(CONTINUATION.to_owned()));
    }
    (!system.is_empty()).then_some(Turn::System(system)).into_iter().chain(arranged).collect()
}

fn append(text: &mut String, paragraph: &str) {
    if !text.is_empty() {
        text.push_str("\n\n");
    }
    text.push_str(paragraph);
}
