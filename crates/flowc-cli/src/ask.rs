//! Answers to `ask`: typed at a terminal, or given as an argument.

use std::io::{self, IsTerminal};

use flowc_host::{Host, Progress, WaitingRun};
use flowc_vm::{Answer, Request, RequestId, Value};

use crate::exit::Stop;
use crate::print;

/// On a terminal, puts each question to the person there, until the run ends or their input does.
pub fn converse(host: &Host, mut progress: Progress) -> Result<Progress, Stop> {
    while io::stdin().is_terminal() && io::stderr().is_terminal() {
        let Progress::Waiting(mut waiting) = progress else { break };
        let question = waiting.pending().next().map(|question| (question.id(), prompt(question)));
        let Some((id, Some(reply))) = question else { return Ok(Progress::Waiting(waiting)) };
        answer(&mut waiting, id, &reply)?;
        progress = host.resume(waiting)?;
    }
    Ok(progress)
}

/// None at the end of input.
fn prompt(question: &Request) -> Option<String> {
    let part = |name| question.payload().get(name).filter(|part| !part.is_null());
    let to = part("to").and_then(Value::as_str).map(|to| format!("[to {to}] ")).unwrap_or_default();
    let data = part("data").and_then(|data| data.to_json_pretty().ok()).map(|data| data + "\n").unwrap_or_default();
    print::fragment(&format!("{to}{}\n{data}> ", part("prompt").and_then(Value::as_str).unwrap_or_default()));
    let reply = io::stdin().lines().next().and_then(Result::ok);
    if reply.is_none() {
        print::fragment("\n");
    }
    reply
}

pub fn answer(waiting: &mut WaitingRun, id: RequestId, reply: &str) -> Result<(), Stop> {
    if waiting.is_overdue(id) {
        print::note("warning: the question has timed out, so the answer is not used");
    }
    Ok(waiting.answer(id, Answer::result(reply.into()))?)
}

pub fn is_for_user(question: &Request) -> bool {
    question.payload().get("to").is_none_or(Value::is_null)
}

/// The question that an answer is for: the one with the id or at the node `to`, or the only one.
pub fn choose(waiting: &WaitingRun, to: Option<&str>) -> Result<RequestId, Stop> {
    let by_id = waiting.pending().find(|question| to == Some(&question.id().to_string()));
    let mut candidates = waiting.pending().filter(|question| to.is_none_or(|node| question.node() == node));
    let open: Vec<String> =
        waiting.pending().take(20).map(|open| format!("{} (at {})", open.id(), open.node())).collect();
    let (run, open) = (waiting.id(), open.join(", "));
    match (by_id, candidates.next(), candidates.next(), to) {
        (Some(question), ..) | (None, Some(question), None, _) => Ok(question.id()),
        (None, Some(_), Some(_), _) => {
            Err(Stop::usage(format_args!("several questions are open; name one with --to: {open}")))
        }
        (None, None, _, Some(to)) if !open.is_empty() => {
            Err(Stop::usage(format_args!("{to} is not an open question, or has been answered; open are: {open}")))
        }
        _ => Err(Stop::usage(format_args!("the run {run} waits for no answer; resume it without one"))),
    }
}
