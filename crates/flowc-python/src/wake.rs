//! Waking the Python code that waits for a run, from any thread.

use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::task::Wake;

use pyo3::prelude::*;

use crate::lock;

const AWAKE: u8 = 0;
const RUNG: u8 = 1;
const ASLEEP: u8 = 2;

/// It takes the GIL only if Python is asleep, and then once.
#[derive(Default)]
pub struct Bell {
    state: AtomicU8,
    /// Locked only with the GIL.
    callback: Mutex<Option<Py<PyAny>>>,
}

impl Bell {
    pub fn call(&self, callback: Option<Py<PyAny>>) {
        self.get_up();
        let earlier = std::mem::replace(&mut *lock(&self.callback), callback);
        drop(earlier);
    }

    pub fn get_up(&self) {
        self.state.store(AWAKE, SeqCst);
    }

    /// Fails if it has rung since [`get_up`](Self::get_up).
    pub fn lie_down(&self) -> bool {
        self.state.compare_exchange(AWAKE, ASLEEP, SeqCst, SeqCst).is_ok()
    }
}

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        if self.state.swap(RUNG, SeqCst) == ASLEEP {
            Python::try_attach(|py| {
                let callback = lock(&self.callback).as_ref().map(|callback| callback.clone_ref(py));
                // It fails only if its event loop has closed, and then nobody is waiting.
                drop(callback.map(|callback| callback.call0(py)));
            });
        }
    }
}
