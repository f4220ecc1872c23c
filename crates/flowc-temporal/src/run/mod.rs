//! The workflow that is a run, and what clients can send to it.
//!
//! | File | Job |
//! |---|---|
//! | `options.rs`, `begin.rs` | The input of a new run, and the way from any input to a run under way |
//! | `live.rs` | A run under way, and its form between two executions |
//! | `answers.rs` | The update `answer` |
//! | `ledger.rs` | Its open requests and their times |
//! | `budget.rs` | How much of Temporal's limits it has used |
//! | `drive.rs` | The loop that turns requests into activities and timers |
//! | `end.rs` | Leaving the conversation, and reporting the outcome |

mod answers;
mod begin;
mod budget;
mod drive;
mod end;
mod ledger;
mod live;
mod options;

use std::error::Error;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use flowc_vm::{Object, Value};
use serde::{Deserialize, Serialize};
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{ActivityOptions, WorkflowContext, WorkflowContextView, WorkflowResult};

pub use self::answers::{LARGEST_ANSWER, TIMED_OUT};
pub use self::begin::REFUSED;
pub use self::budget::Capacity;
pub use self::end::OUTCOME_TOO_LARGE;
use self::live::Live;
pub use self::options::Options;
use crate::blob::{Blob, gzip};
use crate::programs::Programs;
use crate::requests::Requests;

type Context = WorkflowContext<FlowRun>;
type Refusal = Box<dyn Error + Send + Sync>;

/// Temporal's patch marker, which every history has that a release after the first began.
const SAFE_DEFAULTS: &str = "flowc.safe-defaults";

#[workflow]
pub struct FlowRun {
    programs: Arc<Programs>,
    live: Option<Live>,
    /// As `flowc run` prints it.
    outcome: Option<Vec<u8>>,
}

/// What is too large for one payload, and is fetched in pages.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Bulk {
    Status,
    Snapshot,
}

#[workflow_methods(factory_only)]
impl FlowRun {
    #[run(name = "flowc.run")]
    pub async fn run(context: &mut WorkflowContext<Self>, input: Blob) -> WorkflowResult<Blob> {
        let is_current = context.patched(SAFE_DEFAULTS);
        let mut live = begin::begin(context, &input).await?;
        if !is_current {
            live.use_first_release_rules();
        }
        context.state_mut(|own| own.live = Some(live));
        let outcome = drive::drive(context).await?;
        end::end(context, outcome).await
    }

    /// A refusal here leaves no trace in the history.
    #[update_validator(answer)]
    fn check_answer(&self, context: &WorkflowContextView, input: &Blob) -> Result<(), Box<dyn Error + Send + Sync>> {
        Ok(self.live.as_ref().map_or(Ok(()), |live| live.read_answer(input, Some(context.run_id())).map(drop))?)
    }

    /// Gives the id of the question. It may arrive with an execution's first task, before the run has been restored.
    #[update]
    pub async fn answer(
        context: &mut WorkflowContext<Self>,
        input: Blob,
    ) -> Result<String, Box<dyn Error + Send + Sync>> {
        context.wait_condition(|own| own.live.is_some()).await?;
        Ok(with_live(context, |live| live.answer(&input, now_ms(context)))?)
    }

    #[query]
    pub fn status(&self, context: &WorkflowContextView) -> Result<Blob, Box<dyn Error + Send + Sync>> {
        let json = self.bulk(context, Bulk::Status)?;
        Ok(match self.live.as_ref().is_none_or(|live| json.len() <= live.budget.payload()) {
            true => Blob::plain(json),
            false => Blob::public(&Object::from([("status", "tooLarge".into())]).into()),
        })
    }

    /// The gzip of something, from an offset on for as much as fits.
    #[query]
    pub fn page(
        &self,
        context: &WorkflowContextView,
        from: (Bulk, usize),
    ) -> Result<Blob, Box<dyn Error + Send + Sync>> {
        let most = self.live.as_ref().map_or(usize::MAX, |live| live.budget.payload());
        Ok(Blob::binary(gzip(&self.bulk(context, from.0)?).into_iter().skip(from.1).take(most).collect()))
    }
}

impl FlowRun {
    pub fn factory(programs: &Arc<Programs>) -> impl Fn() -> FlowRun + use<> {
        let programs = Arc::clone(programs);
        move || FlowRun { programs: Arc::clone(&programs), live: None, outcome: None }
    }

    fn bulk(&self, context: &WorkflowContextView, what: Bulk) -> Result<Vec<u8>, Refusal> {
        let id = context.workflow_id();
        Ok(match (what, &self.outcome, &self.live) {
            (Bulk::Status, Some(outcome), _) => outcome.clone(),
            (Bulk::Status, None, Some(live)) => live.status(id).to_json()?.into(),
            (Bulk::Status, None, None) => running(id, None).to_json()?.into(),
            (Bulk::Snapshot, None, Some(live)) => live.snapshot(),
            (Bulk::Snapshot, ..) => Vec::new(),
        })
    }
}

/// The status of a run that neither has finished nor waits for a person. `cause` is what keeps it back, if anything.
pub fn running(id: &str, cause: Option<&str>) -> Value {
    Object::from([("status", "running".into()), ("run", id.into()), ("cause", cause.map_or(Value::NULL, Value::from))])
        .into()
}

fn with_live<T>(context: &Context, work: impl FnOnce(&mut Live) -> T) -> T {
    context.state_mut(|own| work(own.live.as_mut().expect("the run has begun")))
}

fn now_ms(context: &Context) -> i64 {
    let since = context.workflow_time().and_then(|now| now.duration_since(SystemTime::UNIX_EPOCH).ok());
    since.unwrap_or_default().as_millis() as i64
}

/// Ends this workflow task, and returns in the next.
async fn next_task(context: &Context) -> WorkflowResult<()> {
    let options = ActivityOptions::start_to_close_timeout(Duration::from_secs(10));
    context.execute_activity(Requests::pause, (), options).await?;
    with_live(context, |live| live.budget.note_task(context.history_length()));
    Ok(())
}
