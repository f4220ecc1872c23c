//! The calls that providers are working on for one run, and the updates that they have sent about them.
//!
//! All providers of a run send their updates down one channel, and wake the driver through one waker. A call that has been
//! cancelled is removed from the table, so any update that it still sends is ignored.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use flowc_vm::{Request, RequestId};
use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;

use crate::environment::Environment;
use crate::host_tools;
use crate::provider::{Channel, Provider, Reply, Update, Work};
use crate::settings::RunSettings;

#[derive(Default)]
pub(crate) struct InFlightCalls {
    calls: BTreeMap<RequestId, (Request, Work)>,
    /// It is created for the first call, since most runs of a batch make none.
    inbox: Option<Box<Inbox>>,
}

struct Inbox {
    channel: Channel,
    receiver: Receiver<(RequestId, Update, Duration)>,
    /// The work that is polled together with the run.
    tasks: FuturesUnordered<BoxFuture<'static, ()>>,
}

/// An update about a call that is still wanted.
pub(crate) struct Received {
    pub(crate) request: Request,
    pub(crate) update: Update,
    /// The reading of the monotonic clock when the provider sent it.
    pub(crate) sent_at: Duration,
}

impl InFlightCalls {
    /// Hands a request to its provider. The caller must [`poll`](Self::poll) again before it sleeps.
    pub(crate) fn begin(
        &mut self,
        environment: &Environment,
        settings: &RunSettings,
        provider: &Arc<dyn Provider>,
        request: Request,
    ) {
        let request = settings.prepare(request, environment.clock);
        let inbox = self.inbox.get_or_insert_with(|| {
            let (sender, receiver) = mpsc::channel();
            let channel = Channel { sender, waker: Arc::default(), clock: environment.clock };
            Box::new(Inbox { channel, receiver, tasks: FuturesUnordered::new() })
        });
        let reply = Reply::new(request.id(), inbox.channel.clone(), environment.redactor(request.program()));
        let throttled = environment.throttle.as_ref().and_then(|throttle| throttle.wrap(provider, &request));
        let provider = throttled.as_ref().unwrap_or(provider);
        let mut work = host_tools::begin_call(environment, settings, provider, &request, reply);
        inbox.tasks.extend(work.task.take());
        self.calls.insert(request.id(), (request, work));
    }

    /// Advances the polled work, and arranges for `waker` to be woken when that can go on or an update arrives.
    pub(crate) fn poll(&mut self, waker: &Waker) {
        if let Some(inbox) = &mut self.inbox {
            while inbox.tasks.poll_next_unpin(&mut Context::from_waker(waker)) == Poll::Ready(Some(())) {}
            inbox.channel.waker.register(waker);
        }
    }

    /// Cancels a call's work. Any later update about it is dropped.
    pub(crate) fn cancel(&mut self, id: RequestId) {
        self.calls.remove(&id);
    }

    pub(crate) fn len(&self) -> usize {
        self.calls.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }

    /// Returns an update that has already arrived. A call is no longer in flight once its answer has been returned.
    pub(crate) fn try_receive(&mut self) -> Option<Received> {
        loop {
            let (id, update, sent_at) = self.inbox.as_ref()?.receiver.try_recv().ok()?;
            let request = match update {
                Update::Finished(_) => self.calls.remove(&id).map(|(request, _)| request),
                _ => self.calls.get(&id).map(|(request, _)| request.clone()),
            };
            if let Some(request) = request {
                return Some(Received { request, update, sent_at });
            }
        }
    }
}
