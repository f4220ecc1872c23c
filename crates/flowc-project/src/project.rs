//! Loads a project: its flow files, and the scripts and prompt files that they reach.
//!
//! The *root* of a project is the deepest folder that holds all of the paths that the user gave. Each source is named by
//! its path below the root, so the compiled program is the same wherever the project lies.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{env, fs};

use flowc_compiler::Sources;
use flowc_system::files::{FileError, folder_of, read_text};

use crate::discovery::{FLOW_FILE, is_script};
use crate::named_files::NamedFiles;

/// The flow files of a project with their scripts and prompt files.
#[derive(Clone, Debug)]
pub struct Project {
    sources: Sources,
    path_prefix: String,
}

impl Project {
    /// Reads flow files, and searches folders for them, leaving out hidden files, `target` and `node_modules`.
    ///
    /// Each source is named by its path below the deepest folder that holds all of `paths`, so the compiled program
    /// depends neither on where the project is nor on how the paths are spelled or ordered. The prompt files
    /// and scripts that the flows reach are read too, but not run; what is wrong with one is a finding of the compiler.
    pub fn load(paths: &[impl AsRef<Path>]) -> Result<Project, FileError> {
        Project::load_with(paths, BTreeMap::new())
    }

    /// As [`load`](Self::load), with more files given by name and text. They replace any of the same name on disk.
    pub fn load_with(paths: &[impl AsRef<Path>], files: BTreeMap<String, String>) -> Result<Project, FileError> {
        let (root, mut texts) = read_flows(paths)?;
        texts.extend(files);
        Ok(Project { sources: sources_of(&root, texts), path_prefix: path_prefix(&root) })
    }

    /// As [`load`](Self::load), from the names and texts of files. Nothing is read from disk.
    ///
    /// Those that end in `.js` or `.mjs` are scripts. Those that end in `.md` or `.txt`, or that a prompt names in
    /// `file`, are prompt files. The others are flows.
    pub fn from_texts(files: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Project {
        let texts = files.into_iter().map(|(name, text)| (name.into(), text.into())).collect();
        Project { sources: sources_of(Path::new(""), texts), path_prefix: String::new() }
    }

    /// The files, ready for the compiler.
    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    /// The files, for declaring the host's tools and system variables before they are compiled.
    pub fn sources_mut(&mut self) -> &mut Sources {
        &mut self.sources
    }

    /// The path of each flow file, prompt file and script, from the current folder.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.sources.names().map(|name| format!("{}{name}", self.path_prefix).into())
    }

    /// What to put before a source's name to make it a path from the current folder. It is empty or ends in `/`.
    pub fn path_prefix(&self) -> &str {
        &self.path_prefix
    }
}

/// Returns the project's root, and the text of each flow file by its name below the root.
fn read_flows(paths: &[impl AsRef<Path>]) -> Result<(PathBuf, BTreeMap<String, String>), FileError> {
    let mut root: Option<PathBuf> = None;
    let mut files = BTreeMap::new();
    for path in paths.iter().map(AsRef::as_ref) {
        let found = FLOW_FILE.find(path)?;
        let folder = if path.is_dir() { path } else { folder_of(path) };
        let real_folder = fs::canonicalize(folder).map_err(|error| FileError::new(path, error))?;
        for file in found {
            files.insert(real_folder.join(file.strip_prefix(folder).unwrap_or(&file)), file);
        }
        root = Some(match root {
            Some(root) => root.ancestors().find(|above| real_folder.starts_with(above)).unwrap_or(Path::new("")).into(),
            None => real_folder,
        });
    }
    let root = root.unwrap_or_default();
    let mut texts = BTreeMap::new();
    for (real_file, file) in files {
        texts.insert(name_below(&root, &real_file)?, read_text(&file)?);
    }
    Ok((root, texts))
}

pub(crate) fn name_below(root: &Path, file: &Path) -> Result<String, FileError> {
    let parts: Option<Vec<&str>> = file.strip_prefix(root).unwrap_or(file).iter().map(|part| part.to_str()).collect();
    Ok(parts.ok_or_else(|| FileError::new(file, "the file's name is not UTF-8"))?.join("/"))
}

/// Builds the sources from texts that may be flows, scripts or prompt files.
fn sources_of(root: &Path, texts: BTreeMap<String, String>) -> Sources {
    let may_be_flow = |name: &str| {
        let is_text = Path::new(name).extension().is_some_and(|extension| extension == "md" || extension == "txt");
        !is_text && !is_script(name.as_ref())
    };
    let is_certain = |name: &str| FLOW_FILE.matches(name.as_ref());
    let mut prompts = BTreeSet::new();
    if texts.keys().any(|name| may_be_flow(name) && !is_certain(name)) {
        let mut candidates = Sources::new();
        texts.iter().filter(|(name, _)| may_be_flow(name)).for_each(|(name, text)| _ = candidates.add_flow(name, text));
        prompts.extend(candidates.prompt_uses());
    }
    sources_with(root, texts, |name| is_certain(name) || may_be_flow(name) && !prompts.contains(name))
}

/// Builds the sources. Of `texts`, those that are not flows replace the scripts and prompt files below `root`.
pub(crate) fn sources_with(root: &Path, texts: BTreeMap<String, String>, is_flow: impl Fn(&str) -> bool) -> Sources {
    let (flows, given): (BTreeMap<_, _>, _) = texts.into_iter().partition(|(name, _)| is_flow(name));
    let mut sources = Sources::new();
    for (name, text) in flows {
        sources.add_flow(name, text);
    }
    NamedFiles { root, given }.add_to(&mut sources);
    sources
}

fn path_prefix(root: &Path) -> String {
    let here = env::current_dir().and_then(fs::canonicalize).unwrap_or_default();
    let shown = root.strip_prefix(here).unwrap_or(root).to_string_lossy();
    if shown.is_empty() || shown.ends_with('/') { shown.into_owned() } else { format!("{shown}/") }
}
