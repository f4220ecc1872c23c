//! `worker`: serves runs and their requests until it is interrupted.

use std::io;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use temporalio_client::NamespacedClient;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, Worker, WorkerOptions};

use crate::activities::{Activities, FIRST_HEARTBEAT};
use crate::connection::connect;
use crate::conversation::{Conversation, Membership};
use crate::programs::Programs;
use crate::run::FlowRun;
use crate::{arguments, print};

/// All workflow code runs on one thread, and a task's timeout runs while it waits for that.
const WORKFLOW_TASKS: usize = 16;

pub async fn serve(arguments: arguments::Worker) -> Result<ExitCode> {
    let programs = Arc::new(Programs::load(&arguments.programs)?);
    let (host, _) = arguments.providers.host()?;
    let (runtime, client) = (Runtime::from_current_tokio(Default::default())?, connect().await?);
    let tuner = TunerHolder::builder()
        .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(WORKFLOW_TASKS))
        .activity_task_slot_supplier(FixedSizeSlotSupplier::new(arguments.max_activities.into()))
        .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(WORKFLOW_TASKS))
        .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1));
    let options = WorkerOptions::new(&arguments.queue.name)
        .tuner(tuner.build())
        .graceful_shutdown_period(arguments.grace)
        .max_heartbeat_throttle_interval(FIRST_HEARTBEAT)
        .register_activities(Activities { host, programs: Arc::clone(&programs) })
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
