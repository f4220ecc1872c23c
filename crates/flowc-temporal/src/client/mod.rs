//! The commands `start`, `answer` and `result`, which talk to runs through a Temporal server.
//!
//! Each sends its request, and then waits until the run finishes or stops for a person. It prints the same JSON as
//! `flowc run`, and its exit status follows the run's status.

mod remote;

use std::io;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail};
use flowc_host::StartTime;
use flowc_runtime::StartOptions;
use flowc_system::files::open_private;
use flowc_vm::{Object, Value};
use temporalio_client::errors::{WorkflowInteractionError, WorkflowQueryError, WorkflowStartError};
use temporalio_client::{Client, WorkflowIdReusePolicy, WorkflowStartOptions};
use uuid::Uuid;

use self::remote::{Deadline, Delivery, RemoteRun};
use crate::arguments::{Answer, Fetch, Start};
use crate::blob::Blob;
use crate::connection::connect;
use crate::conversation::{self, Conversation};
use crate::run::{FlowRun, Options, PagedData, TIMED_OUT, running};
use crate::{print, programs};

pub async fn start(arguments: Start) -> Result<ExitCode> {
    let id = arguments.id.clone().unwrap_or_else(|| Uuid::new_v4().to_string());
    let start = arguments.start.options(&arguments.limits)?;
    let input = input(&arguments, start.clone(), &id)?;
    let (client, deadline) = (connect().await?, Deadline::after(arguments.wait.limit));
    if let Some(conversation) = &arguments.conversation
        && let Some(run) = unfinished_run(&client, conversation, deadline).await?
        && let Some(exit) = continue_conversation(RemoteRun::new(&client, &run, deadline), &start, &arguments).await?
    {
        return Ok(exit);
    }
    let options =
        WorkflowStartOptions::new(&arguments.queue.name, &id).id_reuse_policy(WorkflowIdReusePolicy::RejectDuplicate);
    match client.start_workflow(FlowRun::run, input, options.build()).await {
        Err(WorkflowStartError::AlreadyStarted { .. }) => bail!("there is already a run with the id {id}"),
        Err(WorkflowStartError::Rpc(status)) => bail!("Temporal did not start the run: {}", status.message()),
        started => started?,
    };
    report_result(&RemoteRun::new(&client, &id, deadline), arguments.detach).await
}

/// The workflow's argument, checked as far as it can be without a worker.
fn input(arguments: &Start, start: StartOptions, id: &str) -> Result<Blob> {
    let program = arguments.program.as_deref().map(programs::load).transpose()?;
    let now = arguments.now.unwrap_or_else(StartTime::now);
    let start = StartOptions { now_ms: Some(now.unix_ms()), utc_offset_minutes: now.utc_offset_minutes(), ..start };
    let capacity = [
        ("openRequests", arguments.max_open_requests),
        ("payload", arguments.max_payload),
        ("historyEvents", arguments.max_history_events),
        ("historySize", arguments.max_history_size),
    ];
    let (mut input, mut limits) = (start.to_object(), start.limits.to_object());
    for (name, amount) in capacity.into_iter().filter_map(|(name, amount)| Some((name, amount?))) {
        limits.insert(name, amount.into());
    }
    if let Some(program) = &program {
        input.insert("program", programs::hash(program).into());
    }
    if let Some(conversation) = &arguments.conversation {
        input.insert("conversation", conversation.as_str().into());
    }
    if !limits.is_empty() {
        input.insert("limits", limits.into());
    }
    let input = Value::from(input);
    let options = Options::read(&input, id, now.unix_ms())?;
    // In a conversation, the entry may be one that an agent has handed off to, which only a worker can tell.
    let may_be_handed_off = options.conversation.is_some() && options.start.entry.is_none();
    if let Some(program) = program.as_ref().filter(|program| !(may_be_handed_off && program.has_handoffs())) {
        options.start_run(program, id, Value::NULL)?;
    }
    Ok(Blob::exact(&input, options.capacity.payload()).map_err(|error| anyhow!(error.describe("the input")))?.0)
}

async fn unfinished_run(client: &Client, conversation: &str, deadline: Deadline) -> Result<Option<String>> {
    let id = conversation::workflow_id(conversation);
    let handle = client.get_workflow_handle::<Conversation>(&id);
    // A query would need a worker even if the conversation was terminated.
    match handle.describe(Default::default()).await {
        Ok(described) if described.close_time().is_none() => {}
        Ok(_) | Err(WorkflowInteractionError::NotFound(_)) => return Ok(None),
        Err(error) => return Err(error.into()),
    }
    let asking = async {
        loop {
            match handle.query(Conversation::member, (), Default::default()).await {
                Ok(member) => return Ok(member),
                Err(WorkflowQueryError::NotFound(_)) => return Ok(None),
                Err(WorkflowQueryError::Rpc(status)) => remote::pause_unless_fatal(&status).await?,
                Err(error) => return Err(anyhow::Error::from(error)),
            }
        }
    };
    let member = RemoteRun::new(client, &id, deadline).until_deadline(asking).await;
    Ok(match member.context("no worker answered in time, so no run was started")?? {
        Some(member) if member.is_running(client).await? => Some(member.run),
        _ => None,
    })
}

