//! The signal that stops the background tasks of all MCP servers.
//!
//! It is a `watch` channel that works in both directions. The host sends `true` to ask for a shutdown, and then waits
//! until every receiver has been dropped, which shows that all processes and sessions have been cleaned up.

use tokio::sync::watch;
use tokio::task::unconstrained;

use super::error::Error;
use super::rpc::RpcClient;

/// Tells background tasks to stop. The host waits until every clone is dropped, so a task keeps one while it cleans up.
#[derive(Clone)]
pub(super) struct Shutdown(pub watch::Receiver<bool>);

impl Shutdown {
    pub async fn requested(&mut self) {
        let _ = self.0.wait_for(|&is_requested| is_requested).await;
    }

    /// Runs a transport until it fails, its client is closed or the host shuts down, and leaves the client closed.
    pub async fn supervise(&mut self, rpc: &RpcClient, transport: impl Future<Output = Error>) {
        // The transport comes first, so that it still sends a cancellation that is already queued. The others are
        // exempt from the task's budget, which a server that writes without pause would otherwise use up every time.
        let cause = tokio::select! {
            biased;
            cause = transport => cause,
            cause = unconstrained(rpc.closed()) => cause,
            () = unconstrained(self.requested()) => Error::Closed,
        };
        rpc.close(cause);
    }
}
