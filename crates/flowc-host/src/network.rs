//! What the providers that use the network share. Nothing here starts until one of them has a request.

use std::sync::LazyLock;

use flowc_vm::Answer;
use tokio::runtime::{Builder, Runtime};

use crate::drive::{Reply, Work};

/// The host's own runtime, so that a caller needs none and may be inside another.
static RUNTIME: LazyLock<std::io::Result<Runtime>> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(2).thread_name("flowc-io").enable_all().build());

/// Answers with what `work` gives. Cancelling the request drops it, which closes its connection.
pub(crate) fn spawn(reply: Reply, work: impl Future<Output = Answer> + Send + 'static) -> Work {
    match &*RUNTIME {
        Ok(runtime) => {
            let task = runtime.spawn(async move { reply.send(work.await) });
            Work::stopped_by(move || task.abort())
        }
        Err(error) => {
            reply.send(Answer::error(&format!("the threads for network calls could not be started: {error}")));
            Work::default()
        }
    }
}

pub(crate) fn client_builder() -> reqwest::ClientBuilder {
    // This fails only if the embedder has chosen a provider of its own, which then serves.
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder().user_agent(concat!("flowc/", env!("CARGO_PKG_VERSION")))
}
