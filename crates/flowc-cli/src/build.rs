//! The commands `check`, `compile` and `disasm`.

use std::path::Path;

use flowc_compiler::Diagnostic;
use flowc_host::McpServers;
use flowc_project::{Project, write_program};
use flowc_vm::Value;

use crate::arguments::{Check, Compile, Disasm, Format};
use crate::exit::{CommandError, ExitStatus};
use crate::inputs::Inputs;
use crate::interrupt;
use crate::print;
use crate::project::{compile_project, is_error, load, show_findings, summarise_findings};

pub fn check(arguments: &Check) -> Result<ExitStatus, CommandError> {
    let mut project = Project::load(&arguments.paths)?;
    if let Some(path) = &arguments.mcp {
        declare_mcp_tools(path, &mut project)?;
    }
    let findings = flowc_compiler::check(project.sources());
    match arguments.format {
        Format::Json => print::json(&findings_as_json(&findings, &project)?)?,
        Format::Text => {
            show_findings(&findings, &project);
            print::note(summarise_findings(&findings));
        }
    }
    let failed = findings.iter().any(|finding| arguments.deny_warnings || is_error(finding));
    Ok(if failed { ExitStatus::Failure } else { ExitStatus::Success })
}

/// Declares the servers' tools as the only ones, which they are under `flowc run --mcp`.
fn declare_mcp_tools(path: &Path, project: &mut Project) -> Result<(), CommandError> {
    let servers = McpServers::load(path)?;
    // The servers have process groups of their own, so a Ctrl-C does not reach them.
    let interrupted = servers.clone();
    interrupt::on_signal(move || interrupted.stop());
    let declared = servers.declare_tools(project.sources_mut().declare_no_other_tools());
    servers.stop();
    Ok(declared?)
}

pub fn compile(arguments: &Compile) -> Result<ExitStatus, CommandError> {
    let project = Project::load(&arguments.paths)?;
    Inputs::default().files(project.files()).protect("--output", &arguments.output)?;
    write_program(&compile_project(&project)?, &arguments.output)?;
    Ok(ExitStatus::Success)
}

pub fn disassemble(arguments: &Disasm) -> Result<ExitStatus, CommandError> {
    print::result(&load(&arguments.paths)?.program.disassemble())?;
    Ok(ExitStatus::Success)
}

/// Each `file` is a path from the current folder, so that the tool which reads it can open it.
fn findings_as_json(findings: &[Diagnostic], project: &Project) -> Result<Value, CommandError> {
    let describe = |finding: &Diagnostic| {
        let mut fields = Value::from_json(&serde_json::to_string(finding)?)?.into_object().unwrap_or_default();
        fields.insert("file", format!("{}{}", project.path_prefix(), finding.file()).into());
        Ok(Value::from(fields))
    };
    findings.iter().map(describe).collect()
}
