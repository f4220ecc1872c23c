//! An embedder's own answer to every request of one kind.

use std::any::Any;
use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use flowc_vm::{Answer, Request, RequestKind};
use futures_util::FutureExt;

use crate::drive::{Message, ModelOverride, Provider, Reply, Reporter, Work};
use crate::{Host, context_overflow};

/// A request that [`Host::serve`] hands to a function.
pub struct Call {
    request: Request,
    reporter: Reporter,
}

impl Call {
    /// What is asked.
    pub fn request(&self) -> &Request {
        &self.request
    }

    /// Tells observers of a piece of the answer, as [`Activity::Text`](crate::Activity::Text).
    pub fn stream(&self, text: &str) {
        self.reporter.text(text.to_owned());
    }

    /// Says that the call has to wait for its turn. Its timeout does not run until it is [started](Self::started).
    pub fn queued(&self) {
        self.reporter.send(Message::Queued);
    }

    /// Says that a [queued](Self::queued) call begins now.
    pub fn started(&self) {
        self.reporter.send(Message::Started);
    }

    /// Answers now, however late the run is next polled, and has the function's future dropped.
    #[doc(hidden)]
    pub fn settle(&self, answer: Answer) {
        self.reporter.send(Message::Answer(context_overflow::mark(&self.request, answer)));
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Call").field(&self.request).finish()
    }
}

impl Host {
    /// Answers every request of one kind with `function`: your own model, say, or tools whose names are not known yet.
    ///
    /// It replaces what served that kind before, apart from mocks, single tools and timers. Its future is treated as that
    /// of an [`async_tool`](Self::async_tool).
    ///
    /// If a model's error has no `reason` in its details, and its words say that the context is full, it gets the reason
    /// `context`. The run then leaves out old turns and calls again.
    ///
    /// ```
    /// use flowc_host::{Host, Project};
    /// use flowc_vm::{Answer, RequestKind, Start};
    /// # let project = Project::from_texts([("Chat.flow.yaml", "nodes:
    /// #   main: {type: start, label: Main, next: reply}
    /// #   reply: {type: agent, prompts: [{role: user, content: Hi}], next: done}
    /// #   done: {type: end, return: '{ result }'}")]);
    /// # let program = flowc_compiler::compile(project.sources())?.program;
    ///
    /// let host = Host::new().serve(RequestKind::Model, |call| async move {
    ///     assert!(call.request().payload().get("messages").is_some());
    ///     call.stream("Hello");
    ///     Answer::result("Hello".into()).usage(12, 1)
    /// });
    /// let outcome = host.run(&program, "Chat-Main", Start::new())?.finished().unwrap();
    /// assert_eq!(outcome.into_result()?.as_str(), Some("Hello"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn serve<F>(mut self, kind: RequestKind, function: impl Fn(Call) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Answer> + Send + 'static,
    {
        if kind == RequestKind::Model {
            self.model = Some(ModelOverride::Function);
        }
        self.providers.push(Arc::new(Service { kind, function: Arc::new(function) }));
        self
    }
}

struct Service<G> {
    kind: RequestKind,
    function: Arc<G>,
}

impl<G, F> Provider for Service<G>
where
    G: Fn(Call) -> F + Send + Sync + 'static,
    F: Future<Output = Answer> + Send + 'static,
{
    fn serves(&self, request: &Request) -> bool {
        request.kind() == self.kind
    }

    fn begin(&self, request: &Request, reply: Reply) -> Work {
        let (function, call) =
            (Arc::clone(&self.function), Call { request: request.clone(), reporter: reply.reporter() });
        let request = request.clone();
        answer_later(reply, async move { context_overflow::mark(&request, function(call).await) })
    }
}

pub(crate) fn answer_later(reply: Reply, answer: impl Future<Output = Answer> + Send + 'static) -> Work {
    let caught = AssertUnwindSafe(answer).catch_unwind();
    Work::polled(caught.map(|answer| reply.send(answer.unwrap_or_else(|panic| panicked(&*panic)))))
}

pub(crate) fn panicked(panic: &dyn Any) -> Answer {
    let words = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
    Answer::error(&format!("the function panicked: {}", words.unwrap_or("it gave no message")))
}
