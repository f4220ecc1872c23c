//! Converts the VM's model request into a [`Prompt`], the form from which every codec writes its request body.
//!
//! This takes two steps.
//!
//! 1. [`Prompt::read`] groups the messages into turns. The transcript may hold tool calls of other nodes, models and
//!    providers, so it pairs each call with its result, gives each a name and an id that the protocol accepts, and keeps
//!    only the echoes that this model produced. Only the user's turns and tools' results can hold files, so the files
//!    of any other message get a user turn of their own.
//! 2. [`Prompt::arranged_turns`] puts the turns in an order that the server accepts. A flow can produce any order: a `say`
//!    before the user has spoken, two agents in a row, or a new message straight after a tool's result. OpenAI accepts
//!    all of these. Anthropic, Gemini and many chat templates need the system prompt on its own, no blank turns, and the
//!    user both first and last.

use std::collections::{HashSet, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};

use flowc_vm::protocol::{Effort, Message, ModelRequest, PromptCounts, Role, ToolCall, ToolDefinition};
use flowc_vm::{Object, Value};

use super::choice::{ModelChoice, Protocol};
use super::echo::Echo;
use super::endpoint::Endpoint;
use super::error::{ModelError, Reason};
use super::files::{self, Attachment, FileError, PreparedFile};
use super::json::{non_blank, object};
use super::schema::OutputFormat;
use super::tool_choice::ToolChoicePlan;
use super::tool_names::ToolNames;
use super::tool_schema;
use super::turns::{
    CONTINUATION, PastCall, Round, Turn, alternate, append, carry_files, describe_calls, move_result_files,
};
use super::workaround::{Workaround, Workarounds};

/// The longest call id that OpenAI's Chat Completions accepts. The other protocols accept at least this much.
const MAX_ID_LENGTH: usize = 40;

/// The text of the user turn that carries the files of system prompts.
const SYSTEM_FILES: &str = "[These files belong to your instructions.]";
/// The text of the user turn that carries the files of an assistant turn.
const ASSISTANT_FILES: &str = "[These files belong to the assistant's last message.]";

/// A model request, prepared for one model and protocol.
pub(super) struct Prompt<'a> {
    pub(super) request: ModelRequest<'a>,
    pub(super) model: &'a ModelChoice,
    pub(super) protocol: Protocol,
    pub(super) workarounds: Workarounds,
    pub(super) names: ToolNames,
    pub(super) tool_choice: ToolChoicePlan<'a>,
    pub(super) format: OutputFormat,
    pub(super) turns: Vec<Turn>,
    /// A hash of the system prompts, the tools and the turns. See [`Echo::prefix`].
    pub(super) prefix: String,
    /// A sentence for each file that the model gets only a note about.
    pub(super) omitted_files: Vec<String>,
}

impl<'a> Prompt<'a> {
    pub(super) fn read(
        request: ModelRequest<'a>,
        prompts: PromptCounts,
        model: &'a ModelChoice,
        endpoint: &Endpoint,
        workarounds: Workarounds,
    ) -> Result<Self, ModelError> {
        let (protocol, names) = (endpoint.protocol()?, ToolNames::new(request.tools().map(|tool| tool.name)));
        let tool_choice = ToolChoicePlan::of(request, &names, protocol, workarounds)?;
        let mut prompt = Prompt {
            request,
            model,
            protocol,
            workarounds,
            names,
            format: OutputFormat::of(request, model, endpoint.is_custom(), tool_choice.is_forced(), workarounds)?,
            tool_choice,
            turns: Vec::new(),
            prefix: String::new(),
            omitted_files: Vec::new(),
        };
        prompt.read_turns(prompts)?;
        prompt.fix_call_ids();
        if prompt.turns.is_empty() || !prompt.protocol.is_openai() && prompt.turns.iter().all(Turn::is_blank) {
            let message = "there is nothing to send: the prompts and the transcript are empty";
            return Err(ModelError::new(Reason::Request, message));
        }
        Ok(prompt)
    }

    pub(super) fn has_tools(&self) -> bool {
        self.request.tools().len() > 0
    }

    pub(super) fn temperature(&self) -> Option<f64> {
        self.request.temperature().filter(|_| !self.is_fallback_with(Workaround::NoFallbackSampling))
    }

    pub(super) fn top_p(&self) -> Option<f64> {
        self.request.top_p().filter(|_| !self.is_fallback_with(Workaround::NoFallbackSampling))
    }

