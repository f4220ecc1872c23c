//! The error of running or resuming a flow.

use flowc_runtime::BlockedRun;
use flowc_vm::{LoadError, StartError};

/// Why the host could not take a run further. A flow that fails is not such an error: it is a finished run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// The run could not begin.
    #[error(transparent)]
    Start(#[from] StartError),
    /// A snapshot could not be restored. This lets `?` pass on the error of [`Host::restore`](crate::Host::restore).
    #[error(transparent)]
    Snapshot(#[from] LoadError),
    /// A run from a store needs a key, a secret or a tool that this host lacks. It is saved, with every answer that it got,
    /// and can be loaded again.
    #[error(
        "`{node}` cannot run: {cause}\nthe run {run} is saved, with any answer that it was given; resume it with that set up"
    )]
    #[non_exhaustive]
    NotSetUp {
        /// The run's id.
        run: String,
        /// The first node that could not be served.
        node: String,
        /// What is missing.
        cause: String,
    },
    /// The run could not be saved. The store holds it as it was at its last checkpoint.
    #[cfg(feature = "store")]
    #[error(transparent)]
    Store(#[from] flowc_store::StoreError),
}

impl From<BlockedRun> for RunError {
    fn from(BlockedRun { run, node, cause }: BlockedRun) -> Self {
        RunError::NotSetUp { run, node, cause }
    }
}
