//! Gives a person's reply to a waiting run. The reply is typed at a terminal, or given as an argument.

use std::io::{self, IsTerminal};
use std::time::SystemTime;

use flowc_host::{Host, Progress, Store, TurnError, WaitingRun};
use flowc_runtime::ChoiceError;
use flowc_vm::protocol::AskRequest;
use flowc_vm::{Answer, RequestId, Value};

use crate::exit::CommandError;
use crate::terminal::{LineReader, Typed};
use crate::{interrupt, print};

/// On a terminal, puts each question for the user to the person there, until there is none or their input ends.
pub fn answer_at_terminal(host: &Host, mut progress: Progress) -> Result<Progress, CommandError> {
    let mut reader: Option<LineReader> = None;
    while io::stdin().is_terminal() && io::stderr().is_terminal() {
        let Progress::Waiting(mut waiting) = progress else { break };
        let Some(question) = waiting.question_for_user() else {
            return Ok(Progress::Waiting(waiting));
        };
        reader.iter_mut().for_each(LineReader::discard_typed_ahead);
        print::fragment(&question.as_ask().map(describe).unwrap_or_default());
        let id = question.id();
        let answered = match reader.get_or_insert_with(LineReader::new).read() {
            Typed::Line(reply) => answer(&mut waiting, id, &reply, &[]),
            Typed::Invalid(error) => Err(error),
            Typed::Interrupt => {
                interrupt::send_ctrl_c();
                return Ok(Progress::Waiting(waiting));
            }
            Typed::End => return Ok(Progress::Waiting(waiting)),
        };
        progress = match answered {
            Ok(()) => host.resume(waiting)?,
            Err(refusal) => {
                print::error(refusal);
                Progress::Waiting(waiting)
            }
        };
    }
    Ok(progress)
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
