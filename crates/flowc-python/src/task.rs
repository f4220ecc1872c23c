//! A run that Python drives.
//!
//! Python calls `advance`, which takes the runtime's steps without the GIL until the run stops, must sleep, or has messages
//! for Python. Python then serves those messages, hands in the answers, and advances again.
//!
//! While a run is being driven, it may hold a store's lock and have MCP servers running. It gives up both whenever it
//! stops, so an outcome that Python keeps for a long time holds neither.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Waker;
use std::time::{Duration, Instant};
use std::{mem, process};

use flowc_host::{RunError, WaitingRun, low_level};
use flowc_runtime::Step;
use flowc_vm::{Answer, Outcome, RequestId};
use pyo3::exceptions::{PyRuntimeError, PyTimeoutError};
use pyo3::prelude::*;

use crate::call_queue::CallQueue;
use crate::convert::{to_python, to_value, to_value_with};
use crate::errors::{run_error, value_error};
use crate::loaded::Loaded;
use crate::options::{Setup, attachments};
use crate::report::Report;
use crate::stored_run::StoredRun;
use crate::waker::PythonWaker;

#[pyclass(frozen, module = "flowc._native")]
pub struct Task {
    state: Mutex<State>,
    setup: Setup,
    waker: Arc<PythonWaker>,
    is_stored: bool,
    /// The id of the process in which the run may be holding a store or MCP servers now, or else 0.
    holder: AtomicU32,
}

enum State {
    InMemory(WaitingRun, Arc<Loaded>),
    Stored(Box<StoredRun>),
    /// The run cannot go on. Python gets this error after it has taken the last events.
    Failed(PyErr),
    /// The run has finished, has been cancelled, or has been left to its store.
    Over,
}

#[derive(IntoPyObject)]
pub enum Advanced {
    /// The seconds for which there is nothing to do, unless the callback is called.
    Sleep(f64),
    Ended(Report),
}

/// Why a series of steps has ended.
pub enum Stop {
    Sleep(f64),
    Waiting,
    Finished(Outcome),
}

impl Task {
    pub fn in_memory(run: WaitingRun, loaded: &Arc<Loaded>, setup: Setup) -> Task {
        Task::new(State::InMemory(run, Arc::clone(loaded)), setup)
    }

    pub fn stored(run: StoredRun, setup: Setup) -> Task {
        Task::new(State::Stored(Box::new(run)), setup)
    }

    /// A task that only passes messages and answers, because a batch drives the runs.
    pub fn for_batch(setup: Setup) -> Task {
        Task::new(State::Over, setup)
    }

    fn new(state: State, setup: Setup) -> Task {
        let is_stored = matches!(state, State::Stored(_));
        Task { state: Mutex::new(state), setup, waker: Arc::default(), is_stored, holder: AtomicU32::new(0) }
    }

    /// Returns the queue for Python to hand something in. Python advances the run next anyway, so the waker is reset: its
    /// callback must not run on Python's own thread, where it would swallow a Ctrl-C.
    fn queue(&self) -> &CallQueue {
        self.waker.reset();
        &self.setup.queue
    }

    /// Locks the run. This never waits, since the holder of the lock may need the GIL.
    fn state(&self) -> PyResult<MutexGuard<'_, State>> {
        self.state.try_lock().map_err(|_| PyRuntimeError::new_err("another thread is using this run"))
    }

    fn with_run<T>(&self, work: impl FnOnce(&mut WaitingRun) -> PyResult<T>) -> PyResult<T> {
        match &mut *self.state()? {
            State::InMemory(run, _) => work(run),
            _ => Err(already_over()),
        }
    }

    fn advance_for(&self, time: Duration) -> PyResult<Advanced> {
        let mut state = self.state()?;
        if !self.may_block() {
            return self.advance_state(&mut state, time);
        }
        if self.is_forked() {
            return Err(PyRuntimeError::new_err("this run belongs to the process from which this one was forked"));
        }
        self.holder.store(process::id(), Relaxed);
        let advanced = self.advance_state(&mut state, time);
        if !matches!(advanced, Ok(Advanced::Sleep(_))) {
            self.stop_servers();
        }
        advanced
    }

    fn advance_state(&self, state: &mut State, time: Duration) -> PyResult<Advanced> {
        match state {
            State::InMemory(run, loaded) => match self.step_for(run, time).map_err(|error| run_error(error, None))? {
                Stop::Sleep(seconds) => Ok(Advanced::Sleep(seconds)),
                Stop::Waiting => Report::waiting(run).map(Advanced::Ended),
                Stop::Finished(outcome) => {
                    let report = Report::finished(outcome, run.id(), loaded);
                    *state = State::Over;
                    Ok(Advanced::Ended(report))
                }
            },
            State::Stored(run) => match run.advance(&self.setup, |run| self.step_for(run, time)) {
                Ok(Advanced::Sleep(seconds)) => Ok(Advanced::Sleep(seconds)),
                Err(error) if run.has_begun() => {
                    *state = State::Failed(error);
                    Ok(Advanced::Sleep(0.0))
                }
                ended => {
                    *state = State::Over;
                    ended
                }
            },
            State::Failed(_) | State::Over => match mem::replace(state, State::Over) {
                State::Failed(error) => Err(error),
                _ => Err(already_over()),
            },
        }
    }

    fn step_for(&self, run: &mut WaitingRun, time: Duration) -> Result<Stop, RunError> {
        let (waker, mut began) = (Waker::from(Arc::clone(&self.waker)), None);
        // A stored run does not stop for events. It commits an answer in the step after the one that reports it, and the
        // answer would be lost if `on_event` raised an exception between the two.
        let has_messages = || !self.is_stored && self.setup.queue.has_messages();
        loop {
            self.waker.reset();
            match low_level::step(&self.setup.host, run, &waker)? {
                Step::Waiting => return Ok(Stop::Waiting),
                Step::Finished(outcome) => return Ok(Stop::Finished(outcome)),
                Step::Sleep(time) if self.waker.try_sleep() => return Ok(Stop::Sleep(time.as_secs_f64())),
                _ if has_messages() || began.get_or_insert_with(Instant::now).elapsed() > time => {
                    return Ok(Stop::Sleep(0.0));
                }
                _ => {}
            }
        }
    }

    /// Stops the MCP servers of a run that has stopped, and has already released its store.
    fn stop_servers(&self) {
        self.setup.mcp.iter().for_each(|servers| servers.stop());
        self.holder.store(0, Relaxed);
    }

    /// Whether this process was forked from another while that one was driving the run.
    fn is_forked(&self) -> bool {
        let holder = self.holder.load(Relaxed);
        holder != 0 && holder != process::id()
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        // Dropping the parent's run would release its lock, close its database connection, and wait for its servers.
        if self.is_forked() {
            let state = self.state.get_mut().unwrap_or_else(PoisonError::into_inner);
            mem::forget((mem::replace(state, State::Over), self.setup.mcp.take()));
        }
    }
}

