//! The protocol between a run and its host: requests go out, and answers come back.
//!
//! The VM does no I/O. When a node needs a model, a tool, an HTTP server, a script, a person or a delay, the run emits
//! a [`Request`] and suspends that branch. The host matches on [`Request::body`], does the work, and passes an
//! [`Answer`] to [`Run::answer`](crate::Run::answer).
//!
//! ```
//! use flowc_vm::protocol::{Answer, Request, RequestBody, Role};
//! use flowc_vm::{Start, Status, Value};
//! # let mut sources = flowc_compiler::Sources::new();
//! # sources.add_flow("Chat.flow.yaml", "nodes:
//! #   main: {type: start, label: Main, next: reply}
//! #   reply: {type: agent, prompts: [{role: system, content: Be brief.}], next: done}
//! #   done: {type: end, return: '{ result }'}");
//! # let program = flowc_compiler::compile(&sources)?.program;
//!
//! fn serve(request: &Request) -> Answer {
//!     match request.body() {
//!         RequestBody::Model(model) => {
//!             let question = model.messages().rfind(|message| message.role() == Role::User);
//!             let reply = format!("You said: {}", question.map_or("", |message| message.text()));
//!             Answer::result(reply.into()).usage(12, 4)
//!         }
//!         RequestBody::Tool(tool) => Answer::error(&format!("there is no tool {}", tool.name())).permanent(),
//!         _ => Answer::error("this host serves only models").missing_setup(),
//!     }
//! }
//!
//! let mut run = program.start("Chat-Main", Start::new().message("Hello"))?;
//! run.advance();
//! let request = run.pending().next().unwrap().clone();
//! run.answer(request.id(), serve(&request))?;
//! let Status::Finished(outcome) = run.advance() else { unreachable!() };
//! assert_eq!(outcome.into_result()?, Value::from("You said: Hello"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Rust types and JSON
//!
//! Every request, message and answer also has a JSON form, which traces, mock files, snapshots and the bindings for
//! other languages share. This module defines both forms, and other code needs no JSON key to read or write them.
//!
//! A request stores its payload in the JSON form, as a [`Value`](crate::Value), because the bytecode builds it that way
//! and because it shares the run's own data without copying it. The types in [`RequestBody`], and [`Message`], are
//! therefore *views*: small `Copy` handles that borrow from the request and read a field when you ask for it. A view
//! never fails. If a host has replaced a payload with a malformed one, a missing or mistyped field reads as empty. To
//! use a view in another thread or task, clone the `Request`, which is cheap, and call `body` there.
//!
//! An [`Answer`] owns its data, and is validated when it is read from JSON.

mod agent_node;
mod answer;
mod answer_json;
pub mod attachments;
mod body;
mod file;
mod http;
pub mod key;
mod message;
mod model;
mod provider_name;
mod request;
#[cfg(test)]
mod tests;
mod tool_pattern;
mod usage;

pub use self::agent_node::PromptCounts;
pub use self::answer::{
    Answer, AnswerBody, ErrorAnswer, ErrorReason, ScriptAnswer, ScriptChanges, SessionReads, StoreChanges,
    ToolCallsAnswer,
};
pub use self::answer_json::InvalidAnswer;
pub(crate) use self::body::ScriptState;
pub use self::body::{AskRequest, RequestBody, ScriptRequest, TimerPurpose, TimerRequest, ToolRequest};
pub use self::file::File;
pub use self::http::{HeaderValue, HttpBody, HttpRequest, SecretReference, full_response, push_pointer_step};
pub use self::message::{Message, MessageBuf, Part, Role, ToolCall, ToolResult, conversation_messages};
pub use self::model::{Effort, ModelRequest, ToolChoice, ToolDefinition};
pub use self::provider_name::{PROVIDER_NAMES, provider_of_model, resolve_provider};
pub use self::request::{InvalidRequest, Request, RequestId, RequestKind};
pub use self::tool_pattern::{ToolPattern, split_server_name};
pub use self::usage::{Usage, UsageTotals};
