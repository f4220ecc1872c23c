//! The command `eval`. `flowc-eval` runs the evaluation, and this module sets up its hosts and files and prints it.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, ErrorKind, IsTerminal, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use flowc_eval::{Baseline, Ended, Minimum, Plan, Report, RunOptions, Severity, ShowProgress, VariantHost};
use flowc_flags::{LimitFlags, StartFlags, thread_count};
use flowc_host::batch::{OutputFile, Stop};
use flowc_host::low_level::with_throttle;
use flowc_host::{FileError, Host, ModelChoice};
use flowc_runtime::StartOptions;
use flowc_system::files::{self, open_private};

use crate::arguments::{BatchFlags, Format, HostOptions};
use crate::each::{BatchBar, open_rows, report_reuse};
use crate::exit::{CommandError, ExitStatus};
use crate::host::HostSetup;
use crate::inputs::Inputs;
use crate::run::Loaded;
use crate::{interrupt, print, progress};

/// A report keeps every run in memory, and more repeats than this would show nothing new.
const MAX_REPEATS: usize = 100;

// The `--model` that other commands have becomes `--judge-model`, so the host that the shared flags build is the scorer's.
#[derive(Args)]
#[command(group = ArgGroup::new("scores").args(["expect", "score"]).required(true).multiple(true))]
#[command(mut_arg("model", |flag| flag.long("judge-model").requires("score").help("Replace the model of every agent node of the scorer")))]
#[command(mut_arg("entry", |flag| flag.help("The entry to evaluate [default: the only entry that no flow calls, apart from the scorer]")))]
#[command(mut_arg("output", |flag| flag.help("Write every run's result and scores to this .jsonl, .csv or .tsv file")))]
#[command(mut_arg("input", |flag| flag.hide(true)), mut_arg("record", |flag| flag.hide(true)))]
pub struct Eval {
    /// Flow files, folders to search for them, or one .flowb
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The rows to evaluate on: a .csv, .tsv, .json or .jsonl file; - reads JSON Lines from stdin
    #[arg(long, value_name = "FILE", conflicts_with_all = ["input", "record"])]
    each: PathBuf,
    /// Compare each result with this column, as the score `match`
    #[arg(long, value_name = "COLUMN")]
    expect: Option<String>,
    /// Score each run with this entry, which takes the params `row` and `outcome`
    #[arg(long, value_name = "ENTRY")]
    score: Option<String>,
    /// Replace the model of every agent node of the flow; repeat it to compare models
    #[arg(long = "model", value_name = "PROVIDER/MODEL")]
    models: Vec<ModelChoice>,
    /// Run each row this many times, to see how much the scores vary
    #[arg(long, value_name = "N", default_value = "1", value_parser = repeat_count)]
    repeat: NonZeroUsize,
    /// Compare with the saved output of an earlier --format json, and list the rows that got worse
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Exit with status 1 if a mean is lower than this; may be repeated
    #[arg(long, value_name = "[SCORE=]MEAN", allow_negative_numbers = true)]
    min: Vec<Minimum>,
    /// The output format
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Also write a web page with a chart and the answers side by side
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    start: StartFlags,
    /// The number of threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = thread_count)]
    jobs: Option<NonZeroUsize>,
    /// Save every run in this file, so that the same command goes on where it stopped
    #[arg(long, value_name = "FILE")]
    store: Option<PathBuf>,
    #[command(flatten)]
    host: HostOptions,
    #[command(flatten)]
    batch: BatchFlags,
    #[command(flatten)]
    limits: LimitFlags,
}

fn repeat_count(text: &str) -> Result<NonZeroUsize, String> {
    let count = text.parse().ok().filter(|count: &NonZeroUsize| count.get() <= MAX_REPEATS);
    count.ok_or_else(|| format!("expected a number from 1 to {MAX_REPEATS}"))
}

pub fn eval(arguments: &Eval) -> Result<ExitStatus, CommandError> {
    check_flags(arguments)?;
    let loaded = Loaded::read(&arguments.paths, &arguments.start, &arguments.limits, true)?
        .reading(arguments.baseline.as_deref());
    let setup = loaded.set_up_host(&arguments.host, Some(&arguments.each), arguments.store.as_deref())?;
    let exit = evaluate(arguments, &loaded, &setup);
    setup.finish().and(exit)
}

fn check_flags(Eval { models, min, score, .. }: &Eval) -> Result<(), CommandError> {
    if let Some((_, model)) = models.iter().enumerate().find(|(index, model)| models[..*index].contains(model)) {
        return Err(CommandError::usage(format_args!(
            "--model {model} is given twice; use --repeat to run a model again"
        )));
    }
    if let Some(Minimum { mean, .. }) = min.iter().find(|minimum| score.is_none() && minimum.mean > 1.0) {
        return Err(CommandError::usage(format_args!(
            "--min {mean} cannot be met, since `match` is a share from 0 to 1"
        )));
    }
    // The names of a scorer's scores are known only once it has run.
    let mut names = min.iter().filter_map(|minimum| minimum.score.as_deref());
    match names.find(|&name| score.is_none() && name != "match") {
        Some(name) => {
            Err(CommandError::usage(format_args!("--min names the score `{name}`, but the only score is `match`")))
        }
        None => Ok(()),
    }
}

