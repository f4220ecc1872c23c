//! `start`, `answer` and `result`.

mod remote;

use std::io;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail};
use flowc_host::{StartTime, open_private, read_input, read_input_file};
use flowc_vm::{Object, Value};
use temporalio_client::errors::{WorkflowInteractionError, WorkflowQueryError, WorkflowStartError};
use temporalio_client::{Client, WorkflowIdReusePolicy, WorkflowStartOptions};
use uuid::Uuid;

use self::remote::{Deadline, Delivery, Remote};
use crate::arguments::{Answer, Fetch, Start};
use crate::blob::Blob;
use crate::conversation::{self, Conversation};
use crate::run::{Bulk, FlowRun, Options, TIMED_OUT, running};
use crate::{connect, print, programs};

pub async fn start(arguments: Start) -> Result<ExitCode> {
    let id = arguments.id.clone().unwrap_or_else(|| Uuid::new_v4().to_string());
    let input = input(&arguments, &id)?;
    let (client, deadline) = (connect().await?, Deadline::after(arguments.patience.wait));
    if let Some(conversation) = &arguments.conversation
        && let Some(run) = unfinished_run(&client, conversation, deadline).await?
        && let Some(exit) = continue_conversation(Remote::new(&client, &run, deadline), &arguments).await?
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
    conclude(&Remote::new(&client, &id, deadline), arguments.detach).await
}

/// The workflow's argument, checked as far as it can be without a worker.
fn input(arguments: &Start, id: &str) -> Result<Blob> {
    let program = arguments.program.as_deref().map(programs::load).transpose()?;
    let dictionary = arguments.input.as_deref().map(|path| match path == "-" {
        true => read_input(io::stdin(), Path::new("stdin")),
        false => read_input_file(path),
    });
    let capacity = [
        ("openRequests", arguments.max_open_requests),
        ("payload", arguments.max_payload),
        ("historyEvents", arguments.max_history_events),
        ("historySize", arguments.max_history_size),
    ];
    let limits =
        arguments.limits.given().chain(capacity.into_iter().filter_map(|(name, amount)| Some((name, amount?))));
    let limits = limits.map(|(name, amount)| (name, i64::try_from(amount).unwrap_or(i64::MAX).into()));
    let variables = arguments.variables.iter().map(|(name, text)| (name.as_str(), text.as_str().into()));
    let unless_empty = |object: Object| (!object.is_empty()).then(|| object.into());
    let (now_ms, offset) = arguments.now.unwrap_or_else(StartTime::now).parts();
    let fields = [
        ("program", program.as_ref().map(|program| programs::hash(program).into())),
        ("entry", arguments.entry.as_deref().map(Value::from)),
        ("input", dictionary.transpose()?.map(Value::from)),
        ("textVars", unless_empty(variables.collect())),
        ("message", arguments.message.as_deref().map(Value::from)),
        ("conversation", arguments.conversation.as_deref().map(Value::from)),
        ("nowMs", Some(now_ms.into())),
        ("utcOffsetMinutes", Some(i64::from(offset).into())),
        ("limits", unless_empty(limits.collect())),
    ];
    let input = Object::from_iter(fields.into_iter().filter_map(|(name, value)| Some((name, value?)))).into();
    let options = Options::read(&input, id, now_ms).map_err(anyhow::Error::msg)?;
    program
        .iter()
        .try_for_each(|program| options.start(program, id, Value::NULL).map(drop))
        .map_err(anyhow::Error::msg)?;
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
    let member = Remote::new(client, &id, deadline).patiently(asking).await;
    Ok(match member.context("no worker answered in time, so no run was started")?? {
        Some(member) if member.is_running(client).await? => Some(member.run),
        _ => None,
    })
}

/// As under `flowc run`, the message answers a run that waits on the user, and one that comes after a deadline goes to
/// whatever follows. `None` if the run ends without it, so that it starts the next.
async fn continue_conversation(run: Remote, arguments: &Start) -> Result<Option<ExitCode>> {
    if let Some(message) = &arguments.message {
        let given = run.position().await?;
        let fields = [("answer", message.as_str().into()), ("message", true.into()), ("given", given.clone())];
        loop {
            match run.answer(Object::from(fields.clone()), arguments.id.as_deref()).await? {
                Delivery::Taken => break,
                Delivery::Unconfirmed => return report(&run.unsettled()).map(Some),
                Delivery::Finished if run.was_answered_since(&given).await? => {
                    bail!(
                        "another answer has just finished the conversation's run {}, so the message is not used",
                        run.id()
                    )
                }
                Delivery::Finished => return Ok(None),
                Delivery::TimedOut => {
                    let is_running = run.settle().await?.get("status").and_then(Value::as_str) == Some("running");
                    anyhow::ensure!(
                        !is_running,
                        "{TIMED_OUT} and the run {} goes on, so the message is not used",
                        run.id()
                    );
                }
            }
        }
    }
    conclude(&run, arguments.detach).await.map(Some)
}

pub async fn answer(arguments: Answer) -> Result<ExitCode> {
    let run = Remote::new(&connect().await?, &arguments.run, Deadline::after(arguments.patience.wait));
    let to = arguments.to.as_deref().map_or(Value::NULL, Value::from);
    let fields = [("answer", arguments.reply.as_str().into()), ("to", to), ("given", run.position().await?)];
    match run.answer(Object::from(fields), arguments.key.as_deref()).await? {
        Delivery::Taken => conclude(&run, arguments.detach).await,
        Delivery::Unconfirmed => report(&run.unsettled()),
        Delivery::TimedOut => bail!("the answer is not used: {TIMED_OUT}"),
        Delivery::Finished => bail!("the run {} has already finished, so the answer is not used", run.id()),
    }
}

pub async fn result(arguments: Fetch) -> Result<ExitCode> {
    let run = Remote::new(&connect().await?, &arguments.run, Deadline::after(arguments.patience.wait));
    let status = run.settle().await?;
    if let Some(path) = &arguments.snapshot {
        let name = status.get("status").and_then(Value::as_str).unwrap_or_default();
        anyhow::ensure!(
            ["waiting", "held"].contains(&name),
            "there is no snapshot to save, since the run's status is {name}"
        );
        let snapshot = run.pages(Bulk::Snapshot).await?;
        anyhow::ensure!(!snapshot.is_empty(), "there is no snapshot to save, since the run has just finished");
        let written = open_private(path, std::fs::File::options().write(true).create_new(true))
            .and_then(|mut file| io::Write::write_all(&mut file, &snapshot));
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }
    report(&status)
}

async fn conclude(run: &Remote, is_detached: bool) -> Result<ExitCode> {
    match is_detached {
        true => print::json(&running(run.id(), None)).map(|()| ExitCode::SUCCESS),
        false => report(&run.settle().await?),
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
