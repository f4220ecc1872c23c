//! The project's scripts: what they use, and their copies.

mod scan;
mod stand_in;

use std::collections::{BTreeMap, BTreeSet};

use flowc_compiler::scripts::{ImportTarget, resolve_import};
use serde_json::Value as Json;

use self::scan::Script;
use crate::Files;
use crate::builder::flow_name;
use crate::names::Names;
use crate::remark::{Rank, Remark};

pub(crate) const TOOLS_FILE: &str = "keen-tools.json";

/// By path, such as `scripts/lib/a.js`, which is the same in both projects.
pub(crate) struct Scripts(BTreeMap<String, Script>);

fn is_script(path: &str) -> bool {
    let stays_inside = path.split('/').all(|part| !matches!(part, "" | "." | "..") && !part.contains(['\\', ':']));
    stays_inside && path.starts_with("scripts/") && (path.ends_with(".js") || path.ends_with(".mjs"))
}

impl Scripts {
    pub fn read(files: &Files) -> Scripts {
        let scripts = files.iter().filter(|(path, _)| is_script(path));
        // One that is not UTF-8 is copied as it is, for the compiler to report.
        Scripts(scripts.map(|(path, bytes)| (path.clone(), Script::new(str::from_utf8(bytes).unwrap_or("")))).collect())
    }

    /// The script that a node's `value` names.
    pub fn find(&self, written: &str) -> Option<&str> {
        let path = format!("scripts/{}", written.trim().trim_start_matches("./"));
        let (path, _) = self.0.get_key_value(&path).or_else(|| self.0.get_key_value(&(path + ".js")))?;
        Some(path)
    }

    /// The script at `path`, and those that it imports, however indirectly.
    fn with_imports(&self, path: &str) -> Vec<(&str, &Script)> {
        let (mut found, mut waiting) = (BTreeMap::new(), vec![path.to_owned()]);
        while let Some(path) = waiting.pop() {
            if let Some((path, script)) = self.0.get_key_value(&path)
                && found.insert(path.as_str(), script).is_none()
            {
                waiting.extend(script.imports.iter().filter_map(|import| match resolve_import(path, &import.module) {
                    Ok(ImportTarget::File(file)) => Some(file),
                    _ => None,
                }));
            }
        }
        found.into_iter().collect()
    }

    /// Whether the code that runs for `path` holds `text`.
    pub fn mentions(&self, path: &str, text: &str) -> bool {
        self.with_imports(path).iter().any(|(_, script)| script.code.contains(text))
    }

    pub fn any_mentions(&self, text: &str) -> bool {
        self.0.values().any(|script| script.code.contains(text))
    }

    pub fn may_write(&self, key: &str) -> bool {
        self.0.values().any(|script| script.may_write(key))
    }

    /// What the code that runs for `path` uses and flowc lacks.
    pub fn losses(&self, path: &str) -> Vec<String> {
        self.with_imports(path).into_iter().flat_map(|(path, script)| stand_in::losses(path, script)).collect()
    }

    /// The scripts to write, and a remark on each file that is neither one of them nor a flow.
    pub fn copy(&self, files: &Files) -> (Files, Vec<Remark>) {
        let mut folders = Names::default();
        for name in self.0.keys().filter_map(|path| path.split('/').nth(1)).collect::<BTreeSet<_>>() {
            folders.take(name);
        }
        let mut stand_ins = stand_in::StandIns::new(folders.take("unsupported"));
        let (mut copies, mut remarks) = (Files::new(), Vec::new());
        for (path, bytes) in files {
            let lost = |message: String| Remark::of_file(Rank::Lost, &format!("src/{path}"), message);
            if let Some(script) = self.0.get(path) {
                let changed = stand_ins.redirect(path, script);
                copies.insert(path.clone(), changed.map_or_else(|| bytes.clone(), String::into_bytes));
            } else if path == TOOLS_FILE {
                remarks.extend(tools(bytes).into_iter().map(lost));
            } else if flow_name(path).is_none() {
                remarks.push(lost("it is not copied: only flows/*.flow and scripts/**/*.js are".to_owned()));
            }
        }
        copies.extend(stand_ins.files());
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
