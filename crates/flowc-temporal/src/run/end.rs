//! Leaving the conversation, and reporting the outcome.

use flowc_vm::Outcome;
use temporalio_common::data_converters::MultiArgs2;
use temporalio_sdk::{ApplicationFailure, WorkflowResult};

use super::{Context, next_task, with_live};
use crate::blob::Blob;
use crate::conversation::Membership;

/// The type of the workflow's failure if the outcome must be fetched in pages.
pub const OUTCOME_TOO_LARGE: &str = "OutcomeTooLarge";

/// Of a failure's message. The outcome has all of it.
const LONGEST_MESSAGE: usize = 1000;

pub async fn end(context: &Context, mut outcome: Outcome) -> WorkflowResult<Blob> {
    let (member, limit) = with_live(context, |live| (live.member.clone(), live.budget.payload()));
    // A run that does not leave has changed nothing, and the next takes its place.
    if let Some(member) = member {
        // Half the limit leaves room for the requests and the snapshots that hold the transcript too.
        let may_shorten = !with_live(context, |live| live.is_from_first_release);
        let within =
            |limit| may_shorten.then(|| outcome.conversation_that_fits(|state| Blob::exact(state, limit).ok()))?;
        match within(limit / 2)
            .or_else(|| within(limit))
            .map_or_else(|| Blob::exact(&outcome.conversation(), limit), Ok)
        {
            Ok((state, _)) => {
                make_room(context, state.data().len()).await?;
                context.execute_activity(Membership::leave, MultiArgs2(member, state), Membership::options()).await?;
                with_live(context, |live| live.budget.note_task(context.history_length()));
            }
            Err(error) => {
                let cause = error.describe("the conversation") + "; it stays as it was before this run";
                outcome = with_live(context, |live| live.run.stop(&cause));
            }
        }
    }

    let mut json = Vec::new();
    let failure = outcome.write_json(&mut json).err().or_else(|| outcome.result().err().cloned());
    context.state_mut(|own| own.outcome = Some(json.clone()));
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
    make_room(context, json.len()).await?;
    let Some(failure) = failure else { return Ok(Blob::plain(json)) };
    let message = failure.message()[..failure.message().floor_char_boundary(LONGEST_MESSAGE)].to_owned();
    Err(fail(failure.kind().name(), message).details(Blob::plain(json)).build().into())
}

async fn make_room(context: &Context, bytes: usize) -> WorkflowResult<()> {
    if with_live(context, |live| live.budget.fits_in_task(bytes)) { Ok(()) } else { next_task(context).await }
}
