//! How the questions of a waiting run are shown to people, and how a person names the one that they answer.

use std::fmt;

use flowc_vm::{Object, Request, RequestId, Value};
use jiff::Timestamp;

/// An error message lists at most this many open questions.
const MAX_LISTED: usize = 20;

/// Why no single question could be chosen for an answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields are only the parts of each message")]
pub enum ChoiceError {
    /// The run has no open question.
    #[error("no question is open")]
    NoneOpen,
    /// A node was named, and several branches are asking there.
    #[error("several questions are open at {node}; give {option_name} the id of one: {open}")]
    SeveralAtNode { node: String, option_name: &'static str, open: QuestionList },
    /// An addressee was named, and several questions are for them.
    #[error("several questions are open for {name}; give {option_name} the id of one: {open}")]
    SeveralForAddressee { name: String, option_name: &'static str, open: QuestionList },
    /// No question was named, and several are for the user.
    #[error("several questions are open; name one with {option_name}: {open}")]
    SeveralForUser { option_name: &'static str, open: QuestionList },
    /// No question was named, and each open one is for someone other than the user.
    #[error("no open question is for the user; name one with {option_name}: {open}")]
    NoneForUser { option_name: &'static str, open: QuestionList },
    /// The name is not the id, the node or the addressee of an open question.
    #[error("{name} is not an open question, or has been answered; the open questions are: {open}")]
    Unknown { name: String, open: QuestionList },
}

/// The id and node of each open question, for an error message.
#[derive(Debug)]
pub struct QuestionList(Vec<(RequestId, String)>);

impl fmt::Display for QuestionList {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let questions = Vec::from_iter(self.0.iter().map(|(id, node)| format!("{id} (at {node})")));
        formatter.write_str(&questions.join(", "))
    }
}

/// Returns one element of the JSON list `pending`. A deadline after the year 9999 is shown as the end of that year.
pub(crate) fn describe(request: &Request, deadline_ms: Option<i64>) -> Value {
    let Some(ask) = request.as_ask() else { return Value::NULL };
    let deadline = deadline_ms.map(|due| Timestamp::from_millisecond(due).unwrap_or(Timestamp::MAX).to_string());
    Value::from(Object::from([
        ("id", request.id().to_string().into()),
        ("node", request.node().into()),
        ("prompt", ask.prompt().into()),
        ("to", ask.to().map_or(Value::NULL, Value::from)),
        ("data", ask.data().clone()),
        ("expects", ask.expects().iter().cloned().collect()),
        ("deadline", deadline.map_or(Value::NULL, Value::from)),
    ]))
}

/// Finds the question whose id, node or addressee is `to`, in that order. Without `to`, it finds the only one for the user.
pub(crate) fn choose(open: &[&Request], to: Option<&str>, option_name: &'static str) -> Result<RequestId, ChoiceError> {
    let as_id = to.and_then(|to| to.parse::<RequestId>().ok().filter(|id| id.to_string() == to && to != "0"));
    if let Some(id) = as_id.filter(|&id| open.iter().any(|question| question.id() == id)) {
        return Ok(id);
    }
    let is_node = open.iter().any(|question| Some(question.node()) == to);
    let mut candidates = open.iter().filter(|question| {
        let name = if is_node { Some(question.node()) } else { question.as_ask().and_then(|ask| ask.to()) };
        match to {
            // A name may be a number. If that number could also be the id of an earlier question, it is read as that id,
            // so that a repeated answer cannot reach the next question.
            Some(_) => name == to && as_id.is_none_or(|id| id > question.id()),
            None => question.is_for_user(),
        }
    });
    let listed = open.iter().take(MAX_LISTED).map(|question| (question.id(), question.node().to_owned()));
    let (first, second, open) = (candidates.next(), candidates.next(), QuestionList(listed.collect()));
    match (first, second, to.map(str::to_owned)) {
        (Some(question), None, _) => Ok(question.id()),
        (None, ..) if open.0.is_empty() => Err(ChoiceError::NoneOpen),
        (Some(_), _, Some(node)) if is_node => Err(ChoiceError::SeveralAtNode { node, option_name, open }),
        (Some(_), _, Some(name)) => Err(ChoiceError::SeveralForAddressee { name, option_name, open }),
        (Some(_), _, None) => Err(ChoiceError::SeveralForUser { option_name, open }),
        (None, _, Some(name)) => Err(ChoiceError::Unknown { name, open }),
        (None, _, None) => Err(ChoiceError::NoneForUser { option_name, open }),
    }
}
