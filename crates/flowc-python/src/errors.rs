//! The exceptions that the native module raises, and which error becomes which. Its own classes are defined in `_errors.py`.

use flowc_host::{RunError, TurnError};
use pyo3::PyErr;

pyo3::import_exception!(flowc, ConflictError);
pyo3::import_exception!(flowc, Error);
pyo3::import_exception!(flowc, LoadError);
pyo3::import_exception!(flowc, SetupError);
pyo3::import_exception!(flowc, StoreError);

pub fn value_error(cause: impl ToString) -> PyErr {
    pyo3::exceptions::PyValueError::new_err(cause.to_string())
}

/// `run` is the id of the stored run that the error concerns.
pub fn store_error(error: &flowc_host::StoreError, run: Option<&str>) -> PyErr {
    // The store words its advice on a changed batch for the command.
    let arguments = (error.to_string().replace("--allow-changes", "allow_changes=True"), run.map(str::to_owned));
    if error.is_conflict() { ConflictError::new_err(arguments) } else { StoreError::new_err(arguments) }
}

pub fn run_error(error: RunError, stored_run: Option<&str>) -> PyErr {
    match &error {
        RunError::Start(_) => value_error(error),
        RunError::Store(error) => store_error(error, stored_run),
        RunError::NotSetUp { run, node, .. } => SetupError::new_err((error.to_string(), run.clone(), node.clone())),
        _ => Error::new_err(error.to_string()),
    }
}

pub fn turn_error(error: TurnError, run: &str) -> PyErr {
    match error {
        TurnError::Run(error) => run_error(error, Some(run)),
        TurnError::Refused(error) => value_error(error),
        TurnError::NotWaitingOnUser(_) => {
            let advice = format!("continue it with `store.load`, or give it up with `flowc delete --abandon {run}`");
            ConflictError::new_err((format!("{error}; {advice}"), run.to_owned()))
        }
        _ => ConflictError::new_err((error.to_string(), run.to_owned())),
    }
}
