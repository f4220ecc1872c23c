//! Everything around a run that touches the world: it loads projects from disk, drives runs to their end, and answers
//! their requests.
//!
//! - It knows no opcode, only the public interfaces of `flowc-vm` and `flowc-compiler`.
//! - Every request is answered. One that nothing serves fails with its node's own error type; only an `ask` may wait.
//!   A run that was loaded from a store stops there instead, so that it can be resumed with what was missing.
//! - With [`Mocks`], time is virtual, so a run never sleeps and always gives the same result.
//! - A run that makes no request starts no thread.
//! - It never prints: results and errors go back to the caller as data.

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
#[cfg(feature = "network")]
mod secrets;
mod start_time;
#[cfg(feature = "store")]
mod store;
pub mod testing;
mod tools;

#[cfg(feature = "http")]
pub use self::http::Http;
pub use drive::{NotWaiting, Progress, WaitingRun};
pub use each::{EachError, EachOptions, EachSummary};
pub use files::{FileError, read_program, write_program};
pub use host::{Host, RunError};
pub use input::{read_input, read_input_file};
#[cfg(feature = "mcp")]
pub use mcp::McpServers;
pub use mocks::{Mocks, MocksError};
#[cfg(feature = "models")]
pub use models::{InvalidModel, ModelChoice, ModelProvider, Models};
pub use observation::{Activity, Observation};
pub use project::{EntryError, Project, choose_entry};
pub use recording::Recording;
pub use start_time::{InvalidStartTime, StartTime};
#[cfg(feature = "store")]
pub use store::{Store, StoreError, Stored};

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
