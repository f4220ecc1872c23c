//! The projects that an editor has open, with its unsaved text in place of what is on disk.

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

use crate::findings;
use crate::places::Places;
use crate::uris::{Uris, path_of};

pub(crate) struct Workspace {
    /// By root.
    projects: BTreeMap<PathBuf, Project>,
    /// The text of each open file.
    open: BTreeMap<PathBuf, String>,
    uris: Uris,
    /// The findings that the editor shows, by the text of their file's URI.
    shown: BTreeMap<String, PublishDiagnosticsParams>,
    /// Why files could not be read. Each is told once.
    told: BTreeSet<String>,
    has_changed: bool,
}

/// Each part is worked out when it is first needed.
#[derive(Default)]
struct Project {
    /// It is the folder of a file that is in no project, and so is not searched further down.
    is_loose: bool,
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

/// One file, in its project.
pub(crate) struct Document<'a> {
    pub name: String,
    pub analysis: &'a Analysis,
    pub places: Places<'a>,
}

impl Workspace {
    /// Each workspace folder is a project, and so is each folder in the option `projects`, which the first then leaves out.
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
            shown: BTreeMap::new(),
            told: BTreeSet::new(),
            has_changed: true,
        }
    }

    /// With no text, the file has been closed.
    pub fn edit(&mut self, uri: &Uri, text: Option<String>) {
        let Some(path) = self.uris.learn(uri).filter(|path| editing::is_flow(path) || editing::is_script(path)) else {
            return;
        };
        if let Some(folder) = path.parent().filter(|_| editing::is_flow(&path) && self.root_of(&path).is_none()) {
            self.projects.insert(folder.to_owned(), Project { is_loose: true, ..Project::default() });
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

    pub fn forget_the_disk(&mut self) {
        self.projects
            .values_mut()
            .for_each(|project| *project = Project { is_loose: project.is_loose, ..Project::default() });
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
        self.forget_the_disk();
    }

    /// The innermost project whose search would find the file.
    fn root_of(&self, file: &Path) -> Option<&Path> {
        let holds = |(root, project): &(&PathBuf, &Project)| !project.is_loose || file.parent() == Some(root);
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
            let on_disk = project.on_disk.get_or_init(|| editing::flows_in(root, !project.is_loose));
            let edited =
                self.open.iter().filter_map(|(path, text)| Some((editing::name_of(root, path)?, text.clone())));
            let mut texts = on_disk.read.clone();
            texts.extend(edited);
            texts.retain(|name, _| editing::is_script(name.as_ref()) || self.root_of(&root.join(name)) == Some(root));
            Analysis { sources: editing::sources(root, texts), findings: OnceCell::new(), index: OnceCell::new() }
        })
    }

    pub fn document(&self, uri: &Uri) -> Option<Document<'_>> {
        let path = path_of(uri)?;
        let root = self.root_of(&path)?;
        let analysis = self.analysis(root);
        Some(Document {
            name: editing::name_of(root, &path)?,
            analysis,
            places: Places::new(root, &analysis.sources, &self.open, &self.uris),
        })
    }

    /// What the editor has yet to be told: the findings that have changed, and files that cannot be read.
    pub fn news(&mut self) -> Vec<Notification> {
        if !std::mem::take(&mut self.has_changed) {
            return Vec::new();
        }
        let of_project = |root: &PathBuf| {
            let analysis = self.analysis(root);
            findings::by_file(analysis.findings(), &mut Places::new(root, &analysis.sources, &self.open, &self.uris))
        };
        let current: BTreeMap<_, _> =
            self.projects.keys().flat_map(of_project).map(|file| (file.uri.0.clone(), file)).collect();
        let before = std::mem::replace(&mut self.shown, current);
        let cleared = before.iter().filter(|(uri, _)| !self.shown.contains_key(*uri));
        let cleared = cleared.map(|(_, file)| PublishDiagnosticsParams::new(file.uri.clone(), None, Vec::new()));
        let changed =
            self.shown.iter().filter(|&(uri, file)| before.get(uri) != Some(file)).map(|(_, file)| file.clone());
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
            .chain(unread.map(ToString::to_string).filter(|cause| self.told.insert(cause.clone())).map(warning))
            .collect()
    }
}
