//! The providers that answer a run's calls over the network: language models, HTTP servers and MCP servers.
//!
//! Each implements [`Provider`](flowc_runtime::provider::Provider), and is behind a Cargo feature of its own: `models`,
//! `http` and `mcp`. They share one Tokio runtime, which starts with the first request, so a caller needs none. They
//! also share the masking of secrets, since servers repeat credentials in their errors.
//!
//! Most programs use them through `flowc-host`, which exports the same types.

#![cfg(any(feature = "http", feature = "mcp", feature = "models"))]

#[cfg(feature = "http")]
mod http;
#[cfg(feature = "mcp")]
mod mcp;
#[cfg(feature = "models")]
mod models;
mod network;
mod secrets;

#[cfg(feature = "http")]
pub use self::http::Http;
#[cfg(feature = "mcp")]
pub use self::mcp::{InvalidMcpConfig, McpListingError, McpServers};
#[cfg(feature = "models")]
pub use self::models::{InvalidModel, ModelChoice, ModelProvider, Models, OpenAiApi};
#[cfg(any(feature = "http", feature = "models"))]
pub use self::secrets::source::SecretSource;
