//! The command `test`. `flowc-test` runs the cases, and this module prints the results and their totals.

use std::path::Path;

use flowc_test::{TestFile, find_test_files};

use crate::arguments::Test;
use crate::exit::{CommandError, ExitStatus};
use crate::print;

#[derive(Default)]
struct Totals {
    passed: usize,
    failed: usize,
    updated: usize,
    bad_files: usize,
}

pub fn test(arguments: &Test) -> Result<ExitStatus, CommandError> {
    let mut totals = Totals::default();
    for path in find_test_files(&arguments.paths)? {
        if let Err(error) = test_file(&path, arguments, &mut totals) {
            print::error(error);
            totals.bad_files += 1;
        }
    }
    let Totals { passed, failed, updated, bad_files } = totals;
    if let (Some(filter), 0) = (&arguments.filter, passed + failed + updated + bad_files) {
        return Err(CommandError::usage(format_args!("no case has `{filter}` in its name")));
    }
    let mut summary = format!("{passed} passed, {failed} failed");
    if arguments.update {
        summary += &format!(", {updated} updated");
    }
    if bad_files > 0 {
        summary += &format!(", {} in error", print::counted(bad_files, "file"));
    }
    print::result(&(summary + "\n"))?;
    Ok(match (bad_files, failed) {
        (0, 0) => ExitStatus::Success,
        (0, _) => ExitStatus::Failure,
        _ => ExitStatus::Usage,
    })
}

fn test_file(path: &Path, arguments: &Test, totals: &mut Totals) -> Result<(), CommandError> {
    let file = TestFile::load(path)?;
    let filter = arguments.filter.as_deref().unwrap_or_default();
    let mut to_update = Vec::new();
    for case in file.cases().iter().filter(|case| case.name().contains(filter)) {
        let verdict = case.run();
        if verdict.passed() {
            totals.passed += 1;
            continue;
        }
        let will_update = arguments.update && verdict.can_be_updated();
        let word = if will_update { "UPDATE" } else { "FAIL" };
        let report: String = verdict.to_string().lines().flat_map(|line| ["  ", line, "\n"]).collect();
        print::result(&format!("{word} {}:{}: {}\n{report}\n", path.display(), case.line(), case.name()))?;
        if will_update {
            to_update.push(verdict);
        } else {
            totals.failed += 1;
        }
    }
    totals.updated += file.update(&to_update)?;
    Ok(())
}
