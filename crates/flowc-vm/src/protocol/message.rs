//! The messages of a conversation.
//!
//! A message has a [`Role`] and a list of [`Part`]s. In JSON it takes one of three forms:
//!
//! | Message | JSON |
//! |---|---|
//! | Text, with any attached [files](File) | `{role, content, files?}` |
//! | A model's tool calls | `{role: "assistant", content, toolCalls: [{id, name, args, echo?}]}` |
//! | The result of one call | `{role: "tool", toolCallId, name, content, files?}` |
//!
//! Transcripts hold messages in the JSON form, so that requests, snapshots and stored conversations can share them.
//! [`Message`] borrows such a value and [`MessageBuf`] owns one, as `Path` and `PathBuf` do for paths.

use serde::{Serialize, Serializer};

use super::file::File;
use super::key::{self, items_at, text_at, value_at};
use crate::{Value, bytecode};

pub(super) const ROLE: &str = "role";
const CONTENT: &str = "content";
const TOOL_CALLS: &str = "toolCalls";
const TOOL_CALL_ID: &str = "toolCallId";
const FILES: &str = "files";
const ID: &str = "id";
const ECHO: &str = "echo";

/// The author of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Role {
    /// Instructions for the model.
    System,
    /// The person in the conversation.
    User,
    /// The model, or the flow speaking in its place.
    Assistant,
    /// The result of a tool call.
    Tool,
    /// Any other role, or none. The VM never writes one, but a conversation that the host supplies may hold one.
    Unknown,
}

impl Role {
    /// Its name in JSON, such as `user`.
    pub fn name(self) -> &'static str {
        match self {
            Role::System => "system",
            Role::User => "user",
            Role::Assistant => "assistant",
            Role::Tool => "tool",
            Role::Unknown => "unknown",
        }
    }
}

impl From<bytecode::Role> for Role {
    fn from(role: bytecode::Role) -> Self {
        match role {
            bytecode::Role::System => Role::System,
            bytecode::Role::User => Role::User,
            bytecode::Role::Assistant => Role::Assistant,
        }
    }
}

/// One part of a message. More kinds may be added.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Part<'a> {
    /// Text.
    Text(&'a str),
    /// An attached file, or one that a tool returned.
    File(File<'a>),
    /// A model's call of a tool.
    ToolCall(ToolCall<'a>),
    /// What a tool call returned.
    ToolResult(ToolResult<'a>),
}

/// A model's call of a tool.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ToolCall<'a> {
    /// The id that pairs the call with its result. An answer may leave it out, and the VM then assigns one.
    pub id: Option<&'a str>,
    /// The name of the tool.
    pub name: &'a str,
    /// The arguments. They should be an object, but a model can produce anything.
    pub args: &'a Value,
    /// Data that the provider wants back with this call in later requests, such as signed reasoning. The VM keeps it
    /// and never reads it.
    pub echo: Option<&'a Value>,
}

impl<'a> ToolCall<'a> {
    pub(crate) fn read(call: &'a Value) -> Self {
        ToolCall {
            id: value_at(call, ID).as_str(),
            name: text_at(call, key::NAME),
            args: value_at(call, key::ARGS),
            echo: call.get(ECHO),
        }
    }

    /// The JSON form: `{id?, name, args, echo?}`.
    pub fn to_value(&self) -> Value {
        let id = self.id.map(|id| (ID, id.into()));
        let echo = self.echo.map(|echo| (ECHO, echo.clone()));
        let fields = id.into_iter().chain([(key::NAME, self.name.into()), (key::ARGS, self.args.clone())]).chain(echo);
        crate::Object::from_iter(fields).into()
    }

    /// Whether a call in an answer has a name, and an id that is text if it has one.
    pub(super) fn is_valid(call: &Value) -> bool {
        let id = value_at(call, ID);
        value_at(call, key::NAME).is_text() && (id.is_text() || id.is_null())
    }

    /// Changes the id of a call in the JSON form. Its other fields stay, even those that flowc does not know.
    pub(crate) fn set_id(call: &mut Value, id: String) {
        call.object_mut().insert(ID, id.into());
    }

    /// As [`set_id`](Self::set_id), for the arguments.
    pub(crate) fn set_args(call: &mut Value, args: Value) {
        call.object_mut().insert(key::ARGS, args);
    }
}

/// What a tool call returned, or the error that it raised, as text for the model.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ToolResult<'a> {
    /// The [id](ToolCall::id) of the call.
    pub call_id: &'a str,
    /// The name of the tool.
    pub name: &'a str,
    /// The result.
    pub content: &'a str,
}

/// A view of a message in a request or a transcript.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Message<'a>(&'a Value);

impl<'a> Message<'a> {
    /// Views the JSON form of a message. A missing or mistyped field reads as empty.
    #[inline]
    pub fn new(value: &'a Value) -> Self {
        Message(value)
    }

    /// Its author.
    pub fn role(self) -> Role {
        match value_at(self.0, ROLE).text_bytes() {
            Some(b"system") => Role::System,
            Some(b"user") => Role::User,
            Some(b"assistant") => Role::Assistant,
            Some(b"tool") => Role::Tool,
            _ => Role::Unknown,
        }
    }

    /// Its content in order: its text or a tool's result, then any files, then any tool calls. Empty text is left out.
    pub fn parts(self) -> impl Iterator<Item = Part<'a>> + Clone {
        let text = || Some(self.text()).filter(|text| !text.is_empty()).map(Part::Text);
        let first = self.tool_result().map(Part::ToolResult).or_else(text);
        first.into_iter().chain(self.files().map(Part::File)).chain(self.tool_calls().map(Part::ToolCall))
    }

    /// Its text, or the content of its tool result.
    pub fn text(self) -> &'a str {
        text_at(self.0, CONTENT)
    }

    /// The files that are attached to it, or that its tool returned.
    pub fn files(self) -> impl Iterator<Item = File<'a>> + Clone {
        items_at(self.0, FILES).iter().filter_map(File::read)
    }

    /// The tools that it calls.
    pub fn tool_calls(self) -> impl ExactSizeIterator<Item = ToolCall<'a>> + Clone {
        items_at(self.0, TOOL_CALLS).iter().map(ToolCall::read)
    }

    /// The result that it holds, if its role is [`Role::Tool`].
    pub fn tool_result(self) -> Option<ToolResult<'a>> {
        (self.role() == Role::Tool).then(|| ToolResult {
            call_id: text_at(self.0, TOOL_CALL_ID),
            name: text_at(self.0, key::NAME),
            content: self.text(),
        })
    }

    /// Whether it calls tools or holds the result of a call.
    pub fn involves_tools(self) -> bool {
        self.role() == Role::Tool || self.0.get(TOOL_CALLS).is_some()
    }

    /// The JSON form.
    pub fn as_value(self) -> &'a Value {
        self.0
    }

    /// Whether it is a text message, which is the only kind that a script may add to the transcript.
    pub(super) fn is_plain_text(self) -> bool {
        matches!(self.role(), Role::System | Role::User | Role::Assistant) && self.content().is_text()
    }

    /// The JSON form of each of its files, which another message can share.
    pub(crate) fn file_values(self) -> &'a [Value] {
        items_at(self.0, FILES)
    }

    /// The text as a value, which another message can share.
    pub(crate) fn content(self) -> &'a Value {
        value_at(self.0, CONTENT)
    }
}

