//! Locks a mutex even if a thread has panicked while holding it.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Poisoning can be ignored, since no code that holds one of this crate's locks can leave its data half changed.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
