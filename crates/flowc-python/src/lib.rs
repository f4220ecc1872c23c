//! `flowc._native`: what the Python package in `python/flowc` is built on. `_native.pyi` has its signatures.
//!
//! It calls Python code only to wake a caller that is asleep. Tools, models and events are handed over as data, so the package calls
//! them on the caller's own thread or event loop.

mod batch;
mod call_queue;
mod convert;
mod errors;
mod loaded;
mod mutex;
mod options;
mod program;
mod report;
mod store_file;
mod stored_run;
mod task;
mod tools;
mod waker;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::batch::Batch;
    #[pymodule_export]
    use crate::program::{Program, compile_paths, compile_texts, load};
    #[pymodule_export]
    use crate::report::Report;
    #[pymodule_export]
    use crate::store_file::list_runs;
    #[pymodule_export]
    use crate::stored_run::{inspect_run, resume_run};
    #[pymodule_export]
    use crate::task::Task;

    #[pymodule_export]
    const DEFAULT_STORE: &str = flowc_host::Store::DEFAULT_PATH;
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
