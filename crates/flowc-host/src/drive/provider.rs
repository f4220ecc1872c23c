//! Things that answer requests with real work, and the calls to them that are under way.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use flowc_vm::{Answer, Request, RequestId};
use futures_util::future::{BoxFuture, abortable};
use futures_util::stream::FuturesUnordered;
use futures_util::task::AtomicWaker;
use futures_util::{FutureExt, StreamExt};

use crate::secrets::Secrets;

pub(crate) trait Provider: Send + Sync {
    fn serves(&self, request: &Request) -> bool;

    /// Whether it reaches beyond this process, which a run with mocks never does.
    fn is_remote(&self) -> bool {
        false
    }

    /// The values of the secrets with these names, if this is a provider that sends secrets.
    fn secrets(&self, _names: &[String]) -> Option<Secrets> {
        None
    }

    /// Starts the work without blocking. The answer may come from any thread, at any time.
    fn begin(&self, request: &Request, reply: Reply) -> Work;
}

/// Work under way. It is dropped when its answer has come or is no longer wanted, and then stops the work if it can.
#[derive(Default)]
pub(crate) struct Work {
    stop: Option<Box<dyn FnOnce() + Send>>,
    task: Option<BoxFuture<'static, ()>>,
}

impl Work {
    pub(crate) fn stopped_by(stop: impl FnOnce() + Send + 'static) -> Work {
        Work { stop: Some(Box::new(stop)), task: None }
    }

    /// Work that whoever drives the run also polls. `task` must not panic.
    pub(crate) fn polled(task: impl Future<Output = ()> + Send + 'static) -> Work {
        let (task, handle) = abortable(task);
        Work { stop: Some(Box::new(move || handle.abort())), task: Some(task.map(drop).boxed()) }
    }
}

impl Drop for Work {
    fn drop(&mut self) {
        if let Some(stop) = self.stop.take() {
            stop();
        }
    }
}

/// The error for a request that was not carried out because the host lacks something, such as a key.
pub(crate) struct Unready(pub Answer);

pub(crate) enum Message {
    Answer(Answer),
    Unready(Unready),
    /// The call waits for a thread or for its turn, so its timeout must not run yet.
    Queued,
    /// A queued call has begun.
    Started,
    /// A piece of a model's answer.
    Text(String),
    /// A line of a log, with its level.
    Log(&'static str, String),
}

/// The way back for one answer. Dropping it unused fails the request, so no run waits on work that has died.
pub(crate) struct Reply {
    progress: Reporter,
    answer: Option<Result<Answer, Unready>>,
}

/// The way back for what comes before an answer.
#[derive(Clone)]
pub(crate) struct Reporter {
    id: RequestId,
    sender: Sender<Letter>,
    bell: Arc<AtomicWaker>,
    /// Masked in every message, so that no provider can bring one into the run.
    secrets: Secrets,
    /// The end of the streamed text, which the next piece may turn into a secret. `None` if there are no secrets.
    held_text: Option<Arc<Mutex<String>>>,
}

impl Reporter {
    pub(crate) fn text(&self, text: String) {
        self.send(Message::Text(text));
    }

    #[cfg_attr(not(any(feature = "mcp", feature = "scripts")), allow(dead_code))]
    pub(crate) fn log(&self, level: &'static str, line: String) {
        self.send(Message::Log(level, line));
    }

    /// The secrets that the run's program names.
    #[cfg(feature = "http")]
    pub(crate) fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    pub(crate) fn send(&self, message: Message) {
        let Some(held_text) = &self.held_text else { return self.post(message) };
        let mut held_text = held_text.lock().unwrap_or_else(PoisonError::into_inner);
        let post_text = |text: String| {
            if !text.is_empty() {
                self.post(Message::Text(text));
            }
        };
        match message {
            Message::Queued | Message::Started => self.post(message),
            Message::Text(piece) => post_text(self.secrets.hide_in_stream(&mut held_text, &piece)),
            Message::Log(level, line) => self.post(Message::Log(level, self.secrets.hide(&line))),
            Message::Answer(answer) => {
                post_text(self.secrets.hide(&std::mem::take(&mut *held_text)));
                self.post(Message::Answer(self.hide_in_answer(answer)));
            }
            Message::Unready(Unready(refusal)) => self.post(Message::Unready(Unready(self.hide_in_answer(refusal)))),
        }
    }

