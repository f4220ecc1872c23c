//! Gives a person's reply to a waiting run. The reply is typed at a terminal, or given as an argument.

use std::io::{self, IsTerminal};
use std::time::SystemTime;

use flowc_host::{Host, Progress, Store, TurnError, WaitingRun};
use flowc_runtime::ChoiceError;
use flowc_vm::protocol::AskRequest;
use flowc_vm::{Answer, Request, RequestId, Value};

use crate::exit::CommandError;
use crate::print;

/// On a terminal, puts each question for the user to the person there, until there is none or their input ends.
pub fn answer_at_terminal(host: &Host, mut progress: Progress) -> Result<Progress, CommandError> {
    let mut has_answered = false;
    while io::stdin().is_terminal() && io::stderr().is_terminal() {
        let Progress::Waiting(mut waiting) = progress else { break };
        let Some(question) = waiting.question_for_user() else {
            return Ok(Progress::Waiting(waiting));
        };
        if std::mem::replace(&mut has_answered, true) {
            discard_typed_ahead();
        }
        let (id, Some(reply)) = (question.id(), prompt(question)) else { return Ok(Progress::Waiting(waiting)) };
        progress = match answer(&mut waiting, id, &reply, &[]) {
            Ok(()) => host.resume(waiting)?,
            Err(refusal) => {
                print::error(refusal);
                Progress::Waiting(waiting)
            }
        };
    }
    Ok(progress)
}

/// What was typed or pasted before a question is shown belongs to the one before, and must not answer it.
pub fn discard_typed_ahead() {
    // If the terminal cannot do this, reading from it will say why.
    #[cfg(unix)]
    let _ = rustix::termios::tcflush(io::stdin(), rustix::termios::QueueSelector::IFlush);
}

/// Shows a question and reads the reply. Returns `None` at the end of the input.
fn prompt(question: &Request) -> Option<String> {
    print::fragment(&format!("{}> ", describe(question.as_ask()?)));
    let reply = io::stdin().lines().next().and_then(Result::ok);
    if reply.is_none() {
        print::fragment("\n");
    }
    reply
}

/// The lines that put a question to a person: whom it is for, unless that is the user, its prompt, and its data.
pub fn describe(ask: AskRequest<'_>) -> String {
    let label = ask.to().map(|to| format!("[for {to}] ")).unwrap_or_default();
    let data = Some(ask.data().without_file_data()).filter(|data| !data.is_null());
    let data = data.and_then(|data| data.to_json_pretty().ok()).map(|data| data + "\n").unwrap_or_default();
    format!("{label}{}\n{data}", ask.prompt())
}

pub fn answer(waiting: &mut WaitingRun, id: RequestId, reply: &str, files: &[Value]) -> Result<(), CommandError> {
    if waiting.is_overdue(id) {
        print::note("warning: the question has timed out, so the answer is not used");
    }
    Ok(waiting.answer(id, Answer::result(reply.into()).with_attachments(files)?)?)
}

/// Refuses an answer if the run has gone on since it was given, as after a double click.
pub fn refuse_if_stale(store: &Store, run: &str, started_at: SystemTime) -> Result<(), CommandError> {
    if store.has_changed_since(run, started_at)? {
        return Err(with_advice(TurnError::Stale(run.to_owned())));
    }
    Ok(())
}

/// Adds to an error's message the commands with which the user can go on.
pub fn with_advice(error: TurnError) -> CommandError {
    match &error {
        TurnError::Stale(run) => {
            CommandError::usage(format_args!("{error}; `flowc resume {run}` shows the open questions"))
        }
        TurnError::NotWaitingOnUser(run) => CommandError::usage(format_args!(
            "{error}; see or continue it with `flowc resume {run}`, or give it up with `flowc delete --abandon {run}`"
        )),
        _ => error.into(),
    }
}

pub fn choose(waiting: &WaitingRun, to: Option<&str>) -> Result<RequestId, CommandError> {
    waiting.choose_question(to, "--to").map_err(|error| match error {
        ChoiceError::NoneOpen => {
            CommandError::usage(format_args!("the run {} waits for no answer; resume it without one", waiting.id()))
        }
        _ => error.into(),
    })
}
