//! The host that `run` and `resume` build from their flags.

use std::path::Path;

use flowc_host::{Host, Mocks};
use flowc_vm::Program;

use crate::arguments::HostOptions;
use crate::exit::Stop;
use crate::trace::Trace;

/// A host, and the files that it writes as a run goes.
pub struct Setup {
    pub host: Host,
    mocks: Option<Mocks>,
    trace: Option<Trace>,
}

impl Setup {
    /// `inputs` are the files that the command reads, none of which it may write over.
    pub fn new(options: &HostOptions, inputs: &[&Path]) -> Result<Setup, Stop> {
        let inputs: Vec<_> = inputs.iter().copied().chain(options.mock.as_deref()).collect();
        let mut host = options.now.into_iter().fold(Host::new(), Host::start_time);
        let mocks = options.mock.as_deref().map(Mocks::load).transpose()?;
        host = mocks.iter().cloned().fold(host, Host::mocks);
        let trace = options.trace.as_deref().map(|path| Trace::create(path, &inputs)).transpose()?;
        if let Some(trace) = trace.clone() {
            host = host.observer(move |observation| trace.write(observation));
        }
        Ok(Setup { host, mocks, trace })
    }

    /// Refuses mocks that name no node of the program that is about to run.
    pub fn check(&self, options: &HostOptions, program: &Program) -> Result<(), Stop> {
        let (Some(mocks), Some(path)) = (&self.mocks, &options.mock) else { return Ok(()) };
        mocks.check(program).map_err(|error| Stop::usage(format_args!("{}: {error}", path.display())))
    }

    /// Completes the files.
    pub fn finish(self) -> Result<(), Stop> {
        self.trace.as_ref().map_or(Ok(()), Trace::finish)
    }
}
