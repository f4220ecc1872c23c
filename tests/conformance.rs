//! Runs the conformance suite, and the tests of the examples and of `benches/checker`, under `cargo test`.
//!
//! Each case of each `.test.yaml` file becomes a test of its own, named `FILE: CASE`, so that a filter can select it.
//! This is the same work as `flowc test tests/conformance spec/examples benches/checker`. Each case is also run with
//! `--coverage`, which must not change its verdict.

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use flowc_test::{Coverage, TestFile, find_test_files};
use libtest_mimic::{Arguments, Trial};

const FOLDERS: [&str; 3] = ["tests/conformance", "spec/examples", "benches/checker"];

fn main() -> ExitCode {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this crate is in the workspace");
    let trials = FOLDERS.into_iter().flat_map(|folder| match find_test_files(&[root.join(folder)]) {
        Ok(paths) => paths.iter().flat_map(|path| trials_of(path, root)).collect(),
        Err(error) => vec![Trial::test(folder, move || Err(error.into()))],
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

fn trials_of(path: &Path, root: &Path) -> Vec<Trial> {
    let shown = path.strip_prefix(root).unwrap_or(path).display().to_string();
    let file = match TestFile::load(path) {
        Ok(file) => Arc::new(file),
        Err(error) => return vec![Trial::test(shown, move || Err(error.into()))],
    };
    let trial = |index: usize| {
        let (file, shown) = (Arc::clone(&file), shown.clone());
        Trial::test(format!("{shown}: {}", file.cases()[index].name()), move || {
            let case = &file.cases()[index];
            for (flag, coverage) in [("", None), (" with --coverage", Some(&mut Coverage::default()))] {
                let verdict = case.run_with(coverage);
                if !verdict.passed() {
                    return Err(format!("{shown}:{}{flag}\n{verdict}", case.line()).into());
                }
            }
            Ok(())
        })
    };
    (0..file.cases().len()).map(trial).collect()
}
