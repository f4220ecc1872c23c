//! `flowc run`.

use std::env;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::time::SystemTime;

use flowc_compiler::render_failure;
use flowc_host::{Host, Progress, Store, Stored, WaitingRun, is_for_user, read_input, read_input_file};
use flowc_vm::{EntryError, Limits, Program, Start};

use crate::arguments::{DEFAULT_STORE, Run};
use crate::exit::{Exit, Stop};
use crate::host::Setup;
use crate::{ask, build, each, live, print};

pub fn run(arguments: &Run) -> Result<Exit, Stop> {
    let given = SystemTime::now();
    let (program, path_prefix) = build::load(&arguments.paths)?;
    let entry = program.choose_entry(arguments.entry.as_deref()).map_err(|error| match error {
        EntryError::Several(_) => Stop::usage(format_args!("{error}; name one with --entry")),
        _ => error.into(),
    })?;
    check_spelling(&arguments.variables, &program)?;
    let start = start(arguments)?;
    let inputs = arguments.paths.iter().chain(&arguments.input).chain(&arguments.each);
    let store = arguments.store.as_deref().or(arguments.conversation.as_ref().map(|_| DEFAULT_STORE.as_ref()));
    let setup = Setup::new(&arguments.host, &inputs.map(AsRef::as_ref).collect::<Vec<_>>(), store)?;
    setup.check(&arguments.host, &program)?;
    let exit = match &arguments.each {
        Some(lines) => each::run_each(
            &live::tool_errors_shown_on(setup.host.clone()),
            &program,
            entry,
            start,
            lines,
            arguments.jobs,
        ),
        None => run_once(
            &live::shown_on(arguments.jobs.into_iter().fold(setup.host.clone(), Host::threads)),
            &program,
            entry,
            start,
            arguments,
            given,
        )
        .and_then(|(progress, program)| report(&progress, &program, &path_prefix)),
    };
    setup.finish().and(exit)
}

/// Also gives the program that ran, which for a conversation's waiting run is the one that it began with.
/// `given` is when the command began.
fn run_once(
    host: &Host,
    program: &Program,
    entry: &str,
    start: Start,
    arguments: &Run,
    given: SystemTime,
) -> Result<(Progress, Program), Stop> {
    let store = Store::at(arguments.store.as_deref().unwrap_or(DEFAULT_STORE.as_ref()));
    let conversation = arguments.conversation.as_deref();
    if let Some(run) = conversation.map(|id| store.unfinished_run(id)).transpose()?.flatten()
        && let Some(continued) = continue_conversation(host, &store, &run, arguments, given)?
    {
        return Ok(continued);
    }
    if conversation.is_some() || arguments.store.is_some() {
        return Ok((ask::converse(host, store.run(host, program, entry, start, conversation)?)?, program.clone()));
    }
    let mut progress = ask::converse(host, host.run(program, entry, start)?)?;
    if let Progress::Waiting(waiting) = &mut progress {
        keep(&store, waiting, entry)?;
    }
    Ok((progress, program.clone()))
}

/// Saves a run that has come to wait. It may have made requests, so if `store` fails, it goes to a temporary one.
fn keep(store: &Store, waiting: &mut WaitingRun, entry: &str) -> Result<(), Stop> {
    let Err(error) = store.keep(waiting, entry) else { return Ok(()) };
    let spare = env::temp_dir().join(format!("flowc-{}.db", waiting.id()));
    Store::at(&spare).keep(waiting, entry).map_err(|_| Stop::usage(&error))?;
    let (run, spare) = (waiting.id(), spare.display());
    Err(Stop::usage(format_args!(
        "{error}\nthe run waits for an answer, and is saved in a temporary file instead; continue it with \
         `flowc resume {run} --store {spare}`"
    )))
}

/// Gives the message to a conversation's unfinished run. `None` if that ends first, so that the message starts the next.
fn continue_conversation(
    host: &Host,
    store: &Store,
    run: &str,
    arguments: &Run,
    given: SystemTime,
) -> Result<Option<(Progress, Program)>, Stop> {
    let Stored::Unfinished(mut waiting) = store.load(host, run)? else {
        return Err(Stop::usage(format_args!(
            "another process has just finished the conversation's run {run}; try again"
        )));
    };
    let program = waiting.program().clone();
    waiting.set_limits(arguments.limits.apply(waiting.limits()));
    if let Some(message) = &arguments.message {
        ask::refuse_if_overtaken(store, run, given)?;
        // The message came after these deadlines, so it goes to whatever follows them.
        if waiting.pending().any(|question| waiting.is_overdue(question.id())) {
            waiting = match host.resume(waiting)? {
                Progress::Waiting(waiting) => waiting,
                finished => {
                    let failure = finished.finished().and_then(|outcome| outcome.into_result().err());
                    let ending = failure.map_or("is done".to_owned(), |failure| format!("failed with {failure}"));
                    print::note(format_args!(
                        "the question timed out and its run {ending}, so the message starts the next; \
                         `flowc resume {run}` prints that outcome"
                    ));
                    return Ok(None);
                }
            };
        }
        let question = waiting.pending().find(|question| is_for_user(question)).ok_or_else(|| {
            Stop::usage(format_args!(
                "the conversation's run {run} is unfinished but does not wait on the user, so the message is not used; \
                 continue it with `flowc resume`, or give it up with `flowc delete --abandon`"
            ))
        });
        let id = question?.id();
        ask::answer(&mut waiting, id, message)?;
    }
    Ok(Some((ask::converse(host, host.resume(waiting)?)?, program)))
}

pub fn is_stdin(path: &Path) -> bool {
    path == "-"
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

fn start(arguments: &Run) -> Result<Start, Stop> {
    let mut start = Start::new().limits(arguments.limits.apply(Limits::default()));
    for (name, value) in &arguments.variables {
        start = start.variable_text(name, value);
    }
    if let Some(message) = &arguments.message {
        start = start.message(message);
    }
    Ok(match &arguments.input {
        Some(path) if is_stdin(path) => start.dictionary(read_input(io::stdin(), Path::new("stdin"))?),
        Some(path) => start.dictionary(read_input_file(path)?),
        None => start,
    })
}

pub fn report(progress: &Progress, program: &Program, path_prefix: &str) -> Result<Exit, Stop> {
    let Progress::Finished(outcome) = progress else {
        return print::json(&progress.to_value()).map(|()| Exit::Waiting);
    };
    // An outcome past the run's output limit is written as that failure instead.
    let mut line = Vec::new();
    let written = outcome.write_json(&mut line);
    if written.is_ok() && io::stdout().is_terminal() {
        print::json(&outcome.to_value())?;
    } else {
        line.push(b'\n');
        print::json_lines(&line)?;
    }
    let Err(failure) = written.as_ref().and(outcome.result()) else { return Ok(Exit::Success) };
    print::drawing(&render_failure(failure, program, &print::drawing_options(path_prefix)));
    Ok(Exit::Failure)
}