    fn hide_in_answer(&self, answer: Answer) -> Answer {
        let (answer, short_secret) = self.secrets.hide_in_answer(answer);
        if let Some(stand_in) = short_secret {
            let warning = format!("{stand_in} replaces text in the answer; so short a secret may match by chance");
            self.post(Message::Log("warning", warning));
        }
        answer
    }

    fn post(&self, message: Message) {
        // The run may be over, and then nobody needs the message.
        let _ = self.sender.send((self.id, message, Instant::now()));
        self.bell.wake();
    }
}

impl Reply {
    pub(crate) fn reporter(&self) -> Reporter {
        self.progress.clone()
    }

    pub(crate) fn send(self, answer: Answer) {
        self.settle(Ok(answer));
    }

    pub(crate) fn settle(mut self, answer: Result<Answer, Unready>) {
        self.answer = Some(answer);
    }
}

impl Drop for Reply {
    fn drop(&mut self) {
        let answer = self.answer.take().unwrap_or_else(|| Ok(Answer::error("the call ended without giving an answer")));
        self.progress.send(answer.map_or_else(Message::Unready, Message::Answer));
    }
}

/// A message, with its call and the moment at which it was sent.
type Letter = (RequestId, Message, Instant);

#[derive(Default)]
pub(super) struct Calls {
    open: BTreeMap<RequestId, (Request, Work)>,
    /// Made for the first call.
    mailbox: Option<Box<Mailbox>>,
}

struct Mailbox {
    sender: Sender<Letter>,
    receiver: Receiver<Letter>,
    bell: Arc<AtomicWaker>,
    tasks: FuturesUnordered<BoxFuture<'static, ()>>,
}

impl Calls {
    /// The driver must [`poll`](Self::poll) again before it sleeps.
    pub(super) fn begin(&mut self, provider: &dyn Provider, secrets: Secrets, request: Request) {
        let mailbox = self.mailbox.get_or_insert_with(|| {
            let (sender, receiver) = mpsc::channel();
            Box::new(Mailbox { sender, receiver, bell: Arc::default(), tasks: FuturesUnordered::new() })
        });
        let (sender, bell) = (mailbox.sender.clone(), Arc::clone(&mailbox.bell));
        let held_text = (!secrets.is_empty()).then(Arc::default);
        let progress = Reporter { id: request.id(), sender, bell, secrets, held_text };
        let mut work = provider.begin(&request, Reply { progress, answer: None });
        mailbox.tasks.extend(work.task.take());
        self.open.insert(request.id(), (request, work));
    }

    /// Takes polled work further, and has `waker` woken when that can go on or a message comes.
    pub(super) fn poll(&mut self, waker: &Waker) {
        if let Some(mailbox) = &mut self.mailbox {
            while mailbox.tasks.poll_next_unpin(&mut Context::from_waker(waker)) == Poll::Ready(Some(())) {}
            mailbox.bell.register(waker);
        }
    }

    pub(super) fn abandon(&mut self, id: RequestId) {
        self.open.remove(&id);
    }

    pub(super) fn count(&self) -> usize {
        self.open.len()
    }

    pub(super) fn any_open(&self) -> bool {
        !self.open.is_empty()
    }

    /// A message that is already there.
    pub(super) fn arrived(&mut self) -> Option<(Request, Message, Instant)> {
        loop {
            let letter = self.mailbox.as_ref()?.receiver.try_recv().ok()?;
            if let Some(received) = self.accept(letter) {
                return Some(received);
            }
        }
    }

    fn accept(&mut self, (id, message, sent): Letter) -> Option<(Request, Message, Instant)> {
        let request = match message {
            Message::Answer(_) | Message::Unready(_) => self.open.remove(&id)?.0,
            Message::Queued | Message::Started | Message::Text(_) | Message::Log(..) => self.open.get(&id)?.0.clone(),
        };
        Some((request, message, sent))
    }
}
