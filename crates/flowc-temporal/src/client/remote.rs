//! A run as a client sees it.
//!
//! The client waits until the run finishes or stops for a person. A run goes on only while some worker can serve it, so
//! the client also watches for silence, and tells the user what delays the run.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::convert::Infallible;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use flowc_vm::{Object, Value};
use temporalio_client::errors::{
    WorkflowGetResultError, WorkflowInteractionError, WorkflowQueryError, WorkflowUpdateError,
};
use temporalio_client::tonic::{Code, Status};
use temporalio_client::{Client, WorkflowExecuteUpdateOptions, WorkflowHandle};
use temporalio_common::error::IncomingError;
use temporalio_common::protos::temporal::api::enums::v1::WorkflowTaskFailedCause::UnhandledCommand;
use temporalio_common::protos::temporal::api::history::v1::history_event::Attributes;
use temporalio_common::protos::temporal::api::update::v1::outcome;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use uuid::Uuid;

use crate::blob::{Blob, parse};
use crate::print;
use crate::run::{FlowRun, MAX_ANSWER, OUTCOME_TOO_LARGE, PagedData, REFUSED, TIMED_OUT, running};

/// How long workers may be silent before the user is reported.
const SILENCE: Duration = Duration::from_secs(3);

/// `--wait 0` still leaves this long for a look at the run.
const SHORTEST_WAIT: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub struct Deadline(Instant);

impl Deadline {
    pub fn after(wait: Option<Duration>) -> Deadline {
        const FOR_EVER: Duration = Duration::from_secs(1 << 31);
        Deadline(Instant::now() + wait.unwrap_or(FOR_EVER).clamp(SHORTEST_WAIT, FOR_EVER))
    }
}

/// What became of an answer that was not refused for a fault of its this.
pub enum Delivery {
    Taken,
    /// No worker took it before the client's deadline, but one still may.
    Unconfirmed,
    TimedOut,
    /// The run was over.
    Finished,
}

pub struct RemoteRun {
    handle: WorkflowHandle<Client, FlowRun>,
    deadline: Deadline,
    /// When a worker last answered, and what delayed the run when that was last known.
    last_contact: RefCell<(Option<Instant>, Option<String>)>,
    reported: RefCell<BTreeSet<String>>,
}

impl RemoteRun {
    pub fn new(client: &Client, id: &str, deadline: Deadline) -> RemoteRun {
        RemoteRun {
            handle: client.get_workflow_handle(id),
            deadline,
            last_contact: RefCell::default(),
            reported: RefCell::default(),
        }
    }

    pub fn id(&self) -> &str {
        &self.handle.info().workflow_id
    }

    /// The run's JSON once it has finished, waits or is held, or else at the deadline.
    pub async fn wait_until_stopped(&self) -> Result<Value> {
        let stopped = async {
            // An `ask` leaves no event to wait for. The pause grows with the run, up to two seconds.
            let began = Instant::now();
            loop {
                sleep((began.elapsed() / 4).clamp(Duration::from_millis(25), Duration::from_secs(2))).await;
                let status = self.status().await?;
                if matches!(status.get("status").and_then(Value::as_str), Some("waiting" | "held"))
                    && self.is_open().await?
                {
                    return Ok(status);
                }
            }
        };
        let either = async {
            tokio::select! {
                biased;
                outcome = self.outcome() => outcome,
                status = stopped => status,
            }
        };
        self.until_deadline(either).await.unwrap_or_else(|| Ok(self.running_status()))
    }

    pub fn running_status(&self) -> Value {
        running(self.id(), self.last_contact.borrow().1.as_deref())
    }

    /// A workflow that was terminated while it waited still says that it waits.
    async fn is_open(&self) -> Result<bool> {
        Ok(self.handle.describe(Default::default()).await?.close_time().is_none())
    }

