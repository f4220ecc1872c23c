//! Makes requests of the host, and takes its answers.

use super::Interpreter;
use crate::bytecode::{Op, Source, SystemValue};
use crate::error::{Fallible, Fault, Recovery, Site, fault};
use crate::json::deduct_minimum_size;
use crate::limits::too_large;
use crate::protocol::{Answer, Request, RequestId, RequestKind, is_for_user};
use crate::run::{Event, Place, Rules, State};
use crate::value::{Footprint, Key, Value};
use crate::{ErrorKind, text};

impl Interpreter<'_> {
    pub(super) fn system_value(&mut self, system_value: SystemValue) -> Value {
        let (context, fiber) = (&self.exchange.context, &self.data.fiber);
        let value = match system_value {
            SystemValue::Query => return context.message.clone(),
            SystemValue::Attempt => return fiber.frame.attempt.into(),
            SystemValue::SessionId => context.session_id(fiber.branch.session),
            SystemValue::ParentSessionId => {
                fiber.branch.parent_session.map(|number| context.session_id(number)).unwrap_or_default()
            }
            SystemValue::RequestId => context.request_id(),
            SystemValue::CommandKey => context.command_key(fiber.frame.visit),
            _ => context.now.format(system_value),
        };
        // Formatting is slow next to an ordinary instruction.
        self.meter.record_allocation(256 + value.text_bytes().map_or(0, <[u8]>::len));
        value
    }

    pub(super) fn begin_visit(&mut self) {
        self.exchange.counts.visits += 1;
        let frame = &mut self.data.fiber.frame;
        (frame.visit, frame.attempt, frame.dialog) = (self.exchange.counts.visits, 1, None);
    }

    pub(super) fn say(&mut self, source: Source) -> Fallible<()> {
        let said = text::to_text(&self.data.take(source)?, self.meter)?;
        // The text is shared, not copied, but the host will write it out.
        self.meter.charge_bytes(said.text_bytes().map_or(0, <[u8]>::len))?;
        self.remember("assistant", said.clone());
        self.exchange.say(said, self.meter);
        Ok(())
    }

    /// The key of the transcript of this fiber's own session.
    pub(super) fn own_transcript(&self) -> Key {
        let context = &self.exchange.context;
        context.transcript_key(&context.session_id(self.data.fiber.branch.session))
    }

    pub(super) fn remember(&mut self, role: &str, content: Value) {
        self.exchange.remember(&self.own_transcript(), role, content, self.meter);
    }

    /// Sends the payload on the stack, and leaves the fiber waiting.
    pub(super) fn request(&mut self, kind: RequestKind) -> Fallible<()> {
        let payload = self.data.pop();
        self.check_payload(&payload)?;
        self.data.fiber.frame.dialog = None;
        match kind {
            RequestKind::Script => {
                self.request_script(payload);
                return Ok(());
            }
            RequestKind::Ask if is_for_user(&payload) => {
                let prompt = text::to_text(payload.get("prompt").unwrap_or(&Value::NULL), self.meter)?;
                self.remember("assistant", prompt);
                // Whether the reply belongs in the transcript must outlive the request.
                self.dialog();
            }
            RequestKind::Http if !is_idempotent(&payload) && self.exchange.rules == Rules::Current => {
                self.dialog().must_not_repeat = true;
            }
            _ => {}
        }
        self.wait_for(kind, payload);
        Ok(())
    }

    /// The host will write the payload out, so it must be of a size that can be.
    pub(super) fn check_payload(&mut self, payload: &Value) -> Fallible<()> {
        let limit = self.meter.limits.output;
        let mut room = limit;
        deduct_minimum_size(payload, &mut room).map_err(|_| too_large("a request", limit))?;
        self.meter.charge(((limit - room) / 8) as usize)
    }

    pub(super) fn wait_for(&mut self, kind: RequestKind, payload: Value) {
        let request = self.send(kind, payload, None);
        let timeout_ms = self.data.image.node_at(self.data.fiber.frame.next - 1).timeout_ms;
        let timeout = timeout_ms.map(|delay| self.start_timer(delay, Some(request)));
        self.data.fiber.state = State::Awaiting { request, timeout };
    }

    /// `guarded` is the request that the timer is the timeout of, if any.
    pub(super) fn start_timer(&mut self, delay_ms: u64, guarded: Option<RequestId>) -> RequestId {
        self.send(RequestKind::Timer, Value::record([("delayMs", Value::count(delay_ms))]), guarded)
    }

    fn send(&mut self, kind: RequestKind, payload: Value, guarded: Option<RequestId>) -> RequestId {
        let frame = &self.data.fiber.frame;
        let request = Request {
            id: self.exchange.next_request_id(),
            kind,
            place: Place::new(self.program, Site { entry: frame.entry, address: frame.next - 1, path: None }),
            fiber: self.id,
            branch: self.data.fiber.branch.number,
            attempt: frame.attempt,
            key: self.exchange.context.command_key(frame.visit),
            payload,
            guarded,
        };
        let id = request.id;
        self.meter.record_allocation(8 * size_of::<Request>());
        self.exchange.events.push(Event::Request(request.clone()));
        self.exchange.keep(request);
        id
    }

    /// Takes the answer to a request that the fiber waits for.
    pub fn resume(&mut self, answered: RequestId, answer: &Answer) -> Fallible<()> {
        if let Some(unix_ms) = answer.part("nowMs").as_i64() {
            let offset = answer.part("utcOffsetMinutes").as_i64().and_then(|minutes| minutes.try_into().ok());
            self.exchange.context.now.set(unix_ms, offset);
        }
        self.data.fiber.awaited().for_each(|other| self.exchange.cancel(other));
        let State::Awaiting { request, .. } = std::mem::replace(&mut self.data.fiber.state, State::Running) else {
            return Ok(());
        };
        let image = self.data.image;
        let address = self.data.fiber.frame.next - 1;
        if answered != request {
            let timeout = image.node_at(address).timeout_ms.unwrap_or_default();
            return Err(fault!(Timeout, "no answer came within {timeout} ms").transient());
        }
        let whole = answer.to_value();
        whole
            .as_object()
            .into_iter()
            .flat_map(|parts| parts.entries())
            .try_for_each(|(_, part)| self.meter.check_nesting(part, 0))?;
        self.meter.record_allocation(Footprint::of(&whole));

        match &image.code[address as usize] {
            Op::Agent { agent } => {
                self.count_usage(answer);
                match self.error_in(RequestKind::Model, answer) {
                    Some(error) => self.take_model_error(agent, answer, error),
                    None => self.take_model_answer(agent, answer),
                }
            }
            Op::Request { kind } => self.error_in(*kind, answer).map_or_else(|| self.take_result(*kind, answer), Err),
            _ => unreachable!("only these two instructions wait for an answer"),
        }
    }

    /// The error to raise, if the answer is one.
    fn error_in(&self, kind: RequestKind, answer: &Answer) -> Option<Fault> {
        let is_set = |name| answer.part(name).as_bool() == Some(true);
        let message = answer.part("error").as_str()?;
        let mut fault = Fault::new(if is_set("limit") { ErrorKind::Limit } else { error_kind(kind) }, message);
        let status = answer.part("details").get("status").and_then(Value::as_i64);
        fault.0.transient = !is_set("permanent")
            && status.is_none_or(|status| !(400..500).contains(&status) || matches!(status, 408 | 429));
        fault.0.details = answer.part("details").as_object().cloned().unwrap_or_default();
        fault.0.retry_after_ms = answer.part("retryAfterMs").as_i64().map(i64::unsigned_abs);
        let is_from_server = matches!(kind, RequestKind::Model | RequestKind::Http);
        let is_wait_too_long = fault.0.retry_after_ms.is_some_and(|wait| wait > Answer::LONGEST_RETRY_AFTER_MS);
        if is_set("missingSetup") && self.data.fiber.branch.open_tool_calls > 0 {
            // A model cannot mend it, and would only apologise to the user.
            fault.0.recovery = Recovery::None;
        } else if is_from_server && is_wait_too_long && self.exchange.rules == Rules::Current {
            fault.0.recovery = Recovery::HandlerOnly;
        }
        Some(fault)
    }

    fn count_usage(&mut self, answer: &Answer) {
        let count = |name| answer.part("usage").get(name).and_then(Value::as_i64).map(i64::unsigned_abs);
        if let (Some(input), Some(output)) = (count("inputTokens"), count("outputTokens")) {
            let usage = self.exchange.counts.usage.get_or_insert_default();
            *usage = (usage.0.saturating_add(input), usage.1.saturating_add(output));
        }
    }

    fn take_result(&mut self, kind: RequestKind, answer: &Answer) -> Fallible<()> {
        if !answer.part("toolCalls").is_null() {
            return Err(Fault::new(error_kind(kind), "only a model can answer with tool calls"));
        }
        let result = answer.part("result");
        if kind == RequestKind::Script {
            return self.take_script_answer(answer);
        }
        if kind == RequestKind::Ask && self.data.fiber.frame.dialog.take().is_some() {
            let reply = text::to_text(result, self.meter)?;
            self.remember("user", reply);
        }
        self.data.fiber.stack.push(result.clone());
        Ok(())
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

/// Whether sending the request twice has the effect of sending it once (RFC 9110, section 9.2.2).
fn is_idempotent(http: &Value) -> bool {
    let method = http.get("method").and_then(Value::as_str).unwrap_or_default().trim();
    ["GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE"].iter().any(|known| known.eq_ignore_ascii_case(method))
}
