//! Compiles and runs flows for the workloads.
//!
//! Only the public API is used, with the default limits, so the times include everything that an embedder would pay
//! for.

use anyhow::{Result, bail, ensure};
use flowc_compiler::{Diagnostic, RenderOptions, Sources};
use flowc_vm::{Event, Object, Outcome, Program, Request, Run, Start, Status, Value};

/// Compiles a project with any number of entries. A warning is an error here, because a benchmark should be a flow
/// that its author would keep.
pub fn compile(sources: &Sources) -> Result<Program> {
    let render = |diagnostics: &[Diagnostic]| -> String {
        diagnostics.iter().map(|diagnostic| diagnostic.render(sources, &RenderOptions::new())).collect()
    };
    let compiled = match flowc_compiler::compile(sources) {
        Ok(compiled) => compiled,
        Err(error) => bail!("{}", render(error.diagnostics())),
    };
    ensure!(compiled.diagnostics.is_empty(), "{}", render(&compiled.diagnostics));
    Ok(compiled.program)
}

/// A compiled program and the entry at which its runs start.
pub struct Flow {
    program: Program,
    entry: String,
}

impl Flow {
    /// Compiles a flow file that has one entry to start at.
    pub fn compile(name: &str, text: &str) -> Result<Flow> {
        let mut sources = Sources::new();
        sources.add_flow(name, text);
        let program = compile(&sources)?;
        let entry = program.choose_entry(None)?.to_owned();
        Ok(Flow { program, entry })
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    /// A run under the default limits.
    pub fn start(&self, dictionary: Object) -> Result<Run> {
        Ok(self.program.start(&self.entry, Start::new().dictionary(dictionary))?)
    }

    /// One whole run, giving its final dictionary.
    pub fn run(&self, dictionary: Object) -> Result<Object> {
        let outcome = finish(&mut self.start(dictionary)?)?;
        outcome.result().map_err(Clone::clone)?;
        Ok(outcome.into_dictionary())
    }

    /// One whole run, giving what it returns.
    pub fn call(&self, dictionary: Object) -> Result<Value> {
        Ok(finish(&mut self.start(dictionary)?)?.result().map_err(Clone::clone)?.clone())
    }

    /// A run that waits for the answer to its first request.
    pub fn run_to_request(&self, dictionary: Object) -> Result<(Run, Request)> {
        let mut run = self.start(dictionary)?;
        let status = run.advance();
        let Some(Event::Request(request)) = run.events().next() else { bail!("no request was made: {status:?}") };
        Ok((run, request))
    }
}

#[inline]
pub fn finish(run: &mut Run) -> Result<Outcome> {
    let Status::Finished(outcome) = run.advance() else { bail!("the flow waits for a host") };
    Ok(outcome)
}
