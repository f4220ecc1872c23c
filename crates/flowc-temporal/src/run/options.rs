//! Reads the input of a new run.
//!
//! Most options are the runtime's [`StartOptions`]. This module adds those that only Temporal has: the hash of the
//! program, the id of a conversation, and the server's own limits.

use flowc_runtime::{EntryChoiceError, OptionError, OptionProblem, StartOptions, choose_entry};
use flowc_vm::protocol::File;
use flowc_vm::{Object, Program, Run, StartError, Value};

use super::budget::{Capacity, CapacityError};

/// The options that a workflow takes. It makes its own run id, and is never traced.
const NAMES: [&str; 13] = [
    "program",
    "entry",
    "input",
    "vars",
    "textVars",
    "message",
    "attachments",
    "conversation",
    "sessionId",
    "requestId",
    "nowMs",
    "utcOffsetMinutes",
    "limits",
];

/// The most bytes of a conversation's id. With its prefix, it stays within the 255 bytes to which some servers limit an id.
const MAX_CONVERSATION_ID: usize = 200;

pub struct Options {
    /// The hash of the program. Without it, a worker chooses.
    pub program: Option<String>,
    /// The id of the conversation.
    pub conversation: Option<String>,
    pub capacity: Capacity,
    pub start: StartOptions,
}

/// Why a run cannot start.
#[derive(Debug, thiserror::Error)]
pub enum OptionsError {
    #[error("a run's argument must be an object, with any of: {}", NAMES.join(", "))]
    NotAnObject,
    #[error("`{0}` is not an option of a run; those are: {names}", names = NAMES.join(", "))]
    Unknown(String),
    #[error("`conversation` must have 1 to {MAX_CONVERSATION_ID} bytes")]
    ConversationId,
    #[error(
        "the attachments have {size} bytes, which exceeds the limit of {limit} bytes that Temporal's payloads allow"
    )]
    AttachmentsTooLarge { size: usize, limit: usize },
    #[error("`limits` {0}")]
    Capacity(#[from] CapacityError),
    #[error(transparent)]
    Option(#[from] OptionError),
    #[error(transparent)]
    Entry(#[from] EntryChoiceError),
    #[error(transparent)]
    Start(#[from] StartError),
}

impl Options {
    /// `id` and `now_ms` are the workflow's, and serve as defaults.
    pub fn read(input: &Value, id: &str, now_ms: i64) -> Result<Options, OptionsError> {
        let fields =
            if input.is_null() { &Object::new() } else { input.as_object().ok_or(OptionsError::NotAnObject)? };
        let start = StartOptions {
            session_id: Some(input.get("conversation").and_then(Value::as_str).unwrap_or(id).to_owned()),
            request_id: Some(id.to_owned()),
            now_ms: Some(now_ms),
            ..StartOptions::default()
        };
        let mut options = Options { program: None, conversation: None, capacity: Capacity::DEFAULT, start };
        for (name, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
            let problem = OptionProblem::WrongType { expected: "text", found: value.description() };
            let text = value.as_str().map(str::to_owned).ok_or(OptionError { name: name.to_owned(), problem });
            match name {
                "program" => options.program = Some(text?),
                "conversation" => {
                    let id = Some(text?).filter(|id| (1..=MAX_CONVERSATION_ID).contains(&id.len()));
                    options.conversation = Some(id.ok_or(OptionsError::ConversationId)?);
                }
                "limits" => options.start.set(name, &options.capacity.take_from(value)?)?,
                _ if NAMES.contains(&name) => options.start.set(name, value)?,
                _ => return Err(OptionsError::Unknown(name.to_owned())),
            }
        }
        let size: usize = options.start.attachments.iter().filter_map(File::read).map(|file| file.size()).sum();
        let limit = options.capacity.attachments();
        if size > limit { Err(OptionsError::AttachmentsTooLarge { size, limit }) } else { Ok(options) }
    }

    /// `run_id` must be unique, since idempotency keys are made from it. `conversation` is the state to start from.
    pub fn start_run(&self, program: &Program, run_id: &str, conversation: Value) -> Result<Run, OptionsError> {
        let entry = choose_entry(program, self.start.entry.as_deref(), Some(&conversation), "`entry`")?;
        Ok(program.start(entry, self.start.to_start().run_id(run_id).conversation(conversation))?)
    }
}
