//! Carries messages between a [`Peer`] and its server.
//!
//! Each transport is a background task. It sends what the peer has queued and hands back what the server sends, until
//! the peer is closed or the host shuts down. Then it cleans up, by ending the process or the HTTP session.

mod event_stream;
mod http;
mod http_sse;
mod log;
mod stdio;
mod streamable_http;

use std::sync::Arc;

use tokio::sync::watch;
use tokio::task::unconstrained;

use super::config::{Launch, Remote};
use super::error::Error;
use super::peer::Peer;

/// Tells background tasks to stop. The host waits until every clone is dropped, so a task keeps one while it cleans up.
#[derive(Clone)]
pub(super) struct Shutdown(pub watch::Receiver<bool>);

impl Shutdown {
    pub async fn requested(&mut self) {
        let _ = self.0.wait_for(|&is_requested| is_requested).await;
    }

    /// Runs a transport until it fails, its peer is closed or the host shuts down, and leaves the peer closed.
    async fn supervise(&mut self, peer: &Peer, transport: impl Future<Output = Error>) {
        // The transport comes first, so that it still sends a cancellation that is already queued. The others are
        // exempt from the task's budget, which a server that writes without pause would otherwise use up every time.
        let cause = tokio::select! {
            biased;
            cause = transport => cause,
            cause = unconstrained(peer.closed()) => cause,
            () = unconstrained(self.requested()) => Error::Closed,
        };
        peer.close(cause);
    }
}

/// A way to reach a server.
#[derive(Clone, Copy)]
pub(super) enum Transport<'a> {
    Stdio(&'a Launch),
    StreamableHttp(&'a Remote),
    /// The transport that Streamable HTTP replaced in 2025, which configuration files call `sse`.
    HttpSse(&'a Remote),
}

impl Transport<'_> {
    /// Starts the background task, which runs until the peer is closed.
    pub fn open(self, shutdown: Shutdown) -> Result<Arc<Peer>, Error> {
        let (peer, queue) = Peer::new();
        let shared = Arc::clone(&peer);
        match self {
            Transport::Stdio(launch) => tokio::spawn(stdio::run(stdio::spawn(launch)?, shared, queue, shutdown)),
            Transport::StreamableHttp(remote) => {
                tokio::spawn(streamable_http::run(http::Endpoint::new(remote)?, shared, queue, shutdown))
            }
            Transport::HttpSse(remote) => {
                tokio::spawn(http_sse::run(http::Endpoint::new(remote)?, shared, queue, shutdown))
            }
        };
        Ok(peer)
    }
}
