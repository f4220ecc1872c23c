//! The command `run`.
//!
//! A run with `--store` or `--conversation` is saved as it goes. Any other run is saved only if it stops to wait for a
//! person, so that `flowc resume` can continue it.

use std::env;
use std::io::{self, IsTerminal};
use std::time::SystemTime;

use flowc_compiler::render_failure;
use flowc_host::{Host, Progress, Store, WaitingRun};
use flowc_runtime::{EntryChoiceError, choose_entry};
use flowc_vm::{Program, Start, Value};

use crate::arguments::{DEFAULT_STORE, Run};
use crate::conversation::{Continued, continue_run};
use crate::exit::{CommandError, ExitStatus};
use crate::host::HostSetup;
use crate::{ask, each, print, progress, project};

pub fn run(arguments: &Run) -> Result<ExitStatus, CommandError> {
    let started_at = SystemTime::now();
    let (program, path_prefix) = project::load(&arguments.paths)?;
    // A message that answers a conversation's question needs no entry.
    if arguments.conversation.is_none() || arguments.start.entry.is_some() {
        // This is checked before the input is read, which may wait on a pipe.
        entry(&program, arguments)?;
    }
    check_spelling(&arguments.start.variables, &program)?;
    let start = arguments.start.options(&arguments.limits)?.to_start();
    let inputs = arguments.paths.iter().chain(&arguments.start.input).chain(&arguments.each);
    let store = arguments.store.as_deref().or(arguments.conversation.as_ref().map(|_| DEFAULT_STORE.as_ref()));
    let setup = HostSetup::new(&arguments.host, &inputs.map(AsRef::as_ref).collect::<Vec<_>>(), store)?;
    setup.check(&arguments.host, &program)?;
    let exit = match &arguments.each {
        Some(lines) => {
            let host = progress::show_tool_errors(setup.host.clone());
            each::run_each(&host, &program, entry(&program, arguments)?, start, lines, arguments.jobs)
        }
        None => {
            let host = progress::show_activity(arguments.jobs.into_iter().fold(setup.host.clone(), Host::threads));
            run_once(&host, &program, &path_prefix, start, arguments, started_at)
        }
    };
    setup.finish().and(exit)
}

fn entry<'a>(program: &'a Program, arguments: &Run) -> Result<&'a str, EntryChoiceError> {
    choose_entry(program, arguments.start.entry.as_deref(), "--entry")
}

/// `started_at` is when the command began.
fn run_once(
    host: &Host,
    program: &Program,
    path_prefix: &str,
    start: Start,
    arguments: &Run,
    started_at: SystemTime,
) -> Result<ExitStatus, CommandError> {
    let store = Store::at(arguments.store.as_deref().unwrap_or(DEFAULT_STORE.as_ref()));
    let (conversation, mut earlier_output) = (arguments.conversation.as_deref(), Vec::new());
    if let Some(run) = conversation.map(|id| store.unfinished_run(id)).transpose()?.flatten() {
        match continue_run(host, &store, &run, arguments, started_at)? {
            Continued::Answered(progress, program) => return report(&progress, &program, path_prefix, &[]),
            Continued::Ended(output) => earlier_output = output,
        }
    }
    let (entry, is_stored) = (entry(program, arguments)?, conversation.is_some() || arguments.store.is_some());
    let progress =
        if is_stored { store.run(host, program, entry, start, conversation) } else { host.run(program, entry, start) };
    let mut progress = ask::answer_at_terminal(host, progress?)?;
    if let (Progress::Waiting(waiting), false) = (&mut progress, is_stored) {
        save_waiting(&store, waiting, entry)?;
    }
    report(&progress, program, path_prefix, &earlier_output)
}

/// Saves a run that has come to wait. It may have made requests, so if `store` fails, it goes to a temporary one.
fn save_waiting(store: &Store, waiting: &mut WaitingRun, entry: &str) -> Result<(), CommandError> {
    let Err(error) = store.insert(waiting, entry) else { return Ok(()) };
    let fallback = env::temp_dir().join(format!("flowc-{}.db", waiting.id()));
    Store::at(&fallback).insert(waiting, entry).map_err(|_| CommandError::usage(&error))?;
    let (run, fallback) = (waiting.id(), fallback.display());
    Err(CommandError::usage(format_args!(
        "{error}\nthe run waits for an answer, and is saved in a temporary file instead; continue it with \
         `flowc resume {run} --store {fallback}`"
    )))
}

/// Refuses a `--var` that looks like a misspelling. Any other unknown name is refused when the run starts.
fn check_spelling(variables: &[(String, String)], program: &Program) -> Result<(), CommandError> {
    for (name, _) in variables {
        let distances = program.variables().map(|known| (strsim::osa_distance(&name.to_lowercase(), known), known));
        if let Some((distance, meant)) = distances.min()
            && distance <= name.len() / 3
            && program.variables().all(|known| known != name)
        {
            return Err(CommandError::usage(format_args!(
                "no flow declares a variable named {name:?}; did you mean `{meant}`?"
            )));
        }
    }
    Ok(())
}

/// Prints the run as JSON, and returns the exit status.
///
/// `earlier_output` is what the conversation's previous run said in this command, and is printed before the run's own.
pub fn report(
    progress: &Progress,
    program: &Program,
    path_prefix: &str,
    earlier_output: &[Value],
) -> Result<ExitStatus, CommandError> {
    let print_whole = || {
        let mut printed = progress.to_value().into_object().unwrap_or_default();
        let own_output = printed.get("output").and_then(Value::as_array).unwrap_or_default();
        printed.insert("output", [earlier_output, own_output].concat().into());
        print::json(&printed.into())
    };
    let Progress::Finished(outcome) = progress else { return print_whole().map(|()| ExitStatus::Waiting) };
    // An outcome that exceeds the run's output limit is written as that failure instead.
    let mut line = Vec::new();
    let written = outcome.write_json(&mut line);
    if written.is_ok() && (io::stdout().is_terminal() || !earlier_output.is_empty()) {
        print_whole()?;
    } else {
        line.push(b'\n');
        print::json_lines(&line)?;
    }
    let Err(failure) = written.as_ref().and(outcome.result()) else { return Ok(ExitStatus::Success) };
    print::rendered(&render_failure(failure, program, &print::render_options(path_prefix)));
    Ok(ExitStatus::Failure)
}
