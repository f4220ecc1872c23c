//! Shows what a run did, by replaying its [journal](crate::journal).
//!
//! A [`Timeline`] lists the run's *steps*. A step is one visit to a node, with the requests, answers and output of that
//! visit. [`state_before`] gives the run's variables and call stack at any step.
//!
//! | Module | Job |
//! |---|---|
//! | `step` | The data of one step, and the list of steps, whose memory is bounded |
//! | `builder` | Assigns each event of a replay to its step |
//! | `excerpt` | Copies what is new in a request or an answer |
//! | `json`, `text` | The two forms of a timeline |
//! | `state` | The state before a step |

mod builder;
mod excerpt;
mod json;
mod state;
mod step;
mod text;

use flowc_vm::Value;
use flowc_vm::protocol::{Usage, UsageTotals};

use self::builder::Builder;
pub use self::state::state_before;
use self::step::StepList;
pub use self::step::TimelineStep;
use crate::journal::{Record, Replay, ReplayError};

/// The steps that a run took. Its `Display` form is the text that `flowc show` prints.
///
/// A timeline keeps a run's first million steps and its last 10,000. It keeps fewer if the data of the first exceeds
/// 256 MiB, or that of the last 64 MiB.
#[derive(Debug)]
pub struct Timeline {
    summary: Value,
    outcome: Value,
    steps: StepList,
    /// The sum over all answers, including those that a retry discarded.
    usage: Option<UsageTotals>,
    repeated_sends: u64,
    /// The time from the first record to the last.
    duration_ms: i64,
    /// Why the steps end early, if the replay failed.
    replay_error: Option<String>,
}

impl Timeline {
    /// Replays a journal. If that fails, the timeline has the steps up to the failure.
    ///
    /// `summary` is the run's `{run, status, entry, conversation, started, updated, pending}`, and `outcome` is what
    /// `flowc run` printed if the run has finished.
    pub fn replay(summary: &Value, outcome: Option<&Value>, records: &[Record]) -> (Timeline, Result<(), ReplayError>) {
        let time = |record: Option<&Record>| record.map_or(0, |record| record.at_ms);
        let mut builder = Builder::new(time(records.first()));
        let replayed = if records.is_empty() {
            builder.note_missing_journal();
            Ok(())
        } else {
            Replay::from_start(records).and_then(|mut replay| replay.finish(|at_ms, what| builder.add(at_ms, what)))
        };
        let (steps, usage, repeated_sends) = builder.finish();
        let timeline = Timeline {
            summary: summary.without_file_data(),
            outcome: outcome.map(Value::without_file_data).unwrap_or_default(),
            steps,
            usage,
            repeated_sends,
            duration_ms: time(records.last()).saturating_sub(time(records.first())).max(0),
            replay_error: replayed.as_ref().err().map(|error| format!("the run {error}")),
        };
        (timeline, replayed)
    }

    /// The steps that are kept, in order.
    pub fn steps(&self) -> impl Iterator<Item = &TimelineStep> {
        self.steps.iter()
    }

    /// How many steps the run took, including any that are left out.
    pub fn step_count(&self) -> u64 {
        self.steps.count()
    }

    /// How many steps between the first ones and the last ones are left out.
    pub fn omitted_steps(&self) -> u64 {
        self.steps.omitted()
    }

    /// How many times a request was sent again because the run had stopped before its answer was saved.
    ///
    /// This is an upper bound, since a journal does not say whether a request had left the process.
    pub fn repeated_sends(&self) -> u64 {
        self.repeated_sends
    }

    /// The tokens that the run's models used, if any reported them.
    pub fn usage(&self) -> Option<Usage> {
        self.usage.as_ref().map(UsageTotals::total)
    }

    /// As [`usage`](Self::usage), with the tokens of each model.
    pub fn usage_totals(&self) -> Option<&UsageTotals> {
        self.usage.as_ref()
    }
}
