//! The state of a run that has finished or waits, which Python's `Outcome` wraps.
//!
//! Each part is converted to a Python object only when it is read.

use std::sync::Arc;

use flowc_compiler::render_failure;
use flowc_host::WaitingRun;
use flowc_vm::{Outcome, Value};
use pyo3::prelude::*;

use crate::convert::to_python;
use crate::errors::Error;
use crate::loaded::Loaded;

#[pyclass(frozen, module = "flowc._native")]
pub struct Report {
    /// What `flowc run` prints, which is within the output limit.
    printed: Value,
    run_id: Value,
    finished: Option<(Outcome, Arc<Loaded>)>,
}

impl Report {
    pub fn finished(outcome: Outcome, run_id: &str, loaded: &Arc<Loaded>) -> Report {
        let outcome = outcome.within_limit();
        Report { printed: outcome.to_value(), run_id: run_id.into(), finished: Some((outcome, Arc::clone(loaded))) }
    }

    pub fn waiting(run: &WaitingRun) -> PyResult<Report> {
        Ok(Report {
            printed: bounded(run.to_value(), "questions and output")?,
            run_id: run.id().into(),
            finished: None,
        })
    }
}

fn bounded(value: Value, what: &str) -> PyResult<Value> {
    value.to_json().map(|_| value).map_err(|error| Error::new_err(format!("the run's {what}: {error}")))
}

#[pymethods]
impl Report {
    fn part<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        match (name, &self.finished) {
            ("run", _) => to_python(py, &self.run_id),
            ("conversation", Some((outcome, _))) => to_python(py, &bounded(outcome.conversation(), name)?),
            _ => to_python(py, self.printed.get(name).unwrap_or(&Value::NULL)),
        }
    }

    fn whole<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, &self.printed)
    }

    fn rendered_error(&self) -> Option<String> {
        let (outcome, loaded) = self.finished.as_ref()?;
        Some(render_failure(outcome.result().err()?, &loaded.program, &loaded.render_options))
    }
}
