//! Asks a person before a model's tool call runs, for `approve: WHO`.
//!
//! The question is an ordinary `ask` request whose `data` is `{tool, args}`. It has no timeout, because the node's
//! `timeoutMs` is meant for machines. The calls of a round are approved one at a time, and each runs as soon as it is.
//!
//! Only a clear yes runs the call. A host refuses any reply that is no [`Decision`], and the question stays open. If such
//! a reply reaches the VM all the same, the call does not run. The conversation's user may also reply in their own words,
//! such as "no, I meant order B-2", which the model then gets in place of the call's result.

use super::Interpreter;
use super::entry_tools::checked_arguments;
use super::tool_calls::Tool;
use crate::bytecode::{Agent, Approval, Image};
use crate::error::{Fallible, Fault, fault};
use crate::free_text::{parse_if_json, yes_or_no};
use crate::json::preview;
use crate::limits::Meter;
use crate::protocol::{Answer, AnswerBody, AskRequest, RequestKind, ToolCall, key};
use crate::run::{CallStatus, State};
use crate::{Object, Value, text};

const APPROVED: &str = "approved";
const REASON: &str = "reason";

/// A person's reply to an approval.
pub(crate) enum Decision {
    /// Run the call, with these arguments in place of the model's if there are any.
    Approve(Option<Value>),
    /// Do not run it, for this reason, which may be empty.
    Decline(String),
    /// Do not run it, because the user has said this instead of yes or no.
    Other(String),
}

impl Decision {
    /// Reads the reply to the approval of `call`: yes or no, or `{approved, reason?, args?}`, which may be JSON text.
    pub fn read(reply: &Value, call: &Value, agent: &Agent, image: &Image, meter: &mut Meter) -> Fallible<Decision> {
        let parsed = reply.as_str().map(|text| parse_if_json(text, meter)).transpose()?.flatten();
        let form = parsed.as_ref().unwrap_or(reply).as_object().cloned();
        let call = ToolCall::read(call);
        let is_from_user = agent.features.approval_of(call.name).is_some_and(|approval| approval.approver.is_none());
        let words = reply.as_str().map(str::trim).filter(|text| !text.is_empty() && !text.starts_with('{'));
        if let Some(words) = words.filter(|words| is_from_user && form.is_none() && yes_or_no(words).is_none()) {
            return Ok(Decision::Other(words.into()));
        }
        let form = form.unwrap_or_else(|| Object::from([(APPROVED, reply.clone())]));
        let field = |name| form.get(name).filter(|value| !value.is_null());
        let approved = field(APPROVED).and_then(|given| given.as_bool().or_else(|| yes_or_no(given.as_str()?)));
        let has_known_keys = form.iter().all(|(name, _)| [APPROVED, REASON, key::ARGS].contains(&name));
        match (approved.filter(|_| has_known_keys), field(key::ARGS)) {
            (None, _) => Err(unclear(reply)),
            (Some(false), _) => {
                let reason = field(REASON).map_or(Some(""), Value::as_str).ok_or_else(|| unclear(reply))?;
                Ok(Decision::Decline(reason.trim().into()))
            }
            (Some(true), None) => Ok(Decision::Approve(None)),
            (Some(true), Some(args)) if args.as_object().is_none() => Err(unclear(reply)),
            (Some(true), Some(args)) => {
                meter.check_nesting(args, 2)?;
                if let Some(Tool::Entry(entry)) = Tool::find(call.name, agent, image) {
                    checked_arguments(image, entry, args, meter)?;
                }
                Ok(Decision::Approve(Some(args.clone()).filter(|args| args != call.args)))
            }
        }
    }
}

fn unclear(reply: &Value) -> Fault {
    fault!(
        Validation,
        r#"an approval takes yes, no, or JSON such as {{"approved": false, "reason": "…"}} or {{"approved": true, "args": {{…}}}}, but got {}"#,
        preview(reply)
    )
}

/// The fields of a decision, declared as an `ask` node's `extract` would declare them.
fn expected_fields() -> Value {
    let declare = |(name, data_type): (&str, &str)| {
        Value::record([
            ("name", name.into()),
            ("dataType", data_type.into()),
            ("isRequired", (name == APPROVED).into()),
        ])
    };
    [(APPROVED, "boolean"), (REASON, "string"), (key::ARGS, "object")].into_iter().map(declare).collect()
}

impl Interpreter<'_> {
    /// Asks for the approval of the round's current call. Nobody is asked about arguments that the entry would reject.
    pub(super) fn ask_approval(&mut self, approval: &Approval, tool: Tool, call: ToolCall<'_>) -> Fallible<()> {
        if let Tool::Entry(entry) = tool {
            checked_arguments(self.data.image, entry, call.args, self.meter)?;
        }
        let data = Value::record([("tool", call.name.into()), (key::ARGS, call.args.clone())]);
        let prompt = match approval.approver {
            // A chat may show its user nothing but the prompt.
            None if call.args.as_object().is_some_and(|args| !args.is_empty()) => {
                let args = text::to_text(call.args, self.meter)?;
                format!("Do you approve this call of {} with {}?", call.name, args.as_str().unwrap_or_default())
            }
            _ => format!("Do you approve this call of {}?", call.name),
        };
        let payload = AskRequest::payload(prompt, approval.approver.as_deref(), data, expected_fields());
        self.check_payload_size(&payload)?;
        let (visit, position) = (self.next_visit(), self.current_call());
        let request = self.emit_request(RequestKind::Ask, payload, None, visit, 1);
        self.agent_state().pending_calls[position].status = CallStatus::AwaitingApproval;
        self.data.fiber.state = State::Awaiting { request, timeout: None };
        Ok(())
    }

    /// Applies the person's reply, and continues the round.
    pub(super) fn resume_approval(&mut self, agent: &Agent, answer: &Answer) -> Fallible<()> {
        let position = self.current_call();
        let call = self.agent_state().pending_calls[position].call.clone();
        let decision = match answer.body() {
            AnswerBody::Result(reply) => Decision::read(reply, &call, agent, self.data.image, self.meter),
            AnswerBody::Error(error) => Err(self.fault_from(RequestKind::Ask, error)),
            AnswerBody::ToolCalls(_) | AnswerBody::Script(_) => Err(unclear(&Value::NULL)),
        };
        match decision {
            Ok(Decision::Approve(corrected)) => {
                let pending = &mut self.agent_state().pending_calls[position];
                (pending.status, pending.is_corrected) = (CallStatus::Approved, corrected.is_some());
                corrected.into_iter().for_each(|args| ToolCall::set_args(&mut pending.call, args));
            }
            Ok(Decision::Decline(reason)) => {
                let reason = if reason.is_empty() { reason } else { format!(" Their reason: {reason}") };
                self.set_own_result(
                    position,
                    format!("Not approved: a person declined this call, so it did not run.{reason}"),
                );
            }
            Ok(Decision::Other(words)) => {
                let result = "Not approved: the user did not reply with a plain yes, so this call did not run.";
                self.set_own_result(position, format!("{result} They said: {words}"));
            }
            Err(mut error) if error.is_catchable() => {
                error.0.message.insert_str(0, "the call was not approved, so it did not run: ");
                self.fail_call(position, error);
            }
            Err(error) => return Err(error),
        }
        self.next_tool_call(agent)
    }
}
