//! A run that Python drives.
//!
//! Python calls `advance`, which takes the runtime's steps without the GIL until the run stops, must sleep, or has messages
//! for Python. Python then serves those messages, hands in the answers, and advances again.

use std::sync::{Arc, Mutex, MutexGuard};
use std::task::Waker;
use std::time::{Duration, Instant};

use flowc_host::{WaitingRun, low_level};
use flowc_runtime::Step;
use flowc_vm::Answer;
use pyo3::exceptions::{PyRuntimeError, PyTimeoutError};
use pyo3::prelude::*;

use crate::call_queue::CallQueue;
use crate::convert::{to_python, to_value};
use crate::errors::{Error, value_error};
use crate::options::Setup;
use crate::report::Report;
use crate::waker::PythonWaker;

#[pyclass(frozen, module = "flowc._native")]
pub struct Task {
    /// It is `None` once the run has finished or been cancelled.
    run: Mutex<Option<WaitingRun>>,
    setup: Setup,
    waker: Arc<PythonWaker>,
}

#[derive(IntoPyObject)]
enum Advanced {
    /// The seconds for which there is nothing to do, unless the callback is called.
    Sleep(f64),
    Ended(Report),
}

impl Task {
    pub fn new(run: WaitingRun, setup: Setup) -> Task {
        Task { run: Mutex::new(Some(run)), setup, waker: Arc::default() }
    }

    /// Returns the queue for Python to hand something in. Python advances the run next anyway, so the waker is reset: its
    /// callback must not run on Python's own thread, where it would swallow a Ctrl-C.
    fn queue(&self) -> &CallQueue {
        self.waker.reset();
        &self.setup.queue
    }

    /// Locks the run. This never waits, since the holder of the lock may need the GIL.
    fn run(&self) -> PyResult<MutexGuard<'_, Option<WaitingRun>>> {
        self.run.try_lock().map_err(|_| PyRuntimeError::new_err("another thread is using this run"))
    }

    fn with_run<T>(&self, work: impl FnOnce(&mut WaitingRun) -> PyResult<T>) -> PyResult<T> {
        work(self.run()?.as_mut().ok_or_else(already_over)?)
    }

    fn step_for(&self, time: Duration) -> PyResult<Advanced> {
        let (mut place, waker, mut began) = (self.run()?, Waker::from(Arc::clone(&self.waker)), None);
        let run = place.as_mut().ok_or_else(already_over)?;
        loop {
            self.waker.reset();
            match low_level::step(&self.setup.host, run, &waker).map_err(|error| Error::new_err(error.to_string()))? {
                Step::Waiting => return Report::waiting(run).map(Advanced::Ended),
                Step::Finished(outcome) => {
                    let report = Report::finished(outcome, run.id(), &self.setup.loaded);
                    *place = None;
                    return Ok(Advanced::Ended(report));
                }
                Step::Sleep(time) if self.waker.try_sleep() => return Ok(Advanced::Sleep(time.as_secs_f64())),
                _ if self.setup.queue.has_messages() || began.get_or_insert_with(Instant::now).elapsed() > time => {
                    return Ok(Advanced::Sleep(0.0));
                }
                _ => {}
            }
        }
    }
}

fn already_over() -> PyErr {
    PyRuntimeError::new_err("this run is over")
}

#[pymethods]
impl Task {
    /// Goes on without the GIL, for about `milliseconds` at most.
    fn advance(&self, py: Python<'_>, milliseconds: u64) -> PyResult<Advanced> {
        let advanced = py.detach(|| self.step_for(Duration::from_millis(milliseconds)));
        for error in self.setup.queue.take_tool_errors() {
            py.import("logging")?.call_method1("getLogger", ("flowc",))?.call_method1("warning", ("%s", error))?;
        }
        advanced
    }

    fn on_wake(&self, callback: Option<Py<PyAny>>) {
        self.waker.set_callback(callback);
    }

    fn messages<'py>(&self, py: Python<'py>) -> PyResult<Vec<(&'static str, String, Bound<'py, PyAny>)>> {
        let messages = self.setup.queue.take_messages().into_iter();
        messages.map(|(kind, id, data)| Ok((kind, id, to_python(py, &data)?))).collect()
    }

    fn reply_with_result(&self, id: &str, result: &Bound<'_, PyAny>) -> PyResult<()> {
        self.queue().reply(id, Answer::result(to_value(result, "result")?));
        Ok(())
    }

    fn reply(&self, id: &str, answer: &Bound<'_, PyAny>) -> PyResult<()> {
        self.queue().reply(id, Answer::from_value(&to_value(answer, "answer")?).map_err(value_error)?);
        Ok(())
    }

    /// Starts the timeout of a call.
    fn started(&self, id: &str) {
        self.queue().started(id);
    }

    fn stream(&self, id: &str, text: &str) {
        self.queue().stream(id, text);
    }

    fn answer(&self, to: Option<&str>, reply: &Bound<'_, PyAny>) -> PyResult<()> {
        let reply = to_value(reply, "answer")?;
        self.with_run(|run| {
            let id = run.choose_question(to, "to=").map_err(value_error)?;
            if run.is_overdue(id) {
                return Err(PyTimeoutError::new_err(
                    "the question has timed out; resume with no answer to let the flow go on",
                ));
            }
            run.answer(id, Answer::result(reply)).map_err(value_error)
        })
    }

    fn waiting_report(&self) -> PyResult<Report> {
        self.with_run(|run| Report::waiting(run))
    }

    fn snapshot(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        py.detach(|| self.with_run(|run| Ok(run.snapshot())))
    }

    /// Ends the run, and cancels what it has under way.
    fn cancel(&self, py: Python<'_>) -> PyResult<()> {
        self.waker.reset();
        py.detach(|| self.run().map(|mut run| *run = None))
    }
}
