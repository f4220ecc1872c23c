//! `replay`: runs the workflow code against a recorded history.

use std::fs;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use prost_reflect::{DescriptorPool, DeserializeOptions, DynamicMessage};
use temporalio_protos::temporal::api::history::v1::History;
use temporalio_sdk::workflow_replayer::{WorkflowReplayer, WorkflowReplayerOptions};

use crate::conversation::Conversation;
use crate::programs::Programs;
use crate::run::FlowRun;
use crate::{arguments, print};

pub async fn replay(arguments: arguments::Replay) -> Result<ExitCode> {
    let (programs, name) = (Arc::new(Programs::load(&arguments.programs)?), arguments.history.display());
    let json = fs::read(&arguments.history).with_context(|| name.to_string())?;
    let history = read_history(&json)
        .with_context(|| format!("{name}: expected what `temporal workflow show --output json` prints, in UTF-8"))?;
    let options = WorkflowReplayerOptions::new()
        .register_workflow::<Conversation>()?
        .register_workflow_with_factory(FlowRun::factory(&programs))?;
    Ok(match WorkflowReplayer::new(options.build())?.replay_workflow(history.into()).await {
        Ok(()) => {
            print::note(format_args!("{name} replays"));
            ExitCode::SUCCESS
        }
        Err(error) => {
            // The SDK gives a task's failure only in its `Debug` form.
            let error = error.to_string();
            let cause = error.split_once(r#"message: ""#).and_then(|(_, rest)| rest.split_once(r#"", source: "#));
            print::note(format_args!("{name} does not replay: {}", cause.map_or(&error[..], |(cause, _)| cause)));
            ExitCode::FAILURE
        }
    })
}

/// Temporal's tools write Protocol Buffers' JSON, which the SDK's own `from_json` does not read.
fn read_history(json: &[u8]) -> Result<History> {
    let messages = DescriptorPool::decode(&include_bytes!(env!("TEMPORAL_DESCRIPTORS"))[..])?;
    let kind = messages.get_message_by_name("temporal.api.history.v1.History").context("the SDK has no histories")?;
    let mut reader = serde_json::Deserializer::from_slice(json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json));
    // A later server has fields that this SDK does not know.
    let options = DeserializeOptions::new().deny_unknown_fields(false);
    let history: History = DynamicMessage::deserialize_with_options(kind, &mut reader, &options)?.transcode_to()?;
    reader.end()?;
    ensure!(!history.events.is_empty(), "it has no events");
    Ok(history)
}
