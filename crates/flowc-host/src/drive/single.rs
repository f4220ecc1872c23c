//! Serving one request of a run that another process drives.

use std::future::poll_fn;
use std::task::Poll;
use std::time::Duration;

use flowc_vm::{Answer, Request, Value};
use futures_timer::Delay;

use super::provider::{Calls, Message};
use super::{RunSettings, Unready};
use crate::Host;
use crate::mocks::Lookup;

impl Host {
    /// Answers a request, or says what this host lacks for it. Dropping the future cancels the work.
    ///
    /// `turn` counts the earlier requests of its node, and picks its mock. `log` gets each line, after its level.
    #[doc(hidden)]
    pub async fn answer(&self, request: &Request, turn: usize, log: impl Fn(&str, &str)) -> Result<Answer, String> {
        let lookup = self.mocks.as_ref().map_or(Lookup::Unmocked, |mocks| mocks.at_turn(request, turn));
        if let Lookup::Found(mock) = lookup {
            Delay::new(Duration::from_millis(mock.delay_ms.min(u32::MAX.into()))).await;
            return Ok(mock.answer.clone());
        }
        let cause = |refusal: Answer| refusal.to_value().get("error").and_then(Value::as_str).unwrap_or("").to_owned();
        let settings = RunSettings::of(self);
        let refusal = || settings.refusal(self, request, matches!(lookup, Lookup::NoneMatches));
        let provider = match settings.provider(self, request) {
            Some(provider) => provider,
            None if self.mocks.is_some() => return Ok(refusal()),
            None => return Err(cause(refusal())),
        };
        let mut calls = Calls::default();
        calls.begin(provider, self.secrets_of(request.program()), settings.prepare(request.clone()));
        poll_fn(move |context| {
            calls.poll(context.waker());
            while let Some((_, message, _)) = calls.arrived() {
                match message {
                    Message::Answer(answer) => return Poll::Ready(Ok(answer)),
                    Message::Unready(Unready(refusal)) => return Poll::Ready(Err(cause(refusal))),
                    Message::Log(level, line) => log(level, &line),
                    Message::Queued | Message::Started | Message::Text(_) => {}
                }
            }
            Poll::Pending
        })
        .await
    }
}
