//! One call of a model, from the VM's request to its answer, with its workarounds and retries.
//!
//! A call may make several attempts. After a rejection it sends an equivalent request (see `workaround`). After a
//! transient error it waits and sends the same one. Neither happens once text has streamed to observers, because they
//! would see it twice.
//!
//! A node without `retry` gets the default retries here, which the VM does not see. Their number and delays are those
//! of the providers' own SDKs. A node with `retry` gets no retries here, because the VM does the waiting and the
//! repeating. A node with a `fallback` gets one quick retry, since the next model is a better remedy than a long wait.
//!
//! In a batch, every attempt waits for its turn at the batch's throttle, which also does all retries after a rate limit.

use std::time::Duration;

use flowc_runtime::provider::{MissingSetup, Reporter};
use flowc_vm::protocol::{ModelRequest, PromptCounts, Role, ToolChoice, Usage};
use flowc_vm::{Answer, Request};

use super::choice::ModelChoice;
use super::codec;
use super::completion::Progress;
use super::endpoint::Endpoint;
use super::error::{ModelError, Reason};
use super::prompt::Prompt;
use super::routing::Router;
use super::transport::{Attempt, ResponseLimits};
use super::turns::Turn;
use super::workaround::{Workaround, Workarounds};
use crate::network;
use crate::secrets::Secrets;

/// A wait of this length or more is announced in the log, so that the run does not seem to hang.
const LONG_WAIT_MS: u64 = 2000;

const DEFAULT_RETRIES: u32 = 2;
const FIRST_BACKOFF_MS: u64 = 500;
const MAX_BACKOFF_MS: u64 = 8000;
/// If the node has a fallback model to try next, a call is retried once, and only after a wait of at most this long.
const MAX_WAIT_BEFORE_FALLBACK_MS: u64 = 1000;

/// Calls the model that the request names.
pub(super) async fn answer(
    router: &Router,
    limits: ResponseLimits,
    request: &Request,
    reporter: &Reporter,
) -> Result<Answer, MissingSetup> {
    let (policy, prompts) = (RetryPolicy::of(request), request.prompt_counts());
    let Some(request) = request.as_model() else { return Ok(network::wrong_kind(request)) };
    let missing = |error: ModelError| MissingSetup(error.into_answer(&Secrets::default()));
    let model = ModelChoice::of_request(request)
        .map_err(|invalid| missing(ModelError::new(Reason::Request, invalid.to_string())))?;
    let secrets = reporter.redactor::<Secrets>().cloned().unwrap_or_default();
    let endpoint =
        &router.endpoint(model.provider, request, &secrets).map_err(|error| missing(error.with_model(&model)))?;
    let mut call = Call {
        endpoint,
        limits,
        model: &model,
        request,
        prompts,
        policy,
        reporter,
        usage: None,
        unreported_attempts: 0,
    };
    let answer = match call.try_until_answered().await {
        Ok(answer) => answer,
        Err(mut error) => {
            error.retry_after_ms = policy.retry_after_ms(&error);
            let is_setup_error = error.is_setup_error();
            let answer = error.with_model(&model).into_answer(&endpoint.secrets());
            if is_setup_error {
                return Err(MissingSetup(answer));
            }
            answer
        }
    };
    let answer = match call.unreported_attempts {
        0 => answer,
        attempts => answer.estimate(request.estimated_tokens().saturating_mul(attempts)),
    };
    let Some(Usage { input_tokens, output_tokens, cached_tokens }) = call.usage else { return Ok(answer) };
    Ok(answer.usage(input_tokens, output_tokens).cached_tokens(cached_tokens).answered_by(&model.to_string()))
}

/// The outcome of an attempt that did not fail.
enum AttemptOutcome {
    Answered(Answer),
    /// The server accepted the request but took it to mean something else, which this workaround prevents.
    Misread(Workaround),
}

struct Call<'a> {
    limits: ResponseLimits,
    endpoint: &'a Endpoint,
    model: &'a ModelChoice,
    request: ModelRequest<'a>,
    prompts: PromptCounts,
    policy: RetryPolicy,
    reporter: &'a Reporter,
    /// The tokens of all attempts so far.
    usage: Option<Usage>,
    /// How many attempts used tokens without reporting them. Counting begins with the first attempt that broke off,
    /// because the VM makes its own estimate if the only such attempt is a complete answer.
    unreported_attempts: u64,
}

