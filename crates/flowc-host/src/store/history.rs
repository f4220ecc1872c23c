//! Looks inside a stored run, as `flowc show` does. `flowc-runtime` does the work, from the run's journal.

use std::fmt;

use flowc_runtime::journal::Replay;
use flowc_runtime::timeline::{self, Timeline};
use flowc_store::StoreError;
use flowc_vm::{Program, Value};

use super::Store;

/// Everything that a store had about one run when it was read. Looking at it changes nothing and sends no request.
///
/// ```
/// use flowc_host::{Host, Project, Store};
/// use flowc_vm::{Start, Value};
/// # let folder = tempfile::tempdir()?;
/// # let store = Store::at(folder.path().join("store.db"));
/// # let project = Project::from_texts([("Shop.flow.yaml", "nodes:
/// #   main: {type: start, label: Main, next: price}
/// #   price: {type: tool, name: price, next: done}
/// #   done: {type: end, return: '{ result * 2 }'}")]);
/// # let program = flowc_compiler::compile(project.sources())?.program;
///
/// let host = Host::new().tool("price", |_: Value| Ok(4));
/// store.run(&host, &program, "Shop-Main", Start::new().run_id("order-17"), None)?;
///
/// let history = store.history("order-17")?;
/// let timeline = history.timeline()?;
/// assert!(timeline.steps().map(|step| step.place().node()).eq(["main", "price", "done"]));
/// assert_eq!(history.state_before(3)?.get("locals").unwrap().to_json()?, r#"{"result":4}"#);
/// assert!(history.to_test_file()?.contains("Shop.price"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct History {
    store: flowc_store::Store,
    pub(super) run: String,
    pub(super) stored: flowc_store::History,
}

/// A run's journal could be replayed only in part.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
#[non_exhaustive]
pub struct PartialTimeline {
    /// The steps up to where the replay stopped.
    pub timeline: Box<Timeline>,
    /// Why it stopped.
    pub cause: StoreError,
}

impl Store {
    /// Reads a run's history. This takes no lock, so it also works while a process is driving the run.
    pub fn history(&self, run: &str) -> Result<History, StoreError> {
        Ok(History { store: self.0.clone(), run: run.to_owned(), stored: self.0.history(run)? })
    }
}

impl History {
    /// Replays the run, and lists its steps.
    pub fn timeline(&self) -> Result<Timeline, PartialTimeline> {
        let flowc_store::History { summary, outcome, records, .. } = &self.stored;
        match Timeline::replay(summary, outcome.as_ref(), records) {
            (timeline, Ok(())) => Ok(timeline),
            (timeline, Err(cause)) => {
                Err(PartialTimeline { timeline: Box::new(timeline), cause: self.store.replay_error(&self.run, cause) })
            }
        }
    }

    /// The program with which the run would go on.
    pub fn program(&self) -> Result<Program, StoreError> {
        let restored =
            Replay::restore(&self.stored.records).map_err(|cause| self.store.replay_error(&self.run, cause))?;
        Ok(restored.run().program().clone())
    }

    /// The state just before a step: `{step, flow, node, type, branch, locals, dictionary, session, agent, conv, stack}`.
    pub fn state_before(&self, step: u64) -> Result<Value, StoreError> {
        timeline::state_before(&self.stored.records, step).map_err(|cause| self.store.replay_error(&self.run, cause))
    }
}

impl fmt::Debug for History {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("History").field("run", &self.run).finish_non_exhaustive()
    }
}
