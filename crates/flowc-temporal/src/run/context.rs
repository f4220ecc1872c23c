//! The workflow's data, and what the other modules of the workflow need from Temporal's context.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use temporalio_macros::workflow;
use temporalio_sdk::{ActivityOptions, WorkflowContext, WorkflowResult};

use super::state::RunState;
use crate::activities::Activities;
use crate::programs::Programs;

pub type Context = WorkflowContext<FlowRun>;

#[workflow]
pub struct FlowRun {
    pub(super) programs: Arc<Programs>,
    /// It is `None` until the run has been created or restored.
    pub(super) state: Option<RunState>,
    /// The JSON that `flowc run` would print.
    pub(super) outcome: Option<Vec<u8>>,
}

pub fn with_state<T>(context: &Context, work: impl FnOnce(&mut RunState) -> T) -> T {
    context.state_mut(|this| work(this.state.as_mut().expect("the run has begun")))
}

pub fn now_ms(context: &Context) -> i64 {
    let since = context.workflow_time().and_then(|now| now.duration_since(SystemTime::UNIX_EPOCH).ok());
    since.unwrap_or_default().as_millis() as i64
}

/// Ends this workflow task, and returns in the next.
pub async fn next_task(context: &Context) -> WorkflowResult<()> {
    let options = ActivityOptions::start_to_close_timeout(Duration::from_secs(10));
    context.execute_activity(Activities::pause, (), options).await?;
    with_state(context, |state| state.budget.begin_task(context.history_length()));
    Ok(())
}
