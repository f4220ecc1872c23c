//! Builds the host for `run`, `chat`, `resume` and `fork` from their flags, together with the trace and the recording that it writes.

use std::path::{self, Path, PathBuf};
use std::sync::{Arc, Mutex, Once, PoisonError};

use flowc_host::{Host, Mocks, Store};
use flowc_runtime::Recording;
use flowc_system::files::replace_private;
use flowc_vm::Program;

use crate::arguments::HostOptions;
use crate::exit::CommandError;
use crate::recovery::Recovery;
use crate::trace::Trace;
use crate::{interrupt, print};

/// A host, and the files that it writes as a run goes.
pub struct HostSetup {
    pub host: Host,
    mocks: Option<Mocks>,
    outputs: Outputs,
    /// The run to report on Ctrl-C.
    watched: Arc<Mutex<Option<Recovery>>>,
    signal_handler: Once,
}

#[derive(Clone)]
struct Outputs {
    trace: Option<Trace>,
    recording: Option<(Recording, PathBuf)>,
}

impl Outputs {
    fn finish(&self) -> Result<(), CommandError> {
        self.recording.iter().try_for_each(|(recording, path)| save_recording(recording, path))?;
        self.trace.as_ref().map_or(Ok(()), Trace::finish)
    }
}

impl HostSetup {
    /// `inputs` are the files that the command reads, none of which it may write over. `store` is where the run is
    /// saved from its start, if it is.
    pub fn new(options: &HostOptions, inputs: &[&Path], store: Option<&Path>) -> Result<HostSetup, CommandError> {
        let others = [
            options.providers.mock.as_deref(),
            options.providers.mcp.as_deref(),
            store,
            Some(Store::DEFAULT_PATH.as_ref()),
        ];
        let inputs: Vec<_> = inputs.iter().copied().chain(others.into_iter().flatten()).collect();
        for (flag, output) in [("--trace", &options.trace), ("--record", &options.record)] {
            output.iter().try_for_each(|output| protect_inputs(flag, output, &inputs))?;
        }
        if let (Some(trace), Some(record)) = (&options.trace, &options.record)
            && is_same_file(trace, record)
        {
            return Err(CommandError::usage("--trace and --record name the same file"));
        }
        let (mut host, mocks) = options.providers.host()?;
        host = if options.live { host.live() } else { host };
        host = options.now.into_iter().fold(host, Host::start_time);
        host = options.max_time.into_iter().fold(host, Host::max_time);
        host = options.max_open_requests.into_iter().fold(host, Host::max_open_requests);
        let trace = options.trace.as_deref().map(Trace::create).transpose()?;
        if let Some(trace) = trace.clone() {
            host = host.observe_nodes().observer(move |observation| trace.write(observation));
        }
        let recording = options.record.clone().map(|path| (Recording::new(), path));
        if let Some((recording, path)) = &recording {
            // A folder that is missing should be found before the run has been paid for.
            if !path.exists() {
                save_recording(recording, path)?;
            }
            let recording = recording.clone();
            host = host.observer(move |observation| recording.record(observation));
        }
        let has_outputs = trace.is_some() || recording.is_some();
        let outputs = Outputs { trace, recording };
        let setup = HostSetup { host, mocks, outputs, watched: Arc::default(), signal_handler: Once::new() };
        if has_outputs {
            setup.handle_interrupts();
        }
        Ok(setup)
    }

    /// Arranges for this run to be saved and reported on Ctrl-C.
    pub fn watch(&self, recovery: &Recovery) {
        *self.watched.lock().unwrap_or_else(PoisonError::into_inner) = Some(recovery.clone());
        self.handle_interrupts();
    }

    /// On Ctrl-C, completes the files and reports the run.
    pub fn handle_interrupts(&self) {
        let (outputs, watched) = (self.outputs.clone(), Arc::clone(&self.watched));
        self.signal_handler.call_once(|| {
            interrupt::on_signal(move || {
                watched.lock().unwrap_or_else(PoisonError::into_inner).iter().for_each(Recovery::report_interrupted);
                outputs.finish().unwrap_or_else(|error| _ = print::error(error));
            });
        });
    }

    /// Refuses mocks that name no node of the program that is about to run.
    pub fn check(&self, options: &HostOptions, program: &Program) -> Result<(), CommandError> {
        let (Some(mocks), Some(path)) = (&self.mocks, &options.providers.mock) else { return Ok(()) };
        mocks.check(program).map_err(|error| CommandError::usage(format_args!("{}: {error}", path.display())))
    }

    /// Completes the files.
    pub fn finish(self) -> Result<(), CommandError> {
        self.outputs.finish()
    }
}

/// Writes the mock file so that only its owner can read it. If that fails, an older file stays as it was.
fn save_recording(recording: &Recording, path: &Path) -> Result<(), CommandError> {
    Ok(replace_private(path, recording.to_mock_file()?.as_bytes())?)
}

fn protect_inputs(flag: &str, output: &Path, inputs: &[&Path]) -> Result<(), CommandError> {
    // The files that were found in folders or imported are not listed, so they are known by their names.
    const SOURCES: [&str; 8] =
        [".flow.yaml", ".flow.yml", ".flow.json", ".test.yaml", ".test.yml", ".flowb", ".js", ".mjs"];
    let is_source = |real: &Path| SOURCES.iter().any(|suffix| real.to_string_lossy().to_lowercase().ends_with(suffix));
    let is_input = inputs.iter().any(|input| is_same_file(input, output));
    let is_device = output.exists() && !output.is_file();
    if !is_device && (is_input || output.canonicalize().is_ok_and(|real| is_source(&real))) {
        return Err(CommandError::usage(format_args!("{}: {flag} would overwrite this input", output.display())));
    }
    Ok(())
}

/// Whether two paths name one file, which need not exist yet.
fn is_same_file(one: &Path, other: &Path) -> bool {
    let place = |path: &Path| path.canonicalize().or_else(|_| path::absolute(path)).ok();
    place(one).is_some_and(|one| Some(one) == place(other))
}
