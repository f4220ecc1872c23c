//! Takes one call through the [`Throttle`]: it waits for its turn, goes to its provider, and does both again if it is refused.
//!
//! The throttle wraps the call's provider, so it works alike for the built-in models, an embedder's own model and `http`
//! nodes, and never sees a call that a mock answers. Each attempt gets the same request, with the same idempotency key.
//!
//! The provider's answer passes through a [`ThrottledAttempt`] on its way to the driver. Only a refusal is held back there.
//! Any other answer goes on at once, so that it counts from the moment at which it was given.

use std::future::{pending, poll_fn};
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Poll;
use std::time::Duration;

use flowc_vm::protocol::{ErrorAnswer, Usage};
use flowc_vm::{Answer, Object, Request, RequestBody};
use futures_util::future::select;
use futures_util::task::AtomicWaker;

use super::Throttle;
use super::schedule::{CallId, CallOptions, Decision, Notice};
use crate::provider::{MissingSetup, Provider, Reply, Reporter, Work};

/// The `details.reason` of a model's error that reports a rate limit.
const RATE_LIMIT: &str = "rateLimit";
/// What each of the throttle's warnings says, between the name of the service and the consequence.
const WARNING: &str = ": the rate limit was reached, so ";

impl Throttle {
    /// Whether a line of a call's [log](crate::Activity::Log) is the throttle's. Such a line concerns the whole batch.
    pub fn is_warning(request: &Request, line: &str) -> bool {
        line.contains(WARNING) && Service::of(request).is_some()
    }

    /// Returns a provider that sends this request to `provider` through the throttle, unless no rate limit can apply to it.
    pub(crate) fn wrap(&self, provider: &Arc<dyn Provider>, request: &Request) -> Option<Arc<dyn Provider>> {
        let service = Service::of(request)?;
        Some(Arc::new(Throttled { throttle: self.clone(), provider: Arc::clone(provider), service }))
    }
}

/// What a rate limit applies to: a model at one address and with one key, or the origin of an HTTP server.
#[derive(Clone)]
struct Service {
    key: Arc<str>,
    /// The start of `key`, which may be shown. An address may hold credentials.
    name_length: usize,
}

impl Service {
    fn of(request: &Request) -> Option<Service> {
        let (name, rest) = match request.body() {
            RequestBody::Model(model) => (
                model.qualified_model().unwrap_or_else(|| "the model".to_owned()),
                [model.base_url(), model.api_key_secret()].map(Option::unwrap_or_default),
            ),
            RequestBody::Http(http) => (origin(http.url()), ["", ""]),
            _ => return None,
        };
        Some(Service { key: format!("{name}\n{}\n{}", rest[0], rest[1]).into(), name_length: name.len() })
    }

    fn name(&self) -> &str {
        &self.key[..self.name_length]
    }
}

/// The scheme, host and port of a URL.
fn origin(url: &str) -> String {
    let (scheme, rest) = url.trim().split_once("://").unwrap_or_default();
    let authority = rest.split(['/', '\\', '?', '#']).next().unwrap_or_default();
    format!("{scheme}://{}", authority.rsplit('@').next().unwrap_or_default()).to_ascii_lowercase()
}

struct Throttled {
    throttle: Throttle,
    provider: Arc<dyn Provider>,
    service: Service,
}

impl Provider for Throttled {
    fn serves(&self, request: &Request) -> bool {
        self.provider.serves(request)
    }

    fn begin(&self, request: &Request, reply: Reply) -> Work {
        let options = CallOptions { is_paced: request.as_model().is_some(), has_fallback: request.has_fallback() };
        let call = Arc::new(Call {
            id: self.throttle.add(Arc::clone(&self.service.key), options),
            throttle: self.throttle.clone(),
            service: self.service.clone(),
            work: Mutex::new(Some(Work::default())),
        });
        // A cancelled task is dropped only when the run is next polled, which is too late to free its place.
        let cancel = Arc::clone(&call);
        let cancel = Work::stopped_by(move || cancel.cancel());
        Work::polled(call.send_until_answered(Arc::clone(&self.provider), request.clone(), reply)).holding(cancel)
    }
}

struct Call {
    id: CallId,
    throttle: Throttle,
    service: Service,
    /// The provider's work on the latest attempt. It is `None` once the call has been cancelled.
    work: Mutex<Option<Work>>,
}

impl Call {
    async fn send_until_answered(self: Arc<Self>, provider: Arc<dyn Provider>, request: Request, mut reply: Reply) {
        let (reporter, mut refusal) = (reply.reporter(), None::<Answer>);
        while self.throttle.wait_for_turn(self.id, &reporter).await == Decision::Send {
            // A refusal has stopped the timeout, even if the call has not had to wait since.
            refusal.iter().for_each(|_| reporter.started());
            let attempt = Arc::new(ThrottledAttempt::new(&self, refusal.as_ref().and_then(Answer::token_usage)));
            let mut work = provider.begin(&request, reply.for_attempt(Arc::clone(&attempt)));
            let task = work.task.take();
            let earlier_work = lock(&self.work).as_mut().map(|slot| std::mem::replace(slot, work));
            drop(earlier_work);
            // After any other answer, this waits until the driver drops the task.
            let poll_provider = async {
                if let Some(task) = task {
                    task.await;
                }
                pending().await
            };
            refusal = Some(select(pin!(attempt.refusal()), pin!(poll_provider)).await.factor_first().0);
            reply = reporter.clone().into_reply();
        }
        reply.send(refusal.unwrap_or_else(|| self.unsent_error()));
    }

