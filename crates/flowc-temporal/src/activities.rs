//! The activities that serve a run's requests, and what they exchange with its workflow.
//!
//! A request's own error is an answer, and so a success to Temporal. An activity fails only if its worker did not
//! serve the request, and the workflow then sends the request again.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use flowc_host::Host;
use flowc_host::low_level::serve_request;
use flowc_runtime::node_mock_key;
use flowc_vm::{Answer, Object, Request, RequestKind, Value};
use serde::{Deserialize, Serialize};
use temporalio_common::ActivityDefinition;
use temporalio_common::error::IncomingError;
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::{
    ActivityCancellationType, ActivityExecutionError, ActivityOptions, ApplicationFailure, TimeoutType,
};
use temporalio_workflow::RetryPolicy;

use crate::blob::Blob;
use crate::print;
use crate::programs::Programs;

/// The type of the failure by which a worker gives a request back.
const NOT_SERVED: &str = "NotServed";

/// The message of that failure if the worker had already begun to serve the request.
const SHUT_DOWN: &str = "its worker has shut down";

/// The wait before an activity's first heartbeat. Each later wait is twice as long, up to three quarters of the timeout.
///
/// A cancellation arrives with a heartbeat, and Temporal Cloud bills each one. This way a call is cancelled at the latest
/// when it has run twice as long, and a call of a minute sends seven.
pub const FIRST_HEARTBEAT: Duration = Duration::from_secs(1);

/// A worker that is silent for this long is taken for dead.
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(20);

/// Temporal demands a timeout, even for a node that has none.
const MAX_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// What became of an activity.
pub enum ActivityOutcome {
    Answered(Answer),
    TimedOut,
    /// No worker served it, for this reason. The request must be sent again.
    Unserved(String),
    /// Its worker stopped halfway, for this reason. The request may have taken effect.
    Interrupted(String),
}

/// The activity for one kind of request.
pub struct RequestActivity(String);

impl RequestActivity {
    pub fn of(kind: RequestKind) -> RequestActivity {
        RequestActivity(match kind {
            RequestKind::Model => Activities::model.name().to_owned(),
            RequestKind::Script => Activities::script.name().to_owned(),
            RequestKind::Http => Activities::http.name().to_owned(),
            _ => Activities::tool.name().to_owned(),
        })
    }

    /// `room` is how large the answer may be, and `turn` how many earlier requests have had the same mock key.
    pub fn input(request: &Request, program: &str, room: usize, turn: u32) -> Value {
        let mut input = request.to_value().into_object().unwrap_or_default();
        input.insert("program", program.into());
        input.insert("room", (room as i64).into());
        input.insert("turn", turn.into());
        input.into()
    }

    /// The node's timeout becomes the activity's, so it does not count the wait for a worker.
    pub fn options(request: &Request, timeout_ms: Option<u64>) -> ActivityOptions {
        let timeout = timeout_ms.map_or(MAX_TIMEOUT, |ms| Duration::from_millis(ms.max(1)).min(MAX_TIMEOUT));
        ActivityOptions::with_start_to_close_timeout(timeout)
            // The server would shorten a longer heartbeat timeout to the other timeout, and might then report either one.
            .maybe_heartbeat_timeout((timeout > HEARTBEAT_TIMEOUT).then_some(HEARTBEAT_TIMEOUT))
            .retry_policy(RetryPolicy::builder().maximum_attempts(1).build())
            // Until then its answer may still enter the history.
            .cancellation_type(ActivityCancellationType::WaitCancellationCompleted)
            .summary(node_mock_key(request))
            .build()
    }

    pub fn outcome(ended: Result<Blob, ActivityExecutionError>) -> ActivityOutcome {
        let failed =
            |cause| ActivityOutcome::Answered(Answer::error(&format!("its activity failed: {cause}")).permanent());
        let error = match ended.map(|blob| anyhow::Ok(Answer::from_value(&blob.value()?)?)) {
            Ok(read) => return read.map_or_else(|error| failed(format!("{error:#}")), ActivityOutcome::Answered),
            Err(error) => error,
        };
        match error.reason() {
            Some(IncomingError::Timeout(timeout)) => match timeout.timeout_type() {
                TimeoutType::Heartbeat => ActivityOutcome::Interrupted("its worker has stopped responding".to_owned()),
                _ => ActivityOutcome::TimedOut,
            },
            Some(cause @ IncomingError::Application(failure)) if failure.type_name() == Some(NOT_SERVED) => {
                match cause.failure().message.clone() {
                    message if message == SHUT_DOWN => ActivityOutcome::Interrupted(message),
                    message => ActivityOutcome::Unserved(message),
                }
            }
            cause => failed(cause.map_or_else(|| error.to_string(), |cause| cause.failure().message.clone())),
        }
    }
}

