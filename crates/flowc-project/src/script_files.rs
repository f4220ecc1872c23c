//! Finds the scripts of a project: those that its flows name, and all that those import.
//!
//! A script must lie inside the project's root, even after links are resolved. Whatever is wrong with a script is
//! recorded in the sources, and the compiler reports it at the node or import that names the script.

use std::collections::BTreeMap;
use std::error::Error;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use flowc_compiler::Sources;
use flowc_compiler::scripts::ScriptUse;
#[cfg(feature = "scripts")]
use flowc_script::inspect;
use flowc_system::files::{FileError, read_text};

/// Why a script file that exists cannot be used.
#[derive(Debug, thiserror::Error)]
enum Unreadable {
    #[error("it is a link that leads outside the project")]
    OutsideProject,
    #[error("it is not a file")]
    NotAFile,
    #[error("{0}")]
    Other(Box<dyn Error + Send + Sync>),
}

/// Where the text of a script file comes from.
pub(crate) struct ScriptFiles<'a> {
    /// The project's root with links resolved. It is empty for a project that is not on disk.
    pub(crate) root: &'a Path,
    /// The texts that replace files on disk, by name.
    pub(crate) given: BTreeMap<String, String>,
}

impl ScriptFiles<'_> {
    /// Adds the scripts that the flows of `sources` reach. What is wrong with one is left for the compiler to report.
    pub(crate) fn add_to(&self, sources: &mut Sources) {
        let uses: Vec<ScriptUse> = sources.script_uses().collect();
        if !uses.is_empty() {
            for (name, module) in inspect(&uses, |name| self.read(name)) {
                sources.add_module(name, module);
            }
        }
    }

    /// Reads a script by its name below the root. Returns `None` if there is no such file.
    fn read(&self, name: &str) -> Option<Result<String, Unreadable>> {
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
            Ok(path) => read_text(&path).map_err(FileError::into_cause).map_err(Unreadable::Other),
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