fn evaluate(arguments: &Eval, loaded: &Loaded, setup: &HostSetup) -> Result<ExitStatus, CommandError> {
    let (program, scorer, batch) = (&loaded.program, arguments.score.as_deref(), &arguments.batch);
    let entry = flowc_eval::choose_entry(program, loaded.options.entry.as_deref(), scorer)?;
    let baseline = arguments.baseline.as_deref().map(read_baseline).transpose()?;
    let rows = open_rows(&arguments.each, program, entry)?;
    let plan = Plan::new(program, entry, rows, arguments.expect.as_deref(), scorer)
        .map_err(|error| FileError::new(&arguments.each, error))?;
    plan.notes().iter().for_each(|note| print::note(format_args!("note: {}: {note}", arguments.each.display())));

    // The files are opened first, so that a folder which is missing is found before the runs have been paid for.
    batch.output.iter().try_for_each(|path| setup.protect("--output", path))?;
    let page = arguments.report.as_deref().map(|path| open_page(path, batch.output.as_deref(), setup)).transpose()?;
    let output = batch.output.as_deref().map(|path| OutputFile::create(path, plan.columns())).transpose()?;

    let scorer_host = with_throttle(progress::show_batch_warnings(setup.host.clone()), batch.rate);
    let scorer_options = StartOptions { message: None, attachments: Vec::new(), ..loaded.options.clone() };
    let show_progress: &ShowProgress = &|name, total| {
        let bar = io::stderr().is_terminal().then(|| BatchBar::new(Some(total)).named(name));
        Box::new(move |summary| bar.iter().for_each(|bar| bar.show(summary)))
    };
    setup.handle_interrupts();
    Ok(interrupt::during_batch(|interrupt| {
        let ended = plan.run(RunOptions {
            variants: variants(arguments, &scorer_host),
            start: loaded.options.to_start(),
            scorer_host,
            scorer_start: scorer_options.to_start(),
            repeat: arguments.repeat,
            batch: batch.options(arguments.jobs, arguments.store.as_deref()).interrupt(interrupt),
            budget_tokens: batch.budget_tokens,
            output,
            progress: show_progress,
        });
        let shown = ended.map_err(CommandError::from).and_then(|ended| show(arguments, ended, baseline.as_ref(), page));
        shown.unwrap_or_else(print::error)
    }))
}

fn variants(arguments: &Eval, host: &Host) -> Vec<VariantHost> {
    let variant = |model: Option<&ModelChoice>| VariantHost {
        model: model.map(ModelChoice::to_string),
        host: host.clone().models(arguments.host.providers.models(model)),
    };
    if arguments.models.is_empty() {
        vec![variant(None)]
    } else {
        arguments.models.iter().map(Some).map(variant).collect()
    }
}

fn read_baseline(path: &Path) -> Result<Baseline, FileError> {
    Baseline::read(BufReader::new(files::open(path)?)).map_err(|error| FileError::new(path, error))
}

/// An earlier page keeps its content until the new one is written.
fn open_page<'a>(path: &'a Path, output: Option<&Path>, setup: &HostSetup) -> Result<(File, &'a Path), CommandError> {
    setup.protect("--report", path)?;
    Inputs::default().files(output).protect("--report", path)?;
    let file = open_private(path, File::options().write(true).create(true).truncate(false));
    Ok((file.map_err(|error| FileError::new(path, error))?, path))
}

/// Prints the report, writes the page, and returns the exit status.
fn show(
    arguments: &Eval,
    ended: Ended,
    baseline: Option<&Baseline>,
    page: Option<(File, &Path)>,
) -> Result<ExitStatus, CommandError> {
    let Ended { mut report, stop, reused, outdated } = ended;
    baseline.iter().for_each(|baseline| baseline.compare(&mut report));
    let problems = report.problems(&arguments.min);
    let printed = match arguments.format {
        Format::Text => print::result(&report.to_text()),
        Format::Json => print_json(&report),
    };
    report_reuse(reused, outdated);
    problems.iter().for_each(|problem| print::note(&problem.message));
    advise(arguments, &report, stop.as_ref());
    if let Some((file, path)) = page {
        let mut page = BufWriter::new(&file);
        let emptied = if path.is_file() { file.set_len(0) } else { Ok(()) };
        let written =
            emptied.and_then(|()| report.write_html(baseline, &problems, &mut page)).and_then(|()| page.flush());
        written.map_err(|error| FileError::new(path, error))?;
    }
    printed.map(|()| match problems.iter().map(|problem| problem.severity).max() {
        None | Some(Severity::Note) => ExitStatus::Success,
        Some(Severity::Waiting) => ExitStatus::Waiting,
        Some(Severity::Failure) => ExitStatus::Failure,
    })
}

fn print_json(report: &Report) -> Result<(), CommandError> {
    // The buffer passes on whole pieces of JSON, so it never splits a character.
    let mut stdout = BufWriter::new(print::JsonOutput::new());
    match report.write_json(&mut stdout).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(CommandError::usage(format_args!("cannot write to stdout: {error}")))
        }
        _ => Ok(()),
    }
}

/// Says why the evaluation stopped, and which flags would help.
fn advise(arguments: &Eval, report: &Report, stop: Option<&Stop>) {
    let runs = report.variants.iter().flat_map(|variant| &variant.results).flat_map(|row| &row.runs);
    let has_judge_failed = runs.filter_map(|run| run.scorer_error.as_ref()).any(|error| error.contains("ModelError"));
    if has_judge_failed && !arguments.models.is_empty() && arguments.host.providers.model.is_none() {
        print::note("--model does not apply to the scorer. --judge-model replaces its models.");
    }
    let Some(stop) = stop else { return };
    let (cause, condition) = crate::each::explain_stop(stop, "it has reached its budget of tokens");
    print::note(format_args!("The evaluation stopped because {cause}"));
    match arguments.store {
        Some(_) => print::note(format_args!("The same command{condition} goes on from there.")),
        None => print::note("With --store FILE, an evaluation can go on where it stopped."),
    }
}
