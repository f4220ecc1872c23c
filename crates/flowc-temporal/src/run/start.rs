//! Creates a run from the input of its first execution, or restores it from that of a later one.
//!
//! Bad input fails the workflow for good. A worker that only lacks the program fails its task, so another can take it.

use std::fmt::Display;
use std::sync::Arc;
use std::time::SystemTime;

use flowc_vm::Value;
use temporalio_sdk::{ApplicationFailure, LocalActivityOptions, WorkflowResult, WorkflowTermination};

use super::context::{Context, now_ms};
use super::options::Options;
use super::state::{CONTINUATION, RunState};
use crate::activities::{Activities, ProgramChoice};
use crate::blob::{Blob, parse};
use crate::conversation::{Member, Membership};
use crate::programs::MissingProgram;

/// The type of the workflow's failure if the run could not begin.
pub const REFUSED: &str = "StartError";

pub async fn start(context: &Context, input: &Blob) -> WorkflowResult<RunState> {
    let programs = context.state(|this| Arc::clone(&this.programs));
    let unreadable = |error| refuse(format!("a run's argument cannot be read: {error:#}"));
    let bytes = input.unpacked().map_err(unreadable)?;
    if let Some(continuation) = bytes.strip_prefix(CONTINUATION) {
        let mut state = or_fail_task(context, RunState::restore(continuation, &programs, now_ms(context))).await;
        state.budget.received(input.data().len());
        return Ok(state);
    }

    let began = context.info().start_time().and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
    let began = began.unwrap_or_default().as_millis() as i64;
    let options = Options::read(&parse(&bytes).map_err(unreadable)?, context.workflow_id(), began).map_err(refuse)?;
    let entry = options.start.entry.as_deref();
    let mut hash = match &options.program {
        Some(hash) => or_fail_task(context, programs.find(hash).map(|_| hash.clone())).await,
        None => pin(context, programs.choose(entry)).await?,
    };

    let member = options.conversation.as_ref().map(|id| Member::of(id, &context.info()));
    let joined = match &member {
        Some(member) => context.execute_activity(Membership::join, member.clone(), Membership::options()).await?,
        None => Blob::public(&Value::NULL),
    };
    let (size, conversation) = (input.data().len() + joined.data().len(), joined.value().map_err(unreadable)?);
    if let (Some(other), Some(id)) = (conversation.get("busy").and_then(Value::as_str), &options.conversation) {
        return Err(refuse(format!("the conversation {id} has the unfinished run {other}")));
    }
    // Only the conversation's state tells whether it has been handed to an entry, which may be in another program.
    if options.program.is_none() && entry.is_none() && conversation.get("handoff").is_some() {
        hash = pin(context, programs.choose(programs.handoff_entry(&conversation))).await?;
    }
    let program = or_fail_task(context, programs.find(&hash)).await;
    // A workflow's id may be used again, and a run's keys must not be.
    let run = options.start_run(program, &context.uuid4(), conversation).map_err(refuse)?;
    let mut state = RunState::new(run, options.capacity, member);
    state.budget.received(size);
    state.clock_shift_ms = state.active.run().now_ms().saturating_sub(began);
    Ok(state)
}

/// Records this worker's choice of a program, and returns its hash. In a replay, it returns the choice that the history has.
async fn pin(context: &Context, chosen: Result<&str, MissingProgram>) -> WorkflowResult<String> {
    if !context.is_replaying() {
        or_fail_task(context, chosen.clone()).await;
    }
    let chosen = match chosen {
        Ok(hash) => ProgramChoice::Ok(hash.to_owned()),
        Err(error) => ProgramChoice::Err(error.to_string()),
    };
    Ok(context.execute_local_activity(Activities::pin, chosen, LocalActivityOptions::default()).await?)
}

fn refuse(cause: impl Display) -> WorkflowTermination {
    ApplicationFailure::builder(cause.to_string()).type_name(REFUSED.to_owned()).non_retryable(true).build().into()
}

/// On an error, fails the task and not the workflow. Temporal then offers it to workers until one succeeds.
async fn or_fail_task<T>(context: &Context, result: Result<T, impl Display>) -> T {
    match result {
        Ok(value) => value,
        Err(cause) => {
            // The SDK's log names only Temporal's id of the execution.
            context.force_task_fail(format!("{cause} [run {}]", context.workflow_id()));
            std::future::pending().await
        }
    }
}
