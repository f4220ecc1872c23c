//! The interface through which a [`Driver`](crate::Driver) saves a run as it goes.

use flowc_vm::{HostState, Outcome, Run, Value};

/// Saves a run's progress.
///
/// The driver calls it before sending requests and after receiving answers, so a crash never loses an answer, and
/// repeats only the requests that had none. If saving fails with an `E`, the run goes no further.
pub trait Checkpointer<E>: Send {
    /// Saves a run that is not finished.
    fn save(&mut self, run: &mut Run, checkpoint: &Checkpoint) -> Result<(), E>;

    /// Saves the outcome, and returns it as it was saved. That is a failure if the run left more than can be stored.
    fn finish(&mut self, run: &mut Run, outcome: Outcome) -> Result<Outcome, E>;
}

/// What the driver knows about a run and the VM does not.
#[non_exhaustive]
pub struct Checkpoint {
    /// Whether only a person's answer can take the run further.
    pub is_waiting_for_person: bool,
    /// The open questions as the JSON list `pending`.
    pub questions: Value,
    /// The times of its timers, and the settings that it keeps.
    pub host_state: HostState,
}
