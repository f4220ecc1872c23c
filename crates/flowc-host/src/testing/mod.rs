//! Golden cases in `*.test.yaml` files, as `flowc test` runs them. The format is described in `spec/guide/testing.md`.

mod case;
mod compare;
mod journal;
mod outline;
mod play;
mod rewrite;
mod verdict;
mod yaml;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use flowc_vm::{Object, Value};

use self::case::Case;
use self::outline::Outline;
use self::rewrite::Step;
pub use self::verdict::Verdict;
use crate::files::{FileError, TEST_FILE, folder_of, parse_data, read_text, replace};

/// The test files among `paths` and in the folders among them, each once.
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
    /// A malformed case fails when it is run, and so hides no other.
    case: Result<Case, String>,
}

impl TestFile {
    /// Reads a file of cases.
    pub fn load(path: &Path) -> Result<TestFile, FileError> {
        let text = read_text(path)?;
        let document = parse_data(path, &text)?;
        let (defaults, entries) = case::split_file(&document).map_err(|cause| FileError::new(path, cause))?;
        let lines = Outline::read(&text).map(|outline| outline.lines_of_items("cases")).unwrap_or_default();
        let mut names = HashSet::new();
        let read_case = |(index, entry): (usize, &Value)| {
            let name = entry.get("name").and_then(Value::as_str);
            let name = name.map_or_else(|| format!("case {}", index + 1), str::to_owned);
            let case = match names.insert(name.clone()) {
                true => Case::read(entry, defaults, folder_of(path)),
                false => Err("an earlier case has the same name".to_owned()),
            };
            TestCase { name, line: lines.get(index).copied().unwrap_or(1), index, case }
        };
        let cases = entries.iter().enumerate().map(read_case).collect();
        Ok(TestFile { path: path.to_owned(), text, document, cases })
    }

    /// The cases, in the order of the file.
    pub fn cases(&self) -> &[TestCase] {
        &self.cases
    }

    /// Rewrites the expectations that `verdicts`, which are of this file's cases, found to differ, and leaves the rest of
    /// the file as it is. Gives the number of cases that changed.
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
        let text = rewrite::rewrite(&self.text, &self.document, &wanted).filter(says_wanted).ok_or_else(|| {
            FileError::new(&self.path, "cannot be updated in place; an anchor may share an expectation that differs")
        })?;
        if read_text(&self.path)? != self.text {
            return Err(FileError::new(&self.path, "changed while its cases ran, so it was not updated"));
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
        let mut verdict = Verdict::new(self.index);
        let played = self.case.as_ref().map_err(String::clone).and_then(|case| play::play(case, &mut verdict));
        if let Err(fault) = played {
            verdict.fault(fault);
        }
        verdict
    }
}
