//! Converts between file paths and the URIs by which an editor refers to them.
//!
//! One path has many URIs, because editors differ in which characters they escape. Some leave spaces, brackets or `é`
//! unescaped, although the protocol forbids that. An editor may compare URIs as text, so the server sends each URI back
//! exactly as the editor wrote it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use gen_lsp_types::Uri;
use url::Url;

/// Returns the path of a `file:` URI.
pub(crate) fn path_of(uri: &Uri) -> Option<PathBuf> {
    // A file's URI has no query or fragment, so an unescaped `?` or `#` is part of a name. Spaces are escaped because
    // the parser would trim a final one.
    Url::parse(&escape(&uri.0, " ?#")).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()
}

fn escape(text: &str, characters: &str) -> String {
    characters
        .chars()
        .fold(text.to_owned(), |text, character| text.replace(character, &format!("%{:02X}", u32::from(character))))
}

/// The editor's own spelling of the URI of each file and folder that it has mentioned.
#[derive(Default)]
pub(crate) struct Uris(BTreeMap<PathBuf, String>);

impl Uris {
    /// Remembers how the editor spells a URI and its folder, and returns the path.
    pub fn learn(&mut self, uri: &Uri) -> Option<PathBuf> {
        let (path, spelling) = (path_of(uri)?, uri.0.strip_suffix('/').unwrap_or(&uri.0));
        if let (Some(folder), Some((folder_spelling, _))) = (path.parent(), spelling.rsplit_once('/')) {
            self.0.entry(folder.to_owned()).or_insert_with(|| folder_spelling.to_owned());
        }
        self.0.insert(path.clone(), spelling.to_owned());
        Some(path)
    }

    /// Returns the URI of a file. It uses the editor's spelling as far as that is known, and the standard spelling for
    /// the rest.
    pub fn of(&self, file: &Path) -> Option<Uri> {
        // A URL may contain these characters, but a URI may not.
        let standard = escape(Url::from_file_path(file).ok()?.as_str(), "[]^|");
        let known = file.ancestors().enumerate().find_map(|(depth, path)| Some((depth, self.0.get(path)?)));
        let Some((depth, spelling)) = known else { return Some(Uri(standard)) };
        let rest = standard.rmatch_indices('/').take(depth).last().map_or("", |(at, _)| &standard[at..]);
        Some(Uri(format!("{spelling}{rest}")))
    }
}
