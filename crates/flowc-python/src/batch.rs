//! A batch that Python serves, for `Program.run_many`.
//!
//! The host's batch engine does all the work on threads of its own, which never take the GIL. Its runs share one
//! [`CallQueue`]. Python calls `run` on one thread, waits for messages on another, and answers through a [`Task`].

use std::io::{self, Cursor};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use flowc_host::batch::{EachError, EachOptions, Interrupt, RowResult, Rows, Stop};
use flowc_host::{Host, McpServers, Rate};
use flowc_vm::{Object, Start, Value};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::call_queue::CallQueue;
use crate::convert::{to_value, type_name};
use crate::errors::{Error, LoadError, run_error, value_error};
use crate::loaded::Loaded;
use crate::mutex::lock;
use crate::options::{Setup, existing_path};
use crate::report::Report;
use crate::store_file::StoreFile;
use crate::task::Task;

/// The keywords that only `run_many` has. The package has checked their types.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Settings {
    concurrency: NonZeroUsize,
    rate: Option<String>,
    budget_tokens: Option<u64>,
    keep_going: bool,
    retry_failed: bool,
    allow_changes: bool,
    store: PathBuf,
    /// Whether the store keeps every row, and not only those that wait for a person.
    stores_all_rows: bool,
}

#[pyclass(frozen, module = "flowc._native")]
pub struct Batch {
    /// `run` takes it.
    job: Mutex<Option<Job>>,
    /// What `flowc run` would print for each row. `run` holds this lock for as long as the batch runs.
    results: Mutex<Vec<Value>>,
    interrupt: Interrupt,
    queue: Arc<CallQueue>,
    /// Takes the messages and the answers of all rows.
    #[pyo3(get)]
    task: Py<Task>,
}

struct Job {
    loaded: Arc<Loaded>,
    entry: String,
    start: Start,
    input: Input,
    settings: Settings,
    rate: Option<Rate>,
    host: Host,
    mcp: Option<McpServers>,
}

enum Input {
    File(PathBuf),
    JsonLines(Vec<u8>),
}

impl Input {
    /// Reads an iterable to its end, on the caller's thread. So a row that is not JSON is refused before any other has
    /// been paid for, and a store can tell whether the rows have changed.
    fn read(rows: &Bound<'_, PyAny>) -> PyResult<Input> {
        if let Some(path) = existing_path(rows)? {
            return Ok(Input::File(path));
        }
        let mut lines = Vec::new();
        for (index, row) in rows.try_iter()?.enumerate() {
            rows.py().check_signals()?;
            let (row, name) = (row?, format!("rows[{index}]"));
            let value = if row.is_none() { Object::new().into() } else { to_value(&row, &name)? };
            if value.as_object().is_none() {
                return Err(PyTypeError::new_err(format!("{name} must be a dict, not {}", type_name(&row))));
            }
            value.write_json(&mut lines).map_err(|error| value_error(format_args!("{name}: {error}")))?;
            lines.push(b'\n');
        }
        Ok(Input::JsonLines(lines))
    }
}

impl Batch {
    /// Checks the arguments of `run_many`. Nothing runs yet.
    pub fn new(
        loaded: &Arc<Loaded>,
        (entry, start): (&str, Start),
        rows: &Bound<'_, PyAny>,
        settings: Settings,
        setup: Setup,
    ) -> PyResult<Batch> {
        let rate = settings.rate.as_deref().map(str::parse).transpose();
        let job = Job {
            rate: rate.map_err(|error| value_error(format_args!("rate: {error}")))?,
            input: Input::read(rows)?,
            loaded: Arc::clone(loaded),
            entry: entry.to_owned(),
            host: setup.host.clone(),
            mcp: setup.mcp.clone(),
            start,
            settings,
        };
        // The engine does not pause for Python between steps, so a slow `on_event` would let the events fill the memory.
        setup.queue.set_bounded(true);
        Ok(Batch {
            job: Mutex::new(Some(job)),
            results: Mutex::default(),
            interrupt: Interrupt::new(),
            queue: Arc::clone(&setup.queue),
            task: Py::new(rows.py(), Task::for_batch(setup))?,
        })
    }

