//! Stored runs as an embedder sees them. This joins `flowc-store` to a [`Host`].

mod history;
mod repair;
mod test_export;
mod unsaved;

use std::path::Path;
use std::time::{Duration, SystemTime};

use flowc_runtime::Driver;
use flowc_runtime::journal::RestoredRun;
use flowc_store::{RunCheckpointer, StoreError, StoredRun};
use flowc_vm::{Program, Start, Value};

pub use self::history::{History, PartialTimeline};
pub use self::repair::{Migration, RepairError};
pub use self::test_export::TestExportError;
pub use self::unsaved::UnsavedRun;
use crate::error::RunError;
use crate::host::Host;
use crate::progress::{Progress, WaitingRun};

/// A file of stored runs and conversations. It is made and opened only when first needed. Clones share a connection.
///
/// ```
/// use flowc_host::{Host, Project, Store};
/// use flowc_vm::Start;
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("store.db");
/// # let project = Project::from_texts([("Chat.flow.yaml", "nodes:
/// #   main: {type: start, label: Main, next: echo}
/// #   echo: {type: say, text: '{{ sys.query }}'}")]);
/// # let program = flowc_compiler::compile(project.sources())?.program;
///
/// let store = Store::at(path);
/// let progress = store.run(&Host::new(), &program, "Chat-Main", Start::new().message("Hello"), Some("ann"))?;
/// assert_eq!(progress.finished().unwrap().output(), ["Hello".into()]);
/// assert_eq!(store.runs()?.len(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Store(pub(crate) flowc_store::Store);

/// A run as a store has it.
#[derive(Debug)]
#[non_exhaustive]
pub enum Stored {
    /// It is over. This is the object that `flowc run` printed.
    Finished(Value),
    /// It waits for a person or was interrupted. This process holds its lock until it is dropped. Pass it to [`Host::resume`].
    Unfinished(WaitingRun),
}

impl Store {
    /// The file in which the `flowc` command keeps runs by default. A folder of that name keeps itself out of git.
    pub const DEFAULT_PATH: &str = flowc_store::DEFAULT_PATH;

    /// The store in this file.
    pub fn at(path: impl AsRef<Path>) -> Store {
        Store(flowc_store::Store::at(path.as_ref()))
    }

    /// As [`Host::run`], saving the run as it goes.
    ///
    /// With a conversation, the run starts from its `agent.`, `conv.` and transcript, and leaves its own there when it
    /// ends. A conversation has one unfinished run at a time.
    pub fn run(
        &self,
        host: &Host,
        program: &Program,
        entry: &str,
        start: Start,
        conversation: Option<&str>,
    ) -> Result<Progress, RunError> {
        host.resume(self.prepare(host, program, entry, start, conversation)?)
    }

    /// As [`run`](Self::run), but only creates the run. Pass it to [`Host::resume`] or [`Host::resume_async`].
    pub fn prepare(
        &self,
        host: &Host,
        program: &Program,
        entry: &str,
        start: Start,
        conversation: Option<&str>,
    ) -> Result<WaitingRun, RunError> {
        let (membership, state) = conversation.map(|id| self.0.join_conversation(id)).transpose()?.unzip();
        let mut waiting = host.prepare(program, entry, conversation.into_iter().fold(start, Start::session_id))?;
        let checkpointer = RunCheckpointer::new(&self.0, waiting.id(), entry, membership);
        waiting.driver.save_from_start(Box::new(checkpointer));
        if let Some(state) = state.filter(|state| !state.is_null()) {
            waiting.driver.continue_conversation(&state)?;
        }
        Ok(waiting)
    }

    /// Saves a waiting run of `entry` that was started without a store. It is saved now, and as it goes on.
    ///
    /// Its history begins here. Use an [`UnsavedRun`] to keep the earlier steps too.
    pub fn insert(&self, waiting: &mut WaitingRun, entry: &str) -> Result<(), RunError> {
        let checkpointer = RunCheckpointer::new(&self.0, waiting.id(), entry, None);
        waiting.driver.save_from_now(Box::new(checkpointer))
    }

    /// Loads a stored run, with the program that it was stored with. This fails if another process is driving it.
    pub fn load(&self, host: &Host, run: &str) -> Result<Stored, StoreError> {
        Ok(match self.0.load(run)? {
            StoredRun::Finished(outcome) => Stored::Finished(outcome),
            StoredRun::Open(open) => Stored::Unfinished(waiting_run(host, open.restored, open.checkpointer)),
        })
    }

    /// Every run, oldest first, as `{run, status, entry, conversation, started, updated, pending}`.
    ///
    /// The status is `running`, `interrupted` (its process died), `waiting`, `done` or `failed`.
    pub fn runs(&self) -> Result<Vec<Value>, StoreError> {
        self.0.runs()
    }

    /// The entry to which an agent has handed a conversation. Start its next run there, unless the user names an entry.
    pub fn handoff_entry<'a>(&self, program: &'a Program, conversation: &str) -> Result<Option<&'a str>, StoreError> {
        if !program.has_handoffs() {
            return Ok(None);
        }
        Ok(program.handoff_entry(&self.0.join_conversation(conversation)?.1))
    }

    /// The id of a conversation's run that waits, runs or was interrupted.
    pub fn unfinished_run(&self, conversation: &str) -> Result<Option<String>, StoreError> {
        self.0.unfinished_run(conversation)
    }

    /// Whether a run has been saved since `time`.
    ///
    /// If so, an answer that was given at that time and does not name its question by id may have been meant for an
    /// earlier question. Ask this after [`load`](Self::load), when no other process can change the run.
    pub fn has_changed_since(&self, run: &str, time: SystemTime) -> Result<bool, StoreError> {
        self.0.has_changed_since(run, time)
    }

    /// Deletes a run. An unfinished one needs `abandon`, and one that a process is running is never deleted.
    ///
    /// If an abandoned run's model had called tools, its conversation keeps what it would of a run that failed there.
    pub fn delete_run(&self, run: &str, abandon: bool) -> Result<(), StoreError> {
        self.0.delete_run(run, abandon)
    }

    /// Deletes a conversation with its runs, of which an unfinished one needs `abandon`.
    pub fn delete_conversation(&self, conversation: &str, abandon: bool) -> Result<(), StoreError> {
        self.0.delete_conversation(conversation, abandon)
    }

    /// Deletes every run that is done or has failed, and returns how many. Conversations stay.
    pub fn delete_finished_runs(&self) -> Result<usize, StoreError> {
        self.delete_finished_runs_older_than(Duration::ZERO)
    }

    /// As [`delete_finished_runs`](Self::delete_finished_runs), for the runs that finished at least `age` ago.
    pub fn delete_finished_runs_older_than(&self, age: Duration) -> Result<usize, StoreError> {
        self.0.delete_finished_runs(age)
    }
}

fn waiting_run(host: &Host, restored: RestoredRun, checkpointer: RunCheckpointer) -> WaitingRun {
    let now_ms = host.now(restored.run().program()).unix_ms();
    WaitingRun { driver: Box::new(Driver::restore_stored(restored, Box::new(checkpointer), &host.environment, now_ms)) }
}
