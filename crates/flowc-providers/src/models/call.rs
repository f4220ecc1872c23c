//! One call of a model, from the VM's request to its answer.
//!
//! A call may take several tries. After a rejection it tries an equivalent request (see `adjustment`), and after a
//! transient fault it waits and tries the same one (see `retry`). Neither happens once observers have been shown text,
//! because they would be shown it twice.

use std::time::Duration;

use flowc_vm::{Answer, Value};

use super::adjustment::{Adjustment, Adjustments};
use super::completion::Progress;
use super::endpoint::Endpoint;
use super::fault::{Fault, Reason};
use super::prompt::Prompt;
use super::retry::RetryPolicy;
use super::transport::Exchange;
use super::turns::Turn;
use super::{ModelChoice, Models, protocol};
use crate::secrets::Secrets;
use flowc_runtime::provider::{MissingSetup, Reporter};

/// A wait of this length or more is announced in the log, so that the run does not seem to hang.
const LONG_WAIT_MS: u64 = 2000;

pub(super) async fn answer(
    models: &Models,
    payload: &Value,
    policy: RetryPolicy,
    reporter: &Reporter,
) -> Result<Answer, MissingSetup> {
    let model = ModelChoice::of_request(payload).map_err(|invalid| {
        MissingSetup(Fault::new(Reason::Request, invalid.to_string()).into_answer(&Secrets::default()))
    })?;
    let endpoint = &models.endpoints[model.provider as usize];
    let mut call = Call { models, endpoint, model: &model, payload, policy, reporter, usage: None };
    let answer = match call.try_until_answered().await {
        Ok(answer) => answer,
        Err(mut fault) => {
            fault.retry_after_ms = policy.retry_after_ms(&fault);
            let blames_host = fault.blames_host();
            let error = fault.of(&model).into_answer(&endpoint.secrets());
            if blames_host {
                return Err(MissingSetup(error));
            }
            error
        }
    };
    Ok(call.usage.into_iter().fold(answer, |answer, (input, output)| answer.usage(input, output)))
}

/// How a try that did not fail has ended.
enum Try {
    Answered(Answer),
    /// The server took the last assistant turn for the start of its own answer, and did not begin a new one.
    TakenAsPrefill,
}

struct Call<'a> {
    models: &'a Models,
    endpoint: &'a Endpoint,
    model: &'a ModelChoice,
    payload: &'a Value,
    policy: RetryPolicy,
    reporter: &'a Reporter,
    /// The input and output tokens of all tries so far.
    usage: Option<(u64, u64)>,
}

impl<'a> Call<'a> {
    async fn try_until_answered(&mut self) -> Result<Answer, Fault> {
        let (mut adjustments, mut failures) = (self.endpoint.adjustments_for(&self.model.name), 0);
        loop {
            let mut progress = Progress::new(self.reporter);
            let outcome = self.try_once(adjustments, &mut progress).await;
            if let Some((input, output)) = progress.usage() {
                let before = self.usage.unwrap_or_default();
                self.usage = Some((before.0.saturating_add(input), before.1.saturating_add(output)));
            }
            let fault = match outcome {
                Ok(Try::TakenAsPrefill) => {
                    adjustments = adjustments.with(Adjustment::UserLast);
                    continue;
                }
                Ok(Try::Answered(answer)) => {
                    self.endpoint.remember(&self.model.name, adjustments.lasting());
                    return Ok(answer);
                }
                Err(fault) if progress.has_text() => return Err(fault),
                Err(fault) => fault,
            };
            if let Some(more) = self.adjust(adjustments, &fault) {
                adjustments = more;
                continue;
            }
            failures += 1;
            let Some(wait_ms) = self.policy.wait_ms(&fault, failures) else { return Err(fault) };
            if wait_ms >= LONG_WAIT_MS {
                let cause = fault.of(self.model).message(&self.endpoint.secrets());
                self.reporter.log("warning", format!("trying again in {} s, after {cause}", wait_ms.div_ceil(1000)));
            }
            tokio::time::sleep(Duration::from_millis(wait_ms)).await;
        }
    }

    async fn try_once(&self, adjustments: Adjustments, progress: &mut Progress<'_>) -> Result<Try, Fault> {
        let request = self.endpoint.request(&self.model.name)?;
        let prompt = self.prompt(adjustments)?;
        let Models { idle_timeout, answer_limit, .. } = *self.models;
        let exchange = Exchange { prompt: &prompt, endpoint: self.endpoint, idle_timeout, answer_limit };
        let response = exchange.send(request.body(protocol::encode(&prompt)?)).await?;

        // llama.cpp always continues a last assistant turn. Other servers show that they do by adding nothing to it.
        let may_be_continued = prompt.protocol.is_openai()
            && matches!(prompt.turns.last(), Some(Turn::Assistant(_)))
            && !adjustments.has(Adjustment::UserLast)
            && !adjustments.has(Adjustment::AlternatingRoles);
        if may_be_continued && response.headers().get("server").is_some_and(|server| server == "llama.cpp") {
            return Ok(Try::TakenAsPrefill);
        }
        let answer = exchange.read(response, progress).await?;
        let is_empty = answer == Answer::result("".into());
        Ok(if may_be_continued && is_empty { Try::TakenAsPrefill } else { Try::Answered(answer) })
    }

    fn prompt(&self, adjustments: Adjustments) -> Result<Prompt<'a>, Fault> {
        Prompt::read(self.payload, self.model, self.endpoint, adjustments)
    }

    /// Adds the first adjustment to which the server's rejection points and that changes the request.
    fn adjust(&self, adjustments: Adjustments, fault: &Fault) -> Option<Adjustments> {
        let words = fault.rejection()?;
        let body = |adjustments| protocol::encode(&self.prompt(adjustments).ok()?).ok();
        let rejected = body(adjustments)?;
        let mut candidates = adjustments.suggested_by(words).map(|adjustment| adjustments.with(adjustment));
        candidates.find(|&candidate| body(candidate).is_some_and(|body| body != rejected))
    }
}
