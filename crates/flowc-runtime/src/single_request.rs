//! Serves one request of a run that another process drives, as a Temporal activity does.

use std::future::poll_fn;
use std::task::Poll;
use std::time::Duration;

use flowc_vm::{Answer, Request};

use crate::environment::Environment;
use crate::in_flight::InFlightCalls;
use crate::mocks::Lookup;
use crate::provider::{MissingSetup, Update};
use crate::settings::RunSettings;

/// The result of [`serve_request`].
#[derive(Debug)]
pub struct Served {
    /// The answer.
    pub answer: Answer,
    /// How long the caller should wait before it passes the answer on. It is zero unless a mock has a `delayMs`.
    pub delay: Duration,
}

/// Answers a request from a mock or a provider. Dropping the future cancels the work.
///
/// `earlier_requests` counts the earlier requests that have the same [key](crate::node_mock_key), and selects the mock. `log` gets the level and the
/// text of each line that the provider logs.
pub async fn serve_request(
    environment: &Environment,
    request: &Request,
    earlier_requests: usize,
    log: impl Fn(&str, &str),
) -> Result<Served, MissingSetup> {
    let at_once = |answer| Served { answer, delay: Duration::ZERO };
    let lookup = environment.mocks.as_ref().map_or(Lookup::Unmocked, |mocks| mocks.nth(request, earlier_requests));
    if let Lookup::Found(mock) = lookup {
        return Ok(Served { answer: mock.answer.clone(), delay: Duration::from_millis(mock.delay_ms) });
    }
    let settings = RunSettings::new(environment);
    let Some(provider) = settings.provider(environment, request) else {
        let missing = settings.explain_missing(environment, request, matches!(lookup, Lookup::NoneMatches));
        return if environment.mocks.is_some() { Ok(at_once(missing.0)) } else { Err(missing) };
    };
    let mut in_flight = InFlightCalls::default();
    in_flight.begin(environment, &settings, &provider, request.clone());
    poll_fn(move |context| {
        in_flight.poll(context.waker());
        while let Some(received) = in_flight.try_receive() {
            match received.update {
                Update::Finished(answer) => return Poll::Ready(answer.map(at_once)),
                Update::Log(level, line) => log(level, &line),
                Update::Queued | Update::Started | Update::Text(_) => {}
            }
        }
        Poll::Pending
    })
    .await
}
