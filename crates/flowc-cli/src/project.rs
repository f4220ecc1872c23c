//! Turns paths into a program, and reports the compiler's findings on stderr. Every command that reads flows uses this.

use std::path::PathBuf;

use flowc_compiler::{Diagnostic, Severity};
use flowc_project::{Project, read_program};
use flowc_vm::Program;

use crate::exit::{CommandError, ExitStatus};
use crate::inputs::Inputs;
use crate::print;

/// At most this many errors are shown, and as many warnings.
const MAX_SHOWN: usize = 200;

/// A program, and where it came from.
pub struct Flows {
    pub program: Program,
    /// Turns the name of a source into a path.
    pub path_prefix: String,
    pub inputs: Inputs,
}

/// Reads a `.flowb` or compiles sources.
pub fn load(paths: &[PathBuf]) -> Result<Flows, CommandError> {
    match paths {
        [path] if path.extension().is_some_and(|extension| extension == "flowb") => {
            let program = read_program(path)?;
            let inputs = Inputs::default().files([path]).sources_of(&program);
            Ok(Flows { program, path_prefix: String::new(), inputs })
        }
        _ => {
            let project = Project::load(paths)?;
            let inputs = Inputs::default().files(project.files());
            Ok(Flows { program: compile_project(&project)?, path_prefix: project.path_prefix().to_owned(), inputs })
        }
    }
}

pub fn compile_project(project: &Project) -> Result<Program, CommandError> {
    match flowc_compiler::compile(project.sources()) {
        Ok(compiled) => {
            show_findings(&compiled.diagnostics, project);
            Ok(compiled.program)
        }
        Err(error) => {
            show_findings(error.diagnostics(), project);
            Err(CommandError::failure(format_args!(
                "the flows do not compile: {}",
                summarise_findings(error.diagnostics())
            )))
        }
    }
}

/// Fails if the project has errors. This ends a command that has shown what it could despite them.
pub fn warn_of_errors(project: &Project) -> Result<ExitStatus, CommandError> {
    match flowc_compiler::check(project.sources()).iter().filter(|finding| is_error(finding)).count() {
        0 => Ok(ExitStatus::Success),
        errors => Err(CommandError::failure(format_args!(
            "the flows have {}, so this may be incomplete; `flowc check` shows them",
            print::counted(errors, "error")
        ))),
    }
}

pub fn show_findings(findings: &[Diagnostic], project: &Project) {
    let options = print::render_options(project.path_prefix());
    let (mut errors, mut warnings) = (0, 0);
    for finding in findings {
        let count = if is_error(finding) { &mut errors } else { &mut warnings };
        *count += 1;
        if *count <= MAX_SHOWN {
            print::rendered(&(finding.render(project.sources(), &options) + "\n"));
        }
    }
    if errors.max(warnings) > MAX_SHOWN {
        print::note(format_args!(
            "only the first {MAX_SHOWN} errors and warnings are shown; `flowc check --format json` lists more"
        ));
    }
}

pub fn is_error(finding: &Diagnostic) -> bool {
    finding.severity() == Severity::Error
}

/// Counts the findings in words, such as "2 errors, 1 warning".
pub fn summarise_findings(findings: &[Diagnostic]) -> String {
    let errors = findings.iter().filter(|finding| is_error(finding)).count();
    match (errors, findings.len() - errors) {
        (0, 0) => "no findings".to_owned(),
        (errors, 0) => print::counted(errors, "error"),
        (0, warnings) => print::counted(warnings, "warning"),
        (errors, warnings) => format!("{}, {}", print::counted(errors, "error"), print::counted(warnings, "warning")),
    }
}
