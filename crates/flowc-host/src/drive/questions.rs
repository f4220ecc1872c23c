//! How the questions of a waiting run are shown to people, and picked by them.

use flowc_vm::{Request, RequestId, Value};
use jiff::Timestamp;

use crate::object;

/// An element of `pending`. The deadline is in Unix milliseconds, and is shown up to the end of the year 9999.
pub fn describe_question(request: &Request, deadline: Option<i64>) -> Value {
    let field = |name| request.payload().get(name).cloned().unwrap_or(Value::NULL);
    let deadline = deadline.map(|due| Timestamp::from_millisecond(due).unwrap_or(Timestamp::MAX).to_string());
    object([
        ("id", request.id().to_string().into()),
        ("node", request.node().into()),
        ("prompt", field("prompt")),
        ("to", field("to")),
        ("data", field("data")),
        ("expects", field("expects")),
        ("deadline", deadline.map_or(Value::NULL, Value::from)),
    ])
}

/// The question that an answer is for: the one with the id or at the node `to`, or the only one.
///
/// `option` is the user's name for `to`. The error is `None` if no question is open.
pub fn choose_question(open: &[&Request], to: Option<&str>, option: &str) -> Result<RequestId, Option<String>> {
    let by_id = open.iter().find(|question| to == Some(&question.id().to_string()));
    let mut candidates = open.iter().filter(|question| to.is_none_or(|node| question.node() == node));
    let listed: Vec<_> = open.iter().take(20).map(|open| format!("{} (at {})", open.id(), open.node())).collect();
    let listed = listed.join(", ");
    match (by_id, candidates.next(), candidates.next(), to) {
        (Some(question), ..) | (None, Some(question), None, _) => Ok(question.id()),
        (None, Some(_), Some(_), Some(to)) => {
            Err(Some(format!("several questions are open at {to}; give {option} the id of one: {listed}")))
        }
        (None, Some(_), Some(_), None) => {
            Err(Some(format!("several questions are open; name one with {option}: {listed}")))
        }
        (None, None, _, Some(to)) if !open.is_empty() => {
            Err(Some(format!("{to} is not an open question, or has been answered; open are: {listed}")))
        }
        _ => Err(None),
    }
}
