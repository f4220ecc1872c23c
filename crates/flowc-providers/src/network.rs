//! The async runtime and the HTTP settings that all network providers share.
//!
//! A provider's interface is synchronous, so that a host needs no async runtime. The providers therefore run their
//! requests as tasks on one Tokio runtime of their own, which starts with the first request. A flow that uses no
//! network starts no threads.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, Once, PoisonError};
use std::{io, process};

use flowc_system::open_files::allow_open_files;
use flowc_vm::{Answer, Request};
use tokio::runtime::{Builder, Runtime};

use flowc_runtime::provider::{MissingSetup, Reply, Work};

/// The shared runtime. It is separate from any that the caller is running in.
///
/// A forked process has none of its parent's threads, so it gets a new runtime. Python programs often fork.
fn runtime() -> io::Result<&'static Runtime> {
    static RUNTIME: Mutex<Option<(u32, &'static Runtime)>> = Mutex::new(None);
    let mut current = RUNTIME.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, runtime)) = current.filter(|(process_id, _)| *process_id == process::id()) {
        return Ok(runtime);
    }
    let runtime = Builder::new_multi_thread().worker_threads(2).thread_name("flowc-io").enable_all().build()?;
    Ok(current.insert((process::id(), Box::leak(Box::new(runtime)))).1)
}

/// Runs `work` as a task and replies with its output. Cancelling the request aborts the task, which closes its
/// connection.
pub(crate) fn spawn(reply: Reply, work: impl Future<Output = Result<Answer, MissingSetup>> + Send + 'static) -> Work {
    match runtime() {
        Ok(runtime) => {
            let call = OpenCall::new();
            let task = runtime.spawn(async move {
                let _call = call;
                reply.finish(work.await)
            });
            Work::stopped_by(move || task.abort())
        }
        Err(error) => {
            reply.send(Answer::error(&format!("the threads for network calls could not be started: {error}")));
            Work::default()
        }
    }
}

static OPEN_CALLS: AtomicUsize = AtomicUsize::new(0);

/// Counts a call for as long as it lives.
///
/// Each call needs a socket, which counts as an open file. The limit on those belongs to the embedder's whole process, so
/// it is raised only once many calls are open.
struct OpenCall;

impl OpenCall {
    const MANY: usize = 64;

    fn new() -> OpenCall {
        static RAISE_LIMIT: Once = Once::new();
        if OPEN_CALLS.fetch_add(1, Relaxed) >= Self::MANY {
            RAISE_LIMIT.call_once(|| allow_open_files(65_536));
        }
        OpenCall
    }
}

impl Drop for OpenCall {
    fn drop(&mut self) {
        OPEN_CALLS.fetch_sub(1, Relaxed);
    }
}

/// Runs `work` as a task, and returns a future for its output that any executor can poll. Dropping that future aborts the
/// task.
#[cfg(feature = "mcp")]
pub(crate) fn spawn_future<T: Send + 'static>(
    work: impl Future<Output = T> + Send + 'static,
) -> impl Future<Output = io::Result<T>> + Send {
    let task = runtime().map(|runtime| runtime.spawn(work));
    let abort = task.as_ref().ok().map(tokio::task::JoinHandle::abort_handle);
    let abort_on_drop = Work::stopped_by(move || abort.iter().for_each(tokio::task::AbortHandle::abort));
    async move {
        let _abort_on_drop = abort_on_drop;
        Ok(task?.await?)
    }
}

/// The answer to a request that a provider was given although it does not serve that kind.
pub(crate) fn wrong_kind(request: &Request) -> Answer {
    Answer::error(&format!("this provider does not serve {} requests", request.kind().name())).permanent()
}

/// Blocks until `work` is done. Unlike `block_on`, it may be called from inside the caller's own runtime.
#[cfg(feature = "mcp")]
pub(crate) fn run_blocking(work: impl Future<Output = ()> + Send + 'static) {
    let (sender, receiver) = std::sync::mpsc::channel();
    if let Ok(runtime) = runtime() {
        runtime.spawn(async move {
            work.await;
            sender.send(())
        });
        let _ = receiver.recv();
    }
}

pub(crate) fn client_builder() -> reqwest::ClientBuilder {
    // This fails only if the embedder has installed a crypto provider of its own, which is then used.
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but needs only a C compiler and builds quickly"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder().user_agent(concat!("flowc/", env!("CARGO_PKG_VERSION")))
}

/// The message of the innermost error. It says what happened, and unlike the outer ones it does not quote the address.
#[cfg(any(feature = "mcp", feature = "models"))]
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().map(ToString::to_string).unwrap_or_default()
}

/// How long a response asks the client to wait before a retry: `retry-after-ms`, or `Retry-After` in seconds or as a
/// date.
#[cfg_attr(not(any(feature = "http", feature = "models")), allow(dead_code))]
pub(crate) fn retry_after_ms(headers: &reqwest::header::HeaderMap) -> Option<u64> {
    let text = |name| headers.get(name)?.to_str().ok().map(str::trim);
    let number = |name| text(name)?.parse::<f64>().ok().filter(|number| number.is_finite() && *number >= 0.0);
    let until_date = || {
        let date = jiff::fmt::rfc2822::DateTimeParser::new()
            .relaxed_weekday(true)
            .parse_timestamp(text("retry-after")?)
            .ok()?;
        Some((date.as_millisecond() - jiff::Timestamp::now().as_millisecond()) as f64)
    };
    let delay =
        number("retry-after-ms").or(number("retry-after").map(|seconds| seconds * 1000.0)).or_else(until_date)?;
    Some(delay.ceil() as u64)
}
