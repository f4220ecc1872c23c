//! Stand-ins for the builder's system functions that flowc lacks, so that a script which imports one still compiles.

use std::collections::{BTreeMap, BTreeSet};

use super::scan::{Import, Script};
use crate::remark::listed;

struct Missing {
    module: &'static str,
    /// Those that are known by name, with spaces between.
    functions: &'static str,
    /// The start of the stand-in. It defines `standIn(name)` and the default export.
    head: &'static str,
    effect: &'static str,
}

const THROWS: &str = "a call logs an error and throws";

const fn whole(module: &'static str, functions: &'static str) -> Missing {
    Missing { module, functions, head: include_str!("stand_ins/throwing.js"), effect: THROWS }
}

const MISSING: [Missing; 7] = [
    Missing {
        module: "system/agent",
        functions: "setRootAgentPrompt consumeChannelResponses deleteChannel deleteAgentResponse getAgentLastPrompt \
            getAgentLastResponse getAgentLastResponses getAgentLastResponseByRequestId getAgentLastResponseBySessionId \
            getAgentResponseBySessionRequestIds getChannelPrompts getChannelResponses consumeChannelPrompts \
            setAgentPrompt setAgentResponse deleteAgentPrompt deleteAgentPrompts deleteAgentResponses",
        head: include_str!("stand_ins/agent.js"),
        effect: "there are no channels, triggers or stored responses, so a call logs an error and throws",
    },
    Missing {
        module: "system/chat",
        functions: "writeOut writeThinking writeError writeAgentProgress writeAgentStream writeAgentStart \
            writeAgentEnd writeFiles",
        head: include_str!("stand_ins/chat.js"),
        effect: "what a call writes goes to the log, not to the user",
    },
    whole("system/dictionary", "get closeDictionary"),
    whole("system/settings", ""),
    whole("system/secrets", ""),
    whole("system/cookies", ""),
    whole("system/http", ""),
];

/// The imports of a script that need a stand-in, each with the missing functions that the script names.
fn needs(script: &Script) -> impl Iterator<Item = (&Import, &'static Missing, BTreeSet<&str>)> {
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

pub(super) fn losses(path: &str, script: &Script) -> BTreeSet<String> {
    let describe = |(_, Missing { module, effect, .. }, used): (_, &Missing, BTreeSet<&str>)| match used.is_empty() {
        true => format!("{path} uses `{module}`, which flowc lacks: {effect}"),
        false => format!("{path} uses {} of `{module}`, which flowc lacks: {effect}", listed(used)),
    };
    needs(script).map(describe).collect()
}

pub(super) struct StandIns {
    /// Below `scripts`.
    folder: String,
    /// By the name of its file: the head, and the functions to export.
    modules: BTreeMap<String, (&'static str, BTreeSet<String>)>,
}

impl StandIns {
    pub fn new(folder: String) -> StandIns {
        StandIns { folder, modules: BTreeMap::new() }
    }

    /// The script with its imports led to stand-ins, if it needs any.
    pub fn redirect(&mut self, path: &str, script: &Script) -> Option<String> {
        let way_up = match path.matches('/').count() {
            0 | 1 => "./".to_owned(),
            depth => "../".repeat(depth - 1),
        };
        let (mut text, mut copied) = (String::new(), 0);
        for (import, missing, used) in needs(script) {
            let file = format!("{}/{}.js", self.folder, missing.module.trim_start_matches("system/"));
            text.extend([&script.text[copied..import.place.start], &way_up, &file]);
            copied = import.place.end;
            let (_, functions) = self.modules.entry(file).or_insert((missing.head, BTreeSet::new()));
            functions.extend(used.into_iter().map(str::to_owned));
        }
        if copied == 0 {
            return None;
        }
        // At the end, so that the script's lines keep their numbers.
        let remarks: String = losses(path, script).iter().map(|loss| format!("// import (lost): {loss}\n")).collect();
        Some(format!("{text}{}\n{remarks}", &script.text[copied..]))
    }

    pub fn files(self) -> impl Iterator<Item = (String, Vec<u8>)> {
        self.modules.into_iter().map(|(file, (head, functions))| {
            // The alias lets a keyword, such as `delete`, be exported.
            let export = |name| format!("\nconst _{name} = standIn(\"{name}\");\nexport {{ _{name} as {name} }};\n");
            let exports: String = functions.iter().map(export).collect();
            (format!("scripts/{file}"), format!("{head}{exports}").into_bytes())
        })
    }
}
