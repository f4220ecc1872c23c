//! The reasons why a run's state has no counterpart in another program.
//!
//! Users see these messages, so each is one sentence that names the node or variable.

use crate::LoadError;
use crate::bytecode::Image;
use crate::wire::Malformed;

/// A node, as a message names it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("the node `{id}` of `{controller}`")]
pub struct NodeName {
    /// The controller of the node's file. Several entries of that file may share the node.
    pub controller: String,
    /// The node's id.
    pub id: String,
}

impl NodeName {
    pub(super) fn at(image: &Image, entry: u32, address: u32) -> NodeName {
        let controller = image.controllers[image.unit_of(entry).controller as usize].as_str().into();
        NodeName { controller, id: image.node_at(address).id.as_str().into() }
    }
}

/// How a value fails to match its declaration.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub(super) String);

/// Why [`relocate`](super::relocate) failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum RelocationError {
    #[error("the run has finished")]
    Finished,
    #[error("the run has stopped in the middle of {0}, so resume it first")]
    InsideNode(NodeName),
    #[error("the run is at {node}, and the new flows have no entry `{entry}`")]
    EntryGone { node: NodeName, entry: String },
    #[error("the run is at {node}, which `{entry}` no longer has")]
    NodeGone { node: NodeName, entry: String },
    #[error("the run is at {node}, which `{entry}` no longer reaches")]
    Unreachable { node: NodeName, entry: String },
    #[error("the run waits at {node}, whose type has changed from `{old}` to `{new}`")]
    TypeChanged { node: NodeName, old: String, new: String },
    #[error("{node} is running `{old}`, and now calls `{new}` instead")]
    CalleeChanged { node: NodeName, old: String, new: String },
    #[error("{0} is running its branches, and they have changed")]
    BranchesChanged(NodeName),
    #[error("the parameter `{name}` of `{flow}` does not fit the call that is under way: {cause}")]
    Parameter { flow: String, name: String, cause: Invalid },
    #[error("the variable `{name}` does not fit its new declaration: {cause}")]
    Variable { name: String, cause: Invalid },
    #[error("{node} has interrupted the question `{question}`, and can no longer return to it")]
    QuestionGone { node: NodeName, question: String },
    #[error("the run is at {0}, which now has `resume`, and the run has no question to return to")]
    NowResumes(NodeName),
    #[error("the answer that {node} has been given does not fit its new `extract`: {cause}")]
    UnfitReply { node: NodeName, cause: Invalid },
    #[error("{node} has offered its model the tool `{tool}`, which it no longer has")]
    ToolGone { node: NodeName, tool: String },
    #[error("{node} waits for the approval of `{tool}`, which someone else must now give")]
    ApproverChanged { node: NodeName, tool: String },
    #[error("{node} is running the script `{module}`, which the new flows do not have")]
    ScriptGone { node: NodeName, module: String },
    #[error("the open request of {node} needs the secret `{secret}`, which the new flows do not use")]
    SecretGone { node: NodeName, secret: String },
    #[error("the run cannot be copied: {0}")]
    Unreadable(#[from] LoadError),
    #[error("the run's state does not match the new flows: {0}")]
    Malformed(#[from] Malformed),
}
