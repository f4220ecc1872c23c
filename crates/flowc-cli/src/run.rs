//! The command `run`.
//!
//! It starts a run or continues a conversation's, and prints the result. `recovery.rs` decides which runs are stored.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use flowc_compiler::render_failure;
use flowc_flags::{LimitFlags, StartFlags};
use flowc_host::{Host, Progress, Store, UnsavedRun};
use flowc_runtime::{EntryChoiceError, StartOptions, choose_entry};
use flowc_vm::{ErrorKind, Program, Value};

use crate::arguments::{HostOptions, Run};
use crate::conversation::Conversation;
use crate::exit::{CommandError, ExitStatus};
use crate::host::HostSetup;
use crate::inputs::Inputs;
use crate::project::Flows;
use crate::recovery::Recovery;
use crate::{ask, each, print, progress, project};

pub fn run(arguments: &Run) -> Result<ExitStatus, CommandError> {
    let started_at = SystemTime::now();
    let Run { paths, start, limits, conversation, each, .. } = arguments;
    let loaded = Loaded::read(paths, start, limits, conversation.is_some())?;
    let store = arguments.store.as_deref().or(conversation.as_ref().map(|_| Store::DEFAULT_PATH.as_ref()));
    let setup = loaded.set_up_host(&arguments.host, each.as_deref(), store)?;
    let exit = match each {
        Some(data) => each::run_each(&setup, &loaded, data, arguments),
        None => run_once(&setup, &loaded, arguments, started_at),
    };
    setup.finish().and(exit)
}

/// The flows and the input that the flags of `run`, `chat` or `eval` name.
pub struct Loaded {
    pub program: Program,
    /// Turns the name of a source into a path.
    pub path_prefix: String,
    pub options: StartOptions,
    /// The files that were read.
    inputs: Inputs,
}

impl Loaded {
    pub fn read(
        paths: &[PathBuf],
        start: &StartFlags,
        limits: &LimitFlags,
        may_lack_entry: bool,
    ) -> Result<Loaded, CommandError> {
        let Flows { program, path_prefix, inputs } = project::load(paths)?;
        // A message that answers a conversation's question needs no entry, and `eval` has a default of its own.
        if !may_lack_entry || start.entry.is_some() {
            // This is checked before the input is read, which may wait on a pipe.
            choose_entry(&program, start.entry.as_deref(), None, "--entry")?;
        }
        check_spelling(&start.variables, &program)?;
        let inputs = inputs.files(&start.input).files(&start.attach.paths);
        Ok(Loaded { program, path_prefix, options: start.options(limits)?, inputs })
    }

    /// Adds a file that the command reads, and so must not write over.
    pub fn reading(self, file: Option<&Path>) -> Loaded {
        Loaded { inputs: self.inputs.files(file), ..self }
    }

    /// `lines` is the file of `--each`, and `store` is where runs are saved from their start, if they are.
    pub fn set_up_host(
        &self,
        options: &HostOptions,
        lines: Option<&Path>,
        store: Option<&Path>,
    ) -> Result<HostSetup, CommandError> {
        let setup = HostSetup::new(options, self.inputs.clone().files(lines), store)?;
        setup.check(options, &self.program).map(|()| setup)
    }

    pub fn entry(&self) -> Result<&str, EntryChoiceError> {
        choose_entry(&self.program, self.options.entry.as_deref(), None, "--entry")
    }
}

/// `started_at` is when the command began.
fn run_once(
    setup: &HostSetup,
    loaded: &Loaded,
    arguments: &Run,
    started_at: SystemTime,
) -> Result<ExitStatus, CommandError> {
    let Loaded { program, path_prefix, options, .. } = loaded;
    let host = &progress::show_activity(arguments.jobs.into_iter().fold(setup.host.clone(), Host::threads));
    let store_path = arguments.store.as_deref().unwrap_or(Store::DEFAULT_PATH.as_ref());
    let store = &Store::at(store_path);
    if let Some(id) = &arguments.conversation {
        let (conversation, mut recovery) = (Conversation { id, store, host, program, default_entry: None }, None);
        let watch = |run: &str| setup.watch(recovery.insert(Recovery::of_stored(run, store_path)));
        let delivered = conversation.send(options, started_at, watch)?;
        let progress = ask::answer_at_terminal(host, delivered.progress)?;
        return report(&progress, &delivered.program, path_prefix, &delivered.earlier_output, recovery.as_ref());
    }
    let (entry, start) = (loaded.entry()?, options.to_start());
    let (waiting, recovery) = if arguments.store.is_some() {
        let waiting = store.prepare(host, program, entry, start, None)?;
        let recovery = Recovery::of_stored(waiting.id(), store_path);
        (waiting, Some(recovery))
    } else if program.requesting_nodes().next().is_some() {
        let (waiting, unsaved) = UnsavedRun::prepare(host, program, entry, start)?;
        let recovery = Recovery::of_unsaved(waiting.id(), unsaved);
        (waiting, Some(recovery))
    } else {
        // A run that can make no request has nothing to lose.
        (host.prepare(program, entry, start)?, None)
    };
    recovery.iter().for_each(|recovery| setup.watch(recovery));
    let progress = ask::answer_at_terminal(host, host.resume(waiting)?)?;
    report(&progress, program, path_prefix, &[], recovery.as_ref())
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

/// Stores the run if it has stopped early, prints it as JSON, and returns the exit status.
///
/// `earlier_output` is what the conversation's previous run said in this command, and is printed before the run's own.
pub fn report(
    progress: &Progress,
    program: &Program,
    path_prefix: &str,
    earlier_output: &[Value],
    recovery: Option<&Recovery>,
) -> Result<ExitStatus, CommandError> {
    let print_fields = |fields: Value, saved: Option<&Recovery>| {
        let mut fields = fields.into_object().unwrap_or_default();
        let own_output = fields.get("output").and_then(Value::as_array).unwrap_or_default();
        fields.insert("output", [earlier_output, own_output].concat().into());
        saved.iter().for_each(|saved| fields.insert("run", saved.run().into()));
        print::json(&fields.into())
    };
    let Progress::Finished(outcome) = progress else {
        recovery.map_or(Ok(()), Recovery::save_waiting)?;
        recovery.into_iter().for_each(Recovery::mark_reported);
        return print_fields(progress.to_value(), None).map(|()| ExitStatus::Waiting);
    };
    // An outcome that exceeds the run's output limit is written as that failure instead.
    let mut line = Vec::new();
    let written = outcome.write_json(&mut line);
    let failure = written.as_ref().and(outcome.result()).err();
    let saved = failure.and(recovery).and_then(Recovery::save_stopped);
    recovery.into_iter().for_each(Recovery::mark_reported);
    if written.is_ok() && (io::stdout().is_terminal() || !earlier_output.is_empty()) {
        print_fields(outcome.to_value(), saved.as_ref())?;
    } else {
        if let Some(saved) = &saved {
            // The object's closing brace makes way for one more field.
            line.pop();
            line.extend(format!(r#","run":{}}}"#, Value::from(saved.run()).to_json()?).bytes());
        }
        line.push(b'\n');
        print::json_lines(&line)?;
    }
    let Some(failure) = failure else { return Ok(ExitStatus::Success) };
    print::rendered(&render_failure(failure, program, &print::render_options(path_prefix)));
    saved.iter().for_each(|saved| saved.advise_after_failure(failure.kind() == ErrorKind::Limit));
    Ok(ExitStatus::Failure)
}
