//! Runs the batches of an evaluation.
//!
//! A *pass* is one repeat of one variant. It runs the flow on every row, then runs the scorer on the results, and then
//! writes both to the output. Every variant has its first pass before any has its second, so an evaluation that stops
//! early has compared as much as it could. When one batch stops early, no further pass begins.
//!
//! In a store, each batch has a label of its own. An edited scorer, or one with another model, never reuses the scores of
//! the old one, even where the flow's results are kept.

use std::io;
use std::num::NonZeroUsize;

use flowc_host::Host;
use flowc_host::batch::{EachError, EachOptions, EachSummary, Output, OutputFile, RowResult, Rows, Stop};
use flowc_vm::{Object, Start, Value};

use crate::collect::{Collector, ResultsFile, add_judgement, usage_of};
use crate::plan::{OUTCOME, Plan, ROW};
use crate::report::{Report, Status};
use crate::scores::ScoreReader;
use crate::spool::{Spool, SpoolWriter};
use crate::summary::{ScoreNames, VariantRuns};

/// Is called when a batch begins, with a name for it and its number of rows. What it returns is called with the batch's
/// progress, and is dropped when the batch ends.
pub type ShowProgress = dyn Fn(&str, u64) -> Box<dyn Fn(&EachSummary)>;

/// How to run an evaluation.
pub struct RunOptions<'a> {
    /// The variants to compare. To keep them and the scorer within one rate limit, give their hosts one
    /// [throttle](flowc_host::low_level::with_throttle).
    pub variants: Vec<VariantHost>,
    /// What each run of the flow starts from.
    pub start: Start,
    /// The host that runs the scorer.
    pub scorer_host: Host,
    /// What each run of the scorer starts from.
    pub scorer_start: Start,
    /// How often each variant runs each row.
    pub repeat: NonZeroUsize,
    /// The options of every batch. The evaluation sets their label, budget and progress.
    pub batch: EachOptions<'a>,
    /// No more rows start once the flow and the scorer together have used this many tokens.
    pub budget_tokens: Option<u64>,
    /// Gets the whole result and the scores of every run.
    pub output: Option<OutputFile>,
    /// Shows the progress.
    pub progress: &'a ShowProgress,
}

/// One way to run the flow.
pub struct VariantHost {
    /// The model with which the host replaces the flow's own, if it does.
    pub model: Option<String>,
    /// The host.
    pub host: Host,
}

/// An evaluation that has ended, perhaps early.
pub struct Ended {
    /// What it has found.
    pub report: Report,
    /// Why it stopped early, if it did.
    pub stop: Option<Stop>,
    /// The number of runs of the flow and of the scorer whose results were in the store already.
    pub reused: u64,
    /// How many of those came from other flows or options than the evaluation has now.
    pub outdated: u64,
}

/// Why an evaluation could not go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum EvalError {
    /// A batch could not start or go on.
    #[error(transparent)]
    Batch(#[from] EachError),
    /// The data, the output or a temporary file could not be used.
    #[error("cannot keep the results: {0}")]
    File(#[from] io::Error),
}

impl Plan<'_> {
    /// Runs and scores every row, for each variant and repeat.
    pub fn run(self, mut options: RunOptions<'_>) -> Result<Ended, EvalError> {
        let (repeat, hosts) = (options.repeat.get(), std::mem::take(&mut options.variants));
        let mut variants = Vec::from_iter(
            hosts.iter().map(|variant| VariantRuns::new(variant.model.clone(), self.rows.len(), repeat)),
        );
        let output = ResultsFile { file: options.output.take(), has_begun: false };
        let reader = ScoreReader::new(self.expect.is_some());
        let mut runner =
            Runner { plan: self, options: &options, output, reader, tokens: 0, reused: 0, outdated: 0, stop: None };

        let mut passes = (0..repeat).flat_map(|repeat| (0..hosts.len()).map(move |variant| (repeat, variant)));
        let ran = passes.try_for_each(|(repeat, variant)| match runner.stop {
            None => runner.run_pass(&hosts[variant].host, &mut variants[variant], repeat),
            Some(_) => Ok(()),
        });
        let finished = runner.output.finish();
        ran.and(finished.map_err(EvalError::File))?;

        let names = runner.score_names();
        let Runner { plan: Plan { entry, expect, scorer, rows, .. }, stop, reused, outdated, .. } = runner;
        let variants = variants.into_iter().map(|runs| runs.summarize(entry, &rows, &names)).collect();
        let [expect, scorer] = [expect, scorer].map(|name| name.map(str::to_owned));
        Ok(Ended {
            report: Report { entry: entry.to_owned(), expect, scorer, repeat, variants, rows },
            stop,
            reused,
            outdated,
        })
    }
}

struct Runner<'a> {
    plan: Plan<'a>,
    options: &'a RunOptions<'a>,
    output: ResultsFile,
    reader: ScoreReader,
    /// The tokens of the batches that have ended.
    tokens: u64,
    reused: u64,
    outdated: u64,
    stop: Option<Stop>,
}

