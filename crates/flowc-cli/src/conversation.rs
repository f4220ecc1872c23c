//! Gives a user's message to a conversation, for `flowc run --conversation` and `flowc chat`.
//!
//! If the conversation has an unfinished run, the host's [`Turn`] decides where the message goes. Otherwise the message
//! starts the next run. This module applies the command's flags, and tells the user.

use std::time::SystemTime;

use flowc_host::{Host, Progress, Store, Turn, TurnEnd};
use flowc_runtime::{StartOptions, choose_entry};
use flowc_vm::{Outcome, Program, Value};

use crate::exit::CommandError;
use crate::{ask, print};

pub struct Conversation<'a> {
    pub id: &'a str,
    pub store: &'a Store,
    pub host: &'a Host,
    /// The program of the runs that messages start.
    pub program: &'a Program,
    /// Where a run starts if neither its message nor a handoff names an entry.
    pub default_entry: Option<&'a str>,
}

/// The run that took a message, and how far it went.
pub struct Delivered {
    pub run: String,
    /// A run goes on with the program that it began with.
    pub program: Program,
    pub progress: Progress,
    /// What the previous run said after a timeout, if the message came too late for that run.
    pub earlier_output: Vec<Value>,
}

impl Conversation<'_> {
    /// Sends the message of `options`, which was given at `sent_at`. `on_run` gets the id of each run before it is driven.
    pub fn send(
        &self,
        options: &StartOptions,
        sent_at: SystemTime,
        mut on_run: impl FnMut(&str),
    ) -> Result<Delivered, CommandError> {
        let Conversation { id, store, host, program, .. } = *self;
        let mut earlier_output = Vec::new();
        if let Some(run) = store.unfinished_run(id)? {
            on_run(&run);
            let (turn, mut waiting) =
                Turn::begin(store, host, &run, options.message_text(), sent_at).map_err(ask::with_advice)?;
            let turn = options.attachments.iter().cloned().fold(turn, Turn::attach);
            let program = waiting.program().clone();
            waiting.set_limits(options.limits.apply(waiting.limits()));
            match turn.resume(host, waiting).map_err(ask::with_advice)? {
                TurnEnd::Continued(progress) => return Ok(Delivered { run, program, progress, earlier_output }),
                TurnEnd::TimedOut { outcome, unseen_output } => {
                    report_timed_out_run(&outcome, &run);
                    earlier_output = unseen_output;
                }
            }
        }
        let entry = options.entry.as_deref().or(store.handoff_entry(program, id)?).or(self.default_entry);
        let entry = choose_entry(program, entry, None, "--entry")?;
        let waiting = store.prepare(host, program, entry, options.to_start(), Some(id))?;
        let run = waiting.id().to_owned();
        on_run(&run);
        Ok(Delivered { run, program: program.clone(), progress: host.resume(waiting)?, earlier_output })
    }
}

fn report_timed_out_run(outcome: &Outcome, run: &str) {
    let ending = outcome.result().map_or_else(|failure| format!("failed with {failure}"), |_| "is done".to_owned());
    print::note(format_args!(
        "the question timed out and its run {ending}, so the message starts the next; `flowc resume {run}` prints that outcome"
    ));
}
