//! The command `test`. `flowc-test` runs the cases, and this module prints the results and their totals.

use flowc_test::{CaseReport, CaseStatus, TestOptions, TestRun, Totals, find_test_files};

use crate::arguments::{Test, TestFormat};
use crate::exit::{CommandError, ExitStatus};
use crate::print;

pub fn test(arguments: &Test) -> Result<ExitStatus, CommandError> {
    // XML has stdout to itself, and the text then goes to stderr, for whoever reads the log.
    let print_text = |text: &str| match arguments.format {
        TestFormat::Text => print::result(text),
        TestFormat::Junit => {
            print::fragment(text);
            Ok(())
        }
    };
    let mut run = TestRun::new(TestOptions {
        filter: arguments.filter.clone().unwrap_or_default(),
        update: arguments.update,
        coverage: arguments.coverage,
    });
    for path in find_test_files(&arguments.paths)? {
        let print_case = |case: &CaseReport| {
            let word = match case.status {
                CaseStatus::Passed => return Ok(()),
                CaseStatus::Updated => "UPDATE",
                CaseStatus::Failed | CaseStatus::Error => "FAIL",
            };
            let report: String = case.message.lines().flat_map(|line| ["  ", line, "\n"]).collect();
            print_text(&format!("{word} {}:{}: {}\n{report}\n", path.display(), case.line, case.name))
        };
        if let Some(error) = &run.run_file(&path, print_case)?.error {
            print::error(CommandError::usage(error));
        }
    }

    let Totals { passed, failed, updated, bad_files } = run.totals();
    if let (Some(filter), 0) = (&arguments.filter, passed + failed + updated + bad_files) {
        return Err(CommandError::usage(format_args!("no case has `{filter}` in its name")));
    }
    if let Some(coverage) = run.coverage() {
        print_text(&coverage.to_string())?;
    }
    let mut summary = format!("{passed} passed, {failed} failed");
    if arguments.update {
        summary += &format!(", {updated} updated");
    }
    if bad_files > 0 {
        summary += &format!(", {} in error", print::counted(bad_files, "file"));
    }
    print_text(&(summary + "\n"))?;
    if let TestFormat::Junit = arguments.format {
        print::result(&run.to_junit())?;
    }
    Ok(match (bad_files, failed) {
        (0, 0) => ExitStatus::Success,
        (0, _) => ExitStatus::Failure,
        _ => ExitStatus::Usage,
    })
}