impl<'a> Runner<'a> {
    fn run_pass(&mut self, host: &Host, variant: &mut VariantRuns, repeat: usize) -> Result<(), EvalError> {
        let name = variant.model.as_deref().unwrap_or(self.plan.entry);
        let name = if self.options.repeat.get() > 1 { format!("{name} #{}", repeat + 1) } else { name.to_owned() };
        let show = (self.options.progress)(&name, self.plan.rows.len() as u64);
        // The expected column is in the label because it decides what the flow is given.
        let label =
            format!("eval {} {repeat} {}", variant.model.as_deref().unwrap_or("-"), self.plan.expect.unwrap_or("-"));
        let options = self.within_budget(self.plan.has_judge).label(&label).progress(&*show);
        let Plan { program, entry, expect, scorer, ref rows, ref mut data, .. } = self.plan;
        let spool = (scorer.is_some() || self.output.file.is_some()).then(SpoolWriter::new).transpose()?;
        let mut collector = Collector {
            rows,
            expect: expect.map(|column| (column, data.decimal_mark(column))),
            variant,
            repeat,
            count: 0,
            batch_id: String::new(),
            spool,
            output: &mut self.output,
        };
        let start = self.options.start.clone();
        let summary = host.run_batch(program, entry, start, data.try_clone()?, &mut collector, &options)?;
        drop(show);
        let Collector { batch_id, spool, .. } = collector;
        let spool = spool.map(SpoolWriter::finish).transpose()?;
        self.add(&summary);

        let Some(spool) = spool else { return Ok(()) };
        let scored = match scorer.filter(|_| self.stop != Some(Stop::Interrupted)) {
            Some(scorer) => self.run_scorer(scorer, &spool, &batch_id, &name, variant, repeat),
            None => Ok(()),
        };
        self.score_names().mark_unscored_part(variant, repeat);
        // The flow's results have been paid for, so they are written even if the scorer could not run.
        scored.and(self.write_output(&spool, variant, repeat).map_err(EvalError::File))
    }

    /// `batch_id` and `name` are those of the batch whose results are scored.
    fn run_scorer(
        &mut self,
        scorer: &str,
        spool: &Spool,
        batch_id: &str,
        name: &str,
        variant: &mut VariantRuns,
        repeat: usize,
    ) -> Result<(), EvalError> {
        let (program, RunOptions { scorer_host, scorer_start, batch, progress, .. }) =
            (self.plan.program, self.options);
        let is_done = Vec::from_iter(variant.runs.iter().map(|runs| runs[repeat].status == Status::Done));
        let show = progress(&format!("scoring {name}"), is_done.iter().filter(|&&is_done| is_done).count() as u64);
        // A scorer that costs nothing still scores the rows that were run before the budget was used up.
        let options = if self.plan.has_judge { self.within_budget(false) } else { batch.clone() };
        let options = options.of_scorer().label(batch_id).progress(&*show);

        let is_declared = [ROW, OUTCOME].map(|name| program.params(scorer).any(|param| param == name));
        // If the file cannot be read, the remaining runs are reported as not scored.
        let results = spool.read().map_while(Result::ok).zip(is_done).filter(|&(_, is_done)| is_done);
        let params = results.map(move |((fields, outcome), _)| {
            let params = [(ROW, fields), (OUTCOME, outcome)].into_iter().zip(is_declared);
            Object::from_iter(
                params.filter(|&(_, is_declared)| is_declared).map(|((name, value), _)| (name, value.into())),
            )
        });
        let mut runs = variant.runs.iter_mut().map(|runs| &mut runs[repeat]).filter(|run| run.status == Status::Done);
        let mut collect = |result: &RowResult<'_>| {
            let outcome = result.outcome();
            variant.scorer_usage.add(usage_of(&outcome));
            runs.next().into_iter().for_each(|run| add_judgement(run, result.status(), &outcome, &mut self.reader));
            Ok(())
        };
        let summary = scorer_host.run_batch(
            program,
            scorer,
            scorer_start.clone(),
            Rows::from_objects(params),
            &mut collect,
            &options,
        )?;
        self.add(&summary);
        Ok(())
    }

    fn write_output(&mut self, spool: &Spool, variant: &VariantRuns, repeat: usize) -> io::Result<()> {
        let names = self.score_names();
        let Some(file) = &mut self.output.file else { return Ok(()) };
        for ((result, row), runs) in spool.read().zip(&self.plan.rows).zip(&variant.runs) {
            let ((fields, outcome), run) = (result?, &runs[repeat]);
            let text = |text: Option<&str>| text.map(Value::from).unwrap_or_default();
            let mut extra = Object::from([
                ("model", text(variant.model.as_deref())),
                ("repeat", (repeat as u64 + 1).into()),
                ("line", row.line.into()),
            ]);
            let scores = names.means(std::slice::from_ref(run));
            match file.is_table() {
                true => scores.iter().for_each(|(name, score)| extra.insert(&format!("scores.{name}"), score.clone())),
                false => extra.insert("scores", scores.into()),
            }
            for (name, message) in [("reason", &run.reason), ("scorerError", &run.scorer_error)] {
                message.iter().for_each(|message| extra.insert(name, text(Some(message))));
            }
            file.write_with(&fields, &outcome, &extra)?;
        }
        file.flush()
    }

    /// The options of a batch that may use what is left of the budget. With `reserves_for_judge`, it leaves a third of
    /// that for the judge, which could otherwise score none of the batch's results.
    fn within_budget(&self, reserves_for_judge: bool) -> EachOptions<'a> {
        let left = self.options.budget_tokens.map(|budget| budget.saturating_sub(self.tokens));
        let left = left.map(|left| if reserves_for_judge { left - left / 3 } else { left });
        left.into_iter().fold(self.options.batch.clone(), EachOptions::budget_tokens)
    }

    fn add(&mut self, summary: &EachSummary) {
        self.tokens = self.tokens.saturating_add(summary.tokens);
        self.reused += summary.reused;
        self.outdated += summary.outdated;
        self.stop = self.stop.take().or(summary.stop.clone());
    }

    fn score_names(&self) -> ScoreNames {
        let of_scorer = self.plan.scorer.map(|_| self.reader.names()).unwrap_or_default();
        ScoreNames { has_match: self.plan.expect.is_some(), of_scorer }
    }
}
