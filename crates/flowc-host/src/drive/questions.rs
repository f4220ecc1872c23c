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

/// The question that an answer is for: the one with the id or at the node `to`, or else the only one for the user.
///
/// `option` is the user's name for `to`. The error is `None` if no question is open.
pub fn choose_question(open: &[&Request], to: Option<&str>, option: &str) -> Result<RequestId, Option<String>> {
    let as_id = to.and_then(|to| to.parse::<RequestId>().ok().filter(|id| id.to_string() == to && to != "0"));
    if let Some(id) = as_id.filter(|&id| open.iter().any(|question| question.id() == id)) {
        return Ok(id);
    }
    let mut candidates = open.iter().filter(|question| match to {
        // A node may be named by a number. One that could be the id of an earlier question is taken as that.
        Some(node) => question.node() == node && as_id.is_none_or(|id| id > question.id()),
        None => question.is_for_user(),
    });
    let listed: Vec<_> = open.iter().take(20).map(|open| format!("{} (at {})", open.id(), open.node())).collect();
    let listed = listed.join(", ");
    Err(Some(match (candidates.next(), candidates.next(), to) {
        (Some(question), None, _) => return Ok(question.id()),
        (None, ..) if open.is_empty() => return Err(None),
        (Some(_), _, Some(to)) => format!("several questions are open at {to}; give {option} the id of one: {listed}"),
        (Some(_), _, None) => format!("several questions are open; name one with {option}: {listed}"),
        (None, _, Some(to)) => format!("{to} is not an open question, or has been answered; open are: {listed}"),
        (None, _, None) => format!("no open question is for the user; name one with {option}: {listed}"),
    }))
}
