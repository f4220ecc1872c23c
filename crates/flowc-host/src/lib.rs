//! Runs flows in a Rust program: it loads projects, drives runs to their end, and answers their requests.
//!
//! Start with [`Host`]. This crate puts the others together: `flowc-runtime` drives a run, `flowc-providers` and
//! `flowc-script` answer its calls, `flowc-store` saves it, and `flowc-project` finds its files.
//!
//! - Every request is answered. If nothing serves a request, its node fails with its own error type. Only an `ask` may
//!   wait. A run that was loaded from a store stops instead, so that it can be resumed with what was missing.
//! - With [`Mocks`], time is virtual, so a run never sleeps and always gives the same result.
//! - A run that makes no request starts no thread.
//! - Nothing is printed. Results and errors go back to the caller as data.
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

pub mod batch;
#[cfg(feature = "store")]
mod conversation;
mod error;
mod executor;
mod functions;
mod host;
pub mod low_level;
mod mocks;
mod progress;
#[cfg(feature = "store")]
mod store;

#[cfg(feature = "store")]
pub use flowc_migrate::Misfit;
pub use flowc_project::Project;
#[cfg(feature = "http")]
pub use flowc_providers::Http;
#[cfg(feature = "mcp")]
pub use flowc_providers::{InvalidMcpConfig, McpListingError, McpServers};
#[cfg(feature = "models")]
pub use flowc_providers::{InvalidModel, ModelChoice, ModelProvider, Models, OpenAiApi};
pub use flowc_runtime::host_tools::Tool;
#[cfg(feature = "store")]
pub use flowc_runtime::timeline::{Timeline, TimelineStep};
pub use flowc_runtime::{Activity, ChoiceError, MessageRoute, MocksError, NotWaiting, Observation, RefusedAnswer};
pub use flowc_runtime::{AttachmentError, InvalidRate, Rate, file_from_bytes};
#[cfg(feature = "store")]
pub use flowc_store::StoreError;
pub use flowc_system::attachments::read_attachment;
pub use flowc_system::clock::{InvalidStartTime, StartTime};
pub use flowc_system::files::FileError;

#[cfg(feature = "store")]
pub use self::conversation::{Turn, TurnEnd, TurnError};
pub use self::error::RunError;
pub use self::functions::{Call, ToolError};
pub use self::host::Host;
pub use self::mocks::Mocks;
pub use self::progress::{Progress, WaitingRun};
#[cfg(feature = "store")]
pub use self::store::{History, Migration, PartialTimeline, RepairError, Store, Stored, TestExportError, UnsavedRun};
