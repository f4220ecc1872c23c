//! The workflow that is a run, and the updates and queries that clients can send to it.
//!
//! The workflow wraps the runtime's `ActiveRun`, which tracks the open requests. Each call becomes an activity, and all
//! timers share one Temporal timer. Temporal recovers a workflow by replaying its history, so this code must be
//! deterministic, and must go on scheduling what older histories recorded.
//!
//! A history has limits on its length and size. Before it reaches them, the workflow *continues as new*: it starts a new
//! *execution* whose input is a snapshot of the run.
//!
//! | File | Job |
//! |---|---|
//! | `options.rs`, `start.rs` | Read the input of an execution, and create or restore its run |
//! | `state.rs` | The state of a run, and its form between two executions |
//! | `context.rs` | The workflow's data, and its access to Temporal's time |
//! | `calls.rs` | Numbers each node's calls, and sends a call again if no worker served it |
//! | `answers.rs` | The update `answer` |
//! | `budget.rs` | How much of Temporal's limits the execution has used |
//! | `event_loop.rs` | Turns requests into activities and timers |
//! | `finish.rs` | Leaves the conversation, and reports the outcome |

mod answers;
mod budget;
mod calls;
mod context;
mod event_loop;
mod finish;
mod options;
mod start;
mod state;

use std::error::Error;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use temporalio_macros::workflow_methods;
use temporalio_sdk::{WorkflowContext, WorkflowContextView, WorkflowResult};

use self::answers::Stage;
pub use self::answers::{MAX_ANSWER, TIMED_OUT};
pub use self::context::FlowRun;
use self::context::{now_ms, with_state};
pub use self::finish::OUTCOME_TOO_LARGE;
pub use self::options::Options;
pub use self::start::REFUSED;
pub use self::state::running;
use crate::blob::{Blob, gzip};
use crate::programs::Programs;

type Refusal = Box<dyn Error + Send + Sync>;

/// A Temporal patch marker. Every history has it, except those that the first release began.
const SAFE_DEFAULTS: &str = "flowc.safe-defaults";

/// What is too large for one payload, and is fetched in pages.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum PagedData {
    Status,
    Snapshot,
}

#[workflow_methods(factory_only)]
impl FlowRun {
    #[run(name = "flowc.run")]
    pub async fn run(context: &mut WorkflowContext<Self>, input: Blob) -> WorkflowResult<Blob> {
        let is_current = context.patched(SAFE_DEFAULTS);
        let mut state = start::start(context, &input).await?;
        if !is_current {
            state.use_first_release_rules();
        }
        context.state_mut(|this| this.state = Some(state));
        let outcome = event_loop::drive(context).await?;
        finish::finish(context, outcome).await
    }

    /// A refusal here leaves no trace in the history.
    #[update_validator(answer)]
    fn check_answer(&self, context: &WorkflowContextView, input: &Blob) -> Result<(), Box<dyn Error + Send + Sync>> {
        Ok(self.state.as_ref().map_or(Ok(()), |state| {
            state.read_answer(input, Stage::Validate { execution: context.run_id() }).map(drop)
        })?)
    }

    /// Returns the id of the question. It may arrive with an execution's first task, before the run has been restored.
    #[update]
    pub async fn answer(
        context: &mut WorkflowContext<Self>,
        input: Blob,
    ) -> Result<String, Box<dyn Error + Send + Sync>> {
        context.wait_condition(|this| this.state.is_some()).await?;
        Ok(with_state(context, |state| state.answer(&input, now_ms(context)))?)
    }

    #[query]
    pub fn status(&self, context: &WorkflowContextView) -> Result<Blob, Box<dyn Error + Send + Sync>> {
        let json = self.paged_data(context, PagedData::Status)?;
        Ok(match self.state.as_ref().is_none_or(|state| json.len() <= state.budget.payload()) {
            true => Blob::plain(json),
            false => Blob::public(&flowc_vm::Object::from([("status", "tooLarge".into())]).into()),
        })
    }

    /// Returns as much of the gzipped data as fits, from an offset on.
    #[query]
    pub fn page(
        &self,
        context: &WorkflowContextView,
        from: (PagedData, usize),
    ) -> Result<Blob, Box<dyn Error + Send + Sync>> {
        let most = self.state.as_ref().map_or(usize::MAX, |state| state.budget.payload());
        Ok(Blob::binary(gzip(&self.paged_data(context, from.0)?).into_iter().skip(from.1).take(most).collect()))
    }
}

impl FlowRun {
    pub fn factory(programs: &Arc<Programs>) -> impl Fn() -> FlowRun + use<> {
        let programs = Arc::clone(programs);
        move || FlowRun { programs: Arc::clone(&programs), state: None, outcome: None }
    }

    fn paged_data(&self, context: &WorkflowContextView, what: PagedData) -> Result<Vec<u8>, Refusal> {
        let id = context.workflow_id();
        Ok(match (what, &self.outcome, &self.state) {
            (PagedData::Status, Some(outcome), _) => outcome.clone(),
            (PagedData::Status, None, Some(state)) => state.status(id).to_json()?.into(),
            (PagedData::Status, None, None) => running(id, None).to_json()?.into(),
            (PagedData::Snapshot, None, Some(state)) => state.snapshot(),
            (PagedData::Snapshot, ..) => Vec::new(),
        })
    }
}
