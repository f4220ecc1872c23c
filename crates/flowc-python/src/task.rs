//! A run that Python drives.

use std::sync::{Arc, Mutex, MutexGuard};
use std::task::Waker;
use std::time::{Duration, Instant};

use flowc_host::{Step, WaitingRun, choose_question};
use flowc_vm::Answer;
use pyo3::exceptions::{PyRuntimeError, PyTimeoutError};
use pyo3::prelude::*;

use crate::convert::{to_python, to_value};
use crate::desk::Desk;
use crate::ending::Ending;
use crate::options::Setup;
use crate::wake::Bell;
use crate::{Error, value_error};

#[pyclass(frozen, module = "flowc._native")]
pub struct Task {
    /// None once it has finished or been given up.
    run: Mutex<Option<WaitingRun>>,
    setup: Setup,
    bell: Arc<Bell>,
}

#[derive(IntoPyObject)]
enum Advanced {
    /// The seconds for which there is nothing to do, unless the callback is called.
    Sleep(f64),
    Ended(Ending),
}

impl Task {
    pub fn new(run: WaitingRun, setup: Setup) -> Task {
        Task { run: Mutex::new(Some(run)), setup, bell: Arc::default() }
    }

    /// For Python to hand something in, after which it advances the run unasked. The callback must not run on its
    /// thread, where it would swallow a Ctrl-C.
    fn desk(&self) -> &Desk {
        self.bell.get_up();
        &self.setup.desk
    }

    /// It never waits, since the holder may need the GIL.
    fn run(&self) -> PyResult<MutexGuard<'_, Option<WaitingRun>>> {
        self.run.try_lock().map_err(|_| PyRuntimeError::new_err("another thread is using this run"))
    }

    fn with_run<T>(&self, work: impl FnOnce(&mut WaitingRun) -> PyResult<T>) -> PyResult<T> {
        work(self.run()?.as_mut().ok_or_else(over)?)
    }

    fn step_for(&self, time: Duration) -> PyResult<Advanced> {
        let (mut place, waker, mut began) = (self.run()?, Waker::from(Arc::clone(&self.bell)), None);
        let run = place.as_mut().ok_or_else(over)?;
        loop {
            self.bell.get_up();
            match run.step(&self.setup.host, &waker).map_err(|error| Error::new_err(error.to_string()))? {
                Step::Ended(None) => return Ending::waiting(run).map(Advanced::Ended),
                Step::Ended(Some(outcome)) => {
                    let ending = Ending::finished(outcome, run.id(), &self.setup.loaded);
                    *place = None;
                    return Ok(Advanced::Ended(ending));
                }
                Step::Asleep(time) if self.bell.lie_down() => return Ok(Advanced::Sleep(time.as_secs_f64())),
                _ if self.setup.desk.has_notices() || began.get_or_insert_with(Instant::now).elapsed() > time => {
                    return Ok(Advanced::Sleep(0.0));
                }
                _ => {}
            }
        }
    }
}

fn over() -> PyErr {
    PyRuntimeError::new_err("this run is over")
}

#[pymethods]
impl Task {
    /// Goes on without the GIL, for about `milliseconds` at most.
    fn advance(&self, py: Python<'_>, milliseconds: u64) -> PyResult<Advanced> {
        let advanced = py.detach(|| self.step_for(Duration::from_millis(milliseconds)));
        for error in self.setup.desk.take_tool_errors() {
            py.import("logging")?.call_method1("getLogger", ("flowc",))?.call_method1("warning", ("%s", error))?;
        }
        advanced
    }

    fn on_wake(&self, callback: Option<Py<PyAny>>) {
        self.bell.call(callback);
    }

    fn notices<'py>(&self, py: Python<'py>) -> PyResult<Vec<(&'static str, String, Bound<'py, PyAny>)>> {
        let notices = self.setup.desk.take_notices().into_iter();
        notices.map(|(kind, id, data)| Ok((kind, id, to_python(py, &data)?))).collect()
    }

    fn reply_with_result(&self, id: &str, result: &Bound<'_, PyAny>) -> PyResult<()> {
        self.desk().reply(id, Answer::result(to_value(result, "result")?));
        Ok(())
    }

    fn reply(&self, id: &str, answer: &Bound<'_, PyAny>) -> PyResult<()> {
        self.desk().reply(id, Answer::from_value(&to_value(answer, "answer")?).map_err(value_error)?);
        Ok(())
    }

    /// Starts the timeout of a call.
    fn started(&self, id: &str) {
        self.desk().started(id);
    }

    fn stream(&self, id: &str, text: &str) {
        self.desk().stream(id, text);
    }

    fn answer(&self, to: Option<&str>, reply: &Bound<'_, PyAny>) -> PyResult<()> {
        let reply = to_value(reply, "answer")?;
        self.with_run(|run| {
            let id = choose_question(&Vec::from_iter(run.pending()), to, "to=")
                .map_err(|cause| value_error(cause.unwrap_or_else(|| "no question is open".to_owned())))?;
            if run.is_overdue(id) {
                return Err(PyTimeoutError::new_err(
                    "the question has timed out; resume with no answer to let the flow go on",
                ));
            }
            run.answer(id, Answer::result(reply)).map_err(value_error)
        })
    }

    fn standing(&self) -> PyResult<Ending> {
        self.with_run(|run| Ending::waiting(run))
    }

    fn snapshot(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        py.detach(|| self.with_run(|run| Ok(run.snapshot())))
    }

    /// Ends the run, and cancels what it has under way.
    fn give_up(&self, py: Python<'_>) -> PyResult<()> {
        self.bell.get_up();
        py.detach(|| self.run().map(|mut run| *run = None))
    }
}