    fn run_job(&self, job: Job, results: &mut Vec<Value>) -> PyResult<Option<(&'static str, String)>> {
        let (program, settings) = (&job.loaded.program, &job.settings);
        let rows = match job.input {
            Input::JsonLines(lines) => Rows::from_json_lines(Cursor::new(lines)),
            Input::File(path) => {
                let rows =
                    Rows::open(&path, program, &job.entry).map_err(|error| LoadError::new_err(error.to_string()))?;
                rows.notes().iter().for_each(|note| self.queue.warn(format!("{}: {note}", path.display())));
                rows
            }
        };
        let file = StoreFile::open(&settings.store)?;
        let options = EachOptions::new()
            .concurrency(settings.concurrency)
            .keep_going(settings.keep_going)
            .retry_failed(settings.retry_failed)
            .allow_changes(settings.allow_changes)
            .interrupt(&self.interrupt);
        let options = job.rate.into_iter().fold(options, EachOptions::rate);
        let options = settings.budget_tokens.into_iter().fold(options, EachOptions::budget_tokens);
        let options =
            if settings.stores_all_rows { options.store(&file.store) } else { options.store_waiting(&file.store) };

        let mut output = |row: &RowResult<'_>| {
            results.push(row.outcome());
            io::Result::Ok(())
        };
        let summary =
            job.host.run_batch(program, &job.entry, job.start, rows, &mut output, &options).map_err(batch_error)?;
        Ok(summary.stop.map(|stop| match stop {
            Stop::Budget => ("budget", format!("it has reached its budget, with {} tokens", summary.tokens)),
            Stop::Setup(message) => (
                "setup",
                format!(
                    "the other rows would fail in the same way (keep_going=True runs them all the same): {message}"
                ),
            ),
            _ => ("interrupt", "it was interrupted".to_owned()),
        }))
    }
}

fn batch_error(error: EachError) -> PyErr {
    match error {
        EachError::Start(_) => value_error(error),
        EachError::Read(_) => LoadError::new_err(error.to_string()),
        EachError::Store(error) => run_error(error, None),
        _ => Error::new_err(error.to_string()),
    }
}

#[pymethods]
impl Batch {
    /// Runs the batch to its end, without the GIL. If it stops early, returns the reason and a sentence about it.
    fn run(&self, py: Python<'_>) -> PyResult<Option<(&'static str, String)>> {
        py.detach(|| {
            let _closing = CloseOnDrop(&self.queue);
            let mut results = lock(&self.results);
            let job = lock(&self.job).take().ok_or_else(|| Error::new_err("this batch is over"))?;
            let servers = job.mcp.clone();
            let ended = self.run_job(job, &mut results);
            servers.iter().for_each(McpServers::stop);
            ended
        })
    }

    /// Waits without the GIL until the task has messages. Returns false if those are the last.
    fn wait_for_messages(&self, py: Python<'_>) -> PyResult<bool> {
        let is_open = py.detach(|| self.queue.wait_for_messages());
        self.queue.log_warnings(py).map(|()| is_open)
    }

    /// Makes `run` drop the rows that are under way, and return. If `run` has not begun, it will run nothing.
    fn interrupt(&self) {
        self.queue.ignore_replies();
        self.interrupt.raise();
        self.queue.set_bounded(false);
    }

    /// Waits without the GIL for `run` to return, if it has begun, and returns the report of each row.
    fn reports(&self, py: Python<'_>) -> Vec<Report> {
        let report = |printed: &Value| {
            Report::printed(printed.clone(), printed.get("run").and_then(Value::as_str).unwrap_or_default())
        };
        py.detach(|| lock(&self.results).iter().map(report).collect())
    }
}

/// Ends the wait for messages, even if the batch panics.
struct CloseOnDrop<'a>(&'a CallQueue);

impl Drop for CloseOnDrop<'_> {
    fn drop(&mut self) {
        self.0.close();
    }
}
