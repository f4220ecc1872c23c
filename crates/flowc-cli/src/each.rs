//! `flowc run --each`. The host runs the rows, and this module opens the files and shows the progress and the totals.

use std::io::{self, ErrorKind, IsTerminal};
use std::num::NonZeroUsize;
use std::path::Path;
use std::time::Instant;

use flowc_flags::is_stdin;
use flowc_host::Store;
use flowc_host::batch::{EachError, EachOptions, EachSummary, JsonLines, Output, OutputFile, Rows, Stop};
use flowc_system::open_files::allow_open_files;
use flowc_vm::Program;
use indicatif::{HumanCount, HumanDuration, ProgressBar, ProgressStyle};

use crate::arguments::{BatchFlags, Run};
use crate::exit::{CommandError, ExitStatus};
use crate::host::HostSetup;
use crate::run::Loaded;
use crate::{interrupt, print, progress};

pub fn run_each(setup: &HostSetup, loaded: &Loaded, data: &Path, arguments: &Run) -> Result<ExitStatus, CommandError> {
    let (program, entry, store) = (&loaded.program, loaded.entry()?, arguments.store.as_deref());
    let rows = open_rows(data, program, entry)?;
    rows.notes().iter().for_each(|note| print::note(format_args!("note: {}: {note}", data.display())));
    let mut output: Box<dyn Output> = match &arguments.batch.output {
        Some(path) => {
            setup.protect("--output", path)?;
            Box::new(OutputFile::create(path, rows.columns())?)
        }
        None => Box::new(JsonLines::new(print::JsonOutput::new())),
    };
    // Results that go to the terminal show the progress themselves, and a bar would be drawn among them.
    let shows_bar = io::stderr().is_terminal() && (arguments.batch.output.is_some() || !io::stdout().is_terminal());
    // Counting takes a pass over the file, which only a flow that does nothing but compute would notice.
    let should_count = shows_bar || program.requesting_nodes().next().is_some();
    let total = if should_count { rows.count().map_err(|error| unreadable(data, error))? } else { None };
    let bar = shows_bar.then(|| BatchBar::new(total));
    let show = |summary: &EachSummary| bar.iter().for_each(|bar| bar.show(summary));

    let host = progress::show_batch_warnings(setup.host.clone());
    setup.handle_interrupts();
    Ok(interrupt::during_batch(|interrupt| {
        let options = arguments.batch.options(arguments.jobs, store).interrupt(interrupt).progress(&show);
        let ended = host.run_batch(program, entry, loaded.options.to_start(), rows, &mut *output, &options);
        bar.iter().for_each(BatchBar::clear);
        match ended {
            Ok(summary) => report(&summary, total, store),
            Err(EachError::Write { cause, summary }) if cause.kind() == ErrorKind::BrokenPipe => {
                report(&summary, total, store)
            }
            Err(EachError::Read(error)) => print::error(unreadable(data, error)),
            Err(error) => print::error(error.into()),
        }
    }))
}

/// Opens the value of `--each`.
pub fn open_rows(data: &Path, program: &Program, entry: &str) -> Result<Rows, CommandError> {
    Ok(if is_stdin(data) { Rows::from_json_lines(io::stdin()) } else { Rows::open(data, program, entry)? })
}

fn unreadable(data: &Path, error: io::Error) -> CommandError {
    CommandError::usage(format_args!("{}: {error}", data.display()))
}

impl BatchFlags {
    /// Returns the options for these flags, and lets the process open as many files as they need.
    pub fn options<'a>(&self, jobs: Option<NonZeroUsize>, store: Option<&Path>) -> EachOptions<'a> {
        // Each run under way may have a few connections and a lock file.
        allow_open_files(self.concurrency.or(jobs).map_or(0, |runs| runs.get() as u64).saturating_mul(4));
        let mut options = EachOptions::new().store_waiting(&Store::at(Store::DEFAULT_PATH));
        options = options.keep_going(self.keep_going).retry_failed(self.retry_failed).allow_changes(self.allow_changes);
        options = jobs.into_iter().fold(options, EachOptions::jobs);
        options = self.concurrency.into_iter().fold(options, EachOptions::concurrency);
        options = self.rate.into_iter().fold(options, EachOptions::rate);
        options = self.budget_tokens.into_iter().fold(options, EachOptions::budget_tokens);
        store.into_iter().fold(options, |options, path| options.store(&Store::at(path)))
    }
}

/// A progress bar on stderr, with the rate, the time left, the failures and the tokens.
pub struct BatchBar {
    bar: ProgressBar,
    began: Instant,
}