impl<'a> Call<'a> {
    async fn try_until_answered(&mut self) -> Result<Answer, ModelError> {
        let (mut workarounds, mut failures) = (self.endpoint.workarounds_for(&self.model.name), 0);
        loop {
            let mut progress = Progress::new(self.reporter, self.request);
            let outcome = self.try_once(workarounds, &mut progress).await;
            self.count_tokens(&progress, outcome.as_ref().err());
            let error = match outcome {
                Ok(AttemptOutcome::Misread(workaround)) => {
                    workarounds = workarounds.with(workaround);
                    self.wait_for_turn().await?;
                    continue;
                }
                Ok(AttemptOutcome::Answered(answer)) => {
                    self.endpoint.save_workarounds(&self.model.name, workarounds.reusable());
                    return Ok(answer);
                }
                Err(error) if progress.has_text() => return Err(error),
                Err(error) if error.is_rate_limit() && self.reporter.is_throttled() => return Err(error),
                Err(error) => error,
            };
            if let Some(more) = self.add_workaround(workarounds, &error) {
                workarounds = more;
                self.wait_for_turn().await?;
                continue;
            }
            failures += 1;
            let Some(wait_ms) = self.policy.wait_ms(&error, failures) else { return Err(error) };
            if wait_ms >= LONG_WAIT_MS {
                let cause = error.with_model(self.model).masked_message(&self.endpoint.secrets());
                self.reporter.log("warning", format!("trying again in {} s, after {cause}", wait_ms.div_ceil(1000)));
            }
            tokio::time::sleep(Duration::from_millis(wait_ms)).await;
            self.wait_for_turn().await?;
        }
    }

    async fn wait_for_turn(&self) -> Result<(), ModelError> {
        let may_send = self.reporter.wait_to_send_again().await;
        may_send.then_some(()).ok_or_else(|| ModelError::new(Reason::RateLimit, "the rate limit was reached"))
    }

    fn count_tokens(&mut self, progress: &Progress<'_>, error: Option<&ModelError>) {
        if let Some(used) = progress.usage() {
            self.usage = Some(self.usage.unwrap_or_default().saturating_add(used));
        }
        let broke_off = error.is_some_and(|error| error.broke_off(progress.has_text()));
        let is_complete = error.is_none() || progress.has_text();
        let is_reported = progress.usage().is_some_and(|usage| usage.total() > 0);
        self.unreported_attempts +=
            u64::from(!is_reported && (broke_off || is_complete && self.unreported_attempts > 0));
    }

    async fn try_once(
        &self,
        workarounds: Workarounds,
        progress: &mut Progress<'_>,
    ) -> Result<AttemptOutcome, ModelError> {
        let request = self.endpoint.request(&self.model.name)?;
        let prompt = self.prompt(workarounds)?;
        let attempt = Attempt { prompt: &prompt, endpoint: self.endpoint, limits: self.limits };
        let response = attempt.send(request.body(codec::encode(&prompt)?)).await;
        let response =
            response.map_err(|error| error.with_files(prompt.attachments().map(|file| file.name.as_str())))?;
        let is_llama = response.headers().get("server").is_some_and(|server| server == "llama.cpp");

        // llama.cpp always continues a last assistant turn. Other servers show that they do by adding nothing to it.
        let may_be_continued = prompt.protocol.is_openai()
            && matches!(prompt.turns.last(), Some(Turn::Assistant(_)))
            && !workarounds.has(Workaround::UserLast)
            && !workarounds.has(Workaround::AlternatingRoles);
        if may_be_continued && is_llama {
            return Ok(AttemptOutcome::Misread(Workaround::UserLast));
        }
        // It also takes a choice that names a tool as `auto`.
        if is_llama && prompt.protocol.is_openai() && matches!(prompt.tool_choice.sent, ToolChoice::Tool(_)) {
            return Ok(AttemptOutcome::Misread(Workaround::OnlyChosenTool));
        }
        let answer = attempt.read(response, progress).await?;
        if may_be_continued && !progress.has_text() && answer == Answer::result("".into()) {
            return Ok(AttemptOutcome::Misread(Workaround::UserLast));
        }
        self.warn_of_omissions(&prompt);
        Ok(AttemptOutcome::Answered(answer))
    }

