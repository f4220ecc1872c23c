//! Things that answer requests with real work, and the calls to them that are under way.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use flowc_vm::{Answer, Request, RequestId};

pub(crate) trait Provider: Send + Sync {
    fn serves(&self, request: &Request) -> bool;

    /// Whether it reaches beyond this process, which a run with mocks never does.
    fn is_remote(&self) -> bool {
        false
    }

    /// Starts the work without blocking. The answer may come from any thread, at any time.
    fn begin(&self, request: &Request, reply: Reply) -> Work;
}

/// Work under way. It is dropped when its answer has come or is no longer wanted, and then stops the work if it can.
#[derive(Default)]
pub(crate) struct Work(Option<Box<dyn FnOnce() + Send>>);

impl Work {
    pub(crate) fn stopped_by(stop: impl FnOnce() + Send + 'static) -> Work {
        Work(Some(Box::new(stop)))
    }
}

impl Drop for Work {
    fn drop(&mut self) {
        if let Some(stop) = self.0.take() {
            stop();
        }
    }
}

/// The error for a request that was not carried out because the host lacks something, such as a key.
pub(crate) struct Unready(pub Answer);

pub(super) enum Message {
    Answer(Answer),
    Unready(Unready),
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
}

impl Reporter {
    #[cfg_attr(not(feature = "models"), expect(dead_code))]
    pub(crate) fn text(&self, text: String) {
        self.send(Message::Text(text));
    }

    #[cfg_attr(not(any(feature = "http", feature = "mcp", feature = "scripts")), expect(dead_code))]
    pub(crate) fn log(&self, level: &'static str, line: String) {
        self.send(Message::Log(level, line));
    }

    fn send(&self, message: Message) {
        // The run may be over, and then nobody needs the message.
        let _ = self.sender.send((self.id, message, Instant::now()));
    }
}

impl Reply {
    #[cfg_attr(not(any(feature = "http", feature = "mcp", feature = "models", feature = "scripts")), expect(dead_code))]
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
type Channel = (Sender<Letter>, Receiver<Letter>);

#[derive(Default)]
pub(super) struct Calls {
    open: BTreeMap<RequestId, (Request, Work)>,
    channel: Option<Channel>,
}

impl Calls {
    pub(super) fn begin(&mut self, provider: &dyn Provider, request: Request) {
        let (sender, _) = self.channel.get_or_insert_with(mpsc::channel);
        let reply = Reply { progress: Reporter { id: request.id(), sender: sender.clone() }, answer: None };
        let work = provider.begin(&request, reply);
        self.open.insert(request.id(), (request, work));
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

    /// Waits for one message. Gives `None` if the time runs out, or if the message is from an abandoned call.
    pub(super) fn receive(&mut self, patience: Duration) -> Option<(Request, Message, Instant)> {
        let (_, receiver) = self.channel.as_ref()?;
        let letter = receiver.recv_timeout(patience).ok()?;
        self.accept(letter)
    }

    /// A message that is already there.
    pub(super) fn arrived(&mut self) -> Option<(Request, Message, Instant)> {
        loop {
            let letter = self.channel.as_ref()?.1.try_recv().ok()?;
            if let Some(received) = self.accept(letter) {
                return Some(received);
            }
        }
    }

    fn accept(&mut self, (id, message, sent): Letter) -> Option<(Request, Message, Instant)> {
        let request = match message {
            Message::Answer(_) | Message::Unready(_) => self.open.remove(&id)?.0,
            Message::Text(_) | Message::Log(..) => self.open.get(&id)?.0.clone(),
        };
        Some((request, message, sent))
    }
}