    async fn outcome(&self) -> Result<Value> {
        let ended = |kind: &str, message: &str| {
            let error =
                [("type", kind.into()), ("message", message.into()), ("flow", Value::NULL), ("node", Value::NULL)];
            let (error, empty) = (Object::from(error).into(), || Object::new().into());
            let stores = [("dictionary", empty()), ("session", empty()), ("output", Vec::new().into())];
            Ok(Object::from_iter([("status", "failed".into()), ("error", error)].into_iter().chain(stores)).into())
        };
        match self.handle.get_result(Default::default()).await {
            Ok(outcome) => outcome.value(),
            Err(WorkflowGetResultError::Failed(error)) => match &*error {
                IncomingError::Application(failure) if failure.type_name() == Some(OUTCOME_TOO_LARGE) => {
                    parse(&self.pages(PagedData::Status).await?)
                }
                IncomingError::Application(failure) if failure.type_name() == Some(REFUSED) => {
                    bail!("the run {} did not begin: {}", self.id(), error.failure().message)
                }
                IncomingError::Application(failure) if let Some(outcome) = failure.details::<Blob>()? => {
                    outcome.value()
                }
                _ => bail!("the workflow {} failed with no outcome: {}", self.id(), error.failure().message),
            },
            Err(WorkflowGetResultError::Cancelled { .. }) => ended("Cancelled", "its workflow was cancelled"),
            Err(WorkflowGetResultError::Terminated { .. }) => ended("Terminated", "its workflow was terminated"),
            Err(WorkflowGetResultError::TimedOut) => ended("TimedOut", "its workflow exceeded its timeout"),
            Err(WorkflowGetResultError::NotFound(status)) => Err(self.not_found(status.message())),
            Err(error) => Err(error.into()),
        }
    }

    fn not_found(&self, message: &str) -> anyhow::Error {
        match message.starts_with("Namespace ") {
            true => anyhow!("{message} TEMPORAL_NAMESPACE names it."),
            false => anyhow!("there is no run {}, or Temporal no longer keeps it ({message})", self.id()),
        }
    }

    /// Sends a query, and repeats it until a worker answers.
    async fn query<F: Future<Output = Result<Blob, WorkflowQueryError>>>(&self, ask: impl Fn() -> F) -> Result<Blob> {
        loop {
            match ask().await {
                Ok(answer) => {
                    self.last_contact.borrow_mut().0 = Some(Instant::now());
                    return Ok(answer);
                }
                Err(WorkflowQueryError::NotFound(status)) => return Err(self.not_found(status.message())),
                Err(WorkflowQueryError::Rpc(status)) => {
                    // This is how a worker refuses a run that it cannot restore.
                    if status.code() == Code::InvalidArgument {
                        self.last_contact.borrow_mut().0 = Some(Instant::now());
                        self.report_cause(Some(status.message().to_owned()));
                    }
                    pause_unless_fatal(&status).await?
                }
                Err(error) => return Err(error.into()),
            }
        }
    }

    pub async fn status(&self) -> Result<Value> {
        let mut status = self.query(|| self.handle.query(FlowRun::status, (), Default::default())).await?.value()?;
        if status.get("status").and_then(Value::as_str) == Some("tooLarge") {
            status = parse(&self.pages(PagedData::Status).await?)?;
        }
        self.report_cause(status.get("cause").and_then(Value::as_str).map(str::to_owned));
        Ok(status)
    }

    pub async fn pages(&self, what: PagedData) -> Result<Vec<u8>> {
        let mut packed = Vec::new();
        loop {
            let page =
                self.query(|| self.handle.query(FlowRun::page, (what, packed.len()), Default::default())).await?;
            if page.data().is_empty() {
                return Ok(Blob::binary(packed)
                    .unpacked()
                    .context("the run changed while it was read; try again")?
                    .into());
            }
            packed.extend(page.data());
        }
    }

    /// The place that the run's history has reached. An answer reaches only a question that was asked before it.
    pub async fn position(&self) -> Result<Value> {
        match self.handle.describe(Default::default()).await {
            Ok(run) => Ok(vec![run.run_id().into(), (run.history_length() as i64).into()].into()),
            Err(WorkflowInteractionError::NotFound(status)) => Err(self.not_found(status.message())),
            Err(error) => Err(error.into()),
        }
    }

    /// Whether the run has taken an answer since a [position](Self::position).
    pub async fn was_answered_since(&self, position: &Value) -> Result<bool> {
        let (_, length): (String, i64) = position.to_serde()?;
        let events = self.handle.fetch_history(Default::default()).into_events().await?;
        Ok(events.iter().filter(|event| event.event_id > length).any(|event| {
            matches!(&event.attributes, Some(Attributes::WorkflowExecutionUpdateCompletedEventAttributes(update))
                if matches!(update.outcome.as_ref().and_then(|it| it.value.as_ref()), Some(outcome::Value::Success(_))))
        }))
    }

