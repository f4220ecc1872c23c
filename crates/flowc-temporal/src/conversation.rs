//! A conversation is a workflow that stays open, holds the state between runs, and admits one run at a time.
//!
//! A run *joins* its conversation when it starts, and gets the state. It *leaves* when it ends, and hands back the new
//! state. A run that was cancelled never leaves, so the next run checks whether the member is still running.

use std::time::Duration;

use anyhow::Result;
use flowc_vm::{Object, Value};
use serde::{Deserialize, Serialize};
use temporalio_client::errors::{WorkflowInteractionError, WorkflowUpdateError};
use temporalio_client::{
    Client, UntypedWorkflow, WorkflowExecutionStatus, WorkflowIdConflictPolicy, WorkflowUpdateWithStartOptions,
};
use temporalio_common::data_converters::MultiArgs2;
use temporalio_macros::{activities, workflow, workflow_methods};
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::{ActivityOptions, SyncWorkflowContext, WorkflowContext, WorkflowContextView, WorkflowResult};
use temporalio_workflow::RetryPolicy;

use crate::blob::Blob;

/// The bytes of state that one history takes in before it is continued as new.
const MAX_BYTES_PER_HISTORY: usize = 2 << 20;

pub fn workflow_id(conversation: &str) -> String {
    format!("flowc-conversation/{conversation}")
}

/// A run, which is a chain of executions. Temporal lets a later chain have the same workflow id.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub conversation: String,
    pub run: String,
    pub chain: String,
}

impl Member {
    pub fn of(conversation: &str, run: &WorkflowContextView) -> Member {
        let (chain, run) = (run.first_execution_run_id().to_owned(), run.workflow_id().to_owned());
        Member { conversation: conversation.to_owned(), run, chain }
    }

    /// A run that was cancelled or terminated has not left.
    pub async fn is_running(&self, client: &Client) -> Result<bool> {
        match client.get_workflow_handle::<UntypedWorkflow>(&self.run).describe(Default::default()).await {
            Err(WorkflowInteractionError::NotFound(_)) => Ok(false),
            Err(error) => Err(error.into()),
            Ok(described) => Ok(described.status() == WorkflowExecutionStatus::Running
                && described.raw().workflow_execution_info.iter().any(|info| info.first_run_id == self.chain)),
        }
    }
}

/// The run that is in the conversation, and the state.
pub type ConversationData = MultiArgs2<Option<Member>, Blob>;

#[workflow]
pub struct Conversation {
    member: Option<Member>,
    state: Blob,
    recorded: usize,
}

#[workflow_methods]
impl Conversation {
    #[init]
    fn new(_: &WorkflowContextView, data: ConversationData) -> Self {
        Conversation { member: data.0, state: data.1, recorded: 0 }
    }

    #[run(name = "flowc.conversation")]
    pub async fn run(context: &mut WorkflowContext<Self>) -> WorkflowResult<()> {
        let should_continue_as_new =
            |this: &Self| this.recorded > MAX_BYTES_PER_HISTORY || context.continue_as_new_suggested();
        context
            .wait_condition(|this| this.recorded > 0 && should_continue_as_new(this) && context.all_handlers_finished())
            .await?;
        // A task repeats the updates that it takes, so one with a large state has no room for it again.
        let mut earlier = 0;
        while context.state(|this| this.recorded - std::mem::replace(&mut earlier, this.recorded))
            > MAX_BYTES_PER_HISTORY / 2
        {
            context.timer(Duration::from_millis(1)).await;
        }
        let data = context.state(|this| MultiArgs2(this.member.clone(), this.state.clone()));
        match context.continue_as_new(data, Default::default())? {}
    }

    /// Admits the first run if the conversation is empty, or if its member is the second, which has ended. Returns the
    /// member after that.
    #[update]
    pub fn join(&mut self, _: &mut SyncWorkflowContext<Self>, members: (Member, Option<Member>)) -> Option<Member> {
        self.recorded += 1;
        if self.member.is_none() || self.member == members.1 {
            self.member = Some(members.0);
        }
        self.member.clone()
    }

    #[update]
    pub fn leave(&mut self, _: &mut SyncWorkflowContext<Self>, left: ConversationData) {
        self.recorded += 1 + left.1.data().len();
        if self.member == left.0 {
            (self.member, self.state) = (None, left.1);
        }
    }

    #[query]
    pub fn member(&self, _: &WorkflowContextView) -> Option<Member> {
        self.member.clone()
    }

    #[query]
    pub fn state(&self, _: &WorkflowContextView) -> Blob {
        self.state.clone()
    }
}

/// What a run does to its conversation. Each may be repeated, and Temporal retries them until they succeed.
pub struct Membership;

impl Membership {
    pub fn options() -> ActivityOptions {
        let retry = RetryPolicy::builder().maximum_interval(Duration::from_secs(10)).build();
        ActivityOptions::with_start_to_close_timeout(Duration::from_secs(20)).retry_policy(retry).build()
    }
}

#[activities]
impl Membership {
    /// Returns the state, or `{busy}` with the run that is in the conversation.
    #[activity(name = "flowc.join")]
    pub async fn join(context: ActivityContext, member: Member) -> Result<Blob, ActivityError> {
        let (client, id, mut ended) = (context.client(), workflow_id(&member.conversation), None);
        loop {
            let queue = &context.info().task_queue;
            let options =
                WorkflowUpdateWithStartOptions::new(queue, &id, WorkflowIdConflictPolicy::UseExisting).build();
            let (empty, members) = (MultiArgs2(None, Blob::public(&Value::NULL)), (member.clone(), ended));
            let joining = client.execute_update_with_start_workflow(
                Conversation::run,
                empty,
                Conversation::join,
                members,
                options,
            );
            match joining.await? {
                Some(other) if other == member => break,
                Some(other) if other.is_running(&client).await? => {
                    return Ok(Blob::public(&Object::from([("busy", other.run.into())]).into()));
                }
                other => ended = other,
            }
        }
        Ok(client.get_workflow_handle::<Conversation>(id).query(Conversation::state, (), Default::default()).await?)
    }

    #[activity(name = "flowc.leave")]
    pub async fn leave(context: ActivityContext, member: Member, state: Blob) -> Result<(), ActivityError> {
        let conversation = context.client().get_workflow_handle::<Conversation>(workflow_id(&member.conversation));
        match conversation
            .execute_update(Conversation::leave, MultiArgs2(Some(member), state), Default::default())
            .await
        {
            // It has been deleted.
            Ok(()) | Err(WorkflowUpdateError::NotFound(_)) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }
}
