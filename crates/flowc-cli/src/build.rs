//! `check`, `compile` and `disasm`, and the way from paths to a program that `run` shares with them.

use std::path::PathBuf;

use flowc_compiler::{Diagnostic, Severity};
use flowc_project::{Project, read_program, write_program};
use flowc_vm::{Program, Value};

use crate::arguments::{Check, Compile, Disasm, Format};
use crate::exit::{Exit, Stop};
use crate::print;

/// Of errors, and of warnings.
const MOST_DRAWN: usize = 200;

pub fn check(arguments: &Check) -> Result<Exit, Stop> {
    let project = Project::load(&arguments.paths)?;
    let findings = flowc_compiler::check(project.sources());
    match arguments.format {
        Format::Json => print::json(&findings_as_json(&findings, &project)?)?,
        Format::Text => {
            draw(&findings, &project);
            print::note(tally(&findings));
        }
    }
    let failed = findings.iter().any(|finding| arguments.deny_warnings || is_error(finding));
    Ok(if failed { Exit::Failure } else { Exit::Success })
}

pub fn compile(arguments: &Compile) -> Result<Exit, Stop> {
    write_program(&compile_project(&Project::load(&arguments.paths)?)?, &arguments.output)?;
    Ok(Exit::Success)
}

pub fn disassemble(arguments: &Disasm) -> Result<Exit, Stop> {
    print::result(&load(&arguments.paths)?.0.disassemble())?;
    Ok(Exit::Success)
}

/// The program in a `.flowb` or compiled from sources, and what to show before its files' names.
pub fn load(paths: &[PathBuf]) -> Result<(Program, String), Stop> {
    match paths {
        [path] if path.extension().is_some_and(|extension| extension == "flowb") => {
            Ok((read_program(path)?, String::new()))
        }
        _ => {
            let project = Project::load(paths)?;
            Ok((compile_project(&project)?, project.path_prefix().to_owned()))
        }
    }
}

pub fn compile_project(project: &Project) -> Result<Program, Stop> {
    match flowc_compiler::compile(project.sources()) {
        Ok(compiled) => {
            draw(&compiled.diagnostics, project);
            Ok(compiled.program)
        }
        Err(error) => {
            draw(error.diagnostics(), project);
            Err(Stop::failure(format_args!("the flows do not compile: {}", tally(error.diagnostics()))))
        }
    }
}

/// For a command that shows what it can of a project with mistakes.
pub fn warn_of_errors(project: &Project) -> Result<Exit, Stop> {
    match flowc_compiler::check(project.sources()).iter().filter(|finding| is_error(finding)).count() {
        0 => Ok(Exit::Success),
        errors => Err(Stop::failure(format_args!(
            "the flows have {}, so this may be incomplete; `flowc check` shows them",
            print::counted(errors, "error")
        ))),
    }
}

pub fn draw(findings: &[Diagnostic], project: &Project) {
    let options = print::drawing_options(project.path_prefix());
    let (mut errors, mut warnings) = (0, 0);
    for finding in findings {
        let count = if is_error(finding) { &mut errors } else { &mut warnings };
        *count += 1;
        if *count <= MOST_DRAWN {
            print::drawing(&(finding.render(project.sources(), &options) + "\n"));
        }
    }
    if errors.max(warnings) > MOST_DRAWN {
        print::note(format_args!(
            "only the first {MOST_DRAWN} of a rank are drawn; `flowc check --format json` lists more"
        ));
    }
}

fn is_error(finding: &Diagnostic) -> bool {
    finding.severity() == Severity::Error
}

fn tally(findings: &[Diagnostic]) -> String {
    let errors = findings.iter().filter(|finding| is_error(finding)).count();
    match (errors, findings.len() - errors) {
        (0, 0) => "no findings".to_owned(),
        (errors, 0) => print::counted(errors, "error"),
        (0, warnings) => print::counted(warnings, "warning"),
        (errors, warnings) => format!("{}, {}", print::counted(errors, "error"), print::counted(warnings, "warning")),
    }
}

/// Each `file` is a path from the current folder, so that the tool which reads it can open it.
fn findings_as_json(findings: &[Diagnostic], project: &Project) -> Result<Value, Stop> {
    let describe = |finding: &Diagnostic| {
        let mut fields = Value::from_json(&serde_json::to_string(finding)?)?.into_object().unwrap_or_default();
        fields.insert("file", format!("{}{}", project.path_prefix(), finding.file()).into());
        Ok(Value::from(fields))
    };
    findings.iter().map(describe).collect()
}
