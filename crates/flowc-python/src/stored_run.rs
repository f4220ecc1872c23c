//! One call from Python on a stored run: starting it, looking at it, or resuming it.
//!
//! The run is loaded and locked by the call's first step, and released by its last. A waiting `Outcome` therefore holds
//! no lock, only a [`Report`] of what it saw. Resuming it loads the run again, and the answer is used only if its
//! question is one of those in the report and is still open.
//!
//! All the I/O happens in [`StoredRun::advance`], which Python calls without the GIL and off the event loop.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use flowc_compiler::RenderOptions;
use flowc_host::{RunError, Store, Stored, Turn, WaitingRun};
use flowc_runtime::{StartOptions, choose_entry};
use flowc_vm::{Answer, Value};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::errors::{ConflictError, run_error, store_error, turn_error, value_error};
use crate::loaded::Loaded;
use crate::options::Setup;
use crate::report::Report;
use crate::store_file::StoreFile;
use crate::task::{Advanced, Stop, Task, answer_in_time, read_answer};

/// What the call is to do.
pub enum Action {
    /// Start a run, or give its message to the unfinished run of its conversation.
    Start(Box<NewRun>),
    /// Report on the run, and change nothing.
    Inspect,
    /// Continue the run.
    Resume {
        reply: Option<Reply>,
        /// Whether `on_event` has already been told of the run's open requests.
        has_seen_requests: bool,
    },
}

pub struct NewRun {
    pub loaded: Arc<Loaded>,
    pub options: StartOptions,
    pub conversation: Option<String>,
    /// When Python made the call.
    pub sent_at: SystemTime,
}

pub struct Reply {
    answer: Answer,
    to: Option<String>,
    /// The questions that the caller was shown.
    seen: Vec<Value>,
}

pub struct StoredRun {
    path: PathBuf,
    render_options: RenderOptions,
    /// It is `None` until the run is known to be in the store.
    id: Option<String>,
    /// It is taken by the first step.
    action: Option<Action>,
    /// A message for the conversation's unfinished run, with the run to start if that one ends by a timeout.
    turn: Option<(Turn, Box<NewRun>)>,
    /// What that run output after its timeout.
    earlier_output: Vec<Value>,
    /// It comes before `file`, so that it is dropped first.
    run: Option<WaitingRun>,
    file: Option<StoreFile>,
}

#[pyfunction]
pub fn inspect_run(store: PathBuf, run_id: String, options: &Bound<'_, PyDict>) -> PyResult<Task> {
    let run = StoredRun::new(store, Some(run_id), Action::Inspect, RenderOptions::new());
    Ok(Task::stored(run, Setup::for_stored_run(options)?))
}

/// `answer` is the question's id or node, if one is named, the reply, and its attachments.
#[pyfunction]
pub fn resume_run(
    store: PathBuf,
    report: &Report,
    answer: Option<(Option<String>, Bound<'_, PyAny>, Bound<'_, PyAny>)>,
    options: &Bound<'_, PyDict>,
) -> PyResult<Task> {
    let seen = report.pending().to_vec();
    let reply = answer.map(|(to, reply, files)| read_answer(&reply, &files).map(|answer| Reply { answer, to, seen }));
    let action = Action::Resume { reply: reply.transpose()?, has_seen_requests: report.was_driven() };
    let run = StoredRun::new(store, Some(report.run_id().to_owned()), action, report.render_options());
    Ok(Task::stored(run, Setup::for_stored_run(options)?))
}

impl StoredRun {
    pub fn new(path: PathBuf, id: Option<String>, action: Action, render_options: RenderOptions) -> StoredRun {
        let action = Some(action);
        StoredRun { path, render_options, id, action, turn: None, earlier_output: Vec::new(), run: None, file: None }
    }

    /// The run's id, if it is in the store and this call has begun to drive it.
    pub fn driven_id(&self) -> Option<String> {
        self.run.as_ref().and(self.id.clone())
    }

    /// Whether the call has got past loading the run and checking its answer.
    pub fn has_begun(&self) -> bool {
        self.run.is_some()
    }

    /// Takes the run further by calling `steps` once. Drop `self` when this returns an error or a report.
    pub fn advance(
        &mut self,
        setup: &Setup,
        steps: impl FnOnce(&mut WaitingRun) -> Result<Stop, RunError>,
    ) -> PyResult<Advanced> {
        let store = match &self.file {
            Some(file) => Arc::clone(&file.store),
            None => Arc::clone(&self.file.insert(StoreFile::open(&self.path)?).store),
        };
        if let Some(action) = self.action.take()
            && let Some(report) = self.begin(&store, setup, action)?
        {
            return Ok(Advanced::Ended(report));
        }
        let run = self.run.as_mut().expect("an action that gives no report leaves a run");
        let stop = steps(run).map_err(|error| run_error(error, self.id.as_deref()))?;
        self.id.get_or_insert_with(|| run.id().to_owned());
        let report = match (stop, self.turn.as_mut().map(|(turn, _)| turn).filter(|turn| turn.has_message())) {
            (Stop::Sleep(seconds), _) => return Ok(Advanced::Sleep(seconds)),
            (Stop::Waiting, Some(turn)) => {
                turn.offer_message(run).map_err(|error| turn_error(error, run.id()))?;
                return Ok(Advanced::Sleep(0.0));
            }
            (Stop::Finished(outcome), Some(turn)) => {
                self.earlier_output = turn.unseen_output(&outcome);
                (self.id, self.run) = (None, None);
                self.turn.take().into_iter().try_for_each(|(_, next)| self.prepare(&store, setup, &next))?;
                return Ok(Advanced::Sleep(0.0));
            }
            (Stop::Waiting, None) => Report::released(run, &self.render_options, true)?,
            (Stop::Finished(outcome), None) => {
                let loaded = Arc::new(Loaded::new(run.program().clone(), self.render_options.clone()));
                Report::finished(outcome, run.id(), &loaded).into_stored()
            }
        };
        Ok(Advanced::Ended(report.after_output(&self.earlier_output)))
    }

