//! Finding the scripts of a project: those that its flows name, and all that they import.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use flowc_compiler::Sources;
use flowc_compiler::scripts::ScriptUse;

use crate::files::read_text;
#[cfg(feature = "scripts")]
use crate::scripts::inspect;

/// Where the text of a script file comes from.
pub(crate) struct ScriptFiles<'a> {
    /// The project's root with links resolved; empty for a project that is not on disk.
    pub(crate) root: &'a Path,
    /// Files that stand in for those on disk.
    pub(crate) given: BTreeMap<String, String>,
}

impl ScriptFiles<'_> {
    /// Adds the scripts that the flows of `sources` reach. What is wrong with one is left for the compiler to report.
    pub(crate) fn add_to(&self, sources: &mut Sources) {
        let uses: Vec<ScriptUse> = sources.script_uses().collect();
        if !uses.is_empty() {
            for (name, module) in inspect(&uses, self) {
                sources.add_module(name, module);
            }
        }
    }

    /// The text of the file, or why it cannot be had; none if there is no such file.
    pub(crate) fn read(&self, name: &str) -> Option<Result<String, String>> {
        if let Some(text) = self.given.get(name) {
            return Some(Ok(text.clone()));
        }
        if self.root.as_os_str().is_empty() {
            return None;
        }
        Some(match fs::canonicalize(self.root.join(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return None,
            Err(error) => Err(error.to_string()),
            Ok(path) if !path.starts_with(self.root) => Err("it is a link that leads outside the project".to_owned()),
            Ok(path) if !path.is_file() => Err("it is not a file".to_owned()),
            Ok(path) => read_text(&path).map_err(|error| error.cause),
        })
    }
}

/// With no parser, only the files that nodes name can be found.
#[cfg(not(feature = "scripts"))]
fn inspect(uses: &[ScriptUse], files: &ScriptFiles<'_>) -> Vec<(String, flowc_compiler::scripts::ScriptModule)> {
    use flowc_compiler::scripts::ScriptModule;
    let read = |name: &str| {
        Some((name.to_owned(), files.read(name)?.map_or_else(ScriptModule::unreadable, ScriptModule::new)))
    };
    uses.iter().filter(|used| used.code().is_none()).map(ScriptUse::name).filter_map(read).collect()
}
