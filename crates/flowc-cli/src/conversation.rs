//! Continues a conversation's unfinished run, for `flowc run --conversation`.
//!
//! The runtime decides where the message goes. This module loads the run, acts on that decision, and tells the user.

use std::time::SystemTime;

use flowc_host::{Host, Progress, Store, Stored};
use flowc_runtime::MessageRoute;
use flowc_vm::{Program, Value};

use crate::arguments::Run;
use crate::exit::CommandError;
use crate::{ask, print};

pub enum Continued {
    /// The run took the message. It goes on with the program that it began with.
    Answered(Box<Progress>, Program),
    /// The run ended by a timeout, so the message starts the next. This is what it said after that timeout.
    Ended(Vec<Value>),
}

/// Gives the message to the conversation's unfinished run. `started_at` is when the command began.
pub fn continue_run(
    host: &Host,
    store: &Store,
    run: &str,
    arguments: &Run,
    started_at: SystemTime,
) -> Result<Continued, CommandError> {
    let Stored::Unfinished(mut waiting) = store.load(host, run)? else {
        return Err(CommandError::usage(format_args!(
            "another process has just finished the conversation's run {run}; try again"
        )));
    };
    let program = waiting.program().clone();
    waiting.set_limits(arguments.limits.overrides().apply(waiting.limits()));
    if let Some(message) = &arguments.start.message {
        ask::refuse_if_stale(store, run, started_at)?;
        let question = loop {
            let already_said = waiting.output().len();
            waiting = match waiting.route_message() {
                MessageRoute::Answer(question) => break question,
                MessageRoute::AfterTimeouts => match host.resume(waiting)? {
                    Progress::Waiting(waiting) => waiting,
                    finished => return Ok(Continued::Ended(report_timed_out_run(finished, run, already_said))),
                },
                MessageRoute::NotWaitingOnUser => {
                    return Err(CommandError::usage(format_args!(
                        "the conversation's run {run} is unfinished but does not wait on the user, so the message is not \
                         used; see or continue it with `flowc resume {run}`, or give it up with `flowc delete --abandon {run}`"
                    )));
                }
            };
        };
        ask::answer(&mut waiting, question, message)?;
    }
    Ok(Continued::Answered(Box::new(ask::answer_at_terminal(host, host.resume(waiting)?)?), program))
}

/// Tells how a run ended after its timeout, and returns the output that nobody has seen yet.
fn report_timed_out_run(finished: Progress, run: &str, already_said: usize) -> Vec<Value> {
    let Some(outcome) = finished.finished() else { return Vec::new() };
    let ending = outcome.result().map_or_else(|failure| format!("failed with {failure}"), |_| "is done".to_owned());
    print::note(format_args!(
        "the question timed out and its run {ending}, so the message starts the next; `flowc resume {run}` prints that outcome"
    ));
    outcome.output().iter().skip(already_said).cloned().collect()
}
