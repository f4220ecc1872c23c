//! Everything around a run that touches the world: it loads projects from disk, drives runs to their end, and answers
//! their requests.
//!
//! - It knows no opcode, only the public interfaces of `flowc-vm` and `flowc-compiler`.
//! - Every request is answered. One that nothing serves fails with its node's own error type; only an `ask` may wait.
//!   A run that was loaded from a store stops there instead, so that it can be resumed with what was missing.
//! - With [`Mocks`], time is virtual, so a run never sleeps and always gives the same result.
//! - A run that makes no request starts no thread.
//! - It never prints: results and errors go back to the caller as data.
//!
//! ```
//! use flowc_host::{Host, Project};
//! use flowc_vm::{Object, Start};
//!
//! #[derive(serde::Serialize, serde::Deserialize)]
//! struct Item { sku: String }
//!
//! let project = Project::from_texts([("Shop.flow.yaml", "nodes:
//!   main: {type: start, label: Quote, input: [{name: sku}], next: price}
//!   price: {type: tool, name: look_up_price, args: {sku: '${dictionary.sku}'}, next: done}
//!   done: {type: end, return: '{ result * 2 }'}")]);
//! let program = flowc_compiler::compile(project.sources())?.program;
//!
//! let host = Host::new().tool("look_up_price", |item: Item| match item.sku.as_str() {
//!     "tea" => Ok(4),
//!     _ => Err("we do not sell that".into()),
//! });
//! let start = Start::new().dictionary(Object::from_serde(&Item { sku: "tea".into() })?);
//! let outcome = host.run(&program, "Shop-Quote", start)?.finished().expect("it asks nobody");
//! assert_eq!(outcome.into_result()?.to_serde::<u32>()?, 8);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The API is what this documentation shows. Hidden items serve flowc's other crates, and change without notice.

#[cfg(feature = "command-line")]
#[doc(hidden)]
pub mod command_line;
mod context_overflow;
mod drive;
mod each;
#[doc(hidden)]
pub mod editing;
mod files;
mod host;
#[cfg(feature = "http")]
mod http;
mod input;
#[cfg(feature = "mcp")]
mod mcp;
mod mocks;
#[cfg(feature = "models")]
mod models;
#[cfg(feature = "network")]
mod network;
mod observation;
mod pool;
mod project;
mod recording;
mod script_files;
#[cfg(feature = "scripts")]
mod scripts;
mod secrets;
mod service;
mod start_time;
#[cfg(feature = "store")]
mod store;
#[doc(hidden)]
pub mod testing;
mod tools;

#[cfg(feature = "http")]
pub use self::http::Http;
pub use drive::{NotWaiting, Progress, RefusedAnswer, WaitingRun};
pub use files::FileError;
pub use host::{Host, RunError};
#[cfg(feature = "mcp")]
pub use mcp::McpServers;
pub use mocks::{Mocks, MocksError};
#[cfg(feature = "models")]
pub use models::{InvalidModel, ModelChoice, ModelProvider, Models, OpenAiApi};
pub use observation::{Activity, Observation};
pub use project::Project;
pub use service::Call;
pub use start_time::{InvalidStartTime, StartTime};
#[cfg(feature = "store")]
pub use store::{Store, StoreError, Stored};
pub use tools::ToolError;

#[doc(hidden)]
pub use self::{
    drive::{Step, choose_question, describe_question},
    each::{EachError, EachOptions, EachSummary},
    files::{open_private, read_program, write_program},
    input::{read_input, read_input_file},
    recording::Recording,
};

use std::error::Error;

use flowc_vm::{Value, View};

fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    fields.into_iter().collect::<flowc_vm::Object>().into()
}

/// A count as a value. None that this crate meets comes near the point where it saturates.
fn count(number: u64) -> Value {
    i64::try_from(number).unwrap_or(i64::MAX).into()
}

/// What a value is, for the end of a message such as "expected an object, found …".
fn kind_of(value: &Value) -> &'static str {
    match value.view() {
        View::Null => "null",
        View::Bool(_) => "a boolean",
        View::Integer(_) | View::Float(_) => "a number",
        View::Text(_) => "text",
        View::Array(_) => "an array",
        View::Object(_) => "an object",
    }
}

/// An error with its causes, of which the last usually says most.
fn explain(error: &(dyn Error + 'static)) -> String {
    let mut causes: Vec<String> =
        std::iter::successors(Some(error), |&error| error.source()).map(ToString::to_string).collect();
    causes.dedup_by(|cause, effect| effect.contains(cause.as_str()));
    causes.join(": ")
}
