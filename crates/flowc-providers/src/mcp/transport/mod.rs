//! Carries messages between a [`RpcClient`] and its server.
//!
//! Each transport is a background task. It sends what the client has queued and hands back what the server sends, until
//! the client is closed or the host shuts down. Then it cleans up, by ending the process or the HTTP session.

mod http;
mod http_sse;
mod stdio;
mod streamable_http;

use std::sync::Arc;

use super::config::{ProcessConfig, Remote};
use super::error::Error;
use super::rpc::RpcClient;
use super::shutdown::Shutdown;

/// A way to reach a server.
#[derive(Clone, Copy)]
pub(super) enum Transport<'a> {
    Stdio(&'a ProcessConfig),
    StreamableHttp(&'a Remote),
    /// The transport that Streamable HTTP replaced in 2025, which configuration files call `sse`.
    HttpSse(&'a Remote),
}

impl Transport<'_> {
    /// Starts the background task, which runs until the client is closed.
    pub fn open(self, shutdown: Shutdown) -> Result<Arc<RpcClient>, Error> {
        let (rpc, queue) = RpcClient::new();
        let shared = Arc::clone(&rpc);
        match self {
            Transport::Stdio(launch) => tokio::spawn(stdio::run(stdio::spawn(launch)?, shared, queue, shutdown)),
            Transport::StreamableHttp(remote) => {
                tokio::spawn(streamable_http::run(http::Endpoint::new(remote)?, shared, queue, shutdown))
            }
            Transport::HttpSse(remote) => {
                tokio::spawn(http_sse::run(http::Endpoint::new(remote)?, shared, queue, shutdown))
            }
        };
        Ok(rpc)
    }
}
