//! The interface for things that answer calls with real work: models, HTTP, MCP, scripts and an embedder's functions.
//!
//! The driver gives a [`Provider`] a request and a [`Reply`]. The provider starts its work without blocking, and returns
//! a [`Work`] that cancels it when dropped. Later, from any thread, it sends the answer through the `Reply`. Before that
//! it may send streamed text and log lines through a [`Reporter`].
//!
//! Everything that a provider sends passes through the run's [`Redactor`], so no provider can leak a secret into a run.

use std::any::Any;
use std::error::Error;
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use flowc_vm::{Answer, Request, RequestId};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, abortable};
use futures_util::task::AtomicWaker;

use crate::clock::Clock;
use crate::host_tools::{ToolListing, ToolQuery};
use crate::throttle::ThrottledAttempt;

/// Answers some kinds of call.
pub trait Provider: Send + Sync {
    /// Whether it can answer this request.
    fn serves(&self, request: &Request) -> bool;

    /// Whether it reaches outside this process. A run with mocks, or with its network off, never uses such a provider.
    fn is_remote(&self) -> bool {
        false
    }

    /// If this provider sends secrets, returns what masks the secrets that have these names.
    fn redactor(&self, _names: &[String]) -> Option<Arc<dyn Redactor>> {
        None
    }

    /// Starts to describe the tools that an agent names, without blocking. Returns `None` if it would serve none of them.
    fn describe_tools(&self, _query: ToolQuery<'_>) -> Option<ToolListing> {
        None
    }

    /// Starts the work without blocking. The answer may come from any thread, at any time.
    fn begin(&self, request: &Request, reply: Reply) -> Work;
}

/// Replaces secrets with placeholders.
pub trait Redactor: Any + Send + Sync {
    /// Whether it has no secret to mask.
    fn is_empty(&self) -> bool;

    /// Masks a whole text.
    fn redact(&self, text: &str) -> String;

    /// Adds a piece of a stream to `buffer`, and takes out the masked text that is safe to show now.
    ///
    /// A secret can be split between two pieces, so the end of the stream stays in `buffer` until more arrives.
    fn redact_stream(&self, buffer: &mut String, piece: &str) -> String;

    /// Masks an answer. It also returns the placeholder of any secret that is so short that it may have matched by chance.
    fn redact_answer(&self, answer: Answer) -> (Answer, Option<&str>);
}

/// A handle to work in progress. The driver drops it when the answer has come or is no longer wanted, and that cancels
/// the work if it can be cancelled.
#[derive(Default)]
pub struct Work {
    cancel: Option<Box<dyn FnOnce() + Send>>,
    pub(crate) task: Option<BoxFuture<'static, ()>>,
}

impl Work {
    /// Work that runs elsewhere, and that `cancel` stops.
    pub fn stopped_by(cancel: impl FnOnce() + Send + 'static) -> Work {
        Work { cancel: Some(Box::new(cancel)), task: None }
    }

    /// Work that the driver polls together with the run. `task` must not panic.
    pub fn polled(task: impl Future<Output = ()> + Send + 'static) -> Work {
        let (task, handle) = abortable(task);
        Work { cancel: Some(Box::new(move || handle.abort())), task: Some(task.map(drop).boxed()) }
    }

    /// Keeps `resource` until the work is dropped.
    pub(crate) fn holding(mut self, resource: impl Send + 'static) -> Work {
        let task = self.task.take();
        Work { cancel: Some(Box::new(move || drop((self, resource)))), task }
    }
}

impl Drop for Work {
    fn drop(&mut self) {
        if let Some(cancel) = self.cancel.take() {
            cancel();
        }
    }
}

/// A call was not carried out because the host lacks something, such as an API key. It holds the error to answer with.
///
/// Unlike another error, this one need not end a stored run, which can be resumed once the host is set up.
#[derive(Debug, thiserror::Error)]
#[error("{}", self.0.as_error().map_or("", |error| error.message()))]
pub struct MissingSetup(pub Answer);

/// Sends the answer to one call. Dropping it unused fails the call, so no run waits for work that has died.
pub struct Reply {
    reporter: Reporter,
    answer: Option<Result<Answer, MissingSetup>>,
}

impl Reply {
    pub(crate) fn new(id: RequestId, channel: Channel, redactor: Option<Arc<dyn Redactor>>) -> Reply {
        let redaction = redactor.filter(|redactor| !redactor.is_empty());
        let redaction = redaction.map(|redactor| Arc::new(Redaction { redactor, stream_buffer: Mutex::default() }));
        Reporter { id, channel, redaction, attempt: None }.into_reply()
    }

    /// Returns the reply for one attempt of a throttled call, which sees the answer before the driver does.
    pub(crate) fn for_attempt(mut self, attempt: Arc<ThrottledAttempt>) -> Reply {
        self.reporter.attempt = Some(attempt);
        self
    }

    /// Returns a handle for what comes before the answer.
    pub fn reporter(&self) -> Reporter {
        self.reporter.clone()
    }

    /// Sends the answer.
    pub fn send(self, answer: Answer) {
        self.finish(Ok(answer));
    }

    /// Sends the answer, or says what the host lacks.
    pub fn finish(mut self, answer: Result<Answer, MissingSetup>) {
        self.answer = Some(answer);
    }
}