    /// Creates or loads the run. Returns a report if there is nothing to drive.
    fn begin(&mut self, store: &Store, setup: &Setup, action: Action) -> PyResult<Option<Report>> {
        let (reply, has_seen_requests) = match action {
            Action::Start(new_run) => return self.start(store, setup, new_run).map(|()| None),
            Action::Inspect => {
                return Ok(Some(match self.load(store, setup)? {
                    Ok(run) => Report::released(&run, &self.render_options, false)?,
                    Err(finished) => finished,
                }));
            }
            Action::Resume { reply, has_seen_requests } => (reply, has_seen_requests),
        };
        let mut run = match self.load(store, setup)? {
            Ok(run) => run,
            Err(finished) if reply.is_some() => return Err(conflict(finished.run_id(), "has already finished")),
            Err(finished) => return Ok(Some(finished)),
        };
        reply.into_iter().try_for_each(|reply| reply.give_to(&mut run))?;
        if has_seen_requests {
            setup.queue.discard_request_events();
        }
        self.run = Some(run);
        Ok(None)
    }

    /// Loads and locks the run, or else returns the report of a run that has finished.
    fn load(&self, store: &Store, setup: &Setup) -> PyResult<Result<WaitingRun, Report>> {
        let id = self.id.as_deref().unwrap_or_default();
        match store.load(&setup.host, id).map_err(|error| store_error(&error, Some(id)))? {
            Stored::Unfinished(mut run) => {
                setup.check_mocks(run.program())?;
                run.set_limits(setup.limits.apply(run.limits()));
                Ok(Ok(run))
            }
            Stored::Finished(printed) => Ok(Err(Report::printed(printed, id).into_stored())),
            _ => Err(conflict(id, "cannot be resumed")),
        }
    }

    fn start(&mut self, store: &Store, setup: &Setup, new_run: Box<NewRun>) -> PyResult<()> {
        let unfinished = new_run.conversation.as_deref().map(|conversation| store.unfinished_run(conversation));
        let Some(id) = unfinished.transpose().map_err(|error| store_error(&error, None))?.flatten() else {
            return self.prepare(store, setup, &new_run);
        };
        let begun = Turn::begin(store, &setup.host, &id, new_run.options.message_text(), new_run.sent_at);
        let (turn, mut run) = begun.map_err(|error| turn_error(error, &id))?;
        let mut turn = new_run.options.attachments.iter().cloned().fold(turn, Turn::attach);
        run.set_limits(setup.limits.apply(run.limits()));
        turn.offer_message(&mut run).map_err(|error| turn_error(error, &id))?;
        (self.id, self.run, self.turn) = (Some(id), Some(run), Some((turn, new_run)));
        Ok(())
    }

    fn prepare(&mut self, store: &Store, setup: &Setup, new_run: &NewRun) -> PyResult<()> {
        let (program, options) = (&new_run.loaded.program, &new_run.options);
        let handed_to = new_run.conversation.as_deref().map(|conversation| store.handoff_entry(program, conversation));
        let handed_to = handed_to.transpose().map_err(|error| store_error(&error, None))?.flatten();
        let name = options.entry.as_deref().or(handed_to);
        let entry = choose_entry(program, name, options.conversation.as_ref(), "entry=").map_err(value_error)?;
        let prepared = store.prepare(&setup.host, program, entry, options.to_start(), new_run.conversation.as_deref());
        self.run = Some(prepared.map_err(|error| run_error(error, None))?);
        Ok(())
    }
}

impl Reply {
    /// Answers the question that the reply names, if the caller was shown that question.
    fn give_to(self, run: &mut WaitingRun) -> PyResult<()> {
        let status = run.to_value();
        let open = status.get("pending").and_then(Value::as_array).unwrap_or_default();
        let was_seen = |question: &Value| self.seen.iter().any(|seen| is_same_question(seen, question));
        match run.choose_question(self.to.as_deref(), "to=") {
            Ok(id) => {
                let id_text = Value::from(id.to_string());
                if open.iter().any(|question| question.get("id") == Some(&id_text) && was_seen(question)) {
                    return answer_in_time(run, id, self.answer);
                }
            }
            Err(error) if open.len() == self.seen.len() && open.iter().all(was_seen) => return Err(value_error(error)),
            Err(_) => {}
        }
        Err(conflict(run.id(), "has gone on since this outcome was returned"))
    }
}

/// Ids alone are not enough, because a deleted run's id may be given to a new run.
fn is_same_question(one: &Value, other: &Value) -> bool {
    ["id", "node", "prompt", "to", "data"].iter().all(|key| one.get(key) == other.get(key))
}

fn conflict(run: &str, what_happened: &str) -> PyErr {
    let message =
        format!("the run {run} {what_happened}, so the answer is not used; `store.load` shows where it stands");
    ConflictError::new_err((message, run.to_owned()))
}
