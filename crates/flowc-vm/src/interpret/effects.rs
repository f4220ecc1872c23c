//! Makes requests of the host, and takes its answers.

use super::Interpreter;
use super::data::check_session_value;
use crate::bytecode::{Fact, Op, Source};
use crate::error::{Fallible, Fault, Site, fault};
use crate::json::make_room;
use crate::limits::too_large;
use crate::run::{Answer, Event, Place, Request, RequestId, RequestKind, State};
use crate::value::{Footprint, Key, Probe, Value};
use crate::{ErrorKind, text};

impl Interpreter<'_> {
    pub(super) fn fact(&mut self, fact: Fact) -> Value {
        let (context, fiber) = (&self.exchange.context, &self.data.fiber);
        let value = match fact {
            Fact::Query => return context.message.clone(),
            Fact::Attempt => return fiber.frame.attempt.into(),
            Fact::SessionId => context.session_id(fiber.lineage.session),
            Fact::ParentSessionId => {
                fiber.lineage.parent_session.map(|number| context.session_id(number)).unwrap_or_default()
            }
            Fact::RequestId => context.request_id(),
            Fact::CommandKey => context.command_key(fiber.frame.visit),
            _ => context.now.show(fact),
        };
        // Formatting is slow next to an ordinary instruction.
        self.meter.allocated(256 + value.text_bytes().map_or(0, <[u8]>::len));
        value
    }

    pub(super) fn begin_visit(&mut self) {
        self.exchange.counts.visits += 1;
        let frame = &mut self.data.fiber.frame;
        (frame.visit, frame.attempt, frame.dialog) = (self.exchange.counts.visits, 1, None);
    }

    pub(super) fn say(&mut self, source: Source) -> Fallible<()> {
        let said = text::printed(&self.data.take(source)?, self.meter)?;
        // The text is shared, not copied, but the host will write it out.
        self.meter.scan(said.text_bytes().map_or(0, <[u8]>::len))?;
        self.remember("assistant", said.clone());
        self.exchange.say(said, self.meter);
        Ok(())
    }

    /// The key of the transcript of this fiber's own session.
    fn own_transcript(&self) -> Key {
        let context = &self.exchange.context;
        context.transcript_key(&context.session_id(self.data.fiber.lineage.session))
    }

    fn remember(&mut self, role: &str, content: Value) {
        self.exchange.remember(&self.own_transcript(), role, content, self.meter);
    }

    /// Sends the payload on the stack, and leaves the fiber waiting.
    pub(super) fn request(&mut self, kind: RequestKind) -> Fallible<()> {
        let mut payload = self.data.pop();
        self.check_payload(&payload)?;
        if kind == RequestKind::Script {
            self.add_script_context(&mut payload);
        }
        if kind == RequestKind::Ask && is_for_user(&payload) {
            let prompt = text::printed(payload.get("prompt").unwrap_or(&Value::NULL), self.meter)?;
            self.remember("assistant", prompt);
            // Whether the reply belongs in the transcript must outlive the request.
            self.data.fiber.frame.dialog = Some(Box::default());
        }
        self.wait_for(kind, payload);
        Ok(())
    }

    /// The host will write the payload out, so it must be of a size that can be.
    pub(super) fn check_payload(&mut self, payload: &Value) -> Fallible<()> {
        let limit = self.meter.limits.output;
        let mut room = limit;
        make_room(payload, &mut room).map_err(|_| too_large("a request", limit))?;
        self.meter.work(((limit - room) / 8) as usize)
    }

    /// The stores go to a script shared, not copied, and it converts only what it touches.
    fn add_script_context(&mut self, payload: &mut Value) {
        let flow = self.data.image.entries[self.data.fiber.frame.entry as usize].name.as_str().into();
        let ids = Value::record([
            ("runId", self.exchange.context.run_id().into()),
            ("sessionId", self.fact(Fact::SessionId)),
            ("parentSessionId", self.fact(Fact::ParentSessionId)),
            ("requestId", self.fact(Fact::RequestId)),
            ("flowId", flow),
            ("message", self.fact(Fact::Query)),
        ]);
        let transcript = self.exchange.transcripts.find(&self.own_transcript()).cloned();
        let payload = payload.object_mut();
        payload.insert("dictionary", self.data.fiber.dictionary.clone());
        payload.insert("session", self.data.session_mut().clone());
        payload.insert("transcript", transcript.unwrap_or_else(|| Vec::new().into()));
        payload.insert("flowContext", ids);
        let now = self.exchange.context.now;
        let now = [("unixMs", now.unix_ms.into()), ("utcOffsetMinutes", i64::from(now.offset_minutes).into())];
        payload.insert("now", Value::record(now));
    }

    pub(super) fn wait_for(&mut self, kind: RequestKind, payload: Value) {
        let request = self.send(kind, payload);
        let timeout_ms = self.data.image.node_at(self.data.fiber.frame.next - 1).timeout_ms;
        self.data.fiber.state = State::Awaiting { request, timeout: timeout_ms.map(|delay| self.start_timer(delay)) };
    }

    pub(super) fn start_timer(&mut self, delay_ms: u64) -> RequestId {
        self.send(RequestKind::Timer, Value::record([("delayMs", Value::count(delay_ms))]))
    }

    fn send(&mut self, kind: RequestKind, payload: Value) -> RequestId {
        let frame = &self.data.fiber.frame;
        let request = Request {
            id: self.exchange.next_request_id(),
            kind,
            place: Place::new(self.program, Site { entry: frame.entry, address: frame.next - 1, path: None }),
            fiber: self.id,
            branch: self.data.fiber.lineage.number,
            attempt: frame.attempt,
            key: self.exchange.context.command_key(frame.visit),
            payload,
        };
        let id = request.id;
        self.meter.allocated(8 * size_of::<Request>());
        self.exchange.events.push(Event::Request(request.clone()));
        self.exchange.keep(request);
        id
    }

    /// Takes the answer to a request that the fiber waits for.
    pub fn resume(&mut self, answered: RequestId, answer: &Answer) -> Fallible<()> {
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
        self.meter.allocated(Footprint::of(&whole));

        match &image.code[address as usize] {
            Op::Agent { agent } => {
                self.count_usage(answer);
                refuse_error(RequestKind::Model, answer)?;
                self.take_model_answer(agent, answer)
            }
            Op::Request { kind } => {
                refuse_error(*kind, answer)?;
                self.take_result(*kind, answer)
            }
            _ => unreachable!("only these two instructions wait for an answer"),
        }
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
            self.apply_writes(answer)?;
        }
        if kind == RequestKind::Ask && self.data.fiber.frame.dialog.take().is_some() {
            let reply = text::printed(result, self.meter)?;
            self.remember("user", reply);
        }
        self.data.fiber.stack.push(result.clone());
        Ok(())
    }

    /// Applies all of a script's changes, or none.
    fn apply_writes(&mut self, answer: &Answer) -> Fallible<()> {
        let entries = |name| answer.part(name).as_object().into_iter().flat_map(|object| object.entries());
        let items = |name| answer.part(name).as_array().unwrap_or_default().iter();
        entries("sessionWrites").try_for_each(|(key, value)| check_session_value(key, value))?;

        let mut allocated = 0;
        let session = &mut self.data.stores.sessions[self.data.fiber.lineage.store as usize];
        let stores =
            [(&mut self.data.fiber.dictionary, "deletes", "writes"), (session, "sessionDeletes", "sessionWrites")];
        for (store, deletes, writes) in stores {
            let store = store.object_mut();
            for key in items(deletes).filter_map(Probe::of) {
                self.meter.fuel -= store.len() as i64 / 4;
                store.take(key, &mut allocated);
            }
            entries(writes).for_each(|(key, value)| store.put(key, value.clone(), &mut allocated));
        }
        self.meter.allocated(allocated);
        for turn in items("turns") {
            let part = |name| turn.get(name).cloned().unwrap_or_default();
            self.remember(part("role").as_str().unwrap_or_default(), part("content"));
        }
        Ok(())
    }
}

fn is_for_user(ask: &Value) -> bool {
    ask.get("to").is_none_or(Value::is_null)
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

/// Raises the answer's error, if it is one.
fn refuse_error(kind: RequestKind, answer: &Answer) -> Fallible<()> {
    let Some(message) = answer.part("error").as_str() else { return Ok(()) };
    let is_limit = answer.part("limit").as_bool() == Some(true);
    let mut fault = Fault::new(if is_limit { ErrorKind::Limit } else { error_kind(kind) }, message);
    let status = answer.part("details").get("status").and_then(Value::as_i64);
    fault.0.transient = answer.part("permanent").as_bool() != Some(true)
        && status.is_none_or(|status| !(400..500).contains(&status) || matches!(status, 408 | 429));
    fault.0.details = answer.part("details").as_object().cloned().unwrap_or_default();
    fault.0.retry_after_ms = answer.part("retryAfterMs").as_i64().map(i64::unsigned_abs);
    Err(fault)
}
