//! `worker` and `replay`: the two commands that run workflow code.

use std::process::ExitCode;
use std::sync::Arc;
use std::{fs, io};

use anyhow::{Context, Result};
use temporalio_client::{NamespacedClient, WorkflowHistory};
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::workflow_replayer::{WorkflowReplayer, WorkflowReplayerOptions};
use temporalio_sdk::{Runtime, Worker, WorkerOptions};

use crate::conversation::{Conversation, Membership};
use crate::programs::Programs;
use crate::requests::{HEARTBEAT, Requests};
use crate::run::FlowRun;
use crate::{arguments, connect, print};

/// All workflow code runs on one thread, and a task's timeout runs while it waits for that.
const WORKFLOW_TASKS: usize = 16;

pub async fn serve(arguments: arguments::Worker) -> Result<ExitCode> {
    let programs = Arc::new(Programs::load(&arguments.programs)?);
    let (host, _) = arguments.serving.host()?;
    let (runtime, client) = (Runtime::from_current_tokio(Default::default())?, connect().await?);
    let tuner = TunerHolder::builder()
        .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(WORKFLOW_TASKS))
        .activity_task_slot_supplier(FixedSizeSlotSupplier::new(arguments.max_activities.into()))
        .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(WORKFLOW_TASKS))
        .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1));
    let options = WorkerOptions::new(&arguments.queue.name)
        .tuner(tuner.build())
        .graceful_shutdown_period(arguments.grace)
        .max_heartbeat_throttle_interval(HEARTBEAT)
        .register_activities(Requests { host, programs: Arc::clone(&programs) })
        .register_activities(Membership)
        .register_workflow::<Conversation>()?
        .register_workflow_with_factory(FlowRun::factory(&programs))?;
    for (path, (hash, _)) in arguments.programs.iter().zip(programs.iter()) {
        let (queue, namespace) = (&arguments.queue.name, client.namespace());
        print::note(format_args!("serving {hash} ({}) on the task queue {queue} of {namespace}", path.display()));
    }
    let mut worker = Worker::new(&runtime, client, options.build())?;
    let shut_down = worker.shutdown_handle();
    tokio::spawn(async move {
        interruption().await?;
        print::note("shutting down; interrupt again to stop at once");
        shut_down();
        interruption().await.inspect(|()| std::process::exit(130))
    });
    worker.run().await?;
    Ok(ExitCode::SUCCESS)
}

async fn interruption() -> io::Result<()> {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        let mut terminate = signal(SignalKind::terminate())?;
        tokio::select! {
            _ = terminate.recv() => Ok(()),
            interrupted = tokio::signal::ctrl_c() => interrupted,
        }
    }
    #[cfg(not(unix))]
    tokio::signal::ctrl_c().await
}

pub async fn replay(arguments: arguments::Replay) -> Result<ExitCode> {
    let (programs, name) = (Arc::new(Programs::load(&arguments.programs)?), arguments.history.display());
    let json = fs::read(&arguments.history).with_context(|| name.to_string())?;
    let history = WorkflowHistory::from_json(json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&json))
        .with_context(|| format!("{name}: expected what `temporal workflow show --output json` prints"))?;
    let options = WorkflowReplayerOptions::new()
        .register_workflow::<Conversation>()?
        .register_workflow_with_factory(FlowRun::factory(&programs))?;
    Ok(match WorkflowReplayer::new(options.build())?.replay_workflow(history).await {
        Ok(()) => {
            print::note(format_args!("{name} replays"));
            ExitCode::SUCCESS
        }
        Err(error) => {
            print::note(format_args!("{name} does not replay: {:#}", anyhow::Error::from(error)));
            ExitCode::FAILURE
        }
    })
}
