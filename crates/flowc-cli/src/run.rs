//! `flowc run`.

use std::io::{self, IsTerminal};
use std::path::Path;

use flowc_compiler::render_failure;
use flowc_host::{EntryError, Host, Mocks, Progress, choose_entry, read_input, read_input_file};
use flowc_vm::{Program, Start};

use crate::arguments::Run;
use crate::exit::{Exit, Stop};
use crate::trace::Trace;
use crate::{build, each, print};

pub fn run(arguments: &Run) -> Result<Exit, Stop> {
    let (program, path_prefix) = build::load(&arguments.paths)?;
    let entry = choose_entry(&program, arguments.entry.as_deref()).map_err(|error| match error {
        EntryError::Several(_) => Stop::usage(format_args!("{error}; name one with --entry")),
        _ => error.into(),
    })?;
    let start = start(arguments)?;
    let mut host = host(arguments, &program)?;
    let trace = arguments.trace.as_deref().map(|path| Trace::create(path, arguments)).transpose()?;
    if let Some(trace) = trace.clone() {
        host = host.observer(move |observation| trace.write(observation));
    }
    let exit = match &arguments.each {
        Some(lines) => each::run_each(&host, &program, entry, start, lines, arguments.jobs)?,
        None => report(&host.run(&program, entry, start)?, &program, &path_prefix)?,
    };
    trace.as_ref().map(Trace::finish).transpose()?;
    Ok(exit)
}

pub fn is_stdin(path: &Path) -> bool {
    path == "-"
}

fn start(arguments: &Run) -> Result<Start, Stop> {
    let mut start = Start::new().limits(arguments.limits.to_limits()).trace(arguments.trace.is_some());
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

fn host(arguments: &Run, program: &Program) -> Result<Host, Stop> {
    let mut host = Host::new();
    if let Some(path) = &arguments.mock {
        let mocks = Mocks::load(path)?;
        mocks.check(program).map_err(|error| Stop::usage(format_args!("{}: {error}", path.display())))?;
        host = host.mocks(mocks);
    }
    Ok(arguments.now.into_iter().fold(host, Host::start_time))
}

fn report(progress: &Progress, program: &Program, path_prefix: &str) -> Result<Exit, Stop> {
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
        print::result(line)?;
    }
    let Err(failure) = written.as_ref().and(outcome.result()) else { return Ok(Exit::Success) };
    print::note(render_failure(failure, program, &print::drawing_options(path_prefix)).trim_end());
    Ok(Exit::Failure)
}
