//! Builds the host for `run`, `chat`, `resume` and `fork` from their flags, together with the trace and the recording that it writes.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Once, PoisonError};

use flowc_host::{Host, Mocks, Store};
use flowc_runtime::Recording;
use flowc_system::files::replace_private;
use flowc_vm::Program;

use crate::arguments::HostOptions;
use crate::exit::CommandError;
use crate::inputs::{Inputs, is_same_file};
use crate::recovery::Recovery;
use crate::trace::Trace;
use crate::{interrupt, print};

/// A host, and the files that it writes as a run goes.
pub struct HostSetup {
    pub host: Host,
    mocks: Option<Mocks>,
    outputs: Outputs,
    /// The files that the command reads, and those that the host writes.
    files_in_use: Inputs,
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
    pub fn new(options: &HostOptions, inputs: Inputs, store: Option<&Path>) -> Result<HostSetup, CommandError> {
        let inputs = inputs.files(&options.providers.mock).files(&options.providers.mcp);
        let inputs = inputs.files(store).files([Store::DEFAULT_PATH]);
        for (flag, output) in [("--trace", &options.trace), ("--record", &options.record)] {
            output.iter().try_for_each(|output| inputs.protect_with_programs(flag, output))?;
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
        let files_in_use = inputs.files(&options.trace).files(&options.record);
        let setup =
            HostSetup { host, mocks, outputs, files_in_use, watched: Arc::default(), signal_handler: Once::new() };
        if has_outputs {
            setup.handle_interrupts();
        }
        Ok(setup)
    }

    /// Fails if `output`, which is the value of `flag`, is a file that the command needs for something else.
    pub fn protect(&self, flag: &str, output: &Path) -> Result<(), CommandError> {
        self.files_in_use.protect_with_programs(flag, output)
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
                interrupt::stop_batch();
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
