//! Turns a run's journal into a test file, as `flowc show --as-test` prints it.
//!
//! A test cannot simply repeat the journal. It runs the latest flows from their start, without the retries, migrations
//! and forks that the run went through. Its mocks answer on a virtual clock, and its scripts really run. So the file is
//! made in these stages:
//!
//! 1. `recorded` reads the run's start and its answers from the journal.
//! 2. `reference` gives those answers, in order, to a new run of the bare VM. That is the run which the test must repeat.
//! 3. The crate's `mock_schedule` finds the delay that each mock needs to keep that order.
//! 4. The host runs the case as `flowc test` would. This is a *trial*.
//! 5. `expectations` keeps what the trial and the reference run agree on, so the test is known to pass.
//!
//! If the trial differs, the case is changed and tried again: first without `match` in its mocks, and then with mocks
//! for its scripts. The earliest case with the fewest differences is written.

mod expectations;
mod open_requests;
mod recorded;
mod reference;

use std::collections::BTreeSet;

use flowc_vm::{Object, Program, Start, StartError, Value};
use jiff::Timestamp;
use jiff::tz::Offset;

pub use self::expectations::RunLog;
use self::expectations::{Expectations, describe_end, ending_of};
use self::recorded::RecordedRun;
use self::reference::Reference;
use crate::journal::{Record, ReplayError};
use crate::mocks::{Mocks, MocksError};
use crate::yaml::Yaml;

/// This many scripts are given mocks one by one. If yet another differs, all of them are.
const MAX_SCRIPT_TRIALS: usize = 8;

/// Why no test can be made of a run. The message follows the name of the run, as in "the run 17 cannot be…".
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ExportError {
    /// The journal cannot be replayed.
    #[error(transparent)]
    Replay(#[from] ReplayError),
    /// The journal begins in the middle of the run.
    #[error("cannot be made into a test, because its start and its earlier answers were not kept")]
    StartNotKept,
    /// The flows that the run was moved to cannot start as it did.
    #[error("cannot be made into a test, because its latest flows cannot start as it did: {0}")]
    Start(#[from] StartError),
    /// An answer cannot be written as a mock.
    #[error("cannot be made into a test: {0}")]
    Mocks(#[from] MocksError),
    /// The recorded answers do not lead to the run's end again.
    #[error(
        "cannot be made into a test, because its latest flows do not repeat it. The run {recorded}. When the flows were \
         run from the start with its answers, they {repeated}"
    )]
    NotRepeatable {
        /// How the run ended, such as "succeeded".
        recorded: String,
        /// How the repetition ended.
        repeated: String,
    },
}

/// A case that the host must run, offline and with real scripts.
#[derive(Debug)]
#[non_exhaustive]
pub struct Trial<'a> {
    /// The flows.
    pub program: &'a Program,
    /// The entry to run.
    pub entry: &'a str,
    /// The run's input, ids, time and limits.
    pub start: Start,
    /// The answers.
    pub mocks: Mocks,
}

/// The choices in which the cases for one run differ.
#[derive(Clone, Default)]
struct Plan {
    /// The script nodes that get mocks, each as `Controller.node`.
    mocked_scripts: BTreeSet<String>,
    /// Whether the mocks of parallel branches rely on their order alone.
    omits_matches: bool,
}

struct Candidate {
    plan: Plan,
    reference: Reference,
    mocks: Value,
    trial: RunLog,
    expectations: Expectations,
}

