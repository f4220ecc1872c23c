//! Compiles and runs a flow through the public API, as an embedder would.

use anyhow::{Context, Result, bail, ensure};
use flowc_compiler::{Diagnostic, RenderOptions, Sources};
use flowc_vm::{Object, Program, Start, Status};

pub struct Flow {
    program: Program,
    entry: String,
}

impl Flow {
    /// Refuses a warning too, since a benchmark should be a flow that its author would keep.
    pub fn compile(name: &str, text: &str) -> Result<Flow> {
        let mut sources = Sources::new();
        sources.add_flow(name, text);
        let drawn = |findings: &[Diagnostic]| -> String {
            findings.iter().map(|finding| finding.render(&sources, &RenderOptions::new())).collect()
        };
        let compiled = match flowc_compiler::compile(&sources) {
            Ok(compiled) => compiled,
            Err(error) => bail!("{}", drawn(error.diagnostics())),
        };
        ensure!(compiled.diagnostics.is_empty(), "{}", drawn(&compiled.diagnostics));
        let entry = compiled.program.root_entries().next().context("the flow has no entry")?.to_owned();
        Ok(Flow { program: compiled.program, entry })
    }

    /// One whole run under the default limits, giving its final dictionary.
    pub fn run(&self, dictionary: Object) -> Result<Object> {
        let mut run = self.program.start(&self.entry, Start::new().dictionary(dictionary))?;
        let Status::Finished(outcome) = run.advance() else { bail!("{} waits for a host", self.entry) };
        outcome.result().map_err(Clone::clone)?;
        Ok(outcome.dictionary().clone())
    }
}
