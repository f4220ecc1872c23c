//! A project whose files are being edited, for `flowc lsp`. It is not part of the API.

#![allow(missing_docs)]

use std::collections::BTreeMap;
use std::path::Path;

use flowc_compiler::Sources;

use crate::FileError;
pub use crate::files::is_skipped;
use crate::files::{FLOW_FILE, read_text};
pub use crate::project::is_script;
use crate::project::{name_below, sources_of};

#[derive(Default)]
pub struct Texts {
    /// By name below the root.
    pub read: BTreeMap<String, String>,
    pub unread: Vec<FileError>,
}

pub fn is_flow(path: &Path) -> bool {
    FLOW_FILE.fits(path)
}

/// The flow files in a folder, and with `is_deep` below it. One that cannot be read does not hide the others.
pub fn flows_in(root: &Path, is_deep: bool) -> Texts {
    let mut texts = Texts::default();
    for file in FLOW_FILE.search(root, if is_deep { usize::MAX } else { 1 }) {
        match file.and_then(|file| Ok((name_below(root, &file)?, read_text(&file)?))) {
            Ok((name, text)) => drop(texts.read.insert(name, text)),
            Err(error) => texts.unread.push(error),
        }
    }
    texts
}

/// `texts` has every flow, and the scripts that stand in for those on disk.
pub fn sources(root: &Path, texts: BTreeMap<String, String>) -> Sources {
    sources_of(&root.canonicalize().unwrap_or_default(), texts)
}

pub fn name_of(root: &Path, file: &Path) -> Option<String> {
    name_below(root, file).ok().filter(|_| file.starts_with(root))
}