/// Returns the text of a test file for a run of `entry`. `outcome` is what `flowc run` printed, if the run has finished.
///
/// `run_trial` must run a case with a driver whose observer fills in a [`RunLog`].
pub fn test_file(
    entry: &str,
    outcome: Option<&Value>,
    records: &[Record],
    mut run_trial: impl FnMut(Trial<'_>) -> Result<RunLog, StartError>,
) -> Result<String, ExportError> {
    let recorded = RecordedRun::read(entry, outcome, records)?;
    let recorded_ending = outcome.map(ending_of);
    let mut try_plan = |plan: Plan| -> Result<Candidate, ExportError> {
        let reference = Reference::run(&recorded, &plan)?;
        let (mocks, start) = (reference.mocks(), recorded.start().trace(reference.log.has_nodes()));
        let trial = run_trial(Trial { program: &recorded.program, entry, start, mocks: Mocks::from_value(&mocks)? })?;
        let expectations = Expectations::of(&reference, &trial, recorded_ending.as_deref());
        Ok(Candidate { expectations, plan, reference, mocks, trial })
    };
    let mut best = try_plan(Plan { mocked_scripts: recorded.unrepeatable_scripts.clone(), ..Plan::default() })?;
    for count in 1.. {
        let Some(script) = best.trial.first_other_script(&best.reference.log) else { break };
        let mut plan = best.plan;
        let is_new = plan.mocked_scripts.insert(script);
        if count == MAX_SCRIPT_TRIALS {
            plan.mocked_scripts.extend(recorded.scripts.iter().cloned());
        }
        best = try_plan(plan)?;
        if !is_new {
            break;
        }
    }
    let base = best.plan.clone();
    let with_mocked_scripts = Plan { mocked_scripts: recorded.scripts.clone(), ..base.clone() };
    let mut plans = vec![Plan { omits_matches: true, ..base.clone() }];
    if base.mocked_scripts != recorded.scripts {
        plans.extend([with_mocked_scripts.clone(), Plan { omits_matches: true, ..with_mocked_scripts }]);
    }
    for plan in plans {
        if best.expectations.distance() > 0 {
            best = std::cmp::min_by_key(best, try_plan(plan)?, |candidate| candidate.expectations.distance());
        }
    }
    let end = outcome.cloned().unwrap_or_else(|| best.reference.log.end());
    let repetitions = [best.reference.log.end(), best.trial.end()];
    match repetitions.iter().find(|repeated| ending_of(repeated) != ending_of(&end)) {
        Some(repeated) => {
            Err(ExportError::NotRepeatable { recorded: describe_end(&end), repeated: describe_end(repeated) })
        }
        None => Ok(write(&recorded, best)),
    }
}

fn write(recorded: &RecordedRun, Candidate { plan, reference, mocks, expectations, .. }: Candidate) -> String {
    let mut text = "\
# Replays a stored run offline. Save this in the project's folder as NAME.test.yaml, and run `flowc test` there.
# It expects what the run did, right or wrong. After you fix a flow, `flowc test --update` writes the new expectations.
"
    .to_owned();
    let mut remark = |subject: &str, names: Vec<Value>| {
        if !names.is_empty() {
            text += &format!("# {subject}: {}\n", Yaml::EXACT.inline(&names.into()));
        }
    };
    let scripts = plan.mocked_scripts.iter().map(|node| node.as_str().into());
    remark("These scripts have mocks, because running them again could give another run", scripts.collect());
    let differing = expectations.differing.iter().map(|&name| name.into());
    remark("These results depend on real time, so only the parts that do not are expected", differing.collect());
    if reference.was_stopped {
        text +=
            "# The run was stopped while it waited for an answer. A mock with `limit` stops it at the same place.\n";
    }

    let mut case = Object::from([("name", format!("the run {}", recorded.id).into())]);
    let options = recorded.options.to_object();
    for name in [
        "entry",
        "input",
        "vars",
        "message",
        "attachments",
        "conversation",
        "runId",
        "sessionId",
        "requestId",
        "limits",
    ] {
        options.get(name).into_iter().for_each(|option| case.insert(name, option.clone()));
    }
    let offset = Offset::from_seconds(60 * i32::from(recorded.options.utc_offset_minutes)).unwrap_or(Offset::UTC);
    let now = Timestamp::from_millisecond(recorded.start_ms()).unwrap_or_default();
    case.insert("now", now.display_with_offset(offset).to_string().into());
    if mocks.as_object().is_some_and(|nodes| !nodes.is_empty()) {
        case.insert("mocks", mocks);
    }
    case.insert("expect", expectations.expect.into());
    format!("{text}cases:{}\n", Yaml::EXACT.after_key(&vec![Value::from(case)].into(), 0))
}
