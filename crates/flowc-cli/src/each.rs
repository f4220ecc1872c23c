//! `flowc run --each`. The host runs the lines, and this module opens the input and shows the progress and the totals.

use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Read};
use std::num::NonZeroUsize;
use std::path::Path;

use flowc_flags::is_stdin;
use flowc_host::Host;
use flowc_host::batch::{EachError, EachOptions, EachSummary};
use flowc_vm::{Program, Start};
use indicatif::{ProgressBar, ProgressStyle};

use crate::exit::{CommandError, ExitStatus};
use crate::print;

pub fn run_each(
    host: &Host,
    program: &Program,
    entry: &str,
    start: Start,
    path: &Path,
    jobs: Option<NonZeroUsize>,
) -> Result<ExitStatus, CommandError> {
    let unreadable = |error| CommandError::usage(format_args!("{}: {error}", path.display()));
    let (input, size) = open(path).map_err(unreadable)?;
    let bar = progress_bar(size);
    let show = |summary: &EachSummary| {
        if let Some(bar) = &bar {
            bar.set_position(summary.input_bytes);
            bar.set_message(format!("{} done, {} failed", summary.done, summary.failed));
        }
    };
    let options = jobs.into_iter().fold(EachOptions::new().progress(&show), EachOptions::jobs);
    let ended = host.run_each(program, entry, start, input, print::JsonOutput::new(), &options);
    bar.inspect(ProgressBar::finish_and_clear);
    match ended {
        Ok(summary) => Ok(report(&summary)),
        Err(EachError::Write { cause, summary }) if cause.kind() == ErrorKind::BrokenPipe => Ok(report(&summary)),
        Err(EachError::Read(error)) => Err(unreadable(error)),
        Err(error) => Err(error.into()),
    }
}

/// Opens the input, and returns its size if that is known.
fn open(path: &Path) -> io::Result<(Box<dyn Read + Send>, Option<u64>)> {
    if is_stdin(path) {
        return Ok((Box::new(io::stdin()), None));
    }
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    Ok((Box::new(file), metadata.is_file().then_some(metadata.len())))
}

/// Results that go to the terminal show the progress themselves, and a bar would be drawn among them.
fn progress_bar(size: Option<u64>) -> Option<ProgressBar> {
    if !io::stderr().is_terminal() || io::stdout().is_terminal() {
        return None;
    }
    let (bar, template) = match size {
        Some(size) => (ProgressBar::new(size), "{wide_bar} {percent:>3}%  {msg}  {eta} left"),
        None => (ProgressBar::no_length(), "{spinner} {msg}  {elapsed}"),
    };
    Some(bar.with_style(ProgressStyle::with_template(template).expect("the templates above are well formed")))
}

fn report(summary: &EachSummary) -> ExitStatus {
    let runs = print::counted(summary.done + summary.failed + summary.waiting, "run");
    if let Some((line, rendered)) = &summary.first_failure {
        print::note(format_args!("{} of {runs} failed. The first is on line {line}:", summary.failed));
        print::note(rendered.trim_end());
    }
    if summary.waiting > 0 {
        print::note(format_args!("{} of {runs} stopped at an `ask` that has no mock.", summary.waiting));
    }
    match (summary.failed, summary.waiting) {
        (0, 0) => ExitStatus::Success,
        (0, _) => ExitStatus::Waiting,
        _ => ExitStatus::Failure,
    }
}
