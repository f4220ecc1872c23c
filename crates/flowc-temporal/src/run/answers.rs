//! The update `answer`: which question it is for, and whether the run takes it.
//!
//! An answer must reach only the question that was open when it was given. The clocks of a client and the server may
//! differ, so "when" is a place in the run's history: the client reads the history's length before it sends the answer,
//! and the run notes the length at which it asked each question.

use flowc_host::choose_question;
use flowc_vm::{Answer, RequestId, Value};

use super::live::Live;
use crate::blob::Blob;

/// Of the update `answer`. A task repeats each update that it takes, and ten of them must fit in its message.
pub const LARGEST_ANSWER: usize = 128 << 10;

/// The refusal of an answer that came after its question's deadline.
pub const TIMED_OUT: &str = "the question has timed out";

/// The server recognises a repeated update only within one execution, so the run remembers this many keys itself.
const REMEMBERED_KEYS: usize = 16;
const LONGEST_KEY: usize = 200;

/// What the update asks for.
pub enum Reply {
    New {
        question: RequestId,
        value: Value,
        key: Option<String>,
    },
    /// With the id of the question that it answered.
    Repeated(String),
}

impl Live {
    /// Reads the argument of the update: text, or `{answer, to, key}`. Our own client adds `given`, which is
    /// `[execution, length of its history]`, and `message: true` for the message of a conversation.
    ///
    /// `execution` is the current one when the update is validated, and `None` when it is taken. That step is replayed,
    /// so it must not depend on the execution's id, which a reset changes, nor refuse what the first release took.
    pub fn read_answer(&self, input: &Blob, execution: Option<&str>) -> Result<Reply, String> {
        let is_strict = execution.is_some() || !self.is_from_first_release;
        let size = input.data().len();
        if size > LARGEST_ANSWER {
            return Err(format!("the answer is {size} bytes, and may have {LARGEST_ANSWER}"));
        }
        let value = input.value().map_err(|error| format!("the answer cannot be read: {error:#}"))?;
        let is_known = |(name, part): (&str, &Value)| match name {
            "to" => part.is_null() || part.as_str().is_some() || part.as_i64().is_some(),
            "key" => part.is_null() || part.as_str().is_some_and(|key| key.len() <= LONGEST_KEY),
            _ => matches!(name, "answer" | "given" | "message"),
        };
        let reply = match value.as_object() {
            Some(fields) => value.get("answer").filter(|_| fields.iter().all(is_known)),
            None => value.as_str().map(|_| &value),
        };
        let reply = reply.ok_or_else(|| {
            let fields = r#""answer": any value, "to": the question's id or node, "key": text"#;
            format!("expected text, or {{{fields} of up to {LONGEST_KEY} bytes}}")
        })?;
        let key = value.get("key").and_then(Value::as_str);
        if let Some((_, question)) = self.answered.iter().find(|(earlier, _)| key == Some(earlier)) {
            return Ok(Reply::Repeated(question.clone()));
        }
        let question = self.question_for(&value, execution, is_strict)?;
        if is_strict {
            self.run.check_reply(question, reply).map_err(|unfit| unfit.to_string())?;
        }
        match &self.held {
            Some(cause) => Err(cause.clone()),
            None if !self.budget.has_room(1, size) => Err("the run's history is full for now; try again".to_owned()),
            None => Ok(Reply::New { question, value: reply.clone(), key: key.map(str::to_owned) }),
        }
    }

    fn question_for(&self, update: &Value, execution: Option<&str>, is_strict: bool) -> Result<RequestId, String> {
        let to =
            update.get("to").and_then(|to| to.as_str().map(str::to_owned).or(to.as_i64().map(|id| id.to_string())));
        let is_message = update.get("message").and_then(Value::as_bool) == Some(true);
        // A message that comes after a deadline goes to whatever follows it.
        let is_late_message = is_message && self.has_timed_out;
        let open = Vec::from_iter(self.ledger.questions());
        let question = if is_message {
            open.iter().find(|question| question.is_for_user()).map(|question| question.id()).ok_or(
                match is_late_message && (self.is_busy || !self.ledger.only_asks()) {
                    true => TIMED_OUT,
                    false => {
                        "the conversation's run is unfinished but does not wait on the user; wait for it with \
                         `flowc-temporal result`, or cancel its workflow"
                    }
                },
            )?
        } else {
            let named = Vec::from_iter(open.iter().filter(|open| to.as_ref().is_none_or(|node| open.node() == node)));
            match (choose_question(&open, to.as_deref(), "`to`"), &named[..]) {
                (Ok(question), _) => question,
                (Err(_), [only]) if !is_strict => only.id(),
                (Err(cause), _) => return Err(cause.unwrap_or_else(|| "the run waits for no answer".to_owned())),
            }
        };
        let given = update.get("given").and_then(|given| given.to_serde::<(String, u32)>().ok());
        let was_open = match (given, self.asked.get(&question.to_string())) {
            (Some((then, length)), Some((asked_in, asked_at))) if then == *asked_in => *asked_at < length,
            (Some(_), Some((asked_in, _))) => execution != Some(asked_in),
            _ => true,
        };
        if was_open || is_late_message || to == Some(question.to_string()) {
            Ok(question)
        } else {
            Err("the question that is open now was asked after this answer was given".to_owned())
        }
    }

    /// Gives the id of the question.
    pub fn answer(&mut self, input: &Blob, now: i64) -> Result<String, String> {
        let read = self.read_answer(input, None);
        self.budget.received(input.data().len());
        let (question, value, key) = match read? {
            Reply::New { question, value, key } => (question, value, key),
            Reply::Repeated(question) => return Ok(question),
        };
        if self.ledger.deadline(question).is_some_and(|deadline| deadline <= now) {
            return Err(TIMED_OUT.to_owned());
        }
        // As under `flowc resume`, a start time that the run was given ends here.
        (self.has_timed_out, self.clock_shift_ms) = (false, 0);
        self.deliver(question, Answer::result(value), now);
        self.answered.extend(key.map(|key| (key, question.to_string())));
        self.answered.drain(..self.answered.len().saturating_sub(REMEMBERED_KEYS));
        Ok(question.to_string())
    }
}