    fn warn_of_omissions(&self, prompt: &Prompt<'_>) {
        // The later rounds of a visit have the same settings as its first, unless they go to a fallback.
        let is_later_round = self.request.messages().next_back().is_some_and(|message| message.role() == Role::Tool);
        let settings = codec::omitted_settings(prompt).filter(|_| !is_later_round || self.request.is_fallback());
        for omission in settings.map(str::to_owned).chain(prompt.omitted_files.iter().cloned()) {
            self.reporter.log("warning", format!("{}: {omission}", self.model));
        }
    }

    fn prompt(&self, workarounds: Workarounds) -> Result<Prompt<'a>, ModelError> {
        Prompt::read(self.request, self.prompts, self.model, self.endpoint, workarounds)
    }

    /// Adds the first workaround that the server's rejection suggests and that changes the request.
    fn add_workaround(&self, workarounds: Workarounds, error: &ModelError) -> Option<Workarounds> {
        let suggested = match error.is_too_large() {
            true => vec![Workaround::OnlyEssentialFiles],
            false => workarounds.suggested_by(error.rejection()?).collect(),
        };
        let body = |workarounds| codec::encode(&self.prompt(workarounds).ok()?).ok();
        let rejected = body(workarounds)?;
        let mut candidates = suggested.into_iter().map(|workaround| workarounds.with(workaround));
        candidates.find(|&candidate| body(candidate).is_some_and(|body| body != rejected))
    }
}

/// Who retries a transient error, which depends on the node's `retry`.
#[derive(Clone, Copy)]
enum RetryPolicy {
    /// The node has no `retry`, so the call retries by itself.
    Default,
    /// The node has no `retry`, but has another model to fall back on.
    BeforeFallback,
    /// The node's `retry` names no backoff, so the error suggests one. This is the node's attempt, counted from 1.
    NodeWithoutBackoff { attempt: u32 },
    /// The node's `retry` has its own backoff.
    Node,
}

impl RetryPolicy {
    fn of(request: &Request) -> RetryPolicy {
        match request.retry_backoff_ms() {
            None if request.has_fallback() => RetryPolicy::BeforeFallback,
            None => RetryPolicy::Default,
            Some(0) => RetryPolicy::NodeWithoutBackoff { attempt: request.attempt() },
            Some(_) => RetryPolicy::Node,
        }
    }

    /// How long to wait before another attempt, after `failures` of them have failed. `None` means to give up.
    fn wait_ms(self, error: &ModelError, failures: u32) -> Option<u64> {
        let (retries, longest_wait_ms) = match self {
            RetryPolicy::Default => (DEFAULT_RETRIES, Answer::LONGEST_RETRY_AFTER_MS),
            RetryPolicy::BeforeFallback => (1, MAX_WAIT_BEFORE_FALLBACK_MS),
            RetryPolicy::NodeWithoutBackoff { .. } | RetryPolicy::Node => return None,
        };
        if failures > retries || !error.is_retried_by_default() {
            return None;
        }
        match error.retry_after_ms {
            None | Some(0) => Some(backoff_ms(failures)),
            Some(asked) => (asked <= longest_wait_ms).then_some(asked),
        }
    }

    /// The delay that the error carries to the VM.
    fn retry_after_ms(self, error: &ModelError) -> Option<u64> {
        match (error.retry_after_ms, self) {
            (None, RetryPolicy::NodeWithoutBackoff { attempt }) if error.is_transient => Some(backoff_ms(attempt)),
            (asked, _) => asked,
        }
    }
}

/// Exponential backoff with jitter: up to a quarter is taken off at random, so that parallel calls do not retry
/// together.
fn backoff_ms(failures: u32) -> u64 {
    let doubled = FIRST_BACKOFF_MS.saturating_mul(2_u64.saturating_pow(failures.saturating_sub(1)));
    let full = doubled.min(MAX_BACKOFF_MS);
    full - fastrand::u64(0..=full / 4)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_backoff_doubles_up_to_its_cap_and_has_jitter() {
        fastrand::seed(4);
        for (failures, full) in [(1, 500), (2, 1000), (5, 8000), (6, 8000), (u32::MAX, 8000)] {
            let waits: BTreeSet<u64> = (0..100).map(|_| backoff_ms(failures)).collect();
            assert!(waits.len() > 20 && waits.iter().all(|wait| (full / 4 * 3..=full).contains(wait)), "{waits:?}");
        }
    }
}