impl ActivityDefinition for RequestActivity {
    type Input = Blob;
    type Output = Blob;

    fn name(&self) -> &str {
        &self.0
    }
}

/// The hash of the program that a worker chose for a run, or why it had none.
#[derive(Serialize, Deserialize)]
pub enum ProgramChoice {
    Ok(String),
    Err(String),
}

pub struct Activities {
    pub host: Host,
    pub programs: Arc<Programs>,
}

#[activities]
impl Activities {
    #[activity(name = "flowc.model")]
    pub async fn model(self: Arc<Self>, context: ActivityContext, input: Blob) -> Result<Blob, ActivityError> {
        self.serve(context, input).await
    }

    #[activity(name = "flowc.script")]
    pub async fn script(self: Arc<Self>, context: ActivityContext, input: Blob) -> Result<Blob, ActivityError> {
        self.serve(context, input).await
    }

    #[activity(name = "flowc.tool")]
    pub async fn tool(self: Arc<Self>, context: ActivityContext, input: Blob) -> Result<Blob, ActivityError> {
        self.serve(context, input).await
    }

    #[activity(name = "flowc.http")]
    pub async fn http(self: Arc<Self>, context: ActivityContext, input: Blob) -> Result<Blob, ActivityError> {
        self.serve(context, input).await
    }

    /// Ends a workflow task sooner than a timer could.
    #[activity(name = "flowc.yield")]
    pub async fn pause(_context: ActivityContext) -> Result<(), ActivityError> {
        Ok(())
    }

    /// Records a worker's choice of program in the history, as a local activity.
    #[activity(name = "flowc.pin")]
    pub async fn pin(_context: ActivityContext, chosen: ProgramChoice) -> Result<String, ActivityError> {
        match chosen {
            ProgramChoice::Ok(hash) => Ok(hash),
            ProgramChoice::Err(message) => Err(not_served(message)),
        }
    }
}

impl Activities {
    async fn serve(&self, context: ActivityContext, input: Blob) -> Result<Blob, ActivityError> {
        let input = input.value()?;
        let number = |name| input.get(name).and_then(Value::as_i64).unwrap_or_default() as usize;
        let hash = input.get("program").and_then(Value::as_str).unwrap_or_default();
        let program = self.programs.find(hash).map_err(not_served)?;
        let request = Request::from_value(program, &input).context("this is no request of its program")?;
        let run = context.info().workflow_id.as_deref().unwrap_or_default();
        let log = |level: &str, line: &str| print::note(format_args!("[{run} {}] {level}: {line}", request.node()));
        let answer = tokio::select! {
            biased;
            answer = serve_request(&self.host, &request, number("turn"), log) => answer.map_err(not_served)?,
            () = context.cancelled() => return Err(not_served(SHUT_DOWN)),
            error = send_heartbeats(&context) => return Err(error),
        };
        let refusal = match Blob::exact(&answer.to_value(), number("room")) {
            Ok((blob, _)) => return Ok(blob),
            Err(error) => error.describe("the answer") + "; ask for less, or make fewer requests at once",
        };
        Ok(Blob::public(&Object::from([("error", refusal.into()), ("permanent", true.into())]).into()))
    }
}

fn not_served(cause: impl ToString) -> ActivityError {
    ActivityError::application(ApplicationFailure::builder(cause.to_string()).type_name(NOT_SERVED.to_owned()).build())
}

/// Heartbeats are also how a cancellation arrives.
async fn send_heartbeats(context: &ActivityContext) -> ActivityError {
    // The first release scheduled its activities with a shorter timeout.
    let timeout = context.info().heartbeat_timeout.filter(|timeout| !timeout.is_zero()).unwrap_or(HEARTBEAT_TIMEOUT);
    let mut wait = FIRST_HEARTBEAT;
    loop {
        tokio::time::sleep(wait).await;
        if let Err(error) = context.record_heartbeat(()).await {
            return error.into();
        }
        wait = next_wait(wait, timeout);
    }
}

fn next_wait(wait: Duration, timeout: Duration) -> Duration {
    (2 * wait).min(timeout * 3 / 4)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_of_a_minute_sends_seven_heartbeats() {
        let waits = std::iter::successors(Some(FIRST_HEARTBEAT), |&wait| Some(next_wait(wait, HEARTBEAT_TIMEOUT)));
        let times = waits.scan(0, |time, wait| {
            *time += wait.as_secs();
            Some(*time)
        });
        assert_eq!(Vec::from_iter(times.take_while(|&time| time <= 60)), [1, 3, 7, 15, 30, 45, 60]);
    }
}
