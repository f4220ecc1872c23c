//! What the providers that use the network share. Nothing here starts until one of them has a request.

use std::sync::{Mutex, PoisonError};
use std::{io, process};

use flowc_vm::Answer;
use tokio::runtime::{Builder, Runtime};

use flowc_runtime::provider::{MissingSetup, Reply, Work};

/// The host's own runtime, so that a caller needs none and may be inside another.
///
/// A forked process, as Python's often are, has none of its parent's threads, and so gets a runtime of its own.
fn runtime() -> io::Result<&'static Runtime> {
    static OF_PROCESS: Mutex<Option<(u32, &'static Runtime)>> = Mutex::new(None);
    let mut made = OF_PROCESS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, runtime)) = made.filter(|(maker, _)| *maker == process::id()) {
        return Ok(runtime);
    }
    let runtime = Builder::new_multi_thread().worker_threads(2).thread_name("flowc-io").enable_all().build()?;
    Ok(made.insert((process::id(), Box::leak(Box::new(runtime)))).1)
}

/// Answers with what `work` gives. Cancelling the request drops it, which closes its connection.
pub(crate) fn spawn(reply: Reply, work: impl Future<Output = Result<Answer, MissingSetup>> + Send + 'static) -> Work {
    match runtime() {
        Ok(runtime) => {
            let task = runtime.spawn(async move { reply.finish(work.await) });
            Work::stopped_by(move || task.abort())
        }
        Err(error) => {
            reply.send(Answer::error(&format!("the threads for network calls could not be started: {error}")));
            Work::default()
        }
    }
}

/// Blocks until `work` is done. Unlike `block_on`, it may be called from inside the caller's own runtime.
#[cfg(feature = "mcp")]
pub(crate) fn complete(work: impl Future<Output = ()> + Send + 'static) {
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
    // This fails only if the embedder has chosen a provider of its own, which then serves.
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but needs only a C compiler and builds quickly"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder().user_agent(concat!("flowc/", env!("CARGO_PKG_VERSION")))
}

/// The innermost error says what happened, and unlike the outer ones it does not quote the address.
#[cfg(any(feature = "mcp", feature = "models"))]
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().map(ToString::to_string).unwrap_or_default()
}

/// How long a response asks to be left alone: `retry-after-ms`, or `Retry-After` in seconds or as a date.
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
