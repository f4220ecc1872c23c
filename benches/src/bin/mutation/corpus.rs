//! Loads the correct projects in which mistakes are planted, and checks a project with one file changed.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use flowc_compiler::Diagnostic;

use crate::source::{File, Item};

/// Each folder inside these is one project.
const FOLDERS: [&str; 2] = ["spec/examples", "benches/checker"];

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this crate is in the workspace")
}

pub fn default_folders() -> Result<Vec<PathBuf>> {
    let mut folders = Vec::new();
    for parent in FOLDERS.map(|parent| repository().join(parent)) {
        for entry in fs::read_dir(&parent).with_context(|| format!("cannot read {}", parent.display()))? {
            folders.push(entry?.path());
        }
    }
    folders.retain(|folder| folder.is_dir());
    folders.sort();
    Ok(folders)
}

/// The flows, scripts and prompt files of one project, in memory.
pub struct Project {
    /// The project's folder, as reports show it.
    pub name: String,
    pub files: Vec<File>,
}

impl Project {
    pub fn load(folder: &Path) -> Result<Project> {
        let loaded = flowc_project::Project::load(&[folder])?;
        let sources = loaded.sources();
        // An inline script is a source too, but its text is already part of a flow file.
        let on_disk = sources.names().filter(|name| folder.join(name).is_file());
        let name = folder.strip_prefix(repository()).unwrap_or(folder).display().to_string();
        Project::new(name, on_disk.filter_map(|name| Some((name, sources.text(name)?))))
    }

    pub fn new<'a>(name: String, texts: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Project> {
        let parse = |(file, text)| File::new(file, text).with_context(|| format!("cannot parse {name}/{file}"));
        let files = texts.into_iter().map(parse).collect::<Result<_>>()?;
        Ok(Project { name, files })
    }

    /// Every map entry and list element of the flow files, in the order of the text.
    pub fn items(&self) -> impl Iterator<Item = Item<'_>> {
        self.files.iter().flat_map(File::items)
    }

    pub fn has_node(&self, node_type: &str) -> bool {
        self.items().any(|item| item.is_node() && item.node_type() == node_type)
    }

    /// Returns the findings, as `flowc check` would. `changed` gives the name and the new text of one file.
    pub fn check(&self, changed: Option<(&str, &str)>) -> Vec<Diagnostic> {
        let texts = self.files.iter().map(|file| (file.name.as_str(), file.text.as_str())).chain(changed);
        flowc_compiler::check(flowc_project::Project::from_texts(texts).sources())
    }
}
