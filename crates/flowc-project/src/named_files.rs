//! Finds the files that a project's flows name: prompt files, scripts, and the modules that those scripts import.
//!
//! Such a file must lie inside the project's root, even after links are resolved. Whatever is wrong with one is
//! recorded in the sources, and the compiler reports it at the node or import that names the file.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use flowc_compiler::Sources;
use flowc_compiler::scripts::ScriptUse;
#[cfg(feature = "scripts")]
use flowc_script::inspect;
use flowc_system::files::{FileError, read_prose, read_text};

/// Why a file that exists cannot be used.
#[derive(Debug, thiserror::Error)]
enum Unreadable {
    #[error("it is a link that leads outside the project")]
    OutsideProject,
    #[error("it is not a file")]
    NotAFile,
    #[error("{0}")]
    Other(Box<dyn Error + Send + Sync>),
}

/// Where the text of a named file comes from.
pub(crate) struct NamedFiles<'a> {
    /// The project's root with links resolved. It is empty for a project that is not on disk.
    pub(crate) root: &'a Path,
    /// The texts that replace files on disk, by name.
    pub(crate) given: BTreeMap<String, String>,
}

impl NamedFiles<'_> {
    /// Adds the prompt files and scripts that the flows of `sources` reach.
    pub(crate) fn add_to(&self, sources: &mut Sources) {
        for name in sources.prompt_uses().collect::<BTreeSet<_>>() {
            match self.read(&name, read_prose) {
                Some(Ok(text)) => _ = sources.add_prompt(name, text),
                Some(Err(cause)) => _ = sources.add_unreadable_prompt(name, cause.to_string()),
                None => {}
            }
        }
        let uses: Vec<ScriptUse> = sources.script_uses().collect();
        if !uses.is_empty() {
            for (name, module) in inspect(&uses, |name| self.read(name, read_text)) {
                sources.add_module(name, module);
            }
        }
    }

    /// Reads a file by its name below the root. Returns `None` if there is no such file.
    fn read(
        &self,
        name: &str,
        read_file: fn(&Path) -> Result<String, FileError>,
    ) -> Option<Result<String, Unreadable>> {
        if let Some(text) = self.given.get(name) {
            return Some(Ok(text.clone()));
        }
        if self.root.as_os_str().is_empty() {
            return None;
        }
        Some(match fs::canonicalize(self.root.join(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return None,
            Err(error) => Err(Unreadable::Other(error.into())),
            Ok(path) if !path.starts_with(self.root) => Err(Unreadable::OutsideProject),
            Ok(path) if !path.is_file() => Err(Unreadable::NotAFile),
            Ok(path) => read_file(&path).map_err(FileError::into_cause).map_err(Unreadable::Other),
        })
    }
}

/// Without a JavaScript parser, only the files that nodes name can be found.
#[cfg(not(feature = "scripts"))]
fn inspect(
    uses: &[ScriptUse],
    read: impl Fn(&str) -> Option<Result<String, Unreadable>>,
) -> Vec<(String, flowc_compiler::scripts::ScriptModule)> {
    use flowc_compiler::scripts::ScriptModule;
    let unreadable = |cause: Unreadable| ScriptModule::unreadable(cause.to_string());
    let module = |name: &str| Some((name.to_owned(), read(name)?.map_or_else(unreadable, ScriptModule::new)));
    uses.iter().filter(|used| used.code().is_none()).map(ScriptUse::name).filter_map(module).collect()
}
