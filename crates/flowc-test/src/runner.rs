//! Runs the turns of a case, and gathers the actual results that its expectations are compared with.
//!
//! The turns of a case form one conversation. A turn lets time pass, and then answers the waiting run or starts the next.
//!
//! If a case passes and made any request, it is run a second time, and the run is replaced by its restored snapshot
//! wherever a store would save it. So every case also tests that its flow can be paused and resumed.

use std::mem;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use flowc_compiler::outline::outline;
use flowc_compiler::{Diagnostic, RenderOptions, Sources, compile, render_failure};
use flowc_host::low_level::{drive_blocking, environment, override_limits};
use flowc_host::{FileError, Host, MocksError, Project};
use flowc_runtime::{BlockedRun, Checkpoint, Checkpointer, ChoiceError, Driver, MessageRoute, StartOptions};
use flowc_vm::{
    Answer, ConvertError, InvalidAnswer, LoadError, Object, Outcome, Program, Request, RequestId, Run, Value,
};

use crate::activity::ActivityLog;
use crate::case::{Case, Turn};
use crate::compare::Comparison;
use crate::coverage::{Coverage, InlineFiles, Recorder};
use crate::verdict::Verdict;

/// Why a case could not be run to its end. Unlike a difference, this is not something that `--update` can fix.
#[derive(Debug, thiserror::Error)]
pub(super) enum RunnerError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("the flows do not compile\n{rendered}")]
    Compile { rendered: String },
    #[error(transparent)]
    Findings(#[from] ConvertError),
    #[error(transparent)]
    Mocks(#[from] MocksError),
    #[error("{label}{cause}")]
    InTurn { label: String, cause: TurnError },
    #[error("the case fails only when the run is saved and restored at each wait\n{report}")]
    OnlyWhenRestored { report: String },
}

#[derive(Debug, thiserror::Error)]
pub(super) enum TurnError {
    #[error("there is an `answer`, but no `ask` is waiting")]
    NothingToAnswer,
    #[error(transparent)]
    Choice(#[from] ChoiceError),
    #[error("the run waits on someone other than the user; give an `answer`")]
    NotWaitingOnUser,
    #[error("{message}")]
    UnexpectedRefusal { message: String },
    #[error("the run failed\n{rendered}")]
    UnexpectedFailure { rendered: String },
    #[error("{message}\nadd an answer for that node to `mocks`; until then, `--update` leaves this case as it is")]
    MissingMock { message: String },
    #[error("the run cannot start: {message}")]
    UnexpectedStartError { message: String },
    #[error("the run is left waiting on an `ask`; mock it, answer it in a turn, or expect `pending`")]
    LeftWaiting,
    #[error(transparent)]
    Answer(#[from] InvalidAnswer),
    #[error(transparent)]
    Restore(#[from] LoadError),
    #[error(transparent)]
    Blocked(#[from] BlockedRun),
}

/// Runs a case, and records in `verdict` how each turn differs from what it expects.
pub(super) fn run_case(
    case: &Case,
    verdict: &mut Verdict,
    coverage: Option<(&mut Coverage, &InlineFiles)>,
) -> Result<(), RunnerError> {
    let project = Project::load_with(&case.flows, case.files.clone())?;
    let Some((coverage, inline_files)) = coverage else { return compile_and_run(case, &project, verdict, None) };
    let recorder = outline(project.sources()).map(|outline| Arc::new(Mutex::new(Recorder::new(outline))));
    let result = compile_and_run(case, &project, verdict, recorder.clone());
    match recorder {
        Some(recorder) => coverage.add(&project, inline_files, &lock(&recorder)),
        None => coverage.add_broken(&project, inline_files),
    }
    result
}

fn compile_and_run(
    case: &Case,
    project: &Project,
    verdict: &mut Verdict,
    recorder: Option<Arc<Mutex<Recorder>>>,
) -> Result<(), RunnerError> {
    let compiled = compile(project.sources());
    let diagnostics = compiled.as_ref().map_or_else(|error| error.diagnostics(), |compiled| &compiled.diagnostics);
    let findings = describe_findings(diagnostics, project.sources())?;
    // A case that expects nothing but findings is only compiled, and may have errors.
    let compile_only_turn = match &case.turns[..] {
        [turn] if turn.expects_only(&["findings", "rendered"]) => Some(turn),
        _ => None,
    };
    let program = match (compiled, compile_only_turn) {
        (Ok(compiled), _) if compile_only_turn.is_none_or(Turn::is_blank) => compiled.program,
        (_, Some(turn)) => {
            verdict.check(turn, &findings, Comparison { key_order: case.key_order });
            return Ok(());
        }
        (_, None) => return Err(RunnerError::Compile { rendered: text(&findings, "rendered") }),
    };
    case.mocks.check(&program)?;

    let has_requests = Conversation::new(case, &program, false).recorded_by(recorder).run(&findings, verdict)?;
    if has_requests && verdict.passed() {
        let mut second = Verdict::new(verdict.case);
        let report = match Conversation::new(case, &program, true).run(&findings, &mut second) {
            Ok(_) if second.passed() => return Ok(()),
            Ok(_) => second.to_string(),
            Err(error) => error.to_string(),
        };
        return Err(RunnerError::OnlyWhenRestored { report });
    }
    Ok(())
}

/// Replaces a run with its restored snapshot at each checkpoint.
///
/// That takes quadratic time if the state keeps growing, as in the test of a long stored run. So once the snapshots add up
/// to [`MAX_RESTORED_BYTES`], it is done only at the checkpoints whose numbers are powers of two.
#[derive(Default)]
struct Restorer {
    checkpoints: u64,
    restored_bytes: usize,
}

const MAX_RESTORED_BYTES: usize = 32 << 20;

impl Checkpointer<TurnError> for Restorer {
    fn save(&mut self, run: &mut Run, _: Checkpoint<'_>) -> Result<(), TurnError> {
        self.checkpoints += 1;
        if self.restored_bytes < MAX_RESTORED_BYTES || self.checkpoints.is_power_of_two() {
            let snapshot = run.snapshot();
            self.restored_bytes = self.restored_bytes.saturating_add(snapshot.len());
            *run = Run::restore(run.program(), &snapshot)?;
        }
        Ok(())
    }

    fn finish(&mut self, _: &mut Run, outcome: Outcome, _: Checkpoint<'_>) -> Result<Outcome, TurnError> {
        Ok(outcome)
    }
}

fn without_color() -> RenderOptions {
    RenderOptions::new().color(false)
}

fn text(results: &Object, name: &str) -> String {
    results.get(name).and_then(Value::as_str).unwrap_or_default().to_owned()
}

fn describe_findings(findings: &[Diagnostic], sources: &Sources) -> Result<Object, ConvertError> {
    let rendered = Vec::from_iter(findings.iter().map(|finding| finding.render(sources, &without_color())));
    Ok(Object::from([("findings", Value::from_serde(&findings)?), ("rendered", rendered.join("\n").into())]))
}

impl Turn {
    fn is_blank(&self) -> bool {
        self.expect.as_ref().is_some_and(Object::is_empty)
    }

    fn expects_any(&self, names: &[&str]) -> bool {
        self.is_blank() || self.expect.iter().flat_map(Object::iter).any(|(name, _)| names.contains(&name))
    }

    fn expects_only(&self, names: &[&str]) -> bool {
        self.expect.iter().flat_map(Object::iter).all(|(name, _)| names.contains(&name))
    }

    /// Fails if something went wrong that the turn does not mention, so that no case passes by ignoring an error.
    fn reject_unexpected_error(&self, results: &Object, is_last: bool) -> Result<(), TurnError> {
        match text(results, "status").as_str() {
            _ if results.get("answerError").is_some() && !self.expects_any(&["answerError", "status", "pending"]) => {
                Err(TurnError::UnexpectedRefusal { message: text(results, "answerError") })
            }
            "failed" if !self.expects_any(&["status", "error", "renderedError"]) => {
                Err(TurnError::UnexpectedFailure { rendered: text(results, "renderedError") })
            }
            "waiting" if is_last && !self.expects_any(&["status", "pending"]) => Err(TurnError::LeftWaiting),
            "" if !self.expects_any(&["startError"]) => {
                Err(TurnError::UnexpectedStartError { message: text(results, "startError") })
            }
            _ => Ok(()),
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The runs of one case.
struct Conversation<'a> {
    case: &'a Case,
    program: &'a Program,
    host: Host,
    restores_snapshots: bool,
    is_traced: bool,
    /// The virtual time, in Unix milliseconds.
    now_ms: i64,
    /// The driver of the latest run. One driver serves all runs, so that they share their position in the mocks.
    driver: Option<Driver<TurnError>>,
    is_waiting: bool,
    log: Arc<Mutex<ActivityLog>>,
    runs_started: u32,
    /// The state that the latest finished run left for the next.
    state: Option<Value>,
}

impl<'a> Conversation<'a> {
    fn new(case: &'a Case, program: &'a Program, restores_snapshots: bool) -> Self {
        Self {
            case,
            program,
            host: override_limits(Host::new(), &case.limits).mocks(case.mocks.clone()),
            restores_snapshots,
            is_traced: case.turns.iter().flat_map(|turn| &turn.expect).any(|expect| expect.get("nodes").is_some()),
            now_ms: case.now.unix_ms(),
            driver: None,
            is_waiting: false,
            log: Arc::default(),
            runs_started: 0,
            state: case.first_run.conversation.clone(),
        }
    }

    fn recorded_by(self, recorder: Option<Arc<Mutex<Recorder>>>) -> Self {
        let Some(recorder) = recorder else { return self };
        let host = self.host.observer(move |observation| lock(&recorder).record(observation.activity()));
        Self { host, is_traced: true, ..self }
    }

    /// Runs every turn. Returns whether any run made a request.
    fn run(mut self, findings: &Object, verdict: &mut Verdict) -> Result<bool, RunnerError> {
        let (case, mut has_requests) = (self.case, false);
        for (index, turn) in case.turns.iter().enumerate() {
            let mut results = findings.clone();
            self.run_turn(turn, &mut results)
                .and_then(|()| turn.reject_unexpected_error(&results, index + 1 == case.turns.len()))
                .map_err(|cause| RunnerError::InTurn { label: turn.label(), cause })?;
            has_requests |= results.get("requests").and_then(Value::as_array).is_some_and(|list| !list.is_empty());
            let missing_mocks = mem::take(&mut lock(&self.log).missing_mocks);
            let differing = verdict.check(turn, &results, Comparison { key_order: case.key_order });
            let failure = results.get("error").and_then(|error| error.get("message")?.as_str());
            let states_failure = !turn.is_blank() && turn.expects_any(&["error"]) && !differing.contains(&"error");
            let is_stated =
                |message: &String| states_failure && failure.is_some_and(|failure| failure.contains(message));
            // New expectations would make the lack of a mock look like the flow's own behaviour.
            for message in missing_mocks.into_iter().filter(|message| !differing.is_empty() && !is_stated(message)) {
                verdict
                    .add_error(&RunnerError::InTurn { label: turn.label(), cause: TurnError::MissingMock { message } });
            }
        }
        Ok(has_requests)
    }

    fn waiting_driver(&mut self) -> Option<&mut Driver<TurnError>> {
        self.driver.as_mut().filter(|_| self.is_waiting)
    }

    fn run_turn(&mut self, turn: &Turn, results: &mut Object) -> Result<(), TurnError> {
        let (was_waiting, until_ms) = (self.is_waiting, self.now_ms.saturating_add_unsigned(turn.wait_ms));
        let mut outcome = None;
        while self.waiting_driver().is_some_and(|driver| driver.skip_time(until_ms)) {
            outcome = self.drive()?;
        }
        self.now_ms = self.now_ms.max(until_ms);
        let reply = turn.answer.clone().or_else(|| turn.start.message_text().map(Value::from));
        match (reply, self.waiting_driver()) {
            (Some(reply), Some(driver)) => {
                let answer = Answer::result(reply).with_attachments(&turn.start.attachments)?;
                match driver.answer_question(question_for(turn, driver)?, answer) {
                    Ok(()) => outcome = self.drive()?,
                    Err(refusal) => results.insert("answerError", refusal.to_string().into()),
                }
            }
            (None, _) if was_waiting => {}
            _ if turn.answer.is_some() => return Err(TurnError::NothingToAnswer),
            _ => match self.start(turn) {
                Ok(()) => outcome = self.drive()?,
                Err(refusal) => {
                    results.insert("startError", refusal.to_string().into());
                    return Ok(());
                }
            },
        }
        self.describe(outcome.as_ref(), results);
        Ok(())
    }

    fn start(&mut self, turn: &Turn) -> Result<(), Box<dyn std::error::Error>> {
        let handed_to = self.state.as_ref().and_then(|conversation| self.program.handoff_entry(conversation));
        let entry = self.program.choose_entry(turn.start.entry.as_deref().or(handed_to))?;
        self.runs_started += 1;
        let (given, number) = (&self.case.first_run, self.runs_started);
        let id = |given: &Option<String>, prefix| {
            given.clone().filter(|_| number == 1).unwrap_or_else(|| format!("{prefix}-{number}"))
        };
        let options = StartOptions {
            run_id: Some(id(&given.run_id, "run")),
            session_id: Some(given.session_id.clone().unwrap_or_else(|| "session-1".to_owned())),
            request_id: Some(id(&given.request_id, "request")),
            now_ms: Some(self.now_ms),
            utc_offset_minutes: self.case.now.utc_offset_minutes(),
            limits: self.case.limits.clone(),
            trace: self.is_traced,
            conversation: self.state.clone(),
            ..turn.start.clone()
        };
        let run = self.program.start(entry, options.to_start())?;
        match &mut self.driver {
            Some(driver) => driver.start_next(run, self.now_ms),
            None => {
                let (log, start_ms) = (Arc::clone(&self.log), self.now_ms.abs_diff(self.case.now.unix_ms()));
                self.host = self.host.clone().observer(move |observation| lock(&log).record(observation, start_ms));
                let driver = self.driver.insert(Driver::new(run, environment(&self.host), self.now_ms, None));
                if self.restores_snapshots {
                    driver.save_from_start(Box::<Restorer>::default());
                }
            }
        }
        Ok(())
    }

    /// Drives the latest run, and returns its outcome if it finishes.
    fn drive(&mut self) -> Result<Option<Outcome>, TurnError> {
        let Some(driver) = &mut self.driver else { return Ok(None) };
        let outcome = drive_blocking(driver, environment(&self.host))?;
        (self.now_ms, self.is_waiting) = (driver.now_ms(), outcome.is_none());
        if let Some(outcome) = &outcome {
            self.state = Some(outcome.conversation());
        }
        Ok(outcome)
    }

    /// Adds what happened in this turn to `results`.
    fn describe(&mut self, outcome: Option<&Outcome>, results: &mut Object) {
        lock(&self.log).move_to(results);
        let pending = self.waiting_driver().map(|driver| driver.active().describe_questions());
        results.insert("pending", pending.unwrap_or_else(|| Vec::new().into()));
        let Some(outcome) = outcome else { return results.insert("status", "waiting".into()) };
        results.insert("status", if outcome.result().is_ok() { "done" } else { "failed" }.into());
        results.insert("dictionary", outcome.dictionary().clone().into());
        results.insert("session", outcome.session().clone().into());
        results.insert("usage", outcome.usage().cloned().unwrap_or_default().to_value());
        match outcome.result() {
            Ok(result) => results.insert("result", result.clone()),
            Err(failure) => {
                let mut error = failure.to_value().into_object().unwrap_or_default();
                error.insert("details", failure.details().clone().into());
                results.insert("error", error.into());
                results.insert("renderedError", render_failure(failure, self.program, &without_color()).into());
            }
        }
    }
}

/// Finds the question for a turn. An `answer` goes to the oldest question, or to the oldest at the node `to`. Any
/// other `to` is read as in every front end.
fn question_for(turn: &Turn, driver: &Driver<TurnError>) -> Result<RequestId, TurnError> {
    if turn.answer.is_none() {
        return match driver.active().route_message(driver.now_ms()) {
            MessageRoute::Answer(question) => Ok(question),
            // The turn has already let every expired deadline fire.
            MessageRoute::AfterTimeouts | MessageRoute::NotWaitingOnUser => Err(TurnError::NotWaitingOnUser),
        };
    }
    let is_meant = |question: &&Request| turn.to.as_ref().is_none_or(|node| question.node() == node);
    match driver.active().questions().find(is_meant) {
        Some(oldest) => Ok(oldest.id()),
        None if turn.to.is_none() => Err(TurnError::NothingToAnswer),
        None => Ok(driver.active().choose_question(turn.to.as_deref(), "`to`")?),
    }
}
