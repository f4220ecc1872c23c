//! Runs the cases of many test files, and keeps their results for the totals, the coverage and the JUnit report.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use flowc_system::files::FileError;

use crate::{Coverage, TestFile, junit};

/// What a [`TestRun`] does with each file.
#[derive(Clone, Debug, Default)]
pub struct TestOptions {
    /// Only the cases whose names contain this text are run.
    pub filter: String,
    /// Whether to rewrite the expectations that differ.
    pub update: bool,
    /// Whether to record the nodes and edges that the cases reach.
    pub coverage: bool,
}

/// One use of `flowc test`, with the results of the files that it has run so far.
pub struct TestRun {
    options: TestOptions,
    files: Vec<FileReport>,
    coverage: Option<Coverage>,
}

/// The results of one test file.
pub struct FileReport {
    /// The file, as it was given.
    pub path: PathBuf,
    /// The cases that were run.
    pub cases: Vec<CaseReport>,
    /// Why the file could not be read or updated.
    pub error: Option<FileError>,
}

/// The result of one case.
pub struct CaseReport {
    /// The case's `name`.
    pub name: String,
    /// The line on which the case begins, from 1.
    pub line: usize,
    /// How it ended.
    pub status: CaseStatus,
    /// What went wrong. It is empty if the case passed.
    pub message: String,
    /// The real time that it took to compile and run the case.
    pub time: Duration,
}

/// How a case ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CaseStatus {
    /// All went as expected.
    Passed,
    /// An expectation differs, and is rewritten.
    Updated,
    /// An expectation differs.
    Failed,
    /// The case is malformed, its flows do not compile, or it met an error that it does not expect.
    Error,
}

/// The number of cases by how they ended.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    /// The cases that passed.
    pub passed: usize,
    /// The cases that failed or met an error.
    pub failed: usize,
    /// The cases whose expectations were rewritten.
    pub updated: usize,
    /// The files that could not be read or updated.
    pub bad_files: usize,
}

impl TestRun {
    /// Returns a run that has no results yet.
    pub fn new(options: TestOptions) -> Self {
        Self { coverage: options.coverage.then(Coverage::default), options, files: Vec::new() }
    }

    /// Runs the cases of one file, and calls `on_case` after each. Only an error of `on_case` ends it early.
    pub fn run_file<E>(
        &mut self,
        path: &Path,
        on_case: impl FnMut(&CaseReport) -> Result<(), E>,
    ) -> Result<&FileReport, E> {
        let (cases, error) = match TestFile::load(path) {
            Ok(file) => self.run_cases(&file, on_case)?,
            Err(error) => (Vec::new(), Some(error)),
        };
        Ok(self.files.push_mut(FileReport { path: path.to_owned(), cases, error }))
    }

    fn run_cases<E>(
        &mut self,
        file: &TestFile,
        mut on_case: impl FnMut(&CaseReport) -> Result<(), E>,
    ) -> Result<(Vec<CaseReport>, Option<FileError>), E> {
        let (mut reports, mut to_update) = (Vec::new(), Vec::new());
        for case in file.cases().iter().filter(|case| case.name().contains(&self.options.filter)) {
            let began = Instant::now();
            let verdict = case.run_with(self.coverage.as_mut());
            let (time, message) = (began.elapsed(), verdict.to_string());
            let status = if verdict.passed() {
                CaseStatus::Passed
            } else if verdict.has_error {
                CaseStatus::Error
            } else if self.options.update && verdict.can_be_updated() {
                to_update.push(verdict);
                CaseStatus::Updated
            } else {
                CaseStatus::Failed
            };
            let report = CaseReport { name: case.name().to_owned(), line: case.line(), status, message, time };
            on_case(&report)?;
            reports.push(report);
        }
        let error = file.update(&to_update).err();
        if error.is_some() {
            let not_updated = reports.iter_mut().filter(|report| report.status == CaseStatus::Updated);
            not_updated.for_each(|report| report.status = CaseStatus::Failed);
        }
        Ok((reports, error))
    }

    /// Counts the results.
    pub fn totals(&self) -> Totals {
        let bad_files = self.files.iter().filter(|file| file.error.is_some()).count();
        let mut totals = Totals { bad_files, ..Totals::default() };
        for case in self.files.iter().flat_map(|file| &file.cases) {
            match case.status {
                CaseStatus::Passed => totals.passed += 1,
                CaseStatus::Updated => totals.updated += 1,
                CaseStatus::Failed | CaseStatus::Error => totals.failed += 1,
            }
        }
        totals
    }

    /// What the cases have reached, if the options ask for it.
    pub fn coverage(&self) -> Option<&Coverage> {
        self.coverage.as_ref()
    }

    /// The results as a JUnit XML document.
    pub fn to_junit(&self) -> String {
        junit::document(&self.files)
    }
}
