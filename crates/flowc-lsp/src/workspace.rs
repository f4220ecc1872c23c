//! The server's state: the projects that an editor has open, with its unsaved text laid over the files on disk.
//!
//! Each project has two caches that are filled on demand: the text of its files on disk, and the analysis. An edit
//! clears the analysis of the projects that contain the file. Saving or closing a file, or a change on disk, clears
//! both caches. There is no incremental analysis, so the next request compiles the project again.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use flowc_compiler::tooling::Index;
use flowc_compiler::{Diagnostic, Sources};
use flowc_project::editing;
use gen_lsp_types::{
    LspNotificationMethod, MessageType, PublishDiagnosticsParams, ShowMessageParams, Uri, WorkspaceFoldersChangeEvent,
};
use lsp_server::Notification;
use serde_json::Value;

use crate::diagnostics;
use crate::positions::PositionConverter;
use crate::uris::{Uris, path_of};

pub(crate) struct Workspace {
    /// The projects, by root folder.
    projects: BTreeMap<PathBuf, Project>,
    /// The text of each open file.
    open: BTreeMap<PathBuf, String>,
    uris: Uris,
    /// The diagnostics that the editor currently shows, by the text of their file's URI.
    published_diagnostics: BTreeMap<String, PublishDiagnosticsParams>,
    /// The errors about unreadable files that have been shown, so that each is shown once.
    reported_errors: BTreeSet<String>,
    has_changed: bool,
}

/// One project. Each of its caches is filled when it is first needed.
#[derive(Default)]
struct Project {
    /// Whether this is just the folder of an open file that is in no project. Its subfolders are then not searched.
    is_implicit: bool,
    on_disk: OnceCell<editing::Texts>,
    analysis: OnceCell<Analysis>,
}

pub(crate) struct Analysis {
    pub sources: Sources,
    findings: OnceCell<Vec<Diagnostic>>,
    index: OnceCell<Index>,
}

impl Analysis {
    pub fn findings(&self) -> &[Diagnostic] {
        self.findings.get_or_init(|| flowc_compiler::check(&self.sources))
    }

    pub fn index(&self) -> &Index {
        self.index.get_or_init(|| Index::of(self.sources.clone()))
    }
}

/// One file, with the analysis of its project.
pub(crate) struct Document<'a> {
    pub name: String,
    pub analysis: &'a Analysis,
    pub positions: PositionConverter<'a>,
}

impl Workspace {
    /// Creates the state from the parameters of `initialize`.
    ///
    /// Each workspace folder is a project. Each folder in the option `projects` is a project too, and is then not part
    /// of the workspace folder that contains it.
    pub fn new(params: &Value) -> Workspace {
        let mut uris = Uris::default();
        let folders = params["workspaceFolders"].as_array().into_iter().flatten().map(|folder| &folder["uri"]);
        // Some editors send only `rootUri`.
        let folders = folders.chain([&params["rootUri"]]).filter_map(|uri| uris.learn(&uri.as_str()?.into()));
        let folders: Vec<PathBuf> = folders.collect();
        let listed = params["initializationOptions"]["projects"].as_array();
        let inner = listed.into_iter().flatten().filter_map(|folder| folder.as_str());
        let inner =
            inner.flat_map(|name| folders.iter().map(move |folder| folder.join(name))).filter(|path| path.is_dir());
        let projects = inner.chain(folders.iter().cloned()).map(|root| (root, Project::default())).collect();
        Workspace {
            projects,
            open: BTreeMap::new(),
            uris,
            published_diagnostics: BTreeMap::new(),
            reported_errors: BTreeSet::new(),
            has_changed: true,
        }
    }

    /// Records the new text of an open file. `None` means that the file has been closed.
    pub fn edit(&mut self, uri: &Uri, text: Option<String>) {
        // A file of any name can be a prompt file.
        let Some(path) = self.uris.learn(uri) else { return };
        if let Some(folder) = path.parent().filter(|_| editing::is_flow(&path) && self.root_of(&path).is_none()) {
            self.projects.insert(folder.to_owned(), Project { is_implicit: true, ..Project::default() });
        }
        self.projects
            .iter_mut()
            .filter(|(root, _)| path.starts_with(root))
            .for_each(|(_, project)| drop(project.analysis.take()));
        match text {
            Some(text) => self.open.insert(path, text),
            None => self.open.remove(&path),
        };
        self.has_changed = true;
    }