    /// The error of a call that is given up before its first attempt, because other calls have been refused.
    fn unsent_error(&self) -> Answer {
        let message = format!("{}{WARNING}the call was not sent", self.service.name());
        Answer::error(&message).details(Object::from([("reason", RATE_LIMIT.into())]))
    }

    fn cancel(&self) {
        let work = lock(&self.work).take();
        drop(work);
        self.throttle.remove(self.id);
    }
}

/// One attempt of a throttled call. The provider's [`Reporter`] holds it.
pub(crate) struct ThrottledAttempt {
    call: Arc<Call>,
    /// The tokens that refused attempts have used. A provider may try several times before it meets a rate limit.
    earlier_usage: Option<Usage>,
    has_text: AtomicBool,
    has_ended: AtomicBool,
    /// Whether the call was given up while its provider [waited to send again](Self::wait_to_send_again).
    is_given_up: AtomicBool,
    refusal: Mutex<Option<Answer>>,
    waker: AtomicWaker,
}

impl ThrottledAttempt {
    fn new(call: &Arc<Call>, earlier_usage: Option<Usage>) -> ThrottledAttempt {
        let ([has_text, has_ended, is_given_up], refusal, waker) = Default::default();
        ThrottledAttempt { call: Arc::clone(call), earlier_usage, has_text, has_ended, is_given_up, refusal, waker }
    }

    /// Records that text has streamed to observers. The call is then not sent again, because they would see it twice.
    pub(crate) fn note_text(&self) {
        self.has_text.store(true, SeqCst);
    }

    pub(crate) async fn wait_to_send_again(&self, reporter: &Reporter) -> bool {
        let Call { id, throttle, .. } = &*self.call;
        throttle.update(|schedule, now| schedule.queue(*id, now));
        let may_send = throttle.wait_for_turn(*id, reporter).await == Decision::Send;
        self.is_given_up.store(!may_send, SeqCst);
        may_send
    }

    /// Takes an answer of the provider. Returns it if it is the attempt's first, and the driver should get it.
    pub(crate) fn end(
        &self,
        answer: Result<Answer, MissingSetup>,
        reporter: &Reporter,
    ) -> Option<Result<Answer, MissingSetup>> {
        if self.has_ended.swap(true, SeqCst) {
            return None;
        }
        let Ok(answer) = answer else { return Some(answer) };
        let answer = self.earlier_usage.into_iter().fold(answer, add_usage);
        let Call { id, throttle, service, .. } = &*self.call;
        let may_repeat = !self.has_text.load(SeqCst) && !self.is_given_up.load(SeqCst);
        let Some(error) = answer.as_error().filter(|error| may_repeat && is_refusal(error)) else {
            throttle.update(|schedule, now| schedule.answer(*id, now));
            return Some(Ok(answer));
        };
        // The timeout stops now, however late the run is next polled.
        reporter.queued();
        let retry_after = Duration::from_millis(error.retry_after_ms().unwrap_or(0));
        if let Some(notice) = throttle.update(|schedule, now| schedule.refuse(*id, retry_after, now)) {
            let consequence = match notice {
                Notice::SlowedDown => "the batch slows down".to_owned(),
                Notice::Paused(time) => format!("its calls wait for {} s", time.as_secs()),
            };
            reporter.log("warning", format!("{}{WARNING}{consequence}", service.name()));
        }
        *lock(&self.refusal) = Some(answer);
        self.waker.wake();
        None
    }

    /// Waits for the attempt to be refused, which may never happen.
    fn refusal(&self) -> impl Future<Output = Answer> {
        poll_fn(|context| {
            self.waker.register(context.waker());
            lock(&self.refusal).take().map_or(Poll::Pending, Poll::Ready)
        })
    }
}

/// Whether an error reports a rate limit that passes. A used-up quota also has the status 429, but another reason.
fn is_refusal(error: &ErrorAnswer) -> bool {
    let reason = error.details().get("reason").and_then(|reason| reason.as_str());
    error.is_transient() && reason.map_or(error.status() == Some(429), |reason| reason == RATE_LIMIT)
}

fn add_usage(answer: Answer, earlier: Usage) -> Answer {
    let model = answer.usage_model().map(str::to_owned);
    let total = answer.token_usage().unwrap_or_default().saturating_add(earlier);
    let answer = answer.usage(total.input_tokens, total.output_tokens).cached_tokens(total.cached_tokens);
    model.iter().fold(answer, |answer, model| answer.answered_by(model))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
