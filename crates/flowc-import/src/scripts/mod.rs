//! The project's JavaScript files: what they use, and how they are copied.
//!
//! Scripts are copied unchanged, except that an import of a system module which flowc lacks is redirected to a file
//! that the importer adds ([`system_modules`]). The translation also asks what a script's code mentions, such as a
//! function of the builder, to decide which nodes and remarks to add. [`scan`] answers that from the text.

mod scan;
mod system_modules;

use std::collections::{BTreeMap, BTreeSet};

use flowc_compiler::scripts::{ImportTarget, resolve_import};

pub(crate) use self::scan::Argument;
use self::scan::Script;
use self::system_modules::Unsupported;
pub(crate) use self::system_modules::{Support, SystemModules};
use crate::Files;
use crate::builder::flow_name;
use crate::names::Names;
use crate::remark::{Rank, Remark};
use crate::tools::TOOLS_FILE;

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

    /// Whether the script at `path`, or one that it imports, assigns to this dictionary key by name.
    pub fn assigns(&self, path: &str, key: &str) -> bool {
        self.with_imports(path).iter().any(|(_, script)| script.assigned.contains(key))
    }

    /// Returns the code of the script at `path` and of those that it imports, without comments.
    pub fn code_with_imports(&self, path: &str) -> String {
        self.with_imports(path).iter().flat_map(|(_, script)| ["\n", &script.code]).collect()
    }

    /// Returns the first argument of each call of `function` in the project.
    pub fn first_arguments(&self, function: &str) -> impl Iterator<Item = Argument<'_>> {
        self.0.values().flat_map(move |script| script.first_arguments(function))
    }

    /// Describes the modules that the script at `path` and its imports use, and that flowc lacks.
    pub fn unsupported(&self, path: &str) -> Vec<Unsupported> {
        let scripts = self.with_imports(path).into_iter();
        scripts.flat_map(|(path, script)| system_modules::unsupported(path, script)).collect()
    }

    /// Returns an empty set of added modules, in a folder that the project does not use.
    pub fn system_modules(&self, has_store: bool, has_contexts: bool) -> SystemModules {
        let mut folders = Names::default();
        for name in self.0.keys().filter_map(|path| path.split('/').nth(1)).collect::<BTreeSet<_>>() {
            folders.take(name);
        }
        SystemModules::new(folders.take("keen"), has_store, has_contexts)
    }

    /// Returns the script files to write, and adds a remark for each input file that the import does not use.
    pub fn copy(&self, files: &Files, modules: &mut SystemModules, remarks: &mut Vec<Remark>) -> Files {
        let mut copies = Files::new();
        for (path, bytes) in files {
            if let Some(script) = self.0.get(path) {
                let changed = modules.redirect(path, script);
                copies.insert(path.clone(), changed.map_or_else(|| bytes.clone(), String::into_bytes));
            } else if path != TOOLS_FILE && flow_name(path).is_none() {
                let message = "it is not copied: only flows/*.flow and scripts/**/*.js are";
                remarks.push(Remark::of_file(Rank::Lost, &format!("src/{path}"), message));
            }
        }
        copies
    }
}
