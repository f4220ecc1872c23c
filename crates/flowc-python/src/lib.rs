//! `flowc._native`: what the Python package in `python/flowc` is built on. `_native.pyi` has its signatures.
//!
//! It calls Python code only to wake a caller that is asleep. Tools, models and events are handed over as data, so the package calls
//! them on the caller's own thread or event loop.

mod call_queue;
mod convert;
mod loaded;
mod options;
mod program;
mod report;
mod task;
mod waker;

pyo3::import_exception!(flowc, Error);
pyo3::import_exception!(flowc, LoadError);

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::program::{Program, compile_paths, compile_texts, load};
    #[pymodule_export]
    use crate::report::Report;
    #[pymodule_export]
    use crate::task::Task;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}

fn value_error(cause: impl ToString) -> pyo3::PyErr {
    pyo3::exceptions::PyValueError::new_err(cause.to_string())
}

/// No code that holds one of these locks can leave its data half changed.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
