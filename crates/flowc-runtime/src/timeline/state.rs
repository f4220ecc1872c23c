//! The state of a run just before one of its steps, as `flowc show --at` prints it.

use flowc_vm::{BranchState, BranchView, FrameView, Object, Value};

use crate::journal::{Record, Replay, ReplayError};

/// Replays a journal until just before a step, and describes the branch that takes that step.
///
/// The result is `{step, flow, node, type, branch, locals, dictionary, session, agent, conv, stack}`. `stack` lists the
/// open calls from the root flow inwards, through the branches that enclose this one. Files have no content.
pub fn state_before(records: &[Record], step: u64) -> Result<Value, ReplayError> {
    let mut replay = Replay::from_start(records)?;
    replay.seek(step)?;
    let run = replay.run().inspect();
    let branches = Vec::from_iter(run.branches());
    let branch =
        *branches.iter().find(|branch| branch.state() == BranchState::Ready).expect("it is about to take a step");
    let parent = |branch: &BranchView<'_>| {
        Some(branches[branches.binary_search_by_key(&branch.parent()?, |each| each.number()).ok()?])
    };
    let inwards = Vec::from_iter(std::iter::successors(Some(branch), parent)).into_iter().rev();
    let stack = Vec::from_iter(inwards.flat_map(|branch| branch.frames().map(move |frame| call(branch, frame))));

    let mut state = Object::from([("step", step.into())]);
    let innermost = stack.last().and_then(Value::as_object).into_iter().flat_map(Object::iter);
    innermost.for_each(|(name, field)| state.insert(name, field.clone()));
    state.insert("dictionary", branch.dictionary().clone().into());
    state.insert("session", branch.session().clone().into());
    state.insert("agent", run.agent_variables().clone().into());
    state.insert("conv", run.conversation_variables().clone().into());
    state.insert("stack", stack.into());
    Ok(Value::from(state).without_file_data())
}

/// `{flow, node, type, branch, locals}`.
fn call(branch: BranchView<'_>, frame: FrameView<'_>) -> Value {
    let mut fields = frame.to_value().into_object().unwrap_or_default();
    let locals = fields.remove("locals").unwrap_or_default();
    fields.insert("branch", branch.number().into());
    fields.insert("locals", locals);
    fields.into()
}
