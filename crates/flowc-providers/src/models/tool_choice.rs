//! Decides how a node's `toolChoice` reaches a server, and checks that the answer follows it.
//!
//! Every protocol has a field for the choice, but not every server takes every value. llama.cpp ignores the name of a
//! tool, so it is offered that tool alone and told to call one. The newest Claude models and some reasoning models
//! refuse to be forced at all, so they are asked in the system prompt, and an answer without the call is an error.

use flowc_vm::protocol::{ModelRequest, ToolChoice};

use super::choice::Protocol;
use super::completion::DecodedCall;
use super::error::{ModelError, Reason};
use super::tool_names::ToolNames;
use super::workaround::{Workaround, Workarounds};

/// A `toolChoice`, prepared for one server.
pub(super) struct ToolChoicePlan<'a> {
    /// What the node asks for.
    wanted: ToolChoice<'a>,
    /// What goes into the protocol's own field.
    pub(super) sent: ToolChoice<'a>,
    /// The only tool to declare, if the others are left out.
    pub(super) only_tool: Option<&'a str>,
    /// Text for the system prompt that asks for the call.
    pub(super) instruction: Option<String>,
}

impl<'a> ToolChoicePlan<'a> {
    pub(super) fn of(
        request: ModelRequest<'a>,
        names: &ToolNames,
        protocol: Protocol,
        workarounds: Workarounds,
    ) -> Result<Self, ModelError> {
        let wanted = request.tool_choice();
        let plan = ToolChoicePlan { wanted, sent: wanted, only_tool: None, instruction: None };
        let invalid = |message: String| Err(ModelError::new(Reason::Request, message));
        let in_prompt = |tool: &str| ToolChoicePlan {
            sent: ToolChoice::Auto,
            instruction: Some(format!("You must call {tool} now, before you write any answer.")),
            ..plan
        };
        let is_in_prompt = workarounds.has(Workaround::ToolChoiceInPrompt);
        Ok(match wanted {
            ToolChoice::Tool(name) if request.tools().all(|tool| tool.name != name) => {
                return invalid(format!("toolChoice names `{name}`, which is not one of the node's tools"));
            }
            ToolChoice::Required if request.tools().len() == 0 => {
                return invalid("toolChoice is `required`, but the node has no tools".to_owned());
            }
            // Servers reject a choice in a request without tools.
            ToolChoice::None if request.tools().len() == 0 => ToolChoicePlan { sent: ToolChoice::Auto, ..plan },
            ToolChoice::Required if is_in_prompt => in_prompt("one of the tools"),
            ToolChoice::Tool(name) if is_in_prompt => in_prompt(&format!("the tool {}", names.tool(name))),
            ToolChoice::Tool(name) if protocol.is_openai() && workarounds.has(Workaround::OnlyChosenTool) => {
                ToolChoicePlan { sent: ToolChoice::Required, only_tool: Some(name), ..plan }
            }
            _ => plan,
        })
    }

    /// Whether the protocol's field forces a call.
    pub(super) fn is_forced(&self) -> bool {
        matches!(self.sent, ToolChoice::Required | ToolChoice::Tool(_))
    }

    /// Checks the calls of an answer. Returns a warning if the server was sent a forcing choice and ignored it.
    pub(super) fn check(&self, calls: &[DecodedCall], names: &ToolNames) -> Result<Option<String>, ModelError> {
        let problem = match self.wanted {
            ToolChoice::Required if calls.is_empty() => "the model called no tool".to_owned(),
            ToolChoice::Tool(name) if calls.iter().all(|call| names.original(&call.name) != name) => {
                format!("the model did not call `{name}`")
            }
            _ => return Ok(None),
        };
        if self.is_forced() {
            return Ok(Some(format!("the server ignored toolChoice: {problem}")));
        }
        let message = format!("{problem}; its server refuses toolChoice, so flowc could only ask for the call");
        Err(ModelError::new(Reason::Broken, message))
    }
}
