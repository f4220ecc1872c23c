//! Wakes the Python code that waits for a run, from any thread.
//!
//! Calling Python needs the GIL, which is slow to take. So the waker calls back only if Python is really asleep, and then
//! only once. A wake-up that comes earlier is remembered, and stops Python from going to sleep.

use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::task::Wake;

use pyo3::prelude::*;

use crate::mutex::lock;

const AWAKE: u8 = 0;
const NOTIFIED: u8 = 1;
const ASLEEP: u8 = 2;

#[derive(Default)]
pub struct PythonWaker {
    state: AtomicU8,
    /// This is locked only while the GIL is held.
    callback: Mutex<Option<Py<PyAny>>>,
}

impl PythonWaker {
    pub fn set_callback(&self, callback: Option<Py<PyAny>>) {
        self.reset();
        let earlier = std::mem::replace(&mut *lock(&self.callback), callback);
        drop(earlier);
    }

    pub fn reset(&self) {
        self.state.store(AWAKE, SeqCst);
    }

    /// Returns false if a wake-up has come since [`reset`](Self::reset).
    pub fn try_sleep(&self) -> bool {
        self.state.compare_exchange(AWAKE, ASLEEP, SeqCst, SeqCst).is_ok()
    }
}

impl Wake for PythonWaker {
    fn wake(self: Arc<Self>) {
        if self.state.swap(NOTIFIED, SeqCst) == ASLEEP {
            Python::try_attach(|py| {
                let callback = lock(&self.callback).as_ref().map(|callback| callback.clone_ref(py));
                // It fails only if its event loop has closed, and then nobody is waiting.
                drop(callback.map(|callback| callback.call0(py)));
            });
        }
    }
}
