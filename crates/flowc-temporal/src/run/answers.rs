//! The update `answer`: which question it is for, and whether the run takes it.
//!
//! An answer must reach only the question that was open when it was given. The clocks of a client and the server may
//! differ, so "when" is a place in the run's history: the client reads the history's length before it sends the answer,
//! and the run notes the length at which it asked each question.

use flowc_runtime::{ChoiceError, MessageRoute, RefusedAnswer};
use flowc_vm::{Answer, InvalidAnswer, RequestId, UnfitReply, Value};

use super::state::RunState;
use crate::blob::Blob;

/// The most bytes of the update `answer`. A task repeats each update that it takes, and ten must fit in its message.
pub const MAX_ANSWER: usize = 128 << 10;

/// The message of [`AnswerError::TimedOut`], by which a client recognises that error.
pub const TIMED_OUT: &str = "the question has timed out";

/// The server recognises a repeated update only within one execution, so the run remembers this many keys itself.
const REMEMBERED_KEYS: usize = 16;
const MAX_KEY: usize = 200;

/// Why the run does not take an answer.
#[derive(Debug, thiserror::Error)]
pub enum AnswerError {
    #[error("the answer is {0} bytes, and may have {MAX_ANSWER}")]
    TooLarge(usize),
    #[error("the answer cannot be read: {0:#}")]
    Unreadable(anyhow::Error),
    #[error(r#"expected text, or {{"answer": any value, "attachments": a list of files, "to": the question's id or node, "key": text of up to {MAX_KEY} bytes}}"#)]
    WrongShape,
    #[error("the run waits for no answer")]
    NoQuestion,
    #[error(transparent)]
    Choice(ChoiceError),
    #[error(
        "the conversation's run is unfinished but does not wait on the user; wait for it with `flowc-temporal result`, \
         or cancel its workflow"
    )]
    NotWaitingOnUser,
    #[error("the question that is open now was asked after this answer was given")]
    AskedLater,
    #[error("{TIMED_OUT}")]
    TimedOut,
    #[error(transparent)]
    Unfit(#[from] UnfitReply),
    #[error(transparent)]
    Refused(#[from] RefusedAnswer),
    #[error(transparent)]
    Invalid(#[from] InvalidAnswer),
    #[error("{cause}")]
    Held { cause: String },
    #[error("the run's history is full for now; try again")]
    HistoryFull,
}

/// Temporal first validates an update, and then applies it.
#[derive(Clone, Copy)]
pub enum Stage<'a> {
    /// This step leaves nothing in the history, and has no clock.
    Validate { execution: &'a str },
    /// This step is replayed. So it must not depend on the execution's id, which a reset changes, and it must not refuse
    /// what the first release took.
    Apply { now: i64 },
}

/// What the update asks for.
pub enum Reply {
    New {
        question: RequestId,
        answer: Answer,
        key: Option<String>,
    },
    /// An answer with the same key has already answered the question with this id.
    Repeated(String),
}

impl RunState {
    /// Reads the argument of the update, which is text or `{answer, attachments, to, key}`.
    ///
    /// Our own client adds `given`, which is `[execution, length of its history]`, and `message: true` for the message of
    /// a conversation.
    pub fn read_answer(&self, input: &Blob, stage: Stage<'_>) -> Result<Reply, AnswerError> {
        let is_strict = matches!(stage, Stage::Validate { .. }) || !self.is_from_first_release;
        let size = input.data().len();
        if size > MAX_ANSWER {
            return Err(AnswerError::TooLarge(size));
        }
        let value = input.value().map_err(AnswerError::Unreadable)?;
        let is_known = |(name, part): (&str, &Value)| match name {
            "to" => part.is_null() || part.as_str().is_some() || part.as_i64().is_some(),
            "attachments" => part.is_null() || part.as_array().is_some(),
            "key" => part.is_null() || part.as_str().is_some_and(|key| key.len() <= MAX_KEY),
            _ => matches!(name, "answer" | "given" | "message"),
        };
        let reply = match value.as_object() {
            Some(fields) => value.get("answer").filter(|_| fields.iter().all(is_known)),
            None => value.as_str().map(|_| &value),
        };
        let reply = reply.ok_or(AnswerError::WrongShape)?;
        let key = value.get("key").and_then(Value::as_str);
        if let Some((_, question)) = self.answered.iter().find(|(earlier, _)| key == Some(earlier)) {
            return Ok(Reply::Repeated(question.clone()));
        }
        let question = self.question_for(&value, stage, is_strict)?;
        if is_strict {
            self.active.run().check_reply(question, reply)?;
        }
        let files = value.get("attachments").and_then(Value::as_array).unwrap_or_default();
        self.active.check_attachments(question, files)?;
        let answer = Answer::result(reply.clone()).with_attachments(files)?;
        match &self.held {
            Some(cause) => Err(AnswerError::Held { cause: cause.clone() }),
            None if !self.budget.has_room(1, size) => Err(AnswerError::HistoryFull),
            None => Ok(Reply::New { question, answer, key: key.map(str::to_owned) }),
        }
    }

    fn question_for(&self, update: &Value, stage: Stage<'_>, is_strict: bool) -> Result<RequestId, AnswerError> {
        let to =
            update.get("to").and_then(|to| to.as_str().map(str::to_owned).or(to.as_i64().map(|id| id.to_string())));
        let is_message = update.get("message").and_then(Value::as_bool) == Some(true);
        let question =
            if is_message { self.question_for_message(stage)? } else { self.named_question(to.as_deref(), is_strict)? };
        let given = update.get("given").and_then(|given| given.to_serde::<(String, u32)>().ok());
        let was_open = match (given, self.asked.get(&question.to_string()), stage) {
            (Some((then, length)), Some((asked_in, asked_at)), _) if then == *asked_in => *asked_at < length,
            (Some(_), Some((asked_in, _)), Stage::Validate { execution }) => execution != asked_in,
            _ => true,
        };
        // A message that comes after a deadline goes to whatever follows it.
        let is_late_message = is_message && self.has_timed_out;
        if was_open || is_late_message || to == Some(question.to_string()) {
            Ok(question)
        } else {
            Err(AnswerError::AskedLater)
        }
    }

    fn question_for_message(&self, stage: Stage<'_>) -> Result<RequestId, AnswerError> {
        match self.active.route_message(if let Stage::Apply { now } = stage { now } else { i64::MIN }) {
            MessageRoute::Answer(question) => Ok(question),
            MessageRoute::AfterTimeouts => Err(AnswerError::TimedOut),
            // The run is still working on what follows a timeout. The client waits for that, and sends the message again.
            MessageRoute::NotWaitingOnUser if self.has_timed_out && !self.is_waiting_for_person() => {
                Err(AnswerError::TimedOut)
            }
            MessageRoute::NotWaitingOnUser => Err(AnswerError::NotWaitingOnUser),
        }
    }

    fn named_question(&self, to: Option<&str>, is_strict: bool) -> Result<RequestId, AnswerError> {
        self.active.choose_question(to, "`to`").or_else(|error| {
            let at_node = Vec::from_iter(self.active.questions().filter(|open| to.is_none_or(|to| open.node() == to)));
            match (error, &at_node[..]) {
                // The first release took the only question, whoever it was for.
                (_, [only]) if !is_strict => Ok(only.id()),
                (ChoiceError::NoneOpen, _) => Err(AnswerError::NoQuestion),
                (error, _) => Err(AnswerError::Choice(error)),
            }
        })
    }

    /// Applies the update, and returns the id of the question.
    pub fn answer(&mut self, input: &Blob, now: i64) -> Result<String, AnswerError> {
        let read = self.read_answer(input, Stage::Apply { now });
        self.budget.received(input.data().len());
        let (question, answer, key) = match read? {
            Reply::New { question, answer, key } => (question, answer, key),
            Reply::Repeated(question) => return Ok(question),
        };
        if self.active.is_overdue(question, now) {
            return Err(AnswerError::TimedOut);
        }
        // As under `flowc resume`, a start time that the run was given ends here.
        (self.has_timed_out, self.clock_shift_ms) = (false, 0);
        self.deliver(question, answer, now);
        self.answered.extend(key.map(|key| (key, question.to_string())));
        self.answered.drain(..self.answered.len().saturating_sub(REMEMBERED_KEYS));
        Ok(question.to_string())
    }
}
