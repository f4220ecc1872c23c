//! The programs that a worker serves, by their hashes.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use flowc_host::read_program;
use flowc_vm::{EntryError, Program};

/// In the order in which they were given.
pub struct Programs(Vec<(String, Program)>);

impl Programs {
    pub fn load(paths: &[PathBuf]) -> Result<Programs> {
        let programs = paths.iter().map(|path| load(path).map(|program| (hash(&program), program)));
        programs.collect::<Result<_>>().map(Programs)
    }

    pub fn iter(&self) -> impl Iterator<Item = &(String, Program)> {
        self.0.iter()
    }

    pub fn find(&self, hash: &str) -> Result<&Program, String> {
        self.iter().find(|(own, _)| own == hash).map(|(_, program)| program).ok_or_else(|| {
            let own: Vec<_> = self.iter().map(|(own, _)| own.as_str()).collect();
            format!(
                "a worker lacks the run's program {hash} and has only [{}]; the run is intact, and goes on once a worker \
                 is given that .flowb",
                own.join(", ")
            )
        })
    }

    /// The hash of the first that has the entry.
    pub fn choose(&self, entry: Option<&str>) -> Result<&str, String> {
        let has_entry = |program: &Program| !matches!(program.choose_entry(entry), Err(EntryError::Unknown { .. }));
        self.iter().find(|(_, program)| has_entry(program)).map(|(hash, _)| hash.as_str()).ok_or_else(|| {
            let entries: Vec<_> = self.iter().flat_map(|(_, program)| program.entries()).take(20).collect();
            format!(
                "a worker has no program with the entry `{}`, only with {}; the run begins once one has, and \
                 `temporal workflow terminate` ends it",
                entry.unwrap_or_default(),
                entries.join(", ")
            )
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