impl BatchBar {
    /// `total` is the number of rows, if that is known.
    pub fn new(total: Option<u64>) -> BatchBar {
        let (bar, template) = match total {
            Some(total) => (ProgressBar::new(total), "{prefix}{wide_bar} {human_pos}/{human_len}  {msg}"),
            None => (ProgressBar::no_length(), "{spinner} {human_pos} rows  {msg}"),
        };
        let style = ProgressStyle::with_template(template).expect("the templates above are well formed");
        BatchBar { bar: bar.with_style(style), began: Instant::now() }
    }

    /// Puts a name before a bar that has a total.
    pub fn named(self, name: &str) -> BatchBar {
        self.bar.set_prefix(format!("{name}  "));
        self
    }

    pub fn show(&self, summary: &EachSummary) {
        // Results from the store come at once, and say nothing about the speed of the other rows.
        let rate = (summary.finished() - summary.reused) as f64 / self.began.elapsed().as_secs_f64();
        let rows_left = self.bar.length().map(|total| total.saturating_sub(summary.finished()));
        let time_left = rows_left.and_then(|rows| std::time::Duration::try_from_secs_f64(rows as f64 / rate).ok());
        let parts = [
            Some(if rate < 1.0 { format!("{:.0}/min", rate * 60.0) } else { format!("{}/s", HumanCount(rate as u64)) }),
            time_left.map(|time| format!("{:#} left", HumanDuration(time))),
            Some(format!("{} failed", HumanCount(summary.failed))),
            Some(format!("{} tokens", HumanCount(summary.tokens))),
        ];
        self.bar.set_position(summary.finished());
        self.bar.set_message(parts.into_iter().flatten().collect::<Vec<_>>().join("  "));
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }
}

/// Tells the user what needs attention, and returns the exit status. `total` is the number of rows, if that is known.
pub fn report(summary: &EachSummary, total: Option<u64>, store: Option<&Path>) -> ExitStatus {
    let runs = print::counted(summary.finished(), "run");
    report_reuse(summary.reused, summary.outdated);
    if let Some((line, rendered)) = &summary.first_failure {
        print::note(format_args!("{} of {runs} failed. The first is on line {line}:", summary.failed));
        print::note(rendered.trim_end());
        if store.is_some() {
            print::note("Add --retry-failed to run the failed rows again.");
        }
    }
    if summary.waiting > 0 {
        let path = store.map(Path::to_string_lossy);
        let flag = path.iter().flat_map(|path| ["--store", path]);
        let resume = print::shell_command(["flowc", "resume", "RUN"].into_iter().chain(flag));
        print::note(format_args!(
            "{} of {runs} stopped to wait for a person. Each is saved, and `{resume}` continues it.",
            summary.waiting
        ));
    }
    if let Some(stop) = &summary.stop {
        report_stop(stop, summary, total, store.is_some());
    }
    match (summary.failed, summary.waiting, &summary.stop) {
        (0, 0, None) => ExitStatus::Success,
        (0, _, None) => ExitStatus::Waiting,
        _ => ExitStatus::Failure,
    }
}

/// Says how many results came from the store, and how many of those came from other flows or options.
pub fn report_reuse(reused: u64, outdated: u64) {
    if reused > 0 {
        print::note(format_args!("{} had finished earlier, and came from the store.", print::counted(reused, "run")));
    }
    if outdated > 0 {
        print::note(format_args!("warning: {outdated} of those ran before the flows or their options were changed."));
    }
}

fn report_stop(stop: &Stop, summary: &EachSummary, total: Option<u64>, is_stored: bool) {
    let rows = match total {
        Some(total) => format!("{} of {}", summary.finished(), print::counted(total, "row")),
        None => print::counted(summary.finished(), "row"),
    };
    let (cause, condition) = explain_stop(stop, &format!("it has reached its budget, with {} tokens", summary.tokens));
    print::note(format_args!("The batch stopped after {rows}, because {cause}"));
    match is_stored {
        true => print::note(format_args!("The same command{condition} goes on from there.")),
        false => print::note("With --store FILE, a batch can go on where it stopped."),
    }
}

/// Returns the cause of a stop, and the condition on which the same command goes on. `on_budget` is the cause for a budget.
pub fn explain_stop(stop: &Stop, on_budget: &str) -> (String, &'static str) {
    match stop {
        Stop::Budget => (format!("{on_budget}."), " with a higher budget"),
        Stop::Setup(message) => (
            format!("the other rows would fail in the same way (--keep-going runs them all the same): {message}"),
            ", once that is fixed,",
        ),
        _ => ("it was interrupted.".to_owned(), ""),
    }
}
