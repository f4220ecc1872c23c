//! Turns paths into a program, and reports the compiler's findings on stderr. Every command that reads flows uses this.

use std::path::PathBuf;

use flowc_compiler::{Diagnostic, Severity};
use flowc_project::{Project, read_program};
use flowc_vm::Program;

use crate::exit::{CommandError, ExitStatus};
use crate::print;

/// At most this many errors are shown, and as many warnings.
const MAX_SHOWN: usize = 200;

/// Reads a `.flowb` or compiles sources. It also returns the prefix that turns a source's name into a path.
pub fn load(paths: &[PathBuf]) -> Result<(Program, String), CommandError> {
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
