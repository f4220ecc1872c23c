//! Lets another thread stop a run that is being driven, as Ctrl-C does in a chat.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Waker;

use futures_util::task::AtomicWaker;

/// While it is raised, a driver ends its run with a `LimitError`. It serves one run at a time, and clones share it.
#[derive(Clone, Default)]
pub struct StopSignal(Arc<(AtomicBool, AtomicWaker)>);

impl StopSignal {
    /// Raises the signal, and wakes the driver. Returns whether the signal was raised already.
    pub fn raise(&self) -> bool {
        let was_raised = self.0.0.swap(true, Ordering::SeqCst);
        self.0.1.wake();
        was_raised
    }

    /// Lowers the signal, so that the next run can go on. Returns whether it was raised.
    pub fn lower(&self) -> bool {
        self.0.0.swap(false, Ordering::SeqCst)
    }

    /// Whether the signal is raised. If it is raised later, `waker` is woken.
    pub(crate) fn poll(&self, waker: &Waker) -> bool {
        self.0.1.register(waker);
        self.0.0.load(Ordering::SeqCst)
    }
}
