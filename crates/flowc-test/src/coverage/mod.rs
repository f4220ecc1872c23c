//! Finds the nodes and edges that no case reaches, for `flowc test --coverage`.
//!
//! Each case is traced, and a [`Recorder`] notes which parts of its project the events name. `items` then lists the
//! nodes and edges of each flow file, with whether the case reached them. That list depends only on the file's text, so
//! [`Coverage`] can merge the lists of all cases by position, whatever other files each case loaded beside it.

mod items;
mod recorder;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

use flowc_host::Project;
use flowc_project::discovery::FLOW_FILE;

use self::items::{Item, ItemKind};
pub(super) use self::recorder::Recorder;

/// The `files` of a case, by name.
pub(super) type InlineFiles = BTreeMap<String, InlineFile>;

/// Where a test file holds the text of one of its `files`.
#[derive(Clone)]
pub(super) struct InlineFile {
    pub(super) test_file: PathBuf,
    /// The line of the file's name.
    pub(super) line: usize,
    /// Whether the text follows `|`, so that each of its lines is a line of the test file.
    pub(super) is_literal_block: bool,
}

/// The flow files that some cases have loaded, and what the cases have reached of them.
///
/// It displays as a line for each node and edge that none has reached, and a line with the totals.
#[derive(Default)]
pub struct Coverage {
    files: BTreeMap<FileKey, FileCoverage>,
    /// The files on disk that were part of a project with errors, each with the path to show for it.
    broken: BTreeMap<PathBuf, PathBuf>,
}

/// Cases share a flow file if all of this is the same. A text in `files` is never the file on disk that it replaces.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct FileKey {
    /// The canonical path of the flow file, or of the test file that holds its text.
    path: PathBuf,
    inline_name: Option<String>,
    text: String,
}

struct FileCoverage {
    /// The path to show.
    path: PathBuf,
    inline: Option<InlineFile>,
    items: Vec<Item>,
}

impl Coverage {
    /// Adds the flows of one case, and what it has reached.
    pub(super) fn add(&mut self, project: &Project, inline_files: &InlineFiles, recorder: &Recorder) {
        for (name, items) in recorder.outline.files.iter().zip(items::by_file(recorder)) {
            let inline = inline_files.get(name).cloned();
            let path = match &inline {
                Some(InlineFile { test_file, .. }) => test_file.strip_prefix(".").unwrap_or(test_file).to_owned(),
                None => path_on_disk(project, name),
            };
            let text = project.sources().text(name).unwrap_or_default().to_owned();
            let key = FileKey { path: canonical(&path), inline_name: inline.as_ref().map(|_| name.clone()), text };
            match self.files.get_mut(&key) {
                Some(file) => file.items.iter_mut().zip(items).for_each(|(all, new)| all.is_reached |= new.is_reached),
                None => _ = self.files.insert(key, FileCoverage { path, inline, items }),
            }
        }
    }

    /// Notes the flows of a project that does not compile, so that the totals do not silently leave them out.
    pub(super) fn add_broken(&mut self, project: &Project, inline_files: &InlineFiles) {
        for name in project.sources().names() {
            if FLOW_FILE.matches(name.as_ref()) && !inline_files.contains_key(name) {
                let path = path_on_disk(project, name);
                self.broken.insert(canonical(&path), path);
            }
        }
    }

    fn write_total(&self, formatter: &mut fmt::Formatter<'_>, kind: ItemKind) -> fmt::Result {
        let items = || self.files.values().flat_map(|file| &file.items).filter(|item| item.kind == kind);
        let (reached, all) = (items().filter(|item| item.is_reached).count(), items().count());
        write!(formatter, "{reached} of {all} {}{}", kind.name(), if all == 1 { "" } else { "s" })?;
        // The share is rounded down, so that 100% means all.
        (100 * reached).checked_div(all).map_or(Ok(()), |percent| write!(formatter, " ({percent}%)"))
    }
}

impl FileCoverage {
    /// The line of an item in the file that is shown.
    fn line_of(&self, item: &Item) -> usize {
        match &self.inline {
            None => item.line as usize,
            Some(inline) if inline.is_literal_block => inline.line + item.line as usize,
            Some(inline) => inline.line,
        }
    }
}

fn path_on_disk(project: &Project, name: &str) -> PathBuf {
    Path::new(project.path_prefix()).join(name)
}

fn canonical(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

impl fmt::Display for Coverage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut unreached = Vec::new();
        for file in self.files.values() {
            let items = file.items.iter().filter(|item| !item.is_reached);
            unreached.extend(items.map(|item| (&file.path, file.line_of(item), item)));
        }
        unreached.sort_by_key(|&(path, line, _)| (path, line));
        if !unreached.is_empty() {
            writeln!(formatter, "Not reached by any case:")?;
            for (path, line, item) in unreached {
                writeln!(formatter, "  {}:{line}: {} {}", path.display(), item.kind.name(), item.description)?;
            }
            writeln!(formatter)?;
        }

        let measured = BTreeSet::from_iter(self.files.keys().map(|key| &key.path));
        let left_out = Vec::from_iter(self.broken.iter().filter(|(path, _)| !measured.contains(path)));
        if !left_out.is_empty() {
            writeln!(formatter, "Not measured, because the flows do not compile:")?;
            left_out.iter().try_for_each(|(_, path)| writeln!(formatter, "  {}", path.display()))?;
            writeln!(formatter)?;
        }

        write!(formatter, "Coverage: ")?;
        self.write_total(formatter, ItemKind::Node)?;
        write!(formatter, ", ")?;
        self.write_total(formatter, ItemKind::Edge)?;
        writeln!(formatter)
    }
}
