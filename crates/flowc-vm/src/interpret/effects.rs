//! Instructions that reach outside the fiber: requests to the host, output for the user, and system variables.
//!
//! A node that needs the host pops its payload, emits a [`Request`] and leaves the fiber in [`State::Awaiting`]. If the
//! node has a `timeoutMs`, a timer request follows. The scheduler later calls [`Interpreter::resume`] with the answer
//! to one of the two, which cancels the other. An error answer becomes a [`Fault`], which a `retry` or a handler may
//! catch.
//!
//! The `agent` and `script` nodes do more with their answers, and continue in `agent/` and `script.rs`.

use super::Interpreter;
use crate::bytecode::{Op, Source, SystemValue};
use crate::error::{Fallible, Fault, Recovery, Site, fault};
use crate::json::deduct_minimum_size;
use crate::limits::too_large;
use crate::protocol::{Answer, AnswerBody, AskRequest, ErrorAnswer, HttpRequest, Request, RequestId, RequestKind};
use crate::protocol::{Role, ScriptChanges, TimerRequest};
use crate::run::{Event, NodeState, Place, Rules, State};
use crate::value::{Footprint, Key, Value};
use crate::{ErrorKind, text};

impl Interpreter<'_> {
    pub(super) fn system_value(&mut self, system_value: SystemValue) -> Value {
        let (context, fiber) = (&self.io.context, &self.data.fiber);
        let value = match system_value {
            SystemValue::Query => return context.message.clone(),
            SystemValue::Files if context.files.is_null() => Vec::new().into(),
            SystemValue::Files => return context.files.clone(),
            SystemValue::Attempt => return fiber.frame.attempt.into(),
            SystemValue::SessionId => context.session_id(fiber.branch.session),
            SystemValue::ParentSessionId => {
                fiber.branch.parent_session.map(|number| context.session_id(number)).unwrap_or_default()
            }
            SystemValue::RequestId => context.request_id(),
            SystemValue::CommandKey => context.command_key(fiber.frame.visit),
            _ => context.now.format(system_value),
        };
        // Formatting costs much more than an ordinary instruction, so it is charged as an allocation.
        self.meter.record_allocation(256 + value.text_bytes().map_or(0, <[u8]>::len));
        value
    }

    /// Starts a visit to a node that makes requests, which gives it a new `command.key` and resets its attempts.
    pub(super) fn begin_visit(&mut self) {
        let (visit, frame) = (self.next_visit(), &mut self.data.fiber.frame);
        (frame.visit, frame.attempt, frame.node_state) = (visit, 1, None);
    }

    /// Sends text to the user, and adds it to the transcript.
    pub(super) fn say(&mut self, source: Source) -> Fallible<()> {
        let said = text::to_text(&self.data.take(source)?, self.meter)?;
        // The text is shared, not copied, but the host will write it out.
        self.meter.charge_bytes(said.text_bytes().map_or(0, <[u8]>::len))?;
        self.append_to_own_transcript(Role::Assistant, said.clone());
        self.io.say(said, self.meter);
        Ok(())
    }

    /// The key of the transcript of this fiber's own session.
    pub(super) fn own_transcript_key(&self) -> Key {
        let context = &self.io.context;
        context.transcript_key(&context.session_id(self.data.fiber.branch.session))
    }

    pub(super) fn append_to_own_transcript(&mut self, role: Role, text: Value) {
        self.io.append_text(&self.own_transcript_key(), role, text, self.meter);
    }

    /// Sends the payload that is on the stack, and suspends the fiber.
    pub(super) fn request(&mut self, kind: RequestKind) -> Fallible<()> {
        let payload = self.data.pop();
        self.check_payload_size(&payload)?;
        self.data.fiber.frame.node_state = None;
        match kind {
            RequestKind::Script => {
                self.request_script(payload, false);
                return Ok(());
            }
            RequestKind::Ask if AskRequest(&payload).is_for_user() => {
                let prompt = text::to_text(AskRequest(&payload).prompt_value(), self.meter)?;
                self.append_to_own_transcript(Role::Assistant, prompt);
                self.data.fiber.frame.node_state = Some(Box::new(NodeState::UserQuestion));
            }
            RequestKind::Http if !HttpRequest(&payload).is_idempotent() && self.io.rules == Rules::Current => {
                self.data.fiber.frame.node_state = Some(Box::new(NodeState::NonIdempotentHttp));
            }
            _ => {}
        }
        self.send_and_wait(kind, payload);
        Ok(())
    }

    /// Checks a payload against the output limit, since the host will serialize it, and charges for that work.
    pub(super) fn check_payload_size(&mut self, payload: &Value) -> Fallible<()> {
        let limit = self.meter.limits.output;
        let mut room = limit;
        deduct_minimum_size(payload, &mut room).map_err(|_| too_large("a request", limit))?;
        self.meter.charge(((limit - room) / 8) as usize)
    }

    /// Emits a request and its timeout, if the node has one, and suspends the fiber.
    pub(super) fn send_and_wait(&mut self, kind: RequestKind, payload: Value) {
        let request = self.send(kind, payload, None);
        self.data.fiber.state = State::Awaiting { request, timeout: self.start_timeout(request) };
    }

    /// Emits the timer that limits a request, if the node has a `timeoutMs`.
    pub(super) fn start_timeout(&mut self, request: RequestId) -> Option<RequestId> {
        let timeout_ms = self.data.image.node_at(self.data.fiber.frame.next - 1).timeout_ms;
        timeout_ms.map(|delay| self.start_timer(delay, Some(request)))
    }

    /// The error of a request whose timeout has fired.
    pub(super) fn timeout_error(&self) -> Fault {
        let timeout = self.data.image.node_at(self.data.fiber.frame.next - 1).timeout_ms.unwrap_or_default();
        fault!(Timeout, "no answer came within {timeout} ms").transient()
    }

    /// Emits a timer: the timeout of the request `guarded`, or else the wait before a retry.
    pub(super) fn start_timer(&mut self, delay_ms: u64, guarded: Option<RequestId>) -> RequestId {
        self.send(RequestKind::Timer, TimerRequest::payload(delay_ms), guarded)
    }

    fn send(&mut self, kind: RequestKind, payload: Value, guarded: Option<RequestId>) -> RequestId {
        let frame = &self.data.fiber.frame;
        self.emit_request(kind, payload, guarded, frame.visit, frame.attempt)
    }

    /// Takes the number from which an idempotency key is made. Each tool call and approval of an agent has its own.
    pub(super) fn next_visit(&mut self) -> u64 {
        self.io.counts.visits += 1;
        self.io.counts.visits
    }

    pub(super) fn emit_request(
        &mut self,
        kind: RequestKind,
        payload: Value,
        guarded: Option<RequestId>,
        visit: u64,
        attempt: u32,
    ) -> RequestId {
        let frame = &self.data.fiber.frame;
        let request = Request {
            id: self.io.next_request_id(),
            kind,
            place: Place::new(self.program, Site { entry: frame.entry, address: frame.next - 1, path: None }),
            fiber: self.id,
            branch: self.data.fiber.branch.number,
            attempt,
            key: self.io.context.command_key(visit),
            payload,
            guarded,
        };
        let id = request.id;
        self.meter.record_allocation(8 * size_of::<Request>());
        self.io.events.push(Event::Request(request.clone()));
        self.io.open_request(request);
        id
    }

    /// Applies the answer to a request that the fiber waits for.
    pub fn resume(&mut self, answered: RequestId, answer: &Answer) -> Fallible<()> {
        if let Some(unix_ms) = answer.unix_ms() {
            self.io.context.now.set(unix_ms, answer.utc_offset_minutes());
        }
        if matches!(self.data.fiber.state, State::AwaitingTools) {
            return self.resume_host_tool(answered, answer);
        }
        self.data.fiber.awaited().for_each(|other| self.io.cancel(other));
        let State::Awaiting { request, .. } = std::mem::replace(&mut self.data.fiber.state, State::Running) else {
            // The wait before a retry is over.
            return Ok(());
        };
        let image = self.data.image;
        let address = self.data.fiber.frame.next - 1;
        if answered != request {
            let timeout = self.timeout_error();
            return match self.data.fiber.frame.agent(image) {
                Some(agent) => self.fall_back(agent, timeout),
                None => Err(timeout),
            };
        }
        self.charge_for_answer(answer)?;
        let is_from_user = matches!(self.data.fiber.frame.node_state.as_deref(), Some(NodeState::UserQuestion));
        if !is_from_user && !answer.attachments().is_empty() {
            return Err(fault!(
                Value,
                "the answer has `files`, which only a reply to a question for the user can have"
            ));
        }
        if is_from_user {
            let fiber = &mut *self.data.fiber;
            fiber.callers.iter_mut().chain([&mut fiber.frame]).for_each(|frame| frame.handoffs = 0);
        }
        match &image.code[address as usize] {
            Op::Agent { agent } => self.resume_agent(agent, answer),
            Op::Request { kind } => self.resume_request(*kind, answer),
            _ => unreachable!("only these two instructions wait for an answer"),
        }
    }

    /// Checks an answer against the nesting limit, and counts the memory that it brings into the run.
    pub(super) fn charge_for_answer(&mut self, answer: &Answer) -> Fallible<()> {
        let mut footprint = Footprint::default();
        for (_, value) in answer.fields() {
            self.meter.check_nesting(&value, 0)?;
            footprint.add(&value);
        }
        self.meter.record_allocation(size_of::<Answer>() + footprint.bytes);
        Ok(())
    }

    /// Applies the answer of any node but an `agent`.
    fn resume_request(&mut self, kind: RequestKind, answer: &Answer) -> Fallible<()> {
        let result = match answer.body() {
            AnswerBody::Error(error) => return Err(self.fault_from(kind, error)),
            AnswerBody::ToolCalls(_) => {
                return Err(Fault::new(error_kind(kind), "only a model can answer with tool calls"));
            }
            AnswerBody::Script(script) if kind == RequestKind::Script => {
                return self.finish_script(&script.result, &script.changes);
            }
            AnswerBody::Script(script) => &script.result,
            AnswerBody::Result(result) => result,
        };
        if kind == RequestKind::Script {
            return self.finish_script(result, &ScriptChanges::default());
        }
        if kind == RequestKind::Ask && self.data.fiber.frame.node_state.take().is_some() {
            let reply = text::to_text(result, self.meter)?;
            let files = answer.attachments();
            if !files.is_empty() {
                self.io.context.files = files.to_vec().into();
            }
            self.io.append_user_message(&self.own_transcript_key(), reply, files, self.meter);
        }
        self.data.fiber.stack.push(result.clone());
        Ok(())
    }

    /// The fault to raise for an error answer.
    pub(super) fn fault_from(&self, kind: RequestKind, error: &ErrorAnswer) -> Fault {
        let mut fault = Fault::new(if error.is_limit() { ErrorKind::Limit } else { error_kind(kind) }, error.message());
        fault.0.transient = error.is_transient();
        fault.0.details = error.details().clone();
        fault.0.retry_after_ms = error.retry_after_ms();
        let is_from_server = matches!(kind, RequestKind::Model | RequestKind::Http);
        let is_wait_too_long = error.retry_after_ms().is_some_and(|wait| wait > Answer::LONGEST_RETRY_AFTER_MS);
        if error.is_missing_setup() && self.data.fiber.branch.open_tool_calls > 0 {
            // The calling model cannot fix the host's setup and would only apologise to the user, so the run ends.
            fault.0.recovery = Recovery::None;
        } else if is_from_server && is_wait_too_long && self.io.rules == Rules::Current {
            fault.0.recovery = Recovery::HandlerOnly;
        }
        fault
    }
}

fn error_kind(kind: RequestKind) -> ErrorKind {
    match kind {
        RequestKind::Model => ErrorKind::Model,
        RequestKind::Script => ErrorKind::Script,
        RequestKind::Tool => ErrorKind::Tool,
        RequestKind::Http => ErrorKind::Http,
        RequestKind::Ask | RequestKind::Timer => ErrorKind::Failure,
    }
}