    pub(super) fn effort(&self) -> Option<Effort<'a>> {
        self.request.effort().filter(|_| !self.is_fallback_with(Workaround::NoFallbackEffort))
    }

    fn is_fallback_with(&self, workaround: Workaround) -> bool {
        self.request.is_fallback() && self.workarounds.has(workaround)
    }

    /// The `stop` texts, unless the server has rejected them. A codec sends as many as its protocol takes.
    pub(super) fn stop_texts(&self) -> impl Iterator<Item = &str> {
        self.request.stop().filter(|text| !text.is_empty() && !self.workarounds.has(Workaround::NoStop))
    }

    /// The files that the protocol's own form carries.
    pub(super) fn attachments(&self) -> impl Iterator<Item = &Attachment> {
        self.turns.iter().flat_map(|turn| match turn {
            Turn::User(_, files) => Vec::from_iter(files),
            Turn::Round(round) => round.calls.iter().flat_map(|call| &call.files).collect(),
            Turn::System(_) | Turn::Assistant(_) => Vec::new(),
        })
    }

    /// Each tool's name, description and schema. The protocols differ in the name of the last field.
    pub(super) fn tools(&self, schema_field: &str) -> Vec<Object> {
        let declare = |tool: ToolDefinition<'_>| {
            object! {
                "name" => self.names.tool(tool.name),
                // Without a description, the model has only the tool's name, which sanitizing may have mangled.
                "description" => non_blank(tool.description).unwrap_or(tool.name),
                schema_field => tool_schema::portable(tool.parameters),
            }
        };
        let is_declared = |tool: &ToolDefinition<'_>| self.tool_choice.only_tool.is_none_or(|only| only == tool.name);
        self.request.tools().filter(is_declared).map(declare).collect()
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
        // Chat Completions has only text in a tool's result. Gemini has more only in some models, for some types.
        if matches!(self.protocol, Protocol::Chat | Protocol::Gemini) {
            turns = turns.into_iter().flat_map(move_result_files).collect();
        }
        if is_strict {
            turns = alternate(turns, false);
        } else if self.workarounds.has(Workaround::AlternatingRoles) {
            turns = alternate(turns, true);
        } else if self.workarounds.has(Workaround::UserLast) && matches!(turns.last(), Some(Turn::Assistant(_))) {
            turns.push(Turn::user_text(CONTINUATION));
        }
        for instruction in self.format.instruction.iter().chain(&self.tool_choice.instruction) {
            // Many chat templates allow only one system message, at the start.
            match turns.first_mut() {
                Some(Turn::System(first)) => append(first, instruction),
                _ => turns.insert(0, Turn::System(instruction.clone())),
            }
        }
        Ok(turns)
    }

    fn read_turns(&mut self, prompts: PromptCounts) -> Result<(), ModelError> {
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
        // The files of neighbouring system prompts follow the last of them, so that those prompts stay together.
        let mut system_files = Vec::new();
        for (message, is_essential) in messages.zip(files::essential_messages(self.request, prompts)) {
            let (role, calls) = (message.role(), message.tool_calls());
            let (text, mut files) = self.read_content(message, is_essential)?;
            if role != Role::System {
                self.turns.extend(carry_files(SYSTEM_FILES, std::mem::take(&mut system_files)));
            }
            let call_id = message.tool_result().map_or("", |result| result.call_id);
            match role {
                Role::System => {
                    self.turns.push(Turn::System(text));
                    system_files.append(&mut files);
                }
                Role::Assistant if calls.len() == 0 => {
                    self.turns.push(Turn::Assistant(text));
                    self.turns.extend(carry_files(ASSISTANT_FILES, files));
                }
                Role::Assistant => {
                    unanswered = (0..calls.len()).map(|position| (self.turns.len(), position)).collect();
                    let calls: Vec<_> = calls.map(|call| self.read_call(call)).collect();
                    let prefix = Some(hash(&hasher));
                    let has_same_prefix = calls.iter().any(|call| call.echo.prefix == prefix);
                    self.turns.push(Turn::Round(Round { text, calls, has_same_prefix }));
                    self.turns.extend(carry_files(ASSISTANT_FILES, files));
                }
                Role::Tool => self.read_result(call_id, text, files, &mut unanswered),
                _ => self.turns.push(Turn::User(text, files)),
            }
            (role.name(), message.text(), call_id).hash(&mut hasher);
            message.files().for_each(|file| (file.name, file.data).hash(&mut hasher));
        }
        self.turns.extend(carry_files(SYSTEM_FILES, system_files));
        self.prefix = hash(&hasher);
        Ok(())
    }

    /// The text of a message, with its text files and any notes about omitted files, and its other files.
    fn read_content(
        &mut self,
        message: Message<'_>,
        is_essential: bool,
    ) -> Result<(String, Vec<Attachment>), ModelError> {
        let (mut text, mut attachments) = (message.text().to_owned(), Vec::new());
        let is_left_out = !is_essential && self.workarounds.has(Workaround::OnlyEssentialFiles);
        for file in message.files() {
            let prepared = files::prepare(file, self.protocol).and_then(|prepared| match prepared {
                PreparedFile::Attachment(_) if is_left_out => Err(FileError::Rejected),
                prepared => Ok(prepared),
            });
            match prepared {
                Ok(PreparedFile::Text(paragraph)) => append(&mut text, &paragraph),
                Ok(PreparedFile::Attachment(attachment)) => attachments.push(attachment),
                Err(cause) if is_essential => {
                    return Err(ModelError::new(
                        Reason::Request,
                        format!("the file {} cannot be sent, because {cause}", file.name),
                    ));
                }
                Err(cause) => {
                    append(
                        &mut text,
                        &format!("[The file {} ({}) cannot be shown to you.]", file.name, file.media_type),
                    );
                    self.omitted_files.push(format!("the file {} was left out, because {cause}", file.name));
                }
            }
        }
        Ok((text, attachments))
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
            files: Vec::new(),
        }
    }

    fn read_result(
        &mut self,
        id: &str,
        result: String,
        files: Vec<Attachment>,
        unanswered: &mut VecDeque<(usize, usize)>,
    ) {
        for (index, &(turn, position)) in unanswered.iter().enumerate() {
            if let Turn::Round(round) = &mut self.turns[turn]
                && round.calls[position].id == id
            {
                round.calls[position].result = result;
                round.calls[position].files = files;
                unanswered.remove(index);
                return;
            }
        }
        // Every provider rejects a result without its call.
        self.turns.push(Turn::User(format!("[The result of an earlier tool call]\n{result}"), files));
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
