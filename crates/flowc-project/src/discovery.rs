//! Recognises flow files, test files and scripts by their names, and searches folders for them.
//!
//! A search follows links, and skips hidden files, `target` and `node_modules`. Its results are sorted by name, so they
//! do not depend on the file system.

use std::path::{Path, PathBuf};
use std::{fs, io};

use flowc_system::files::FileError;
use walkdir::WalkDir;

#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error("this is a compiled program; only `run` and `disasm` take one, alone")]
    CompiledProgram,
    #[error("not a {} file; those are named {}", .0.name, .0.patterns())]
    WrongKind(FileKind),
    #[error("no {} files ({}) in this folder", .0.name, .0.patterns())]
    NoneInFolder(FileKind),
}

/// A kind of file that is known by the end of its name.
#[derive(Clone, Copy, Debug)]
pub struct FileKind {
    name: &'static str,
    suffixes: &'static [&'static str],
}

/// The files that hold flows.
pub const FLOW_FILE: FileKind = FileKind { name: "flow", suffixes: &[".flow.yaml", ".flow.yml", ".flow.json"] };
/// The files that hold test cases.
pub const TEST_FILE: FileKind = FileKind { name: "test", suffixes: &[".test.yaml", ".test.yml"] };

impl FileKind {
    fn patterns(&self) -> String {
        self.suffixes.iter().map(|suffix| format!("*{suffix}")).collect::<Vec<_>>().join(", ")
    }

    /// Whether a file's name is of this kind. Case does not matter.
    pub fn matches(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_ascii_lowercase();
        self.suffixes.iter().any(|suffix| name.as_encoded_bytes().ends_with(suffix.as_bytes()))
    }

    /// Returns `path` itself if it is a file of this kind, or those below it if it is a folder, in order of name.
    pub fn find(&self, path: &Path) -> Result<Vec<PathBuf>, FileError> {
        if !fs::metadata(path).map_err(|error| FileError::new(path, error))?.is_dir() {
            return match self.matches(path) {
                true => Ok(vec![path.to_owned()]),
                false if is_compiled(path) => Err(FileError::new(path, Problem::CompiledProgram)),
                false => Err(FileError::new(path, Problem::WrongKind(*self))),
            };
        }
        let found = self.search(path, usize::MAX).collect::<Result<Vec<_>, _>>()?;
        if found.is_empty() {
            return Err(FileError::new(path, Problem::NoneInFolder(*self)));
        }
        Ok(found)
    }

    /// Lists the files of this kind, down to `depth` folders below this one.
    pub(crate) fn search(&self, folder: &Path, depth: usize) -> impl Iterator<Item = Result<PathBuf, FileError>> {
        let walk = WalkDir::new(folder).follow_links(true).max_depth(depth).sort_by_file_name();
        walk.into_iter().filter_entry(|entry| entry.depth() == 0 || !is_skipped(entry.path())).filter_map(
            move |entry| {
                match entry {
                    Ok(entry) => {
                        (entry.file_type().is_file() && self.matches(entry.path())).then(|| Ok(entry.into_path()))
                    }
                    Err(error) => {
                        let place = error.path().unwrap_or(folder);
                        // A link that loops or dangles is no error, unless it is named like a file of this kind.
                        let is_broken_link = error.loop_ancestor().is_some() || (place.is_symlink() && !place.exists());
                        let cause = error.io_error().map_or_else(|| error.to_string(), io::Error::to_string);
                        (!is_broken_link || (self.matches(place) && !is_hidden(place)))
                            .then(|| Err(FileError::new(place, cause)))
                    }
                }
            },
        )
    }
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// Whether a search leaves out the file or folder of this name.
pub fn is_skipped(path: &Path) -> bool {
    is_hidden(path) || path.ends_with("target") || path.ends_with("node_modules")
}

/// Whether a file is named like a compiled program.
pub fn is_compiled(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("flowb"))
}

/// Whether a file is named like a JavaScript module.
pub fn is_script(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "js" || extension == "mjs")
}