    /// Sends the update `answer` with these fields. With one key, it is taken once however often it is sent.
    pub async fn answer(&self, mut update: Object, key: Option<&str>) -> Result<Delivery> {
        let id = Uuid::new_v4().to_string();
        let key = key.unwrap_or(&id);
        update.insert("key", key.into());
        let input = Blob::exact(&update.into(), MAX_ANSWER).map_err(|error| anyhow!(error.describe("the answer")))?.0;
        let answering = async {
            loop {
                let options = WorkflowExecuteUpdateOptions::builder().update_id(id.clone()).build();
                match self.handle.execute_update(FlowRun::answer, input.clone(), options).await {
                    Ok(_) => return Ok(Delivery::Taken),
                    Err(WorkflowUpdateError::Failed(failure)) if failure.message == TIMED_OUT => {
                        return Ok(Delivery::TimedOut);
                    }
                    Err(WorkflowUpdateError::Failed(failure)) => bail!("the answer is not used: {}", failure.message),
                    Err(WorkflowUpdateError::NotFound(status)) => match self.is_open().await {
                        Ok(_) => return Ok(Delivery::Finished),
                        Err(_) => return Err(self.not_found(status.message())),
                    },
                    Err(WorkflowUpdateError::Rpc(status)) => pause_unless_fatal(&status).await?,
                    Err(error) => return Err(error.into()),
                }
            }
        };
        let delivery = self.until_deadline(answering).await.transpose()?;
        if delivery.is_none() {
            print::note(format_args!(
                "{}: no worker has taken the answer yet, but one still may; it is safe to send again with the key {key}",
                self.id()
            ));
        }
        Ok(delivery.unwrap_or(Delivery::Unconfirmed))
    }

    /// Awaits `work` until the deadline.
    pub async fn until_deadline<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let done = tokio::select! {
            done = timeout_at(self.deadline.0, work) => done.ok(),
            never = self.watch() => match never {},
        };
        if done.is_none() && *self.last_contact.borrow() == (None, None) {
            self.report_cause(timeout(SILENCE, self.cause_of_silence()).await.ok().and_then(Result::ok));
        }
        done
    }

    async fn watch(&self) -> Infallible {
        loop {
            sleep(SILENCE).await;
            if self.last_contact.borrow().0.is_none_or(|last_contact| last_contact.elapsed() >= SILENCE) {
                self.report_cause(self.cause_of_silence().await.ok());
            }
        }
    }

    async fn cause_of_silence(&self) -> Result<String> {
        let (mut queue, mut failure) = (String::new(), None);
        for event in self.handle.fetch_history(Default::default()).into_events().await? {
            match event.attributes {
                Some(Attributes::WorkflowExecutionStartedEventAttributes(it)) => {
                    queue = it.task_queue.unwrap_or_default().name
                }
                // Such a task was only overtaken by an event, and is done again at once.
                Some(Attributes::WorkflowTaskFailedEventAttributes(it)) if it.cause() == UnhandledCommand => {}
                Some(Attributes::WorkflowTaskFailedEventAttributes(it)) => {
                    failure = it.failure.map(|failure| failure.message)
                }
                Some(Attributes::WorkflowTaskCompletedEventAttributes(_)) => failure = None,
                _ => {}
            }
        }
        Ok(failure.unwrap_or_else(|| format!("no worker of the task queue {queue} has answered yet")))
    }

    fn report_cause(&self, cause: Option<String>) {
        if let Some(cause) = cause.as_ref().filter(|&cause| self.reported.borrow_mut().insert(cause.clone())) {
            print::note(format_args!("{}: {cause}", self.id()));
        }
        self.last_contact.borrow_mut().1 = cause;
    }
}

/// A query or an update fails in many ways while no worker can serve it, so only a refusal of this client is fatal.
pub async fn pause_unless_fatal(status: &Status) -> Result<()> {
    let is_refused = matches!(status.code(), Code::PermissionDenied | Code::Unauthenticated);
    anyhow::ensure!(!is_refused, "Temporal refused: {}", status.message());
    sleep(Duration::from_millis(500)).await;
    Ok(())
}
