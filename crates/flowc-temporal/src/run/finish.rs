//! Ends a run: it hands the state back to its conversation, and reports the outcome as the workflow's result or failure.

use flowc_vm::Outcome;
use temporalio_common::data_converters::MultiArgs2;
use temporalio_sdk::{ApplicationFailure, WorkflowResult};

use super::context::{Context, next_task, with_state};
use crate::blob::Blob;
use crate::conversation::Membership;

/// The type of the workflow's failure if the outcome must be fetched in pages.
pub const OUTCOME_TOO_LARGE: &str = "OutcomeTooLarge";

/// The most bytes of a failure's message. The outcome has the whole message.
const MAX_MESSAGE: usize = 1000;

pub async fn finish(context: &Context, mut outcome: Outcome) -> WorkflowResult<Blob> {
    let (member, limit) = with_state(context, |state| (state.member.clone(), state.budget.payload()));
    // A run that does not leave has changed nothing, and the next takes its place.
    if let Some(member) = member {
        // Half the limit leaves room for the requests and the snapshots that hold the transcript too.
        let may_shorten = !with_state(context, |state| state.is_from_first_release);
        let within =
            |limit| may_shorten.then(|| outcome.conversation_that_fits(|state| Blob::exact(state, limit).ok()))?;
        match within(limit / 2)
            .or_else(|| within(limit))
            .map_or_else(|| Blob::exact(&outcome.conversation(), limit), Ok)
        {
            Ok((conversation, _)) => {
                yield_unless_it_fits(context, conversation.data().len()).await?;
                context
                    .execute_activity(Membership::leave, MultiArgs2(member, conversation), Membership::options())
                    .await?;
                with_state(context, |state| state.budget.begin_task(context.history_length()));
            }
            Err(error) => {
                let cause = error.describe("the conversation") + "; it stays as it was before this run";
                outcome = with_state(context, |state| state.active.run_mut().stop(&cause));
            }
        }
    }

    let mut json = Vec::new();
    let failure = outcome.write_json(&mut json).err().or_else(|| outcome.result().err().cloned());
    context.state_mut(|this| this.outcome = Some(json.clone()));
    let fail =
        |kind: &str, message| ApplicationFailure::builder(message).type_name(kind.to_owned()).non_retryable(true);
    if json.len() > limit {
        let (status, size) = (if failure.is_some() { "has failed" } else { "is done" }, json.len());
        let message = format!(
            "the flow {status}, but its outcome is {size} bytes, and Temporal can take {limit}; `flowc-temporal result` \
             fetches it whole"
        );
        return Err(fail(OUTCOME_TOO_LARGE, message).build().into());
    }
    yield_unless_it_fits(context, json.len()).await?;
    let Some(failure) = failure else { return Ok(Blob::plain(json)) };
    let message = failure.message()[..failure.message().floor_char_boundary(MAX_MESSAGE)].to_owned();
    Err(fail(failure.kind().name(), message).details(Blob::plain(json)).build().into())
}

async fn yield_unless_it_fits(context: &Context, bytes: usize) -> WorkflowResult<()> {
    if with_state(context, |state| state.budget.fits_in_task(bytes)) { Ok(()) } else { next_task(context).await }
}