/// Answers an open question, unless its deadline has passed.
pub fn answer_in_time(run: &mut WaitingRun, question: RequestId, answer: Answer) -> PyResult<()> {
    if run.is_overdue(question) {
        return Err(PyTimeoutError::new_err("the question has timed out; resume with no answer to let the flow go on"));
    }
    run.answer(question, answer).map_err(value_error)
}

/// Reads the arguments `answer` and `attachments` of `resume`.
pub fn read_answer(reply: &Bound<'_, PyAny>, files: &Bound<'_, PyAny>) -> PyResult<Answer> {
    let files = if files.is_none() { Vec::new() } else { attachments(files)? };
    Answer::result(to_value(reply, "answer")?).with_attachments(&files).map_err(value_error)
}

fn already_over() -> PyErr {
    PyRuntimeError::new_err("this run is over")
}

#[pymethods]
impl Task {
    /// Goes on without the GIL, for about `milliseconds` at most.
    fn advance(&self, py: Python<'_>, milliseconds: u64) -> PyResult<Advanced> {
        let advanced = py.detach(|| self.advance_for(Duration::from_millis(milliseconds)));
        self.setup.queue.log_warnings(py)?;
        advanced
    }

    /// Whether `advance` and `cancel` may wait for the disk or for another process, and so must not run on an event loop.
    fn may_block(&self) -> bool {
        self.is_stored || self.setup.mcp.is_some()
    }

    fn on_wake(&self, callback: Option<Py<PyAny>>) {
        self.waker.set_callback(callback);
    }

    fn messages<'py>(&self, py: Python<'py>) -> PyResult<Vec<(&'static str, String, Bound<'py, PyAny>)>> {
        let messages = self.setup.queue.take_messages().into_iter();
        messages.map(|(kind, id, data)| Ok((kind, id, to_python(py, &data)?))).collect()
    }

    fn reply_with_result(&self, id: &str, result: &Bound<'_, PyAny>, simplify: Py<PyAny>) -> PyResult<()> {
        let result = to_value_with(result, "result", Some(simplify))?;
        self.queue().reply(id, Answer::result(result));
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

    fn answer(&self, to: Option<&str>, reply: &Bound<'_, PyAny>, attachments: &Bound<'_, PyAny>) -> PyResult<()> {
        let reply = read_answer(reply, attachments)?;
        self.with_run(|run| {
            let id = run.choose_question(to, "to=").map_err(value_error)?;
            answer_in_time(run, id, reply)
        })
    }

    fn waiting_report(&self) -> PyResult<Report> {
        self.with_run(|run| Report::waiting(run))
    }

    fn snapshot(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        py.detach(|| self.with_run(|run| Ok(run.snapshot())))
    }

    /// Stops the run, and cancels what it has under way. Returns its id if that leaves it interrupted in a store.
    fn cancel(&self, py: Python<'_>) -> PyResult<Option<String>> {
        self.waker.reset();
        py.detach(|| {
            if self.is_forked() {
                return Ok(None);
            }
            let mut state = self.state()?;
            let stored_id = match mem::replace(&mut *state, State::Over) {
                State::Stored(run) => run.driven_id(),
                _ => None,
            };
            self.stop_servers();
            Ok(stored_id)
        })
    }
}
