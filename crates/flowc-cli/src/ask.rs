//! Answers to `ask`: typed at a terminal, or given as an argument.

use std::io::{self, IsTerminal};

use flowc_host::{Host, Progress, WaitingRun, choose_question};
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

pub fn choose(waiting: &WaitingRun, to: Option<&str>) -> Result<RequestId, Stop> {
    let none = || format!("the run {} waits for no answer; resume it without one", waiting.id());
    let chosen = choose_question(&Vec::from_iter(waiting.pending()), to, "--to");
    chosen.map_err(|cause| Stop::usage(cause.unwrap_or_else(none)))
}
