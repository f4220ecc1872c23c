//! `flowc run`.

use std::env;
use std::io::{self, IsTerminal};
use std::time::SystemTime;

use flowc_compiler::render_failure;
use flowc_host::{Host, Progress, Store, WaitingRun};
use flowc_runtime::StartOptions;
use flowc_vm::{Program, Value};

use crate::arguments::{DEFAULT_STORE, Run};
use crate::conversation::{Continued, continue_run};
use crate::exit::{Exit, Stop};
use crate::host::Setup;
use crate::{ask, build, each, live, print};

pub fn run(arguments: &Run) -> Result<Exit, Stop> {
    let given = SystemTime::now();
    let (program, path_prefix) = build::load(&arguments.paths)?;
    // A message that answers a conversation's question needs no entry.
    if arguments.conversation.is_none() || arguments.start.entry.is_some() {
        // This is checked before the input is read, which may wait on a pipe.
        StartOptions { entry: arguments.start.entry.clone(), ..StartOptions::default() }
            .choose_entry(&program, "--entry")?;
    }
    check_spelling(&arguments.start.variables, &program)?;
    let options = arguments.start.options(&arguments.limits)?;
    let inputs = arguments.paths.iter().chain(&arguments.start.input).chain(&arguments.each);
    let store = arguments.store.as_deref().or(arguments.conversation.as_ref().map(|_| DEFAULT_STORE.as_ref()));
    let setup = Setup::new(&arguments.host, &inputs.map(AsRef::as_ref).collect::<Vec<_>>(), store)?;
    setup.check(&arguments.host, &program)?;
    let exit = match &arguments.each {
        Some(lines) => {
            let host = live::tool_errors_shown_on(setup.host.clone());
            each::run_each(
                &host,
                &program,
                options.choose_entry(&program, "--entry")?,
                options.to_start(),
                lines,
                arguments.jobs,
            )
        }
        None => {
            let host = live::shown_on(arguments.jobs.into_iter().fold(setup.host.clone(), Host::threads));
            run_once(&host, &program, &path_prefix, &options, arguments, given)
        }
    };
    setup.finish().and(exit)
}

/// `given` is when the command began.
fn run_once(
    host: &Host,
    program: &Program,
    path_prefix: &str,
    options: &StartOptions,
    arguments: &Run,
    given: SystemTime,
) -> Result<Exit, Stop> {
    let store = Store::at(arguments.store.as_deref().unwrap_or(DEFAULT_STORE.as_ref()));
    let (conversation, mut earlier_output) = (arguments.conversation.as_deref(), Vec::new());
    if let Some(run) = conversation.map(|id| store.unfinished_run(id)).transpose()?.flatten() {
        match continue_run(host, &store, &run, arguments, given)? {
            Continued::Answered(progress, program) => return report(&progress, &program, path_prefix, &[]),
            Continued::Ended(output) => earlier_output = output,
        }
    }
    let (entry, start) = (options.choose_entry(program, "--entry")?, options.to_start());
    let is_stored = conversation.is_some() || arguments.store.is_some();
    let progress =
        if is_stored { store.run(host, program, entry, start, conversation) } else { host.run(program, entry, start) };
    let mut progress = ask::converse(host, progress?)?;
    if let (Progress::Waiting(waiting), false) = (&mut progress, is_stored) {
        save_waiting(&store, waiting, entry)?;
    }
    report(&progress, program, path_prefix, &earlier_output)
}

/// Saves a run that has come to wait. It may have made requests, so if `store` fails, it goes to a temporary one.
fn save_waiting(store: &Store, waiting: &mut WaitingRun, entry: &str) -> Result<(), Stop> {
    let Err(error) = store.insert(waiting, entry) else { return Ok(()) };
    let fallback = env::temp_dir().join(format!("flowc-{}.db", waiting.id()));
    Store::at(&fallback).insert(waiting, entry).map_err(|_| Stop::usage(&error))?;
    let (run, fallback) = (waiting.id(), fallback.display());
    Err(Stop::usage(format_args!(
        "{error}\nthe run waits for an answer, and is saved in a temporary file instead; continue it with \
         `flowc resume {run} --store {fallback}`"
    )))
}

/// Any other unknown name is refused when the run starts.
fn check_spelling(variables: &[(String, String)], program: &Program) -> Result<(), Stop> {
    for (name, _) in variables {
        let distances = program.variables().map(|known| (strsim::osa_distance(&name.to_lowercase(), known), known));
        if let Some((distance, meant)) = distances.min()
            && distance <= name.len() / 3
            && program.variables().all(|known| known != name)
        {
            return Err(Stop::usage(format_args!(
                "no flow declares a variable named {name:?}; did you mean `{meant}`?"
            )));
        }
    }
    Ok(())
}

/// `earlier_output` is what the conversation's previous run said in this command, and is printed before the run's own.
pub fn report(
    progress: &Progress,
    program: &Program,
    path_prefix: &str,
    earlier_output: &[Value],
) -> Result<Exit, Stop> {
    let print_whole = || {
        let mut printed = progress.to_value().into_object().unwrap_or_default();
        let own_output = printed.get("output").and_then(Value::as_array).unwrap_or_default();
        printed.insert("output", [earlier_output, own_output].concat().into());
        print::json(&printed.into())
    };
    let Progress::Finished(outcome) = progress else { return print_whole().map(|()| Exit::Waiting) };
    // An outcome that exceeds the run's output limit is written as that failure instead.
    let mut line = Vec::new();
    let written = outcome.write_json(&mut line);
    if written.is_ok() && (io::stdout().is_terminal() || !earlier_output.is_empty()) {
        print_whole()?;
    } else {
        line.push(b'\n');
        print::json_lines(&line)?;
    }
    let Err(failure) = written.as_ref().and(outcome.result()) else { return Ok(Exit::Success) };
    print::drawing(&render_failure(failure, program, &print::drawing_options(path_prefix)));
    Ok(Exit::Failure)
}