/// As under `flowc run`, the message answers a run that waits on the user, and one that comes after a deadline goes to
/// whatever follows. `None` if the run ends without it, so that it starts the next.
async fn continue_conversation(run: RemoteRun, start: &StartOptions, arguments: &Start) -> Result<Option<ExitCode>> {
    if let Some(message) = start.message_text() {
        let given = run.position().await?;
        let mut fields = answer_fields(message, start.attachments.clone(), given.clone());
        fields.insert("message", true.into());
        loop {
            match run.answer(fields.clone(), arguments.id.as_deref()).await? {
                Delivery::Taken => break,
                Delivery::Unconfirmed => return report(&run.running_status()).map(Some),
                Delivery::Finished if run.was_answered_since(&given).await? => {
                    bail!(
                        "another answer has just finished the conversation's run {}, so the message is not used",
                        run.id()
                    )
                }
                Delivery::Finished => return Ok(None),
                Delivery::TimedOut => {
                    let is_running =
                        run.wait_until_stopped().await?.get("status").and_then(Value::as_str) == Some("running");
                    anyhow::ensure!(
                        !is_running,
                        "{TIMED_OUT} and the run {} goes on, so the message is not used",
                        run.id()
                    );
                }
            }
        }
    }
    report_result(&run, arguments.detach).await.map(Some)
}

/// The argument of the update `answer`. `given` is the run's position when the answer was given.
fn answer_fields(reply: &str, attachments: Vec<Value>, given: Value) -> Object {
    let attachments = (!attachments.is_empty()).then(|| ("attachments", attachments.into()));
    [("answer", reply.into()), ("given", given)].into_iter().chain(attachments).collect()
}

pub async fn answer(arguments: Answer) -> Result<ExitCode> {
    let attachments = arguments.attach.read()?;
    let run = RemoteRun::new(&connect().await?, &arguments.run, Deadline::after(arguments.wait.limit));
    let to = arguments.to.as_deref().map_or(Value::NULL, Value::from);
    let mut fields = answer_fields(&arguments.reply, attachments, run.position().await?);
    fields.insert("to", to);
    match run.answer(fields, arguments.key.as_deref()).await? {
        Delivery::Taken => report_result(&run, arguments.detach).await,
        Delivery::Unconfirmed => report(&run.running_status()),
        Delivery::TimedOut => bail!("the answer is not used: {TIMED_OUT}"),
        Delivery::Finished => bail!("the run {} has already finished, so the answer is not used", run.id()),
    }
}

pub async fn result(arguments: Fetch) -> Result<ExitCode> {
    let run = RemoteRun::new(&connect().await?, &arguments.run, Deadline::after(arguments.wait.limit));
    let status = run.wait_until_stopped().await?;
    if let Some(path) = &arguments.snapshot {
        let name = status.get("status").and_then(Value::as_str).unwrap_or_default();
        anyhow::ensure!(
            ["waiting", "held"].contains(&name),
            "there is no snapshot to save, since the run's status is {name}"
        );
        let snapshot = run.pages(PagedData::Snapshot).await?;
        anyhow::ensure!(!snapshot.is_empty(), "there is no snapshot to save, since the run has just finished");
        let written = open_private(path, std::fs::File::options().write(true).create_new(true))
            .and_then(|mut file| io::Write::write_all(&mut file, &snapshot));
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }
    report(&status)
}

async fn report_result(run: &RemoteRun, is_detached: bool) -> Result<ExitCode> {
    match is_detached {
        true => print::json(&running(run.id(), None)).map(|()| ExitCode::SUCCESS),
        false => report(&run.wait_until_stopped().await?),
    }
}

fn report(status: &Value) -> Result<ExitCode> {
    print::json(status)?;
    let text = |of: &Value, name| of.get(name).and_then(Value::as_str).map(str::to_owned);
    if let Some(error) = status.get("error") {
        let [kind, message] = ["type", "message"].map(|name| text(error, name).unwrap_or_default());
        let place = text(error, "flow").zip(text(error, "node")).map(|(flow, node)| format!(" (in {flow}, at {node})"));
        print::note(format_args!("{kind}: {message}{}", place.unwrap_or_default()));
    }
    Ok(ExitCode::from(match text(status, "status").as_deref() {
        Some("done") => 0,
        Some("failed") => 1,
        Some("waiting") => 3,
        _ => 4,
    }))
}
