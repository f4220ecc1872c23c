//! The programs that a worker serves, by their hashes.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use flowc_project::read_program;
use flowc_vm::{EntryError, Program, Value};

/// This worker cannot serve a run, but another one may.
#[derive(Clone, Debug, thiserror::Error)]
pub enum MissingProgram {
    #[error(
        "a worker lacks the run's program {hash} and has only [{}]; the run is intact, and goes on once a worker is given \
         that .flowb",
        available.join(", ")
    )]
    Hash { hash: String, available: Vec<String> },
    #[error(
        "a worker has no program with the entry `{entry}`, only with {}; the run begins once one has, and \
         `temporal workflow terminate` ends it",
        available.join(", ")
    )]
    Entry { entry: String, available: Vec<String> },
}

/// Each program with its hash, in the order in which they were given.
pub struct Programs(Vec<(String, Program)>);

impl Programs {
    pub fn load(paths: &[PathBuf]) -> Result<Programs> {
        let programs = paths.iter().map(|path| load(path).map(|program| (hash(&program), program)));
        programs.collect::<Result<_>>().map(Programs)
    }

    pub fn iter(&self) -> impl Iterator<Item = &(String, Program)> {
        self.0.iter()
    }

    pub fn find(&self, hash: &str) -> Result<&Program, MissingProgram> {
        self.iter().find(|(each, _)| each == hash).map(|(_, program)| program).ok_or_else(|| {
            let available = self.iter().map(|(hash, _)| hash.clone()).collect();
            MissingProgram::Hash { hash: hash.to_owned(), available }
        })
    }

    /// The entry to which a conversation has been handed, if the agents of any program still hand off to it.
    pub fn handoff_entry(&self, conversation: &Value) -> Option<&str> {
        self.iter().find_map(|(_, program)| program.handoff_entry(conversation))
    }

    /// Returns the hash of the first program that has the entry.
    pub fn choose(&self, entry: Option<&str>) -> Result<&str, MissingProgram> {
        let has_entry = |program: &Program| !matches!(program.choose_entry(entry), Err(EntryError::Unknown { .. }));
        self.iter().find(|(_, program)| has_entry(program)).map(|(hash, _)| hash.as_str()).ok_or_else(|| {
            let available = self.iter().flat_map(|(_, program)| program.entries()).take(20).map(Into::into).collect();
            MissingProgram::Entry { entry: entry.unwrap_or_default().to_owned(), available }
        })
    }
}

pub fn load(path: &Path) -> Result<Program> {
    let is_source = path.is_dir() || path.to_string_lossy().to_lowercase().contains(".flow.");
    ensure!(!is_source, "{0}: expected a .flowb; make one with `flowc compile {0} -o FILE.flowb`", path.display());
    Ok(read_program(path)?)
}

pub fn hash(program: &Program) -> String {
    format!("{:032x}", program.hash())
}
