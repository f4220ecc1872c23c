//! The project's JavaScript files: what they use, and how they are copied.
//!
//! Scripts are copied unchanged, except that an import of a system function which flowc lacks is redirected to a stub
//! ([`stubs`]). The translation also asks what a script's code mentions, such as a dictionary key or a function of the
//! builder, to decide which remarks apply. [`scan`] answers that from the text.

mod scan;
mod stubs;

use std::collections::{BTreeMap, BTreeSet};

use flowc_compiler::scripts::{ImportTarget, resolve_import};
use serde_json::Value as Json;

use self::scan::Script;
use crate::Files;
use crate::builder::flow_name;
use crate::names::Names;
use crate::remark::{Rank, Remark};

pub(crate) const TOOLS_FILE: &str = "keen-tools.json";

/// The scripts by path, such as `scripts/lib/a.js`. The path is the same in both projects.
pub(crate) struct Scripts(BTreeMap<String, Script>);

fn is_script(path: &str) -> bool {
    let stays_inside = path.split('/').all(|part| !matches!(part, "" | "." | "..") && !part.contains(['\\', ':']));
    stays_inside && path.starts_with("scripts/") && (path.ends_with(".js") || path.ends_with(".mjs"))
}

impl Scripts {
    pub fn read(files: &Files) -> Scripts {
        let scripts = files.iter().filter(|(path, _)| is_script(path));
        // A script that is not UTF-8 is copied unchanged, and the compiler reports it.
        Scripts(scripts.map(|(path, bytes)| (path.clone(), Script::new(str::from_utf8(bytes).unwrap_or("")))).collect())
    }

    /// Returns the path of the script that a node's `value` setting names.
    pub fn find(&self, written: &str) -> Option<&str> {
        let path = format!("scripts/{}", written.trim().trim_start_matches("./"));
        let (path, _) = self.0.get_key_value(&path).or_else(|| self.0.get_key_value(&(path + ".js")))?;
        Some(path)
    }

    /// Returns the script at `path`, and all scripts that it imports directly or indirectly.
    fn with_imports(&self, path: &str) -> Vec<(&str, &Script)> {
        let (mut found, mut worklist) = (BTreeMap::new(), vec![path.to_owned()]);
        while let Some(path) = worklist.pop() {
            if let Some((path, script)) = self.0.get_key_value(&path)
                && found.insert(path.as_str(), script).is_none()
            {
                worklist.extend(script.imports.iter().filter_map(|import| {
                    match resolve_import(path, &import.module) {
                        Ok(ImportTarget::File(file)) => Some(file),
                        _ => None,
                    }
                }));
            }
        }
        found.into_iter().collect()
    }

    /// Whether the script at `path`, or one that it imports, contains `text` outside comments.
    pub fn mentions(&self, path: &str, text: &str) -> bool {
        self.with_imports(path).iter().any(|(_, script)| script.code.contains(text))
    }

    pub fn any_mentions(&self, text: &str) -> bool {
        self.0.values().any(|script| script.code.contains(text))
    }

    pub fn may_write(&self, key: &str) -> bool {
        self.0.values().any(|script| script.may_write(key))
    }

    /// Describes the features that the script at `path` and its imports use, and that flowc lacks.
    pub fn unsupported_features(&self, path: &str) -> Vec<String> {
        self.with_imports(path)
            .into_iter()
            .flat_map(|(path, script)| stubs::unsupported_features(path, script))
            .collect()
    }

    /// Returns the script files to write, and a remark for each input file that is neither a script nor a flow.
    pub fn copy(&self, files: &Files) -> (Files, Vec<Remark>) {
        let mut folders = Names::default();
        for name in self.0.keys().filter_map(|path| path.split('/').nth(1)).collect::<BTreeSet<_>>() {
            folders.take(name);
        }
        let mut stubs = stubs::Stubs::new(folders.take("unsupported"));
        let (mut copies, mut remarks) = (Files::new(), Vec::new());
        for (path, bytes) in files {
            let lost = |message: String| Remark::of_file(Rank::Lost, &format!("src/{path}"), message);
            if let Some(script) = self.0.get(path) {
                let changed = stubs.redirect(path, script);
                copies.insert(path.clone(), changed.map_or_else(|| bytes.clone(), String::into_bytes));
            } else if path == TOOLS_FILE {
                remarks.extend(tools(bytes).into_iter().map(lost));
            } else if flow_name(path).is_none() {
                remarks.push(lost("it is not copied: only flows/*.flow and scripts/**/*.js are".to_owned()));
            }
        }
        copies.extend(stubs.files());
        (copies, remarks)
    }
}

fn tools(bytes: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(bytes);
    let file: Json = match serde_json::from_str(text.trim_start_matches('\u{feff}')) {
        Ok(file) => file,
        Err(error) => return vec![format!("no agent gets its tools, and it is not JSON: {error}")],
    };
    let describe = |tool: &Json| {
        let [name, kind, entry] = ["name", "type", "entry"].map(|key| tool[key].as_str().unwrap_or("?"));
        format!("no agent can call the tool `{name}` ({kind} `{entry}`)")
    };
    file["tools"].as_array().into_iter().flatten().map(describe).collect()
}
