//! The hook through which a run is saved as it goes.

use flowc_vm::{HostState, Outcome, Run, Value};

use crate::RunError;

/// Is told of a run before any of its requests goes out, and after its answers. If it fails, the run goes no further.
pub(crate) trait Keeper: Send {
    fn commit(&mut self, run: &mut Run, standing: &Standing) -> Result<(), RunError>;

    /// Gives the outcome as it was kept, which is a failure if the run left too much to keep.
    fn finish(&mut self, run: &mut Run, outcome: Outcome) -> Result<Outcome, RunError>;
}

/// What the host knows of a run that its snapshot does not.
#[cfg_attr(not(feature = "store"), expect(dead_code))]
pub(crate) struct Standing {
    /// Whether only a person can take it further.
    pub is_idle: bool,
    /// `pending`, as `flowc run` prints it.
    pub questions: Value,
    /// Its timers and settings.
    pub state: HostState,
}