impl Drop for Reply {
    fn drop(&mut self) {
        let answer = self.answer.take().unwrap_or_else(|| Ok(Answer::error("the call ended without giving an answer")));
        self.reporter.finish(answer);
    }
}

/// Reports the progress of one call to its driver.
#[derive(Clone)]
pub struct Reporter {
    id: RequestId,
    channel: Channel,
    redaction: Option<Arc<Redaction>>,
    /// Present if the call goes through a [`Throttle`](crate::Throttle).
    attempt: Option<Arc<ThrottledAttempt>>,
}

struct Redaction {
    redactor: Arc<dyn Redactor>,
    /// The end of the streamed text, which the next piece may turn into a secret.
    stream_buffer: Mutex<String>,
}

impl Reporter {
    pub(crate) fn into_reply(self) -> Reply {
        Reply { reporter: self, answer: None }
    }

    /// Whether the call goes through a [`Throttle`](crate::Throttle). The provider should then answer with the error of a
    /// rate limit at once, and leave the waiting to the throttle.
    pub fn is_throttled(&self) -> bool {
        self.attempt.is_some()
    }

    /// Waits until a [`Throttle`](crate::Throttle), if there is one, lets the provider send a further request for this call.
    /// Returns false if the call must fail instead.
    pub async fn wait_to_send_again(&self) -> bool {
        let Some(attempt) = &self.attempt else { return true };
        attempt.wait_to_send_again(self).await
    }

    /// Says that the call waits for a thread or for its turn. Its timeout does not run until it is [started](Self::started).
    pub fn queued(&self) {
        self.send(Update::Queued);
    }

    /// Says that a [queued](Self::queued) call begins now.
    pub fn started(&self) {
        self.send(Update::Started);
    }

    /// Streams a piece of a model's answer.
    pub fn text(&self, piece: String) {
        self.attempt.iter().filter(|_| !piece.is_empty()).for_each(|attempt| attempt.note_text());
        match self.redaction.as_deref() {
            Some(redaction) => self.flush(redaction, |buffer| redaction.redactor.redact_stream(buffer, &piece)),
            None => self.send(Update::Text(piece)),
        }
    }

    /// Logs a line. The level is `debug`, `info`, `warning` or `error`.
    pub fn log(&self, level: &'static str, line: String) {
        let redacted = self.redaction.as_deref().map(|redaction| redaction.redactor.redact(&line));
        self.send(Update::Log(level, redacted.unwrap_or(line)));
    }

    /// Answers the call before its [`Reply`] does. The driver uses only the first answer.
    pub fn finish(&self, answer: Result<Answer, MissingSetup>) {
        let answer = match &self.attempt {
            Some(attempt) => attempt.end(answer, self),
            None => Some(answer),
        };
        let Some(answer) = answer else { return };
        let Some(redaction) = self.redaction.as_deref() else { return self.send(Update::Finished(answer)) };
        self.flush(redaction, |buffer| redaction.redactor.redact(&std::mem::take(buffer)));
        let redact = |answer| {
            let (answer, short_secret) = redaction.redactor.redact_answer(answer);
            if let Some(placeholder) = short_secret {
                let warning =
                    format!("{placeholder} replaces text in the answer; so short a secret may match by chance");
                self.send(Update::Log("warning", warning));
            }
            answer
        };
        self.send(Update::Finished(answer.map(redact).map_err(|missing| MissingSetup(redact(missing.0)))));
    }

    /// The redactor of this call, if it is a `T`. With it, a provider sends exactly the secrets that will be masked.
    pub fn redactor<T: Redactor>(&self) -> Option<&T> {
        (&*self.redaction.as_deref()?.redactor as &dyn Any).downcast_ref()
    }

    /// Sends the text that `take` removes from the stream's buffer. The lock is held meanwhile, to keep pieces in order.
    fn flush(&self, redaction: &Redaction, take: impl FnOnce(&mut String) -> String) {
        let mut buffer = redaction.stream_buffer.lock().unwrap_or_else(PoisonError::into_inner);
        let text = take(&mut buffer);
        if !text.is_empty() {
            self.send(Update::Text(text));
        }
    }

    fn send(&self, update: Update) {
        // Sending fails only if the run is over, and then nobody needs the update.
        let _ = self.channel.sender.send((self.id, update, self.channel.clock.monotonic()));
        self.channel.waker.wake();
    }
}

/// What a provider tells the driver about a call.
pub(crate) enum Update {
    Queued,
    Started,
    Text(String),
    Log(&'static str, String),
    Finished(Result<Answer, MissingSetup>),
}

/// The way from providers back to one driver.
#[derive(Clone)]
pub(crate) struct Channel {
    /// Each update goes with its call, and with the reading of the monotonic clock when it was sent.
    pub(crate) sender: Sender<(RequestId, Update, Duration)>,
    pub(crate) waker: Arc<AtomicWaker>,
    pub(crate) clock: &'static dyn Clock,
}

/// Writes an error together with its causes, of which the last usually says the most.
pub fn describe_error(error: &(dyn Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    let mut messages = Vec::from_iter(chain.map(ToString::to_string));
    // Many errors already quote their cause.
    messages.dedup_by(|cause, effect| effect.contains(cause.as_str()));
    messages.join(": ")
}
