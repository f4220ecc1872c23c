//! Things that answer requests with real work, and the calls to them that are under way.

use std::collections::BTreeSet;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use flowc_vm::{Answer, Request, RequestId};

pub(crate) trait Provider: Send + Sync {
    fn serves(&self, request: &Request) -> bool;

    /// Starts the work without blocking. The answer may come from any thread, at any time.
    fn begin(&self, request: &Request, reply: Reply);
}

type Message = (RequestId, Answer);

/// The way back for one answer. Dropping it unused fails the request, so no run waits on work that has died.
pub(crate) struct Reply {
    id: RequestId,
    sender: Sender<Message>,
    answer: Option<Answer>,
}

impl Reply {
    pub(crate) fn send(mut self, answer: Answer) {
        self.answer = Some(answer);
    }
}

impl Drop for Reply {
    fn drop(&mut self) {
        let answer = self.answer.take().unwrap_or_else(|| Answer::error("the call ended without giving an answer"));
        // The run may be over, and then nobody needs the answer.
        let _ = self.sender.send((self.id, answer));
    }
}

#[derive(Default)]
pub(super) struct Calls {
    open: BTreeSet<RequestId>,
    channel: Option<(Sender<Message>, Receiver<Message>)>,
}

impl Calls {
    pub(super) fn begin(&mut self, provider: &dyn Provider, request: &Request) {
        let (sender, _) = self.channel.get_or_insert_with(mpsc::channel);
        self.open.insert(request.id());
        provider.begin(request, Reply { id: request.id(), sender: sender.clone(), answer: None });
    }

    pub(super) fn abandon(&mut self, id: RequestId) {
        self.open.remove(&id);
    }

    pub(super) fn any_open(&self) -> bool {
        !self.open.is_empty()
    }

    /// Waits for one answer. Gives `None` if the time runs out, or if the answer is to an abandoned call.
    pub(super) fn receive(&mut self, patience: Option<Duration>) -> Option<Message> {
        let (_, receiver) = self.channel.as_ref()?;
        let (id, answer) = receiver.recv_timeout(patience.unwrap_or(Duration::MAX)).ok()?;
        self.open.remove(&id).then_some((id, answer))
    }
}