impl Serialize for Message<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

/// An owned message.
///
/// ```
/// use flowc_vm::protocol::{MessageBuf, Part, Role};
///
/// let message = MessageBuf::new(Role::User, [Part::Text("Hello")]);
/// assert_eq!(message.as_message().as_value().to_json()?, r#"{"role":"user","content":"Hello"}"#);
/// # Ok::<(), flowc_vm::JsonError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct MessageBuf(Value);

impl MessageBuf {
    /// Builds a message. The JSON form has one `content`, so several texts are joined. Give each tool result a message
    /// of its own, with the role [`Role::Tool`].
    pub fn new<'a>(role: Role, parts: impl IntoIterator<Item = Part<'a>>) -> Self {
        let (mut fields, mut content, mut calls) = (vec![(ROLE, role.name().into())], String::new(), Vec::new());
        let mut files = Vec::new();
        for part in parts {
            match part {
                Part::Text(text) => content.push_str(text),
                Part::File(file) => files.push(file.to_value()),
                Part::ToolCall(call) => calls.push(call.to_value()),
                Part::ToolResult(result) => {
                    fields.extend([(TOOL_CALL_ID, result.call_id.into()), (key::NAME, result.name.into())]);
                    content.push_str(result.content);
                }
            }
        }
        fields.push((CONTENT, content.into()));
        fields.extend((!calls.is_empty()).then(|| (TOOL_CALLS, calls.into())));
        MessageBuf(crate::Object::from_iter(fields).into()).with_files(files)
    }

    /// Borrows it for reading.
    pub fn as_message(&self) -> Message<'_> {
        Message(&self.0)
    }

    // The VM's own constructors take values, so that a message shares its text with the rest of the run.

    pub(crate) fn from_text(role: Role, text: Value) -> Self {
        MessageBuf(Value::record([(ROLE, role.name().into()), (CONTENT, text)]))
    }

    pub(crate) fn from_tool_calls(text: Value, calls: Vec<Value>) -> Self {
        MessageBuf(Value::record([(ROLE, Role::Assistant.name().into()), (CONTENT, text), (TOOL_CALLS, calls.into())]))
    }

    /// The result of `call`, which is a tool call in the JSON form.
    pub(crate) fn from_tool_result(call: &Value, content: Value) -> Self {
        MessageBuf(Value::record([
            (ROLE, Role::Tool.name().into()),
            (TOOL_CALL_ID, value_at(call, ID).clone()),
            (key::NAME, value_at(call, key::NAME).clone()),
            (CONTENT, content),
        ]))
    }

    /// Attaches files, each in its JSON form, in place of any that it has.
    pub(crate) fn with_files(mut self, files: Vec<Value>) -> Self {
        if files.is_empty() {
            self.0.object_mut().remove(FILES);
        } else {
            self.0.object_mut().insert(FILES, files.into());
        }
        self
    }

    pub(crate) fn with_text(mut self, text: String) -> Self {
        self.0.object_mut().insert(CONTENT, text.into());
        self
    }
}

impl From<Message<'_>> for MessageBuf {
    fn from(message: Message<'_>) -> Self {
        MessageBuf(message.0.clone())
    }
}

impl From<MessageBuf> for Value {
    fn from(message: MessageBuf) -> Self {
        message.0
    }
}

impl Serialize for MessageBuf {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

/// Every message in an [`Outcome::conversation`](crate::Outcome::conversation): the user's transcript first, and then
/// those of the other sessions.
pub fn conversation_messages(conversation: &Value) -> impl Iterator<Item = Message<'_>> {
    let others = value_at(conversation, "transcripts").as_object().into_iter().flat_map(|all| all.iter());
    let others = others.filter_map(|(_, transcript)| transcript.as_array()).flatten();
    items_at(conversation, key::TRANSCRIPT).iter().chain(others).map(Message::new)
}
