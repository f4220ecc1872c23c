//! The commands `resume` and `fork`, which drive a run that comes from the store.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use flowc_flags::LimitFlags;
use flowc_host::{Activity, Host, RepairError, Store, Stored, WaitingRun};
use flowc_vm::{ErrorKind, Program, RequestKind, Value};

use crate::arguments::{Fork, HostOptions, Resume};
use crate::exit::{CommandError, ExitStatus};
use crate::host::HostSetup;
use crate::project::Flows;
use crate::recovery::Recovery;
use crate::{ask, print, progress, project, run};

pub fn resume(arguments: &Resume) -> Result<ExitStatus, CommandError> {
    let (started_at, run) = (SystemTime::now(), &arguments.run);
    let attachments = arguments.attach.read()?;
    let Resume { with, attach, host, limits, .. } = arguments;
    let context = Context::new(&arguments.store.path, run, with, &attach.paths, host, limits)?;
    let Context { store, host, .. } = &context;
    let stored = match arguments.retry {
        true => store.retry(host, run, context.edited_program()).map_err(|error| context.explain(error, run))?,
        false => store.load(host, run)?,
    };
    let mut waiting = match stored {
        Stored::Unfinished(waiting) => waiting,
        Stored::Finished(outcome) => return report_finished(arguments, &outcome),
        _ => return Err(CommandError::usage(format_args!("the run {run} cannot be resumed"))),
    };
    context.prepare(&mut waiting)?;
    if let Some(reply) = reply(arguments) {
        let id = ask::choose(&waiting, arguments.to.as_deref())?;
        if arguments.to != Some(id.to_string()) {
            ask::refuse_if_stale(store, run, started_at)?;
        }
        ask::answer(&mut waiting, id, reply, &attachments)?;
    }
    let has_made_request = Arc::clone(&context.has_made_request);
    let status = context.drive(waiting)?;
    if arguments.retry && status == ExitStatus::Failure && !has_made_request.load(Ordering::Relaxed) {
        let fork = Recovery::of_stored(run, &arguments.store.path).command("fork");
        print::note(format_args!(
            "This retry sent no request, because every earlier answer is kept. To get another answer, or to run an edited \
             node from before the last answer, fork the run at that step:\n  {fork} --at STEP"
        ));
    }
    Ok(status)
}

/// The text of the answer, if there is one. Files alone make an answer whose text is empty.
fn reply(arguments: &Resume) -> Option<&str> {
    arguments.answer.as_deref().or((!arguments.attach.paths.is_empty()).then_some(""))
}

/// Prints the outcome of a run that had finished before this command.
fn report_finished(arguments: &Resume, outcome: &Value) -> Result<ExitStatus, CommandError> {
    let run = &arguments.run;
    if reply(arguments).is_some() {
        return Err(CommandError::usage(format_args!("the run {run} has already finished, so the answer is not used")));
    }
    print::json(outcome)?;
    let Some(error) = outcome.get("error") else {
        if arguments.retry {
            print::note(format_args!("the run {run} is already done, so there is nothing to retry"));
        }
        return Ok(ExitStatus::Success);
    };
    let is_limit = error.get("type").and_then(Value::as_str) == Some(ErrorKind::Limit.name());
    Recovery::of_stored(run, &arguments.store.path).advise_after_failure(is_limit);
    Ok(ExitStatus::Failure)
}

pub fn fork(arguments: &Fork) -> Result<ExitStatus, CommandError> {
    let context =
        Context::new(&arguments.store.path, &arguments.run, &arguments.with, &[], &arguments.host, &arguments.limits)?;
    let forked = context.store.fork(&context.host, &arguments.run, arguments.at, context.edited_program());
    let mut waiting = forked.map_err(|error| context.explain(error, &arguments.run))?;
    context.prepare(&mut waiting)?;
    print::note(format_args!("the new run is {}", waiting.id()));
    context.drive(waiting)
}

/// What both commands make of their flags.
struct Context<'a> {
    store_path: &'a Path,
    store: Store,
    /// The flows of `--with`.
    edited: Option<Flows>,
    options: &'a HostOptions,
    limits: &'a LimitFlags,
    setup: HostSetup,
    host: Host,
    /// Whether the run has made a request of a model, a tool, a server or a person.
    has_made_request: Arc<AtomicBool>,
}

impl<'a> Context<'a> {
    fn new(
        store_path: &'a Path,
        run: &str,
        with: &[PathBuf],
        attached: &[PathBuf],
        options: &'a HostOptions,
        limits: &'a LimitFlags,
    ) -> Result<Self, CommandError> {
        let edited = (!with.is_empty()).then(|| project::load(with)).transpose()?;
        let store = Store::at(store_path);
        let mut inputs = edited.as_ref().map(|flows| flows.inputs.clone()).unwrap_or_default().files(attached);
        // Reading the history takes time, so it is done only if a file would be replaced. If the run cannot be read,
        // loading it will say why.
        if options.trace.iter().chain(&options.record).any(|output| output.is_file())
            && let Ok(program) = store.history(run).and_then(|history| history.program())
        {
            inputs = inputs.sources_of(&program);
        }
        let setup = HostSetup::new(options, inputs, Some(store_path))?;
        let has_made_request = Arc::<AtomicBool>::default();
        let flag = Arc::clone(&has_made_request);
        let host = progress::show_activity(setup.host.clone()).observer(move |observation| {
            if let Activity::Request(request) = observation.activity() {
                flag.fetch_or(!matches!(request.kind(), RequestKind::Timer | RequestKind::Script), Ordering::Relaxed);
            }
        });
        Ok(Context { store_path, store, edited, options, limits, setup, host, has_made_request })
    }

    fn edited_program(&self) -> Option<&Program> {
        self.edited.as_ref().map(|flows| &flows.program)
    }

    fn explain(&self, error: RepairError, run: &str) -> CommandError {
        let RepairError::Misfit(misfit) = error else { return error.into() };
        let recovery = Recovery::of_stored(run, self.store_path);
        CommandError::failure(format_args!(
            "the run {run} does not fit the edited flows: {misfit}\nthe run is unchanged; to go on from an earlier step, find \
             it with `{}` and use `{} --at STEP --with PATH`",
            recovery.command("show"),
            recovery.command("fork")
        ))
    }

    /// Checks the mocks against the run's program, and applies the limits.
    fn prepare(&self, waiting: &mut WaitingRun) -> Result<(), CommandError> {
        waiting.set_limits(self.limits.overrides().apply(waiting.limits()));
        self.setup.check(self.options, waiting.program())
    }

    fn drive(self, waiting: WaitingRun) -> Result<ExitStatus, CommandError> {
        let (program, recovery) = (waiting.program().clone(), Recovery::of_stored(waiting.id(), self.store_path));
        self.setup.watch(&recovery);
        let progress = self.host.resume(waiting).map_err(CommandError::from);
        let progress = progress.and_then(|progress| ask::answer_at_terminal(&self.host, progress));
        self.setup.finish()?;
        let path_prefix = self.edited.as_ref().map_or("", |flows| &flows.path_prefix);
        run::report(&progress?, &program, path_prefix, &[], Some(&recovery))
    }
}
