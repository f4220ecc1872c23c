//! From an execution's input to a run under way.

use std::sync::Arc;
use std::time::SystemTime;

use flowc_vm::Value;
use temporalio_sdk::{ApplicationFailure, LocalActivityOptions, WorkflowResult, WorkflowTermination};

use super::live::{CONTINUATION, Live};
use super::{Context, Options, now_ms};
use crate::blob::{Blob, parse};
use crate::conversation::{Member, Membership};
use crate::requests::Requests;

/// The type of the workflow's failure if the run could not begin.
pub const REFUSED: &str = "StartError";

pub async fn begin(context: &Context, input: &Blob) -> WorkflowResult<Live> {
    let programs = context.state(|own| Arc::clone(&own.programs));
    let unreadable = |error| refuse(format!("a run's argument cannot be read: {error:#}"));
    let bytes = input.unpacked().map_err(unreadable)?;
    if let Some(continuation) = bytes.strip_prefix(CONTINUATION) {
        let mut live = or_leave_intact(context, Live::restore(continuation, &programs, now_ms(context))).await;
        live.budget.received(input.data().len());
        return Ok(live);
    }

    let began = context.info().start_time().and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
    let began = began.unwrap_or_default().as_millis() as i64;
    let options = Options::read(&parse(&bytes).map_err(unreadable)?, context.workflow_id(), began).map_err(refuse)?;
    let hash = match (&options.program, programs.choose(options.entry.as_deref())) {
        (Some(hash), _) => hash.clone(),
        (None, chosen) => {
            // In a replay, the history has the choice.
            if !context.is_replaying() {
                or_leave_intact(context, chosen.clone()).await;
            }
            let chosen = chosen.map(str::to_owned);
            context.execute_local_activity(Requests::pin, chosen, LocalActivityOptions::default()).await?
        }
    };
    let program = or_leave_intact(context, programs.find(&hash)).await;

    let member = options.conversation.as_ref().map(|id| Member::of(id, &context.info()));
    let state = match &member {
        Some(member) => context.execute_activity(Membership::join, member.clone(), Membership::options()).await?,
        None => Blob::public(&Value::NULL),
    };
    let (size, state) = (input.data().len() + state.data().len(), state.value().map_err(unreadable)?);
    if let (Some(other), Some(id)) = (state.get("busy").and_then(Value::as_str), &options.conversation) {
        return Err(refuse(format!("the conversation {id} has the unfinished run {other}")));
    }
    // A workflow's id may be used again, and a run's keys must not be.
    let run = options.start(program, &context.uuid4(), state).map_err(refuse)?;
    let mut live = Live::new(run, options.capacity, member);
    live.budget.received(size);
    live.clock_shift_ms = live.run.now_ms().saturating_sub(began);
    Ok(live)
}

fn refuse(cause: String) -> WorkflowTermination {
    ApplicationFailure::builder(cause).type_name(REFUSED.to_owned()).non_retryable(true).build().into()
}

/// On an error, fails the task and not the workflow. Temporal then offers it to workers until one succeeds.
async fn or_leave_intact<T>(context: &Context, result: Result<T, String>) -> T {
    match result {
        Ok(value) => value,
        Err(cause) => {
            // The SDK's log names only Temporal's id of the execution.
            context.force_task_fail(format!("{cause} [run {}]", context.workflow_id()));
            std::future::pending().await
        }
    }
}
