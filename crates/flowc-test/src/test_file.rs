//! A file of test cases: finding it, reading it, running its cases and updating its expectations.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use flowc_project::discovery::TEST_FILE;
use flowc_project::parse_data;
use flowc_system::files::{FileError, folder_of, read_text, replace};
use flowc_vm::{Object, Value};

use crate::case::{self, Case, CaseError};
use crate::coverage::{Coverage, InlineFile, InlineFiles};
use crate::outline::Outline;
use crate::rewrite::{self, Step};
use crate::verdict::Verdict;
use crate::{compare, runner};

#[derive(Debug, thiserror::Error)]
enum UpdateError {
    #[error("cannot be updated in place; an anchor may share an expectation that differs")]
    CannotRewrite,
    #[error("changed while its cases ran, so it was not updated")]
    ChangedOnDisk,
}

/// Lists the test files among `paths` and in the folders among them, each once.
pub fn find_test_files(paths: &[impl AsRef<Path>]) -> Result<Vec<PathBuf>, FileError> {
    let mut found = Vec::new();
    for path in paths {
        found.extend(TEST_FILE.find(path.as_ref())?);
    }
    let mut seen = HashSet::new();
    found.retain(|file| seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone())));
    Ok(found)
}

/// One `*.test.yaml` file.
pub struct TestFile {
    path: PathBuf,
    text: String,
    document: Value,
    cases: Vec<TestCase>,
}

/// One case of a [`TestFile`].
pub struct TestCase {
    name: String,
    line: usize,
    index: usize,
    inline_files: InlineFiles,
    /// A malformed case fails when it is run, so the other cases of its file still run.
    case: Result<Case, CaseError>,
}

impl TestFile {
    /// Reads a file of cases.
    pub fn load(path: &Path) -> Result<TestFile, FileError> {
        let text = read_text(path)?;
        let document = parse_data(path, &text)?;
        let (defaults, entries) = case::split_file(&document).map_err(|cause| FileError::new(path, cause))?;
        let outline = Outline::read(&text);
        let outlines = outline.as_ref().map_or(&[][..], |outline| outline.items_of("cases"));
        let mut names = HashSet::new();
        let read_case = |(index, entry): (usize, &Value)| {
            let name = entry.get("name").and_then(Value::as_str);
            let name = name.map_or_else(|| format!("case {}", index + 1), str::to_owned);
            let case = match names.insert(name.clone()) {
                true => Case::read(entry, defaults, folder_of(path)),
                false => Err(CaseError::DuplicateName),
            };
            let line = outlines.get(index).map_or(1, |outline| outline.line);
            let locate = |name: &String| {
                let owner = if entry.get("files").and_then(|files| files.get(name)).is_some() {
                    outlines.get(index)
                } else {
                    outline.as_ref()
                };
                // An alias can stand for the whole of `files`, whose keys are then not here to be found.
                let key = owner.and_then(|owner| owner.entry("files")?.1.entry(name)).map(|(key, _)| key);
                let value = key.and_then(|key| text.get(key.after_colon(&text)?..)).unwrap_or_default();
                let is_literal_block = value.trim_start_matches(' ').starts_with('|');
                let line = key.map_or(line, |key| key.line);
                (name.clone(), InlineFile { test_file: path.to_owned(), line, is_literal_block })
            };
            let inline_files = case.iter().flat_map(|case| case.files.keys()).map(locate).collect();
            TestCase { name, line, index, inline_files, case }
        };
        let cases = entries.iter().enumerate().map(read_case).collect();
        Ok(TestFile { path: path.to_owned(), text, document, cases })
    }

    /// The cases, in the order of the file.
    pub fn cases(&self) -> &[TestCase] {
        &self.cases
    }

    /// Rewrites the expectations that differed in `verdicts`, which must be of this file's cases, and leaves the rest of
    /// the file as it is. Returns the number of cases that changed.
    pub fn update(&self, verdicts: &[Verdict]) -> Result<usize, FileError> {
        let mut wanted = self.document.clone();
        let mut changed = 0;
        for verdict in verdicts.iter().filter(|verdict| verdict.can_be_updated()) {
            changed += 1;
            for (turn, expect) in &verdict.revisions {
                let mut path = vec![Step::Key("cases"), Step::Index(verdict.case)];
                path.extend(turn.iter().flat_map(|&turn| [Step::Key("turns"), Step::Index(turn)]));
                path.push(Step::Key("expect"));
                wanted = rewrite::with_value_at(&wanted, &path, Object::clone(expect).into());
            }
        }
        if changed == 0 {
            return Ok(0);
        }
        // Reading the new text back proves that it says what was meant, and that nothing else has changed.
        let says_wanted = |text: &String| parse_data(&self.path, text).is_ok_and(|read| compare::same(&read, &wanted));
        let text = rewrite::rewrite(&self.text, &self.document, &wanted)
            .filter(says_wanted)
            .ok_or_else(|| FileError::new(&self.path, UpdateError::CannotRewrite))?;
        if read_text(&self.path)? != self.text {
            return Err(FileError::new(&self.path, UpdateError::ChangedOnDisk));
        }
        replace(&self.path, text.as_bytes())?;
        Ok(changed)
    }
}

impl TestCase {
    /// The case's `name`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The line on which the case begins, from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// Compiles and runs the case, and compares what happens with what it expects.
    pub fn run(&self) -> Verdict {
        self.run_with(None)
    }

    /// As [`run`](Self::run). If there is a `coverage`, the case's flows and what it reaches of them are added to it.
    pub fn run_with(&self, coverage: Option<&mut Coverage>) -> Verdict {
        let coverage = coverage.map(|coverage| (coverage, &self.inline_files));
        let mut verdict = Verdict::new(self.index);
        match &self.case {
            Ok(case) => {
                runner::run_case(case, &mut verdict, coverage).unwrap_or_else(|error| verdict.add_error(&error))
            }
            Err(error) => verdict.add_error(error),
        }
        verdict
    }
}
