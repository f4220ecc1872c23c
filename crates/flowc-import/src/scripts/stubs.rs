//! Generates stubs for the builder's system functions that flowc lacks.
//!
//! A script that imports a missing function would not compile, even if it never calls the function. So the import is
//! redirected to a generated module, whose functions log or throw when they are called. Each module is a fixed prelude
//! from the `stubs` folder, followed by an export for each function that the project uses.

use std::collections::{BTreeMap, BTreeSet};

use super::scan::{Import, Script};
use crate::remark::listed;

struct MissingModule {
    module: &'static str,
    /// The names of the module's known functions, separated by spaces.
    functions: &'static str,
    /// The prelude of the stub module. It defines `standIn(name)`, which creates a stub function, and the default
    /// export.
    prelude: &'static str,
    effect: &'static str,
}

const THROWS: &str = "a call logs an error and throws";

const fn whole(module: &'static str, functions: &'static str) -> MissingModule {
    MissingModule { module, functions, prelude: include_str!("stubs/throwing.js"), effect: THROWS }
}

const MISSING: [MissingModule; 7] = [
    MissingModule {
        module: "system/agent",
        functions: "setRootAgentPrompt consumeChannelResponses deleteChannel deleteAgentResponse getAgentLastPrompt \
            getAgentLastResponse getAgentLastResponses getAgentLastResponseByRequestId getAgentLastResponseBySessionId \
            getAgentResponseBySessionRequestIds getChannelPrompts getChannelResponses consumeChannelPrompts \
            setAgentPrompt setAgentResponse deleteAgentPrompt deleteAgentPrompts deleteAgentResponses",
        prelude: include_str!("stubs/agent.js"),
        effect: "there are no channels, triggers or stored responses, so a call logs an error and throws",
    },
    MissingModule {
        module: "system/chat",
        functions: "writeOut writeThinking writeError writeAgentProgress writeAgentStream writeAgentStart \
            writeAgentEnd writeFiles",
        prelude: include_str!("stubs/chat.js"),
        effect: "what a call writes goes to the log, not to the user",
    },
    whole("system/dictionary", "get closeDictionary"),
    whole("system/settings", ""),
    whole("system/secrets", ""),
    whole("system/cookies", ""),
    whole("system/http", ""),
];

/// Returns the imports of a script that need a stub, each with the missing functions that the script names.
fn imports_needing_stubs(script: &Script) -> impl Iterator<Item = (&Import, &'static MissingModule, BTreeSet<&str>)> {
    script.imports.iter().filter_map(|import| {
        let missing = MISSING.iter().find(|missing| missing.module == import.module)?;
        let mut used: BTreeSet<_> = missing.functions.split(' ').filter(|&name| script.words.contains(name)).collect();
        if flowc_compiler::scripts::resolve_import("", missing.module).is_ok() {
            return (!used.is_empty()).then_some((import, missing, used));
        }
        used.extend(import.names.iter().map(String::as_str));
        Some((import, missing, used))
    })
}

pub(super) fn unsupported_features(path: &str, script: &Script) -> BTreeSet<String> {
    let describe =
        |(_, MissingModule { module, effect, .. }, used): (_, &MissingModule, BTreeSet<&str>)| match used.is_empty() {
            true => format!("{path} uses `{module}`, which flowc lacks: {effect}"),
            false => format!("{path} uses {} of `{module}`, which flowc lacks: {effect}", listed(used)),
        };
    imports_needing_stubs(script).map(describe).collect()
}

pub(super) struct Stubs {
    /// The folder for the stub modules, below `scripts`.
    folder: String,
    /// The prelude and the functions to export of each stub module, by file name.
    modules: BTreeMap<String, (&'static str, BTreeSet<String>)>,
}

impl Stubs {
    pub fn new(folder: String) -> Stubs {
        Stubs { folder, modules: BTreeMap::new() }
    }

    /// Returns the script's text with its imports redirected to stubs, or `None` if it needs no stub.
    pub fn redirect(&mut self, path: &str, script: &Script) -> Option<String> {
        let to_scripts_folder = match path.matches('/').count() {
            0 | 1 => "./".to_owned(),
            depth => "../".repeat(depth - 1),
        };
        let (mut text, mut copied) = (String::new(), 0);
        for (import, missing, used) in imports_needing_stubs(script) {
            let file = format!("{}/{}.js", self.folder, missing.module.trim_start_matches("system/"));
            text.extend([&script.text[copied..import.span.start], &to_scripts_folder, &file]);
            copied = import.span.end;
            let (_, functions) = self.modules.entry(file).or_insert((missing.prelude, BTreeSet::new()));
            functions.extend(used.into_iter().map(str::to_owned));
        }
        if copied == 0 {
            return None;
        }
        // The remarks go at the end, so that the script's lines keep their numbers.
        let remarks: String =
            unsupported_features(path, script).iter().map(|loss| format!("// import (lost): {loss}\n")).collect();
        Some(format!("{text}{}\n{remarks}", &script.text[copied..]))
    }

    pub fn files(self) -> impl Iterator<Item = (String, Vec<u8>)> {
        self.modules.into_iter().map(|(file, (prelude, functions))| {
            // The alias makes it possible to export a keyword, such as `delete`.
            let export = |name| format!("\nconst _{name} = standIn(\"{name}\");\nexport {{ _{name} as {name} }};\n");
            let exports: String = functions.iter().map(export).collect();
            (format!("scripts/{file}"), format!("{prelude}{exports}").into_bytes())
        })
    }
}
