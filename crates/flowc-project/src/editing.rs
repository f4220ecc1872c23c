//! Loads a project whose files are being edited, for the language server.
//!
//! Unlike [`Project::load`](crate::Project::load), this never fails as a whole, and it lets the editor's unsaved texts
//! replace the files on disk.

use std::collections::BTreeMap;
use std::path::Path;

use flowc_compiler::Sources;
use flowc_system::files::{FileError, read_text};

use crate::discovery::FLOW_FILE;
pub use crate::discovery::is_skipped;
use crate::project::{name_below, sources_with};

/// The flow files of a folder.
#[derive(Default)]
pub struct Texts {
    /// The text of each file that could be read, by its name below the root.
    pub read: BTreeMap<String, String>,
    /// The files that could not be read.
    pub unread: Vec<FileError>,
}

/// Whether a file is named like a flow file.
pub fn is_flow(path: &Path) -> bool {
    FLOW_FILE.matches(path)
}

/// Reads the flow files in a folder and, if `is_recursive`, in the folders below it.
pub fn flows_in(root: &Path, is_recursive: bool) -> Texts {
    let mut texts = Texts::default();
    for file in FLOW_FILE.search(root, if is_recursive { usize::MAX } else { 1 }) {
        match file.and_then(|file| Ok((name_below(root, &file)?, read_text(&file)?))) {
            Ok((name, text)) => drop(texts.read.insert(name, text)),
            Err(error) => texts.unread.push(error),
        }
    }
    texts
}

/// Builds the compiler's sources. `texts` holds every flow, and any other files that replace those on disk.
pub fn sources(root: &Path, texts: BTreeMap<String, String>) -> Sources {
    sources_with(&root.canonicalize().unwrap_or_default(), texts, |name| is_flow(name.as_ref()))
}

/// The name that a file has among the sources. It is `None` if the file is not below `root`.
pub fn name_of(root: &Path, file: &Path) -> Option<String> {
    name_below(root, file).ok().filter(|_| file.starts_with(root))
}