    pub fn invalidate_disk_cache(&mut self) {
        self.projects
            .values_mut()
            .for_each(|project| *project = Project { is_implicit: project.is_implicit, ..Project::default() });
        self.has_changed = true;
    }

    pub fn change_folders(&mut self, change: &WorkspaceFoldersChangeEvent) {
        change
            .removed
            .iter()
            .filter_map(|folder| path_of(&folder.uri))
            .for_each(|root| drop(self.projects.remove(&root)));
        self.projects
            .extend(change.added.iter().filter_map(|folder| Some((self.uris.learn(&folder.uri)?, Project::default()))));
        self.invalidate_disk_cache();
    }

    /// Returns the root of the innermost project whose search for files would find this one.
    fn root_of(&self, file: &Path) -> Option<&Path> {
        let holds = |(root, project): &(&PathBuf, &Project)| !project.is_implicit || file.parent() == Some(root);
        let last = file.ancestors().skip(1).position(editing::is_skipped).map_or(usize::MAX, |skipped| skipped + 1);
        file.ancestors()
            .skip(1)
            .take(last)
            .find_map(|folder| self.projects.get_key_value(folder).filter(holds))
            .map(|(root, _)| root.as_path())
    }

    fn analysis(&self, root: &Path) -> &Analysis {
        let project = &self.projects[root];
        project.analysis.get_or_init(|| {
            let on_disk = project.on_disk.get_or_init(|| editing::flows_in(root, !project.is_implicit));
            let edited =
                self.open.iter().filter_map(|(path, text)| Some((editing::name_of(root, path)?, text.clone())));
            let mut texts = on_disk.read.clone();
            texts.extend(edited);
            texts.retain(|name, _| !editing::is_flow(name.as_ref()) || self.root_of(&root.join(name)) == Some(root));
            Analysis { sources: editing::sources(root, texts), findings: OnceCell::new(), index: OnceCell::new() }
        })
    }

    pub fn document(&self, uri: &Uri) -> Option<Document<'_>> {
        let path = path_of(uri)?;
        let uses_file = |root: &&Path| {
            editing::name_of(root, &path).is_some_and(|name| self.analysis(root).sources.text(&name).is_some())
        };
        // A prompt file belongs to the innermost project that uses it.
        let user = || self.projects.keys().rev().map(PathBuf::as_path).find(uses_file);
        let root = if editing::is_flow(&path) { self.root_of(&path) } else { user() }?;
        let analysis = self.analysis(root);
        Some(Document {
            name: editing::name_of(root, &path)?,
            analysis,
            positions: PositionConverter::new(root, &analysis.sources, &self.open, &self.uris),
        })
    }

    /// Returns the notifications that the editor has not received yet: diagnostics that have changed, and warnings
    /// about unreadable files.
    pub fn pending_notifications(&mut self) -> Vec<Notification> {
        if !std::mem::take(&mut self.has_changed) {
            return Vec::new();
        }
        let of_project = |root: &PathBuf| {
            let analysis = self.analysis(root);
            diagnostics::by_file(
                analysis.findings(),
                &mut PositionConverter::new(root, &analysis.sources, &self.open, &self.uris),
            )
        };
        let current: BTreeMap<_, _> =
            self.projects.keys().flat_map(of_project).map(|file| (file.uri.0.clone(), file)).collect();
        let before = std::mem::replace(&mut self.published_diagnostics, current);
        let cleared = before.iter().filter(|(uri, _)| !self.published_diagnostics.contains_key(*uri));
        let cleared = cleared.map(|(_, file)| PublishDiagnosticsParams::new(file.uri.clone(), None, Vec::new()));
        let changed = self
            .published_diagnostics
            .iter()
            .filter(|&(uri, file)| before.get(uri) != Some(file))
            .map(|(_, file)| file.clone());
        let published = cleared
            .chain(changed)
            .map(|file| Notification::new(LspNotificationMethod::TextDocumentPublishDiagnostics.into(), file));

        let unread = self.projects.values().filter_map(|project| project.on_disk.get()).flat_map(|texts| &texts.unread);
        let warning = |message| {
            Notification::new(
                LspNotificationMethod::WindowShowMessage.into(),
                ShowMessageParams { kind: MessageType::Warning, message },
            )
        };
        published
            .chain(
                unread.map(ToString::to_string).filter(|cause| self.reported_errors.insert(cause.clone())).map(warning),
            )
            .collect()
    }
}
